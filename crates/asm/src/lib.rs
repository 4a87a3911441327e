//! An assembler in the syntax of LLVM's, for any [`Target`].
//!
//! Ensures: once linked, code and data are those that `llvm-mc` gives.
//! Cost: one walk over the text. No instruction's size depends on a label, so a label is final where it stands, and
//! only values that name a later symbol are filled in at the end.

mod assembler;
mod data;
mod directives;
mod finish;
mod fixups;
mod include;
mod lines;
mod macros;
mod module;
mod sections;
mod source;
mod statements;
mod symbols;
mod template;
mod unit;

pub use assembler::{ANY, Assembler, Prelude, Scope, Target};
pub use fixups::{fitting, narrow};
pub use macros::block;
pub use module::assemble_module;
pub use planish_asm_syntax::{Algebra, Lexer, Operator, ParseError, Result};
pub use source::{Error, Location, Statement, Syntax, fault, statements};
pub use symbols::{Captured, Definition, Place, SharedNames, SymbolId, Value};
pub use template::fill_template;
pub use unit::{Base, Bases, Relocation, Section, Spell, Unit};
