//! Division, remainder and square root: correctly rounded, unless a flag allows less.
//!
//! The hardware's `float` reciprocal and square root are within one unit in the last place, and flush denormals.

use planish_ir::FloatPredicate::*;
use planish_ir::Intrinsic::{self, *};
use planish_ir::{Flags, IntPredicate, Node, Op, Type, Value};
use planish_opt::Builder;
use planish_opt::expand::Inst;

use super::{Denormals, Rules};

pub(super) fn is_approximate(inst: &Inst) -> bool {
    inst.flags.contains(Flags::APPROXIMATE)
}

/// A number's fraction, of a size from a half to one, and its `i32` exponent.
fn take_apart(b: &mut Builder, x: Value) -> (Value, Value) {
    let exponent = b.intrinsic(AmdgcnFrexpExp, if b.ty(x) == Type::F16 { Type::I16 } else { Type::I32 }, &[x]);
    (b.call(AmdgcnFrexpMant, &[x]), b.sext(exponent, Type::I32))
}

impl Rules {
    pub(super) fn expand_float(&self, b: &mut Builder, inst: &Inst) -> Option<Value> {
        let (x, ty) = (*inst.args.first()?, inst.source);
        let y = inst.args.get(1).copied().unwrap_or(x);
        Some(match (inst.op, ty) {
            (Op::Intrinsic(Frexp), Type::F16 | Type::BF16 | Type::F32 | Type::F64) => {
                let x = if ty == Type::BF16 { b.cast(Op::FpExt, x, Type::F32) } else { x };
                let (fraction, exponent) = take_apart(b, x);
                let both = [b.cast(Op::FpTrunc, fraction, ty), b.resize(Op::SExt, exponent, b.part_types(inst.ty)[1])];
                b.join(inst.ty, &both)
            }
            (_, ty) if !matches!(ty, Type::F16 | Type::F32 | Type::F64) => return None,
            (Op::FDiv, _) => self.divide(b, inst.flags, x, y)?,
            (Op::FRem, _) => {
                let quotient = b.binary(Op::FDiv, x, y);
                let whole = b.call(Trunc, &[quotient]);
                b.residual(x, whole, y)
            }
            (Op::Intrinsic(Sqrt), Type::F64) => root_of_double(b, x),
            (Op::Intrinsic(Sqrt), _) => self.root(b, inst, x),
            (Op::Intrinsic(order @ (Minimum | Maximum | Minimumnum | Maximumnum)), _) => extremum(b, inst, order),
            _ => return None,
        })
    }

    pub(super) fn divide(&self, b: &mut Builder, flags: Flags, x: Value, y: Value) -> Option<Value> {
        let (ty, is_rough) = (b.ty(x), flags.contains(Flags::APPROXIMATE));
        let by_reciprocal = is_rough || flags.contains(Flags::RECIPROCAL);
        if let Some(inverse) = constant_reciprocal(b, y, by_reciprocal) {
            return Some(b.binary_with(Op::FMul, flags, x, inverse));
        }
        let is_relaxed = flags.contains(Flags::RELAXED_PRECISION);
        let is_unit = [1.0, -1.0].iter().any(|&one| b.real(ty, one) == x);
        let is_flushed = self.denormals == Denormals::Flushed;
        Some(match ty {
            Type::F64 if is_rough => {
                let inverse = refined_reciprocal(b, y, 2);
                let quotient = b.fmul(x, inverse);
                refine(b, quotient, x, y, inverse)
            }
            Type::F64 => scaled_division(b, x, y),
            // The reciprocal of a `half` is all but correctly rounded.
            Type::F16 if by_reciprocal || is_unit => times_reciprocal(b, flags, x, y),
            Type::F16 => {
                let [wide_x, wide_y] = [x, y].map(|operand| b.cast(Op::FpExt, operand, Type::F32));
                let inverse = b.call(AmdgcnRcp, &[wide_y]);
                let quotient = b.fmul(wide_x, inverse);
                let quotient = refine(b, quotient, wide_x, wide_y, inverse);
                let quotient = b.cast(Op::FpTrunc, quotient, ty);
                b.call(AmdgcnDivFixup, &[quotient, y, x])
            }
            _ if is_rough || is_relaxed && is_flushed && (is_unit || by_reciprocal) => times_reciprocal(b, flags, x, y),
            _ if is_relaxed && is_flushed => {
                // The reciprocal of a huge divisor would be flushed.
                let (size, small) = (b.fabs(y), b.real(ty, 2f64.powi(-32)));
                let is_huge = b.fcmp(Ogt, size, 2f64.powi(96));
                let scale = b.select(is_huge, small, 1.0);
                let scaled = b.fmul(y, scale);
                let quotient = times_reciprocal(b, Flags::empty(), x, scaled);
                b.fmul(quotient, scale)
            }
            _ if is_relaxed => by_fractions(b, x, y, is_unit),
            _ => self.exact_division(b, x, y)?,
        })
    }

