//! The registers that a real instruction names.

use std::ops::BitOrAssign;

use planish_aarch64_isa::{Flags, Inst, RegisterClass, RegisterField, Writeback};

use planish_machine::Bank;

use crate::mir::{FPR, GPR, ZERO};

/// Where the manual's Rm is: the index of an access, and the factor of a multiplication by element.
const RM_AT: u32 = 16;

/// Sets of [`bit`]s. The zero register is in none, and the stack pointer has its place.
#[derive(Clone, Copy, Default)]
pub struct Registers {
    /// Read or written.
    pub named: u64,
    pub written: u64,
}

fn is_general(field: &RegisterField, inst: Inst) -> bool {
    field.class != RegisterClass::Vector && (field.class != RegisterClass::BySize || inst.size.is_general())
}

/// A general register's is in the lower word.
#[inline]
pub fn bit(bank: Bank, number: u8) -> u64 {
    1 << number << if bank == GPR { 0 } else { u32::BITS }
}

#[inline]
fn is_indexed(inst: Inst) -> bool {
    inst.opcode.is(Flags::LOAD | Flags::STORE) && inst.offset().is_none()
}

impl Registers {
    /// Of an instruction that is not `Role::Fixed`.
    pub fn of(inst: Inst) -> Self {
        let mut found = Registers::default();
        for field in inst.opcode.registers() {
            let at = field.place.trailing_zeros();
            let number = inst.field(at, 5) as u8;
            let bits = match field.class {
                RegisterClass::GeneralOrSp => bit(GPR, number),
                _ if is_general(field, inst) => bit(GPR, number) & !bit(GPR, ZERO),
                // By element, the top bit of this field may belong to the lane.
                _ if at == RM_AT => bit(FPR, number) | bit(FPR, number & 15),
                _ => bit(FPR, number),
            };
            found.named |= bits;
            found.written |= if field.is_written { bits } else { 0 };
        }
        if inst.opcode.is(Flags::LOAD | Flags::STORE) {
            let [_, base, index] = inst.rd_rn_rm();
            found.named |= u64::from(is_indexed(inst)) << index;
            found.written |= u64::from(Writeback::of(inst.operands).is_some()) << base;
        }
        found
    }

    pub fn conflicts_with(self, other: Registers) -> bool {
        self.written & other.named | self.named & other.written != 0
    }
}

impl BitOrAssign for Registers {
    fn bitor_assign(&mut self, other: Self) {
        (self.named, self.written) = (self.named | other.named, self.written | other.written);
    }
}

/// By number, what stands for each general register, the zero register included.
pub type Names = [u8; ZERO as usize + 1];

/// The instruction with each general register replaced by its entry in `names`.
pub fn renamed(inst: Inst, names: &Names) -> Inst {
    let fields = inst.opcode.registers().iter().filter(|field| is_general(field, inst)).map(|field| field.place);
    let index = is_indexed(inst).then_some(1 << RM_AT);
    let operands = fields.chain(index).fold(inst.operands, |operands, place| {
        let old = inst.field(place.trailing_zeros(), 5);
        operands ^ ((old ^ u32::from(names[old as usize])) * place)
    });
    Inst { operands, ..inst }
}
