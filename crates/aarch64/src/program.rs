//! A module as a whole. No function needs to know anything of another's code.

use planish_asm::assemble_module;
use planish_driver::{Passes, Workers};
use planish_ir::{Bodies, FunctionFlags, Linkage, Module, Position, Result, Symbol, SymbolId, SymbolKind};
use planish_object::LineTables;
use rustc_hash::FxHashSet;

use crate::Options;
use crate::assembly::assemble_top_level;
use crate::emit::Writer;
use crate::features::Features;
use crate::pipeline::{self, Context};
use crate::subtarget::{Processor, Subtarget};

/// Compiles a module to the bytes of a file.
pub fn compile(
    workers: &mut Workers<Context>,
    module: &Module,
    bodies: &dyn Bodies,
    processor: Processor,
    start: &planish_asm::Prelude,
    options: &Options,
    passes: &mut Passes,
) -> Result<Vec<u8>> {
    let bodies = &planish_opt::Definitions::new(bodies);
    let is_emitted = |&symbol: &SymbolId| {
        module.definition(symbol).is_some() && module.symbols[symbol].linkage != Linkage::AvailableExternally
    };
    let functions: Vec<SymbolId> = module.symbols.keys().filter(is_emitted).collect();
    let features = passes.run("target", || features_of(module, &functions, processor))?;
    // The module's own assembly comes first, since inline assembly may use its names and macros.
    let (top_level, ref prelude) = assemble_module(module, start, passes, assemble_top_level)?;
    // A linker keeps one copy of a comdat, so each copy must have all the members that another object may use.
    let shared: FxHashSet<&[u8]> = module.symbols.values().filter_map(foreign_comdat).collect();
    // A local function whose calls are all inlined may not make sense alone. Assembly could name any function.
    let may_vanish = |symbol: &Symbol| {
        let SymbolKind::Function(prototype) = &symbol.kind else { return false };
        let is_forced = module.attributes[prototype.attributes].flags.contains(FunctionFlags::ALWAYS_INLINE);
        let is_unshared = || foreign_comdat(symbol).is_none() && !shared.contains(&*symbol.name);
        module.asm.is_empty()
            && match symbol.linkage {
                Linkage::LinkOnce | Linkage::LinkOnceOdr => options.optimize_ir && is_unshared(),
                linkage => linkage.is_local() && (is_forced || options.optimize_ir),
            }
    };
    let drops_any = functions.iter().any(|&symbol| may_vanish(&module.symbols[symbol]));
    let needed = drops_any.then(|| {
        let mut roots = module.roots(may_vanish);
        roots.extend(module.definitions().filter_map(|(_, prototype)| prototype.personality));
        roots.retain(is_emitted);
        roots
    });
    let compiled = workers.each(passes, needed.as_ref().unwrap_or(&functions), |context, passes, symbol, found| {
        let features = features[functions.partition_point(|&other| other < symbol)];
        let subtarget = &Subtarget::new(module, symbol, features, options)?;
        let code = pipeline::compile(context, subtarget, bodies, prelude, passes, drops_any.then_some(&mut *found))?;
        found.retain(is_emitted);
        Ok(code)
    })?;
    let line_tables = LineTables::new(module, bodies, passes);
    passes.run("object", || {
        let mut writer = Writer::new(module, line_tables, options);
        compiled.into_iter().try_for_each(|(symbol, code)| writer.add(symbol, code))?;
        writer.finish(top_level.as_ref())
    })
}

/// The name of the symbol's comdat, if that is another's.
fn foreign_comdat(symbol: &Symbol) -> Option<&[u8]> {
    symbol.comdat.as_ref().map(|comdat| &*comdat.name).filter(|&name| *name != *symbol.name)
}

/// Neighbouring functions nearly always ask for the same, so a request is read only when it changes.
fn features_of(module: &Module, functions: &[SymbolId], processor: Processor) -> Result<Vec<Features>> {
    let mut latest = ([None; 2], processor.features_for(module, [None; 2], Position::NONE)?);
    let features = |&symbol: &SymbolId| {
        let attributes = module.prototype(symbol).map(|prototype| &module.attributes[prototype.attributes]);
        let request = ["target-cpu", "target-features"].map(|key| attributes?.get(key));
        if request != latest.0 {
            latest = (request, processor.features_for(module, request, module.symbols[symbol].position)?);
        }
        Ok(latest.1)
    };
    functions.iter().map(features).collect()
}
