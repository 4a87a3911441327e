//! Finds what must stand between instructions that the hardware does not keep apart by itself.
//!
//! Needs: the final order of the instructions, and their waits, which count towards distances.

mod forwarding;
mod matrix;
mod wait_states;

use arrayvec::ArrayVec;
use planish_amdgpu_isa::{Depctr, Family, Inst, Opcode, Role};

use super::code::Code;
use super::waits::Wait;

/// What goes in front of an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Mitigation {
    /// The immediate of an `s_waitcnt_depctr`.
    depctr: u16,
    wait_states: u8,
    spacer: Option<Spacer>,
}

/// A vector instruction that changes nothing.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Spacer {
    NoOp,
    /// Moves the next instruction's first source to itself, where `v_nop` would be dropped too early to count.
    Move,
}

impl Mitigation {
    pub const NONE: Mitigation = Mitigation { depctr: Depctr::NO_WAIT, wait_states: 0, spacer: None };
    /// The most wait states of one `s_nop`.
    const LONGEST_NO_OP: u8 = 16;

    pub fn instructions(self, next: &Inst) -> ArrayVec<Inst, 4> {
        let mut list = ArrayVec::new();
        for done in (0..self.wait_states).step_by(Self::LONGEST_NO_OP.into()) {
            let count = (self.wait_states - done).min(Self::LONGEST_NO_OP);
            list.push(Inst::with_simm16(Opcode::S_NOP, u16::from(count) - 1));
        }
        if self.depctr != Depctr::NO_WAIT {
            list.push(Inst::with_simm16(Opcode::S_WAITCNT_DEPCTR, self.depctr));
        }
        let spacer = self.spacer.map(|spacer| match spacer {
            Spacer::NoOp => Inst::new(Opcode::V_NOP, &[]),
            Spacer::Move => Inst::new(Opcode::V_MOV_B32, &[next.operand(Role::Src0); 2]),
        });
        list.extend(spacer.map(|inst| Inst { short: true, ..inst }));
        list
    }
}

pub fn find(code: &Code, is_called: bool, waits: &[Wait], mitigations: &mut Vec<Mitigation>) {
    match code.gpu.family() {
        Family::Gfx9 | Family::Gfx10 => wait_states::find(code, waits, mitigations),
        Family::Gfx11 | Family::Gfx12 => forwarding::find(code, is_called, mitigations),
    }
}
