//! The immediates, conditions and branch targets of scalar instructions.

use std::fmt::{self, Formatter};

use super::register::general;
use super::{Cursor, Piece, Printed, Syntax};
use crate::{Bitfield, Fixup, FloatImm, Fraction, Imm12, Imm16, Logical, Size};

pub const nzcv: Unsigned = unsigned(0, 4);
pub const imm4: Unsigned = unsigned(8, 4);
pub const imm5: Unsigned = unsigned(16, 5);
pub const imm6: Unsigned = unsigned(10, 6);
pub const hint: Unsigned = unsigned(5, 7);
pub const code16: Unsigned = unsigned(5, 16);
pub const undefined16: Unsigned = unsigned(0, 16);

const fn unsigned(at: u32, width: u32) -> Unsigned {
    Unsigned { at, width, names: &[] }
}

/// A number, with names for some of its values.
pub struct Unsigned {
    pub at: u32,
    pub width: u32,
    pub names: &'static [&'static str],
}

impl Syntax for Unsigned {
    fn print(&self, inst: Printed, f: &mut Formatter) -> fmt::Result {
        let value = inst.field(self.at, self.width);
        match self.names.get(value as usize).filter(|name| !name.is_empty()) {
            Some(name) => f.write_str(name),
            None => write!(f, "#{value}"),
        }
    }

    fn parse(&self, cursor: &mut Cursor) -> Option<()> {
        let value = cursor.one_of(self.names).or_else(|| cursor.below(1 << self.width))?;
        cursor.set(value << self.at)
    }
}

/// A negative value turns an addition into a subtraction, and the reverse, through this bit.
const NEGATED: u32 = 1 << 30;

pub const imm12: Piece = Piece {
    print: |inst, f| {
        let sign = if inst.operands & NEGATED != 0 { "-" } else { "" };
        match inst.target {
            Some(target) => target.fmt(f),
            None if inst.field(22, 1) == 1 => write!(f, "#{sign}{}, lsl #12", inst.field(10, 12)),
            None => write!(f, "#{sign}{}", inst.field(10, 12)),
        }
    },
    parse: |cursor| {
        use Fixup::*;
        if let Some(kind) = cursor.address(&[AddLow, TprelHigh, TprelLow, TlsDescAdd]) {
            cursor.attempt(|cursor| cursor.literal(", lsl #12").filter(|()| kind == TprelHigh));
            return if kind == TprelHigh { cursor.set_field(Some(Imm12::SHIFTED)) } else { Some(()) };
        }
        let value = cursor.integer()?;
        cursor.set(if value < 0 { NEGATED } else { 0 });
        match left_shift(cursor)? {
            0 => cursor.set_field(Imm12::new(value.unsigned_abs())),
            12 if value.unsigned_abs() < 4096 => cursor.set(1 << 22 | (value.unsigned_abs() as u32) << 10),
            _ => None,
        }
    },
};

/// The amount of an `lsl` that may follow.
fn left_shift(cursor: &mut Cursor) -> Option<u32> {
    if cursor.eat(",") { cursor.expect("lsl").and_then(|()| cursor.below(64)) } else { Some(0) }
}

fn truncated(size: Size, value: u64) -> u64 {
    value & u64::MAX >> (64 - size.bits())
}

/// A constant that fills the register, as a signed or as an unsigned number.
fn whole(cursor: &mut Cursor) -> Option<u64> {
    let value = cursor.integer()?;
    (cursor.inst.size == Size::X || matches!(value >> 32, 0 | -1)).then(|| truncated(cursor.inst.size, value as u64))
}

pub const bitmask: Piece = repeated_run::<0>();
pub const inverted_bitmask: Piece = repeated_run::<{ u64::MAX }>();

const fn repeated_run<const FLIP: u64>() -> Piece {
    Piece {
        print: |inst, f| write!(f, "#{:#x}", truncated(inst.size, Logical::value(inst.operands).unwrap_or(0) ^ FLIP)),
        parse: |cursor| whole(cursor).and_then(|value| cursor.set_field(Logical::new(cursor.inst.size, value ^ FLIP))),
    }
}

pub const wide: Piece = shifted_halfword::<0>();
pub const inverted_wide: Piece = shifted_halfword::<{ u64::MAX }>();

/// It is written as the value that it gives the register.
const fn shifted_halfword<const FLIP: u64>() -> Piece {
    Piece {
        print: |inst, f| {
            let value = u64::from(inst.field(5, 16)) << (16 * inst.field(21, 2)) ^ FLIP;
            write!(f, "#{}", if inst.size == Size::W { i64::from(value as i32) } else { value as i64 })
        },
        parse: |cursor| {
            let value = whole(cursor)? ^ FLIP;
            cursor.set_field(Imm16::new(truncated(cursor.inst.size, value)))
        },
    }
}

pub const imm16: Piece = Piece {
    print: |inst, f| match inst.field(21, 2) {
        0 => write!(f, "#{}", inst.field(5, 16)),
        place => write!(f, "#{}, lsl #{}", inst.field(5, 16), place * 16),
    },
    parse: |cursor| {
        let (value, shift) = (cursor.below(1 << 16)?, left_shift(cursor)?);
        cursor.set_field(
            (shift % 16 == 0 && shift < cursor.inst.size.bits()).then(|| Imm16::at(value as u16, shift / 16)),
        )
    },
};

pub const immr: Piece = bit_number::<16>();
pub const imms: Piece = bit_number::<10>();

