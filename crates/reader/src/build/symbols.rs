//! Rules for the symbols of a module.

use planish_ir::{DataAddress, Error, Initializer, Linkage, Module, Param, Position, Result, Symbol, SymbolId};
use planish_ir::{SymbolKind, Type, Value, Variable, Visibility, rules};

use super::{Builder, Data};
use crate::MAX_NESTING;

/// An external symbol with no properties. Its kind is still to be set.
pub fn plain_symbol(id: SymbolId, position: Position) -> Symbol {
    Symbol {
        name: Box::default(),
        position,
        linkage: Linkage::External,
        visibility: Visibility::Default,
        dso_local: false,
        unnamed_address: false,
        thread_local: None,
        comdat: None,
        address_space: 0,
        align: None,
        section: None,
        associated: Default::default(),
        kind: SymbolKind::IndirectFunction { resolver: id },
    }
}

/// The name in the object file. A leading byte of 1 asks for no mangling, and ELF has none.
pub fn object_name(name: &[u8]) -> Box<[u8]> {
    name.strip_prefix(b"\x01").unwrap_or(name).into()
}

/// The name of a symbol that has only a number.
pub fn unnamed(number: u32) -> Box<[u8]> {
    format!("__unnamed_{}", u64::from(number) + 1).into_bytes().into()
}

/// Draws what follows from each symbol's linkage, and checks what one says of another, now that all are known.
pub fn finalize(module: &mut Module) -> Result<()> {
    for symbol in module.symbols.values_mut() {
        symbol.dso_local |= symbol.linkage.is_local() || symbol.visibility != Visibility::Default;
    }
    module.forbids_calls = module.attributes.iter().any(|(_, attributes)| rules::forbids_calls(attributes));
    for symbol in module.symbols.values() {
        fault_of(module, symbol).map_or(Ok(()), |fault| Err(Error::new(symbol.position, fault)))?;
    }
    let target = |id: &SymbolId| match module.symbols[*id].kind {
        SymbolKind::Alias { target, .. } => Some(target),
        _ => None,
    };
    let is_endless = |&id: &SymbolId| std::iter::successors(Some(id), target).nth(MAX_NESTING as usize).is_some();
    module.symbols.keys().find(is_endless).map_or(Ok(()), |id| {
        let message = format!("this alias leads to itself, or through more than {MAX_NESTING} others");
        Err(Error::new(module.symbols[id].position, message))
    })
}

fn fault_of(module: &Module, symbol: &Symbol) -> Option<&'static str> {
    let space = |id: SymbolId| module.symbols[id].address_space;
    let width = |space: u32| module.layout.bits(Type::pointer(space));
    let is_misplaced = |(id, block): (SymbolId, Option<u32>)| block.is_some() && space(id) != 0;
    let has_misplaced_block =
        |to: &DataAddress| is_misplaced((to.symbol, to.block)) || to.relative_to.is_some_and(is_misplaced);
    let may_be_declared = matches!(symbol.linkage, Linkage::External | Linkage::ExternWeak | Linkage::Appending);
    Some(match &symbol.kind {
        _ if symbol.linkage == Linkage::ExternWeak && symbol.is_defined() => "only a declaration can be 'extern_weak'",
        SymbolKind::Variable(_) if !symbol.is_defined() && !may_be_declared => {
            "a variable with this linkage needs an initial value"
        }
        SymbolKind::Variable(Variable { initializer: Initializer::Data { addresses, .. }, .. })
            if addresses.iter().any(has_misplaced_block) =>
        {
            "the address of a block must be in address space 0"
        }
        SymbolKind::Function(prototype) if prototype.personality.is_some_and(|id| space(id) != 0) => {
            "a personality must be in address space 0"
        }
        &SymbolKind::IndirectFunction { resolver } if space(resolver) | symbol.address_space != 0 => {
            "an ifunc and its resolver must be in address space 0"
        }
        &SymbolKind::Alias { target, .. } if width(space(target)) != width(symbol.address_space) => {
            "an alias must have an address as wide as that of its target"
        }
        _ => return None,
    })
}

impl Builder<'_> {
    #[inline]
    pub fn symbol_address(&mut self, symbol: SymbolId, ty: Type, at: Position) -> Result<Value> {
        // The module has no symbols yet while initial data is read. The reader checks those uses later.
        let own = self.module.symbols.get(symbol).map_or(ty, |symbol| Type::pointer(symbol.address_space));
        let value = self.func.global(own, symbol);
        self.expect_type(value, ty, at).map(|()| value)
    }

    /// The symbol and the offset, if a constant is their sum.
    pub fn as_symbol(&self, value: Value) -> Result<Option<(SymbolId, i64)>> {
        let (ty, mut data) = (self.type_of(value), Data::new(false));
        if ty.is_pointer() && !ty.is_vector() {
            self.store_constant(&mut data, 0, value)?;
        }
        Ok(match data.into() {
            Initializer::Data { addresses, .. } if let [address] = addresses[..] => {
                ((address.block, address.relative_to) == (None, None)).then_some((address.symbol, address.addend))
            }
            _ => None,
        })
    }

    /// Checks the types of a function that is no intrinsic.
    pub fn check_prototype(&self, result: &Param, params: &[Param], at: Position) -> Result<()> {
        let is_value = |param: &Param| self.module.types.is_sized(param.ty);
        match params.iter().all(is_value) && (result.ty == Type::VOID || is_value(result)) {
            true => Ok(()),
            false => Err(Error::new(at, "only an intrinsic can take or return a token or metadata")),
        }
    }
}
