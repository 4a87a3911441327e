//! Constants: where each is materialized.
//!
//! A rule gets a placeholder for a constant and emits nothing. The walk that follows selection visits dominators first,
//! and at each use either takes the register in which the constant was last made, or makes it anew.
//!
//! - The old register serves if it dominates the use and no call lies between: to keep it across a call would take a
//!   callee-saved register, and most constants are made again in one instruction.
//! - In a loop, it is made before the outermost loop that runs at least twice as often as the block before it. A loop
//!   takes only so many, which bounds the pressure, and the allocator rematerializes them rather than spill.
//! - A use that needs a register of its own gets a cheap constant anew, since a copy would cost as much.

use cranelift_entity::EntityRef;
use planish_ir::graph::Loop;
use planish_ir::{Block, Function, Op, Type, Value};
use planish_machine::{Bank, Operand, OperandFlags};
use rustc_hash::FxHashMap;

use super::Selector;
use super::emit::Placeholder;
use super::prepass::{Lowered, Marks};
use crate::mir::{self, FPR, GPR, Reference};
use crate::types::{bank_of, total_bits, width_of};

/// The most constants of one bank that are held in registers through one loop.
const HOISTED_PER_LOOP: u8 = 10;
/// The most loops that a constant is moved out of.
const DEEPEST_HOIST: usize = 4;

#[derive(Clone, Copy)]
struct Constant {
    /// What a copy makes it from.
    source: Operand,
    latest: Option<Materialized>,
}

#[derive(Clone, Copy)]
struct Materialized {
    register: Operand,
    home: Block,
    /// The loop that it is held through.
    held: Option<Loop>,
    /// How many calls the walk had passed by then.
    calls: u32,
}

#[derive(Default)]
pub(super) struct Constants {
    all: Vec<Constant>,
    numbers: FxHashMap<(u8, Operand), u32>,
    /// By loop and bank.
    hoisted: Vec<[u8; 2]>,
    pub calls: u32,
}

impl Constants {
    pub fn reset(&mut self, loops: usize) {
        self.all.clear();
        self.hoisted.clear();
        self.hoisted.resize(loops, [0; 2]);
        // Clearing costs as much as the table is large, and the last function may have been huge.
        if self.numbers.capacity() > 1024 {
            self.numbers = FxHashMap::default();
        }
        self.numbers.clear();
    }

    /// What stands for a register that a copy from `source` would fill.
    fn operand(&mut self, bank: Bank, source: Operand) -> Operand {
        let number = *self.numbers.entry((bank.0, source)).or_insert_with(|| {
            self.all.push(Constant { source, latest: None });
            self.all.len() as u32 - 1
        });
        Placeholder::Constant(number as usize).operand(bank)
    }

    /// The inverse. Any other operand is its own source.
    pub fn source(&self, operand: Operand) -> Operand {
        let Some(Placeholder::Constant(number)) = Placeholder::of(operand) else { return operand };
        self.all[number].source
    }
}

/// Whether a constant has lanes that only a linker knows, so that it is built like any other vector.
pub fn has_addresses(func: &Function, value: Value) -> bool {
    let is_address = |&lane: &Value| matches!(func[lane].op, Op::Global | Op::BlockAddress);
    func[value].op == Op::Aggregate && width_of(func[value].ty) == 64 && func.args(value).iter().any(is_address)
}

/// The constant lanes of a vector. Each of the others, up to the end of the register, repeats the first constant one,
/// which keeps a splat a splat.
pub fn pack(func: &Function, vector: Value) -> u128 {
    let (lanes, width) = (func.args(vector), width_of(func[vector].ty));
    let filler = lanes.iter().find_map(|&lane| func[lane].bits()).unwrap_or(0);
    let lane = |index| lanes.get(index as usize).and_then(|&lane| func[lane].bits()).unwrap_or(filler);
    (0..128 / width).fold(0, |bits, index| bits | u128::from(lane(index)) << (index * width))
}

pub fn constant_bits(func: &Function, value: Value) -> Option<u128> {
    (func[value].op == Op::Aggregate && !has_addresses(func, value)).then(|| pack(func, value))
}

