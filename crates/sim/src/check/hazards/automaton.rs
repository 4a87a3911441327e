//! The states and transitions that a kernel's waves have met so far. All threads and launches share them.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use planish_amdgpu_isa::Gpu;
use rustc_hash::FxHashMap;

use super::State;
use crate::Rule;
use crate::check::{Facts, Found};
use crate::rules::Violation;

/// A state's number. The default is the one in which a kernel starts.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct StateId(u32);

/// The first few transitions of one instruction: each is a state's number plus one, above that of the next.
#[derive(Default)]
pub struct Transitions([AtomicU64; 4]);

impl Transitions {
    /// Says whether it had room.
    pub fn remember(&self, from: StateId, to: StateId) -> bool {
        let free = self.0.iter().find(|entry| entry.load(Relaxed) == 0);
        free.inspect(|entry| entry.store((u64::from(from.0) + 1) << 32 | u64::from(to.0), Relaxed)).is_some()
    }
}

#[derive(Default)]
struct Tables {
    states: Vec<Arc<State>>,
    ids: FxHashMap<Arc<State>, StateId>,
    /// Those that [`Transitions`] has no room for, or that break a rule, by the instruction's address.
    others: FxHashMap<(StateId, u64), (StateId, Vec<Violation>)>,
}

impl Tables {
    fn id(&mut self, state: State) -> StateId {
        *self.ids.entry(Arc::new(state)).or_insert_with_key(|state| {
            self.states.push(state.clone());
            StateId(self.states.len() as u32 - 1)
        })
    }
}

pub struct Automaton(Mutex<Tables>);

impl Automaton {
    pub fn new(gpu: Gpu) -> Self {
        let mut tables = Tables::default();
        tables.id(State::new(gpu));
        Self(Mutex::new(tables))
    }

    /// The state after an instruction, if that is known to break no rule.
    #[inline]
    pub fn known(transitions: &Transitions, from: StateId) -> Option<StateId> {
        let mut all = transitions.0.iter().map(|entry| entry.load(Relaxed));
        all.find(|entry| entry >> 32 == u64::from(from.0) + 1).map(|entry| StateId(entry as u32))
    }

    /// The state after an instruction, as if the rules that it breaks had been kept; and those rules.
    #[cold]
    pub fn step(&self, transitions: &Transitions, from: StateId, facts: &Arc<Facts>) -> (StateId, Vec<Violation>) {
        let mut tables = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = tables.others.get(&(from, facts.address)) {
            return known.clone();
        }
        let (mut state, mut found) = (State::clone(&tables.states[from.0 as usize]), Found::default());
        state.step(facts, &mut found);
        let mut errors = found.errors;
        errors.extend(found.warnings.into_iter().map(|warning| warning.named(Rule::XnackClause)));
        let to = tables.id(state);
        if !errors.is_empty() || !transitions.remember(from, to) {
            tables.others.insert((from, facts.address), (to, errors.clone()));
        }
        (to, errors)
    }
}
