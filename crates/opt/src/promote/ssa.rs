//! Builds SSA form for cells: phis at the iterated dominance frontiers of their stores (Cytron and others, 1991).

use cranelift_entity::{EntityRef, SecondaryMap};
use planish_ir::graph::{Dominators, Graph};
use planish_ir::{Block, Function, Layout, Node, Op, Value};

use super::Use;
use super::cell::{Cell, Writer};
use crate::replace::Replacements;

pub(super) fn rename(func: &mut Function, layout: &Layout, dominators: &Dominators, cells: &[Cell]) {
    let phis = place_phis(func, dominators, cells);
    let mut accesses = SecondaryMap::<Value, Option<(usize, &Use)>>::new();
    for (index, cell) in cells.iter().enumerate() {
        cell.uses.iter().for_each(|access| accesses[access.inst] = Some((index, access)));
    }
    let mut contents: Vec<Value> = cells.iter().map(|cell| func.poison(cell.ty)).collect();
    // What each cell held before a block changed it.
    let mut overwritten: Vec<(Block, usize, Value)> = Vec::new();
    let mut replacements = Replacements::default();
    for &block in dominators.preorder() {
        while let Some((_, cell, old)) = overwritten.pop_if(|(changer, ..)| !dominators.dominates(*changer, block)) {
            contents[cell] = old;
        }
        let mut insts = Vec::new();
        for &(cell, phi) in &phis[block.index()] {
            overwritten.push((block, cell, std::mem::replace(&mut contents[cell], phi)));
            insts.push(phi);
        }
        for inst in std::mem::take(&mut func.blocks[block].insts) {
            let Some((cell, access)) = accesses[inst] else {
                insts.push(inst);
                continue;
            };
            let (Node { op, position, .. }, content) = (func[inst], contents[cell]);
            let mut writer = Writer { func, layout, insts: &mut insts, position };
            if op == Op::Load {
                replacements.insert(inst, writer.read(&cells[cell], access, content));
            } else {
                overwritten.push((block, cell, content));
                contents[cell] = writer.write(&cells[cell], access, content);
            }
        }
        func.blocks[block].insts = insts;
        for edge in func.blocks[block].succs.clone() {
            for &(cell, phi) in &phis[edge.block.index()] {
                func.args_mut(phi)[edge.index as usize] = contents[cell];
            }
        }
    }
    replacements.apply(func);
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

/// For each block, its new phis with the index of their cell. Their arguments are still poison.
fn place_phis(func: &mut Function, dominators: &Dominators, cells: &[Cell]) -> Vec<Vec<(usize, Value)>> {
    let frontiers = frontiers(func, dominators);
    let mut phis: Vec<Vec<(usize, Value)>> = vec![Vec::new(); func.blocks.len()];
    for (index, cell) in cells.iter().enumerate() {
        let stores = cell.uses.iter().filter(|access| func[access.inst].op == Op::Store);
        let mut work: Vec<Block> = stores.map(|access| access.block).collect();
        work.dedup();
        while let Some(block) = work.pop() {
            for &join in &frontiers[block.index()] {
                if phis[join.index()].last().is_none_or(|&(last, _)| last != index) {
                    let args = vec![func.poison(cell.ty); func.blocks[join].preds.len()];
                    phis[join.index()].push((index, func.add(Node::new(Op::Phi, cell.ty), &args)));
                    work.push(join);
                }
            }
        }
    }
    phis
}
