//! Vectors of `i1`, and the selects that they steer.
//!
//! A comparison of two registers stays, but only `SExt` to one register reads it. Any other mask has one part: a vector
//! of integers that are all ones or zero, as wide as suited whatever made it. One built of single `i1` has those.

use planish_ir::IntPredicate::*;
use planish_ir::Intrinsic::*;
use planish_ir::{Node, Op, Type, Value};
use planish_opt::expand::{Inst, Step, Values};
use planish_opt::{Builder, low_mask};

use super::pieces::{slice, split_with};
use super::{computes, holds, integers, splat_bits};
use crate::features::Features;
use crate::types::width_of;

pub fn is_mask(ty: Type) -> bool {
    ty.is_vector() && ty.element() == Type::I1
}

fn is_comparison(b: &Builder, x: Value) -> bool {
    matches!(b.func[x].op, Op::ICmp(_) | Op::FCmp(_))
}

/// The width of lane that costs nothing, if there is one.
fn natural_bits(b: &Builder, x: Value) -> Option<u32> {
    (is_mask(b.ty(x)) && (is_comparison(b, x) || b.is_in_pieces(x))).then(|| width_of(b.ty(b.func.args(x)[0])))
}

/// The width in which to compute with these masks.
fn common_bits(b: &Builder, masks: &[Value]) -> u32 {
    masks.iter().filter_map(|&x| natural_bits(b, x)).min().unwrap_or_else(|| compact_bits(b.ty(masks[0])))
}

/// The width that fills half a register.
fn compact_bits(ty: Type) -> u32 {
    (64 / ty.lanes().next_power_of_two()).max(8)
}

/// The mask as lanes of this width.
fn spread(b: &mut Builder, x: Value, bits: u32) -> Value {
    let to = integers(b.ty(x), bits);
    let lanes = match natural_bits(b, x) {
        Some(natural) if is_comparison(b, x) => b.sext(x, integers(to, natural)),
        Some(_) => b.func.args(x)[0],
        None => {
            let lane = |index| {
                let bit = b.part(x, Type::I1, index);
                b.sext(bit, to.element())
            };
            let lanes: Values = (0..to.lanes()).map(lane).collect();
            b.build_vector(&lanes)
        }
    };
    b.resize(Op::SExt, lanes, to)
}

fn wrap(b: &mut Builder, lanes: Value) -> Value {
    b.join(integers(b.ty(lanes), 1), &[lanes])
}

pub fn expand(features: Features, b: &mut Builder, inst: &Inst) -> Option<Step> {
    let (ty, args) = (inst.ty, &inst.args[..]);
    let value = match inst.op {
        Op::SExt if is_comparison(b, args[0]) && holds(ty) => return Some(Step::Keep),
        Op::FCmp(_) if !computes(features, inst.source) => {
            let floats = [args[0], args[1]].map(|x| b.cast(Op::FpExt, x, inst.source.with_element(Type::F32)));
            inst.redo(b, ty, &floats)
        }
        Op::ICmp(_) | Op::FCmp(_) if holds(inst.source) => return Some(Step::Keep),
        Op::ICmp(_) | Op::FCmp(_) if !is_mask(inst.source) => {
            let lanes = split_with(b, inst, integers(ty, width_of(inst.source)), |b, part, args| {
                let outcome = inst.redo(b, integers(part, 1), args);
                b.sext(outcome, part)
            });
            wrap(b, lanes)
        }
        Op::Phi => {
            let wide = integers(ty, compact_bits(ty));
            let lanes = b.derive_phi(inst.value, wide, 0, |b, x, ty, _| spread(b, x, width_of(ty)));
            wrap(b, lanes)
        }
        Op::Select => select(b, inst),
        Op::Trunc => {
            let lowest = b.and(args[0], 1);
            b.icmp(Ne, lowest, 0)
        }
        Op::Bitcast if is_mask(ty) => unpack(b, args[0], ty)?,
        _ if is_mask(inst.source) => read(b, inst)?,
        _ => return None,
    };
    Some(Step::Replace(value))
}

