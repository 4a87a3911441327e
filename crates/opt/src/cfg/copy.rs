//! Copies a region of blocks for one of the edges into its first block: an iteration of a loop, or a single block.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use planish_ir::{Block, Edge, Function, Op, Value};
use smallvec::SmallVec;

/// What each value and block has become in the copy at hand.
#[derive(Default)]
pub(crate) struct Copier {
    values: SecondaryMap<Value, PackedOption<Value>>,
    blocks: SecondaryMap<Block, PackedOption<Block>>,
}

/// Whether the block may be copied, whichever lanes then run each copy.
pub(crate) fn can_copy(func: &Function, block: Block) -> bool {
    let can_copy = |&inst: &Value| match func[inst].op {
        Op::Jump | Op::Branch | Op::Switch => true,
        Op::LandingPad | Op::Alloca => false,
        op => !op.is_terminator() && func[inst].ty != planish_ir::Type::TOKEN,
    };
    func.address_taken.is_empty() && func.blocks[block].insts.iter().all(can_copy)
}

impl Copier {
    /// Moves the edge numbered `entry` from the region's first block to a copy of the region, and gives the first block of
    /// that. Edges that leave the region, or go back to its start, keep their targets. If there is just one of the latter,
    /// it takes the number `entry`. The copy of the block in `decided` only jumps to that successor.
    ///
    /// Needs: only the first block has edges from outside, and [`super::demote`] has dealt with the uses outside. The
    /// successors that `decided` drops lie outside.
    pub fn copy(
        &mut self,
        func: &mut Function,
        region: &[Block],
        entry: usize,
        decided: Option<(Block, usize)>,
    ) -> Block {
        let (first, from) = (region[0], func.blocks[region[0]].preds[entry]);
        self.copy_insts(func, region, entry);
        for &block in &region[1..] {
            let (copy, data) = (self.block(block), &func.blocks[block]);
            (func.blocks[copy].preds, func.blocks[copy].unroll) = (data.preds.clone(), data.unroll);
        }
        for &block in region {
            let (copy, mut succs) = (self.block(block), func.blocks[block].succs.clone());
            match decided {
                Some((decided, taken)) if decided == block => {
                    succs = SmallVec::from_slice(&[succs[taken]]);
                    func.redefine(func.terminator(copy), Op::Jump, &[]);
                }
                _ => func.blocks[copy].weights = func.blocks[block].weights.clone(),
            }
            for edge in succs {
                match self.blocks[edge.block].expand().filter(|_| edge.block != first) {
                    Some(inner) => func.blocks[copy].succs.push(Edge { block: inner, ..edge }),
                    None => self.add_edge_like(func, copy, edge),
                }
            }
            func.link_successors(copy);
        }
        let copy = self.block(first);
        func.redirect_edge(from.block, from.index as usize, copy);
        self.forget(func, region);
        copy
    }

    /// Copies only the instructions. The first block's phis stand for what they take along the edge `entry`.
    pub fn copy_insts(&mut self, func: &mut Function, region: &[Block], entry: usize) {
        let (phis, mut args) = (func.phis(region[0]).len(), Vec::new());
        func.phis(region[0]).iter().for_each(|&phi| self.values[phi] = func.args(phi)[entry].into());
        for &block in region {
            let copy = func.add_block();
            self.blocks[block] = copy.into();
            for index in if block == region[0] { phis } else { 0 }..func.blocks[block].insts.len() {
                let inst = func.blocks[block].insts[index];
                args.clear();
                args.extend_from_slice(func.args(inst));
                let own = func.add(func[inst], &args);
                func.blocks[copy].insts.push(own);
                self.values[inst] = own.into();
            }
        }
        for copy in region.iter().map(|&block| self.block(block)) {
            for index in 0..func.blocks[copy].insts.len() {
                func.args_mut(func.blocks[copy].insts[index]).iter_mut().for_each(|arg| *arg = self.value(*arg));
            }
        }
    }

    /// Adds an edge from a copy to where `model` leads. Phis there take the copies of what they take along that.
    pub fn add_edge_like(&self, func: &mut Function, from: Block, model: Edge) {
        func.add_edge(from, model.block);
        for index in 0..func.phis(model.block).len() {
            let phi = func.blocks[model.block].insts[index];
            func.push_arg(phi, self.value(func.args(phi)[model.index as usize]));
        }
    }

    pub fn forget(&mut self, func: &Function, region: &[Block]) {
        for &block in region {
            self.blocks[block] = None.into();
            func.blocks[block].insts.iter().for_each(|&inst| self.values[inst] = None.into());
        }
    }

    pub fn value(&self, original: Value) -> Value {
        self.values[original].expand().unwrap_or(original)
    }

    pub fn block(&self, original: Block) -> Block {
        self.blocks[original].expect("it was copied")
    }
}
