//! Rules for integer comparisons and selects.

use planish_ir::{IntPredicate, Node, Op, Type, Value};

use crate::Builder;
use crate::analysis::known::{Fact, low_mask};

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
        self.compare_choice(predicate, x, y, width).or_else(|| self.narrow_comparison(predicate, x, y, width))
    }

    /// A comparison of a value that a condition picks from two constants is that condition.
    fn compare_choice(&mut self, predicate: IntPredicate, x: Value, y: Value, width: u32) -> Option<Value> {
        self.bits(y)?;
        let node = self.func[x];
        let (condition, yes, no) = match node.op {
            _ if width == 1 => (x, 1, 0),
            Op::ZExt if self.ty(node.arg(0)) == Type::I1 => (node.arg(0), 1, 0),
            Op::SExt if self.ty(node.arg(0)) == Type::I1 => (node.arg(0), low_mask(width), 0),
            Op::Select => (node.arg(0), self.bits(node.arg(1))?, self.bits(node.arg(2))?),
            _ => return None,
        };
        let outcome =
            |bits| decide(predicate, Fact::new(crate::KnownBits::exactly(bits), 1, width), self.fact(y), width);
        match (outcome(yes)?, outcome(no)?) {
            (true, false) => Some(condition),
            (false, true) => self.keeps(Op::Xor, Type::I1).then(|| self.not(condition)),
            (both, _) => Some(self.constant(Type::I1, both.into())),
        }
    }

    /// The opposite of a comparison, as a comparison.
    pub(super) fn inverse_comparison(&mut self, value: Value) -> Option<Value> {
        let node = self.func[value];
        let op = match node.op {
            Op::ICmp(predicate) => Op::ICmp(predicate.inverse()),
            Op::FCmp(predicate) => Op::FCmp(predicate.inverse()),
            _ => return None,
        };
        let inverse = Node::new(op, node.ty).with_flags(node.flags);
        self.keeps(op, self.ty(node.arg(0))).then(|| self.emit(inverse, &[node.arg(0), node.arg(1)]))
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
        let (yes, no, ty) = (self.func[inst].arg(1), self.func[inst].arg(2), self.ty(inst));
        if yes == no || self.may_stand_for(yes, no) || self.bits(condition) == Some(1) {
            return Some(yes);
        }
        if self.may_stand_for(no, yes) || self.is_undefined(condition) || self.bits(condition) == Some(0) {
            return Some(no);
        }
        if ty != Type::I1 || ![Op::And, Op::Or, Op::Xor].into_iter().all(|op| self.keeps(op, ty)) {
            return self.as_extremum(condition, yes, no);
        }
        // The arm that is not chosen may be poison.
        if !self.is_lowering() && !(self.is_well_defined(yes) && self.is_well_defined(no)) {
            return None;
        }
        Some(match (self.bits(yes), self.bits(no)) {
            (_, Some(0)) => self.and(condition, yes),
            (Some(1), _) => self.or(condition, no),
            (Some(_), _) => {
                let opposite = self.not(condition);
                self.and(opposite, no)
            }
            (_, Some(_)) => {
                let opposite = self.not(condition);
                self.or(opposite, yes)
            }
            _ => return None,
        })
    }
}
