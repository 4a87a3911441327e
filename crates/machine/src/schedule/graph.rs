//! What must come before what, in one block.

use std::ops::Range;

use super::{Behavior, Hint, Policy, Pressure};
use crate::liveness::Liveness;
use crate::{Bank, Block, Function, Inst, Isa, Memory, refill};

pub(super) const NONE: u32 = u32::MAX;

/// Objects are told apart as far as they fall in different classes. Class 0 may overlap any.
const CLASSES: usize = 8;

/// One figure for the units of both banks.
#[inline]
pub(super) fn weigh([primary, secondary]: Pressure) -> u32 {
    4 * primary + secondary
}

/// An instruction, or several that an unallocated register holds together.
#[derive(Clone, Copy, Default)]
pub(super) struct Node {
    first_inst: u32,
    first_use: u32,
    first_edge: u32,
    /// The results that anything reads.
    pub defs: Pressure,
    /// When it is issued, if nothing waits.
    pub time: u32,
    /// These six are as in [`Behavior`], and at least 1 where they count cycles.
    pub cycles: u16,
    pub latency: u16,
    pub busy: u16,
    pub pipe: u8,
    pub lead: u8,
    pub is_load: bool,
    /// It is pinned or writes memory.
    pub has_effect: bool,
    /// As a set, and only in a function with hints.
    pub kinds: u8,
    /// It is pinned, and does more than order accesses.
    pub keeps_place: bool,
    pub is_fence: bool,
    pub is_boundary: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Value {
    /// The node that defines it, if it is in this block.
    pub node: u32,
    /// How many nodes read it; one more if it is live after the block.
    pub users: u32,
    /// The last of those nodes.
    pub last_user: u32,
    /// For a parameter that a load may still be writing: when it can be read.
    pub arrival: u16,
    /// An index into `Pressure`.
    pub bank: Option<u8>,
    pub is_live_out: bool,
    /// Whether it ever had more than one user.
    pub is_shared: bool,
}

impl Value {
    const UNSEEN: Value =
        Value { node: NONE, users: 0, last_user: NONE, arrival: 0, bank: None, is_live_out: false, is_shared: false };

    #[inline]
    pub fn units(self) -> Pressure {
        [0, 1].map(|bank| u32::from(self.bank == Some(bank)))
    }
}

/// The accesses so far to one class of objects in one kind of memory.
#[derive(Default)]
struct Accesses {
    write: Option<u32>,
    /// Those since the write.
    reads: Vec<u32>,
    /// How many reads of class 0 the write follows already.
    reads_followed: usize,
}

#[derive(Default)]
pub(super) struct Graph {
    /// In the block's order, and then one that only marks the ends.
    pub nodes: Vec<Node>,
    pub values: Vec<Value>,
    /// At the start of the block.
    pub pressure: Pressure,
    /// Whether the function has any.
    pub has_hints: bool,
    /// Each with its node, kinds and size.
    pub groups: Vec<(u32, u8, u32)>,
    /// By register: half the latency of the load that writes it or an argument for it. The rest is taken to have passed.
    latencies: Vec<u16>,
    /// By kind: the last fence against it, and the nodes of it since.
    fences: [(Option<u32>, Vec<u32>); 8],
    /// The distinct values that each node reads.
    uses: Vec<u32>,
    /// The nodes that each must follow for other reasons.
    edges: Vec<u32>,
    defined: Vec<u32>,
    behaviors: Vec<(Behavior, bool)>,
    accesses: Vec<[Accesses; CLASSES]>,
    /// By slot of the primary bank: the last node that named it.
    slot_users: Vec<Option<u32>>,
}

impl Graph {
    pub fn reset(&mut self, registers: usize) {
        refill(&mut self.values, registers, Value::UNSEEN);
        self.uses.clear();
        self.defined.clear();
        self.latencies.clear();
    }

