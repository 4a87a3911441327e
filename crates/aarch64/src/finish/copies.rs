//! Parallel copies as moves, spills, reloads and constants.

use planish_aarch64_isa::Opcode::*;
use planish_aarch64_isa::{Fixup, Inst, Modifiers, Offset, Opcode, Size, Writeback};
use planish_machine::{Operand, OperandKind, Step};

use super::code::{Address, Role, Target};
use super::lower::Lowering;
use crate::mir::{FPR, GPR, Reference, SCRATCH, STACK_POINTER, ZERO, ZR, number};

fn is_vector(register: Operand) -> bool {
    register.is_register_of(FPR)
}

impl Lowering<'_> {
    #[inline]
    pub(super) fn copy(&mut self, defs: &[Operand], uses: &[Operand]) {
        if let ([to], [from]) = (defs, uses) {
            return self.move_one(*to, *from);
        }
        let mut sequencer = std::mem::take(self.sequencer);
        for &step in sequencer.sequence(defs, uses) {
            match step {
                Step::Move { to, from } => self.move_one(to, from),
                Step::Swap(a, b) => self.swap(a, b),
            }
        }
        *self.sequencer = sequencer;
    }

    fn swap(&mut self, a: Operand, b: Operand) {
        let (general, other) = if is_vector(a) { (b, a) } else { (a, b) };
        if is_vector(general) {
            let (a, b) = (number(a), number(b));
            return [a, b, a].into_iter().for_each(|to| self.code.compute(EOR_V, Size::B16, &[to, a, b]));
        }
        let scratch = general.at(SCRATCH.into());
        for (to, from) in [(scratch, general), (general, other), (other, scratch)] {
            self.move_one(to, from);
        }
    }

    fn move_one(&mut self, to: Operand, from: Operand) {
        match (to.kind(), from.kind()) {
            (_, OperandKind::Undefined) => {}
            (OperandKind::Slot, OperandKind::Register) => self.transfer(STR, from, to),
            (OperandKind::Slot, _) => self.spill_constant(to, from),
            (_, OperandKind::Slot) => self.transfer(LDR, to, from),
            (_, OperandKind::Register) if is_vector(from) && is_vector(to) => {
                if to.unit != from.unit {
                    self.code.compute(MOV_V, Size::B16, &[number(to), number(from)]);
                }
            }
            (_, OperandKind::Register) if is_vector(from) => self.cross(FMOV_TO_GENERAL, number(to), number(from)),
            _ if !is_vector(to) => self.set_general(number(to), from),
            _ => match self.constant(from) {
                Some(value) => self.code.set_vector(number(to), value),
                None if from.vreg().is_some() => self.cross(FMOV_FROM_GENERAL, number(to), number(from)),
                None => {
                    self.set_general(SCRATCH, from);
                    self.cross(FMOV_FROM_GENERAL, number(to), SCRATCH);
                }
            },
        }
    }

    fn cross(&mut self, opcode: Opcode, to: u8, from: u8) {
        self.code.compute(opcode, Modifiers::between_banks(8), &[to, from]);
    }

    #[inline]
    fn constant(&self, source: Operand) -> Option<u128> {
        match self.info.referent(source) {
            Some(Reference::Bits(bits)) => Some(bits.into()),
            Some(Reference::Vector(bits)) => Some(bits),
            _ if source.plain() == ZR => Some(0),
            _ => source.bits().map(u128::from),
        }
    }

    /// From another general register, a constant or an address.
    fn set_general(&mut self, to: u8, from: Operand) {
        if let Some(value) = self.constant(from) {
            return self.code.set_general(to, value as u64);
        }
        let Some(reference) = self.info.referent(from) else { return self.code.add_offset(to, number(from), 0) };
        let (code, symbol) = (&mut *self.code, |name| Target::Symbol(name, 0));
        match reference {
            Reference::Address(name, offset) => code.set_address(to, Target::Symbol(name, offset)),
            Reference::Page(name, offset) => code.set_page(to, Fixup::Page, Target::Symbol(name, offset)),
            Reference::Block(block) => code.set_address(to, Target::Block(block)),
            Reference::Got(name) => code.load_through(Size::X, to, to, [Fixup::GotPage, Fixup::GotLow], symbol(name)),
            Reference::GotTprel(name) => {
                code.load_through(Size::X, to, to, [Fixup::GotTprelPage, Fixup::GotTprelLow], symbol(name));
            }
            _ => {
                let Address { base, offset } =
                    self.frame.place(reference, 0).expect("a copy's source is a whole value");
                code.add_offset(to, base, offset);
            }
        }
    }

    fn transfer(&mut self, opcode: Opcode, register: Operand, slot: Operand) {
        let size = match (is_vector(register), slot.bank()) {
            (false, _) => Size::X,
            (true, GPR) => Size::D,
            (true, bank) => self.frame.slot_size(bank),
        };
        self.code.access(Role::Spill, Inst::new(opcode, size, &[number(register), 0]), self.frame.slot(slot));
    }

    fn spill_constant(&mut self, slot: Operand, from: Operand) {
        let address = self.frame.slot(slot);
        let Some(value) = self.constant(from) else {
            self.set_general(SCRATCH, from);
            return self.spill_scratch(address);
        };
        for at in (0..i64::from(self.frame.slot_size(slot.bank()).bytes())).step_by(8) {
            let address = Address { offset: address.offset + at, ..address };
            match (value >> (8 * at)) as u64 {
                0 => self.code.access(Role::Spill, Inst::new(STR, Size::X, &[ZERO, 0]), address),
                half => {
                    self.code.set_general(SCRATCH, half);
                    self.spill_scratch(address);
                }
            }
        }
    }

    fn spill_scratch(&mut self, mut address: Address) {
        if Offset::new(address.offset, 8).is_some() {
            return self.code.access(Role::Spill, Inst::new(STR, Size::X, &[SCRATCH, 0]), address);
        }
        // The address needs the scratch register too, so x0 lends its place.
        let lend = |opcode, step, writeback| {
            Inst::new(opcode, Size::X, &[0, STACK_POINTER])
                .with(Offset::unscaled(step).expect("it is near"))
                .with(writeback)
        };
        self.code.push(lend(STR, -16, Writeback::Pre));
        self.code.compute(MOV, Size::X, &[0, SCRATCH]);
        address.offset += if address.base == STACK_POINTER { 16 } else { 0 };
        self.code.access(Role::Fixed, Inst::new(STR, Size::X, &[0, 0]), address);
        self.code.push(lend(LDR, 16, Writeback::Post));
    }
}
