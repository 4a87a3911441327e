//! What is known of a result, from what is known of its arguments.

use cranelift_entity::EntityRef;
use planish_ir::{Flags, Intrinsic, Kind, Node, Op, Type, Value};

use super::Builder;
use crate::KnownBits;
use crate::analysis::known::{Fact, low_mask, sign_extend};

impl Builder<'_> {
    /// The width of a type whose bits are tracked.
    #[inline]
    pub(crate) fn width(&self, ty: Type) -> Option<u32> {
        let width = match ty.kind() {
            _ if ty.is_vector() => return None,
            Kind::Int => ty.element_bits(),
            Kind::Pointer => self.module.layout.bits(ty),
            _ => return None,
        };
        (width <= 64).then_some(width)
    }

    /// What is known of a value before the walk reaches it.
    #[inline]
    pub(super) fn leaf_fact(&self, value: Value) -> Fact {
        let node = &self.func[value];
        let Some(width) = self.width(node.ty).filter(|_| node.op.is_leaf()) else { return Fact::NONE };
        let bits = match node.op {
            Op::Param | Op::Global => self.target.known_bits(self.func, value, &self.analyses.facts),
            _ => node.bits().map_or(KnownBits::NONE, KnownBits::exactly),
        };
        Fact::new(bits, 1, width)
    }

    pub(super) fn apply_upper_bounds(&mut self) {
        for index in 0..self.func.upper_bounds.len() {
            let (value, largest) = self.func.upper_bounds[index];
            self.bound(value, largest);
        }
    }

    /// An expanded division hides the bound of its result.
    pub(super) fn inherit_bound(&mut self, expansion: Value, original: Value) {
        self.admit_new_values();
        let largest = self.known_bits(original).max();
        if largest < self.known_bits(expansion).max() {
            self.bound(expansion, largest);
            self.func.upper_bounds.push((expansion, largest));
        }
    }

    fn bound(&mut self, value: Value, largest: u64) {
        if let Some(width) = self.width(self.ty(value)) {
            let fact = &mut self.analyses.facts.0[value.index()];
            *fact = Fact::new(fact.bits.and(KnownBits::at_most(largest)), fact.sign_bits, width);
        }
    }

    pub(super) fn infer(&self, inst: Value, width: u32) -> Fact {
        let node = &self.func[inst];
        let of = |index| self.fact(node.arg(index));
        let bits_only = |bits| Fact::of(bits, 1);
        let fact = match node.op {
            Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor => arithmetic(node, of(0), of(1), width),
            Op::Shl | Op::LShr | Op::AShr => shift(node, of(0), of(1).bits, width),
            Op::UMulHigh => {
                let product = u128::from(of(0).bits.max()) * u128::from(of(1).bits.max());
                bits_only(KnownBits::at_most((product >> width) as u64))
            }
            Op::UDiv => bits_only(KnownBits::at_most(of(0).bits.max() / of(1).bits.min().max(1))),
            Op::URem => bits_only(KnownBits::at_most(of(0).bits.max().min(of(1).bits.max().wrapping_sub(1)))),
            Op::SDiv if of(1).bits.is_non_negative(width) => {
                Fact::of(KnownBits::NONE, of(0).sign_bits + of(1).bits.min().max(1).ilog2())
            }
            Op::SDiv => Fact::of(KnownBits::NONE, of(0).sign_bits - 1),
            Op::SRem => {
                let bits = if of(0).bits.is_non_negative(width) { non_negative(width) } else { KnownBits::NONE };
                Fact::of(bits, of(0).sign_bits.max(of(1).sign_bits))
            }
            Op::PtrAdd if self.width(self.ty(node.arg(1))) == Some(width) => bits_only(of(0).bits.sum(of(1).bits, 0)),
            Op::Select => of(1).or(of(2)),
            Op::Phi => return self.infer_phi(inst, width),
            Op::Trunc | Op::ZExt | Op::SExt | Op::PtrToInt | Op::IntToPtr => {
                self.width(self.ty(node.arg(0))).map_or(Fact::NONE, |from| resize(node, of(0), from, width))
            }
            Op::Intrinsic(intrinsic) => self.infer_intrinsic(inst, intrinsic, width),
            Op::Load | Op::ICmp(_) => bits_only(self.target.known_bits(self.func, inst, &self.analyses.facts)),
            Op::Alloca => {
                let aligned = KnownBits::aligned(node.access().align().ilog2());
                bits_only(aligned.and(self.target.known_bits(self.func, inst, &self.analyses.facts)))
            }
            _ => Fact::NONE,
        };
        let fact = Fact::new(fact.bits.and(self.known_bits(inst)), fact.sign_bits, width);
        self.infer_ceiling(node, width).map_or(fact, |greatest| fact.at_most(greatest, width))
    }

    /// Ceilings start at counters, remainders and minimums, and are followed through the arithmetic of an index.
    #[inline]
    fn infer_ceiling(&self, node: &Node, width: u32) -> Option<i64> {
        let of = |index| self.fact(node.arg(index));
        let range = |index| of(index).signed_range(width);
        let natural = |index| Some(range(index)).filter(|&(least, _)| least >= 0).map(|(_, greatest)| greatest);
        // The result is exact if the flag says so, or if both ends of its range fit.
        let unwrapped = |least: Option<i64>, greatest: Option<i64>| {
            let fits = |end: Option<i64>| end.is_some_and(|end| sign_extend(end as u64, width) == end);
            greatest.filter(|_| node.flags.intersects(Flags::NSW | Flags::DISJOINT) || fits(least) && fits(greatest))
        };
        match node.op {
            Op::URem | Op::SRem => Some(natural(1)? - 1),
            Op::Intrinsic(Intrinsic::Smin) => Some(range(0).1.min(range(1).1)),
            Op::Intrinsic(Intrinsic::Umin) => [0, 1].into_iter().filter_map(natural).min(),
            Op::Select if of(1).has_ceiling() || of(2).has_ceiling() => Some(range(1).1.max(range(2).1)),
            Op::SExt | Op::ZExt | Op::Trunc if of(0).has_ceiling() => {
                let (least, greatest) = of(0).signed_range(self.width(self.ty(node.arg(0)))?);
                let floor = if node.op == Op::ZExt { 0 } else { !low_mask(width - 1) as i64 };
                (least >= floor).then_some(greatest)
            }
            Op::Add | Op::Or | Op::Mul | Op::Shl | Op::LShr | Op::AShr | Op::Intrinsic(Intrinsic::Smax)
                if of(0).has_ceiling() || of(1).has_ceiling() =>
            {
                let (x, y) = (range(0), range(1));
                match node.op {
                    Op::Or if !node.flags.contains(Flags::DISJOINT) => natural(0)?.checked_add(natural(1)?),
                    Op::Add | Op::Or => unwrapped(x.0.checked_add(y.0), x.1.checked_add(y.1)),
                    Op::Mul => unwrapped(Some(0), natural(0)?.checked_mul(natural(1)?)),
                    Op::Shl => unwrapped(Some(0), natural(0)?.checked_mul(1 << natural(1).filter(|&it| it < 32)?)),
                    Op::LShr | Op::AShr => Some(natural(0)? >> y.0.clamp(0, 63)),
                    _ => Some(x.1.max(y.1)),
                }
            }
            _ => None,
        }
    }

    fn infer_intrinsic(&self, inst: Value, intrinsic: Intrinsic, width: u32) -> Fact {
        let of = |index| self.fact(self.func[inst].arg(index));
        let at_most = |fact: Fact, largest| Fact::of(fact.bits.and(KnownBits::at_most(largest)), fact.sign_bits);
        match intrinsic {
            Intrinsic::Umin => at_most(of(0).or(of(1)), of(0).bits.max().min(of(1).bits.max())),
            Intrinsic::Smax if of(0).bits.is_non_negative(width) || of(1).bits.is_non_negative(width) => {
                at_most(of(0).or(of(1)), of(0).signed_range(width).1.max(of(1).signed_range(width).1).max(0) as u64)
            }
            Intrinsic::Smin if of(0).bits.is_non_negative(width) && of(1).bits.is_non_negative(width) => {
                at_most(of(0).or(of(1)), of(0).bits.max().min(of(1).bits.max()))
            }
            Intrinsic::Smax => {
                let (x, y) = (of(0).signed_range(width), of(1).signed_range(width));
                let magnitude = (!x.0.max(y.0)).max(x.1).max(y.1);
                Fact::of(of(0).or(of(1)).bits, magnitude.leading_zeros() + width - 64)
            }
            Intrinsic::Umax | Intrinsic::Smin => of(0).or(of(1)),
            Intrinsic::Abs if of(0).sign_bits > 1 => at_most(Fact::NONE, 1 << (width - of(0).sign_bits)),
            Intrinsic::UsubSat => at_most(Fact::NONE, of(0).bits.max()),
            Intrinsic::Ctlz | Intrinsic::Cttz | Intrinsic::Ctpop => at_most(Fact::NONE, width.into()),
            _ => Fact::of(self.target.known_bits(self.func, inst, &self.analyses.facts), 1),
        }
    }
}

