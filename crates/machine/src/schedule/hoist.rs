//! Moves each load up, with the arithmetic that it needs, until its latency is covered or registers run out.

use std::collections::BinaryHeap;
use std::ops::Range;

use super::Pressure;
use super::graph::Graph;
use crate::refill;

/// The most nodes that a load moves past.
const WINDOW: u32 = 1024;
/// The most that it takes along.
const MAX_SLICE: usize = 32;

#[derive(Default)]
pub(super) struct Hoister {
    /// By bank and node: the units that are still free, just before the node and just after it.
    slack: [Vec<i16>; 2],
    /// By node: the one that it has been moved in front of.
    gaps: Vec<Option<u32>>,
    /// The nodes that were moved, in turn. A load that stays counts too, so that later ones line up behind it.
    moved: Vec<u32>,
    /// What the moving nodes need and have yet to come to, the nearest on top.
    needed: BinaryHeap<u32>,
    is_held_back: bool,
}

impl Hoister {
    /// Returns whether the budget held any load back.
    pub fn run(&mut self, graph: &mut Graph, budget: Pressure, order: &mut Vec<u32>) -> bool {
        order.clear();
        if !graph.nodes[1..].iter().any(|node| node.is_load) {
            order.extend(0..graph.len());
            return false;
        }
        self.is_held_back = false;
        self.measure(graph, budget);
        refill(&mut self.gaps, graph.len() as usize, None);
        self.moved.clear();
        let (mut start, mut previous) = (0, (0, 0));
        for id in 0..graph.len() {
            let node = graph.nodes[id as usize];
            if node.is_boundary {
                start = id + 1;
            } else if node.is_load && !node.has_effect {
                let window = start.max(id.saturating_sub(WINDOW));
                let first_within = |cycles: u32| {
                    let nodes = &graph.nodes[window as usize..id as usize];
                    window + nodes.partition_point(|earlier| earlier.time + cycles < node.time) as u32
                };
                // Loads that are issued together are waited for together.
                let (mut goal, (latency, gap)) = (first_within(node.latency.into()), previous);
                if latency == node.latency && gap < goal && gap >= first_within(u32::from(latency) * 3 / 2) {
                    goal = gap;
                }
                previous = (node.latency, self.hoist(graph, id, goal));
            }
        }
        self.moved.sort_by_key(|&node| self.gaps[node as usize]);
        let mut moved = self.moved.iter().peekable();
        for id in 0..graph.len() {
            order.extend(std::iter::from_fn(|| moved.next_if(|&&node| self.gaps[node as usize] == Some(id))));
            order.extend(self.gaps[id as usize].is_none().then_some(id));
        }
        self.is_held_back
    }

    fn measure(&mut self, graph: &Graph, budget: Pressure) {
        self.slack.iter_mut().for_each(Vec::clear);
        let mut live = graph.pressure;
        for id in 0..graph.len() {
            let mut after = [0, 1].map(|bank| live[bank] + graph.nodes[id as usize].defs[bank]);
            for value in graph.used_values(id).filter(|value| value.last_user == id && !value.is_live_out) {
                after = [0, 1].map(|bank| after[bank] - value.units()[bank]);
            }
            for bank in 0..2 {
                self.slack[bank].push(budget[bank].saturating_sub(live[bank].max(after[bank])) as i16);
            }
            live = after;
        }
    }

    /// Returns the node that the load ends up in front of.
    fn hoist(&mut self, graph: &Graph, load: u32, mut goal: u32) -> u32 {
        let (first_moved, mut extra, mut at) = (self.moved.len(), [0; 2], load);
        self.needed.clear();
        loop {
            self.moved.push(at);
            self.note_needs(graph, at, &mut goal, &mut extra);
            while self.needed.peek() == Some(&at) {
                self.needed.pop();
            }
            let next = self.needed.peek().copied().filter(|&next| next >= goal);
            at = self.climb(next.map_or(goal.min(at), |next| next + 1)..at, extra);
            match next {
                Some(next) if at == next + 1 && self.moved.len() - first_moved < MAX_SLICE => at = next,
                _ => break,
            }
        }
        self.moved[first_moved..].reverse();
        self.moved[first_moved..].iter().for_each(|&node| self.gaps[node as usize] = Some(at));
        at
    }

    /// Takes a node along. What it must follow either comes along too, or limits the goal.
    fn note_needs(&mut self, graph: &Graph, id: u32, goal: &mut u32, extra: &mut [i16; 2]) {
        let mut grow = |units: Pressure, sign: i16| (0..2).for_each(|bank| extra[bank] += sign * units[bank] as i16);
        grow(graph.nodes[id as usize].defs, 1);
        graph.used_values(id).filter(|value| value.users == 1).for_each(|value| grow(value.units(), -1));
        for other in graph.edges(id) {
            *goal = (*goal).max(self.gaps[other as usize].unwrap_or(other + 1));
        }
        for producer in graph.producers(id) {
            let node = graph.nodes[producer as usize];
            match self.gaps[producer as usize] {
                // To follow another load up would be to wait for it there.
                _ if node.is_load || node.has_effect => *goal = (*goal).max(producer + 1),
                Some(gap) => *goal = (*goal).max(gap),
                None => self.needed.push(producer),
            }
        }
    }

    /// Passes the nodes, last first, while there is room for `extra` more units. Returns the last that it passed.
    fn climb(&mut self, nodes: Range<u32>, extra: [i16; 2]) -> u32 {
        let (mut start, end) = (nodes.start as usize, nodes.end as usize);
        for (bank, (slack, extra)) in self.slack.iter().zip(extra).enumerate().filter(|&(_, (_, extra))| extra > 0) {
            if slack[start..end].iter().fold(extra, |least, &free| least.min(free)) < extra {
                self.is_held_back |= bank == 0;
                start += slack[start..end].iter().rposition(|&free| free < extra).map_or(0, |full| full + 1);
            }
        }
        for (slack, extra) in self.slack.iter_mut().zip(extra).filter(|&(_, extra)| extra > 0) {
            slack[start..end].iter_mut().for_each(|free| *free -= extra);
        }
        start as u32
    }
}
