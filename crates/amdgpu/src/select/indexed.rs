//! A word of a long vector, by a variable index. A uniform index addresses the registers; any other selects among them.

use planish_amdgpu_isa::Opcode;
use planish_ir::{IntPredicate, Node, Op, Value};
use planish_machine::{Bank, Operand, OperandFlags, OperandKind};

use super::Selector;
use super::emit::Alu;
use super::source::Src;
use super::values::Units;
use crate::mir::{self, SGPR, VGPR};

impl Selector<'_> {
    pub fn has_variable_lane(&self, value: Value) -> bool {
        self.func.args(value).last().is_some_and(|&index| self.constant(index).is_none())
    }

    pub fn index(&mut self, value: Value, node: &Node) -> Units {
        let (words, index) = (self.units(node.arg(0)), node.arg(self.func.args(value).len() - 1));
        let new = (node.op == Op::InsertElement).then(|| self.src(node.arg(1)));
        let has_room =
            |bank| words.len() as u32 <= if bank == SGPR { self.budget.sgprs } else { self.budget.vgprs() } / 2;
        let bank = if self.is_scalar(value) && has_room(SGPR) { SGPR } else { VGPR };
        let mut units = match new {
            _ if self.is_uniform(index) && has_room(bank) => self.address_registers(bank, &words, index, new),
            Some(new) => self.replace_word(&words, index, new),
            None => self.pick_word(words, index),
        };
        if self.is_scalar(value) {
            units.iter_mut().for_each(|unit| *unit = self.scalar_src(Src::word(*unit)).low);
        }
        units
    }

    fn address_registers(&mut self, bank: Bank, words: &[Operand], index: Value, new: Option<Src>) -> Units {
        let (last, mut number) = (words.len() as u32 - 1, self.scalar_value(index));
        // An index beyond the vector gives poison, but must not reach other registers.
        if self.known(index).max() > last.into() {
            number = self.alu(Alu::UMIN, number, Src::imm(last));
        }
        let (mut tuple, number) = (self.tuple_in(bank, words), self.src_in(SGPR, number).low);
        let Some(new) = new else {
            let result = self.fresh_units(bank, 1);
            self.emit(mir::Op::ReadIndexed, &[&result], &[&[number], &tuple]);
            return result;
        };
        let (new, result) = (self.src_in(bank, new).low, self.fresh_units(bank, words.len()));
        let mut def = result.clone();
        (def[0], tuple[0]) = (def[0].with(OperandFlags::TIED), tuple[0].with(OperandFlags::TIED));
        self.emit(mir::Op::WriteIndexed, &[&def], &[&[number], &[new], &tuple]);
        result
    }

    fn replace_word(&mut self, words: &[Operand], index: Value, new: Src) -> Units {
        let index = self.src(index);
        let choose = |(&old, number): (&Operand, u32)| {
            if old.kind() == OperandKind::Undefined {
                return new.low;
            }
            let is_named = self.compare_words(IntPredicate::Eq, index, Src::imm(number));
            self.prefer_vcc(is_named);
            self.valu(Opcode::V_CNDMASK_B32, &[Src::word(old), new, is_named]).low
        };
        words.iter().zip(0..).map(choose).collect()
    }

    /// Each bit of the index halves the candidates.
    fn pick_word(&mut self, mut words: Units, index: Value) -> Units {
        let (index, mut bit) = (self.src(index), 1);
        while words.len() > 1 {
            let masked = self.alu(Alu::AND, index, Src::imm(bit));
            let is_set = self.compare_words(IntPredicate::Ne, masked, Src::ZERO);
            self.prefer_vcc(is_set);
            let choose = |pair: &[Operand]| match *pair {
                [low, high] if low.kind() == OperandKind::Undefined => high,
                [low, high] if low != high && high.kind() != OperandKind::Undefined => {
                    self.valu(Opcode::V_CNDMASK_B32, &[Src::word(low), Src::word(high), is_set]).low
                }
                _ => pair[0],
            };
            (words, bit) = (words.chunks(2).map(choose).collect(), 2 * bit);
        }
        words
    }
}
