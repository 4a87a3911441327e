//! Operations across the lanes of one register.

use planish_aarch64_isa::Opcode::{self, *};
use planish_aarch64_isa::Size;
use planish_ir::Intrinsic::{self, *};
use planish_ir::{Op, Value};
use planish_machine::Operand;

use super::lane::to_general;
use super::{Selector, arrangement, lane_bytes, total_bytes};

pub fn select(s: &mut Selector, inst: Value, intrinsic: Intrinsic) -> Option<Operand> {
    let (node, mut x) = (&s.func[inst], s.func[inst].arg(0));
    // The form across many lanes, and the one for two.
    let (mut across, mut pairwise): (Opcode, Opcode) = match intrinsic {
        VectorReduceAdd | Aarch64NeonSaddv | Aarch64NeonUaddv if lane_bytes(s.ty(x)) == 8 => (ADDV, ADDP_PAIR),
        VectorReduceAdd | Aarch64NeonSaddv | Aarch64NeonUaddv => (ADDV, ADDP),
        VectorReduceSmin | Aarch64NeonSminv => (SMINV, SMINP),
        VectorReduceSmax | Aarch64NeonSmaxv => (SMAXV, SMAXP),
        VectorReduceUmin | Aarch64NeonUminv => (UMINV, UMINP),
        VectorReduceUmax | Aarch64NeonUmaxv => (UMAXV, UMAXP),
        Aarch64NeonSaddlv => (SADDLV, SADDLP),
        Aarch64NeonUaddlv => (UADDLV, UADDLP),
        VectorReduceFmin | Aarch64NeonFminnmv => (FMINNMV, FMINNMP_PAIR),
        VectorReduceFmax | Aarch64NeonFmaxnmv => (FMAXNMV, FMAXNMP_PAIR),
        VectorReduceFminimum | Aarch64NeonFminv => (FMINV, FMINP_PAIR),
        VectorReduceFmaximum | Aarch64NeonFmaxv => (FMAXV, FMAXP_PAIR),
        Aarch64NeonFaddv => (FADDP, FADDP_PAIR),
        _ => return None,
    };
    let mut bytes = lane_bytes(s.ty(x)) * if matches!(across, SADDLV | UADDLV) { 2 } else { 1 };
    if intrinsic == VectorReduceAdd
        && let Some(extension) = s.foldable(x).filter(|node| matches!(node.op, Op::ZExt | Op::SExt))
        && let source = s.ty(extension.arg(0))
        && (2 * lane_bytes(source), total_bytes(source)) == (bytes, 8)
    {
        (across, pairwise) = if extension.op == Op::SExt { (SADDLV, SADDLP) } else { (UADDLV, UADDLP) };
        x = extension.arg(0);
    }
    let (ty, size, x) = (s.ty(x), arrangement(s.ty(x)), s.reg(x));
    let reduced = match pairwise {
        _ if !matches!(total_bytes(ty), 8 | 16) => return None,
        FADDP_PAIR if size == Size::S4 => {
            let pairs = s.simd(FADDP, size, &[x, x]);
            s.simd(FADDP_PAIR, Size::S, &[pairs])
        }
        _ if ty.lanes() > 2 && across != FADDP => s.simd(across, size, &[x]),
        _ if ty.lanes() != 2 => return None,
        _ if pairwise.allows(size) => s.simd(pairwise, size, &[x, x][..pairwise.registers().len() - 1]),
        _ if pairwise.allows(Size::scalar(bytes.min(8))) => s.simd(pairwise, Size::scalar(bytes), &[x]),
        _ => return None,
    };
    bytes = bytes.min(lane_bytes(node.ty));
    let is_signed = matches!(intrinsic, Aarch64NeonSaddv | Aarch64NeonSminv | Aarch64NeonSmaxv | Aarch64NeonSaddlv);
    let extends_sign = is_signed && bytes < lane_bytes(node.ty);
    Some(if node.ty.is_float() { reduced } else { to_general(s, bytes, (reduced, 0), extends_sign) })
}
