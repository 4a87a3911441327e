//! Rules that compute fewer bits: those that nothing reads, and those that are known to extend the rest.

use planish_ir::{Flags, IntPredicate, Intrinsic, Node, Op, Type, Value};

use crate::Builder;
use crate::analysis::known::{Fact, low_mask};

/// How many operations deep a search for unread bits goes.
const DEMAND_DEPTH: u32 = 3;
const TRUNCATION_DEPTH: u32 = 6;

impl Builder<'_> {
    /// A simpler value that agrees with `value` in the bits of `mask`.
    pub(super) fn demand(&mut self, value: Value, mask: u64) -> Option<Value> {
        self.demand_within(value, mask, DEMAND_DEPTH)
    }

    fn demand_within(&mut self, value: Value, mask: u64, depth: u32) -> Option<Value> {
        let depth = depth.checked_sub(1)?;
        if let Some(source) = self.bypass(value, mask) {
            return Some(self.demand_within(source, mask, depth).unwrap_or(source));
        }
        let node = self.func[value];
        let mask = match node.op {
            Op::Add | Op::Sub | Op::Mul => low_mask(64 - mask.leading_zeros()),
            Op::And | Op::Or | Op::Xor => mask,
            _ => return None,
        };
        if !self.has_one_use(value) || !self.keeps(node.op, node.ty) {
            return None;
        }
        let (x, y) = (self.demand_within(node.arg(0), mask, depth), self.demand_within(node.arg(1), mask, depth));
        x.or(y)?;
        Some(self.binary(node.op, x.unwrap_or(node.arg(0)), y.unwrap_or(node.arg(1))))
    }

    /// An argument that `value` passes on unchanged in the bits of `mask`.
    fn bypass(&self, value: Value, mask: u64) -> Option<Value> {
        let node = &self.func[value];
        let known = |index| self.known_bits(node.arg(index));
        let either = |passes: &dyn Fn(usize, usize) -> bool| {
            [0, 1].into_iter().find(|&index| passes(index, 1 - index)).map(|index| node.arg(index))
        };
        match node.op {
            Op::And => either(&|this, other| mask & known(this).max() & !known(other).min() == 0),
            Op::Or | Op::Xor => either(&|_, other| mask & known(other).max() == 0),
            Op::Add => either(&|_, other| known(other).trailing_zeros() >= 64 - mask.leading_zeros()),
            Op::ZExt | Op::SExt if mask <= low_mask(self.ty(node.arg(0)).element_bits()) => {
                self.as_unary(node.arg(0), Op::Trunc).filter(|&source| self.ty(source) == node.ty)
            }
            Op::AShr => {
                let ((_, right), (source, left)) =
                    (self.as_constant_op(value, Op::AShr)?, self.as_constant_op(node.arg(0), Op::Shl)?);
                (left == right && mask <= low_mask(node.ty.element_bits()).unbounded_shr(left as u32)).then_some(source)
            }
            _ => None,
        }
    }

    /// The low register of a wide value that has no other user, computed without its high bits.
    pub(super) fn truncate_operation(&mut self, value: Value) -> Option<Value> {
        self.truncate_within(value, TRUNCATION_DEPTH)
    }

    fn truncate_within(&mut self, value: Value, depth: u32) -> Option<Value> {
        let (node, narrow) = (self.func[value], Type::int(self.register_bits));
        let depth = depth.checked_sub(1)?;
        let is_modular = match node.op {
            Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Select => true,
            Op::Shl => self.known_bits(node.arg(1)).max() < self.register_bits.into(),
            _ => false,
        };
        (is_modular && self.has_one_use(value) && self.keeps(node.op, narrow))
            .then(|| self.emit_narrowed(node, Flags::empty(), depth))
    }

    fn low_register(&mut self, value: Value, depth: u32) -> Value {
        self.truncate_within(value, depth).unwrap_or_else(|| self.trunc(value, Type::int(self.register_bits)))
    }

    /// The same operation on the low registers of its arguments.
    fn emit_narrowed(&mut self, node: Node, flags: Flags, depth: u32) -> Value {
        let first = usize::from(node.op == Op::Select);
        let (x, y) = (self.low_register(node.arg(first), depth), self.low_register(node.arg(first + 1), depth));
        if node.op == Op::Select { self.select(node.arg(0), x, y) } else { self.binary_with(node.op, flags, x, y) }
    }

    /// The extensions that would give `value` back from its low register: zero, and sign.
    fn extensions(&self, fact: Fact, width: u32) -> (bool, bool) {
        (fact.bits.active_bits() <= self.register_bits, fact.sign_bits > width - self.register_bits)
    }

    /// Whether both values are zero extensions, and whether both are sign extensions.
    fn common_extensions(&self, x: Value, y: Value, width: u32) -> (bool, bool) {
        let (x, y) = (self.extensions(self.fact(x), width), self.extensions(self.fact(y), width));
        (x.0 && y.0, x.1 && y.1)
    }

    /// A wide operation whose result fits a register, as the extension of a narrow one.
    pub(super) fn narrow_by_fact(&mut self, inst: Value, fact: Fact, width: u32) -> Option<Value> {
        use Intrinsic::{Smax, Smin, Umax, Umin};
        let node = self.func[inst];
        let (unsigned, signed) = self.extensions(fact, width);
        let arguments = || self.common_extensions(node.arg(0), node.arg(1), width);
        let is_short_shift = || self.known_bits(node.arg(1)).max() < self.register_bits.into();
        let shifted = || self.extensions(self.fact(node.arg(0)), width);
        let (unsigned, signed) = match node.op {
            Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Select | Op::Phi => (unsigned, signed),
            Op::Shl if is_short_shift() => (unsigned, signed),
            Op::LShr if is_short_shift() => (shifted().0, false),
            Op::AShr if is_short_shift() => (false, shifted().1),
            Op::UDiv | Op::URem | Op::Intrinsic(Umin | Umax) => (arguments().0, false),
            Op::Intrinsic(Smin | Smax) => (false, arguments().1),
            // The least number of a register, divided by -1, overflows it.
            Op::SDiv | Op::SRem => {
                let dividend = &self.func[node.arg(0)];
                let is_remainder = dividend.op == Op::SRem && self.extensions(self.fact(dividend.arg(1)), width).1;
                let is_safe = is_remainder
                    || self.sign_bits(node.arg(0)) > width - self.register_bits + 1
                    || self.known_bits(node.arg(1)).max() != low_mask(width);
                (false, arguments().1 && is_safe)
            }
            _ => return None,
        };
        let extension = if unsigned { Op::ZExt } else { signed.then_some(Op::SExt)? };
        let is_division = matches!(node.op, Op::UDiv | Op::URem | Op::SDiv | Op::SRem);
        if !self.keeps(extension, node.ty) || !(is_division || self.keeps(node.op, Type::int(self.register_bits))) {
            return None;
        }
        let narrow = match node.op {
            Op::Phi => self.narrow_phi(inst, Type::int(self.register_bits)),
            _ => self.emit_narrowed(node, node.flags & (Flags::EXACT | Flags::DISJOINT), TRUNCATION_DEPTH),
        };
        Some(self.cast(extension, narrow, node.ty))
    }

    /// A counter that fits a register may have a bound that does not, since it may be far below zero. Any that is negative
    /// serves as well, and the loop does not change it.
    fn clamped_bound(&mut self, predicate: IntPredicate, x: Value, y: Value, width: u32) -> Option<Value> {
        let is_counter =
            || self.known_bits(x).active_bits() < self.register_bits && self.rank(y).depth < self.rank(x).depth;
        let is_wide = self.fact(y).has_ceiling() && !self.extensions(self.fact(y), width).1;
        (is_wide && predicate.is_signed() && !self.is_lowering() && is_counter()).then_some(())?;
        let floor = self.constant(self.ty(y), low_mask(width));
        Some(self.call(Intrinsic::Smax, &[y, floor]))
    }

    pub(super) fn narrow_comparison(
        &mut self,
        predicate: IntPredicate,
        x: Value,
        y: Value,
        width: u32,
    ) -> Option<Value> {
        use IntPredicate::*;
        if width <= self.register_bits {
            return None;
        }
        let y = self.clamped_bound(predicate, x, y, width).unwrap_or(y);
        let predicate = match (self.common_extensions(x, y, width), predicate) {
            ((_, true), _) | ((true, _), Eq | Ne | Ult | Ule | Ugt | Uge) => predicate,
            ((true, _), Slt) => Ult,
            ((true, _), Sle) => Ule,
            ((true, _), Sgt) => Ugt,
            ((true, _), Sge) => Uge,
            _ => return None,
        };
        self.keeps(Op::ICmp(predicate), Type::int(self.register_bits)).then(|| {
            let (x, y) = (self.low_register(x, TRUNCATION_DEPTH), self.low_register(y, TRUNCATION_DEPTH));
            self.icmp(predicate, x, y)
        })
    }
}
