//! Inline and top-level assembly: constraints, the text with its operands, and this target's side of the assembler.

pub mod constraint;
mod frames;
mod target;
pub mod template;

pub use self::target::{Prelude, Unit, Written, assemble_inline, assemble_top_level};
