//! Reverse postorder and the dominator tree (Semi-NCA, after Georgiadis, 2005).
//!
//! Cost: close to linear in the edges. Unreachable blocks are in neither the order nor the tree.

use cranelift_entity::EntityRef;

use super::Graph;
use crate::Block;

const UNREACHED: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Info {
    /// The block's place in the depth-first preorder.
    visit: u32,
    /// Its place in reverse postorder.
    rank: u32,
    parent: Block,
    /// The places that its subtree takes in the tree's preorder.
    first: u32,
    size: u32,
}

/// A block during the search, indexed by its visit number, as are the fields.
#[derive(Clone, Copy)]
struct Vertex {
    block: Block,
    dominator: u32,
    semi: u32,
    ancestor: u32,
    /// The least semidominator on the compressed path up to `ancestor`.
    best: u32,
}

#[derive(Default)]
pub struct Dominators {
    info: Vec<Info>,
    order: Vec<Block>,
    preorder: Vec<Block>,
    vertices: Vec<Vertex>,
    stack: Vec<(u32, u32)>,
}

impl Dominators {
    pub fn compute(&mut self, graph: &impl Graph) {
        self.search(graph);
        self.find_parents(graph);
        self.number_tree();
    }

    /// The reachable blocks, each before its successors but for the edges that close a cycle.
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.order
    }

    /// The reachable blocks, each followed at once by those it dominates. Siblings are in reverse postorder.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.info[block.index()].visit != UNREACHED
    }

    /// The block's place in reverse postorder.
    pub fn rank(&self, block: Block) -> u32 {
        self.info[block.index()].rank
    }

    /// The immediate dominator.
    pub fn parent(&self, block: Block) -> Option<Block> {
        (block != Block::ENTRY && self.is_reachable(block)).then(|| self.info[block.index()].parent)
    }

    /// The block and its dominators, from the nearest up.
    pub fn above(&self, block: Block) -> impl Iterator<Item = Block> {
        std::iter::successors(Some(block), |&block| self.parent(block))
    }

    /// In constant time. A block dominates itself; an unreachable one neither dominates nor is dominated.
    #[inline]
    pub fn dominates(&self, upper: Block, lower: Block) -> bool {
        let upper = &self.info[upper.index()];
        self.info[lower.index()].first.wrapping_sub(upper.first) < upper.size
    }

    fn search(&mut self, graph: &impl Graph) {
        let unreached = Info { visit: UNREACHED, rank: UNREACHED, parent: Block::ENTRY, first: UNREACHED, size: 0 };
        self.info.clear();
        self.info.resize(graph.block_count(), unreached);
        self.order.clear();
        self.vertices.clear();
        self.visit(Block::ENTRY, 0);
        while let Some((visit, next)) = self.stack.last_mut() {
            let (visit, block) = (*visit, self.vertices[*visit as usize].block);
            *next += 1;
            match graph.successor(block, *next as usize - 1) {
                Some(successor) if !self.is_reachable(successor) => self.visit(successor, visit),
                Some(_) => {}
                None => {
                    self.order.push(block);
                    self.stack.pop();
                }
            }
        }
        self.order.reverse();
        for (rank, block) in self.order.iter().enumerate() {
            self.info[block.index()].rank = rank as u32;
        }
    }

    fn visit(&mut self, block: Block, parent: u32) {
        let visit = self.vertices.len() as u32;
        self.info[block.index()].visit = visit;
        self.vertices.push(Vertex { block, dominator: parent, semi: visit, ancestor: parent, best: visit });
        self.stack.push((visit, 0));
    }

    fn find_parents(&mut self, graph: &impl Graph) {
        for visit in (1..self.vertices.len()).rev() {
            let mut semi = self.vertices[visit].dominator;
            for pred in graph.predecessors(self.vertices[visit].block) {
                if self.is_reachable(pred) {
                    semi = semi.min(self.least_semi(self.info[pred.index()].visit, visit as u32));
                }
            }
            (self.vertices[visit].semi, self.vertices[visit].best) = (semi, semi);
        }
        for visit in 1..self.vertices.len() {
            let Vertex { block, mut dominator, semi, .. } = self.vertices[visit];
            while dominator > semi {
                dominator = self.vertices[dominator as usize].dominator;
            }
            self.vertices[visit].dominator = dominator;
            self.info[block.index()].parent = self.vertices[dominator as usize].block;
        }
    }

    /// The least semidominator among `start` and its ancestors that were visited after `limit`.
    fn least_semi(&mut self, start: u32, limit: u32) -> u32 {
        let mut at = start;
        while at > limit && self.vertices[at as usize].ancestor > limit {
            let ancestor = self.vertices[at as usize].ancestor;
            self.stack.push((at, ancestor));
            at = ancestor;
        }
        while let Some((lower, upper)) = self.stack.pop() {
            let upper = self.vertices[upper as usize];
            let lower = &mut self.vertices[lower as usize];
            (lower.ancestor, lower.best) = (upper.ancestor, lower.best.min(upper.best));
        }
        self.vertices[start as usize].best
    }

    fn number_tree(&mut self) {
        for &block in self.order.iter().rev() {
            self.info[block.index()].size += 1;
            if block != Block::ENTRY {
                let Info { parent, size, .. } = self.info[block.index()];
                // The later siblings come first here, so this counts the places that follow the subtree.
                self.info[block.index()].first = self.info[parent.index()].size;
                self.info[parent.index()].size += size;
            }
        }
        self.preorder.clear();
        self.preorder.resize(self.order.len(), Block::ENTRY);
        self.info[Block::ENTRY.index()].first = 0;
        for &block in &self.order[1..] {
            let Info { parent, first: following, size, .. } = self.info[block.index()];
            let parent = self.info[parent.index()];
            let first = parent.first + parent.size - following - size;
            self.info[block.index()].first = first;
            self.preorder[first as usize] = block;
        }
    }
}
