//! The code that stands before a kernel whose arguments are preloaded.
//!
//! Firmware that preloads enters [`LENGTH`] bytes in. Older firmware enters at the start, where the kernel loads the same
//! SGPRs itself.

use planish_amdgpu_isa::Opcode::*;
use planish_amdgpu_isa::{Inst, Modifiers, Operand};

use super::Input;
use crate::inputs::Inputs;

pub const LENGTH: u32 = 256;

/// The instructions, without the no-ops that make up the length. Empty if nothing is preloaded.
pub fn fallback(input: Input) -> Vec<Inst> {
    let preloaded @ 1.. = input.func.properties.preloaded else { return Vec::new() };
    let (gpu, inputs, mut insts, mut done) = (input.subtarget.gpu, input.module_info.usage.inputs, Vec::new(), 0);
    let (segment, first) = (inputs.locate(gpu, Inputs::KERNARG_POINTER).register, inputs.user_sgprs(gpu));
    let widths = [(4, S_LOAD_B128), (2, S_LOAD_B64), (1, S_LOAD_B32)];
    while let Some((words, opcode)) =
        widths.into_iter().find(|&(words, _)| done + words <= preloaded && (first + done) % words == 0)
    {
        let load = Inst::new(opcode, &[Operand::Sgpr(first + done), segment, Operand::None]);
        insts.push(load.with_modifiers(Modifiers::NONE.with_offset(4 * i32::from(done))));
        done += words;
    }
    insts.push(Inst::with_simm16(S_WAITCNT, 0));
    let end = insts.iter().map(|inst| inst.size(gpu)).sum::<u32>() + 4;
    insts.push(Inst::with_simm16(S_BRANCH, ((LENGTH - end) / 4) as u16));
    insts
}

pub fn encode(input: Input, bytes: &mut Vec<u8>) {
    fallback(input).iter().for_each(|inst| inst.encode(input.subtarget.gpu, bytes));
    while !bytes.len().is_multiple_of(LENGTH as usize) {
        Inst::new(S_NOP, &[]).encode(input.subtarget.gpu, bytes);
    }
}
