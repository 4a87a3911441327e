//! Atomics that the target lacks: plain accesses on the stack, and compare-and-swap loops on whole words elsewhere.

use planish_ir::IntPredicate::*;
use planish_ir::{Access, AtomicOp, Intrinsic, Node, Op, Ordering, Type, Value};

use super::{Inst, Legality, Step, not_atomic};
use crate::Builder;

fn accessed_type(b: &Builder, inst: &Inst) -> Type {
    if inst.op == Op::Load { inst.ty } else { b.ty(inst.args[1]) }
}

pub(super) fn expand(b: &mut Builder, legality: &dyn Legality, inst: &Inst) -> Option<Step> {
    let is_private = || legality.is_private(inst.source);
    match inst.op {
        Op::Load | Op::Store if inst.access().is_atomic() && is_private() => {
            let node = Node::new(inst.op, inst.ty).with_access(not_atomic(inst.access()));
            Some(Step::Replace(b.emit(node, &inst.args)))
        }
        Op::AtomicRmw(_) | Op::CmpXchg if is_private() => Some(Step::Replace(without_threads(b, inst))),
        Op::AtomicRmw(_) | Op::CmpXchg => {
            let ty = accessed_type(b, inst);
            let fits =
                legality.holds(ty) && b.bit_size(ty) <= 64 && u64::from(b.bit_size(ty)) <= 8 * inst.access().align();
            fits.then(|| if legality.has_atomic(inst, inst.source, ty) { Step::Keep } else { Step::Defer })
        }
        _ => None,
    }
}

fn without_threads(b: &mut Builder, inst: &Inst) -> Value {
    let (address, access) = (inst.args[0], not_atomic(inst.access()));
    let old = b.load(accessed_type(b, inst), address, access);
    let (new, result) = if let Op::AtomicRmw(op) = inst.op {
        (apply(b, op, old, inst.args[1]), old)
    } else {
        let matches = b.icmp(Eq, old, inst.args[1]);
        (b.select(matches, inst.args[2], old), b.join(inst.ty, &[old, matches]))
    };
    b.store(address, new, access);
    result
}

/// What a read-modify-write leaves in memory.
fn apply(b: &mut Builder, op: AtomicOp, old: Value, operand: Value) -> Value {
    let op = match op {
        AtomicOp::Xchg => return operand,
        AtomicOp::Add => Op::Add,
        AtomicOp::Sub => Op::Sub,
        AtomicOp::And => Op::And,
        AtomicOp::Or => Op::Or,
        AtomicOp::Xor => Op::Xor,
        AtomicOp::FAdd => Op::FAdd,
        AtomicOp::FSub => Op::FSub,
        AtomicOp::Max => Op::Intrinsic(Intrinsic::Smax),
        AtomicOp::Min => Op::Intrinsic(Intrinsic::Smin),
        AtomicOp::UMax => Op::Intrinsic(Intrinsic::Umax),
        AtomicOp::UMin => Op::Intrinsic(Intrinsic::Umin),
        AtomicOp::FMax => Op::Intrinsic(Intrinsic::Maxnum),
        AtomicOp::FMin => Op::Intrinsic(Intrinsic::Minnum),
        AtomicOp::FMaximum => Op::Intrinsic(Intrinsic::Maximum),
        AtomicOp::FMinimum => Op::Intrinsic(Intrinsic::Minimum),
        AtomicOp::USubSat => Op::Intrinsic(Intrinsic::UsubSat),
        AtomicOp::Nand => {
            let both = b.and(old, operand);
            return b.not(both);
        }
        AtomicOp::UIncWrap => {
            let (has_room, next) = (b.icmp(Ult, old, operand), b.add(old, 1));
            return b.select(has_room, next, 0);
        }
        AtomicOp::UDecWrap => {
            let previous = b.sub(old, 1);
            return b.call(Intrinsic::Umin, &[previous, operand]);
        }
        AtomicOp::USubCond => {
            let (fits, less) = (b.icmp(Uge, old, operand), b.sub(old, operand));
            return b.select(fits, less, old);
        }
    };
    b.binary(op, old, operand)
}

/// The word, of at least 32 bits, that holds the value of an atomic.
struct Word {
    address: Value,
    access: Access,
    ty: Type,
    value_type: Type,
    shift: Value,
    /// The value's bits within the word.
    mask: Value,
}

