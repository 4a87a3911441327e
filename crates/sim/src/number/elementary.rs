//! Elementary functions with no calls or branches, so that a loop over lanes is vectorised.
//! Each errs by a few units of an `f64`, and is exact where the result is a power of two or a whole number.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use super::{power_of_two, wrap_to_u32};

/// Horner's rule, from the constant term up.
#[inline(always)]
fn polynomial<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    let mut sum = coefficients[N - 1];
    for index in (0..N - 1).rev() {
        sum = sum.mul_add(x, coefficients[index]);
    }
    sum
}

/// For results of at most 32 bits: far outside their range it is only very large or very small.
#[inline(always)]
pub fn exp2(x: f64) -> f64 {
    const TAYLOR: [f64; 13] = {
        let (mut terms, mut power) = ([1.0; 13], 1);
        while power < terms.len() {
            terms[power] = terms[power - 1] * LN_2 / power as f64;
            power += 1;
        }
        terms
    };
    let near = x.clamp(-300.0, 300.0);
    let whole = near.round_ties_even();
    let result = polynomial(near - whole, TAYLOR) * power_of_two(wrap_to_u32(whole) as i32);
    if x == f64::INFINITY { x } else { result }
}

/// `x` must not be a denormal `f64`.
#[inline(always)]
pub fn log2(x: f64) -> f64 {
    /// The series of 2 artanh(s) / (s ln 2), in s².
    const SERIES: [f64; 10] = {
        let (mut terms, mut power) = ([0.0; 10], 0);
        while power < terms.len() {
            terms[power] = 2.0 / LN_2 / (2 * power + 1) as f64;
            power += 1;
        }
        terms
    };
    // The significand is taken between √½ and √2.
    let exponent = x.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) as i64 >> 52;
    let significand = f64::from_bits(x.to_bits().wrapping_sub((exponent << 52) as u64));
    let s = (significand - 1.0) / (significand + 1.0);
    let result = s.mul_add(polynomial(s * s, SERIES), f64::from(exponent as i32));
    let special = if x == 0.0 {
        f64::NEG_INFINITY
    } else if x > 0.0 {
        x
    } else {
        f64::NAN
    };
    if (x > 0.0) & (x < f64::INFINITY) { result } else { special }
}

/// One over the square root, with the error of the two roundings taken out.
pub fn rsqrt_f64(x: f64) -> f64 {
    let estimate = 1.0 / x.sqrt();
    let root = x * estimate;
    let residual = (-root).mul_add(estimate, 1.0) - x.mul_add(estimate, -root) * estimate;
    if estimate.is_normal() { (0.5 * residual).mul_add(estimate, estimate) } else { estimate }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn they_round_to_the_same_single_as_libm() {
        let specials = [0.0, -0.0, 1.0, f32::INFINITY, f32::NEG_INFINITY].map(f32::to_bits);
        for x in (0..u32::MAX).step_by(40_009).chain(specials).map(|bits| f64::from(f32::from_bits(bits))) {
            for (own, libm) in [(exp2(x), libm::exp2(x)), (log2(x), libm::log2(x))] {
                assert!(own as f32 == libm as f32 || (own.is_nan() && libm.is_nan()), "{x:e}: {own:e}, not {libm:e}");
            }
        }
    }

    #[test]
    fn a_reciprocal_root_is_rounded_once() {
        assert_eq!([2.0, 4.0, 0.0].map(rsqrt_f64), [FRAC_1_SQRT_2, 0.5, f64::INFINITY]);
    }
}
