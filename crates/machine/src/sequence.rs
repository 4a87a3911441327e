//! Turns a parallel copy of assigned operands into moves and swaps that run one after another.
//!
//! Needs: no slot that the copy both reads and writes, which the allocator ensures.
//! Ensures: moves that do not depend on each other keep their order, so that the target can merge neighbours.

use crate::{Operand, UnitSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Move {
        to: Operand,
        from: Operand,
    },
    /// Exchanges two registers.
    Swap(Operand, Operand),
}

#[derive(Clone, Copy, Default)]
struct Location {
    /// How many pairs have yet to read it.
    readers: u16,
    /// The pair that waits to write it.
    writer: Option<u16>,
}

#[derive(Default)]
pub struct Sequencer {
    /// For each unit of each bank. All are back at the default between copies.
    locations: Vec<Location>,
    steps: Vec<Step>,
}

fn key(operand: Operand) -> Option<usize> {
    operand.vreg().map(|_| operand.bank().index() * UnitSet::CAPACITY + usize::from(operand.unit))
}

impl Sequencer {
    pub fn sequence(&mut self, defs: &[Operand], uses: &[Operand]) -> &[Step] {
        self.steps.clear();
        let pairs = || (0..defs.len()).filter(|&pair| key(defs[pair]).is_none() || key(defs[pair]) != key(uses[pair]));
        for pair in pairs() {
            if let Some(source) = self.location(uses[pair]) {
                source.readers += 1;
            }
        }
        for pair in pairs() {
            match self.location(defs[pair]) {
                Some(target) if target.readers > 0 => target.writer = Some(pair as u16),
                _ => self.steps.push(Step::Move { to: defs[pair], from: uses[pair] }),
            }
        }
        // Each move may release a pair that waited for it to read its source.
        let mut next = 0;
        while let Some(&Step::Move { from, .. }) = self.steps.get(next) {
            let released = self.location(from).and_then(|source| {
                source.readers -= 1;
                source.writer.take_if(|_| source.readers == 0).map(usize::from)
            });
            self.steps.extend(released.map(|pair| Step::Move { to: defs[pair], from: uses[pair] }));
            next += 1;
        }
        for &def in defs {
            self.swap_cycle(def, uses);
        }
        &self.steps
    }

    fn location(&mut self, operand: Operand) -> Option<&mut Location> {
        let key = key(operand)?;
        if key >= self.locations.len() {
            self.locations.resize(key + 1, Location::default());
        }
        Some(&mut self.locations[key])
    }

    /// Whatever still waits is part of a cycle.
    fn swap_cycle(&mut self, start: Operand, uses: &[Operand]) {
        let mut target = start;
        while let Some(pair) = self.location(target).and_then(|location| std::mem::take(location).writer) {
            let source = uses[usize::from(pair)];
            if key(source) != key(start) {
                self.steps.push(Step::Swap(target, source));
            }
            target = source;
        }
    }
}
