//! Which scalar integer operations the selector takes, and this target's ways with the rest.

use planish_ir::Intrinsic::*;
use planish_ir::{Op, Type, Value};
use planish_opt::Builder;
use planish_opt::expand::{Action, Inst, Step, remainder};

use super::{Rules, keep_if};

#[inline]
pub(super) fn action(op: Op, ty: Type) -> Action {
    let is_narrow = matches!(ty, Type::I1 | Type::I8 | Type::I16);
    match op {
        _ if ty == Type::I1 => Action::Widen(Type::I32),
        Op::ICmp(_) | Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::LShr | Op::AShr => Action::Keep,
        Op::Intrinsic(Smin | Smax | Umin | Umax | Abs | Bswap) => Action::Keep,
        _ if is_narrow => Action::Widen(Type::I32),
        _ => keep_if(matches!(op, Op::UMulHigh | Op::SMulHigh | Op::Intrinsic(Bitreverse | Ctlz | Cttz))),
    }
}

impl Rules<'_> {
    pub(super) fn integer(&self, b: &mut Builder, inst: &Inst) -> Option<Step> {
        let ty = inst.source;
        if ty == Type::I128 {
            let name = match inst.op {
                Op::UDiv => "__udivti3",
                Op::SDiv => "__divti3",
                Op::URem => "__umodti3",
                Op::SRem => "__modti3",
                _ => return None,
            };
            return Some(Step::Replace(self.call(b, name, ty, &inst.args)));
        }
        if ty != Type::I32 && ty != Type::I64 {
            return None;
        }
        let args = &inst.args[..];
        Some(Step::Replace(match inst.op {
            Op::UDiv | Op::SDiv | Op::Intrinsic(SaddWithOverflow | SsubWithOverflow) => return Some(Step::Keep),
            Op::Intrinsic(Fshl | Fshr) if args[0] == args[1] || b.func[args[2]].op == Op::Const => {
                return Some(Step::Keep);
            }
            Op::URem | Op::SRem => remainder(b, inst),
            Op::Intrinsic(Ctpop) if self.uses_vectors => popcount_in_vector(b, args[0]),
            Op::Intrinsic(Ctpop) => popcount_in_place(b, args[0]),
            _ => return None,
        }))
    }
}

fn popcount_in_vector(b: &mut Builder, x: Value) -> Value {
    let word = b.zext(x, Type::I64);
    let bytes = b.bitcast(word, Type::I8.vector(8));
    let counts = b.call(Ctpop, &[bytes]);
    let total = b.intrinsic(VectorReduceAdd, Type::I8, &[counts]);
    b.zext(total, b.ty(x))
}

/// Sums neighbouring bits, then pairs, then nibbles; a product sums the bytes.
fn popcount_in_place(b: &mut Builder, x: Value) -> Value {
    let bytes = [(1, 0x55), (2, 0x33), (4, 0x0f)].into_iter().fold(x, |counts, (shift, mask)| {
        let (mask, moved) = (u64::from_ne_bytes([mask; 8]), b.lshr(counts, shift));
        let (even, odd) = (b.and(counts, mask), b.and(moved, mask));
        b.add(even, odd)
    });
    let sums = b.mul(bytes, u64::from_ne_bytes([1; 8]));
    b.lshr(sums, u64::from(b.ty(x).element_bits() - 8))
}
