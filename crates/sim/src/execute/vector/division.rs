//! The three helpers of correctly rounded division.
//!
//! `v_div_scale` moves extreme operands into a range where Newton's steps lose nothing, `v_div_fmas` takes the last
//! step and undoes the scaling, and `v_div_fixup` handles the special cases.
//!
//! The guides' pseudo-code for the first two is not what silicon does. The rules here are those that AMD's emulator,
//! rocjitsu, states as checked on gfx1100 and gfx1201, and that tinygrad's tests of gfx1100 record.

use super::kernel::{Kernel, bits_fn, real_fn, single_fn};
use super::operation::{Denormals, Operation};
use crate::number::{INVALID, Round, Type, fma_f64, power_of_two, quiet, scaled_fma_f64, sum_to_odd};

pub fn operation(stem: &str, plain: Operation) -> Option<Operation> {
    let (with, ty) = (|kernel| Operation { kernel, ..plain }, plain.result);
    let by_type = |quick, real| if ty == Type::F32 { Kernel::Single(quick, real) } else { Kernel::Real(real) };
    Some(match stem {
        "div_scale" => with(by_type(
            single_fn!(|a, b, c| SINGLE.scaled(a.into(), b.into(), c.into()) as f32),
            real_fn!(|env, a, b, c| Range::of(env.source).scaled(a, b, c)),
        ))
        .own_nan()
        .flag(match ty {
            Type::F32 => Kernel::Bits(bits_fn!(|_a, b, c| ((c >> 23 & 0xff).abs_diff(b >> 23 & 0xff)
                >= SINGLE.extreme_gap as u32)
                .into())),
            _ => Kernel::Real(real_fn!(|_, _a, b, c| u8::from(DOUBLE.gap(b, c).abs() >= DOUBLE.extreme_gap).into())),
        }),
        "div_fmas" => with(match ty {
            Type::Double => Kernel::Real(real_fn!(|env, a, b, c, was_scaled| match was_scaled {
                0.0 => fma_f64(a, b, c, env.round),
                _ => scaled_fma_f64(a, b, c, DOUBLE.undoing(c), env.round),
            })),
            _ => Kernel::Single(
                // A quotient that was scaled is rare, and is left to the exact way.
                single_fn!(|a, b, c, was_scaled| if was_scaled.to_bits() == 0 { a.mul_add(b, c) } else { f32::NAN }),
                real_fn!(|env, a, b, c, was_scaled| fmas(a, b, c, was_scaled != 0.0, env.round)),
            ),
        })
        .denormals(Denormals::Kept),
        "div_fixup" | "div_fixup_legacy" => with(by_type(
            single_fn!(|a, b, c| SINGLE.fixup(a.into(), b.into(), c.into()) as f32),
            real_fn!(|env, a, b, c| Range::of(env.source).fixup(a, b, c)),
        ))
        .own_nan(),
        _ => return None,
    })
}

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
    #[inline(always)]
    fn of(ty: Type) -> Self {
        if ty == Type::Double { DOUBLE } else { SINGLE }
    }

    /// The exponent field, less its bias.
    #[inline(always)]
    fn exponent(&self, x: f64) -> i32 {
        ((x.to_bits() >> 52 & 0x7ff) as i32 - 1023).max(self.least_normal - 1).min(2 - self.least_normal)
    }

    /// About the quotient's exponent.
    #[inline(always)]
    fn gap(&self, denominator: f64, numerator: f64) -> i32 {
        self.exponent(numerator) - self.exponent(denominator)
    }

    /// `value`, which is one of the two operands, scaled.
    #[inline(always)]
    fn scaled(&self, value: f64, denominator: f64, numerator: f64) -> f64 {
        let (below, above) = (self.exponent(denominator), self.exponent(numerator));
        let is_denominator = value.to_bits() == denominator.to_bits();
        let (is_large, is_small) = (above - below >= self.extreme_gap, below - above >= self.extreme_gap);
        // Both operands move together, unless the quotient is to move.
        let steps = if is_large {
            i32::from(is_denominator)
        } else if below < self.least_normal {
            1
        } else if below >= -self.least_normal {
            -i32::from(is_denominator | !is_small)
        } else if is_small {
            i32::from(!is_denominator)
        } else {
            i32::from(above <= self.tiny_numerator)
        };
        if (numerator == 0.0) | (denominator == 0.0) {
            INVALID
        } else {
            quiet(value) * power_of_two(steps * self.scale)
        }
    }

    /// The exponent that takes the scale out of a quotient.
    #[inline(always)]
    fn undoing(&self, quotient: f64) -> i32 {
        if quotient.abs() >= 2.0 { self.scale } else { -self.scale }
    }

    #[inline(always)]
    fn fixup(&self, quotient: f64, denominator: f64, numerator: f64) -> f64 {
        let (above, below) = (numerator.abs(), denominator.abs());
        let underflows = self.gap(denominator, numerator) < self.underflow;
        let magnitude = if (below == 0.0) | (above == f64::INFINITY) {
            f64::INFINITY
        } else if (below == f64::INFINITY) | (above == 0.0) | underflows {
            0.0
        } else if quotient.is_nan() {
            f64::INFINITY
        } else {
            quotient.abs()
        };
        if numerator.is_nan() | denominator.is_nan() {
            quiet(if numerator.is_nan() { numerator } else { denominator })
        } else if (above == below) & ((above == 0.0) | (above == f64::INFINITY)) {
            INVALID
        } else {
            f64::from_bits(magnitude.to_bits() | (numerator.to_bits() ^ denominator.to_bits()) & 1 << 63)
        }
    }
}

#[inline(always)]
fn fmas(a: f64, b: f64, quotient: f64, was_scaled: bool, round: Round) -> f64 {
    sum_to_odd(a * b, quotient, round) * power_of_two(if was_scaled { SINGLE.undoing(quotient) } else { 0 })
}
