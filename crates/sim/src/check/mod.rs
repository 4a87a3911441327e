//! The rules that hardware leaves to software: wait counters, hazards and memory ordering.
//!
//! Counters and hazards depend only on the [`Facts`] of the instructions along a path, never on values. None of this
//! shares a table with the compiler's passes.
//!
//! [`crate::rules`] says what breaking each kind of rule does.

mod counters;
mod facts;
pub mod hazards;
mod in_flight;
pub mod races;
mod traffic;
mod unwritten;

pub use counters::Counters;
pub use facts::{Facts, RegisterSet};
pub use hazards::{Automaton, StateId, Transitions};
pub use in_flight::{Access, AcrossBarrier, InFlight};
pub use races::global::{GroupClock, Shadow, WaveClock};
pub use races::{Findings, Injector, Race, Side, WaveId, lds::LdsDetector};
pub use traffic::{Counter, Event, Limits, Traffic};
pub use unwritten::{DataTaint, Dependence, Sink, Sinks, Summary, Taint, Written};

use crate::rules::Violation;

/// The rules that an instruction breaks.
#[derive(Default)]
pub struct Found {
    pub errors: Vec<Violation>,
    pub warnings: Vec<Violation>,
}

impl Found {
    pub fn is_empty(&self) -> bool {
        self.errors.is_empty() && self.warnings.is_empty()
    }

    /// Repeats a `step` that fails, with the earlier instruction forgotten, so that one mistake is one finding.
    #[inline]
    fn recover<State>(
        &mut self,
        state: &mut State,
        step: impl Fn(&mut State, &mut Vec<Violation>) -> Result<(), Violation>,
        forget: fn(&mut State, u64),
    ) {
        while let Err(violation) = step(state, &mut self.warnings) {
            let Some(address) = self.errors.push_mut(violation).earlier else { break };
            forget(state, address);
        }
    }
}
