//! Reductions: halve the vector with the lanewise operation until an instruction can do the rest.

use planish_ir::Intrinsic::{self, *};
use planish_ir::{Flags, Kind, Op, Type, Value};
use planish_opt::Builder;
use planish_opt::expand::{Inst, Values};

use super::pieces::{capacity, pieces, slice};
use super::{holds, integers};
use crate::types::{total_bits, width_of};

pub fn has_instruction(intrinsic: Intrinsic, ty: Type) -> bool {
    let is_whole = || ty.is_vector() && ty.lanes() > 1 && matches!(total_bits(ty), 64 | 128);
    match intrinsic {
        VectorReduceAdd => is_whole(),
        VectorReduceSmin | VectorReduceSmax | VectorReduceUmin | VectorReduceUmax => is_whole() && width_of(ty) < 64,
        VectorReduceFmin | VectorReduceFmax | VectorReduceFminimum | VectorReduceFmaximum => {
            is_whole() && matches!(ty.kind(), Kind::Float | Kind::Double)
        }
        _ => false,
    }
}

pub fn expand(b: &mut Builder, inst: &Inst, intrinsic: Intrinsic) -> Option<Value> {
    let (op, (&x, start)) = (planish_opt::expand::reduced_operation(intrinsic)?, inst.args.split_last()?);
    let (ty, count) = (b.ty(x), b.ty(x).lanes());
    if count <= 2 || !start.is_empty() && !inst.flags.contains(Flags::REASSOCIATE) {
        return None;
    }
    let combine = |b: &mut Builder, x, y| b.binary_with(op, inst.flags, x, y);
    // Reduces `x`, and takes in `rest`.
    let finish = |b: &mut Builder, x, rest: Option<Value>| match (start, rest) {
        (&[start], _) => inst.redo(b, inst.ty, &[rest.unwrap_or(start), x]),
        (_, Some(rest)) => {
            let reduced = inst.redo(b, inst.ty, &[x]);
            combine(b, reduced, rest)
        }
        _ => inst.redo(b, inst.ty, &[x]),
    };
    let even = if holds(ty) { 1 << count.ilog2() } else { count - count % capacity(ty) };
    if even < count {
        let (head, tail) = (slice(b, x, 0, even), slice(b, x, even, count - even));
        let rest = finish(b, tail, None);
        return Some(finish(b, head, Some(rest)));
    }
    if !holds(ty) {
        let mut terms = pieces(b, x);
        while terms.len() > 1 {
            let pairs = terms.chunks(2).filter_map(|pair| pair.iter().copied().reduce(|x, y| combine(b, x, y)));
            terms = pairs.collect::<Values>();
        }
        return Some(finish(b, terms[0], None));
    }
    let filled = integers(ty, (64 / count).max(8));
    Some(match op {
        Op::And | Op::Or | Op::Xor if total_bits(ty) <= 64 => {
            let mut word = b.to_bits(x);
            for halving in 1..=count.ilog2() {
                let upper = b.lshr(word, u64::from(total_bits(ty) >> halving));
                word = combine(b, word, upper);
            }
            b.trunc(word, inst.ty)
        }
        _ if ty.is_int() && has_instruction(intrinsic, filled) => {
            let wide = b.cast(if matches!(op, Op::Intrinsic(Smin | Smax)) { Op::SExt } else { Op::ZExt }, x, filled);
            let reduced = inst.redo(b, filled.element(), &[wide]);
            b.trunc(reduced, inst.ty)
        }
        _ => {
            let (low, high) = (slice(b, x, 0, count / 2), slice(b, x, count / 2, count / 2));
            let half = combine(b, low, high);
            finish(b, half, None)
        }
    })
}