    /// A masked load is in a block of its own, and a pipelined one is in the iteration before. Both come by a parameter.
    pub fn find_loads<I: Isa>(&mut self, func: &Function<I>, policy: &impl Policy<I>) {
        if func.blocks.len() == 1 {
            return;
        }
        self.latencies.resize(self.values.len(), 0);
        for data in func.blocks.values() {
            for inst in data.insts.iter().filter(|inst| inst.memory.reads != 0 && inst.defs > 0) {
                let latency = policy.behavior(func, inst).latency / 2;
                func.defs(inst)
                    .iter()
                    .filter(|def| def.vreg().is_some())
                    .for_each(|def| self.latencies[def.index()] = latency);
            }
            let params = data.succs.first().map_or(&[][..], |&next| &func.blocks[next].params);
            for (arg, param) in data.args.iter().zip(params).filter(|(arg, _)| arg.vreg().is_some()) {
                self.latencies[param.index()] = self.latencies[param.index()].max(self.latencies[arg.index()]);
            }
        }
    }

    pub fn build<I: Isa, P: Policy<I>>(
        &mut self,
        func: &Function<I>,
        block: Block,
        policy: &P,
        live: &mut [Liveness; 2],
    ) {
        let banks = policy.banks();
        self.uses.drain(..).chain(self.defined.drain(..)).for_each(|value| self.values[value as usize] = Value::UNSEEN);
        self.nodes.clear();
        self.edges.clear();
        self.groups.clear();
        if self.has_hints {
            self.fences = Default::default();
        }
        self.accesses.iter_mut().for_each(forget);
        refill(&mut self.slot_users, func.slots[banks[0].index()] as usize, None);
        self.find_behaviors(func, block, policy);
        let data = &func.blocks[block];
        for (live, bank) in live.iter_mut().zip(banks) {
            live.enter(block);
            data.params.iter().filter(|param| param.is_register_of(bank)).for_each(|param| live.define(param.payload));
        }
        for param in data.params.iter().filter(|param| param.vreg().is_some() && !self.latencies.is_empty()) {
            self.values[param.index()].arrival = self.latencies[param.index()];
            self.defined.push(param.payload);
        }
        self.pressure = live.each_ref().map(|live| live.pressure[live.points(block).start as usize]);
        let (end, mut time, mut last_pinned) = (live[0].points(block).end, 0, None);
        for (index, inst) in data.insts.iter().enumerate() {
            let (behavior, is_glued) = self.behaviors[index];
            if !is_glued {
                self.start_node(index, time);
            }
            let id = self.nodes.len() as u32 - 1;
            self.note_operands(func, inst, banks, live, end, data.loop_depth > 0);
            if behavior.effects.pinned {
                self.edges.extend(last_pinned.replace(id));
            }
            if inst.memory.reads | inst.memory.writes != 0 {
                self.note_access(id, inst.memory);
            }
            if self.has_hints {
                self.note_hint(id, policy.kind(inst), policy.hint(func, inst));
            }
            if inst.opcode == I::COPY && !self.slot_users.is_empty() {
                let slots = func.operands[inst.operand_range()].iter().filter(|slot| slot.is_slot_of(banks[0]));
                self.edges.extend(slots.filter_map(|slot| self.slot_users[usize::from(slot.unit)].replace(id)));
            }
            let node = &mut self.nodes[id as usize];
            node.latency = node.latency.max(node.cycles.saturating_add(behavior.latency.max(behavior.cycles).max(1)));
            node.cycles = node.cycles.saturating_add(behavior.cycles.max(1));
            node.lead = node.lead.max(behavior.lead);
            node.is_load |= behavior.is_load;
            if behavior.pipe != 0 {
                (node.pipe, node.busy) = (behavior.pipe, behavior.busy.max(node.cycles));
            }
            node.has_effect |= behavior.effects.pinned || inst.memory.writes != 0;
            node.keeps_place |= behavior.effects.pinned && (!behavior.is_fence || self.has_hints);
            node.is_fence |= behavior.is_fence;
            node.is_boundary |= behavior.is_boundary;
            time += u32::from(behavior.cycles.max(behavior.busy));
        }
        self.start_node(data.insts.len(), time);
    }

