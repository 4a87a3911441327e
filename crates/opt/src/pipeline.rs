//! The order of the passes. Each runs only if the function has something for it.

use planish_driver::Passes;
use planish_ir::graph::Loops;
use planish_ir::{Bodies, Function, Module, Result, SymbolId};

use crate::{Facts, Flow, Rewriter, Target, cfg, inline, loops, memory, motion, promote, simt, spaces, stack};

/// How often one known branch may decide another.
const MOST_ROUNDS: usize = 6;

/// One function to optimise, and what for.
pub struct Job<'a> {
    pub module: &'a Module,
    pub bodies: &'a dyn Bodies,
    pub symbol: SymbolId,
    pub target: &'a dyn Target,
    /// Runs the rewriting walk with the target's expansions.
    pub rewrite: &'a dyn Fn(&mut Rewriter, &mut Function) -> Result<()>,
    /// Without it, only what a selector depends on is done.
    pub optimize: bool,
    /// Sees what each pass leaves, to print or verify it.
    pub inspect: &'a dyn Fn(&'static str, &Function, &mut Passes) -> Result<()>,
}

/// The tables of all passes, kept between functions.
#[derive(Default)]
pub struct Optimizer {
    rewriter: Rewriter,
    loops: Loops,
    merger: memory::Merger,
}

impl Optimizer {
    /// Inlines, simplifies, expands, promotes and colours stack objects, and merges accesses.
    pub fn run(&mut self, job: &Job, func: &mut Function, passes: &mut Passes) -> Result<()> {
        let first_size = func.value_count();
        if !func.calls.is_empty() && job.target.runs_in_lanes() {
            self.pass("inline", job, func, passes, |this, func| {
                inline::run(job, func)?;
                cfg::remove_unreachable(func, &mut this.rewriter.dominators);
                Ok(())
            })?;
        }
        let has_inlined = func.value_count() > first_size;
        let lifetimes = job.optimize.then(|| stack::Lifetimes::find(job.module, func)).flatten();
        self.infer_spaces(job, func, passes)?;
        let is_raw = job.optimize
            && job.target.runs_in_lanes()
            && (has_inlined
                || promote::has_object(func)
                || loops::is_needed(func, &mut self.rewriter.dominators, &mut self.loops));
        // A library has code for other processors, behind tests of constants. That must go before it is lowered.
        if is_raw || job.module.has_libraries {
            self.pass("fold-constants", job, func, passes, |this, func| this.fold(job, func))?;
        }
        if is_raw {
            self.ripen(job, func, passes)?;
        }
        let thorough = Job { optimize: job.optimize && passes.permits("simplify"), ..*job };
        self.pass("simplify", job, func, passes, |this, func| this.simplify(&thorough, func))?;
        self.optional("promote", job, func, passes, |this, func| {
            let has_promoted = promote::run(job, &this.rewriter.facts, &this.rewriter.dominators, func);
            if has_promoted || cfg::has_known_branch(func) { this.simplify(job, func) } else { Ok(()) }
        })?;
        if let Some(lifetimes) = lifetimes {
            self.optional("colour-stack", job, func, passes, |_, func| {
                stack::colour(&lifetimes, func);
                Ok(())
            })?;
        }
        self.optional("memory", job, func, passes, |this, func| {
            let has_merged = this.merger.run(job, &this.rewriter.facts, func);
            if has_merged { (job.rewrite)(&mut this.rewriter, func) } else { Ok(()) }
        })?;
        if job.module.forbids_calls { self.check_calls(job, func, passes) } else { Ok(()) }
    }

    /// A forbidden call behind a test of constants is no fault, even in the quickest compile.
    fn check_calls(&mut self, job: &Job, func: &mut Function, passes: &mut Passes) -> Result<()> {
        for _ in 0..MOST_ROUNDS {
            if !cfg::has_known_branch(func) {
                break;
            }
            self.simplify(job, func)?;
        }
        planish_driver::check_calls(job.module, func, passes)
    }

