//! A module as a whole: which functions are emitted, and what each must know of the others.
//!
//! A kernel that calls nothing is compiled as soon as it is read. The rest are read once to see what they use, and
//! again when that is known of all of them.

use cranelift_entity::SecondaryMap;
use planish_driver::Passes;
use planish_driver::Workers;
use planish_ir::{Bodies, Error, FunctionFlags, Initializer, Linkage, Module, Position, Result, SymbolId};
use planish_ir::{SymbolKind, Type};
use planish_object::LineTables;

use crate::finish::Compiled;
use crate::inputs::Inputs;
use crate::lds::{self, Lds};
use crate::pipeline::Pipeline;
use crate::subject::Subject;
use crate::usage::{ALL_INPUTS, Usage};
use crate::{Context, Options, address_space as space, emit};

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
    check_module(module)?;
    // A function runs in the mode of its kernel, whatever it says itself.
    let all_clamp_nan = module.attributes.iter().all(|(_, set)| set.get("amdgpu-dx10-clamp") != Some("false"));
    let is_defined = |&symbol: &SymbolId| module.definition(symbol).is_some();
    let roots: Vec<_> = roots(module).into_iter().filter(is_defined).collect();
    let readings = workers.each(passes, &roots, |context, passes, symbol, found| {
        let mut pipeline = Pipeline { context, bodies, options, passes };
        let mut subject = Subject::new(module, symbol, options.gpu)?;
        subject.dx10_clamp &= all_clamp_nan || subject.is_kernel();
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
    compiled.iter().try_for_each(|code| check_function(module, code, passes))?;
    if options.reports_resources && !options.is_for_graphics {
        passes.remarks = emit::resource_usage(module, &compiled)?;
    }
    let lines = LineTables::new(module, bodies, passes);
    passes.run("object", || emit::write(module, options, &compiled, lines))
}

fn check_module(module: &Module) -> Result<()> {
    if !module.asm.trim_ascii().is_empty() {
        return Err(Error::unsupported(Position::NONE, "'module asm' for a GPU"));
    }
    // The compiler places LDS, and a loader gives 64 bits for any other symbol.
    let has_address = |number| number == space::LOCAL || module.layout.bits(Type::pointer(number)) == 64;
    module.symbols.values().find(|symbol| !has_address(symbol.address_space)).map_or(Ok(()), |symbol| {
        Err(Error::unsupported(symbol.position, format_args!("a symbol in address space {}", symbol.address_space)))
    })
}

/// The requests that only a compiled function can be held against.
fn check_function(module: &Module, code: &Compiled, passes: &mut Passes) -> Result<()> {
    let (symbol, facts) = (code.facts.symbol, &code.facts);
    let prototype = module.prototype(symbol).expect("only functions are compiled");
    let (flags, position) = (module.attributes[prototype.attributes].flags, module.symbols[symbol].position);
    let guards_objects = flags.intersects(FunctionFlags::STACK_PROTECT | FunctionFlags::STACK_PROTECT_STRONG);
    if flags.contains(FunctionFlags::STACK_PROTECT_ALWAYS)
        || guards_objects && (facts.stack_bytes > 0 || facts.has_growing_stack)
    {
        return Err(Error::unsupported(position, "a stack protector ('ssp', 'sspstrong' or 'sspreq') on a GPU"));
    }
    if prototype.type_signature.get().is_some() {
        return Err(Error::unsupported(position, "the metadata 'func_sanitize' on a GPU"));
    }
    planish_driver::check_frame(module, symbol, code.resources.frame_bytes.into(), passes);
    Ok(())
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
