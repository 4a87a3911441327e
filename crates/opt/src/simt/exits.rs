//! Gives a loop with very many exits a single one.
//!
//! Each exit of a divergent loop keeps a mask of lanes all round the loop, so code grows with the square of their count.
//! Here every exit goes to a new block before the latch instead, with its number, and is taken once the loop is over.
//!
//! Cost: a walk over the function for each such loop. A loop is left alone unless that costs less than its masks.

use cranelift_entity::{EntityRef, SecondaryMap};
use planish_ir::graph::{Dominators, Graph, Loop, Loops};
use planish_ir::{Block, Function, Node, Op, Type, Value};
use rustc_hash::FxHashMap;

use crate::Analyses;

const MOST_EXITS: usize = 32;

/// An edge out of the loop: a block, and the index of its successor.
type Exit = (Block, usize);

/// An argument that reads, outside the loop, a value from a block inside it.
struct Escape {
    user: Value,
    index: usize,
    home: Block,
    /// The exit that all paths to the user take, if there is one.
    exit: Option<usize>,
}

/// Keeps the graph's shape.
pub(super) fn funnel(func: &mut Function, analyses: &mut Analyses) {
    while let Some(id) = loop_with_too_many(func, analyses.loops(func)) {
        let (dominators, loops) = (analyses.dominators(func), analyses.loops(func));
        let leaves = |&(block, index): &Exit| !loops.contains(id, func.blocks[block].succs[index].block);
        let members = func.blocks.iter().filter(|&(block, _)| loops.contains(id, block));
        let edges = members.flat_map(|(block, data)| (0..data.succs.len()).map(move |index| (block, index)));
        let exits: Vec<Exit> = edges.filter(leaves).collect();
        let escapes = find_escapes(func, dominators, loops, id, &exits);
        // No phi may hold a struct.
        if escapes.iter().any(|escape| func[func.args(escape.user)[escape.index]].ty.is_compound()) {
            return;
        }
        let phis = carry(func, dominators, loops.header(id), &exits, &escapes);
        reroute(func, loops.header(id), &exits, phis);
        analyses.graph_changed();
    }
}

fn loop_with_too_many(func: &Function, loops: &Loops) -> Option<Loop> {
    if func.blocks.len() <= MOST_EXITS {
        return None;
    }
    let mut counts = SecondaryMap::<Loop, usize>::new();
    for block in func.blocks.keys() {
        for target in func.successors(block) {
            loops.left_by(block, target).for_each(|id| counts[id] += 1);
        }
    }
    let most = MOST_EXITS.max(func.blocks.len().isqrt());
    loops.all().max_by_key(|&id| counts[id]).filter(|&id| counts[id] > most)
}

/// Those of the header's phis too, which read from the latch. A value that every exit has passed needs no mending.
fn find_escapes(func: &Function, dominators: &Dominators, loops: &Loops, id: Loop, exits: &[Exit]) -> Vec<Escape> {
    let header = loops.header(id);
    let sources = exits.iter().map(|exit| exit.0).chain([func.blocks[header].preds[1].block]);
    let meet = |upper: Block, lower: Block| {
        dominators.above(upper).find(|&block| dominators.dominates(block, lower)).unwrap_or(header)
    };
    let passed_by_all = sources.reduce(meet).unwrap_or(header);
    let mut homes = vec![None; func.value_count()];
    for (block, data) in func.blocks.iter() {
        if loops.contains(id, block) && !dominators.dominates(block, passed_by_all) {
            data.insts.iter().for_each(|inst| homes[inst.index()] = Some(block));
        }
    }
    let mut exit_to = SecondaryMap::<Block, Option<usize>>::new();
    for (number, &(block, index)) in exits.iter().enumerate() {
        exit_to[func.blocks[block].succs[index].block] = Some(number);
    }
    for &block in dominators.preorder() {
        exit_to[block] = exit_to[block].or_else(|| exit_to[dominators.parent(block)?]);
    }

    let mut escapes = Vec::new();
    for (block, data) in func.blocks.iter() {
        let users = match loops.contains(id, block) {
            true if block == header => func.phis(block),
            true => continue,
            false => &data.insts,
        };
        for &user in users {
            for (index, arg) in func.args(user).iter().enumerate() {
                let place = if func[user].op == Op::Phi { data.preds[index].block } else { block };
                escapes.extend(homes[arg.index()].map(|home| Escape { user, index, home, exit: exit_to[place] }));
            }
        }
    }
    escapes
}

/// Makes the escapes read phis, whose first input comes from the latch and the others from the exits. Exits share the
/// phis for values that only they need, or there might be a phi for each exit.
fn carry(
    func: &mut Function,
    dominators: &Dominators,
    header: Block,
    exits: &[Exit],
    escapes: &[Escape],
) -> Vec<Value> {
    let sources: Vec<Block> =
        [func.blocks[header].preds[1].block].into_iter().chain(exits.iter().map(|exit| exit.0)).collect();
    let mut phis = Vec::new();
    let mut new_phi = |func: &mut Function, ty: Type| {
        let inputs = vec![func.poison(ty); sources.len()];
        *phis.push_mut(func.add(Node::new(Op::Phi, ty), &inputs))
    };
    let (mut carriers, mut shared, mut taken) = (FxHashMap::default(), FxHashMap::default(), FxHashMap::default());
    for &Escape { user, index, home, exit } in escapes {
        let value = func.args(user)[index];
        let ty = func[value].ty;
        let carrier = *carriers.entry((value, exit)).or_insert_with(|| {
            let Some(exit) = exit else {
                let phi = new_phi(func, ty);
                let inputs = func.args_mut(phi).iter_mut().zip(&sources);
                inputs.filter(|&(_, &source)| dominators.dominates(home, source)).for_each(|(input, _)| *input = value);
                return phi;
            };
            let count: &mut usize = taken.entry((ty, exit)).or_default();
            *count += 1;
            let phi = *shared.entry((ty, *count)).or_insert_with(|| new_phi(func, ty));
            func.args_mut(phi)[1 + exit] = value;
            phi
        });
        func.args_mut(user)[index] = carrier;
    }
    phis
}

fn reroute(func: &mut Function, header: Block, exits: &[Exit], mut phis: Vec<Value>) {
    let join = func.split_edge(func.blocks[header].preds[1].block, 0);
    let mut targets = Vec::new();
    for &(block, index) in exits {
        targets.push(func.blocks[block].succs[index].block);
        let gate = func.split_edge(block, index);
        func.remove_edge(gate, 0);
        func.add_edge(gate, join);
    }
    let mut phi = |ty: Type, from_latch: u64, from_exit: fn(u64) -> u64| {
        let bits = [from_latch].into_iter().chain((0..exits.len() as u64).map(from_exit));
        let inputs: Vec<Value> = bits.map(|bits| func.constant(ty, bits)).collect();
        *phis.push_mut(func.add(Node::new(Op::Phi, ty), &inputs))
    };
    let (goes_round, number) = (phi(Type::I1, 1, |_| 0), phi(Type::I32, 0, |exit| exit));
    let (branch, after) = (func.terminator(join), func.add_block());
    func.redefine(branch, Op::Branch, &[goes_round]);
    func.blocks[join].insts.splice(..0, phis);
    func.add_edge(join, after);
    func.split_edge(join, 0);
    super::branch_by_number(func, after, number, &targets);
}
