//! Rules for integer comparisons and selects.

use planish_ir::{IntPredicate, Op, Type, Value};

use crate::Builder;
use crate::analysis::known::Fact;

/// The outcome of a comparison, if the facts decide it.
fn decide(predicate: IntPredicate, x: Fact, y: Fact, width: u32) -> Option<bool> {
    use IntPredicate::*;
    let range = |fact: Fact| -> (i128, i128) {
        if predicate.is_signed() {
            let (least, greatest) = fact.signed_range(width);
            (least.into(), greatest.into())
        } else {
            (fact.bits.min().into(), fact.bits.max().into())
        }
    };
    let is_less = |x: (i128, i128), y: (i128, i128)| if x.1 < y.0 { Some(true) } else { (x.0 >= y.1).then_some(false) };
    match predicate {
        Eq | Ne if x.bits.ones & y.bits.zeros | x.bits.zeros & y.bits.ones != 0 => Some(predicate == Ne),
        Eq | Ne => x.bits.constant().and(y.bits.constant()).map(|_| predicate == Eq),
        Ult | Slt => is_less(range(x), range(y)),
        Ugt | Sgt => is_less(range(y), range(x)),
        Uge | Sge => is_less(range(x), range(y)).map(|less| !less),
        Ule | Sle => is_less(range(y), range(x)).map(|less| !less),
    }
}

impl Builder<'_> {
    pub(super) fn decide(&self, predicate: IntPredicate, x: Value, y: Value, width: u32) -> Option<bool> {
        use IntPredicate::*;
        if x == y {
            Some(matches!(predicate, Eq | Ule | Uge | Sle | Sge))
        } else {
            decide(predicate, self.fact(x), self.fact(y), width)
        }
    }

    pub(super) fn simplify_icmp(&mut self, inst: Value) -> Option<Value> {
        let Op::ICmp(mut predicate) = self.func[inst].op else { return None };
        if self.move_constant_right(inst) {
            predicate = predicate.swapped();
            self.func[inst].op = Op::ICmp(predicate);
        }
        let (x, y) = (self.func[inst].arg(0), self.func[inst].arg(1));
        let width = self.width(self.ty(x))?;
        // An undefined side is taken to equal the other.
        let y_or_x = if self.is_undefined(x) || self.is_undefined(y) { x } else { y };
        if let Some(outcome) = self.decide(predicate, x, y_or_x, width) {
            return Some(self.constant(Type::I1, outcome.into()));
        }
        if !self.ty(x).is_int() {
            return None;
        }
        self.apply_table(inst).or_else(|| self.narrow_comparison(predicate, x, y, width))
    }

    pub(super) fn simplify_select(&mut self, inst: Value) -> Option<Value> {
        if let Some(condition) = self.as_not(self.func[inst].arg(0)) {
            let args = self.func.args_mut(inst);
            args[0] = condition;
            args.swap(1, 2);
        }
        let condition = self.func[inst].arg(0);
        for arm in [1, 2] {
            let inner = self.func[self.func[inst].arg(arm)];
            if inner.op == Op::Select && inner.arg(0) == condition {
                self.func.args_mut(inst)[arm] = inner.arg(arm);
            }
        }
        let (yes, no) = (self.func[inst].arg(1), self.func[inst].arg(2));
        if yes == no || self.may_stand_for(yes, no) || self.bits(condition) == Some(1) {
            return Some(yes);
        }
        if self.may_stand_for(no, yes) || self.is_undefined(condition) || self.bits(condition) == Some(0) {
            return Some(no);
        }
        self.apply_table(inst)
    }
}
