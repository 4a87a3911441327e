//! Strength reduction: the linear arithmetic of a loop is done anew, from its sums.
//!
//! What grows by the same on each iteration becomes a phi, and values that differ by a constant share it. Invariant
//! terms are added up before the loop. An address whose lanes lie within a word of a uniform base keeps that base in
//! scalar registers, so that all the pointers of a tile advance by one addition. Instructions that feed each other
//! form a group, which is rewritten whole if that saves work and the loop has the registers.
//!
//! Needs: preheaders, single latches, and invariants hoisted. The rewriting walk must follow, to drop the old code.
//! Cost: a bounded sum for each integer instruction in a loop.

mod chains;
mod emit;
mod plan;
mod sum;

use planish_ir::union_find::root;
use planish_ir::{Block, Function, Op, Value};
use rustc_hash::FxHashMap;

pub(crate) use self::chains::chain;
use self::emit::Emitter;
use self::plan::{Bill, Plan};
use self::sum::{Scope, Sum, Summer};
use crate::motion::{Registers, Room, own_blocks};
use crate::replace::Replacements;
use crate::{Addressing, Analyses, Job, Target};

/// The part of its work that a group must save, and the least.
const LEAST_SHARE: f32 = 0.1;
const LEAST_SAVING: f32 = 2.0;

/// An instruction that has a sum.
struct Member {
    inst: Value,
    sum: Sum,
    /// Its uses by other members.
    inner_uses: u32,
}

/// Says whether anything changed.
pub(crate) fn reduce(job: &Job, func: &mut Function, analyses: &mut Analyses, room: &mut Room) -> bool {
    let (flow, uses) = (analyses.flow(job.module, func), analyses.uses(func));
    let banks = std::mem::take(&mut room.banks);
    let (blocks, mut chosen) = (own_blocks(flow), Vec::new());
    for blocks in blocks.chunk_by(|first, second| first.0 == second.0) {
        let (facts, layout) = (analyses.facts(), &job.module.layout);
        let scope = Scope { id: Some(blocks[0].0), flow, uses, facts, banks: &banks, layout };
        let plans = choose(job.target, func, &scope, room, blocks.iter().map(|&(_, block)| block));
        chosen.extend((!plans.is_empty()).then_some((scope, blocks, plans)));
    }
    if chosen.is_empty() {
        return false;
    }
    let mut replacements = Replacements::default();
    for (scope, blocks, mut plans) in chosen {
        let (mut emitter, mut added) = (Emitter::default(), FxHashMap::default());
        plans.sort_by_key(|(_, plan)| plan.constant as i64);
        for (old, plan) in plans {
            replacements.insert(old, emitter.write(func, &scope, old, &plan, added.entry(old).or_default()));
        }
        for &(_, block) in blocks {
            let (old, phis) = (func.blocks[block].insts.clone(), func.phis(block).len());
            let mut new = old[..phis].to_vec();
            for (index, inst) in old.into_iter().enumerate() {
                new.extend(added.remove(&inst).into_iter().flatten().chain((index >= phis).then_some(inst)));
            }
            func.blocks[block].insts = new;
        }
        emitter.finish(func, &scope, blocks[0].0);
    }
    replacements.apply(func);
    analyses.values_changed();
    true
}

