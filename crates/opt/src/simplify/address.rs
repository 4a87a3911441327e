//! Brings addresses to the form `PtrAdd(PtrAdd(base, variable), constant)`, so that neighbouring accesses share one
//! base and the constant reaches the instruction's offset field.

use planish_ir::{Flags, Node, Op, Type, Value};

use crate::Builder;
use crate::analysis::known::{low_mask, sign_extend};

/// How many operations deep an offset is searched for constants.
const SEARCH_DEPTH: u32 = 7;

/// How the value at hand is widened on its way to the offset. An operation lets a constant out only if it cannot wrap
/// in that sense.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Widening {
    None,
    Unsigned,
    Signed,
}

impl Widening {
    fn allows(self, node: &Node) -> bool {
        match (node.op, self) {
            (Op::Or, _) => node.flags.contains(Flags::DISJOINT),
            (Op::Xor, _) => false,
            (_, Widening::None) => true,
            (_, Widening::Unsigned) => node.flags.contains(Flags::NUW),
            (_, Widening::Signed) => node.flags.contains(Flags::NSW),
        }
    }

    fn widen(self, constant: &Node) -> Option<u64> {
        if self == Widening::Unsigned { constant.bits() } else { constant.signed().map(|value| value as u64) }
    }
}

impl Builder<'_> {
    pub(super) fn simplify_address(&mut self, inst: Value) -> Option<Value> {
        let node = self.func[inst];
        let (base, offset) = (node.arg(0), node.arg(1));
        let width = self.width(self.ty(offset))?;
        if self.bits(offset) == Some(0) || self.is_undefined(offset) {
            return Some(base);
        }
        // Where an access takes an index or an offset but not both, a term that is computed anyway stays whole.
        let is_free = self.bits(offset).is_some() || self.target.runs_in_lanes();
        let inner = self.as_constant_op(base, Op::PtrAdd).filter(|_| is_free || self.is_made_here(base));
        let depth = if is_free { SEARCH_DEPTH } else { self.exclusive_depth(offset) };
        let own = self.constant_term(offset, Widening::None, depth);
        if inner.is_none() && (own == 0 || self.bits(offset).is_some()) {
            return None;
        }
        let (root, earlier) = inner.unwrap_or((base, 0));
        let variable = self.variable_part(offset, Widening::None, self.ty(offset), depth);
        // The step between stays in bounds if every part moves the same way.
        let rises = [own, earlier].into_iter().all(|part| sign_extend(part, width) >= 0)
            && variable.is_none_or(|variable| {
                self.known_bits(variable).is_non_negative(width) || own == 0 && node.flags.contains(Flags::NUW)
            });
        let flags = match (rises, inner) {
            (false, _) => Flags::empty(),
            (true, Some(_)) => node.flags & self.func[base].flags,
            (true, None) => node.flags,
        };
        let step = Node::new(Op::PtrAdd, node.ty).with_flags(flags);
        let shared = variable.map_or(root, |variable| self.emit(step, &[root, variable]));
        let constant = self.constant(self.ty(offset), own.wrapping_add(earlier));
        Some(self.emit(step, &[shared, constant]))
    }

    /// How many operations deep an offset has no other user.
    fn exclusive_depth(&self, offset: Value) -> u32 {
        let chain = std::iter::successors(Some(offset), |&value| self.func.args(value).first().copied());
        chain.take(SEARCH_DEPTH as usize).take_while(|&value| self.has_one_use(value)).count() as u32
    }

    /// How the argument of an extension is widened, if constants can pass it.
    fn widening_through(&self, extension: &Node, outer: Widening) -> Option<Widening> {
        let source = &self.func[extension.arg(0)];
        let is_signed_only = source.op != Op::Or && source.flags & (Flags::NUW | Flags::NSW) == Flags::NSW;
        let is_natural = || {
            extension.flags.contains(Flags::NON_NEGATIVE)
                || self.known_bits(extension.arg(0)).is_non_negative(source.ty.element_bits())
        };
        match extension.op {
            _ if outer != Widening::None => None,
            Op::ZExt if !(is_signed_only && is_natural()) => Some(Widening::Unsigned),
            _ => Some(Widening::Signed),
        }
    }

    /// The constant that can be taken out of `value`, as it stands in the offset.
    fn constant_term(&self, value: Value, widening: Widening, depth: u32) -> u64 {
        let node = &self.func[value];
        if let Some(constant) = widening.widen(node) {
            return constant;
        }
        let Some(depth) = depth.checked_sub(1) else { return 0 };
        let term = |index, widening| self.constant_term(node.arg(index), widening, depth);
        match node.op {
            Op::ZExt | Op::SExt => self.widening_through(node, widening).map_or(0, |inner| term(0, inner)),
            Op::Add | Op::Or if widening.allows(node) => term(0, widening).wrapping_add(term(1, widening)),
            Op::Add | Op::Xor => self.carryless_part(node),
            Op::Shl if widening.allows(node) => {
                self.bits(node.arg(1)).map_or(0, |amount| term(0, widening).unbounded_shl(amount as u32))
            }
            Op::Mul if widening.allows(node) => {
                widening.widen(&self.func[node.arg(1)]).map_or(0, |factor| term(0, widening).wrapping_mul(factor))
            }
            _ => 0,
        }
    }

    /// The low bits of a sum's constant that fall on zeros. They can be added last, even if the sum may wrap.
    /// An `xor` has no carries, so all its bits count.
    fn carryless_part(&self, sum: &Node) -> u64 {
        let known = self.known_bits(sum.arg(0));
        let zeros = if sum.op == Op::Xor { known.zeros } else { low_mask(known.trailing_zeros()) };
        self.bits(sum.arg(1)).map_or(0, |constant| constant & zeros & low_mask(sum.ty.element_bits() - 1))
    }

    /// `value` without its constant term, or `None` if nothing is left. What is left of an unsigned sum is smaller and
    /// keeps its type. What is left of a signed one might overflow, so it is computed in the type `wide`.
    fn variable_part(&mut self, value: Value, widening: Widening, wide: Type, depth: u32) -> Option<Value> {
        let node = self.func[value];
        if node.op == Op::Const {
            return None;
        }
        if self.constant_term(value, widening, depth) == 0 {
            return Some(if widening == Widening::Signed { self.sext(value, wide) } else { value });
        }
        if matches!(node.op, Op::ZExt | Op::SExt) {
            let rest = self.variable_part(node.arg(0), self.widening_through(&node, widening)?, wide, depth - 1)?;
            return Some(self.zext(rest, wide));
        }
        if !widening.allows(&node) {
            let rest = self.binary(node.op, node.arg(0), self.bits(node.arg(1))? - self.carryless_part(&node));
            return Some(if widening == Widening::Signed { self.sext(rest, wide) } else { rest });
        }
        let x = self.variable_part(node.arg(0), widening, wide, depth - 1);
        let flags = if widening == Widening::Unsigned { Flags::NUW } else { Flags::empty() };
        match node.op {
            Op::Shl => Some(self.binary_with(Op::Shl, flags, x?, self.bits(node.arg(1))?)),
            Op::Mul => Some(self.binary_with(Op::Mul, flags, x?, widening.widen(&self.func[node.arg(1)])?)),
            _ => match (x, self.variable_part(node.arg(1), widening, wide, depth - 1)) {
                (Some(x), Some(y)) => Some(self.binary_with(Op::Add, flags, x, y)),
                (x, y) => x.or(y),
            },
        }
    }
}
