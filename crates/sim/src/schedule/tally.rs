//! What some groups have done.

use crate::Fault;
use crate::check::Sinks;
use crate::program::Program;
use crate::rules::Violation;

#[derive(Default)]
pub struct Tally {
    pub waves: u64,
    pub instructions: u64,
    /// Instructions of any kind.
    pub steps: u64,
    /// The first few for each rule, each at an instruction of its own.
    pub warnings: Vec<Fault>,
    pub sinks: Sinks,
    /// Whether a wave has used an atomic or a coherent access, through which groups can depend on one another.
    pub has_communicated: bool,
}

impl Tally {
    const WARNINGS_FOR_RULE: usize = 3;

    /// `offset` is that of the instruction in the image.
    fn has_room(&self, rule: Option<crate::Rule>, offset: u64) -> bool {
        let mut alike = self.warnings.iter().filter(|known| known.name == rule);
        alike.clone().count() < Self::WARNINGS_FOR_RULE && alike.all(|known| known.instruction.address != offset)
    }

    pub fn warn(&mut self, program: &Program, group: [u32; 3], wave: u32, address: u64, violation: Violation) {
        if self.has_room(violation.name, address - program.text.base) {
            self.warnings.push(program.fault(group, wave, address, violation));
        }
    }

    pub fn add(&mut self, later: Self) {
        self.waves += later.waves;
        self.instructions += later.instructions;
        self.steps += later.steps;
        for warning in later.warnings {
            if self.has_room(warning.name, warning.instruction.address) {
                self.warnings.push(warning);
            }
        }
        later.sinks.list.into_iter().for_each(|sink| self.sinks.add(sink));
    }
}
