//! What the functions of a module share: symbols, their attributes and initial data, and types.

use std::ops::Index;
use std::sync::OnceLock;

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};

use crate::rules::Unheeded;
use crate::{Function, Layout, OpenCl, Position, Result, Type, Types, Value, debug};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SymbolId(u32);
entity_impl!(SymbolId, "@");

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct AttributesId(u32);
entity_impl!(AttributesId, "#");

impl AttributesId {
    /// The empty set.
    pub const NONE: AttributesId = AttributesId(0);
}

#[derive(Default)]
pub struct Module {
    pub triple: String,
    /// The string that `layout` came from.
    pub data_layout: String,
    pub layout: Layout,
    pub types: Types,
    pub symbols: PrimaryMap<SymbolId, Symbol>,
    pub attributes: AttributeSets,
    /// The module flags whose values are integers.
    pub flags: Vec<(String, u64)>,
    /// The other module flags. One whose value is a node has an empty string.
    pub text_flags: Vec<(String, String)>,
    /// `!opencl.ocl.version`
    pub opencl_version: Option<[u32; 2]>,
    /// Top-level assembly.
    pub asm: Vec<u8>,
    /// It has a compile unit, so a [`Locator`](debug::Locator) may have something to say.
    pub has_debug_info: bool,
    /// Something was linked into it.
    pub has_libraries: bool,
    /// Some function [forbids calls](crate::rules::forbids_calls).
    pub forbids_calls: bool,
    pub inlined: debug::InlinedPositions,
    pub unheeded: Unheeded,
}

/// Where a module's function bodies come from. They are read when they are needed, on any thread.
pub trait Bodies: Sync {
    /// Replaces the content of `func` with the verified body of a defined function.
    fn read(&self, module: &Module, symbol: SymbolId, func: &mut Function) -> Result<()>;

    /// What a [`Locator`](debug::Locator) reads from.
    fn metadata(&self) -> Option<Box<dyn debug::Metadata + '_>> {
        None
    }
}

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

/// A calling convention, by LLVM's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Convention(pub u16);

impl Convention {
    pub const C: Convention = Convention(0);
    pub const FAST: Convention = Convention(8);
    pub const KERNEL: Convention = Convention(91);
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ParamAttributes {
    pub flags: ParamFlags,
    pub align: Option<u32>,
    /// `alignstack`: its alignment if it is passed on the stack.
    pub stack_align: Option<u32>,
    /// The type that `byval`, `byref`, `sret` or `elementtype` names.
    pub pointee: Option<Type>,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct ParamFlags: u16 {
        const ZERO_EXTEND = 1 << 0;
        const SIGN_EXTEND = 1 << 1;
        const IN_REGISTER = 1 << 2;
        const BY_VALUE = 1 << 3;
        const BY_REFERENCE = 1 << 4;
        const STRUCT_RETURN = 1 << 5;
        const NO_ALIAS = 1 << 6;
        const READ_ONLY = 1 << 7;
        const WRITE_ONLY = 1 << 8;
        const NON_NULL = 1 << 9;
        /// An operand of inline assembly that points to its `pointee`.
        const ELEMENT_TYPE = 1 << 10;
    }
}

impl ParamFlags {
    /// Whether one of these flags comes with a `pointee`.
    pub fn names_pointee(self) -> bool {
        self.intersects(Self::BY_VALUE | Self::BY_REFERENCE | Self::STRUCT_RETURN | Self::ELEMENT_TYPE)
    }
}

/// Every set of attributes in a module. Bodies read on other threads may add to it, so ids never reach the output.
pub struct AttributeSets(boxcar::Vec<Attributes>);

impl Default for AttributeSets {
    fn default() -> Self {
        AttributeSets(boxcar::vec![Attributes::default()])
    }
}

impl AttributeSets {
    pub fn push(&self, attributes: Attributes) -> AttributesId {
        AttributesId::new(self.0.push(attributes))
    }

    pub fn count(&self) -> usize {
        self.0.count()
    }

