//! Accesses that need not be made, or not so often.

mod invariant;
mod loads;
mod stores;

use planish_ir::{Access, Effects, Function, FunctionFlags, Op, Value};

pub(crate) use self::invariant::hoist_accesses;
pub(crate) use self::loads::forward_loads;
pub(crate) use self::stores::remove_dead_stores;
use crate::analysis::{Location, Objects};
use crate::{Analyses, Job};

/// What an instruction may touch. `None` is anything.
type Reach = Option<Location>;

struct Memory<'a> {
    job: &'a Job<'a>,
    objects: &'a Objects,
}

impl<'a> Memory<'a> {
    fn new(job: &'a Job, func: &Function, analyses: &'a Analyses) -> Self {
        Memory { job, objects: analyses.objects(job.module, job.symbol, func) }
    }

    fn reach(&self, func: &Function, inst: Value) -> Reach {
        let location = Location::of(self.job.module, func, self.objects, inst)?;
        Some(location.with_tag(func[inst].alias_tag()))
    }

    /// The location of a simple load or store, or of an intrinsic that does nothing but read.
    fn plain_access(&self, func: &Function, inst: Value) -> Option<Location> {
        match func[inst].op {
            Op::Load | Op::Store => self.reach(func, inst).filter(|location| location.size > 0),
            Op::Intrinsic(_) if func[inst].effects() == Effects::READS => self.reach(func, inst),
            _ => None,
        }
    }

    /// Whether memory may be different after it. What a barrier or a fence lets this thread see counts as written.
    fn writes(&self, func: &Function, inst: Value) -> bool {
        let is_call = matches!(func[inst].op, Op::Call) && func[func.args(inst)[0]].op != Op::InlineAsm;
        let is_harmless = || {
            let flags = self.job.module.call_flags(func, inst);
            flags.contains(FunctionFlags::NO_WRITES) && !flags.contains(FunctionFlags::CONVERGENT)
        };
        let effects = func[inst].effects();
        let orders = effects.contains(Effects::OTHER) && !func[inst].op.is_terminator();
        (effects.contains(Effects::WRITES) || orders) && !(is_call && is_harmless())
    }

    fn may_overlap(&self, reach: &Reach, location: &Location) -> bool {
        let spaces_overlap = |first, second| self.job.target.spaces_overlap(first, second);
        reach.map_or(!location.is_invariant, |other| other.may_overlap(location, spaces_overlap))
    }
}

/// Says of each load from read-only memory that it is invariant.
pub(crate) fn mark_invariant_loads(job: &Job, func: &mut Function) {
    for block in func.blocks.keys() {
        for index in 0..func.blocks[block].insts.len() {
            let inst = func.blocks[block].insts[index];
            let node = func[inst];
            if node.op == Op::Load
                && node.access().is_simple()
                && job.target.is_read_only(func[node.arg(0)].ty.address_space())
            {
                func[inst] = node.with_access(node.access() | Access::INVARIANT);
            }
        }
    }
}
