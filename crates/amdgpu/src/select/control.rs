//! Phis and terminators. Phis become block parameters, and a divergent branch is left for linearisation.

use planish_amdgpu_isa::{Feature, Opcode};
use planish_ir::{Block, Node, Op, Result, Type, Value};
use planish_machine::Bank;

use super::Selector;
use super::values::Units;
use crate::mir::{self, SGPR, VGPR};

impl Selector<'_> {
    fn phi_bank(&self, phi: Value) -> Bank {
        let ty = self.func[phi].ty;
        if ty == Type::I1 || self.is_scalar(phi) && !ty.is_compound() { SGPR } else { VGPR }
    }

    pub fn phi(&mut self, value: Value, node: &Node) -> Units {
        let count = self.members(node.ty).into_iter().map(|member| self.unit_count(member)).sum();
        let params = self.fresh_units(self.phi_bank(value), count);
        self.out.blocks[self.block].params.extend(&params);
        if node.ty.is_vector() && self.gpu.has(Feature::PackedF32) {
            self.pairs.note(&params);
        } else if node.ty == Type::I1 {
            self.out.properties.mask_params.extend(params[0].vreg());
        }
        params
    }

    pub fn terminator(&mut self, value: Value, node: &Node) -> Result<()> {
        let succs = &self.func.blocks[self.block].succs;
        match node.op {
            Op::Jump => {
                if !self.has_args_already(self.block) {
                    self.pass_args(self.block);
                }
                self.out.add_edge(self.block, succs[0].block);
            }
            Op::Branch => self.branch(node.arg(0), [succs[0].block, succs[1].block]),
            _ => self.leave(value)?,
        }
        Ok(())
    }

    fn branch(&mut self, condition: Value, mut sides: [Block; 2]) {
        for side in sides {
            if self.has_args_already(side) {
                self.pass_args(side);
            }
        }
        let (condition, is_negated) = self.plain_condition(condition);
        if is_negated {
            sides.reverse();
        }
        if self.analyses.uniformity.branch_diverges(self.block) {
            let mask = self.src(condition);
            self.emit(mir::Op::LaneBranch, &[], &[&Units::from(mask)]);
        } else {
            self.set_scc(condition);
            self.emit_control(Opcode::S_CBRANCH_SCC1, 0);
        }
        sides.into_iter().for_each(|side| self.out.add_edge(self.block, side));
    }

    /// Whether the block only carries a divergent branch's edge forward. Its arguments are then made ahead of the
    /// branch, so that the wave need not stop there.
    fn has_args_already(&self, block: Block) -> bool {
        let data = &self.func.blocks[block];
        let loops = self.analyses.shape.loops;
        match (&data.preds[..], &data.succs[..]) {
            ([pred], [succ]) if data.insts.len() == 1 && succ.block > block => {
                self.analyses.uniformity.branch_diverges(pred.block) && loops.depth(pred.block) == loops.depth(block)
            }
            _ => false,
        }
    }

    /// Makes the arguments of the edge that leaves `source`, here.
    fn pass_args(&mut self, source: Block) {
        let edge = self.func.blocks[source].succs[0];
        let is_early = source != self.block;
        for &phi in self.func.phis(edge.block) {
            let bank = self.phi_bank(phi);
            let (ty, mut units) = (self.func[phi].ty, self.units(self.func.args(phi)[edge.index as usize]));
            if ty.is_compound() {
                units = self.keep_members(ty, &units, mir::mask_units(self.gpu));
            }
            for unit in units {
                let stays_constant = unit.bits().is_some() && (bank == SGPR || !is_early);
                let arg = if stays_constant { unit } else { self.unit_or_copy(bank, unit) };
                self.out.blocks[source].args.push(arg);
            }
        }
    }
}
