//! Makes one `if` of several in a row that test the same condition, as the masked loads of one tile do.
//!
//! What stands between two of them moves above the first, unless it needs the results of an arm. Then it goes into the
//! arm that uses it, or below the last `if`.
//!
//! Cost: one walk over the blocks. An instruction moves once.

use cranelift_entity::SecondaryMap;
use planish_ir::{Block, Effects, Function, Op, Value};
use rustc_hash::FxHashMap;

use super::diamond::{Arm, arms, choices};
use crate::kind::{is_pure, is_speculatable};
use crate::{Analyses, Uses};

/// How a value of a join depends on the arms above it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Role {
    #[default]
    Independent,
    Phi,
    Late,
    /// It is late, and only the next `if`'s first arm needs it.
    Guarded,
}

struct Fusion<'a> {
    func: &'a mut Function,
    /// With the head of the run in which each was found.
    roles: &'a mut SecondaryMap<Value, (Option<Block>, Role)>,
    uses: &'a Uses,
    head: Block,
    arms: [Arm; 2],
    /// The phis and late instructions of the joins so far, which the last join will start with.
    phis: Vec<Value>,
    late: Vec<Value>,
}

/// Says whether anything changed.
pub(crate) fn fuse_ifs(func: &mut Function, analyses: &mut Analyses) -> bool {
    let (mut roles, mut has_changed) = (SecondaryMap::new(), false);
    let uses = analyses.uses(func);
    for &head in analyses.dominators(func).reverse_postorder() {
        let is_head = func.address_taken.is_empty() && !func.blocks[head].insts.is_empty();
        let Some(arms) = is_head.then(|| closed_arms(func, head)).flatten() else { continue };
        let mut fusion = Fusion { func, roles: &mut roles, uses, head, arms, phis: Vec::new(), late: Vec::new() };
        while fusion.take_next().is_some() {
            has_changed = true;
        }
        let Fusion { mut phis, mut late, .. } = fusion;
        late.retain(|&inst| roles[inst].1 == Role::Late);
        let (join, count) = (arms[0].into_join.block, func.phis(arms[0].into_join.block).len());
        phis.extend(func.blocks[join].insts.drain(..count).chain(late));
        func.blocks[join].insts.splice(..0, phis);
    }
    if has_changed {
        super::drop_emptied_blocks(func);
        analyses.graph_changed();
    }
    has_changed
}

fn closed_arms(func: &Function, head: Block) -> Option<[Arm; 2]> {
    arms(func, head, &|_| true).filter(|arms| func.blocks[arms[0].into_join.block].preds.len() == 2)
}

impl Fusion<'_> {
    fn role(&self, value: Value) -> Role {
        Some(self.roles[value]).filter(|role| role.0 == Some(self.head)).map_or(Role::Independent, |role| role.1)
    }

    /// What an arm sees of a value.
    fn in_arm(&self, value: Value, side: usize) -> Value {
        if self.role(value) == Role::Phi {
            self.func.args(value)[self.arms[side].into_join.index as usize]
        } else {
            value
        }
    }

    /// The late instructions that nothing outside an arm needs, each after its arguments.
    fn needed_only_by(&self, arm: Option<Block>) -> Vec<Value> {
        let (mut found, mut counts) = (Vec::new(), FxHashMap::<Value, u32>::default());
        let mut users = arm.map_or(Vec::new(), |block| self.func.blocks[block].insts.clone());
        while let Some(user) = users.pop() {
            for &arg in self.func.args(user).iter().filter(|&&arg| self.role(arg) == Role::Late) {
                let count = counts.entry(arg).or_default();
                *count += 1;
                if *count == self.uses.count(arg) {
                    users.push(*found.push_mut(arg));
                }
            }
        }
        found.reverse();
        found
    }

    /// Takes in the `if` that the join opens. The join then stands for the one after that.
    fn take_next(&mut self) -> Option<()> {
        let (func, join) = (&*self.func, self.arms[0].into_join.block);
        let condition = |block: Block| func[func.terminator(block)].arg(0);
        let next = closed_arms(func, join).filter(|_| condition(join) == condition(self.head))?;
        let (after, edges) = (next[0].into_join.block, next.map(|arm| arm.into_join));
        (0..2).all(|side| self.arms[side].block.is_some() || next[side].block.is_none()).then_some(())?;
        for &inst in func.blocks[join].insts.split_last()?.1 {
            let role = match &func[inst] {
                node if node.op == Op::Phi => Role::Phi,
                node if is_speculatable(node)
                    && func.args(inst).iter().all(|&arg| self.role(arg) == Role::Independent) =>
                {
                    continue;
                }
                node => is_pure(node).then_some(Role::Late)?,
            };
            self.roles[inst] = (Some(self.head), role);
        }
        // A convergent operation may read a phi in lanes that took the other arm.
        let can_move = |&inst: &Value| func[inst].op != Op::Phi && !func[inst].effects().contains(Effects::CONVERGENT);
        let bodies = || next.iter().flat_map(|arm| arm.block).flat_map(|block| &func.blocks[block].insts);
        bodies().all(can_move).then_some(())?;
        let mut guarded = self.needed_only_by(next[0].block);
        guarded.iter().for_each(|&inst| self.roles[inst].1 = Role::Guarded);
        let users = bodies().chain(func.phis(after)).chain(&guarded);
        if users.flat_map(|&user| func.args(user)).any(|&arg| self.role(arg) == Role::Late) {
            guarded.iter().for_each(|&inst| self.roles[inst].1 = Role::Late);
            return None;
        }

        let mut between = std::mem::take(&mut self.func.blocks[join].insts);
        between.pop();
        for inst in between {
            match self.role(inst) {
                Role::Independent => self.func.insert_before_terminator(self.head, inst),
                Role::Phi => self.phis.push(inst),
                Role::Late => self.late.push(inst),
                Role::Guarded => {}
            }
        }
        for (side, arm) in next.iter().enumerate() {
            let Some((from, to)) = arm.block.zip(self.arms[side].block) else { continue };
            let mut insts = std::mem::take(&mut self.func.blocks[from]).insts;
            insts.pop();
            for inst in guarded.drain(..).chain(insts) {
                for index in 0..self.func.args(inst).len() {
                    self.func.args_mut(inst)[index] = self.in_arm(self.func.args(inst)[index], side);
                }
                self.func.insert_before_terminator(to, inst);
            }
        }
        for index in 0..self.func.phis(after).len() {
            let phi = self.func.blocks[after].insts[index];
            for (side, input) in choices(self.func, phi, edges).into_iter().enumerate() {
                self.func.args_mut(phi)[self.arms[side].into_join.index as usize] = self.in_arm(input, side);
            }
        }
        let taken = std::mem::take(&mut self.func.blocks[after]);
        let data = &mut self.func.blocks[join];
        (data.insts, data.succs, data.weights) = (taken.insts, taken.succs, taken.weights);
        self.func.link_successors(join);
        Some(())
    }
}
