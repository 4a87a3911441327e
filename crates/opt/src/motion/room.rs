//! How many registers each loop has to spare.
//!
//! A value is taken to live from its definition to its last use in one order of all blocks, and through any loop that
//! uses it. Cost: two walks.

use cranelift_entity::EntityRef;
use planish_ir::graph::Loop;
use planish_ir::{Function, Layout, Op, Type, Value};

use crate::banks::Banks;
use crate::{Analyses, Flow, Job, RegisterCounts};

/// Scalar registers, and vector ones. A value that several share counts in part for each.
#[derive(Clone, Copy, Default)]
pub(crate) struct Registers([f32; 2]);

/// What a scheduler can bring the short-lived values of a loop down to, whatever their order is here.
const MOST_TEMPORARIES: [f32; 2] = [16.0, 64.0];
/// Left for what selection adds.
const MARGIN: [f32; 2] = [12.0, 16.0];
/// What even a crowded loop may take, and the most that any does: registers cost waves too.
const SPARE: [(f32, f32); 2] = [(8.0, 64.0), (4.0, 64.0)];
/// How many loops around a use are looked through.
const REACH: usize = 8;

impl Registers {
    pub fn times(self, factor: f32) -> Registers {
        Registers(self.0.map(|count| count * factor))
    }

    pub fn total(self) -> f32 {
        self.0[0] + self.0[1]
    }

    fn max(self, other: Registers) -> Registers {
        Registers([0, 1].map(|bank| self.0[bank].max(other.0[bank])))
    }
}

impl std::ops::AddAssign for Registers {
    fn add_assign(&mut self, other: Registers) {
        self.0 = [0, 1].map(|bank| self.0[bank] + other.0[bank]);
    }
}

impl std::ops::SubAssign for Registers {
    fn sub_assign(&mut self, other: Registers) {
        *self += other.times(-1.0);
    }
}

#[derive(Clone, Copy, Default)]
struct Account {
    /// The position after its last instruction.
    end: u32,
    /// What is live at its header, and the most that is anywhere in it.
    carried: Registers,
    peak: Registers,
    spent: Registers,
}

pub(crate) struct Room<'a> {
    pub banks: Banks,
    layout: &'a Layout,
    limits: RegisterCounts,
    accounts: Vec<Account>,
    last_uses: Vec<u32>,
}

impl<'a> Room<'a> {
    pub fn measure(job: &Job<'a>, func: &Function, analyses: &Analyses) -> Self {
        let flow = analyses.flow(job.module, func);
        let mut room = Room {
            banks: Banks::default(),
            layout: &job.module.layout,
            limits: job.target.registers(),
            accounts: vec![Account::default(); flow.loops.all().len()],
            last_uses: vec![0; func.value_count()],
        };
        room.banks.estimate(job.target, func, analyses);
        room.find_last_uses(func, flow, analyses);
        room.find_peaks(func, flow);
        room
    }

    pub fn registers(&self, ty: Type, is_vector: bool) -> Registers {
        let count = self.layout.bits(ty).div_ceil(32) as f32;
        Registers(match ty {
            Type::I1 => [self.limits.for_condition as f32, 0.0],
            _ if is_vector => [0.0, count],
            _ => [count, 0.0],
        })
    }

    pub fn registers_of(&self, func: &Function, value: Value) -> Registers {
        let node = &func[value];
        if node.ty == Type::VOID || node.op.is_leaf() && node.op != Op::Param {
            return Registers::default();
        }
        let own = self.registers(node.ty, self.banks.is_vector(value));
        // A narrow lane stays where it is, beside the others.
        let is_lane = node.op == Op::ExtractElement && self.layout.bits(node.ty) < 32;
        if is_lane { own.times(self.layout.bits(node.ty) as f32 / 32.0) } else { own }
    }

    /// Whether something after the loop needs the value.
    pub fn outlives(&self, value: Value, id: Loop) -> bool {
        self.last_uses[value.index()] > self.accounts[id.index()].end
    }

