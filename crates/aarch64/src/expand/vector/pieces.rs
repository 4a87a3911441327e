//! Vectors that take several registers, and the operations that only move their lanes.

use planish_ir::{Function, Intrinsic, Node, Op, Type, Value};
use planish_opt::Builder;
use planish_opt::expand::{Inst, Values};
use smallvec::SmallVec;

use super::{REGISTER_BITS, holds};
use crate::types::{total_bits, width_of};

pub type Picks = SmallVec<[u32; 32]>;

/// The lanes in a whole piece.
pub fn capacity(ty: Type) -> u32 {
    REGISTER_BITS / width_of(ty)
}

/// The first lane and the type of each run of `step` lanes.
fn runs(ty: Type, step: u32) -> impl Iterator<Item = (u32, Type)> {
    (0..ty.lanes()).step_by(step as usize).map(move |start| (start, ty.vector(step.min(ty.lanes() - start))))
}

fn piece(b: &mut Builder, x: Value, index: u32) -> Value {
    let (ty, start) = (b.ty(x), index * capacity(b.ty(x)));
    let part = ty.vector(capacity(ty).min(ty.lanes() - start));
    match b.func[x].op {
        _ if holds(ty) => x,
        Op::Parts if b.is_in_pieces(x) => b.func.args(x)[index as usize],
        op @ (Op::Undef | Op::Poison) => b.func.intern(Node::new(op, part), &[]),
        _ => {
            let lanes: Values = (start..start + part.lanes()).map(|lane| b.part(x, ty.element(), lane)).collect();
            b.build_vector(&lanes)
        }
    }
}

pub fn pieces(b: &mut Builder, x: Value) -> Values {
    (0..total_bits(b.ty(x)).div_ceil(REGISTER_BITS)).map(|index| piece(b, x, index)).collect()
}

/// A shuffle of one vector.
pub fn pick(b: &mut Builder, x: Value, picks: impl Iterator<Item = u32>) -> Value {
    let poison = b.poison(b.ty(x));
    b.shuffle(x, poison, &picks.collect::<Picks>())
}

pub fn slice(b: &mut Builder, x: Value, start: u32, count: u32) -> Value {
    let step = capacity(b.ty(x));
    if start % step + count > step {
        return pick(b, x, start..start + count);
    }
    let (piece, start) = (piece(b, x, start / step), start % step);
    if b.ty(piece).lanes() == count { piece } else { pick(b, piece, start..start + count) }
}

/// `count` lanes from `start` on, with poison past the vector's end.
pub fn window(b: &mut Builder, x: Value, start: u32, count: u32) -> Value {
    let lanes = b.ty(x).lanes();
    let picks = (start..start + count).map(|lane| if lane < lanes { lane } else { Function::POISON_LANE });
    if count == lanes { x } else { pick(b, x, picks) }
}

/// `high` is no longer than `low`.
fn append(b: &mut Builder, low: Value, high: Value) -> Value {
    let picks: Picks = (0..b.ty(low).lanes() + b.ty(high).lanes()).collect();
    let high = window(b, high, 0, b.ty(low).lanes());
    b.shuffle(low, high, &picks)
}

/// Joins held vectors. All but the last have the same number of lanes, a power of two.
pub fn concatenate(b: &mut Builder, ty: Type, mut runs: Values) -> Value {
    while runs.len() > 1 && total_bits(b.ty(runs[0])) < REGISTER_BITS {
        runs =
            runs.chunks(2).map(|pair| if let &[low, high] = pair { append(b, low, high) } else { pair[0] }).collect();
    }
    if let [only] = runs[..] { only } else { b.join(ty, &runs) }
}

/// Computes a lanewise operation as many lanes at a time as its widest vector allows.
pub fn split(b: &mut Builder, inst: &Inst) -> Value {
    split_with(b, inst, inst.ty, |b, ty, args| inst.redo(b, ty, args))
}

pub fn split_with(
    b: &mut Builder,
    inst: &Inst,
    ty: Type,
    compute: impl Fn(&mut Builder, Type, &[Value]) -> Value,
) -> Value {
    let vectors = inst.args.iter().map(|&arg| b.ty(arg)).filter(|ty| ty.is_vector());
    let step = vectors.map(capacity).fold(capacity(ty), u32::min);
    let run = |(start, part): (u32, Type)| {
        let cut = |&arg: &Value| if b.ty(arg).is_vector() { slice(b, arg, start, part.lanes()) } else { arg };
        let args: Values = inst.args.iter().map(cut).collect();
        compute(b, part, &args)
    };
    let results = runs(ty, step).map(run).collect();
    concatenate(b, ty, results)
}

