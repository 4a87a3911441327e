//! Comparisons, which give all ones or zero in each lane.

use planish_aarch64_isa::Opcode::{self, *};
use planish_ir::{Flags, FloatPredicate, IntPredicate, Node, Op, Value};
use planish_machine::Operand;
use planish_opt::low_mask;

use super::{Selector, arrangement, as_bytes, lane_bytes, narrow, widen};
use crate::types::width_of;

/// The comparison that a value spreads over its lanes.
pub fn spread_by<'a>(s: &Selector<'a>, value: Value) -> Option<&'a Node> {
    let node = Some(&s.func[value]).filter(|node| node.op == Op::SExt)?;
    Some(&s.func[node.arg(0)]).filter(|source| matches!(source.op, Op::ICmp(_) | Op::FCmp(_)))
}

/// Such a value, or its opposite.
pub fn select(s: &mut Selector, value: Value, wants_opposite: bool) -> Operand {
    let (mask, is_opposite) = either_way(s, value, wants_opposite);
    if is_opposite == wants_opposite { mask } else { s.simd(MVN_V, as_bytes(s.ty(value)), &[mask]) }
}

/// Gives the value or its opposite, whichever is cheaper, and says which.
pub fn either_way(s: &mut Selector, value: Value, prefers_opposite: bool) -> (Operand, bool) {
    let node = spread_by(s, value).expect("only comparisons give vectors of `i1`");
    let (mask, is_opposite) = match node.op {
        Op::ICmp(predicate) => {
            integers(s, if prefers_opposite { predicate.inverse() } else { predicate }, node.arg(0), node.arg(1))
        }
        Op::FCmp(predicate) => floats(s, if prefers_opposite { predicate.inverse() } else { predicate }, node),
        _ => unreachable!("it is a comparison"),
    };
    let (from, to) = (lane_bytes(s.ty(node.arg(0))), lane_bytes(s.ty(value)));
    let resized = if to < from { narrow::steps(s, mask, from, to) } else { widen::steps(s, mask, from, to, true) };
    (resized, is_opposite != prefers_opposite)
}

fn integers(s: &mut Selector, predicate: IntPredicate, x: Value, y: Value) -> (Operand, bool) {
    use IntPredicate::*;
    let (size, ones) = (arrangement(s.ty(x)), low_mask(width_of(s.ty(x))));
    let tested = s.folded(x, Op::And).map(|both| [both.arg(0), both.arg(1)]);
    let with_zero = match (predicate, s.splat(y)) {
        (Eq | Ne, Some(0)) if predicate == Ne || tested.is_some() => {
            return (s.simd_of(CMTST, size, &tested.unwrap_or([x, x])), predicate == Eq);
        }
        (Eq, Some(0)) => Some(CMEQ_ZERO),
        (Sgt, Some(0)) => Some(CMGT_ZERO),
        (Sge, Some(0)) => Some(CMGE_ZERO),
        (Slt, Some(0)) => Some(CMLT_ZERO),
        (Sle, Some(0)) | (Slt, Some(1)) => Some(CMLE_ZERO),
        (Sgt, Some(bits)) if bits == ones => Some(CMGE_ZERO),
        _ => None,
    };
    let opcode = match predicate {
        _ if let Some(opcode) = with_zero => return (s.simd_of(opcode, size, &[x]), false),
        Eq | Ne => CMEQ,
        Ugt | Ult => CMHI,
        Uge | Ule => CMHS,
        Sgt | Slt => CMGT,
        Sge | Sle => CMGE,
    };
    let operands = if matches!(predicate, Ult | Ule | Slt | Sle) { [y, x] } else { [x, y] };
    (s.simd_of(opcode, size, &operands), predicate == Ne)
}

/// Every instruction is false on NaN, so a predicate that is true there is computed as its opposite.
fn floats(s: &mut Selector, predicate: FloatPredicate, node: &Node) -> (Operand, bool) {
    use FloatPredicate::*;
    let predicate = match predicate {
        One if node.flags.contains(Flags::NO_NANS) => Une,
        Ueq | Ugt | Uge | Ult | Ule if node.flags.contains(Flags::NO_NANS) => {
            FloatPredicate::from_outcomes(predicate as u8 & Ord as u8)
        }
        _ => predicate,
    };
    let is_opposite = predicate as u8 & Uno as u8 != 0;
    let (x, y, ty) = (node.arg(0), node.arg(1), s.ty(node.arg(0)));
    let is_zero = s.splat(y).is_some_and(|bits| bits & low_mask(width_of(ty) - 1) == 0);
    let test = |s: &mut Selector, predicate| {
        let (with_zero, opcode, operands): (Opcode, _, _) = match predicate {
            Oeq => (FCMEQ_ZERO, FCMEQ, [x, y]),
            Ogt => (FCMGT_ZERO, FCMGT, [x, y]),
            Oge => (FCMGE_ZERO, FCMGE, [x, y]),
            Olt => (FCMLT_ZERO, FCMGT, [y, x]),
            _ => (FCMLE_ZERO, FCMGE, [y, x]),
        };
        let (opcode, operands) = if is_zero { (with_zero, &[x][..]) } else { (opcode, &operands[..]) };
        s.simd_of(opcode, arrangement(ty), operands)
    };
    let mask = match if is_opposite { predicate.inverse() } else { predicate } {
        False => s.lanes_constant(ty, 0),
        Ord if is_zero || x == y => s.simd_of(FCMEQ, arrangement(ty), &[x, x]),
        both @ (One | Ord) => {
            let halves = [test(s, if both == One { Ogt } else { Oge }), test(s, Olt)];
            s.simd(ORR_V, as_bytes(ty), &halves)
        }
        single => test(s, single),
    };
    (mask, is_opposite)
}
