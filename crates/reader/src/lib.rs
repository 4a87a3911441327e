//! Reads LLVM IR, as text or as bitcode, into planish's IR.
//!
//! [`read`] takes in the top level of a module and leaves each function's body for [`Bodies::read`], which may run on
//! any thread. `text` and `bitcode` know the syntaxes; `build` knows what they mean, and lowers and checks it.
//!
//! Ensures: every body has passed `planish_ir::Verifier`.
//! Cost: linear in the input. Bodies that are not asked for, and metadata, are only stepped over.

mod bitcode;
mod build;
mod layout;
mod link;
mod text;

use planish_ir::Locator;
use planish_ir::debug::Metadata;
use planish_ir::{Bodies, Error, Function, Module, Position, Result, Symbol, SymbolId};
use rustc_hash::FxHashMap;

pub use bitcode::is_bitcode;
pub use link::Library;

/// How deep types, and constants, may nest.
pub const MAX_NESTING: u32 = 256;

/// How far into a variable its last nonzero byte may lie.
pub const MAX_DATA_BYTES: u64 = 1 << 30;

/// The function bodies of a module that has been read.
pub struct Input<'a> {
    syntax: Syntax<'a>,
    /// Those that came from libraries.
    linked: FxHashMap<SymbolId, Function>,
}

enum Syntax<'a> {
    Text(Box<text::TextBodies<'a>>),
    Bitcode(Box<bitcode::BitcodeBodies<'a>>),
}

/// Reads a module under its own data layout.
pub fn read(source: &[u8]) -> Result<(Module, Input<'_>)> {
    read_for_target(source, |_| None)
}

/// Reads a module under the data layout that `layout_for` gives for its triple, if it gives one.
pub fn read_for_target<'a>(
    source: &'a [u8],
    layout_for: impl FnOnce(&str) -> Option<&'static str>,
) -> Result<(Module, Input<'a>)> {
    let mut module = Module::default();
    let syntax = Syntax::read(source, &mut module, |module, position| {
        if let Some(layout) = layout_for(&module.triple) {
            module.data_layout = layout.into();
        }
        layout::parse(&module.data_layout, position).map(|layout| module.layout = layout)
    })?;
    Ok((module, Input { syntax, linked: FxHashMap::default() }))
}

impl<'a> Syntax<'a> {
    /// `set_layout` runs once the triple and the layout's string are known, and before any type is made.
    fn read(
        source: &'a [u8],
        module: &mut Module,
        set_layout: impl FnOnce(&mut Module, Position) -> Result<()>,
    ) -> Result<Self> {
        // A bound on the module's tables and its finished code. A function's passes ask for themselves.
        planish_headroom::require(source.len().saturating_mul(if is_bitcode(source) { 64 } else { 16 }));
        if is_bitcode(source) {
            let bodies = bitcode::read(source, module, set_layout)?;
            build::symbols::finalize(module).map_err(|error| error.at(Position::NONE))?;
            Ok(Syntax::Bitcode(Box::new(bodies)))
        } else {
            let bodies = text::read(source, module, set_layout).map_err(|error| text::blame(source, error))?;
            build::symbols::finalize(module).map(|()| Syntax::Text(Box::new(bodies)))
        }
    }

    fn bodies(&self) -> &dyn Bodies {
        match self {
            Syntax::Text(bodies) => &**bodies,
            Syntax::Bitcode(bodies) => &**bodies,
        }
    }
}

impl Input<'_> {
    pub fn is_text(&self) -> bool {
        matches!(self.syntax, Syntax::Text(_))
    }

    /// Makes an error about this module fit to show. Its position becomes an offset into the text. Bitcode has no
    /// lines, so there the message names the symbol, and the line of the user's source if that is known.
    pub fn explain(&self, module: &Module, error: Error) -> Error {
        let position = module.inlined.original(error.position());
        let Syntax::Bitcode(bodies) = &self.syntax else { return error.at(position) };
        let declared =
            || module.symbols.values().find(|symbol| symbol.position == position && position != Position::NONE);
        let Some(symbol) = declared().or_else(|| Some(&module.symbols[bodies.function_at(position)?])) else {
            return error.at(Position::NONE);
        };
        let source = Locator::new(module, self).and_then(|mut locator| {
            let at = locator.locate(position)?;
            Some(format!("{}:{}:{}: ", locator[at.file].name.escape_debug(), at.line, at.column))
        });
        within(symbol, error.reworded(|message| source.unwrap_or_default() + message))
    }
}

/// An error that names its symbol in place of a position.
fn within(symbol: &Symbol, error: Error) -> Error {
    let name = String::from_utf8_lossy(&symbol.name);
    error.reworded(|message| format!("in @{}: {message}", name.escape_debug())).at(Position::NONE)
}

impl Bodies for Input<'_> {
    fn read(&self, module: &Module, symbol: SymbolId, func: &mut Function) -> Result<()> {
        match self.linked.get(&symbol) {
            Some(body) => {
                func.clone_from(body);
                Ok(())
            }
            None => self.syntax.bodies().read(module, symbol, func),
        }
    }

    fn metadata(&self) -> Option<Box<dyn Metadata + '_>> {
        self.syntax.bodies().metadata()
    }
}
