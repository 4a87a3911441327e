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

use planish_ir::graph::Loops;
use planish_ir::{Block, Edge, Function, IntPredicate, Node, Op, Type, Value};
use smallvec::SmallVec;

pub(crate) use order::renumber;

use crate::Analyses;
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
        shape_loop(func, loops, header);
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

/// The value that has these inputs in `block`: a new phi, unless they are all the same.
fn join_values(func: &mut Function, block: Block, inputs: &[Value]) -> Value {
    if inputs.iter().all(|&input| input == inputs[0]) {
        return inputs[0];
    }
    let phi = func.add(Node::new(Op::Phi, func[inputs[0]].ty), inputs);
    func.blocks[block].insts.push(phi);
    phi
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

/// Leaves a header with one edge from outside its loop and, after that, one from inside.
fn shape_loop(func: &mut Function, loops: &Loops, header: Block) {
    let Some(id) = loops.headed_by(header) else { return };
    let preds = func.blocks[header].preds.clone();
    // A block made for another header has only that as its successor, so each of these was there when loops were found.
    let (back, entering): (SmallVec<[usize; 2]>, _) =
        (0..preds.len()).partition(|&index| loops.contains(id, preds[index].block));
    if (&entering[..], &back[..]) == (&[0], &[1]) {
        return;
    }
    let phis = func.phis(header).to_vec();
    let mut args = vec![SmallVec::<[Value; 2]>::new(); phis.len()];
    func.blocks[header].preds.clear();
    for group in [entering, back] {
        let funnel = (group.len() > 1).then(|| func.add_block());
        for (&phi, args) in phis.iter().zip(&mut args) {
            let inputs: SmallVec<[Value; 4]> = group.iter().map(|&index| func.args(phi)[index]).collect();
            args.push(funnel.map_or(inputs[0], |funnel| join_values(func, funnel, &inputs)));
        }
        let edges = group.iter().map(|&index| preds[index]);
        attach(func, funnel.unwrap_or(header), edges);
        funnel.inspect(|&funnel| func.add_jump(funnel, header));
    }
    for (&phi, args) in phis.iter().zip(&args) {
        func.set_args(phi, args);
    }
}

/// Makes edges, given by their near ends, the last ones into `block`.
fn attach(func: &mut Function, block: Block, edges: impl Iterator<Item = Edge>) {
    func.blocks[block].preds.extend(edges);
    func.link_predecessors(block);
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
