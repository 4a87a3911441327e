//! Lets an instruction read a byte or a half where it lies, in place of the instruction that extracts it.

use planish_amdgpu_isa::{Extension, Feature, Format, Gpu, Modifiers, Opcode, SdwaSelect, SdwaUnused};
use planish_machine::Operand;

use super::{Draft, Earlier};
use crate::mir::{self, Op, VGPR};

use Opcode::*;

/// With more users than this, one extraction is shorter than making them all long.
const MOST_USERS: u32 = 3;

pub struct Part {
    register: Operand,
    select: SdwaSelect,
    is_signed: bool,
}

#[inline]
pub fn has_form(gpu: Gpu, opcode: Opcode) -> bool {
    gpu.has(Feature::Sdwa)
        && !gpu.has(Feature::AvoidSdwa)
        && matches!(opcode.format(), Format::Vop1 | Format::Vop2 | Format::Vopc)
        && opcode.operands().len() <= 3
        && gpu.supports_extension(opcode, Extension::Sdwa)
}

/// Whether the instruction's sources and modifiers have a place in the SDWA encoding.
pub fn fits(opcode: Opcode, sources: &[Operand], modifiers: Modifiers) -> bool {
    let has_room = |(source, info): (&Operand, &planish_amdgpu_isa::OperandInfo)| {
        let is_inline = |bits: u32| planish_amdgpu_isa::Operand::inline_constant(bits.into(), info.ty).is_some();
        !source.is_joined() && source.bits().is_none_or(is_inline)
    };
    sources.len() + 1 == opcode.operands().len()
        && sources.iter().zip(&opcode.operands()[1..]).all(has_room)
        && modifiers.with_neg(0).with_abs(0) == Modifiers::NONE
}

#[inline]
pub fn extracts(opcode: Opcode) -> bool {
    matches!(opcode, V_AND_B32 | V_LSHRREV_B32 | V_ASHRREV_I32 | V_BFE_U32 | V_BFE_I32)
}

/// What such an instruction gives, if that is a byte or a half.
pub fn extracted(opcode: Opcode, sources: &[Operand]) -> Option<Part> {
    let (register, offset, width) = match (opcode, sources) {
        (V_AND_B32, &[register, mask]) => {
            (register, 0, mask.bits().filter(|&mask| mask == 0xff || mask == 0xffff)?.count_ones())
        }
        (_, &[count, register]) => (register, count.bits()?, 32u32.checked_sub(count.bits()?)?),
        _ => (sources[0], sources[1].bits()?, sources[2].bits()?),
    };
    let select = match (offset, width) {
        (0 | 8 | 16 | 24, 8) => {
            [SdwaSelect::Byte0, SdwaSelect::Byte1, SdwaSelect::Byte2, SdwaSelect::Byte3][offset as usize / 8]
        }
        (0, 16) => SdwaSelect::Word0,
        (16, 16) => SdwaSelect::Word1,
        _ => return None,
    };
    Some(Part { register, select, is_signed: matches!(opcode, V_ASHRREV_I32 | V_BFE_I32) })
}

fn part(earlier: &Earlier, source: Operand) -> Option<Part> {
    let Draft { opcode, modifiers, sources, .. } = earlier.producer(source, extracts)?;
    let is_worthwhile =
        modifiers == Modifiers::NONE && source.bank() == VGPR && earlier.counts.of(source) <= MOST_USERS;
    extracted(opcode, &sources).filter(|part| is_worthwhile && part.register.is_register_of(VGPR))
}

pub fn fold(earlier: &Earlier, inst: &mir::Inst) -> Option<Draft> {
    let (Op::Machine(opcode), sources) = (inst.opcode, earlier.func.uses(inst)) else { return None };
    let part = |index: usize| {
        let part = part(earlier, *sources.get(index)?)?;
        (!part.is_signed || !opcode.operands().get(1 + index)?.ty.is_float()).then_some(part)
    };
    let parts = [part(0), part(1)];
    if parts.iter().all(Option::is_none) || !fits(opcode, sources, inst.modifiers) {
        return None;
    }
    let mut user = Draft::of(earlier.func, inst)?;
    let (mut selects, mut signed) = ([SdwaSelect::Dword; 2], 0);
    for (index, part) in parts.into_iter().enumerate() {
        let Some(part) = part else { continue };
        (user.sources[index], selects[index]) = (part.register, part.select);
        signed |= u8::from(part.is_signed) << index;
    }
    user.modifiers =
        user.modifiers.with_sdwa(SdwaSelect::Dword, SdwaUnused::Pad, selects[0], selects[1]).with_sext(signed);
    Some(user)
}
