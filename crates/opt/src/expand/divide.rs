//! Integer division: by constants (after Granlund and Montgomery, 1994), in fewer bits, and in more than 64.

use planish_ir::IntPredicate::*;
use planish_ir::{Flags, Intrinsic, Op, Type, Value};

use super::{Inst, extension, wide};
use crate::Builder;

fn is_signed(op: Op) -> bool {
    matches!(op, Op::SDiv | Op::SRem)
}

fn is_remainder(op: Op) -> bool {
    matches!(op, Op::URem | Op::SRem)
}

/// Uses what is known of the operands of a division or a remainder.
pub(super) fn by_what_is_known(b: &mut Builder, inst: &Inst) -> Option<Value> {
    let (ty, signed) = (inst.ty, is_signed(inst.op));
    if !(signed || matches!(inst.op, Op::UDiv | Op::URem)) || ty.is_vector() {
        return None;
    }
    let (width, x, y) = (ty.element_bits(), inst.args[0], inst.args[1]);
    if width != 32 && !width.is_multiple_of(64) {
        return None;
    }
    if signed && b.significant_bits(x, false) < width && b.significant_bits(y, false) < width {
        let op = if is_remainder(inst.op) { Op::URem } else { Op::UDiv };
        return Some(b.binary_with(op, inst.flags, x, y));
    }
    let (x_bits, y_bits) = (b.significant_bits(x, signed), b.significant_bits(y, signed));
    let needed = x_bits.max(y_bits);
    let narrow = Type::int(if needed <= 32 { 32 } else { needed.next_multiple_of(64) });
    if narrow.element_bits() < width {
        let operands = [x, y].map(|operand| b.trunc(operand, narrow));
        // The lowest number over -1 fits only as a magnitude.
        if signed && x_bits == narrow.element_bits() {
            return Some(divide_magnitudes(b, inst.op, operands, |b, op, x, y| {
                let result = b.binary(op, x, y);
                b.zext(result, ty)
            }));
        }
        let result = inst.redo(b, narrow, &operands);
        return Some(b.cast(extension(signed), result, ty));
    }
    if let Some(power) = power_of_two(b, y).filter(|&power| !signed || power + 1 < width.into()) {
        let mask = b.sub(y, 1);
        return Some(match inst.op {
            Op::UDiv => b.lshr(x, power),
            Op::URem => b.and(x, mask),
            Op::SDiv => signed_by_power(b, x, power, inst.flags),
            _ => remainder(b, inst),
        });
    }
    let divisor = b.func[y].bits().filter(|&divisor| divisor != 0)?;
    Some(match inst.op {
        Op::URem | Op::SRem => remainder(b, inst),
        _ if inst.flags.contains(Flags::EXACT) => exactly(b, x, y, signed)?,
        Op::UDiv => unsigned_by(b, x, divisor),
        _ => signed_by(b, x, b.func[y].signed()?),
    })
}

/// A division or remainder of lanes of at most 32 bits, all by one constant that is not zero.
pub fn divide_lanes(b: &mut Builder, inst: &Inst, divisor: u64) -> Value {
    let (x, unused) = (inst.args[0], 64 - inst.ty.element_bits());
    match inst.op {
        Op::URem if divisor.is_power_of_two() => b.and(x, divisor - 1),
        Op::UDiv if divisor.is_power_of_two() => b.lshr(x, u64::from(divisor.ilog2())),
        Op::URem | Op::SRem => remainder(b, inst),
        Op::UDiv => unsigned_by(b, x, divisor),
        _ => signed_by(b, x, (divisor << unused) as i64 >> unused),
    }
}

fn power_of_two(b: &mut Builder, x: Value) -> Option<u64> {
    let words = wide::words(b, x);
    let mut set = words.iter().zip(0..).filter(|&(&word, _)| !b.is_zero(word));
    let (&word, index) = set.next().filter(|_| set.next().is_none())?;
    b.func[word].bits().filter(|bits| bits.is_power_of_two()).map(|bits| 64 * index + u64::from(bits.ilog2()))
}

pub(super) fn expand(b: &mut Builder, inst: &Inst) -> Option<Value> {
    match inst.op {
        Op::SDiv | Op::SRem => {
            Some(divide_magnitudes(b, inst.op, [inst.args[0], inst.args[1]], |b, op, x, y| b.binary(op, x, y)))
        }
        Op::URem => Some(remainder(b, inst)),
        _ => None,
    }
}

/// From the quotient, which a division of the same operands then shares.
pub fn remainder(b: &mut Builder, inst: &Inst) -> Value {
    let (x, y) = (inst.args[0], inst.args[1]);
    let quotient = b.binary(if is_signed(inst.op) { Op::SDiv } else { Op::UDiv }, x, y);
    let multiple = b.mul(quotient, y);
    b.sub(x, multiple)
}

/// A signed division or remainder, from an `unsigned` one that is given `UDiv` or `URem` and the magnitudes.
pub fn divide_magnitudes(
    b: &mut Builder,
    op: Op,
    [x, y]: [Value; 2],
    unsigned: impl FnOnce(&mut Builder, Op, Value, Value) -> Value,
) -> Value {
    let wraps = b.constant(Type::I1, 0);
    let (x_size, y_size) = (b.call(Intrinsic::Abs, &[x, wraps]), b.call(Intrinsic::Abs, &[y, wraps]));
    let (op, signs) = if is_remainder(op) { (Op::URem, x) } else { (Op::UDiv, b.xor(x, y)) };
    let (result, sign) = (unsigned(b, op, x_size, y_size), b.sign_mask(signs));
    let sign = b.sext(sign, b.ty(result));
    b.negate_if(result, sign)
}

