//! Turns a branch on `a and b`, or on `a or b`, into two branches, so that the second test runs only when it matters.

use planish_ir::{Block, Edge, Function, Node, Op, Type, Value};
use smallvec::{SmallVec, smallvec};

use crate::Analyses;

/// The most branches that one becomes.
const MOST_TESTS: usize = 8;

pub(crate) fn split_conditions(func: &mut Function, analyses: &mut Analyses) {
    let first_count = func.blocks.len();
    for block in func.blocks.keys() {
        let (mut work, mut tests) = (SmallVec::<[Block; 4]>::from_elem(block, 1), 1);
        while let Some(block) = work.pop().filter(|_| tests < MOST_TESTS) {
            if let Some(condition) = junction(func, block).filter(|&it| analyses.uses(func).count(it) == 1) {
                work.extend([split_branch(func, block, condition), block]);
                tests += 1;
            }
        }
    }
    if func.blocks.len() > first_count {
        analyses.graph_changed();
    }
}

/// The `and` or `or` that a block branches on.
fn junction(func: &Function, block: Block) -> Option<Value> {
    let last = &func[func.terminator(block)];
    (last.op == Op::Branch).then(|| last.arg(0)).filter(|&condition| matches!(func[condition].op, Op::And | Op::Or))
}

/// Returns the block of the second test.
fn split_branch(func: &mut Function, block: Block, condition: Value) -> Block {
    let (node, branch) = (func[condition], func.terminator(block));
    // The edge that needs both tests, and the one that either of them can take.
    let (both, either) = if node.op == Op::And { (0, 1) } else { (1, 0) };
    let second = func.split_edge(block, both);
    let (far, Edge { block: shared, index }) = (func.blocks[second].succs[0], func.blocks[block].succs[either]);
    func.add_edge(second, shared);
    if func.blocks[second].succs[both] != far {
        func.swap_successors(second);
    }
    for phi in 0..func.phis(shared).len() {
        let phi = func.blocks[shared].insts[phi];
        func.push_arg(phi, func.args(phi)[index as usize]);
    }
    func.args_mut(branch)[0] = node.arg(0);
    let test = func.add(Node::new(Op::Branch, Type::VOID).at(func[branch].position), &[node.arg(1)]);
    func.blocks[second].insts[0] = test;
    if let [first, other] = func.blocks[block].weights[..] {
        let mut weights: SmallVec<[u32; 4]> = smallvec![first, other];
        weights[either] = weights[either].div_ceil(2);
        func.blocks[second].weights = weights.clone();
        weights[both] = weights[both].saturating_add(weights[either]);
        func.blocks[block].weights = weights;
    }
    second
}
