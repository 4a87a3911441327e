//! Adding blocks and edges, and taking them away. Each edge is listed at both of its ends.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::{Block, BlockData, Edge, Function};
use crate::node::INLINE_ARGS;
use crate::{Node, Op, SymbolId, Type, Value};

impl Function {
    pub fn add_block(&mut self) -> Block {
        let mut insts = self.spare_lists.pop().unwrap_or_default();
        insts.clear();
        self.blocks.push(BlockData { insts, ..BlockData::default() })
    }

    /// The instructions of all blocks.
    #[inline]
    pub fn insts(&self) -> impl Iterator<Item = Value> {
        self.blocks.values().flat_map(|block| &block.insts).copied()
    }

    /// The symbols that instructions name, and those in any constant aggregate.
    pub fn mentioned_symbols(&self) -> impl Iterator<Item = SymbolId> {
        let aggregates = self.nodes.keys().filter(|&value| self[value].op == Op::Aggregate);
        self.insts().chain(aggregates).flat_map(|user| self.args(user)).filter_map(|&arg| self[arg].symbol())
    }

    pub fn insert_before_terminator(&mut self, block: Block, inst: Value) {
        let insts = &mut self.blocks[block].insts;
        insts.insert(insts.len() - 1, inst);
    }

    #[inline]
    pub fn phis(&self, block: Block) -> &[Value] {
        let insts = &self.blocks[block].insts;
        &insts[..insts.iter().take_while(|&&inst| matches!(self.nodes[inst].op, Op::Phi)).count()]
    }

    #[inline]
    pub fn terminator(&self, block: Block) -> Value {
        *self.blocks[block].insts.last().expect("a block ends with a terminator")
    }

    /// Adds a last successor to `from` and a last predecessor to `to`. The caller extends the phis of `to`.
    #[inline]
    pub fn add_edge(&mut self, from: Block, to: Block) {
        let (succ, pred) = (self.blocks[from].succs.len() as u32, self.blocks[to].preds.len() as u32);
        self.blocks[from].succs.push(Edge { block: to, index: pred });
        self.blocks[to].preds.push(Edge { block: from, index: succ });
    }

    /// Puts a new block on an edge. It holds only a jump.
    pub fn split_edge(&mut self, from: Block, successor: usize) -> Block {
        let middle = self.add_block();
        let jump = self.add(Node::new(Op::Jump, Type::VOID).at(self[self.terminator(from)].position), &[]);
        let near = Edge { block: middle, index: 0 };
        let to = std::mem::replace(&mut self.blocks[from].succs[successor], near);
        let back = std::mem::replace(&mut self.blocks[to.block].preds[to.index as usize], near);
        let data = &mut self.blocks[middle];
        data.insts.push(jump);
        data.preds.push(back);
        data.succs.push(to);
        middle
    }

    /// Moves the instructions from `at` on, and the successors, to a new block. The caller ends the old one.
    pub fn split_block(&mut self, block: Block, at: usize) -> Block {
        let rest = self.add_block();
        let old = &mut self.blocks[block];
        let (insts, succs, weights) =
            (old.insts.split_off(at), std::mem::take(&mut old.succs), std::mem::take(&mut old.weights));
        for edge in &succs {
            self.blocks[edge.block].preds[edge.index as usize].block = rest;
        }
        self.blocks[rest] = BlockData { insts, succs, weights, ..BlockData::default() };
        rest
    }

    /// Puts a landing pad on each edge into a shared one, which becomes a phi of them.
    #[inline]
    pub fn separate_landing_pads(&mut self, block: Block) {
        let phis = self.phis(block).len();
        let (pad, count) = (self.blocks[block].insts[phis], self.blocks[block].preds.len());
        if self[pad].op != Op::LandingPad || count == 1 && phis == 0 {
            return;
        }
        let (node, clauses) = (self[pad], self.args(pad).to_vec());
        let own_pad = |index: usize| {
            let own = self.split_edge(self.blocks[block].preds[index].block, 1);
            let pad = self.add(node.at(self[self.terminator(own)].position), &clauses);
            self.blocks[own].insts.insert(0, pad);
            pad
        };
        let pads: Vec<Value> = (0..count).map(own_pad).collect();
        self.redefine(pad, Op::Phi, &pads);
    }

