//! Values that are sure to be the same in all lanes, as far as a short search shows. The target's own analysis is complete,
//! but needs the graph in its final shape.

use planish_ir::{Convention, Function, Intrinsic, Op, Value};

use crate::Job;
use crate::analysis::Analyses;
use crate::kind::is_pure;

const MOST_OPERANDS: usize = 64;

/// Whether all lanes compute the values from a kernel's arguments, their group's number, and what those point to.
pub(crate) fn are_uniform(job: &Job, func: &Function, analyses: &Analyses, values: &[Value]) -> bool {
    use Intrinsic::{AmdgcnWorkgroupIdX, AmdgcnWorkgroupIdY, AmdgcnWorkgroupIdZ};
    let is_kernel = job.module.prototype(job.symbol).is_some_and(|own| own.convention == Convention::KERNEL);
    // Lanes may leave a loop at different times, and so with different results of one load.
    let is_in_loop = |value: Value| analyses.loops(func).depth(analyses.uses(func).home(value)) > 0;
    let mut work = values.to_vec();
    for _ in 0..MOST_OPERANDS {
        let Some(value) = work.pop() else { return true };
        match func[value].op {
            Op::Const | Op::Intrinsic(AmdgcnWorkgroupIdX | AmdgcnWorkgroupIdY | AmdgcnWorkgroupIdZ) => {}
            Op::Param if is_kernel => {}
            Op::Load if job.target.is_global(func[func[value].arg(0)].ty.address_space()) && !is_in_loop(value) => {
                work.push(func[value].arg(0))
            }
            Op::Intrinsic(intrinsic) if !intrinsic.is_lanewise() => return false,
            op if op.is_leaf() || op == Op::Freeze || !is_pure(&func[value]) => return false,
            _ => work.extend(func.args(value)),
        }
    }
    false
}
