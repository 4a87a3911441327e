//! Integer arithmetic and shifts.

use super::product::{self, Product, Sum};
use super::widen::{self, Narrow, as_difference, extended, long};
use super::{Selector, arrangement, as_bytes, constant_bits, lane_bytes, orders};
use crate::types::{total_bits, width_of};
use planish_aarch64_isa::Opcode::{self, *};
use planish_aarch64_isa::{LaneShift, Size};
use planish_ir::Intrinsic::*;
use planish_ir::{Node, Op, Value};
use planish_machine::Operand;
use planish_opt::low_mask;

pub fn select(s: &mut Selector, inst: Value) -> Option<Operand> {
    let (node, args) = (&s.func[inst], s.func.args(inst));
    let opcode = match node.op {
        Op::Add | Op::PtrAdd => return Some(add(s, node)),
        Op::Sub => return Some(subtract(s, node)),
        Op::Mul => return Some(product::select(s, node)),
        Op::UMulHigh | Op::SMulHigh => return Some(product::select_high(s, node)),
        Op::Shl | Op::LShr | Op::AShr => return Some(shift(s, node)),
        Op::Intrinsic(Ctpop) => return Some(count_ones(s, node)),
        Op::Intrinsic(Abs) => match s.folded(args[0], Op::Sub).and_then(|difference| both_extended(s, difference)) {
            Some((terms, is_signed)) => {
                return Some(long(s, either([UABDL, SABDL], is_signed), lane_bytes(node.ty) / 2, &terms, None));
            }
            None => ABS,
        },
        Op::Intrinsic(Ctlz) => CLZ_V,
        Op::Intrinsic(Bitreverse) => RBIT_V,
        Op::Intrinsic(Smin) => SMIN,
        Op::Intrinsic(Smax) => SMAX,
        Op::Intrinsic(Umin) => UMIN,
        Op::Intrinsic(Umax) => UMAX,
        Op::Intrinsic(SaddSat) => SQADD,
        Op::Intrinsic(SsubSat) => SQSUB,
        Op::Intrinsic(UaddSat) => UQADD,
        Op::Intrinsic(UsubSat) => UQSUB,
        _ => return None,
    };
    Some(s.simd_of(opcode, arrangement(node.ty), &args[..opcode.registers().len() - 1]))
}

fn either([unsigned, signed]: [Opcode; 2], is_signed: bool) -> Opcode {
    if is_signed { signed } else { unsigned }
}

fn extension(s: &Selector, value: Value) -> Option<(Narrow, bool)> {
    [false, true].into_iter().find_map(|is_signed| Some((extended(s, value, is_signed)?, is_signed)))
}

fn both_extended(s: &Selector, node: &Node) -> Option<([Narrow; 2], bool)> {
    [false, true].into_iter().find_map(|is_signed| {
        Some(([extended(s, node.arg(0), is_signed)?, extended(s, node.arg(1), is_signed)?], is_signed))
    })
}

fn as_product(s: &Selector, value: Value) -> Option<Product> {
    Product::of(s, s.foldable(value)?).filter(|product| !product.saturates())
}

/// `x`, of `0 - x`.
fn negated(s: &Selector, value: Value) -> Option<Value> {
    s.folded(value, Op::Sub).filter(|node| s.splat(node.arg(0)) == Some(0)).map(|node| node.arg(1))
}

/// An instruction whose second operand is narrow.
fn wide(s: &mut Selector, opcodes: [Opcode; 2], x: Value, y: Value) -> Option<Operand> {
    let (narrow, is_signed) = extension(s, y)?;
    let ((size, uses), x) = (widen::read(s, lane_bytes(s.ty(y)) / 2, &[narrow]), s.reg(x));
    Some(s.simd(either(opcodes, is_signed), size, &[x, uses[0]]))
}

fn add(s: &mut Selector, node: &Node) -> Operand {
    if let Some(sum) = orders(node).into_iter().find_map(|(sum, term)| accumulate(s, sum, term)) {
        return sum;
    }
    if let Some((terms, is_signed)) = both_extended(s, node) {
        return long(s, either([UADDL, SADDL], is_signed), lane_bytes(node.ty) / 2, &terms, None);
    }
    let widening = orders(node).into_iter().find_map(|(x, y)| wide(s, [UADDW, SADDW], x, y));
    widening.unwrap_or_else(|| s.simd_of(ADD_V, arrangement(node.ty), &[node.arg(0), node.arg(1)]))
}

