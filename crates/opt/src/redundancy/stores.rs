//! Drops a store whose bytes the same block stores again before anything may read them.
//!
//! Cost: a bounded search for each access.

use std::collections::VecDeque;

use planish_ir::{Effects, Function, Op};

use super::Memory;
use crate::analysis::Location;
use crate::{Analyses, Job};

/// How many later stores are kept in mind.
const WINDOW: usize = 64;

/// Says whether anything changed.
pub(crate) fn remove_dead_stores(job: &Job, func: &mut Function, analyses: &mut Analyses) -> bool {
    let (memory, mut later, mut has_changed) = (Memory::new(job, func, analyses), VecDeque::<Location>::new(), false);
    for block in func.blocks.keys() {
        let mut insts = std::mem::take(&mut func.blocks[block].insts);
        let mut first_kept = insts.len();
        for index in (0..insts.len()).rev() {
            let inst = insts[index];
            if func[inst].op == Op::Store
                && let Some(own) = memory.plain_access(func, inst)
            {
                if later.iter().any(|it| it.base == own.base && it.offset <= own.offset && own.end() <= it.end()) {
                    has_changed = true;
                    continue;
                }
                later.truncate(WINDOW - 1);
                // A read must be held against the store that goes, whose tag may be another.
                later.push_front(own.with_tag(Default::default()));
            } else if !later.is_empty() && func[inst].effects().intersects(Effects::READS | Effects::OTHER) {
                let reach = memory.reach(func, inst);
                later.retain(|store| !memory.may_overlap(&reach, store));
            }
            first_kept -= 1;
            insts[first_kept] = inst;
        }
        insts.drain(..first_kept);
        func.blocks[block].insts = insts;
        later.clear();
    }
    if has_changed {
        analyses.values_changed();
    }
    has_changed
}
