//! Whole-quad mode: the lanes beside a live one run too, so that a derivative can be taken across them.
//!
//! The function starts by enabling them. Whatever has an effect outside its lane runs with the live ones alone, and
//! once nothing needs quads any more, the helpers stop for good.
//!
//! Needs: VGPRs are allocated, and the code is not yet linearised.

use planish_amdgpu_isa::{Flags, Unit};
use planish_ir::Block;
use planish_opt::Shape;

use crate::flow::masks::MaskWriter;
use crate::flow::uniformity::Uniformity;
use crate::mir::{self, EXEC, MaskOp, Op, Qualifier};
use crate::subtarget::Subtarget;

pub fn run(func: &mut mir::Function, subtarget: &Subtarget, shape: &Shape, uniformity: &Uniformity) {
    // Outside a pixel shader a helper has no inputs, so it may not load either.
    let (gpu, may_load) = (subtarget.gpu, subtarget.is_pixel_shader());
    let needs_quads = |inst: &mir::Inst| matches!(inst.opcode, Op::Qualified(_, Qualifier::InQuads));
    let last_in = |(block, data): (Block, &planish_machine::BlockData<_>)| {
        Some((block, data.insts.iter().rposition(needs_quads)?))
    };
    let Some(last) = func.blocks.iter().rev().find_map(last_in) else { return };
    let is_exact = |inst: &mir::Inst| match inst.opcode {
        Op::Machine(opcode) | Op::Qualified(opcode, _) => {
            opcode.is(Flags::STORE | Flags::LDS_DMA) || !may_load && matches!(opcode.unit(), Unit::Vmem | Unit::Flat)
        }
        Op::Assembly => inst.memory.writes != 0,
        opcode => matches!(opcode, Op::Call | Op::ColdCall | Op::Return),
    };
    let forks = super::last_forks(func, shape, uniformity);
    let (mut live, mut ended) = (EXEC, None);
    for block in func.blocks.keys() {
        if ended.is_some_and(|end| shape.dominators.dominates(end, block)) {
            continue;
        }
        let has_all_lanes = forks[block].is_none() && shape.loops.depth(block) == 0;
        let (insts, mut is_over) = (std::mem::take(&mut func.blocks[block].insts), false);
        for (index, inst) in insts.into_iter().enumerate() {
            let (mut writer, mut saved) = (MaskWriter { func, gpu, block }, None);
            if !is_over && is_exact(&inst) {
                if has_all_lanes && (block, index) > last || inst.opcode == Op::Return {
                    writer.set_exec(MaskOp::And, &[EXEC, live]);
                    (is_over, ended) = (true, Some(block));
                } else {
                    saved = Some(writer.compute(MaskOp::AndSaveExec, &[live]));
                }
            }
            writer.func.blocks[block].insts.push(inst);
            if let Some(saved) = saved {
                writer.set_exec(MaskOp::Move, &[saved]);
            } else if inst.opcode == Op::Entry {
                live = writer.compute(MaskOp::Move, &[EXEC]);
                writer.set_exec(MaskOp::WholeQuads, &[EXEC]);
            }
        }
    }
}
