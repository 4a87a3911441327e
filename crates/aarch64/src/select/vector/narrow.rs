//! Truncations, with the shifts, sums and bounds that they can take in.

use planish_aarch64_isa::Opcode::{self, *};
use planish_aarch64_isa::{LaneShift, Modifiers, Size};
use planish_ir::Intrinsic::{Smax, Smin, Umin};
use planish_ir::{Op, Value};
use planish_machine::Operand;
use planish_opt::low_mask;
use smallvec::{SmallVec, smallvec};

use super::table::{self, Form};
use super::{Operands, Selector, lane_bytes, total_bytes};
use crate::types::width_of;

/// An instruction that halves the lanes' width.
struct Narrowing {
    /// It writes the lower half of a register.
    opcode: Opcode,
    /// Of a lane of the result.
    bytes: u32,
    shift: Option<LaneShift>,
    operands: SmallVec<[Value; 2]>,
}

/// The form that writes the upper half, and keeps the lower.
fn upper_form(opcode: Opcode) -> Option<Opcode> {
    Some(match opcode {
        XTN => XTN2,
        SQXTN => SQXTN2,
        UQXTN => UQXTN2,
        SQXTUN => SQXTUN2,
        ADDHN => ADDHN2,
        RADDHN => RADDHN2,
        SUBHN => SUBHN2,
        RSUBHN => RSUBHN2,
        SHRN => SHRN2,
        RSHRN => RSHRN2,
        SQSHRN => SQSHRN2,
        UQSHRN => UQSHRN2,
        SQRSHRN => SQRSHRN2,
        UQRSHRN => UQRSHRN2,
        SQSHRUN => SQSHRUN2,
        SQRSHRUN => SQRSHRUN2,
        FCVTN => FCVTN2,
        FCVTXN => FCVTXN2,
        _ => return None,
    })
}

impl Narrowing {
    /// What truncates a value.
    fn of(s: &Selector, wide: Value) -> Narrowing {
        let (bytes, half) = (lane_bytes(s.ty(wide)) / 2, width_of(s.ty(wide)) / 2);
        let plain = |opcode, operands| Narrowing { opcode, bytes, shift: None, operands };
        let shifted = [Op::LShr, Op::AShr].into_iter().find_map(|op| s.folded_with_splat(wide, op));
        if let Some((x, count)) = shifted
            && let shift @ Some(_) = LaneShift::right(Size::scalar(bytes), count)
        {
            return match s.foldable(x) {
                _ if let Some((x, bias)) = s.folded_with_splat(x, Op::Add)
                    && bias == 1 << (count - 1) =>
                {
                    Narrowing { shift, ..plain(RSHRN, smallvec![x]) }
                }
                Some(sum) if matches!(sum.op, Op::Add | Op::Sub) && count == half.into() => {
                    plain(if sum.op == Op::Add { ADDHN } else { SUBHN }, smallvec![sum.arg(0), sum.arg(1)])
                }
                _ => Narrowing { shift, ..plain(SHRN, smallvec![x]) },
            };
        }
        let bounded = |x, intrinsic, limit| {
            s.folded_with_splat(x, Op::Intrinsic(intrinsic)).filter(|found| found.1 == limit).map(|found| found.0)
        };
        let clamped = |low, upper, high| {
            let raised_first = || bounded(bounded(wide, upper, high)?, Smax, low);
            raised_first().or_else(|| bounded(bounded(wide, Smax, low).filter(|_| upper == Smin)?, Smin, high))
        };
        let (unsigned, signed) = (low_mask(half), low_mask(half - 1));
        let saturating = (clamped(!signed & low_mask(2 * half), Smin, signed).map(|x| (SQXTN, x)))
            .or_else(|| clamped(0, Smin, unsigned).or_else(|| clamped(0, Umin, unsigned)).map(|x| (SQXTUN, x)))
            .or_else(|| bounded(wide, Umin, unsigned).map(|x| (UQXTN, x)));
        let (opcode, x) = saturating.unwrap_or((XTN, wide));
        plain(opcode, smallvec![x])
    }

