//! Takes accesses at an invariant address out of loops. A load moves to the preheader. Bytes that the loop also stores are held
//! in a value, and stored once after it.
//!
//! The access must be one that the loop is sure to make, so that moving it adds no fault and no race.
//!
//! Needs: rotated loops, to have anything sure. Promotion and the rewriting walk must follow.
//! Cost: the instructions of each loop, and a bounded search for each access.

use cranelift_entity::EntityRef;
use planish_ir::graph::{Dominators, Loop, Loops};
use planish_ir::{Access, Block, Edge, Effects, Function, Intrinsic, Op, ParamFlags, Value};

use super::{Memory, Reach};
use crate::analysis::Location;
use crate::kind::{is_speculatable, moved_type};
use crate::loops::nest::{self, BACK, ENTRY};
use crate::writer::append;
use crate::{Analyses, Job, cfg};

/// A loop with more accesses or exits than these keeps all but its invariant loads.
const MOST_ACCESSES: usize = 256;
const MOST_EXITS: usize = 8;
/// The bytes that may come to be held in registers through one loop.
const BUDGET: u32 = 256;

struct Hoister<'a> {
    memory: Memory<'a>,
    dominators: &'a Dominators,
    loops: &'a Loops,
    /// For an instruction that was moved, the block above the one that lists it.
    homes: Vec<Block>,
    /// The last loop in which each instruction was found invariant.
    invariant_in: Vec<Option<Loop>>,
    /// What each loop's preheader is to get.
    hoisted: Vec<(Loop, Vec<Value>)>,
    held: Vec<Held>,
}

/// Bytes that a loop holds in a value.
struct Held {
    id: Loop,
    /// The near end of the loop's one exit.
    exit: Edge,
    accesses: Vec<Value>,
}

/// What one loop does.
struct Body {
    id: Loop,
    /// Each instruction that may read or write, and whether it writes.
    accesses: Vec<(Value, Reach, bool)>,
    exits: Vec<Edge>,
    /// Something in it may never come to an end.
    may_stop: bool,
}

/// Says whether anything changed.
pub(crate) fn hoist_accesses(job: &Job, func: &mut Function, analyses: &mut Analyses) -> bool {
    if !nest::normalize(func, analyses) {
        return false;
    }
    let (dominators, loops, uses) = (analyses.dominators(func), analyses.loops(func), analyses.uses(func));
    let homes = (0..func.value_count()).map(|value| uses.home(Value::new(value))).collect();
    let (memory, invariant_in) = (Memory::new(job, func, analyses), vec![None; func.value_count()]);
    let mut hoister = Hoister { memory, dominators, loops, homes, invariant_in, hoisted: Vec::new(), held: Vec::new() };
    // Outer loops first, so that what is invariant in several has left them all before an inner one sees it.
    for (id, blocks) in loops.all().zip(nest::members(func, analyses)).rev() {
        hoister.visit(func, id, &blocks);
    }
    let has_changed = !hoister.hoisted.is_empty();
    if has_changed {
        hoister.apply(func);
        analyses.graph_changed();
    }
    has_changed
}

