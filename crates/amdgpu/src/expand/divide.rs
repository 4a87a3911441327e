//! Integer division by a variable, from the hardware's reciprocal, which is within one unit in the last place.

use planish_ir::IntPredicate::*;
use planish_ir::Intrinsic::{AmdgcnRcp, Copysign, Umin};
use planish_ir::{Node, Op, Type, Value};
use planish_opt::Builder;
use planish_opt::expand::{Inst, divide_magnitudes, remainder};

/// The `data` of a 64-bit division whose operands have already failed to fit in 32 bits.
pub(super) const LONG: u32 = 1;

/// The `data` of the conversion that ends a division's steps in `float`. Much integer work follows it, which for
/// uniform operands is worth bringing back to the scalar unit.
pub const ESTIMATE: u32 = 1;

/// Up to this many bits of a dividend, the error of a quotient in `float` stays within half a step.
const EXACT_BITS: u32 = 21;
/// Up to this many, it is less than one.
const CLOSE_BITS: u32 = 24;

pub(super) fn expand(b: &mut Builder, inst: &Inst) -> Option<Value> {
    let &[x, y] = &inst.args[..] else { return None };
    Some(match (inst.op, inst.ty) {
        (Op::UDiv | Op::URem, Type::I32) => {
            let bits = b.significant_bits(x, false);
            unsigned(b, inst.op, x, y, bits)
        }
        (Op::SDiv | Op::SRem, Type::I32) => match b.significant_bits(x, true) {
            ..=EXACT_BITS => {
                let quotient = small_quotient(b, x, y, true);
                if inst.op == Op::SDiv { quotient } else { rest(b, x, quotient, y) }
            }
            bits => divide_magnitudes(b, inst.op, [x, y], |b, op, x, y| unsigned(b, op, x, y, bits)),
        },
        (Op::UDiv, Type::I64) if b.significant_bits(x, false) <= 32 => of_short_dividend(b, x, y),
        (Op::UDiv, Type::I64) => long_quotient(b, x, y),
        (Op::SRem, Type::I64) => remainder(b, inst),
        _ => return None,
    })
}

fn to_integer(b: &mut Builder, convert: Op, estimate: Value) -> Value {
    b.emit(Node::new(convert, Type::I32).with_data(ESTIMATE), &[estimate])
}

fn rest(b: &mut Builder, x: Value, quotient: Value, y: Value) -> Value {
    let multiple = b.mul(quotient, y);
    b.sub(x, multiple)
}

/// `x` has at most so many bits.
fn unsigned(b: &mut Builder, op: Op, x: Value, y: Value, bits: u32) -> Value {
    if bits <= CLOSE_BITS {
        let quotient = if bits <= EXACT_BITS { small_quotient(b, x, y, false) } else { close_quotient(b, x, y) };
        return if op == Op::UDiv { quotient } else { rest(b, x, quotient, y) };
    }
    // An estimate of 2^32 / y from below, and one Newton step (Rodeheffer, 2008). It leaves the quotient at most 2 low.
    let inverse = reciprocal(b, Op::UiToFp, y);
    let scaled = b.fmul(inverse, f64::from(u32::MAX - 511));
    let (estimate, negated) = (to_integer(b, Op::FpToUi, scaled), b.neg(y));
    let error = b.mul(negated, estimate);
    let correction = b.binary(Op::UMulHigh, estimate, error);
    let inverse = b.add(estimate, correction);
    let mut quotient = b.binary(Op::UMulHigh, x, inverse);
    let mut remainder = rest(b, x, quotient, y);
    for _ in 0..2 {
        quotient = step_up(b, quotient, remainder, y);
        let less = b.sub(remainder, y);
        remainder = b.call(Umin, &[remainder, less]);
    }
    if op == Op::UDiv { quotient } else { remainder }
}

/// Adds one to a quotient if `y` goes into its remainder.
fn step_up(b: &mut Builder, quotient: Value, remainder: Value, y: Value) -> Value {
    let fits = b.icmp(Uge, remainder, y);
    let step = b.zext(fits, b.ty(quotient));
    b.add(quotient, step)
}

fn reciprocal(b: &mut Builder, convert: Op, y: Value) -> Value {
    let divisor = b.cast(convert, y, Type::F32);
    b.call(AmdgcnRcp, &[divisor])
}

