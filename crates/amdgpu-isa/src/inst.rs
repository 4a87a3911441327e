//! One machine instruction, with its registers chosen.

use crate::{Extension, Flags, Format, Gpu, Modifiers, Opcode, Operand, Role, SdwaUnused};

/// An instruction, or a dual-issue pair of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inst {
    pub opcode: Opcode,
    /// The opcode of the second half of a pair: see [`Inst::pair`].
    pub dual: Option<Opcode>,
    /// Asks for the 32-bit encoding, where the opcode has both: see [`Inst::fits_short`].
    pub short: bool,
    /// In the order that [`Format`] gives; the rest are [`Operand::None`].
    pub operands: [Operand; Inst::MAX_OPERANDS],
    /// The value of every [`Operand::Literal`].
    pub literal: u32,
    pub modifiers: Modifiers,
}

const _: () = assert!(size_of::<Inst>() == 48);

impl Inst {
    /// Only an image instruction with a scattered address has more than six.
    pub const MAX_OPERANDS: usize = 15;
    /// Where the operands of a pair's second half start.
    pub(crate) const SECOND_HALF: usize = 4;

    /// An instruction with [`Opcode::default_modifiers`], in its long encoding.
    #[inline]
    pub fn new(opcode: Opcode, operands: &[Operand]) -> Self {
        let mut all = [Operand::None; Self::MAX_OPERANDS];
        all[..operands.len()].copy_from_slice(operands);
        Self { opcode, dual: None, short: false, operands: all, literal: 0, modifiers: opcode.default_modifiers() }
    }

    /// An instruction that has nothing but a 16-bit immediate.
    #[inline]
    pub fn with_simm16(opcode: Opcode, simm16: u16) -> Self {
        Self::new(opcode, &[]).with_modifiers(Modifiers::NONE.with_simm16(simm16))
    }

    #[inline]
    #[must_use]
    pub fn with_modifiers(self, modifiers: Modifiers) -> Self {
        Self { modifiers, ..self }
    }

    #[inline]
    #[must_use]
    pub fn with_literal(self, literal: u32) -> Self {
        Self { literal, ..self }
    }

    pub(crate) fn joined(first: &Inst, second: &Inst) -> Inst {
        let literal = if first.has_literal() { first.literal } else { second.literal };
        let mut pair = Self { dual: Some(second.opcode), short: false, literal, ..*first };
        pair.operands[Self::SECOND_HALF..][..Self::SECOND_HALF].copy_from_slice(&second.operands[..Self::SECOND_HALF]);
        pair
    }

    /// The two instructions of a pair.
    #[inline]
    pub fn halves(&self) -> Option<[Inst; 2]> {
        let half = |opcode, first: usize| {
            let inst = Inst::new(opcode, &self.operands[first..][..Self::SECOND_HALF]);
            Inst { short: true, literal: self.literal, modifiers: self.modifiers, ..inst }
        };
        self.dual.map(|second| [half(self.opcode, 0), half(second, Self::SECOND_HALF)])
    }

    /// The operand in this role; [`Operand::None`] if the opcode has none.
    #[inline]
    pub fn operand(&self, role: Role) -> Operand {
        let index = self.opcode.operands().iter().position(|info| info.role == role);
        index.map_or(Operand::None, |index| self.operands[index])
    }

    #[inline]
    pub fn has_literal(&self) -> bool {
        self.operands[..2 * Self::SECOND_HALF].iter().any(|operand| matches!(operand, Operand::Literal))
    }

    /// Whether `cbsz` and `blgp` choose among 8, 6 and 4 bits an element.
    pub(crate) fn has_matrix_formats(&self) -> bool {
        self.opcode.name().ends_with("f8f6f4")
    }

    /// How many passes of four cycles this MFMA takes; 0 for other instructions.
    pub fn passes(&self, gpu: Gpu) -> u32 {
        let narrow = self.opcode.format() == Format::Mfma
            && self.has_matrix_formats()
            && self.modifiers.cbsz().min(self.modifiers.blgp()) >= 2;
        gpu.passes(self.opcode) >> u32::from(narrow)
    }

    /// Whether this is an atomic that returns the old value only if `glc` is set.
    #[inline]
    pub(crate) fn has_optional_result(&self) -> bool {
        self.opcode.is(Flags::ATOMIC) && self.opcode.format() != Format::Ds
    }

    /// Whether this is a scalar memory instruction that has an address.
    pub(crate) fn has_scalar_offset(&self) -> bool {
        self.opcode.format() == Format::Smem
            && self.opcode.operands().last().is_some_and(|last| last.role == Role::Soffset)
    }

    /// Whether the old value of the first definition is an input.
    #[inline]
    pub fn reads_destination(&self) -> bool {
        self.opcode.is(Flags::READS_DST)
            || match self.modifiers.extension() {
                Extension::None => false,
                _ if self.opcode.format() == Format::Vopc => false,
                Extension::Dpp16 | Extension::Dpp8 => true,
                Extension::Sdwa => self.modifiers.dst_unused() == SdwaUnused::Preserve,
            }
    }

    /// Where a branch at this address goes.
    pub fn branch_target(&self, address: u64) -> Option<u64> {
        let distance = 4 + 4 * i64::from(self.modifiers.simm16() as i16);
        self.opcode.is(Flags::BRANCH).then(|| address.wrapping_add_signed(distance))
    }
}
