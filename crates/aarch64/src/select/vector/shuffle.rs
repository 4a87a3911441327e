//! Shuffles: where each byte comes from, and the code that puts it in its place.

use planish_aarch64_isa::Opcode::*;
use planish_aarch64_isa::{Lane, Size};
use planish_ir::{Function, Op, Value};
use planish_machine::Operand;

use super::lane::{self, Place};
use super::permute::{ANY, Kind, Mask, Plan, TABLE_COST};
use super::{Selector, lane_bytes, narrow, total_bytes, tuple};
use crate::mir::FPR;
use crate::types::bank_of;

/// How many casts and shuffles are looked through.
const DEEPEST_TRACE: usize = 6;

/// Where a byte was before it was cast, and before at most `moves` shuffles and truncations. `None` if it is poison.
pub fn trace(s: &Selector, mut place: Place, mut moves: u32) -> Option<Place> {
    for _ in 0..DEEPEST_TRACE {
        let (node, offset) = (&s.func[place.value], place.offset);
        place = match node.op {
            Op::Poison | Op::Undef => return None,
            Op::Bitcast if bank_of(s.ty(node.arg(0))) == FPR => Place { value: node.arg(0), offset },
            Op::Shuffle | Op::Trunc if moves > 0 && s.is_no_colder(place.value) => {
                moves -= 1;
                let (size, source) = (lane_bytes(node.ty), s.ty(node.arg(0)));
                let lane = offset / size;
                let pick = if node.op == Op::Trunc { lane } else { s.func.shuffle_mask(place.value)[lane as usize] };
                if pick == Function::POISON_LANE {
                    return None;
                }
                let value = node.arg((pick / source.lanes()) as usize);
                Place { value, offset: pick % source.lanes() * lane_bytes(source) + offset % size }
            }
            _ => break,
        };
    }
    Some(place)
}

/// The register whose upper half holds this short vector.
pub fn upper_half(s: &Selector, value: Value) -> Option<Value> {
    let whole = trace(s, Place { value, offset: 0 }, 1).filter(|first| first.offset == 8)?.value;
    let is_next =
        |offset| trace(s, Place { value, offset }, 1).is_none_or(|at| at == Place { value: whole, offset: offset + 8 });
    (1..total_bytes(s.ty(value))).all(is_next).then_some(whole)
}

/// Bytes from at most two registers.
#[derive(Clone, Copy, PartialEq)]
pub struct Gather {
    sources: [Option<Value>; 2],
    mask: Mask,
}

impl Gather {
    pub const EMPTY: Gather = Gather { sources: [None; 2], mask: Mask([ANY; 16]) };

    /// Fails if the byte is of a third register.
    pub fn set(&mut self, at: u32, from: Place) -> Option<()> {
        let side = self.sources.iter_mut().position(|source| *source.get_or_insert(from.value) == from.value)?;
        self.mask.0[at as usize] = 16 * side as u8 + from.offset as u8;
        Some(())
    }

    fn of(s: &Selector, value: Value, moves: u32) -> Option<Gather> {
        let mut gather = Gather::EMPTY;
        for offset in 0..total_bytes(s.ty(value)) {
            trace(s, Place { value, offset }, moves).map_or(Some(()), |from| gather.set(offset, from))?;
        }
        Some(gather)
    }

    pub fn planned(self, lane_bytes: u32) -> Planned {
        Planned { gather: self, plan: self.mask.plan(lane_bytes as u8) }
    }
}

pub struct Planned {
    gather: Gather,
    plan: Option<Plan>,
}

impl Planned {
    pub fn cost(&self) -> u32 {
        self.plan.map_or(TABLE_COST, |plan| plan.cost())
    }

