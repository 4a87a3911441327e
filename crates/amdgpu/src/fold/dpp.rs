//! Makes a move between lanes the first source of its only user.
//!
//! A lane that the move leaves out keeps an old value, which the user would then compute with. After the fold such a
//! lane keeps the user's other source, so the old value must be one that leaves that source unchanged.

use planish_amdgpu_isa::{Extension, Feature, Flags, Format, Modifiers, Opcode};
use planish_machine::{Operand, OperandKind};

use super::{Draft, Earlier};
use crate::mir;

/// The first source with which an instruction gives its second.
fn identity(opcode: Opcode) -> Option<u32> {
    use Opcode::*;
    Some(match opcode {
        V_ADD_NC_U32 | V_OR_B32 | V_XOR_B32 | V_MAX_U32 | V_SUBREV_F32 => 0,
        V_AND_B32 | V_MIN_U32 => u32::MAX,
        V_MIN_I32 => i32::MAX as u32,
        V_MAX_I32 => i32::MIN as u32,
        V_ADD_F32 => (-0f32).to_bits(),
        V_MUL_F32 => 1f32.to_bits(),
        _ => return None,
    })
}

fn gives_second_source(user: &Draft, old: Operand) -> bool {
    use Opcode::*;
    let is_idempotent = matches!(
        user.opcode,
        V_MIN_F32 | V_MAX_F32 | V_MIN_I32 | V_MAX_I32 | V_MIN_U32 | V_MAX_U32 | V_AND_B32 | V_OR_B32
    );
    let is_undefined = old.kind() == OperandKind::Undefined;
    user.modifiers == Modifiers::NONE
        && (is_idempotent && (is_undefined || old == user.sources[1].plain())
            || identity(user.opcode).is_some_and(|identity| is_undefined || old.bits() == Some(identity)))
}

pub fn fold(earlier: &Earlier, user: Draft) -> Option<Draft> {
    fold_first_source(earlier, user.clone()).or_else(|| fold_first_source(earlier, user.commuted()?))
}

/// The move that makes the first source, if the user could do its work.
fn mover_of(earlier: &Earlier, user: &Draft) -> Option<Draft> {
    let moved = *user.sources.first()?;
    let mover = earlier.producer(moved, |opcode| opcode == Opcode::V_MOV_B32)?;
    let is_private = earlier.counts.of(moved) == 1 && moved.bank() == user.result.bank();
    (mover.modifiers.is_dpp() && is_private && takes_dpp(earlier, user, mover.modifiers.extension())).then_some(mover)
}

/// Where the old value is the user's other source, the move needs a copy of that to write over. The user's result for
/// the lanes that are left out takes the place of both. Returns the place of the move, what it becomes, and the user.
pub fn fold_over_result(earlier: &Earlier, inst: &mir::Inst) -> Option<(usize, [Draft; 2])> {
    let user = Draft::of(earlier.func, inst).filter(|user| !user.is_tied() && user.sources.len() == 2)?;
    [Some(user.clone()), user.commuted()].into_iter().flatten().find_map(|mut user| {
        let (moved, other) = (user.sources[0], user.sources[1]);
        let mover = mover_of(earlier, &user).filter(|mover| mover.sources[1].plain() == other.plain())?;
        let for_the_rest = Draft { result: moved.plain(), sources: [other, other].into_iter().collect(), ..user };
        user.sources[0] = mover.sources[0];
        user.modifiers = Modifiers::from_bits(user.modifiers.to_bits() | mover.modifiers.to_bits());
        Some((earlier.place_of(moved)?, [for_the_rest, user.over(moved)]))
    })
}

fn fold_first_source(earlier: &Earlier, mut user: Draft) -> Option<Draft> {
    let mover = mover_of(earlier, &user)?;
    let (dpp, bank) = (mover.modifiers, user.result.bank());
    let old = earlier.constant(mover.sources[1]);
    let writes_all = dpp.extension() == Extension::Dpp8 || dpp.row_mask() & dpp.bank_mask() == 15;
    let may_be_zero = old.bits() == Some(0) || old.kind() == OperandKind::Undefined;
    let (dpp, kept) = match dpp.extension() {
        Extension::Dpp8 => (dpp, Operand::undefined(bank)),
        _ if writes_all && (dpp.bound_ctrl() || may_be_zero) => (dpp.with_bound_ctrl(true), Operand::undefined(bank)),
        _ if gives_second_source(&user, old) => (dpp, user.sources[1]),
        _ => return None,
    };
    user.sources[0] = mover.sources[0];
    user.modifiers = Modifiers::from_bits(user.modifiers.to_bits() | dpp.to_bits());
    Some(user.over(kept))
}

fn takes_dpp(earlier: &Earlier, user: &Draft, extension: Extension) -> bool {
    let (gpu, opcode, modifiers) = (earlier.gpu, user.opcode, user.modifiers);
    let is_short = matches!(opcode.format(), Format::Vop1 | Format::Vop2)
        && opcode.operands().len() <= 3
        && match extension {
            Extension::Dpp16 => modifiers.with_neg(0).with_abs(0) == Modifiers::NONE,
            _ => modifiers == Modifiers::NONE,
        };
    let has_encoding =
        is_short || gpu.has(Feature::Vop3Dpp) && matches!(opcode.format(), Format::Vop1 | Format::Vop2 | Format::Vop3);
    has_encoding
        && gpu.supports_extension(opcode, extension)
        && modifiers.extension() == Extension::None
        && !opcode.is(Flags::READS_VCC | Flags::READS_M0)
        && user.sources.iter().all(|source| source.is_register_of(user.result.bank()))
}
