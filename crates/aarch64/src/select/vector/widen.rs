//! Extensions, and the operands of instructions that extend as they read.

use planish_aarch64_isa::Opcode::{self, *};
use planish_aarch64_isa::{Modifiers, Size};
use planish_ir::Intrinsic::{Aarch64NeonSabd, Aarch64NeonUabd};
use planish_ir::{Node, Op, Value};
use planish_machine::Operand;
use planish_opt::low_mask;

use super::shuffle::upper_half;
use super::{Operands, Selector, constant_bits, lane_bytes, narrow};
use crate::mir::FPR;
use crate::types::width_of;

/// Lanes of half the width that an instruction computes in.
#[derive(Clone, Copy)]
pub enum Narrow {
    Value(Value),
    /// Narrower still, and to be extended with its sign or with zeros.
    Shorter(Value, bool),
    /// Of the full width, and to be truncated.
    Longer(Value),
    Constant(u64),
}

impl Narrow {
    pub fn value(self) -> Option<Value> {
        if let Narrow::Value(value) = self { Some(value) } else { None }
    }
}

/// What a value is an extension of.
pub fn extended(s: &Selector, value: Value, is_signed: bool) -> Option<Narrow> {
    let (node, half) = (&s.func[value], width_of(s.ty(value)) / 2);
    match node.op {
        Op::ZExt | Op::SExt if s.is_no_colder(value) => match width_of(s.ty(node.arg(0))) {
            1 => None,
            bits if bits == half => ((node.op == Op::SExt) == is_signed).then(|| Narrow::Value(node.arg(0))),
            _ if node.op == Op::SExt && !is_signed => None,
            _ => s.foldable(value).map(|_| Narrow::Shorter(node.arg(0), node.op == Op::SExt)),
        },
        _ => None,
    }
}

/// The same for a factor, which may also be a constant. For 64-bit lanes, which have no other product, it is worth an
/// instruction to narrow one.
pub fn extended_factor(s: &Selector, value: Value, is_signed: bool) -> Option<Narrow> {
    let (node, half) = (&s.func[value], width_of(s.ty(value)) / 2);
    let by = || s.splat(node.arg(1)).filter(|_| half == 32);
    match node.op {
        Op::Aggregate if half >= 8 => {
            let (bits, bias) = (constant_bits(s.func, value)?, u64::from(is_signed) << (half - 1));
            let mut lanes = (0..64 / half).rev().map(|index| (bits >> (2 * half * index)) as u64);
            let fits = |lane: u64| (lane.wrapping_add(bias) & low_mask(2 * half)) >> half == 0;
            lanes
                .try_fold(0, |high, lane| fits(lane).then_some(high << half | lane & low_mask(half)))
                .map(Narrow::Constant)
        }
        Op::And if !is_signed && by()? == low_mask(half) => Some(Narrow::Longer(node.arg(0))),
        Op::And if !is_signed && by()? >> half == 0 => Some(Narrow::Longer(value)),
        Op::LShr | Op::AShr if (node.op == Op::AShr) == is_signed && by()? >= half.into() => {
            Some(Narrow::Longer(value))
        }
        Op::ZExt | Op::SExt if half == 32 && (node.op == Op::SExt) == is_signed => {
            extended(s, value, is_signed).or(Some(Narrow::Longer(value)))
        }
        _ => extended(s, value, is_signed),
    }
}

/// The size and the registers for such operands, of lanes of so many bytes. Upper halves stay put, if all are.
pub fn read(s: &mut Selector, bytes: u32, operands: &[Narrow]) -> (Size, Operands) {
    let whole = |s: &Selector, operand: Narrow| upper_half(s, operand.value()?);
    let is_upper =
        operands.iter().all(|&operand| matches!(operand, Narrow::Constant(_)) || whole(s, operand).is_some());
    let register = |&operand: &Narrow| match operand {
        Narrow::Value(value) => s.reg(if is_upper { whole(s, operand).unwrap_or(value) } else { value }),
        Narrow::Shorter(value, is_signed) => extend(s, value, bytes, is_signed),
        Narrow::Longer(value) => narrow::halve(s, value),
        Narrow::Constant(bits) if is_upper => s.vector_constant(u128::from(bits) << 64 | u128::from(bits)),
        Narrow::Constant(bits) => s.constant(FPR, bits),
    };
    (Size::arrangement(bytes, is_upper), operands.iter().map(register).collect())
}

/// Emits an instruction whose operands are all narrow.
pub fn long(s: &mut Selector, opcode: Opcode, bytes: u32, operands: &[Narrow], sum: Option<Value>) -> Operand {
    let (size, uses) = read(s, bytes, operands);
    let sum = sum.map(|sum| s.reg(sum));
    s.simd_into(opcode, size, sum, &uses)
}

/// Extends lanes of `from` bytes to `to`.
pub fn steps(s: &mut Selector, source: Operand, from: u32, to: u32, is_signed: bool) -> Operand {
    let sizes = (from.ilog2()..to.ilog2()).map(|log| Modifiers::new(Size::arrangement(1 << log, false)));
    sizes.fold(source, |lanes, size| s.simd(if is_signed { SXTL } else { UXTL }, size, &[lanes]))
}

/// The operands of an absolute difference, and whether they are signed.
pub fn as_difference(s: &Selector, value: Value) -> Option<([Value; 2], bool)> {
    let is_signed = s.func[value].op == Op::Intrinsic(Aarch64NeonSabd);
    let node = s.folded(value, Op::Intrinsic(if is_signed { Aarch64NeonSabd } else { Aarch64NeonUabd }))?;
    Some(([node.arg(0), node.arg(1)], is_signed))
}

fn extend(s: &mut Selector, source: Value, to: u32, is_signed: bool) -> Operand {
    let from = lane_bytes(s.ty(source));
    let first = match as_difference(s, source).filter(|_| !is_signed) {
        Some((terms, true)) => long(s, SABDL, from, &terms.map(Narrow::Value), None),
        Some((terms, false)) => long(s, UABDL, from, &terms.map(Narrow::Value), None),
        None => long(s, if is_signed { SXTL } else { UXTL }, from, &[Narrow::Value(source)], None),
    };
    steps(s, first, 2 * from, to, is_signed)
}

pub fn select(s: &mut Selector, node: &Node) -> Operand {
    match node.op {
        Op::FpExt => long(s, FCVTL, lane_bytes(node.ty) / 2, &[Narrow::Value(node.arg(0))], None),
        op => extend(s, node.arg(0), lane_bytes(node.ty), op == Op::SExt),
    }
}