    pub fn emit(&self, s: &mut Selector) -> Operand {
        let Some(Plan { pattern, moved_bytes, moves }) = self.plan else { return look_up(s, &self.gather) };
        let source = |s: &mut Selector, side: u8| {
            self.gather.sources[usize::from(side)].map_or(Operand::undefined(FPR), |value| s.reg(value))
        };
        let mut result = source(s, pattern.operands[0]);
        if let Some((opcode, modifiers, count)) = pattern.instruction() {
            let uses = [result, source(s, pattern.operands[count - 1])];
            result = s.simd(opcode, modifiers, &uses[..count]);
        }
        if pattern.kind == Kind::Reverse(16) {
            result = s.simd(EXT, Size::B16.with(Lane::source(8)), &[result, result]);
        }
        for start in (0..16).filter(|start| moves >> start & 1 == 1) {
            let from = self.gather.mask.lane(start, moved_bytes).expect("only a defined lane is wrong");
            let source = source(s, from / 16);
            result = lane::copy(s, moved_bytes.into(), (result, start.into()), (source, u32::from(from % 16)));
        }
        result
    }
}

/// An index past the table gives zero.
fn look_up(s: &mut Selector, gather: &Gather) -> Operand {
    let (mut indices, mut sources) = (gather.mask.0, gather.sources);
    let mut renumber = |new: &dyn Fn(u8) -> u8| {
        indices.iter_mut().filter(|index| **index != ANY).for_each(|index| *index = new(*index))
    };
    if let Some(zeros) =
        (0..2).find(|&side| sources[1].and(sources[side]).is_some_and(|value| s.splat(value) == Some(0)))
    {
        renumber(&|index| if usize::from(index / 16) == zeros { ANY } else { index % 16 });
        sources = [sources[1 - zeros], None];
    }
    let mut table = tuple(sources.into_iter().flatten().map(|value| s.reg(value)));
    // Two lower halves make one register, which spares the moves that put two side by side.
    if table.len() == 2 && gather.mask.0.iter().all(|&index| index == ANY || index % 16 < 8) {
        renumber(&|index| index / 16 * 8 + index % 8);
        table = tuple([s.simd(ZIP1, Size::D2, &[table[0], table[1].plain()])]);
    }
    let (opcode, bits) = (if table.len() == 1 { TBL1 } else { TBL2 }, u128::from_le_bytes(indices));
    let is_whole = gather.mask.0[8..] != [ANY; 8];
    table.push(if is_whole { s.vector_constant(bits) } else { s.constant(FPR, bits as u64) });
    s.simd(opcode, Size::arrangement(1, is_whole), &table)
}

pub fn select(s: &mut Selector, inst: Value) -> Operand {
    let (node, size) = (&s.func[inst], lane_bytes(s.ty(inst)));
    let near = Gather::of(s, inst, 1).expect("a shuffle has two sources").planned(size);
    if let (Some(plan @ Plan { moves: 0, pattern, .. }), [Some(first), Some(second)]) = (near.plan, near.gather.sources)
        && (pattern.length, pattern.operands) == (16, [0, 1])
        && let Some(result) = match pattern.kind {
            Kind::Zip(0) if pattern.lane_bytes == 8 => narrow::beside(s, first, second),
            Kind::Unzip(0) => narrow::both(s, plan.pattern.lane_bytes.into(), first, second),
            _ => None,
        }
    {
        return result;
    }
    let is_move = |&&source: &&Value| matches!(s.func[source].op, Op::Shuffle | Op::Trunc);
    let moves = || near.gather.sources.iter().flatten().filter(is_move);
    if near.cost() > 0 && moves().next().is_some() && node.ty.is_vector() {
        let is_alias = |value| {
            trace(s, Place { value, offset: 0 }, 1).is_some_and(|first| first.offset == 0)
                && total_bytes(s.ty(value)) <= 8
                && s.func[value].op == Op::Shuffle
        };
        let spared = moves().filter(|&&source| s.foldable(source).is_some() && !is_alias(source)).count() as u32;
        let mut far =
            [3, 2].into_iter().filter_map(|moves| Gather::of(s, inst, moves)).map(|gather| gather.planned(size));
        if let Some(far) = far.find(|far| far.cost() <= near.cost() + spared) {
            return far.emit(s);
        }
    }
    near.emit(s)
}
