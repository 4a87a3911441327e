//! Orders the instructions of each block, before allocation.
//!
//! Blocks that need more registers than the target would like are first ordered to need few. The target then sets the
//! budget from what is left, loads move up as far as that budget allows, and other work fills the stalls that remain.
//!
//! Needs: SSA in every bank.
//! Cost: a few walks over each block, and a bounded window for each instruction.

mod fill;
mod graph;
mod hoist;
mod pressure;

use std::cmp::Reverse;

use planish_ir::Result;

use self::fill::Filler;
use self::graph::Graph;
use self::hoist::Hoister;
use self::pressure::PressureReducer;
use crate::liveness::Liveness;
use crate::{Bank, Block, Effects, Function, Inst, Isa, UnitSet};

/// A count of units for each of the two banks that the scheduler watches.
pub type Pressure = [u32; 2];

const PIPES: usize = 8;

/// A block with so many is ordered even if it is not crowded, which brings its loads into the order of their uses.
const MANY_LOADS: usize = 8;

#[derive(Clone, Copy, Debug, Default)]
pub struct Behavior {
    pub effects: Effects,
    /// Nothing moves across it. A terminator need not say so.
    pub is_boundary: bool,
    /// Though pinned, it only orders accesses, so it need not wait for the arithmetic before it.
    pub is_fence: bool,
    /// For how many cycles it keeps the next instruction from being issued.
    pub cycles: u16,
    /// How many cycles before the first use of a result it should be issued.
    pub latency: u16,
    /// How many cycles earlier than others it needs its operands.
    pub lead: u8,
    /// It is worth registers to issue it that early.
    pub is_load: bool,
    /// A pipe, from 1 to 7, that takes instructions in their order, and for how many cycles it takes no other.
    pub pipe: u8,
    pub busy: u16,
}

/// What the source asks of the order. `kinds` has a bit for each value of [`Policy::kind`].
#[derive(Clone, Copy, Debug)]
pub enum Hint {
    /// No instruction of these kinds moves across it.
    Fence { kinds: u8 },
    /// So many of these kinds, from those before it, come after what the groups before it took.
    Group { kinds: u8, size: u32 },
}

/// What a target decides.
pub trait Policy<I: Isa> {
    /// The primary one, whose units cost more, and the secondary.
    fn banks(&self) -> [Bank; 2];

    fn behavior(&self, func: &Function<I>, inst: &Inst<I>) -> Behavior;

    fn hint(&self, _func: &Function<I>, _inst: &Inst<I>) -> Option<Hint> {
        None
    }

    /// A number below 8. It is asked for only in a function with hints.
    fn kind(&self, _inst: &Inst<I>) -> Option<u8> {
        None
    }

    /// How many units a function may as well use, once it needs these. It never falls as the need rises.
    fn budget(&self, need: Pressure) -> Pressure;

    /// The next budget to try, where loads are held back for want of registers.
    fn larger_budget(&self, _budget: Pressure) -> Option<Pressure> {
        None
    }

    /// How many threads' stalls overlap with this budget.
    fn overlap(&self, _budget: Pressure) -> f32 {
        1.0
    }
}

#[derive(Default)]
pub struct Scheduler {
    live: [Liveness; 2],
    graph: Graph,
    reducer: PressureReducer,
    hoister: Hoister,
    filler: Filler,
    peaks: Vec<(Reverse<Pressure>, Block)>,
    /// Nodes of the graph.
    order: Vec<u32>,
    /// The blocks that wait for the choice of a budget.
    limited: Vec<Block>,
    /// For each of their instructions in turn, the index that it comes from.
    best: Vec<u32>,
    trial: Vec<u32>,
}

impl Scheduler {
    /// Orders the crowded blocks to need few registers, and returns what the function then needs. One with far too many
    /// values live over far too many blocks stays as it is, and has no answer.
    pub fn reduce_pressure<I: Isa, P: Policy<I>>(
        &mut self,
        func: &mut Function<I>,
        policy: &P,
    ) -> Result<Option<Pressure>> {
        Ok(self.measure(func, policy)?.map(|_| self.reduce_in_blocks(func, policy)))
    }

    /// The same, but it leaves the order alone.
    pub fn measure<I: Isa, P: Policy<I>>(&mut self, func: &Function<I>, policy: &P) -> Result<Option<Pressure>> {
        for (live, bank) in self.live.iter_mut().zip(policy.banks()) {
            live.compute(func, bank, UnitSet::CAPACITY)?;
        }
        self.graph.reset(func.registers.len());
        self.graph.has_hints = func.insts().any(|inst| policy.hint(func, inst).is_some());
        Ok(self.live.iter().all(|live| live.left_over.is_empty()).then(|| self.live.each_ref().map(|live| live.peak)))
    }

