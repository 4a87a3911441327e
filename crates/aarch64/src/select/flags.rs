//! Compare elimination. Each user of a comparison makes it again, so that the flags need no allocation. This drops the
//! repeats, and lets arithmetic on the same operands set the flags in place of a comparison.

use planish_aarch64_isa::Flags;
use planish_aarch64_isa::Opcode::{self, *};

use crate::mir::{Function, Inst, Op};

/// How many instructions back a comparison looks for the arithmetic that can do its work.
const WINDOW: usize = 6;

/// The instruction that computes, the one that compares as it computes, and the one that does both.
const FORMS: [[Opcode; 3]; 8] = [
    [ADD, CMN, ADDS],
    [ADD_IMM, CMN_IMM, ADDS_IMM],
    [ADD_EXT, CMN_EXT, ADDS_EXT],
    [SUB, CMP, SUBS],
    [SUB_IMM, CMP_IMM, SUBS_IMM],
    [SUB_EXT, CMP_EXT, SUBS_EXT],
    [AND, TST, ANDS],
    [AND_IMM, TST_IMM, ANDS_IMM],
];

/// What is in the flags at the end of the block so far.
pub(super) struct FlagState {
    pub comparison: Option<Inst>,
    /// Where that is, if it is in this block and has no result.
    pub index: Option<usize>,
}

fn is_alike(code: &Function, first: &Inst, second: &Inst) -> bool {
    first.modifiers == second.modifiers && code.uses(first) == code.uses(second)
}

/// One instruction for the two.
#[inline]
fn fused(code: &Function, arithmetic: &Inst, comparison: &Inst) -> Option<Inst> {
    let forms = is_alike(code, arithmetic, comparison).then_some(FORMS)?.map(|row| row.map(Op::Machine));
    let [.., both] = forms.into_iter().find(|row| row[..2] == [arithmetic.opcode, comparison.opcode])?;
    Some(Inst { opcode: both, ..*arithmetic })
}

fn touches_flags(inst: &Inst) -> bool {
    match inst.opcode {
        Op::Machine(opcode) => opcode.is(Flags::SETS_FLAGS | Flags::READS_FLAGS),
        opcode => opcode != Op::Copy,
    }
}

impl FlagState {
    /// Whether one of `insts` does, or has been changed to do, the work of the instruction that would come next.
    #[inline]
    pub fn absorbs(&mut self, code: &Function, inst: &Inst, insts: &mut [Inst]) -> bool {
        match inst.opcode {
            Op::Machine(opcode) if !opcode.is(Flags::SETS_FLAGS) => {
                let (Some(earlier), Some(index)) = (&self.comparison, self.index) else { return false };
                fused(code, inst, earlier).map(|both| (insts[index], self.index) = (both, None)).is_some()
            }
            Op::Machine(opcode) if inst.defs == 0 && !opcode.is(Flags::READS_FLAGS) => {
                if self.comparison.is_some_and(|old| old.opcode == inst.opcode && is_alike(code, &old, inst)) {
                    return true;
                }
                let mut window = insts.iter_mut().rev().take(WINDOW).take_while(|earlier| !touches_flags(earlier));
                let is_fused = window.any(|earlier| fused(code, earlier, inst).map(|both| *earlier = both).is_some());
                (self.comparison, self.index) = (Some(*inst), (!is_fused).then_some(insts.len()));
                is_fused
            }
            Op::Copy | Op::BranchIf(_) => false,
            _ => {
                self.comparison = None;
                false
            }
        }
    }
}
