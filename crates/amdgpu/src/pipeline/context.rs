//! What the passes work on, and the wrapper that times and prints each one.

use planish_driver::Passes;
use planish_ir::Result;
use planish_machine::{Allocator, DeadCode, Scheduler};
use planish_opt::Definitions;
use planish_opt::Middle;

use crate::budget::RegisterBudget;
use crate::compiled::Compiled;
use crate::flow::uniformity::Uniformity;
use crate::module_info::ModuleInfo;
use crate::parameters::Pointees;
use crate::remarks::{Origins, Remarks};
use crate::subtarget::Subtarget;
use crate::{Options, finish, fold, mir, select};

/// The memory of all passes. Keeping one from compile to compile saves its allocations.
#[derive(Default)]
pub struct Context {
    pub(super) middle: Middle,
    pub(super) pointees: Pointees,
    pub(super) clobbers: select::Clobbers,
    pub(super) uniformity: Uniformity,
    pub(super) selector: select::Scratch,
    pub(super) code: mir::Function,
    pub(super) dead_code: DeadCode,
    pub(super) folder: fold::Folder,
    pub(super) scheduler: Scheduler,
    pub(super) allocator: Allocator,
    finisher: finish::Finisher,
    origins: Origins,
    /// Of each function so far, if they were asked for.
    pub remarks: Vec<Remarks>,
}

/// The compilation of one function.
pub struct Pipeline<'a> {
    pub context: &'a mut Context,
    pub subtarget: &'a Subtarget<'a>,
    pub bodies: &'a Definitions<'a>,
    pub options: &'a Options,
    pub passes: &'a mut Passes,
}

impl Pipeline<'_> {
    pub(super) fn try_pass<T>(&mut self, name: &'static str, run: impl FnOnce(&mut Context) -> Result<T>) -> Result<T> {
        let result = self.passes.run(name, || run(self.context))?;
        self.context.code.after_pass(name, self.passes)?;
        Ok(result)
    }

    pub(super) fn pass<T>(&mut self, name: &'static str, run: impl FnOnce(&mut Context) -> T) -> Result<T> {
        self.try_pass(name, |cx| Ok(run(cx)))
    }

    pub(super) fn pass_if(&mut self, runs: bool, name: &'static str, run: impl FnOnce(&mut Context)) -> Result<()> {
        if runs { self.pass(name, run) } else { Ok(()) }
    }

    pub(super) fn note_pressure(&mut self) -> Result<()> {
        let Context { code, origins, remarks, .. } = &mut *self.context;
        let Some(remarks) = remarks.last_mut() else { return Ok(()) };
        *origins = Origins::of(code);
        remarks.note_pressure(code, origins)
    }

    pub(super) fn finish(&mut self, module_info: ModuleInfo, budget: &RegisterBudget) -> Result<Compiled> {
        let Pipeline { subtarget, options, .. } = *self;
        let Context { code, pointees, finisher, origins, remarks, .. } = &mut *self.context;
        let input = finish::Input { func: code, subtarget, module_info, budget, pointees: &pointees.found, options };
        let compiled = finisher.run(input, self.passes)?;
        if let Some(remarks) = remarks.last_mut() {
            remarks.note_spills(code, origins);
            (remarks.vgpr_budget, remarks.positions) = (budget.total_vgprs, compiled.positions.clone());
            (remarks.has_calls, remarks.has_dynamic_lds) = (budget.has_calls, module_info.lds.has_dynamic());
        }
        budget.requests.check_spills(subtarget, &compiled.resources, budget.total_vgprs)?;
        Ok(compiled)
    }
}
