//! Merges the phis of a block that always hold the same value, such as two counters with one start and one step.
//!
//! The rewriting walk cannot, since it meets a phi before what comes along its back edge.

use planish_ir::{Digest, Flags, Function, IdTable, Op, Value};
use smallvec::SmallVec;

use crate::replace::Replacements;

/// What a phi takes along an edge, in terms that do not name the phi.
#[derive(PartialEq, Eq, Hash)]
enum Input {
    Itself,
    Step(Op, Flags, Value),
    Other(Value),
}

fn inputs(func: &Function, phi: Value) -> SmallVec<[Input; 4]> {
    let input = |&arg: &Value| match &func[arg] {
        _ if arg == phi => Input::Itself,
        step if matches!(step.op, Op::Add | Op::PtrAdd) && step.arg(0) == phi => {
            Input::Step(step.op, step.flags, step.arg(1))
        }
        _ => Input::Other(arg),
    };
    func.args(phi).iter().map(input).collect()
}

/// Says whether anything changed. The phis that it replaces are left dead.
pub(crate) fn merge_phis(func: &mut Function) -> bool {
    let (mut replacements, mut seen, mut has_changed) = (Replacements::default(), IdTable::default(), false);
    for block in func.blocks.keys() {
        for &phi in func.phis(block) {
            let own = inputs(func, phi);
            let mut others = func.args(phi).iter().copied().filter(|&arg| arg != phi);
            let only = others.next().filter(|&first| others.all(|other| other == first));
            let is_equal = |other: Value| inputs(func, other) == own;
            if let Some(equal) = only.or_else(|| seen.find_or_add(Digest::of(&own), phi, is_equal).copied()) {
                replacements.insert(phi, equal);
                has_changed = true;
            }
        }
        seen.clear();
    }
    replacements.apply(func);
    has_changed
}
