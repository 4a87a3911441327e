//! The three helpers of correctly rounded division.
//!
//! `v_div_scale` moves extreme operands into a range where Newton's steps lose nothing, `v_div_fmas` takes the last
//! step and undoes the scaling, and `v_div_fixup` settles the special cases.
//!
//! The guides' pseudo-code for the first two is not what silicon does. The rules here are those that AMD's emulator,
//! rocjitsu, states as checked on gfx1100 and gfx1201, and that tinygrad's tests of gfx1100 record.

use super::float::fma;
use super::kernel::{Env, Reals, Type};
use crate::number::{power_of_two, quiet, scaled_fma_f64};

/// The thresholds of one format, as powers of two.
struct Range {
    least_normal: i32,
    /// A quotient below this is zero.
    underflow: i32,
    /// The quotient is scaled if the operands' exponents differ by this much, either way.
    extreme_gap: i32,
    /// A numerator up to this is scaled up.
    tiny_numerator: i32,
    scale: i32,
}

const SINGLE: Range = Range { least_normal: -126, underflow: -150, extreme_gap: 96, tiny_numerator: -103, scale: 64 };
const DOUBLE: Range =
    Range { least_normal: -1022, underflow: -1075, extreme_gap: 768, tiny_numerator: -970, scale: 128 };

impl Range {
    fn of(env: &Env) -> &'static Self {
        if env.source == Type::Double { &DOUBLE } else { &SINGLE }
    }

    /// The exponent field, less its bias.
    fn exponent(&self, x: f64) -> i32 {
        ((x.to_bits() >> 52 & 0x7ff) as i32 - 1023).clamp(self.least_normal - 1, 2 - self.least_normal)
    }
}

/// `value`, which is one of the two operands, scaled; and whether the quotient's scale changes.
pub fn scale(env: &Env, &[value, denominator, numerator, ..]: &Reals) -> (f64, bool) {
    let range = Range::of(env);
    let (below, above) = (range.exponent(denominator), range.exponent(numerator));
    let is_denominator = value.to_bits() == denominator.to_bits();
    let (is_large, is_small) = (above - below >= range.extreme_gap, below - above >= range.extreme_gap);
    // Both operands move together, unless the quotient is to move.
    let steps = if is_large {
        i32::from(is_denominator)
    } else if below < range.least_normal {
        1
    } else if below >= -range.least_normal {
        -i32::from(is_denominator || !is_small)
    } else if is_small {
        i32::from(!is_denominator)
    } else {
        i32::from(above <= range.tiny_numerator)
    };
    let has_zero = numerator == 0.0 || denominator == 0.0;
    (if has_zero { -f64::NAN } else { value * power_of_two(steps * range.scale) }, is_large || is_small)
}

pub fn fmas(env: &Env, &[a, b, quotient, was_scaled, ..]: &Reals) -> f64 {
    if was_scaled == 0.0 {
        return fma(env, a, b, quotient);
    }
    let exponent = if quotient.abs() >= 2.0 { Range::of(env).scale } else { -Range::of(env).scale };
    match env.source {
        Type::Double => scaled_fma_f64(a, b, quotient, exponent, env.round),
        _ => fma(env, a, b, quotient) * power_of_two(exponent),
    }
}

pub fn fixup(env: &Env, &[quotient, denominator, numerator, ..]: &Reals) -> f64 {
    let range = Range::of(env);
    let underflows = range.exponent(numerator) - range.exponent(denominator) < range.underflow;
    let magnitude = if numerator.is_nan() || denominator.is_nan() {
        return quiet(if numerator.is_nan() { numerator } else { denominator });
    } else if (numerator == 0.0 && denominator == 0.0) || (numerator.is_infinite() && denominator.is_infinite()) {
        return -f64::NAN;
    } else if denominator == 0.0 || numerator.is_infinite() {
        f64::INFINITY
    } else if denominator.is_infinite() || numerator == 0.0 || underflows {
        0.0
    } else if quotient.is_nan() {
        f64::INFINITY
    } else {
        quotient.abs()
    };
    if numerator.is_sign_negative() == denominator.is_sign_negative() { magnitude } else { -magnitude }
}