/// The plan for each value that the rest of the function needs of the groups that are rewritten.
fn choose(
    target: &dyn Target,
    func: &Function,
    scope: &Scope,
    room: &mut Room,
    blocks: impl Iterator<Item = Block>,
) -> Vec<(Value, Plan)> {
    let (mut summer, mut members, mut numbers) = (Summer::default(), Vec::new(), FxHashMap::default());
    for block in blocks {
        for &inst in &func.blocks[block].insts {
            if let Some(sum) = summer.parts(func, scope, inst).filter(|_| may_change(target, func, scope, inst)) {
                numbers.insert(inst, members.len());
                members.push(Member { inst, sum, inner_uses: 0 });
            }
        }
    }
    let mut groups: Vec<u32> = (0..members.len() as u32).collect();
    for user in 0..members.len() {
        let inst = members[user].inst;
        for (&arg, &used) in func.args(inst).iter().filter_map(|arg| numbers.get_key_value(arg)) {
            members[used].inner_uses += 1;
            // A uniform value that serves many would join groups that have nothing else in common.
            if scope.banks.is_vector(arg) == scope.banks.is_vector(inst) || scope.uses.count(arg) == 1 {
                let (own, other) = (root(&mut groups, user), root(&mut groups, used));
                groups[own] = other as u32;
            }
        }
    }
    // Groups that advance alike may share a phi.
    let mut by_steps = FxHashMap::default();
    for (number, member) in members.iter().enumerate() {
        let Some(plan) = member.plan(target, func, scope, &summer).filter(|plan| plan.has_free_constant) else {
            continue;
        };
        let first = *by_steps.entry(plan.base).or_insert(number);
        let (own, other) = (root(&mut groups, number), root(&mut groups, first));
        groups[own] = other as u32;
    }
    let mut order: Vec<(usize, usize)> = (0..members.len()).map(|number| (root(&mut groups, number), number)).collect();
    order.sort_unstable();
    let mut plans = Vec::new();
    for group in order.chunk_by(|first, second| first.0 == second.0) {
        let (first_plan, mut bill, mut work) = (plans.len(), Bill::default(), 0.0);
        for member in group.iter().map(|&(_, number)| &members[number]) {
            work += scope.share(member.inst) * plan::cost(target, func, scope, member.inst);
            bill.registers -= held_for(func, scope, room, member.inst);
            if let Some(plan) = member.plan(target, func, scope, &summer) {
                bill.add(func, scope, room, &plan, member.inst);
                plans.push((member.inst, plan));
            }
        }
        let gains = work - bill.work >= LEAST_SAVING.max(work * LEAST_SHARE);
        if !gains || plans.len() == first_plan || !scope.id.is_some_and(|id| room.take(id, bill.registers)) {
            plans.truncate(first_plan);
        }
    }
    plans
}

impl Member {
    /// `None` if only other members need it, and none of them needs it whole.
    fn plan(&self, target: &dyn Target, func: &Function, scope: &Scope, summer: &Summer) -> Option<Plan> {
        let is_needed = self.inner_uses < scope.uses.count(self.inst) || summer.atoms.contains(&self.inst);
        is_needed.then(|| Plan::new(target, func, scope, func[self.inst].ty, &self.sum))
    }
}

/// A uniform counter is as cheap as it can be. The constant of a generic address folds only with the flags that it has.
fn may_change(target: &dyn Target, func: &Function, scope: &Scope, inst: Value) -> bool {
    let node = &func[inst];
    let is_next = |&phi: &Value| scope.step(func, phi).is_some_and(|(next, _)| next == inst);
    let is_counter = node.op == Op::Phi || func.args(inst).iter().any(is_next);
    let is_offset = node.op == Op::PtrAdd && func[node.arg(1)].op == Op::Const && !is_counter;
    (!is_counter || scope.banks.is_vector(inst))
        && (!is_offset || plan::addressing(target, node.ty) != Addressing::Whole)
}

/// The registers that are held all through the loop for an instruction's sake.
fn held_for(func: &Function, scope: &Scope, room: &Room, inst: Value) -> Registers {
    let registers = |value: Value| room.registers(func[value].ty, scope.banks.is_vector(value));
    if func[inst].op == Op::Phi {
        return registers(inst);
    }
    let mut held = Registers::default();
    for &arg in func.args(inst).iter().filter(|&&arg| scope.is_invariant(arg) && !func[arg].op.is_constant()) {
        held += registers(arg).times(1.0 / scope.uses.count(arg) as f32);
    }
    held
}
