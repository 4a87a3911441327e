//! Which scalar float operations the selector takes, and the library routines for the rest.

use planish_ir::FloatPredicate::{self, *};
use planish_ir::Intrinsic::*;
use planish_ir::{Access, IntPredicate, Node, Op, Type, Value};
use planish_opt::Builder;
use planish_opt::expand::{Action, Inst};

use super::{POINTER, Rules, keep_if};
use crate::features::Features;

pub(super) fn action(features: Features, op: Op, ty: Type, source: Type) -> Action {
    let has_arithmetic = |ty: Type| ty != Type::BF16 && (ty != Type::F16 || features.contains(Features::FULL_FP16));
    let is_instruction = match op {
        Op::FpExt => return keep_if(source != Type::BF16),
        Op::FpTrunc => return keep_if(ty != Type::BF16 || source == Type::F32 && features.contains(Features::BF16)),
        Op::UiToFp | Op::SiToFp | Op::FNeg | Op::Intrinsic(Fabs) => return keep_if(has_arithmetic(ty)),
        Op::Intrinsic(Copysign | IsFpclass | ArithmeticFence | FptruncRound | ConvertFromFp16 | ConvertToFp16) => {
            return Action::Expand;
        }
        Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FCmp(_) | Op::FpToUi | Op::FpToSi => true,
        Op::Intrinsic(Sqrt | Fma | Fmuladd | Ceil | Floor | Trunc | Rint | Nearbyint | Round | Roundeven) => true,
        Op::Intrinsic(Minnum | Maxnum | Minimum | Maximum | Minimumnum | Maximumnum | Canonicalize) => true,
        Op::Intrinsic(FptouiSat | FptosiSat) => ty == Type::I32 || ty == Type::I64,
        _ => false,
    };
    match op {
        _ if source.element_bits() > 16 || is_instruction && has_arithmetic(source) => keep_if(is_instruction),
        Op::Intrinsic(Fma) => Action::Widen(Type::F64),
        _ => Action::Widen(Type::F32),
    }
}

/// The C library's names for `float`, `double` and `long double`.
macro_rules! in_libm {
    ($name:literal) => {
        [concat!($name, "f"), $name, concat!($name, "l")]
    };
}

/// The runtime's names for the same three.
macro_rules! in_runtime {
    ($before:literal, $after:literal) => {
        [concat!($before, "sf", $after), concat!($before, "df", $after), concat!($before, "tf", $after)]
    };
}

fn routine(op: Op) -> Option<[&'static str; 3]> {
    macro_rules! table {
        ($($intrinsic:ident $name:literal,)*) => {
            Some(match op {
                Op::FAdd => in_runtime!("__add", "3"),
                Op::FSub => in_runtime!("__sub", "3"),
                Op::FMul => in_runtime!("__mul", "3"),
                Op::FDiv => in_runtime!("__div", "3"),
                Op::FRem => in_libm!("fmod"),
                Op::Intrinsic(Powi) => in_runtime!("__powi", "2"),
                $(Op::Intrinsic($intrinsic) => in_libm!($name),)*
                _ => return None,
            })
        };
    }
    table! {
        Acos "acos", Asin "asin", Atan "atan", Atan2 "atan2", Cos "cos", Cosh "cosh", Sin "sin", Sinh "sinh", Tan "tan",
        Tanh "tanh", Exp "exp", Exp2 "exp2", Exp10 "exp10", Log "log", Log2 "log2", Log10 "log10", Pow "pow",
        Ldexp "ldexp", Sqrt "sqrt", Fma "fma", Ceil "ceil", Floor "floor", Trunc "trunc", Rint "rint",
        Nearbyint "nearbyint", Round "round", Roundeven "roundeven", Minnum "fmin", Maxnum "fmax", Minimum "fminimum",
        Maximum "fmaximum", Minimumnum "fminimum_num", Maximumnum "fmaximum_num",
    }
}

/// A format's place in a row of names.
fn column(ty: Type) -> Option<usize> {
    [Type::F32, Type::F64, Type::F128].iter().position(|&format| format == ty)
}

