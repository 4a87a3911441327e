//! Whole-wave mode: the argument of `strict.wwm` is computed again, at that point, by all lanes.
//!
//! The computation reaches back through vector arithmetic as far as loads, phis and `set.inactive`, which is where
//! idle lanes get their values. What it leaves unused is dead code.

use cranelift_entity::SecondaryMap;
use planish_amdgpu_isa::{Opcode, Unit};
use planish_ir::Block;
use planish_machine::{Operand, OperandKind, VReg};

use super::moved_to;
use crate::flow::uniformity::Uniformity;
use crate::mir::{self, Op, VGPR, WAVE};

struct Expander<'a> {
    func: &'a mut mir::Function,
    uniformity: &'a Uniformity,
    /// The instructions that could be run again.
    definitions: SecondaryMap<VReg, Option<(Block, mir::Inst)>>,
    /// What all lanes have computed in place of a register, and in which block.
    twins: SecondaryMap<VReg, Option<(Block, Operand)>>,
    block: Block,
}

/// Removes `Op::WholeWave` and `Op::SetInactive`.
pub fn expand(func: &mut mir::Function, uniformity: &Uniformity) {
    func.properties.uses_wave_bank = true;
    let mut expander = Expander {
        func,
        uniformity,
        definitions: SecondaryMap::new(),
        twins: SecondaryMap::new(),
        block: Block::ENTRY,
    };
    for block in expander.func.blocks.keys() {
        expander.block = block;
        for inst in std::mem::take(&mut expander.func.blocks[block].insts) {
            expander.visit(inst);
        }
    }
}

impl Expander<'_> {
    fn visit(&mut self, mut inst: mir::Inst) {
        let is_repeatable = match inst.opcode {
            Op::Machine(Opcode::V_READFIRSTLANE_B32) => false,
            Op::Assembly => inst.memory == Default::default(),
            Op::Machine(opcode) | Op::Qualified(opcode, _) => {
                matches!(opcode.unit(), Unit::Valu | Unit::Lds) && inst.memory == Default::default()
            }
            Op::Copy | Op::SetInactive => self.func.defs(&inst).iter().all(|def| def.is_register_of(VGPR)),
            _ => false,
        };
        if is_repeatable {
            self.func
                .defs(&inst)
                .iter()
                .filter_map(|def| def.vreg())
                .for_each(|vreg| self.definitions[vreg] = Some((self.block, inst)));
        }
        if let Op::WholeWave | Op::SetInactive = inst.opcode {
            let (result, uses) = (self.func.defs(&inst)[0], self.func.uses(&inst));
            let source = if inst.opcode == Op::SetInactive { uses[1] } else { self.recompute(uses[0]) };
            inst = self.func.new_copy(&[(result, source)], inst.position);
        }
        self.func.blocks[self.block].insts.push(inst);
    }

    fn twin(&self, operand: Operand) -> Option<Operand> {
        self.twins[operand.vreg()?].filter(|twin| twin.0 == self.block).map(|twin| twin.1)
    }

    /// The instruction to repeat for an operand, unless that is done or cannot be.
    fn missing(&self, operand: Operand) -> Option<mir::Inst> {
        let (home, inst) = self.definitions[operand.vreg()?].filter(|_| self.twin(operand).is_none())?;
        self.uniformity.divergent_latch(home).is_none_or(|last| self.block <= last).then_some(inst)
    }

    fn recompute(&mut self, root: Operand) -> Operand {
        let mut stack = vec![root];
        while let Some(&operand) = stack.last() {
            let Some(inst) = self.missing(operand) else {
                stack.pop();
                continue;
            };
            let sources = &self.func.uses(&inst)[..if inst.opcode == Op::SetInactive { 1 } else { inst.uses.into() }];
            match sources.iter().find(|&&source| self.missing(source).is_some()) {
                Some(&source) => stack.push(source),
                None => self.repeat(inst),
            }
        }
        self.twin(root).unwrap_or(root)
    }

    fn repeat(&mut self, inst: mir::Inst) {
        let (mut defs, mut uses) = (self.func.defs(&inst).to_vec(), self.func.uses(&inst).to_vec());
        for (index, source) in uses.iter_mut().enumerate() {
            let twin = match self.twin(*source).filter(|_| inst.opcode != Op::SetInactive || index == 0) {
                Some(twin) => twin,
                // Tuples and ties are within one bank.
                None if source.is_register_of(VGPR) => self.copy(source.plain(), inst),
                None if source.kind() == OperandKind::Undefined && source.bank() == VGPR => moved_to(WAVE, *source),
                None => *source,
            };
            *source = twin.at(source.unit).with(source.flags);
        }
        for def in &mut defs {
            let twin = self.func.new_register(if def.bank() == VGPR { WAVE } else { def.bank() });
            def.vreg().into_iter().for_each(|vreg| self.twins[vreg] = Some((self.block, twin)));
            *def = twin.with(def.flags);
        }
        let opcode = if inst.opcode == Op::SetInactive { Op::Machine(Opcode::V_CNDMASK_B32) } else { inst.opcode };
        let twin = mir::Inst { modifiers: inst.modifiers, ..self.func.new_inst(opcode, &defs, &uses, inst.position) };
        self.func.blocks[self.block].insts.push(twin);
    }

    fn copy(&mut self, source: Operand, user: mir::Inst) -> Operand {
        let copy = self.func.new_register(WAVE);
        let inst = self.func.new_copy(&[(copy, source)], user.position);
        self.func.blocks[self.block].insts.push(inst);
        copy
    }
}
