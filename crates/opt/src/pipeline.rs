//! The middle end's two stages, and the order of their passes.
//!
//! The caller chooses: [`Middle::optimize`] is optional and knows no target's instructions; [`Middle::lower`] always runs,
//! and leaves only what the target's selector takes. A pass that has nothing to work on is skipped.

use planish_driver::Passes;
use planish_ir::{Function, Result};

use crate::inline::{self, Callees};
use crate::{
    Analyses, Builder, Job, Shape, cfg, cpu, loops, memory, motion, pack, promote, rewrite, simt, spaces, stack,
    strength,
};

/// How often one known branch may decide another.
const MOST_ROUNDS: usize = 6;
const MOST_VALUES_KEPT: usize = 1 << 12;

/// A function in the middle end, with its analyses and the memory that passes reuse.
#[derive(Default)]
pub struct Middle {
    func: Function,
    analyses: Analyses,
    progress: Progress,
    walk: rewrite::Tables,
    merger: memory::Merger,
    packer: pack::Packer,
    sinker: motion::Sinker,
}

/// What either stage does if the other has not.
#[derive(Default)]
struct Progress {
    is_inlined: bool,
    is_folded: bool,
    is_canonical: bool,
    lifetimes: Option<stack::Lifetimes>,
}

impl Middle {
    /// The stage *optimise*. It comes first, because lowering hides induction variables and divisors.
    pub fn optimize(&mut self, job: &Job, passes: &mut Passes) -> Result<()> {
        let mut stage = Stage { middle: self, job: &Job { optimize: true, ..*job }, passes };
        if stage.inline(Callees::Profitable)? {
            stage.fold_constants()?;
        }
        stage.promote()?;
        if stage.unroll_and_rotate()? {
            stage.promote()?;
        }
        Ok(())
    }

    /// The stage *lower*. The target ends it with [`Self::canonicalize`] or [`Self::arrange`].
    pub fn lower(&mut self, job: &Job, passes: &mut Passes) -> Result<()> {
        let mut stage = Stage { middle: self, job, passes };
        stage.inline(Callees::Forced)?;
        // A library has code for other processors, behind tests of constants. That must go before it is lowered.
        if job.module.has_libraries {
            stage.fold_constants()?;
        }
        // What it leaves is for `simplify` alone, and is not valid IR.
        stage.passes.run("prepare", || (job.prepare)(&mut stage.middle.builder(job)))?;
        stage.required("simplify", Self::simplify)?;
        stage.optional("promote", |middle| middle.promote_lowered(job))?;
        if let Some(lifetimes) = stage.middle.progress.lifetimes.take() {
            stage.optional("colour-stack", |middle| {
                stack::colour(&lifetimes, &mut middle.func);
                Ok(())
            })?;
        }
        stage.optional("memory", |middle| middle.merge_accesses(job))?;
        if job.target.runs_in_lanes() {
            stage.optional("pack", |Middle { func, analyses, packer, .. }| {
                packer.run(job.target, func, analyses);
                Ok(())
            })?;
        }
        stage.check_calls()
    }

    /// For lanes that run in step: gives the graph its shape, moves instructions to their best blocks, and numbers the
    /// blocks in the order in which they run.
    pub fn canonicalize(&mut self, job: &Job, passes: &mut Passes) -> Result<()> {
        // Strength reduction ends in a walk, and what a target adds later must not be simplified.
        let is_first = !std::mem::replace(&mut self.progress.is_canonical, true);
        Stage { middle: self, job, passes }.required("canonicalize", |middle, job| {
            if middle.func.blocks.len() > 1 {
                cfg::simplify(&mut middle.func, &mut middle.analyses, false);
                simt::shape(&mut middle.func, &mut middle.analyses);
                if job.optimize {
                    middle.lighten_loops(job, is_first)?;
                    middle.sinker.shorten_lives(&mut middle.func, &middle.analyses);
                }
                simt::renumber(&mut middle.func, &mut middle.analyses);
            }
            Ok(())
        })
    }

