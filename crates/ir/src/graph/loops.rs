//! The nest of natural loops. A cycle with more than one entry is no loop; it makes the graph irreducible.
//!
//! Cost: close to linear in the edges, whatever the depth.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};

use super::{Dominators, Graph};
use crate::Block;

/// Inner loops have smaller ids than the loops around them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

#[derive(Clone, Copy)]
struct LoopData {
    header: Block,
    parent: PackedOption<Loop>,
    /// The outermost loop found so far around this one, or one on the way to it.
    root: Loop,
    depth: u32,
    /// The places that this loop and its inner ones take in a preorder of the nest.
    first: u32,
    size: u32,
}

#[derive(Default)]
pub struct Loops {
    loops: PrimaryMap<Loop, LoopData>,
    innermost: Vec<PackedOption<Loop>>,
    irreducible: bool,
    work: Vec<Block>,
}

impl Loops {
    pub fn compute(&mut self, graph: &impl Graph, dominators: &Dominators) {
        self.loops.clear();
        self.innermost.clear();
        self.innermost.resize(graph.block_count(), None.into());
        self.irreducible = false;
        for &header in dominators.reverse_postorder().iter().rev() {
            for pred in graph.predecessors(header) {
                if dominators.dominates(header, pred) {
                    self.work.push(pred);
                } else if dominators.is_reachable(pred) && dominators.rank(pred) >= dominators.rank(header) {
                    self.irreducible = true;
                }
            }
            if !self.work.is_empty() {
                self.collect(header, graph, dominators);
            }
        }
        self.number_nest();
    }

    /// Walks back from the latches in `work` to the header, stepping over inner loops.
    fn collect(&mut self, header: Block, graph: &impl Graph, dominators: &Dominators) {
        let id = self.loops.next_key();
        self.loops.push(LoopData { header, parent: None.into(), root: id, depth: 1, first: 0, size: 1 });
        self.innermost[header.index()] = id.into();
        while let Some(block) = self.work.pop() {
            let entry = match self.innermost(block).map(|inner| self.outermost(inner)) {
                Some(outer) if outer == id => continue,
                Some(inner) => {
                    (self.loops[inner].parent, self.loops[inner].root) = (id.into(), id);
                    self.loops[inner].first = self.loops[id].size;
                    self.loops[id].size += self.loops[inner].size;
                    self.header(inner)
                }
                None => {
                    self.innermost[block.index()] = id.into();
                    block
                }
            };
            self.work.extend(graph.predecessors(entry).filter(|&pred| dominators.is_reachable(pred)));
        }
    }

    fn outermost(&mut self, mut id: Loop) -> Loop {
        while self.loops[id].root != id {
            self.loops[id].root = self.loops[self.loops[id].root].root;
            id = self.loops[id].root;
        }
        id
    }

    /// Turns each loop's place within its parent into a place in the whole nest.
    fn number_nest(&mut self) {
        let mut next = 0;
        for id in self.loops.keys().rev() {
            if let Some(parent) = self.parent(id) {
                self.loops[id].first += self.loops[parent].first;
                self.loops[id].depth += self.loops[parent].depth;
            } else {
                self.loops[id].first = next;
                next += self.loops[id].size;
            }
        }
    }

    /// Inner loops first.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        self.loops.keys()
    }

    pub fn is_irreducible(&self) -> bool {
        self.irreducible
    }

    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.innermost[block.index()].expand()
    }

    /// The loop that starts at this block.
    pub fn headed_by(&self, block: Block) -> Option<Loop> {
        self.innermost(block).filter(|&id| self.header(id) == block)
    }

    pub fn header(&self, id: Loop) -> Block {
        self.loops[id].header
    }

    /// Whether it holds no other loop.
    pub fn is_innermost(&self, id: Loop) -> bool {
        self.loops[id].size == 1
    }

    pub fn parent(&self, id: Loop) -> Option<Loop> {
        self.loops[id].parent.expand()
    }

    /// The loops that hold the block, innermost first.
    pub fn around(&self, block: Block) -> impl Iterator<Item = Loop> {
        std::iter::successors(self.innermost(block), |&id| self.parent(id))
    }

    /// Those of them that do not hold `target`.
    pub fn left_by(&self, block: Block, target: Block) -> impl Iterator<Item = Loop> {
        self.around(block).take_while(move |&id| !self.contains(id, target))
    }

    /// How many loops hold the block.
    pub fn depth(&self, block: Block) -> u32 {
        self.innermost(block).map_or(0, |id| self.loops[id].depth)
    }

    /// In constant time.
    #[inline]
    pub fn contains(&self, id: Loop, block: Block) -> bool {
        let outer = &self.loops[id];
        self.innermost(block).is_some_and(|inner| self.loops[inner].first.wrapping_sub(outer.first) < outer.size)
    }
}
