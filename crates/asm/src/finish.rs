//! The assembler's steps, from the statements to the unit.

use planish_asm_syntax::Result;

use crate::assembler::{Assembler, Prelude, Scope, Target};
use crate::source::{Error, fault};
use crate::symbols::{Definition, SymbolId, Value};
use crate::unit::{Base, Section, Symbol, Unit};

impl<T: Target> Assembler<'_, T> {
    /// Call it once.
    pub fn assemble(&mut self) -> std::result::Result<Unit<T::Inst>, Error> {
        self.steps().map_err(|error| self.locate(error))
    }

    /// What a module's assembly leaves, once it is assembled, for its statements of inline assembly.
    pub fn into_prelude(self) -> Prelude {
        let named = self.symbols.all.iter().filter(|symbol| symbol.rank.is_some() && symbol.is_defined());
        let names = named.map(|symbol| (symbol.name.clone(), self.symbols.constant(&symbol.name))).collect();
        Prelude { include_directories: self.prelude.include_directories.clone(), names, macros: self.macros }
    }

    fn steps(&mut self) -> Result<Unit<T::Inst>> {
        _ = self.run(self.source)?;
        T::end(self)?;
        if self.scope == Scope::Statement && self.sections.here().fragment != 0 {
            return Err(fault("inline assembly must end in the section that it starts in"));
        }
        self.lay_out()?;
        self.resolve_fixups()?;
        let lines = std::mem::take(&mut self.lines).finish(&self.sections);
        let mut sections = self.sections.take();
        let symbols = self.export(&mut sections)?;
        self.note_shared_names(sections.len());
        let (names, warnings) = (std::mem::take(&mut self.names), std::mem::take(&mut self.warnings));
        Ok(Unit { sections, symbols, names, warnings, lines })
    }

    fn lay_out(&mut self) -> Result<()> {
        self.sections.lay_out()?;
        for symbol in &mut self.symbols.all {
            if let Definition::Label(place) = &mut symbol.definition {
                *place = self.sections.final_place(*place);
            }
        }
        // A section's name, if nothing else has it, stands for the section's start.
        for (name, start) in self.sections.starts() {
            if let Some(id) = self.symbols.find(name).filter(|&id| !self.symbols[id].is_defined()) {
                (self.symbols[id].definition, self.symbols[id].rank) = (Definition::Label(start), None);
            }
        }
        Ok(())
    }

    /// The symbols that the object needs. Until here, a [`Base::Symbol`] counts among all symbols.
    fn export(&mut self, sections: &mut [Section<T::Inst>]) -> Result<Vec<Symbol>> {
        let mut is_relocated = vec![false; self.symbols.all.len()];
        for relocation in sections.iter().flat_map(|section| &section.relocations) {
            if let Base::Symbol(index) = relocation.base {
                is_relocated[index] = true;
            }
        }
        let all = (0..self.symbols.all.len() as u32).map(SymbolId);
        let mut listed: Vec<_> = all.filter(|&id| is_relocated[id.0 as usize] || self.is_listed(id)).collect();
        listed.sort_by_key(|&id| self.symbols[id].rank);
        let (mut symbols, mut numbers) = (Vec::new(), vec![None; is_relocated.len()]);
        for id in listed {
            let symbol = self.symbol(id)?;
            // The numbers that a statement names are its own.
            let is_number = matches!(symbol.value, Some((None, _))) && symbol.declaration.binding.is_none();
            if !(is_number && self.scope == Scope::Statement) {
                numbers[id.0 as usize] = Some(symbols.len());
                symbols.push(symbol);
            }
        }
        sections.iter_mut().for_each(|section| section.relocations.sort_by_key(|relocation| relocation.offset));
        let relocated = sections.iter_mut().flat_map(|it| &mut it.relocations).map(|relocation| &mut relocation.base);
        for base in relocated.chain(symbols.iter_mut().filter_map(|symbol| symbol.value.as_mut()?.0.as_mut())) {
            if let Base::Symbol(index) = base {
                let undefined = || fault(format!("'{}' is never defined", self.symbols.all[*index].name));
                *index = numbers[*index].ok_or_else(undefined)?;
            }
        }
        Ok(symbols)
    }

    /// Where only the text can use a name, it matters if it is declared or is a label that a debugger shows.
    fn is_listed(&self, id: SymbolId) -> bool {
        let symbol = &self.symbols[id];
        let is_declared = symbol.declaration.binding.is_some() || symbol.declaration.ty.is_some();
        let matters = !symbol.is_temporary() && (is_declared || matches!(symbol.definition, Definition::Label(_)));
        symbol.rank.is_some() && (matters || !self.scope.is_closed())
    }

    fn symbol(&mut self, id: SymbolId) -> Result<Symbol> {
        self.at = self.symbols[id].at;
        let size = self.symbols[id].size.map(|size| self.symbols.resolve_number(size)).transpose()?;
        let value = self.symbols.resolve(Value::of(id, 0))?;
        let value = match value.constant() {
            Some(number) => Some((None, number)),
            None if !self.symbols[id].is_defined() => None,
            None => self.base(value).map(|(base, offset)| Some((Some(base), offset)))?,
        };
        let symbol = &mut self.symbols[id];
        if symbol.name.is_empty() || symbol.name.contains('\0') {
            return Err(fault("a symbol's name cannot be empty, or hold a NUL"));
        }
        symbol.declaration.size = size.map(|size| size as u64);
        let (name, versions) = (symbol.name.clone(), std::mem::take(&mut symbol.versions));
        Ok(Symbol { name, value, declaration: symbol.declaration, versions })
    }

    fn note_shared_names(&mut self, sections: usize) {
        if self.scope != Scope::Statement {
            return;
        }
        let is_variable = |definition| matches!(definition, Definition::Variable(_));
        let variables = self.symbols.all.iter().filter(|it| it.rank.is_some() && is_variable(it.definition));
        self.names.assigned.extend(variables.map(|symbol| symbol.name.clone()));
        // An include guard only keeps a statement from repeating its own definitions, unless it fills a section too.
        let is_guard = |name: &String| {
            sections == 1 && self.symbols.find(name).is_some_and(|id| is_variable(self.symbols[id].definition))
        };
        self.names.assumed.extend(self.symbols.assumed.take());
        self.names.assumed.extend(self.found_undefined.drain(..).filter(|name| !is_guard(name)));
    }
}
