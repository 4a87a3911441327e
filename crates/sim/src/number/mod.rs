//! Floating-point arithmetic as the MODE register defines it.
//!
//! Narrow operations are computed in `f64`, rounded to odd, and then rounded once into their format; that gives the
//! correctly rounded result in every direction (Boldo and Melquiond, 2008).

mod elementary;
mod format;
mod single;
mod ty;

pub use elementary::{exp2, log2, rsqrt_f64};
pub use format::{Format, power_of_two};
use rustc_apfloat::Float;
use rustc_apfloat::ieee::{Double, Quad};
pub use single::{Narrowing, Overflow, Widening};
pub use ty::Type;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Round {
    Nearest,
    Up,
    Down,
    Zero,
}

/// MODE has one setting for `f32`, and one that `f16` and `f64` share.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Precision {
    Single = 0,
    HalfOrDouble = 2,
}

/// The MODE register.
#[derive(Clone, Copy, Debug)]
pub struct Mode(pub u32);

impl Mode {
    pub const ROUNDING: u32 = 0xf;
    pub const KEEPS_DENORMALS: u32 = 0xf0;
    /// `clamp` turns NaN into zero.
    pub const DX10_CLAMP: u32 = 1 << 8;
    pub const IEEE: u32 = 1 << 9;
    /// A finite result of 16 bits or fewer saturates instead of overflowing.
    pub const FP16_OVERFLOW: u32 = 1 << 23;
    /// `s_set_gpr_idx_on` is in force.
    pub const GPR_INDEX: u32 = 1 << 27;

    /// Whether all these bits are set.
    pub fn has(self, bits: u32) -> bool {
        self.0 & bits == bits
    }

    pub fn round(self, precision: Precision) -> Round {
        [Round::Nearest, Round::Up, Round::Down, Round::Zero][(self.0 >> precision as u32 & 3) as usize]
    }

    pub fn flushes_inputs(self, precision: Precision) -> bool {
        !self.has(0x10 << precision as u32)
    }

    pub fn flushes_results(self, precision: Precision) -> bool {
        !self.has(0x20 << precision as u32)
    }
}

/// `a + b`, rounded to odd. `round` only decides the sign of an exact zero.
#[inline(always)]
pub fn sum_to_odd(a: f64, b: f64, round: Round) -> f64 {
    let sum = if round == Round::Down { -(-a - b) } else { a + b };
    let b_part = sum - a;
    let error = (a - (sum - b_part)) + (b - b_part);
    // False for the NaN that an infinite sum leaves in `error`.
    let inexact = u64::from(error.abs() > 0.0);
    let overshot = (sum.to_bits() ^ error.to_bits()) >> 63 & inexact;
    f64::from_bits((sum.to_bits() - overshot) | inexact)
}

/// The bits of `x` as an `f32`, rounded to odd.
#[inline(always)]
pub fn single_to_odd(x: f64) -> u32 {
    let nearest = x as f32;
    let (kept, wanted) = (f64::from(nearest).abs(), x.abs());
    (nearest.to_bits() - u32::from(kept > wanted)) | u32::from((kept > wanted) | (kept < wanted))
}

/// The low 32 bits of a whole number below 2^51. Unlike a cast, which saturates, it is one addition.
#[inline(always)]
pub fn wrap_to_u32(whole: f64) -> u32 {
    (whole + (3u64 << 51) as f64).to_bits() as u32
}

fn soft_round(round: Round) -> rustc_apfloat::Round {
    match round {
        Round::Nearest => rustc_apfloat::Round::NearestTiesToEven,
        Round::Up => rustc_apfloat::Round::TowardPositive,
        Round::Down => rustc_apfloat::Round::TowardNegative,
        Round::Zero => rustc_apfloat::Round::TowardZero,
    }
}

fn soft(x: f64) -> Double {
    Double::from_bits(x.to_bits().into())
}

fn hard(x: Double) -> f64 {
    f64::from_bits(x.to_bits() as u64)
}

#[inline(always)]
pub fn fma_f64(a: f64, b: f64, c: f64, round: Round) -> f64 {
    match round {
        Round::Nearest => a.mul_add(b, c),
        _ => directed_fma(a, b, c, round),
    }
}

#[cold]
fn directed_fma(a: f64, b: f64, c: f64, round: Round) -> f64 {
    hard(soft(a).mul_add_r(soft(b), soft(c), soft_round(round)).value)
}

