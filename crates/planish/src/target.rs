//! Chooses the target from the options, the module's triple and its functions' attributes.

use std::collections::BTreeSet;

use planish_amdgpu_isa::{Gpu, GpuError, each_feature};
use planish_ir::rules::{Reason, Request, Rule};
use planish_ir::{Convention, Error, Linkage, Module, Position, Result};

use crate::Options;

/// As in llc, the target's layout replaces the module's. Some front ends give none.
pub const GPU_LAYOUT: &str = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-\
    p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-\
    v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9";

/// With no triple at all, the processor's name decides.
pub fn check_triple(options: &Options, in_module: &str) -> Result<()> {
    let triple = options.triple.as_deref().unwrap_or(in_module);
    let mut parts = triple.split('-');
    let is_gpu = parts.next().is_some_and(|arch| arch == "amdgcn" || arch.starts_with("amdgpu"));
    match triple.is_empty() || (is_gpu && parts.any(|part| matches!(part, "amdhsa" | "amdpal"))) {
        true => Ok(()),
        false => Err(Error::new(
            Position::NONE,
            format!("the target '{triple}' is not supported; amdgcn-amd-amdhsa and aarch64-linux-gnu are"),
        )),
    }
}

/// Whether the module holds shaders, and no kernels.
pub fn is_for_graphics(options: &Options, module: &Module) -> bool {
    options.triple.as_ref().unwrap_or(&module.triple).split('-').any(|part| part == "amdpal")
}

/// LLVM 24 names the processor in the triple: `amdgpu9.42-amd-amdhsa`.
fn processor_in_triple(triple: &str) -> Option<String> {
    let (major, rest) = triple.split('-').next()?.strip_prefix("amdgpu")?.split_once('.')?;
    Some(format!("gfx{major}{rest}"))
}

/// The processor, with what the options and every function ask of it.
pub fn gpu(options: &Options, module: &Module) -> Result<Gpu> {
    let chosen = processor(options, module)?;
    check_features(module, chosen, &options.features, None)?;
    // Inlining mixes functions, so what one of them forbids is forbidden in all.
    let (mut gpu, mut seen) = (chosen.with_restrictions_of(each_feature(&options.features)), BTreeSet::new());
    for (symbol, prototype) in module.definitions() {
        if let Some(features) = module.attributes[prototype.attributes].get("target-features")
            && seen.insert(features)
        {
            check_features(module, chosen, features, Some(symbol.position))?;
            gpu = gpu.with_restrictions_of(each_feature(features).chain(each_feature(&options.features)));
        }
    }
    Ok(gpu)
}

/// Applies the rule of each feature of a function, or with no function, of the options.
fn check_features(module: &Module, gpu: Gpu, features: &str, function: Option<Position>) -> Result<()> {
    for (name, is_on) in each_feature(features) {
        let rule = match gpu.has_in_llvm(name) {
            Some(has_it) if has_it == is_on => continue,
            Some(_) => planish_amdgpu::changed_feature(gpu, name, is_on),
            // A newer front end's name for some instructions.
            None if is_on && (name.ends_with("-insts") || name.ends_with("-inst")) => Rule::Dropped(Reason::Assumption),
            None => Rule::Unknown,
        };
        // A library has functions for other processors. A user who names their instructions has made a mistake.
        let rule = if rule == Rule::Dropped(Reason::Assumption) && function.is_none() { Rule::Ignored } else { rule };
        let name = format!("{}{name}", if is_on { '+' } else { '-' });
        module.warnings.apply(rule, Request::new("feature", &name), function.unwrap_or_default())?;
    }
    Ok(())
}

/// One code object is for one processor in one configuration, so all the kernels must ask for the same.
pub fn processor(options: &Options, module: &Module) -> Result<Gpu> {
    const MIXED: &str = "a module whose functions differ in processor or wave size";
    let in_triple = processor_in_triple(options.triple.as_ref().unwrap_or(&module.triple));
    // From LLVM 23 on, the module names these two modes, and an attribute names `tgsplit`.
    let mode = |flag, name| module.flag(flag).map(|value| format!("{}{name},", if value == 0 { '-' } else { '+' }));
    let modes = String::from_iter(mode("amdgpu.xnack", "xnack").into_iter().chain(mode("amdgpu.sramecc", "sramecc")));
    let configure = |(cpu, features, splits): (Option<&str>, Option<&str>, bool), at: Position| {
        let cpu = options.cpu.as_deref().or(cpu).or(in_triple.as_deref());
        let cpu =
            cpu.ok_or_else(|| Error::new(Position::NONE, "no processor is named: give one, such as -mcpu=gfx1100"))?;
        let blame = |at| move |error: GpuError| Error::new(at, error.to_string());
        let gpu = Gpu::new(cpu, &modes).map_err(blame(if options.cpu.is_some() { Position::NONE } else { at }))?;
        let gpu = gpu.with_modes_of(features.unwrap_or_default()).map_err(blame(at))?;
        let gpu = gpu.with_modes_of(if splits { "+tgsplit" } else { "" }).map_err(blame(at))?;
        gpu.with_features(&options.features).map_err(blame(Position::NONE))
    };
    // Local functions, such as those of libraries, run wherever their callers do.
    let exported = || module.definitions().filter(|(symbol, _)| !symbol.linkage.is_local());
    let has_kernel = exported().any(|(_, prototype)| prototype.convention == Convention::KERNEL);
    let mut chosen = None;
    for (symbol, prototype) in exported().filter(|(_, it)| !has_kernel || it.convention == Convention::KERNEL) {
        let (attributes, at) = (&module.attributes[prototype.attributes], symbol.position);
        let request = (
            attributes.get("target-cpu"),
            attributes.get("target-features"),
            attributes.get("amdgpu-tg-split").is_some(),
        );
        match chosen {
            None => chosen = Some((request, configure(request, at)?)),
            Some((first, gpu)) if first == request || configure(request, at)? == gpu => {}
            Some(_) => return Err(Error::unsupported(at, MIXED)),
        }
    }
    let gpu = chosen.map_or_else(|| configure((None, None, false), Position::NONE), |(_, gpu)| Ok(gpu))?;
    // Another module may call a function in the wave size that it names.
    let mut latest = "";
    for (symbol, prototype) in module.definitions().filter(|(symbol, _)| symbol.linkage == Linkage::External) {
        if let Some(features) = module.attributes[prototype.attributes].get("target-features")
            && std::mem::replace(&mut latest, features) != features
            && let Ok(own) = gpu.with_modes_of(features).and_then(|own| own.with_modes_of(&options.features))
            && own.wave_size() != gpu.wave_size()
        {
            return Err(Error::unsupported(symbol.position, MIXED));
        }
    }
    Ok(gpu)
}
