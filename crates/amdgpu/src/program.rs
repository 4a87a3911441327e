//! A module as a whole: which functions are emitted, and what each must know of the others.
//!
//! A kernel that calls nothing is compiled as soon as it is read. The rest are read once to see what they use, and
//! again when that is known of all of them.

use cranelift_entity::SecondaryMap;
use planish_asm::{Prelude, assemble_module};
use planish_driver::{Passes, Workers};
use planish_ir::Type;
use planish_ir::{Bodies, Error, FunctionFlags, Linkage, Module, Result, Symbol, SymbolId, SymbolKind};
use planish_object::LineTables;

use crate::abi::Convention;
use crate::compiled::Compiled;
use crate::lds::{self, Lds};
use crate::module_info::{ModuleInfo, choose_convention, propagate_inputs};
use crate::pipeline::Pipeline;
use crate::subtarget::Subtarget;
use crate::usage::Usage;
use crate::{Context, Options, address_space as space, emit};

/// What the first reading of a function gives.
enum FirstReading<'a> {
    Done(Box<Compiled>),
    Waiting(Subtarget<'a>, Usage),
}

/// Compiles a module to the bytes of a file.
pub fn compile(
    workers: &mut Workers<Context>,
    module: &Module,
    bodies: &dyn Bodies,
    start: &Prelude,
    options: &Options,
    passes: &mut Passes,
) -> Result<Vec<u8>> {
    check_module(module)?;
    let bodies = &planish_opt::Definitions::new(bodies);
    let assemble = |text: &str, start: &Prelude| planish_amdgpu_asm::assemble_module(options.gpu, text, start);
    let (assembly, ref prelude) = assemble_module(module, start, passes, assemble)?;
    // A function runs in the mode of its kernel, whatever it says itself.
    let all_clamp_nan = module.attributes.iter().all(|(_, set)| set.get("amdgpu-dx10-clamp") != Some("false"));
    let is_defined = |&symbol: &SymbolId| module.definition(symbol).is_some();
    let roots = module.roots(|symbol| match symbol.linkage {
        Linkage::LinkOnce | Linkage::LinkOnceOdr => {
            options.optimize_ir == Some(planish_opt::Input::Raw)
                && matches!(&symbol.kind, SymbolKind::Function(it) if it.convention.is_ordinary())
        }
        linkage => linkage.is_local() || linkage == Linkage::AvailableExternally,
    });
    let readings = workers.each(passes, &roots, |context, passes, symbol, found| {
        let mut subtarget = Subtarget::new(module, symbol, options.gpu)?;
        subtarget.dx10_clamp &= all_clamp_nan || subtarget.is_kernel();
        subtarget.check_environment(options.is_for_graphics)?;
        let mut pipeline = Pipeline { context, subtarget: &subtarget, bodies, options, passes };
        let usage = pipeline.prepare()?;
        found.extend(usage.callees.iter().chain(&usage.mentioned).copied().filter(is_defined));
        if !subtarget.is_kernel() || usage.has_calls() {
            return Ok(FirstReading::Waiting(subtarget, usage));
        }
        let mut lds = Lds::reserved_by(&subtarget)?;
        lds.add(module, &usage.lds)?;
        let (callees, convention) = (&SecondaryMap::new(), Convention::Standard);
        let module_info = ModuleInfo { usage: &usage, lds: &lds, callees, convention, prelude };
        Ok(FirstReading::Done(Box::new(pipeline.generate(module_info)?)))
    })?;

    let (mut compiled, mut waiting, mut usages) = (Vec::new(), Vec::new(), SecondaryMap::new());
    for (symbol, reading) in readings {
        match reading {
            FirstReading::Done(code) => compiled.push(*code),
            FirstReading::Waiting(subtarget, usage) => {
                usages[symbol] = usage;
                waiting.push(subtarget);
            }
        }
    }
    propagate_inputs(&waiting, &mut usages);
    let convention = choose_convention(module, &waiting, &usages);
    let layouts = lds::lay_out(module, &waiting, &usages)?;
    let symbols: Vec<_> = waiting.iter().map(|subtarget| subtarget.symbol).collect();
    let rest = workers.each(passes, &symbols, |context, passes, symbol, _| {
        let index = symbols.partition_point(|&other| other < symbol);
        let mut pipeline = Pipeline { context, subtarget: &waiting[index], bodies, options, passes };
        pipeline.prepare()?;
        pipeline.generate(ModuleInfo {
            usage: &usages[symbol],
            lds: &layouts[index],
            callees: &usages,
            convention,
            prelude,
        })
    })?;
    compiled.extend(rest.into_iter().map(|(_, code)| code));
    compiled.sort_by_key(|code| code.symbol);
    compiled.iter().try_for_each(|code| check_function(module, code, passes))?;
    if options.reports_resources && !options.is_for_graphics {
        passes.remarks = emit::resource_usage(module, &compiled)?;
    }
    let lines = LineTables::new(module, bodies, passes);
    passes.run("object", || emit::write(module, options, &compiled, assembly, lines))
}

fn check_module(module: &Module) -> Result<()> {
    // OpenCL's is no function: LLVM turns each call into stores to a buffer.
    let is_printf = |symbol: &&Symbol| module.opencl_version.is_some() && *symbol.name == *b"printf";
    if let Some(printf) = module.symbols.values().find(is_printf).filter(|symbol| !symbol.is_defined()) {
        return Err(Error::unsupported(printf.position, "OpenCL's 'printf'"));
    }
    // The compiler places LDS, and a loader gives 64 bits for any other symbol.
    let has_address = |number| number == space::LOCAL || module.layout.bits(Type::pointer(number)) == 64;
    module.symbols.values().find(|symbol| !has_address(symbol.address_space)).map_or(Ok(()), |symbol| {
        Err(Error::unsupported(symbol.position, format_args!("a symbol in address space {}", symbol.address_space)))
    })
}

/// The requests that only a compiled function can be held against.
fn check_function(module: &Module, code: &Compiled, passes: &mut Passes) -> Result<()> {
    let Compiled { symbol, stack, .. } = *code;
    let prototype = module.prototype(symbol).expect("only functions are compiled");
    let (flags, position) = (module.attributes[prototype.attributes].flags, module.symbols[symbol].position);
    let guards_objects = flags.intersects(FunctionFlags::STACK_PROTECT | FunctionFlags::STACK_PROTECT_STRONG);
    if flags.contains(FunctionFlags::STACK_PROTECT_ALWAYS) || guards_objects && (stack.bytes > 0 || stack.is_dynamic) {
        return Err(Error::unsupported(position, "a stack protector ('ssp', 'sspstrong' or 'sspreq') on a GPU"));
    }
    if prototype.type_signature.get().is_some() {
        return Err(Error::unsupported(position, "the metadata 'func_sanitize' on a GPU"));
    }
    planish_driver::check_frame(module, symbol, code.resources.frame_bytes.into(), passes);
    Ok(())
}
