//! The rules that hardware leaves to software: wait counters, hazards and memory ordering.
//!
//! Counters and hazards depend only on the [`Facts`] of the instructions along a path, never on values. None of this
//! shares a table with the compiler's passes.
//!
//! [`crate::rules`] says what breaking each kind of rule does.

mod counters;
mod facts;
pub mod hazards;
pub mod in_flight;
pub mod races;
mod traffic;
pub mod unwritten;

pub use counters::Counters;
pub use facts::{Facts, RegisterSet};
pub use traffic::{Counter, Landmark, Limits, Traffic};
