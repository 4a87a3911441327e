//! Scalar registers, with the shifts and extensions that may follow them.

use std::fmt::{self, Formatter};

use super::{Cursor, Piece, Printed, Syntax};
use crate::RegisterClass::{General, GeneralOrSp};
use crate::{Inst, RegisterField, Size, TestBit};

registers! {
    Rd Rn Ra Rm RdSp RnSp RnTwice Rt Rt2 Fd Fn Fa Fm = Register { size: |size| size };
    Wd Wn Wm = Register { size: |_| Size::W };
    Xd Xm XnSp = Register { size: |_| Size::X };
    Hd = Register { size: |_| Size::H };
    Sd Sn = Register { size: |_| Size::S };
    Dd = Register { size: |_| Size::D };
    Qd Qn = Register { size: |_| Size::Q };
    // The general register that a lane moves to or from.
    GdOfLane GnOfLane = Register { size: |size| general(size.lane_bytes() == 8) };
    Gd Gn = Converted { is_alike: false };
    GdAlike GnAlike = Converted { is_alike: true };
    RdPair RmPair = Pair {};
}

pub const RmShifted: Piece = Piece { print: print_shifted, parse: |cursor| parse_shifted(cursor, &SHIFTS[..3]) };
pub const RmRotated: Piece = Piece { print: print_shifted, parse: |cursor| parse_shifted(cursor, &SHIFTS) };

const SHIFTS: [&str; 4] = ["lsl", "lsr", "asr", "ror"];
pub(super) const EXTENSIONS: [&str; 8] = ["uxtb", "uxth", "uxtw", "uxtx", "sxtb", "sxth", "sxtw", "sxtx"];

impl RegisterField {
    pub(crate) fn number(self, inst: Inst) -> u32 {
        inst.field(self.place.trailing_zeros(), 5)
    }

    /// The size that a register of this class is named by, in an instruction of that one.
    fn named_by(self, size: Size) -> Size {
        if matches!(self.class, General | GeneralOrSp) && size != Size::X { Size::W } else { size }
    }

    pub(super) fn print(self, number: u32, size: Size, f: &mut Formatter) -> fmt::Result {
        match (self.named_by(size), number, self.class) {
            (Size::X, 31, GeneralOrSp) => f.write_str("sp"),
            (Size::W, 31, GeneralOrSp) => f.write_str("wsp"),
            (size @ (Size::W | Size::X), 31, _) => write!(f, "{}zr", size.name()),
            (size, ..) => write!(f, "{}{number}", size.name()),
        }
    }

    fn read(self, size: Size, cursor: &mut Cursor) -> Option<u32> {
        let size = self.named_by(size);
        let names: &[&str] = match (size, self.class) {
            (Size::X, GeneralOrSp) => &["sp", "lr", "fp"],
            (Size::X, _) => &["xzr", "lr", "fp"],
            (Size::W, GeneralOrSp) => &["wsp"],
            (Size::W, _) => &["wzr"],
            _ => return cursor.numbered(size.name()),
        };
        let named = cursor.one_of(names).map(|index| 31 - index);
        named.or_else(|| cursor.numbered(size.name()).filter(|&number| number < 31))
    }

    pub(super) fn parse(self, size: Size, cursor: &mut Cursor) -> Option<()> {
        let number = self.read(size, cursor)?;
        cursor.set(number * self.place)
    }

    /// Parses a general register of either size, and says which.
    pub(super) fn parse_either(self, cursor: &mut Cursor) -> Option<Size> {
        [Size::X, Size::W].into_iter().find(|&size| cursor.attempt(|cursor| self.parse(size, cursor)).is_some())
    }
}

pub struct Register {
    pub field: RegisterField,
    /// From the instruction's.
    size: fn(Size) -> Size,
}

impl Syntax for Register {
    fn print(&self, inst: Printed, f: &mut Formatter) -> fmt::Result {
        self.field.print(self.field.number(*inst), (self.size)(inst.size), f)
    }

    fn parse(&self, cursor: &mut Cursor) -> Option<()> {
        self.field.parse((self.size)(cursor.inst.size), cursor)
    }
}

