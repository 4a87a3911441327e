//! Values that must be intact in all lanes, and instructions that ignore EXEC.
//!
//! VGPRs are allocated lane by lane, so one register may hold different values for the lanes on the two sides of a
//! branch. That breaks down where an instruction reads or writes lanes that are not active. Such values get a bank of
//! their own, [`WAVE`], which is allocated on the wave's graph from the VGPRs that are left. Whatever defines one of
//! them runs with all lanes on, so a function that is called saves and restores all their lanes.
//!
//! | Step | When | Does |
//! |---|---|---|
//! | [`strict::expand`] | Before scheduling | Recomputes the argument of `strict.wwm` in that bank |
//! | [`idle::keep`] | Before VGPRs are allocated | Copies to it what will be read from idle lanes |
//! | [`parked::protect`] | After that | Sends through it a result that would land on waiting lanes' values |
//! | [`quads::run`] | After that too | Enables the helper lanes that derivatives need |
//! | [`enable_lanes`] | Once it is allocated | Switches EXEC, and makes its registers plain VGPRs |

pub mod idle;
pub mod parked;
pub mod quads;
pub mod strict;

use cranelift_entity::SecondaryMap;
use planish_amdgpu_isa::{Flags, Format, Gpu};
use planish_ir::Block;
use planish_machine::{Operand, OperandKind};
use planish_opt::Shape;

use crate::flow::masks::{ALL_LANES, MaskWriter};
use crate::flow::uniformity::Uniformity;
use crate::mir::{self, EXEC, MaskOp, Op, VGPR, WAVE};

/// For each block, the last block before it whose lanes may not all be active in it.
pub fn last_forks(func: &mir::Function, shape: &Shape, uniformity: &Uniformity) -> SecondaryMap<Block, Option<Block>> {
    let mut forks = SecondaryMap::new();
    // Each with the last block in which its lanes may be apart.
    let mut open: Vec<(Block, Option<Block>)> = Vec::new();
    for (block, data) in func.blocks.iter() {
        while open.pop_if(|(_, end)| end.is_some_and(|end| end <= block)).is_some() {}
        forks[block] = open.last().map(|&(fork, _)| fork);
        let entered = data.succs.first().filter(|&&next| next > block).and_then(|&next| shape.loops.headed_by(next));
        if let Some(id) = entered.filter(|&id| uniformity.loop_diverges(id)) {
            open.push((block, shape.post_dominator(shape.latch(id))));
        } else if uniformity.branch_diverges(block) {
            open.push((block, shape.post_dominator(block)));
        }
    }
    forks
}

/// The same operand in another bank.
fn moved_to(bank: planish_machine::Bank, operand: Operand) -> Operand {
    Operand::new(operand.kind(), bank, operand.payload).at(operand.unit).with(operand.flags)
}

/// Needs: the bank is allocated, and SGPRs are not yet.
pub fn enable_lanes(func: &mut mir::Function, gpu: Gpu) {
    let is_wave = |operand: &Operand| operand.takes_unit_of(WAVE);
    for block in func.blocks.keys() {
        let mut saved = None;
        for inst in std::mem::take(&mut func.blocks[block].insts).into_iter().map(Some).chain([None]) {
            let needs_all = inst.as_ref().is_some_and(|inst| {
                let is_compare = matches!(inst.opcode, Op::Machine(opcode) if opcode.format() == Format::Vopc);
                !inst.opcode.is(Flags::IGNORES_EXEC)
                    && if is_compare { func.uses(inst) } else { func.defs(inst) }.iter().any(is_wave)
            });
            // Only moves, which leave SCC alone.
            let mut writer = MaskWriter { func, gpu, block };
            if needs_all && saved.is_none() {
                saved = Some(writer.compute(MaskOp::Move, &[EXEC]));
                writer.set_exec(MaskOp::Move, &[ALL_LANES]);
            } else if let Some(lanes) = saved.take_if(|_| !needs_all) {
                writer.set_exec(MaskOp::Move, &[lanes]);
            }
            func.blocks[block].insts.extend(inst);
        }
    }
    let has_bank = |operand: &&mut Operand| matches!(operand.kind(), OperandKind::Register | OperandKind::Undefined);
    for operand in func.operands.iter_mut().filter(has_bank).filter(|operand| operand.bank() == WAVE) {
        *operand = moved_to(VGPR, *operand);
    }
}
