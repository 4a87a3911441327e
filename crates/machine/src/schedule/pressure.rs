//! Orders a block to need few registers.
//!
//! It goes through the nodes in their order, and defers each that would take more units than it frees, until a user
//! demands it. A node that frees as many as it takes is issued as soon as it can be. A block with groups
//! is ordered as they say instead.

use std::cmp::Reverse;
use std::ops::Range;

use smallvec::SmallVec;

use super::Pressure;
use super::graph::{Graph, NONE, weigh};
use crate::refill;

/// The most users of a load that are demanded together.
const MAX_USERS: usize = 64;
/// The most of its successors that are looked through for them.
const MAX_SUCCESSORS: usize = 128;
/// The most nodes that they may wait for, themselves included.
const MAX_NEAR: usize = 192;

#[derive(Clone, Copy, Default)]
struct State {
    /// How many of its edges come from nodes that are not issued.
    waiting: u32,
    /// Where its successors start.
    successors: u32,
    /// If it was deferred: what it would free, together with the others that only it needs.
    credit: u32,
    /// And the length of the longest chain of deferred nodes that ends with it.
    depth: u32,
    /// Whether it was deferred with a load in it or behind it.
    holds_load: bool,
    is_issued: bool,
    /// For a load: whether its other users were looked at.
    is_tried: bool,
    /// The last load for whose users it was counted.
    seen_for: Option<u32>,
}

#[derive(Default)]
pub(super) struct PressureReducer {
    states: Vec<State>,
    successors: Vec<u32>,
    /// By value: its users that are not issued, all combined by xor. That names the last one.
    users_left: Vec<u32>,
    /// Nodes that may have become worth issuing.
    candidates: Vec<u32>,
    /// Nodes that were demanded, each with whether its predecessors have been too.
    stack: Vec<(u32, bool)>,
    deferred_loads: Vec<u32>,
    near: Vec<u32>,
    /// The next boundary.
    end: u32,
    live: Pressure,
    peak: Pressure,
}

/// The units that a node would free if it came next.
fn freed(graph: &Graph, id: u32) -> u32 {
    graph.used_values(id).filter(|value| value.users == 1).map(|value| weigh(value.units())).sum()
}

impl PressureReducer {
    /// Returns the peak of the order. It uses up the graph's counts of users.
    pub fn run(&mut self, graph: &mut Graph, order: &mut Vec<u32>) -> Pressure {
        self.link(graph);
        order.clear();
        self.deferred_loads.clear();
        (self.live, self.peak) = (graph.pressure, graph.pressure);
        let mut start = 0;
        while start < graph.len() {
            self.end = (start..graph.len()).find(|&id| graph.nodes[id as usize].is_boundary).unwrap_or(graph.len());
            if graph.groups.is_empty() {
                (start..self.end).for_each(|id| self.visit(graph, id, order));
            } else {
                self.follow_groups(graph, start, order);
            }
            self.flush(graph, start..self.end, self.end, order);
            if self.end < graph.len() {
                self.demand(graph, self.end, order);
            }
            start = self.end + 1;
        }
        self.peak
    }

    fn link(&mut self, graph: &Graph) {
        refill(&mut self.states, graph.len() as usize + 1, State::default());
        self.users_left.resize(graph.values.len(), 0);
        let predecessors = |id| graph.producers(id).chain(graph.edges(id));
        for id in 0..graph.len() {
            graph.uses(id).iter().for_each(|&value| self.users_left[value as usize] ^= id);
            predecessors(id).for_each(|other| self.states[other as usize].successors += 1);
        }
        let mut total = 0;
        for state in &mut self.states {
            total += state.successors;
            state.successors = total;
        }
        refill(&mut self.successors, total as usize, NONE);
        for id in 0..graph.len() {
            predecessors(id).for_each(|other| {
                self.states[other as usize].successors -= 1;
                self.successors[self.states[other as usize].successors as usize] = id;
                self.states[id as usize].waiting += 1;
            });
        }
    }