    /// In a block that follows its groups already, makes a boundary of each node up to the last that they took.
    pub fn hold_groups(&mut self) {
        let (mut held, mut last_marker, mut searched) = (0, 0, [0; 1 << u8::BITS]);
        for &(marker, kinds, size) in &self.groups {
            let boundary = (last_marker..marker).rfind(|&id| self.nodes[id as usize].is_boundary);
            held = boundary.map_or(held, |id| id + 1);
            let start = held.max(searched[usize::from(kinds)]);
            let taken = (start..marker).filter(|&id| self.nodes[id as usize].kinds & kinds != 0).take(size as usize);
            let (count, end) = taken.fold((0, held), |(count, _), id| (count + 1, id + 1));
            searched[usize::from(kinds)] = if count < size { marker } else { end };
            (held, last_marker) = (end, marker);
        }
        self.nodes[..held as usize].iter_mut().for_each(|node| (node.is_boundary, node.keeps_place) = (true, true));
    }

    /// Notes with each instruction whether a value in an unallocated register is live just before it.
    fn find_behaviors<I: Isa>(&mut self, func: &Function<I>, block: Block, policy: &impl Policy<I>) {
        let data = &func.blocks[block];
        self.behaviors.clear();
        self.behaviors.extend(data.insts.iter().map(|inst| (policy.behavior(func, inst), false)));
        let mut wanted = 0;
        for (index, (behavior, is_glued)) in self.behaviors.iter_mut().enumerate().rev() {
            behavior.is_boundary |= data.has_terminator() && index + 1 == data.insts.len();
            wanted = wanted & !behavior.effects.writes | behavior.effects.reads;
            *is_glued = wanted != 0 && index > 0;
        }
    }

    fn start_node(&mut self, first_inst: usize, time: u32) {
        let (first_inst, first_use, first_edge) = (first_inst as u32, self.uses.len() as u32, self.edges.len() as u32);
        self.nodes.push(Node { first_inst, first_use, first_edge, time, ..Node::default() });
    }

    #[inline]
    fn note_operands<I: Isa>(
        &mut self,
        func: &Function<I>,
        inst: &Inst<I>,
        banks: [Bank; 2],
        live: &mut [Liveness; 2],
        end: u32,
        is_in_loop: bool,
    ) {
        let (id, mut earlier_reader) = (self.nodes.len() - 1, NONE);
        let watched = |bank| (0..2).find(|&index| banks[usize::from(index)] == bank);
        for operand in func.uses(inst).iter().filter(|operand| operand.vreg().is_some()) {
            let value = &mut self.values[operand.index()];
            if value.last_user == NONE {
                value.bank = watched(operand.bank());
                value.is_live_out = value.bank.is_none_or(|bank| live[usize::from(bank)].end(operand.payload) == end);
                value.users = value.is_live_out.into();
            }
            if value.last_user != id as u32 {
                if value.node == NONE && !value.is_live_out {
                    earlier_reader = value.last_user;
                }
                (value.last_user, value.users) = (id as u32, value.users + 1);
                value.is_shared = value.users > 1;
                self.uses.push(operand.payload);
            }
        }
        for def in func.defs(inst).iter().filter(|def| def.vreg().is_some()) {
            self.values[def.index()].node = id as u32;
            self.defined.push(def.payload);
            if let Some(bank) = watched(def.bank()).map(usize::from) {
                live[bank].define(def.payload);
                self.nodes[id].defs[bank] += u32::from(!live[bank].is_dead(def.payload));
                // The step of a counter takes the old value's register, or else the latch would have to copy it.
                if is_in_loop && earlier_reader != NONE && inst.defs == 1 && live[bank].end(def.payload) == end {
                    self.edges.push(earlier_reader);
                }
            }
        }
    }

