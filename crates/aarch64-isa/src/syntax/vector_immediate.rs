//! The immediates of vector instructions.

use super::{Cursor, Piece, Printed};
use crate::{ComplexRotation, Field, FloatImm, Lane, LaneShift, ShiftedByte, Size};

fn lane_bits(size: Size) -> u32 {
    8 * size.lane_bytes()
}

fn upper_mark(size: Size) -> &'static str {
    if size.bytes() == 16 { "2" } else { "" }
}

/// Ends the mnemonic of a form that reads upper halves.
pub const two: Piece = Piece {
    print: |inst, f| f.write_str(upper_mark(inst.size)),
    parse: |cursor| cursor.expect(upper_mark(cursor.inst.size)),
};

pub const left_by: Piece = Piece {
    print: |inst, f| write!(f, "#{}", inst.field(16, 6) % lane_bits(inst.size)),
    parse: |cursor| {
        let count = cursor.below(64)?;
        cursor.set_field(LaneShift::left(cursor.inst.size, count.into()))
    },
};

pub const right_by: Piece = Piece {
    print: |inst, f| write!(f, "#{}", lane_bits(inst.size) - inst.field(16, 6) % lane_bits(inst.size)),
    parse: |cursor| {
        let count = cursor.below(65)?;
        cursor.set_field(LaneShift::right(cursor.inst.size, count.into()))
    },
};

pub const lane_width: Piece = Piece {
    print: |inst, f| write!(f, "#{}", lane_bits(inst.size)),
    parse: |cursor| (cursor.below(64)? == lane_bits(cursor.inst.size)).then_some(()),
};

pub const first_byte: Piece = Piece {
    print: |inst, f| write!(f, "#{}", inst.field(11, 4)),
    parse: |cursor| {
        let offset = cursor.below(cursor.inst.size.bytes())?;
        cursor.set(Lane::source(offset).bits())
    },
};

pub const fcmla_rotation: Piece = Piece {
    print: |inst, f| write!(f, "#{}", 90 * inst.field(11, 2)),
    parse: |cursor| cursor.below(360).and_then(|degrees| cursor.set_field(ComplexRotation::product(degrees))),
};

pub const fcadd_rotation: Piece = Piece {
    print: |inst, f| write!(f, "#{}", 90 + 180 * inst.field(12, 1)),
    parse: |cursor| cursor.below(360).and_then(|degrees| cursor.set_field(ComplexRotation::sum(degrees))),
};

fn byte(inst: Printed) -> u32 {
    inst.field(16, 3) << 5 | inst.field(5, 5)
}

/// A byte, and by how many bytes the shift of this name moves it, if one follows.
fn byte_and_shift(cursor: &mut Cursor, shift: &str) -> Option<(u8, u32)> {
    let byte = cursor.below(256)? as u8;
    let bits = if cursor.eat(",") { cursor.expect(shift).and_then(|()| cursor.below(32))? } else { 0 };
    (bits % 8 == 0).then_some((byte, bits / 8))
}

pub const shifted_byte: Piece = Piece {
    print: |inst, f| match inst.field(13, 2) % inst.size.lane_bytes() {
        0 => write!(f, "#{}", byte(inst)),
        index => write!(f, "#{}, lsl #{}", byte(inst), 8 * index),
    },
    parse: |cursor| {
        let (byte, index) = byte_and_shift(cursor, "lsl")?;
        cursor.set_field((index < cursor.inst.size.lane_bytes()).then(|| ShiftedByte::at(byte, index)))
    },
};

pub const byte_and_ones: Piece = Piece {
    print: |inst, f| write!(f, "#{}, msl #{}", byte(inst), 8 << inst.field(12, 1)),
    parse: |cursor| {
        let (byte, count) = byte_and_shift(cursor, "msl").filter(|(_, count)| matches!(count, 1 | 2))?;
        cursor.set(ShiftedByte::unshifted(byte).bits() | (count - 1) << 12)
    },
};

pub const byte_mask: Piece = Piece {
    print: |inst, f| {
        write!(f, "#{:#x}", (0..8).map(|bit| (u64::from(byte(inst) >> bit & 1) * 0xff) << (8 * bit)).sum::<u64>())
    },
    parse: |cursor| cursor.integer().and_then(|bits| cursor.set_field(ShiftedByte::mask(bits as u64))),
};

pub const float_byte: Piece = Piece {
    print: |inst, f| write!(f, "#{:?}", FloatImm::value(byte(inst) as u8)),
    parse: |cursor| {
        let value = cursor.float()?;
        cursor.set_field(FloatImm::byte(Size::D, value.to_bits()).map(ShiftedByte::unshifted))
    },
};
