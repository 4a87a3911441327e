//! Symbols, and the relocations that refer to them.

use std::borrow::Cow;

use cranelift_entity::entity_impl;
use planish_ir::{SymbolId, Visibility};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SymbolRef(u32);
entity_impl!(SymbolRef);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationKind {
    Absolute32,
    Absolute64,
    /// The distance from the relocated bytes.
    Relative32,
    Relative64,
    /// The halves of such a distance.
    RelativeLow,
    RelativeHigh,
    /// The halves of the distance to the symbol's entry in the global offset table.
    GotLow,
    GotHigh,
    /// The load address plus the addend. Only a shared object has it.
    Rebase,
    /// In an instruction, by the target's ELF number.
    Numbered(u16),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u64,
    pub kind: RelocationKind,
    pub symbol: SymbolRef,
    pub addend: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolType {
    Untyped,
    Function,
    Object,
    ThreadLocal,
    /// Its place is that of a function that gives the address.
    Indirect,
    Section,
}

/// What directives say of a symbol.
#[derive(Clone, Copy, Default)]
pub struct Declaration {
    pub binding: Option<Binding>,
    pub visibility: Option<Visibility>,
    pub ty: Option<SymbolType>,
    pub size: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binding {
    Local,
    Global,
    Weak,
}

#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub section: usize,
    pub offset: u64,
    pub size: u64,
}

pub(crate) struct Symbol<'a> {
    pub name: Cow<'a, [u8]>,
    pub binding: Binding,
    pub visibility: Visibility,
    pub ty: SymbolType,
    /// None if another object defines it.
    pub place: Option<Place>,
    /// The symbol that it is another name for, and how far into that it points.
    pub alias_of: Option<(SymbolRef, i64)>,
    /// The size and alignment of zeros that the linker provides.
    pub common: Option<(u64, u64)>,
    /// Its value, if that is no address.
    pub number: Option<i64>,
    /// It stays out of the symbol table, unless a relocation cannot do with its section and offset.
    pub is_temporary: bool,
    /// What it stands for in the module, or goes with.
    pub source: Option<SymbolId>,
    /// What assembly says of a symbol of its own.
    pub declared: Option<Declaration>,
}

impl<'a> Symbol<'a> {
    pub fn new(name: impl Into<Cow<'a, [u8]>>, binding: Binding, ty: SymbolType) -> Self {
        let (place, alias_of, common, number, is_temporary, source, declared) = Default::default();
        let (name, visibility) = (name.into(), Visibility::Default);
        Symbol { name, binding, visibility, ty, place, alias_of, common, number, is_temporary, source, declared }
    }
}
