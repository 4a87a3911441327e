//! The code with which a kernel starts, and with which a function that is called starts and ends.

use planish_amdgpu_isa::{Family, HwReg, Inst, Modifiers, Opcode, Operand, Special};

use super::code::Code;
use super::copies::{Move, Mover, Place};
use super::frame::{BOUNDARY_SGPRS, Frame};
use crate::abi;
use crate::inputs::Inputs;
use crate::mir::{MaskOp, Pending};

use Opcode::*;

const STACK_POINTER: Operand = Operand::Sgpr(abi::STACK_POINTER);
const FRAME_POINTER: Operand = Operand::Sgpr(abi::FRAME_POINTER);
/// The frame's address while the frame pointer has the caller's value.
const BASE: Operand = Operand::Sgpr(BOUNDARY_SGPRS);

/// `expected` are the inputs as the kernel's code knows them.
pub fn start_kernel(code: &mut Code, frame: &Frame, expected: Inputs) {
    let gpu = code.gpu;
    let mut mover = Mover { code, temporary: frame.temporary, base: None };
    if frame.inputs.contains(Inputs::SCRATCH_BASE) {
        set_up_scratch(&mut mover, frame.inputs);
        // Asking for the base of scratch moved the group ids up.
        for id in (expected & Inputs::GROUPS).iter() {
            mover.emit(S_MOV_B32, &[expected, frame.inputs].map(|inputs| inputs.locate(gpu, id).register));
        }
    }
    if frame.sets_stack_pointer {
        mover.emit_constant(S_MOV_B32, &[STACK_POINTER], frame.bytes << abi::stack_scale(gpu));
    }
}

fn set_up_scratch(mover: &mut Mover, inputs: Inputs) {
    let gpu = mover.code.gpu;
    let halves = |input| match inputs.locate(gpu, input).register {
        Operand::Sgpr(first) => [first, first + 1].map(Operand::Sgpr),
        _ => unreachable!("user inputs are in SGPRs"),
    };
    let mut add_wave_offset = |sum: [Operand; 2], base: [Operand; 2]| {
        mover.emit(S_ADD_U32, &[sum[0], base[0], Operand::Sgpr(inputs.sgprs(gpu) - 1)]);
        mover.emit(S_ADDC_U32, &[sum[1], base[1], Operand::Int(0)]);
    };
    if inputs.contains(Inputs::SCRATCH_DESCRIPTOR) {
        add_wave_offset(halves(Inputs::SCRATCH_DESCRIPTOR), halves(Inputs::SCRATCH_DESCRIPTOR));
    }
    let base = halves(Inputs::SCRATCH_BASE);
    if gpu.family() == Family::Gfx9 {
        return add_wave_offset([Special::FlatScratchLo, Special::FlatScratchHi].map(Operand::Special), base);
    }
    add_wave_offset(base, base);
    for (half, id) in base.into_iter().zip([HwReg::FLAT_SCRATCH_LO, HwReg::FLAT_SCRATCH_HI]) {
        let register = Modifiers::NONE.with_simm16(HwReg { id, offset: 0, width: 32 }.encode());
        mover.code.push(Inst::new(S_SETREG_B32, &[half]).with_modifiers(register));
    }
}

pub fn enter(code: &mut Code, frame: &Frame) {
    // The arguments may still be on their way.
    code.push_drain(Pending::LOADS | Pending::LDS | Pending::SCALAR);
    if !frame.has_frame_pointer {
        return;
    }
    let scale = abi::stack_scale(code.gpu);
    let mut mover = boundary_mover(code);
    shift(&mut mover, S_LSHR_B32, BASE, STACK_POINTER);
    move_all_lanes(&mut mover, frame, save);
    mover.moves(&frame.saved_scalars.iter().chain(&frame.saved_vectors).copied().map(save).collect::<Vec<_>>());
    mover.emit(S_MOV_B32, &[FRAME_POINTER, BASE]);
    if frame.sets_stack_pointer {
        mover.emit_constant(S_ADD_I32, &[STACK_POINTER, STACK_POINTER], frame.bytes << scale);
    }
}

pub fn leave(code: &mut Code, frame: &Frame) {
    if !frame.has_frame_pointer {
        return;
    }
    let mut mover = boundary_mover(code);
    if !frame.saved_vectors.is_empty() || !frame.saved_waves.is_empty() {
        mover.emit(S_MOV_B32, &[BASE, FRAME_POINTER]);
    }
    if frame.sets_stack_pointer {
        shift(&mut mover, S_LSHL_B32, STACK_POINTER, FRAME_POINTER);
    }
    mover.moves(&frame.saved_vectors.iter().chain(&frame.saved_scalars).copied().map(restore).collect::<Vec<_>>());
    move_all_lanes(&mut mover, frame, restore);
}

fn boundary_mover(code: &mut Code) -> Mover<'_> {
    Mover { code, temporary: BOUNDARY_SGPRS + 2, base: Some(BOUNDARY_SGPRS) }
}

/// Converts between the stack pointer's unit and an address.
fn shift(mover: &mut Mover, opcode: Opcode, to: Operand, from: Operand) {
    match abi::stack_scale(mover.code.gpu) {
        0 => mover.emit(S_MOV_B32, &[to, from]),
        scale => mover.emit_constant(opcode, &[to, from], scale),
    }
}

fn save((register, place): (Operand, Place)) -> Move {
    (place, Place::Register(register))
}

fn restore((register, place): (Operand, Place)) -> Move {
    (Place::Register(register), place)
}

fn move_all_lanes(mover: &mut Mover, frame: &Frame, direction: fn((Operand, Place)) -> Move) {
    if frame.saved_waves.is_empty() {
        return;
    }
    let gpu = mover.code.gpu;
    let moves: Vec<_> = frame.saved_waves.iter().copied().map(direction).collect();
    mover.emit(if gpu.is_wave64() { S_OR_SAVEEXEC_B64 } else { S_OR_SAVEEXEC_B32 }, &[Operand::VCC, Operand::Int(-1)]);
    mover.moves(&moves);
    mover.emit(MaskOp::Move.opcode(gpu), &[Operand::EXEC, Operand::VCC]);
}
