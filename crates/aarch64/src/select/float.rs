//! Scalar float arithmetic and conversions.

use planish_aarch64_isa::Opcode::{self, *};
use planish_aarch64_isa::{General, Modifiers, Size};
use planish_ir::Intrinsic::*;
use planish_ir::{Flags, Node, Op, Type, Value};
use planish_machine::Operand;

use super::Selector;
use crate::types::{size_of, width_of};

/// The instruction for a scalar, and the one for a vector.
#[inline]
pub(super) fn opcodes(op: Op) -> Option<[Opcode; 2]> {
    Some(match op {
        Op::FNeg => [FNEG, FNEG_V],
        Op::FAdd => [FADD, FADD_V],
        Op::FSub => [FSUB, FSUB_V],
        Op::FMul => [FMUL, FMUL_V],
        Op::FDiv => [FDIV, FDIV_V],
        Op::Intrinsic(Fabs) => [FABS, FABS_V],
        Op::Intrinsic(Sqrt) => [FSQRT, FSQRT_V],
        Op::Intrinsic(Minnum) => [FMINNM, FMINNM_V],
        Op::Intrinsic(Maxnum) => [FMAXNM, FMAXNM_V],
        Op::Intrinsic(Minimum) => [FMIN, FMIN_V],
        Op::Intrinsic(Maximum) => [FMAX, FMAX_V],
        Op::Intrinsic(Floor) => [FRINTM, FRINTM_V],
        Op::Intrinsic(Ceil) => [FRINTP, FRINTP_V],
        Op::Intrinsic(Trunc) => [FRINTZ, FRINTZ_V],
        Op::Intrinsic(Rint) => [FRINTX, FRINTX_V],
        Op::Intrinsic(Nearbyint) => [FRINTI, FRINTI_V],
        Op::Intrinsic(Round) => [FRINTA, FRINTA_V],
        Op::Intrinsic(Roundeven) => [FRINTN, FRINTN_V],
        _ => return None,
    })
}

/// The conversions to a signed and to an unsigned integer that round as this operation does.
fn rounding_conversions(op: Op) -> Option<[Opcode; 2]> {
    Some(match op {
        Op::Intrinsic(Ceil) => [FCVTPS, FCVTPU],
        Op::Intrinsic(Floor) => [FCVTMS, FCVTMU],
        Op::Intrinsic(Trunc) => [FCVTZS, FCVTZU],
        Op::Intrinsic(Round) => [FCVTAS, FCVTAU],
        Op::Intrinsic(Roundeven) => [FCVTNS, FCVTNU],
        _ => return None,
    })
}

impl Selector<'_> {
    pub(super) fn select_float(&mut self, inst: Value) -> Option<Operand> {
        let (node, args) = (&self.func[inst], self.func.args(inst));
        let (size, x) = (size_of(node.ty), *args.first()?);
        let product = |value: Value| self.folded(value, Op::FMul);
        let fusible = |value| product(value).filter(|product| (product.flags & node.flags).contains(Flags::CONTRACT));
        Some(match node.op {
            Op::FNeg if let Some(product) = product(x) => self.float_of(FNMUL, size, &[product.arg(0), product.arg(1)]),
            Op::FAdd | Op::FSub if let Some(product) = fusible(args[1]) => {
                self.fused(size, [product.arg(0), product.arg(1), x], [node.op == Op::FSub, false])
            }
            Op::FAdd | Op::FSub if let Some(product) = fusible(x) => {
                self.fused(size, [product.arg(0), product.arg(1), args[1]], [false, node.op == Op::FSub])
            }
            Op::Intrinsic(Fma | Fmuladd) => self.fused(size, [x, args[1], args[2]], [false; 2]),
            Op::Intrinsic(it @ (FptosiSat | FptouiSat)) => self.float_to_integer(node, it == FptosiSat),
            Op::Intrinsic(Canonicalize) => self.float_of(FMINNM, size, &[x; 2]),
            Op::Intrinsic(it @ (Minimumnum | Maximumnum)) => {
                // These ignore a signalling NaN too, so it is made quiet first.
                let quiet = [x, args[1]].map(|arg| self.float_of(FMINNM, size, &[arg; 2]));
                self.float(if it == Minimumnum { FMINNM } else { FMAXNM }, size, &quiet)
            }
            op => self.float_of(opcodes(op)?[0], size, args),
        })
    }

    pub(super) fn float_of(&mut self, opcode: Opcode, size: impl Into<Modifiers>, args: &[Value]) -> Operand {
        let mut uses = [Operand::ABSENT; 3];
        uses.iter_mut().zip(args).for_each(|(operand, &arg)| *operand = self.reg(arg));
        self.float(opcode, size, &uses[..args.len()])
    }

    /// `x * y + z`. `negates` says whether to negate the product, and the addend.
    fn fused(&mut self, size: Size, mut args: [Value; 3], mut negates: [bool; 2]) -> Operand {
        for (arg, which) in args.iter_mut().zip([0, 0, 1]) {
            if self.func[*arg].op == Op::FNeg && self.is_absorbable(*arg) {
                (*arg, negates[which]) = (self.func[*arg].arg(0), !negates[which]);
            }
        }
        self.float_of([[FMADD, FNMSUB], [FMSUB, FNMADD]][usize::from(negates[0])][usize::from(negates[1])], size, &args)
    }

    pub(super) fn select_conversion(&mut self, node: &Node) -> Operand {
        let (x, from) = (node.arg(0), self.ty(node.arg(0)));
        let moving = |int| Modifiers::between_banks(size_of(int).bytes());
        match node.op {
            Op::FpToSi | Op::FpToUi => self.float_to_integer(node, node.op == Op::FpToSi),
            Op::SiToFp | Op::UiToFp => {
                let source = self.promoted(x, node.op == Op::SiToFp);
                let modifiers = size_of(node.ty).with(General(size_of(from)));
                self.float(if node.op == Op::SiToFp { SCVTF } else { UCVTF }, modifiers, &[source])
            }
            Op::Bitcast if node.ty.is_float() => self.float_of(FMOV_FROM_GENERAL, moving(from), &[x]),
            Op::Bitcast => {
                let result = self.int_of(FMOV_TO_GENERAL, moving(node.ty), [x]);
                self.bounded(result, width_of(node.ty).max(32))
            }
            _ => {
                let opcode = match node.ty {
                    Type::BF16 => BFCVT,
                    Type::F16 => FCVT_TO_H,
                    Type::F32 => FCVT_TO_S,
                    _ => FCVT_TO_D,
                };
                self.float_of(opcode, size_of(from), &[x])
            }
        }
    }

    /// The instructions saturate, and give zero for a NaN.
    fn float_to_integer(&mut self, node: &Node, is_signed: bool) -> Operand {
        let (x, size) = (node.arg(0), size_of(node.ty));
        let rounded = self.foldable(x).and_then(|inner| Some((rounding_conversions(inner.op)?, inner.arg(0))));
        let (opcodes, x) = rounded.unwrap_or(([FCVTZS, FCVTZU], x));
        let result = self.int_of(opcodes[usize::from(!is_signed)], size_of(self.ty(x)).with(General(size)), [x]);
        self.bounded(result, size.bits())
    }
}
