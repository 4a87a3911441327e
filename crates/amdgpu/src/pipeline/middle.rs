//! The passes on IR, up to selection. Every call into the middle end is here.

use planish_ir::{Function, Result};
use planish_opt::Definitions;
use planish_opt::Job;

use super::context::{Context, Pipeline};
use crate::budget::RegisterBudget;
use crate::flow::collective;
use crate::module_info::ModuleInfo;
use crate::remarks::Remarks;
use crate::select::{self, Analyses, waterfall};
use crate::subtarget::Subtarget;
use crate::usage::Usage;
use crate::{Options, expand};

impl Pipeline<'_> {
    /// Reads a function and brings it into the form that the selector takes.
    pub fn prepare(&mut self) -> Result<Usage> {
        let Pipeline { subtarget, bodies, options, .. } = *self;
        let (Context { middle, pointees, .. }, passes) = (&mut *self.context, &mut *self.passes);
        with_job(subtarget, bodies, options, |job| {
            middle.read(job, passes)?;
            if subtarget.is_kernel() {
                passes.run("pointees", || pointees.compute(subtarget.module, bodies, middle.func()));
            }
            if let Some(input) = options.optimize_ir {
                middle.optimize(job, passes, input)?;
            }
            middle.lower(job, passes)?;
            middle.canonicalize(job, passes)
        })?;
        Ok(passes.run("usage", || Usage::of(subtarget, middle.func(), middle.analyses().facts())))
    }

    /// Two rewrites depend on uniformity and change the graph, so the analysis runs again after either.
    pub(super) fn analyze_uniformity(&mut self, usage: &Usage) -> Result<()> {
        let Pipeline { subtarget, bodies, options, .. } = *self;
        let Context { middle, clobbers, uniformity, remarks, .. } = &mut *self.context;
        let mut remarks = options.remarks.then(|| remarks.push_mut(Remarks::new(subtarget)));
        let mut has_collectives = usage.has_collectives;
        with_job(subtarget, bodies, options, |job| {
            loop {
                let func = middle.func();
                self.passes.run("uniformity", || {
                    clobbers.compute(subtarget, func, middle.analyses());
                    uniformity.compute(func, &middle.shape(), |value| select::rule(subtarget, func, clobbers, value));
                });
                if let Some(remarks) = remarks.take() {
                    let rule = |value| select::rule(subtarget, func, clobbers, value);
                    remarks.note_divergence(func, &middle.shape(), uniformity, rule);
                }
                let collective = |func: &mut Function, analyses: &planish_opt::Analyses| {
                    collective::run(func, subtarget.gpu, &analyses.shape(func), uniformity, options.optimize)
                };
                let waterfall = |func: &mut Function, _: &_| waterfall::run(subtarget.module, func, uniformity);
                if std::mem::take(&mut has_collectives) && self.passes.run("collective", || middle.edit(collective)) {
                    self.passes.run("simplify", || middle.simplify(job))?;
                } else if !self.passes.run("waterfall", || middle.edit(waterfall)) {
                    return Ok(());
                }
                middle.canonicalize(job, self.passes)?;
            }
        })
    }
}

impl Context {
    pub(super) fn select(&mut self, subtarget: &Subtarget, info: ModuleInfo, budget: &RegisterBudget) -> Result<()> {
        let Context { middle, clobbers, uniformity, selector, code, .. } = self;
        let (func, all, shape) = (middle.func(), middle.analyses(), &middle.shape());
        let analyses = Analyses { known: all.facts(), uses: all.uses(func), shape, uniformity, clobbers };
        select::run(selector, subtarget, info, budget, func, analyses, code)?;
        middle.release_tables();
        Ok(())
    }
}

fn with_job(
    subtarget: &Subtarget,
    bodies: &Definitions,
    options: &Options,
    run: impl FnOnce(&Job) -> Result<()>,
) -> Result<()> {
    let Subtarget { module, symbol, .. } = *subtarget;
    run(&Job {
        module,
        bodies,
        symbol,
        target: subtarget,
        prepare: &|b| expand::receive_params(b, subtarget.prototype),
        legalize: &|b| expand::run(b, subtarget),
        optimize: options.optimize,
        verify: options.verify,
    })
}