    /// The last step before code for many lanes is selected: gives the graph its shape, moves instructions to their
    /// best blocks, and numbers the blocks in the order in which they run.
    pub fn canonicalize(&mut self, job: &Job, func: &mut Function, passes: &mut Passes) -> Result<()> {
        let moves_code = job.optimize && passes.permits("canonicalize");
        self.pass("canonicalize", job, func, passes, |this, func| {
            let (dominators, loops) = (&mut this.rewriter.dominators, &mut this.loops);
            if func.blocks.len() > 1 {
                cfg::simplify(func, dominators, false);
                simt::shape(func, dominators, loops);
                if moves_code {
                    motion::hoist(func, &job.module.layout, dominators, loops);
                    motion::sink(func, dominators, loops);
                }
                simt::renumber(func, dominators, loops);
            }
            Ok(())
        })
    }

    /// The same for a processor that runs one thread: see [`Flow`].
    pub fn arrange(&mut self, job: &Job, func: &mut Function, flow: &mut Flow, passes: &mut Passes) -> Result<()> {
        self.pass("arrange", job, func, passes, |_, func| {
            flow.arrange(job, func);
            Ok(())
        })
    }

    /// The known bits of the function's values.
    pub fn facts(&self) -> &Facts {
        self.rewriter.facts()
    }

    /// Does for IR that no optimiser has seen what must come before lowering, which hides counters and divisors.
    fn ripen(&mut self, job: &Job, func: &mut Function, passes: &mut Passes) -> Result<()> {
        self.promote_early(job, func, passes)?;
        let mut has_changed = false;
        self.optional("loops", job, func, passes, |this, func| {
            has_changed = loops::run(func, &job.module.layout, &mut this.rewriter.dominators, &mut this.loops);
            if has_changed && promote::has_object(func) { this.fold(job, func) } else { Ok(()) }
        })?;
        if has_changed { self.promote_early(job, func, passes) } else { Ok(()) }
    }

    fn promote_early(&mut self, job: &Job, func: &mut Function, passes: &mut Passes) -> Result<()> {
        self.optional("promote", job, func, passes, |this, func| {
            if !promote::run(job, &this.rewriter.facts, &this.rewriter.dominators, func) {
                return Ok(());
            }
            // The objects may have held pointers.
            if spaces::is_needed(job, func) {
                spaces::infer(job, func, &mut this.rewriter.dominators);
            }
            this.fold(job, func)
        })
    }

    fn infer_spaces(&mut self, job: &Job, func: &mut Function, passes: &mut Passes) -> Result<()> {
        if !spaces::is_needed(job, func) {
            return Ok(());
        }
        let thorough = Job { optimize: job.optimize && passes.permits("spaces"), ..*job };
        self.pass("spaces", job, func, passes, |this, func| {
            spaces::infer(&thorough, func, &mut this.rewriter.dominators);
            Ok(())
        })
    }

    /// Simplifies and lowers nothing. One known branch may decide another, through a phi.
    fn fold(&mut self, job: &Job, func: &mut Function) -> Result<()> {
        for _ in 0..MOST_ROUNDS {
            cfg::simplify(func, &mut self.rewriter.dominators, job.optimize && job.target.runs_in_lanes());
            self.rewriter.run(job.module, job.target, &(), func)?;
            if !cfg::has_known_branch(func) {
                break;
            }
        }
        Ok(())
    }

    /// Simplifies and expands what has been added since [`Self::run`].
    pub fn simplify(&mut self, job: &Job, func: &mut Function) -> Result<()> {
        cfg::simplify(func, &mut self.rewriter.dominators, job.optimize && job.target.runs_in_lanes());
        (job.rewrite)(&mut self.rewriter, func)
    }

    /// Runs a pass that only improves the code.
    fn optional(
        &mut self,
        name: &'static str,
        job: &Job,
        func: &mut Function,
        passes: &mut Passes,
        run: impl FnOnce(&mut Self, &mut Function) -> Result<()>,
    ) -> Result<()> {
        if job.optimize && passes.permits(name) { self.pass(name, job, func, passes, run) } else { Ok(()) }
    }

    fn pass(
        &mut self,
        name: &'static str,
        job: &Job,
        func: &mut Function,
        passes: &mut Passes,
        run: impl FnOnce(&mut Self, &mut Function) -> Result<()>,
    ) -> Result<()> {
        passes.run(name, || run(self, func))?;
        (job.inspect)(name, func, passes)
    }
}
