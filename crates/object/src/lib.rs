//! Sections, symbols and relocations, written as ELF or as assembler directives.
//!
//! A target appends its functions and tables to an [`Object`], lets it add the module's variables, and asks for one of
//! three files: a relocatable object, a shared object that needs no linker, or a listing that assembles to the former.

mod declared;
mod dwarf;
mod elf;
mod globals;
mod lines;
mod listing;
mod model;
mod placement;
mod relocatable;
mod section;
mod shared;
mod symbol;
mod variables;

use gimli::leb128::write::Leb128;

pub use declared::Definition;
pub use dwarf::LineTables;
pub use lines::{Row, SourceFile, SourceLines};
pub use listing::Quoted;
pub use model::{Contents, Linking, Machine, Object};
pub use planish_ir::Visibility;
pub use section::{ExtraFlags, Placement, SectionKind, SectionRef, Spelling};
pub use symbol::{Binding, Declaration, Relocation, RelocationKind, SymbolRef, SymbolType};

/// Appends a number in the unsigned LEB128 form of DWARF.
pub fn write_uleb(out: &mut Vec<u8>, value: u64) {
    out.extend_from_slice(Leb128::unsigned(value).bytes());
}

/// The same in the signed form.
pub fn write_sleb(out: &mut Vec<u8>, value: i64) {
    out.extend_from_slice(Leb128::signed(value).bytes());
}