impl Rules<'_> {
    pub(super) fn float(&self, b: &mut Builder, inst: &Inst) -> Option<Value> {
        let (ty, source, args) = (inst.ty, inst.source, &inst.args[..]);
        Some(match inst.op {
            Op::UiToFp | Op::SiToFp | Op::FpToUi | Op::FpToSi => self.convert(b, inst)?,
            Op::FpExt if ty == Type::F128 => {
                let double = b.cast(Op::FpExt, args[0], Type::F64);
                self.call(b, "__extenddftf2", ty, &[double])
            }
            // Only the newest libgcc has a routine for this.
            Op::FpTrunc if (source, ty) == (Type::F128, Type::BF16) => {
                let odd = round_to_odd(b, args[0]);
                b.cast(Op::FpTrunc, odd, ty)
            }
            Op::FpTrunc if source == Type::F128 => {
                let name = match ty {
                    Type::F16 => "__trunctfhf2",
                    Type::F32 => "__trunctfsf2",
                    _ => "__trunctfdf2",
                };
                self.call(b, name, ty, args)
            }
            Op::FCmp(predicate) if source == Type::F128 => self.compare_fp128(b, predicate, args),
            Op::Intrinsic(IsFpclass) => classify(b, args[0], b.func[args[1]].bits()?),
            Op::Intrinsic(Frexp) => self.frexp(b, inst)?,
            Op::Intrinsic(Powi) if b.func[args[1]].op == Op::Const && ty != Type::F128 => return None,
            Op::Intrinsic(Powi | Ldexp) if b.ty(args[1]) != Type::I32 => return None,
            Op::Intrinsic(Fmuladd) if ty == Type::F128 => {
                let product = b.fmul(args[0], args[1]);
                b.binary(Op::FAdd, product, args[2])
            }
            Op::Intrinsic(Canonicalize) if ty == Type::F128 => b.call(Minnum, &[args[0], args[0]]),
            op => self.call(b, routine(op)?[column(source)?], ty, args),
        })
    }

    /// Between `fp128` and any integer that the runtime knows, and between 128 bits and the other formats.
    fn convert(&self, b: &mut Builder, inst: &Inst) -> Option<Value> {
        let (is_to_float, is_signed) = (inst.ty.is_float(), matches!(inst.op, Op::SiToFp | Op::FpToSi));
        let (float, int) = if is_to_float { (inst.ty, inst.source) } else { (inst.source, inst.ty) };
        let filled = Type::int(int.element_bits().next_multiple_of(64));
        let names = match (inst.op, filled) {
            (Op::FpToSi | Op::FpToUi, Type::I64) if float != Type::F128 && int != filled => {
                let whole = b.cast(inst.op, inst.args[0], filled);
                return Some(b.trunc(whole, int));
            }
            (_, Type::I64) if float != Type::F128 => return None,
            (Op::SiToFp, Type::I64) => in_runtime!("__floatdi", ""),
            (Op::UiToFp, Type::I64) => in_runtime!("__floatundi", ""),
            (Op::FpToSi, Type::I64) => in_runtime!("__fix", "di"),
            (Op::FpToUi, Type::I64) => in_runtime!("__fixuns", "di"),
            (Op::SiToFp, Type::I128) => in_runtime!("__floatti", ""),
            (Op::UiToFp, Type::I128) => in_runtime!("__floatunti", ""),
            (Op::FpToSi, Type::I128) => in_runtime!("__fix", "ti"),
            (Op::FpToUi, Type::I128) => in_runtime!("__fixuns", "ti"),
            _ => return None,
        };
        let name = names[column(float)?];
        Some(if is_to_float {
            let x = b.cast(if is_signed { Op::SExt } else { Op::ZExt }, inst.args[0], filled);
            self.call(b, name, float, &[x])
        } else {
            let whole = self.call(b, name, filled, &inst.args);
            b.trunc(whole, int)
        })
    }

    fn compare_fp128(&self, b: &mut Builder, predicate: FloatPredicate, args: &[Value]) -> Value {
        let (name, test) = match predicate {
            False => return b.constant(Type::I1, 0),
            Oeq => ("__eqtf2", IntPredicate::Eq),
            Ogt => ("__gttf2", IntPredicate::Sgt),
            Oge => ("__getf2", IntPredicate::Sge),
            Olt => ("__lttf2", IntPredicate::Slt),
            Ole => ("__letf2", IntPredicate::Sle),
            Ord => ("__unordtf2", IntPredicate::Eq),
            One => {
                let [less, greater] = [Olt, Ogt].map(|order| self.compare_fp128(b, order, args));
                return b.or(less, greater);
            }
            _ => {
                let opposite = self.compare_fp128(b, predicate.inverse(), args);
                return b.not(opposite);
            }
        };
        let outcome = self.call(b, name, Type::I32, args);
        b.icmp(test, outcome, 0)
    }

    fn frexp(&self, b: &mut Builder, inst: &Inst) -> Option<Value> {
        let wide = if column(inst.source).is_some() { inst.source } else { Type::F32 };
        let (x, size, access) =
            (b.cast(Op::FpExt, inst.args[0], wide), b.constant(Type::I64, 4), Access::TEMPORARY.with_align(4));
        let place = b.emit(Node::new(Op::Alloca, POINTER).with_access(access), &[size]);
        let fraction = self.call(b, in_libm!("frexp")[column(wide)?], wide, &[x, place]);
        let exponent = b.load(Type::I32, place, access - Access::TEMPORARY);
        let both = [b.cast(Op::FpTrunc, fraction, inst.source), b.resize(Op::SExt, exponent, b.part_types(inst.ty)[1])];
        Some(b.join(inst.ty, &both))
    }
}

