//! Sinking for fewer executions: an instruction goes to the coldest block that dominates its users.
//!
//! A load goes only as far as memory is known not to change. Within a block, a step whose result goes to a phi waits for
//! its first user, so that the old value can die there and leave it its register.

use cranelift_entity::EntityRef;
use planish_ir::{Block, Effects, Function, Op, Value};
use smallvec::{SmallVec, smallvec};

use super::sink::{Goal, Sinker, is_empty_edge};
use crate::Flow;
use crate::kind::is_pure;

/// How far up the dominator tree a search goes.
const REACH: usize = 12;
/// An instruction moves only to a block that has less than this share of its own block's frequency.
const COLDER_SHARE: f32 = 0.95;
/// The same for an edge that would otherwise stay empty.
const EDGE_SHARE: f32 = 0.4;
/// How many instructions a step may be moved past.
const LONGEST_WAIT: usize = 48;

struct Cold<'a> {
    flow: Flow<'a>,
    /// By block: something that the walk has passed there may write memory.
    writes: SmallVec<[bool; 256]>,
}

impl Sinker {
    pub fn run_less_often(&mut self, func: &mut Function, flow: Flow) {
        self.run(func, flow.order, Cold { flow, writes: smallvec![false; flow.order.len()] });
    }
}

impl Goal for Cold<'_> {
    fn join(&self, first: Block, second: Block) -> Block {
        let tree = self.flow.dominators;
        tree.above(first).take(REACH).find(|&upper| tree.dominates(upper, second)).unwrap_or(Block::ENTRY)
    }

    #[inline(always)]
    fn place(&mut self, func: &Function, inst: Value, home: Block, users: Block) -> Block {
        let (node, effects) = (&func[inst], func[inst].effects());
        if effects.is_observable() && !node.op.is_terminator() {
            self.writes[home.index()] = true;
        }
        let is_load = || node.op == Op::Load && effects == Effects::READS && !self.writes[home.index()];
        // An `ExtractValue` names part of what another instruction gives, and takes no code of its own.
        let may_go = users != home && (is_load() || is_pure(node) && node.op != Op::ExtractValue);
        if may_go { self.coldest(func, home, users, node.op == Op::Load) } else { home }
    }

    /// Moves a step past the last use of its operand, if no user of its own comes first.
    fn reorder(&self, func: &Function, insts: &mut [Value]) {
        let (step, node) = (insts[0], &func[insts[0]]);
        if !matches!(node.op, Op::Add | Op::PtrAdd) || func[node.arg(1)].op != Op::Const {
            return;
        }
        let is_passable = |&&inst: &&Value| {
            !func[inst].op.is_terminator() && func[inst].op != Op::Call && !func.args(inst).contains(&step)
        };
        let (passable, old) = (insts[1..].iter().take(LONGEST_WAIT).take_while(is_passable).zip(1..), node.arg(0));
        // An access reads the base of its address.
        let reads = |value: Value| value == old || func[value].op == Op::PtrAdd && func.args(value).contains(&old);
        if let Some((_, last)) = passable.filter(|&(&inst, _)| func.args(inst).iter().any(|&arg| reads(arg))).last() {
            insts[..=last].rotate_left(1);
        }
    }
}

impl Cold<'_> {
    /// The coldest block on the way down the tree from `home` to `users`.
    #[inline(never)]
    fn coldest(&self, func: &Function, home: Block, users: Block, is_load: bool) -> Block {
        let Flow { dominators, loops, .. } = self.flow;
        if !dominators.dominates(home, users) {
            return home;
        }
        let limit = self.flow.frequency(home);
        let (mut best, mut least, mut block) = (home, COLDER_SHARE * limit, users);
        for _ in 0..REACH {
            let Some(parent) = dominators.parent(block).filter(|_| block != home) else { return best };
            let frequency = self.flow.frequency(block);
            let is_in_reach = loops.innermost(block).is_none_or(|id| loops.contains(id, home));
            if frequency < least && is_in_reach && (!is_empty_edge(func, block) || frequency < EDGE_SHARE * limit) {
                (best, least) = (block, frequency);
            }
            if is_load && (func.blocks[block].preds.len() != 1 || parent != home && self.writes[parent.index()]) {
                (best, least) = (home, COLDER_SHARE * limit);
            }
            block = parent;
        }
        if is_load { home } else { best }
    }
}