/// An operation whose first operand is a mask.
fn read(b: &mut Builder, inst: &Inst) -> Option<Value> {
    let (ty, args, x) = (inst.ty, &inst.args[..], inst.args[0]);
    let bits = common_bits(b, args);
    Some(match inst.op {
        Op::SExt => spread(b, x, width_of(ty)),
        Op::ZExt => {
            let lanes = spread(b, x, width_of(ty));
            b.neg(lanes)
        }
        Op::SiToFp | Op::UiToFp => {
            let extend = if inst.op == Op::SiToFp { Op::SExt } else { Op::ZExt };
            let numbers = b.cast(extend, x, integers(ty, width_of(ty)));
            b.cast(Op::SiToFp, numbers, ty)
        }
        Op::And | Op::Or | Op::Xor | Op::Shuffle => {
            let operands = [x, args[1]].map(|x| spread(b, x, bits));
            let lanes = inst.redo(b, integers(ty, bits), &operands);
            wrap(b, lanes)
        }
        Op::ICmp(_) => {
            let operands = [x, args[1]].map(|x| spread(b, x, bits));
            inst.redo(b, ty, &operands)
        }
        // A lane that was poison may hold any bits.
        Op::Freeze => {
            let lanes = spread(b, x, bits);
            let frozen = inst.redo(b, b.ty(lanes), &[lanes]);
            b.icmp(Slt, frozen, 0)
        }
        Op::ExtractElement | Op::ExtractValue if natural_bits(b, x).is_some() => {
            let index = args.get(1).copied().unwrap_or_else(|| b.constant(Type::I32, inst.data.into()));
            let lanes = spread(b, x, bits);
            let lane = b.emit(Node::new(Op::ExtractElement, Type::int(bits)), &[lanes, index]);
            b.trunc(lane, ty)
        }
        Op::Bitcast if natural_bits(b, x).is_some() => {
            let packed = pack(b, x, bits);
            b.bitcast(packed, ty)
        }
        Op::Intrinsic(intrinsic) => {
            let reduction = match intrinsic {
                VectorReduceOr | VectorReduceUmax | VectorReduceSmin => VectorReduceUmax,
                VectorReduceAnd | VectorReduceMul | VectorReduceUmin | VectorReduceSmax => VectorReduceUmin,
                VectorReduceXor | VectorReduceAdd => VectorReduceAdd,
                _ => return None,
            };
            let lanes = spread(b, x, bits.min(32));
            let reduced = b.intrinsic(reduction, b.ty(lanes).element(), &[lanes]);
            b.trunc(reduced, ty)
        }
        _ => return None,
    })
}

fn constant(b: &mut Builder, ty: Type, lane: impl Fn(u32) -> u64) -> Value {
    let lanes: Values = (0..ty.lanes()).map(|index| b.constant(ty.element(), lane(index))).collect();
    b.func.intern(Node::new(Op::Aggregate, ty), &lanes)
}

/// A bit for each lane: the sum of the weights of those that are set, eight at a time.
fn pack(b: &mut Builder, x: Value, bits: u32) -> Value {
    let count = b.ty(x).lanes();
    let lanes = spread(b, x, bits.min(2 * compact_bits(b.ty(x))));
    let weights = constant(b, b.ty(lanes), |index| 1 << (index % 8));
    let (weighted, zero) = (b.and(lanes, weights), b.constant(Type::int(count), 0));
    (0..count).step_by(8).fold(zero, |packed, start| {
        let group = slice(b, weighted, start, 8.min(count - start));
        let sum = b.intrinsic(VectorReduceAdd, b.ty(group).element(), &[group]);
        let sum = b.resize(Op::ZExt, sum, b.ty(packed));
        let shifted = b.shl(sum, u64::from(start));
        b.or(packed, shifted)
    })
}

/// The inverse, for an integer that fits in a lane.
fn unpack(b: &mut Builder, x: Value, ty: Type) -> Option<Value> {
    let bits = Some(ty.lanes().next_power_of_two().max(compact_bits(ty))).filter(|&bits| bits <= 32)?;
    let int = b.ty(x);
    (int.is_int() && !int.is_vector()).then_some(())?;
    let x = b.zext(x, Type::int(bits));
    let (copies, weights) = (splat(b, x, ty.lanes()), constant(b, integers(ty, bits), |index| 1 << index));
    let tested = b.and(copies, weights);
    Some(b.icmp(Ne, tested, 0))
}

fn splat(b: &mut Builder, x: Value, lanes: u32) -> Value {
    b.build_vector(&Values::from_elem(x, lanes as usize))
}

pub fn select(b: &mut Builder, inst: &Inst) -> Value {
    let (ty, condition) = (inst.ty, inst.args[0]);
    let bits = if is_mask(ty) { common_bits(b, &[inst.args[1], inst.args[2], condition]) } else { width_of(ty) };
    let int = integers(ty, bits);
    let mask = if inst.source.is_vector() {
        spread(b, condition, bits)
    } else {
        let lane = b.sext(condition, int.element());
        splat(b, lane, ty.lanes())
    };
    let [yes, no] = [inst.args[1], inst.args[2]].map(|arm| match ty {
        _ if is_mask(ty) => spread(b, arm, bits),
        _ => b.cast(if ty.is_pointer() { Op::PtrToInt } else { Op::Bitcast }, arm, int),
    });
    let ones = Some(low_mask(bits));
    let blended = match (splat_bits(b.func, yes), splat_bits(b.func, no)) {
        (_, Some(0)) => b.and(mask, yes),
        (set, _) if set == ones => b.or(mask, no),
        (Some(0), _) => {
            let inverse = b.not(mask);
            b.and(no, inverse)
        }
        _ => b.merge_bits(mask, yes, no),
    };
    if is_mask(ty) { wrap(b, blended) } else { b.with_type(blended, ty) }
}

/// An insertion at a variable place selects by comparing that with each lane's number.
pub fn insert(b: &mut Builder, inst: &Inst) -> Option<Value> {
    let (ty, int) = (inst.ty, integers(inst.ty, width_of(inst.ty)));
    (ty.lanes() <= 1 << 8).then_some(())?;
    let index = b.resize(Op::ZExt, inst.args[2], int.element());
    let (indices, numbers) = (splat(b, index, ty.lanes()), constant(b, int, u64::from));
    let (is_named, new) = (b.icmp(Eq, indices, numbers), splat(b, inst.args[1], ty.lanes()));
    Some(b.select(is_named, new, inst.args[0]))
}
