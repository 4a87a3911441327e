//! Binary floating-point formats of at most 32 bits, and correct rounding into them.
//!
//! Every value of every format here is exact in an `f64`, so that is the type in between.

use super::Round;

/// How a format spends its highest codes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Specials {
    /// The top exponent holds infinities and NaNs.
    Ieee,
    /// No infinity; the all-ones magnitude is NaN.
    TopIsNan,
    /// No infinity; the code of negative zero is NaN.
    NegativeZeroIsNan,
    /// Every code is a number.
    None,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Format {
    pub(super) exponent_bits: u8,
    pub(super) fraction_bits: u8,
    pub(super) bias: i16,
    pub(super) specials: Specials,
}

impl Format {
    pub const F32: Self = Self::new(8, 23, 127, Specials::Ieee);
    pub const F16: Self = Self::new(5, 10, 15, Specials::Ieee);
    pub const BF16: Self = Self::new(8, 7, 127, Specials::Ieee);
    pub const FP8: Self = Self::new(4, 3, 7, Specials::TopIsNan);
    pub const BF8: Self = Self::new(5, 2, 15, Specials::Ieee);
    pub const FP8_FNUZ: Self = Self::new(4, 3, 8, Specials::NegativeZeroIsNan);
    pub const BF8_FNUZ: Self = Self::new(5, 2, 16, Specials::NegativeZeroIsNan);
    pub const FP6: Self = Self::new(2, 3, 1, Specials::None);
    pub const BF6: Self = Self::new(3, 2, 3, Specials::None);
    pub const FP4: Self = Self::new(2, 1, 1, Specials::None);

    const fn new(exponent_bits: u8, fraction_bits: u8, bias: i16, specials: Specials) -> Self {
        Self { exponent_bits, fraction_bits, bias, specials }
    }

    /// The format that a word of a mnemonic names. `fnuz` picks gfx942's 8-bit formats over the OCP ones.
    pub fn named(name: &str, fnuz: bool) -> Option<Self> {
        Some(match name {
            "f32" => Self::F32,
            "f16" => Self::F16,
            "bf16" => Self::BF16,
            "fp8" if fnuz => Self::FP8_FNUZ,
            "bf8" if fnuz => Self::BF8_FNUZ,
            "fp8" => Self::FP8,
            "bf8" => Self::BF8,
            "fp6" => Self::FP6,
            "bf6" => Self::BF6,
            "fp4" => Self::FP4,
            _ => return None,
        })
    }

    #[inline(always)]
    pub const fn bits(self) -> u32 {
        1 + self.exponent_bits as u32 + self.fraction_bits as u32
    }

    #[inline(always)]
    pub const fn sign(self) -> u32 {
        1 << (self.bits() - 1)
    }

    /// The code of the largest finite value.
    #[inline(always)]
    pub(super) const fn largest(self) -> u32 {
        let reserved = match self.specials {
            Specials::Ieee => 1 << self.fraction_bits,
            Specials::TopIsNan => 1,
            Specials::NegativeZeroIsNan | Specials::None => 0,
        };
        self.sign() - 1 - reserved
    }

    /// The value of the low bits of `code`. A NaN keeps its payload.
    #[inline]
    pub fn decode(self, code: u32) -> f64 {
        let magnitude = code & (self.sign() - 1);
        let sign = u64::from(code & self.sign() != 0) << 63;
        let aligned = u64::from(magnitude) << (52 - self.fraction_bits);
        if magnitude > self.largest() {
            return f64::from_bits(sign | aligned | f64::INFINITY.to_bits());
        }
        if self.specials == Specials::NegativeZeroIsNan && magnitude == 0 && sign != 0 {
            return -f64::NAN;
        }
        let value = match magnitude >> self.fraction_bits {
            0 => (f64::from(magnitude) * power_of_two(self.least_exponent())).to_bits(),
            _ => aligned + (((1023 - self.bias) as u64) << 52),
        };
        f64::from_bits(sign | value)
    }

    /// The exponent of the smallest denormal.
    #[inline(always)]
    pub(super) const fn least_exponent(self) -> i32 {
        1 - self.bias as i32 - self.fraction_bits as i32
    }

    /// The code nearest to `value` in the direction `round`. With `saturate`, a finite value stays finite.
    #[inline]
    pub fn encode(self, value: f64, round: Round, saturate: bool) -> u32 {
        let negative = value.is_sign_negative();
        let truncates = match round {
            Round::Nearest => false,
            Round::Up => negative,
            Round::Down => !negative,
            Round::Zero => true,
        };
        self.encode_with(value, saturate || truncates, |kept, lost| match round {
            Round::Nearest => lost > 1 << 63 || (lost == 1 << 63 && kept & 1 == 1),
            _ => lost != 0 && !truncates,
        })
    }

