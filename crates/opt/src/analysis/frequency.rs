//! Estimates how often each block runs, from branch weights or else from what branches usually do (after Ball and
//! Larus, 1993).
//!
//! A loop is taken to run a fixed number of times, and its exits share what entered it. So one forward walk is enough.

use cranelift_entity::EntityRef;
use planish_ir::IntPredicate::*;
use planish_ir::graph::{Dominators, Loop, Loops};
use planish_ir::{Block, Function, FunctionFlags, Module, Op};

const TRIP_COUNT: f32 = 12.0;
/// The share of a branch that leads only to a cold call or to the end of the program, or that unwinds.
const COLD_SHARE: f32 = 1.0 / 1024.0;
/// The share of a test for null, zero or a negative number that holds.
const UNUSUAL_SHARE: f32 = 0.375;
const LIMITS: (f32, f32) = (1e-12, 1e12);
/// The exits of a loop are adjusted by no more than this many of the loops that they leave.
const DEEPEST_EXIT: u32 = 8;

/// A function's graph, and how often each part of it is expected to run.
#[derive(Clone, Copy)]
pub struct Flow<'a> {
    pub dominators: &'a Dominators,
    pub loops: &'a Loops,
    /// Dominators come first, and each loop is contiguous.
    pub order: &'a [Block],
    pub(super) frequencies: &'a [f32],
}

impl Flow<'_> {
    /// How many times the block is expected to run for each call of the function.
    #[inline]
    pub fn frequency(&self, block: Block) -> f32 {
        self.frequencies[block.index()]
    }
}

/// A loop that the walk is in.
struct Open {
    id: Loop,
    entering: f32,
    first_exit: usize,
}

#[derive(Default)]
pub(super) struct Frequencies {
    pub of_blocks: Vec<f32>,
    is_cold: Vec<bool>,
    open: Vec<Open>,
    exits: Vec<Block>,
}

impl Frequencies {
    pub fn estimate(&mut self, module: &Module, func: &Function, tree: &Dominators, loops: &Loops, order: &[Block]) {
        self.of_blocks.clear();
        self.of_blocks.resize(order.len(), 0.0);
        self.of_blocks[Block::ENTRY.index()] = 1.0;
        if order.len() == 1 {
            return;
        }
        self.find_cold(module, func, order);
        self.open.clear();
        self.exits.clear();
        for &block in order {
            while let Some(left) = self.open.pop_if(|open| !loops.contains(open.id, block)) {
                self.leave(loops, left);
            }
            let mut frequency = self.of_blocks[block.index()];
            if let Some(id) = loops.headed_by(block) {
                self.open.push(Open { id, entering: frequency, first_exit: self.exits.len() });
                frequency *= TRIP_COUNT;
            }
            frequency = frequency.clamp(LIMITS.0, LIMITS.1);
            self.of_blocks[block.index()] = frequency;
            self.spread(func, tree, loops, block, frequency);
        }
    }

    fn find_cold(&mut self, module: &Module, func: &Function, order: &[Block]) {
        self.is_cold.clear();
        self.is_cold.resize(order.len(), false);
        let has_cold = module.attributes.any_has(FunctionFlags::COLD);
        for &block in order.iter().rev() {
            let data = &func.blocks[block];
            let mut calls = data.insts.iter().filter(|&&inst| func[inst].op == Op::Call);
            let ends_cold = match func[func.terminator(block)].op {
                Op::Return => false,
                Op::Invoke => self.is_cold[data.succs[0].block.index()],
                _ => data.succs.iter().all(|edge| self.is_cold[edge.block.index()]),
            };
            self.is_cold[block.index()] =
                ends_cold || has_cold && calls.any(|&call| module.call_flags(func, call).contains(FunctionFlags::COLD));
        }
    }

    /// Shares a block's frequency among its successors.
    fn spread(&mut self, func: &Function, tree: &Dominators, loops: &Loops, block: Block, frequency: f32) {
        let succs = &func.blocks[block].succs[..];
        if let [edge] = succs {
            if tree.rank(edge.block) > tree.rank(block) {
                self.of_blocks[edge.block.index()] += frequency;
            }
            return;
        }
        let around = loops.innermost(block);
        let leaves = |target: Block| around.is_some_and(|id| !loops.contains(id, target));
        let (weights, first_share) = (&func.blocks[block].weights, likely_share(func, block));
        let weight = |index: usize| match weights.get(index) {
            Some(&weight) => weight as f32 + 0.01,
            None if self.is_cold[succs[index].block.index()] => COLD_SHARE,
            None if leaves(succs[index].block) => first_share.map_or(1.0, |_| 0.5) / (TRIP_COUNT - 1.0),
            None => first_share.map_or(1.0, |share| if index == 0 { share } else { 1.0 - share }),
        };
        let scale = frequency / (0..succs.len()).map(weight).sum::<f32>();
        for (index, edge) in succs.iter().enumerate() {
            if self.of_blocks[edge.block.index()] == 0.0 && leaves(edge.block) {
                self.exits.push(edge.block);
            }
            self.of_blocks[edge.block.index()] += weight(index) * scale;
        }
    }

    fn leave(&mut self, loops: &Loops, left: Open) {
        let exits = &self.exits[left.first_exit..];
        let leaving: f32 = exits.iter().map(|exit| self.of_blocks[exit.index()]).sum();
        let (scale, mut kept) = (left.entering / leaving.max(LIMITS.0), left.first_exit);
        for index in left.first_exit..self.exits.len() {
            let exit = self.exits[index];
            self.of_blocks[exit.index()] *= scale;
            let leaves_parent = loops.parent(left.id).is_some_and(|parent| !loops.contains(parent, exit));
            if leaves_parent && loops.depth(loops.header(left.id)) <= loops.depth(exit) + DEEPEST_EXIT {
                self.exits[kept] = exit;
                kept += 1;
            }
        }
        self.exits.truncate(kept);
    }
}

/// The share of the first of two successors, going by the terminator alone.
fn likely_share(func: &Function, block: Block) -> Option<f32> {
    let last = &func[func.terminator(block)];
    let condition = match last.op {
        Op::Invoke => return Some(1.0 - COLD_SHARE * COLD_SHARE),
        Op::Branch => &func[last.arg(0)],
        _ => return None,
    };
    let Op::ICmp(predicate) = condition.op else { return Some(0.5) };
    let other = &func[condition.arg(1)];
    Some(match (predicate, if other.ty.is_pointer() { Some(0) } else { other.signed() }) {
        (Eq, Some(0 | -1)) | (Slt, Some(0 | 1)) => UNUSUAL_SHARE,
        (Ne, Some(0 | -1)) | (Sgt, Some(0 | -1)) => 1.0 - UNUSUAL_SHARE,
        _ => 0.5,
    })
}
