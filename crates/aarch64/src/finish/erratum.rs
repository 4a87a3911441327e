//! Cortex-A53's erratum 835769: a 64-bit multiply-add that directly follows a load, store or prefetch may give a wrong
//! result. A `nop` parts them, also where one block falls into the next.
//!
//! Needs: the final order of the blocks. Inline assembly is left as it is written.

use planish_aarch64_isa::{Inst, Opcode};

use super::code::{Code, Exit, Line, Note, Role};
use crate::mir::ZERO;

/// Bits 27 and 25 pick out the whole group of loads and stores.
fn is_access(line: &Line) -> bool {
    line.inst.encode() & 0x0a00_0000 == 0x0800_0000
}

/// One of the 64-bit group with three sources. A plain or high product has the zero register as its addend.
fn is_multiply_add(line: &Line) -> bool {
    let word = line.inst.encode();
    line.role == Role::Plain && word >> 24 == 0x9b && word >> 10 & 0x1f != ZERO.into()
}

pub fn run(code: &mut Code) {
    let mut follows_access = false;
    for index in 0..code.order.len() {
        let (block, start) = (code.order[index], code.lines.len());
        for at in code.blocks[block].lines.clone() {
            let line = code.lines[at];
            let may_vanish = matches!(code.note_of(&line), Some(Note::Align(_)));
            if !may_vanish && std::mem::replace(&mut follows_access, is_access(&line)) && is_multiply_add(&line) {
                code.position = line.position;
                code.push(Inst::bare(Opcode::NOP));
            }
            code.lines.push(line);
        }
        code.blocks[block].lines = start..code.lines.len();
        follows_access &= matches!(code.blocks[block].exit, Exit::Goto(to) if code.order.get(index + 1) == Some(&to));
    }
}
