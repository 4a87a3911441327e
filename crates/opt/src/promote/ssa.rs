//! Builds SSA form for cells: phis at the iterated dominance frontiers of their stores (Cytron and others, 1991).

use std::cell::LazyCell;
use std::ops::Range;

use cranelift_entity::EntityRef;
use planish_ir::graph::{Dominators, Graph};
use planish_ir::{Block, Function, Layout, Node, Op, Value};

use super::cell::Cell;
use super::uses::{Kind, Object, Use};
use crate::replace::Replacements;
use crate::writer::rewrite_block;

/// Each start of a lifetime costs a step for each cell. Past this many for each access, the starts are not heeded.
const STEPS_PER_ACCESS: usize = 16;

/// What becomes of an instruction. The numbers are of cells.
#[derive(Clone)]
enum Fate<'a> {
    Stays,
    Access(u32, &'a Use),
    /// It goes, and these cells become undefined.
    Clears(Range<u32>),
}

pub(super) struct Renamer<'a> {
    cells: Vec<Cell<'a>>,
    /// For each cell, a block above which no load can see what it holds.
    scopes: Vec<Option<Block>>,
    fates: Vec<Fate<'a>>,
}

impl<'a> Renamer<'a> {
    pub fn new(func: &Function) -> Self {
        Renamer { cells: Vec::new(), scopes: Vec::new(), fates: vec![Fate::Stays; func.value_count()] }
    }

    pub fn remove(&mut self, inst: Value) {
        self.fates[inst.index()] = Fate::Clears(0..0);
    }

    pub fn is_removed(&self, inst: Value) -> bool {
        matches!(self.fates[inst.index()], Fate::Clears(_))
    }

    pub fn add(&mut self, dominators: &Dominators, object: Object<'a>, cells: Vec<Cell<'a>>) {
        let own = self.cells.len() as u32..(self.cells.len() + cells.len()) as u32;
        let heeds_starts = object.markers.len() * cells.len() <= STEPS_PER_ACCESS * object.accesses.len();
        let is_start = |marker: &&Use| marker.kind == Kind::Start && marker.pointer.offset == 0 && heeds_starts;
        object.markers.iter().for_each(|marker| self.remove(marker.inst));
        for start in object.markers.iter().filter(is_start) {
            self.fates[start.inst.index()] = Fate::Clears(own.clone());
        }
        for (cell, index) in cells.into_iter().zip(own) {
            cell.uses.iter().for_each(|access| self.fates[access.inst.index()] = Fate::Access(index, access));
            let leads = |first: &&Use| {
                cell.uses.iter().all(|other| first.rank <= other.rank && dominators.dominates(first.block, other.block))
            };
            let first = cell.uses.iter().min_by_key(|access| access.rank);
            let first = first.filter(|first| first.kind == Kind::Store && cell.is_whole());
            let first = first.filter(leads).or_else(|| object.markers.first().filter(is_start).filter(leads));
            self.scopes.push(first.map(|first| first.block));
            self.cells.push(cell);
        }
    }

    pub fn run(self, func: &mut Function, layout: &Layout, dominators: &Dominators) {
        let phis = self.place_phis(func, dominators);
        let undefined = Vec::from_iter(self.cells.iter().map(|cell| func.intern(Node::new(Op::Undef, cell.ty), &[])));
        let mut contents = undefined.clone();
        // What each cell held before a block changed it.
        let mut overwritten: Vec<(Block, usize, Value)> = Vec::new();
        let (mut replacements, mut insts) = (Replacements::default(), Vec::new());
        for &block in dominators.preorder() {
            while let Some((_, cell, old)) = overwritten.pop_if(|(changer, ..)| !dominators.dominates(*changer, block))
            {
                contents[cell] = old;
            }
            let mut set = |contents: &mut [Value], cell: usize, value: Value| {
                overwritten.push((block, cell, std::mem::replace(&mut contents[cell], value)));
            };
            for &(cell, phi) in &phis[block.index()] {
                set(&mut contents, cell, *insts.push_mut(phi));
            }
            rewrite_block(func, layout, block, &mut insts, |w, inst| match self.fates[inst.index()].clone() {
                Fate::Stays => w.insts.push(inst),
                Fate::Clears(cells) => cells.for_each(|it| set(&mut contents, it as usize, undefined[it as usize])),
                Fate::Access(index, access) => {
                    let (cell, content) = (&self.cells[index as usize], contents[index as usize]);
                    match access.kind {
                        Kind::Load => replacements.insert(inst, cell.read(w, access, content)),
                        _ => set(&mut contents, index as usize, cell.write(w, access, content)),
                    }
                }
            });
            for edge in func.blocks[block].succs.clone() {
                for &(cell, phi) in &phis[edge.block.index()] {
                    func.args_mut(phi)[edge.index as usize] = contents[cell];
                }
            }
        }
        replacements.apply(func);
    }

    /// For each block, its new phis with the index of their cell. Their arguments are yet to be filled in.
    fn place_phis(&self, func: &mut Function, dominators: &Dominators) -> Vec<Vec<(usize, Value)>> {
        let frontiers = LazyCell::new(|| frontiers(func, dominators));
        let (mut phis, mut work) = (vec![Vec::<(usize, Value)>::new(); func.blocks.len()], Vec::new());
        for (index, (cell, &scope)) in self.cells.iter().zip(&self.scopes).enumerate() {
            let stores = cell.uses.iter().filter(|access| access.kind == Kind::Store).map(|access| access.block);
            work.extend(stores.filter(|&block| Some(block) != scope && block != Block::ENTRY));
            work.dedup();
            while let Some(block) = work.pop() {
                for &join in &frontiers[block.index()] {
                    let is_seen = scope.is_none_or(|scope| scope != join && dominators.dominates(scope, join));
                    if is_seen && phis[join.index()].last().is_none_or(|&(last, _)| last != index) {
                        phis[join.index()].push((index, Value::new(0)));
                        work.push(join);
                    }
                }
            }
        }
        for (join, phis) in func.blocks.keys().zip(&mut phis).filter(|(_, phis)| !phis.is_empty()) {
            let args = vec![Value::new(0); func.blocks[join].preds.len()];
            phis.iter_mut().for_each(|(cell, phi)| *phi = func.add(Node::new(Op::Phi, self.cells[*cell].ty), &args));
        }
        phis
    }
}

fn frontiers(func: &Function, dominators: &Dominators) -> Vec<Vec<Block>> {
    let mut frontiers = vec![Vec::new(); func.blocks.len()];
    for join in func.blocks.keys() {
        for pred in func.predecessors(join) {
            for block in dominators.above(pred).take_while(|&block| Some(block) != dominators.parent(join)) {
                if frontiers[block.index()].last() == Some(&join) {
                    break;
                }
                frontiers[block.index()].push(join);
            }
        }
    }
    frontiers
}