    /// Ends a block that has no terminator with a jump. The caller extends the phis of `to`.
    pub fn add_jump(&mut self, from: Block, to: Block) {
        let jump = self.add(Node::new(Op::Jump, Type::VOID), &[]);
        self.blocks[from].insts.push(jump);
        self.add_edge(from, to);
    }

    /// Makes a node of `value` anew. It keeps its place in its block, its type and its users.
    pub fn redefine(&mut self, value: Value, op: Op, args: &[Value]) {
        self.nodes[value] = Node::new(op, self[value].ty).at(self[value].position);
        self.set_args(value, args);
    }

    /// Exchanges the two successors of a branch.
    pub fn swap_successors(&mut self, block: Block) {
        self.blocks[block].succs.reverse();
        self.blocks[block].weights.reverse();
        self.link_successors(block);
    }

    /// Points the far end of each edge out of `block` back at it.
    pub fn link_successors(&mut self, block: Block) {
        for index in 0..self.blocks[block].succs.len() {
            let to = self.blocks[block].succs[index];
            self.blocks[to.block].preds[to.index as usize] = Edge { block, index: index as u32 };
        }
    }

    /// Points the far end of each edge into `block` back at it.
    pub fn link_predecessors(&mut self, block: Block) {
        for index in 0..self.blocks[block].preds.len() {
            let from = self.blocks[block].preds[index];
            self.blocks[from.block].succs[from.index as usize] = Edge { block, index: index as u32 };
        }
    }

    /// Drops an edge, and the phi arguments that came along it. In both lists the last edge takes its place.
    pub fn remove_edge(&mut self, from: Block, successor: usize) {
        self.remove_predecessor(self.blocks[from].succs[successor]);
        self.blocks[from].succs.swap_remove(successor);
        self.blocks[from].weights.clear();
        if let Some(&moved) = self.blocks[from].succs.get(successor) {
            self.blocks[moved.block].preds[moved.index as usize].index = successor as u32;
        }
    }

    /// Makes an edge the last one into `to`. The caller extends the phis of `to`.
    pub fn redirect_edge(&mut self, from: Block, successor: usize, to: Block) {
        self.remove_predecessor(self.blocks[from].succs[successor]);
        self.blocks[from].succs[successor] = Edge { block: to, index: self.blocks[to].preds.len() as u32 };
        self.blocks[to].preds.push(Edge { block: from, index: successor as u32 });
    }

    /// Makes a branch or a switch a jump to one of its successors.
    pub fn keep_successor(&mut self, block: Block, taken: usize) {
        for successor in (0..self.blocks[block].succs.len()).rev().filter(|&successor| successor != taken) {
            self.remove_edge(block, successor);
        }
        self.redefine(self.terminator(block), Op::Jump, &[]);
    }

    fn remove_predecessor(&mut self, Edge { block, index }: Edge) {
        for phi in 0..self.phis(block).len() {
            self.swap_remove_arg(self.blocks[block].insts[phi], index as usize);
        }
        self.blocks[block].preds.swap_remove(index as usize);
        if let Some(&moved) = self.blocks[block].preds.get(index as usize) {
            self.blocks[moved.block].succs[moved.index as usize].index = index;
        }
    }

    fn swap_remove_arg(&mut self, value: Value, index: usize) {
        let args = self.args_mut(value);
        let last = args.len() - 1;
        args[index] = args[last];
        if last > INLINE_ARGS {
            self.nodes[value].slots[1] = Value::new(last);
        } else {
            let kept = SmallVec::<[Value; INLINE_ARGS]>::from_slice(&args[..last]);
            self.set_args(value, &kept);
        }
    }
}
