//! Operations on one register that take several instructions.

use planish_ir::IntPredicate::*;
use planish_ir::Intrinsic::{self, *};
use planish_ir::{Flags, Kind, Op, Type, Value};
use planish_opt::Builder;
use planish_opt::expand::{Inst, Values, divide_lanes};

use super::pieces::pick;
use super::{computes, integers, splat_bits};
use crate::features::Features;
use crate::types::{total_bits, width_of};

pub fn expand(features: Features, b: &mut Builder, inst: &Inst) -> Option<Value> {
    match inst.ty {
        ty if ty != inst.source => None,
        ty if ty.is_float() => float(features, b, inst),
        _ => integer(b, inst),
    }
}

fn integer(b: &mut Builder, inst: &Inst) -> Option<Value> {
    let (ty, x, bits) = (inst.ty, inst.args[0], width_of(inst.ty));
    let bytes = Type::I8.vector(total_bits(ty) / 8);
    let choose = |b: &mut Builder, predicate| {
        let is_first = b.icmp(predicate, x, inst.args[1]);
        b.select(is_first, x, inst.args[1])
    };
    Some(match inst.op {
        Op::UDiv | Op::SDiv | Op::URem | Op::SRem if bits < 64 => {
            divide_lanes(b, inst, splat_bits(b.func, inst.args[1]).filter(|&divisor| divisor != 0)?)
        }
        Op::Intrinsic(Smin) => choose(b, Slt),
        Op::Intrinsic(Smax) => choose(b, Sgt),
        Op::Intrinsic(Umin) => choose(b, Ult),
        Op::Intrinsic(Umax) => choose(b, Ugt),
        Op::Intrinsic(Bswap) => {
            let all = b.bitcast(x, bytes);
            let reversed = pick(b, all, (0..bytes.lanes()).map(|byte| byte ^ (bits / 8 - 1)));
            b.bitcast(reversed, ty)
        }
        Op::Intrinsic(Bitreverse) => {
            let swapped = b.call(Bswap, &[x]);
            let all = b.bitcast(swapped, bytes);
            let reversed = b.call(Bitreverse, &[all]);
            b.bitcast(reversed, ty)
        }
        Op::Intrinsic(Cttz) => {
            let (less, inverse) = (b.add(x, u64::MAX), b.not(x));
            let below = b.and(less, inverse);
            b.call(Ctpop, &[below])
        }
        Op::Intrinsic(funnel @ (Fshl | Fshr)) => funnel_shift(b, funnel, x, inst.args[1], inst.args[2]),
        _ => return None,
    })
}

fn funnel_shift(b: &mut Builder, funnel: Intrinsic, high: Value, low: Value, by: Value) -> Value {
    let bits = u64::from(width_of(b.ty(high)));
    let (kept, other, toward, away) =
        if funnel == Fshl { (high, low, Op::Shl, Op::LShr) } else { (low, high, Op::LShr, Op::Shl) };
    let (staying, entering) = match splat_bits(b.func, by).map(|count| count % bits) {
        Some(0) => return kept,
        Some(count) => (b.binary(toward, kept, count), b.binary(away, other, bits - count)),
        // In two steps, since a shift by the whole width is poison.
        None => {
            let (count, once) = (b.and(by, bits - 1), b.binary(away, other, 1));
            let rest = b.xor(count, bits - 1);
            (b.binary(toward, kept, count), b.binary(away, once, rest))
        }
    };
    b.binary_with(Op::Or, Flags::DISJOINT, staying, entering)
}

fn float(features: Features, b: &mut Builder, inst: &Inst) -> Option<Value> {
    let (ty, int) = (inst.ty, integers(inst.ty, width_of(inst.ty)));
    let sign = 1u64 << (width_of(ty) - 1);
    Some(match inst.op {
        Op::FNeg | Op::Intrinsic(Fabs | Copysign) => {
            let bits: Values = inst.args.iter().map(|&x| b.bitcast(x, int)).collect();
            let result = match bits[..] {
                [magnitude, signed] => {
                    let mask = b.constant(int, sign - 1);
                    b.merge_bits(mask, magnitude, signed)
                }
                _ if inst.op == Op::FNeg => b.xor(bits[0], sign),
                _ => b.and(bits[0], sign - 1),
            };
            b.bitcast(result, ty)
        }
        // The instruction gives NaN for a signalling NaN, so each operand is made quiet first.
        Op::Intrinsic(extremum @ (Minimumnum | Maximumnum)) if computes(features, ty) => {
            let quiet: Values = inst.args.iter().map(|&x| b.call(Minnum, &[x, x])).collect();
            b.call(if extremum == Minimumnum { Minnum } else { Maxnum }, &quiet)
        }
        // A float has more than twice the precision of a half, so rounding twice does no harm to these.
        Op::FAdd
        | Op::FSub
        | Op::FMul
        | Op::FDiv
        | Op::Intrinsic(Sqrt | Minnum | Maxnum | Minimum | Maximum)
        | Op::Intrinsic(Floor | Ceil | Trunc | Rint | Nearbyint | Round | Roundeven)
            if ty.kind() == Kind::Half =>
        {
            let single = ty.with_element(Type::F32);
            let args: Values = inst.args.iter().map(|&x| b.cast(Op::FpExt, x, single)).collect();
            let result = inst.redo(b, single, &args);
            b.cast(Op::FpTrunc, result, ty)
        }
        Op::Intrinsic(Fmuladd) => {
            let product = b.fmul(inst.args[0], inst.args[1]);
            b.binary(Op::FAdd, product, inst.args[2])
        }
        _ => return None,
    })
}

/// The plain form of an intrinsic that multiplies by one lane.
pub fn plain_form(intrinsic: Intrinsic) -> Option<Intrinsic> {
    match intrinsic {
        Aarch64NeonSqdmulhLane | Aarch64NeonSqdmulhLaneq => Some(Aarch64NeonSqdmulh),
        Aarch64NeonSqrdmulhLane | Aarch64NeonSqrdmulhLaneq => Some(Aarch64NeonSqrdmulh),
        _ => None,
    }
}

/// Gives such an intrinsic a splat of its lane, which can leave a loop and which the selector may fold again.
pub fn by_lane(b: &mut Builder, inst: &Inst) -> Option<Value> {
    let (plain, &[x, factors, lane]) = (plain_form(inst.intrinsic()?)?, &inst.args[..]) else { return None };
    let from = Some(b.ty(factors)).filter(|from| from.is_vector() && inst.ty == from.vector(inst.ty.lanes()))?;
    let lane = b.func[lane].bits().filter(|&lane| lane < from.lanes().into())?;
    let factor = pick(b, factors, std::iter::repeat_n(lane as u32, inst.ty.lanes() as usize));
    Some(b.call(plain, &[x, factor]))
}
