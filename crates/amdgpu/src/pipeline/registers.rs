//! Chooses how many registers of each kind a function has, and schedules it for them.

use planish_amdgpu_isa::Feature;
use planish_ir::{Error, Result};
use planish_machine::{Pressure, RegisterFile};

use super::{Context, Pipeline, Vgprs};
use crate::accumulators::{self, Choice};
use crate::mir::{self, FILE_UNITS, VGPR};
use crate::program::Surroundings;
use crate::remarks::Origins;
use crate::requests::{Accumulators, Requests, cannot_use_agprs};
use crate::schedule::{self, Limits};
use crate::select::Selected;
use crate::subject::Subject;
use crate::{abi, finish, whole_wave};

/// VCC and the like, which a count of SGPRs includes.
const HIDDEN_SGPRS: u32 = 6;
/// What accumulators in AGPRs leave for everything else.
const FEWEST_VGPRS: u32 = 32;

impl Pipeline<'_> {
    /// `budget` counts VGPRs and AGPRs together.
    pub(super) fn select_and_allocate(
        &mut self,
        subject: &Subject,
        surroundings: Surroundings,
        requests: Requests,
        budget: u32,
    ) -> Result<(Selected, Vgprs)> {
        let (gpu, Surroundings { usage, lds, .. }) = (subject.gpu, surroundings);
        let sgprs = requests.sgprs.map_or(u32::MAX, |count| count.saturating_sub(HIDDEN_SGPRS));
        let sgprs = sgprs.min(gpu.addressable_sgprs()).saturating_sub(finish::RESERVED_SGPRS);
        let sgprs = sgprs.min(self.options.max_sgprs.unwrap_or(u32::MAX));
        let waves = subject.max_waves()?.min(gpu.waves_by_lds(lds.bytes(), subject.max_group_size));
        let calls = !usage.callees.is_empty() || usage.calls_unknown;
        let owns_agprs = gpu.has(Feature::Agprs) && subject.is_kernel() && !calls;
        let spills_to_memory = !owns_agprs || budget <= FILE_UNITS;
        // Whatever needs VGPRs after theirs are allocated takes them from above. If none are left, start again.
        let mut reserved = 0;
        while reserved < budget.min(FILE_UNITS) {
            let vgprs = (budget.min(FILE_UNITS) - reserved).min(self.options.max_vgprs.unwrap_or(u32::MAX));
            let selected = self.select(subject, surroundings, [sgprs, vgprs])?;
            let spare_vgprs = schedule::spare_vgprs(&self.context.code);
            let mut limits = Limits { gpu, vgprs, agprs: 0, spare_vgprs, sgprs, waves, spills_to_memory };
            let mut need = self.relieve("relieve", &limits, requests)?;
            let is_short = need.is_some_and(|[need, _]| need + spare_vgprs > vgprs) && !spills_to_memory;
            let may_use_agprs = owns_agprs && !selected.has_whole_wave_mode;
            let (least, total) = selected.assembly_agprs;
            let for_assembly = (least + total > 0 && !selected.has_whole_wave_mode).then_some(Choice::Assembly);
            let unasked = if may_use_agprs && is_short { Some(Choice::Carried) } else { for_assembly };
            limits.agprs = self.choose_agprs(subject, requests, may_use_agprs, unasked, budget)?;
            limits.agprs = limits.agprs.max(least).max(total.min(budget / 2));
            let nameable = budget.saturating_sub(limits.agprs.next_multiple_of(4)).min(FILE_UNITS);
            if limits.agprs > 0 {
                limits.vgprs = vgprs.min(nameable.saturating_sub(reserved));
                need = self.relieve("relieve-again", &limits, requests)?;
            }
            let origins = self.context.remarks.last_mut().map(|remarks| {
                let origins = Origins::of(&self.context.code);
                remarks.note_pressure(&self.context.code, &origins);
                origins
            });
            let allocated = self.allocate(subject, &selected, &limits, need, budget - nameable, calls)?;
            if allocated.used + allocated.above <= nameable {
                if let Some((remarks, origins)) = self.context.remarks.last_mut().zip(origins) {
                    remarks.note_spills(&self.context.code, &origins);
                }
                return Ok((selected, allocated));
            }
            reserved = allocated.above.max(reserved + 1);
        }
        Err(Error::new(subject.position(), "this function has too many live scalar values"))
    }

    /// Returns the registers that the function needs, if it is to be scheduled.
    fn relieve(&mut self, name: &'static str, limits: &Limits, requests: Requests) -> Result<Option<Pressure>> {
        if !self.options.optimize || requests.keeps_order {
            return Ok(None);
        }
        if !self.passes.permits(name) {
            return self.context.scheduler.follow(&self.context.code, limits);
        }
        self.try_pass(name, |cx| cx.scheduler.relieve(&mut cx.code, limits))
    }

    /// Returns how many AGPRs hold accumulators.
    fn choose_agprs(
        &mut self,
        subject: &Subject,
        requests: Requests,
        may: bool,
        unasked: Option<Choice>,
        budget: u32,
    ) -> Result<u32> {
        let choice = match (requests.accumulators, unasked) {
            (Accumulators::InAgprs, _) if may => Choice::All,
            (Accumulators::InAgprs, _) => {
                return Err(cannot_use_agprs(
                    subject,
                    "only a kernel with no call and no whole-wave mode can have them",
                ));
            }
            (Accumulators::Anywhere, Some(choice)) => choice,
            _ => return Ok(0),
        };
        let moved = self.pass("accumulators", |Context { code, shape, uniformity, dead_code, .. }| {
            let forks = whole_wave::last_forks(code, shape, uniformity);
            let room = budget.saturating_sub(FEWEST_VGPRS).min(FILE_UNITS);
            let moved = accumulators::move_to_agprs(code, subject.gpu, choice, room, |block| forks[block].is_some());
            dead_code.remove(code, mir::effects);
            moved
        })?;
        match moved.obstacle.filter(|_| choice == Choice::All) {
            Some(reason) => Err(cannot_use_agprs(subject, reason)),
            None => Ok(moved.agprs),
        }
    }

    /// What must be spilled is spilled first, so that reloads are issued early too. Returns the VGPRs to aim for.
    pub(super) fn schedule(&mut self, limits: &Limits, file: &RegisterFile, mut need: Pressure) -> Result<u32> {
        if need[0] > limits.vgprs {
            let spare = limits.vgprs as usize / 8;
            self.try_pass("spill", |cx| {
                cx.allocator.make_room(&mut cx.code, file, spare, |inst| abi::clobbers(inst, VGPR))
            })?;
            let Some(left) = self.context.scheduler.follow(&self.context.code, limits)? else {
                return Ok(limits.vgprs);
            };
            need = [limits.vgprs, left[1]];
        }
        let [vgprs, _] = self.pass("schedule", |cx| cx.scheduler.hide_latency(&mut cx.code, limits, need))?;
        Ok(limits.vgpr_target(vgprs))
    }
}
