//! What `planish explain` is told of a function: where its registers went, and why its lanes part ways.
//!
//! These only look at what the passes leave, so the code is the same with and without them.
//! Cost: nothing unless [`Options::remarks`](crate::Options::remarks) is set; then a few walks, and liveness.

mod divergence;
mod origins;
mod pressure;
mod spills;

use planish_ir::{Position, SymbolId};
use planish_object::Object;

pub(crate) use self::origins::Origins;
use crate::subtarget::Subtarget;

/// The part that a value plays.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    /// The sum of a matrix instruction.
    Accumulator,
    /// From global memory or the stack.
    Loaded,
    FromLds,
    Address,
    Input,
    Constant,
    LaneMask,
    #[default]
    Computed,
}

/// Where the value in one register came from.
#[derive(Clone, Copy, Debug, Default)]
pub struct Origin {
    pub position: Position,
    pub purpose: Purpose,
    /// It goes from one iteration of a loop to the next.
    pub is_carried: bool,
}

/// One register's value that is kept elsewhere for a time.
#[derive(Clone, Copy, Debug)]
pub struct Spill {
    pub origin: Origin,
    pub is_scalar: bool,
    /// Places in the code, not executions.
    pub reloads: u32,
    pub reloads_in_loops: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parting {
    Branch,
    LoopExit,
    /// A loop that planish made, to run an operation once for each value of an operand that must be uniform.
    Waterfall,
}

#[derive(Clone, Copy, Debug)]
pub struct Divergence {
    pub parting: Parting,
    pub position: Position,
    /// The operation that first differs between lanes, and its place. `None` if they differ only by the paths they took.
    pub cause: Option<(&'static str, Position)>,
}

#[derive(Clone, Debug, Default)]
pub struct Remarks {
    pub symbol: Option<SymbolId>,
    /// As the code object has it.
    pub name: String,
    /// The most vector registers that the group size and the attributes allow.
    pub vgpr_budget: u32,
    pub has_calls: bool,
    pub has_dynamic_lds: bool,
    /// The vector registers that are live at each instruction, before spilling and before latency is hidden.
    pub pressure: Vec<(Position, u32)>,
    /// The index in `pressure` of its peak, and the values there.
    pub peak: (usize, Vec<Origin>),
    pub spills: Vec<Spill>,
    pub divergence: Vec<Divergence>,
    /// From each offset in the function's bytes up to the next, the code comes from this position.
    pub positions: Vec<(u32, Position)>,
}

impl Remarks {
    pub(crate) fn new(subtarget: &Subtarget) -> Self {
        let name = String::from_utf8_lossy(&Object::name_of(subtarget.module, subtarget.symbol)).into();
        Remarks { symbol: Some(subtarget.symbol), name, ..Remarks::default() }
    }
}