/// Half a unit more in the dividend puts the quotient as far as can be from a whole number.
fn small_quotient(b: &mut Builder, x: Value, y: Value, signed: bool) -> Value {
    let (to_float, back) = if signed { (Op::SiToFp, Op::FpToSi) } else { (Op::UiToFp, Op::FpToUi) };
    let (inverse, dividend, half) =
        (reciprocal(b, to_float, y), b.cast(to_float, x, Type::F32), b.real(Type::F32, 0.5));
    let outward = if signed { b.call(Copysign, &[half, dividend]) } else { half };
    let centred = b.binary(Op::FAdd, dividend, outward);
    let quotient = b.fmul(centred, inverse);
    to_integer(b, back, quotient)
}

/// The estimate is at most one away, on either side. The reciprocals of 1 and 2 are exact.
fn close_quotient(b: &mut Builder, x: Value, y: Value) -> Value {
    let (inverse, dividend) = (reciprocal(b, Op::UiToFp, y), b.cast(Op::UiToFp, x, Type::F32));
    let estimate = b.fmul(dividend, inverse);
    let estimate = to_integer(b, Op::FpToUi, estimate);
    let multiple = b.mul(estimate, y);
    let (is_over, remainder) = (b.icmp(Ugt, multiple, x), b.sub(x, multiple));
    let (lower, higher) = (b.sub(estimate, 1), step_up(b, estimate, remainder, y));
    b.select(is_over, lower, higher)
}

fn of_short_dividend(b: &mut Builder, x: Value, y: Value) -> Value {
    let (x, (y_low, y_high)) = (b.trunc(x, Type::I32), b.halves(y));
    let bits = b.significant_bits(x, false);
    let (quotient, is_short) = (unsigned(b, Op::UDiv, x, y_low, bits), b.icmp(Eq, y_high, 0));
    let quotient = b.select(is_short, quotient, 0);
    b.zext(quotient, Type::I64)
}

/// Most 64-bit divisions are of small numbers that are not negative, and 32 bits take a third of the time. That quotient
/// comes ahead of the test, so that divisions by one number share its reciprocal.
pub(super) fn try_short(b: &mut Builder, inst: &Inst) -> Option<Value> {
    (inst.ty == Type::I64).then_some(())?;
    let (x, y) = (inst.args[0], inst.args[1]);
    let ((x_low, x_high), (y_low, y_high)) = (b.halves(x), b.halves(y));
    let quotient = b.binary(Op::UDiv, x_low, y_low);
    let (short, high) = (b.zext(quotient, Type::I64), b.or(x_high, y_high));
    let is_long = b.icmp(Ne, high, 0);
    let unsigned = |b: &mut Builder, op, x, y| b.emit(Node::new(op, Type::I64).with_data(LONG), &[x, y]);
    let long = |b: &mut Builder| match inst.op {
        Op::SDiv => Some(divide_magnitudes(b, inst.op, [x, y], unsigned)),
        _ => Some(unsigned(b, inst.op, x, y)),
    };
    b.branch(is_long, long, |_| Some(short))
}

/// Long division, with each digit estimated in `float`.
///
/// The roundings of an estimate add up to at most 8 parts in 2^24. With the reciprocal made 9 parts smaller, a digit
/// is never too large, and leaves at most 2^-19.9 of the quotient to find. So that falls from 2^64 to 2^44.2, 2^24.3,
/// 21, and less than 2.
fn long_quotient(b: &mut Builder, x: Value, y: Value) -> Value {
    let roughly = |b: &mut Builder, x| {
        let (low, high) = b.halves(x);
        let (low, high) = (b.cast(Op::UiToFp, low, Type::F32), b.cast(Op::UiToFp, high, Type::F32));
        b.fma(high, 2f64.powi(32), low)
    };
    let (divisor, negated) = (roughly(b, y), b.neg(y));
    let inverse = b.call(AmdgcnRcp, &[divisor]);
    let (mut quotient, mut remainder) = (b.constant(Type::I64, 0), x);
    for shift in [32, 13, 0, 0] {
        let (dividend, scale) =
            (roughly(b, remainder), b.fmul(inverse, (1.0 - 9.0 * 2f64.powi(-24)) / 2f64.powi(shift)));
        let digit = b.fmul(dividend, scale);
        let digit = to_integer(b, Op::FpToUi, digit);
        let digit = b.zext(digit, Type::I64);
        let (found, unit) = (b.shl(digit, shift as u64), b.shl(negated, shift as u64));
        let taken = b.mul(digit, unit);
        (quotient, remainder) = (b.add(quotient, found), b.add(taken, remainder));
    }
    step_up(b, quotient, remainder, y)
}
