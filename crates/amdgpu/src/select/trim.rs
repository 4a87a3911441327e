//! Narrows the loads whose first or last words nothing reads. A register that such a word went to could not be used
//! again without a wait for the load.

use planish_amdgpu_isa::{Gpu, Opcode};
use planish_machine::{DeadCode, OperandFlags};

use super::address::Path;
use super::memory::{LOADS, SCALAR_LOADS, column};
use crate::mir::{self, Op};

/// Needs: `dead_code` as it has left the function.
pub fn trim_loads(func: &mut mir::Function, gpu: Gpu, dead_code: &DeadCode) {
    for inst in func.blocks.values_mut().flat_map(|data| &mut data.insts).filter(|inst| inst.defs > 1) {
        let Op::Machine(opcode) = inst.opcode else { continue };
        let defs = &func.operands[inst.def_range()];
        let is_needed = |def: &_| !dead_code.is_dead(*def);
        let (Some(first), Some(last)) = (defs.iter().position(is_needed), defs.iter().rposition(is_needed)) else {
            continue;
        };
        if last + 1 - first == defs.len() || inst.memory.writes != 0 {
            continue;
        }
        let offset = |start: usize| inst.modifiers.offset() + 4 * start as i32;
        let form = |start: usize| {
            let mut narrower = (last + 1 - start..=defs.len() - start).filter(|&words| words < defs.len());
            let (words, new) = narrower.find_map(|words| Some((words, part(gpu, opcode, start, words)?)))?;
            gpu.offset_range(new).contains(&offset(start)).then(|| (start, words, new, offset(start)))
        };
        let Some((start, words, new, offset)) = (0..=first).rev().filter_map(form).min_by_key(|form| form.1) else {
            continue;
        };
        let to = inst.def_range().end - words;
        func.operands.copy_within(inst.def_range().start + start..inst.def_range().start + start + words, to);
        func.operands[to].flags -= OperandFlags::JOINED;
        (inst.opcode, inst.first_operand, inst.defs) = (Op::Machine(new), to as u32, words as u16);
        inst.modifiers = inst.modifiers.with_offset(offset);
    }
}

/// The opcode that loads only so many of a load's words, from `start` on.
fn part(gpu: Gpu, load: Opcode, start: usize, words: usize) -> Option<Opcode> {
    if SCALAR_LOADS.iter().any(|form| form.1 == load) {
        return SCALAR_LOADS.iter().find(|form| form.0 == words && gpu.supports(form.1)).map(|form| form.1);
    }
    let path = LOADS.iter().position(|row| row.contains(&load))?;
    // LDS needs the alignment, and the offset of a buffer is checked against its size, and may be swizzled.
    let is_allowed = (path != Path::Lds as usize || start.is_multiple_of(words.next_power_of_two()))
        && (path != Path::Buffer as usize || start == 0);
    is_allowed.then(|| LOADS[path][column(4 * words as u32, false)])
}
