//! The made-up target, and an interpreter for it that works both before and after allocation.

use std::collections::HashMap;

use planish_ir::Position;
use planish_machine::*;

#[derive(Clone, Copy, Default)]
pub struct Toy;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Copy,
    /// Its results are hashes of this number and its uses.
    Pure(u32),
    /// The same, and it shows its uses to the outside.
    Output(u32),
    /// An output that clobbers the units below this one.
    Call(u16),
    /// Hashes its uses into the flags.
    SetFlags,
    /// Like `Pure`, with the flags as one more use.
    UseFlags,
    /// Like `Pure`, with the memory that it may read as one more use.
    Load,
    /// Hashes its uses into the memory that it may write.
    Store,
}

impl Isa for Toy {
    type Opcode = Op;
    type Modifiers = ();
    type Properties = ();

    const COPY: Op = Op::Copy;
    const BANKS: &[&str] = &["a", "b"];
    const UNITS: &[usize] = &[256; Bank::COUNT];
}

pub const A: Bank = Bank(0);
pub const B: Bank = Bank(1);

pub fn effects(_: &Function<Toy>, inst: &Inst<Toy>) -> Effects {
    let pinned = matches!(inst.opcode, Op::Output(_) | Op::Call(_));
    Effects { pinned, reads: (inst.opcode == Op::UseFlags).into(), writes: (inst.opcode == Op::SetFlags).into() }
}

/// A budget that is the same for both banks, or what the function needs if that is more.
pub struct Budget(pub u32);

impl Policy<Toy> for Budget {
    fn banks(&self) -> [Bank; 2] {
        [A, B]
    }

    fn behavior(&self, func: &Function<Toy>, inst: &Inst<Toy>) -> Behavior {
        let is_load = inst.opcode == Op::Load;
        Behavior {
            effects: effects(func, inst),
            is_boundary: inst.opcode.clobbers(A).is_some(),
            cycles: 1,
            latency: if is_load { 100 } else { 3 },
            is_load,
            pipe: is_load.into(),
            busy: is_load.into(),
            lead: u8::from(inst.uses > 2),
            is_fence: false,
        }
    }

    fn budget(&self, need: Pressure) -> Pressure {
        need.map(|units| units.max(self.0))
    }
}

pub fn schedule(scheduler: &mut Scheduler, func: &mut Function<Toy>, budget: u32) {
    let need = scheduler.reduce_pressure(func, &Budget(budget)).unwrap().unwrap();
    scheduler.hide_latency(func, &Budget(budget), need);
}

impl Clobbers for Op {
    fn clobbers(self, _: Bank) -> Option<UnitSet> {
        if let Op::Call(end) = self { Some(UnitSet::range(0..end)) } else { None }
    }
}

/// Pairs are even, and longer tuples start at multiples of four.
pub fn file(bank: Bank, units: u16) -> RegisterFile {
    let alignment = |len: usize| len.next_power_of_two().min(4);
    let units = UnitSet::range(0..units);
    RegisterFile {
        bank,
        units,
        last_resort: UnitSet::EMPTY,
        reload_cost: 1024,
        near_slots: 4,
        slack: 0,
        target: 0,
        granule: 4,
        alignment,
    }
}

pub fn tuple(members: &[Operand], flags: OperandFlags) -> Vec<Operand> {
    let flags = std::iter::once(flags).chain(std::iter::repeat(OperandFlags::JOINED));
    members.iter().zip(flags).map(|(member, flags)| member.with(flags)).collect()
}

pub fn push<'a>(
    func: &'a mut Function<Toy>,
    block: Block,
    op: Op,
    defs: &[Operand],
    uses: &[Operand],
) -> &'a mut Inst<Toy> {
    let inst = func.new_inst(op, defs, uses, Position::NONE);
    func.blocks[block].insts.push_mut(inst)
}

