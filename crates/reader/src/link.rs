//! Brings in what a module needs of libraries of IR.
//!
//! A library is read against the module's types and attributes, with a table of symbols of its own. Each definition
//! that is reached is moved over and becomes internal, so it is emitted only if inlining leaves a use of it.
//!
//! Cost: each library's prototypes, and the bodies that are reached.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use planish_ir::{Error, Function, Initializer, Linkage, Module, Position, Result, Symbol, SymbolId};
use planish_ir::{SymbolKind, Value, Variable, Visibility};
use rustc_hash::FxHashMap;

use crate::build::symbols::plain_symbol;
use crate::{Input, Syntax};

/// Text or bitcode, and what messages call it.
#[derive(Clone, Copy)]
pub struct Library<'a> {
    pub name: &'a str,
    pub source: &'a [u8],
}

struct Opened<'a> {
    library: Library<'a>,
    syntax: Syntax<'a>,
    symbols: PrimaryMap<SymbolId, Symbol>,
    /// What each has become in the module.
    linked: SecondaryMap<SymbolId, PackedOption<SymbolId>>,
}

struct Linker<'a, 'm> {
    module: &'m mut Module,
    libraries: Vec<Opened<'a>>,
    /// The module's symbols, local ones included.
    names: FxHashMap<Box<[u8]>, SymbolId>,
    /// The first definition of each name that a library exports.
    exports: FxHashMap<Box<[u8]>, (usize, SymbolId)>,
    /// Symbols of the module, each with the library's symbol that it is to be a copy of.
    wanted: Vec<(SymbolId, usize, SymbolId)>,
}

impl Library<'_> {
    fn blame(self, error: &Error) -> Error {
        let line = error.position().offset().filter(|_| !crate::bitcode::is_bitcode(self.source));
        let line = line.map(|offset| format!(":{}", self.source[..offset].split(|&byte| byte == b'\n').count()));
        Error::new(Position::NONE, format!("in the library {}{}: {error}", self.name, line.unwrap_or_default()))
    }
}

/// The architecture, in the spelling of LLVM 22.
fn architecture(triple: &str) -> &str {
    triple.split('-').next().filter(|name| !name.starts_with("amdgpu")).unwrap_or("amdgcn")
}

impl<'a> Opened<'a> {
    fn new(module: &mut Module, library: Library<'a>) -> Result<Self> {
        let mut own = Module::default();
        let lend = |from: &mut Module, to: &mut Module| {
            std::mem::swap(&mut from.types, &mut to.types);
            std::mem::swap(&mut from.attributes, &mut to.attributes);
            to.layout = from.layout.clone();
        };
        lend(module, &mut own);
        let syntax = Syntax::read(library.source, &mut own, |_, _| Ok(()));
        lend(&mut own, module);
        let (syntax, triples) = (syntax?, [&module.triple, &own.triple].map(|triple| architecture(triple)));
        if triples[0] != triples[1] && !triples.contains(&"") {
            return Err(Error::new(Position::NONE, format!("it is for {}, not {}", triples[1], triples[0])));
        }
        if !own.asm.trim_ascii().is_empty() {
            return Err(Error::unsupported(Position::NONE, "'module asm'"));
        }
        Ok(Opened { library, syntax, symbols: own.symbols, linked: SecondaryMap::new() })
    }
}

impl Input<'_> {
    /// Defines the symbols that the module only declares. The first library that has one gives it.
    pub fn link(&mut self, module: &mut Module, libraries: &[Library]) -> Result<()> {
        if libraries.is_empty() || module.symbols.values().all(|symbol| symbol.is_defined()) {
            return Ok(());
        }
        let opened =
            libraries.iter().map(|&library| Opened::new(module, library).map_err(|error| library.blame(&error)));
        let libraries = opened.collect::<Result<Vec<_>>>()?;
        let count = libraries.iter().map(|library| library.symbols.len()).sum();
        let mut exports = FxHashMap::with_capacity_and_hasher(count, Default::default());
        for (index, library) in libraries.iter().enumerate().rev() {
            let exported =
                library.symbols.iter().filter(|(_, symbol)| symbol.is_defined() && !symbol.linkage.is_local());
            exports.extend(exported.map(|(id, symbol)| (symbol.name.clone(), (index, id))));
        }
        let names = module.symbols.iter().map(|(id, symbol)| (symbol.name.clone(), id)).collect();
        let declared = module.symbols.iter().filter(|(_, symbol)| !symbol.is_defined());
        let wanted =
            declared.filter_map(|(id, symbol)| exports.get(&symbol.name).map(|&(index, own)| (id, index, own)));
        let mut linker = Linker { wanted: wanted.collect(), module, libraries, names, exports };
        let (mut next, own_warnings) = (0, linker.module.warnings.take());
        while let Some(&(id, index, own)) = linker.wanted.get(next) {
            next += 1;
            let library = linker.libraries[index].library;
            let body = linker.copy(id, index, own).map_err(|error| library.blame(&error))?;
            self.linked.extend(body.map(|body| (id, body)));
        }
        // A library's positions are not in the input.
        let warnings = linker.module.warnings.take().map(|(message, _)| (message, Position::NONE)).chain(own_warnings);
        warnings.for_each(|(message, position)| linker.module.warnings.add(message, position));
        linker.module.has_libraries = next > 0;
        // Only now, since a local symbol answers to no library's name.
        for &(id, ..) in &linker.wanted {
            let symbol = &mut linker.module.symbols[id];
            if symbol.is_defined() {
                (symbol.linkage, symbol.visibility, symbol.comdat) = (Linkage::Internal, Visibility::Default, None);
            }
        }
        crate::build::symbols::finalize(linker.module)
    }
}

