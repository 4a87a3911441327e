//! Fills the stalls of an order with later work that is ready, as a processor that runs out of order would.
//!
//! The nodes are placed one by one. Each goes into the first stall that it is ready for and that the budget lets it
//! reach, or else at the end, where it may leave a stall of its own.

use super::graph::{Graph, Node};
use super::{PIPES, Pressure};
use crate::refill;

/// The most stalls that a node looks back over.
const REACH: usize = 24;
/// A fence rises only into a stall this long: a wait for memory, which its own then overlaps.
const LONG_STALL: u32 = 60;

/// Cycles in which nothing is issued.
#[derive(Clone, Copy)]
struct Stall {
    start: u32,
    end: u32,
    /// The node before it.
    after: u32,
    /// The fewest units that are free, from here to the next stall.
    slack: [i32; 2],
}

#[derive(Clone, Copy, Default)]
struct Placed {
    /// When the next instruction can be issued.
    issued: u32,
    /// When its results can be read.
    done: u32,
    next: u32,
}

#[derive(Default)]
pub(super) struct Filler {
    stalls: Vec<Stall>,
    /// By node, and one more that starts the list.
    placed: Vec<Placed>,
    last: u32,
    /// The units that are free at the end.
    free: [i32; 2],
}

fn lesser(a: [i32; 2], b: [i32; 2]) -> [i32; 2] {
    [a[0].min(b[0]), a[1].min(b[1])]
}

impl Filler {
    /// Returns the time that the new order takes. It uses up the graph's counts of users.
    pub fn run(&mut self, graph: &mut Graph, budget: Pressure, order: &mut [u32]) -> u32 {
        refill(&mut self.placed, order.len() + 1, Placed::default());
        self.stalls.clear();
        self.last = graph.len();
        self.free = [0, 1].map(|bank| budget[bank] as i32 - graph.pressure[bank] as i32);
        let mut pipes_free = [0; PIPES];
        for &id in order.iter() {
            let node = graph.nodes[id as usize];
            let follows = graph.edges(id).map(|other| self.placed[other as usize].issued);
            let mut ready = follows.fold(pipes_free[usize::from(node.pipe)], u32::max);
            let (mut growth, mut final_growth) =
                (node.defs.map(|units| units as i32), node.defs.map(|units| units as i32));
            let in_turn = ready;
            for value in graph.take_uses(id) {
                ready = ready.max(value.arrival.into());
                if value.node < id {
                    ready = ready.max(self.placed[value.node as usize].done + u32::from(node.lead));
                }
                if let (0, Some(bank)) = (value.users, value.bank) {
                    final_growth[usize::from(bank)] -= 1;
                    growth[usize::from(bank)] -= i32::from(!value.is_shared);
                }
            }
            let before = self.free;
            self.free = [0, 1].map(|bank| before[bank] - final_growth[bank]);
            if node.is_boundary {
                self.stalls.clear();
            }
            let time = match self.find_stall(&node, ready, growth) {
                Some(stall) => self.fill(stall, id, &node, ready, growth),
                None => self.append(id, &node, ready, before),
            };
            let placed = &mut self.placed[id as usize];
            (placed.issued, placed.done) = (time + u32::from(node.cycles), time + u32::from(node.latency));
            // A load that waits long for its address lets later ones pass, so that chains of loads run side by side.
            let steps_aside = node.is_load && ready > in_turn + u32::from(node.latency / 2);
            if node.pipe != 0 && !steps_aside {
                pipes_free[usize::from(node.pipe)] = time + u32::from(node.busy);
            }
        }
        let mut id = graph.len();
        for place in order {
            id = self.placed[id as usize].next;
            *place = id;
        }
        self.placed[self.last as usize].issued
    }

    fn find_stall(&self, node: &Node, ready: u32, growth: [i32; 2]) -> Option<usize> {
        let length = if node.is_fence { LONG_STALL } else { node.cycles.into() };
        let has_room = |stall: &Stall| (0..2).all(|bank| growth[bank] <= stall.slack[bank].max(0));
        let stalls = self.stalls.iter().enumerate().rev().take(if node.keeps_place { 0 } else { REACH });
        let reached = stalls.take_while(|(_, stall)| ready < stall.end && has_room(stall));
        let fitting = reached.filter(|(_, stall)| ready.max(stall.start) + length <= stall.end);
        fitting.last().map(|(index, _)| index)
    }

    fn fill(&mut self, index: usize, id: u32, node: &Node, ready: u32, growth: [i32; 2]) -> u32 {
        let stall = self.stalls[index];
        let time = ready.max(stall.start);
        self.placed[id as usize].next = std::mem::replace(&mut self.placed[stall.after as usize].next, id);
        for later in &mut self.stalls[index..] {
            later.slack = [0, 1].map(|bank| later.slack[bank] - growth[bank]);
        }
        let rest = Stall { start: time + u32::from(node.cycles), after: id, ..self.stalls[index] };
        let first = Stall { end: time, slack: lesser(stall.slack, rest.slack), ..stall };
        match (first.start < first.end, rest.start < rest.end) {
            (true, true) => {
                self.stalls[index] = rest;
                self.stalls.insert(index, first);
            }
            (true, false) => self.stalls[index] = first,
            (false, true) => self.stalls[index] = rest,
            (false, false) => _ = self.stalls.remove(index),
        }
        if let Some(earlier) = index.checked_sub(1) {
            self.stalls[earlier].slack = lesser(self.stalls[earlier].slack, first.slack);
        }
        time
    }

    fn append(&mut self, id: u32, node: &Node, ready: u32, free_before: [i32; 2]) -> u32 {
        let now = self.placed[self.last as usize].issued;
        if ready > now && !node.is_boundary {
            self.stalls.push(Stall { start: now, end: ready, after: self.last, slack: free_before });
        }
        if let Some(stall) = self.stalls.last_mut() {
            stall.slack = lesser(stall.slack, self.free);
        }
        self.placed[self.last as usize].next = id;
        self.last = id;
        ready.max(now)
    }
}
