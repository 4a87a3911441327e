//! Turns stack objects whose address goes nowhere into values: scalar replacement of aggregates.
//!
//! Copies and wide accesses are first cut at the object's fields. The object is then cut into cells wherever no access spans
//! the cut. A cell whose accesses all cover it is one value; any other is a vector, as is a small array whose index
//! varies. A larger one stays in memory, and the fields that its index cannot reach do not.
//!
//! Needs: nothing, though the rewriting walk makes more offsets constant. That walk must follow, to fold what this writes.
//! Cost: a walk for each step that has something to do, and the placing of phis.

mod cell;
mod choices;
mod constant;
mod split;
mod ssa;
mod uses;

use planish_ir::{Block, Function};

use self::ssa::Renamer;
use self::uses::{Object, Usage, Use, is_object};
use crate::{Analyses, Job, cfg};

/// A rewrite that makes more objects fit. It says whether it changed anything.
type Step<'a> = &'a dyn Fn(&mut Function, &Usage) -> bool;

/// The tables of the pass, kept between functions.
#[derive(Default)]
pub(crate) struct Promoter {
    usage: Usage,
}

/// Whether there is a stack object that might become values.
pub(crate) fn has_object(func: &Function) -> bool {
    func.blocks[Block::ENTRY].insts.iter().any(|&inst| is_object(func, inst))
}

impl Promoter {
    /// Unless `is_final`, it leaves the objects that inlining or unrolling may yet make simpler. Says whether anything changed.
    pub fn run(&mut self, job: &Job, func: &mut Function, analyses: &mut Analyses, is_final: bool) -> bool {
        if !has_object(func) {
            return false;
        }
        cfg::remove_unreachable(func, analyses);
        let (layout, usage) = (&job.module.layout, &mut self.usage);
        let has_transfers = |usage: &Usage| usage.uses.iter().any(Use::is_transfer);
        let steps: [Step; 4] = [
            &|func, usage| usage.has_choices && choices::speculate(func, layout, usage),
            &|func, usage| has_transfers(usage) && constant::read_from_source(job, func, usage),
            &|func, usage| has_transfers(usage) && split::transfers(func, layout, usage, is_final),
            &|func, usage| split::wide_accesses(func, layout, usage),
        ];
        let mut has_changed = false;
        usage.compute(job.module, func, analyses);
        for step in steps {
            if step(func, usage) {
                usage.compute(job.module, func, analyses);
                has_changed = true;
            }
        }
        let largest_indexed = if is_final { job.target.largest_indexed_vector() } else { 0 };
        has_changed |= rename(job, func, analyses, usage, largest_indexed);
        analyses.values_changed();
        has_changed
    }
}

fn rename(job: &Job, func: &mut Function, analyses: &Analyses, usage: &Usage, largest_indexed: u64) -> bool {
    let (layout, dominators) = (&job.module.layout, analyses.dominators(func));
    let (mut renamer, mut has_changed) = (Renamer::new(func), false);
    for object in usage.objects(func) {
        if !object.accesses.iter().any(Use::reads) {
            object.markers.iter().chain(object.accesses).for_each(|unseen| renamer.remove(unseen.inst));
            renamer.remove(object.value);
            has_changed = true;
        } else if object.holds_accesses() {
            let (cells, is_all) = cell::cut(func, layout, object, largest_indexed);
            has_changed |= !cells.is_empty();
            if is_all {
                renamer.remove(object.value);
            }
            // What stays in memory keeps the markers.
            renamer.add(dominators, if is_all { object } else { Object { markers: &[], ..object } }, cells);
        }
    }
    if has_changed {
        for inst in func.insts() {
            if usage.pointer(inst).is_some_and(|pointer| renamer.is_removed(pointer.object)) {
                renamer.remove(inst);
            }
        }
        renamer.run(func, layout, dominators);
    }
    has_changed
}