    /// Needs: the function as `reduce_pressure` or `measure` left it. Returns the budget that it chose.
    pub fn hide_latency<I: Isa>(
        &mut self,
        func: &mut Function<I>,
        policy: &impl Policy<I>,
        need: Pressure,
    ) -> Pressure {
        let mut budget = policy.budget(need);
        self.graph.find_loads(func, policy);
        self.limited.clear();
        self.best.clear();
        let (mut work, mut fixed, mut limited) = (0.0, 0.0, 0.0);
        for block in func.blocks.keys() {
            if func.blocks[block].insts.len() <= 2 {
                continue;
            }
            let (time, is_limited) = self.order_block(func, block, policy, budget);
            work += self.graph.work() as f32 * func.blocks[block].weight();
            if is_limited {
                self.limited.push(block);
                self.graph.list_insts(&self.order, &mut self.best);
                limited += time;
            } else {
                self.reorder(func, block);
                fixed += time;
            }
        }
        let (mut offer, mut is_limited) = (budget, !self.limited.is_empty());
        // Other threads fill the stalls, but the work takes as long with any number of them.
        let cost = |budget, time: f32| (time - work).max(0.0) / policy.overlap(budget);
        let mut least = cost(budget, fixed + limited);
        while let Some(larger) = policy.larger_budget(offer).filter(|_| is_limited) {
            (offer, limited, is_limited) = (larger, 0.0, false);
            self.trial.clear();
            for index in 0..self.limited.len() {
                let block = self.limited[index];
                let (time, is_still_limited) = self.order_block(func, block, policy, offer);
                self.graph.list_insts(&self.order, &mut self.trial);
                (limited, is_limited) = (limited + time, is_limited || is_still_limited);
            }
            if cost(offer, fixed + limited) >= least {
                break;
            }
            (budget, least) = (offer, cost(offer, fixed + limited));
            std::mem::swap(&mut self.best, &mut self.trial);
        }
        let mut best = &mut self.best[..];
        for &block in &self.limited {
            let insts = &mut func.blocks[block].insts;
            let sources;
            (sources, best) = best.split_at_mut(insts.len());
            permute(insts, sources);
        }
        budget
    }

    /// Returns the time that the block takes in all, and whether much of that is for want of registers.
    fn order_block<I: Isa>(
        &mut self,
        func: &Function<I>,
        block: Block,
        policy: &impl Policy<I>,
        budget: Pressure,
    ) -> (f32, bool) {
        self.graph.build(func, block, policy, &mut self.live);
        if !self.graph.groups.is_empty() {
            self.graph.hold_groups();
        }
        let is_held_back = self.hoister.run(&mut self.graph, budget, &mut self.order);
        let time = self.filler.run(&mut self.graph, budget, &mut self.order);
        (time as f32 * func.blocks[block].weight(), is_held_back && time > self.graph.work() * 6 / 5)
    }

    fn reorder<I: Isa>(&mut self, func: &mut Function<I>, block: Block) {
        self.trial.clear();
        self.graph.list_insts(&self.order, &mut self.trial);
        permute(&mut func.blocks[block].insts, &mut self.trial);
    }

    /// The most crowded blocks come first: what they cannot do without, the others may use too.
    fn reduce_in_blocks<I: Isa>(&mut self, func: &mut Function<I>, policy: &impl Policy<I>) -> Pressure {
        let peak = |block| self.live.each_ref().map(|live| live.peak_in(block));
        self.peaks.clear();
        self.peaks.extend(func.blocks.keys().map(|block| (Reverse(peak(block)), block)));
        self.peaks.sort_unstable();
        let mut need = [0; 2];
        for index in 0..self.peaks.len() {
            let (Reverse(mut peak), block) = self.peaks[index];
            let budget = policy.budget(need);
            let excess = |peak: Pressure| graph::weigh([0, 1].map(|bank| peak[bank].saturating_sub(budget[bank])));
            let has_many_loads =
                || func.blocks[block].insts.iter().filter(|inst| inst.memory.reads != 0).count() >= MANY_LOADS;
            if excess(peak) > 0 || self.graph.has_hints || has_many_loads() {
                self.graph.build(func, block, policy, &mut self.live);
                let reduced = self.reducer.run(&mut self.graph, &mut self.order);
                let cost = |peak| (excess(peak), graph::weigh(peak));
                if cost(reduced) < cost(peak) || !self.graph.groups.is_empty() {
                    self.reorder(func, block);
                    peak = reduced;
                }
            }
            need = [0, 1].map(|bank| need[bank].max(peak[bank]));
        }
        need
    }
}

/// Each cycle of the permutation is followed once, and left marked as in place.
fn permute<T: Copy>(items: &mut [T], sources: &mut [u32]) {
    for start in 0..items.len() {
        let (first, mut at) = (items[start], start);
        while sources[at] as usize != at {
            let source = std::mem::replace(&mut sources[at], at as u32) as usize;
            items[at] = if source == start { first } else { items[source] };
            at = source;
        }
    }
}
