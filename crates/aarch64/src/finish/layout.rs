//! Orders the blocks so that the frequent edges fall through.
//!
//! Edges join blocks into chains, the heaviest first (after Pettis and Hansen, 1990). The chains keep the order of the
//! source, but for the cold ones, which go last.

use cranelift_entity::EntityRef;
use planish_machine::Block;

use super::code::{Code, Exit};

/// A jump that does not fall through costs an instruction, where a conditional branch is there either way.
const JUMP_WEIGHT: f32 = 4.0;
/// A chain is cold if no block of it runs this often for each run of the function.
const COLD: f32 = 1.0 / 256.0;

#[derive(Clone, Copy)]
struct Node {
    has_previous: bool,
    next: Option<Block>,
    /// For a block at one end of its chain, the block at the other.
    other_end: Block,
}

#[derive(Default)]
pub struct Layout {
    nodes: Vec<Node>,
    /// The weight's bits, which order as it does, and the ends.
    edges: Vec<(u32, Block, Block)>,
    order: Vec<Block>,
    cold: Vec<Block>,
}

impl Layout {
    pub fn run(&mut self, code: &mut Code) {
        self.nodes.clear();
        self.nodes.extend(code.blocks.keys().map(|block| Node { has_previous: false, next: None, other_end: block }));
        self.chain(code);
        let Layout { nodes, order, cold, .. } = self;
        order.clear();
        for &head in code.order.iter().filter(|block| !nodes[block.index()].has_previous) {
            let chain = || std::iter::successors(Some(head), |block| nodes[block.index()].next);
            let is_cold = head != Block::ENTRY && chain().all(|block| code.blocks[block].frequency < COLD);
            if is_cold { &mut *cold } else { &mut *order }.extend(chain());
        }
        order.append(cold);
        std::mem::swap(order, &mut code.order);
    }

    fn chain(&mut self, code: &Code) {
        let Layout { nodes, edges, .. } = self;
        edges.clear();
        for &block in &code.order {
            let data = &code.blocks[block];
            match data.exit {
                Exit::Goto(next) => edges.push(((data.frequency * JUMP_WEIGHT).to_bits(), block, next)),
                // The branch that closes a loop costs nothing more for being taken.
                Exit::Branch(branch) => {
                    let forward = branch.to.into_iter().zip(branch.weights).filter(|&(next, _)| next > block);
                    edges.extend(forward.map(|(next, weight)| (weight.to_bits(), block, next)));
                }
                Exit::Return | Exit::Stop | Exit::Dispatch => {}
            }
        }
        // Among equals, the nearest in the source wins.
        edges.sort_unstable_by_key(|&(weight, from, to)| (!weight, to.index().wrapping_sub(from.index()), from));
        for &(_, from, to) in &*edges {
            let (tail, head) = (nodes[from.index()], nodes[to.index()]);
            if tail.next.is_none() && !head.has_previous && tail.other_end != to && to != Block::ENTRY {
                (nodes[from.index()].next, nodes[to.index()].has_previous) = (Some(to), true);
                nodes[tail.other_end.index()].other_end = head.other_end;
                nodes[head.other_end.index()].other_end = tail.other_end;
            }
        }
    }
}
