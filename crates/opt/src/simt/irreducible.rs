//! Makes the graph reducible. Every edge into a cycle with several entries goes to one new header instead, with the
//! number of the entry that it meant, and the header dispatches on that.
//!
//! All entries of such a cycle have the same dominators, so only their phis need mending.
//! Cost: the blocks times the depth to which cycles nest.

use cranelift_entity::SecondaryMap;
use planish_ir::graph::Graph;
use planish_ir::{Block, Function, Node, Op, Type, Value};

use super::{attach, branch_by_number};

/// With no more entries than this, an edge within the cycle goes straight to any but the first. An iteration then runs
/// through several of them, at the cost of a nested dispatch for each cycle that is left.
const FEW_ENTRIES: usize = 4;

/// A number for each set of blocks that is being searched; 0 for none.
struct Marks {
    of: SecondaryMap<Block, u32>,
    last: u32,
}

impl Marks {
    fn fresh(&mut self) -> u32 {
        self.last += 1;
        self.last
    }

    /// Moves a block from one set to another, if it is in the first.
    fn take(&mut self, block: Block, from: u32, to: u32) -> bool {
        let is_member = self.of[block] == from;
        if is_member {
            self.of[block] = to;
        }
        is_member
    }
}

pub(super) fn add_dispatch_blocks(func: &mut Function) {
    let mut marks = Marks { of: SecondaryMap::new(), last: 0 };
    let mut regions = vec![func.blocks.keys().collect::<Vec<_>>()];
    while let Some(region) = regions.pop() {
        for mut cycle in cycles(func, &region, &mut marks) {
            let is_entry = |&block: &Block| func.predecessors(block).any(|pred| marks.of[pred] != marks.of[block]);
            match &cycle.iter().copied().filter(is_entry).collect::<Vec<_>>()[..] {
                &[header] => cycle.retain(|&block| block != header),
                entries => dispatch(func, entries, |block| marks.of[block] == marks.of[entries[0]]),
            }
            regions.push(cycle);
        }
    }
}

/// The strongly connected parts of `region` that have several blocks, each with a mark of its own (Kosaraju).
fn cycles(func: &Function, region: &[Block], marks: &mut Marks) -> Vec<Vec<Block>> {
    let (unseen, seen) = (marks.fresh(), marks.fresh());
    region.iter().for_each(|&block| marks.of[block] = unseen);
    let (mut postorder, mut stack) = (Vec::new(), Vec::new());
    for &root in region {
        if marks.take(root, unseen, seen) {
            stack.push((root, 0));
        }
        while let Some((block, next)) = stack.pop() {
            let Some(successor) = func.successor(block, next) else {
                postorder.push(block);
                continue;
            };
            stack.push((block, next + 1));
            if marks.take(successor, unseen, seen) {
                stack.push((successor, 0));
            }
        }
    }
    let component = |root| {
        let mark = marks.fresh();
        let mut members = marks.take(root, seen, mark).then(|| vec![root])?;
        let mut next = 0;
        while let Some(&block) = members.get(next) {
            members.extend(func.predecessors(block).filter(|&pred| marks.take(pred, seen, mark)));
            next += 1;
        }
        (members.len() > 1).then_some(members)
    };
    postorder.into_iter().rev().filter_map(component).collect()
}

/// `is_inside` tells the blocks of the cycle.
fn dispatch(func: &mut Function, entries: &[Block], is_inside: impl Fn(Block) -> bool) {
    let header = func.add_block();
    let is_diverted =
        |entry: Block, pred: Block| entry == entries[0] || entries.len() > FEW_ENTRIES || !is_inside(pred);
    let diverted_edges = |&entry: &Block| func.predecessors(entry).filter(|&pred| is_diverted(entry, pred)).count();
    let edge_count = entries.iter().map(diverted_edges).sum();
    let mut numbers = Vec::new();
    for (number, &entry) in entries.iter().enumerate() {
        let preds = std::mem::take(&mut func.blocks[entry].preds);
        let (diverted, kept): (Vec<usize>, Vec<usize>) =
            (0..preds.len()).partition(|&index| is_diverted(entry, preds[index].block));
        for phi in func.phis(entry).to_vec() {
            let mut args = vec![func.poison(func[phi].ty); edge_count];
            args[numbers.len()..].iter_mut().zip(&diverted).for_each(|(arg, &index)| *arg = func.args(phi)[index]);
            let in_header = func.add(Node::new(Op::Phi, func[phi].ty), &args);
            func.blocks[header].insts.push(in_header);
            let args: Vec<Value> = kept.iter().map(|&index| func.args(phi)[index]).chain([in_header]).collect();
            func.set_args(phi, &args);
        }
        numbers.resize(numbers.len() + diverted.len(), func.constant(Type::I32, number as u64));
        attach(func, entry, kept.into_iter().map(|index| preds[index]));
        attach(func, header, diverted.into_iter().map(|index| preds[index]));
    }
    let meant = func.add(Node::new(Op::Phi, Type::I32), &numbers);
    func.blocks[header].insts.push(meant);
    branch_by_number(func, header, meant, entries);
}
