//! Each loop's blocks, and the form in which the passes on loops take it.

use cranelift_entity::EntityRef;
use planish_ir::graph::{Loop, Loops};
use planish_ir::{Block, Function, Op, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::kind::{is_pure, is_speculatable};
use crate::{Analyses, cfg};

/// A deeper nest is left alone, since a block is listed in each loop around it.
const DEEPEST: u32 = 32;
/// The instructions of a header that are searched for its bound.
const LARGEST_BOUND: usize = 8;

/// The edges into a header, once [`normalize`] has run.
pub(crate) const ENTRY: usize = 0;
pub(crate) const BACK: usize = 1;

/// Gives each header one edge from outside its loop and one from inside. Neither is another loop's exit, which copies
/// would multiply. Says whether there is a loop to work on.
pub(crate) fn normalize(func: &mut Function, analyses: &mut Analyses) -> bool {
    if func.blocks.len() == 1 || !func.address_taken.is_empty() {
        return false;
    }
    cfg::remove_unreachable(func, analyses);
    let loops = analyses.loops(func);
    let headers = || loops.all().map(|id| loops.header(id));
    let has_plain_edges = |header: Block| {
        let ends = func.blocks[header].preds.iter().map(|edge| func[func.terminator(edge.block)].op);
        loops.depth(header) <= DEEPEST && ends.into_iter().all(|op| matches!(op, Op::Jump | Op::Branch | Op::Switch))
    };
    if loops.all().len() == 0 || !headers().all(has_plain_edges) {
        return false;
    }
    let (count, mut has_changed) = (func.blocks.len(), false);
    for header in headers() {
        has_changed |= cfg::join_loop_edges(func, loops, header);
        for edge in func.blocks[header].preds.clone() {
            if edge.block.index() < count && loops.left_by(edge.block, header).next().is_some() {
                func.split_edge(edge.block, edge.index as usize);
                has_changed = true;
            }
        }
    }
    if has_changed {
        analyses.graph_changed();
    }
    true
}

/// Moves what a loop's test computes anew each time, such as the bound in `i < n / 4`, in front of the loop. A header
/// runs whenever its loop is entered, so a division may go too.
pub(crate) fn hoist_bounds(func: &mut Function, analyses: &mut Analyses) {
    let (loops, uses, mut has_moved) = (analyses.loops(func), analyses.uses(func), false);
    for id in loops.all() {
        let (header, mut moved) = (loops.header(id), SmallVec::<[Value; LARGEST_BOUND]>::new());
        let test = func.blocks[header].insts[func.phis(header).len()..].iter().take(LARGEST_BOUND);
        for &inst in test.take_while(|&&inst| is_pure(&func[inst])) {
            let is_fixed = |arg: &Value| moved.contains(arg) || !loops.contains(id, uses.home(*arg));
            if func.args(inst).iter().all(is_fixed) {
                moved.push(inst);
            }
        }
        if !moved.is_empty() && Test::at_top(func, loops, id).is_some() {
            func.blocks[header].insts.retain(|inst| !moved.contains(inst));
            moved.iter().for_each(|&inst| func.insert_before_terminator(func.blocks[header].preds[ENTRY].block, inst));
            has_moved = true;
        }
    }
    if has_moved {
        analyses.values_changed();
    }
}

/// Moves what is the same in every iteration in front of a loop that is about to be copied. Copies under conditions
/// could not share it. It needs no analysis, so other loops may have changed.
pub(crate) fn hoist_invariants(func: &mut Function, blocks: &[Block]) {
    let mut varying: FxHashSet<Value> = blocks.iter().flat_map(|&block| &func.blocks[block].insts).copied().collect();
    let preheader = func.blocks[blocks[0]].preds[ENTRY].block;
    for &block in blocks {
        let mut insts = std::mem::take(&mut func.blocks[block].insts);
        insts.retain(|&inst| {
            let stays = !is_speculatable(&func[inst]) || func.args(inst).iter().any(|arg| varying.contains(arg));
            if !stays {
                varying.remove(&inst);
                func.insert_before_terminator(preheader, inst);
            }
            stays
        });
        func.blocks[block].insts = insts;
    }
}

/// The blocks of each loop, those of inner loops too, in reverse postorder.
pub(crate) fn members(func: &Function, analyses: &Analyses) -> Vec<Vec<Block>> {
    let loops = analyses.loops(func);
    let mut members = vec![Vec::new(); loops.all().len()];
    for &block in analyses.dominators(func).reverse_postorder() {
        loops.around(block).for_each(|id| members[id.index()].push(block));
    }
    members
}

/// A branch with one way on through a loop, and one out of it.
#[derive(Clone, Copy)]
pub(crate) struct Test {
    pub block: Block,
    /// An index among the block's successors.
    pub stay: usize,
}

impl Test {
    pub fn of(func: &Function, loops: &Loops, id: Loop, block: Block) -> Option<Test> {
        let ([first, second], Op::Branch) = (&func.blocks[block].succs[..], func[func.terminator(block)].op) else {
            return None;
        };
        let stays = [first, second].map(|edge| loops.contains(id, edge.block));
        (stays[0] != stays[1] && loops.innermost(block) == Some(id)).then_some(Test { block, stay: stays[1].into() })
    }

    /// That of a loop which tests before its body and not after it, as a front end writes one.
    pub fn at_top(func: &Function, loops: &Loops, id: Loop) -> Option<Test> {
        let header = loops.header(id);
        let test = Test::of(func, loops, id, header)?;
        let latch = func.blocks[header].preds.iter().find(|edge| loops.contains(id, edge.block))?.block;
        // With only an empty block after it, the test is at the bottom already.
        let is_bare_latch = func.blocks[header].succs[test.stay].block == latch && func.blocks[latch].insts.len() == 1;
        let leaves = func.blocks[latch].succs.iter().any(|edge| !loops.contains(id, edge.block));
        (!leaves && !is_bare_latch).then_some(test)
    }

    pub fn leave(self) -> usize {
        1 - self.stay
    }
}
