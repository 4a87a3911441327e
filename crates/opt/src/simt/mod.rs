//! Gives the graph the shape that code for many lanes is made from. Nothing is copied.
//!
//! Needs: no switch, and no edge that cannot be split.
//! Ensures:
//! - The graph is reducible, and at most one block has no successor.
//! - A loop's header has two predecessors, its preheader and then its latch, and each of them has no other successor.
//! - No edge leads from a block with several successors to one with several predecessors.
//! - A block with one predecessor has no phi.

mod exits;
mod irreducible;
mod lock;
mod order;

use planish_ir::{Block, Function, IntPredicate, Node, Op, Type, Value};

pub(crate) use order::renumber;

use crate::Analyses;
use crate::cfg::{attach, join_loop_edges, join_values};
use crate::replace::Replacements;

pub(crate) fn shape(func: &mut Function, analyses: &mut Analyses) {
    merge_exits(func);
    analyses.graph_changed();
    if analyses.loops(func).is_irreducible() {
        irreducible::add_dispatch_blocks(func);
        analyses.graph_changed();
    }
    let loops = analyses.loops(func);
    for header in loops.all().map(|id| loops.header(id)) {
        join_loop_edges(func, loops, header);
    }
    split_critical_edges(func);
    analyses.graph_changed();
    lock::release_inside_loops(func, analyses);
    let mut replacements = Replacements::default();
    for block in func.blocks.keys() {
        if func.blocks[block].preds.len() == 1 {
            replacements.drop_phis(func, block);
        }
    }
    replacements.apply(func);
    analyses.values_changed();
    exits::funnel(func, analyses);
}

/// Ends `block` with tests that lead to the target whose index is `number`. There are at least two.
fn branch_by_number(func: &mut Function, block: Block, number: Value, targets: &[Block]) {
    let mut test = block;
    for (index, pair) in targets.windows(2).enumerate() {
        let constant = func.constant(Type::I32, index as u64);
        let is_meant = func.add(Node::new(Op::ICmp(IntPredicate::Eq), Type::I1), &[number, constant]);
        let branch = func.add(Node::new(Op::Branch, Type::VOID), &[is_meant]);
        func.blocks[test].insts.extend([is_meant, branch]);
        let next = if index + 2 == targets.len() { pair[1] } else { func.add_block() };
        func.add_edge(test, pair[0]);
        func.add_edge(test, next);
        test = next;
    }
}

fn merge_exits(func: &mut Function) {
    let exits: Vec<Block> = func.blocks.keys().filter(|&block| func.blocks[block].succs.is_empty()).collect();
    if exits.len() < 2 {
        return;
    }
    let ends: Vec<Value> = exits.iter().map(|&block| func.terminator(block)).collect();
    let model = ends.iter().copied().find(|&end| func[end].op == Op::Return).unwrap_or(ends[0]);
    let (exit, mut results) = (func.add_block(), func.args(model).to_vec());
    for (index, result) in results.iter_mut().enumerate() {
        let poison = func.poison(func[*result].ty);
        let inputs: Vec<Value> = ends.iter().map(|&end| func.args(end).get(index).copied().unwrap_or(poison)).collect();
        *result = join_values(func, exit, &inputs);
    }
    let end = func.add(func[model], &results);
    func.blocks[exit].insts.push(end);
    for (block, end) in exits.into_iter().zip(ends) {
        func.redefine(end, Op::Jump, &[]);
        func.add_edge(block, exit);
    }
}

fn split_critical_edges(func: &mut Function) {
    for block in func.blocks.keys() {
        let count = func.blocks[block].succs.len();
        for successor in 0..count {
            if count > 1 && func.blocks[func.blocks[block].succs[successor].block].preds.len() > 1 {
                func.split_edge(block, successor);
            }
        }
    }
}
