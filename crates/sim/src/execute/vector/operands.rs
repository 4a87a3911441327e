//! Turns a vector instruction's operands and modifiers into sources and targets.

use planish_amdgpu_isa::{Flags, OperandType, Role, SdwaSelect, SdwaUnused};

use super::field::{Field, Place, Source, Target};
use super::lanewise::{Part, Sources};
use super::operation::Operation;
use crate::chip::Chip;
use crate::instruction::{Site, Slot};
use crate::number::{Overflow, Type, low_bits};

impl Source {
    /// The value of type `ty` that starts `shift` bits into `place`.
    pub fn new(place: Place, ty: Type, shift: u32) -> Self {
        let field = Field { shift: shift as u16, bits: ty.bits() as u8, signed: ty.is_signed() };
        Self { place, field, ty, keep: !0, flip: 0 }
    }

    /// With its sign bit cleared, then flipped, as asked.
    pub fn with_sign(self, absolute: bool, negate: bool) -> Self {
        let sign = 1 << (self.ty.bits().min(32) - 1);
        Self { keep: self.keep & if absolute { !sign } else { !0 }, flip: if negate { sign } else { 0 }, ..self }
    }
}

fn sdwa_field(select: SdwaSelect, signed: bool) -> Field {
    match select {
        SdwaSelect::Dword => Field { shift: 0, bits: 32, signed },
        SdwaSelect::Word0 => Field { shift: 0, bits: 16, signed },
        SdwaSelect::Word1 => Field { shift: 16, bits: 16, signed },
        byte => Field { shift: 8 * byte as u16, bits: 8, signed },
    }
}

impl Site {
    /// The uses, and then the destination if it is an accumulator.
    pub(super) fn inputs(&self) -> impl Iterator<Item = &Slot> {
        let accumulates = self.opcode.is(Flags::READS_DST) && self.uses().count() == 2;
        self.uses().chain(self.defs().take(accumulates.into()))
    }

    pub(super) fn place(&self, slot: &Slot, signed: bool) -> Option<Place> {
        match self.layout.vector(slot.operand) {
            Some(_) if slot.role == Role::Src0 && self.modifiers.is_dpp() => Some(Place::Vector(self.layout.spare())),
            Some(register) => Some(Place::Vector(register)),
            None => self.scalar(slot, signed).map(Place::Scalar),
        }
    }

    /// The value of type `ty` that starts `shift` bits into an operand, with `abs` and `neg` applied.
    pub(super) fn element(&self, slot: &Slot, ty: Type, shift: u32) -> Option<Source> {
        let source = Source::new(self.place(slot, ty.is_signed())?, ty, shift);
        Some(source.with_sign(self.modifiers.abs() & slot.bit != 0, self.modifiers.neg() & slot.bit != 0))
    }

    /// An operand as `op_sel`, SDWA, `abs` and `neg` leave it.
    pub(super) fn source(&self, slot: &Slot, ty: Type) -> Option<Source> {
        if slot.ty == OperandType::Mask {
            return Some(Source::new(self.place(slot, false)?, Type::Mask, 0));
        }
        let is_high = ty.bits() == 16 && self.modifiers.op_sel() & slot.bit != 0;
        let mut source = self.element(slot, ty, if is_high { 16 } else { 0 })?;
        if self.modifiers.is_sdwa() && slot.bit & 3 != 0 {
            let selected =
                sdwa_field(self.modifiers.src_sel(usize::from(slot.bit) - 1), self.modifiers.sext() & slot.bit != 0);
            if selected.bits >= source.field.bits {
                source.field.shift = selected.shift;
            } else {
                source.field = selected;
                source.keep &= if ty.is_signed() { !0 } else { low_bits(ty.bits()) as u32 };
            }
        }
        Some(source)
    }

    /// Where a result of this type goes.
    pub(super) fn target(&self, ty: Type) -> Option<Target> {
        let is_high = ty.bits() == 16 && self.modifiers.op_sel() & 8 != 0;
        let mut target = self.target_field(ty, if is_high { 16 } else { 0 })?;
        if let Target::Vector { field, preserve, .. } = &mut target {
            *preserve = is_high || !self.zeroes_high_half();
            if self.modifiers.is_sdwa() && ty.bits() <= 32 {
                let selected =
                    sdwa_field(self.modifiers.dst_sel(), self.modifiers.dst_unused() == SdwaUnused::SignExtend);
                *field = if selected.bits > field.bits { *field } else { selected };
                *preserve = selected.bits < 32 && self.modifiers.dst_unused() == SdwaUnused::Preserve;
            }
        }
        Some(target)
    }

    /// The bits of the destination that start at `shift`. The others are kept.
    pub(super) fn target_field(&self, ty: Type, shift: u32) -> Option<Target> {
        let slot = self.defs().next()?;
        Some(match self.layout.vector(slot.operand) {
            Some(register) => {
                let field = Field { shift: shift as u16, bits: ty.bits() as u8, signed: false };
                Target::Vector { register, field, preserve: true }
            }
            None => Target::Scalar { register: self.scalar_target(slot)?.first, shift: shift as u8 },
        })
    }

    /// On CDNA, the 16-bit instructions that are older than `op_sel` clear the other half of their result.
    fn zeroes_high_half(&self) -> bool {
        self.chip.is_cdna() && (self.gpu.has_short_form(self.opcode) || self.name.contains("legacy"))
    }

    /// `operation` on these operands, under the instruction's `clamp` and `omod`.
    pub(super) fn part(&self, operation: Operation, sources: Sources, target: Target) -> Part {
        let Operation { kernel, result, clamped, denormals, own_nan, error, round, .. } = operation;
        let (clamp, is_float) = (self.modifiers.clamp(), result.is_float());
        let kernel = clamped.filter(|_| clamp).unwrap_or(kernel);
        let omod = if is_float { self.modifiers.omod() } else { 0 };
        let always_scales = self.chip == Chip::Rdna4;
        let (clamp, overflow) = (clamp && is_float, self.overflow(result));
        Part { kernel, sources, result, target, denormals, own_nan, round, error, clamp, omod, always_scales, overflow }
    }

    /// What `FP16_OVFL` does to a result. The guides to CDNA 3 and 4 tabulate that 8-bit floats saturate an infinity too.
    /// RDNA 4's has the same table, but Triton's tests of conversions record that the chip does not.
    fn overflow(&self, result: Type) -> Overflow {
        match result.bits() {
            8 if self.chip.is_cdna() => Overflow::AllSaturate,
            ..=16 => Overflow::FiniteSaturates,
            _ => Overflow::Kept,
        }
    }
}
