//! Traces each divergent branch, and each operand that needs a waterfall loop, to the value that first differs.

use cranelift_entity::SecondaryMap;
use planish_ir::graph::Graph;
use planish_ir::{Function, Op, Value};
use planish_opt::Shape;

use super::{Divergence, Parting, Remarks};
use crate::flow::uniformity::{Level, Rule, Uniformity};
use crate::select::waterfall;

fn roots(func: &Function, uniformity: &Uniformity, rule: impl Fn(Value) -> Rule) -> SecondaryMap<Value, Option<Value>> {
    let mut roots = SecondaryMap::new();
    let values = || func.params().chain(func.blocks.values().flat_map(|data| data.insts.iter().copied()));
    // The second walk sees what comes round a loop.
    for value in values().chain(values()).filter(|&value| uniformity.level(value) == Level::Divergent) {
        let own = matches!(rule(value), Rule::AtLeast(Level::Divergent)).then_some(value);
        roots[value] = func.args(value).iter().find_map(|&arg| roots[arg]).or(own);
    }
    roots
}

impl Remarks {
    /// Call it before the first waterfall loop is made.
    pub(crate) fn note_divergence(
        &mut self,
        func: &Function,
        shape: &Shape,
        uniformity: &Uniformity,
        rule: impl Fn(Value) -> Rule,
    ) {
        let roots = roots(func, uniformity, rule);
        let mut note = |parting, inst: Value, operand: Value| {
            let name = |op| match op {
                Op::Intrinsic(intrinsic) => intrinsic.name(),
                Op::Param => "argument",
                _ => op.mnemonic(),
            };
            let cause = roots[operand].map(|root: Value| (name(func[root].op), func[root].position));
            // A branch that planish made has no position, but its condition may have.
            let position =
                if func[inst].position == Default::default() { func[operand].position } else { func[inst].position };
            self.divergence.push(Divergence { parting, position, cause });
        };
        for block in func.blocks.keys().filter(|&block| uniformity.branch_diverges(block)) {
            let leaves = |id| func.successors(block).any(|next| !shape.loops.contains(id, next));
            let parting =
                if shape.loops.innermost(block).is_some_and(leaves) { Parting::LoopExit } else { Parting::Branch };
            let branch = func.terminator(block);
            note(parting, branch, func.args(branch)[0]);
        }
        for (block, at, places) in waterfall::find(func, uniformity) {
            let inst = func.blocks[block].insts[at];
            note(Parting::Waterfall, inst, func.args(inst)[places[0]]);
        }
    }
}
