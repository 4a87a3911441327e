//! Jump threading: an edge along which a block's branch is already decided goes to a copy of the block that only jumps.
//!
//! This undoes the flags by which a front end leaves scopes, and the phis that it makes of `&&` and `||`. The block must be
//! tiny and hold nothing convergent, and a loop's header is never copied, so no loop gains an entry.
//!
//! Cost: one walk over the blocks, and two over the instructions if any edge is decided.

use cranelift_entity::EntityRef;
use planish_ir::{Block, Effects, Function, Module, Op, Value};

use super::copy::{Copier, can_copy};
use super::demote::demote;
use crate::Analyses;
use crate::fold::evaluate;
use crate::kind::cost;

/// The cost of a block that may be copied, with its test.
const LARGEST: usize = 3;
const MOST_INSTS: usize = 24;
/// Each new edge into a block costs as much as its phis are wide.
const MOST_EDGES: usize = 32;

/// The phi of the block that alone decides its terminator, and the steps from that to the condition.
fn test(func: &Function, home: impl Fn(Value) -> bool, block: Block) -> Option<(Value, Option<Value>)> {
    let terminator = func.terminator(block);
    let condition = matches!(func[terminator].op, Op::Branch | Op::Switch).then(|| func.args(terminator)[0])?;
    match (func[condition].op, func.args(condition)) {
        (Op::Phi, _) => home(condition).then_some((condition, None)),
        (Op::Trunc | Op::ICmp(_), &[phi, ref rest @ ..]) if func[phi].op == Op::Phi && home(phi) => {
            rest.iter().all(|&bound| func[bound].op == Op::Const).then_some((phi, Some(condition)))
        }
        _ => None,
    }
}

fn decided(func: &Function, block: Block, (phi, step): (Value, Option<Value>), edge: usize) -> Option<usize> {
    let mut bits = func[func.args(phi)[edge]].bits().filter(|_| func[phi].ty.is_int())?;
    if let Some(step) = step {
        bits = evaluate(func, step, |arg| if arg == phi { Some(bits) } else { func[arg].bits() })?;
    }
    Some(super::successor_for(func, block, bits))
}

/// Says whether anything changed. Promotion must follow if so.
pub(crate) fn thread_jumps(module: &Module, func: &mut Function, analyses: &mut Analyses) -> bool {
    let (mut candidates, mut is_candidate) = (Vec::new(), vec![false; func.blocks.len()]);
    let dominators = analyses.dominators(func);
    for &block in dominators.reverse_postorder() {
        let (data, phis) = (&func.blocks[block], func.phis(block));
        let rest = &data.insts[phis.len()..];
        let is_tiny = || {
            let is_plain = |&inst: &Value| !func[inst].effects().contains(Effects::CONVERGENT);
            let size = rest[..rest.len() - 1].iter().map(|&inst| cost(func, &module.layout, inst));
            rest.len() <= MOST_INSTS && rest.iter().all(is_plain) && size.sum::<usize>() < LARGEST
        };
        // A phi of an earlier candidate may bring constants, once that is threaded.
        let may_be_constant = |&arg: &Value| {
            func[arg].op == Op::Const || func[arg].op == Op::Phi && is_candidate[analyses.uses(func).home(arg).index()]
        };
        if (2..=MOST_EDGES).contains(&data.preds.len())
            && data.succs.len() <= MOST_EDGES
            && let Some(test) = test(func, |value| phis.contains(&value), block)
            && func.args(test.0).iter().any(may_be_constant)
            && data.preds.iter().all(|edge| dominators.rank(edge.block) < dominators.rank(block))
            && is_tiny()
            && can_copy(func, block)
        {
            is_candidate[block.index()] = true;
            candidates.push((block, test));
        }
    }
    if candidates.is_empty() {
        return false;
    }
    let loops = analyses.loops(func);
    let is_header = Vec::from_iter(func.blocks.keys().map(|block| loops.headed_by(block).is_some()));
    let way_on = |func: &Function, block: Block, test, edge: usize| {
        decided(func, block, test, edge).filter(|&taken| {
            // A second latch would hide the loop's test.
            let target = func.blocks[block].succs[taken].block;
            func.blocks[target].preds.len() < MOST_EDGES && is_header.get(target.index()) != Some(&true)
        })
    };
    let edges = |func: &Function, block: Block| (0..func.blocks[block].preds.len()).rev();
    if !candidates.iter().any(|&(block, test)| edges(func, block).any(|it| way_on(func, block, test, it).is_some())) {
        return false;
    }
    demote(module, func, analyses.uses(func), |home, _| is_candidate[home.index()]);
    let mut copier = Copier::default();
    for (block, test) in candidates {
        for edge in edges(func, block) {
            if let Some(taken) = way_on(func, block, test, edge) {
                copier.copy(func, &[block], edge, Some((block, taken)));
            }
        }
    }
    analyses.graph_changed();
    super::remove_unreachable(func, analyses);
    true
}