const fn bit_number<const AT: u32>() -> Piece {
    Piece {
        print: |inst, f| write!(f, "#{}", inst.field(AT, 6)),
        parse: |cursor| cursor.below(cursor.inst.size.bits()).and_then(|bit| cursor.set(bit << AT)),
    }
}

/// Where a bit-field move puts the lowest bit of its source.
fn inserted_at(inst: Printed) -> u32 {
    inst.field(16, 6).wrapping_neg() % inst.size.bits()
}

fn parse_shift(cursor: &mut Cursor, make: fn(Size, u32) -> Option<Bitfield>) -> Option<()> {
    let amount = cursor.below(64)?;
    cursor.set_field(make(cursor.inst.size, amount))
}

fn parse_bitfield(cursor: &mut Cursor, make: fn(Size, u32, u32) -> Option<Bitfield>) -> Option<()> {
    let (lsb, (), width) = (cursor.below(64)?, cursor.expect(",")?, cursor.below(65)?);
    cursor.set_field(make(cursor.inst.size, lsb, width))
}

pub const left: Piece =
    Piece { print: |inst, f| write!(f, "#{}", inserted_at(inst)), parse: |cursor| parse_shift(cursor, Bitfield::left) };

pub const right: Piece = Piece { print: immr.print, parse: |cursor| parse_shift(cursor, Bitfield::right) };

pub const extracted: Piece = Piece {
    print: |inst, f| {
        write!(f, "#{}, #{}", inst.field(16, 6), (inst.field(10, 6) + 1).saturating_sub(inst.field(16, 6)))
    },
    parse: |cursor| parse_bitfield(cursor, Bitfield::extract),
};

pub const inserted: Piece = Piece {
    print: |inst, f| write!(f, "#{}, #{}", inserted_at(inst), inst.field(10, 6) + 1),
    parse: |cursor| parse_bitfield(cursor, Bitfield::insert),
};

pub const float: Piece = Piece {
    print: |inst, f| write!(f, "#{:?}", FloatImm::value(inst.field(13, 8) as u8)),
    parse: |cursor| {
        let value = cursor.float()?;
        cursor.set_field(FloatImm::new(Size::D, value.to_bits()))
    },
};

pub const float_zero: Piece =
    Piece { print: |_, f| f.write_str("#0.0"), parse: |cursor| (cursor.float()?.to_bits() == 0).then_some(()) };

pub const fraction: Piece = Piece {
    print: |inst, f| write!(f, "#{}", 64 - inst.field(10, 6)),
    parse: |cursor| {
        let bits = cursor.below(65)?;
        cursor.set_field(Fraction::new(general(cursor.inst.field(31, 1) == 1), bits))
    },
};

const CONDITIONS: [&str; 16] =
    ["eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le", "al", "nv"];

pub const cond: Condition = Condition { at: 12, count: 16, prefix: "" };
pub const invertible: Condition = Condition { at: 12, count: 14, prefix: "" };
pub const branch_cond: Condition = Condition { at: 0, count: 16, prefix: "." };

pub struct Condition {
    at: u32,
    count: usize,
    /// It may be left out.
    prefix: &'static str,
}

impl Syntax for Condition {
    fn print(&self, inst: Printed, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}{}", self.prefix, CONDITIONS[inst.field(self.at, 4) as usize])
    }

    fn parse(&self, cursor: &mut Cursor) -> Option<()> {
        cursor.eat(self.prefix);
        let number = cursor.one_of(&CONDITIONS[..self.count]).or_else(|| cursor.one_of(&["", "", "cs", "cc"]))?;
        cursor.set(number << self.at)
    }
}

pub const jump: Target = Target(Fixup::Jump26);
pub const call: Target = Target(Fixup::Call26);
pub const branch19: Target = Target(Fixup::Branch19);
pub const branch14: Target = Target(Fixup::Branch14);
pub const literal: Target = Target(Fixup::Literal19);
pub const near: Target = Target(Fixup::Near21);

/// A label, or a distance in bytes.
pub struct Target(Fixup);

impl Syntax for Target {
    fn print(&self, inst: Printed, f: &mut Formatter) -> fmt::Result {
        let distance = match self.0 {
            Fixup::Jump26 | Fixup::Call26 => inst.signed_field(0, 26) * 4,
            Fixup::Branch14 => inst.signed_field(5, 14) * 4,
            Fixup::Near21 => inst.signed_field(5, 19) * 4 + inst.field(29, 2) as i32,
            _ => inst.signed_field(5, 19) * 4,
        };
        match inst.target {
            Some(target) => target.fmt(f),
            None => write!(f, "#{distance}"),
        }
    }

    fn parse(&self, cursor: &mut Cursor) -> Option<()> {
        match cursor.integer() {
            Some(distance) => cursor.set_field(self.0.displacement(distance)),
            None => cursor.address(&[self.0]).map(drop),
        }
    }
}

pub const page: Piece = Piece {
    print: |inst, f| inst.target.unwrap_or(&"page").fmt(f),
    parse: |cursor| cursor.address(&[Fixup::GotPage, Fixup::GotTprelPage, Fixup::TlsDescPage, Fixup::Page]).map(drop),
};

pub const whole_word: Piece = Piece {
    print: |inst, f| write!(f, "{:#010x}", inst.operands),
    parse: |cursor| cursor.integer().and_then(|bits| cursor.set(bits.try_into().ok()?)),
};
