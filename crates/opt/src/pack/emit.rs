//! Writes the packed instructions. The first of two partners waits for the second, and what uses it waits in turn.
//!
//! An instruction with effects never waits, unless it only reads other lanes. If it needs one that does, the oldest packs are given up until it can go.

use std::collections::VecDeque;

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use planish_ir::{Function, Node, Op, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::choose::Pack;
use super::form::Delays;
use super::matching::operand_pairs;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Status {
    /// It is in a list, or the walk has not come to it.
    #[default]
    Placed,
    AwaitsOperand,
    AwaitsPartner,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    status: Status,
    is_dropped: bool,
    /// Its index among the packs.
    pack: Option<u32>,
    /// So many of its arguments are known to be placed.
    checked: u32,
    /// A list of the instructions that wait for this one.
    first_waiter: PackedOption<Value>,
    next_waiter: PackedOption<Value>,
}

#[derive(Default)]
pub(super) struct Emitter {
    entries: Vec<Entry>,
    /// All that have had to wait, oldest first.
    delayed: VecDeque<Value>,
    woken: Vec<Value>,
    list: Vec<Value>,
    /// The vectors that the list builds.
    built: FxHashMap<[Value; 2], Value>,
}

impl Emitter {
    /// The packs of a block are together.
    pub fn run(&mut self, func: &mut Function, packs: &[Pack], delays: Delays) {
        self.entries.clear();
        self.entries.resize(func.value_count(), Entry::default());
        let mut phis = Vec::new();
        for (pack, number) in packs.iter().zip(0..) {
            pack.lanes.iter().for_each(|lane| self.entries[lane.index()].pack = Some(number));
        }
        for own in packs.chunk_by(|first, second| first.block == second.block) {
            let old = std::mem::take(&mut func.blocks[own[0].block].insts);
            let first_phi = phis.len();
            for pack in own.iter().filter(|pack| pack.forms[0].op == Op::Phi) {
                let node = func[pack.lanes[0]];
                let phi = func.add(Node::new(Op::Phi, node.ty.vector(2)).at(node.position), &[]);
                phis.push((phi, pack));
                self.list.push(phi);
            }
            let (old_phis, body) = old.split_at(old.iter().take_while(|&&inst| func[inst].op == Op::Phi).count());
            self.list.extend(old_phis.iter().filter(|phi| self.entries[phi.index()].pack.is_none()));
            phis[first_phi..].iter().for_each(|&(phi, pack)| self.take_apart(func, phi, pack));
            body.iter().for_each(|&inst| self.visit(func, packs, inst, delays));
            self.list.retain(|inst| self.entries.get(inst.index()).is_none_or(|entry| !entry.is_dropped));
            func.blocks[own[0].block].insts = std::mem::replace(&mut self.list, old);
            self.list.clear();
            self.built = FxHashMap::default();
        }
        for (phi, pack) in phis {
            self.fill_phi(func, phi, pack);
        }
    }

    fn visit(&mut self, func: &mut Function, packs: &[Pack], inst: Value, delays: Delays) {
        while !delays.allow(&func[inst]) && (func[inst].op.is_terminator() || self.awaited(func, inst).is_some()) {
            let Some(oldest) = self.delayed.pop_front() else { break };
            // Its operands are older still, so only its partner can be keeping it.
            if let Entry { status: Status::AwaitsPartner, pack: Some(pack), .. } = self.entries[oldest.index()] {
                packs[pack as usize].lanes.iter().for_each(|lane| self.entries[lane.index()].pack = None);
                self.place_or_delay(func, packs, oldest);
            }
        }
        self.place_or_delay(func, packs, inst);
        if self.entries[inst.index()].status != Status::Placed {
            self.delayed.push_back(inst);
        }
    }

    /// The first argument that is not placed.
    fn awaited(&mut self, func: &Function, inst: Value) -> Option<Value> {
        while let Some(&arg) = func.args(inst).get(self.entries[inst.index()].checked as usize) {
            if self.entries[arg.index()].status != Status::Placed {
                return Some(arg);
            }
            self.entries[inst.index()].checked += 1;
        }
        None
    }

    fn place_or_delay(&mut self, func: &mut Function, packs: &[Pack], first: Value) {
        self.woken.push(first);
        while let Some(inst) = self.woken.pop() {
            if let Some(arg) = self.awaited(func, inst) {
                let next_waiter = std::mem::replace(&mut self.entries[arg.index()].first_waiter, inst.into());
                let entry = &mut self.entries[inst.index()];
                (entry.status, entry.next_waiter) = (Status::AwaitsOperand, next_waiter);
            } else if let Some(pack) = self.entries[inst.index()].pack.map(|number| &packs[number as usize]) {
                self.entries[inst.index()].status = Status::AwaitsPartner;
                if pack.lanes.iter().all(|lane| self.entries[lane.index()].status == Status::AwaitsPartner) {
                    self.write(func, pack);
                    pack.lanes.iter().rev().for_each(|&lane| self.wake_users(lane));
                }
            } else {
                self.list.push(inst);
                self.wake_users(inst);
            }
        }
    }

    fn wake_users(&mut self, placed: Value) {
        let entries = &mut self.entries;
        entries[placed.index()].status = Status::Placed;
        let first = entries[placed.index()].first_waiter.take();
        self.woken.extend(std::iter::successors(first, |waiter| entries[waiter.index()].next_waiter.expand()));
    }

    fn write(&mut self, func: &mut Function, pack: &Pack) {
        let ([low, high], scalar) = (&pack.forms, func[pack.lanes[0]]);
        let node = |op| Node::new(op, scalar.ty.vector(2)).at(scalar.position);
        let is_difference = low.op == Op::FAdd && low.is_negated(1);
        let mut args = SmallVec::<[Value; 3]>::new();
        for (index, lanes) in operand_pairs(low, high).enumerate() {
            let is_condition = func[lanes[0]].ty == Type::I1;
            let mut arg = if is_condition { lanes[0] } else { self.join(func, lanes, node(Op::BuildVector)) };
            if low.is_negated(index) && !(is_difference && index == 1) {
                arg = *self.list.push_mut(func.add(node(Op::FNeg), &[arg]));
            }
            args.push(arg);
        }
        let op = if is_difference { Op::FSub } else { low.op };
        let whole = *self.list.push_mut(func.add(node(op).with_flags(low.flags & high.flags), &args));
        self.take_apart(func, whole, pack);
        [low.product, high.product].into_iter().flatten().for_each(|it| self.entries[it.index()].is_dropped = true);
    }

    /// Two values as a vector.
    fn join(&mut self, func: &mut Function, lanes: [Value; 2], node: Node) -> Value {
        let source = |lane: usize| {
            let part = Some(&func[lanes[lane]]).filter(|part| part.op == Op::ExtractElement)?;
            (func[part.arg(0)].ty == node.ty && func[part.arg(1)].bits() == Some(lane as u64)).then(|| part.arg(0))
        };
        match source(0) {
            Some(whole) if source(1) == Some(whole) => whole,
            _ if lanes.iter().all(|&lane| func[lane].op.is_constant()) => {
                func.intern(Node::new(Op::Aggregate, node.ty), &lanes)
            }
            _ => *self.built.entry(lanes).or_insert_with(|| *self.list.push_mut(func.add(node, &lanes))),
        }
    }

    fn take_apart(&mut self, func: &mut Function, whole: Value, pack: &Pack) {
        for (lane, index) in pack.lanes.into_iter().zip(0..) {
            let index = func.constant(Type::I32, index);
            func.redefine(lane, Op::ExtractElement, &[whole, index]);
            self.list.push(lane);
        }
    }

    fn fill_phi(&mut self, func: &mut Function, phi: Value, pack: &Pack) {
        let node = Node::new(Op::BuildVector, func[phi].ty).at(func[phi].position);
        let mut inputs = SmallVec::<[Value; 4]>::new();
        for (edge, lanes) in operand_pairs(&pack.forms[0], &pack.forms[1]).enumerate() {
            let pred = func.blocks[pack.block].preds[edge].block;
            inputs.push(self.join(func, lanes, node));
            self.built.clear();
            self.list.drain(..).for_each(|built| func.insert_before_terminator(pred, built));
        }
        func.set_args(phi, &inputs);
    }
}
