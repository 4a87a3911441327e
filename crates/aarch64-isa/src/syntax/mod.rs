//! Instructions as text, in the syntax of the GNU and LLVM assemblers.
//!
//! A row's syntax is literal text with pieces in it. Each piece knows how to print its fields and how to parse them.

// The constants are spelled as in the tables.
#![allow(non_upper_case_globals)]

/// Declares the pieces that name a register, each with its [`register_field`](crate::register_field).
macro_rules! registers {
    ($($($name:ident)+ = $type:ident $rest:tt;)*) => { $($(registers!($name: $type $rest);)+)* };
    ($name:ident: $type:ident { $($rest:tt)* }) => {
        pub const $name: $type = $type { field: crate::register_field::$name, $($rest)* };
    };
}

mod cursor;
mod immediate;
mod list;
mod memory;
mod register;
mod system;
mod vector;
mod vector_immediate;

use std::fmt::{self, Display, Formatter};

pub(crate) use self::cursor::Cursor;
pub use self::cursor::ReadNumber;
use crate::{Fixup, Inst, Opcode};

pub(crate) trait Syntax {
    /// Reads only its own fields, and prints something for any bits in them.
    fn print(&self, inst: Printed, f: &mut Formatter) -> fmt::Result;

    /// Reads the piece and sets its fields. After a failure the cursor is dropped.
    fn parse(&self, cursor: &mut Cursor) -> Option<()>;
}

/// A piece that is one of a kind.
pub(crate) struct Piece {
    pub print: fn(Printed, &mut Formatter) -> fmt::Result,
    pub parse: fn(&mut Cursor) -> Option<()>,
}

impl Syntax for Piece {
    fn print(&self, inst: Printed, f: &mut Formatter) -> fmt::Result {
        (self.print)(inst, f)
    }

    fn parse(&self, cursor: &mut Cursor) -> Option<()> {
        (self.parse)(cursor)
    }
}

/// An instruction, and what stands in place of its immediate if that is an address.
#[derive(Clone, Copy)]
pub(crate) struct Printed<'a> {
    inst: Inst,
    pub target: Option<&'a dyn Display>,
}

impl std::ops::Deref for Printed<'_> {
    type Target = Inst;

    fn deref(&self) -> &Inst {
        &self.inst
    }
}

/// The literal text of a row, each part with the piece that follows it.
fn parts(opcode: Opcode) -> impl Iterator<Item = (&'static str, Option<&'static dyn Syntax>)> {
    use self::{immediate::*, list::*, memory::*, register::*, system::*, vector::*, vector_immediate::*};
    let piece: fn(&str) -> &'static dyn Syntax = include!(concat!(env!("OUT_DIR"), "/pieces.rs"));
    let parts = opcode.row().syntax.split('>');
    parts.map(move |part| part.split_once('<').map_or((part, None), |(text, name)| (text, Some(piece(name)))))
}

impl Display for Printed<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let mut in_mnemonic = true;
        for (text, piece) in parts(self.opcode) {
            match text.split_once(' ').filter(|_| in_mnemonic) {
                Some((mnemonic, rest)) => {
                    in_mnemonic = false;
                    write!(f, "{mnemonic}\t{rest}")?;
                }
                None => f.write_str(text)?,
            }
            piece.map_or(Ok(()), |piece| piece.print(*self, f))?;
        }
        Ok(())
    }
}

impl Inst {
    pub fn display(self) -> impl Display {
        Printed { inst: self, target: None }
    }

    /// With a symbol or label, its [`Fixup::operator`] included, in place of the immediate.
    pub fn display_with(self, target: &dyn Display) -> impl Display {
        Printed { inst: self, target: Some(target) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parsed<'a> {
    pub inst: Inst,
    /// The expression for an address, without its operator. Its field is left at zero.
    pub target: Option<(Fixup, &'a str)>,
}

/// Parses one instruction, with no label or comment.
pub fn parse(text: &str) -> Option<Parsed<'_>> {
    parse_with(text, &|text| text.integer().ok())
}

/// The same in a text whose directives have given names to numbers.
pub fn parse_with<'a>(text: &'a str, read_number: ReadNumber) -> Option<Parsed<'a>> {
    let text = text.trim();
    let has_stem = |opcode: &Opcode| {
        let stem = opcode.row().syntax.split([' ', '<']).next().unwrap_or_default();
        text.get(..stem.len()).is_some_and(|start| start.eq_ignore_ascii_case(stem))
    };
    Opcode::all().filter(has_stem).find_map(|opcode| {
        opcode.sizes().find_map(|size| parse_as(Cursor::new(text, Inst { opcode, size, operands: 0 }, read_number)))
    })
}

fn parse_as<'a>(mut cursor: Cursor<'a, '_>) -> Option<Parsed<'a>> {
    for (text, piece) in parts(cursor.inst.opcode) {
        cursor.literal(text)?;
        if let Some(piece) = piece {
            piece.parse(&mut cursor)?;
        }
    }
    cursor.finish()
}