    /// The steps of `scaled_division` need denormals, so nothing is given where they are flushed.
    fn exact_division(&self, b: &mut Builder, x: Value, y: Value) -> Option<Value> {
        match self.denormals {
            Denormals::Kept => Some(scaled_division(b, x, y)),
            Denormals::Flushed => None,
            Denormals::Either => {
                let [x, y] = [x, y].map(|operand| b.cast(Op::FpExt, operand, Type::F64));
                let quotient = scaled_division(b, x, y);
                Some(b.cast(Op::FpTrunc, quotient, Type::F32))
            }
        }
    }

    fn root(&self, b: &mut Builder, inst: &Inst, x: Value) -> Value {
        let is_relaxed = inst.flags.contains(Flags::RELAXED_PRECISION);
        if inst.ty == Type::F16 || is_approximate(inst) || is_relaxed && self.denormals == Denormals::Flushed {
            return b.emit(Node::new(Op::Intrinsic(AmdgcnSqrt), inst.ty).with_flags(inst.flags), &[x]);
        }
        with_small_scaled(b, x, -64, 64, |b, x| {
            let estimate = b.call(AmdgcnSqrt, &[x]);
            if is_relaxed {
                return estimate;
            }
            // A neighbour is the better root if its product with the estimate is on the same side of `x`.
            let bits = b.to_bits(estimate);
            [(u64::MAX, Ole), (1, Ogt)].into_iter().fold(estimate, |root, (step, is_better)| {
                let neighbour = b.add(bits, step);
                let neighbour = b.bitcast(neighbour, Type::F32);
                let error = b.residual(x, neighbour, estimate);
                let is_better = b.fcmp(is_better, error, 0.0);
                b.select(is_better, neighbour, root)
            })
        })
    }
}

/// The hardware's minimum and maximum put -0 below +0, and ignore only a quiet NaN.
fn extremum(b: &mut Builder, inst: &Inst, order: Intrinsic) -> Value {
    let op = Op::Intrinsic(if matches!(order, Minimum | Minimumnum) { Minnum } else { Maxnum });
    let (x, y) = (inst.args[0], inst.args[1]);
    if inst.flags.contains(Flags::NO_NANS) {
        b.binary_with(op, inst.flags, x, y)
    } else if matches!(order, Minimumnum | Maximumnum) {
        let (x, y) = (b.call(Canonicalize, &[x]), b.call(Canonicalize, &[y]));
        b.binary(op, x, y)
    } else {
        let (number, is_ordered) = (b.binary(op, x, y), b.fcmp(Ord, x, y));
        b.select(is_ordered, number, f64::NAN)
    }
}

/// The reciprocal of a constant, if it is normal, and exact or `may_round`.
fn constant_reciprocal(b: &mut Builder, y: Value, may_round: bool) -> Option<Value> {
    let (ty, bits) = (b.ty(y), b.func[y].bits()?);
    let (number, least) = match ty {
        Type::F32 => (f32::from_bits(bits as u32).into(), f32::MIN_POSITIVE.into()),
        Type::F64 => (f64::from_bits(bits), f64::MIN_POSITIVE),
        _ => {
            let wide = b.cast(Op::FpExt, y, Type::F32);
            (f32::from_bits(b.func[wide].bits()? as u32).into(), 2f64.powi(-14))
        }
    };
    let is_exact = number.to_bits() << 12 == 0;
    ((least..=1.0 / least).contains(&number.abs()) && (is_exact || may_round)).then(|| b.real(ty, 1.0 / number))
}

fn times_reciprocal(b: &mut Builder, flags: Flags, x: Value, y: Value) -> Value {
    let divisor = b.func[y];
    let is_root = divisor.op == Op::Intrinsic(AmdgcnSqrt) && (flags & divisor.flags).contains(Flags::CONTRACT);
    let inverse = if is_root { b.call(AmdgcnRsq, &[divisor.arg(0)]) } else { b.call(AmdgcnRcp, &[y]) };
    match b.ty(x) {
        ty if x == b.real(ty, 1.0) => inverse,
        ty if x == b.real(ty, -1.0) => b.fneg(inverse),
        _ => b.binary_with(Op::FMul, flags, x, inverse),
    }
}

/// One Newton step for `x / y`.
fn refine(b: &mut Builder, quotient: Value, x: Value, y: Value, inverse: Value) -> Value {
    let error = b.residual(x, y, quotient);
    b.fma(error, inverse, quotient)
}

fn refined_reciprocal(b: &mut Builder, y: Value, steps: u32) -> Value {
    let (one, estimate) = (b.real(b.ty(y), 1.0), b.call(AmdgcnRcp, &[y]));
    (0..steps).fold(estimate, |inverse, _| refine(b, inverse, one, y, inverse))
}

