//! The stage *optimise*, for the function that is being compiled and for each of its callees.

use planish_driver::Passes;
use planish_ir::{Function, FunctionFlags, Result, SymbolId};

use super::{Middle, Stage};
use crate::analysis::assumed;
use crate::definitions::Callees;
use crate::inline::Policy;
use crate::{Job, aggregates, callee, cfg, loops, promote, redundancy};

/// How often one object may hold the address of another, and one loop another that is unrolled.
const MOST_ROUNDS: usize = 8;
/// How often folding may show whom an indirect call calls.
const INLINING_ROUNDS: usize = 3;

/// What the caller knows of the IR.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// No optimiser has seen it.
    Raw,
    /// A function is then left alone unless it has a call to inline, a variable on the stack or a front end's loop.
    Unknown,
}

impl Stage<'_> {
    pub(super) fn optimize(&mut self, input: Input) -> Result<()> {
        let policy = loops::Policy { is_raw: input == Input::Raw, is_final: true };
        let is_raw = self.start(input)?;
        if !self.inline_profitable(input)? && !is_raw {
            return Ok(());
        }
        assumed::note_bounds(&mut self.middle.func);
        let mut budget = loops::BUDGET;
        for _ in 0..INLINING_ROUNDS {
            let indirect_calls = self.indirect_calls();
            self.simplify(policy, &mut budget)?;
            if self.indirect_calls() >= indirect_calls || !self.inline_profitable(input)? {
                break;
            }
        }
        if input == Input::Raw {
            self.warn_of_pragmas();
        }
        self.change("counters", |middle, _| loops::merge_counters(&mut middle.func, &mut middle.analyses))?;
        self.change("rotate", |middle, job| loops::rotate(job.module, &mut middle.func, &mut middle.analyses))?;
        self.promote(true)?;
        self.fold()?;
        self.remove_redundant_accesses()?;
        self.change("hoist-accesses", |middle, job| {
            redundancy::hoist_accesses(job, &mut middle.func, &mut middle.analyses)
        })?;
        self.promote(true)?;
        self.change("merge-branches", |Middle { func, analyses, .. }, job| {
            let count = func.blocks.len();
            if job.target.runs_in_lanes() && count > 1 {
                cfg::simplify(func, analyses, cfg::Branches::Merge);
                cfg::fuse_ifs(func, analyses);
            }
            func.blocks.len() < count
        })?;
        self.fold()
    }

    fn warn_of_pragmas(&mut self) {
        for position in loops::unmet_pragmas(&self.middle.func, &self.middle.analyses) {
            let cause = "its trip count is not known, or the copies would be too large";
            self.passes.warn(position, format!("a loop is not unrolled as its pragma asks: {cause}"));
        }
    }

    /// A callee is left with its loops as they were written, since a caller may know their trip counts.
    fn optimize_callee(&mut self, input: Input, callees: &Callees) -> Result<()> {
        let is_raw = self.start(input)?;
        if self.inline(Policy::Early, &mut |it| Ok(callees.get(&it).cloned()))?
            || is_raw
            || self.job.module.has_libraries
        {
            self.simplify(loops::Policy { is_raw: input == Input::Raw, is_final: false }, &mut { loops::BUDGET })?;
            self.remove_redundant_accesses()?;
            self.fold()?;
        }
        Ok(())
    }

    /// Says whether the function seems raw. If so, most of it is loads and stores of its variables, which go first.
    /// Another optimiser leaves only the stack objects that cannot become values.
    fn start(&mut self, input: Input) -> Result<bool> {
        let Middle { func, analyses, .. } = &*self.middle;
        let is_raw = input == Input::Raw || loops::has_raw_loop(func, analyses);
        let has_promoted = (is_raw || promote::has_object(func)) && self.promote(false)?;
        Ok(is_raw || has_promoted)
    }

    /// Takes memory and flags out of the control flow, and unrolls, for as long as each gives the others more to do.
    fn simplify(&mut self, policy: loops::Policy, budget: &mut u64) -> Result<()> {
        for _ in 0..MOST_ROUNDS {
            self.scalarize()?;
            if self.thread_jumps()? {
                self.scalarize()?;
            }
            if !self.change("unroll", |middle, job| {
                loops::unroll(job, &mut middle.func, &mut middle.analyses, policy, budget)
            })? {
                return Ok(());
            }
        }
        self.scalarize()
    }

    fn scalarize(&mut self) -> Result<()> {
        self.promote(false)?;
        for _ in 0..MOST_ROUNDS {
            self.fold()?;
            if !self.promote(false)? {
                break;
            }
        }
        self.fold()
    }

    /// Says whether anything changed.
    fn promote(&mut self, is_final: bool) -> Result<bool> {
        let has_split = !self.middle.progress.is_folded
            && aggregates::is_needed(&self.middle.func)
            && self.change("aggregates", |middle, job| {
                aggregates::split(job.module, &mut middle.func, &mut middle.analyses);
                true
            })?;
        let mut rounds = 0;
        // What an object held may be the address of another.
        while rounds < MOST_ROUNDS
            && promote::has_object(&self.middle.func)
            && self.change("promote", |middle, job| {
                middle.promoter.run(job, &mut middle.func, &mut middle.analyses, is_final)
            })?
        {
            rounds += 1;
        }
        Ok(has_split || rounds > 0)
    }

    fn thread_jumps(&mut self) -> Result<bool> {
        Ok(self.middle.func.blocks.len() > 1
            && self.change("thread-jumps", |middle, job| {
                cfg::thread_jumps(job.module, &mut middle.func, &mut middle.analyses)
            })?)
    }

    fn remove_redundant_accesses(&mut self) -> Result<()> {
        self.change("forward", |Middle { func, analyses, .. }, job| {
            redundancy::mark_invariant_loads(job, func);
            redundancy::forward_loads(job, func, analyses) | redundancy::remove_dead_stores(job, func, analyses)
        })?;
        Ok(())
    }

    fn indirect_calls(&self) -> usize {
        let func = &self.middle.func;
        let is_indirect = |&inst: &_| callee::is_call(func, inst) && !func[func.args(inst)[0]].op.is_constant();
        if func.calls.is_empty() { 0 } else { func.insts().filter(is_indirect).count() }
    }

    fn inline_profitable(&mut self, input: Input) -> Result<bool> {
        let job = self.job;
        if callee::candidates(job.module, &self.middle.func).next().is_none() {
            return Ok(false);
        }
        if !self.passes.permits("inline") {
            return self.inline_forced();
        }
        let mut inner = self.middle.inner.take().unwrap_or_default();
        let optimize = &mut |symbol, body, callees: &Callees| inner.optimize_callee(job, symbol, input, body, callees);
        let result =
            self.inline(Policy::Profitable, &mut |it| job.bodies.optimized(job.module, it, &mut *optimize).map(Some));
        self.middle.inner = Some(inner);
        result
    }

    /// Runs a pass that says whether it changed anything, and says the same.
    fn change(&mut self, name: &'static str, run: impl FnOnce(&mut Middle, &Job) -> bool) -> Result<bool> {
        let (job, mut has_changed) = (self.job, false);
        self.optional(name, |middle| {
            has_changed = run(middle, job);
            Ok(())
        })?;
        Ok(self.note_change(has_changed))
    }
}

impl Middle {
    /// Its passes count as part of the caller's `inline`. The caller warns of the calls that are left.
    fn optimize_callee(
        &mut self,
        caller: &Job,
        symbol: SymbolId,
        input: Input,
        body: Function,
        callees: &Callees,
    ) -> Result<Function> {
        let flags = caller.module.prototype(symbol).map(|own| caller.module.attributes[own.attributes].flags);
        let is_exempt = flags.is_some_and(|it| it.intersects(FunctionFlags::OPTIMIZE_NONE | FunctionFlags::NAKED));
        let Some(target) = caller.target.for_callee(symbol).filter(|_| !is_exempt) else { return Ok(body) };
        self.forget();
        self.func = body;
        let (job, passes) = (&Job { symbol, target: &*target, ..*caller }, &mut Passes::default());
        Stage { middle: self, job, passes }.optimize_callee(input, callees)?;
        cfg::remove_unreachable(&mut self.func, &mut self.analyses);
        self.func.reorder_values();
        Ok(std::mem::take(&mut self.func))
    }
}
