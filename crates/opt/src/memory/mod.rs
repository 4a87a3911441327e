//! Within a block, drops the loads whose value is at hand, and merges neighbouring loads, then neighbouring stores.
//!
//! Needs: addresses in the form that the rewriting walk gives them. That walk must follow, to tidy up.
//! Cost: a sort of each block's accesses, and a bounded search for each.

mod widen;

use planish_ir::{Block, Effects, Function, Op, Value};

use crate::analysis::Location;
use crate::kind::moved_type;
use crate::{Analyses, Facts, Job};

/// How many accesses one may move past.
const WINDOW: usize = 48;
/// How many of the following accesses are looked through for a partner.
const LOOKAHEAD: usize = 32;

#[derive(Clone, Copy)]
struct Entry {
    inst: Value,
    /// Its index in the block.
    index: u32,
    /// Its place in the direction of travel: loads move up and stores move down, both to a smaller rank.
    rank: u32,
    /// The obstacles with a smaller rank.
    obstacles: u32,
    location: Location,
}

/// The tables of the pass, kept between functions.
#[derive(Default)]
pub(crate) struct Merger {
    candidates: Vec<Entry>,
    /// What a candidate may not pass if they overlap, by rank. `None` overlaps everything.
    obstacles: Vec<(u32, Value, Option<Location>)>,
    is_taken: Vec<bool>,
    run: Vec<Entry>,
    /// New instructions, each with the index of the one that it goes before.
    added: Vec<(u32, Value)>,
    has_changed: bool,
}

impl Merger {
    /// Says whether anything changed.
    pub fn run(&mut self, job: &Job, func: &mut Function, analyses: &mut Analyses) -> bool {
        let facts = analyses.facts();
        for block in func.blocks.keys() {
            let (mut loads, mut stores) = (0, 0);
            for &inst in &func.blocks[block].insts {
                loads += u32::from(func[inst].op == Op::Load);
                stores += u32::from(func[inst].op == Op::Store);
            }
            if loads > 0 && loads + stores > 1 {
                self.collect(job, func, analyses, block, Op::Load);
                self.forward_stores(job, func);
                self.merge(job, facts, func, block);
            }
            if stores > 1 {
                self.collect(job, func, analyses, block, Op::Store);
                self.merge(job, facts, func, block);
            }
        }
        analyses.values_changed();
        std::mem::take(&mut self.has_changed)
    }

    fn collect(&mut self, job: &Job, func: &Function, analyses: &Analyses, block: Block, op: Op) {
        self.candidates.clear();
        self.obstacles.clear();
        let (insts, objects) = (&func.blocks[block].insts, analyses.objects(job.module, job.symbol, func));
        let hinders =
            Effects::WRITES | Effects::OTHER | if op == Op::Store { Effects::READS } else { Effects::empty() };
        for rank in 1..=insts.len() as u32 {
            let index = if op == Op::Load { rank - 1 } else { insts.len() as u32 - rank };
            let inst = insts[index as usize];
            let (is_candidate, is_obstacle) = (func[inst].op == op, func[inst].effects().intersects(hinders));
            if !is_candidate && !is_obstacle {
                continue;
            }
            let location = Location::of(job.module, func, objects, inst);
            if let Some(location) = location.filter(|location| is_candidate && location.size > 0) {
                self.candidates.push(Entry { inst, index, rank, obstacles: self.obstacles.len() as u32, location });
            }
            if is_obstacle {
                self.obstacles.push((rank, inst, location));
            }
        }
    }

    /// The nearest obstacle that an access cannot pass.
    fn blocker(&self, job: &Job, entry: &Entry) -> Option<&(u32, Value, Option<Location>)> {
        let mut nearest_first = self.obstacles[..entry.obstacles as usize].iter().rev().enumerate();
        let overlaps = |other: Location| other.may_overlap(&entry.location, |x, y| job.target.spaces_overlap(x, y));
        nearest_first
            .find(|(passed, obstacle)| *passed == WINDOW || obstacle.2.is_none_or(overlaps))
            .map(|(_, obstacle)| obstacle)
    }

    /// The rank that an access must stay after.
    fn limit(&self, job: &Job, entry: &Entry) -> u32 {
        self.blocker(job, entry).map_or(0, |obstacle| obstacle.0)
    }

