//! Forward data flow over the final code, to a fixed point.
//!
//! The state at a block's start only grows, and a block is walked again whenever it does. So the walk ends, and what
//! the last walk of each block decided is right for every path.

use super::code::{Code, Note};

/// What is known between two blocks.
pub trait Join: Clone {
    /// Makes it cover another way in too, and says whether it had to change.
    fn join(&mut self, other: &Self) -> bool;
}

pub trait Analysis {
    type State: Join;
    /// What an item needs in front of it.
    type Need: Copy;
    const NOTHING: Self::Need;

    fn state(&mut self) -> &mut Self::State;
    /// Decides what the item needs, and moves past both.
    fn step(&mut self, code: &Code, index: usize) -> Self::Need;

    fn enter(&mut self, state: &Self::State) {
        self.state().clone_from(state);
    }
}

/// The join of two lists of past events, each with its identity and age. Of one that is in both, the younger counts.
pub fn join_events<T: Copy, K: PartialEq>(
    known: &mut (impl AsMut<[T]> + Extend<T>),
    arriving: &[T],
    describe: impl Fn(&T) -> (K, u8),
) -> bool {
    let mut changed = false;
    for event in arriving {
        let (identity, age) = describe(event);
        match known.as_mut().iter_mut().find(|other| describe(other).0 == identity) {
            Some(other) if describe(other).1 <= age => continue,
            Some(other) => *other = *event,
            None => known.extend([*event]),
        }
        changed = true;
    }
    changed
}

/// Starts from the analysis's current state.
pub fn solve<A: Analysis>(analysis: &mut A, code: &Code, needs: &mut Vec<A::Need>) {
    needs.clear();
    needs.resize(code.items.len(), A::NOTHING);
    let mut entries: Vec<(Option<A::State>, bool)> = vec![(None, false); code.starts.len() + 1];
    let mut next = 0;
    flow_into(analysis.state(), &mut entries[0]);
    while next < code.starts.len() {
        let block = next;
        next += 1;
        let (Some(state), stale @ true) = &mut entries[block] else { continue };
        *stale = false;
        analysis.enter(state);
        let mut goes_on = true;
        for index in code.block(block) {
            let item = &code.items[index];
            if item.note == Note::Erased {
                continue;
            }
            needs[index] = analysis.step(code, index);
            if let Note::Jump(target) = item.note
                && flow_into(analysis.state(), &mut entries[target as usize])
            {
                next = next.min(target as usize);
            }
            goes_on = !item.ends_flow();
        }
        if goes_on {
            flow_into(analysis.state(), &mut entries[block + 1]);
        }
    }
}

fn flow_into<S: Join>(current: &S, (state, stale): &mut (Option<S>, bool)) -> bool {
    match state {
        Some(state) => *stale |= state.join(current),
        None => (*state, *stale) = (Some(current.clone()), true),
    }
    *stale
}
