//! Buffer resources as 128 bits, and fat pointers as a resource and an offset.

use planish_ir::Intrinsic::{self, *};
use planish_ir::{Access, AtomicOp, IntPredicate, Node, Op, Ordering, Type, Value};
use planish_opt::Builder;
use planish_opt::expand::{Inst, Values};

use super::{FAT, RESOURCE, Rules, holds};
use crate::mir::VOLATILE;

const RESOURCE_WORDS: Type = Type::I32.vector(4);
const FAT_BITS: Type = Type::int(160);

/// A bit of a buffer intrinsic's last operand.
const STREAMING: u64 = 1 << 1;

pub const BUFFER_ATOMICS: [(AtomicOp, Intrinsic); 17] = [
    (AtomicOp::Xchg, AmdgcnRawPtrBufferAtomicSwap),
    (AtomicOp::Add, AmdgcnRawPtrBufferAtomicAdd),
    (AtomicOp::Sub, AmdgcnRawPtrBufferAtomicSub),
    (AtomicOp::And, AmdgcnRawPtrBufferAtomicAnd),
    (AtomicOp::Or, AmdgcnRawPtrBufferAtomicOr),
    (AtomicOp::Xor, AmdgcnRawPtrBufferAtomicXor),
    (AtomicOp::Max, AmdgcnRawPtrBufferAtomicSmax),
    (AtomicOp::Min, AmdgcnRawPtrBufferAtomicSmin),
    (AtomicOp::UMax, AmdgcnRawPtrBufferAtomicUmax),
    (AtomicOp::UMin, AmdgcnRawPtrBufferAtomicUmin),
    (AtomicOp::FAdd, AmdgcnRawPtrBufferAtomicFadd),
    (AtomicOp::FMax, AmdgcnRawPtrBufferAtomicFmax),
    (AtomicOp::FMin, AmdgcnRawPtrBufferAtomicFmin),
    (AtomicOp::UIncWrap, AmdgcnRawPtrBufferAtomicInc),
    (AtomicOp::UDecWrap, AmdgcnRawPtrBufferAtomicDec),
    (AtomicOp::USubCond, AmdgcnRawPtrBufferAtomicCondSubU32),
    (AtomicOp::USubSat, AmdgcnRawPtrBufferAtomicSubClampU32),
];

fn split(b: &mut Builder, pointer: Value) -> (Value, Value) {
    (b.part(pointer, RESOURCE, 0), b.part(pointer, Type::I32, 1))
}

impl Rules {
    pub(super) fn expand_buffer(&self, b: &mut Builder, inst: &Inst) -> Option<Value> {
        let x = *inst.args.first()?;
        Some(match (inst.op, inst.source, inst.ty) {
            (Op::PtrToInt | Op::Bitcast, RESOURCE, Type::I128) => {
                let words = b.bitcast(x, RESOURCE_WORDS);
                let [first, second, third, fourth] = [0, 1, 2, 3].map(|lane| b.extract_element(words, lane));
                let halves = [b.concatenate(first, second), b.concatenate(third, fourth)];
                b.join(Type::I128, &halves)
            }
            (Op::IntToPtr | Op::Bitcast, Type::I128, RESOURCE) => {
                let words = b.bitcast(x, RESOURCE_WORDS);
                b.bitcast(words, RESOURCE)
            }
            (Op::PtrToInt, FAT, FAT_BITS) => {
                let (resource, offset) = split(b, x);
                let resource = b.to_bits(resource);
                let (resource, offset) = (b.zext(resource, FAT_BITS), b.zext(offset, FAT_BITS));
                let high = b.shl(resource, 32);
                b.or(high, offset)
            }
            (Op::IntToPtr, FAT_BITS, FAT) => {
                let high = b.lshr(x, 32);
                let parts = [b.cast(Op::IntToPtr, high, RESOURCE), b.trunc(x, Type::I32)];
                b.join(FAT, &parts)
            }
            (Op::AddrSpaceCast, RESOURCE, FAT) | (Op::Intrinsic(AmdgcnMakeBufferRsrc), _, FAT) => {
                let resource = if inst.op == Op::AddrSpaceCast { x } else { inst.redo(b, RESOURCE, &inst.args) };
                let start = b.constant(Type::I32, 0);
                b.join(FAT, &[resource, start])
            }
            (Op::PtrAdd, FAT, _) => {
                let (resource, offset) = split(b, x);
                let offset = b.add(offset, inst.args[1]);
                b.join(FAT, &[resource, offset])
            }
            (Op::Load | Op::Store | Op::AtomicRmw(_) | Op::CmpXchg, FAT, _) => self.access(b, inst)?,
            _ => return None,
        })
    }

