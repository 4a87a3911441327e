//! Reads a part's sources from fields of registers, and writes its result to one.

use super::element::Value;
use crate::instruction::Scalar;
use crate::number::{Type, low_bits};
use crate::simd::{Simd, vectorised};
use crate::wave::{Column, ROW, Wave, has_lane, map_lanes, row_of};

#[derive(Clone, Copy)]
pub enum Place {
    Vector(u16),
    Scalar(Scalar),
    /// Each lane sees a mask of the lanes below it.
    LowerLanes,
}

/// Bits of a register, or of a tuple. Narrow fields are extended to 32 bits.
#[derive(Clone, Copy)]
pub struct Field {
    pub shift: u16,
    pub bits: u8,
    pub signed: bool,
}

#[derive(Clone, Copy)]
pub struct Source {
    pub place: Place,
    pub field: Field,
    pub ty: Type,
    /// The value's top 32 bits are and-ed with `keep`, then xor-ed with `flip`: this is `abs` and `neg`.
    pub keep: u32,
    pub flip: u32,
}

#[derive(Clone, Copy)]
pub enum Target {
    /// With `preserve`, the rest of the register stays. Without, it is zero below the field and extended above it.
    Vector { register: u16, field: Field, preserve: bool },
    /// A bit for each lane, zero for those that are off.
    Mask { register: u8, also_exec: bool },
    /// The result of a scalar instruction, which ignores EXEC. With a `shift`, it joins that of the part before.
    Scalar { register: u8, shift: u8 },
}

impl Field {
    /// The lowest `bits` bits of a word, extended.
    #[inline(always)]
    fn extend(self, word: u32) -> u32 {
        let bits = u32::from(self.bits).min(32);
        let (mask, sign) = (low_bits(bits) as u32, u32::from(self.signed) << (bits - 1));
        (word & mask ^ sign).wrapping_sub(sign)
    }
}

impl Source {
    /// The value's top word, from one whose lowest bits are the field.
    #[inline(always)]
    pub fn top(self, word: u32) -> u32 {
        self.field.extend(word) & self.keep ^ self.flip
    }

    pub fn read(&self, simd: Simd, wave: &Wave, rows: usize, Value { low, high }: &mut Value) {
        let source @ Self { place, field, .. } = *self;
        let (shift, is_wide) = (u32::from(field.shift), field.bits == 64);
        let top = |word| source.top(word);
        vectorised!(
            simd,
            match place {
                Place::Scalar(scalar) if self.ty == Type::Mask => {
                    let mask = scalar.read(wave);
                    map_lanes!(low[..rows], |_, row, lane| has_lane(row_of(mask, row), lane).into());
                }
                Place::Scalar(scalar) => {
                    let whole = scalar.read(wave) >> (shift % 64);
                    *low = [[if is_wide { whole as u32 } else { top(whole as u32) }; ROW]; 2];
                    if is_wide {
                        *high = [[top((whole >> 32) as u32); ROW]; 2];
                    }
                }
                Place::Vector(first) => {
                    let (register, shift) = (first + field.shift / 32, shift % 32);
                    let words = wave.column(register);
                    if shift + u32::from(field.bits) <= 32 {
                        map_lanes!(low[..rows], |_, row, lane| top(words[row][lane] >> shift));
                    } else {
                        let next = wave.column(register + 1);
                        if is_wide {
                            *low = *words;
                            map_lanes!(high[..rows], |_, row, lane| top(next[row][lane]));
                        } else {
                            map_lanes!(low[..rows], |_, row, lane| top(
                                words[row][lane] >> shift | next[row][lane] << (32 - shift)
                            ));
                        }
                    }
                }
                Place::LowerLanes => map_lanes!(low[..rows], |_, row, lane| match (ROW * row) as u32 {
                    first if first == shift => (1 << lane) - 1,
                    first if first > shift => !0,
                    _ => 0,
                }),
            }
        );
    }
}

/// A bit for each lane of the first `rows` rows, from its value of 0 or 1.
#[inline(always)]
pub fn mask_of(flags: &Column<u32>, rows: usize) -> u64 {
    let mut mask = 0;
    for (row, flags) in flags.iter().enumerate().take(rows) {
        let mut bytes = [0; ROW];
        for (byte, &flag) in bytes.iter_mut().zip(flags) {
            *byte = flag as u8;
        }
        // The product has the low bits of eight bytes side by side at its top.
        // `black_box` has the bytes made by one vector instruction, and not one by one.
        for (eighth, &bytes) in std::hint::black_box(&bytes).as_chunks().0.iter().enumerate() {
            mask |= u64::from_le_bytes(bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56 << (ROW * row + 8 * eighth);
        }
    }
    mask
}

impl Target {
    /// Only the first `rows` rows have `active` lanes.
    #[inline(never)]
    pub fn write(&self, simd: Simd, value: &mut Value, active: u64, rows: usize, wave: &mut Wave) {
        vectorised!(
            simd,
            match *self {
                Self::Vector { register, field: Field { shift, bits: bits @ 32.., .. }, .. } => {
                    wave.blend(register + shift / 32, active, !0, &value.low);
                    if bits == 64 {
                        wave.blend(register + shift / 32 + 1, active, !0, &value.high);
                    }
                }
                Self::Vector { register, field, preserve } => {
                    let (register, shift) = (register + field.shift / 32, u32::from(field.shift % 32));
                    let written = if preserve { low_bits(field.bits.into()) << shift } else { u32::MAX.into() };
                    let Value { low, high } = value;
                    if written >> 32 != 0 {
                        map_lanes!(high[..rows], |_, row, lane| low[row][lane] >> (32 - shift));
                        wave.blend(register + 1, active, (written >> 32) as u32, high);
                    }
                    map_lanes!(low[..rows], |word, _, _| field.extend(word) << shift);
                    wave.blend(register, active, written as u32, low);
                }
                Self::Mask { register, also_exec } =>
                    wave.set_condition(register, also_exec, mask_of(&value.low, rows) & active),
                Self::Scalar { register, shift: 0 } => wave.set_scalar(register, value.low[0][0]),
                Self::Scalar { register, shift } => {
                    wave.set_scalar(register, wave.scalar(register) | value.low[0][0] << shift)
                }
            }
        )
    }
}