    /// What computes a value, if one such instruction does.
    fn giving(s: &Selector, value: Value) -> Option<Narrowing> {
        let (node, args) = (&s.func[value], s.func.args(value));
        let bytes = Some(lane_bytes(node.ty)).filter(|&bytes| {
            node.ty.is_vector() && args.first().is_some_and(|&x| s.ty(x).is_vector() && width_of(s.ty(x)) == 16 * bytes)
        })?;
        let (opcode, shift, operands) = match node.op {
            Op::Trunc => return Some(Narrowing::of(s, args[0])),
            Op::FpTrunc => (FCVTN, None, args),
            Op::Intrinsic(intrinsic) => match table::row(intrinsic)? {
                (opcode, Form::Right, _) => {
                    (opcode, Some(LaneShift::right(Size::scalar(bytes), s.splat(args[1])?)?), &args[..1])
                }
                (opcode, ..) => (opcode, None, args),
            },
            _ => return None,
        };
        upper_form(opcode).map(|_| Narrowing { opcode, bytes, shift, operands: operands.into() })
    }

    fn emit(&self, s: &mut Selector, lower: Option<Operand>) -> Operand {
        let size = Modifiers::new(Size::arrangement(self.bytes, lower.is_some()));
        let modifiers = self.shift.map_or(size, |shift| size.with(shift));
        let uses: Operands = self.operands.iter().map(|&value| s.reg(value)).collect();
        let opcode = lower.map_or(self.opcode, |_| upper_form(self.opcode).expect("every narrowing has one"));
        s.simd_into(opcode, modifiers, lower, &uses)
    }
}

pub fn halve(s: &mut Selector, wide: Value) -> Operand {
    Narrowing::of(s, wide).emit(s, None)
}

/// Truncates lanes of `from` bytes to `to`.
pub fn steps(s: &mut Selector, source: Operand, from: u32, to: u32) -> Operand {
    (to.ilog2()..from.ilog2())
        .rev()
        .fold(source, |lanes, log| s.simd(XTN, Size::arrangement(1 << log, false), &[lanes]))
}

pub fn select(s: &mut Selector, inst: Value) -> Operand {
    if let Some(narrowing) = Narrowing::giving(s, inst) {
        return narrowing.emit(s, None);
    }
    let source = s.func[inst].arg(0);
    let first = halve(s, source);
    steps(s, first, lane_bytes(s.ty(source)) / 2, lane_bytes(s.ty(inst)))
}

/// The lower half of `low`, and above it that of `high`, if `high` can be computed there.
pub fn beside(s: &mut Selector, low: Value, high: Value) -> Option<Operand> {
    let upper = s.foldable(high).and_then(|_| Narrowing::giving(s, high))?;
    // Two plain truncations are one `uzp1`.
    if upper.opcode == XTN
        && s.folded(low, Op::Trunc).and_then(|_| Narrowing::giving(s, low)).is_some_and(|lower| lower.opcode == XTN)
    {
        return None;
    }
    let lower = s.reg(low);
    Some(upper.emit(s, Some(lower)))
}

/// Two registers truncated to lanes of so many bytes, if each truncation takes in another instruction.
pub fn both(s: &mut Selector, bytes: u32, low: Value, high: Value) -> Option<Operand> {
    let narrowing = |wide: Value| {
        let ty = Some(s.ty(wide)).filter(|&ty| ty.is_int() && total_bytes(ty) == 16 && lane_bytes(ty) == 2 * bytes);
        ty.map(|_| Narrowing::of(s, wide)).filter(|narrowing| narrowing.opcode != XTN)
    };
    let (lower, upper) = (narrowing(low)?, narrowing(high)?);
    let lower = lower.emit(s, None);
    Some(upper.emit(s, Some(lower)))
}
