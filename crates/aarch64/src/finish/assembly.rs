//! Inline assembly, now that its registers are known.

use planish_aarch64_isa::{self as isa, Opcode, Size};
use planish_ir::{Error, Result};

use super::code::{Note, Role};
use super::lower::Lowering;
use crate::assembly::assemble_inline;
use crate::mir::Inst;

impl Lowering<'_> {
    pub(super) fn assembly(&mut self, number: u32, inst: &Inst) -> Result<()> {
        let text = self.info.statements[number as usize].text(self.func.defs(inst), self.func.uses(inst));
        let unit = text.and_then(|text| assemble_inline(&text, self.prelude).map_err(|error| error.quoting()));
        let mut unit = unit.map_err(|fault| Error::new(inst.position, format!("in inline assembly: {fault}")))?;
        if !(unit.names.assumed.is_empty() && unit.names.assigned.is_empty()) {
            self.code.shared_names.push((inst.position, std::mem::take(&mut unit.names)));
        }
        self.code.warnings.extend(unit.warnings.drain(..).map(|warning| (inst.position, warning.message)));
        let is_self_contained =
            unit.sections.len() == 1 && unit.symbols.is_empty() && unit.sections[0].relocations.is_empty();
        let (own, code) = (&mut unit.sections[0], &mut *self.code);
        // A statement that the object must find has at least one word.
        if own.bytes.is_empty() && !is_self_contained {
            own.bytes.extend(isa::Inst::new(Opcode::NOP, Size::X, &[]).encode().to_le_bytes());
        }
        own.bytes.resize(own.bytes.len().next_multiple_of(4), 0);
        // No access may pass even an empty statement.
        if let Some(last) = code.lines.last_mut().filter(|last| last.role != Role::Call) {
            last.role = Role::Fixed;
        }
        if own.align > 4 {
            code.push(isa::Inst::new(Opcode::NOP, Size::X, &[]));
            code.note(Note::Align(own.align));
            code.align = code.align.max(own.align);
        }
        for (&word, offset) in own.bytes.as_chunks().0.iter().zip((0..).step_by(4)) {
            let data = isa::Inst { opcode: Opcode::WORD, size: Size::X, operands: u32::from_le_bytes(word) };
            code.push(own.inst_at(offset).map_or(data, |written| written.inst));
            if !is_self_contained {
                code.note(Note::Assembled { unit: code.units.len() as u32, offset });
            }
        }
        code.units.extend((!is_self_contained).then_some(unit));
        Ok(())
    }
}
