//! How many vector registers are live at each instruction, and which where they are most.

use planish_ir::Result;
use planish_machine::live_ranges;

use super::{Origins, Remarks};
use crate::mir::{AGPR, Function, VGPR, WAVE};

impl Remarks {
    pub(crate) fn note_pressure(&mut self, func: &Function, origins: &Origins) -> Result<()> {
        let ranges = [live_ranges(func, VGPR)?, live_ranges(func, AGPR)?, live_ranges(func, WAVE)?].concat();
        let mut changes = vec![0; func.insts().count() + 1];
        for (_, insts) in &ranges {
            changes[insts.start] += 1;
            changes[insts.end] -= 1;
        }
        let counts = changes.iter().scan(0u32, |live, &change| {
            *live = live.wrapping_add_signed(change);
            Some(*live)
        });
        self.pressure = func.insts().map(|inst| inst.position).zip(counts).collect();
        let peak = (0..self.pressure.len()).max_by_key(|&index| self.pressure[index].1).unwrap_or(0);
        let live = ranges.iter().filter(|(_, insts)| insts.contains(&peak));
        self.peak = (peak, live.map(|&(value, _)| origins.get(value)).collect());
        Ok(())
    }
}