    /// Each group takes the first nodes of its kinds that are left. The rest keep their order, after all groups.
    fn follow_groups(&mut self, graph: &mut Graph, start: u32, order: &mut Vec<u32>) {
        let mut cursors = [start; 8];
        let [first, end] = [start, self.end].map(|node| graph.groups.partition_point(|group| group.0 < node));
        for group in first..end {
            let (marker, kinds, size) = graph.groups[group];
            for _ in 0..size {
                let advance = |(kind, cursor): (usize, &mut u32)| {
                    let is_left = |&id: &u32| graph.nodes[id as usize].kinds >> kind & 1 != 0 && !self.is_issued(id);
                    *cursor = (*cursor..marker).find(is_left).unwrap_or(marker);
                    *cursor
                };
                let next = cursors.iter_mut().enumerate().filter(|(kind, _)| kinds >> kind & 1 != 0).map(advance).min();
                let Some(id) = next.filter(|&id| id < marker) else { break };
                self.demand(graph, id, order);
            }
        }
        (start..self.end).for_each(|id| self.demand(graph, id, order));
    }

    fn is_issued(&self, id: u32) -> bool {
        self.states.get(id as usize).is_none_or(|state| state.is_issued)
    }

    fn visit(&mut self, graph: &mut Graph, id: u32, order: &mut Vec<u32>) {
        if self.is_issued(id) {
            return;
        }
        let node = graph.nodes[id as usize];
        let (mut credit, mut depth, mut holds_load) = (0, 0, node.is_load);
        for value in graph.used_values(id).filter(|value| value.node != id) {
            let is_last = value.last_user == id && !value.is_live_out;
            if self.is_issued(value.node) {
                credit += if is_last { weigh(value.units()) } else { 0 };
            } else {
                let producer = &mut self.states[value.node as usize];
                credit += if is_last { std::mem::take(&mut producer.credit) } else { 0 };
                (depth, holds_load) = (depth.max(producer.depth), holds_load || producer.holds_load);
            }
        }
        if !node.has_effect && (credit == 0 || credit < weigh(node.defs)) {
            let state = &mut self.states[id as usize];
            (state.credit, state.depth, state.holds_load) = (credit, depth + 1, holds_load);
            return self.deferred_loads.extend(holds_load.then_some(id));
        }
        // Loads that a store or a barrier forces out would all be live at once, if their users did not come with them.
        if graph.edges(id).any(|other| !self.is_issued(other)) {
            let mut deferred = std::mem::take(&mut self.deferred_loads);
            deferred.retain(|&other| !graph.nodes[other as usize].is_load);
            self.flush(graph, deferred.drain(..), id, order);
            self.deferred_loads = deferred;
        }
        self.demand(graph, id, order);
    }

    fn successors(&self, id: u32) -> Range<usize> {
        self.states[id as usize].successors as usize..self.states[id as usize + 1].successors as usize
    }

    /// Demands those of the nodes that no other before `end` will demand.
    fn flush(&mut self, graph: &mut Graph, nodes: impl Iterator<Item = u32>, end: u32, order: &mut Vec<u32>) {
        for id in nodes {
            if !self.is_issued(id) && self.successors[self.successors(id)].iter().all(|&successor| successor >= end) {
                self.demand(graph, id, order);
            }
        }
    }

    /// Issues a node, after all that it needs.
    fn demand(&mut self, graph: &mut Graph, id: u32, order: &mut Vec<u32>) {
        self.stack.push((id, false));
        while let Some((id, is_expanded)) = self.stack.pop() {
            let State { is_issued, waiting, .. } = self.states[id as usize];
            if !is_issued && (is_expanded || waiting == 0) {
                self.issue(graph, id, order);
                self.issue_candidates(graph, order);
            } else if !is_issued {
                self.stack.push((id, true));
                let (first, is_needed) = (self.stack.len(), |other: &u32| !self.states[*other as usize].is_issued);
                self.stack.extend(graph.edges(id).filter(is_needed).map(|other| (other, false)));
                let operands = self.stack.len();
                self.stack.extend(graph.producers(id).filter(is_needed).map(|other| (other, false)));
                // The deepest first, so that the others' results do not wait for it (Sethi and Ullman, 1970).
                self.stack[operands..].sort_by_key(|&(other, _)| Reverse(self.states[other as usize].depth));
                self.stack[first..].reverse();
            }
        }
    }

