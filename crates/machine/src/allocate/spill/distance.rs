//! How far off each value's next use is, and how crowded each loop gets.
//!
//! Past a branch, the distance is the least on any way. Where frequencies are known it is the harmonic mean instead, so
//! a use on a way that is seldom taken counts as far off.

use cranelift_entity::EntityRef;

use crate::allocate::RegisterFile;
use crate::liveness::Liveness;
use crate::{Bank, Block, Function, Isa, refill};

/// What leaving a loop adds to a distance, so that any use inside it is nearer than any after it.
pub(super) const LOOP_EXIT: u32 = 1 << 22;

/// Added to distances before their mean is taken, so that a use right after a branch does not outweigh all else.
const NEAR: f32 = 12.0;

/// The blocks from a loop's header to its last latch, or one block.
#[derive(Clone, Copy, Default)]
pub(super) struct Region {
    /// The highest pressure, with what calls clobber.
    pub peak: u32,
    /// The same in the parts that run on a good share of the iterations.
    pub hot_peak: u32,
    /// How often its blocks that do not fit the bank run.
    pub crowding: f32,
    last_block: usize,
}

/// In instructions from the start of the block.
#[derive(Default)]
pub(super) struct Distances {
    /// For each of `Liveness::live_ins`.
    pub live_in: Vec<u32>,
    /// By value, for parameters.
    pub param: Vec<u32>,
    /// By operand: the use that follows it.
    pub after: Vec<u32>,
    /// By block: the loop that it starts, or itself.
    pub regions: Vec<Region>,
    /// By value: the sum of the terms of its mean. All are zero between blocks.
    nearness: Vec<f32>,
    next: Vec<u32>,
}

impl Distances {
    pub fn compute<I: Isa>(&mut self, func: &Function<I>, file: &RegisterFile, live: &Liveness) {
        refill(&mut self.nearness, func.registers.len(), 0.0);
        refill(&mut self.live_in, live.live_ins.len(), u32::MAX);
        refill(&mut self.param, func.registers.len(), u32::MAX);
        refill(&mut self.next, func.registers.len(), u32::MAX);
        refill(&mut self.after, func.operands.len(), u32::MAX);
        self.measure_loops(func, file, live);
        func.blocks.keys().rev().for_each(|block| self.scan(func, file.bank, live, block));
        // A second round carries distances over the back edges. What it misses, in outer loops, is far off anyway.
        for (block, _) in func.blocks.iter().rev().filter(|(_, data)| data.loop_depth > 0) {
            self.scan(func, file.bank, live, block);
        }
    }

    fn scan<I: Isa>(&mut self, func: &Function<I>, bank: Bank, live: &Liveness, block: Block) {
        let data = &func.blocks[block];
        match data.succs[..] {
            [succ] => self.cross_edge(func, bank, live, block, succ),
            _ => self.cross_branch(func, live, block),
        }
        for (index, inst) in data.insts.iter().enumerate().rev() {
            for operand in inst.operand_range().filter(|&operand| func.operands[operand].is_register_of(bank)) {
                self.after[operand] = self.next[func.operands[operand].index()];
            }
            let uses = func.uses(inst).iter().filter(|operand| operand.is_register_of(bank));
            uses.for_each(|operand| self.next[operand.index()] = index as u32);
        }
        for entry in live.live_in_range(block) {
            self.live_in[entry] = self.next[live.live_ins[entry].value as usize];
        }
        data.params.iter().for_each(|param| self.param[param.index()] = self.next[param.index()]);
    }

    fn cross_edge<I: Isa>(&mut self, func: &Function<I>, bank: Bank, live: &Liveness, block: Block, succ: Block) {
        let (data, length) = (&func.blocks[block], length(func, block, succ));
        let args = || data.args.iter().zip(&func.blocks[succ].params).filter(|(arg, _)| arg.is_register_of(bank));
        args().for_each(|(arg, _)| self.next[arg.index()] = u32::MAX);
        for (live_in, distance) in live.live_in(succ).iter().zip(&self.live_in[live.live_in_range(succ)]) {
            self.next[live_in.value as usize] = distance.saturating_add(length);
        }
        for (arg, param) in args() {
            // What a loop passes on from one parameter to another must be in a register to move.
            let moves =
                arg.payload != param.payload && live.first_segment(arg.payload).start == live.points(succ).start;
            let distance = if moves { 0 } else { self.param[param.index()] };
            self.next[arg.index()] = self.next[arg.index()].min(distance.saturating_add(length));
        }
    }

    fn cross_branch<I: Isa>(&mut self, func: &Function<I>, live: &Liveness, block: Block) {
        let data = &func.blocks[block];
        let live_out = || data.succs.iter().flat_map(|&succ| live.live_in(succ)).map(|live_in| live_in.value as usize);
        live_out().for_each(|value| self.next[value] = u32::MAX);
        for &succ in &data.succs {
            let length = length(func, block, succ);
            let share = if data.frequency > 0.0 { func.blocks[succ].frequency / data.frequency } else { 0.0 };
            for (live_in, distance) in live.live_in(succ).iter().zip(&self.live_in[live.live_in_range(succ)]) {
                let (value, distance) = (live_in.value as usize, distance.saturating_add(length));
                self.next[value] = self.next[value].min(distance);
                self.nearness[value] += share / (distance as f32 + NEAR);
            }
        }
        for value in live_out() {
            let (nearness, least) = (std::mem::take(&mut self.nearness[value]), self.next[value]);
            if nearness > 0.0 && least < LOOP_EXIT {
                self.next[value] = ((1.0 / nearness - NEAR) as u32).clamp(least, LOOP_EXIT / 2 + least / 2);
            }
        }
    }

    fn measure_loops<I: Isa>(&mut self, func: &Function<I>, file: &RegisterFile, live: &Liveness) {
        refill(&mut self.regions, func.blocks.len(), Region::default());
        let capacity = file.all().len() as u32;
        for (block, data) in func.blocks.iter().rev() {
            let at_call =
                |&(point, units): &(u32, _)| live.pressure[point as usize] + (file.all() & units).len() as u32;
            let peak = live.clobbers_in(block).iter().map(at_call).fold(live.peak_in(block), u32::max);
            let crowding = if peak > capacity { data.weight() } else { 0.0 };
            let mut region = Region { peak, hot_peak: peak, crowding, last_block: block.index() };
            let latch = data.preds.iter().copied().max().filter(|&pred| pred >= block);
            while latch.is_some_and(|latch| region.last_block < latch.index()) {
                let part = self.regions[region.last_block + 1];
                if 4.0 * func.blocks[Block::new(region.last_block + 1)].weight() >= data.weight() {
                    region.hot_peak = region.hot_peak.max(part.hot_peak);
                }
                (region.peak, region.last_block) = (region.peak.max(part.peak), part.last_block);
                region.crowding += part.crowding;
            }
            self.regions[block.index()] = region;
        }
    }
}

/// From the start of a block to that of a successor.
fn length<I: Isa>(func: &Function<I>, block: Block, succ: Block) -> u32 {
    let data = &func.blocks[block];
    data.insts.len() as u32 + if func.blocks[succ].loop_depth < data.loop_depth { LOOP_EXIT } else { 0 }
}
