//! The scalar types, their values as bits, and the values that most often go wrong.

use std::fmt;

use planish_testing::Rng;
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ty {
    Int(u32),
    Half,
    BFloat,
    Float,
    Double,
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Ty::Int(bits) => write!(f, "i{bits}"),
            Ty::Half => f.write_str("half"),
            Ty::BFloat => f.write_str("bfloat"),
            Ty::Float => f.write_str("float"),
            Ty::Double => f.write_str("double"),
        }
    }
}

/// Evaluates an expression with `$format` as the type's float format.
macro_rules! in_format {
    ($ty:expr, $format:ident => $value:expr) => {
        in_format!($ty, $format, $value, Half Half, BFloat BFloat, Float Single, Double Double)
    };
    ($ty:expr, $format:ident, $value:expr, $($variant:ident $concrete:ident),*) => {
        match $ty {
            $(Ty::$variant => {
                type $format = $concrete;
                $value
            })*
            Ty::Int(_) => unreachable!("an integer has no float format"),
        }
    };
}

impl Ty {
    pub fn bits(self) -> u32 {
        if let Ty::Int(bits) = self { bits } else { in_format!(self, F => F::BITS as u32) }
    }

    pub fn mask(self) -> u128 {
        u128::MAX >> (128 - self.bits())
    }

    pub fn signed(self, bits: u128) -> i128 {
        (bits << (128 - self.bits())) as i128 >> (128 - self.bits())
    }

    pub fn number(self, bits: u128) -> f64 {
        let double: Double = in_format!(self, F => F::from_bits(bits).convert(&mut false).value);
        f64::from_bits(double.to_bits() as u64)
    }

    pub fn nearest(self, number: f64) -> u128 {
        let exact: Quad = Double::from_bits(number.to_bits().into()).convert(&mut false).value;
        in_format!(self, F => FloatConvert::<F>::convert(exact, &mut false).value.to_bits())
    }

    pub fn nearest_to_integer(self, is_negative: bool, size: u128) -> u128 {
        in_format!(self, F => F::from_u128(size).value.to_bits()) | u128::from(is_negative) << (self.bits() - 1)
    }

    /// Whether two results agree, to within so many units in the last place. All NaNs agree.
    pub fn agree(self, got: u128, expected: u128, tolerance: u128) -> bool {
        let is_nan = |bits| !matches!(self, Ty::Int(_)) && self.number(bits).is_nan();
        if is_nan(got) || is_nan(expected) {
            is_nan(got) && is_nan(expected)
        } else {
            got.abs_diff(expected) <= tolerance
        }
    }

    /// Near a power of two, short, or near a tie in rounding; for floats, often at the ends of the range.
    pub fn awkward(self, random: &mut Rng) -> u128 {
        let Ty::Int(bits) = self else { return self.awkward_float(random) };
        let (shift, nudge) = (random.u32(..bits), random.u128(..5).wrapping_sub(2));
        let any = random.u128(..) & self.mask();
        let tie = (any & ((1 << [9, 12, 25, 54][random.usize(..4)]) - 1) | 1) << shift;
        let near = [0, 1 << shift, 1 << (bits - 1), tie].map(|value: u128| value.wrapping_add(nudge));
        [[any, any >> shift, any >> shift, (any >> shift).wrapping_neg()], near].concat()[random.usize(..8)]
            & self.mask()
    }

    fn awkward_float(self, random: &mut Rng) -> u128 {
        let fraction_bits = in_format!(self, F => F::PRECISION as u32 - 1);
        let top = (1 << (self.bits() - 1 - fraction_bits)) - 1;
        let spread = [4, 8, 70, 150][random.usize(..4)];
        let usual = (top / 2 + random.u32(..2 * spread)).saturating_sub(spread).min(top - 1);
        let exponent = *[0, 1, top - 1, top].get(random.usize(..16)).unwrap_or(&usual);
        let fraction = match exponent == top {
            true => random.u128(..2) << (fraction_bits - 1),
            false => Ty::Int(fraction_bits).awkward(random),
        };
        random.u128(..2) << (self.bits() - 1) | u128::from(exponent) << fraction_bits | fraction
    }
}
