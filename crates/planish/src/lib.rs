//! A fast compiler back end: LLVM IR in, machine code out.
//!
//! ```
//! use planish::{Compiler, Format, Options};
//!
//! let source = "define amdgpu_kernel void @fill(ptr addrspace(1) %out) {
//!   store i32 7, ptr addrspace(1) %out
//!   ret void
//! }";
//! let mut options = Options::default();
//! options.cpu = Some("gfx1100".into());
//! options.format = Format::CodeObject;
//!
//! let mut compiler = Compiler::new();
//! let output = compiler.compile(source.as_bytes(), &options)?;
//! assert!(output.bytes.starts_with(b"\x7fELF") && output.warnings.is_empty());
//!
//! let error = compiler.compile(source.replace('7', "%seven").as_bytes(), &options).unwrap_err();
//! assert_eq!(error.to_string(), "2:13: this value is never defined");
//! # Ok::<(), planish::Diagnostic>(())
//! ```
//!
//! The library has no global state, reads no file or environment variable, and starts no program. A bug in it gives an
//! error with [`Diagnostic::is_internal`] set, unless the program is built to abort on a panic.
//!
//! [`device`] runs GPU code with no GPU.

mod aarch64;
mod assemble;
mod controls;
mod debugging;
pub mod device;
mod diagnostic;
mod flags;
mod internal;
mod options;
mod overrides;
mod remarks;
mod target;
mod tuning;

use std::time::Duration;

use planish_amdgpu::FileType;
use planish_amdgpu_isa::Feature;
use planish_driver::{Passes, Workers};
use planish_ir::{Bodies, Error, Module, Position, rules};

pub use assemble::assemble;
pub use diagnostic::{Diagnostic, Location};
pub use flags::{FLAGS, Flag, Topic};
pub use options::{Contraction, Debugging, Format, FramePointer, Library, Options};

/// For planish's own crates. Any release may change it.
#[doc(hidden)]
pub mod unstable {
    pub use planish_amdgpu::remarks;
    pub use planish_amdgpu_asm::Assembled;
    pub use planish_ir::Position;

    pub use crate::assemble::assemble_with_lines;
    pub use crate::remarks::{ModuleRemarks, Place, compile_with_remarks};
}

/// This release.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// This build: the release, a `+`, and a digest of its source. The same input, options and revision give the same
/// bytes, so a cache needs no more in its key.
pub fn revision() -> &'static str {
    concat!(env!("CARGO_PKG_VERSION"), "+", env!("PLANISH_DIGEST"))
}

/// Compiles modules, one after another. It keeps its memory between them, so a JIT should keep one for each thread.
#[derive(Default)]
pub struct Compiler {
    passes: Passes,
    targets: Targets,
    remarks: remarks::ModuleRemarks,
}

#[derive(Default)]
struct Targets {
    aarch64: Workers<planish_aarch64::Context>,
    amdgpu: Workers<planish_amdgpu::Context>,
}

/// A compiled module.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// The contents of a file in the [`Format`] that was asked for.
    pub bytes: Vec<u8>,
    /// In the order of the source.
    pub warnings: Vec<Diagnostic>,
    /// The lines that [`Options::reports_resources`] asks for.
    pub remarks: Vec<String>,
}

/// What all runs of one pass took.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PassCost {
    pub name: &'static str,
    pub time: Duration,
    /// 0 without [`Debugging::allocation_counter`].
    pub allocations: u64,
}

impl Compiler {
    pub fn new() -> Self {
        Self::default()
    }

    /// Compiles one module of LLVM IR, as text or bitcode.
    pub fn compile(&mut self, source: &[u8], options: &Options) -> Result<Output, Diagnostic> {
        let result = self.run(source, options);
        if options.debug.time_passes {
            self.passes.printed += &debugging::times(&self.passes);
        }
        match result {
            Ok(bytes) => {
                let warnings = Diagnostic::all(&mut self.passes.warnings, source);
                Ok(Output { bytes, warnings, remarks: std::mem::take(&mut self.passes.remarks) })
            }
            Err(error) => {
                // A pass was cut short, so its tables may be in any state.
                self.targets = Targets::default();
                Err(Diagnostic::new(&error, source))
            }
        }
    }

    /// The text that [`Options::debug`] asked of the last compile, even if that failed. Its form may change.
    pub fn log(&self) -> &str {
        &self.passes.printed
    }

    /// What each pass of the last compile took, if [`Debugging::time_passes`] was set.
    pub fn pass_costs(&self) -> impl Iterator<Item = PassCost> {
        self.passes.costs.iter().map(|cost| PassCost {
            name: cost.name,
            time: cost.time,
            allocations: cost.allocations,
        })
    }

