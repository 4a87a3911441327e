//! Hoists invariant instructions out of loops, inner loops first.
//!
//! What the rest of a loop still uses holds a register all through it, and what only the hoisted instructions used no
//! longer does. If the loop has room for that, everything goes. If not, each result goes together with all that it is
//! made from, those first that save the most work for each register. An instruction that costs nothing moves only
//! when a user needs it to.

use cranelift_entity::EntityRef;
use planish_ir::graph::{Loop, Loops};
use planish_ir::{Block, Function, Op, Value};

use super::room::{Registers, Room};
use crate::kind::{is_free, is_speculatable};
use crate::{Analyses, Flow, Job, Uses};

/// The most loops that one instruction leaves.
const REACH: u8 = 4;
/// How often an invariant may be looked at, on average, for results that there is then no room for.
const TRIES: usize = 8;

#[derive(Clone, Copy)]
struct Entry {
    home: Block,
    /// For an invariant, its uses that are not hoisted. For what one is made from, those in and after the loop.
    holders: u32,
    /// The instructions that hoisting it saves on each iteration, with a share of those that it is made from.
    worth: f32,
    /// It can leave the loop at hand.
    is_invariant: bool,
    is_chosen: bool,
    loops_left: u8,
}

struct Hoister<'a> {
    func: &'a mut Function,
    flow: Flow<'a>,
    uses: &'a Uses,
    entries: Vec<Entry>,
    /// Those of the loop at hand, each after its arguments.
    invariants: Vec<Value>,
    /// The instructions of the choice at hand, and how many the last one had.
    trial: Vec<Value>,
    tried: usize,
}

/// The blocks of each loop but those of its inner loops, dominators first. Inner loops come before outer ones.
pub(crate) fn own_blocks(flow: Flow) -> Vec<(Loop, Block)> {
    let mut all: Vec<_> = flow.order.iter().filter_map(|&block| Some((flow.loops.innermost(block)?, block))).collect();
    all.sort_by_key(|&(id, _)| id);
    all
}

pub(crate) fn preheader(func: &Function, loops: &Loops, id: Loop) -> Block {
    func.blocks[loops.header(id)].preds[0].block
}

pub(crate) fn hoist(job: &Job, func: &mut Function, analyses: &mut Analyses, room: &mut Room) {
    let (flow, uses) = (analyses.flow(job.module, func), analyses.uses(func));
    let entry = |home| Entry { home, holders: 0, worth: 0.0, is_invariant: false, is_chosen: false, loops_left: 0 };
    let entries = (0..func.value_count()).map(|value| entry(uses.home(Value::new(value)))).collect();
    let mut hoister = Hoister { func, flow, uses, entries, invariants: Vec::new(), trial: Vec::new(), tried: 0 };
    let mut has_moved = false;
    for blocks in own_blocks(flow).chunk_by(|first, second| first.0 == second.0) {
        let (id, blocks) = (blocks[0].0, blocks.iter().map(|&(_, block)| block));
        hoister.find_invariants(id, blocks.clone());
        if !hoister.invariants.is_empty() {
            hoister.count_holders(room, id, blocks.clone());
            hoister.choose(room, id);
            has_moved |= hoister.move_chosen(id, blocks);
        }
        flow.loops.parent(id).inspect(|&outer| room.pass_on(id, outer));
    }
    if has_moved {
        analyses.values_changed();
    }
}

/// An extension is usually part of an address or of a wide product. Narrow lanes take work to put together.
fn costs_nothing(func: &Function, inst: Value) -> bool {
    let Op::BuildVector = func[inst].op else { return is_free(func, inst) || func[inst].op == Op::ZExt };
    func[inst].ty.is_pointer() || func[inst].ty.element_bits() >= 32 || func[inst].ty.lanes() == 1
}

