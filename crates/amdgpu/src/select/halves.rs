//! Integers of 16 bits, alone and in pairs.

use planish_amdgpu_isa::{Feature, Opcode, OperandType};
use planish_ir::{IntPredicate, Intrinsic, Node, Op, Value};

use super::Selector;
use super::emit::{Alu, is_inline};
use super::float::inline_halves;
use super::source::Src;
use super::values::Padding;

fn opcode(op: Op) -> Option<Opcode> {
    use Opcode::*;
    Some(match op {
        Op::Add => V_ADD_NC_U16,
        Op::Sub => V_SUB_NC_U16,
        Op::Mul => V_MUL_LO_U16,
        Op::Shl => V_LSHLREV_B16,
        Op::LShr => V_LSHRREV_B16,
        Op::AShr => V_ASHRREV_I16,
        Op::Intrinsic(Intrinsic::Smin) => V_MIN_I16,
        Op::Intrinsic(Intrinsic::Smax) => V_MAX_I16,
        Op::Intrinsic(Intrinsic::Umin) => V_MIN_U16,
        Op::Intrinsic(Intrinsic::Umax) => V_MAX_U16,
        _ => return None,
    })
}

/// In the order of the predicates.
const COMPARES: [Opcode; 10] = {
    use Opcode::*;
    [
        V_CMP_EQ_U16,
        V_CMP_NE_U16,
        V_CMP_LT_U16,
        V_CMP_LE_U16,
        V_CMP_GT_U16,
        V_CMP_GE_U16,
        V_CMP_LT_I16,
        V_CMP_LE_I16,
        V_CMP_GT_I16,
        V_CMP_GE_I16,
    ]
};

fn is_shift(op: Op) -> bool {
    matches!(op, Op::Shl | Op::LShr | Op::AShr)
}

fn is_signed(op: Op) -> bool {
    matches!(op, Op::AShr | Op::Intrinsic(Intrinsic::Smin | Intrinsic::Smax))
}

impl Selector<'_> {
    /// The 16-bit instruction, where the one on words would need its sources moved or extended first.
    pub fn half(&mut self, value: Value, node: &Node, ignores_high_bits: bool) -> Option<Src> {
        let (opcode, args) = (opcode(node.op).filter(|_| !self.is_scalar(value))?, [node.arg(0), node.arg(1)]);
        let suits_word = match ignores_high_bits {
            true => !self.gpu.has(Feature::True16) || args.iter().all(|&arg| self.byte_of(arg, 0).1 == 0),
            false => {
                let extracts = is_shift(node.op) && self.constant(args[1]).is_some();
                extracts || args.iter().all(|&arg| self.is_extended(arg, is_signed(node.op)))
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
    pub fn is_extended(&self, value: Value, signed: bool) -> bool {
        self.constant(value).is_some() || self.padding(value) == if signed { Padding::Sign } else { Padding::Zeros }
    }

    /// The 16-bit compare, where the one on words would need its sources extended first.
    pub fn compare_halves(&mut self, predicate: IntPredicate, node: &Node) -> Option<Src> {
        let args = [node.arg(0), node.arg(1)];
        if args.iter().all(|&arg| self.is_extended(arg, predicate.is_signed())) {
            return None;
        }
        let sources = args.map(|arg| self.half_src(arg));
        Some(self.valu(COMPARES[predicate as usize], &sources))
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
