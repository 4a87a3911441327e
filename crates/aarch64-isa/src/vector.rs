//! The immediates of vector instructions, and the constants that one instruction makes.

use crate::fields::encoded;
use crate::{Field, FloatImm, Inst, Opcode, Size};

encoded! {
    /// The number of a lane, in any of the places where an instruction keeps one.
    Lane;
    /// The count of a shift by a constant, or the bits of fraction in a conversion.
    LaneShift;
    /// A lane with one byte that is not zero.
    ShiftedByte;
    /// Of `fcmla` and `fcadd`.
    ComplexRotation;
}

/// Each takes the offset of the lane in bytes, which is below 16 and a multiple of the lane's size.
impl Lane {
    /// Of `dup`, `umov` and `smov`, and the destination of `ins`.
    pub fn moved(offset: u32) -> Self {
        Lane(offset << 17)
    }

    /// The source of `ins`, and the first byte of `ext`.
    pub fn source(offset: u32) -> Self {
        Lane(offset << 11)
    }

    /// Of a multiplication by element.
    pub fn factor(offset: u32) -> Self {
        Lane((offset >> 3) << 11 | (offset >> 1 & 3) << 20)
    }

    /// Of a load or a store.
    pub fn accessed(offset: u32) -> Self {
        Lane((offset >> 3) << 30 | (offset & 7) << 10)
    }

    /// Of the SM3 instructions.
    pub fn hashed(offset: u32) -> Self {
        Lane(offset << 10)
    }
}

impl LaneShift {
    /// From 0 to one less than the width of a lane.
    pub fn left(size: Size, count: u64) -> Option<Self> {
        (count < u64::from(8 * size.lane_bytes())).then_some(LaneShift((count as u32) << 16))
    }

    /// From 1 to the width of a lane.
    pub fn right(size: Size, count: u64) -> Option<Self> {
        Self::left(size, u64::from(8 * size.lane_bytes()).checked_sub(count)?)
    }

    /// Of `xar`.
    pub fn rotation(count: u64) -> Option<Self> {
        (count < 64).then_some(LaneShift((count as u32) << 10))
    }
}

impl ComplexRotation {
    /// Of `fcmla`.
    pub fn product(degrees: u32) -> Option<Self> {
        matches!(degrees, 0 | 90 | 180 | 270).then(|| ComplexRotation((degrees / 90) << 11))
    }

    /// Of `fcadd`.
    pub fn sum(degrees: u32) -> Option<Self> {
        matches!(degrees, 90 | 270).then(|| ComplexRotation((degrees / 180) << 12))
    }
}

impl ShiftedByte {
    /// The byte alone, which all the forms of a constant keep in the same place.
    pub(crate) fn unshifted(byte: u8) -> Self {
        ShiftedByte(u32::from(byte >> 5) << 16 | u32::from(byte & 31) << 5)
    }

    pub(crate) fn at(byte: u8, index: u32) -> Self {
        ShiftedByte(Self::unshifted(byte).0 | index << 13)
    }

    /// The size of a whole register and the field that give these 64 bits, with lanes of 16 or 32 bits.
    pub fn new(bits: u64) -> Option<(Size, Self)> {
        [Size::H8, Size::S4].into_iter().find_map(|size| {
            let lane = repeated(bits, size)?;
            let index = lane.checked_ilog2().unwrap_or(0) / 8;
            (lane.trailing_zeros() >= 8 * index).then(|| (size, Self::at((lane >> (8 * index)) as u8, index)))
        })
    }

    /// A byte with one or two bytes of ones below it, in lanes of 32 bits.
    fn above_ones(bits: u64) -> Option<Self> {
        let lane = repeated(bits, Size::S4)?;
        let count = (1..=2).find(|count| lane.trailing_ones() >= 8 * count && lane >> (8 * count) <= 0xff)?;
        Some(ShiftedByte(Self::unshifted((lane >> (8 * count)) as u8).0 | (count - 1) << 12))
    }

    /// A bit for each byte, if every one is all ones or zero.
    pub(crate) fn mask(bits: u64) -> Option<Self> {
        let mask = bits.to_be_bytes().into_iter().try_fold(0, |mask, byte| match byte {
            0 | 0xff => Some(mask << 1 | byte & 1),
            _ => None,
        });
        mask.map(Self::unshifted)
    }
}

/// The lane that these bits repeat.
fn repeated(bits: u64, size: Size) -> Option<u64> {
    let width = 8 * size.lane_bytes();
    (bits.rotate_left(width) == bits).then_some(bits >> (64 - width))
}

/// The one instruction, if there is any, that sets a whole register to these bits and needs no optional feature.
pub fn vector_move(bits: u128, register: u8) -> Option<Inst> {
    use Opcode::*;
    let (low, high) = (bits as u64, (bits >> 64) as u64);
    // A form for the lower half clears the upper one.
    let is_whole = (high == low || high == 0).then_some(high == low)?;
    let make = |opcode, size: Size, field: ShiftedByte| {
        let size = if size == Size::D2 && !is_whole { Size::D } else { Size::arrangement(size.lane_bytes(), is_whole) };
        Inst::new(opcode, size.with(field), &[register])
    };
    let integer = |bits, plain, with_ones| {
        let shifted = ShiftedByte::new(bits).map(|(size, field)| make(plain, size, field));
        shifted.or_else(|| Some(make(with_ones, Size::S4, ShiftedByte::above_ones(bits)?)))
    };
    let float = |size: Size| {
        let byte = FloatImm::byte(Size::scalar(size.lane_bytes()), repeated(low, size)?)?;
        Some(make(FMOV_V_IMM, size, ShiftedByte::unshifted(byte)))
    };
    (ShiftedByte::mask(low).map(|mask| make(MOVI_MASK, Size::D2, mask)))
        .or_else(|| repeated(low, Size::B16).map(|byte| make(MOVI, Size::B16, ShiftedByte::unshifted(byte as u8))))
        .or_else(|| integer(low, MOVI, MOVI_ONES))
        .or_else(|| integer(!low, MVNI, MVNI_ONES))
        .or_else(|| float(Size::S4))
        .or_else(|| if is_whole { float(Size::D2) } else { None })
}
