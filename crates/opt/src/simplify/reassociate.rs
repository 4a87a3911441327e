//! Regroups sums, products and logic, so that their cheap terms meet and their dear parts are shared.
//!
//! A term is cheaper if it changes in fewer loops, or else if it is the same in all lanes. A constant is the cheapest.
//! Cheap terms move outward. There two of them join into one that can be hoisted or left to the scalar unit, and a
//! constant reaches an offset field. What is left inside is often computed already, for a neighbouring element.
//!
//! Cost: each instruction looks at its two operands, and makes at most a few lookups. It runs only before lowering.

use planish_ir::{Effects, Flags, Node, Op, Value};

use crate::Builder;
use crate::kind::Rank;

/// `dear op cheap`.
#[derive(Clone, Copy)]
struct Group {
    dear: Value,
    cheap: Value,
    flags: Flags,
    /// It has no other user, so that it goes once its terms are regrouped.
    is_single: bool,
}

impl Builder<'_> {
    fn depth_here(&self) -> u8 {
        self.analyses.loops(self.func).depth(self.block).min(u8::MAX as u32 - 1) as u8 + 1
    }

    /// An estimate, which decides only what is worth doing.
    pub(crate) fn infer_rank(&self, inst: Value) -> Rank {
        let node = &self.func[inst];
        let of_args = self.func.args(inst).iter().fold(Rank::CONSTANT, |rank, &arg| rank.join(self.rank(arg)));
        let is_fixed = node.op != Op::Phi && !node.effects().intersects(!Effects::CONVERGENT);
        Rank {
            depth: if is_fixed { of_args.depth.max(1) } else { self.depth_here() },
            varies_by_lane: super::lanes::varies_by_lane(node).unwrap_or(of_args.varies_by_lane),
        }
    }

    pub(super) fn rank(&self, value: Value) -> Rank {
        match self.func[value].op {
            Op::Const => Rank::CONSTANT,
            op if op.is_leaf() => Rank { depth: 1, varies_by_lane: false },
            _ => self.noted_rank(value),
        }
    }

    /// As seen from here: what a loop has left no longer changes.
    fn rank_here(&self, value: Value) -> Rank {
        let rank = self.rank(value);
        Rank { depth: rank.depth.min(self.depth_here()), ..rank }
    }

    pub(super) fn reassociate(&mut self, node: &Node, width: u32) -> Option<Value> {
        if self.is_lowering() || self.is_regrouping {
            return None;
        }
        let (x, y) = (node.arg(0), node.arg(1));
        let regrouped = match node.op {
            Op::Shl => return self.distribute(node, x, y, width),
            Op::Add | Op::Mul | Op::And | Op::Or | Op::Xor if self.bits(y).is_none() => {
                self.regroup(node, x, y, width).or_else(|| self.regroup(node, y, x, width))
            }
            _ => None,
        };
        regrouped.or_else(|| {
            (node.op == Op::Mul)
                .then(|| self.distribute(node, x, y, width).or_else(|| self.distribute(node, y, x, width)))?
        })
    }

    /// The value as two terms that `op` joins.
    fn as_group(&mut self, value: Value, op: Op) -> Option<Group> {
        let node = self.func[value];
        let is_disjoint = node.op == Op::Or && node.flags.contains(Flags::DISJOINT);
        let flags = match op {
            _ if node.op == op => node.flags,
            Op::Add if is_disjoint => Flags::NUW | Flags::NSW,
            Op::Xor if is_disjoint => Flags::empty(),
            Op::Add if matches!(node.op, Op::ZExt | Op::SExt) => return self.as_extended_sum(&node),
            _ => return None,
        };
        let (x, y) = (node.arg(0), node.arg(1));
        let (dear, cheap) = if self.rank_here(x) < self.rank_here(y) { (y, x) } else { (x, y) };
        Some(Group { dear, cheap, flags, is_single: self.has_one_use(value) })
    }

    /// The extension of `x + constant`, as a sum with an extension of `x` that exists.
    fn as_extended_sum(&mut self, extension: &Node) -> Option<Group> {
        let is_sum = matches!(self.func[extension.arg(0)].op, Op::Add | Op::Or);
        let sum = is_sum.then(|| self.as_group(extension.arg(0), Op::Add))??;
        let is_exact = sum.flags.contains(if extension.op == Op::ZExt { Flags::NUW } else { Flags::NSW });
        if !is_exact || self.bits(sum.cheap).is_none() || !self.exists(extension.op, extension.ty, &[sum.dear]) {
            return None;
        }
        let [dear, cheap] = [sum.dear, sum.cheap].map(|term| self.cast(extension.op, term, extension.ty));
        Some(Group { dear, cheap, flags: Flags::empty(), is_single: false })
    }

    /// `inner op other`.
    fn regroup(&mut self, node: &Node, inner: Value, other: Value, width: u32) -> Option<Value> {
        let group @ Group { dear, cheap, is_single, .. } = self.as_group(inner, node.op)?;
        let [dear_rank, cheap_rank, other_rank] = [dear, cheap, other].map(|term| self.rank_here(term));
        let inner_rank = dear_rank.join(cheap_rank);
        let (first, second, last) =
            if is_single && cheap_rank != Rank::CONSTANT && cheap_rank.join(other_rank) < inner_rank {
                (cheap, other, dear)
            } else if cheap_rank < other_rank
                && (is_single && dear_rank.join(other_rank) <= inner_rank || self.is_computed(node, dear, other))
            {
                (dear, other, cheap)
            } else {
                return None;
            };
        let flags = self.regrouped_flags(node, group, other, width)?;
        let joined = self.binary_with(node.op, flags, first, second);
        Some(self.emit_regrouped(node.op, flags, joined, last))
    }

    /// A sum with no carries has become an `or`.
    fn is_computed(&self, node: &Node, x: Value, y: Value) -> bool {
        let op = if node.op == Op::Add && self.are_disjoint(x, y) { Op::Or } else { node.op };
        self.exists(op, node.ty, &[x, y])
    }

    /// The flags that hold in any order of the terms. `None` if an address or a counter may miss the ones that do not.
    fn regrouped_flags(&self, node: &Node, group: Group, other: Value, width: u32) -> Option<Flags> {
        let facts = [group.dear, group.cheap, other].map(|term| self.fact(term));
        let common = node.flags & group.flags;
        let are_natural = facts.iter().all(|fact| fact.bits.is_non_negative(width));
        match node.op {
            Op::Add if are_natural || facts.iter().all(|fact| fact.sign_bits > 2) => Some(common),
            _ if common.contains(Flags::NSW) && width < 64 => None,
            Op::Mul => Some(Flags::empty()),
            _ => Some(common - Flags::NSW),
        }
    }

    /// `(dear + cheap) * factor`, or the same with a shift.
    fn distribute(&mut self, node: &Node, sum: Value, factor: Value, width: u32) -> Option<Value> {
        if self.rank_here(factor) >= self.rank_here(sum) {
            return None;
        }
        let Group { dear, cheap, flags, is_single } = self.as_group(sum, Op::Add)?;
        let [dear_rank, cheap_rank, factor_rank] = [dear, cheap, factor].map(|term| self.rank_here(term));
        let offset_rank = cheap_rank.join(factor_rank);
        let is_free = offset_rank == Rank::CONSTANT && is_single;
        let is_worthwhile = offset_rank < dear_rank && (node.op == Op::Mul || offset_rank == Rank::CONSTANT);
        if !(is_free || is_worthwhile && self.exists(node.op, node.ty, &[dear, factor])) {
            return None;
        }
        let mut flags = flags & node.flags;
        if ![dear, cheap].into_iter().all(|term| self.known_bits(term).is_non_negative(width)) {
            if flags.contains(Flags::NSW) && width < 64 {
                return None;
            }
            flags -= Flags::NSW;
        }
        let [base, offset] = [dear, cheap].map(|term| self.binary_with(node.op, flags, term, factor));
        Some(self.emit_regrouped(Op::Add, flags, base, offset))
    }

    /// The old grouping still exists, so a second look would return to it.
    fn emit_regrouped(&mut self, op: Op, flags: Flags, x: Value, y: Value) -> Value {
        self.is_regrouping = true;
        let value = self.binary_with(op, flags, x, y);
        self.is_regrouping = false;
        value
    }
}
