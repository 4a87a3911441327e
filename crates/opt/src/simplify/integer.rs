//! Rules for scalar integer arithmetic.

use planish_ir::{Flags, Intrinsic, Node, Op, Type, Value};

use crate::Builder;
use crate::analysis::known::{low_mask, sign_extend};

const NO_WRAP: Flags = Flags::NUW.union(Flags::NSW);

/// `None` where the result is poison or undefined.
fn fold(op: Op, x: u64, y: u64, width: u32) -> Option<u64> {
    let (signed_x, signed_y) = (sign_extend(x, width), sign_extend(y, width));
    Some(match op {
        Op::Add => x.wrapping_add(y),
        Op::Sub => x.wrapping_sub(y),
        Op::Mul => x.wrapping_mul(y),
        Op::UMulHigh => ((u128::from(x) * u128::from(y)) >> width) as u64,
        Op::SMulHigh => ((i128::from(signed_x) * i128::from(signed_y)) >> width) as u64,
        Op::UDiv => x.checked_div(y)?,
        Op::URem => x.checked_rem(y)?,
        Op::SDiv => signed_x.checked_div(signed_y)? as u64,
        Op::SRem => signed_x.checked_rem(signed_y)? as u64,
        Op::And => x & y,
        Op::Or => x | y,
        Op::Xor => x ^ y,
        _ if y >= width.into() => return None,
        Op::Shl => x << y,
        Op::LShr => x >> y,
        _ => (signed_x >> y) as u64,
    })
}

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
            .or_else(|| self.with_constant(&node, constant?, width))
            .or_else(|| match node.op {
                Add | Or | Xor => self.as_rotation(&node, width),
                Mul => self.as_masked(&node),
                _ => None,
            })
            .or_else(|| self.by_known_bits(&node, width))
    }

    /// `x op constant`, if the target keeps that.
    fn try_binary(&mut self, op: Op, flags: Flags, x: Value, y: impl crate::Operand) -> Option<Value> {
        self.keeps(op, self.ty(x)).then(|| self.binary_with(op, flags, x, y))
    }

    /// The rules whose result exists already.
    fn identity(&mut self, node: &Node, width: u32) -> Option<Value> {
        let (x, y) = (node.arg(0), node.arg(1));
        let (known_x, known_y) = (self.known_bits(x), self.known_bits(y));
        // The other argument of `value = of op other`, in either order.
        let other = |value: Value, op, of| {
            let node = Some(&self.func[value]).filter(|node| node.op == op)?;
            [0, 1].into_iter().find(|&index| node.arg(index) == of).map(|index| node.arg(1 - index))
        };
        let minuend = |value: Value, subtrahend| {
            Some(&self.func[value])
                .filter(|node| node.op == Op::Sub && node.arg(1) == subtrahend)
                .map(|node| node.arg(0))
        };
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
            Op::Add => minuend(x, y).or_else(|| minuend(y, x)),
            Op::Sub => other(x, Op::Add, y),
            Op::Xor => other(x, Op::Xor, y).or_else(|| other(y, Op::Xor, x)),
            _ => None,
        }
    }

    fn with_constant(&mut self, node: &Node, constant: u64, width: u32) -> Option<Value> {
        let (x, none) = (node.arg(0), Flags::empty());
        let log2 = u64::from(constant.trailing_zeros());
        let is_sign_bit = constant == 1 << (width - 1);
        match node.op {
            Op::Shl | Op::LShr | Op::AShr if constant >= width.into() => Some(self.poison(node.ty)),
            Op::Shl | Op::LShr | Op::AShr => self.shift_by_constant(node, constant as u32, width),
            Op::Sub => self.try_binary(
                Op::Add,
                if is_sign_bit { none } else { node.flags & Flags::NSW },
                x,
                constant.wrapping_neg(),
            ),
            Op::Mul if constant.is_power_of_two() => {
                self.try_binary(Op::Shl, node.flags & if is_sign_bit { Flags::NUW } else { NO_WRAP }, x, log2)
            }
            Op::Mul if constant == low_mask(width) && self.keeps(Op::Sub, node.ty) => Some(self.neg(x)),
            Op::UDiv if constant.is_power_of_two() => self.try_binary(Op::LShr, node.flags, x, log2),
            Op::URem if constant.is_power_of_two() => self.try_binary(Op::And, none, x, constant - 1),
            Op::SDiv if constant.is_power_of_two() && !is_sign_bit && node.flags.contains(Flags::EXACT) => {
                self.try_binary(Op::AShr, node.flags, x, log2)
            }
            Op::Xor
                if node.ty == Type::I1
                    && self.has_one_use(x)
                    && let Some(inverse) = self.inverse_comparison(x) =>
            {
                Some(inverse)
            }
            Op::Add | Op::Mul | Op::Or | Op::Xor => self.join_constants(node, constant, width),
            Op::And => self.join_constants(node, constant, width).or_else(|| {
                let simpler = self.demand(x, constant)?;
                Some(self.and(simpler, constant))
            }),
            _ => None,
        }
    }

    /// `(x op a) op b` is `x op (a op b)`.
    fn join_constants(&mut self, node: &Node, outer: u64, width: u32) -> Option<Value> {
        let inner_node = self.func[node.arg(0)];
        let is_sum = node.op == Op::Add && inner_node.op == Op::Or && inner_node.flags.contains(Flags::DISJOINT);
        let (x, inner) = self.as_constant_op(node.arg(0), if is_sum { Op::Or } else { node.op })?;
        let joined = fold(node.op, inner, outer, width)?;
        let mut flags = node.flags & if is_sum { NO_WRAP } else { inner_node.flags };
        let exact_sum = sign_extend(inner, width).checked_add(sign_extend(outer, width));
        if node.op == Op::Mul || exact_sum != Some(sign_extend(joined, width)) {
            flags.remove(Flags::NSW);
        }
        self.try_binary(node.op, flags, x, joined)
    }

    fn shift_by_constant(&mut self, node: &Node, amount: u32, width: u32) -> Option<Value> {
        let (x, all) = (node.arg(0), low_mask(width));
        let inner_node = self.func[x];
        if matches!(inner_node.op, Op::Shl | Op::LShr | Op::AShr)
            && let Some((source, inner)) = self.as_constant_op(x, inner_node.op)
        {
            let total = inner.saturating_add(amount.into());
            let undoes = |op, flag| inner == amount.into() && inner_node.op == op && inner_node.flags.contains(flag);
            match node.op {
                Op::AShr if inner_node.op == Op::AShr => {
                    return self.try_binary(Op::AShr, Flags::empty(), source, total.min(u64::from(width) - 1));
                }
                op if op == inner_node.op && total < width.into() => {
                    return self.try_binary(op, node.flags & inner_node.flags, source, total);
                }
                Op::LShr if undoes(Op::Shl, Flags::NUW) => return Some(source),
                Op::AShr if undoes(Op::Shl, Flags::NSW) => return Some(source),
                Op::Shl if undoes(Op::LShr, Flags::EXACT) || undoes(Op::AShr, Flags::EXACT) => return Some(source),
                Op::LShr if undoes(Op::Shl, Flags::empty()) => {
                    return self.try_binary(Op::And, Flags::empty(), source, all >> amount);
                }
                Op::Shl if undoes(Op::LShr, Flags::empty()) || undoes(Op::AShr, Flags::empty()) => {
                    return self.try_binary(Op::And, Flags::empty(), source, all << amount);
                }
                Op::Shl
                    if inner_node.op == Op::LShr
                        && inner_node.flags.contains(Flags::EXACT)
                        && inner < amount.into() =>
                {
                    return self.try_binary(Op::Shl, node.flags & Flags::NUW, source, u64::from(amount) - inner);
                }
                _ => {}
            }
        }
        if node.op == Op::Shl
            && self.has_one_use(x)
            && let Some((source, factor)) = self.as_constant_op(x, Op::Mul)
        {
            return self.try_binary(Op::Mul, node.flags & inner_node.flags & Flags::NUW, source, factor << amount);
        }
        // A shift that keeps every bit is worth more to addressing than a mask saved.
        if node.op == Op::Shl && node.flags.intersects(NO_WRAP) {
            return None;
        }
        let simpler = self.demand(x, if node.op == Op::Shl { all >> amount } else { all << amount & all })?;
        Some(self.binary(node.op, simpler, u64::from(amount)))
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
            Op::Xor if known_x.max() & known_y.max() == 0 => self.try_binary(Op::Or, Flags::DISJOINT, x, y),
            Op::Add | Op::Sub => {
                let negation =
                    Some(&self.func[y]).filter(|node| node.op == Op::Sub && self.bits(node.arg(0)) == Some(0))?;
                self.try_binary(if node.op == Op::Add { Op::Sub } else { Op::Add }, Flags::empty(), x, negation.arg(1))
            }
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
        if picks(x, y) { Some(x) } else { picks(y, x).then_some(y) }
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
