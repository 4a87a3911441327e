//! What a vector instruction computes in each lane, apart from where its operands are.
//!
//! A kernel is written as an expression in one lane's values. The macros here make it a loop over the wave, compiled
//! for each of the host's vector units.

use super::element::{Rounding, Value, Words, join};
use crate::number::{Format, Mode, Round, Type, power_of_two, wrap_to_u32};
use crate::simd::{Simd, vectorised};
use crate::wave::{Column, ROW, Row, map_lanes};

/// The most sources of one computation: those of `v_dot8`.
pub const MAX_SOURCES: usize = 17;

/// Sources of at most 32 bits.
pub type Inputs<'a> = [&'a Column<u32>; 4];
/// The sources, as numbers.
pub type Reals = [Column<f64>; MAX_SOURCES];

/// What a computation on numbers may depend on, besides its sources.
#[derive(Clone, Copy)]
pub struct Env {
    pub simd: Simd,
    pub mode: Mode,
    pub round: Round,
    /// The type of the first source.
    pub source: Type,
    pub count: usize,
}

/// The outcomes of a comparison for which it is true: a set of these bits.
pub mod outcome {
    pub const LESS: u8 = 1;
    pub const EQUAL: u8 = 2;
    pub const GREATER: u8 = 4;
    pub const UNORDERED: u8 = 8;

    /// The set that a word of a mnemonic names.
    pub fn named(name: &str) -> Option<u8> {
        const NAMES: [&str; 16] =
            ["f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "t"];
        let name = if name == "ne" { "lg" } else { name };
        NAMES.iter().position(|&known| known == name).map(|set| set as u8)
    }

    #[inline(always)]
    pub fn holds<T: PartialOrd>(set: u8, a: T, b: T) -> bool {
        let has = |outcome| set & outcome != 0;
        let (less, equal, greater) = (a < b, a == b, a > b);
        less & has(LESS) | equal & has(EQUAL) | greater & has(GREATER) | !(less | equal | greater) & has(UNORDERED)
    }
}

pub type BitsFn = fn(Simd, &Inputs, &mut [Row]);
pub type WideFn = fn(Simd, &[Words; 3], &mut Value, usize);
pub type RealFn = fn(&Env, &Reals, &mut [[f64; ROW]]);

#[derive(Clone, Copy)]
pub enum Kernel {
    /// On at most 32 bits.
    Bits(BitsFn),
    /// On up to 64 bits. The high half of a narrower source is junk.
    Wide(WideFn),
    /// On the numbers that the sources stand for. The result is exact or rounded to odd, unless it is an `f64`.
    Real(RealFn),
    /// A `Real`, with a quick way to the same result when rounding to nearest. That sees each float source as an `f32`
    /// and gives an `f32`. Where it gives a NaN, the `Real` decides. If the operation always flushes denormals, so does it.
    Single(BitsFn, RealFn),
    /// True for a set of [`outcome`]s.
    Compare(u8),
    /// `v_bitop3`, with its truth table.
    Truth(u8),
    /// The first source, divided by 2^(third source - 127), rounded at random. The second source gives the random bits,
    /// after so many steps of `v_prng_b32`.
    Stochastic { format: Format, steps: u8 },
}

/// Makes a [`BitsFn`] of an expression in the `u32`s of one lane.
macro_rules! bits_fn {
    (|$($source:ident),*| $body:expr) => {
        |simd, inputs, result| {
            $crate::simd::vectorised!(simd, {
                let &[$($source,)* ..] = inputs;
                $crate::wave::map_lanes!(result, |_, row, lane| {
                    $(let $source = $source[row][lane];)*
                    $body
                })
            })
        }
    };
}

/// Makes a [`BitsFn`] of an expression in the `f32`s of one lane.
macro_rules! single_fn {
    (|$($source:ident),*| $body:expr) => {
        $crate::execute::vector::kernel::bits_fn!(|$($source),*| {
            $(let $source = f32::from_bits($source);)*
            f32::to_bits($body)
        })
    };
}

/// Makes a [`WideFn`] of an expression in the `u64`s of one lane.
macro_rules! wide_fn {
    (|$($source:ident),*| $body:expr) => {
        |simd, inputs, result, rows| {
            $crate::simd::vectorised!(simd, {
                let &[$($source,)* ..] = inputs;
                result.fill(rows, #[inline(always)] |row, lane| {
                    $(let $source = $crate::execute::vector::element::join($source[1][row][lane], $source[0][row][lane]);)*
                    $body
                })
            })
        }
    };
}

