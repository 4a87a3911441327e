//! The order of the passes that take one function from its source to its final code.

mod registers;

use planish_amdgpu_isa::{Feature, Registers};
use planish_driver::Passes;
use planish_ir::{self as ir, Bodies, Error, Result};
use planish_machine::{Allocation, Allocator, Bank, DeadCode, Pressure, RegisterFile, Scheduler, UnitSet};
use planish_opt::{Job, Optimizer};

use crate::facts::{Facts, Kernel, ModeFacts};
use crate::flow::shape::Shape;
use crate::flow::uniformity::Uniformity;
use crate::flow::{collective, linearize, quads, waterfall};
use crate::mir::{self, AGPR, SGPR, VGPR, WAVE};
use crate::parameters::Pointees;
use crate::program::Surroundings;
use crate::remarks::Remarks;
use crate::requests::Requests;
use crate::schedule::Limits;
use crate::select::{self, Aliases, Analyses, Selected};
use crate::subject::Subject;
use crate::usage::Usage;
use crate::{FileType, Options, abi, expand, finish, fold, whole_wave};

/// The memory of all passes. Keeping one from compile to compile saves its allocations.
#[derive(Default)]
pub struct Context {
    func: ir::Function,
    pointees: Pointees,
    optimizer: Optimizer,
    shape: Shape,
    aliases: Aliases,
    uniformity: Uniformity,
    selector: select::Scratch,
    code: mir::Function,
    dead_code: DeadCode,
    folder: fold::Folder,
    scheduler: Scheduler,
    allocator: Allocator,
    finisher: finish::Finisher,
    /// Of each function so far, if they were asked for.
    pub remarks: Vec<Remarks>,
}

/// How a function's VGPRs were allocated.
struct Vgprs {
    /// How many are allocated lane by lane, and how many more are needed above them.
    used: u32,
    above: u32,
    whole_wave: UnitSet,
}

pub struct Pipeline<'a> {
    pub context: &'a mut Context,
    pub bodies: &'a dyn Bodies,
    pub options: &'a Options,
    pub passes: &'a mut Passes,
}

