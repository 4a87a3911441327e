//! Rules for floats.
//!
//! Constants fold only where no NaN and no denormal goes in or comes out, so the result is the same in every mode.
//! Only `canonicalize` asks the target what the mode is.

use std::cmp::Ordering;

use planish_ir::{Flags, FloatPredicate, Intrinsic, Kind, Node, Op, Type, Value};
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert};

use crate::Builder;

/// How many operations are looked through to rule out a NaN.
const NAN_DEPTH: u32 = 3;

/// The value of a float that is no NaN and no denormal. A double holds every narrower one exactly.
fn decode(ty: Type, bits: u64) -> Option<f64> {
    fn widen<F: Float + FloatConvert<Double>>(bits: u64) -> Option<f64> {
        let value = F::from_bits(bits.into());
        (!value.is_nan() && !value.is_denormal())
            .then(|| f64::from_bits(value.convert(&mut false).value.to_bits() as u64))
    }
    match ty.kind() {
        Kind::Half => widen::<Half>(bits),
        Kind::BFloat => widen::<BFloat>(bits),
        Kind::Float => {
            Some(f32::from_bits(bits as u32)).filter(|value| !value.is_nan() && !value.is_subnormal()).map(f64::from)
        }
        Kind::Double => Some(f64::from_bits(bits)).filter(|value| !value.is_nan() && !value.is_subnormal()),
        _ => None,
    }
}

/// Rounds to nearest, unless the value is a NaN or too small to be normal.
fn encode(ty: Type, value: f64) -> Option<u64> {
    fn narrow<F: Float>(value: f64) -> Option<u64>
    where
        Double: FloatConvert<F>,
    {
        let narrow: F = Double::from_bits(value.to_bits().into()).convert(&mut false).value;
        let is_tiny = value != 0.0 && narrow.abs() <= F::smallest_normalized();
        (!narrow.is_nan() && !is_tiny).then(|| narrow.to_bits() as u64)
    }
    match ty.kind() {
        Kind::Half => narrow::<Half>(value),
        Kind::BFloat => narrow::<BFloat>(value),
        Kind::Float => narrow::<Single>(value),
        Kind::Double => narrow::<Double>(value),
        _ => None,
    }
}

fn sign_bit(ty: Type) -> u64 {
    1 << (ty.element_bits() - 1)
}

fn is_denormal(ty: Type, bits: u64) -> bool {
    let fraction_bits = match ty.kind() {
        Kind::Half => Half::PRECISION - 1,
        Kind::Float => Single::PRECISION - 1,
        Kind::Double => Double::PRECISION - 1,
        _ => return false,
    };
    (1..1 << fraction_bits).contains(&(bits & !sign_bit(ty)))
}