    fn run(&mut self, source: &[u8], options: &Options) -> planish_ir::Result<Vec<u8>> {
        let Compiler { passes, targets, remarks } = self;
        let threads = match options.threads {
            0 => std::thread::available_parallelism().map_or(1, usize::from),
            count => count,
        };
        *passes = Passes::default();
        *passes = Passes::new(debugging::watch(&options.debug)?, threads);
        for flag in &options.ignored {
            passes.warn(Position::NONE, format!("-{flag} tunes LLVM, and does nothing in planish"));
        }

        let layout_for = |triple: &str| match aarch64::is_chosen(options, triple) {
            true => Some(aarch64::LAYOUT),
            false => target::check_triple(options, triple).ok().map(|()| target::GPU_LAYOUT),
        };
        let (mut module, bodies) = internal::guard(passes, None, |passes| {
            let (mut module, mut bodies) =
                passes.run("index", || planish_reader::read_for_target(source, layout_for))?;
            if !options.libraries.is_empty() {
                passes.run("link", || link(&mut module, &mut bodies, options))?;
            }
            Ok((module, bodies))
        })?;
        overrides::set_attributes(&mut module, options);
        module.keeps_alias_tags = options.optimize_ir == Some(true);
        let is_aarch64 = aarch64::is_chosen(options, &module.triple);
        if !is_aarch64 {
            target::check_triple(options, &module.triple)?;
            overrides::prepare_kernels(&mut module, options);
        }
        passes.listings = debugging::listings(&options.debug, source, &module)?;
        let code = internal::guard(passes, Some(&module), |passes| {
            rules::audit(&module, if is_aarch64 { &planish_aarch64::RULES } else { &planish_amdgpu::RULES }, || {
                targets.compile(&module, &overrides::Contracted(&bodies, options.contraction), options, passes)
            })
        });
        module.warnings.take().for_each(|(message, position)| passes.warn(position, message));

        if let Some(limit) = options.debug.bisect_limit {
            passes.printed += &debugging::bisection(passes, &module, limit);
        }
        passes.warnings.iter_mut().for_each(|warning| *warning = bodies.explain(&module, warning.clone()));
        let code = code.map_err(|error| bodies.explain(&module, error))?;
        passes.check_names()?;
        if options.collects_remarks {
            *remarks = remarks::ModuleRemarks::new(
                std::mem::take(&mut targets.amdgpu.own().remarks),
                source,
                &module,
                &bodies,
            );
        }
        Ok(match options.format {
            Format::Nothing => Vec::new(),
            _ if passes.kept.is_empty() => code,
            _ => debugging::stopped(passes, &options.debug, source, &module, &bodies)
                .map_err(|error| bodies.explain(&module, error))?
                .into(),
        })
    }
}

fn link(module: &mut Module, input: &mut planish_reader::Input, options: &Options) -> planish_ir::Result<()> {
    let libraries = options.libraries.iter().map(|Library { name, source }| planish_reader::Library { name, source });
    input.link(module, &libraries.collect::<Vec<_>>())?;
    if let Ok(gpu) = target::check_triple(options, &module.triple).and_then(|()| target::processor(options, module)) {
        controls::define(module, gpu);
    }
    Ok(())
}

impl Targets {
    fn compile(
        &mut self,
        module: &Module,
        bodies: &dyn Bodies,
        options: &Options,
        passes: &mut Passes,
    ) -> Result<Vec<u8>, Error> {
        if aarch64::is_chosen(options, &module.triple) {
            if options.collects_remarks {
                return Err(Error::unsupported(Position::NONE, "explaining code that is not for a GPU"));
            }
            return aarch64::compile(&mut self.aarch64, module, bodies, options, passes);
        }
        let gpu = passes.run("target", || target::gpu(options, module))?;
        if options.function_sections || options.data_sections || options.separate_named_sections {
            passes.warn(Position::NONE, "-function-sections, -data-sections and -separate-named-sections do nothing: a GPU's object has one section of each kind");
        }
        if options.kernarg_preload_count > 0
            && gpu.has(Feature::KernargPreload)
            && !gpu.has(Feature::ArchitectedScratch)
        {
            passes.warn(Position::NONE, format!("-amdgpu-kernarg-preload-count does nothing on {}", gpu.name()));
        }
        let format = match options.format {
            Format::Assembly => FileType::Assembly,
            Format::Object | Format::Nothing => FileType::Object,
            Format::CodeObject => FileType::Shared,
        };
        let Debugging { verify, max_vgprs, max_sgprs, .. } = options.debug;
        let verify = verify || !passes.listings.is_empty();
        let is_for_graphics = target::is_for_graphics(options, module);
        let prelude = &options.prelude();
        let options = planish_amdgpu::Options {
            gpu,
            is_for_graphics,
            optimize: options.optimize,
            optimize_ir: match options.optimize_ir {
                Some(is_asked) => is_asked.then_some(planish_amdgpu::Input::Raw),
                None => options.optimize.then_some(planish_amdgpu::Input::Unknown),
            },
            format,
            verify,
            remarks: options.collects_remarks,
            reports_resources: options.reports_resources,
            stores_zeros: options.zeros_in_data,
            max_vgprs,
            max_sgprs,
        };
        planish_amdgpu::compile(&mut self.amdgpu, module, bodies, prelude, &options, passes)
    }
}
