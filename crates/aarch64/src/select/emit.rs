//! Registers and instructions, as the rules see them.

use cranelift_entity::EntityRef;
use planish_aarch64_isa::{Bitfield, Modifiers, Opcode, Size};
use planish_ir::{Op, Type, Value};
use planish_machine::{Bank, Memory, Operand, OperandKind};

use super::prepass::Marks;
use super::{Selector, vector};
use crate::abi::bank_of;
use crate::mir::{self, FPR, GPR, Reference, ZR};

/// Until the code is settled, a register operand with one of these bits names an IR value, or an entry of `Constants`.
pub(super) const OF_VALUE: u32 = 1 << 31;
pub(super) const OF_CONSTANT: u32 = 1 << 30;

/// How many bits hold what a general register contains. Unlike the IR's known bits, this is true even of poison.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct ActiveBits {
    pub unsigned: u8,
    pub signed: u8,
}

impl ActiveBits {
    pub const WHOLE: ActiveBits = ActiveBits { unsigned: 64, signed: 64 };
    pub const ZERO: ActiveBits = ActiveBits::new(0, false);

    pub const fn new(bits: u32, is_signed: bool) -> ActiveBits {
        let bits = bits as u8;
        match is_signed {
            true => ActiveBits { unsigned: 64, signed: bits },
            false => ActiveBits { unsigned: bits, signed: if bits < 64 { bits + 1 } else { 64 } },
        }
    }

    pub fn either(self, other: ActiveBits) -> ActiveBits {
        ActiveBits { unsigned: self.unsigned.max(other.unsigned), signed: self.signed.max(other.signed) }
    }

