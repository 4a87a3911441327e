//! Brings several edges together in one block.

use planish_ir::graph::Loops;
use planish_ir::{Block, Edge, Function, Node, Op, Value};
use smallvec::SmallVec;

/// The value that has these inputs in `block`: a new phi, unless they are all the same.
pub(crate) fn join_values(func: &mut Function, block: Block, inputs: &[Value]) -> Value {
    if inputs.iter().all(|&input| input == inputs[0]) {
        return inputs[0];
    }
    let phi = func.add(Node::new(Op::Phi, func[inputs[0]].ty), inputs);
    func.blocks[block].insts.push(phi);
    phi
}

/// Leaves a header with one edge from outside its loop and, after that, one from inside. Says whether anything changed.
pub(crate) fn join_loop_edges(func: &mut Function, loops: &Loops, header: Block) -> bool {
    let Some(id) = loops.headed_by(header) else { return false };
    let preds = func.blocks[header].preds.clone();
    // A block made for another header has only that as its successor, so each of these was there when loops were found.
    let (back, entering): (SmallVec<[usize; 2]>, _) =
        (0..preds.len()).partition(|&index| loops.contains(id, preds[index].block));
    if (&entering[..], &back[..]) == (&[0], &[1]) {
        return false;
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
    true
}

/// Makes edges, given by their near ends, the last ones into `block`.
pub(crate) fn attach(func: &mut Function, block: Block, edges: impl Iterator<Item = Edge>) {
    func.blocks[block].preds.extend(edges);
    func.link_predecessors(block);
}