pub(super) fn general(is_wide: bool) -> Size {
    if is_wide { Size::X } else { Size::W }
}

/// The integer side of a conversion, whose size is in bit 31.
pub struct Converted {
    pub field: RegisterField,
    /// It must be as wide as the float, unless that is a half.
    is_alike: bool,
}

impl Syntax for Converted {
    fn print(&self, inst: Printed, f: &mut Formatter) -> fmt::Result {
        self.field.print(self.field.number(*inst), general(inst.field(31, 1) == 1), f)
    }

    fn parse(&self, cursor: &mut Cursor) -> Option<()> {
        let (size, float) = (self.field.parse_either(cursor)?, cursor.inst.size);
        let fits = !self.is_alike || float == Size::H || float.bytes() == size.bytes();
        cursor.set_field(fits.then_some(crate::General(size)))
    }
}

/// An even register and the next.
pub struct Pair {
    pub field: RegisterField,
}

impl Syntax for Pair {
    fn print(&self, inst: Printed, f: &mut Formatter) -> fmt::Result {
        let first = self.field.number(*inst);
        self.field.print(first, inst.size, f)?;
        f.write_str(", ")?;
        self.field.print(first + 1, inst.size, f)
    }

    fn parse(&self, cursor: &mut Cursor) -> Option<()> {
        let first = self.field.read(cursor.inst.size, cursor).filter(|first| first % 2 == 0)?;
        cursor.expect(",")?;
        self.field.read(cursor.inst.size, cursor).filter(|&second| second == first + 1)?;
        cursor.set(first * self.field.place)
    }
}

fn print_shifted(inst: Printed, f: &mut Formatter) -> fmt::Result {
    Rm.print(inst, f)?;
    match (inst.field(22, 2), inst.field(10, 6)) {
        (0, 0) => Ok(()),
        (kind, amount) => write!(f, ", {} #{amount}", SHIFTS[kind as usize]),
    }
}

fn parse_shifted(cursor: &mut Cursor, kinds: &[&str]) -> Option<()> {
    Rm.parse(cursor)?;
    if !cursor.eat(",") {
        return Some(());
    }
    let (kind, amount) = (cursor.one_of(kinds)?, cursor.below(cursor.inst.size.bits())?);
    cursor.set(kind << 22 | amount << 10)
}

pub const RmExtended: Piece = Piece {
    print: |inst, f| {
        let kind = inst.field(13, 3);
        Rm.field.print(inst.field(16, 5), general(inst.size == Size::X && kind & 3 == 3), f)?;
        write!(f, ", {}", EXTENSIONS[kind as usize])?;
        match inst.field(10, 3) {
            0 => Ok(()),
            shift => write!(f, " #{shift}"),
        }
    },
    parse: |cursor| {
        let (size, is_wide) = (Rm.field.parse_either(cursor)?, cursor.inst.size == Size::X);
        // Beside the stack pointer, the extension that changes nothing is written as a shift or left out.
        let whole = if is_wide { 3 } else { 2 };
        let (kind, shift) = if cursor.eat(",") {
            let kind = cursor.one_of(&EXTENSIONS).or_else(|| cursor.one_of(&["lsl"]).map(|_| whole))?;
            (kind, cursor.integer().unwrap_or(0))
        } else {
            (whole, 0)
        };
        let fits = size == general(is_wide && kind & 3 == 3) && (0..=4).contains(&shift);
        cursor.set(fits.then_some(kind << 13 | (shift as u32) << 10)?)
    },
};

/// A register and one of its bits.
pub const Tested: Piece = Piece {
    print: |inst, f| {
        Rd.field.print(inst.field(0, 5), general(inst.field(31, 1) == 1), f)?;
        write!(f, ", #{}", inst.field(31, 1) << 5 | inst.field(19, 5))
    },
    parse: |cursor| {
        let size = Rd.field.parse_either(cursor)?;
        cursor.expect(",")?;
        let bit = cursor.below(size.bits())?;
        cursor.set_field(TestBit::new(bit))
    },
};
