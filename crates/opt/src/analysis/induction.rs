//! Induction variables: phis that go up or down by a constant on each iteration of a loop.

use planish_ir::{Block, Flags, Function, IntPredicate, Op, Value};

use super::known::{Fact, low_mask};

#[derive(Clone, Copy)]
pub(crate) struct Induction {
    pub phi: Value,
    /// `phi + step`, which comes along the back edge.
    next: Value,
    pub step: i64,
}

/// What holds while a loop goes on: `tested predicate bound`.
pub(crate) struct Condition {
    pub tested: Value,
    pub predicate: IntPredicate,
    pub bound: Value,
}

impl Condition {
    /// The comparison under which `block` takes this successor.
    pub fn of(func: &Function, block: Block, successor: usize) -> Option<Condition> {
        let branch = &func[func.terminator(block)];
        let test = (branch.op == Op::Branch).then(|| &func[branch.arg(0)])?;
        let Op::ICmp(predicate) = test.op else { return None };
        let predicate = if successor == 0 { predicate } else { predicate.inverse() };
        Some(Condition { tested: test.arg(0), predicate, bound: test.arg(1) })
    }
}

impl Induction {
    pub fn of(func: &Function, phi: Value, next: Value) -> Option<Induction> {
        let is_step = matches!(func[next].op, Op::Add | Op::PtrAdd) && func[next].arg(0) == phi;
        Some(Induction { phi, next, step: is_step.then(|| func[func[next].arg(1)].signed())?? })
    }

    /// How often the body runs, if the loop tests the phi before it. The flags hold of the sum of the phi and any
    /// number of the steps that are left.
    pub fn trip_count(&self, func: &Function, start: Value, condition: &Condition) -> Option<(u64, Flags)> {
        use IntPredicate::*;
        let (&Condition { predicate, bound, .. }, ty) = (condition, func[self.phi].ty);
        let is_signed = predicate.is_signed() || predicate.is_equality();
        let number = |value: Value| {
            if is_signed { func[value].signed().map(i128::from) } else { func[value].bits().map(i128::from) }
        };
        let (start, step) = (number(start).filter(|_| ty.is_int())?, i128::from(self.step));
        let (distance, stride) = ((number(bound)? - start) * step.signum(), step.abs());
        let trips = match (predicate, step.signum()) {
            (Ult | Slt, 1) | (Ugt | Sgt, -1) => (distance + stride - 1).max(0) / stride,
            (Ule | Sle, 1) | (Uge | Sge, -1) => (distance + stride).max(0) / stride,
            (Ne, 1 | -1) if distance >= 0 && distance % stride == 0 => distance / stride,
            _ => return None,
        };
        let (end, half) = (start + trips * step, 1 << (ty.element_bits() - 1));
        let range = if is_signed { -half..half } else { 0..2 * half };
        let flags = if (0..=end).contains(&start) && end < half { Flags::NUW | Flags::NSW } else { Flags::empty() };
        Some((u64::try_from(trips).ok().filter(|_| range.contains(&end))?, flags))
    }

    /// The largest value of a phi that rises from a non-negative start and never wraps. `test` is the condition of the
    /// back edge, with what is known of its bound.
    pub fn largest(&self, func: &Function, start: Fact, test: Option<(Condition, Fact)>, width: u32) -> Option<i64> {
        (func[self.next].op == Op::Add && self.step > 0 && start.bits.is_non_negative(width)).then_some(())?;
        let signed_max = low_mask(width - 1) as i64;
        let tested = test.and_then(|(condition, bound)| self.largest_tested(start, &condition, bound, width));
        let tested = tested.filter(|&largest| largest <= signed_max - self.step);
        tested.or(func[self.next].flags.contains(Flags::NSW).then_some(signed_max))
    }

    /// The same, unless it wraps.
    fn largest_tested(&self, start: Fact, condition: &Condition, bound: Fact, width: u32) -> Option<i64> {
        let lag =
            if condition.tested == self.phi { self.step } else { (condition.tested == self.next).then_some(0)? };
        let ((first, latest_first), (least, greatest)) = (start.signed_range(width), bound.signed_range(width));
        // The first value of `next` that ends the loop.
        let end = greatest.max(0).checked_add(lag)?;
        let is_exact = first == latest_first && first < end;
        match condition.predicate {
            IntPredicate::Slt => {}
            IntPredicate::Ult if least >= 0 => {}
            IntPredicate::Ne if is_exact && least == greatest && least >= 0 && (end - first) % self.step == 0 => {}
            _ => return None,
        }
        Some(if is_exact { end - 1 - (end - 1 - first) % self.step } else { latest_first.max(end - 1) })
    }
}
