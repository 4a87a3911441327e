//! Sinking for fewer registers: a pure instruction goes to the one later block that uses it, if that is in no other loop.
//!
//! Its arguments then live longer in its place. So it goes only if at most one of them stems from memory or a phi:
//! address arithmetic and conversions follow a masked store, and a sum of products stays where its loads are. A few more may
//! go just across a branch, so that waves which skip a reduction's last store skip its division too. So may a load from a
//! group's memory: after a pipelined loop, a tile is loaded before the test of whether there is one.

use cranelift_entity::EntityRef;
use planish_ir::graph::Loops;
use planish_ir::{Block, Effects, Function, Op, Type, Value};

use super::sink::{Goal, Sinker, is_empty_edge};
use crate::kind::{is_free, is_pure};
use crate::uniform::are_uniform;
use crate::{Analyses, Job};

/// Enough for a division or a square root.
const MOST_HEAVY: u32 = 16;
/// The words that a function may load and carry in all, if everything is to sink.
const FEW_WORDS: u32 = 64;

struct Pressure<'a> {
    job: &'a Job<'a>,
    loops: &'a Loops,
    is_data: Vec<bool>,
    /// A convergent operation may read it in lanes that do not reach that operation's block.
    is_pinned: Vec<bool>,
    /// For each block: all lanes that run the one before it take the same way.
    has_same_lanes: Vec<bool>,
    /// For each block, how many instructions with several such arguments have asked to go there.
    heavy: Vec<u32>,
    /// The block in which the walk has last passed a write.
    written: Option<Block>,
}

impl Sinker {
    /// Before packing, which looks at one block at a time. A function of the device library leaves its last steps behind
    /// its own branch, and there is a copy of it for each element of a tile.
    pub fn gather(&mut self, job: &Job, func: &mut Function, analyses: &mut Analyses) {
        let data = func.insts().map(|inst| &func[inst]).filter(|node| node.ty != Type::VOID && !is_pure(node));
        if func.blocks.len() > 1 && data.map(|node| node.ty.lanes()).try_fold(FEW_WORDS, u32::checked_sub).is_some() {
            let goal = Pressure::new(job, func, analyses, vec![false; func.value_count()]);
            self.run(func, analyses.dominators(func).preorder(), goal);
            analyses.values_changed();
        }
    }

    pub fn shorten_lives(&mut self, job: &Job, func: &mut Function, analyses: &Analyses) {
        let (order, mut is_data) = (analyses.dominators(func).preorder(), vec![false; func.value_count()]);
        for &inst in order.iter().flat_map(|&block| &func.blocks[block].insts) {
            is_data[inst.index()] = !is_pure(&func[inst]) || func.args(inst).iter().any(|arg| is_data[arg.index()]);
        }
        let goal = Pressure::new(job, func, analyses, is_data);
        self.run(func, order, goal);
    }
}

fn follows(func: &Function, block: Block, other: Block) -> bool {
    matches!(func.blocks[block].preds[..], [edge] if edge.block == other)
}

impl<'a> Pressure<'a> {
    fn new(job: &'a Job<'a>, func: &Function, analyses: &'a Analyses, is_data: Vec<bool>) -> Self {
        let has_same_lanes = func.blocks.values().map(|data| {
            let [edge] = data.preds[..] else { return false };
            let branch = &func[func.terminator(edge.block)];
            branch.op == Op::Branch
                && data.insts.iter().any(|&inst| func[inst].effects().contains(Effects::CONVERGENT))
                && are_uniform(job, func, analyses, &[branch.arg(0)])
        });
        Pressure {
            job,
            loops: analyses.loops(func),
            is_data,
            is_pinned: vec![false; func.value_count()],
            has_same_lanes: has_same_lanes.collect(),
            heavy: vec![0; func.blocks.len()],
            written: None,
        }
    }

    fn takes_heavy(&mut self, func: &Function, home: Block, users: Block) -> bool {
        let (is_next, taken) = (follows(func, users, home), &mut self.heavy[users.index()]);
        *taken += u32::from(is_next);
        is_next && *taken <= MOST_HEAVY
    }

    fn is_free_load(&self, func: &Function, inst: Value, home: Block) -> bool {
        (func[inst].op, func[inst].effects()) == (Op::Load, Effects::READS)
            && self.written != Some(home)
            && Some(func[func[inst].arg(0)].ty.address_space()) == self.job.target.group_space()
    }
}

impl Goal for Pressure<'_> {
    fn join(&self, _: Block, _: Block) -> Block {
        Block::ENTRY
    }

    #[inline(always)]
    fn place(&mut self, func: &Function, inst: Value, home: Block, users: Block) -> Block {
        let (is_pinned, args, effects) = (self.is_pinned[inst.index()], func.args(inst), func[inst].effects());
        if is_pinned && is_free(func, inst) || effects.contains(Effects::CONVERGENT) {
            args.iter().for_each(|arg| self.is_pinned[arg.index()] = true);
        }
        if effects.contains(Effects::WRITES) {
            self.written = Some(home);
        }
        if users == home {
            return home;
        }
        let is_next = follows(func, users, home);
        let goes = (!is_pinned || is_next && self.has_same_lanes[users.index()])
            && (is_pure(&func[inst]) || is_next && self.is_free_load(func, inst, home))
            && self.loops.innermost(users).is_none_or(|id| self.loops.contains(id, home))
            && !is_empty_edge(func, users);
        let is_light =
            || is_free(func, inst) && is_next || args.iter().filter(|arg| self.is_data[arg.index()]).count() <= 1;
        if goes && (is_light() || self.takes_heavy(func, home, users)) { users } else { home }
    }
}