impl Selector<'_> {
    pub(super) fn constant_operand(&mut self, value: Value) -> Operand {
        let node = &self.func[value];
        if let Lowered::Operand(known) = self.state(value).result {
            return known;
        }
        let result = match node.op {
            Op::Const => self.constant(bank_of(node.ty), node.bits().unwrap_or(0)),
            _ if self.is_thread_local(value) || has_addresses(self.func, value) => {
                if !self.state(value).marks.contains(Marks::DEMANDED) {
                    self.tables.computed_constants.push(value);
                }
                return self.demand(value, bank_of(node.ty));
            }
            Op::Global => self.symbol_address(value),
            Op::BlockAddress => {
                self.reference(GPR, Reference::Block(self.machine_block(self.func.address_taken[node.data as usize])))
            }
            Op::Aggregate => self.lanes_constant(node.ty, pack(self.func, value)),
            _ => Operand::undefined(bank_of(node.ty)),
        };
        self.state_mut(value).result = Lowered::Operand(result);
        result
    }

    /// A register with these low bits, and zeros above them.
    pub(super) fn constant(&mut self, bank: Bank, bits: u64) -> Operand {
        match u32::try_from(bits) {
            Ok(bits) if bank == GPR => self.tables.constants.operand(bank, Operand::immediate(bits)),
            _ => self.reference(bank, Reference::Bits(bits)),
        }
    }

    pub(super) fn vector_constant(&mut self, bits: u128) -> Operand {
        self.reference(FPR, Reference::Vector(bits))
    }

    /// A register that holds what the reference stands for.
    pub(super) fn reference(&mut self, bank: Bank, reference: Reference) -> Operand {
        let source = self.info.reference(reference);
        self.tables.constants.operand(bank, source)
    }

    /// A register with these bits in the lanes of this type.
    pub(super) fn lanes_constant(&mut self, ty: Type, bits: u128) -> Operand {
        if total_bits(ty) > 64 { self.vector_constant(bits) } else { self.constant(FPR, bits as u64) }
    }

    /// A register that holds a constant at the end of `insts`.
    pub(super) fn materialize(&mut self, number: usize, user: Operand, insts: &mut Vec<mir::Inst>) -> Operand {
        let (Constant { source, latest }, calls) = (self.tables.constants.all[number], self.tables.constants.calls);
        let (flow, optimize, referent) = (self.flow, self.subtarget.optimize, self.info.referent(source));
        let is_cheap = !matches!(referent, Some(Reference::Address(..) | Reference::Got(_) | Reference::Vector(_)));
        let is_consumed = user.flags.intersects(OperandFlags::FIXED | OperandFlags::TIED | OperandFlags::JOINED);
        let is_shared = !(is_consumed && is_cheap || matches!(referent, Some(Reference::Outgoing(_))));
        if let Some(old) = latest.filter(|old| is_shared && flow.dominators.dominates(old.home, self.block))
            && (old.held.is_some_and(|held| flow.loops.contains(held, self.block))
                || old.calls == calls && (old.home == self.block || optimize))
        {
            return old.register;
        }
        let register = self.new_register(user.bank(), matches!(referent, Some(Reference::Vector(_))));
        let copy = self.code.new_inst(mir::Op::Copy, &[register], &[source], self.position);
        let (home, held) = if is_shared && optimize { self.place_to_hoist(user.bank()) } else { None }.unzip();
        match home.map(|home| self.machine_block(home)) {
            Some(block) => {
                let data = &mut self.code.blocks[block];
                data.insts.insert(data.insts.len() - usize::from(data.has_terminator()), copy);
            }
            None => insts.push(copy),
        }
        if is_shared {
            let home = home.unwrap_or(self.block);
            self.tables.constants.all[number].latest = Some(Materialized { register, home, held, calls });
        }
        register
    }

    /// The block before the outermost loop that is worth a register for a constant used here.
    fn place_to_hoist(&mut self, bank: Bank) -> Option<(Block, Loop)> {
        let (flow, mut best) = (self.flow, None);
        let mut frequency = flow.frequency(self.block);
        let enclosing = flow.loops.around(self.block);
        for id in enclosing.take(DEEPEST_HOIST) {
            let before = flow.dominators.parent(flow.loops.header(id))?;
            let count = &mut self.tables.constants.hoisted[id.index()][usize::from(bank.0)];
            if *count == HOISTED_PER_LOOP || 2.0 * flow.frequency(before) > frequency {
                break;
            }
            (*count, frequency, best) = (*count + 1, flow.frequency(before), Some((before, id)));
        }
        best
    }
}