pub fn mix(a: u32, b: u32) -> u32 {
    let product = u64::from(a ^ 0x9e37_79b9).wrapping_mul(0xd6e8_feb8_6659_fd93)
        ^ u64::from(b).wrapping_mul(0xa076_1d64_78bd_642f);
    ((product ^ product >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as u32
}

/// What was never written, or was clobbered, is `None`.
#[derive(Default)]
struct Machine {
    is_allocated: bool,
    values: HashMap<(OperandKind, u8, u32), Option<u32>>,
    flags: u32,
    /// Two kinds, of two objects each.
    memory: [u32; 4],
    outputs: Vec<Option<u32>>,
}

impl Machine {
    fn place(&mut self, operand: Operand) -> &mut Option<u32> {
        let number = if self.is_allocated { operand.unit.into() } else { operand.payload };
        self.values.entry((operand.kind(), operand.bank().0, number)).or_default()
    }

    fn read(&mut self, operand: Operand) -> Option<u32> {
        operand.bits().or_else(|| *self.place(operand))
    }

    fn copy(&mut self, defs: &[Operand], uses: &[Operand]) {
        let values: Vec<_> = uses.iter().map(|&operand| self.read(operand)).collect();
        defs.iter().zip(values).for_each(|(&def, value)| *self.place(def) = value);
    }

    fn sequenced_copy(&mut self, defs: &[Operand], uses: &[Operand]) {
        for &step in Sequencer::default().sequence(defs, uses) {
            match step {
                Step::Move { to, from } => {
                    assert!(to.vreg().is_some() || from.vreg().is_some(), "a slot is written from a register");
                    self.copy(&[to], &[from]);
                }
                Step::Swap(a, b) => self.copy(&[a, b], &[b, a]),
            }
        }
    }

    fn execute(&mut self, func: &Function<Toy>, inst: &Inst<Toy>) {
        let Memory { reads, writes, object } = inst.memory;
        let cells =
            (0..4).filter(|cell| (reads | writes) >> (cell / 2) & 1 != 0 && [0, 1 + cell % 2].contains(&object.into()));
        let seed = match inst.opcode {
            Op::Load | Op::Store => cells.clone().map(|cell: usize| self.memory[cell]).fold(0, mix),
            Op::Pure(seed) | Op::Output(seed) => seed,
            Op::UseFlags => self.flags,
            _ => 0,
        };
        let uses = func.uses(inst).iter().filter(|operand| operand.kind() != OperandKind::Undefined);
        let values: Vec<_> = uses.map(|&operand| self.read(operand)).collect();
        let hash = values.iter().fold(seed, |hash, value| mix(hash, value.unwrap_or(0)));
        match inst.opcode {
            Op::Output(_) | Op::Call(_) => self.outputs.extend(values),
            Op::SetFlags => self.flags = hash,
            Op::Store => cells.for_each(|cell| self.memory[cell] = hash),
            _ => {}
        }
        for unit in inst.opcode.clobbers(A).filter(|_| self.is_allocated).unwrap_or_default().iter() {
            self.values.extend([A, B].map(|bank| ((OperandKind::Register, bank.0, unit.into()), None)));
        }
        (0..).zip(func.defs(inst)).for_each(|(index, &def)| *self.place(def) = Some(mix(hash, index)));
    }
}

/// What a function shows to the outside along one path, which `seed` picks.
pub fn run(func: &Function<Toy>, is_allocated: bool, seed: u32) -> Vec<Option<u32>> {
    let (mut machine, mut block) = (Machine { is_allocated, ..Machine::default() }, Block::ENTRY);
    for step in 0..60 + func.blocks.len() as u32 {
        let data = &func.blocks[block];
        for inst in &data.insts {
            match inst.opcode {
                Op::Copy if is_allocated => machine.sequenced_copy(func.defs(inst), func.uses(inst)),
                Op::Copy => machine.copy(func.defs(inst), func.uses(inst)),
                _ => machine.execute(func, inst),
            }
        }
        let Some(choice) = (mix(seed, step) as usize).checked_rem(data.succs.len()) else { break };
        block = data.succs[choice];
        machine.copy(&func.blocks[block].params, &data.args);
    }
    machine.outputs.extend(machine.memory.map(Some));
    machine.outputs
}