    fn forward_stores(&mut self, job: &Job, func: &mut Function) {
        let mut candidates = std::mem::take(&mut self.candidates);
        candidates.retain(|load| {
            let is_source = |store: Value| {
                func[store].op == Op::Store
                    && func[store].arg(0) == func[load.inst].arg(0)
                    && moved_type(func, store) == func[load.inst].ty
            };
            let Some(&(_, store, Some(_))) = self.blocker(job, load).filter(|obstacle| is_source(obstacle.1)) else {
                return true;
            };
            func.redefine(load.inst, Op::Bitcast, &[func[store].arg(1)]);
            self.has_changed = true;
            false
        });
        self.candidates = candidates;
    }

    /// Drops each load that repeats the one before it in the sorted list.
    fn forward_loads(&mut self, job: &Job, func: &mut Function) {
        let mut candidates = std::mem::take(&mut self.candidates);
        candidates.dedup_by(|later, earlier| {
            let (second, first) = (&func[later.inst], &func[earlier.inst]);
            let repeats = (second.op, second.ty, second.arg(0)) == (Op::Load, first.ty, first.arg(0))
                && earlier.rank < later.rank
                && self.limit(job, later) < earlier.rank;
            if repeats {
                func.redefine(later.inst, Op::Bitcast, &[earlier.inst]);
                self.has_changed = true;
            }
            repeats
        });
        self.candidates = candidates;
    }

    fn merge(&mut self, job: &Job, facts: &Facts, func: &mut Function, block: Block) {
        self.candidates.sort_unstable_by_key(|entry| (entry.location.base, entry.location.offset, entry.rank));
        self.forward_loads(job, func);
        self.is_taken.clear();
        self.is_taken.resize(self.candidates.len(), false);
        for first in 0..self.candidates.len() {
            if !self.is_taken[first]
                && let Some(align) = self.find_run(job, facts, func, first)
            {
                widen::merge_run(func, &job.module.layout, &self.run, align, &mut self.added);
            }
        }
        if !self.added.is_empty() {
            self.has_changed = true;
            self.added.sort_by_key(|&(index, _)| index);
            let mut added = self.added.drain(..).peekable();
            for (index, inst) in std::mem::take(&mut func.blocks[block].insts).into_iter().enumerate() {
                let before = std::iter::from_fn(|| added.next_if(|&(at, _)| at as usize == index));
                func.blocks[block].insts.extend(before.map(|(_, new)| new).chain([inst]));
            }
        }
    }

    /// Takes the longest run of neighbours from the candidate `first` on that can be one access, and gives its alignment.
    fn find_run(&mut self, job: &Job, facts: &Facts, func: &Function, first: usize) -> Option<u64> {
        let head = self.candidates[first];
        self.candidates.get(first + 1).filter(|next| next.location.base == head.location.base)?;
        let (node, pointer) = (&func[head.inst], func[head.inst].arg(0));
        let align = node.access().align().max(1 << facts.known_bits(pointer).trailing_zeros().min(12));
        let space = func[pointer].ty.address_space();
        let widest = job.target.widest_access(space, align, node.op == Op::Store);
        let mut members = smallvec::SmallVec::<[usize; 16]>::from_slice(&[first]);
        let (mut rank, mut limit, mut length) = (head.rank, None, 0);
        while let last = members[members.len() - 1]
            && let end = self.candidates[last].location.end()
            && end.abs_diff(head.location.offset) < widest
        {
            let following = (last + 1..self.candidates.len()).take(LOOKAHEAD).take_while(|&next| {
                let location = &self.candidates[next].location;
                location.base == head.location.base && location.offset <= end
            });
            let partner = following.filter(|&next| !self.is_taken[next]).find_map(|next| {
                let entry = &self.candidates[next];
                let fits =
                    entry.location.offset == end && entry.location.end().abs_diff(head.location.offset) <= widest;
                (fits && widen::can_join(func, &job.module.layout, head.inst, entry.inst)).then_some(())?;
                let both = self.limit(job, entry).max(*limit.get_or_insert_with(|| self.limit(job, &head)));
                (both < rank.min(entry.rank)).then_some((next, both))
            });
            let Some((next, both)) = partner else { break };
            members.push(next);
            (rank, limit) = (rank.min(self.candidates[next].rank), Some(both));
            if job.target.merges_to(space, self.candidates[next].location.end().abs_diff(head.location.offset)) {
                length = members.len();
            }
        }
        members[..length].iter().for_each(|&member| self.is_taken[member] = true);
        self.run.clear();
        self.run.extend(members[..length].iter().map(|&member| self.candidates[member]));
        (length > 0).then_some(align)
    }
}