/// Makes a [`RealFn`] of an expression in an [`Env`] and the numbers of one lane.
macro_rules! real_fn {
    (|$env:pat_param, $($source:ident),*| $body:expr) => {
        |env, reals, result| {
            $crate::simd::vectorised!(env.simd, {
                let ($env, [$($source,)* ..]) = (&{ *env }, reals);
                $crate::wave::map_lanes!(result, |_, row, lane| {
                    $(let $source = $source[row][lane];)*
                    $body
                })
            })
        }
    };
}
pub(super) use {bits_fn, real_fn, single_fn, wide_fn};

#[inline(always)]
pub fn next_random(state: u32) -> u32 {
    state << 1 ^ if state >> 31 == 1 { 197 } else { 0 }
}

/// The factor that a biased 8-bit exponent stands for.
#[inline(always)]
pub fn scale_factor(exponent: f64) -> f64 {
    if exponent == 255.0 { f64::NAN } else { power_of_two(wrap_to_u32(exponent) as i32 - 127) }
}

/// Floats of up to 32 bits are given as `f32`.
pub fn run_compare(simd: Simd, set: u8, ty: Type, &[a, b, _]: &[Words; 3], result: &mut [Row]) {
    let flag = |outcome| u32::from(set & outcome != 0);
    let flags = [flag(outcome::LESS), flag(outcome::EQUAL), flag(outcome::GREATER), flag(outcome::UNORDERED)];
    macro_rules! compare_as {
        (|$low:ident, $high:pat_param| $number:expr) => {
            map_lanes!(result, |_, row, lane| {
                let ($low, $high) = (a[0][row][lane], a[1][row][lane]);
                let first = $number;
                let ($low, $high) = (b[0][row][lane], b[1][row][lane]);
                let (second, [less, equal, greater, unordered]) = ($number, flags);
                let unless_equal = if first < second {
                    less
                } else if first > second {
                    greater
                } else {
                    unordered
                };
                if first == second { equal } else { unless_equal }
            })
        };
    }
    let sign = u32::from(ty.is_signed()) << 31;
    vectorised!(
        simd,
        match ty {
            Type::Float(_) => compare_as!(|low, _| f32::from_bits(low)),
            Type::Double => compare_as!(|low, high| f64::from_bits(join(high, low))),
            Type::Int { bits: 64, .. } => compare_as!(|low, high| join(high ^ sign, low)),
            _ => compare_as!(|low, _| low ^ sign),
        }
    );
}

pub fn run_truth_table(simd: Simd, table: u8, &[a, b, c, _]: &Inputs, result: &mut [Row]) {
    let outputs: [u32; 8] = std::array::from_fn(|term| u32::from(table >> term & 1).wrapping_neg());
    vectorised!(
        simd,
        map_lanes!(result, |_, row, lane| {
            let (a, b, c) = (a[row][lane], b[row][lane], c[row][lane]);
            let by_c = |first: usize| select_bits(c, outputs[first + 1], outputs[first]);
            select_bits(a, select_bits(b, by_c(6), by_c(4)), select_bits(b, by_c(2), by_c(0)))
        })
    );
}

#[inline(always)]
pub fn select_bits(mask: u32, ones: u32, zeros: u32) -> u32 {
    mask & ones | !mask & zeros
}

pub fn run_stochastic(steps: u8, format: Format, rounding: Rounding, reals: &Reals, result: &mut [Row]) {
    let ([values, randoms, scales, ..], overflow) = (reals, rounding.overflow);
    map_lanes!(result, |_, row, lane| {
        let random = (0..steps).fold(randoms[row][lane] as u32, |state, _| next_random(state));
        let value = values[row][lane];
        let value = if value.is_nan() { value } else { value / scale_factor(scales[row][lane]) };
        format.encode_stochastic(overflow.limit(value), random, overflow.saturates())
    });
}
