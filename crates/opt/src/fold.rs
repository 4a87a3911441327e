//! Integer operations on constants.

use planish_ir::{Function, IntPredicate, Intrinsic, Op, Value};

use crate::analysis::known::{low_mask, sign_extend};

/// An operation or a comparison of two numbers of `width` bits. `None` where the result is poison or undefined.
pub(crate) fn fold(op: Op, x: u64, y: u64, width: u32) -> Option<u64> {
    let (signed_x, signed_y, all) = (sign_extend(x, width), sign_extend(y, width), low_mask(width));
    let saturated = |exact: i64| exact.clamp(!(all >> 1) as i64, (all >> 1) as i64) as u64;
    let bits = match op {
        Op::Add => x.wrapping_add(y),
        Op::Sub => x.wrapping_sub(y),
        Op::Mul => x.wrapping_mul(y),
        Op::UMulHigh => ((u128::from(x) * u128::from(y)) >> width) as u64,
        Op::SMulHigh => ((i128::from(signed_x) * i128::from(signed_y)) >> width) as u64,
        Op::UDiv => x.checked_div(y)?,
        Op::URem => x.checked_rem(y)?,
        Op::SDiv => signed_x.checked_div(signed_y)? as u64,
        Op::SRem => signed_x.checked_rem(signed_y)? as u64,
        Op::And => x & y,
        Op::Or => x | y,
        Op::Xor => x ^ y,
        Op::Shl | Op::LShr | Op::AShr if y >= width.into() => return None,
        Op::Shl => x << y,
        Op::LShr => x >> y,
        Op::AShr => (signed_x >> y) as u64,
        Op::Intrinsic(Intrinsic::Umin) => x.min(y),
        Op::Intrinsic(Intrinsic::Umax) => x.max(y),
        Op::Intrinsic(Intrinsic::Smin) => signed_x.min(signed_y) as u64,
        Op::Intrinsic(Intrinsic::Smax) => signed_x.max(signed_y) as u64,
        Op::Intrinsic(Intrinsic::UaddSat) => x.saturating_add(y).min(all),
        Op::Intrinsic(Intrinsic::UsubSat) => x.saturating_sub(y),
        Op::Intrinsic(Intrinsic::SaddSat) => saturated(signed_x.saturating_add(signed_y)),
        Op::Intrinsic(Intrinsic::SsubSat) => saturated(signed_x.saturating_sub(signed_y)),
        Op::ICmp(predicate) => {
            use IntPredicate::*;
            let order = if predicate.is_signed() { signed_x.cmp(&signed_y) } else { x.cmp(&y) };
            u64::from(match predicate {
                Eq => order.is_eq(),
                Ne => order.is_ne(),
                Ult | Slt => order.is_lt(),
                Ule | Sle => order.is_le(),
                Ugt | Sgt => order.is_gt(),
                Uge | Sge => order.is_ge(),
            })
        }
        _ => return None,
    };
    Some(bits & all)
}

/// A truncation or an extension of a number.
pub(crate) fn fold_resize(op: Op, x: u64, from: u32, to: u32) -> u64 {
    (if op == Op::SExt { sign_extend(x, from) as u64 } else { x }) & low_mask(to)
}

/// An instruction on integers, from the bits of its arguments. Its flags are not heeded.
pub(crate) fn evaluate(func: &Function, inst: Value, bits: impl Fn(Value) -> Option<u64>) -> Option<u64> {
    let width = |value: Value| {
        let ty = Some(func[value].ty).filter(|ty| ty.is_int() && !ty.is_vector())?;
        Some(ty.element_bits()).filter(|&width| width <= 64)
    };
    match (func[inst].op, func.args(inst)) {
        (op @ (Op::Trunc | Op::ZExt | Op::SExt), &[x]) => Some(fold_resize(op, bits(x)?, width(x)?, width(inst)?)),
        (Op::Select, &[condition, yes, no]) => bits(if bits(condition)? != 0 { yes } else { no }),
        (op, &[x, y]) => fold(op, bits(x)?, bits(y)?, width(x)?),
        _ => None,
    }
}
