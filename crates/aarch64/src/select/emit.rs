//! Registers and instructions, as the rules see them.

use cranelift_entity::EntityRef;
use planish_aarch64_isa::{Modifiers, Opcode, Size};
use planish_ir::{Block, Type, Value};
use planish_machine::{Bank, Memory, Operand, OperandFlags, OperandKind};
use smallvec::SmallVec;

use super::Selector;
use super::prepass::{Lowered, Marks};
use crate::mir::{self, FPR, GPR, ZR};
use crate::types::bank_of;

/// What a register operand names until [`finalize`](super::finalize) has found its register.
#[derive(Clone, Copy)]
pub(super) enum Placeholder {
    Value(Value),
    /// An entry of `Constants`.
    Constant(usize),
}

impl Placeholder {
    /// Bits that no virtual register's number has.
    const VALUE: u32 = 1 << 31;
    const CONSTANT: u32 = 1 << 30;

    #[inline]
    pub fn operand(self, bank: Bank) -> Operand {
        let payload = match self {
            Self::Value(value) => Self::VALUE | value.as_u32(),
            Self::Constant(number) => Self::CONSTANT | number as u32,
        };
        Operand::new(OperandKind::Register, bank, payload)
    }

    #[inline]
    pub fn of(operand: Operand) -> Option<Self> {
        match operand.vreg()?.as_u32() {
            ..Self::CONSTANT => None,
            payload @ ..Self::VALUE => Some(Self::Constant((payload - Self::CONSTANT) as usize)),
            payload => Some(Self::Value(Value::from_u32(payload - Self::VALUE))),
        }
    }
}

impl Selector<'_> {
    /// Demands a value in a register. It emits nothing.
    #[inline]
    pub(super) fn reg(&mut self, value: Value) -> Operand {
        let node = &self.func[value];
        if node.op.is_constant() {
            return self.constant_operand(value);
        }
        if let Some(object) = self.place_in_object(value, 0) {
            return self.reference(GPR, object);
        }
        self.demand(value, bank_of(node.ty))
    }

    #[inline]
    pub(super) fn demand(&mut self, value: Value, bank: Bank) -> Operand {
        self.state_mut(value).marks |= Marks::DEMANDED;
        Placeholder::Value(value).operand(bank)
    }

    /// For a place where register 31 is the zero register.
    #[inline]
    pub(super) fn reg_or_zero(&mut self, value: Value) -> Operand {
        let node = &self.func[value];
        if node.bits() == Some(0) && !node.ty.is_float() { ZR } else { self.reg(value) }
    }

    /// A new register. One for a vector is taken to be full.
    #[inline]
    pub(super) fn temp(&mut self, bank: Bank) -> Operand {
        self.new_register(bank, bank == FPR)
    }

    #[inline]
    pub(super) fn temp_for(&mut self, ty: Type) -> Operand {
        self.new_register(bank_of(ty), self.is_wide(ty))
    }

    #[inline]
    pub(super) fn new_register(&mut self, bank: Bank, is_wide: bool) -> Operand {
        if is_wide { self.code.new_wide_register(bank) } else { self.code.new_register(bank) }
    }

    #[inline]
    fn is_wide(&self, ty: Type) -> bool {
        ty.is_vector() && self.module.layout.bits(ty) > 64
    }

    /// Says what stands for a value. The registers from `first_new` on were made for it.
    #[inline]
    pub(super) fn define(&mut self, value: Value, result: Operand, first_new: usize) {
        self.state_mut(value).result = Lowered::Operand(result.plain());
        let is_own = (first_new..self.code.registers.len()).contains(&result.index());
        if let Some(register) = result.vreg().filter(|_| result.bank() == FPR && is_own) {
            self.code.registers[register].is_wide &= self.is_wide(self.ty(value));
        }
    }

    pub(super) fn define_members(&mut self, value: Value, members: &[Operand]) {
        self.state_mut(value).result = Lowered::Members(self.tables.members.len() as u32);
        self.tables.members.extend(members.iter().map(|member| member.plain()));
    }

    #[inline]
    pub(super) fn emit(&mut self, opcode: Opcode, modifiers: impl Into<Modifiers>, defs: &[Operand], uses: &[Operand]) {
        self.pseudo(mir::Op::Machine(opcode), defs, uses).modifiers = modifiers.into();
    }

    #[inline]
    pub(super) fn pseudo(&mut self, opcode: mir::Op, defs: &[Operand], uses: &[Operand]) -> &mut mir::Inst {
        let inst = self.code.new_inst(opcode, defs, uses, self.position);
        self.tables.selected.push_mut(inst)
    }

    /// Says how the last instruction touches memory.
    #[inline]
    pub(super) fn touches(&mut self, memory: Memory) {
        if let Some(last) = self.tables.selected.last_mut() {
            last.memory = memory;
        }
    }

    /// Emits an instruction with one result, in a new register.
    #[inline]
    pub(super) fn op(
        &mut self,
        opcode: Opcode,
        modifiers: impl Into<Modifiers>,
        bank: Bank,
        uses: &[Operand],
    ) -> Operand {
        let modifiers = modifiers.into();
        let result = self.temp(bank);
        self.emit(opcode, modifiers, &[result], uses);
        if bank == GPR && modifiers.size == Size::W { self.bounded(result, 32) } else { result }
    }

    /// The same for one that also reads its destination, whose value is `old`.
    #[inline]
    pub(super) fn op_into(&mut self, opcode: Opcode, modifiers: Modifiers, old: Operand, uses: &[Operand]) -> Operand {
        let new = self.temp(old.bank());
        let uses: SmallVec<[Operand; 6]> = uses.iter().copied().chain([old.with(OperandFlags::TIED)]).collect();
        self.emit(opcode, modifiers, &[new.with(OperandFlags::TIED)], &uses);
        new
    }

    /// As [`Self::op`], for a result in a general register.
    #[inline(never)]
    pub(super) fn int(&mut self, opcode: Opcode, modifiers: impl Into<Modifiers>, uses: &[Operand]) -> Operand {
        self.op(opcode, modifiers, GPR, uses)
    }

    /// The same, of IR values.
    #[inline]
    pub(super) fn int_of<const N: usize>(
        &mut self,
        opcode: Opcode,
        with: impl Into<Modifiers>,
        args: [Value; N],
    ) -> Operand {
        let uses = args.map(|arg| self.reg(arg));
        self.int(opcode, with, &uses)
    }

    /// The same for a scalar float.
    pub(super) fn float(&mut self, opcode: Opcode, modifiers: impl Into<Modifiers>, uses: &[Operand]) -> Operand {
        let result = self.new_register(FPR, false);
        self.emit(opcode, modifiers, &[result], uses);
        result
    }

    /// The machine block for a block.
    #[inline]
    pub(super) fn machine_block(&self, block: Block) -> Block {
        self.tables.numbers[block.index()]
    }
}
