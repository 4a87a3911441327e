//! Shapes a function for a processor that runs one thread.
//!
//! Needs: the rewriting walk; a landing pad for each invoke; at most one `IndirectBranch`, with no repeated target.
//! Ensures: a block with several successors is the only predecessor of each, and none of them has a phi.

mod conditions;

use planish_ir::{Function, Op};

pub(crate) use self::conditions::split_conditions;
use crate::{Analyses, cfg};

pub(crate) fn split_edges(func: &mut Function, analyses: &mut Analyses) {
    let (mut gates, first_count) = (Vec::new(), func.blocks.len());
    for block in func.blocks.keys() {
        let (op, count) = (func[func.terminator(block)].op, func.blocks[block].succs.len());
        if op == Op::Switch || op == Op::Jump {
            continue;
        }
        for successor in 0..count {
            let target = func.blocks[block].succs[successor].block;
            let data = &func.blocks[target];
            if data.preds.len() > 1 || func[data.insts[0]].op == Op::Phi {
                let gate = func.split_edge(block, successor);
                if op == Op::IndirectBranch {
                    gates.push((target, gate));
                }
            }
        }
    }
    // The copies of such an edge must run, so the label moves to them.
    gates.sort_unstable();
    for label in &mut func.address_taken {
        if let Ok(index) = gates.binary_search_by_key(label, |gate| gate.0) {
            *label = gates[index].1;
        }
    }
    if func.blocks.len() > first_count {
        analyses.graph_changed();
    }
    cfg::remove_unreachable(func, analyses);
}
