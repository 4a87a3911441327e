//! What runs the passes of any target: the wrapper round each, and the threads that share a module's functions.

mod diagnose;
mod passes;
mod workers;

pub use diagnose::{check_calls, check_frame};
pub use passes::{Listing, PassCost, Passes, Selection, Step, Watch};
pub use workers::Workers;