impl Hoister<'_> {
    fn find_invariants(&mut self, id: Loop, blocks: impl Iterator<Item = Block>) {
        let Hoister { func, flow, uses, entries, invariants, .. } = self;
        for block in blocks {
            let share = flow.frequency(block) / flow.frequency(flow.loops.header(id));
            for &inst in &func.blocks[block].insts {
                let is_fixed = |arg: &Value| {
                    entries[arg.index()].is_invariant || !flow.loops.contains(id, entries[arg.index()].home)
                };
                let may_move = || is_speculatable(&func[inst]) && entries[inst.index()].loops_left < REACH;
                if !func.args(inst).iter().all(is_fixed) || !may_move() {
                    continue;
                }
                let parts = func.args(inst).iter().filter(|arg| entries[arg.index()].is_invariant);
                let worth: f32 = parts.map(|&arg| entries[arg.index()].worth / uses.count(arg) as f32).sum();
                let entry = &mut entries[inst.index()];
                (entry.is_invariant, entry.holders) = (true, uses.count(inst));
                entry.worth = worth + if costs_nothing(func, inst) { 0.0 } else { share };
                invariants.push(inst);
            }
        }
    }

    fn count_holders(&mut self, room: &Room, id: Loop, blocks: impl Iterator<Item = Block>) {
        let Hoister { func, entries, invariants, .. } = self;
        for &arg in invariants.iter().flat_map(|&inst| func.args(inst)) {
            if !entries[arg.index()].is_invariant {
                entries[arg.index()].holders = room.outlives(arg, id).into();
            }
        }
        for &arg in blocks.flat_map(|block| &func.blocks[block].insts).flat_map(|&inst| func.args(inst)) {
            let entry = &mut entries[arg.index()];
            entry.holders = entry.holders.wrapping_add((!entry.is_invariant).into());
        }
    }

    /// The invariants that take an instruction, and that something which stays in the loop needs.
    fn results(&mut self) -> Vec<Value> {
        let mut results = Vec::new();
        for &inst in self.invariants.iter().rev() {
            let is_needed = self.entries[inst.index()].holders > 0;
            if is_needed && costs_nothing(self.func, inst) {
                continue;
            }
            results.extend(is_needed.then_some(inst));
            self.func.args(inst).iter().for_each(|arg| self.entries[arg.index()].holders -= 1);
            self.trial.push(inst);
        }
        self.undo();
        results
    }

    fn choose(&mut self, room: &mut Room, id: Loop) {
        let mut results = self.results();
        if self.try_all(room, id, &results) {
            return;
        }
        let yield_of = |value: Value| self.entries[value.index()].worth / room.registers_of(self.func, value).total();
        results.reverse();
        results.sort_by(|&first, &second| yield_of(second).total_cmp(&yield_of(first)));
        let mut steps = TRIES * self.invariants.len();
        for result in results {
            self.try_all(room, id, &[result]);
            let Some(left) = steps.checked_sub(std::mem::take(&mut self.tried)) else { break };
            steps = left;
        }
    }

    /// Chooses these and all that they are made from, if there is room.
    fn try_all(&mut self, room: &mut Room, id: Loop, results: &[Value]) -> bool {
        let Hoister { func, entries, trial, .. } = self;
        // What has left an inner loop is paid for.
        let registers = |entry: &Entry, value| match entry.loops_left {
            0 => room.registers_of(func, value),
            _ => Registers::default(),
        };
        let mut wanted = Registers::default();
        let add = |entry: &mut Entry, value: Value, wanted: &mut Registers, trial: &mut Vec<Value>| {
            if entry.is_invariant && !std::mem::replace(&mut entry.is_chosen, true) {
                *wanted += registers(entry, value);
                trial.push(value);
            }
        };
        results.iter().for_each(|&result| add(&mut entries[result.index()], result, &mut wanted, trial));
        let mut done = 0;
        while let Some(&inst) = trial.get(done) {
            done += 1;
            for &arg in func.args(inst) {
                let entry = &mut entries[arg.index()];
                add(entry, arg, &mut wanted, trial);
                entry.holders -= 1;
                if entry.holders == 0 {
                    wanted -= registers(entry, arg);
                }
            }
        }
        self.tried = self.trial.len();
        let fits = room.take(id, wanted);
        if fits {
            self.trial.clear()
        } else {
            self.undo()
        }
        fits
    }

    fn undo(&mut self) {
        for inst in self.trial.drain(..) {
            self.entries[inst.index()].is_chosen = false;
            self.func.args(inst).iter().for_each(|arg| self.entries[arg.index()].holders += 1);
        }
    }

    /// Says whether any was.
    fn move_chosen(&mut self, id: Loop, blocks: impl Iterator<Item = Block>) -> bool {
        let (preheader, mut has_moved) = (preheader(self.func, self.flow.loops, id), false);
        for inst in self.invariants.drain(..) {
            let entry = &mut self.entries[inst.index()];
            entry.is_invariant = false;
            if std::mem::take(&mut entry.is_chosen) {
                (entry.home, entry.loops_left, has_moved) = (preheader, entry.loops_left + 1, true);
                self.func.insert_before_terminator(preheader, inst);
            }
        }
        for block in blocks.filter(|_| has_moved) {
            self.func.blocks[block].insts.retain(|inst| self.entries[inst.index()].home == block);
        }
        has_moved
    }
}
