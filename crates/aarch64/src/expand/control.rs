//! Changes to the graph: exceptions, computed `goto`, and returns for tail calls.

use planish_ir::{Block, Compound, Function, IntPredicate, Module, Node, Op, TailCall, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::libcall::{call_node, statement};
use super::{Libcalls, POINTER};
use crate::assembly::constraint::{self, FIRST_LABEL, Role};

pub(super) const RESUME: &str = "_Unwind_Resume";

/// Adds an instruction before a block's terminator.
pub(super) fn insert(func: &mut Function, block: Block, node: Node, args: &[Value]) -> Value {
    let inst = func.add(node.at(func[func.terminator(block)].position), args);
    func.insert_before_terminator(block, inst);
    inst
}

/// Ends a block with a call that does not return.
pub(super) fn end_with_call(module: &Module, func: &mut Function, block: Block, args: &[Value]) {
    let call = call_node(module, func, Type::VOID, args);
    insert(func, block, call, args);
    func.redefine(func.terminator(block), Op::Unreachable, &[]);
}

/// Leaves no `Resume` or `CallBranch`, at most one `IndirectBranch`, and no `Invoke` but as [`split_invoke`] makes
/// them, each with a landing pad of its own.
pub(super) fn prepare(module: &Module, libcalls: &Libcalls, func: &mut Function) {
    let (mut marker, mut has_indirect_branch) = (None, false);
    func.blocks.keys().for_each(|block| func.separate_landing_pads(block));
    for block in func.blocks.keys() {
        let last = func.terminator(block);
        match func[last].op {
            Op::Invoke => split_invoke(module, func, block, &mut marker),
            Op::CallBranch => split_assembly_branch(module, func, block),
            Op::Resume => {
                let mut exception = func[last].arg(0);
                if let Some((ty, _)) = module.types.member(func[exception].ty, 0, &module.layout) {
                    exception = insert(func, block, Node::new(Op::ExtractValue, ty), &[exception]);
                }
                let callee = libcalls.callee(func, RESUME);
                end_with_call(module, func, block, &[callee, exception]);
            }
            Op::IndirectBranch => {
                drop_repeated_edges(func, block);
                if func.blocks[block].succs.is_empty() {
                    func.redefine(last, Op::Unreachable, &[]);
                } else if std::mem::replace(&mut has_indirect_branch, true) {
                    branch_by_comparing(func, block);
                }
            }
            _ => {}
        }
    }
}

/// Makes an invoke a plain call, whose result can be expanded, and an invoke of nothing, which stands for the last
/// call of its block.
fn split_invoke(module: &Module, func: &mut Function, block: Block, marker: &mut Option<(Node, Value)>) {
    let call = func.terminator(block);
    let info = func[call].data as usize;
    func[call].op = Op::Call;
    func.calls[info].tail = TailCall::Forbidden;
    let (node, nothing) = *marker.get_or_insert_with(|| {
        let nothing = func.poison(POINTER);
        let mut node = call_node(module, func, Type::VOID, &[nothing]);
        node.op = Op::Invoke;
        (node, nothing)
    });
    let last = func.add(node.at(func[call].position), &[nothing]);
    func.blocks[block].insts.push(last);
    if func[func.args(call)[0]].op == Op::InlineAsm {
        func.remove_edge(block, 1);
        func.redefine(last, Op::Jump, &[]);
    }
}

/// Makes an `asm goto` a statement with one more result, which says by which label it was left, and a switch on that.
fn split_assembly_branch(module: &Module, func: &mut Function, block: Block) {
    let (old, ways) = (func.terminator(block), func.blocks[block].succs.len());
    let (node, mut args) = (func[old], func.args(old).to_vec());
    let Some(asm) = func.asms.get(func[args[0]].data as usize).filter(|_| func[args[0]].op == Op::InlineAsm) else {
        return;
    };
    let operand = constraint::parse(&asm.constraints).filter(|it| it.role != Role::Clobber).count();
    let end = FIRST_LABEL + ways;
    let exit_point = |way| format!("\n{}: mov ${{{operand}:w}}, #{way}\nb {end}f", FIRST_LABEL + way - 1);
    let text = [&asm.text, ((0..ways).map(exit_point).collect::<String>() + &format!("\n{end}:")).as_bytes()].concat();
    args[0] = statement(func, &text, &format!("{},=r", asm.constraints));

    let fields: Box<[Type]> = [node.ty, Type::I32].into_iter().filter(|&ty| ty != Type::VOID).collect();
    let last = fields.len() as u32 - 1;
    let call =
        call_node(module, func, module.types.intern(Compound::Struct { fields, packed: false }, &module.layout), &args);
    let call = insert(func, block, call, &args);
    let mut cases = vec![insert(func, block, Node::new(Op::ExtractValue, Type::I32).with_data(last), &[call])];
    cases.extend((1..ways).map(|way| func.constant(Type::I32, way as u64)));
    if node.ty == Type::VOID {
        return func.redefine(old, Op::Switch, &cases);
    }
    func.redefine(old, Op::ExtractValue, &[call]);
    let switch = func.add(Node::new(Op::Switch, Type::VOID).at(node.position), &cases);
    func.blocks[block].insts.push(switch);
}

fn drop_repeated_edges(func: &mut Function, block: Block) {
    let mut seen = FxHashSet::default();
    for successor in (0..func.blocks[block].succs.len()).rev() {
        if !seen.insert(func.blocks[block].succs[successor].block) {
            func.remove_edge(block, successor);
        }
    }
}

/// A label can stand on only one edge into its block, so any other indirect branch finds its edge by comparing.
fn branch_by_comparing(func: &mut Function, block: Block) {
    let labels: FxHashMap<Block, u32> = func.address_taken.iter().copied().zip(0..).collect();
    let (last, mut cases) = (func.terminator(block), vec![func.constant(Type::I32, 0)]);
    let address = func[last].arg(0);
    for successor in 1..func.blocks[block].succs.len() {
        let case = func.constant(Type::I32, successor as u64);
        if let Some(&label) = labels.get(&func.blocks[block].succs[successor].block) {
            let label = func.intern(Node::new(Op::BlockAddress, func[address].ty).with_data(label), &[]);
            let is_it = insert(func, block, Node::new(Op::ICmp(IntPredicate::Eq), Type::I1), &[address, label]);
            cases[0] = insert(func, block, Node::new(Op::Select, Type::I32), &[is_it, case, cases[0]]);
        }
        cases.push(case);
    }
    func.redefine(last, Op::Switch, &cases);
}

/// Gives a `Return` of its own to each tail call that only jumps to one.
pub fn duplicate_returns(func: &mut Function) {
    if !func.calls.iter().any(|call| call.tail == TailCall::Allowed) {
        return;
    }
    for block in func.blocks.keys() {
        let (&[.., call, jump], &[edge]) = (&func.blocks[block].insts[..], &func.blocks[block].succs[..]) else {
            continue;
        };
        let is_tail_call = func[call].op == Op::Call && func.calls[func[call].data as usize].tail == TailCall::Allowed;
        if !is_tail_call || func[jump].op != Op::Jump {
            continue;
        }
        match func.blocks[edge.block].insts[..] {
            [last] if func[last].op == Op::Return && func.args(last).is_empty() => {
                func.redefine(jump, Op::Return, &[]);
            }
            [phi, last]
                if (func[phi].op, func[last].op) == (Op::Phi, Op::Return)
                    && func.args(last) == [phi]
                    && func.args(phi)[edge.index as usize] == call =>
            {
                func.redefine(jump, Op::Return, &[call]);
            }
            _ => continue,
        }
        func.remove_edge(block, 0);
    }
}