impl Linker<'_, '_> {
    /// The module's symbol for one of a library's.
    fn resolve(&mut self, index: usize, own: SymbolId) -> Result<SymbolId> {
        if let Some(id) = self.libraries[index].linked[own].expand() {
            return Ok(id);
        }
        let symbol = &self.libraries[index].symbols[own];
        let is_shared = |id: &&SymbolId| !symbol.linkage.is_local() && !self.module.symbols[**id].linkage.is_local();
        let id = match self.names.get(&symbol.name).filter(is_shared) {
            Some(&id) => id,
            None => {
                let (id, mut name) = (self.module.symbols.next_key(), symbol.name.to_vec());
                let exported = self.exports.get(&symbol.name).copied();
                while self.names.contains_key(&name[..])
                    || symbol.linkage.is_local() && self.exports.contains_key(&name[..])
                {
                    name.extend(format!(".{}", id.index()).bytes());
                }
                let (from, source) = exported.filter(|_| !symbol.linkage.is_local()).unwrap_or((index, own));
                let (name, address_space) = (name.into_boxed_slice(), symbol.address_space);
                let linkage = if symbol.linkage.is_local() { Linkage::Internal } else { Linkage::External };
                self.names.insert(name.clone(), id);
                self.wanted.push((id, from, source));
                self.module.symbols.push(Symbol { name, address_space, linkage, ..plain_symbol(id, Position::NONE) })
            }
        };
        check_space(&self.module.symbols[id], symbol)?;
        self.libraries[index].linked[own] = id.into();
        Ok(id)
    }

    /// Gives the body, if it is a function that has one.
    fn copy(&mut self, id: SymbolId, index: usize, own: SymbolId) -> Result<Option<Function>> {
        let library = &mut self.libraries[index];
        check_space(&self.module.symbols[id], &library.symbols[own])?;
        let has_body = matches!(&library.symbols[own].kind, SymbolKind::Function(prototype) if prototype.is_defined);
        let mut body = has_body.then(Function::default);
        if let Some(body) = &mut body {
            std::mem::swap(&mut self.module.symbols, &mut library.symbols);
            let result = library.syntax.bodies().read(self.module, own, body);
            std::mem::swap(&mut self.module.symbols, &mut library.symbols);
            result.map_err(|error| {
                let position = error.position();
                crate::within(&library.symbols[own], error).at(position)
            })?;
            // Inlining gives each instruction the position of the call.
            (0..body.value_count()).for_each(|value| body[Value::new(value)].position = Position::NONE);
            body.rename_symbols(|other| self.resolve(index, other))?;
        }
        // Only now, since reading a body may add to its prototype.
        let mut symbol = self.libraries[index].symbols[own].clone();
        let mut mentions = Vec::from_iter(symbol.associated.get_mut());
        match &mut symbol.kind {
            SymbolKind::Function(prototype) => mentions.extend(&mut prototype.personality),
            SymbolKind::Variable(Variable { initializer: Initializer::Data { addresses, .. }, .. }) => {
                for address in addresses {
                    mentions.push(&mut address.symbol);
                    mentions.extend(address.relative_to.as_mut().map(|(other, _)| other));
                }
            }
            SymbolKind::Variable(_) => {}
            SymbolKind::Alias { target, .. } => mentions.push(target),
            SymbolKind::IndirectFunction { resolver } => mentions.push(resolver),
        }
        for mention in mentions {
            *mention = self.resolve(index, *mention)?;
        }
        let Symbol { name, position, .. } = &mut self.module.symbols[id];
        (symbol.name, symbol.position) = (std::mem::take(name), *position);
        self.module.symbols[id] = symbol;
        Ok(body)
    }
}

fn check_space(declared: &Symbol, defined: &Symbol) -> Result<()> {
    match declared.address_space == defined.address_space {
        true => Ok(()),
        false => Err(crate::within(defined, Error::new(Position::NONE, "the module has it in another address space"))),
    }
}
