//! Keeps `v_writelane` and matrix instructions, which write lanes that are not active, off what those lanes hold.
//!
//! Needs: VGPRs are allocated, on the lanes' graph.

use cranelift_entity::SecondaryMap;
use planish_amdgpu_isa::Flags;
use planish_ir::Block;
use planish_machine::{Operand, OperandFlags, UnitSet};
use planish_opt::Shape;

use crate::flow::uniformity::Uniformity;
use crate::mir::{self, VGPR, WAVE};

fn units_of(operands: &[Operand]) -> UnitSet {
    operands.iter().filter(|operand| operand.is_register_of(VGPR)).map(|operand| operand.unit).collect()
}

/// A called function must assume that its caller's waiting lanes need every register.
pub fn protect(func: &mut mir::Function, shape: &Shape, uniformity: &Uniformity, is_kernel: bool) {
    let forks = super::last_forks(func, shape, uniformity);
    let writes_all = |func: &mir::Function, inst: &mir::Inst| {
        inst.opcode.is(Flags::IGNORES_EXEC) && func.defs(inst)[0].is_register_of(VGPR)
    };
    let is_exposed = |&block: &Block| {
        (forks[block].is_some() || !is_kernel) && func.blocks[block].insts.iter().any(|inst| writes_all(func, inst))
    };
    let exposed: Vec<Block> = func.blocks.keys().filter(is_exposed).collect();
    if exposed.is_empty() {
        return;
    }
    let (live, mut waits) = (live_units(func), waits(func, shape, uniformity));
    let mut held_until = [Block::ENTRY; UnitSet::CAPACITY];
    for block in exposed {
        while let Some((_, target)) = waits.pop_if(|&mut (start, _)| start < block) {
            live[target]
                .iter()
                .for_each(|unit| held_until[usize::from(unit)] = held_until[usize::from(unit)].max(target));
        }
        for inst in std::mem::take(&mut func.blocks[block].insts) {
            let is_held = |unit: u16| !is_kernel || held_until[usize::from(unit)] > block;
            if writes_all(func, &inst) && units_of(func.defs(&inst)).iter().any(is_held) {
                divert(func, block, inst);
                func.properties.uses_wave_bank = true;
            } else {
                func.blocks[block].insts.push(inst);
            }
        }
    }
}

/// Each block that lanes may wait for, after the block from which on they may. The earliest is last.
fn waits(func: &mir::Function, shape: &Shape, uniformity: &Uniformity) -> Vec<(Block, Block)> {
    let mut waits = Vec::new();
    for (block, data) in func.blocks.iter() {
        // Nobody waits for the side that a uniform branch did not take.
        if data.succs.len() == 1 || uniformity.branch_diverges(block) {
            waits.extend(data.succs.iter().map(|&target| (block, target)));
        }
    }
    for id in shape.loops.all().filter(|&id| uniformity.loop_diverges(id)) {
        let preheader = func.blocks[shape.loops.header(id)].preds.iter().min().copied().unwrap_or(Block::ENTRY);
        waits.extend(shape.exits(id).iter().map(|&exit| (preheader, exit)));
    }
    waits.sort_unstable_by(|a, b| b.cmp(a));
    waits
}

/// The VGPRs whose values are needed at the start of each block.
fn live_units(func: &mir::Function) -> SecondaryMap<Block, UnitSet> {
    let mut live = SecondaryMap::<Block, UnitSet>::with_default(UnitSet::EMPTY);
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for (block, data) in func.blocks.iter().rev() {
            let after = data.succs.iter().fold(UnitSet::EMPTY, |units, &next| units | live[next]);
            let before = data
                .insts
                .iter()
                .rfold(after, |units, inst| (units - units_of(func.defs(inst))) | units_of(func.uses(inst)));
            has_changed |= std::mem::replace(&mut live[block], before) != before;
        }
    }
    live
}

/// Writes the instruction with its result in the other bank, and then a copy of the active lanes.
fn divert(func: &mut mir::Function, block: Block, inst: mir::Inst) {
    let exchange = |func: &mut mir::Function, at: usize| {
        let (old, new) = (func.operands[at], func.new_register(WAVE));
        func.operands[at] = new.with(old.flags);
        (old.plain().at(old.unit), new)
    };
    let tied = inst.use_range().find(|&at| func.operands[at].flags.contains(OperandFlags::TIED));
    let inputs: Vec<_> = (tied.unwrap_or(usize::MAX)..inst.use_range().end)
        .map(|at| exchange(func, at))
        .map(|(old, new)| (new, old))
        .collect();
    let results: Vec<_> = inst.def_range().map(|at| exchange(func, at)).collect();
    let before = (!inputs.is_empty()).then(|| func.new_copy(&inputs, inst.position));
    let after = func.new_copy(&results, inst.position);
    func.blocks[block].insts.extend(before.into_iter().chain([inst, after]));
}
