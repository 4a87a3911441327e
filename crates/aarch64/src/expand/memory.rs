//! Accesses to integers that no register holds, and `memcpy` and its kin.

use planish_ir::Intrinsic::{self, *};
use planish_ir::{Access, Flags, Op, Type, Value};
use planish_opt::Builder;
use planish_opt::expand::{Inst, Values};
use smallvec::SmallVec;

use super::{POINTER, Rules};

/// The most accesses that stand in for a call. A move loads all before it stores any.
const LONGEST_COPY: u64 = 16;
const LONGEST_MOVE: u64 = 4;
/// Below this many bytes, pairs of the zero register do as well as a vector of zeros.
const SHORTEST_VECTOR_CLEAR: u64 = 64;

#[inline]
pub(super) fn is_mem_intrinsic(intrinsic: Intrinsic) -> bool {
    matches!(intrinsic, Memcpy | MemcpyInline | Memmove | Memset | MemsetInline)
}

/// The offsets and sizes of accesses of at most `widest` bytes that cover `length`.
fn cover(length: u64, widest: u64, may_overlap: bool) -> impl Iterator<Item = (u64, u64)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let left = Some(length - at).filter(|&left| left > 0)?;
        let size = match left.next_power_of_two() {
            size if may_overlap && size <= widest && size <= length => size,
            _ => widest.min(1 << left.ilog2()),
        };
        at = length.min(at + size);
        Some((at - size, size))
    })
}

/// Loads or stores an `fp128`, or an integer whose bytes fill no register, through general registers.
pub(super) fn in_words(b: &mut Builder, inst: &Inst) -> Option<Value> {
    let ty = if inst.op == Op::Load { inst.ty } else { b.ty(inst.args[1]) };
    let bytes = b.module.layout.store_size(ty);
    if ty.is_compound() || bytes <= 8 && bytes.is_power_of_two() || b.check_size(ty, inst).is_err() {
        return None;
    }
    let (int, filled) = (Type::int(ty.element_bits()), Type::int(ty.element_bits().next_multiple_of(64)));
    let mut words = if inst.op == Op::Load {
        Values::from_elem(b.constant(Type::I64, 0), bytes.div_ceil(8) as usize)
    } else {
        let bits = b.to_bits(inst.args[1]);
        let bits = b.zext(bits, filled);
        if bytes < 8 { Values::from_elem(bits, 1) } else { b.parts(bits) }
    };
    for (offset, size) in cover(bytes, 8, false) {
        let (word, shift, piece) = (&mut words[offset as usize / 8], offset % 8 * 8, Type::int(8 * size as u32));
        let (address, access) = (b.ptr_add(inst.args[0], offset), inst.access().at_offset(offset));
        if inst.op == Op::Load {
            let loaded = b.load(piece, address, access);
            let loaded = b.zext(loaded, Type::I64);
            let placed = b.shl(loaded, shift);
            *word = b.binary_with(Op::Or, Flags::DISJOINT, *word, placed);
        } else {
            let moved = b.lshr(*word, shift);
            let stored = b.trunc(moved, piece);
            b.store(address, stored, access);
        }
    }
    if inst.op == Op::Store {
        return Some(inst.args[1]);
    }
    let whole = if bytes < 8 { words[0] } else { b.join(filled, &words) };
    let bits = b.trunc(whole, int);
    Some(b.bitcast(bits, ty))
}

impl Rules<'_> {
    /// `None` leaves a long `.inline` one to the shared loops.
    pub(super) fn mem_intrinsic(&self, b: &mut Builder, inst: &Inst) -> Option<Value> {
        let (intrinsic, &[to, from, length, volatile]) = (inst.intrinsic()?, &inst.args[..]) else { return None };
        let is_fill = matches!(intrinsic, Memset | MemsetInline);
        let is_short_clear = |length| is_fill && b.is_zero(from) && length < SHORTEST_VECTOR_CLEAR;
        let widest = if self.uses_vectors && !b.func[length].bits().is_some_and(is_short_clear) { 16 } else { 8 };
        let most = widest * if intrinsic == Memmove { LONGEST_MOVE } else { LONGEST_COPY };
        let Some(length) = b.func[length].bits().filter(|&length| length <= most) else {
            let name = [(Memcpy, "memcpy"), (Memmove, "memmove"), (Memset, "memset")];
            let (_, name) = name.into_iter().find(|&(known, _)| known == intrinsic)?;
            let length = b.resize(Op::ZExt, length, Type::I64);
            return Some(self.call(b, name, POINTER, &[to, from, length]));
        };
        let access = inst.access() | if b.is_zero(volatile) { Access::empty() } else { Access::VOLATILE };
        let pieces: SmallVec<[(u64, u64); 16]> = cover(length, widest, access.is_simple()).collect();
        for batch in pieces.chunks(if intrinsic == Memmove { pieces.len().max(1) } else { 2 }) {
            let read = |&(offset, size): &(u64, u64)| {
                let ty = if size == 16 { Type::I8.vector(16) } else { Type::int(8 * size as u32) };
                if is_fill {
                    return repeated(b, from, ty);
                }
                let address = b.ptr_add(from, offset);
                b.load(ty, address, access.at_offset(offset))
            };
            let values: Values = batch.iter().map(read).collect();
            for (&(offset, _), value) in batch.iter().zip(values) {
                let address = b.ptr_add(to, offset);
                b.store(address, value, access.at_offset(offset));
            }
        }
        Some(to)
    }
}

/// A value with `byte` in each of its bytes.
fn repeated(b: &mut Builder, byte: Value, ty: Type) -> Value {
    if ty.is_vector() {
        return b.build_vector(&[byte; 16]);
    }
    let word = b.zext(byte, Type::I64);
    let word = b.mul(word, u64::from_ne_bytes([1; 8]));
    b.trunc(word, ty)
}
