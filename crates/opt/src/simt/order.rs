//! Numbers the blocks in the order in which a wave runs them.
//!
//! Needs: the shape that [`super::shape`] gives.
//! Ensures: every edge but a back edge goes forward. A loop is contiguous, with its latch last. A block is followed by
//! those that it dominates, except that those outside its loop follow that loop. Of a branch's two arms, one that holds
//! only a jump goes second. The exit is last.

use planish_ir::graph::{Dominators, Loops};
use planish_ir::{Block, Function};

use crate::Analyses;

pub(crate) fn renumber(func: &mut Function, analyses: &mut Analyses) {
    let (dominators, loops) = (analyses.dominators(func), analyses.loops(func));
    // Each block with the one that it is placed under, and its rank among the others there.
    let mut children: Vec<(Block, u32, Block)> = Vec::with_capacity(func.blocks.len());
    for &block in &dominators.reverse_postorder()[1..] {
        let (parent, rank) = place(func, dominators, loops, block);
        children.push((parent, rank, block));
    }
    children.sort_unstable();
    let (mut order, mut stack) = (Vec::with_capacity(func.blocks.len()), vec![Block::ENTRY]);
    while let Some(block) = stack.pop() {
        order.push(block);
        let own = &children[children.partition_point(|child| child.0 < block)..];
        let count = own.iter().take_while(|child| child.0 == block).count();
        stack.extend(own[..count].iter().rev().map(|child| child.2));
    }
    func.reorder_blocks(&order);
    analyses.graph_changed();
}

fn place(func: &Function, dominators: &Dominators, loops: &Loops, block: Block) -> (Block, u32) {
    /// The ranks that a branch's arms take, before all others.
    const ARM_RANKS: u32 = 4;
    let data = &func.blocks[block];
    if data.succs.is_empty() {
        return (Block::ENTRY, u32::MAX);
    }
    let dominator = dominators.parent(block).unwrap_or(Block::ENTRY);
    match (loops.left_by(dominator, block).last(), &data.preds[..]) {
        (Some(left), _) => (func.blocks[loops.header(left)].preds[0].block, ARM_RANKS + dominators.rank(block)),
        (None, [edge]) => (dominator, edge.index + if data.insts.len() == 1 && data.succs.len() == 1 { 2 } else { 0 }),
        (None, _) => (dominator, ARM_RANKS + dominators.rank(block)),
    }
}