    pub fn iter(&self) -> impl Iterator<Item = (AttributesId, &Attributes)> {
        self.0.iter().map(|(index, attributes)| (AttributesId::new(index), attributes))
    }
}

impl Index<AttributesId> for AttributeSets {
    type Output = Attributes;

    fn index(&self, id: AttributesId) -> &Attributes {
        &self.0[id.index()]
    }
}

/// The attributes of a function, a call or a variable.
#[derive(Clone, Debug, Default)]
pub struct Attributes {
    pub flags: FunctionFlags,
    /// `alignstack`: what the function aligns its stack pointer to.
    pub stack_align: Option<u32>,
    /// The `"key"="value"` ones.
    pub strings: Vec<(Box<str>, Box<str>)>,
}

impl Attributes {
    pub fn is_empty(&self) -> bool {
        self.flags.is_empty() && self.stack_align.is_none() && self.strings.is_empty()
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.strings.iter().rfind(|(name, _)| &**name == key).map(|(_, value)| &**value)
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct FunctionFlags: u32 {
        const ALWAYS_INLINE = 1 << 0;
        const NO_INLINE = 1 << 1;
        const CONVERGENT = 1 << 2;
        const NO_RETURN = 1 << 3;
        const NO_UNWIND = 1 << 4;
        const NO_RECURSE = 1 << 5;
        const COLD = 1 << 6;
        const RETURNS_TWICE = 1 << 7;
        const OPTIMIZE_NONE = 1 << 8;
        const NO_READS = 1 << 9;
        const NO_WRITES = 1 << 10;
        const NAKED = 1 << 11;
        const OPTIMIZE_SIZE = 1 << 12;
        const MINIMIZE_SIZE = 1 << 13;
        const UNWIND_TABLE = 1 << 14;
        const STRICT_FLOATS = 1 << 15;
        const NO_DUPLICATE = 1 << 16;
        const NO_BUILTIN = 1 << 17;
        const WILL_RETURN = 1 << 18;
        const NULL_IS_VALID = 1 << 19;
        const NO_IMPLICIT_FLOAT = 1 << 20;
        const STACK_PROTECT = 1 << 21;
        const STACK_PROTECT_STRONG = 1 << 22;
        const STACK_PROTECT_ALWAYS = 1 << 23;
        const NON_LAZY_BIND = 1 << 24;
    }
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

impl Module {
    /// The value of a module flag that is an integer.
    pub fn flag(&self, name: &str) -> Option<u64> {
        self.flags.iter().find(|(known, _)| known == name).map(|&(_, value)| value)
    }

    pub fn prototype(&self, symbol: SymbolId) -> Option<&Prototype> {
        match &self.symbols[symbol].kind {
            SymbolKind::Function(prototype) => Some(prototype),
            _ => None,
        }
    }

    /// The prototype of a function that has a body.
    pub fn definition(&self, symbol: SymbolId) -> Option<&Prototype> {
        self.prototype(symbol).filter(|prototype| prototype.is_defined)
    }

    /// Each function that has a body.
    pub fn definitions(&self) -> impl Iterator<Item = (&Symbol, &Prototype)> {
        self.symbols.iter().filter_map(|(id, symbol)| Some((symbol, self.definition(id)?)))
    }

    /// The flags of a call, with those of its callee if that is known.
    pub fn call_flags(&self, func: &Function, call: Value) -> FunctionFlags {
        let callee = func[func.args(call)[0]].symbol().and_then(|symbol| self.prototype(symbol));
        let own = self.attributes[func.calls[func[call].data as usize].attributes].flags;
        callee.map_or(own, |callee| own | self.attributes[callee.attributes].flags)
    }

    /// The type and offset of each member of a struct or an array.
    pub fn members(&self, ty: Type) -> impl Iterator<Item = (Type, u64)> {
        (0..).map_while(move |index| self.types.member(ty, index, &self.layout))
    }

    pub fn size_of(&self, ty: Type) -> u64 {
        self.types.size(ty, &self.layout)
    }

    pub fn align_of(&self, ty: Type) -> u64 {
        self.types.align(ty, &self.layout)
    }
}