    fn lighten_loops(&mut self, job: &Job, may_reduce: bool) -> Result<()> {
        let Middle { func, analyses, .. } = self;
        if analyses.loops(func).all().len() == 0 {
            return Ok(());
        }
        let mut room = motion::Room::measure(job, func, analyses);
        motion::hoist(job, func, analyses, &mut room);
        let has_reduced = may_reduce && strength::reduce(job, func, analyses, &mut room);
        if has_reduced { (job.legalize)(&mut self.builder(job)) } else { Ok(()) }
    }

    /// For one thread: splits conditions and edges, and moves instructions to colder blocks.
    pub fn arrange(&mut self, job: &Job, passes: &mut Passes) -> Result<()> {
        Stage { middle: self, job, passes }.pass("arrange", |Middle { func, analyses, sinker, .. }| {
            let improves = job.optimize && func.blocks.len() > 1;
            if improves {
                cpu::split_conditions(func, analyses);
            }
            cpu::split_edges(func, analyses);
            if improves {
                sinker.run_less_often(func, analyses.flow(job.module, func));
            }
            Ok(())
        })
    }

    /// Takes up the job's function.
    pub fn read(&mut self, job: &Job, passes: &mut Passes) -> Result<()> {
        self.analyses.graph_changed();
        self.progress = Progress::default();
        let job = &Job { verify: false, ..*job };
        Stage { middle: self, job, passes }
            .pass("read", |middle| job.bodies.read(job.module, job.symbol, &mut middle.func))
    }

    pub fn func(&self) -> &Function {
        &self.func
    }

    pub fn analyses(&self) -> &Analyses {
        &self.analyses
    }

    /// After selection: a large function gives back what only passes on the IR use, for the machine passes to take.
    pub fn release_tables(&mut self) {
        if self.func.value_count() > MOST_VALUES_KEPT {
            (self.walk, self.merger, self.packer, self.sinker) = Default::default();
            self.analyses.release_values();
        }
    }

    /// Once the function is canonical.
    pub fn shape(&self) -> Shape<'_> {
        self.analyses.shape(&self.func)
    }

    /// Runs a pass of the target's own, which says whether it changed anything.
    pub fn edit(&mut self, pass: impl FnOnce(&mut Function, &Analyses) -> bool) -> bool {
        let has_changed = pass(&mut self.func, &self.analyses);
        if has_changed {
            self.analyses.graph_changed();
        }
        has_changed
    }

    /// Simplifies and legalises. A target calls it again for what it has added.
    pub fn simplify(&mut self, job: &Job) -> Result<()> {
        self.simplify_graph(job);
        (job.legalize)(&mut self.builder(job))
    }

    fn simplify_graph(&mut self, job: &Job) {
        cfg::simplify(&mut self.func, &mut self.analyses, job.optimize && job.target.runs_in_lanes());
    }

    /// Simplifies and lowers nothing. One known branch may decide another, through a phi.
    fn fold(&mut self, job: &Job) -> Result<()> {
        for _ in 0..MOST_ROUNDS {
            self.simplify_graph(job);
            self.builder(job).rewrite(&())?;
            if !cfg::has_known_branch(&self.func) {
                break;
            }
        }
        Ok(())
    }

    fn promote_lowered(&mut self, job: &Job) -> Result<()> {
        let has_promoted = promote::run(job, &mut self.func, &mut self.analyses);
        if has_promoted || cfg::has_known_branch(&self.func) { self.simplify(job) } else { Ok(()) }
    }

    fn merge_accesses(&mut self, job: &Job) -> Result<()> {
        let has_merged = self.merger.run(job, &mut self.func, &mut self.analyses);
        if has_merged { (job.legalize)(&mut self.builder(job)) } else { Ok(()) }
    }

    fn builder<'a>(&'a mut self, job: &Job<'a>) -> Builder<'a> {
        Builder::new(job.module, job.target, &mut self.func, &mut self.analyses, &mut self.walk)
    }
}

struct Stage<'a> {
    middle: &'a mut Middle,
    job: &'a Job<'a>,
    passes: &'a mut Passes,
}

