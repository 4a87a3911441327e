//! Rules for integer comparisons and selects.

use planish_ir::{FloatPredicate, IntPredicate, Intrinsic, Node, Op, Type, Value};
use smallvec::SmallVec;

use super::table::mirrored;
use crate::Builder;
use crate::analysis::known::Fact;

/// Each predicate in order, and the outcomes that it accepts, numbered as a [`FloatPredicate`]'s are.
const OUTCOMES: [(IntPredicate, u8); 10] = {
    use IntPredicate::*;
    [(Eq, 1), (Ne, 6), (Ult, 4), (Ule, 5), (Ugt, 2), (Uge, 3), (Slt, 4), (Sle, 5), (Sgt, 2), (Sge, 3)]
};

/// The outcome of a comparison, if the facts decide it.
fn decide(predicate: IntPredicate, x: Fact, y: Fact, width: u32) -> Option<bool> {
    use IntPredicate::*;
    let range = |fact: Fact| -> (i128, i128) {
        if predicate.is_signed() {
            let (least, greatest) = fact.signed_range(width);
            (least.into(), greatest.into())
        } else {
            let (least, greatest) = fact.unsigned_range(width);
            (least.into(), greatest.into())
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
            return self.compare_pointers(predicate, x, y);
        }
        self.apply_table(inst).or_else(|| self.narrow_comparison(predicate, x, y, width))
    }

    /// The `and` or the `or` of two comparisons of one pair.
    pub(super) fn join_comparisons(&mut self, logic: &Node) -> Option<Value> {
        let (first, second) = (self.func[logic.arg(0)], self.func[logic.arg(1)]);
        let (Op::ICmp(_) | Op::FCmp(_), Op::ICmp(_) | Op::FCmp(_)) = (first.op, second.op) else { return None };
        let pair = [first.arg(0), first.arg(1)];
        let second_op = match [second.arg(0), second.arg(1)] {
            same if same == pair => second.op,
            [y, x] => ([x, y] == pair).then(|| mirrored(second.op))?,
        };
        let join = |x: u8, y: u8| if logic.op == Op::And { x & y } else { x | y };
        let op = match (first.op, second_op) {
            (Op::FCmp(p), Op::FCmp(q)) => Op::FCmp(FloatPredicate::from_outcomes(join(p as u8, q as u8))),
            (Op::ICmp(p), Op::ICmp(q)) if p.is_signed() == q.is_signed() || p.is_equality() || q.is_equality() => {
                let outcomes = join(OUTCOMES[p as usize].1, OUTCOMES[q as usize].1);
                let is_signed = p.is_signed() || q.is_signed();
                let fits = |row: &&(IntPredicate, u8)| {
                    row.1 == outcomes && (row.0.is_equality() || row.0.is_signed() == is_signed)
                };
                let Some(row) = OUTCOMES.iter().find(fits) else {
                    return Some(self.constant(Type::I1, (outcomes != 0).into()));
                };
                Op::ICmp(row.0)
            }
            _ => return None,
        };
        let joined = Node::new(op, Type::I1).with_flags(first.flags & second.flags);
        self.keeps(op, self.ty(pair[0])).then(|| self.emit(joined, &pair))
    }

    /// A step of a masked sum, `c ? (c ? a : b) + x : b`, need not repeat the choice of the step before.
    fn given_condition(&mut self, value: Value, condition: Value) -> Option<Value> {
        use Intrinsic::{Fma, Fmuladd, Maxnum, Minnum};
        let node = self.func[value];
        let is_step = matches!(node.op, Op::Add | Op::FAdd | Op::FMul | Op::Intrinsic(Fma | Fmuladd | Maxnum | Minnum));
        (is_step && !self.is_lowering() && self.has_one_use(value)).then_some(())?;
        let is_choice = |&arg: &Value| self.func[arg].op == Op::Select && self.func[arg].arg(0) == condition;
        let index = self.func.args(value).iter().position(is_choice)?;
        let mut args = SmallVec::<[Value; 3]>::from_slice(self.func.args(value));
        args[index] = self.func[args[index]].arg(1);
        Some(self.emit(node, &args))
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
        if let Some(simpler) = self.given_condition(yes, condition) {
            return Some(self.emit(self.func[inst], &[condition, simpler, no]));
        }
        if yes == no || self.may_stand_for(yes, no) || self.bits(condition) == Some(1) {
            return Some(yes);
        }
        if self.may_stand_for(no, yes) || self.is_undefined(condition) || self.bits(condition) == Some(0) {
            return Some(no);
        }
        self.apply_table(inst)
    }
}
