//! What the functions of a module share: symbols, their attributes and initial data, and types.

use cranelift_entity::PrimaryMap;

use crate::request::Warnings;
use crate::{
    AttributeSets, Function, FunctionFlags, Initializer, Layout, Prototype, Result, Symbol, SymbolId, SymbolKind,
};
use crate::{Type, Types, Value, debug};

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
    /// It has a compile unit, so a [`Locator`](crate::Locator) may have something to say.
    pub has_debug_info: bool,
    /// Something was linked into it.
    pub has_libraries: bool,
    /// Bodies are to be read with their [`AliasTag`](crate::AliasTag)s.
    pub keeps_alias_tags: bool,
    /// Some function [forbids calls](crate::rules::forbids_calls).
    pub forbids_calls: bool,
    pub inlined: debug::InlinedPositions,
    pub warnings: Warnings,
}

/// Where a module's function bodies come from. They are read when they are needed, on any thread.
pub trait Bodies: Sync {
    /// Replaces the content of `func` with the verified body of a defined function.
    fn read(&self, module: &Module, symbol: SymbolId, func: &mut Function) -> Result<()>;

    /// What a [`Locator`](crate::Locator) reads from.
    fn metadata(&self) -> Option<Box<dyn debug::Metadata + '_>> {
        None
    }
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

    /// The defined functions that must be compiled: those that data or an alias names, and those that may not be dropped.
    pub fn roots(&self, may_drop: impl Fn(&Symbol) -> bool) -> Vec<SymbolId> {
        let mut roots = Vec::new();
        for (id, symbol) in self.symbols.iter() {
            match &symbol.kind {
                SymbolKind::Function(_) => roots.extend((!may_drop(symbol)).then_some(id)),
                SymbolKind::Variable(variable) => {
                    if let Initializer::Data { addresses, .. } = &variable.initializer {
                        roots.extend(addresses.iter().map(|address| address.symbol));
                    }
                }
                SymbolKind::Alias { target, .. } | SymbolKind::IndirectFunction { resolver: target } => {
                    roots.push(*target)
                }
            }
        }
        roots.retain(|&symbol| self.definition(symbol).is_some());
        roots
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
