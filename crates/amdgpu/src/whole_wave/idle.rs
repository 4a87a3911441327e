//! Keeps values whose idle lanes are read: by `v_readlane`, a matrix instruction, or a permutation that asks for them.
//!
//! If the reader has fewer active lanes than the value was made for, it reads a copy that was taken while they were
//! all there.

use cranelift_entity::SecondaryMap;
use planish_amdgpu_isa::{Flags, Opcode};
use planish_ir::Block;
use planish_machine::{Operand, VReg, tuples};
use planish_opt::Shape;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::flow::uniformity::Uniformity;
use crate::mir::{self, Op, VGPR, WAVE};

/// How many of an instruction's first sources are read from any lane.
fn idle_sources(inst: &mir::Inst) -> usize {
    use Opcode::*;
    match inst.opcode {
        Op::Machine(opcode) if opcode.is(Flags::MATRIX) => 2,
        Op::Machine(V_READLANE_B32) => 1,
        Op::Machine(V_PERMLANE16_B32 | V_PERMLANEX16_B32 | V_PERMLANE16_VAR_B32 | V_PERMLANEX16_VAR_B32) => {
            (inst.modifiers.op_sel() & 1).into()
        }
        Op::Machine(DS_BPERMUTE_FI_B32) => 2,
        _ => 0,
    }
}

pub fn keep(func: &mut mir::Function, shape: &Shape, uniformity: &Uniformity) {
    let forks = super::last_forks(func, shape, uniformity);
    let has_reader = |block: Block| func.blocks[block].insts.iter().any(|inst| idle_sources(inst) > 0);
    let forked = func.blocks.keys().filter_map(|block| Some((block, forks[block]?)));
    let narrowed: Vec<_> = forked.filter(|&(block, _)| has_reader(block)).collect();
    if narrowed.is_empty() {
        return;
    }
    let mut homes = SecondaryMap::<VReg, Option<Block>>::new();
    for (block, data) in func.blocks.iter() {
        let defs = data.params.iter().chain(data.insts.iter().flat_map(|inst| func.defs(inst)));
        defs.filter_map(|def| def.vreg()).for_each(|vreg| homes[vreg] = Some(block));
    }

    let mut copies = FxHashMap::<(Operand, Block), Operand>::default();
    for (block, fork) in narrowed {
        for index in 0..func.blocks[block].insts.len() {
            let inst = func.blocks[block].insts[index];
            let lengths: SmallVec<[usize; 2]> =
                tuples(func.uses(&inst)).take(idle_sources(&inst)).map(<[_]>::len).collect();
            let mut start = inst.use_range().start;
            for length in lengths {
                let range = start..start + length;
                start = range.end;
                let members = func.operands[range.clone()].iter().filter(|member| member.is_register_of(VGPR));
                let Some(home) = members.filter_map(|member| homes[member.vreg()?]).max().filter(|&home| home <= fork)
                else {
                    continue;
                };
                let Some(place) = widest_dominator(block, home, shape, uniformity) else { continue };
                for at in range {
                    let member = func.operands[at];
                    let copy = *copies
                        .entry((member.plain(), place))
                        .or_insert_with(|| copy_at_end(func, place, member.plain()));
                    func.operands[at] = copy.with(member.flags);
                }
            }
        }
    }
    func.properties.uses_wave_bank |= !copies.is_empty();
}

/// The first block on the way from `home` to `reader` that the wave cannot come back to before it has read.
fn widest_dominator(reader: Block, home: Block, shape: &Shape, uniformity: &Uniformity) -> Option<Block> {
    let upwards = shape.dominators.above(reader).skip(1);
    let is_stable = |&block: &Block| uniformity.divergent_latch(block).is_none_or(|last| reader <= last);
    upwards.take_while(|&block| block >= home).filter(is_stable).last()
}

fn copy_at_end(func: &mut mir::Function, block: Block, source: Operand) -> Operand {
    if source.vreg().is_none() {
        return Operand::undefined(WAVE);
    }
    let copy = func.new_register(WAVE);
    let inst = func.new_copy(&[(copy, source)], planish_ir::Position::NONE);
    let data = &mut func.blocks[block];
    data.insts.insert(data.insts.len() - usize::from(data.has_terminator()), inst);
    copy
}
