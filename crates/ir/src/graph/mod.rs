//! Analyses of a control-flow graph, for both the IR and the machine IR. Each keeps its memory between uses.

mod dominators;
mod loops;

pub use dominators::Dominators;
pub use loops::{Loop, Loops};

use crate::{Block, Function};

/// Blocks numbered from [`Block::ENTRY`], and the edges between them.
pub trait Graph {
    fn block_count(&self) -> usize;

    /// `None` past the last one.
    fn successor(&self, block: Block, index: usize) -> Option<Block>;

    fn predecessors(&self, block: Block) -> impl Iterator<Item = Block>;

    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        (0..).map_while(move |index| self.successor(block, index))
    }
}

impl Graph for Function {
    fn block_count(&self) -> usize {
        self.blocks.len()
    }

    fn successor(&self, block: Block, index: usize) -> Option<Block> {
        self.blocks[block].succs.get(index).map(|edge| edge.block)
    }

    fn predecessors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.blocks[block].preds.iter().map(|edge| edge.block)
    }
}
