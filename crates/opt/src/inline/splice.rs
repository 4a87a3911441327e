//! Copies a callee's body into its caller.

use cranelift_entity::EntityRef;
use planish_ir::debug::Inlined;
use planish_ir::{Access, Block, BlockData, CallInfo, Edge, Function, Intrinsic, Module, Node, Op, ParamFlags};
use planish_ir::{AliasTag, Position, TailCall, Type, Value};

use super::unwind::Handler;
use crate::Job;

/// Replaces the call at `index` by a copy of `callee`, and gives the numbers of the copied blocks. Stack objects go to
/// `objects`.
pub(super) fn splice(
    job: &Job,
    func: &mut Function,
    block: Block,
    index: usize,
    callee: &Function,
    objects: &mut Vec<Value>,
) -> std::ops::Range<usize> {
    let handler = Handler::take_from_invoke(func, block, index);
    let rest = func.split_block(block, index + 1);
    let call = func.blocks[block].insts.remove(index);
    let (first_object, tail) = (objects.len(), func.calls[func[call].data as usize].tail);
    let args = pass_arguments(job, func, block, call, objects);
    // Unless the call is a tail call itself, what it passes may be on this function's stack.
    let keeps_tails = matches!(tail, TailCall::Allowed | TailCall::Required) && objects.len() == first_object;
    let values = copy_values(job.module, func, callee, call, &args, keeps_tails);
    let first = func.blocks.len();
    let moved = |edge: &Edge| Edge { block: Block::new(first + edge.block.index()), ..*edge };
    let mut results = Vec::new();
    for data in callee.blocks.values() {
        let (stack, insts) = data
            .insts
            .iter()
            .map(|inst| values[inst.index()])
            .partition::<Vec<_>, _>(|&inst| func[inst].op == Op::Alloca);
        objects.extend(stack);
        let (preds, succs) = (data.preds.iter().map(moved).collect(), data.succs.iter().map(moved).collect());
        let copy =
            func.blocks.push(BlockData { insts, preds, succs, weights: data.weights.clone(), unroll: data.unroll });
        let end = func.terminator(copy);
        if func[end].op == Op::Return {
            results.extend(func.args(end));
            func.redefine(end, Op::Jump, &[]);
            func.add_edge(copy, rest);
        }
    }
    func.add_jump(block, Block::new(first));
    if func[call].ty != Type::VOID {
        func.redefine(call, Op::Phi, &results);
        func.blocks[rest].insts.insert(0, call);
    }
    if let Some(handler) = handler {
        handler.catch_from(job.module, func, first);
    }
    first..func.blocks.len()
}

/// The arguments of a call, with a copy made of each that is passed `byval`.
fn pass_arguments(job: &Job, func: &mut Function, block: Block, call: Value, objects: &mut Vec<Value>) -> Vec<Value> {
    let mut args = func.args(call)[1..].to_vec();
    let prototype = func[func.args(call)[0]].symbol().and_then(|symbol| job.module.prototype(symbol));
    for (arg, param) in args.iter_mut().zip(prototype.iter().flat_map(|prototype| &prototype.params)) {
        let Some(ty) = param.attributes.pointee.filter(|_| param.attributes.flags.contains(ParamFlags::BY_VALUE))
        else {
            continue;
        };
        let source_align = param.attributes.align.map_or(1, u64::from);
        let node =
            |op, ty, align| Node::new(op, ty).with_access(Access::empty().with_align(align)).at(func[call].position);
        let (object, copy) = (
            node(Op::Alloca, param.ty, source_align.max(job.module.align_of(ty))),
            node(Op::Intrinsic(Intrinsic::Memcpy), Type::VOID, source_align),
        );
        let (size, is_volatile) = (func.constant(Type::I64, job.module.size_of(ty)), func.constant(Type::I1, 0));
        let object = func.add(object, &[size]);
        let copy = func.add(copy, &[object, *arg, size, is_volatile]);
        func.blocks[block].insts.push(copy);
        *arg = *objects.push_mut(object);
    }
    args
}

/// Copies every node of `callee`, and gives the value that each became.
fn copy_values(
    module: &Module,
    func: &mut Function,
    callee: &Function,
    call: Value,
    args: &[Value],
    keeps_tails: bool,
) -> Vec<Value> {
    let call = func[call].position;
    // A library's instructions have no place of their own.
    let place = |original: Position| match original {
        Position::NONE => call,
        _ if module.has_debug_info => module.inlined.push(Inlined { original, call }),
        _ => original,
    };
    if func.type_root.is_none() {
        func.type_root.clone_from(&callee.type_root);
    }
    // Scopes hold within one call, and the callee has had the good of them.
    let keeps_types = func.type_root == callee.type_root;
    let tag =
        |AliasTag { types, .. }| AliasTag { types: if keeps_types { types } else { [0; 2] }, ..AliasTag::default() };
    let mut values = Vec::with_capacity(callee.value_count());
    for value in (0..callee.value_count()).map(Value::new) {
        let (node, data) = (callee[value], callee[value].data as usize);
        let data = match node.op {
            Op::Call | Op::Invoke | Op::CallBranch => {
                let info = callee.calls[data].clone();
                let loses_tail = info.tail == TailCall::Allowed && !keeps_tails;
                push(&mut func.calls, CallInfo { tail: if loses_tail { TailCall::None } else { info.tail }, ..info })
            }
            Op::InlineAsm => push(&mut func.asms, callee.asms[data].clone()),
            Op::Metadata => push(&mut func.strings, callee.strings[data].clone()),
            Op::Shuffle => func.add_shuffle_mask(callee.shuffle_mask(value)),
            _ => node.data,
        };
        values.push(match node.op {
            Op::Param => args[data as usize],
            // A constant's members are interned before it.
            op if op.is_constant() => {
                let members: Vec<Value> = callee.args(value).iter().map(|member| values[member.index()]).collect();
                func.intern(node, &members)
            }
            Op::Load | Op::Store => {
                func.add(node.with_alias_tag(tag(node.alias_tag())).at(place(node.position)), callee.args(value))
            }
            _ => func.add(node.with_data(data).at(place(node.position)), callee.args(value)),
        });
    }
    for &inst in callee.blocks.values().flat_map(|block| &block.insts) {
        func.args_mut(values[inst.index()]).iter_mut().for_each(|arg| *arg = values[arg.index()]);
    }
    let bounds = callee.upper_bounds.iter().filter(|&&(value, _)| !callee[value].op.is_leaf());
    func.upper_bounds.extend(bounds.map(|&(value, largest)| (values[value.index()], largest)));
    values
}

/// Gives the new item's index.
fn push<T>(list: &mut Vec<T>, item: T) -> u32 {
    list.push(item);
    list.len() as u32 - 1
}