/// The sequence that `div.scale`, `div.fmas` and `div.fixup` are made for.
fn scaled_division(b: &mut Builder, x: Value, y: Value) -> Value {
    let (ty, pair) = (b.ty(x), b.struct_of(&[b.ty(x), Type::I1]));
    let [divisor, dividend] = [0, 1].map(|is_dividend| {
        let which = b.constant(Type::I1, is_dividend);
        b.intrinsic(AmdgcnDivScale, pair, &[x, y, which])
    });
    let (divisor, rescales, dividend) =
        (b.part(divisor, ty, 0), b.part(dividend, Type::I1, 1), b.part(dividend, ty, 0));
    let inverse = refined_reciprocal(b, divisor, if ty == Type::F64 { 2 } else { 1 });
    let mut quotient = b.fmul(dividend, inverse);
    if ty == Type::F32 {
        quotient = refine(b, quotient, dividend, divisor, inverse);
    }
    let error = b.residual(dividend, divisor, quotient);
    let quotient = b.call(AmdgcnDivFmas, &[error, inverse, quotient, rescales]);
    b.call(AmdgcnDivFixup, &[quotient, y, x])
}

/// Divides the fractions and subtracts the exponents. A dividend that `is_unit` needs no taking apart.
fn by_fractions(b: &mut Builder, x: Value, y: Value, is_unit: bool) -> Value {
    let (x, x_exponent) = if is_unit { (x, b.constant(Type::I32, 0)) } else { take_apart(b, x) };
    let (y, y_exponent) = take_apart(b, y);
    let (quotient, exponent) = (times_reciprocal(b, Flags::empty(), x, y), b.sub(x_exponent, y_exponent));
    b.call(Ldexp, &[quotient, exponent])
}

/// Takes the `root` of `x`, times `2^power` if it is below `2^limit`, so that no step meets a denormal.
fn with_small_scaled(
    b: &mut Builder,
    x: Value,
    limit: i32,
    power: i64,
    root: impl FnOnce(&mut Builder, Value) -> Value,
) -> Value {
    let is_small = b.fcmp(Olt, x, 2f64.powi(limit));
    let up = b.either(Type::I32, is_small, power as u64, 0);
    let scaled = b.call(Ldexp, &[x, up]);
    let root = root(b, scaled);
    let down = b.either(Type::I32, is_small, (-power / 2) as u64, 0);
    b.call(Ldexp, &[root, down])
}

/// Goldschmidt's iteration on the root and half its reciprocal, then two Newton steps.
fn root_of_double(b: &mut Builder, x: Value) -> Value {
    const ZEROS_AND_INFINITY: u64 = 0x260;
    with_small_scaled(b, x, -767, 256, |b, x| {
        let inverse = b.call(AmdgcnRsq, &[x]);
        let (root, half_inverse) = (b.fmul(x, inverse), b.fmul(inverse, 0.5));
        let error = b.residual(0.5, half_inverse, root);
        let (root, half_inverse) = (b.fma(root, error, root), b.fma(half_inverse, error, half_inverse));
        let root = (0..2).fold(root, |root, _| refine(b, root, x, root, half_inverse));
        let classes = b.constant(Type::I32, ZEROS_AND_INFINITY);
        let is_own_root = b.intrinsic(IsFpclass, Type::I1, &[x, classes]);
        b.select(is_own_root, x, root)
    })
}

/// The exact remainder: the fractions are divided some bits at a time, and each partial remainder is representable.
pub(super) fn remainder(b: &mut Builder, inst: &Inst) -> Value {
    let (ty, x, y) = (inst.ty, inst.args[0], inst.args[1]);
    let (x_size, y_size) = (b.fabs(x), b.fabs(y));
    let ((dividend, x_exponent), (divisor, y_exponent)) = (take_apart(b, x_size), take_apart(b, y_size));
    let (steps, bits) = if ty == Type::F64 { (2, 48) } else { (0, 20) };
    let (inverse, most) = (refined_reciprocal(b, divisor, steps), b.constant(Type::I32, bits));
    let start = [dividend, b.sub(x_exponent, y_exponent)];
    let [rest, _] = b.repeat(start, |b, [rest, bits_left]| {
        let shift = b.call(Smin, &[bits_left, most]);
        let raised = b.call(Ldexp, &[rest, shift]);
        let quotient = b.fmul(raised, inverse);
        let quotient = b.call(Rint, &[quotient]);
        let next = [b.residual(raised, quotient, divisor), b.sub(bits_left, shift)];
        (next, b.icmp(IntPredicate::Ne, next[1], 0))
    });
    let (is_negative, wrapped) = (b.fcmp(Olt, rest, 0.0), b.binary(Op::FAdd, rest, divisor));
    let rest = b.select(is_negative, wrapped, rest);
    let (size, is_smaller) = (b.call(Ldexp, &[rest, y_exponent]), b.fcmp(Olt, x_size, y_size));
    let size = b.select(is_smaller, x_size, size);
    let (is_finite, has_divisor) = (b.fcmp(Olt, x_size, f64::INFINITY), b.fcmp(One, y, 0.0));
    let (result, is_defined) = (b.call(Copysign, &[size, x]), b.and(is_finite, has_divisor));
    b.select(is_defined, result, f64::NAN)
}
