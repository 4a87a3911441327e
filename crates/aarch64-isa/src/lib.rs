//! The AArch64 instruction set: one row of `tables/` for each instruction feeds the encoder, the printer and the parser.
//!
//! An [`Inst`] is an opcode, a [`Size`] and its operands' bits, already in their places in the word. An immediate gets
//! there through a [`Field`], a type that can only be made from a value that fits.

mod condition;
mod fields;
mod fixup;
mod inst;
mod opcode;
mod register_field;
mod size;
mod syntax;
mod vector;

pub use condition::Cond;
pub use fields::*;
pub use fixup::Fixup;
pub use inst::{Inst, Modifiers};
pub use opcode::{Flags, Opcode};
pub use register_field::{RegisterClass, RegisterField};
pub use size::Size;
pub use syntax::{Parsed, ReadNumber, parse, parse_with};
pub use vector::{ComplexRotation, Lane, LaneShift, ShiftedByte, vector_move};