    pub fn both(self, other: ActiveBits) -> ActiveBits {
        ActiveBits { unsigned: self.unsigned.min(other.unsigned), signed: self.signed.min(other.signed) }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Pending {
    pub inst: mir::Inst,
    /// It only extends its use, and goes if that has its result's extent already.
    pub is_extension: bool,
}

/// The size of the instructions that compute a scalar.
#[inline]
pub(super) fn size_of(ty: Type) -> Size {
    match ty {
        Type::I1 | Type::I8 | Type::I16 | Type::I32 => Size::W,
        Type::F16 | Type::BF16 => Size::H,
        Type::F32 => Size::S,
        Type::F64 => Size::D,
        _ => Size::X,
    }
}

/// The width of a scalar.
#[inline]
pub(super) fn width_of(ty: Type) -> u32 {
    if ty.is_pointer() { 64 } else { ty.element_bits() }
}

#[inline]
pub(super) fn low_mask(width: u32) -> u64 {
    u64::MAX.unbounded_shr(64 - width)
}

impl Selector<'_> {
    /// Asks for a value in a register. It emits nothing.
    #[inline]
    pub(super) fn reg(&mut self, value: Value) -> Operand {
        let node = &self.func[value];
        if node.op.is_constant() {
            return self.leaf(value);
        }
        if let Some(object) = self.place_in_object(value, 0) {
            return self.reference(GPR, object);
        }
        self.demand(value, bank_of(node.ty))
    }

    #[inline]
    pub(super) fn demand(&mut self, value: Value, bank: Bank) -> Operand {
        self.state_mut(value).marks |= Marks::DEMANDED;
        Operand::new(OperandKind::Register, bank, OF_VALUE | value.as_u32())
    }

    /// For a place where register 31 is the zero register.
    #[inline]
    pub(super) fn reg_or_zero(&mut self, value: Value) -> Operand {
        let node = &self.func[value];
        if node.bits() == Some(0) && !node.ty.is_float() { ZR } else { self.reg(value) }
    }

    fn leaf(&mut self, value: Value) -> Operand {
        let (node, known) = (&self.func[value], self.state(value).result);
        if known != Operand::ABSENT {
            return known;
        }
        let result = match node.op {
            Op::Const => self.constant(bank_of(node.ty), node.bits().unwrap_or(0)),
            _ if self.is_thread_local(value) || vector::has_addresses(self.func, value) => {
                if !self.state(value).marks.contains(Marks::DEMANDED) {
                    self.tables.computed_constants.push(value);
                }
                return self.demand(value, bank_of(node.ty));
            }
            Op::Global => self.symbol_address(value),
            Op::BlockAddress => self.label_address(node.data),
            Op::Aggregate => vector::constant(self, value),
            _ => Operand::undefined(bank_of(node.ty)),
        };
        self.state_mut(value).result = result;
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
        self.state_mut(value).result = result.plain();
        let is_own = (first_new..self.code.registers.len()).contains(&result.index());
        if let Some(register) = result.vreg().filter(|_| result.bank() == FPR && is_own) {
            self.code.registers[register].is_wide &= self.is_wide(self.ty(value));
        }
    }

    pub(super) fn define_members(&mut self, value: Value, members: &[Operand]) {
        self.state_mut(value).result = Operand::immediate(self.tables.members.len() as u32);
        self.tables.members.extend(members.iter().map(|member| member.plain()));
    }

    #[inline]
    pub(super) fn emit(&mut self, opcode: Opcode, modifiers: impl Into<Modifiers>, defs: &[Operand], uses: &[Operand]) {
        self.pseudo(mir::Op::Machine(opcode), defs, uses).modifiers = modifiers.into();
    }

    #[inline]
    pub(super) fn pseudo(&mut self, opcode: mir::Op, defs: &[Operand], uses: &[Operand]) -> &mut mir::Inst {
        let inst = self.code.new_inst(opcode, defs, uses, self.position);
        &mut self.tables.pending.push_mut(Pending { inst, is_extension: false }).inst
    }

    /// Says how the last instruction touches memory.
    #[inline]
    pub(super) fn touches(&mut self, memory: Memory) {
        if let Some(last) = self.tables.pending.last_mut() {
            last.inst.memory = memory;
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

    /// The same for a result in a general register.
    #[inline(never)]
    pub(super) fn int(&mut self, opcode: Opcode, modifiers: impl Into<Modifiers>, uses: &[Operand]) -> Operand {
        self.op(opcode, modifiers, GPR, uses)
    }

    /// The same for a scalar float.
    pub(super) fn float(&mut self, opcode: Opcode, modifiers: impl Into<Modifiers>, uses: &[Operand]) -> Operand {
        let result = self.new_register(FPR, false);
        self.emit(opcode, modifiers, &[result], uses);
        result
    }

    /// Records that a new register has zeros above so many bits.
    #[inline]
    pub(super) fn bounded(&mut self, register: Operand, bits: u32) -> Operand {
        self.set_active_bits(register, ActiveBits::new(bits, false))
    }

    #[inline]
    pub(super) fn set_active_bits(&mut self, register: Operand, active_bits: ActiveBits) -> Operand {
        let table = &mut self.tables.active_bits;
        if table.len() <= register.index() {
            table.resize(register.index() + 64, ActiveBits::WHOLE);
        }
        table[register.index()] = active_bits;
        register
    }

    /// An integer with zeros in the rest of its register.
    pub(super) fn zero_extended(&mut self, value: Value) -> Operand {
        self.extended_to_64(value, false)
    }

    pub(super) fn sign_extended(&mut self, value: Value) -> Operand {
        self.extended_to_64(value, true)
    }

    /// An integer, extended as far as the instructions of its size read.
    pub(super) fn promoted(&mut self, value: Value, is_signed: bool) -> Operand {
        let node = &self.func[value];
        match node.signed() {
            _ if width_of(node.ty) >= 32 => self.reg(value),
            Some(number) if is_signed => self.constant(GPR, u64::from(number as u32)),
            _ => self.extended_to_64(value, is_signed),
        }
    }

    pub(super) fn extended_to_64(&mut self, value: Value, is_signed: bool) -> Operand {
        let (node, width) = (&self.func[value], width_of(self.ty(value)));
        match node.op {
            _ if width == 64 => return self.reg(value),
            Op::Const if is_signed => return self.constant(GPR, node.signed().unwrap_or(0) as u64),
            Op::Const => return self.reg(value),
            Op::Undef | Op::Poison => return self.constant(GPR, 0),
            Op::SExt if is_signed && self.is_absorbable(value) => return self.sign_extended(node.arg(0)),
            Op::Trunc if self.is_lossless(node.arg(0), width, is_signed) => {
                return self.extended_to_64(node.arg(0), is_signed);
            }
            _ => {}
        }
        self.state_mut(value).marks |= if is_signed { Marks::DEMANDED_SIGNED } else { Marks::DEMANDED_UNSIGNED };
        let source = self.reg(value);
        self.extend(source, width, is_signed)
    }

    /// Whether extending the low bits of a value gives it back.
    fn is_lossless(&self, value: Value, bits: u32, is_signed: bool) -> bool {
        match is_signed {
            true => self.known.sign_bits(value) > width_of(self.ty(value)) - bits,
            false => self.known.known_bits(value).active_bits() <= bits,
        }
    }

    /// Extends the low bits of a register through the whole of it, unless that turns out to be done already.
    pub(super) fn extend(&mut self, source: Operand, bits: u32, is_signed: bool) -> Operand {
        let result = match (bits, is_signed) {
            (8, true) => self.int(Opcode::SXTB, Size::X, &[source]),
            (16, true) => self.int(Opcode::SXTH, Size::X, &[source]),
            (32, true) => self.int(Opcode::SXTW, Size::X, &[source]),
            (8, false) => self.int(Opcode::UXTB, Size::W, &[source]),
            (16, false) => self.int(Opcode::UXTH, Size::W, &[source]),
            (32, false) => self.int(Opcode::MOV, Size::W, &[source]),
            _ => self.extract(Size::X, source, 0, bits, is_signed),
        };
        if let Some(last) = self.tables.pending.last_mut() {
            last.is_extension = true;
        }
        self.set_active_bits(result, ActiveBits::new(bits, is_signed))
    }

    /// The field of `width` bits from bit `start`, extended.
    pub(super) fn extract(&mut self, size: Size, source: Operand, start: u32, width: u32, is_signed: bool) -> Operand {
        let field = Bitfield::extract(size, start, width).expect("the field lies within the register");
        let opcode = match (start + width == size.bits(), is_signed) {
            (true, true) => Opcode::ASR_IMM,
            (true, false) => Opcode::LSR_IMM,
            (false, true) => Opcode::SBFX,
            (false, false) => Opcode::UBFX,
        };
        let result = self.int(opcode, size.with(field), &[source]);
        if is_signed && size == Size::W {
            result
        } else {
            self.set_active_bits(result, ActiveBits::new(width, is_signed))
        }
    }

    /// The machine block for a block.
    #[inline]
    pub(super) fn machine_block(&self, block: planish_ir::Block) -> planish_ir::Block {
        self.tables.numbers[block.index()]
    }
}
