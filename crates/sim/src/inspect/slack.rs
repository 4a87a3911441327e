//! Finds waits and no-ops that are stronger than needed, by trying weaker ones.
//!
//! Each is judged alone, and only as far as its block's end: it is needed unless, by then, the weaker code has caught up.

use std::sync::Arc;

use planish_amdgpu_isa::Opcode;

use super::graph::{Block, Graph};
use super::paths::{Paths, Solution};
use crate::check::{Counter, Event, Facts, Found, Limits, Traffic};
use crate::chip::Chip;
use crate::rules::Violation;

/// How many instructions the weaker code has to catch up in.
const HORIZON: usize = 200;

/// The instruction at `node`, in `block`, with the paths that reach it.
pub struct Trial<'a> {
    pub graph: &'a Graph<'a>,
    pub solution: &'a Solution,
    pub block: &'a Block,
    pub node: usize,
    pub before: &'a Paths,
}

impl Trial<'_> {
    pub fn slack(&self) -> Option<Violation> {
        let (facts, traffic) = self.graph.nodes[self.node].rules.as_ref()?;
        let fix = match (*traffic, facts.opcode) {
            (Traffic::Wait(limits), _) => self.weaker_wait(facts, limits)?,
            (_, Opcode::S_NOP | Opcode::S_WAITCNT_DEPCTR | Opcode::V_NOP) if self.suffices(None, false) => {
                "remove it".into()
            }
            (_, Opcode::S_NOP) => {
                let shorter =
                    |count| Arc::new(Facts { modifiers: facts.modifiers.with_simm16(count), ..Facts::clone(facts) });
                let mut counts = 0..u16::from(facts.wait_states() - 1);
                let enough = counts.find(|&n| self.suffices(Some((&shorter(n), Traffic::None)), false))?;
                format!("s_nop {enough} is enough")
            }
            _ => return None,
        };
        Some(Violation::new("it is stronger than needed", fix))
    }

    fn weaker_wait(&self, facts: &Arc<Facts>, limits: Limits) -> Option<String> {
        let (counters, chip) = (&self.before.counters, self.before.counters.chip);
        // A function cannot know all its callers.
        if self.graph.functions[self.graph.nodes[self.node].function].range.start == facts.address {
            return None;
        }
        // Nor whether they left samples, rays or exports in flight.
        if [Counter::Load, Counter::Lds, Counter::Scalar].iter().all(|&counter| limits[counter as usize].is_none()) {
            return None;
        }
        // These waits are for memory and not for a register, so what depends on them does not show in the code.
        let ordered = [Event::Acquire, Event::LoadIntoLds, Event::WriteBack];
        if limits[Counter::Store as usize].is_some() || ordered.iter().any(|&kind| counters.outstanding(kind).is_some())
        {
            return None;
        }
        if self.suffices(None, true) {
            return Some("remove it".into());
        }
        let weaker = |counter: Counter| {
            let suffices = |limit| {
                let mut limits = limits;
                limits[counter as usize] = limit;
                if counter == Counter::Lds && chip != Chip::Rdna4 {
                    limits[Counter::Scalar as usize] = limit;
                }
                self.suffices(Some((facts, Traffic::Wait(limits))), true)
            };
            let counts: Vec<_> = (limits[counter as usize]? + 1..counter.largest(chip)).collect();
            let name = counter.name(chip);
            if suffices(None) {
                return Some(format!("leave {name} out"));
            }
            let enough = counts[..counts.partition_point(|&count| suffices(Some(count)))].last()?;
            Some(format!("{name}({enough}) is enough"))
        };
        weaker(Counter::Load).or_else(|| weaker(Counter::Lds))
    }

    /// Whether all is well with `weaker`, or nothing, in the instruction's place.
    fn suffices(&self, weaker: Option<(&Arc<Facts>, Traffic)>, is_wait: bool) -> bool {
        let (mut own, mut weak, mut found) = (self.before.clone(), self.before.clone(), Found::default());
        own.pass(&self.graph.nodes[self.node], &mut found);
        if let Some((facts, traffic)) = weaker {
            weak.step(facts, traffic, &mut found);
        }
        let rest = &self.graph.nodes[self.node + 1..self.block.nodes.end];
        let mut may_have_caught_up = true;
        for (count, node) in rest.iter().enumerate() {
            let Some((facts, traffic)) = &node.rules else { return false };
            let is_fence = facts.orders_memory || facts.is_coherent || facts.is(&["s_barrier"]) || node.is_call();
            if !found.is_empty() || count == HORIZON {
                return false;
            } else if may_have_caught_up && own.covers(&weak) {
                return true;
            } else if is_wait && is_fence {
                return false;
            }
            own.pass(node, &mut found);
            weak.pass(node, &mut found);
            may_have_caught_up = matches!(traffic, Traffic::Wait(_)) || count % 8 == 7;
        }
        let covers = |&next: &usize| self.solution.0[next].as_ref().is_some_and(|paths| paths.covers(&weak));
        let leaves = rest.last().is_some_and(|last| last.returns);
        found.is_empty() && !leaves && self.block.successors.iter().all(covers)
    }
}
