//! Lets the lane that took a spin lock release it.
//!
//! Lanes that leave a loop wait for the rest, so a lane that left with the lock would wait for ever. The code from the
//! loop's exit to the write that releases the lock therefore moves into the loop: it ends at a new block before the
//! latch, which a flag then leaves. Code that holds a convergent operation stays, since other lanes must meet it.

use planish_ir::graph::{Dominators, Graph, Loop, Loops};
use planish_ir::{Block, Effects, Function, Node, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Analyses;

/// The most blocks that are searched for the release.
const LONGEST_SECTION: usize = 64;
/// Each lock costs a walk over the function.
const MOST_LOCKS: usize = 16;

struct Section {
    header: Block,
    /// The blocks that run with the lock held. The last one releases it.
    blocks: Vec<Block>,
    /// The index of the instruction after the release.
    end: usize,
}

/// Keeps the graph's shape.
pub(super) fn release_inside_loops(func: &mut Function, analyses: &mut Analyses) {
    for _ in 0..MOST_LOCKS {
        let Some(section) = find_section(func, analyses.dominators(func), analyses.loops(func)) else { return };
        move_inside(func, analyses, &section);
    }
}

/// The address of an atomic or volatile access.
fn shared_address(node: &Node) -> Option<Value> {
    let is_access = matches!(node.op, Op::Load | Op::Store | Op::AtomicRmw(_) | Op::CmpXchg);
    (is_access && !node.access().is_simple()).then(|| node.arg(0))
}

fn find_section(func: &Function, dominators: &Dominators, loops: &Loops) -> Option<Section> {
    let mut tried = FxHashSet::default();
    for (block, data) in func.blocks.iter() {
        let Some(id) = loops.innermost(block) else { continue };
        for node in data.insts.iter().map(|&inst| &func[inst]) {
            if matches!(node.op, Op::AtomicRmw(_) | Op::CmpXchg)
                && tried.insert((loops.header(id), node.arg(0)))
                && let Some(section) = section_after(func, dominators, loops, id, node.arg(0))
            {
                return Some(section);
            }
        }
    }
    None
}

/// The only block that the loop leaves for, if the loop is small.
fn only_exit(func: &Function, loops: &Loops, id: Loop) -> Option<Block> {
    let (mut members, mut exits, mut next) = (vec![loops.header(id)], Vec::new(), 0);
    while let Some(&block) = members.get(next) {
        for successor in func.successors(block) {
            let list = if loops.contains(id, successor) { &mut members } else { &mut exits };
            if !list.contains(&successor) {
                list.push(successor);
            }
        }
        next = Some(next + 1).filter(|&next| next < LONGEST_SECTION)?;
    }
    (exits.len() == 1).then(|| exits[0])
}

/// The blocks from the loop's exit to a write of `lock` that every path reaches.
fn section_after(func: &Function, dominators: &Dominators, loops: &Loops, id: Loop, lock: Value) -> Option<Section> {
    let exit = only_exit(func, loops, id)?;
    let (mut blocks, mut open) = (Vec::new(), vec![exit]);
    while blocks.len() < LONGEST_SECTION {
        let earliest = (0..open.len()).min_by_key(|&index| dominators.rank(open[index]))?;
        let block = open.swap_remove(earliest);
        if !dominators.dominates(exit, block) || func.blocks[block].succs.is_empty() && !open.is_empty() {
            return None;
        }
        blocks.push(block);
        for (index, node) in func.blocks[block].insts.iter().map(|&inst| &func[inst]).enumerate() {
            if node.effects().contains(Effects::CONVERGENT) {
                return None;
            }
            let is_on_every_path = open.is_empty() && loops.innermost(block) == loops.parent(id);
            if is_on_every_path && node.op != Op::Load && shared_address(node) == Some(lock) {
                return Some(Section { header: loops.header(id), blocks, end: index + 1 });
            }
        }
        for successor in func.successors(block) {
            if !blocks.contains(&successor) && !open.contains(&successor) {
                open.push(successor);
            }
        }
    }
    None
}

fn move_inside(func: &mut Function, analyses: &mut Analyses, section: &Section) {
    let (header, release) = (section.header, section.blocks[section.blocks.len() - 1]);
    let rest = func.split_block(release, section.end);
    let latch = func.blocks[header].preds[1].block;
    let join = func.split_edge(latch, 0);
    func.add_jump(release, join);
    func.add_edge(join, rest);
    let flags = [1, 0].map(|bits| func.constant(Type::I1, bits));
    let is_waiting = func.add(Node::new(Op::Phi, Type::I1), &flags);
    let branch = func.terminator(join);
    func.redefine(branch, Op::Branch, &[is_waiting]);
    analyses.graph_changed();
    let phis = carry_values(func, analyses.dominators(func), join);
    func.blocks[join].insts = phis.into_iter().chain([is_waiting, branch]).collect();
    func.split_edge(join, 0);
    analyses.graph_changed();
}

/// The phis of `join` for the values that reach it along only one of its edges, and are used after it.
fn carry_values(func: &mut Function, dominators: &Dominators, join: Block) -> Vec<Value> {
    let mut edge_of = FxHashMap::default();
    for (edge, pred) in func.blocks[join].preds.iter().enumerate() {
        for block in dominators.above(pred.block).take_while(|&block| !dominators.dominates(block, join)) {
            edge_of.extend(func.blocks[block].insts.iter().map(|&inst| (inst, (edge, None))));
        }
    }
    let mut phis = Vec::new();
    for block in func.blocks.keys().filter(|&block| block != join) {
        for inst in func.blocks[block].insts.clone() {
            for index in 0..func.args(inst).len() {
                let user = if func[inst].op == Op::Phi { func.blocks[block].preds[index].block } else { block };
                let arg = func.args(inst)[index];
                if let Some((edge, phi)) = edge_of.get_mut(&arg).filter(|_| dominators.dominates(join, user)) {
                    func.args_mut(inst)[index] = *phi.get_or_insert_with(|| {
                        let mut inputs = [func.poison(func[arg].ty); 2];
                        inputs[*edge] = arg;
                        *phis.push_mut(func.add(Node::new(Op::Phi, func[arg].ty), &inputs))
                    });
                }
            }
        }
    }
    phis
}
