//! The middle end's two stages, and the order of their passes.
//!
//! The caller chooses: [`Middle::optimize`] is optional and knows no target's instructions; [`Middle::lower`] always runs,
//! and leaves only what the target's selector takes. A pass that has nothing to work on is skipped.

mod optimize;

use std::collections::hash_map::Entry;

use planish_driver::Passes;
use planish_ir::{Bodies, Function, Result};

pub use self::optimize::Input;
use crate::callee::{self, Callee};
use crate::cfg::Branches;
use crate::definitions::Callees;
use crate::{
    Analyses, Builder, Job, Shape, cfg, cpu, inline, memory, motion, pack, promote, rewrite, simt, spaces, stack,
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
    promoter: promote::Promoter,
    merger: memory::Merger,
    packer: pack::Packer,
    sinker: motion::Sinker,
    /// Where callees are optimised.
    inner: Option<Box<Middle>>,
}

/// What *lower* does if *optimise* has not.
#[derive(Default)]
struct Progress {
    is_inlined: bool,
    /// The rewriting walk has seen the function as it is.
    is_folded: bool,
    is_canonical: bool,
    has_spaces: bool,
}

impl Middle {
    /// The stage *optimise*. It comes first, because lowering hides induction variables and divisors.
    pub fn optimize(&mut self, job: &Job, passes: &mut Passes, input: Input) -> Result<()> {
        Stage { middle: self, job: &Job { optimize: true, ..*job }, passes }.optimize(input)
    }

    /// The stage *lower*. The target ends it with [`Self::canonicalize`] or [`Self::arrange`].
    pub fn lower(&mut self, job: &Job, passes: &mut Passes) -> Result<()> {
        let mut stage = Stage { middle: self, job, passes };
        if !stage.middle.progress.is_inlined {
            stage.inline_forced()?;
        }
        // The first lowering walk would destroy lifetime markers, and refuse stack objects in the generic address space.
        let lifetimes = job.optimize.then(|| stack::Lifetimes::find(job.module, &stage.middle.func)).flatten();
        stage.infer_spaces()?;
        // A library has code for other processors, behind tests of constants. That must go before it is lowered.
        if job.module.has_libraries {
            stage.fold()?;
        }
        // What it leaves is for `simplify` alone, and is not valid IR.
        stage.passes.run("prepare", || (job.prepare)(&mut stage.middle.builder(job)))?;
        stage.required("simplify", Self::simplify)?;
        stage.optional("promote", |middle| middle.promote_lowered(job))?;
        if let Some(lifetimes) = lifetimes {
            stage.optional("colour-stack", |middle| {
                stack::colour(&lifetimes, &mut middle.func);
                Ok(())
            })?;
        }
        stage.optional("memory", |middle| middle.merge_accesses(job))?;
        if job.target.runs_in_lanes() {
            stage.optional("pack", |Middle { func, analyses, packer, sinker, .. }| {
                sinker.gather(job, func, analyses);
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
            let has_branches = middle.func.blocks.len() > 1;
            if has_branches {
                cfg::simplify(&mut middle.func, &mut middle.analyses, Branches::Keep);
                simt::shape(&mut middle.func, &mut middle.analyses);
                if job.optimize {
                    middle.lighten_loops(job, is_first)?;
                }
            }
            if job.optimize && is_first && strength::chain(job, &mut middle.func, &mut middle.analyses) {
                (job.legalize)(&mut middle.builder(job))?;
            }
            if has_branches {
                if job.optimize {
                    middle.sinker.shorten_lives(job, &mut middle.func, &middle.analyses);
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
        self.forget();
        let job = &Job { verify: false, ..*job };
        Stage { middle: self, job, passes }
            .pass("read", |middle| job.bodies.read(job.module, job.symbol, &mut middle.func))
    }

    fn forget(&mut self) {
        self.analyses.graph_changed();
        self.analyses.facts.0.clear();
        self.progress = Progress::default();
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
            (self.walk, self.promoter, self.merger, self.packer, self.sinker, self.inner) = Default::default();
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
        let branches = if job.optimize && job.target.runs_in_lanes() { Branches::Flatten } else { Branches::Keep };
        cfg::simplify(&mut self.func, &mut self.analyses, branches);
    }

    /// Simplifies and lowers nothing. One known branch may decide another, through a phi.
    fn fold(&mut self, job: &Job) -> Result<()> {
        for _ in 0..MOST_ROUNDS {
            self.simplify_graph(job);
            self.builder(job).rewrite(&())?;
            if !cfg::merge_phis(&mut self.func) && !cfg::has_known_branch(&self.func) {
                break;
            }
        }
        Ok(())
    }

    fn promote_lowered(&mut self, job: &Job) -> Result<()> {
        let has_promoted = self.promoter.run(job, &mut self.func, &mut self.analyses, true);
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
    /// Says whether anything was inlined.
    fn inline(&mut self, policy: inline::Policy, source: inline::Source) -> Result<bool> {
        let (job, mut outcome) = (self.job, inline::Outcome::default());
        self.middle.progress.is_inlined = true;
        if callee::candidates(job.module, &self.middle.func).next().is_some() {
            self.pass("inline", |Middle { func, analyses, .. }| {
                inline::run(job, policy, source, func, analyses).map(|result| outcome = result)
            })?;
        }
        self.passes.warnings.append(&mut outcome.warnings);
        Ok(self.note_change(outcome.has_inlined))
    }

    fn inline_forced(&mut self) -> Result<bool> {
        let (Job { module, bodies, .. }, mut read) = (*self.job, Callees::default());
        self.inline(inline::Policy::Forced, &mut |symbol| {
            if let Entry::Vacant(entry) = read.entry(symbol) {
                let mut body = Function::default();
                bodies.read(module, symbol, &mut body)?;
                entry.insert(Callee::new(module, symbol, body).into());
            }
            Ok(read.get(&symbol).cloned())
        })
    }

    fn note_change(&mut self, has_changed: bool) -> bool {
        if has_changed {
            (self.middle.progress.is_folded, self.middle.progress.has_spaces) = (false, false);
        }
        has_changed
    }

    /// Makes the rewriting walk, if anything has changed since the last.
    fn fold(&mut self) -> Result<()> {
        // The walk would take each access through its cast alone, and so compute a shared address many times.
        self.infer_spaces()?;
        let (job, is_folded) = (self.job, std::mem::replace(&mut self.middle.progress.is_folded, true));
        if is_folded { Ok(()) } else { self.pass("fold-constants", |middle| middle.fold(job)) }
    }

    fn infer_spaces(&mut self) -> Result<()> {
        if !self.middle.progress.has_spaces && spaces::is_needed(self.job, &self.middle.func) {
            self.required("spaces", |Middle { func, analyses, .. }, job| {
                spaces::infer(job, func, analyses);
                Ok(())
            })?;
            self.note_change(true);
        }
        self.middle.progress.has_spaces = true;
        Ok(())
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