/// A load or store of more than one register, or of a number of lanes that is no power of two.
pub fn access(b: &mut Builder, inst: &Inst) -> Option<Value> {
    let (stored, access) = (inst.args.get(1).copied(), inst.access());
    if access.is_atomic() {
        return None;
    }
    let ty = stored.map_or(inst.ty, |value| b.ty(value));
    let run = |(start, part): (u32, Type)| {
        let offset = u64::from(start * width_of(ty) / 8);
        let address = b.ptr_add(inst.args[0], offset);
        match stored.map(|value| slice(b, value, start, part.lanes())) {
            Some(value) => b.store(address, value, access.at_offset(offset)),
            None => b.load(part, address, access.at_offset(offset)),
        }
    };
    let results = runs(ty, capacity(ty).min(1 << ty.lanes().ilog2())).map(run).collect();
    Some(stored.unwrap_or_else(|| concatenate(b, ty, results)))
}

pub fn rearrange(b: &mut Builder, inst: &Inst) -> Option<Value> {
    let (ty, args) = (inst.ty, &inst.args[..]);
    if inst.op == Op::ExtractElement {
        let lane =
            b.func[args[1]].bits().filter(|&lane| lane < inst.source.lanes().into() && b.is_in_pieces(args[0]))?;
        let step = capacity(inst.source);
        let piece = piece(b, args[0], lane as u32 / step);
        return Some(b.extract_element(piece, lane as u32 % step));
    }
    if inst.op == Op::Bitcast && !(ty.is_vector() && inst.source.is_vector()) {
        return None;
    }
    let step = capacity(ty);
    let mask = if inst.op == Op::Shuffle { Picks::from_slice(b.func.shuffle_mask(inst.value)) } else { Picks::new() };
    let run = |(start, part): (u32, Type)| {
        let lanes = start as usize..(start + part.lanes()) as usize;
        match inst.op {
            Op::Phi => b.derive_phi(inst.value, part, start / step, |b, x, _, index| piece(b, x, index)),
            Op::BuildVector => b.build_vector(&args[lanes]),
            Op::Shuffle => shuffle(b, args, &mask[lanes]),
            _ => {
                let piece = piece(b, args[0], start / step);
                b.bitcast(piece, part)
            }
        }
    };
    let results = runs(ty, step).map(run).collect();
    Some(concatenate(b, ty, results))
}

/// One register's worth of a shuffle.
fn shuffle(b: &mut Builder, sources: &[Value], mask: &[u32]) -> Value {
    let ty = b.ty(sources[0]);
    let (step, mut used) = (capacity(ty), Values::new());
    let locate = |&pick: &u32| {
        let (source, lane) = (*sources.get((pick / ty.lanes()) as usize)?, pick % ty.lanes());
        let piece = Some(piece(b, source, lane / step)).filter(|&piece| b.func[piece].op != Op::Poison)?;
        if !used.contains(&piece) {
            used.push(piece);
        }
        Some((piece, lane % step))
    };
    let lanes: SmallVec<[_; 16]> = mask.iter().map(locate).collect();
    if used.is_empty() { b.poison(ty.vector(mask.len() as u32)) } else { gather(b, &used, &lanes) }
}

/// Puts in their places the lanes that come from these registers.
fn gather(b: &mut Builder, sources: &[Value], lanes: &[Option<(Value, u32)>]) -> Value {
    let (left, right) = sources.split_at(sources.len().div_ceil(2));
    let [first, second] = [left, right].map(|side| match side {
        [] => b.poison(b.ty(sources[0])),
        &[only] => only,
        _ => gather(b, side, lanes),
    });
    let width = b.ty(first).lanes().max(b.ty(second).lanes());
    let number = |(lane, place): (&Option<(Value, u32)>, u32)| {
        let (source, index) = (*lane)?;
        let (side, start) = [(left, 0), (right, width)].into_iter().find(|(side, _)| side.contains(&source))?;
        Some(start + if side.len() == 1 { index } else { place })
    };
    let picks: Picks = lanes.iter().zip(0..).map(|lane| number(lane).unwrap_or(Function::POISON_LANE)).collect();
    let (first, second) = (window(b, first, 0, width), window(b, second, 0, width));
    b.shuffle(first, second, &picks)
}

/// The intrinsics that are shuffles by another name.
pub fn permute(b: &mut Builder, inst: &Inst, intrinsic: Intrinsic) -> Option<Value> {
    let (x, count) = (*inst.args.first()?, inst.ty.lanes());
    let start = |b: &Builder, length: u32, whole: u32| {
        b.func[*inst.args.last()?]
            .bits()
            .filter(|&start| start <= whole.saturating_sub(length).into() && length <= whole)
            .map(|start| start as u32)
    };
    Some(match intrinsic {
        Intrinsic::VectorReverse => pick(b, x, (0..count).rev()),
        Intrinsic::VectorExtract => slice(b, x, start(b, count, inst.source.lanes())?, count),
        Intrinsic::VectorInsert => {
            let length = b.ty(inst.args[1]).lanes();
            let start = start(b, length, count)?;
            let number = |lane| if (start..start + length).contains(&lane) { count + lane - start } else { lane };
            let new = window(b, inst.args[1], 0, count);
            b.shuffle(x, new, &(0..count).map(number).collect::<Picks>())
        }
        _ => return None,
    })
}
