//! The machine IR of planish, with its scheduler and register allocator.
//!
//! Every virtual register is one unit of its bank: 32 bits on a GPU. A wider value is several of them, and an
//! instruction that needs them side by side says so by joining them into a tuple. Building a vector or taking one
//! apart is therefore no instruction at all, and liveness, pressure and spilling are exact to the unit.

mod allocate;
mod dead_code;
mod function;
mod liveness;
mod operand;
mod schedule;
mod sequence;
mod text;
mod units;
mod use_counts;

pub use allocate::{Allocation, Allocator, RegisterFile};
pub use dead_code::DeadCode;
pub use function::{BlockData, Clobbers, Effects, Function, Inst, Isa, Memory, Register, tuples};
pub use liveness::live_ranges;
pub use operand::{Bank, Operand, OperandFlags, OperandKind, VReg};
pub use planish_ir::Block;
pub use schedule::{Behavior, Hint, Policy, Pressure, Scheduler};
pub use sequence::{Sequencer, Step};
pub use units::UnitSet;
pub use use_counts::UseCounts;

/// Makes a reused table `len` copies of `value`.
fn refill<T: Clone>(table: &mut Vec<T>, len: usize, value: T) {
    table.clear();
    table.resize(len, value);
}
