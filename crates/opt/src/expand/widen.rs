//! Computes an integer operation in a wider type.

use planish_ir::Intrinsic::*;
use planish_ir::{Flags, Node, Op, Type, Value};

use super::words::word_layout;
use super::{Inst, extension, wide};
use crate::Builder;

/// Widens an integer that does not fill its words.
pub(super) fn odd_integer(b: &mut Builder, inst: &Inst) -> Option<Value> {
    let (word, count) = inst.source.is_int().then(|| word_layout(inst.source))?;
    let filled = Type::int(word.element_bits() * count);
    (filled != inst.source).then(|| integer(b, inst, filled))?
}

/// `None` for an operation that is better expanded at its own width.
pub(super) fn integer(b: &mut Builder, inst: &Inst, to: Type) -> Option<Value> {
    // What each operand needs in its new bits. `Trunc` leaves junk.
    let (first, second) = match inst.op {
        Op::Add | Op::Sub if inst.ty == Type::I1 => return Some(b.xor(inst.args[0], inst.args[1])),
        Op::ICmp(predicate) if inst.source == Type::I1 && predicate.is_equality() => {
            let differs = b.xor(inst.args[0], inst.args[1]);
            return Some(b.xor(differs, u64::from(predicate == planish_ir::IntPredicate::Eq)));
        }
        Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor => (Op::Trunc, Op::Trunc),
        Op::Intrinsic(Bswap | Bitreverse | Cttz) => (Op::Trunc, Op::Trunc),
        Op::Shl => (Op::Trunc, Op::ZExt),
        Op::AShr => (Op::SExt, Op::ZExt),
        Op::LShr | Op::UDiv | Op::URem => (Op::ZExt, Op::ZExt),
        Op::Intrinsic(Umin | Umax | Ctlz | Ctpop | UaddSat | UsubSat) => (Op::ZExt, Op::ZExt),
        Op::SDiv | Op::SRem | Op::Intrinsic(Smin | Smax | Abs | SaddSat | SsubSat) => (Op::SExt, Op::SExt),
        Op::ICmp(predicate) => (extension(predicate.is_signed()), extension(predicate.is_signed())),
        _ => return None,
    };
    let x = wide::resize(b, first, inst.args[0], to);
    let y = match inst.intrinsic() {
        Some(Bswap | Bitreverse | Ctpop | Ctlz | Cttz | Abs) => x,
        _ => wide::resize(b, second, inst.args[1], to),
    };
    let result = compute(b, inst, x, y);
    Some(if matches!(inst.op, Op::ICmp(_)) { result } else { wide::resize(b, Op::Trunc, result, inst.ty) })
}

fn compute(b: &mut Builder, inst: &Inst, x: Value, y: Value) -> Value {
    let (ty, width) = (b.ty(x), inst.source.element_bits());
    let spare = u64::from(ty.element_bits() - width);
    let ones = b.constant(ty, u64::MAX);
    match inst.op {
        Op::ICmp(predicate) => b.icmp(predicate, x, y),
        Op::Intrinsic(reverse @ (Bswap | Bitreverse)) => {
            let reversed = b.call(reverse, &[x]);
            b.lshr(reversed, spare)
        }
        Op::Intrinsic(Ctpop) => b.call(Ctpop, &[x]),
        Op::Intrinsic(Abs) => b.call(Abs, &[x, inst.args[1]]),
        Op::Intrinsic(Ctlz) => {
            let count = b.call(Ctlz, &[x, inst.args[1]]);
            b.sub(count, spare)
        }
        Op::Intrinsic(Cttz) => {
            let (stop, never_zero) = (b.shl(ones, u64::from(width)), b.constant(Type::I1, 1));
            let stopped = b.or(x, stop);
            b.call(Cttz, &[stopped, never_zero])
        }
        Op::Intrinsic(UaddSat) => {
            let (sum, largest) = (b.add(x, y), b.lshr(ones, spare));
            b.call(Umin, &[sum, largest])
        }
        Op::Intrinsic(saturating @ (SaddSat | SsubSat)) => {
            let exact = b.binary(if saturating == SaddSat { Op::Add } else { Op::Sub }, x, y);
            super::integer::clamp(b, exact, width, true)
        }
        op => b.emit(Node::new(op, ty).with_flags(inst.flags & Flags::EXACT), &[x, y]),
    }
}
