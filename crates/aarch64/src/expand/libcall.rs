//! Calls of the C library and of the compiler's runtime, which the module need not declare.
//!
//! Such a callee is an `Op::Metadata` with the type of a pointer, and its string is the routine's name.

use std::cell::RefCell;

use planish_ir::{
    AttributesId, CallInfo, Compound, Convention, Function, InlineAsm, Module, Node, Op, TailCall, Type, Value,
};
use planish_opt::Builder;
use planish_opt::expand::Values;

use super::{POINTER, Rules};

/// The routines that have been called.
#[derive(Default)]
pub struct Libcalls(RefCell<Vec<&'static str>>);

impl Libcalls {
    pub(super) fn callee(&self, func: &mut Function, name: &'static str) -> Value {
        let mut names = self.0.borrow_mut();
        if !names.contains(&name) {
            names.push(name);
        }
        func.strings.push(name.into());
        func.add(Node::new(Op::Metadata, POINTER).with_data(func.strings.len() as u32 - 1), &[])
    }

    /// The routine that a callee stands for.
    pub fn name(&self, func: &Function, callee: Value) -> Option<&'static str> {
        let name = (func[callee].op == Op::Metadata).then(|| &*func.strings[func[callee].data as usize])?;
        self.0.borrow().iter().copied().find(|&known| known == name)
    }
}

/// The node of a plain C call. `args` start with the callee.
pub(super) fn call_node(module: &Module, func: &mut Function, result: Type, args: &[Value]) -> Node {
    let params = args[1..].iter().map(|&arg| func[arg].ty).collect();
    func.calls.push(CallInfo {
        signature: module.types.intern(Compound::Function { result, params, variadic: false }, &module.layout),
        convention: Convention::C,
        tail: TailCall::None,
        attributes: AttributesId::NONE,
        result: Default::default(),
        params: Default::default(),
    });
    Node::new(Op::Call, result).with_data(func.calls.len() as u32 - 1)
}

/// The callee that stands for a statement of inline assembly.
pub(super) fn statement(func: &mut Function, text: &[u8], constraints: &str) -> Value {
    func.asms.push(InlineAsm { text: text.into(), constraints: constraints.into(), has_side_effects: true });
    func.add(Node::new(Op::InlineAsm, POINTER).with_data(func.asms.len() as u32 - 1), &[])
}

pub(super) fn assembly(b: &mut Builder, text: &str, constraints: &str, result: Type, args: &[Value]) -> Value {
    let callee = statement(b.func, text.as_bytes(), constraints);
    call(b, callee, result, args)
}

fn call(b: &mut Builder, callee: Value, result: Type, args: &[Value]) -> Value {
    let args: Values = [callee].into_iter().chain(args.iter().copied()).collect();
    let node = call_node(b.module, b.func, result, &args);
    b.emit(node, &args)
}

impl Rules<'_> {
    pub(super) fn call(&self, b: &mut Builder, name: &'static str, result: Type, args: &[Value]) -> Value {
        let callee = self.libcalls.callee(b.func, name);
        call(b, callee, result, args)
    }
}