    fn access(&self, b: &mut Builder, inst: &Inst) -> Option<Value> {
        let (ty, access) = (inst.args.get(1).map_or(inst.ty, |&value| b.ty(value)), inst.access());
        if !holds(ty) || ty == Type::I1 || access.is_atomic() && !self.can_do_atomic(inst, FAT, ty) {
            return None;
        }
        let fence = |b: &mut Builder, ordering| {
            let order = Access::empty().with_ordering(ordering).with_scope(access.scope());
            b.emit(Node::new(Op::Fence, Type::VOID).with_access(order), &[]);
        };
        if access.ordering().releases() {
            fence(b, Ordering::Release);
        }
        let result = match inst.op {
            Op::Load | Op::Store if !matches!(b.bit_size(ty), 8 | 16 | 32 | 64 | 96 | 128) => in_pieces(b, inst, ty),
            _ => at_once(b, inst, ty)?,
        };
        if access.ordering().acquires() || access.failure_ordering().acquires() {
            fence(b, Ordering::Acquire);
        }
        Some(result)
    }
}

/// Loads or stores a vector in pieces of at most four words.
fn in_pieces(b: &mut Builder, inst: &Inst, ty: Type) -> Value {
    let (each, mut lanes) = (b.bit_size(ty.element()), Values::new());
    while let done = lanes.len() as u32
        && done < ty.lanes()
    {
        let count = 1 << (ty.lanes() - done).min(128 / each).ilog2();
        let offset = u64::from(done * each / 8);
        let (address, access) = (b.ptr_add(inst.args[0], offset), inst.access().at_offset(offset));
        let vector = if inst.op == Op::Load { b.load(ty.vector(count), address, access) } else { inst.args[1] };
        let first = if inst.op == Op::Load { 0 } else { done };
        lanes.extend((first..first + count).map(|lane| b.extract_element(vector, lane)));
        if inst.op == Op::Store {
            let piece = b.build_vector(&lanes[done as usize..]);
            b.store(address, piece, access);
        }
    }
    b.build_vector(&lanes)
}

fn at_once(b: &mut Builder, inst: &Inst, ty: Type) -> Option<Value> {
    let (intrinsic, access) = (intrinsic(inst.op)?, inst.access());
    let width = b.bit_size(ty);
    let int = ty.with_element(Type::int(b.bit_size(ty.element())));
    let carried = match inst.op {
        Op::Load | Op::Store if width > 32 => Type::I32.vector(width / 32),
        Op::AtomicRmw(AtomicOp::FAdd | AtomicOp::FMax | AtomicOp::FMin) => ty,
        _ => Type::int(width),
    };
    let operand = |&x: &Value| {
        let x = if ty.is_pointer() { b.cast(Op::PtrToInt, x, int) } else { x };
        b.bitcast(x, carried)
    };
    // The new value of a compare-and-swap comes first.
    let mut args: Values = inst.args[1..].iter().rev().map(operand).collect();
    let is_coherent =
        access.contains(Access::VOLATILE) || access.is_atomic() && matches!(inst.op, Op::Load | Op::Store);
    let policy = VOLATILE * u64::from(is_coherent) + STREAMING * u64::from(access.contains(Access::NONTEMPORAL));
    let (resource, offset) = split(b, inst.args[0]);
    args.extend([resource, offset, b.constant(Type::I32, 0), b.constant(Type::I32, policy)]);
    if inst.op == Op::Store {
        return Some(b.intrinsic(intrinsic, Type::VOID, &args));
    }
    let bits = b.intrinsic(intrinsic, carried, &args);
    let value = b.bitcast(bits, if ty.is_pointer() { int } else { ty });
    let value = b.cast(Op::IntToPtr, value, ty);
    if inst.op != Op::CmpXchg {
        return Some(value);
    }
    let matches = b.icmp(IntPredicate::Eq, bits, args[1]);
    Some(b.join(inst.ty, &[value, matches]))
}

fn intrinsic(op: Op) -> Option<Intrinsic> {
    match op {
        Op::Load => Some(AmdgcnRawPtrBufferLoad),
        Op::Store => Some(AmdgcnRawPtrBufferStore),
        Op::CmpXchg => Some(AmdgcnRawPtrBufferAtomicCmpswap),
        _ => BUFFER_ATOMICS.iter().find(|row| op == Op::AtomicRmw(row.0)).map(|row| row.1),
    }
}