#[inline(always)]
pub fn mul_f64(a: f64, b: f64, round: Round) -> f64 {
    // Adding this zero changes no product, not even the sign of a zero.
    fma_f64(a, b, if round == Round::Down { 0.0 } else { -0.0 }, round)
}

pub fn ldexp_f64(a: f64, exponent: i32, round: Round) -> f64 {
    match round {
        Round::Nearest => libm::scalbn(a, exponent),
        _ => hard(soft(a).scalbn_r(exponent, soft_round(round))),
    }
}

/// `(a * b + c) * 2^exponent`, rounded once.
pub fn scaled_fma_f64(a: f64, b: f64, c: f64, exponent: i32, round: Round) -> f64 {
    use rustc_apfloat::{FloatConvert, Status};
    let [a, b, c]: [Quad; 3] = [a, b, c].map(|x| soft(x).convert(&mut false).value);
    let sum = a.mul_add_r(b, c, rustc_apfloat::Round::TowardZero);
    let odd = Quad::from_bits(sum.value.to_bits() | u128::from(sum.status.contains(Status::INEXACT)));
    hard(odd.scalbn(exponent).convert_r(soft_round(round), &mut false).value)
}

const QUIET: u64 = 1 << 51;

/// The NaN of an invalid operation, as in the guides' examples.
pub const INVALID: f64 = f64::from_bits(0xfff8 << 48);

#[inline(always)]
pub fn quiet(x: f64) -> f64 {
    if x.is_nan() { f64::from_bits(x.to_bits() | QUIET) } else { x }
}

pub fn is_signalling(x: f64) -> bool {
    x.is_nan() && x.to_bits() & QUIET == 0
}

/// Which NaN operands make the result of a minimum or maximum NaN.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Nans {
    Ignored,
    SignallingWins,
    AnyWins,
}

/// The larger or smaller operand, with -0 below +0.
#[inline]
pub fn extreme(a: f64, b: f64, larger: bool, nans: Nans) -> f64 {
    if !a.is_nan() && !b.is_nan() {
        return if a.total_cmp(&b).is_gt() == larger { a } else { b };
    }
    match nans {
        Nans::SignallingWins | Nans::AnyWins if is_signalling(a) => quiet(a),
        Nans::SignallingWins | Nans::AnyWins if is_signalling(b) => quiet(b),
        Nans::AnyWins if a.is_nan() => a,
        Nans::AnyWins => b,
        _ if b.is_nan() => quiet(a),
        _ => b,
    }
}

/// A value with its lowest `count` bits set; all 64 if `count` is larger.
pub const fn low_bits(count: u32) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

/// The lowest `bits` bits of `value`, 1 to 64, as a signed number.
pub const fn sign_extend(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_to_odd_avoids_double_rounding() {
        let just_over_a_tie = sum_to_odd(1.0 + power_of_two(-24), power_of_two(-90), Round::Nearest);
        assert_eq!(just_over_a_tie as f32, 1.0 + f32::EPSILON);
        let just_under_one = sum_to_odd(1.0, -power_of_two(-90), Round::Zero);
        assert_eq!(Format::F32.encode(just_under_one, Round::Zero, false), 0x3f7f_ffff);
        assert_eq!(sum_to_odd(f64::INFINITY, 1.0, Round::Nearest), f64::INFINITY);
    }

    #[test]
    fn an_exact_zero_is_negative_only_when_rounding_down() {
        assert!(sum_to_odd(1.0, -1.0, Round::Down).is_sign_negative());
        assert!(sum_to_odd(0.0, 0.0, Round::Down).is_sign_positive());
        assert!(sum_to_odd(1.0, -1.0, Round::Up).is_sign_positive());
        assert!(mul_f64(0.0, 1.0, Round::Down).is_sign_positive());
    }

    #[test]
    fn doubles_round_in_each_direction() {
        assert_eq!(fma_f64(1.0, 1.0, 1e-300, Round::Up), 1.0 + f64::EPSILON);
        assert_eq!(fma_f64(1.0, 1.0, 1e-300, Round::Down), 1.0);
        assert_eq!(scaled_fma_f64(1.0, 0.5, 1e-300, -1074, Round::Nearest), f64::from_bits(1));
    }
}
