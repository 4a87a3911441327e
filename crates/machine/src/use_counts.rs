//! How many operands read each virtual register. A pass that changes the code keeps the counts up to date.

use crate::{Function, Isa, Operand, refill};

#[derive(Default)]
pub struct UseCounts(Vec<u32>);

impl UseCounts {
    pub fn compute<I: Isa>(&mut self, func: &Function<I>) {
        refill(&mut self.0, func.registers.len(), 0);
        func.insts().for_each(|inst| self.add(func.uses(inst), 1));
        func.blocks.values().for_each(|data| self.add(&data.args, 1));
    }

    #[inline]
    pub fn add(&mut self, uses: &[Operand], step: i32) {
        for register in uses.iter().filter(|operand| operand.vreg().is_some()) {
            self.0[register.index()] = self.of(*register).wrapping_add_signed(step);
        }
    }

    #[inline]
    pub fn of(&self, register: Operand) -> u32 {
        self.0[register.index()]
    }
}
