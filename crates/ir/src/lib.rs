//! The SSA IR of planish, with its verifier, printer and graph analyses.
//!
//! A [`Module`] holds what functions share and is read-only once built. A [`Function`] is flat arrays indexed by
//! 32-bit ids and owns its constants, so a body can be read, compiled and dropped on any thread.

mod access;
mod alias_tag;
mod attributes;
mod compound;
pub mod debug;
mod error;
mod function;
pub mod graph;
mod id_table;
mod intrinsic;
mod keyword;
mod layout;
mod locator;
mod module;
mod node;
mod opencl;
mod print;
mod request;
pub mod rules;
mod symbol;
mod types;
pub mod union_find;
mod verify;

pub use access::{Access, ArrayKind, Ordering, Scope};
pub use alias_tag::AliasTag;
pub use attributes::*;
pub use compound::{Compound, LargestArrays, Types};
pub use error::{Error, Position, Result};
pub use function::{Block, BlockData, CallInfo, Edge, Function, Inherited, InlineAsm, TailCall, Unroll};
pub use id_table::{Digest, IdTable};
pub use intrinsic::{Class as IntrinsicClass, Effects, Image, ImageArguments, Intrinsic};
pub use keyword::Keyword;
pub use layout::{Layout, PointerLayout};
pub use locator::Locator;
pub use module::{Bodies, Module};
pub use node::{AtomicOp, Flags, FloatPredicate, IntPredicate, Node, Op, Value};
pub use opencl::OpenCl;
pub use print::{print_function, print_module, print_module_with};
pub use symbol::*;
pub use types::{Kind, Type};
pub use verify::{Verifier, verify};
