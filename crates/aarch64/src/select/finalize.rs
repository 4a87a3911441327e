//! The forward walk after selection. It puts registers in place of placeholders, and on the way applies
//! [`constants`](super::constants), [`extend`](super::extend) and [`flags`](super::flags).

use std::ops::Range;

use cranelift_entity::EntityRef;
use planish_machine::{Operand, OperandKind};

use super::Selector;
use super::emit::Placeholder;
use super::flags::FlagState;
use super::prepass::Lowered;
use crate::mir::Op;

impl Selector<'_> {
    pub(super) fn finalize(&mut self) {
        self.tables.replacements.resize(self.code.registers.len(), Operand::ABSENT);
        if self.subtarget.optimize {
            self.solve_phis();
        }
        let mut end = self.tables.selected.len();
        for (&block, index) in self.flow.order.iter().zip((0..self.flow.order.len()).rev()) {
            let start = self.tables.starts[index] as usize;
            self.block = block;
            self.finalize_block(start..end);
            end = start;
        }
    }

    /// The register, constant or undefined use that an operand comes down to.
    #[inline]
    pub(super) fn resolve(&mut self, operand: Operand) -> Operand {
        let mut found = operand;
        while let Some(Placeholder::Value(value)) = Placeholder::of(found) {
            let node = &self.func[value];
            found = match self.state(value).result {
                Lowered::Operand(result) => result,
                _ if let Lowered::Members(first) = self.state(node.arg(0)).result => {
                    self.tables.members[(first + node.data) as usize]
                }
                _ => unreachable!("what is demanded is selected, or is a member of what is"),
            };
        }
        if let Some(Placeholder::Value(value)) = Placeholder::of(operand) {
            // A long chain of aliases is walked once.
            self.state_mut(value).result = Lowered::Operand(found);
        }
        match self.tables.replacements.get(found.index()) {
            Some(&other) if other != Operand::ABSENT && found.kind() == OperandKind::Register => other,
            _ => found,
        }
    }

    fn finalize_block(&mut self, range: Range<usize>) {
        let number = self.machine_block(self.block);
        let mut insts = std::mem::take(&mut self.code.blocks[number].insts);
        let comparison = match self.code.blocks[number].preds[..] {
            [pred] if self.subtarget.optimize => self.tables.flags_after.get(pred.index()).copied().flatten(),
            _ => None,
        };
        let mut flags = FlagState { comparison, index: None };
        for index in range.rev() {
            let inst = self.tables.selected[index];
            if self.drop_extension(&inst) {
                continue;
            }
            self.position = inst.position;
            for place in inst.use_range() {
                let operand = self.code.operands[place];
                if operand.kind() != OperandKind::Register {
                    continue;
                }
                let mut found = self.resolve(operand).with(operand.flags);
                if let Some(Placeholder::Constant(constant)) = Placeholder::of(found) {
                    found = self.materialize(constant, found, &mut insts).with(operand.flags);
                }
                self.code.operands[place] = found.at(operand.unit);
            }
            if !flags.absorbs(self.code, &inst, &mut insts) {
                self.tables.constants.calls += u32::from(inst.opcode == Op::Call);
                self.refine_active_bits(&inst);
                insts.push(inst);
            }
        }
        for index in 0..self.code.blocks[number].args.len() {
            let arg = self.resolve(self.code.blocks[number].args[index]);
            self.code.blocks[number].args[index] = self.tables.constants.source(arg);
        }
        self.tables.flags_after.push(flags.comparison);
        self.code.blocks[number].insts = insts;
    }
}
