//! Loads and stores of one register, at any distance from their base.

use planish_aarch64_isa::{self as isa, Fixup, Flags, Index, IndexRegister, Offset, Opcode, Writeback};
use planish_machine::OperandKind;

use super::code::{Address, Code, Role, Target};
use super::lower::Lowering;
use crate::mir::{Inst, Reference, SCRATCH, number};

/// The field of the base register.
const BASE_AT: u32 = 5;

#[inline]
fn based_on(inst: isa::Inst, base: u8) -> isa::Inst {
    isa::Inst { operands: inst.operands | u32::from(base) << BASE_AT, ..inst }
}

impl Code {
    /// `inst` has 0 for its base and no offset. One that does not reach takes the scratch register.
    #[inline]
    pub fn access(&mut self, role: Role, inst: isa::Inst, Address { base, offset }: Address) {
        let bytes = inst.opcode.access_bytes(inst.size);
        if let Some(offset) = Offset::new(offset, bytes) {
            self.push_as(role, based_on(inst, base).with(offset));
        } else if let Some(low) = Offset::new(offset & 0xfff, bytes).filter(|_| offset.unsigned_abs() < 1 << 23) {
            self.add_offset(SCRATCH, base, offset & !0xfff);
            self.push_as(role, based_on(inst, SCRATCH).with(low));
        } else {
            self.set_general(SCRATCH, offset as u64);
            self.push_as(role, based_on(inst, base).with(Index::PLAIN).with(IndexRegister(SCRATCH)));
        }
    }
}

impl Lowering<'_> {
    #[inline]
    pub(super) fn load_or_store(&mut self, opcode: Opcode, inst: &Inst) {
        let (defs, uses) = (self.func.defs(inst), self.func.uses(inst));
        let [.., base, offset] = *uses else { panic!("{opcode:?} lacks its address") };
        let value = if opcode.is(Flags::STORE) { uses.first() } else { defs.first() }.map(|&value| number(value));
        let bare = match value {
            Some(value) => isa::Inst::new(opcode, inst.modifiers, &[value, 0]),
            None => isa::Inst::new(opcode, inst.modifiers, &[0]),
        };
        let is_ordered = inst.memory.reads != 0 && inst.memory.writes != 0;
        let role = if is_ordered || value.is_none() { Role::Fixed } else { Role::Access };
        let distance = offset.bits().map_or(0, |bits| i64::from(bits as i32));
        let in_frame = self.info.referent(base).map(|place| self.frame.place(place, distance).expect("it is a base"));
        let address = in_frame.unwrap_or_else(|| Address { base: number(base), offset: distance });
        let Address { base, offset: distance } = address;

        match (offset.kind(), Writeback::of(inst.modifiers.fields)) {
            (OperandKind::Immediate, None) => self.code.access(role, bare, address),
            (OperandKind::Immediate, Some(writeback)) => self.with_writeback(role, bare, writeback, base, distance),
            _ if let Some(Reference::Low(name, addend)) = self.info.referent(offset) => {
                self.code.push_as(role, based_on(bare, base).with(Offset::ZERO));
                self.code.reloc(Fixup::access_low(opcode.access_bytes(bare.size)), Target::Symbol(name, addend));
            }
            _ => {
                if distance != 0 {
                    self.code.add_offset(SCRATCH, base, distance);
                }
                let base = if distance != 0 { SCRATCH } else { base };
                self.code.push_as(role, based_on(bare, base).with(IndexRegister(number(offset))));
            }
        }
    }

    fn with_writeback(&mut self, role: Role, bare: isa::Inst, writeback: Writeback, base: u8, step: i64) {
        // The architecture leaves open what happens if the base is also the register that is moved.
        let [moved, ..] = bare.rd_rn_rm();
        let is_base = bare.size.is_general() && moved == base;
        if let Some(step) = Offset::unscaled(step).filter(|_| !is_base) {
            return self.code.push_as(role, based_on(bare, base).with(step));
        }
        let plain = isa::Inst { operands: moved.into(), ..bare };
        self.code.access(role, plain, Address { base, offset: if writeback == Writeback::Pre { step } else { 0 } });
        self.code.add_offset(base, base, step);
    }
}
