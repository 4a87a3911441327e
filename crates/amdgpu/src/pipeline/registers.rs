//! The passes that schedule for a [`RegisterBudget`], or allocate from one.

use planish_ir::Result;
use planish_machine::{Allocation, RegisterFile, UnitSet};

use super::context::{Context, Pipeline};
use crate::accumulators::Choice;
use crate::budget::{Fit, RegisterBudget};
use crate::{accumulators, mir, whole_wave};

impl Pipeline<'_> {
    pub(super) fn reduce_pressure(&mut self, name: &'static str, budget: &mut RegisterBudget) -> Result<()> {
        budget.pressure = if !self.options.optimize || budget.requests.keeps_order {
            None
        } else if self.passes.permits(name) {
            self.try_pass(name, |cx| cx.scheduler.reduce_pressure(&mut cx.code, budget))?
        } else {
            self.context.scheduler.measure(&self.context.code, budget)?
        };
        Ok(())
    }

    /// Returns whether accumulators or inline assembly take any.
    pub(super) fn assign_agprs(&mut self, name: &'static str, budget: &mut RegisterBudget) -> Result<bool> {
        let subtarget = self.subtarget;
        if let Some(choice) = accumulators::choose(&self.context.code.properties, budget, subtarget)? {
            budget.agprs = self.try_pass(name, |Context { code, middle, uniformity, dead_code, .. }| {
                let forks = whole_wave::last_forks(code, &middle.shape(), uniformity);
                let agprs = accumulators::move_to_agprs(code, subtarget, choice, budget, &forks)?;
                dead_code.remove(code, mir::effects);
                Ok(agprs)
            })?;
            budget.shares_with_agprs = choice == Choice::Relieving && budget.agprs > 0;
        }
        budget.allow_for_assembly(self.context.code.properties.assembly_agprs);
        Ok(budget.agprs > 0)
    }

    /// Also brings the scheduler up to date, if the code may have changed since it measured the pressure.
    pub(super) fn may_schedule(&mut self, name: &'static str, budget: &mut RegisterBudget) -> Result<bool> {
        let may = budget.pressure.is_some() && self.passes.permits(name);
        let Context { code, scheduler, .. } = &mut *self.context;
        if may && (code.properties.uses_wave_bank || self.passes.has_taken_listing()) {
            budget.pressure = scheduler.measure(code, budget)?.or(budget.pressure);
        }
        Ok(may)
    }

    pub(super) fn spill_excess(&mut self, name: &'static str, budget: &mut RegisterBudget) -> Result<()> {
        let Some(spare) = budget.vgprs_to_free() else { return Ok(()) };
        self.try_pass(name, |cx| cx.allocator.make_room(&mut cx.code, &budget.vgpr_file(), spare))?;
        budget.note_spilled(self.context.scheduler.measure(&self.context.code, budget)?);
        Ok(())
    }

    pub(super) fn hide_latency(&mut self, name: &'static str, budget: &mut RegisterBudget) -> Result<()> {
        let Some(pressure) = budget.pressure else { return Ok(()) };
        budget.aim_for(self.pass(name, |cx| cx.scheduler.hide_latency(&mut cx.code, budget, pressure))?);
        Ok(())
    }

    pub(super) fn allocate(&mut self, name: &'static str, file: RegisterFile) -> Result<Allocation> {
        let check = self.options.verify;
        self.try_pass(name, |cx| cx.allocator.allocate(&mut cx.code, &file, check))
    }

    /// Its values cannot be spilled. A failure with half of the file to choose from is not for want of registers.
    pub(super) fn allocate_whole_wave(
        &mut self,
        name: &'static str,
        budget: &RegisterBudget,
        vgprs: Allocation,
    ) -> Result<Fit> {
        /// All that a failure shows is that these were too few, so this many more are tried.
        const STEP: u32 = 8;
        let file = budget.whole_wave_file(vgprs);
        match self.allocate(name, file) {
            Ok(Allocation { used, slots: 0, .. }) => self.context.code.properties.whole_wave_vgprs = used,
            Err(error) if file.units.len() >= UnitSet::CAPACITY / 2 => return Err(error),
            _ => return Ok(Fit::Needs(file.units.len() as u32 + STEP)),
        }
        Ok(Fit::Fits)
    }
}
