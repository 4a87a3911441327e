//! Float operations in terms of other ones, and in wider formats.

use planish_ir::FloatPredicate::*;
use planish_ir::Intrinsic::{self, *};
use planish_ir::{Flags, Kind, Node, Op, Type, Value};
use rustc_apfloat::ieee::{BFloat, Double, Half};
use rustc_apfloat::{Float, FloatConvert};

use super::{Inst, Legality, Values, integer};
use crate::Builder;

/// Shorthands for floats. They carry no fast-math flag, so nothing is fused or reordered.
impl Builder<'_> {
    /// The nearest constant of a format of at most 64 bits.
    pub fn real(&mut self, ty: Type, number: f64) -> Value {
        let exact = Double::from_bits(number.to_bits().into());
        let bits = match ty.kind() {
            Kind::Half => FloatConvert::<Half>::convert(exact, &mut false).value.to_bits() as u64,
            Kind::BFloat => FloatConvert::<BFloat>::convert(exact, &mut false).value.to_bits() as u64,
            Kind::Fp128 => {
                let double = self.constant(ty.with_element(Type::F64), number.to_bits());
                return self.cast(Op::FpExt, double, ty);
            }
            Kind::Float => (number as f32).to_bits().into(),
            _ => number.to_bits(),
        };
        self.constant(ty, bits)
    }

    pub fn fneg(&mut self, x: Value) -> Value {
        self.emit(Node::new(Op::FNeg, self.ty(x)), &[x])
    }

    pub fn fabs(&mut self, x: Value) -> Value {
        self.call(Fabs, &[x])
    }

    pub fn fmul(&mut self, x: Value, y: impl crate::Operand) -> Value {
        self.binary(Op::FMul, x, y)
    }

    /// `x * y + z`
    pub fn fma(&mut self, x: Value, y: impl crate::Operand, z: impl crate::Operand) -> Value {
        let ty = self.ty(x);
        let args = [x, y.value(self, ty), z.value(self, ty)];
        self.call(Fma, &args)
    }

    /// `z - x * y`, rounded once.
    pub fn residual(&mut self, z: impl crate::Operand, x: Value, y: Value) -> Value {
        let negated = self.fneg(x);
        self.fma(negated, y, z)
    }
}

impl crate::Operand for f64 {
    fn value(self, b: &mut Builder, ty: Type) -> Value {
        b.real(ty, self)
    }
}

/// Computes an operation in a format wide enough that rounding twice does no harm.
pub(super) fn widen(b: &mut Builder, inst: &Inst, to: Type) -> Value {
    let narrow = inst.source;
    let args: Values =
        inst.args.iter().map(|&x| if b.ty(x) == narrow { b.cast(Op::FpExt, x, to) } else { x }).collect();
    let result = inst.redo(b, if inst.ty == narrow { to } else { inst.ty }, &args);
    b.cast(Op::FpTrunc, result, inst.ty)
}

pub(super) fn expand(b: &mut Builder, legality: &dyn Legality, inst: &Inst) -> Option<Value> {
    let (ty, x) = (inst.ty, *inst.args.first()?);
    if matches!(inst.op, Op::FNeg | Op::Intrinsic(Fabs | Copysign)) {
        return Some(change_sign(b, inst));
    }
    // So that the refusal names what the user wrote, and not a step towards it.
    if inst.source == Type::F128 && !legality.has_fp128() && !matches!(inst.op, Op::Intrinsic(Modf | ArithmeticFence)) {
        return None;
    }
    let with = |b: &mut Builder, intrinsic| {
        b.emit(Node::new(Op::Intrinsic(intrinsic), inst.source).with_flags(inst.flags), &[x])
    };
    Some(match inst.intrinsic()? {
        Nearbyint | Roundeven => with(b, Rint),
        Round => round(b, x),
        intrinsic @ (Lrint | Llrint | Lround | Llround) => {
            let whole = with(b, if matches!(intrinsic, Lrint | Llrint) { Rint } else { Round });
            b.cast(Op::FpToSi, whole, ty)
        }
        Sincos => {
            let both = [with(b, Sin), with(b, Cos)];
            b.join(ty, &both)
        }
        Modf => {
            let whole = with(b, Intrinsic::Trunc);
            let (is_whole, zero) = (b.fcmp(Oeq, x, whole), b.real(inst.source, 0.0));
            let fraction = b.binary(Op::FSub, x, whole);
            let fraction = b.select(is_whole, zero, fraction);
            let fraction = b.call(Copysign, &[fraction, x]);
            b.join(ty, &[fraction, whole])
        }
        Powi if let Some(exponent) = b.func[inst.args[1]].signed() => power(b, inst.flags, x, exponent),
        // Clamping an exponent does not change what `ldexp` gives, but may change a power.
        Powi if b.ty(inst.args[1]).element_bits() > 32 => return None,
        Ldexp | Powi if b.ty(inst.args[1]) != Type::I32 => {
            let power = inst.args[1];
            let power = if b.ty(power).element_bits() > 32 { integer::clamp(b, power, 32, true) } else { power };
            let power = b.resize(Op::SExt, power, Type::I32);
            inst.redo(b, ty, &[x, power])
        }
        ArithmeticFence => b.emit(Node::new(Op::Freeze, ty), &[x]),
        _ => return None,
    })
}

fn change_sign(b: &mut Builder, inst: &Inst) -> Value {
    let bits = b.to_bits(inst.args[0]);
    let size = integer::largest(b, b.ty(bits), b.bit_size(inst.ty), true);
    let changed = match inst.op {
        Op::FNeg => {
            let sign = b.not(size);
            b.xor(bits, sign)
        }
        Op::Intrinsic(Fabs) => b.and(bits, size),
        _ => {
            let signed = b.to_bits(inst.args[1]);
            b.merge_bits(size, bits, signed)
        }
    };
    b.bitcast(changed, inst.ty)
}

/// Halves round away from zero.
fn round(b: &mut Builder, x: Value) -> Value {
    let whole = b.call(Intrinsic::Trunc, &[x]);
    let fraction = b.binary(Op::FSub, x, whole);
    let size = b.fabs(fraction);
    let (goes_up, one) = (b.fcmp(Oge, size, 0.5), b.real(b.ty(x), 1.0));
    let step = b.select(goes_up, one, 0.0);
    let step = b.call(Copysign, &[step, x]);
    b.binary(Op::FAdd, whole, step)
}

fn power(b: &mut Builder, flags: Flags, x: Value, exponent: i64) -> Value {
    let (one, size) = (b.real(b.ty(x), 1.0), exponent.unsigned_abs());
    let Some(top) = size.checked_ilog2() else { return one };
    let result = (0..top).rev().fold(x, |so_far, bit| {
        let square = b.binary_with(Op::FMul, flags, so_far, so_far);
        if size >> bit & 1 == 0 { square } else { b.binary_with(Op::FMul, flags, square, x) }
    });
    if exponent < 0 { b.binary_with(Op::FDiv, flags, one, result) } else { result }
}