    /// Sets registers aside all through a loop, if it has them.
    pub fn take(&mut self, id: Loop, wanted: Registers) -> bool {
        let account = &mut self.accounts[id.index()];
        let fits = |bank: usize| {
            let (carried, limit) = (account.carried.0[bank], [self.limits.scalar, self.limits.vector][bank] as f32);
            let need = account.peak.0[bank].min(carried + MOST_TEMPORARIES[bank]) + MARGIN[bank];
            let spare = (limit - need).clamp(SPARE[bank].0, SPARE[bank].1);
            wanted.0[bank] <= 0.0 || account.spent.0[bank] + wanted.0[bank] <= spare
        };
        let fits = fits(0) && fits(1);
        if fits {
            account.spent += wanted;
        }
        fits
    }

    /// What an inner loop has taken, the loop around it no longer has.
    pub fn pass_on(&mut self, inner: Loop, outer: Loop) {
        let spent = self.accounts[inner.index()].spent;
        self.accounts[outer.index()].spent = self.accounts[outer.index()].spent.max(spent);
    }

    fn find_last_uses(&mut self, func: &Function, flow: Flow, analyses: &Analyses) {
        let (uses, mut position) = (analyses.uses(func), 0);
        for &block in flow.order {
            position += func.blocks[block].insts.len() as u32;
            flow.loops.innermost(block).inspect(|id| self.accounts[id.index()].end = position);
        }
        for (inner, outer) in flow.loops.all().filter_map(|id| Some((id.index(), flow.loops.parent(id)?.index()))) {
            self.accounts[outer].end = self.accounts[outer].end.max(self.accounts[inner].end);
        }
        position = 0;
        for &block in flow.order {
            let mut note = |value: Value, position: u32| {
                let home = uses.home(value);
                let entered = if home == block { None } else { flow.loops.left_by(block, home).take(REACH).last() };
                let last = &mut self.last_uses[value.index()];
                *last = entered.map_or(position, |id| self.accounts[id.index()].end).max(*last);
            };
            for &inst in &func.blocks[block].insts {
                position += 1;
                if func[inst].op != Op::Phi {
                    func.args(inst).iter().for_each(|&arg| note(arg, position));
                }
            }
            for edge in &func.blocks[block].succs {
                func.phis(edge.block).iter().for_each(|&phi| note(func.args(phi)[edge.index as usize], position));
            }
        }
    }

    fn find_peaks(&mut self, func: &Function, flow: Flow) {
        let count: usize = func.blocks.values().map(|block| block.insts.len()).sum();
        let (mut dying, mut live, mut position) = (vec![Registers::default(); count + 1], Registers::default(), 0);
        let mut define = |room: &Room, live: &mut Registers, value: Value, position: u32| {
            let last = room.last_uses[value.index()];
            if last > position {
                let registers = room.registers_of(func, value);
                *live += registers;
                dying[last as usize] += registers;
            }
            *live -= std::mem::take(&mut dying[position as usize]);
        };
        func.params().for_each(|param| define(self, &mut live, param, 0));
        for &block in flow.order {
            let (mut carried, mut peak) = (live, live);
            for &inst in &func.blocks[block].insts {
                position += 1;
                define(self, &mut live, inst, position);
                peak = peak.max(live);
                if func[inst].op == Op::Phi {
                    carried = live;
                }
            }
            let Some(id) = flow.loops.innermost(block) else { continue };
            let account = &mut self.accounts[id.index()];
            account.peak = account.peak.max(peak);
            if flow.loops.header(id) == block {
                account.carried = carried;
            }
        }
        for (inner, outer) in flow.loops.all().filter_map(|id| Some((id.index(), flow.loops.parent(id)?.index()))) {
            let (inner, outer) = (self.accounts[inner], &mut self.accounts[outer]);
            (outer.carried, outer.peak) = (outer.carried.max(inner.carried), outer.peak.max(inner.peak));
        }
    }
}
