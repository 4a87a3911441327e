//! Operations that a front end spells out, and whose spelling is too long for the table or holds only at some widths.

use planish_ir::{Intrinsic, Node, Op, Type, Value};

use crate::Builder;
use crate::analysis::known::low_mask;

impl Builder<'_> {
    /// The count of bits that sums pairs, then nibbles, then bytes, and gathers those with a product.
    pub(super) fn as_population_count(&mut self, shift: &Node, width: u32) -> Option<Value> {
        let operand = |value, op, constant| self.as_constant_op(value, op).filter(|found| found.1 == constant);
        let bytewise =
            |value, op, byte: u8| Some(operand(value, op, u64::from_ne_bytes([byte; 8]) & low_mask(width))?.0);
        let shifted = |value, amount| Some(operand(value, Op::LShr, amount)?.0);
        // The `x` of `f(x) + g(x)`.
        let summed = |value: Value, f: &dyn Fn(Value) -> Option<Value>, g: &dyn Fn(Value) -> Option<Value>| {
            let sum = Some(&self.func[value]).filter(|sum| sum.op == Op::Add)?;
            [0, 1].into_iter().find_map(|side| f(sum.arg(side)).filter(|&x| g(sum.arg(1 - side)) == Some(x)))
        };
        if !matches!(width, 16 | 32 | 64) || self.bits(shift.arg(1)) != Some(u64::from(width) - 8) {
            return None;
        }
        let bytes = bytewise(bytewise(shift.arg(0), Op::Mul, 0x01)?, Op::And, 0x0f)?;
        let nibbles = summed(bytes, &Some, &|high| shifted(high, 4))?;
        let low_pairs = |value| bytewise(value, Op::And, 0x33);
        let pairs = self.func[summed(nibbles, &low_pairs, &|high| shifted(low_pairs(high)?, 2))?];
        let x = (pairs.op == Op::Sub).then(|| pairs.arg(0))?;
        let is_count = shifted(bytewise(pairs.arg(1), Op::And, 0x55)?, 1)? == x;
        (is_count && self.keeps(Op::Intrinsic(Intrinsic::Ctpop), shift.ty)).then(|| self.call(Intrinsic::Ctpop, &[x]))
    }

    /// An operation on a choice between two constants is a choice between two others.
    pub(super) fn fold_into_choice(&mut self, node: &Node, other: Option<Value>) -> Option<Value> {
        let (x, choice) = (node.arg(0), self.func[node.arg(0)]);
        let is_bool = |value| self.ty(value) == Type::I1;
        if !matches!(choice.op, Op::Select | Op::ZExt) || self.is_lowering() || !self.has_one_use(x) {
            return None;
        }
        let arms = match choice.op {
            _ if !is_bool(choice.arg(0)) || choice.ty.is_vector() => return None,
            Op::Select => {
                self.bits(choice.arg(1)).and(self.bits(choice.arg(2))).map(|_| [1, 2].map(|arm| choice.arg(arm)))?
            }
            _ => [1, 0].map(|bit| self.constant(choice.ty, bit)),
        };
        let [yes, no] =
            arms.map(|arm| self.emit(*node, &[arm, other.unwrap_or(arm)][..1 + usize::from(other.is_some())]));
        self.bits(yes).and(self.bits(no)).map(|_| self.select(choice.arg(0), yes, no))
    }
}
