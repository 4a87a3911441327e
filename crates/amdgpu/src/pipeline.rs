//! The passes that take one function from optimised IR to its final code, in order. [`crate::finish`] lists the rest.

mod context;
mod middle;
mod registers;

use planish_ir::Result;

pub use self::context::{Context, Pipeline};
use crate::budget::{Fit, RegisterBudget};
use crate::compiled::Compiled;
use crate::flow::linearize;
use crate::mir::{self, Properties};
use crate::module_info::ModuleInfo;
use crate::select;
use crate::whole_wave::{self, idle, parked, quads, strict};

impl Pipeline<'_> {
    /// Compiles the function that was prepared last.
    pub fn generate(&mut self, module_info: ModuleInfo) -> Result<Compiled> {
        let mut budget = RegisterBudget::new(self.subtarget, module_info, self.options)?;
        self.analyze_uniformity(module_info.usage)?;
        while let Fit::Needs(vgprs) = self.select_and_allocate(module_info, &mut budget)? {
            budget.reserve(vgprs, self.subtarget)?;
        }
        self.finish(module_info, &budget)
    }

    fn select_and_allocate(&mut self, module_info: ModuleInfo, budget: &mut RegisterBudget) -> Result<Fit> {
        let (subtarget, gpu, is_kernel) = (self.subtarget, self.subtarget.gpu, self.subtarget.is_kernel());
        let diverges = self.context.uniformity.any_branch_diverges();

        self.try_pass("select", |cx| cx.select(subtarget, module_info, budget))?;
        let Properties { has_whole_wave_mode, has_whole_quad_mode, stack, .. } = self.context.code.properties;
        self.pass_if(has_whole_wave_mode, "whole-wave", |cx| strict::expand(&mut cx.code, &cx.uniformity))?;
        self.pass("dead-code", |cx| {
            cx.dead_code.remove(&mut cx.code, mir::effects);
            select::trim_loads(&mut cx.code, gpu, &cx.dead_code);
        })?;
        let folds = self.options.optimize && self.passes.permits("fold");
        self.pass_if(folds, "fold", |cx| cx.folder.run(&mut cx.code, gpu))?;

        budget.allow_for_tuples(&self.context.code);
        self.reduce_pressure("relieve", budget)?;
        if self.assign_agprs("accumulators", budget)? {
            self.reduce_pressure("relieve-again", budget)?;
        }
        self.note_pressure()?;
        self.pass_if(diverges, "idle-lanes", |cx| idle::keep(&mut cx.code, &cx.middle.shape(), &cx.uniformity))?;
        if self.may_schedule("schedule", budget)? {
            // What must be spilled is spilled first, so that reloads are issued early too.
            self.spill_excess("spill", budget)?;
            self.hide_latency("schedule", budget)?;
        }

        // Vector registers are allocated on the graph that lanes follow, and the rest on the one that the wave follows.
        if budget.agprs > 0 {
            self.allocate("allocate-agprs", budget.agpr_file())?;
        }
        let vgprs = self.allocate("allocate-vgprs", budget.vgpr_file())?;
        self.pass_if(diverges || !is_kernel, "parked-lanes", |cx| {
            parked::protect(&mut cx.code, &cx.middle.shape(), &cx.uniformity, is_kernel)
        })?;
        self.pass_if(has_whole_quad_mode, "whole-quads", |cx| {
            quads::run(&mut cx.code, subtarget, &cx.middle.shape(), &cx.uniformity)
        })?;
        if diverges {
            self.try_pass("linearize", |cx| linearize::run(&mut cx.code, gpu, &cx.middle.shape(), &cx.uniformity))?;
        }
        if self.context.code.properties.uses_wave_bank {
            if let Fit::Needs(more) = self.allocate_whole_wave("allocate-whole-wave", budget, vgprs)? {
                return Ok(Fit::Needs(more));
            }
            self.pass("enable-lanes", |cx| whole_wave::enable_lanes(&mut cx.code, gpu))?;
        }
        let sgprs = self.allocate("allocate-sgprs", budget.sgpr_file(stack.has_pointer))?;
        Ok(budget.fit(vgprs, self.context.code.properties.whole_wave_vgprs, sgprs))
    }
}
