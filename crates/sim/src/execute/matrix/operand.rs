//! Moves a matrix between registers and planes of numbers.
//!
//! Plane `p` holds element `p` of each lane's tuple, so both ways are loops over whole registers.

use std::hint::black_box;

use crate::execute::vector::join;
use crate::instruction::Scalar;
use crate::number::{Format, INVALID, Narrowing, Overflow, Type, Widening, low_bits, single_to_odd, wrap_to_u32};
use crate::simd::{Simd, vectorised};
use crate::wave::{Column, MAX_LANES, ROW, Row, Wave, map_lanes};

/// No lane holds more elements of one matrix.
const MAX_PLANES: usize = 32;
/// The numbers in that many planes.
pub const SPAN: usize = MAX_PLANES * MAX_LANES;

/// There are two to spare, so that a [`SPAN`] and a plane follow any element of the first.
#[repr(align(64))]
pub struct Planes(pub [Column<f64>; MAX_PLANES + 2]);

impl Planes {
    pub const ZERO: Self = Self([[[0.0; ROW]; 2]; MAX_PLANES + 2]);

    #[inline(always)]
    pub fn numbers(&self) -> &[f64] {
        self.0.as_flattened().as_flattened()
    }

    #[inline(always)]
    pub fn span(&self, lane: usize) -> &[f64; SPAN + MAX_LANES] {
        self.numbers()[lane % MAX_LANES..].first_chunk().expect("planes to spare")
    }

    #[inline(always)]
    pub fn numbers_mut(&mut self) -> &mut [f64] {
        self.0.as_flattened_mut().as_flattened_mut()
    }
}

#[derive(Clone, Copy)]
pub enum Store {
    Tuple(u16),
    /// Every element has this value.
    Splat(Scalar),
}

/// Where the elements lie in each lane's tuple.
#[derive(Clone, Copy)]
pub struct Packing {
    pub ty: Type,
    pub count: u16,
    pub first_bit: u16,
    /// Bits from one element to the next.
    pub stride: u16,
}

impl Packing {
    /// The register of an element, from the tuple's first, and its first bit there.
    #[inline(always)]
    fn locate(self, plane: u16) -> (u16, u32) {
        let bit = self.first_bit + plane * self.stride;
        (bit / 32, u32::from(bit % 32))
    }

    /// Rounds the planes into the tuple at `first`.
    pub fn write(self, simd: Simd, planes: &Planes, saturates: bool, wave: &mut Wave, first: u16) {
        let rows = wave.rows;
        macro_rules! each {
            (|$old:pat_param, $shift:pat_param, $x:ident| $word:expr) => {
                each!(0, |$old, $shift, $x| $word)
            };
            ($offset:expr, |$old:pat_param, $shift:pat_param, $x:ident| $word:expr) => {
                for (plane, numbers) in (0..self.count).zip(&planes.0) {
                    let (register, $shift) = self.locate(plane);
                    map_lanes!(wave.column_mut(first + register + $offset)[..rows], |$old, row, lane| {
                        let $x = numbers[row][lane];
                        $word
                    });
                }
            };
        }
        vectorised!(
            simd,
            match self.ty {
                Type::F32 => each!(|_, _, x| single(x)),
                Type::Float(format) => {
                    let narrowing = black_box(Narrowing::of(format, false, Overflow::Kept));
                    each!(|old, shift, x| {
                        old & !(0xffff << shift) | narrowing.apply(single_to_odd(canonical(x))) << shift
                    });
                }
                Type::Double => {
                    each!(0, |_, _, x| canonical(x).to_bits() as u32);
                    each!(1, |_, _, x| (canonical(x).to_bits() >> 32) as u32);
                }
                _ if saturates => each!(|_, _, x| wrap_to_u32(x.clamp(i32::MIN.into(), i32::MAX.into()))),
                _ => each!(|_, _, x| wrap_to_u32(x)),
            }
        );
    }
}

/// Which NaN a sum gives depends on the host.
#[inline(always)]
fn canonical(x: f64) -> f64 {
    if x.is_nan() { INVALID } else { x }
}

#[inline(always)]
pub fn single(x: f64) -> u32 {
    if (x as f32).is_nan() { (INVALID as f32).to_bits() } else { (x as f32).to_bits() }
}

