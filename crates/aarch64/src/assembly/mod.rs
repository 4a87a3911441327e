//! Inline and top-level assembly: constraints, the text with its operands, and a small assembler.

mod assembler;
pub mod constraint;
mod directive;
mod expression;
mod frames;
mod macros;
mod source;
mod symbols;
pub mod template;

use std::sync::Arc;

use planish_aarch64_isa::{Fixup, Inst};
use planish_object::{Declaration, RelocationKind, SectionKind};
use rustc_hash::FxHashMap;

pub use self::assembler::{assemble_inline, assemble_top_level};
pub use self::expression::Sum;

pub const DROPPED_FRAME_DIRECTIVES: &str =
    "this assembly's .cfi_ directives are left out, so an unwinder or a debugger may not get past its function";

/// What went wrong, in words for the user.
type Fault = String;

/// Assembled text.
#[derive(Default)]
pub struct Unit {
    /// The first is where the text starts: in `.text`, or in the function that it is part of.
    pub chunks: Vec<Chunk>,
    pub symbols: Vec<Symbol>,
    pub names: SharedNames,
    /// It has `.cfi_` directives for the function that it is part of.
    pub has_frame_directives: bool,
}

/// What a module's own assembly leaves for its statements of inline assembly.
#[derive(Default)]
pub struct Prelude {
    /// All that it defines, with the values of those that are numbers.
    names: FxHashMap<String, Option<i64>>,
    macros: FxHashMap<String, Arc<macros::Macro>>,
}

/// Each statement is assembled alone, so it must not count on a name that an earlier one sets.
#[derive(Default)]
pub struct SharedNames {
    /// Those that it took to be as the prelude leaves them.
    pub assumed: Vec<String>,
    pub assigned: Vec<String>,
}

/// All that a text puts in one section.
pub struct Chunk {
    pub section: String,
    /// The name of its comdat.
    pub group: Option<String>,
    pub kind: SectionKind,
    pub align: u64,
    pub bytes: Vec<u8>,
    /// Those of the bytes that are instructions, by offset.
    pub insts: Vec<(u32, Inst)>,
    /// In order.
    pub links: Vec<Link>,
}

/// What an address counts from: an index into a unit's chunks, or its symbols.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Base {
    Chunk(usize),
    Symbol(usize),
}

#[derive(Clone, Copy)]
pub enum Holder {
    Instruction(Fixup),
    Data(RelocationKind),
}

/// An address that is left to the linker.
#[derive(Clone, Copy)]
pub struct Link {
    pub offset: u32,
    pub holder: Holder,
    pub base: Base,
    pub addend: i64,
}

#[derive(Default)]
pub struct Symbol {
    /// Empty if only this text can name it.
    pub name: String,
    /// It subtracts no address.
    pub value: Option<Sum>,
    /// `.set` defines it, and may do so again.
    is_variable: bool,
    pub declaration: Declaration,
    /// What `.symver` calls it.
    pub versions: Vec<String>,
}

impl Chunk {
    fn new(section: &str, kind: SectionKind) -> Chunk {
        let (bytes, insts, links) = Default::default();
        Chunk { section: section.into(), group: None, kind, align: 1, bytes, insts, links }
    }

    pub fn inst_at(&self, offset: u32) -> Option<Inst> {
        self.insts.binary_search_by_key(&offset, |&(at, _)| at).ok().map(|index| self.insts[index].1)
    }

    /// The index of the link at this offset.
    pub fn link_at(&self, offset: u32) -> Option<usize> {
        self.links.binary_search_by_key(&offset, |link| link.offset).ok()
    }
}
