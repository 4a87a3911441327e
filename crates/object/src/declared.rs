//! Symbols that assembly in the module defines or speaks of.

use planish_ir::{Error, Linkage, Result};

use crate::{Binding, Declaration, Object, SymbolRef, SymbolType};

/// The value that assembly gives a symbol.
#[derive(Clone, Copy)]
pub enum Definition {
    /// A distance from another symbol.
    Address((SymbolRef, i64)),
    Number(i64),
}

impl Object<'_> {
    /// Whether it has a definition, or will get one from the module.
    fn is_defined(&self, symbol: SymbolRef) -> bool {
        let source = self.symbols[symbol].source.map(|id| &self.module.symbols[id]);
        let is_in_module = source.is_some_and(|it| it.linkage != Linkage::AvailableExternally && it.is_defined());
        is_in_module || self.symbols[symbol].alias_of.is_some() || self.symbols[symbol].number.is_some()
    }

    /// Applies a declaration. With a value, it also defines the symbol.
    pub fn declare(&mut self, key: SymbolRef, declaration: Declaration, value: Option<Definition>) -> Result<()> {
        if value.is_some() && self.is_defined(key) {
            let name = String::from_utf8_lossy(&self.symbols[key].name);
            let message = format!("assembly defines '{name}', which is defined already");
            return Err(Error::new(self.position_of(key), message));
        }
        let symbol = &mut self.symbols[key];
        let earlier = symbol.declared.unwrap_or_default();
        let (binding, ty) = (declaration.binding.or(earlier.binding), declaration.ty.or(earlier.ty));
        if let Some(value) = value {
            match value {
                Definition::Address(address) => symbol.alias_of = Some(address),
                Definition::Number(number) => symbol.number = Some(number),
            }
            symbol.binding = Binding::Local;
            symbol.is_temporary = binding.is_none() && symbol.name.starts_with(b".L") && symbol.number.is_none();
            symbol.ty = if symbol.ty == SymbolType::ThreadLocal { symbol.ty } else { SymbolType::Untyped };
        }
        symbol.binding = binding.unwrap_or(symbol.binding);
        symbol.visibility = declaration.visibility.unwrap_or(symbol.visibility);
        symbol.ty = ty.unwrap_or(symbol.ty);
        if value.is_some() || symbol.source.is_none() || symbol.declared.is_some() {
            symbol.declared = Some(Declaration { binding, ty, size: declaration.size.or(earlier.size), ..declaration });
        }
        Ok(())
    }

    /// Gives a definition a second name, with `@` and a version in it, or has references ask for that name.
    pub fn add_version(&mut self, symbol: SymbolRef, name: &[u8]) {
        if !self.is_defined(symbol) {
            self.symbols[symbol].name = name.to_vec().into();
            return;
        }
        let (versioned, binding) = (self.named(name), self.symbols[symbol].binding);
        (self.symbols[versioned].alias_of, self.symbols[versioned].binding) = (Some((symbol, 0)), binding);
    }
}
