//! Bitwise operations, and the selects that they spell.

use planish_aarch64_isa::Opcode::*;
use planish_aarch64_isa::{ShiftedByte, Size};
use planish_ir::{Flags, Node, Op, Value};
use planish_machine::Operand;
use planish_opt::low_mask;

use super::{Selector, as_bytes, compare, constant_bits, integer, orders};
use crate::types::{total_bits, width_of};

/// Bits of `set` where the mask is set, and of `clear` elsewhere.
struct Blend {
    mask: Value,
    set: Value,
    clear: Value,
}

/// `x`, of `not x`.
fn complemented(s: &Selector, value: Value) -> Option<Value> {
    let node = Some(&s.func[value]).filter(|node| node.op == Op::Xor)?;
    (s.splat(node.arg(1))? == low_mask(width_of(node.ty))).then(|| node.arg(0))
}

fn is_complement(s: &Selector, value: Value, of: Value) -> bool {
    let constants = || Some(constant_bits(s.func, value)? == !constant_bits(s.func, of)?);
    complemented(s, value) == Some(of) || constants() == Some(true)
}

fn as_blend(s: &Selector, node: &Node) -> Option<Blend> {
    orders(node).into_iter().find_map(|(first, second)| {
        orders(s.folded(first, Op::And)?).into_iter().find_map(|(mask, other)| match node.op {
            Op::Or => {
                let mut rest = orders(s.folded(second, Op::And)?).into_iter();
                let (_, clear) = rest.find(|&(inverse, _)| is_complement(s, inverse, mask))?;
                Some(Blend { mask, set: other, clear })
            }
            Op::Xor => {
                let mut differing = orders(s.folded(other, Op::Xor)?).into_iter();
                differing.find(|&(clear, _)| clear == second).map(|(clear, set)| Blend { mask, set, clear })
            }
            _ => None,
        })
    })
}

/// There is a form for each of the three operands that it may overwrite.
fn blend(s: &mut Selector, size: Size, Blend { mask, mut set, mut clear }: Blend) -> Operand {
    let dies = |s: &Selector, value: Value, uses| {
        s.uses.count(value) <= uses && !s.func[value].op.is_constant() && s.is_no_colder(value)
    };
    let is_own = dies(s, mask, 2);
    let (steering, is_opposite) = match compare::spread_by(s, mask) {
        Some(_) if is_own => compare::either_way(s, mask, false),
        _ => (s.reg(mask), false),
    };
    if is_opposite {
        (set, clear) = (clear, set);
    }
    let (yes, no) = (s.reg(set), s.reg(clear));
    if is_own || !dies(s, clear, 1) && !dies(s, set, 1) {
        s.simd_into(BSL, size, steering, &[yes, no])
    } else if dies(s, clear, 1) {
        s.simd_into(BIT, size, no, &[yes, steering])
    } else {
        s.simd_into(BIF, size, yes, &[no, steering])
    }
}

pub fn select(s: &mut Selector, inst: Value) -> Operand {
    let node = &s.func[inst];
    let (x, y, size) = (node.arg(0), node.arg(1), as_bytes(node.ty));
    if let Some(found) = as_blend(s, node) {
        return blend(s, size, found);
    }
    let (plain, inverting, immediate) = match node.op {
        Op::And => (AND_V, BIC_V, BIC_V_IMM),
        Op::Or => (ORR_V, ORN_V, ORR_V_IMM),
        _ if complemented(s, inst).is_none() => return s.simd_of(EOR_V, size, &[x, y]),
        _ if compare::spread_by(s, x).is_some() && s.foldable(x).is_some() => return compare::select(s, x, true),
        _ => return s.simd_of(MVN_V, size, &[x]),
    };
    for (kept, other) in orders(node) {
        if let Some(source) = complemented(s, other).filter(|_| s.is_no_colder(other)) {
            return s.simd_of(inverting, size, &[kept, source]);
        }
        if compare::spread_by(s, other).is_some() && s.foldable(other).is_some() {
            let ((mask, is_opposite), kept) = (compare::either_way(s, other, false), s.reg(kept));
            return s.simd(if is_opposite { inverting } else { plain }, size, &[kept, mask]);
        }
        if node.flags.contains(Flags::DISJOINT)
            && let Some(sum) = integer::add_shifted(s, kept, other)
        {
            return sum;
        }
    }
    let bits =
        constant_bits(s.func, y).filter(|&bits| bits >> 64 == bits & u128::from(u64::MAX) && s.foldable(x).is_some());
    match bits.and_then(|bits| ShiftedByte::new(if node.op == Op::And { !bits } else { bits } as u64)) {
        Some((lanes, field)) => {
            let (size, old) = (Size::arrangement(lanes.lane_bytes(), total_bits(node.ty) > 64), s.reg(x));
            s.simd_into(immediate, size.with(field), old, &[])
        }
        None => s.simd_of(plain, size, &[x, y]),
    }
}
