//! Vectors made of scalars: the start that gets most lanes right for least, then a move for each of the others.

use planish_aarch64_isa::Opcode::*;
use planish_aarch64_isa::{Lane, Size};
use planish_ir::Value;
use planish_machine::Operand;
use smallvec::SmallVec;

use super::lane::{self, Place, place_of};
use super::shuffle::Gather;
use super::{Selector, arrangement, lane_bytes};
use crate::mir::{FPR, GPR, ZR};
use crate::select::constants::pack;

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Undefined,
    Constant(u64),
    Lane(Place),
    General(Value),
}

/// The first of the commonest items, and how often it occurs.
fn commonest(items: impl DoubleEndedIterator<Item = Value> + Clone) -> Option<(Value, usize)> {
    let counted = items.clone().rev().map(|item| (item, items.clone().filter(|&other| other == item).count()));
    counted.max_by_key(|&(_, count)| count)
}

pub fn build(s: &mut Selector, vector: Value) -> Operand {
    let (args, size) = (s.func.args(vector), lane_bytes(s.ty(vector)));
    let classify = |&lane: &Value| match s.func[lane].bits() {
        Some(bits) => Source::Constant(bits),
        None if s.func[lane].op.is_undefined() => Source::Undefined,
        None => place_of(s, lane).map_or(Source::General(lane), Source::Lane),
    };
    let mut lanes: SmallVec<[Source; 16]> = args.iter().map(classify).collect();
    let mut result = start(s, vector, &mut lanes);
    for (source, offset) in lanes.into_iter().zip((0..).step_by(size as usize)) {
        let general = match source {
            Source::Undefined => continue,
            Source::Lane(place) => {
                let from = s.reg(place.value);
                result = lane::copy(s, size, (result, offset), (from, place.offset));
                continue;
            }
            Source::General(value) if let Some(loaded) = lane::loaded(s, value, 1) => {
                result = lane::copy(s, size, (result, offset), (loaded, 0));
                continue;
            }
            Source::Constant(0) => ZR,
            Source::Constant(bits) => s.constant(GPR, bits),
            Source::General(value) => s.reg(value),
        };
        result = s.simd_into(INS, Size::scalar(size).with(Lane::moved(offset)), result, &[general]);
    }
    result
}

/// Gives the first value of the register, and marks the lanes that are then done as undefined.
fn start(s: &mut Selector, vector: Value, lanes: &mut [Source]) -> Operand {
    let (ty, size) = (s.ty(vector), lane_bytes(s.ty(vector)));
    let general = |lane: &Source| if let Source::General(value) = *lane { Some(value) } else { None };
    let (scalar, copies) = match lanes[0] {
        Source::General(first) if lanes.iter().all(|&lane| lane == lanes[0]) => (Some(first), lanes.len()),
        _ => commonest(lanes.iter().filter_map(general)).map_or((None, 0), |(value, count)| (Some(value), count)),
    };
    let constants: usize =
        lanes.iter().map(|lane| if let Source::Constant(bits) = lane { 1 + usize::from(*bits != 0) } else { 0 }).sum();
    let (gather, is_gathered) = gather(lanes, size);
    let gathered = (is_gathered != 0).then(|| gather.planned(size));
    let mut take = |is_done: &dyn Fn(Source, u32) -> bool| {
        for (lane, index) in lanes.iter_mut().zip(0..) {
            if is_done(*lane, index) {
                *lane = Source::Undefined;
            }
        }
    };
    // What each start saves, against a move for every lane, is its count less its cost.
    if let Some(planned) =
        gathered.filter(|planned| is_gathered.count_ones() + 1 >= planned.cost() + copies.max(constants) as u32)
    {
        take(&|_, index| is_gathered >> index & 1 == 1);
        return planned.emit(s);
    }
    let Some(scalar) = scalar.filter(|_| copies >= constants) else {
        take(&|lane, _| matches!(lane, Source::Constant(_)));
        return if constants == 0 { Operand::undefined(FPR) } else { s.lanes_constant(ty, pack(s.func, vector)) };
    };
    take(&|lane, _| lane == Source::General(scalar));
    if copies == 1 && s.func.args(vector)[0] == scalar {
        return lane::in_vector(s, scalar);
    }
    match lane::loaded(s, scalar, copies) {
        Some(loaded) => s.simd(DUP_LANE, arrangement(ty), &[loaded]),
        None => s.simd_of(DUP, arrangement(ty), &[scalar]),
    }
}

/// The lanes that come from the two registers that give most, with a bit for each.
fn gather(lanes: &[Source], size: u32) -> (Gather, u16) {
    let places = lanes
        .iter()
        .zip(0..lanes.len() as u32)
        .filter_map(|(lane, index)| if let Source::Lane(place) = *lane { Some((place, index)) } else { None });
    let registers = places.clone().map(|(place, _)| place.value);
    let (mut gather, mut is_gathered) = (Gather::EMPTY, 0);
    let Some((first, _)) = commonest(registers.clone()) else { return (gather, 0) };
    let second = commonest(registers.filter(|&value| value != first)).map(|(value, _)| value);
    for (place, index) in places.filter(|(place, _)| place.value == first || Some(place.value) == second) {
        is_gathered |= 1 << index;
        (0..size).for_each(|byte| _ = gather.set(index * size + byte, Place { offset: place.offset + byte, ..place }));
    }
    (gather, is_gathered)
}
