//! Fills in the values that had to wait for the end of the text, or leaves a relocation for them.

use std::ops::RangeInclusive;

use planish_asm_syntax::Result;
use planish_object::RelocationKind;

use crate::assembler::{ANY, Assembler, Fixup, Scope, Target, Use};
use crate::source::fault;
use crate::symbols::{Place, SymbolId, Value};
use crate::unit::{Base, Relocation};

const NO_RELOCATION: &str = "no relocation gives this expression";

/// The numbers that fit so many bytes, with or without a sign.
pub fn fitting(size: usize) -> RangeInclusive<i64> {
    if size == 8 { ANY } else { -1 << (8 * size - 1)..=(1 << (8 * size)) - 1 }
}

/// The bytes of a number that must fit so many.
pub fn narrow(number: i64, size: usize) -> Result<[u8; 8]> {
    match fitting(size).contains(&number) {
        true => Ok(number.to_le_bytes()),
        false => Err(fault(format!("{number} does not fit {} bits", 8 * size))),
    }
}

impl<T: Target> Assembler<'_, T> {
    pub(crate) fn resolve_fixups(&mut self) -> Result<()> {
        for Fixup { place, used, value, at } in std::mem::take(&mut self.fixups) {
            self.at = at;
            let place = self.sections.final_place(place);
            match used {
                Use::Data(size) => self.fix_data(place, size, value)?,
                Use::Target(fixup) => T::fix(self, fixup, place, value)?,
            }
        }
        Ok(())
    }

    fn fix_data(&mut self, place: Place, size: usize, value: Value) -> Result<()> {
        let resolved = self.symbols.resolve(value)?;
        if let Some(number) = resolved.constant() {
            return self.patch(place, number, size);
        }
        if self.scope == Scope::Statement && place.fragment == 0 {
            return Err(fault("an address as data among a function's instructions is not supported"));
        }
        let (absolute, relative) = match size {
            4 => (RelocationKind::Absolute32, RelocationKind::Relative32),
            8 => (RelocationKind::Absolute64, RelocationKind::Relative64),
            _ => return Err(fault(format!("an address does not fit {} bits", 8 * size))),
        };
        let Some(minus) = resolved.minus else { return self.relocate(place, absolute, value, false) };
        // Less a label of this section, it is a distance from here.
        let from = self.symbols.place(Value::of(minus, 0)).filter(|from| from.0 == place.fragment);
        let (_, from) = from.ok_or_else(|| fault(NO_RELOCATION))?;
        let number = resolved.number.wrapping_add(i64::from(place.offset) - from);
        let (base, addend) = self.base(Value { number, minus: None, ..resolved })?;
        self.sections.at(place).relocations.push(Relocation { offset: place.offset, kind: relative, base, addend });
        Ok(())
    }

    /// Writes a number that must fit so many bytes.
    pub fn patch(&mut self, place: Place, number: i64, size: usize) -> Result<()> {
        self.sections.at(place).bytes[place.offset as usize..][..size].copy_from_slice(&narrow(number, size)?[..size]);
        Ok(())
    }

    /// The symbol that an address is written in terms of, and the distance from it.
    fn written_symbol(&mut self, value: Value) -> Result<Option<(SymbolId, i64)>> {
        let resolved = self.symbols.resolve(value)?;
        let is_named = |&id: &SymbolId| self.symbols[id].rank.is_some() && resolved.plus.is_some();
        let named = |value: Value| Some((value.plus.filter(is_named).filter(|_| value.minus.is_none())?, value.number));
        Ok(named(value).or_else(|| named(resolved)))
    }

    /// Whether another object's definition may take the place of what an address names.
    pub fn is_preemptible(&mut self, value: Value) -> Result<bool> {
        Ok(self.written_symbol(value)?.is_some_and(|(id, _)| self.symbols[id].is_exported()))
    }

    /// Leaves an address to the linker. `needs_symbol` is for a table that goes by symbols, such as the GOT.
    pub fn relocate(&mut self, place: Place, kind: RelocationKind, value: Value, needs_symbol: bool) -> Result<()> {
        let resolved = self.symbols.resolve(value)?;
        let by_section = self.base(resolved)?;
        let (base, addend) = match self.written_symbol(value)? {
            Some((id, addend)) if needs_symbol || self.symbols[id].is_exported() => {
                (Base::Symbol(id.0 as usize), addend)
            }
            _ => by_section,
        };
        self.sections.at(place).relocations.push(Relocation { offset: place.offset, kind, base, addend });
        Ok(())
    }

    /// A resolved address, as a distance from a section or from a symbol that is defined elsewhere.
    pub(crate) fn base(&self, value: Value) -> Result<(Base, i64)> {
        let id = value.plus.filter(|_| value.minus.is_none()).ok_or_else(|| fault(NO_RELOCATION))?;
        let symbol = &self.symbols[id];
        match self.symbols.place(value) {
            Some((fragment, offset)) => Ok((Base::Section(self.sections.number(fragment)), offset)),
            None if symbol.rank.is_none() || self.scope.is_closed() && symbol.is_temporary() => {
                Err(fault(format!("'{}' is never defined", symbol.name)))
            }
            None => Ok((Base::Symbol(id.0 as usize), value.number)),
        }
    }
}