impl Stage<'_> {
    /// Inlines, and then reads what the first rewriting walk would destroy or refuse: lifetime markers, and stack objects
    /// in the generic address space. Says whether anything was inlined.
    fn inline(&mut self, callees: Callees) -> Result<bool> {
        let (job, mut outcome) = (self.job, inline::Outcome::default());
        if std::mem::replace(&mut self.middle.progress.is_inlined, true) {
            return Ok(false);
        }
        if !self.middle.func.calls.is_empty() {
            self.pass("inline", |Middle { func, analyses, .. }| {
                inline::run(job, callees, func, analyses).map(|result| outcome = result)
            })?;
        }
        self.passes.warnings.append(&mut outcome.warnings);
        let Middle { func, progress, .. } = self.middle;
        progress.lifetimes = job.optimize.then(|| stack::Lifetimes::find(job.module, func)).flatten();
        if spaces::is_needed(job, func) {
            self.required("spaces", |Middle { func, analyses, .. }, job| {
                spaces::infer(job, func, analyses);
                Ok(())
            })?;
        }
        Ok(outcome.has_inlined)
    }

    /// Runs at most once, for the first pass that needs its addresses or its constants.
    fn fold_constants(&mut self) -> Result<()> {
        let (job, is_folded) = (self.job, std::mem::replace(&mut self.middle.progress.is_folded, true));
        if is_folded { Ok(()) } else { self.pass("fold-constants", |middle| middle.fold(job)) }
    }

    fn promote(&mut self) -> Result<()> {
        let job = self.job;
        if !promote::has_object(&self.middle.func) {
            return Ok(());
        }
        self.fold_constants()?;
        self.optional("promote", |middle| {
            if !promote::run(job, &mut middle.func, &mut middle.analyses) {
                return Ok(());
            }
            // The objects may have held pointers.
            if spaces::is_needed(job, &middle.func) {
                spaces::infer(job, &mut middle.func, &mut middle.analyses);
            }
            middle.fold(job)
        })
    }

    /// Says whether anything changed.
    fn unroll_and_rotate(&mut self) -> Result<bool> {
        let (job, mut has_changed) = (self.job, false);
        if loops::has_top_test(&self.middle.func, &self.middle.analyses) {
            self.fold_constants()?;
            self.optional("loops", |middle| {
                has_changed = loops::run(&mut middle.func, &job.module.layout, &mut middle.analyses);
                if has_changed && promote::has_object(&middle.func) { middle.fold(job) } else { Ok(()) }
            })?;
        }
        Ok(has_changed)
    }

    /// A forbidden call behind a test of constants is no fault, even in the quickest compile.
    fn check_calls(&mut self) -> Result<()> {
        if !self.job.module.forbids_calls {
            return Ok(());
        }
        for _ in 0..MOST_ROUNDS {
            if cfg::has_known_branch(&self.middle.func) {
                self.middle.simplify(self.job)?;
            }
        }
        planish_driver::check_calls(self.job.module, &self.middle.func, self.passes)
    }

    /// Runs a pass that only improves the code.
    fn optional(&mut self, name: &'static str, run: impl FnOnce(&mut Middle) -> Result<()>) -> Result<()> {
        if self.job.optimize && self.passes.permits(name) { self.pass(name, run) } else { Ok(()) }
    }

    /// Runs a pass that a selector depends on. Where it is left out, it does only that much.
    fn required(&mut self, name: &'static str, run: impl FnOnce(&mut Middle, &Job) -> Result<()>) -> Result<()> {
        let job = Job { optimize: self.job.optimize && self.passes.permits(name), ..*self.job };
        self.pass(name, |middle| run(middle, &job))
    }

    fn pass(&mut self, name: &'static str, run: impl FnOnce(&mut Middle) -> Result<()>) -> Result<()> {
        self.passes.run(name, || run(self.middle))?;
        let (&Job { module, symbol, verify, .. }, Middle { func, analyses, .. }) = (self.job, &mut *self.middle);
        analyses.values_changed();
        self.passes.print(name, || planish_ir::print_function(module, symbol, func));
        if verify {
            analyses.verify(func);
            planish_ir::verify(module, symbol, func)?;
        }
        Ok(())
    }
}
