//! Scalar integer arithmetic: the order in which its rules apply, and those that rest on known bits.

use planish_ir::{Flags, Intrinsic, Node, Op, Type, Value};

use crate::Builder;
use crate::analysis::known::{low_mask, sign_extend};
use crate::fold::fold;

impl Builder<'_> {
    pub(super) fn simplify_integer(&mut self, inst: Value) -> Option<Value> {
        use Op::*;
        if matches!(self.func[inst].op, Add | Mul | UMulHigh | SMulHigh | And | Or | Xor) {
            self.move_constant_right(inst);
        }
        let node = self.func[inst];
        let (x, y, width) = (node.arg(0), node.arg(1), self.width(node.ty)?);
        if self.is_undefined(x) || self.is_undefined(y) {
            return Some(match node.op {
                Add | Sub | Xor if self.is_undefined(x) => x,
                Add | Sub | Xor => y,
                _ => self.constant(node.ty, if node.op == Or { u64::MAX } else { 0 }),
            });
        }
        let constant = self.bits(y);
        if let (Some(x), Some(y)) = (self.bits(x), constant) {
            return Some(match fold(node.op, x, y, width) {
                Some(bits) => self.constant(node.ty, bits),
                None => self.poison(node.ty),
            });
        }
        self.identity(&node, width)
            .or_else(|| self.apply_table(inst))
            .or_else(|| self.with_constant(&node, constant?, width))
            .or_else(|| self.by_known_bits(&node, width))
            .or_else(|| self.reassociate(&node, width))
            .or_else(|| self.by_operands(&node))
    }

    fn by_operands(&mut self, node: &Node) -> Option<Value> {
        let (x, y) = (node.arg(0), node.arg(1));
        match node.op {
            Op::And | Op::Or if node.ty == Type::I1 => self.join_comparisons(node),
            _ if self.is_lowering() => None,
            // It has no carries, so each bit and each register of it can be read alone.
            Op::Add if self.are_disjoint(x, y) => Some(self.binary_with(Op::Or, Flags::DISJOINT, x, y)),
            Op::Sub => self.subtract_pointers(node),
            // Until it is lowered, it shows its bound.
            Op::SRem if self.func[y].bits().is_some_and(|divisor| !divisor.is_power_of_two()) => None,
            // A product costs less than to give the remainder its sign.
            Op::SRem if node.ty.element_bits() <= self.register_bits && self.exists(Op::SDiv, node.ty, &[x, y]) => {
                let quotient = self.binary(Op::SDiv, x, y);
                let multiple = self.binary_with(Op::Mul, Flags::NSW, quotient, y);
                Some(self.binary_with(Op::Sub, Flags::NSW, x, multiple))
            }
            _ => None,
        }
    }

    /// `x op constant`, if the target keeps that.
    fn try_binary(&mut self, op: Op, flags: Flags, x: Value, y: impl crate::Operand) -> Option<Value> {
        self.keeps(op, self.ty(x)).then(|| self.binary_with(op, flags, x, y))
    }

    /// The rules whose result exists already.
    fn identity(&mut self, node: &Node, width: u32) -> Option<Value> {
        let (x, y) = (node.arg(0), node.arg(1));
        let (known_x, known_y) = (self.known_bits(x), self.known_bits(y));
        match node.op {
            Op::Add | Op::Sub | Op::Xor | Op::Shl | Op::LShr | Op::AShr if known_y.max() == 0 => Some(x),
            Op::Mul | Op::UDiv | Op::SDiv if known_y.constant() == Some(1) => Some(x),
            Op::Sub | Op::Xor if x == y => self.zero(node.ty),
            Op::SMulHigh if known_y.max() == 0 => Some(y),
            Op::And if x == y || known_x.max() & !known_y.min() == 0 => Some(x),
            Op::And if known_y.max() & !known_x.min() == 0 => Some(y),
            Op::Or if x == y || known_y.max() & !known_x.min() == 0 => Some(x),
            Op::Or if known_x.max() & !known_y.min() == 0 => Some(y),
            Op::URem if known_x.max() < known_y.min() => Some(x),
            Op::AShr if self.sign_bits(x) == width => Some(x),
            _ => None,
        }
    }

    fn with_constant(&mut self, node: &Node, constant: u64, width: u32) -> Option<Value> {
        let all = low_mask(width);
        let read = match node.op {
            Op::Shl | Op::LShr | Op::AShr if constant >= width.into() => return Some(self.poison(node.ty)),
            Op::LShr if let Some(count) = self.as_population_count(node, width) => return Some(count),
            _ if let Some(choice) = self.fold_into_choice(node, Some(node.arg(1))) => return Some(choice),
            // A shift that keeps every bit is worth more to addressing than a mask saved.
            Op::Shl if !node.flags.intersects(Flags::NUW | Flags::NSW) => all >> constant,
            Op::LShr | Op::AShr => all << constant & all,
            Op::And => constant,
            _ => return None,
        };
        let simpler = self.demand(node.arg(0), read)?;
        Some(self.binary(node.op, simpler, constant))
    }

    fn by_known_bits(&mut self, node: &Node, width: u32) -> Option<Value> {
        let (x, y) = (node.arg(0), node.arg(1));
        let (known_x, known_y) = (self.known_bits(x), self.known_bits(y));
        let is_natural = known_x.is_non_negative(width);
        match node.op {
            Op::AShr if is_natural => self.try_binary(Op::LShr, node.flags, x, y),
            Op::SDiv if is_natural && known_y.is_non_negative(width) => {
                Some(self.binary_with(Op::UDiv, node.flags, x, y))
            }
            Op::SRem if is_natural && known_y.is_non_negative(width) => Some(self.binary(Op::URem, x, y)),
            Op::Xor if self.are_disjoint(x, y) => self.try_binary(Op::Or, Flags::DISJOINT, x, y),
            _ => None,
        }
    }

    /// The flags that the known bits of the arguments prove.
    pub(super) fn proven_flags(&self, node: &Node, width: u32) -> Flags {
        if !matches!(node.op, Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::LShr | Op::Or) {
            return Flags::empty();
        }
        let (left, right) = (self.fact(node.arg(0)), self.fact(node.arg(1)));
        let (x, y) = (left.bits, right.bits);
        let flag = |flag, holds| if holds { flag } else { Flags::empty() };
        let fits = |largest: Option<u64>| largest.is_some_and(|largest| largest <= low_mask(width));
        let has_room = left.sign_bits.min(right.sign_bits) > 1;
        match node.op {
            Op::Or => flag(Flags::DISJOINT, x.max() & y.max() == 0),
            Op::LShr => flag(Flags::EXACT, u64::from(x.trailing_zeros()) >= y.max()),
            Op::Add if x.max() & y.max() == 0 => Flags::NUW | Flags::NSW,
            Op::Add => {
                // A sum of naturals that stays below the sign bit cannot reach the carry.
                let is_natural =
                    node.flags.contains(Flags::NSW) && x.is_non_negative(width) && y.is_non_negative(width);
                flag(Flags::NUW, is_natural || fits(x.max().checked_add(y.max()))) | flag(Flags::NSW, has_room)
            }
            Op::Sub => flag(Flags::NUW, x.min() >= y.max()) | flag(Flags::NSW, has_room),
            Op::Mul => {
                flag(Flags::NUW, fits(x.max().checked_mul(y.max())))
                    | flag(Flags::NSW, left.sign_bits + right.sign_bits > width + 1)
            }
            _ => {
                flag(Flags::NUW, y.max() <= u64::from(width - x.active_bits().min(width)))
                    | flag(Flags::NSW, y.max() < left.sign_bits.into())
            }
        }
    }

    pub(super) fn simplify_extremum(&mut self, inst: Value, intrinsic: Intrinsic) -> Option<Value> {
        use planish_ir::IntPredicate::*;
        self.move_constant_right(inst);
        let (x, y, width) = (self.func[inst].arg(0), self.func[inst].arg(1), self.width(self.ty(inst))?);
        let picks_first = match intrinsic {
            Intrinsic::Smin => Sle,
            Intrinsic::Smax => Sge,
            Intrinsic::Umin => Ule,
            _ => Uge,
        };
        let picks = |x, y| self.decide(picks_first, x, y, width) == Some(true);
        if picks(x, y) { Some(x) } else { picks(y, x).then_some(y).or_else(|| self.apply_table(inst)) }
    }

    pub(super) fn simplify_saturation(&mut self, inst: Value) -> Option<Value> {
        let node = self.func[inst];
        let (width, y) = (self.width(node.ty)?, self.bits(node.arg(1))?);
        if y == 0 {
            return Some(node.arg(0));
        }
        Some(self.constant(node.ty, fold(node.op, self.bits(node.arg(0))?, y, width)?))
    }

    pub(super) fn simplify_bit_intrinsic(&mut self, inst: Value, intrinsic: Intrinsic) -> Option<Value> {
        let node = self.func[inst];
        let (x, width) = (node.arg(0), self.width(node.ty)?);
        let bits = match intrinsic {
            Intrinsic::Abs if self.known_bits(x).is_non_negative(width) => return Some(x),
            Intrinsic::Fshl | Intrinsic::Fshr => {
                let amount = (self.bits(node.arg(2))? % u64::from(width)) as u32;
                let is_left = intrinsic == Intrinsic::Fshl;
                if amount == 0 {
                    return Some(node.arg(usize::from(!is_left)));
                }
                let left = if is_left { amount } else { width - amount };
                self.bits(x)? << left | self.bits(node.arg(1))? >> (width - left)
            }
            Intrinsic::Abs => sign_extend(self.bits(x)?, width).unsigned_abs(),
            Intrinsic::Bswap => self.bits(x)?.swap_bytes() >> (64 - width),
            Intrinsic::Bitreverse => self.bits(x)?.reverse_bits() >> (64 - width),
            Intrinsic::Ctlz => (self.bits(x)?.leading_zeros() - (64 - width)).into(),
            Intrinsic::Cttz => self.bits(x)?.trailing_zeros().min(width).into(),
            _ => self.bits(x)?.count_ones().into(),
        };
        Some(self.constant(node.ty, bits))
    }
}