    /// Demands the other users of a load that a node has just begun to use, if that is cheap. In a matrix product,
    /// this works through one step of every sum before the next, and so holds few fragments at a time.
    fn finish_a_load(&mut self, graph: &Graph, id: u32) {
        let (mut best, mut previous) = (None::<(u32, SmallVec<[u32; MAX_USERS]>)>, NONE);
        for load in graph.producers(id).filter(|&producer| graph.nodes[producer as usize].is_load) {
            if std::mem::replace(&mut previous, load) != load
                && !self.states[load as usize].is_tried
                && let Some(users) = self.cheap_users(graph, load)
                && best.as_ref().is_none_or(|best| users.len() < best.1.len())
            {
                best = Some((load, users));
            }
        }
        if let Some((load, users)) = best {
            self.states[load as usize].is_tried = true;
            if self.are_near(graph, &users, load) {
                self.stack.extend(users.into_iter().map(|user| (user, false)));
            }
        }
    }

    /// The nodes that have yet to read a load's results, last first, if they take few units and wait for little.
    fn cheap_users(&self, graph: &Graph, load: u32) -> Option<SmallVec<[u32; MAX_USERS]>> {
        let successors = &self.successors[self.successors(load)];
        let (mut users, mut growth) = (SmallVec::<[u32; MAX_USERS]>::new(), 0);
        if successors.len() > MAX_SUCCESSORS {
            return None;
        }
        for &user in successors {
            if self.is_issued(user) || users.last() == Some(&user) || graph.producers(user).all(|other| other != load) {
                continue;
            }
            if users.len() == MAX_USERS {
                return None;
            }
            growth += weigh(graph.nodes[user as usize].defs).saturating_sub(freed(graph, user));
            if growth >= weigh(graph.nodes[load as usize].defs) {
                return None;
            }
            users.push(user);
        }
        (!users.is_empty()).then_some(users)
    }

    /// Whether the nodes wait for only a few others, none with an effect.
    fn are_near(&mut self, graph: &Graph, nodes: &[u32], load: u32) -> bool {
        self.near.clear();
        self.near.extend(nodes);
        let mut next = 0;
        while let Some(&id) = self.near.get(next) {
            if id >= self.end || graph.nodes[id as usize].has_effect || self.near.len() > MAX_NEAR {
                return false;
            }
            if self.states[id as usize].waiting > 0 {
                for other in graph.producers(id).chain(graph.edges(id)) {
                    let state = &mut self.states[other as usize];
                    if !state.is_issued && state.seen_for.replace(load) != Some(load) {
                        self.near.push(other);
                    }
                }
            }
            next += 1;
        }
        true
    }

    fn issue_candidates(&mut self, graph: &mut Graph, order: &mut Vec<u32>) {
        if !graph.groups.is_empty() {
            self.candidates.clear();
        }
        while let Some(id) = self.candidates.pop() {
            if id < self.end && !self.states[id as usize].is_issued && self.states[id as usize].waiting == 0 {
                let freed = freed(graph, id);
                if freed > 0 && freed >= weigh(graph.nodes[id as usize].defs) {
                    self.issue(graph, id, order);
                }
            }
        }
    }

    fn issue(&mut self, graph: &mut Graph, id: u32, order: &mut Vec<u32>) {
        order.push(id);
        self.states[id as usize].is_issued = true;
        let mut live = [0, 1].map(|bank| self.live[bank] + graph.nodes[id as usize].defs[bank]);
        for index in 0..graph.uses(id).len() {
            let name = graph.uses(id)[index] as usize;
            let value = &mut graph.values[name];
            value.users -= 1;
            self.users_left[name] ^= id;
            match value.users {
                0 => live = [0, 1].map(|bank| live[bank] - value.units()[bank]),
                1 if !value.is_live_out => self.candidates.push(self.users_left[name]),
                _ => {}
            }
        }
        (self.live, self.peak) = (live, [0, 1].map(|bank| self.peak[bank].max(live[bank])));
        for &successor in &self.successors[self.successors(id)] {
            self.states[successor as usize].waiting -= 1;
            self.candidates.extend((self.states[successor as usize].waiting == 0).then_some(successor));
        }
        if graph.groups.is_empty() {
            self.finish_a_load(graph, id);
        }
    }
}
