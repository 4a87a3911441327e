//! Says of each virtual register which instruction of the input made its value, and what for.

use planish_amdgpu_isa::{Flags, Format, Role};
use planish_machine::{Operand, OperandKind, tuples};

use super::{Origin, Purpose};
use crate::mir::{Function, Inst, Op};

#[derive(Default)]
pub struct Origins(Vec<Option<Origin>>);

fn purpose(inst: &Inst) -> Purpose {
    let Some(opcode) = inst.opcode.machine() else {
        return if inst.opcode == Op::Entry { Purpose::Input } else { Purpose::Computed };
    };
    match opcode.format() {
        _ if opcode.is(Flags::MATRIX) => Purpose::Accumulator,
        Format::Ds => Purpose::FromLds,
        Format::Smem | Format::Flat | Format::Global | Format::Scratch => Purpose::Loaded,
        Format::Mubuf | Format::Mtbuf | Format::Image => Purpose::Loaded,
        Format::Vopc => Purpose::LaneMask,
        _ => Purpose::Computed,
    }
}

impl Origins {
    /// The function must be in SSA form.
    pub fn of(func: &Function) -> Self {
        let mut origins = Origins(vec![None; func.registers.len()]);
        // A loop's parameter takes after the value that comes round, which only a second walk has seen. Copies of the
        // parameter need a third.
        for _ in 0..3 {
            for (block, data) in func.blocks.iter() {
                let is_header = data.preds.iter().any(|&pred| pred >= block);
                for (index, &param) in data.params.iter().enumerate() {
                    let arrival = |&pred: &_| Some((pred, origins.find(func.blocks[pred].args[index])?));
                    let incoming = data.preds.iter().filter_map(arrival);
                    let latest = incoming.max_by_key(|&(pred, origin)| (origin.purpose != Purpose::Constant, pred));
                    let origin = latest.map(|(_, origin)| origin).unwrap_or_default();
                    origins.set(param, Origin { is_carried: origin.is_carried || is_header, ..origin });
                }
                data.insts.iter().for_each(|inst| origins.define(func, inst));
            }
            func.insts().for_each(|inst| origins.mark_addresses(func, inst));
        }
        origins
    }

    /// Registers that later passes made hold masks, if they are scalar.
    pub fn get(&self, operand: Operand) -> Origin {
        let purpose = if operand.bank() == crate::mir::SGPR { Purpose::LaneMask } else { Purpose::Computed };
        self.find(operand).unwrap_or(Origin { purpose, ..Origin::default() })
    }

    fn find(&self, operand: Operand) -> Option<Origin> {
        matches!(operand.kind(), OperandKind::Register | OperandKind::Slot).then(|| *self.0.get(operand.index())?)?
    }

    fn set(&mut self, operand: Operand, origin: Origin) {
        if operand.vreg().is_some() {
            self.0[operand.index()] = Some(origin);
        }
    }

    fn define(&mut self, func: &Function, inst: &Inst) {
        let own = Origin { position: inst.position, purpose: purpose(inst), is_carried: false };
        for (index, &def) in func.defs(inst).iter().enumerate() {
            let source = (inst.opcode == Op::Copy).then(|| func.uses(inst)[index]);
            let constant = Origin { purpose: Purpose::Constant, ..own };
            self.set(def, source.map_or(own, |source| self.find(source).unwrap_or(constant)));
        }
    }

    fn mark_addresses(&mut self, func: &Function, inst: &Inst) {
        let Some(opcode) = inst.opcode.machine() else { return };
        for (info, tuple) in opcode.operands()[opcode.defs()..].iter().zip(tuples(func.uses(inst))) {
            if matches!(info.role, Role::Vaddr | Role::Saddr | Role::Sbase | Role::Srsrc | Role::Soffset) {
                for &operand in tuple {
                    self.set(operand, Origin { purpose: Purpose::Address, ..self.get(operand) });
                }
            }
        }
    }
}
