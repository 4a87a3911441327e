//! Lists the blocks in reverse postorder, with the blocks of each loop drawn together behind its header.

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use planish_ir::Block;
use planish_ir::graph::{Dominators, Loops};

#[derive(Clone, Copy, Default)]
struct Links {
    /// The next block, or header of an inner loop, in the same loop.
    next: PackedOption<Block>,
    /// For a header, the first such block in its own loop.
    first: PackedOption<Block>,
}

#[derive(Default)]
pub(super) struct Order {
    pub blocks: Vec<Block>,
    links: Vec<Links>,
    stack: Vec<Block>,
}

impl Order {
    pub fn compute(&mut self, dominators: &Dominators, loops: &Loops) {
        let (blocks, order) = (dominators.reverse_postorder(), &mut self.blocks);
        order.clear();
        if loops.all().len() == 0 {
            return order.extend_from_slice(blocks);
        }
        self.links.clear();
        self.links.resize(blocks.len(), Links::default());
        for &block in blocks[1..].iter().rev() {
            let around = loops.headed_by(block).map_or(loops.innermost(block), |own| loops.parent(own));
            let head = around.map_or(Block::ENTRY, |id| loops.header(id));
            self.links[block.index()].next = std::mem::replace(&mut self.links[head.index()].first, block.into());
        }
        self.stack.push(Block::ENTRY);
        while let Some(block) = self.stack.pop() {
            order.push(block);
            let Links { next, first } = self.links[block.index()];
            self.stack.extend(next.expand().into_iter().chain(first.expand()));
        }
    }
}
