//! The passes on IR, up to selection. Every call into the middle end is here.

use planish_ir::{self as ir, Bodies, Result};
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
        let Context { func, pointees, optimizer, .. } = &mut *self.context;
        self.passes.run("read", || bodies.read(subtarget.module, subtarget.symbol, func))?;
        self.passes.print("read", || ir::print_function(subtarget.module, subtarget.symbol, func));
        if subtarget.is_kernel() {
            self.passes.run("pointees", || pointees.compute(subtarget.module, bodies, func));
        }
        with_job(subtarget, bodies, options, |job| {
            optimizer.run(job, func, self.passes)?;
            optimizer.canonicalize(job, func, self.passes)
        })?;
        Ok(self.passes.run("usage", || Usage::of(subtarget, func)))
    }

    /// Two rewrites depend on uniformity and change the graph, so the analysis runs again after either.
    pub(super) fn analyze_uniformity(&mut self, usage: &Usage) -> Result<()> {
        let Pipeline { subtarget, bodies, options, .. } = *self;
        let Context { func, optimizer, shape, aliases, uniformity, remarks, .. } = &mut *self.context;
        let mut remarks = options.remarks.then(|| remarks.push_mut(Remarks::new(subtarget)));
        let mut has_collectives = usage.has_collectives;
        loop {
            self.passes.run("uniformity", || {
                shape.compute(func);
                aliases.compute(subtarget, func, shape);
                uniformity.compute(func, shape, |value| select::rule(subtarget, func, aliases, value));
            });
            if let Some(remarks) = remarks.take() {
                remarks.note_divergence(func, shape, uniformity, |value| select::rule(subtarget, func, aliases, value));
            }
            let input = collective::Input { gpu: subtarget.gpu, shape, uniformity, optimize: options.optimize };
            if std::mem::take(&mut has_collectives) && self.passes.run("collective", || collective::run(func, &input)) {
                let simplify = || with_job(subtarget, bodies, options, |job| optimizer.simplify(job, func));
                self.passes.run("simplify", simplify)?;
            } else if !self.passes.run("waterfall", || waterfall::run(subtarget.module, func, uniformity)) {
                return Ok(());
            }
            with_job(subtarget, bodies, options, |job| optimizer.canonicalize(job, func, self.passes))?;
        }
    }
}

impl Context {
    pub(super) fn select(&mut self, subtarget: &Subtarget, info: ModuleInfo, budget: &RegisterBudget) -> Result<()> {
        let Context { func, optimizer, shape, aliases, uniformity, selector, code, .. } = self;
        let analyses = Analyses { known: optimizer.facts(), shape, uniformity, aliases };
        select::run(selector, subtarget, info, budget, func, analyses, code)
    }
}

fn with_job(
    subtarget: &Subtarget,
    bodies: &dyn Bodies,
    options: &Options,
    run: impl FnOnce(&Job) -> Result<()>,
) -> Result<()> {
    let Subtarget { module, symbol, .. } = *subtarget;
    run(&Job {
        module,
        bodies,
        symbol,
        target: subtarget,
        rewrite: &|rewriter, func| expand::run(rewriter, subtarget, func),
        optimize: options.optimize,
        inspect: &|name, func, passes| {
            passes.print(name, || ir::print_function(module, symbol, func));
            if options.verify { ir::verify(module, symbol, func) } else { Ok(()) }
        },
    })
}
