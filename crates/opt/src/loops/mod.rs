//! The passes that change the shape of loops.

mod counters;
pub(crate) mod nest;
mod rotate;
mod trips;
mod unroll;

use planish_ir::{Block, Function, Position, Unroll};

pub(crate) use self::counters::merge_counters;
pub(crate) use self::rotate::rotate;
pub(crate) use self::unroll::{BUDGET, Policy, unroll};
use crate::Analyses;

/// The tests of the loops whose pragma names a factor, or all trips, and that unrolling has left.
pub(crate) fn unmet_pragmas(func: &Function, analyses: &Analyses) -> Vec<Position> {
    let is_asked = |&block: &Block| matches!(func.blocks[block].unroll, Unroll::Full | Unroll::Count(2..));
    let headers = func.blocks.keys().filter(is_asked).filter(|&it| analyses.loops(func).headed_by(it).is_some());
    headers.map(|header| func[func.terminator(header)].position).collect()
}

/// Whether some loop is still as a front end writes it.
pub(crate) fn has_raw_loop(func: &Function, analyses: &Analyses) -> bool {
    func.blocks.len() > 1 && {
        let loops = analyses.loops(func);
        let is_asked = |id| !matches!(func.blocks[loops.header(id)].unroll, Unroll::Unspecified | Unroll::Disable);
        loops.all().any(|id| is_asked(id) || nest::Test::at_top(func, loops, id).is_some())
    }
}
