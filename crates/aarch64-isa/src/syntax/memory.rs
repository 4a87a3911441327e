//! Addresses, and the parts of a mnemonic that follow from an access's fields.

use super::register::{EXTENSIONS, Rm, XnSp, general};
use super::{Cursor, Piece, Printed, Syntax};
use crate::{Fixup, Offset, PairOffset, Size, Writeback};
use std::fmt::{self, Formatter};

pub const Base: Piece = Piece {
    print: |inst, f| print_base(inst, f).and_then(|()| f.write_str("]")),
    parse: |cursor| (parse_base(cursor).and_then(|()| parse_offset(cursor))? == (0, None)).then_some(()),
};
pub const Address: Piece = Piece { print: print_single, parse: |cursor| parse_single(cursor, true) };
pub const FixedAddress: Piece = Piece { print: print_single, parse: |cursor| parse_single(cursor, false) };
pub const PairAddress: Piece = Piece { print: print_pair, parse: |cursor| parse_pair(cursor, true) };
pub const FixedPairAddress: Piece = Piece { print: print_pair, parse: |cursor| parse_pair(cursor, false) };

fn print_base(inst: Printed, f: &mut Formatter) -> fmt::Result {
    f.write_str("[")?;
    XnSp.print(inst, f)
}

pub(super) fn parse_base(cursor: &mut Cursor) -> Option<()> {
    cursor.expect("[")?;
    XnSp.parse(cursor)
}

/// All that follows the base, if the offset is a number.
fn print_offset(offset: i32, writeback: Option<Writeback>, f: &mut Formatter) -> fmt::Result {
    match writeback {
        Some(Writeback::Pre) => write!(f, ", #{offset}]!"),
        Some(Writeback::Post) => write!(f, "], #{offset}"),
        None if offset == 0 => f.write_str("]"),
        None => write!(f, ", #{offset}]"),
    }
}

fn parse_offset(cursor: &mut Cursor) -> Option<(i64, Option<Writeback>)> {
    if cursor.eat("]") {
        return Some(if cursor.eat(",") { (cursor.integer()?, Some(Writeback::Post)) } else { (0, None) });
    }
    let ((), offset, ()) = (cursor.expect(",")?, cursor.integer()?, cursor.expect("]")?);
    Some((offset, cursor.eat("!").then_some(Writeback::Pre)))
}

fn print_single(inst: Printed, f: &mut Formatter) -> fmt::Result {
    let bytes = inst.opcode.access_bytes(inst.size);
    print_base(inst, f)?;
    if let Some(target) = inst.target {
        return write!(f, ", {target}]");
    }
    if let Some(offset) = inst.offset() {
        return print_offset(offset, Writeback::of(inst.operands), f);
    }
    let kind = inst.field(13, 3);
    f.write_str(", ")?;
    Rm.field.print(inst.field(16, 5), general(kind & 1 == 1), f)?;
    let name = if kind == 3 { "lsl" } else { EXTENSIONS[kind as usize] };
    match inst.field(12, 1) {
        0 if kind == 3 => f.write_str("]"),
        0 => write!(f, ", {name}]"),
        _ => write!(f, ", {name} #{}]", bytes.ilog2()),
    }
}

fn parse_single(cursor: &mut Cursor, may_write_back: bool) -> Option<()> {
    let bytes = cursor.inst.opcode.access_bytes(cursor.inst.size);
    parse_base(cursor)?;
    match cursor.attempt(parse_offset) {
        Some((offset, None)) if cursor.is_unscaled => cursor.set_field(Offset::unscaled(offset)),
        _ if cursor.is_unscaled => None,
        Some((offset, None)) => cursor.set_field(Offset::new(offset, bytes)),
        Some((offset, writeback)) => {
            cursor.set_field(writeback.filter(|_| may_write_back))?;
            cursor.set_field(Offset::unscaled(offset))
        }
        None => {
            cursor.expect(",")?;
            let kinds = [Fixup::access_low(bytes), Fixup::GotLow, Fixup::GotTprelLow, Fixup::TlsDescLoad];
            match cursor.address(&kinds) {
                Some(_) => cursor.set_field(Some(Offset::ZERO))?,
                None => parse_index(cursor, bytes)?,
            }
            cursor.expect("]")
        }
    }
}

fn parse_index(cursor: &mut Cursor, bytes: u32) -> Option<()> {
    let size = Rm.field.parse_either(cursor)?;
    let (kind, shift) = match cursor.eat(",") {
        true => (cursor.one_of(&["", "", "uxtw", "lsl", "", "", "sxtw", "sxtx"])?, cursor.integer()),
        false => (3, None),
    };
    let is_scaled = shift == Some(bytes.ilog2().into());
    let fits = size == general(kind & 1 == 1) && (is_scaled || shift.unwrap_or(0) == 0);
    cursor.set(fits.then_some(1 << 21 | kind << 13 | u32::from(is_scaled) << 12 | 2 << 10)?)
}

fn print_pair(inst: Printed, f: &mut Formatter) -> fmt::Result {
    let writeback = [None, Some(Writeback::Pre), None, Some(Writeback::Post)][inst.field(23, 2) as usize];
    print_base(inst, f)?;
    print_offset(inst.pair_offset(), writeback, f)
}

fn parse_pair(cursor: &mut Cursor, may_write_back: bool) -> Option<()> {
    parse_base(cursor)?;
    let (offset, writeback) = parse_offset(cursor).filter(|(_, mode)| may_write_back || mode.is_none())?;
    cursor.set_field(PairOffset::new(offset, cursor.inst.pair_bytes(), writeback))
}

/// The letter that marks an unscaled offset.
pub const u: Piece = Piece {
    print: |inst, f| f.write_str(if inst.operands & (1 << 24 | 1 << 21 | 3 << 10) == 0 { "u" } else { "" }),
    parse: |cursor| {
        cursor.is_unscaled = cursor.eat("u");
        Some(())
    },
};

fn narrow_suffix(size: Size) -> &'static str {
    if size.is_general() { "" } else { size.name() }
}

/// The letter of an atomic access to a byte or a halfword.
pub const bh: Piece = Piece {
    print: |inst, f| f.write_str(narrow_suffix(inst.size)),
    parse: |cursor| cursor.expect(narrow_suffix(cursor.inst.size)),
};

pub const order: Letters = Letters(&[("a", 23), ("l", 22)]);
pub const release: Letters = Letters(&[("l", 22)]);
pub const cas_order: Letters = Letters(&[("a", 22), ("l", 15)]);

/// Letters of a mnemonic, each there if its bit is set.
pub struct Letters(&'static [(&'static str, u32)]);

impl Syntax for Letters {
    fn print(&self, inst: Printed, f: &mut Formatter) -> fmt::Result {
        self.0.iter().filter(|(_, at)| inst.field(*at, 1) == 1).try_for_each(|(letter, _)| f.write_str(letter))
    }

    fn parse(&self, cursor: &mut Cursor) -> Option<()> {
        let bits = self.0.iter().filter(|(letter, _)| cursor.eat(letter)).map(|(_, at)| 1 << at).sum();
        cursor.set(bits)
    }
}