impl Hoister<'_> {
    fn visit(&mut self, func: &Function, id: Loop, blocks: &[Block]) {
        let (body, mut budget, mut hoisted) = (self.body(func, id, blocks), BUDGET, Vec::new());
        let held_before = self.held.len();
        for &block in blocks {
            let is_sure = self.is_sure(func, &body, block);
            for &inst in &func.blocks[block].insts {
                let node = &func[inst];
                let args = if node.op == Op::Store { &func.args(inst)[..1] } else { func.args(inst) };
                if self.homes[inst.index()] != block || !args.iter().all(|&arg| self.is_invariant(arg, id)) {
                    continue;
                }
                let Some(location) = self.memory.plain_access(func, inst) else {
                    self.invariant_in[inst.index()] = is_speculatable(node).then_some(id);
                    continue;
                };
                let Some(left) = budget.checked_sub(location.size.max(self.memory.job.module.layout.bits(node.ty) / 8))
                else {
                    continue;
                };
                if node.op != Op::Store
                    && (is_sure || self.is_readable(func, &location))
                    && self.is_unchanged(&body, &location)
                {
                    self.move_out(func, inst, id, &mut hoisted);
                } else if node.op == Op::Store
                    && is_sure
                    && let Some(held) = self.hold(func, &body, inst, &location)
                {
                    self.move_out(func, node.arg(0), id, &mut hoisted);
                    self.held.push(held);
                } else {
                    continue;
                }
                budget = left;
            }
        }
        if !hoisted.is_empty() || self.held.len() > held_before {
            self.hoisted.push((id, hoisted));
        }
    }

    fn body(&self, func: &Function, id: Loop, blocks: &[Block]) -> Body {
        let mut body = Body { id, accesses: Vec::new(), exits: Vec::new(), may_stop: false };
        for &block in blocks {
            let leaving =
                func.blocks[block].succs.iter().zip(0..).filter(|(edge, _)| !self.loops.contains(id, edge.block));
            body.exits.extend(leaving.map(|(_, index)| Edge { block, index }));
            for &inst in &func.blocks[block].insts {
                let (op, effects, writes) = (func[inst].op, func[inst].effects(), self.memory.writes(func, inst));
                // An atomic or a barrier always ends, and an intrinsic with no such effect on memory may be a trap.
                body.may_stop |= op == Op::Call
                    || matches!(op, Op::Intrinsic(_))
                        && effects.contains(Effects::OTHER)
                        && !effects.contains(Effects::CONVERGENT);
                if writes || effects.contains(Effects::READS) {
                    body.accesses.push((inst, self.memory.reach(func, inst), writes));
                }
            }
        }
        body
    }

    /// Whether the block runs if the loop is entered. An inner loop before it might not end.
    fn is_sure(&self, func: &Function, body: &Body, block: Block) -> bool {
        let header = self.loops.header(body.id);
        let ends = body.exits.iter().chain([&func.blocks[header].preds[BACK]]);
        !body.may_stop
            && body.exits.len() <= MOST_EXITS
            && (block == header || self.loops.is_innermost(body.id))
            && ends.into_iter().all(|end| self.dominators.dominates(block, end.block))
    }

    fn is_invariant(&self, value: Value, id: Loop) -> bool {
        self.invariant_in[value.index()] == Some(id) || !self.loops.contains(id, self.homes[value.index()])
    }

    /// Whether the bytes are among a kernel's arguments, which are there whether or not it reads them.
    fn is_readable(&self, func: &Function, location: &Location) -> bool {
        let (module, base) = (self.memory.job.module, &func[location.base]);
        let own = module.prototype(self.memory.job.symbol).filter(|_| base.op == Op::Param);
        let attributes = own.and_then(|own| own.params.get(base.data as usize)).map(|param| param.attributes);
        let pointee = attributes.filter(|it| it.flags.contains(ParamFlags::BY_REFERENCE)).and_then(|it| it.pointee);
        let is_inside = pointee.is_some_and(|ty| location.end() as u64 <= module.size_of(ty));
        let is_packet =
            matches!(base.op, Op::Intrinsic(Intrinsic::AmdgcnDispatchPtr | Intrinsic::AmdgcnImplicitargPtr));
        location.is_invariant && location.offset >= 0 && (is_inside || is_packet && location.end() <= 64)
    }

    fn is_unchanged(&self, body: &Body, location: &Location) -> bool {
        let mut writes = body.accesses.iter().filter(|access| access.2);
        location.is_invariant
            || body.accesses.len() <= MOST_ACCESSES
                && !writes.any(|access| self.memory.may_overlap(&access.1, location))
    }

    /// All that the loop does to the bytes of a store, if it is loads and stores of just those.
    fn hold(&self, func: &Function, body: &Body, store: Value, location: &Location) -> Option<Held> {
        let &[exit] = &body.exits[..] else { return None };
        let (address, ty) = (func[store].arg(0), moved_type(func, store));
        let is_held = self.held.iter().rev().take(BUDGET as usize).any(|held| func[held.accesses[0]].arg(0) == address);
        (body.accesses.len() <= MOST_ACCESSES && !is_held && self.loops.is_innermost(body.id)).then_some(())?;
        let mut accesses = vec![store];
        for (inst, reach, _) in body.accesses.iter().filter(|access| self.memory.may_overlap(&access.1, location)) {
            let is_same = matches!(func[*inst].op, Op::Load | Op::Store) && func[*inst].arg(0) == address;
            (is_same && moved_type(func, *inst) == ty && reach.is_some_and(|it| it.tag == location.tag))
                .then_some(())?;
            accesses.push(*inst);
        }
        Some(Held { id: body.id, exit, accesses })
    }

    /// Moves an invariant value before the loop, after what it needs.
    fn move_out(&mut self, func: &Function, value: Value, id: Loop, hoisted: &mut Vec<Value>) {
        let (above, mut work) = (func.blocks[self.loops.header(id)].preds[ENTRY].block, vec![value]);
        while let Some(&next) = work.last() {
            let is_inside = |value: Value| self.loops.contains(id, self.homes[value.index()]);
            match func.args(next).iter().copied().find(|&arg| is_inside(next) && is_inside(arg)) {
                Some(arg) => work.push(arg),
                None if is_inside(next) => (self.homes[next.index()], _) = (above, hoisted.push(next)),
                None => _ = work.pop(),
            }
        }
    }

    fn apply(self, func: &mut Function) {
        let (module, mut preheaders) = (self.memory.job.module, vec![Block::ENTRY; self.loops.all().len()]);
        for (block, data) in func.blocks.iter_mut() {
            data.insts.retain(|inst| self.homes[inst.index()] == block);
        }
        for (id, insts) in self.hoisted {
            let from = func.blocks[self.loops.header(id)].preds[ENTRY];
            preheaders[id.index()] = func.split_edge(from.block, from.index as usize);
            func.blocks[preheaders[id.index()]].insts.splice(..0, insts);
        }
        let mut slots = Vec::new();
        for Held { id, exit, accesses } in self.held {
            let (store, ty) = (func[accesses[0]], moved_type(func, accesses[0]));
            let ((slot, own), address) = (cfg::new_slot(module, func, ty), store.arg(0));
            let access = Access::default().with_align(store.access().align());
            let after = func.split_edge(exit.block, exit.index as usize);
            for (block, (from, read), (to, written)) in [
                (preheaders[id.index()], (address, access), (slot, own)),
                (after, (slot, own), (address, store.access())),
            ] {
                append(func, &module.layout, block, |w| {
                    let value = w.load(ty, from, read);
                    w.store(to, value, written)
                });
            }
            for inst in accesses {
                func[inst] = func[inst].with_access(own).with_alias_tag(Default::default());
                func.args_mut(inst)[0] = slot;
            }
            slots.push(slot);
        }
        func.blocks[Block::ENTRY].insts.splice(..0, slots);
    }
}
