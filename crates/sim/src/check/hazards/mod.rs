//! Hazards: pairs of instructions that hardware does not keep in order by itself.
//!
//! The rules form a finite automaton over instructions. A [`State`] is what the path so far has left open, and
//! [`State::step`] depends on nothing else, so each instruction remembers its transitions and a hot loop pays one comparison.

mod automaton;
mod cdna;
pub mod mfma;
mod rdna;

use std::sync::Arc;

use planish_amdgpu_isa::Gpu;

pub use self::automaton::{Automaton, StateId, Transitions};
use super::{Facts, Found};
use crate::chip::Chip;
use crate::rules::Violation;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum State {
    Cdna(cdna::State),
    Rdna(Box<rdna::State>),
}

impl State {
    /// The state in which a kernel starts.
    pub fn new(gpu: Gpu) -> Self {
        match Chip::for_hazards(gpu) {
            chip if chip.is_cdna() => Self::Cdna(cdna::State::new(chip, gpu.may_replay())),
            chip => Self::Rdna(Box::new(rdna::State::new(chip, gpu.is_wave64()))),
        }
    }

    pub fn step(&mut self, facts: &Arc<Facts>, found: &mut Found) {
        match self {
            Self::Cdna(state) => {
                found.recover(state, |state, warnings| state.step(facts, warnings), cdna::State::forget)
            }
            Self::Rdna(state) => found.recover(&mut **state, |state, _| state.step(facts), rdna::State::forget),
        }
    }

    /// Makes this stand for the path of `other` too, and says whether that changed it; `None` if one state cannot.
    pub fn join(&mut self, other: &Self) -> Option<bool> {
        match (self, other) {
            (Self::Cdna(state), Self::Cdna(other)) => Some(state.join(other)),
            (Self::Rdna(state), Self::Rdna(other)) => state.join(other),
            _ => None,
        }
    }
}

fn hazard(earlier: &Facts, what: &str, fix: &str) -> Violation {
    Violation::after(earlier.address, format!("hazard: {what}"), fix)
}

fn too_close(earlier: &Facts, what: &str, needed: u8, found: u8) -> Violation {
    let states = if needed == 1 { "state" } else { "states" };
    hazard(earlier, what, &format!("this needs {needed} wait {states} between the two, and has {found}"))
}
