//! The parameters and results of a shader. Those marked `inreg`, and integer results, take SGPRs from `s0` on; the
//! others take VGPRs from `v0` on, whether they are used or not.

use planish_amdgpu_isa::Opcode;
use planish_ir::{ParamFlags, Result, Value};
use planish_machine::Bank;

use super::Selector;
use super::source::Src;
use super::values::Units;
use crate::mir::{Op, SGPR, VGPR};

impl Selector<'_> {
    pub fn enter_shader(&mut self) -> Result<()> {
        let usage = self.module_info.usage;
        if usage.has_calls() || !usage.inputs.is_empty() {
            return Err(self.unsupported("a shader that makes a call or reads a kernel's inputs"));
        }
        let (mut defs, mut next, mut received) = (Vec::new(), [0; 2], Vec::new());
        for (value, param) in self.func.params().zip(&self.subtarget.prototype.params) {
            let bank = if param.attributes.flags.contains(ParamFlags::IN_REGISTER) { SGPR } else { VGPR };
            let mut words = Units::new();
            for _ in 0..self.abi_words(self.func[value].ty) {
                let unit = self.next_unit(bank, &mut next)?;
                words.push(self.receive(&mut defs, bank, unit, 1).low);
            }
            received.push((value, words));
        }
        self.emit_tuples(Op::Entry, &defs, &[]);
        received.iter().for_each(|(value, words)| self.define_from_words(*value, words));
        Ok(())
    }

    /// With results, the code that the driver puts after the shader's takes over.
    pub fn leave_shader(&mut self, value: Value) -> Result<()> {
        let (mut uses, mut next) = (Vec::new(), [0; 2]);
        for &arg in self.func.args(value) {
            let mut words = self.words_of_argument(arg, self.subtarget.prototype.result.attributes.flags).into_iter();
            for member in self.members(self.func[arg].ty) {
                let bank = if member.is_float() { VGPR } else { SGPR };
                for word in words.by_ref().take(self.abi_words(member)) {
                    let unit = self.next_unit(bank, &mut next)?;
                    uses.push(self.pinned(bank, Src::word(word), unit));
                }
            }
        }
        if uses.is_empty() {
            self.emit_control(Opcode::S_ENDPGM, 0);
        } else {
            self.emit_tuples(Op::Return, &[], &uses);
        }
        Ok(())
    }

    fn next_unit(&self, bank: Bank, next: &mut [u16; 2]) -> Result<u16> {
        /// Hardware and the driver's code pass no more.
        const MOST: [u16; 2] = [44, 136];
        let index = usize::from(bank == VGPR);
        next[index] += 1;
        if next[index] > MOST[index] {
            Err(self.unsupported("a shader with this many parameters or results"))
        } else {
            Ok(next[index] - 1)
        }
    }
}
