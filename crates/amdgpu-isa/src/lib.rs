//! AMD GPU processors, instructions and code objects.
//!
//! A [`Gpu`] says what code is for. An [`Inst`] is an [`Opcode`], its [`Operand`]s and its [`Modifiers`], all three the
//! same in every family; it encodes, decodes and prints for a `Gpu`.

pub mod code_object;
mod decode;
mod effects;
mod encode;
mod errata;
mod gpu;
mod image;
mod immediates;
mod inst;
mod modifiers;
mod names;
mod opcode;
mod operand;
mod processor;
mod shrink;
mod signature;
mod spelled;
mod syntax;
mod tables;
mod verify;

pub use decode::DecodeError;
pub use effects::RegisterList;
pub use errata::{Erratum, Standing};
pub use gpu::{Gpu, GpuError, Setting, each_feature};
pub use immediates::{CombinedWait, Delay, DelayAlu, Depctr, HwReg, Message, Waitcnt};
pub use inst::Inst;
pub use modifiers::{Extension, Modifiers, SdwaSelect, SdwaUnused};
pub use operand::{InlineFloat, Operand, OperandType, Registers, Special};
pub use planish_asm_syntax::ParseError;
pub use processor::{Family, Feature, Processor};
pub use shrink::{commuted, shrink};
pub use signature::{Accepts, Flags, Format, OperandInfo, Role, Unit};
pub use syntax::{Line, Listing, SymbolUse, parse, parse_in_file};
pub use tables::Opcode;
pub use verify::{VerifyError, verify, verify_compiled};
