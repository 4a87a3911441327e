//! Hoists invariant instructions out of loops.
//!
//! A hoisted value holds a register all through the loop, unless it frees that of an argument. Each loop has a budget
//! for those that do not. An instruction that costs nothing moves only when a user needs it to.

use cranelift_entity::EntityRef;
use planish_ir::graph::{Loop, Loops};
use planish_ir::{Block, Function, Layout, Op, Value};

use crate::kind::{is_free, is_speculatable};
use crate::{Analyses, Uses};

/// The 32-bit registers that hoisting may add to a loop.
const BUDGET: i32 = 24;
/// The most loops that one instruction leaves, and the longest chain of free instructions that follows it.
const REACH: usize = 4;

struct Hoister<'a> {
    func: &'a mut Function,
    layout: &'a Layout,
    loops: &'a Loops,
    home: Vec<Block>,
    uses: &'a Uses,
    spent: Vec<i32>,
}

pub(crate) fn hoist(func: &mut Function, layout: &Layout, analyses: &mut Analyses) {
    let (dominators, loops) = (analyses.dominators(func), analyses.loops(func));
    if loops.all().len() == 0 {
        return;
    }
    let uses = analyses.uses(func);
    let home = (0..func.value_count()).map(|value| uses.home(Value::new(value))).collect();
    let mut hoister = Hoister { func, layout, loops, home, uses, spent: vec![0; loops.all().len()] };
    let in_loops = || dominators.preorder().iter().copied().filter(|&block| loops.innermost(block).is_some());
    for block in in_loops() {
        for index in 0..hoister.func.blocks[block].insts.len() {
            hoister.consider(hoister.func.blocks[block].insts[index], block);
        }
    }
    for block in in_loops() {
        hoister.func.blocks[block].insts.retain(|inst| hoister.home[inst.index()] == block);
    }
    analyses.values_changed();
}

impl Hoister<'_> {
    fn consider(&mut self, inst: Value, block: Block) {
        if !is_speculatable(&self.func[inst]) || is_free(self.func, inst) || self.is_absorbed(inst) {
            return;
        }
        let mut left = None;
        for id in self.loops.around(block).take(REACH) {
            if !self.has_invariant_args(inst, id, REACH) {
                break;
            }
            let spent = self.spent[id.index()] + self.added_pressure(inst);
            if spent > BUDGET {
                break;
            }
            (self.spent[id.index()], left) = (spent, Some(id));
        }
        left.inspect(|&id| self.move_out(inst, id));
    }

    /// An extension is usually part of an address, or of a wide multiplication.
    fn is_absorbed(&self, inst: Value) -> bool {
        self.func[inst].op == Op::ZExt
    }

    fn is_inside(&self, value: Value, id: Loop) -> bool {
        self.loops.contains(id, self.home[value.index()])
    }

    fn has_invariant_args(&self, inst: Value, id: Loop, reach: usize) -> bool {
        self.func.args(inst).iter().all(|&arg| {
            let follows =
                || reach > 0 && is_speculatable(&self.func[arg]) && (is_free(self.func, arg) || self.is_absorbed(arg));
            !self.is_inside(arg, id)
                || follows() && self.func.args(arg).len() <= REACH && self.has_invariant_args(arg, id, reach - 1)
        })
    }

    fn added_pressure(&self, inst: Value) -> i32 {
        let registers = |value: Value| self.layout.bits(self.func[value].ty).div_ceil(32) as i32;
        let freed =
            self.func.args(inst).iter().filter(|&&arg| self.uses.count(arg) == 1 && !self.func[arg].op.is_constant());
        registers(inst) - freed.map(|&arg| registers(arg)).sum::<i32>().min(registers(inst) + 1)
    }

    fn move_out(&mut self, inst: Value, id: Loop) {
        for index in 0..self.func.args(inst).len() {
            let arg = self.func.args(inst)[index];
            if self.is_inside(arg, id) {
                self.move_out(arg, id);
            }
        }
        let preheader = self.func.blocks[self.loops.header(id)].preds[0].block;
        self.home[inst.index()] = preheader;
        self.func.insert_before_terminator(preheader, inst);
    }
}
