//! Functions and variables as a linker sees them: names, linkage, prototypes and initial data.

use std::sync::OnceLock;

use cranelift_entity::entity_impl;

use crate::{AttributesId, Convention, OpenCl, ParamAttributes, Position, Type};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SymbolId(u32);
entity_impl!(SymbolId, "@");

#[derive(Clone, Debug)]
pub struct Symbol {
    pub name: Box<[u8]>,
    pub position: Position,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub dso_local: bool,
    /// Nothing compares its address, so it may share one with an equal symbol.
    pub unnamed_address: bool,
    pub thread_local: Option<ThreadLocal>,
    pub comdat: Option<Comdat>,
    pub address_space: u32,
    pub align: Option<u64>,
    pub section: Option<Box<str>>,
    /// `!associated`: a linker keeps this symbol just if it keeps that one. Of a kernel, it is the variable through
    /// which a device enqueues it. Bitcode gives a function's only when the body is read.
    pub associated: OnceLock<SymbolId>,
    pub kind: SymbolKind,
}

impl Symbol {
    pub fn is_defined(&self) -> bool {
        match &self.kind {
            SymbolKind::Function(prototype) => prototype.is_defined,
            SymbolKind::Variable(variable) => !matches!(variable.initializer, Initializer::External),
            SymbolKind::Alias { .. } | SymbolKind::IndirectFunction { .. } => true,
        }
    }
}

#[derive(Clone, Debug)]
pub enum SymbolKind {
    Function(Prototype),
    Variable(Variable),
    Alias { target: SymbolId, offset: i64 },
    IndirectFunction { resolver: SymbolId },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    External,
    Private,
    Internal,
    AvailableExternally,
    LinkOnce,
    LinkOnceOdr,
    Weak,
    WeakOdr,
    Common,
    Appending,
    ExternWeak,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    Default,
    Hidden,
    Protected,
}

impl Linkage {
    /// Whether other modules cannot name the symbol.
    pub fn is_local(self) -> bool {
        matches!(self, Linkage::Private | Linkage::Internal)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThreadLocal {
    GeneralDynamic,
    LocalDynamic,
    InitialExec,
    LocalExec,
}

/// A group of symbols that the linker keeps or drops together.
#[derive(Clone, Debug)]
pub struct Comdat {
    pub name: Box<[u8]>,
    /// Whether only one of the groups with this name is kept.
    pub deduplicate: bool,
}

#[derive(Clone, Debug)]
pub struct Prototype {
    /// The function type. A direct call may have another.
    pub signature: Type,
    pub result: Param,
    pub params: Vec<Param>,
    pub variadic: bool,
    pub convention: Convention,
    pub attributes: AttributesId,
    pub is_defined: bool,
    pub personality: Option<SymbolId>,
    /// `!reqd_work_group_size`
    pub group_size: Option<[u32; 3]>,
    /// `!func_sanitize`: the two words that precede its code. Bitcode gives them only when the body is read.
    pub type_signature: OnceLock<[u32; 2]>,
    /// Of a kernel. Bitcode gives this too only when the body is read.
    pub opencl: OnceLock<Box<OpenCl>>,
}

#[derive(Clone, Debug)]
pub struct Param {
    pub ty: Type,
    pub attributes: ParamAttributes,
    /// Its name in the source, if it is a kernel's and has one. Bitcode gives it only when the body is read.
    pub name: OnceLock<Box<str>>,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub ty: Type,
    pub is_constant: bool,
    /// The host may replace the initial data, so a load of it cannot be folded.
    pub externally_initialized: bool,
    pub initializer: Initializer,
    pub attributes: AttributesId,
}

#[derive(Clone, Debug)]
pub enum Initializer {
    /// Defined in another module.
    External,
    Undefined,
    /// The leading bytes, with zeros to follow, and the addresses within them.
    Data {
        bytes: Vec<u8>,
        addresses: Vec<DataAddress>,
    },
}

/// A symbol's address, stored in a variable.
#[derive(Clone, Copy, Debug)]
pub struct DataAddress {
    pub offset: u64,
    pub size: u8,
    pub symbol: SymbolId,
    /// The address is of a block of that function: its index in `Function::address_taken`.
    pub block: Option<u32>,
    pub addend: i64,
    /// A symbol, or a block of it, whose address is subtracted.
    pub relative_to: Option<(SymbolId, Option<u32>)>,
}