/// One instruction that computes `term` and adds it.
fn accumulate(s: &mut Selector, sum: Value, term: Value) -> Option<Operand> {
    let (node, size) = (s.foldable(term)?, arrangement(s.ty(term)));
    if let Some(product) = as_product(s, term) {
        return Some(product.emit(s, Sum::Added(sum)));
    }
    if let Some(x) = negated(s, term) {
        return Some(s.simd_of(SUB_V, size, &[sum, x]));
    }
    let (opcode, size) = match node.op {
        Op::ZExt if 2 * width_of(s.ty(node.arg(0))) == width_of(node.ty) => {
            let (terms, is_signed) = as_difference(s, node.arg(0))?;
            let (opcode, terms) = (either([UABAL, SABAL], is_signed), terms.map(Narrow::Value));
            return Some(long(s, opcode, lane_bytes(node.ty) / 2, &terms, Some(sum)));
        }
        Op::Intrinsic(Abs) => {
            let (terms, is_signed) = both_extended(s, s.folded(node.arg(0), Op::Sub)?)?;
            return Some(long(s, either([UABAL, SABAL], is_signed), lane_bytes(node.ty) / 2, &terms, Some(sum)));
        }
        Op::Intrinsic(Aarch64NeonUabd) => (UABA, size),
        Op::Intrinsic(Aarch64NeonSabd) => (SABA, size),
        Op::Intrinsic(Aarch64NeonUaddlp) => (UADALP, arrangement(s.ty(node.arg(0)))),
        Op::Intrinsic(Aarch64NeonSaddlp) => (SADALP, arrangement(s.ty(node.arg(0)))),
        _ => return add_shifted(s, sum, term),
    };
    opcode.allows(size).then(|| {
        let (old, uses) = (s.reg(sum), s.func.args(term).iter().map(|&x| s.reg(x)).collect::<super::Operands>());
        s.simd_into(opcode, size, old, &uses)
    })
}

/// The same, if `term` is a right shift by a constant.
pub fn add_shifted(s: &mut Selector, sum: Value, term: Value) -> Option<Operand> {
    let node = s.foldable(term)?;
    let count = |sign: u64| Some(s.splat(node.arg(1))?.wrapping_mul(sign) & low_mask(width_of(node.ty)));
    let (opcode, count) = match node.op {
        Op::LShr => (USRA, count(1)?),
        Op::AShr => (SSRA, count(1)?),
        Op::Intrinsic(Aarch64NeonUrshl) => (URSRA, count(u64::MAX)?),
        Op::Intrinsic(Aarch64NeonSrshl) => (SRSRA, count(u64::MAX)?),
        _ => return None,
    };
    let size = arrangement(node.ty);
    let (modifiers, old, x) = (size.with(LaneShift::right(size, count)?), s.reg(sum), s.reg(node.arg(0)));
    Some(s.simd_into(opcode, modifiers, old, &[x]))
}

fn subtract(s: &mut Selector, node: &Node) -> Operand {
    let (x, y, size) = (node.arg(0), node.arg(1), arrangement(node.ty));
    if s.splat(x) == Some(0) {
        s.simd_of(NEG_V, size, &[y])
    } else if let Some(product) = as_product(s, y) {
        product.emit(s, Sum::Subtracted(x))
    } else if let Some(y) = negated(s, y) {
        s.simd_of(ADD_V, size, &[x, y])
    } else if let Some((terms, is_signed)) = both_extended(s, node) {
        long(s, either([USUBL, SSUBL], is_signed), lane_bytes(node.ty) / 2, &terms, None)
    } else {
        wide(s, [USUBW, SSUBW], x, y).unwrap_or_else(|| s.simd_of(SUB_V, size, &[x, y]))
    }
}

fn shift(s: &mut Selector, node: &Node) -> Operand {
    let (x, by, size, bits) = (node.arg(0), node.arg(1), arrangement(node.ty), width_of(node.ty));
    if let Some(count) = s.splat(by) {
        if node.op == Op::Shl
            && count <= u64::from(bits / 2)
            && let Some((narrow, is_signed)) = extension(s, x)
        {
            let (size, uses) = widen::read(s, bits / 16, &[narrow]);
            return match LaneShift::left(size, count) {
                Some(field) => s.simd(either([USHLL, SSHLL], is_signed), size.with(field), &uses),
                None => s.simd(SHLL, size, &uses),
            };
        }
        let (opcode, field) = match node.op {
            Op::Shl => (SHL, LaneShift::left(size, count)),
            op => (either([USHR, SSHR], op == Op::AShr), LaneShift::right(size, count)),
        };
        // Either the count is zero, or the result is poison.
        return match field {
            Some(field) => s.simd_of(opcode, size.with(field), &[x]),
            None => s.reg(x),
        };
    }
    // A shift by a register goes left, and right if the count's low byte is negative.
    let count = match constant_bits(s.func, by) {
        _ if node.op == Op::Shl => s.reg(by),
        Some(counts) => s.lanes_constant(node.ty, u128::from_le_bytes(counts.to_le_bytes().map(u8::wrapping_neg))),
        None => s.simd_of(NEG_V, size, &[by]),
    };
    let x = s.reg(x);
    s.simd(either([USHL, SSHL], node.op == Op::AShr), size, &[x, count])
}

/// Counts in bytes, then adds neighbours.
fn count_ones(s: &mut Selector, node: &Node) -> Operand {
    let counts = s.simd_of(CNT, as_bytes(node.ty), &[node.arg(0)]);
    let sizes = (0..lane_bytes(node.ty).ilog2()).map(|log| Size::arrangement(1 << log, total_bits(node.ty) > 64));
    sizes.fold(counts, |counts, size| s.simd(UADDLP, size, &[counts]))
}