fn non_negative(width: u32) -> KnownBits {
    KnownBits { zeros: 1 << (width - 1), ones: 0 }
}

fn arithmetic(node: &Node, left: Fact, right: Fact, width: u32) -> Fact {
    let (x, y) = (left.bits, right.bits);
    let common = left.sign_bits.min(right.sign_bits);
    let (mut bits, sign_bits) = match node.op {
        Op::And => (KnownBits { zeros: x.zeros | y.zeros, ones: x.ones & y.ones }, common),
        Op::Or => (KnownBits { zeros: x.zeros & y.zeros, ones: x.ones | y.ones }, common),
        Op::Xor => {
            let (zeros, ones) = (x.zeros & y.zeros | x.ones & y.ones, x.zeros & y.ones | x.ones & y.zeros);
            (KnownBits { zeros, ones }, common)
        }
        Op::Add => (x.sum(y, 0), common - 1),
        Op::Sub if node.flags.contains(Flags::NUW) => {
            (x.sum(y.inverted(), 1).and(KnownBits::at_most(x.max())), common - 1)
        }
        Op::Sub => (x.sum(y.inverted(), 1), common - 1),
        _ => {
            let largest = KnownBits::at_most(x.max().saturating_mul(y.max()));
            let sign_bits = (left.sign_bits + right.sign_bits).saturating_sub(width + 1);
            (largest.and(KnownBits::aligned(x.trailing_zeros() + y.trailing_zeros())), sign_bits)
        }
    };
    if node.flags.contains(Flags::NSW) && node.op != Op::Sub && x.is_non_negative(width) && y.is_non_negative(width) {
        bits = bits.and(non_negative(width));
    }
    Fact::of(bits, sign_bits)
}

