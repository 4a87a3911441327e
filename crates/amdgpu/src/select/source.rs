//! An operand of an ALU instruction: one or two units, and how they are to be read.

use planish_amdgpu_isa::OperandType;
use planish_machine::{Bank, Operand, OperandFlags, OperandKind};

use crate::mir::{self, SGPR, VGPR};

bitflags::bitflags! {
    /// What a source asks of the instruction that reads it. One that cannot do it gets a prepared copy.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct SrcMods: u8 {
        const NEGATED = 1 << 0;
        const ABSOLUTE = 1 << 1;
        /// The high half; of a packed source, for the low result.
        const HIGH = 1 << 2;
        /// The low half of a packed source makes the high result.
        const LOW_FOR_HIGH = 1 << 3;
        /// A half that `v_fma_mix` widens.
        const WIDENED = 1 << 4;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Src {
    pub low: Operand,
    /// Absent unless the source has 64 bits.
    pub high: Operand,
    pub mods: SrcMods,
}

impl Default for Src {
    fn default() -> Src {
        Src::ABSENT
    }
}

impl Src {
    pub const ABSENT: Src = Src::word(Operand::ABSENT);
    pub const ZERO: Src = Src::imm(0);
    pub const M0: Src = Src::word(mir::special(planish_amdgpu_isa::Operand::M0));

    #[inline]
    pub const fn word(low: Operand) -> Src {
        Src { low, high: Operand::ABSENT, mods: SrcMods::empty() }
    }

    #[inline]
    pub const fn imm(bits: u32) -> Src {
        Src::word(Operand::immediate(bits))
    }

    pub const fn imm64(bits: u64) -> Src {
        Src::pair(Src::imm(bits as u32), Src::imm((bits >> 32) as u32))
    }

    #[inline]
    pub const fn pair(low: Src, high: Src) -> Src {
        Src { high: high.low, ..Src::word(low.low) }
    }

    #[inline]
    pub fn from_units(units: &[Operand]) -> Src {
        Src { high: units.get(1).copied().unwrap_or(Operand::ABSENT), ..Src::word(units[0]) }
    }

    #[inline]
    pub fn halves(self) -> (Src, Src) {
        (Src::word(self.low), Src::word(self.high))
    }

    #[inline]
    pub fn lower(self) -> Src {
        Src::word(self.low)
    }

    #[inline]
    pub fn is_pair(self) -> bool {
        self.high.kind() != OperandKind::Absent
    }

    #[inline]
    pub fn is_absent(self) -> bool {
        self.low.kind() == OperandKind::Absent
    }

    #[inline]
    pub fn units(self) -> impl Iterator<Item = Operand> {
        [self.low, self.high].into_iter().take(1 + usize::from(self.is_pair()))
    }

    #[inline]
    pub fn bits(self) -> Option<u64> {
        let high = if self.is_pair() { self.high.bits()? } else { 0 };
        Some(u64::from(self.low.bits()?) | u64::from(high) << 32)
    }

    /// Whether an instruction can name it as registers of this bank.
    #[inline]
    pub fn is_in(self, bank: Bank) -> bool {
        if self.low.kind() == OperandKind::Special {
            return bank == SGPR && (!self.is_pair() || [self.low, self.high] == mir::EXEC);
        }
        let is_free = matches!(self.high.kind(), OperandKind::Absent | OperandKind::Undefined);
        self.low.is_register_of(bank) && (is_free || self.high.is_register_of(bank))
    }

    /// Whether any part of it is in a VGPR.
    #[inline]
    pub fn touches_vgpr(self) -> bool {
        self.low.is_register_of(VGPR) || self.high.is_register_of(VGPR)
    }

    #[inline]
    pub fn with(self, mods: SrcMods) -> Src {
        Src { mods: self.mods | mods, ..self }
    }

    /// With a constraint for the allocator.
    #[inline]
    pub fn flagged(self, flags: OperandFlags) -> Src {
        Src { low: self.low.with(flags), ..self }
    }

    pub fn fixed(self, unit: u16) -> Src {
        Src { low: self.low.fixed(unit), ..self }
    }

    #[inline]
    pub fn negated(self) -> Src {
        Src { mods: self.mods ^ SrcMods::NEGATED, ..self }
    }

    #[inline]
    pub fn as_stored(self) -> Src {
        Src { mods: SrcMods::empty(), ..self }
    }
}

/// The sign bits of a source, in whichever half a narrow value may be.
pub fn sign_mask(ty: OperandType) -> u64 {
    match ty {
        OperandType::F64 | OperandType::I64 => 1 << 63,
        OperandType::PackedF32 => 1 << 63 | 1 << 31,
        OperandType::F32 | OperandType::I32 => 1 << 31,
        _ => 1 << 31 | 1 << 15,
    }
}
