//! The SSA IR of planish, with its verifier, printer and graph analyses.
//!
//! A [`Module`] holds what functions share and is read-only once built. A [`Function`] is flat arrays indexed by
//! 32-bit ids and owns its constants, so a body can be read, compiled and dropped on any thread.

mod access;
pub mod debug;
mod error;
mod function;
pub mod graph;
mod id_table;
mod intrinsic;
mod keyword;
mod layout;
mod module;
mod node;
mod opencl;
mod print;
pub mod rules;
mod types;
mod verify;

pub use access::{Access, ArrayKind, Ordering, Scope};
pub use error::{Error, Position, Result};
pub use function::{Block, BlockData, CallInfo, Edge, Function, InlineAsm, TailCall};
pub use id_table::{Digest, IdTable};
pub use intrinsic::{Effects, Image, ImageArguments, Intrinsic};
pub use keyword::Keyword;
pub use layout::{Layout, PointerLayout};
pub use module::*;
pub use node::{AtomicOp, Flags, FloatPredicate, IntPredicate, Node, Op, Value};
pub use opencl::OpenCl;
pub use print::{print_function, print_module, print_module_with};
pub use types::{Compound, Kind, LargestArrays, Type, Types};
pub use verify::{Verifier, verify};
