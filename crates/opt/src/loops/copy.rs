//! Copies of a loop's test, or of a whole iteration, put on one of the two edges into its header.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use planish_ir::{Block, Edge, Function, Node, Op, Type, Value};
use smallvec::SmallVec;

use super::{Counter, Shape};
use crate::kind::is_pure;

/// What each value and block has become in the latest copy.
#[derive(Default)]
pub(super) struct Copier {
    values: SecondaryMap<Value, PackedOption<Value>>,
    blocks: SecondaryMap<Block, PackedOption<Block>>,
}

/// A loop as it was before any iteration was copied.
struct Iteration<'a> {
    shape: &'a Shape,
    body: &'a [Block],
    /// The near end of the back edge, and what the header's phis take along it.
    latch: Edge,
    carried: Vec<Value>,
}

impl<'a> Iteration<'a> {
    fn new(func: &Function, shape: &'a Shape, body: &'a [Block]) -> Self {
        let carried = func.phis(shape.header).iter().map(|&phi| func.args(phi)[shape.back]).collect();
        Iteration { shape, body, latch: func.blocks[shape.header].preds[shape.back], carried }
    }
}

impl Copier {
    /// Replaces a loop by all its iterations.
    pub fn peel(&mut self, func: &mut Function, shape: &Shape, body: &[Block], trips: u64) {
        let iteration = Iteration::new(func, shape, body);
        (0..trips).for_each(|_| self.repeat(func, &iteration, shape.entry));
        func.remove_edge(iteration.latch.block, iteration.latch.index as usize);
        drop_successor(func, shape.header, shape.stay);
    }

    /// Makes `factor` iterations into one, which must divide their number.
    pub fn widen(&mut self, func: &mut Function, shape: &Shape, body: &[Block], counter: &Counter, factor: u64) {
        let (iteration, phi) = (Iteration::new(func, shape, body), func[counter.phi]);
        for steps in 1..=factor {
            // One sum for each iteration, and no chain of them, so that the constants can reach addresses.
            let distance = func.constant(phi.ty, steps.wrapping_mul(counter.step as u64));
            let sum = Node::new(Op::Add, phi.ty).with_flags(counter.flags).at(phi.position);
            let (sum, latch) = (func.add(sum, &[counter.phi, distance]), func.blocks[shape.header].preds[shape.back]);
            func.insert_before_terminator(latch.block, sum);
            func.args_mut(counter.phi)[shape.back] = sum;
            if steps < factor {
                self.repeat(func, &iteration, shape.back);
            }
        }
    }

    /// Moves the test to both edges into the header.
    pub fn rotate(&mut self, func: &mut Function, shape: &Shape) {
        let (header, exit) = (shape.header, func.blocks[shape.header].succs[shape.leave].block);
        let results: Vec<(Value, Value)> = shape.results.iter().map(|&phi| (phi, func.args(phi)[0])).collect();
        // What is pure is computed again in the header, if the body needs it. The rest must come from the tests.
        let test = func.blocks[header].insts.split_last().map_or(&[][..], |(_, rest)| &rest[func.phis(header).len()..]);
        let can_repeat = |inst: &Value| is_pure(&func[*inst]) && func[*inst].op != Op::Freeze;
        let effects: Vec<Value> = test.iter().copied().filter(|inst| !can_repeat(inst)).collect();
        let mut copies = vec![SmallVec::<[Value; 2]>::new(); results.len() + effects.len()];
        let tests = [0, 1].map(|edge| {
            let block = self.enter(func, header, edge);
            self.fill(func, &[header]);
            let sources = results.iter().map(|(_, source)| source).chain(&effects);
            copies.iter_mut().zip(sources).for_each(|(copies, &source)| copies.push(self.value(source)));
            let mut succs = [Edge { block: exit, index: edge as u32 }; 2];
            succs[shape.stay].block = header;
            func.blocks[block].succs = succs.into();
            block
        });
        drop_successor(func, header, shape.leave);
        func.blocks[exit].preds = func.blocks[header].preds.clone();
        tests.into_iter().for_each(|block| func.link_successors(block));
        let mut insts = std::mem::take(&mut func.blocks[header].insts);
        insts.retain(|inst| func[*inst].ty != Type::VOID || !effects.contains(inst));
        for (&phi, args) in results.iter().map(|(phi, _)| phi).chain(&effects).zip(&copies) {
            func.redefine(phi, Op::Phi, args);
        }
        insts.sort_by_key(|&inst| func[inst].op != Op::Phi);
        func.blocks[header].insts = insts;
    }

    fn value(&self, original: Value) -> Value {
        self.values[original].expand().unwrap_or(original)
    }

    /// Turns an edge into the header to a new block, in which the phis stand for what they take along that edge.
    fn enter(&mut self, func: &mut Function, header: Block, edge: usize) -> Block {
        func.phis(header).iter().for_each(|&phi| self.values[phi] = func.args(phi)[edge].into());
        let (block, from) = (func.add_block(), func.blocks[header].preds[edge]);
        func.blocks[block].preds.push(from);
        func.link_predecessors(block);
        self.blocks[header] = block.into();
        block
    }

    /// Copies the instructions of a header, but for its phis, and of the blocks that follow it in the list.
    fn fill(&mut self, func: &mut Function, originals: &[Block]) {
        let mut args = Vec::new();
        for &original in originals {
            let first = if original == originals[0] { func.phis(original).len() } else { 0 };
            for index in first..func.blocks[original].insts.len() {
                let inst = func.blocks[original].insts[index];
                args.clear();
                args.extend_from_slice(func.args(inst));
                let copy = func.add(func[inst], &args);
                func.blocks[self.blocks[original].unwrap()].insts.push(copy);
                self.values[inst] = copy.into();
            }
        }
        for block in originals.iter().map(|&original| self.blocks[original].unwrap()) {
            for index in 0..func.blocks[block].insts.len() {
                func.args_mut(func.blocks[block].insts[index]).iter_mut().for_each(|arg| *arg = self.value(*arg));
            }
        }
    }

    /// Puts an iteration that has no test on an edge into the header.
    fn repeat(&mut self, func: &mut Function, iteration: &Iteration, edge: usize) {
        let (header, start) = (iteration.shape.header, self.enter(func, iteration.shape.header, edge));
        iteration.body.iter().for_each(|&block| self.blocks[block] = func.add_block().into());
        self.fill(func, &[&[header], iteration.body].concat());
        let moved = |far: Edge| Edge { block: self.blocks[far.block].expand().unwrap_or(far.block), ..far };
        for &block in iteration.body {
            let (mut data, copy) = (func.blocks[block].clone(), self.blocks[block].unwrap());
            data.insts = std::mem::take(&mut func.blocks[copy].insts);
            data.preds.iter_mut().chain(&mut data.succs).for_each(|far| *far = moved(*far));
            func.blocks[copy] = data;
        }
        let (first, latch) = (moved(func.blocks[header].succs[iteration.shape.stay]), moved(iteration.latch));
        func.redefine(func.terminator(start), Op::Jump, &[]);
        func.blocks[start].succs.push(first);
        func.link_successors(start);
        func.blocks[latch.block].succs[latch.index as usize] = Edge { block: header, index: edge as u32 };
        func.blocks[header].preds[edge] = latch;
        for (index, &carried) in iteration.carried.iter().enumerate() {
            func.args_mut(func.blocks[header].insts[index])[edge] = self.value(carried);
        }
    }
}

/// Makes a branch a jump the other way.
fn drop_successor(func: &mut Function, block: Block, successor: usize) {
    func.remove_edge(block, successor);
    func.redefine(func.terminator(block), Op::Jump, &[]);
}
