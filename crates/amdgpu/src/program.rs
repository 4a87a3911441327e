//! A module as a whole: which functions are emitted, and what each must know of the others.
//!
//! A kernel that calls nothing is compiled as soon as it is read. The rest are read once to see what they use, and
//! again when that is known of all of them.

use cranelift_entity::SecondaryMap;
use planish_ir::{Bodies, Initializer, Linkage, Module, Passes, Result, SymbolId, SymbolKind, Workers};
use planish_object::LineTables;

use crate::finish::Compiled;
use crate::inputs::Inputs;
use crate::lds::{self, Lds};
use crate::pipeline::Pipeline;
use crate::subject::Subject;
use crate::usage::{ALL_INPUTS, Usage};
use crate::{Context, Options, emit, refused};

/// What a function's code depends on beside its own body.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    /// Its own, with the inputs of all that it may call.
    pub usage: &'a Usage,
    pub lds: &'a Lds,
    /// The same for every function that is called.
    pub callees: &'a SecondaryMap<SymbolId, Usage>,
}

/// What the first reading of a function gives.
enum FirstReading<'a> {
    Done(Box<Compiled>),
    Waiting(Subject<'a>, Usage),
}

/// Compiles a module to the bytes of a file.
pub fn compile(
    workers: &mut Workers<Context>,
    module: &Module,
    bodies: &dyn Bodies,
    options: &Options,
    passes: &mut Passes,
) -> Result<Vec<u8>> {
    refused::check(module)?;
    let is_defined = |&symbol: &SymbolId| module.prototype(symbol).is_some_and(|prototype| prototype.is_defined);
    let roots: Vec<_> = roots(module).into_iter().filter(is_defined).collect();
    let readings = workers.each(passes, &roots, |context, passes, symbol, found| {
        let mut pipeline = Pipeline { context, bodies, options, passes };
        let subject = Subject::new(module, symbol, options.gpu)?;
        subject.check_environment(options.is_for_graphics)?;
        let usage = pipeline.prepare(&subject)?;
        found.extend(usage.callees.iter().chain(&usage.mentioned).copied().filter(is_defined));
        if !subject.is_kernel() || usage.has_calls() {
            return Ok(FirstReading::Waiting(subject, usage));
        }
        let mut lds = Lds::reserved_by(&subject)?;
        lds.add(module, &usage.lds)?;
        let surroundings = Surroundings { usage: &usage, lds: &lds, callees: &SecondaryMap::new() };
        Ok(FirstReading::Done(Box::new(pipeline.generate(&subject, surroundings)?)))
    })?;

    let (mut compiled, mut waiting, mut usages) = (Vec::new(), Vec::new(), SecondaryMap::new());
    for (symbol, reading) in readings {
        match reading {
            FirstReading::Done(code) => compiled.push(*code),
            FirstReading::Waiting(subject, usage) => {
                usages[symbol] = usage;
                waiting.push(subject);
            }
        }
    }
    spread_inputs(&waiting, &mut usages);
    let layouts = lds::lay_out(module, &waiting, &usages)?;
    let symbols: Vec<_> = waiting.iter().map(|subject| subject.symbol).collect();
    let rest = workers.each(passes, &symbols, |context, passes, symbol, _| {
        let mut pipeline = Pipeline { context, bodies, options, passes };
        let index = symbols.partition_point(|&other| other < symbol);
        pipeline.prepare(&waiting[index])?;
        let surroundings = Surroundings { usage: &usages[symbol], lds: &layouts[index], callees: &usages };
        pipeline.generate(&waiting[index], surroundings)
    })?;
    compiled.extend(rest.into_iter().map(|(_, code)| code));
    compiled.sort_by_key(|code| code.facts.symbol);
    let lines = LineTables::new(module, bodies, passes);
    passes.run("object", || emit::write(module, options, &compiled, lines))
}

/// What other modules, or this one's data, can name.
fn roots(module: &Module) -> Vec<SymbolId> {
    let mut roots = Vec::new();
    for (id, symbol) in module.symbols.iter() {
        match &symbol.kind {
            SymbolKind::Function(_) if symbol.linkage.is_local() || symbol.linkage == Linkage::AvailableExternally => {}
            SymbolKind::Function(_) => roots.push(id),
            SymbolKind::Variable(variable) => {
                if let Initializer::Data { addresses, .. } = &variable.initializer {
                    roots.extend(addresses.iter().map(|address| address.symbol));
                }
            }
            SymbolKind::Alias { target, .. } | SymbolKind::IndirectFunction { resolver: target } => roots.push(*target),
        }
    }
    roots
}

/// Makes each function ask for the inputs of all that it may call.
fn spread_inputs(functions: &[Subject], usages: &mut SecondaryMap<SymbolId, Usage>) {
    let mut callers = SecondaryMap::<SymbolId, Vec<SymbolId>>::new();
    for &Subject { symbol, .. } in functions {
        usages[symbol].callees.iter().for_each(|&callee| callers[callee].push(symbol));
        if usages[symbol].calls_unknown {
            usages[symbol].inputs |= ALL_INPUTS;
            usages[symbol].hidden_arguments = true;
        }
    }
    let mut changed: Vec<SymbolId> = functions.iter().map(|subject| subject.symbol).collect();
    while let Some(callee) = changed.pop() {
        let inputs = usages[callee].inputs;
        for &caller in &callers[callee] {
            let usage = &mut usages[caller];
            usage.hidden_arguments |= inputs.contains(Inputs::KERNARG_POINTER);
            if !usage.inputs.contains(inputs) {
                usage.inputs |= inputs;
                changed.push(caller);
            }
        }
    }
}
