//! The module's symbols in the object: their names and linkage, and which of them it defines.

use std::borrow::Cow;

use cranelift_entity::EntityRef;
use planish_ir::{self as ir, Error, Initializer, Linkage, Result, SymbolId, SymbolKind, Variable, Visibility};

use crate::section::{Group, SectionKey};
use crate::symbol::{Binding, Place, Symbol};
use crate::{Object, SectionKind, SymbolRef, SymbolType};

fn binding(linkage: Linkage) -> Binding {
    use Linkage::*;
    match linkage {
        Private | Internal => Binding::Local,
        External | AvailableExternally | Appending => Binding::Global,
        LinkOnce | LinkOnceOdr | Weak | WeakOdr | Common | ExternWeak => Binding::Weak,
    }
}

/// Whether other objects may rely on a definition of this symbol.
fn is_exported(symbol: &ir::Symbol) -> bool {
    binding(symbol.linkage) != Binding::Local && !matches!(symbol.linkage, Linkage::AvailableExternally)
}

impl<'a> Object<'a> {
    /// The name that a symbol of the module has in the object.
    pub fn name_of(module: &ir::Module, id: SymbolId) -> Cow<'_, [u8]> {
        match &*module.symbols[id].name {
            [] | [1] => format!("__unnamed_{}", id.index()).into_bytes().into(),
            // A leading byte 1 asks that the rest be used as it is.
            [1, name @ ..] | name => name.into(),
        }
    }

    /// The object's symbol for one of the module's. It is undefined until something is appended under it.
    pub fn symbol(&mut self, id: SymbolId) -> SymbolRef {
        if let Some(symbol) = self.symbol_of[id].expand() {
            return symbol;
        }
        let source = &self.module.symbols[id];
        let ty = match source.kind {
            _ if source.thread_local.is_some() && self.linking.is_hosted => SymbolType::ThreadLocal,
            SymbolKind::Variable(_) => SymbolType::Object,
            SymbolKind::IndirectFunction { .. } => SymbolType::Indirect,
            _ => SymbolType::Function,
        };
        let symbol = self.symbols.push(Symbol {
            visibility: source.visibility,
            is_temporary: source.linkage == Linkage::Private && self.linking.is_hosted,
            source: Some(id),
            ..Symbol::new(Self::name_of(self.module, id), binding(source.linkage), ty)
        });
        self.symbol_of[id] = symbol.into();
        symbol
    }

    pub(crate) fn module_symbol(&mut self, name: &[u8]) -> Option<SymbolId> {
        if self.module_names.is_empty() {
            self.module_names.extend(self.module.symbols.keys().map(|id| (Self::name_of(self.module, id), id)));
        }
        self.module_names.get(name).copied()
    }

    /// The symbol of this name: the module's if it has one, and otherwise one that starts undefined.
    pub fn named(&mut self, name: &[u8]) -> SymbolRef {
        if let Some(id) = self.module_symbol(name) {
            return self.symbol(id);
        }
        self.other_names.get(name).copied().unwrap_or_else(|| {
            let symbol = self.symbols.push(Symbol::new(name.to_vec(), Binding::Global, SymbolType::Untyped));
            self.other_names.insert(name.into(), symbol);
            symbol
        })
    }

    /// A hidden word of this name that holds a symbol's address. The linker keeps one for all the objects that have it.
    pub fn shared_pointer(&mut self, name: &[u8], target: SymbolRef) -> Result<SymbolRef> {
        let symbol = self.named(name);
        let pointer = &mut self.symbols[symbol];
        if pointer.place.is_none() {
            (pointer.binding, pointer.visibility, pointer.ty) = (Binding::Weak, Visibility::Hidden, SymbolType::Object);
            let group = Some(Group { name: name.to_vec().into(), deduplicate: true });
            let key = SectionKey::new([b".data.", name].concat(), group);
            let section = self.section(key, SectionKind::Data, self.position_of(target))?;
            self.append_pointer(section, Some(symbol), target)?;
        }
        Ok(symbol)
    }

    /// Defines the variables and aliases that are exported or referred to. Call it once, after the code is appended.
    /// `in_memory` says whether an address space is one that a loader fills.
    pub fn define_globals(&mut self, in_memory: impl Fn(u32) -> bool) -> Result<()> {
        let module = self.module;
        let mut retained = Vec::new();
        for (id, symbol) in &module.symbols {
            match &symbol.kind {
                SymbolKind::Function(_) | SymbolKind::Variable(Variable { initializer: Initializer::External, .. }) => {
                }
                SymbolKind::Variable(variable) if is_special(symbol) => {
                    self.obey(symbol, variable, &in_memory, &mut retained)?
                }
                _ if is_exported(symbol) && in_memory(symbol.address_space) => _ = self.symbol(id),
                _ => {}
            }
        }
        // A definition may refer to more symbols, which the list gains at its end.
        let mut next = 0;
        while next < self.symbols.len() {
            let symbol = SymbolRef::new(next);
            next += 1;
            let Some(id) = self.symbols[symbol].source else { continue };
            let source = &module.symbols[id];
            match source.kind {
                _ if !in_memory(source.address_space) => {
                    return Err(Error::unsupported(source.position, "storing this variable's address in another"));
                }
                SymbolKind::Function(_) => {}
                SymbolKind::Variable(ref variable) => self.define_variable(id, variable)?,
                SymbolKind::Alias { target, offset } => {
                    self.symbols[symbol].alias_of = Some((self.symbol(target), offset))
                }
                SymbolKind::IndirectFunction { resolver } if self.linking.is_hosted => {
                    self.symbols[symbol].alias_of = Some((self.symbol(resolver), 0));
                }
                SymbolKind::IndirectFunction { .. } => return Err(Error::unsupported(source.position, "an ifunc")),
            }
        }
        self.symbols.keys().try_for_each(|symbol| self.resolve_alias(symbol))?;
        for place in retained.into_iter().filter_map(|symbol| self.symbols[symbol].place) {
            let section = &mut self.sections[place.section];
            section.extra.is_retained |=
                section.key.owner.is_some() || *section.key.name != *section.kind.default_name().as_bytes();
        }
        Ok(())
    }

    /// Acts on a list for the compiler, such as `llvm.used`.
    fn obey(
        &mut self,
        symbol: &ir::Symbol,
        variable: &Variable,
        in_memory: impl Fn(u32) -> bool,
        retained: &mut Vec<SymbolRef>,
    ) -> Result<()> {
        let Initializer::Data { bytes, addresses } = &variable.initializer else { return Ok(()) };
        let module = self.module;
        let symbols =
            addresses.iter().map(|address| address.symbol).filter(|&id| in_memory(module.symbols[id].address_space));
        match &*symbol.name {
            _ if addresses.is_empty() => {}
            b"llvm.global_ctors" | b"llvm.global_dtors" if !self.linking.is_hosted => {
                return Err(Error::unsupported(symbol.position, "a global constructor or destructor"));
            }
            b"llvm.global_ctors" => self.define_constructors(SectionKind::Constructors, bytes, addresses)?,
            b"llvm.global_dtors" => self.define_constructors(SectionKind::Destructors, bytes, addresses)?,
            b"llvm.used" if self.linking.is_hosted => retained.extend(symbols.map(|id| self.symbol(id))),
            b"llvm.used" | b"llvm.compiler.used" => symbols.for_each(|id| _ = self.symbol(id)),
            _ => {}
        }
        Ok(())
    }

    /// Gives an alias the place of what it names, and checks that the symbol can be written.
    fn resolve_alias(&mut self, symbol: SymbolRef) -> Result<()> {
        let position = self.position_of(symbol);
        if self.symbols[symbol].name.contains(&0) {
            return Err(Error::new(position, "a symbol's name cannot hold a NUL"));
        }
        let Some((mut target, mut offset)) = self.symbols[symbol].alias_of else { return Ok(()) };
        let mut is_indirect = self.symbols[symbol].ty == SymbolType::Indirect;
        for _ in 0..self.symbols.len() {
            is_indirect |= self.symbols[target].ty == SymbolType::Indirect;
            let Some((next, further)) = self.symbols[target].alias_of else { break };
            (target, offset) = (next, offset.wrapping_add(further));
        }
        let Symbol { place: Some(place), ty, .. } = self.symbols[target] else {
            return Err(Error::new(position, "an alias must name something that the module defines"));
        };
        let alias = &mut self.symbols[symbol];
        // A label takes nothing from what it lies in. Another name for a whole function or variable does.
        let (ty, size) = match alias.declared {
            Some(declared) if offset != 0 || ty == SymbolType::Untyped => (alias.ty, declared.size.unwrap_or(0)),
            _ => (ty, place.size.saturating_sub(offset.unsigned_abs())),
        };
        alias.place = Some(Place { offset: place.offset.wrapping_add_signed(offset), size, ..place });
        (alias.ty, alias.alias_of) = (if is_indirect { SymbolType::Indirect } else { ty }, Some((target, offset)));
        Ok(())
    }
}

/// Whether the symbol is a list for the compiler rather than data.
fn is_special(symbol: &ir::Symbol) -> bool {
    symbol.name.starts_with(b"llvm.") || symbol.section.as_deref() == Some("llvm.metadata")
}
