//! Applies the rules of [`crate::check`] to all paths at once, until what reaches each block stops growing.

use std::collections::BTreeSet;
use std::sync::Arc;

use planish_amdgpu_isa::{Gpu, Role, Unit};

use super::graph::{Block, Graph, Node};
use crate::check::{Counter, Counters, Event, Facts, Found, RegisterSet, Traffic, hazards};
use crate::chip::Chip;
use crate::rules::Violation;

/// The most ways to reach one block that may differ in their latest few instructions.
const MAX_HISTORIES: usize = 1024;

const LDS_ACCESSES: [(Event, &str); 2] = [
    (Event::LdsWrite, "the wave enters the barrier while it is still writing LDS"),
    (Event::LdsRead, "the wave enters the barrier while it is still reading LDS"),
];

/// What any of the paths to one point may have left open.
#[derive(Clone)]
pub struct Paths {
    pub counters: Counters,
    hazards: Vec<hazards::State>,
    /// The registers that some path has given a value.
    written: RegisterSet,
    /// Whether LDS may be in flight that was accessed in this iteration of the loop.
    has_recent_lds: bool,
}

impl Paths {
    pub fn at_launch(gpu: Gpu, written: RegisterSet) -> Self {
        let (counters, hazards) = (Counters::new(Chip::of(gpu)), vec![hazards::State::new(gpu)]);
        Self { counters, hazards, written, has_recent_lds: false }
    }

    pub fn at_call(gpu: Gpu, address: u64) -> Self {
        Self { counters: Counters::at_call(Chip::of(gpu), address), ..Self::at_launch(gpu, RegisterSet::SCALARS) }
    }

    pub fn pass(&mut self, node: &Node, found: &mut Found) {
        if let Some((facts, traffic)) = &node.rules {
            self.step(facts, *traffic, found);
        }
        if node.calls_out {
            self.counters.wait(Counter::ALL.map(|counter| (counter != Counter::Store).then_some(0)));
            self.written = RegisterSet::SCALARS;
        }
    }

    pub fn step(&mut self, facts: &Arc<Facts>, traffic: Traffic, found: &mut Found) {
        if facts.is_salu() && facts.is(&["s_barrier"]) && !facts.is(&["s_barrier_wait"]) {
            self.check_barrier(found);
        }
        self.counters.step(facts, traffic, found);
        self.hazards.iter_mut().for_each(|state| state.step(facts, found));
        let is_in_flight = LDS_ACCESSES.iter().any(|&(kind, _)| self.counters.outstanding(kind).is_some());
        self.has_recent_lds = is_in_flight && (self.has_recent_lds || matches!(facts.unit, Unit::Lds | Unit::Flat));
        if self.hazards.len() > 1 {
            let all = std::mem::take(&mut self.hazards);
            all.iter().for_each(|state| _ = self.add_history(state));
        }
        let unset = (facts.operand(Role::Sbase) | facts.operand(Role::Saddr)) - self.written;
        if !unset.is_empty() {
            let rule = format!("its address is in {unset}, which neither the code nor the kernel descriptor sets");
            found.errors.push(Violation::new(rule, "enable the input that belongs there"));
        }
        self.written |= if facts.is(&["s_movreld"]) { RegisterSet::SCALARS } else { facts.writes | unset };
    }

    /// The addresses are not known here, so any LDS that is in flight is taken to be what the barrier is for.
    /// LLVM 22 loses this wait when the access comes round a loop, so that is only a warning.
    fn check_barrier(&mut self, found: &mut Found) {
        let list = if self.has_recent_lds { &mut found.errors } else { &mut found.warnings };
        list.extend(LDS_ACCESSES.iter().find_map(|&(kind, rule)| self.counters.require(kind, rule).err()));
        for (kind, _) in LDS_ACCESSES {
            self.counters.forget_event(kind);
        }
    }

    fn add_history(&mut self, new: &hazards::State) -> bool {
        self.hazards.iter_mut().find_map(|own| own.join(new)).unwrap_or_else(|| {
            self.hazards.push(new.clone());
            true
        })
    }

    /// Adds the paths of `other`, and says whether they left anything more open. Both must be normal.
    pub fn join(&mut self, other: &Self) -> bool {
        let grew = self.counters.join(&other.counters) | !(other.written - self.written).is_empty();
        let grew = grew || (other.has_recent_lds && !self.has_recent_lds);
        self.written |= other.written;
        self.has_recent_lds |= other.has_recent_lds;
        other.hazards.iter().fold(grew, |grew, state| self.add_history(state) | grew)
    }

    /// Whether `other` leaves open nothing that these paths do not.
    pub fn covers(&self, other: &Self) -> bool {
        !self.clone().normal().join(&other.clone().normal())
    }

    fn normal(mut self) -> Self {
        self.counters.normalise();
        self
    }
}

/// What reaches the start of each block; `None` if nothing does.
pub struct Solution(pub Vec<Option<Paths>>);

impl Solution {
    /// Adds all the paths that begin at these blocks.
    pub fn follow(&mut self, graph: &Graph, starts: Vec<(usize, Paths)>) -> Result<(), String> {
        let (mut pending, mut cursor) = (BTreeSet::new(), 0);
        for (block, paths) in starts {
            self.reach(block, &paths.normal(), &mut pending)?;
        }
        // Sweeps in the order of the code converge in a few rounds, where always taking the first block might not.
        while let Some(&block) = pending.range(cursor..).next().or(pending.first()) {
            pending.remove(&block);
            cursor = block + 1;
            let Some(mut paths) = self.0[block].clone() else { continue };
            let Block { nodes, successors } = &graph.blocks[block];
            graph.nodes[nodes.clone()].iter().for_each(|node| paths.pass(node, &mut Found::default()));
            let (has_recent_lds, mut paths) = (paths.has_recent_lds, paths.normal());
            for &next in successors {
                paths.has_recent_lds = has_recent_lds && !graph.closes_loop(block, next);
                self.reach(next, &paths, &mut pending)?;
            }
        }
        Ok(())
    }

    fn reach(&mut self, block: usize, paths: &Paths, pending: &mut BTreeSet<usize>) -> Result<(), String> {
        let is_first = self.0[block].is_none();
        let known = self.0[block].get_or_insert_with(|| paths.clone());
        if is_first || known.join(paths) {
            pending.insert(block);
        }
        match known.hazards.len() {
            ..=MAX_HISTORIES => Ok(()),
            _ => Err(format!("more than {MAX_HISTORIES} short paths meet at one point, which is too many to check")),
        }
    }
}
