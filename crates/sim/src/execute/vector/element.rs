//! Columns of values, and their conversions between codes and numbers.

use crate::number::{Format, Narrowing, Overflow, Round, Type, Widening, low_bits, single_to_odd, wrap_to_u32};
use crate::simd::{Simd, vectorised};
use crate::wave::{Column, ROW, Row, any_lane, map_lanes};

/// A value in each lane. Only 64-bit types use `high`. Narrow integers are extended to 32 bits.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Value {
    pub low: Column<u32>,
    pub high: Column<u32>,
}

/// The low and the high words of a value, wherever they are.
pub type Words<'a> = [&'a Column<u32>; 2];

#[inline(always)]
pub fn join(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

impl Value {
    /// Sets the first `rows` rows to `value` of each row and lane.
    #[inline(always)]
    pub fn fill(&mut self, rows: usize, value: impl Fn(usize, usize) -> u64) {
        for (row, (low, high)) in self.low.iter_mut().zip(&mut self.high).take(rows).enumerate() {
            let (mut lows, mut highs) = ([0; ROW], [0; ROW]);
            for (lane, (low, high)) in lows.iter_mut().zip(&mut highs).enumerate() {
                let value = value(row, lane);
                (*low, *high) = (value as u32, (value >> 32) as u32);
            }
            (*low, *high) = (lows, highs);
        }
    }
}

/// How a number becomes a narrow float.
#[derive(Clone, Copy)]
pub struct Rounding {
    pub round: Round,
    pub overflow: Overflow,
}

impl Type {
    /// Turns each denormal into a zero of its sign.
    pub fn flush(self, simd: Simd, value: &mut Value, rows: usize) {
        let Self::Float(format) = self else {
            for (low, high) in value.low.as_flattened_mut().iter_mut().zip(value.high.as_flattened_mut()) {
                if *high & 0x7ff0_0000 == 0 {
                    (*low, *high) = (0, *high & 1 << 31);
                }
            }
            return;
        };
        vectorised!(simd, map_lanes!(value.low[..rows], |code, _, _| format.flush(code)));
    }

    /// The numbers that these codes stand for.
    pub fn decode(self, simd: Simd, [low, high]: Words, numbers: &mut [[f64; ROW]]) {
        vectorised!(
            simd,
            match self {
                Self::Float(format) => {
                    let mut widened = *low;
                    let singles = &mut widened[..numbers.len()];
                    widen(simd, format, singles);
                    map_lanes!(numbers, |_, row, lane| f32::from_bits(singles[row][lane]).into());
                    // The host's conversion quiets a signalling NaN.
                    if has_nan(singles) {
                        map_lanes!(numbers, |number, row, lane| {
                            let quiet = u64::from(!singles[row][lane] & 1 << 22) << 29;
                            f64::from_bits(number.to_bits() & !if number.is_nan() { quiet } else { 0 })
                        });
                    }
                }
                Self::Double =>
                    map_lanes!(numbers, |_, row, lane| f64::from_bits(join(high[row][lane], low[row][lane]))),
                Self::Int { signed: true, .. } => map_lanes!(numbers, |_, row, lane| (low[row][lane] as i32).into()),
                Self::Int { .. } | Self::Mask => map_lanes!(numbers, |_, row, lane| low[row][lane].into()),
            }
        );
    }

    /// Rounds each number to this type. An integer is truncated and saturated, and NaN becomes zero.
    pub fn encode(self, simd: Simd, numbers: &[[f64; ROW]], rounding: Rounding, value: &mut Value) {
        let (rows, Rounding { round, overflow }) = (numbers.len(), rounding);
        let codes = &mut value.low[..rows];
        match (self, round) {
            (Self::F32, Round::Nearest) => {
                vectorised!(simd, map_lanes!(codes, |_, row, lane| (numbers[row][lane] as f32).to_bits()));
            }
            (Self::Float(format), Round::Nearest | Round::Zero) if format != Format::F32 => {
                vectorised!(simd, map_lanes!(codes, |_, row, lane| single_to_odd(numbers[row][lane])));
                narrow(simd, format, rounding, codes);
            }
            (Self::Float(format), _) => {
                let lanes = codes.as_flattened_mut().iter_mut().zip(numbers.as_flattened());
                lanes.for_each(|(code, &x)| *code = format.encode(overflow.limit(x), round, overflow.saturates()));
            }
            (Self::Double, _) => vectorised!(
                simd,
                value.fill(
                    rows,
                    #[inline(always)]
                    |row, lane| numbers[row][lane].to_bits()
                )
            ),
            (Self::Int { .. } | Self::Mask, _) => {
                let least = if self.is_signed() { -1 << (self.bits() - 1) } else { 0 };
                let (least, most) = (least as f64, (least + low_bits(self.bits()) as i64) as f64);
                vectorised!(simd, map_lanes!(codes, |_, row, lane| to_integer(numbers[row][lane], least, most)));
            }
        }
    }
}

/// Turns codes of this format into those of `f32`.
pub fn widen(simd: Simd, format: Format, codes: &mut [Row]) {
    if format != Format::F32 {
        let widening = Widening::of(format);
        vectorised!(simd, map_lanes!(codes, |code, _, _| widening.apply(code)));
    }
}

/// Turns codes of `f32` into those of a narrower format, rounding to nearest or towards zero.
pub fn narrow(simd: Simd, format: Format, Rounding { round, overflow }: Rounding, codes: &mut [Row]) {
    match (format, round, overflow) {
        (Format::F16, Round::Nearest, Overflow::Kept) => vectorised!(simd, |simd| {
            for codes in codes.as_flattened_mut().as_chunks_mut().0 {
                let halves = simd.narrow_to_halves(*codes);
                for (index, code) in codes.iter_mut().enumerate() {
                    *code = halves.map_or_else(
                        || Narrowing::of(Format::F16, false, Overflow::Kept).apply(*code),
                        |halves| halves[index].into(),
                    );
                }
            }
        }),
        (Format::BF16, Round::Nearest, Overflow::Kept) => {
            vectorised!(
                simd,
                map_lanes!(codes, |code, _, _| Narrowing::of(Format::BF16, false, Overflow::Kept).apply(code))
            );
        }
        _ => {
            let narrowing = Narrowing::of(format, round == Round::Zero, overflow);
            vectorised!(simd, map_lanes!(codes, |code, _, _| narrowing.apply(code)));
        }
    }
}

/// A number as an integer from `least` to `most`: truncated and saturated, and zero for a NaN.
#[inline(always)]
pub fn to_integer(x: f64, least: f64, most: f64) -> u32 {
    let above = if x < least { least } else { x };
    wrap_to_u32(if above > most { most } else { above }.trunc()) & u32::from(!x.is_nan()).wrapping_neg()
}

#[inline(always)]
pub fn has_nan(singles: &[Row]) -> bool {
    any_lane(
        singles,
        #[inline(always)]
        |code| code & !(1 << 31) > f32::INFINITY.to_bits(),
    )
}
