//! An ALU block: straight-line arithmetic, whose checks are made once for all of it.
//!
//! Most instructions only change registers, and go on to the next. Between two others, what the checks would do is known
//! beforehand, provided that no register is awaited or unwritten. A wave for which that fails takes the instructions one
//! by one, with the same result.

use smallvec::SmallVec;

use super::{Program, SharedAction, Step};
use crate::check::{Automaton, RegisterSet, StateId, Summary, Transitions};
use crate::execute::Context;
use crate::rules::Violation;
use crate::simd::prefetch;

/// Its fields are in the order in which a wave reads them.
#[repr(C)]
pub struct AluBlock {
    /// The address of its last instruction, and of the one after that.
    pub last: u64,
    pub next: u64,
    pub steps: u64,
    /// Those steps that do work.
    pub instructions: u64,
    /// Each with its address. Instructions that do nothing are left out.
    actions: SmallVec<[(SharedAction, u64); 4]>,
    transitions: Transitions,
    touched: RegisterSet,
    taint: Summary,
    start: u64,
}

impl AluBlock {
    /// A wave that cannot take a block whole is slow until its end.
    const LONGEST: usize = 64;
    /// The data of so many actions ahead is asked for, since large kernels do not fit the host's nearest caches.
    const AHEAD: usize = 3;

    fn members(program: &Program, start: u64) -> impl Iterator<Item = &Step> {
        let step = |address| program.step(address, &mut 0).ok().filter(|step| step.is_alu);
        std::iter::successors(step(start), move |before| step(before.next)).take(Self::LONGEST)
    }

    pub fn new(program: &Program, start: u64) -> Self {
        let (actions, transitions, touched, taint) = Default::default();
        let mut block =
            Self { actions, transitions, touched, taint, start, last: start, next: start, steps: 0, instructions: 0 };
        for step in Self::members(program, start) {
            block.actions.extend(step.does_work.then(|| (step.action.clone(), step.address)));
            block.touched |= step.touched;
            block.taint.add(&step.dependence);
            (block.last, block.next) = (step.address, step.next);
            block.steps += 1;
            block.instructions += u64::from(step.does_work);
        }
        block
    }

    /// Runs all of it, or else nothing and returns false.
    #[inline(always)]
    pub fn run(&self, program: &Program, cx: &mut Context, hazards: &mut StateId) -> Result<bool, Violation> {
        prefetch(&self.touched);
        self.actions.iter().take(Self::AHEAD).for_each(|(action, _)| prefetch(&**action));
        let known = Automaton::known(&self.transitions, *hazards).or_else(|| self.learn(program, *hazards));
        let Some(after) = known.filter(|_| !cx.counters.is_busy(&self.touched) && cx.taint.skip(&self.taint, cx.wave))
        else {
            return Ok(false);
        };
        (*hazards, cx.wave.pc, cx.wave.steps) = (after, self.next, cx.wave.steps + self.steps);
        for (index, (action, address)) in self.actions.iter().enumerate() {
            self.actions.get(index + Self::AHEAD).inspect(|(later, _)| prefetch(&**later));
            cx.address = *address;
            action(cx)?;
        }
        Ok(true)
    }

    /// The state of the hazards after it, if waves have shown that it breaks no rule from this one.
    #[cold]
    fn learn(&self, program: &Program, from: StateId) -> Option<StateId> {
        let mut members = Self::members(program, self.start);
        let to = members.try_fold(from, |state, step| Automaton::known(&step.transitions, state))?;
        self.transitions.remember(from, to);
        Some(to)
    }
}