impl Builder<'_> {
    /// Whether the way that it is made, within a few steps, rules out a NaN.
    fn is_never_nan(&self, value: Value, depth: u32) -> bool {
        let (node, is_made_of) = (&self.func[value], |arg| depth > 0 && self.is_never_nan(arg, depth - 1));
        match node.op {
            Op::SiToFp | Op::UiToFp => true,
            Op::FpExt | Op::FpTrunc | Op::FNeg | Op::Intrinsic(Intrinsic::Fabs) => is_made_of(node.arg(0)),
            Op::Select => is_made_of(node.arg(1)) && is_made_of(node.arg(2)),
            _ => self.float(value).is_some(),
        }
    }

    pub(super) fn float(&self, value: Value) -> Option<f64> {
        decode(self.ty(value), self.bits(value)?)
    }

    fn float_constant(&mut self, ty: Type, value: f64) -> Option<Value> {
        Some(self.constant(ty, encode(ty, value)?))
    }

    pub(super) fn simplify_float(&mut self, inst: Value) -> Option<Value> {
        if matches!(self.func[inst].op, Op::FAdd | Op::FMul) {
            self.move_constant_right(inst);
        }
        let node = self.func[inst];
        let x = node.arg(0);
        if node.op == Op::FNeg
            && let Some(bits) = self.bits(x)
        {
            return Some(self.constant(node.ty, bits ^ sign_bit(node.ty)));
        }
        self.apply_table(inst).or_else(|| (node.op != Op::FNeg).then(|| self.with_real(&node))?)
    }

    /// The rules for a constant second operand.
    fn with_real(&mut self, node: &Node) -> Option<Value> {
        let (x, right) = (node.arg(0), self.float(node.arg(1))?);
        if let Some(left) = self.float(x) {
            // A double has more than twice the precision of the narrower types, so rounding twice does no harm.
            let result = match node.op {
                Op::FAdd => left + right,
                Op::FSub => left - right,
                Op::FMul => left * right,
                _ => left / right,
            };
            return self.float_constant(node.ty, result);
        }
        let is_power = right.to_bits() << (65 - f64::MANTISSA_DIGITS) == 0;
        let may_invert = right.is_normal() && (is_power || node.flags.contains(Flags::RECIPROCAL));
        if node.op == Op::FDiv && may_invert && !self.is_lowering() {
            let inverse = self.float_constant(node.ty, 1.0 / right)?;
            let is_finite = self.float(inverse)?.is_finite();
            return is_finite.then(|| self.binary_with(Op::FMul, node.flags - Flags::RELAXED_PRECISION, x, inverse));
        }
        self.fold_into_choice(node, Some(node.arg(1)))
    }

    pub(super) fn simplify_float_intrinsic(&mut self, inst: Value, intrinsic: Intrinsic) -> Option<Value> {
        use Intrinsic::*;
        if matches!(intrinsic, Fma | Fmuladd)
            || matches!(intrinsic, Minnum | Maxnum | Minimum | Maximum) && !self.is_lowering()
        {
            self.move_constant_right(inst);
        }
        let node = self.func[inst];
        let (x, ty) = (node.arg(0), node.ty);
        match (intrinsic, self.bits(x)) {
            (Fabs, Some(bits)) => Some(self.constant(ty, bits & !sign_bit(ty))),
            (Copysign, Some(bits)) if let Some(sign) = self.bits(node.arg(1)) => {
                Some(self.constant(ty, bits & !sign_bit(ty) | sign & sign_bit(ty)))
            }
            // This is how the device library asks for the mode.
            (Canonicalize, Some(bits)) if is_denormal(ty, bits) => self
                .target
                .keeps_denormals(ty)
                .map(|keeps| if keeps { x } else { self.constant(ty, bits & sign_bit(ty)) }),
            (_, Some(_)) if let Some(result) = self.evaluate_intrinsic(&node, intrinsic) => {
                self.float_constant(ty, result)
            }
            _ => self.apply_table(inst),
        }
    }

    /// Only what IEEE 754 defines to the bit, so that the host's library has no say.
    fn evaluate_intrinsic(&self, node: &Node, intrinsic: Intrinsic) -> Option<f64> {
        use Intrinsic::*;
        let (x, arg) = (self.float(node.arg(0))?, |index| self.float(node.arg(index)));
        let power = |exponent: i64| f64::from_bits(((exponent + 1023) as u64) << 52);
        let times_power = |x: f64, exponent: i64| (-1000..=1000).contains(&exponent).then(|| x * power(exponent));
        Some(match intrinsic {
            Canonicalize => x,
            Floor => x.floor(),
            Ceil => x.ceil(),
            Trunc => x.trunc(),
            Round => x.round(),
            Rint | Nearbyint | Roundeven => x.round_ties_even(),
            Sqrt => x.sqrt(),
            Minnum | Minimum | Minimumnum => std::cmp::min_by(x, arg(1)?, f64::total_cmp),
            Maxnum | Maximum | Maximumnum => std::cmp::max_by(x, arg(1)?, f64::total_cmp),
            Fma | Fmuladd if node.ty == Type::F32 => (x as f32).mul_add(arg(1)? as f32, arg(2)? as f32).into(),
            Fma | Fmuladd if node.ty == Type::F64 => x.mul_add(arg(1)?, arg(2)?),
            Ldexp => times_power(x, self.func[node.arg(1)].signed()?)?,
            Exp2 if x.fract() == 0.0 => times_power(1.0, x as i64)?,
            _ => return None,
        })
    }

    /// `is.fpclass`, and the GPU's `class`, whose mask has the same bits.
    pub(super) fn simplify_class_test(&mut self, inst: Value) -> Option<Value> {
        const NAN: u64 = 0b11;
        const ALL: u64 = 0x3ff;
        let node = self.func[inst];
        let (x, mask) = (node.arg(0), self.bits(node.arg(1))? & ALL);
        // The classes go outward from the two zeros, bits 5 and 6.
        let distance = self.float(x).map(|value| if value == 0.0 { 0 } else { 2 + u32::from(value.is_infinite()) });
        if let Some(bits) = self.bits(x)
            && let Some(distance) = distance.or(is_denormal(self.ty(x), bits).then_some(1))
        {
            let class = if bits & sign_bit(self.ty(x)) != 0 { 5 - distance } else { 6 + distance };
            return Some(self.constant(node.ty, mask >> class & 1));
        }
        match mask {
            0 | ALL => Some(self.constant(node.ty, (mask != 0).into())),
            // A comparison would raise an exception for a signalling NaN, which only a CPU can see.
            _ if self.is_lowering() || !self.target.runs_in_lanes() => None,
            NAN => Some(self.fcmp(FloatPredicate::Uno, x, x)),
            _ => (mask == ALL & !NAN).then(|| self.fcmp(FloatPredicate::Ord, x, x)),
        }
    }

    /// The value in a narrower type, if that holds it exactly.
    fn as_narrow_float(&mut self, value: Value, narrow: Type) -> Option<Value> {
        match self.float(value) {
            Some(real) => self.float_constant(narrow, real).filter(|&near| self.float(near) == Some(real)),
            None => self.as_unary(value, Op::FpExt).filter(|&source| self.ty(source) == narrow),
        }
    }

    /// Arithmetic that is widened only to be rounded again. More than twice the precision makes the two roundings one.
    fn narrow_arithmetic(&mut self, value: Value, narrow: Type) -> Option<Value> {
        let node = self.func[value];
        let is_exact = match (node.op, node.ty, narrow) {
            (Op::FpExt, ..) => return self.as_narrow_float(value, narrow),
            (Op::FAdd | Op::FSub | Op::FMul, Type::F32, Type::F16) => true,
            (op, wide, _) => {
                matches!(op, Op::FAdd | Op::FSub | Op::FMul | Op::FDiv) && (wide, narrow) == (Type::F64, Type::F32)
            }
        };
        if !is_exact || !self.has_one_use(value) {
            return None;
        }
        let (x, y) = (self.as_narrow_float(node.arg(0), narrow)?, self.as_narrow_float(node.arg(1), narrow)?);
        // The narrow result may overflow where the wide one does not.
        Some(self.binary_with(node.op, node.flags - Flags::NO_INFINITIES, x, y))
    }

    pub(super) fn simplify_fcmp(&mut self, inst: Value) -> Option<Value> {
        let Op::FCmp(mut predicate) = self.func[inst].op else { return None };
        let (node, ty) = (self.func[inst], self.ty(self.func[inst].arg(0)));
        if self.func[node.arg(0)].op.is_constant()
            && self.keeps(Op::FCmp(predicate.swapped()), ty)
            && self.move_constant_right(inst)
        {
            predicate = predicate.swapped();
            self.func[inst].op = Op::FCmp(predicate);
        }
        let (x, y) = (self.func[inst].arg(0), self.func[inst].arg(1));
        let outcome = match (predicate, self.float(x).and_then(|x| x.partial_cmp(&self.float(y)?))) {
            (FloatPredicate::False | FloatPredicate::True, _) | (_, Some(Ordering::Equal)) => FloatPredicate::Oeq,
            (_, Some(Ordering::Greater)) => FloatPredicate::Ogt,
            (_, Some(Ordering::Less)) => FloatPredicate::Olt,
            (FloatPredicate::Ord | FloatPredicate::Uno, _)
                if node.ty == Type::I1 && [x, y].iter().all(|&it| self.is_never_nan(it, NAN_DEPTH)) =>
            {
                FloatPredicate::Oeq
            }
            _ => return self.apply_table(inst).or_else(|| self.narrow_float_comparison(inst)),
        };
        Some(self.constant(node.ty, (predicate as u8 & outcome as u8 != 0).into()))
    }

    /// A `float` that is compared as a `double`, as C has it with a plain literal.
    fn narrow_float_comparison(&mut self, inst: Value) -> Option<Value> {
        let node = self.func[inst];
        let x = self.as_unary(node.arg(0), Op::FpExt).filter(|&x| self.ty(x) == Type::F32 && !self.is_lowering())?;
        let y = self.as_narrow_float(node.arg(1), Type::F32)?;
        Some(self.emit(node, &[x, y]))
    }

    pub(super) fn simplify_conversion(&mut self, inst: Value) -> Option<Value> {
        let node = self.func[inst];
        let x = node.arg(0);
        match node.op {
            Op::FpTrunc | Op::FpExt if self.is_undefined(x) => self.zero(node.ty),
            Op::FpTrunc
                if !self.is_lowering()
                    && let Some(narrow) = self.narrow_arithmetic(x, node.ty) =>
            {
                Some(narrow)
            }
            _ if let Some(choice) = self.fold_into_choice(&node, None) => Some(choice),
            Op::FpTrunc | Op::FpExt => self.float_constant(node.ty, self.float(x)?),
            Op::FpToUi => self.width(node.ty).and(self.float(x)).map(|value| self.constant(node.ty, value as u64)),
            Op::FpToSi => {
                self.width(node.ty).and(self.float(x)).map(|value| self.constant(node.ty, value as i64 as u64))
            }
            _ => self.convert_integer(&node),
        }
    }

    fn convert_integer(&mut self, node: &Node) -> Option<Value> {
        let (x, is_signed) = (node.arg(0), node.op == Op::SiToFp);
        let width = self.width(self.ty(x))?;
        if let Some(bits) = self.bits(x) {
            let value: i128 = if is_signed { self.func[x].signed()?.into() } else { bits.into() };
            let is_exact = value.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS;
            return self.float_constant(node.ty, is_exact.then_some(value as f64)?);
        }
        if width == 1 && !self.is_lowering() {
            let one = self.float_constant(node.ty, if is_signed { -1.0 } else { 1.0 })?;
            return Some(self.select(x, one, 0));
        }
        if is_signed && self.known_bits(x).is_non_negative(width) && !self.is_lowering() {
            return Some(self.cast(Op::UiToFp, x, node.ty));
        }
        let narrow_bits = self.register_bits;
        if width <= narrow_bits {
            return None;
        }
        let op = if self.known_bits(x).active_bits() <= narrow_bits {
            Op::UiToFp
        } else {
            (is_signed && self.sign_bits(x) > width - narrow_bits).then_some(Op::SiToFp)?
        };
        let narrow = self.trunc(x, Type::int(narrow_bits));
        Some(self.cast(op, narrow, node.ty))
    }
}