fn shift(node: &Node, value: Fact, amount: KnownBits, width: u32) -> Fact {
    let limit = u64::from(width - 1);
    let (least, most) = (amount.min().min(limit) as u32, amount.max().min(limit) as u32);
    let x = value.bits;
    match node.op {
        Op::Shl => {
            let mut bits = if least == most {
                KnownBits { zeros: x.zeros << least | low_mask(least), ones: x.ones << least }
            } else {
                KnownBits::aligned(x.trailing_zeros() + least)
                    .and(KnownBits::at_most(x.max().saturating_mul(1 << most)))
            };
            if node.flags.contains(Flags::NSW) && x.is_non_negative(width) {
                bits = bits.and(non_negative(width));
            }
            Fact::of(bits, value.sign_bits.saturating_sub(most))
        }
        Op::LShr if least == most => Fact::of(KnownBits { zeros: !(x.max() >> least), ones: x.ones >> least }, 1),
        Op::LShr => Fact::of(KnownBits::at_most(x.max() >> least), 1),
        _ => {
            let x = x.sign_extended(width);
            let moved = KnownBits { zeros: (x.zeros as i64 >> least) as u64, ones: (x.ones as i64 >> least) as u64 };
            Fact::of(if least == most { moved } else { KnownBits::NONE }, value.sign_bits + least)
        }
    }
}

fn resize(node: &Node, value: Fact, from: u32, to: u32) -> Fact {
    match node.op {
        Op::SExt => Fact::of(value.bits.sign_extended(from), value.sign_bits + to - from),
        Op::ZExt if node.flags.contains(Flags::NON_NEGATIVE) => Fact::of(value.bits.and(non_negative(from)), 1),
        _ if to <= from => Fact::of(value.bits, value.sign_bits.saturating_sub(from - to)),
        _ => Fact::of(value.bits, 1),
    }
}
