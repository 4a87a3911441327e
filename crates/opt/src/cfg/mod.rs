//! Tidies the graph of blocks: branches whose way is known, unreachable blocks, chains, and small diamonds.
//!
//! No convergent operation is copied or moved, so the lanes that meet at one stay the same.
//! Cost: one walk over the blocks, and one over the instructions if a phi goes.

mod copy;
mod demote;
mod diamond;
mod fuse;
mod join;
mod phis;
mod thread;

use planish_ir::{Block, Function, Op};

pub(crate) use self::copy::{Copier, can_copy};
pub(crate) use self::demote::{demote, new_slot};
pub(crate) use self::fuse::fuse_ifs;
pub(crate) use self::join::{attach, join_loop_edges, join_values};
pub(crate) use self::phis::merge_phis;
pub(crate) use self::thread::thread_jumps;
use crate::Analyses;
use crate::replace::Replacements;

/// What becomes of the branches that guard little. The selects then need lowering.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Branches {
    Keep,
    Flatten,
    /// Those that share a target also become one, as do the loads that end two arms. That would hide a loop's test from the unroller.
    Merge,
}

pub(crate) fn simplify(func: &mut Function, analyses: &mut Analyses, branches: Branches) {
    if func.blocks.len() == 1 {
        return;
    }
    for block in func.blocks.keys() {
        if let Some(taken) = known_successor(func, block) {
            func.keep_successor(block, taken);
            analyses.graph_changed();
        }
    }
    remove_unreachable(func, analyses);
    let mut replacements = Replacements::default();
    let mut is_addressed = vec![false; func.blocks.len()];
    func.address_taken.iter().for_each(|block| is_addressed[block.as_u32() as usize] = true);
    let may_go = |block: Block| !is_addressed[block.as_u32() as usize];
    let mut has_changed = false;
    for &start in analyses.dominators(func).reverse_postorder() {
        let mut block = Some(start).filter(|&block| !func.blocks[block].insts.is_empty());
        while let Some(head) = block {
            let mut is_reduced = false;
            while absorb_successor(func, head, &may_go, &mut replacements)
                || branches >= Branches::Flatten && diamond::flatten(func, head, &may_go)
                || branches >= Branches::Merge && diamond::merge_loads(func, head, &may_go, &mut replacements).is_some()
                || branches >= Branches::Merge && diamond::merge_branches(func, head, &may_go)
            {
                is_reduced = true;
            }
            has_changed |= is_reduced;
            // It may now be an arm of the branch above it.
            let preds = &func.blocks[head].preds;
            block = (is_reduced && branches > Branches::Keep && preds.len() == 1).then(|| preds[0].block);
        }
    }
    if has_changed {
        analyses.graph_changed();
        drop_emptied_blocks(func);
        replacements.apply(func);
    }
}

/// Restores a block's order once instructions have become phis, or ceased to be. The rest keep theirs.
pub(crate) fn move_phis_first(func: &mut Function, block: Block) {
    let mut insts = std::mem::take(&mut func.blocks[block].insts);
    insts.sort_by_key(|&inst| func[inst].op != Op::Phi);
    func.blocks[block].insts = insts;
}

fn drop_emptied_blocks(func: &mut Function) {
    if func.blocks.values().any(|data| data.insts.is_empty()) {
        let kept: Vec<Block> = func.blocks.keys().filter(|&block| !func.blocks[block].insts.is_empty()).collect();
        func.reorder_blocks(&kept);
    }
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
        Op::Branch | Op::Switch if let Some(bits) = func[args[0]].bits() => Some(successor_for(func, block, bits)),
        Op::Branch => [0, 1].into_iter().find(|&taken| is_dead_end(1 - taken)),
        _ => None,
    }
}

/// The successor that a branch or a switch takes when its condition has these bits.
fn successor_for(func: &Function, block: Block, bits: u64) -> usize {
    match func.args(func.terminator(block)) {
        _ if func[func.terminator(block)].op == Op::Branch => usize::from(bits == 0),
        args => args[1..].iter().position(|&case| func[case].bits() == Some(bits)).map_or(0, |case| case + 1),
    }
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
