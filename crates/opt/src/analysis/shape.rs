//! The structure of a graph in canonical order: loops with their latches and exits, and post-dominators.
//!
//! Needs: that only a latch's edge leads backwards, and that loops and dominance regions are contiguous. The results hold
//! for a machine function too, while it has the same blocks.

use cranelift_entity::{EntityRef, SecondaryMap};
use planish_ir::graph::{Dominators, Graph, Loop, Loops};
use planish_ir::{Block, Function};
use smallvec::SmallVec;

#[derive(Clone, Copy)]
pub struct Shape<'a> {
    pub dominators: &'a Dominators,
    pub loops: &'a Loops,
    pub(super) regions: &'a Regions,
}

impl Shape<'_> {
    /// The last block of the loop.
    pub fn latch(&self, id: Loop) -> Block {
        self.regions.latches[id.index()]
    }

    /// The loop whose latch this is.
    pub fn closed_by(&self, block: Block) -> Option<Loop> {
        self.loops.innermost(block).filter(|&id| self.latch(id) == block)
    }

    /// The blocks outside the loop that its edges lead to. Each has no other predecessor.
    pub fn exits(&self, id: Loop) -> &[Block] {
        &self.regions.exits[id]
    }

    /// The first block that every path goes on to, if every path comes to an end. From a latch, paths go on through the
    /// loop's exits.
    pub fn post_dominator(&self, block: Block) -> Option<Block> {
        self.regions.ends[block].block
    }

    /// The same, if the block dominates all that lies between and no loop ends there: a single-entry, single-exit region.
    pub fn region_exit(&self, block: Block) -> Option<Block> {
        self.post_dominator(block).filter(|_| self.regions.ends[block].has_single_entry)
    }
}

#[derive(Clone, Copy, Default)]
struct End {
    block: Option<Block>,
    has_single_entry: bool,
}

#[derive(Default)]
pub(super) struct Regions {
    latches: Vec<Block>,
    exits: SecondaryMap<Loop, SmallVec<[Block; 4]>>,
    ends: SecondaryMap<Block, End>,
}

impl Regions {
    pub fn compute(&mut self, func: &Function, dominators: &Dominators, loops: &Loops) {
        self.latches.clear();
        let latch = |id| func.predecessors(loops.header(id)).max().expect("a loop has a back edge");
        self.latches.extend(loops.all().map(latch));
        self.exits.clear();
        for block in func.blocks.keys() {
            for target in func.successors(block) {
                loops.left_by(block, target).for_each(|id| self.exits[id].push(target));
            }
        }
        self.ends.clear();
        for block in func.blocks.keys().rev() {
            self.ends[block] = match loops.innermost(block).filter(|id| self.latches[id.index()] == block) {
                Some(id) => {
                    End { has_single_entry: false, ..self.meet(dominators, block, self.exits[id].iter().copied()) }
                }
                None => self.meet(dominators, block, func.successors(block)),
            };
        }
    }

    fn meet(&self, dominators: &Dominators, from: Block, mut targets: impl Iterator<Item = Block>) -> End {
        let mut has_single_entry = true;
        let block = targets.next().and_then(|first| {
            targets.try_fold(first, |mut a, mut b| {
                while a != b {
                    let earlier = if a < b { &mut a } else { &mut b };
                    let onward = self.ends[*earlier];
                    has_single_entry &= onward.has_single_entry && dominators.dominates(from, *earlier);
                    *earlier = onward.block?;
                }
                Some(a)
            })
        });
        End { block, has_single_entry }
    }
}