/// An `fp128` as a `double` that rounds to any narrower format as it would itself.
fn round_to_odd(b: &mut Builder, x: Value) -> Value {
    let nearest = b.cast(Op::FpTrunc, x, Type::F64);
    let back = b.cast(Op::FpExt, nearest, Type::F128);
    let (size, rounded_size) = (b.fabs(x), b.fabs(back));
    let [grew, changed] = [Ogt, One].map(|order| {
        let holds = b.fcmp(order, rounded_size, size);
        b.zext(holds, Type::I64)
    });
    let bits = b.to_bits(nearest);
    let toward_zero = b.sub(bits, grew);
    let odd = b.or(toward_zero, changed);
    b.bitcast(odd, Type::F64)
}

/// `llvm.is.fpclass`. The magnitudes of each class are a range of integers.
fn classify(b: &mut Builder, x: Value, classes: u64) -> Value {
    let fraction_bits = match b.ty(x) {
        Type::F16 => 10,
        Type::BF16 => 7,
        Type::F32 => 23,
        Type::F64 => 52,
        _ => 112,
    };
    let bits = b.to_bits(x);
    let [zero, one, ones] = [0, 1, u64::MAX].map(|number| b.constant(b.ty(bits), number));
    let (largest, least_normal, quiet_bit) =
        (b.lshr(ones, 1), b.shl(one, fraction_bits), b.shl(one, fraction_bits - 1));
    let (size, exponent_mask) = (b.and(bits, largest), b.shl(ones, fraction_bits));
    let infinity = b.and(exponent_mask, largest);
    let (signalling, quiet, end) = (b.or(infinity, one), b.or(infinity, quiet_bit), b.not(largest));
    // Each range, with its class bits for a negative and for a positive sign.
    let ranges = [
        (zero, one, [5, 6]),
        (one, least_normal, [4, 7]),
        (least_normal, infinity, [3, 8]),
        (infinity, signalling, [2, 9]),
        (signalling, quiet, [0, 0]),
        (quiet, end, [1, 1]),
    ];
    let none = b.constant(Type::I1, 0);
    ranges.into_iter().fold(none, |found, (start, end, class_bits)| {
        let tested = match class_bits.map(|bit| classes >> bit & 1 != 0) {
            [false, false] => return found,
            [true, true] => size,
            [true, false] => {
                let sign = b.not(largest);
                b.xor(bits, sign)
            }
            [false, true] => bits,
        };
        let (offset, length) = (b.sub(tested, start), b.sub(end, start));
        let is_within = b.icmp(IntPredicate::Ult, offset, length);
        b.or(found, is_within)
    })
}

/// Whether a truncation between these types could be one for [`half_to_fixed`].
#[inline]
pub(super) fn may_narrow_half(features: Features, ty: Type, source: Type) -> bool {
    (ty, source) == (Type::I16, Type::I32) && features.contains(Features::FULL_FP16)
}

/// Clang spells the conversion of a half to 16 bits of fixed point, which saturates, as one to 32 that is truncated.
pub(super) fn half_to_fixed(b: &mut Builder, wide: Value) -> Option<Value> {
    let node = b.func[wide];
    let converts = matches!(node.op, Op::Intrinsic(Aarch64NeonVcvtfp2fxs | Aarch64NeonVcvtfp2fxu));
    let fits = converts && b.ty(node.arg(0)) == Type::F16 && matches!(b.func[node.arg(1)].bits(), Some(1..=16));
    fits.then(|| b.emit(Node::new(node.op, Type::I16), &[node.arg(0), node.arg(1)]))
}