impl Word {
    fn around(b: &mut Builder, inst: &Inst) -> Word {
        let (value_type, access) = (accessed_type(b, inst), inst.access());
        let (width, mut address) = (b.bit_size(value_type), inst.args[0]);
        let ty = Type::int(width.max(32));
        let mut shift = b.constant(ty, 0);
        if access.align() < 4 {
            let low = b.cast(Op::PtrToInt, address, b.module.layout.index_type(inst.source));
            let bytes = b.and(low, 3);
            let back = b.neg(bytes);
            address = b.ptr_add(address, back);
            let bytes = b.trunc(bytes, ty);
            shift = b.shl(bytes, 3);
        }
        let ones = b.constant(ty, u64::MAX >> 64u32.saturating_sub(width));
        Word {
            address,
            access: access.with_align(access.align().max(4)),
            ty,
            value_type,
            shift,
            mask: b.shl(ones, shift),
        }
    }

    fn extract(&self, b: &mut Builder, word: Value) -> Value {
        let low = b.lshr(word, self.shift);
        let bits = b.trunc(low, Type::int(b.bit_size(self.value_type)));
        b.with_type(bits, self.value_type)
    }

    /// The value at its place, among zeros.
    fn position(&self, b: &mut Builder, value: Value) -> Value {
        let bits = b.to_bits(value);
        let bits = b.zext(bits, self.ty);
        b.shl(bits, self.shift)
    }

    /// The bits that belong to the value's neighbours.
    fn others(&self, b: &mut Builder, word: Value) -> Value {
        let outside = b.not(self.mask);
        b.and(word, outside)
    }

    fn replace(&self, b: &mut Builder, word: Value, value: Value) -> Value {
        let (others, placed) = (self.others(b, word), self.position(b, value));
        b.or(others, placed)
    }

    /// A first guess at the content, which the swap then checks. It races with other threads by design.
    fn guess(&self, b: &mut Builder) -> Value {
        b.load(self.ty, self.address, not_atomic(self.access).with_ordering(Ordering::Unordered))
    }

    /// Gives what was there, and whether it was `expected`.
    fn swap(&self, b: &mut Builder, expected: Value, new: Value, failure: Ordering) -> (Value, Value) {
        let access = self.access.with_failure_ordering(failure).difference(Access::WEAK);
        let node = Node::new(Op::CmpXchg, b.struct_of(&[self.ty, Type::I1])).with_access(access);
        let pair = b.emit(node, &[self.address, expected, new]);
        (b.part(pair, self.ty, 0), b.part(pair, Type::I1, 1))
    }
}

pub(super) fn grow(b: &mut Builder, legality: &dyn Legality, inst: &Inst) -> Option<Value> {
    if legality.has_atomic(inst, inst.source, accessed_type(b, inst)) {
        return None;
    }
    let word = Word::around(b, inst);
    Some(match inst.op {
        Op::AtomicRmw(op @ (AtomicOp::And | AtomicOp::Or | AtomicOp::Xor)) if b.bit_size(inst.ty) < 32 => {
            let unchanged = b.constant(word.ty, if op == AtomicOp::And { u64::MAX } else { 0 });
            let operand = word.replace(b, unchanged, inst.args[1]);
            let old = b.emit(Node::new(inst.op, word.ty).with_access(word.access), &[word.address, operand]);
            word.extract(b, old)
        }
        Op::AtomicRmw(op) => update(b, &word, op, inst.args[1]),
        _ => swap_within(b, &word, inst),
    })
}

fn update(b: &mut Builder, word: &Word, op: AtomicOp, operand: Value) -> Value {
    let failure = match word.access.ordering() {
        Ordering::Release => Ordering::Monotonic,
        Ordering::AcquireRelease => Ordering::Acquire,
        ordering => ordering,
    };
    let start = [word.guess(b)];
    let [old] = b.repeat(start, |b, [expected]| {
        let old = word.extract(b, expected);
        let new = apply(b, op, old, operand);
        let new = word.replace(b, expected, new);
        let (seen, is_done) = word.swap(b, expected, new, failure);
        ([seen], b.not(is_done))
    });
    word.extract(b, old)
}

/// Tries again for as long as the neighbours are what made the swap fail.
fn swap_within(b: &mut Builder, word: &Word, inst: &Inst) -> Value {
    let start = [word.guess(b), b.constant(Type::I1, 0)];
    let [seen, is_done] = b.repeat(start, |b, [guess, _]| {
        let (expected, new) = (word.replace(b, guess, inst.args[1]), word.replace(b, guess, inst.args[2]));
        let (seen, is_done) = word.swap(b, expected, new, word.access.failure_ordering());
        let changes = b.xor(seen, guess);
        let changes = word.others(b, changes);
        ([seen, is_done], b.icmp(Ne, changes, 0))
    });
    let old = word.extract(b, seen);
    b.join(inst.ty, &[old, is_done])
}
