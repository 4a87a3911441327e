//! Lets an instruction clamp its own result, scale it, or write it to the high half of a register.

use planish_amdgpu_isa::{Accepts, Extension, Flags, Format, Modifiers, Opcode, OperandType, SdwaSelect, SdwaUnused};
use planish_machine::{Operand, OperandFlags, OperandKind};

use super::{Draft, Earlier, sdwa};
use crate::mir::{JOIN_LOW_HALVES, VGPR};

use Opcode::*;

/// Whether an instruction may be no more than a modifier of the one before it.
#[inline]
pub fn only_passes_on(opcode: Opcode, modifiers: Modifiers) -> bool {
    match opcode {
        V_MAX_F16 | V_MAX_F32 | V_PK_MAX_F16 => modifiers.clamp() || modifiers.omod() != 0,
        _ => opcode == V_PERM_B32,
    }
}

pub fn fold(earlier: &Earlier, user: &Draft) -> Option<Draft> {
    if user.opcode == V_PERM_B32 { join_halves(earlier, user) } else { modify(earlier, user) }
}

/// The selector writes a clamp or a scaling as the maximum of a value and itself.
fn modify(earlier: &Earlier, user: &Draft) -> Option<Draft> {
    let (value, ty) = (user.sources[0], user.opcode.operands()[0].ty);
    // A dot product of floats ignores its clamp bit (RDNA3 ISA guide, 7.2.3.1).
    let producer = earlier.producer(value, |opcode| opcode.operands()[0].ty == ty && !opcode.is(Flags::DOT))?;
    let (had, wanted, allowed) = (producer.modifiers, user.modifiers, earlier.gpu.modifiers(producer.opcode));
    let is_bare = wanted.with_clamp(false).with_omod(0) == user.opcode.default_modifiers();
    // Scaling comes before the clamp.
    let can_scale = wanted.omod() == 0 || allowed.omod() != 0 && had.omod() == 0 && !had.clamp();
    let is_possible = allowed.clamp() && can_scale && had.extension() == Extension::None && !producer.is_tied();
    // A literal that only the short encoding takes has no place beside a modifier.
    let fits_long = producer.sources.iter().zip(&earlier.gpu.operands(producer.opcode)[1..]).all(|(source, info)| {
        let is_inline = |bits: u32| planish_amdgpu_isa::Operand::inline_constant(bits.into(), info.ty).is_some();
        info.accepts.contains(Accepts::LITERAL) || source.bits().is_none_or(is_inline)
    });
    let modifiers = had.with_clamp(had.clamp() || wanted.clamp()).with_omod(had.omod() | wanted.omod());
    let is_only_user = user.sources[1] == value && earlier.counts.of(value) == 2;
    let is_foldable = is_bare && is_only_user && value.bank() == user.result.bank() && is_possible && fits_long;
    is_foldable.then_some(Draft { modifiers, result: user.result, ..producer })
}

/// The high and the low half that a permutation joins, if it is the only user of both.
pub fn private_halves(earlier: &Earlier, sources: &[Operand]) -> Option<[Operand; 2]> {
    let &[high, low, selector] = sources else { return None };
    let is_private = |half: Operand| half.is_register_of(VGPR) && earlier.counts.of(half) == 1;
    (earlier.constant(selector).bits() == Some(JOIN_LOW_HALVES) && is_private(high) && is_private(low))
        .then_some([high, low])
}

fn join_halves(earlier: &Earlier, join: &Draft) -> Option<Draft> {
    let (gpu, [high, low]) = (earlier.gpu, private_halves(earlier, &join.sources)?);
    let gives_half = |opcode: Opcode| matches!(opcode.operands()[0].ty, OperandType::F16 | OperandType::I16);
    let mut producer = earlier.producer(high, |_| true)?;
    let is_tied = std::mem::replace(&mut producer.result, join.result).flags.contains(OperandFlags::TIED);
    if is_tied {
        let is_free = producer.opcode == V_FMA_MIXLO_F16 && producer.sources.pop()?.kind() == OperandKind::Undefined;
        return is_free.then(|| Draft { opcode: V_FMA_MIXHI_F16, ..producer }.over(low));
    }
    if let Some(both) = convert_both(earlier, &producer, low) {
        return Some(both);
    }
    let (opcode, modifiers) = (producer.opcode, producer.modifiers);
    let names_half =
        gpu.operands(opcode)[0].accepts.contains(Accepts::HALF) && modifiers.extension() == Extension::None;
    producer.modifiers = match modifiers.extension() {
        _ if names_half => modifiers.with_op_sel(modifiers.op_sel() | 8),
        _ if !sdwa::has_form(gpu, opcode) || opcode.format() == Format::Vopc => return None,
        // No guide says what selecting a half does to a result that is a pair.
        _ if opcode.operands()[0].ty == OperandType::PackedF16 => return None,
        _ if !gives_half(opcode) && opcode.format() != Format::Vop2 => return None,
        Extension::Sdwa => {
            modifiers.with_sdwa(SdwaSelect::Word1, SdwaUnused::Preserve, modifiers.src_sel(0), modifiers.src_sel(1))
        }
        _ if sdwa::fits(opcode, &producer.sources, modifiers) => {
            modifiers.with_sdwa(SdwaSelect::Word1, SdwaUnused::Preserve, SdwaSelect::Dword, SdwaSelect::Dword)
        }
        _ => return None,
    };
    Some(producer.over(low))
}

/// Two conversions to a narrow float, as one that packs them.
fn convert_both(earlier: &Earlier, high: &Draft, low: Operand) -> Option<Draft> {
    let opcode = match high.opcode {
        V_CVT_F16_F32 => V_CVT_PK_F16_F32,
        V_CVT_PK_BF16_F32 => V_CVT_PK_BF16_F32,
        _ => return None,
    };
    let low = earlier.producer(low, |opcode| opcode == high.opcode)?;
    let is_plain = |half: &Draft| {
        half.sources[0].is_register_of(VGPR) && half.modifiers.with_neg(0).with_abs(0) == Modifiers::NONE
    };
    let both = |bits: fn(Modifiers) -> u8| bits(low.modifiers) & 1 | (bits(high.modifiers) & 1) << 1;
    let modifiers = Modifiers::NONE.with_neg(both(Modifiers::neg)).with_abs(both(Modifiers::abs));
    let sources = [low.sources[0], high.sources[0]].into_iter().collect();
    let is_possible = earlier.gpu.supports(opcode) && is_plain(&low) && is_plain(high);
    is_possible.then_some(Draft { opcode, modifiers, sources, ..*high })
}