/// A matrix in registers, and what is done to its elements as they are read.
pub struct Operand {
    pub store: Store,
    pub packing: Packing,
    /// The sign bit, for elements in the low and in the high half of a register.
    pub negate: [bool; 2],
    pub absolute: bool,
}

impl Operand {
    pub fn read(&self, simd: Simd, wave: &Wave, planes: &mut Planes) {
        let planes = &mut planes.0[..self.packing.count.into()];
        match self.store {
            Store::Tuple(first) => vectorised!(simd, |simd| unpack(simd, self.packing, wave, first, planes)),
            Store::Splat(scalar) => {
                let number = number(self.packing.ty, scalar.read(wave));
                vectorised!(simd, planes.fill([[number; ROW]; 2]));
            }
        }
        if self.absolute || self.negate != [false; 2] {
            for (plane, numbers) in (0..).zip(planes) {
                let negates = self.negate[self.packing.locate(plane).1 as usize / 16];
                for x in numbers.as_flattened_mut() {
                    let value = if self.absolute { x.abs() } else { *x };
                    *x = if negates { -value } else { value };
                }
            }
        }
    }
}

#[inline(always)]
fn unpack(simd: Simd, packing: Packing, wave: &Wave, first: u16, planes: &mut [Column<f64>]) {
    let (rows, bits) = (wave.rows, packing.ty.bits());
    let tuple = wave.tuple(first, usize::from(wave.spare - first) + 2).as_chunks::<ROW>().0;
    macro_rules! each {
        (|$word:ident, $next:pat_param, $shift:pat_param| $number:expr) => {
            for (plane, numbers) in (0..).zip(planes) {
                let (register, $shift) = packing.locate(plane);
                let at = usize::from(register) * rows;
                map_lanes!(numbers[..rows], |_, row, lane| {
                    let ($word, $next) = (tuple[at + row][lane], tuple[at + rows + row][lane]);
                    $number
                });
            }
        };
    }
    let single = |code| f64::from(f32::from_bits(code));
    match packing.ty {
        Type::F32 => each!(|word, _, _| single(word)),
        Type::F16 if packing.stride == 16 => {
            for (pair, words) in planes.as_chunks_mut::<2>().0.iter_mut().zip(tuple.chunks_exact(rows)) {
                for (row, words) in words.iter().enumerate() {
                    unpack_halves(simd, words, 0, &mut pair[0][row % 2]);
                    unpack_halves(simd, words, 16, &mut pair[1][row % 2]);
                }
            }
        }
        Type::Float(Format::BF16) => each!(|word, _, shift| single(word >> shift << 16)),
        Type::Float(format) => {
            // An element of six bits may span two registers.
            let widening = black_box(Widening::of(format));
            each!(|word, next, shift| single(widening.apply(word >> shift | next << 1 << (31 - shift))));
        }
        Type::Double => each!(|word, next, _| f64::from_bits(join(next, word))),
        ty if ty.is_signed() => each!(|word, _, shift| ((word << (32 - bits - shift)) as i32 >> (32 - bits)).into()),
        _ => each!(|word, _, shift| (word >> shift & low_bits(bits) as u32).into()),
    }
}

#[inline(always)]
fn unpack_halves(simd: Simd, words: &Row, shift: u32, numbers: &mut [f64; ROW]) {
    let mut halves = [0; ROW];
    for (half, word) in halves.iter_mut().zip(words) {
        *half = (word >> shift) as u16;
    }
    for (numbers, &halves) in numbers.as_chunks_mut().0.iter_mut().zip(halves.as_chunks().0) {
        let widened = |half: u16| f32::from_bits(Widening::of(Format::F16).apply(half.into())).into();
        *numbers = simd.widen_halves(halves).unwrap_or_else(|| halves.map(widened));
    }
}

fn number(ty: Type, bits: u64) -> f64 {
    match ty {
        Type::Float(format) => format.decode(bits as u32),
        Type::Double => f64::from_bits(bits),
        // A constant scale is a float, of which only the exponent counts.
        Type::U8 => f64::from((bits >> 23) as u8),
        _ => f64::from(bits as i32),
    }
}
