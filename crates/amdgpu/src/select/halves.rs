//! Integers of 16 bits, alone and in pairs.

use planish_amdgpu_isa::{Feature, Opcode, OperandType};
use planish_ir::{Intrinsic, Node, Op, Value};

use super::Selector;
use super::emit::{Alu, is_inline};
use super::float::inline_halves;
use super::source::Src;
use super::values::Padding;

fn is_shift(op: Op) -> bool {
    matches!(op, Op::Shl | Op::LShr | Op::AShr)
}

fn is_signed(op: Op) -> bool {
    matches!(op, Op::AShr | Op::Intrinsic(Intrinsic::Smin | Intrinsic::Smax))
}

impl Selector<'_> {
    /// The 16-bit instruction, where the one on words would need its sources moved or extended first.
    pub fn half(&mut self, value: Value, node: &Node, opcode: Option<Opcode>, ignores_high_bits: bool) -> Option<Src> {
        let (opcode, args) = (opcode.filter(|_| !self.is_scalar(value))?, [node.arg(0), node.arg(1)]);
        let suits_word = match ignores_high_bits {
            true => !self.gpu.has(Feature::True16) || args.iter().all(|&arg| self.byte_of(arg, 0).1 == 0),
            false => {
                let extracts = is_shift(node.op) && self.constant(args[1]).is_some();
                extracts || self.are_extended(args, is_signed(node.op))
            }
        };
        if suits_word {
            return None;
        }
        let [a, b] = args.map(|arg| self.half_src(arg));
        Some(self.valu(opcode, &if is_shift(node.op) { [b, a] } else { [a, b] }))
    }

    /// An operation that would see the undefined bits above its sources, done on words.
    pub fn extended_operation(&mut self, value: Value, node: &Node, alu: Alu) {
        let signed = is_signed(node.op);
        let (unit, byte) = self.byte_of(node.arg(0), 0);
        let result = match self.constant(node.arg(1)) {
            Some(count @ 0..16)
                if is_shift(node.op) && unit.vreg().is_some() && !self.is_extended(node.arg(0), signed) =>
            {
                self.extract_bits(Src::word(unit), 8 * byte + count as u32, 16 - count as u32, signed)
            }
            _ => {
                let (a, b) = (self.extend(node.arg(0), signed), self.extend(node.arg(1), signed));
                self.word_op(alu, a, b)
            }
        };
        self.define_narrow(value, result.low, 0, if signed { Padding::Sign } else { Padding::Zeros });
    }

    /// Whether a narrow value is its own extension to a word.
    fn is_extended(&self, value: Value, signed: bool) -> bool {
        self.constant(value).is_some() || self.padding(value) == if signed { Padding::Sign } else { Padding::Zeros }
    }

    pub fn are_extended(&self, args: [Value; 2], signed: bool) -> bool {
        args.iter().all(|&arg| self.is_extended(arg, signed))
    }

    pub fn packed_halves(&mut self, node: &Node, opcode: Opcode) -> Src {
        let (a, b) = (self.packed_src(node.arg(0)), self.packed_src(node.arg(1)));
        if node.op == Op::Add
            && let Some(bits) = b.bits().filter(|_| !is_inline(b, OperandType::PackedI16))
            && let Some(negated) =
                inline_halves([bits as u16, (bits >> 16) as u16].map(u16::wrapping_neg), OperandType::PackedI16)
        {
            return self.valu(Opcode::V_PK_SUB_U16, &[a, negated]);
        }
        self.valu(opcode, &if is_shift(node.op) { [b, a] } else { [a, b] })
    }
}
