//! Minima and maxima that nest: of three values, medians, and the clamp and scaling that a result can carry.

use planish_amdgpu_isa::{Feature, Modifiers, Opcode};
use planish_ir::{Flags, Intrinsic, Node, Op, Type, Value};

use super::Selector;
use super::source::Src;

const MIN: Op = Op::Intrinsic(Intrinsic::Minnum);
const MAX: Op = Op::Intrinsic(Intrinsic::Maxnum);

/// For each type: the least of three, the greatest, the median, and `min(max(a, b), c)` and `max(min(a, b), c)`.
#[rustfmt::skip]
fn opcodes(op: Op, ty: Type) -> Option<([Op; 2], [Opcode; 5])> {
    use Intrinsic::*;
    use Opcode::*;
    let (ops, opcodes) = match (op, ty) {
        (MIN | MAX, Type::F32) => ([Minnum, Maxnum], [V_MIN3_F32, V_MAX3_F32, V_MED3_F32, V_MAXMIN_F32, V_MINMAX_F32]),
        (MIN | MAX, Type::F16) => ([Minnum, Maxnum], [V_MIN3_F16, V_MAX3_F16, V_MED3_F16, V_MAXMIN_F16, V_MINMAX_F16]),
        (Op::Intrinsic(Smin | Smax), Type::I32) => ([Smin, Smax], [V_MIN3_I32, V_MAX3_I32, V_MED3_I32, V_MAXMIN_I32, V_MINMAX_I32]),
        (Op::Intrinsic(Umin | Umax), Type::I32) => ([Umin, Umax], [V_MIN3_U32, V_MAX3_U32, V_MED3_U32, V_MAXMIN_U32, V_MINMAX_U32]),
        _ => return None,
    };
    Some((ops.map(Op::Intrinsic), opcodes))
}

impl Selector<'_> {
    /// One instruction for a minimum or a maximum and another that only it uses.
    pub fn extremes(&mut self, node: &Node) -> Option<Src> {
        if let Some(clamped) = self.between_zero_and_one(node) {
            return Some(self.clamp(clamped));
        }
        let (ops, [min3, max3, median, max_then_min, min_then_max]) = opcodes(node.op, node.ty)?;
        let is_min = node.op == ops[0];
        let (inner, args) = [0, 1].into_iter().find_map(|side| {
            let inner = node.arg(side);
            let (a, b) =
                ops.into_iter().find_map(|op| self.absorbable(inner, op)).filter(|_| !self.is_scalar(inner))?;
            Some((&self.func[inner], [a, b, node.arg(1 - side)]))
        })?;
        let (low, high) = if is_min { (args[1], args[2]) } else { (args[2], args[1]) };
        // A median of a NaN is the lower bound.
        let keeps_nan = is_min || node.ty.is_int() || inner.flags.contains(Flags::NO_NANS);
        let opcode = match () {
            _ if inner.op == node.op => {
                if is_min {
                    min3
                } else {
                    max3
                }
            }
            _ if keeps_nan && self.are_in_order(node.op, low, high) => median,
            _ => {
                if is_min {
                    max_then_min
                } else {
                    min_then_max
                }
            }
        };
        let sources = args.map(|arg| if node.ty.is_int() { self.src(arg) } else { self.float_src(arg) });
        self.gpu.supports(opcode).then(|| self.valu(opcode, &sources))
    }

    fn are_in_order(&self, op: Op, low: Value, high: Value) -> bool {
        let (low, high) = (&self.func[low], &self.func[high]);
        let rank = |node: &Node| match op {
            Op::Intrinsic(Intrinsic::Umin | Intrinsic::Umax) => node.bits().map(|bits| bits as f64),
            MIN | MAX => real(node),
            _ => node.signed().map(|number| number as f64),
        };
        rank(low).zip(rank(high)).is_some_and(|(low, high)| low < high)
    }

    fn is_splat_of(&self, value: Value, number: f64) -> bool {
        let lanes =
            if self.func[value].op == Op::Aggregate { self.func.args(value) } else { std::slice::from_ref(&value) };
        lanes.iter().all(|&lane| real(&self.func[lane]).is_some_and(|lane| lane.to_bits() == number.to_bits()))
    }

    /// The value that is brought into the range from 0 to 1, with 0 for a NaN.
    pub fn between_zero_and_one(&self, node: &Node) -> Option<Value> {
        if !self.subtarget.clamps_nan() {
            return None;
        }
        if node.op == Op::Intrinsic(Intrinsic::AmdgcnFmed3) {
            let is_clamp =
                |[low, high]: [usize; 2]| self.is_splat_of(node.arg(low), 0.0) && self.is_splat_of(node.arg(high), 1.0);
            return [[1, 2], [2, 1]].into_iter().any(is_clamp).then(|| node.arg(0));
        }
        let (inner_op, outer_bound, inner_bound) = match node.op {
            MIN => (MAX, 1.0, 0.0),
            MAX => (MIN, 0.0, 1.0),
            _ => return None,
        };
        let inner = self.defined_by(node.arg(0), inner_op).filter(|_| self.is_splat_of(node.arg(1), outer_bound))?;
        let keeps_nan = node.op == MIN || inner.flags.contains(Flags::NO_NANS);
        (keeps_nan && self.is_splat_of(inner.arg(1), inner_bound)).then(|| inner.arg(0))
    }

    pub fn clamp(&mut self, value: Value) -> Src {
        self.modified(value, |modifiers| modifiers.with_clamp(true))
    }

    /// A product with 2, 4 or a half. Output scaling works only outside IEEE mode with denormals flushed, and loses
    /// the sign of a zero.
    pub fn scale_result(&mut self, node: &Node) -> Option<Src> {
        let is_exact =
            node.flags.contains(Flags::NO_SIGNED_ZEROS) && self.flushes_floats && !self.gpu.has(Feature::IeeeMode);
        if node.op != Op::FMul || node.ty != Type::F32 || !is_exact {
            return None;
        }
        let (value, factor) = (node.arg(0), real(&self.func[node.arg(1)])?);
        let code = [2.0, 4.0, 0.5].iter().position(|&scale| scale == factor)? as u8 + 1;
        let can_fold = [Op::FAdd, Op::FSub, Op::FMul].into_iter().any(|op| self.absorbable(value, op).is_some());
        can_fold.then(|| self.modified(value, |modifiers| modifiers.with_omod(code)))
    }

    /// The maximum of a value and itself, which exists to carry a modifier. Folding moves that to the value's maker.
    fn modified(&mut self, value: Value, modify: impl FnOnce(Modifiers) -> Modifiers) -> Src {
        let opcode = match self.func[value].ty {
            Type::F16 => Opcode::V_MAX_F16,
            Type::F32 => Opcode::V_MAX_F32,
            Type::F64 => Opcode::V_MAX_F64,
            _ => Opcode::V_PK_MAX_F16,
        };
        let source = self.float_src(value);
        self.valu_with(opcode, &[source, source], modify(opcode.default_modifiers()))[0]
    }
}

/// The value of a float constant.
fn real(node: &Node) -> Option<f64> {
    let bits = node.bits()?;
    match node.ty {
        Type::F16 => Some(half::f16::from_bits(bits as u16).to_f64()),
        Type::F32 => Some(f32::from_bits(bits as u32).into()),
        Type::F64 => Some(f64::from_bits(bits)),
        _ => None,
    }
}