    fn note_hint(&mut self, id: u32, kind: Option<u8>, hint: Option<Hint>) {
        if let Some(kind) = kind {
            let (fence, since) = &mut self.fences[usize::from(kind)];
            self.nodes[id as usize].kinds |= 1 << kind;
            self.edges.extend(*fence);
            since.push(id);
        }
        match hint {
            Some(Hint::Fence { kinds }) => {
                for (_, (fence, since)) in (0u8..).zip(&mut self.fences).filter(|(kind, _)| kinds >> kind & 1 != 0) {
                    *fence = Some(id);
                    self.edges.append(since);
                }
            }
            Some(Hint::Group { kinds, size }) => self.groups.push((id, kinds, size)),
            None => {}
        }
    }

    fn note_access(&mut self, id: u32, Memory { reads, writes, object }: Memory) {
        let (is_unwritten, reads) = (reads & Memory::UNWRITTEN != 0, reads & !Memory::UNWRITTEN);
        let class = if object == 0 { 0 } else { 1 + usize::from(object) % (CLASSES - 1) };
        let kinds = (u8::BITS - (reads | writes).leading_zeros()) as usize;
        self.accesses.resize_with(self.accesses.len().max(kinds), Default::default);
        for (kind, classes) in
            self.accesses.iter_mut().enumerate().filter(|(kind, _)| (reads | writes) >> kind & 1 != 0)
        {
            match class {
                _ if is_unwritten => {}
                0 => self.edges.extend(classes.iter().filter_map(|accesses| accesses.write)),
                _ => self.edges.extend(classes[0].write.into_iter().chain(classes[class].write)),
            }
            if writes >> kind & 1 == 0 {
                classes[class].reads.push(id);
                continue;
            }
            if class == 0 {
                self.edges.extend(classes.iter().flat_map(|accesses| &accesses.reads));
                forget(classes);
            } else {
                self.edges.extend(&classes[0].reads[classes[class].reads_followed..]);
                self.edges.append(&mut classes[class].reads);
                classes[class].reads_followed = classes[0].reads.len();
            }
            classes[class].write = Some(id);
        }
    }

    #[inline]
    pub fn len(&self) -> u32 {
        self.nodes.len() as u32 - 1
    }

    #[inline]
    fn span(&self, node: u32, first: impl Fn(&Node) -> u32) -> Range<usize> {
        first(&self.nodes[node as usize]) as usize..first(&self.nodes[node as usize + 1]) as usize
    }

    #[inline]
    pub fn uses(&self, node: u32) -> &[u32] {
        &self.uses[self.span(node, |node| node.first_use)]
    }

    #[inline]
    pub fn used_values(&self, node: u32) -> impl Iterator<Item = Value> {
        self.uses(node).iter().map(|&value| self.values[value as usize])
    }

    /// The same, each with one user fewer from now on.
    #[inline]
    pub fn take_uses(&mut self, node: u32) -> impl Iterator<Item = Value> {
        let (uses, values) = (self.span(node, |node| node.first_use), &mut self.values);
        self.uses[uses].iter().map(move |&value| {
            values[value as usize].users -= 1;
            values[value as usize]
        })
    }

    /// The nodes that it must follow though it reads no result of theirs.
    #[inline]
    pub fn edges(&self, node: u32) -> impl Iterator<Item = u32> {
        self.edges[self.span(node, |node| node.first_edge)].iter().copied().filter(move |&other| other < node)
    }

    /// The nodes whose results it reads. One may come up several times.
    #[inline]
    pub fn producers(&self, node: u32) -> impl Iterator<Item = u32> {
        self.used_values(node).map(|value| value.node).filter(move |&other| other < node)
    }

    /// The time that the block would take with no stall.
    pub fn work(&self) -> u32 {
        self.nodes[self.len() as usize].time
    }

    pub fn list_insts(&self, order: &[u32], indices: &mut Vec<u32>) {
        for &node in order {
            indices.extend(self.nodes[node as usize].first_inst..self.nodes[node as usize + 1].first_inst);
        }
    }
}

fn forget(classes: &mut [Accesses; CLASSES]) {
    for accesses in classes {
        accesses.reads.clear();
        (accesses.write, accesses.reads_followed) = (None, 0);
    }
}
