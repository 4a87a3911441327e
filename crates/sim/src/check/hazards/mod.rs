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
use super::Facts;
use crate::chip::Chip;
use crate::rules::Broken;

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

    /// After an error the state is of use only to be stepped again, with the earlier instruction forgotten.
    pub fn step(&mut self, facts: &Arc<Facts>, warnings: &mut Vec<Broken>) -> Result<(), Broken> {
        match self {
            Self::Cdna(state) => state.step(facts, warnings),
            Self::Rdna(state) => state.step(facts),
        }
    }

    /// Takes the instruction at this address to be long past.
    pub fn forget(&mut self, address: u64) {
        match self {
            Self::Cdna(state) => state.forget(address),
            Self::Rdna(state) => state.forget(address),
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

fn broken(earlier: &Facts, what: &str, cure: &str) -> Broken {
    Broken::after(earlier.address, format!("hazard: {what}"), cure)
}

fn too_close(earlier: &Facts, what: &str, needed: u8, found: u8) -> Broken {
    let states = if needed == 1 { "state" } else { "states" };
    broken(earlier, what, &format!("this needs {needed} wait {states} between the two, and has {found}"))
}