    /// Rounds away from zero if adding `random`, as a fraction of the last place, carries.
    pub fn encode_stochastic(self, value: f64, random: u32, saturate: bool) -> u32 {
        self.encode_with(value, saturate, |_, lost| lost.checked_add(u64::from(random) << 32).is_none())
    }

    /// `rounds_away` sees the bits that are kept, and those that are lost as a 64-bit fraction of the last place.
    #[inline]
    fn encode_with(self, value: f64, saturate: bool, rounds_away: impl Fn(u64, u64) -> bool) -> u32 {
        let sign = if value.is_sign_negative() { self.sign() } else { 0 };
        let fraction = value.to_bits() & ((1 << 52) - 1);
        if value.is_nan() && self.specials == Specials::Ieee {
            let payload = (fraction | 1 << 51) >> (52 - self.fraction_bits);
            return self.overflow(sign) | payload as u32;
        }
        if !value.is_finite() {
            return self.overflow(sign);
        }
        let exponent = (value.to_bits() >> 52 & 0x7ff) as i32 - 1023;
        let significand = if exponent == -1023 { fraction } else { fraction | 1 << 52 };
        let last_place = (exponent - i32::from(self.fraction_bits)).max(self.least_exponent());
        let (kept, lost) = match 52 + last_place - exponent {
            shift @ ..64 => (significand >> shift, significand << (64 - shift)),
            shift => (0, (significand >> (shift - 64).min(63)) | u64::from(significand != 0)),
        };
        let binade = ((last_place - self.least_exponent()) as u64) << self.fraction_bits;
        match binade + kept + u64::from(rounds_away(kept, lost)) {
            0 if self.specials == Specials::NegativeZeroIsNan => 0,
            code if code <= u64::from(self.largest()) => sign | code as u32,
            _ if saturate => sign | self.largest(),
            _ => self.overflow(sign),
        }
    }

    /// What stands for a value that is too large: infinity, else NaN, else the largest number.
    #[inline(always)]
    pub(super) fn overflow(self, sign: u32) -> u32 {
        sign | (self.largest() + u32::from(self.specials != Specials::None))
    }

    /// `code`, or a zero of its sign if it is a denormal.
    #[inline(always)]
    pub fn flush(self, code: u32) -> u32 {
        if (code & (self.sign() - 1)) >> self.fraction_bits == 0 { code & self.sign() } else { code }
    }
}

/// `exponent` must be that of a normal `f64`.
#[inline(always)]
pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits((exponent.wrapping_add(1023) as u64) << 52)
}

#[cfg(test)]
mod tests {
    use super::*;
    use Format as F;

    #[test]
    fn every_small_code_survives_a_round_trip() {
        for format in [F::F16, F::BF16, F::FP8, F::BF8, F::FP8_FNUZ, F::BF8_FNUZ, F::FP6, F::BF6, F::FP4] {
            for code in 0..1 << format.bits() {
                let value = format.decode(code);
                let back = format.encode(value, Round::Nearest, false);
                assert!(if value.is_nan() { format.decode(back).is_nan() } else { back == code }, "{format:?} {code}");
            }
        }
    }

    #[test]
    fn largest_values_are_the_published_ones() {
        let formats = [F::F16, F::FP8, F::BF8, F::FP8_FNUZ, F::BF8_FNUZ, F::FP6, F::BF6, F::FP4];
        let largest = formats.map(|format| format.decode(format.encode(1e30, Round::Nearest, true)));
        assert_eq!(largest, [65504.0, 448.0, 57344.0, 240.0, 57344.0, 7.5, 28.0, 6.0]);
    }

    #[test]
    fn single_precision_rounds_as_the_host_does() {
        let mut random = planish_testing::random();
        for _ in 0..100_000 {
            let value = (random.i64(..) >> random.u32(..40)) as f64 * power_of_two(random.i32(-219..220));
            assert_eq!(F::F32.encode(value, Round::Nearest, false), (value as f32).to_bits(), "{value:e}");
        }
    }

    #[test]
    fn directed_rounding_follows_the_sign() {
        let rounded = |x| [Round::Up, Round::Down, Round::Zero].map(|round| F::F16.encode(x, round, false));
        assert_eq!(rounded(1.0001), [0x3c01, 0x3c00, 0x3c00]);
        assert_eq!(rounded(-1e-300), [0x8000, 0x8001, 0x8000]);
        assert_eq!(rounded(-1e9), [0xfbff, 0xfc00, 0xfbff]);
        assert_eq!(F::F16.encode(1.0 + power_of_two(-11) + power_of_two(-40), Round::Nearest, false), 0x3c01);
    }
}
