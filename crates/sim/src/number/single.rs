//! Conversions between `f32` and the narrower formats, for loops over lanes.
//!
//! They agree with [`Format::decode`] and [`Format::encode`]. Whatever depends only on the format is worked out before
//! the loop, as plain numbers, or the host's compiler would branch on it and not vectorise.

use super::format::{Format, Specials};

const SIGN: u32 = 1 << 31;
const INFINITY: u32 = f32::INFINITY.to_bits();

/// Which values that are too large become the largest finite one.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Overflow {
    Kept,
    FiniteSaturates,
    AllSaturate,
}

impl Overflow {
    #[inline(always)]
    pub fn saturates(self) -> bool {
        self != Self::Kept
    }

    /// `value`, made finite if an infinity saturates.
    pub fn limit(self, value: f64) -> f64 {
        if self == Self::AllSaturate { value.clamp(f32::MIN.into(), f32::MAX.into()) } else { value }
    }
}

#[inline(always)]
fn ones_if(condition: bool) -> u32 {
    u32::from(condition).wrapping_neg()
}

/// From a format to `f32`, which is exact.
#[derive(Clone, Copy)]
pub struct Widening {
    sign: u32,
    sign_shift: u32,
    fraction_shift: u32,
    rebias: u32,
    /// Magnitudes below this are denormals that `f32` must normalise.
    least_normal: u32,
    least_denormal: f32,
    largest: u32,
    /// What a negative zero is or-ed with.
    negative_zero: u32,
}

impl Widening {
    #[inline(always)]
    pub fn of(format: Format) -> Self {
        Self {
            sign: format.sign(),
            sign_shift: 32 - format.bits(),
            fraction_shift: 23 - u32::from(format.fraction_bits),
            rebias: ((127 - format.bias) as u32) << 23,
            least_normal: u32::from(format.exponent_bits < 8) << format.fraction_bits,
            least_denormal: f32::from_bits(((127 + format.least_exponent()).max(0) as u32) << 23),
            largest: format.largest(),
            negative_zero: ones_if(format.specials == Specials::NegativeZeroIsNan) & (INFINITY | 1 << 22),
        }
    }

    /// Bits above the code are ignored.
    #[inline(always)]
    pub fn apply(self, code: u32) -> u32 {
        let magnitude = code & (self.sign - 1);
        let aligned = magnitude << self.fraction_shift;
        let denormal = (magnitude as i32 as f32 * self.least_denormal).to_bits();
        let finite = if magnitude < self.least_normal { denormal } else { aligned + self.rebias };
        let value = code << self.sign_shift & SIGN | if magnitude > self.largest { aligned | INFINITY } else { finite };
        value | ones_if(value == SIGN) & self.negative_zero
    }
}

/// From `f32` to a format, rounding to nearest or towards zero.
#[derive(Clone, Copy)]
pub struct Narrowing {
    sign_shift: u32,
    /// The fraction bits that a normal number loses.
    lost: u32,
    /// As an exponent of `f32`.
    least_normal: u32,
    rounds: u32,
    largest: u32,
    /// Magnitudes of `f32` below this saturate.
    saturation_limit: u32,
    overflowed: u32,
    payload: u32,
    keeps_negative_zero: u32,
}

impl Narrowing {
    #[inline(always)]
    pub fn of(format: Format, truncates: bool, overflow: Overflow) -> Self {
        let saturates = truncates | overflow.saturates();
        Self {
            sign_shift: format.bits() - 1,
            lost: 23 - u32::from(format.fraction_bits),
            least_normal: (128 - format.bias) as u32,
            rounds: ones_if(!truncates),
            largest: format.largest(),
            saturation_limit: (ones_if(saturates) & INFINITY) + u32::from(overflow == Overflow::AllSaturate),
            overflowed: format.overflow(0),
            payload: ones_if(format.specials == Specials::Ieee) & ((1 << format.fraction_bits) - 1),
            keeps_negative_zero: ones_if(format.specials != Specials::NegativeZeroIsNan),
        }
    }

    #[inline(always)]
    pub fn apply(self, single: u32) -> u32 {
        let (sign, magnitude) = (single >> 31 << self.sign_shift, single & !SIGN);
        let exponent = (magnitude >> 23).min(self.least_normal).max(1);
        // Above the denormals this keeps the exponent, with the format's bias, over the fraction.
        let unrounded = magnitude - ((exponent - 1) << 23);
        let shift = (self.lost + self.least_normal - exponent).min(25);
        let half = (1 << (shift - 1)) - 1 + (unrounded >> shift & 1);
        let code = (unrounded + (half & self.rounds)) >> shift;
        let payload = ones_if(magnitude > INFINITY) & (magnitude | 1 << 22) >> self.lost & self.payload;
        let large = if magnitude < self.saturation_limit { self.largest } else { self.overflowed | payload };
        sign & (ones_if(code != 0) | self.keeps_negative_zero) | if code > self.largest { large } else { code }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::number::Round;
    use Format as F;

    #[test]
    fn they_agree_with_the_plain_ones() {
        for format in [F::F16, F::BF16, F::FP8, F::BF8, F::FP8_FNUZ, F::BF8_FNUZ, F::FP6, F::BF6, F::FP4] {
            for code in (0..1 << format.bits()).step_by(if format.bits() == 16 { 31 } else { 1 }) {
                assert_eq!(
                    F::F32.decode(Widening::of(format).apply(code)).to_bits(),
                    format.decode(code).to_bits(),
                    "{format:?} {code}"
                );
            }
            // Every sign and exponent, with fractions at and beside the ties of each place.
            let fractions = (12..23).flat_map(|bit| [1 << bit, (1 << bit) + 1, 3 << bit, !0 << bit]).chain([0, !0]);
            for single in fractions.flat_map(|fraction: u32| (0..512).map(move |top| top << 23 | fraction & 0x7f_ffff))
            {
                for (round, overflow) in [
                    (Round::Nearest, Overflow::Kept),
                    (Round::Nearest, Overflow::FiniteSaturates),
                    (Round::Nearest, Overflow::AllSaturate),
                    (Round::Zero, Overflow::Kept),
                ] {
                    let plain = format.encode(overflow.limit(F::F32.decode(single)), round, overflow.saturates());
                    assert_eq!(
                        Narrowing::of(format, round == Round::Zero, overflow).apply(single),
                        plain,
                        "{format:?} {single:#x}"
                    );
                }
            }
        }
    }
}
