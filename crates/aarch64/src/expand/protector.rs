//! The stack protector: a guard word above the stack objects, checked before the function is left.
//!
//! Which functions get one follows LLVM's `StackProtector.cpp`:
//!
//! | Attribute | Guards a function that has |
//! |---|---|
//! | `ssp` | a large array of bytes, alone or in a struct, or an `alloca` of a large or unknown count |
//! | `sspstrong` | any array, or an object whose address is taken |
//! | `sspreq` | anything |
//!
//! The frame orders the objects by [`ProtectorLayer`](crate::function_info::ProtectorLayer).

use planish_ir::{
    Access, ArrayKind, Block, Function, FunctionFlags, IntPredicate, Intrinsic, Module, Node, Op, TailCall, Type, Value,
};

use super::control::{RESUME, end_with_call, insert};
use super::{Libcalls, POINTER};
use crate::subtarget::Subtarget;

pub fn protect_stack(subtarget: &Subtarget, libcalls: &Libcalls, func: &mut Function) {
    let flags = subtarget.attributes.flags | func.inherited.flags;
    let is_strong = flags.intersects(FunctionFlags::STACK_PROTECT_STRONG | FunctionFlags::STACK_PROTECT_ALWAYS);
    if flags.contains(FunctionFlags::NAKED) || !is_strong && !flags.contains(FunctionFlags::STACK_PROTECT) {
        return;
    }
    mark_taken_addresses(subtarget.module, func);
    let is_at_risk = |node: &Node| match node.access().array_kind() {
        ArrayKind::Buffer => true,
        ArrayKind::Large | ArrayKind::Small => is_strong,
        ArrayKind::None => is_strong && node.access().contains(Access::ADDRESS_TAKEN),
    };
    let nodes = func.blocks.values().flat_map(|block| &block.insts).map(|&inst| &func[inst]);
    if flags.contains(FunctionFlags::STACK_PROTECT_ALWAYS) || nodes.filter(|it| it.op == Op::Alloca).any(is_at_risk) {
        add_guard(subtarget.module, libcalls, func);
    }
}

/// The object that a pointer is a constant distance into, and that distance.
fn place(func: &Function, pointer: Value) -> Option<(Value, u64)> {
    let node = &func[pointer];
    let (base, offset) = if node.op == Op::PtrAdd { (node.arg(0), func[node.arg(1)].bits()?) } else { (pointer, 0) };
    (func[base].op == Op::Alloca).then_some((base, offset))
}

fn mark_taken_addresses(module: &Module, func: &mut Function) {
    let mut taken = Vec::new();
    for &inst in func.blocks.values().flat_map(|block| &block.insts).filter(|&&inst| place(func, inst).is_none()) {
        let node = &func[inst];
        for (index, &arg) in func.args(inst).iter().enumerate() {
            let Some((object, offset)) = place(func, arg) else { continue };
            let moved = match (node.op, index) {
                (Op::Load, 0) => Some(node.ty),
                (Op::Store | Op::AtomicRmw(_) | Op::CmpXchg, 0) => Some(func[node.arg(1)].ty),
                _ => None,
            };
            let end = moved.and_then(|ty| offset.checked_add(module.layout.store_size(ty)));
            taken.extend(end.is_none_or(|end| Some(end) > func[func[object].arg(0)].bits()).then_some(object));
        }
    }
    for object in taken {
        func[object] = func[object].with_access(func[object].access() | Access::ADDRESS_TAKEN);
    }
}

/// Where a block leaves the function for code that may use the saved registers: by returning, or by throwing.
fn exit_point(module: &Module, libcalls: &Libcalls, func: &Function, block: Block) -> Option<usize> {
    let insts = &func.blocks[block].insts;
    let leaves = |call: Value| {
        module.call_flags(func, call) & (FunctionFlags::NO_RETURN | FunctionFlags::NO_UNWIND)
            == FunctionFlags::NO_RETURN
            || func.calls[func[call].data as usize].tail == TailCall::Required
            || libcalls.name(func, func.args(call)[0]) == Some(RESUME)
    };
    insts.iter().position(|&inst| func[inst].op == Op::Return || func[inst].op == Op::Call && leaves(inst))
}

fn add_guard(module: &Module, libcalls: &Libcalls, func: &mut Function) {
    let (word, read_guard) = (Access::VOLATILE.with_align(8), Node::new(Op::Intrinsic(Intrinsic::Stackguard), POINTER));
    let size = func.constant(Type::I64, 8);
    let slot = func.add(Node::new(Op::Alloca, POINTER).with_access(Access::empty().with_align(8)), &[size]);
    let guard = func.add(read_guard, &[]);
    let store = func.add(Node::new(Op::Intrinsic(Intrinsic::Stackprotector), Type::VOID), &[guard, slot]);
    func.blocks[Block::ENTRY].insts.splice(..0, [slot, guard, store]);

    let (blocks, failure) = (func.blocks.keys(), func.add_block());
    let (end, callee) =
        (func.add(Node::new(Op::Unreachable, Type::VOID), &[]), libcalls.callee(func, "__stack_chk_fail"));
    func.blocks[failure].insts.push(end);
    end_with_call(module, func, failure, &[callee]);
    for block in blocks {
        let Some(index) = exit_point(module, libcalls, func, block) else { continue };
        let rest = func.split_block(block, index);
        func.add_jump(block, rest);
        func.add_edge(block, failure);
        let expected = insert(func, block, read_guard, &[]);
        let found = insert(func, block, Node::new(Op::Load, POINTER).with_access(word), &[slot]);
        let is_intact = insert(func, block, Node::new(Op::ICmp(IntPredicate::Eq), Type::I1), &[expected, found]);
        func.redefine(func.terminator(block), Op::Branch, &[is_intact]);
    }
}
