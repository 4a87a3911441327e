//! Scalar float arithmetic and conversions.

use planish_aarch64_isa::Opcode::{self, *};
use planish_aarch64_isa::{General, Size};
use planish_ir::{Flags, Intrinsic, Node, Op, Type, Value};
use planish_machine::Operand;

use super::Selector;
use super::emit::{size_of, width_of};

/// The instruction that rounds as an intrinsic does, and those that go on to a signed and an unsigned integer.
fn rounding(op: Op) -> Option<(Opcode, Option<[Opcode; 2]>)> {
    let Op::Intrinsic(intrinsic) = op else { return None };
    Some(match intrinsic {
        Intrinsic::Ceil => (FRINTP, Some([FCVTPS, FCVTPU])),
        Intrinsic::Floor => (FRINTM, Some([FCVTMS, FCVTMU])),
        Intrinsic::Trunc => (FRINTZ, Some([FCVTZS, FCVTZU])),
        Intrinsic::Round => (FRINTA, Some([FCVTAS, FCVTAU])),
        Intrinsic::Roundeven => (FRINTN, Some([FCVTNS, FCVTNU])),
        Intrinsic::Rint => (FRINTX, None),
        Intrinsic::Nearbyint => (FRINTI, None),
        _ => return None,
    })
}

impl Selector<'_> {
    pub(super) fn select_float(&mut self, node: &Node) -> Operand {
        let (size, x) = (size_of(node.ty), node.arg(0));
        let product = |value: Value| self.foldable(value).filter(|node| node.op == Op::FMul);
        let fusible = |value| product(value).filter(|product| (product.flags & node.flags).contains(Flags::CONTRACT));
        let (opcode, node) = match node.op {
            Op::FNeg if let Some(product) = product(x) => (FNMUL, product),
            Op::FNeg => return self.float_of(FNEG, size, &[x]),
            Op::FAdd | Op::FSub if let Some(product) = fusible(node.arg(1)) => {
                return self.fused(size, [product.arg(0), product.arg(1), x], [node.op == Op::FSub, false]);
            }
            Op::FAdd | Op::FSub if let Some(product) = fusible(x) => {
                return self.fused(size, [product.arg(0), product.arg(1), node.arg(1)], [false, node.op == Op::FSub]);
            }
            Op::FAdd => (FADD, node),
            Op::FSub => (FSUB, node),
            Op::FMul => (FMUL, node),
            _ => (FDIV, node),
        };
        self.float_of(opcode, size, &[node.arg(0), node.arg(1)])
    }

    fn float_of(&mut self, opcode: Opcode, size: Size, args: &[Value]) -> Operand {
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

    pub(super) fn select_float_intrinsic(&mut self, inst: Value, intrinsic: Intrinsic) -> Option<Operand> {
        use Intrinsic::*;
        let (node, args) = (&self.func[inst], self.func.args(inst));
        let size = size_of(node.ty);
        let opcode = match intrinsic {
            Fma | Fmuladd => return Some(self.fused(size, [args[0], args[1], args[2]], [false; 2])),
            FptosiSat | FptouiSat => return Some(self.float_to_integer(node, intrinsic == FptosiSat)),
            Canonicalize => return Some(self.float_of(FMINNM, size, &[args[0]; 2])),
            Minimumnum | Maximumnum => {
                // These ignore a signalling NaN too, so it is made quiet first.
                let quiet = [0, 1].map(|index| self.float_of(FMINNM, size, &[args[index]; 2]));
                return Some(self.float(if intrinsic == Minimumnum { FMINNM } else { FMAXNM }, size, &quiet));
            }
            Fabs => FABS,
            Sqrt => FSQRT,
            Minnum => FMINNM,
            Maxnum => FMAXNM,
            Minimum => FMIN,
            Maximum => FMAX,
            _ => rounding(node.op)?.0,
        };
        Some(self.float_of(opcode, size, args))
    }

    pub(super) fn select_conversion(&mut self, node: &Node) -> Operand {
        let (x, from) = (node.arg(0), self.ty(node.arg(0)));
        // A half is moved as the low bits of a single, which needs no feature.
        let moving = |int: Type| match size_of(int) {
            Size::W => Size::S.with(General(Size::W)),
            _ => Size::D.with(General(Size::X)),
        };
        match node.op {
            Op::FpToSi | Op::FpToUi => self.float_to_integer(node, node.op == Op::FpToSi),
            Op::SiToFp | Op::UiToFp => {
                let source = self.promoted(x, node.op == Op::SiToFp);
                let modifiers = size_of(node.ty).with(General(size_of(from)));
                self.float(if node.op == Op::SiToFp { SCVTF } else { UCVTF }, modifiers, &[source])
            }
            Op::Bitcast if node.ty.is_float() => {
                let source = self.reg(x);
                self.float(FMOV_FROM_GENERAL, moving(from), &[source])
            }
            Op::Bitcast => {
                let source = self.reg(x);
                let result = self.int(FMOV_TO_GENERAL, moving(node.ty), &[source]);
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
        let rounded = self.foldable(x).and_then(|inner| Some((rounding(inner.op)?.1?, inner.arg(0))));
        let (opcodes, x) = rounded.unwrap_or(([FCVTZS, FCVTZU], x));
        let (modifiers, source) = (size_of(self.ty(x)).with(General(size)), self.reg(x));
        let result = self.int(opcodes[usize::from(!is_signed)], modifiers, &[source]);
        self.bounded(result, size.bits())
    }
}