/// With no remainder, a division by an odd number is a multiplication by its inverse.
fn exactly(b: &mut Builder, x: Value, y: Value, signed: bool) -> Option<Value> {
    let twos = b.func[y].bits()?.trailing_zeros();
    let odd = if signed { (b.func[y].signed()? >> twos) as u64 } else { b.func[y].bits()? >> twos };
    let inverse = (0..5).fold(odd, |inverse, _| inverse.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(inverse))));
    let shifted = b.binary_with(if signed { Op::AShr } else { Op::LShr }, Flags::EXACT, x, u64::from(twos));
    Some(b.mul(shifted, inverse))
}

/// The least `power` from `lowest` on, with its `m`, for which `x * m >> power` is `x / divisor` for all `x` of so
/// many bits. The divisor is not a power of two and is below 2^63.
fn reciprocal(divisor: u64, bits: u32, lowest: u32) -> (u128, u32) {
    let divisor = u128::from(divisor);
    let mut power = lowest.max(bits);
    loop {
        let factor = (1 << power) / divisor + 1;
        if factor * divisor - (1 << power) <= 1 << (power - bits) {
            return (factor, power);
        }
        power += 1;
    }
}

fn unsigned_by(b: &mut Builder, x: Value, divisor: u64) -> Value {
    let (width, bits) = (b.ty(x).element_bits(), b.significant_bits(x, false));
    if bits <= divisor.ilog2() + 1 {
        let fits = b.icmp(Uge, x, divisor);
        return b.zext(fits, b.ty(x));
    }
    let (short, power) = reciprocal(divisor, bits, 0);
    if width == 32 && short << bits <= 1 << width {
        let product = b.mul(x, short as u64);
        return b.lshr(product, u64::from(power));
    }
    let (factor, power) = reciprocal(divisor, bits, width);
    let shift = u64::from(power - width);
    if factor >> width != 0 && divisor.is_multiple_of(2) && !b.ty(x).is_vector() {
        let halved = b.lshr(x, u64::from(divisor.trailing_zeros()));
        return unsigned_by(b, halved, divisor >> divisor.trailing_zeros());
    }
    let high = b.binary(Op::UMulHigh, x, factor as u64);
    if factor >> width == 0 {
        return b.lshr(high, shift);
    }
    // The factor has one bit too many: add `x` to the high half, halving so that the sum fits.
    let gap = b.sub(x, high);
    let half = b.lshr(gap, 1);
    let mean = b.add(half, high);
    b.lshr(mean, shift - 1)
}

/// A shift rounds down, so a negative number is first raised to round towards zero.
fn signed_by_power(b: &mut Builder, x: Value, power: u64, flags: Flags) -> Value {
    if power == 0 || flags.contains(Flags::EXACT) {
        return b.ashr(x, power);
    }
    let sign = b.sign_mask(x);
    let bias = b.lshr(sign, u64::from(b.ty(x).element_bits()) - power);
    let biased = b.add(x, bias);
    b.ashr(biased, power)
}

fn signed_by(b: &mut Builder, x: Value, divisor: i64) -> Value {
    let (width, size) = (b.ty(x).element_bits(), divisor.unsigned_abs());
    let quotient = if size.is_power_of_two() {
        signed_by_power(b, x, size.ilog2().into(), Flags::empty())
    } else {
        let bits = b.significant_bits(x, true) - 1;
        let (factor, power) = reciprocal(size, bits, width);
        let high = b.binary(Op::SMulHigh, x, factor as u64);
        let high = if factor >> (width - 1) == 0 { high } else { b.add(high, x) };
        let (floor, is_negative) = (b.ashr(high, u64::from(power - width)), b.lshr(x, u64::from(width - 1)));
        b.add(floor, is_negative)
    };
    if divisor < 0 { b.neg(quotient) } else { quotient }
}

/// Long division, a bit at a time from the highest that the quotient can have.
pub(super) fn grow(b: &mut Builder, inst: &Inst) -> Value {
    let (ty, x, y) = (inst.ty, inst.args[0], inst.args[1]);
    let zeros = [y, x].map(|operand| {
        let count = b.count_zeros(Intrinsic::Ctlz, operand);
        b.trunc(count, Type::I32)
    });
    let steps = b.call(Intrinsic::UsubSat, &zeros);
    let shift = b.zext(steps, ty);
    let start = [b.constant(ty, 0), x, b.shl(y, shift), steps];
    let [quotient, ..] = b.repeat(start, |b, [quotient, rest, divisor, steps]| {
        let (fits, less) = (b.icmp(Uge, rest, divisor), b.sub(rest, divisor));
        let (doubled, digit) = (b.shl(quotient, 1), b.zext(fits, ty));
        let next = [b.or(doubled, digit), b.select(fits, less, rest), b.lshr(divisor, 1), b.sub(steps, 1)];
        (next, b.icmp(Ne, steps, 0))
    });
    quotient
}
