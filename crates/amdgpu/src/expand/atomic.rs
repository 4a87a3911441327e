//! Which atomics the chip may do with one instruction.
//!
//! Having the instruction is not enough: over PCIe, and on fine-grained memory, only some of them work.

use planish_amdgpu_isa::{Feature, Opcode};
use planish_ir::{Access, AtomicOp, Intrinsic, Node, Op, Scope, Type, Value};
use planish_opt::Builder;
use planish_opt::expand::Inst;

use super::{Denormals, FAT, FLAT, LOCAL, Rules, STACK};

const HALVES: Type = Type::F16.vector(2);
const BFLOATS: Type = Type::BF16.vector(2);

/// For what only some chips have: the instruction in LDS, and through a flat, a buffer and a global address.
fn optional_instructions(op: AtomicOp, ty: Type) -> Option<[Opcode; 4]> {
    use AtomicOp::*;
    use Opcode::*;
    Some(match (op, ty) {
        (FAdd, Type::F32) => [DS_ADD_F32, FLAT_ATOMIC_ADD_F32, BUFFER_ATOMIC_ADD_F32, GLOBAL_ATOMIC_ADD_F32],
        (FAdd, Type::F64) => [DS_ADD_F64, FLAT_ATOMIC_ADD_F64, BUFFER_ATOMIC_ADD_F64, GLOBAL_ATOMIC_ADD_F64],
        (FAdd, HALVES) => [DS_PK_ADD_F16, FLAT_ATOMIC_PK_ADD_F16, BUFFER_ATOMIC_PK_ADD_F16, GLOBAL_ATOMIC_PK_ADD_F16],
        (FAdd, BFLOATS) => {
            [DS_PK_ADD_BF16, FLAT_ATOMIC_PK_ADD_BF16, BUFFER_ATOMIC_PK_ADD_BF16, GLOBAL_ATOMIC_PK_ADD_BF16]
        }
        (FMax | FMin, Type::F32) => [DS_MAX_F32, FLAT_ATOMIC_MAX_F32, BUFFER_ATOMIC_MAX_F32, GLOBAL_ATOMIC_MAX_F32],
        (FMax | FMin, Type::F64) => [DS_MAX_F64, FLAT_ATOMIC_MAX_F64, BUFFER_ATOMIC_MAX_F64, GLOBAL_ATOMIC_MAX_F64],
        (USubCond, Type::I32) => {
            [DS_COND_SUB_U32, FLAT_ATOMIC_COND_SUB_U32, BUFFER_ATOMIC_COND_SUB_U32, GLOBAL_ATOMIC_COND_SUB_U32]
        }
        (USubSat, Type::I32) => {
            [DS_SUB_CLAMP_U32, FLAT_ATOMIC_SUB_CLAMP_U32, BUFFER_ATOMIC_CSUB_U32, GLOBAL_ATOMIC_CSUB_U32]
        }
        _ => return None,
    })
}

fn bits(ty: Type) -> u32 {
    match ty.element() {
        LOCAL | STACK => 32,
        element if element.is_pointer() => 64,
        _ => ty.element_bits() * ty.lanes(),
    }
}

impl Rules {
    pub(super) fn can_do_atomic(&self, node: &Node, pointer: Type, ty: Type) -> bool {
        use AtomicOp::*;
        let (access, width) = (node.access(), bits(ty));
        if pointer == STACK || !width.is_power_of_two() || width > 64 || u64::from(width) > 8 * access.align() {
            return false;
        }
        let op = match node.op {
            Op::Load | Op::Store => return true,
            Op::CmpXchg | Op::AtomicRmw(Xchg) => return width >= 32,
            Op::AtomicRmw(op) => op,
            _ => return false,
        };
        let column = [LOCAL, FLAT, FAT].iter().position(|&kind| kind == pointer).unwrap_or(3);
        let exists = match op {
            Add | Sub | And | Or | Xor | Max | Min | UMax | UMin | UIncWrap | UDecWrap => ty.is_int() && width >= 32,
            _ => optional_instructions(op, ty).is_some_and(|opcodes| self.gpu.supports(opcodes[column])),
        };
        exists && (pointer == LOCAL || op == Add || self.works_on_memory(op, ty, access))
    }

    fn works_on_memory(&self, op: AtomicOp, ty: Type, access: Access) -> bool {
        let is_near = access.contains(Access::NO_REMOTE_MEMORY);
        let has_coherence = self.gpu.has(Feature::FineGrainedAtomics);
        let is_reachable = access.contains(Access::NO_FINE_GRAINED_MEMORY)
            || has_coherence && access.scope() != Scope::System
            || is_near && (has_coherence || ty.is_int());
        let may_flush = access.contains(Access::IGNORE_DENORMAL_MODE) || self.denormals == Denormals::Flushed;
        let flushes = (op, ty) == (AtomicOp::FAdd, Type::F32) && !self.gpu.has(Feature::AtomicAddDenormals);
        is_reachable && (may_flush || !flushes)
    }
}

/// A flat atomic of 64 bits does nothing if its address is on the stack.
pub(super) fn needs_stack_check(node: &Node, pointer: Type, ty: Type) -> bool {
    matches!(node.op, Op::AtomicRmw(_) | Op::CmpXchg)
        && pointer == FLAT
        && bits(ty) == 64
        && !node.access().contains(Access::NOT_STACK)
}

pub(super) fn check_for_stack(b: &mut Builder, inst: &Inst) -> Option<Value> {
    needs_stack_check(inst, inst.source, b.ty(inst.args[1])).then_some(())?;
    let is_private = b.intrinsic(Intrinsic::AmdgcnIsPrivate, Type::I1, &inst.args[..1]);
    let on_stack = |b: &mut Builder| {
        let mut args = inst.args.clone();
        args[0] = b.cast(Op::AddrSpaceCast, args[0], STACK);
        Some(inst.redo(b, inst.ty, &args))
    };
    let elsewhere = Node::new(inst.op, inst.ty).with_access(inst.access() | Access::NOT_STACK);
    b.branch(is_private, on_stack, |b| Some(b.emit(elsewhere, &inst.args)))
}
