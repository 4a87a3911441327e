//! Sinking for fewer registers: a pure instruction goes to the one later block that uses it, if that is in no other loop.
//!
//! Its arguments then live longer in its place. So it goes only if at most one of them stems from memory or a phi:
//! address arithmetic and conversions follow a masked store, and a sum of products stays where its loads are. A few more may
//! go just across a branch, so that waves which skip a reduction's last store skip its division too.

use cranelift_entity::EntityRef;
use planish_ir::graph::Loops;
use planish_ir::{Block, Effects, Function, Value};

use super::sink::{Goal, Sinker, is_empty_edge};
use crate::Analyses;
use crate::kind::{is_free, is_pure};

/// Enough for a division or a square root.
const MOST_HEAVY: u32 = 16;

struct Pressure<'a> {
    loops: &'a Loops,
    is_data: Vec<bool>,
    /// A convergent operation may read it in lanes that do not reach that operation's block.
    is_pinned: Vec<bool>,
    /// For each block, how many instructions with several such arguments have asked to go there.
    heavy: Vec<u32>,
}

impl Sinker {
    pub fn shorten_lives(&mut self, func: &mut Function, analyses: &Analyses) {
        let (order, mut is_data) = (analyses.dominators(func).preorder(), vec![false; func.value_count()]);
        for &inst in order.iter().flat_map(|&block| &func.blocks[block].insts) {
            is_data[inst.index()] = !is_pure(&func[inst]) || func.args(inst).iter().any(|arg| is_data[arg.index()]);
        }
        let (is_pinned, heavy) = (vec![false; func.value_count()], vec![0; func.blocks.len()]);
        let goal = Pressure { loops: analyses.loops(func), is_data, is_pinned, heavy };
        self.run(func, order, goal);
    }
}

impl Pressure<'_> {
    fn takes_heavy(&mut self, func: &Function, home: Block, users: Block) -> bool {
        let is_next = matches!(func.blocks[users].preds[..], [edge] if edge.block == home);
        let taken = &mut self.heavy[users.index()];
        *taken += u32::from(is_next);
        is_next && *taken <= MOST_HEAVY
    }
}

impl Goal for Pressure<'_> {
    fn join(&self, _: Block, _: Block) -> Block {
        Block::ENTRY
    }

    #[inline(always)]
    fn place(&mut self, func: &Function, inst: Value, home: Block, users: Block) -> Block {
        let (is_pinned, args) = (self.is_pinned[inst.index()], func.args(inst));
        if is_pinned && is_free(func, inst) || func[inst].effects().contains(Effects::CONVERGENT) {
            args.iter().for_each(|arg| self.is_pinned[arg.index()] = true);
        }
        let goes = users != home
            && !is_pinned
            && is_pure(&func[inst])
            && self.loops.innermost(users).is_none_or(|id| self.loops.contains(id, home))
            && !is_empty_edge(func, users);
        let is_light = args.iter().filter(|arg| self.is_data[arg.index()]).count() <= 1;
        if goes && (is_light || self.takes_heavy(func, home, users)) { users } else { home }
    }
}
