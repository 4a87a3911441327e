//! Tidies the graph of blocks: branches whose way is known, unreachable blocks, chains, and small diamonds.
//!
//! No instruction is copied and no jump is threaded, so the lanes that meet at a convergent operation stay the same.
//! Cost: one walk over the blocks, and one over the instructions if a phi goes.

mod diamond;

use planish_ir::{Block, Function, Op};

use crate::Analyses;
use crate::replace::Replacements;

/// `flattens` turns small diamonds into selects, which then need lowering.
pub(crate) fn simplify(func: &mut Function, analyses: &mut Analyses, flattens: bool) {
    if func.blocks.len() == 1 {
        return;
    }
    for block in func.blocks.keys() {
        if let Some(taken) = known_successor(func, block) {
            keep_successor(func, block, taken);
            analyses.graph_changed();
        }
    }
    remove_unreachable(func, analyses);
    let mut replacements = Replacements::default();
    let mut is_addressed = vec![false; func.blocks.len()];
    func.address_taken.iter().for_each(|block| is_addressed[block.as_u32() as usize] = true);
    let may_go = |block: Block| !is_addressed[block.as_u32() as usize];
    let mut has_changed = false;
    for &block in analyses.dominators(func).reverse_postorder() {
        while !func.blocks[block].insts.is_empty()
            && (absorb_successor(func, block, &may_go, &mut replacements)
                || flattens && diamond::flatten(func, block, &may_go))
        {
            has_changed = true;
        }
    }
    if !has_changed {
        return;
    }
    analyses.graph_changed();
    if func.blocks.values().any(|data| data.insts.is_empty()) {
        let kept: Vec<Block> = func.blocks.keys().filter(|&block| !func.blocks[block].insts.is_empty()).collect();
        func.reorder_blocks(&kept);
    }
    replacements.apply(func);
}

pub(crate) fn remove_unreachable(func: &mut Function, analyses: &mut Analyses) {
    let dominators = analyses.dominators(func);
    if dominators.preorder().len() == func.blocks.len() {
        return;
    }
    let dead: Vec<Block> = func.blocks.keys().filter(|&block| !dominators.is_reachable(block)).collect();
    // Their phis go first: they need not keep step with the edges.
    dead.iter().for_each(|&block| func.blocks[block].insts.clear());
    for block in dead {
        for successor in (0..func.blocks[block].succs.len()).rev() {
            func.remove_edge(block, successor);
        }
    }
    // Passes walk them in this order, so it suits the cache.
    func.reorder_blocks(dominators.reverse_postorder());
    analyses.graph_changed();
}

pub(crate) fn has_known_branch(func: &Function) -> bool {
    func.blocks.keys().any(|block| known_successor(func, block).is_some())
}

/// The one successor that a branch or a switch can take.
pub(crate) fn known_successor(func: &Function, block: Block) -> Option<usize> {
    let terminator = func.terminator(block);
    let (args, succs) = (func.args(terminator), &func.blocks[block].succs);
    let is_dead_end = |index: usize| func[func.blocks[succs[index].block].insts[0]].op == Op::Unreachable;
    match func[terminator].op {
        Op::Branch | Op::Switch if func[args[0]].op.is_undefined() => Some(0),
        Op::Branch if let Some(condition) = func[args[0]].bits() => Some(usize::from(condition == 0)),
        Op::Branch => [0, 1].into_iter().find(|&taken| is_dead_end(1 - taken)),
        Op::Switch if func[args[0]].op == Op::Const => {
            Some(args[1..].iter().position(|&case| case == args[0]).map_or(0, |case| case + 1))
        }
        _ => None,
    }
}

fn keep_successor(func: &mut Function, block: Block, taken: usize) {
    for successor in (0..func.blocks[block].succs.len()).rev().filter(|&successor| successor != taken) {
        func.remove_edge(block, successor);
    }
    func.redefine(func.terminator(block), Op::Jump, &[]);
}

/// Appends the block that only this one jumps to, and leaves that empty.
fn absorb_successor(
    func: &mut Function,
    block: Block,
    may_go: &impl Fn(Block) -> bool,
    replacements: &mut Replacements,
) -> bool {
    let next = match func.blocks[block].succs[..] {
        [edge] if func[func.terminator(block)].op == Op::Jump => edge.block,
        _ => return false,
    };
    if func.blocks[next].preds.len() != 1 || !may_go(next) {
        return false;
    }
    replacements.drop_phis(func, next);
    let absorbed = std::mem::take(&mut func.blocks[next]);
    let data = &mut func.blocks[block];
    data.insts.pop();
    data.insts.extend(absorbed.insts);
    (data.succs, data.weights) = (absorbed.succs, absorbed.weights);
    func.link_successors(block);
    true
}