impl Pipeline<'_> {
    /// Reads a function and brings it into the form that the selector takes.
    pub fn prepare(&mut self, subject: &Subject) -> Result<Usage> {
        let Context { func, pointees, optimizer, .. } = &mut *self.context;
        self.passes.run("read", || self.bodies.read(subject.module, subject.symbol, func))?;
        self.passes.print("read", || ir::print_function(subject.module, subject.symbol, func));
        if subject.is_kernel() {
            self.passes.run("pointees", || pointees.compute(subject.module, self.bodies, func));
        }
        with_job(subject, self.bodies, self.options, |job| {
            optimizer.run(job, func, self.passes)?;
            optimizer.canonicalize(job, func, self.passes)
        })?;
        Ok(self.passes.run("usage", || Usage::of(subject, func)))
    }

    /// Compiles the function that was prepared last.
    pub fn generate(&mut self, subject: &Subject, surroundings: Surroundings) -> Result<finish::Compiled> {
        if surroundings.lds.bytes() > subject.gpu.max_lds() {
            let (needed, limit) = (surroundings.lds.bytes(), subject.gpu.max_lds());
            return Err(Error::new(
                subject.position(),
                format!("this needs {needed} bytes of LDS, and a group has {limit}"),
            ));
        }
        if self.options.remarks {
            self.context.remarks.push(Remarks::new(subject));
        }
        self.analyse(subject, surroundings.usage.has_collectives)?;
        let requests = Requests::of(subject)?;
        let budget = subject.vgpr_budget()?.min(requests.vgprs.unwrap_or(u32::MAX));
        let (selected, vgprs) = self.select_and_allocate(subject, surroundings, requests, budget)?;
        let compiled = self.finish(subject, surroundings, selected, vgprs.whole_wave, budget)?;
        if let Some(remarks) = self.context.remarks.last_mut() {
            (remarks.vgpr_budget, remarks.positions) = (budget, compiled.positions.clone());
            (remarks.has_calls, remarks.has_dynamic_lds) = (compiled.facts.has_calls(), surroundings.lds.has_dynamic());
        }
        requests.check_spills(subject, &compiled.resources, budget)?;
        Ok(compiled)
    }

    fn analyse(&mut self, subject: &Subject, mut has_collectives: bool) -> Result<()> {
        let Context { func, optimizer, shape, aliases, uniformity, remarks, .. } = &mut *self.context;
        let mut remarks = remarks.last_mut();
        loop {
            self.passes.run("uniformity", || {
                shape.compute(func);
                aliases.compute(subject, func, shape);
                uniformity.compute(func, shape, |value| select::rule(subject, func, aliases, value));
            });
            if let Some(remarks) = remarks.take() {
                remarks.note_divergence(func, shape, uniformity, |value| select::rule(subject, func, aliases, value));
            }
            let input = collective::Input { gpu: subject.gpu, shape, uniformity, optimize: self.options.optimize };
            if std::mem::take(&mut has_collectives) && self.passes.run("collective", || collective::run(func, &input)) {
                self.passes.run("simplify", || {
                    with_job(subject, self.bodies, self.options, |job| optimizer.simplify(job, func))
                })?;
            } else if !self.passes.run("waterfall", || waterfall::run(subject.module, func, uniformity)) {
                return Ok(());
            }
            with_job(subject, self.bodies, self.options, |job| optimizer.canonicalize(job, func, self.passes))?;
        }
    }

    fn select(&mut self, subject: &Subject, surroundings: Surroundings, registers: [u32; 2]) -> Result<Selected> {
        let selected = self.try_pass("select", |cx| {
            let Context { func, optimizer, shape, aliases, uniformity, selector, code, .. } = cx;
            select::run(
                selector,
                subject,
                surroundings,
                func,
                Analyses { known: optimizer.facts(), shape, uniformity, aliases, registers },
                code,
            )
        })?;
        if selected.has_whole_wave_mode {
            self.pass("whole-wave", |cx| whole_wave::strict::expand(&mut cx.code, &cx.uniformity))?;
        }
        self.pass("dead-code", |cx| cx.dead_code.remove(&mut cx.code, mir::effects))?;
        if self.options.optimize && self.passes.permits("fold") {
            self.pass("fold", |cx| cx.folder.run(&mut cx.code, subject.gpu, selected.has_folds))?;
        }
        Ok(selected)
    }

    fn allocate(
        &mut self,
        subject: &Subject,
        selected: &Selected,
        limits: &Limits,
        need: Option<Pressure>,
        agprs: u32,
        calls: bool,
    ) -> Result<Vgprs> {
        let Limits { gpu, vgprs, sgprs, .. } = *limits;
        let mut vector_file = RegisterFile {
            bank: VGPR,
            units: UnitSet::range(0..vgprs as u16),
            last_resort: UnitSet::EMPTY,
            reload_cost: 1024,
            target: limits.vgpr_target(0) as u16,
            granule: gpu.vgpr_granule() as u16,
            alignment: if gpu.has(Feature::AlignedVgprs) { |units| units.min(2) } else { |_| 1 },
        };
        let (diverges, is_kernel) = (self.context.uniformity.any_branch_diverges(), subject.is_kernel());
        let mut has_wave_values = selected.has_whole_wave_mode;
        if diverges {
            has_wave_values |=
                self.pass("idle-lanes", |cx| whole_wave::idle::keep(&mut cx.code, &cx.shape, &cx.uniformity))?;
        }
        if let Some(mut need) = need.filter(|_| self.passes.permits("schedule")) {
            if has_wave_values || self.passes.has_taken_listing() {
                need = self.context.scheduler.follow(&self.context.code, limits)?.unwrap_or(need);
            }
            vector_file.target = self.schedule(limits, &vector_file, need)? as u16;
        }
        if limits.agprs > 0 {
            let units = UnitSet::range(0..agprs as u16);
            self.allocate_bank("allocate-agprs", &RegisterFile { bank: AGPR, units, target: 0, ..vector_file })?;
        }
        let mut end = self.allocate_bank("allocate-vgprs", &vector_file)?.used.end();
        if diverges || !is_kernel {
            has_wave_values |= self.pass("parked-lanes", |cx| {
                whole_wave::parked::protect(&mut cx.code, &cx.shape, &cx.uniformity, is_kernel)
            })?;
        }
        if selected.has_whole_quad_mode {
            let may_load = subject.is_pixel_shader();
            self.pass("whole-quads", |cx| quads::run(&mut cx.code, gpu, &cx.shape, &cx.uniformity, may_load))?;
        }
        if diverges {
            self.try_pass("linearize", |Context { code, shape, uniformity, .. }| {
                linearize::run(code, &linearize::Input { gpu, shape, uniformity, mask_params: &selected.mask_params })
            })?;
        }
        let (lane_vgprs, mut whole_wave) = (end, UnitSet::EMPTY);
        if has_wave_values {
            let units = UnitSet::range(lane_vgprs..mir::FILE_UNITS as u16);
            let wave = self
                .allocate_bank("allocate-whole-wave", &RegisterFile { bank: WAVE, units, granule: 1, ..vector_file });
            match wave {
                Ok(wave) if wave.slots == 0 => (end, whole_wave) = (end.max(wave.used.end()), wave.used),
                Err(error) if units.len() >= UnitSet::CAPACITY / 2 => return Err(error),
                _ => return Ok(Vgprs { used: mir::FILE_UNITS, above: units.len() as u32 + 8, whole_wave }),
            }
            self.pass("enable-lanes", |cx| whole_wave::enable_lanes(&mut cx.code, gpu))?;
        }
        let scalar_file = RegisterFile {
            bank: SGPR,
            units: UnitSet::range(0..sgprs as u16) - abi::reserved_sgprs(gpu, selected.has_frame),
            last_resort: UnitSet::range(Registers::VCC..Registers::VCC + mir::mask_units(gpu) as u16),
            reload_cost: 4,
            target: if gpu.has(Feature::Agprs) { 94 } else { sgprs as u16 },
            granule: 8,
            alignment: |units| units.next_power_of_two().min(4),
        };
        let scalar = self.allocate_bank("allocate-sgprs", &scalar_file)?;
        // A called function may keep its caller's SGPRs in lanes too, with the frame pointer and a temporary pair.
        let saved = if is_kernel { 0 } else { (scalar.used & abi::preserved(SGPR)).len() as u32 + 3 };
        let lanes = (scalar.slots + saved).div_ceil(gpu.wave_size()).min(finish::MAX_LANE_VGPRS);
        // Where it calls, they must be of VGPRs that the callee preserves.
        let usable = if calls { abi::preserved(VGPR) } else { UnitSet::range(0..mir::FILE_UNITS as u16) };
        let last = (usable - UnitSet::range(0..end)).iter().chain(mir::FILE_UNITS as u16..).take(lanes as usize).last();
        let above = last.map_or(end, |last| last + 1) - lane_vgprs;
        Ok(Vgprs { used: lane_vgprs.into(), above: above.into(), whole_wave })
    }

    fn allocate_bank(&mut self, name: &'static str, file: &RegisterFile) -> Result<Allocation> {
        let (bank, check): (Bank, bool) = (file.bank, self.options.verify);
        self.try_pass(name, |cx| cx.allocator.allocate(&mut cx.code, file, |inst| abi::clobbers(inst, bank), check))
    }

    fn finish(
        &mut self,
        subject: &Subject,
        surroundings: Surroundings,
        selected: Selected,
        whole_wave_vgprs: UnitSet,
        vgpr_budget: u32,
    ) -> Result<finish::Compiled> {
        let Surroundings { usage, lds, .. } = surroundings;
        let kernel = subject.is_kernel().then(|| Kernel {
            is_shader: subject.is_shader(),
            inputs: usage.inputs,
            pointees: self.context.pointees.found.clone(),
            preloaded: selected.preloaded,
            hidden_arguments: usage.hidden_arguments,
            lds_bytes: lds.bytes(),
            uses_dynamic_lds: lds.has_dynamic(),
            max_group_size: subject.max_group_size,
            denormals: subject.denormal_bits(),
        });
        let mode = selected.needs_mode.then(|| ModeFacts {
            denormals: subject.known_denormals(),
            follows_source: selected.sets_rounding
                || subject.attributes().flags.contains(ir::FunctionFlags::STRICT_FLOATS),
        });
        let Selected { stack_bytes, argument_bytes, references, templates, has_growing_stack, .. } = selected;
        let facts = Facts {
            symbol: subject.symbol,
            gpu: subject.gpu,
            vgpr_budget,
            whole_wave_vgprs,
            stack_bytes,
            argument_bytes,
            callees: usage.callees.clone(),
            calls_unknown: usage.calls_unknown,
            references,
            templates,
            has_growing_stack,
            mode,
            kernel,
        };
        let Options { verify, format, remarks, .. } = *self.options;
        let positions = remarks || subject.module.has_debug_info;
        let options = finish::Options { verify, listing: format == FileType::Assembly, positions };
        self.context.finisher.run(&self.context.code, facts, subject.module, options, self.passes)
    }

    fn pass<T>(&mut self, name: &'static str, run: impl FnOnce(&mut Context) -> T) -> Result<T> {
        self.try_pass(name, |cx| Ok(run(cx)))
    }

    fn try_pass<T>(&mut self, name: &'static str, run: impl FnOnce(&mut Context) -> Result<T>) -> Result<T> {
        let result = self.passes.run(name, || run(self.context))?;
        self.context.code.after_pass(name, self.passes)?;
        Ok(result)
    }
}

/// Sets up the IR passes for a function.
fn with_job(
    subject: &Subject,
    bodies: &dyn Bodies,
    options: &Options,
    run: impl FnOnce(&Job) -> Result<()>,
) -> Result<()> {
    let Subject { module, symbol, .. } = *subject;
    run(&Job {
        module,
        bodies,
        symbol,
        target: subject,
        rewrite: &|rewriter, func| expand::run(rewriter, subject, func),
        optimize: options.optimize,
        inspect: &|name, func, passes| {
            passes.print(name, || ir::print_function(module, symbol, func));
            if options.verify { ir::verify(module, symbol, func) } else { Ok(()) }
        },
    })
}
