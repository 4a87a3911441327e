//! Turns stack objects whose address goes nowhere into values.
//!
//! An object is cut into cells wherever no access spans the cut. A cell whose accesses all look alike is one value;
//! any other is a vector, as is a whole small object whose index varies.
//!
//! Needs: addresses and known bits from the rewriting walk. That walk must follow, to fold and lower what this writes.
//! Cost: three walks over the instructions, if there is a stack object, and the placing of phis.

mod cell;
mod ssa;

use cranelift_entity::{EntityRef, SecondaryMap};
use planish_ir::graph::Dominators;
use planish_ir::{Block, Function, Op, Value};

use self::cell::Cell;
use crate::{Analyses, Facts, Job};

/// A larger cell would be a vector too long for registers.
const LARGEST_CELL: u64 = 128;

/// A pointer into a stack object.
#[derive(Clone, Copy)]
struct Pointer {
    object: Value,
    /// The constant part of its offset.
    offset: i64,
    /// If the offset varies, the number of its variable part's low bits that are zero.
    variable: Option<u32>,
}

#[derive(Clone, Copy)]
struct Use {
    inst: Value,
    block: Block,
    pointer: Pointer,
    size: u64,
}

/// Whether there is a stack object that might become values.
pub(crate) fn has_object(func: &Function) -> bool {
    let is_object = |&inst: &Value| func[inst].op == Op::Alloca && func[func[inst].arg(0)].op == Op::Const;
    func.blocks[Block::ENTRY].insts.iter().any(is_object)
}

/// Says whether anything changed.
pub(crate) fn run(job: &Job, func: &mut Function, analyses: &mut Analyses) -> bool {
    if !has_object(func) {
        return false;
    }
    let dominators = analyses.dominators(func);
    let mut uses = find_uses(job, analyses.facts(), dominators, func);
    uses.sort_by_key(|access| (access.pointer.object, access.pointer.offset));
    let mut cells = Vec::new();
    for object in uses.chunk_by(|x, y| x.pointer.object == y.pointer.object) {
        cells.extend(cut(job, func, object).into_iter().flatten());
    }
    if !cells.is_empty() {
        ssa::rename(func, &job.module.layout, dominators, &cells);
        analyses.values_changed();
    }
    !cells.is_empty()
}

/// The loads and stores of the objects that have no other use.
fn find_uses(job: &Job, facts: &Facts, dominators: &Dominators, func: &Function) -> Vec<Use> {
    let mut pointers = SecondaryMap::<Value, Option<Pointer>>::new();
    let mut escapes = vec![false; func.value_count()];
    let mut uses = Vec::new();
    let insts = || {
        dominators.preorder().iter().flat_map(|&block| func.blocks[block].insts.iter().map(move |&inst| (block, inst)))
    };
    for (block, inst) in insts() {
        let node = &func[inst];
        match node.op {
            Op::Alloca if block == Block::ENTRY && func[node.arg(0)].op == Op::Const => {
                pointers[inst] = Some(Pointer { object: inst, offset: 0, variable: None });
            }
            Op::PtrAdd if let Some(base) = pointers[node.arg(0)] => {
                let zeros = facts.known_bits(node.arg(1)).trailing_zeros();
                pointers[inst] = Some(match func[node.arg(1)].signed() {
                    Some(offset) => Pointer { offset: base.offset.wrapping_add(offset), ..base },
                    None => Pointer { variable: Some(base.variable.map_or(zeros, |known| known.min(zeros))), ..base },
                });
            }
            _ => {}
        }
    }
    for (block, inst) in insts() {
        let node = &func[inst];
        for (index, pointer) in
            func.args(inst).iter().enumerate().filter_map(|(index, &arg)| Some((index, pointers[arg]?)))
        {
            match node.op {
                Op::PtrAdd => {}
                Op::Load | Op::Store if index == 0 && node.access().is_simple() => {
                    let size = job.module.layout.store_size(crate::kind::moved_type(func, inst));
                    uses.push(Use { inst, block, pointer, size });
                }
                _ => escapes[pointer.object.index()] = true,
            }
        }
    }
    uses.retain(|access| !escapes[access.pointer.object.index()]);
    uses
}

/// The cells of one object, from its uses in the order of their offsets. `None` if it must stay in memory.
fn cut<'a>(job: &Job, func: &Function, mut uses: &'a [Use]) -> Option<Vec<Cell<'a>>> {
    let size = func[func[uses[0].pointer.object].arg(0)].bits()?;
    let is_inside =
        |access: &Use| u64::try_from(access.pointer.offset).is_ok_and(|offset| offset + access.size <= size);
    if !uses.iter().all(|access| access.size > 0 && (access.pointer.variable.is_some() || is_inside(access))) {
        return None;
    }
    if uses.iter().any(|access| access.pointer.variable.is_some()) {
        let is_small = (1..=job.target.largest_indexed_vector()).contains(&size);
        return Some(vec![Cell::new(func, &job.module.layout, is_small.then_some(uses)?, 0, size)?]);
    }
    let mut cells = Vec::new();
    while let Some(first) = uses.first() {
        let (start, mut end, mut count) = (first.pointer.offset as u64, first.pointer.offset as u64 + first.size, 1);
        while let Some(next) = uses.get(count).filter(|next| (next.pointer.offset as u64) < end) {
            (end, count) = (end.max(next.pointer.offset as u64 + next.size), count + 1);
        }
        let overlapping = uses.split_off(..count).filter(|_| end - start <= LARGEST_CELL)?;
        cells.push(Cell::new(func, &job.module.layout, overlapping, start, end - start)?);
    }
    Some(cells)
}
