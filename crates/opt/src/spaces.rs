//! Finds the address space that each generic pointer stays within, and computes it there.
//!
//! Ensures: no stack object is in the generic space. A pointer whose space was found is a cast of its twin in that
//! space, and the rewriting walk takes accesses through the cast.
//! Cost: a few walks over the instructions, if the function has a generic pointer to start from.

use cranelift_entity::EntityRef;
use planish_ir::{Block, Function, Node, Op, Type, Value};

use crate::{Analyses, Job};

/// Each round carries a conflict one loop further back. After this many, no phi is trusted.
const MOST_ROUNDS: u32 = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Space {
    /// Nothing speaks against any.
    Any,
    One(Type),
    Generic,
}

impl Space {
    fn meet(self, other: Space) -> Space {
        match (self, other) {
            (Space::Any, space) | (space, Space::Any) => space,
            _ if self == other => self,
            _ => Space::Generic,
        }
    }
}

struct Inference<'a> {
    job: &'a Job<'a>,
    generic: Type,
    spaces: Vec<Space>,
    /// Each value in its own space; or itself, if it has none.
    twins: Vec<Value>,
}

/// The space of a generic pointer that is made from no other.
fn origin(job: &Job, func: &Function, value: Value) -> Option<Type> {
    let (node, layout) = (&func[value], &job.module.layout);
    let ty = match node.op {
        Op::Alloca => Type::pointer(layout.stack_address_space),
        _ if !job.optimize => return None,
        Op::AddrSpaceCast => func[node.arg(0)].ty,
        Op::Param | Op::Load => Type::pointer(job.target.assumed_space(func, value)?),
        _ => return None,
    };
    (ty != node.ty && layout.bits(ty) <= 64).then_some(ty)
}

pub(crate) fn is_needed(job: &Job, func: &Function) -> bool {
    let Some(generic) = job.target.generic_space().map(Type::pointer) else { return false };
    func.params().chain(func.insts()).any(|value| func[value].ty == generic && origin(job, func, value).is_some())
}

pub(crate) fn infer(job: &Job, func: &mut Function, analyses: &mut Analyses) {
    let Some(generic) = job.target.generic_space().map(Type::pointer) else { return };
    crate::cfg::remove_unreachable(func, analyses);
    let values = (0..func.value_count()).map(Value::new);
    let start = |value: Value| match func[value].op {
        _ if func[value].ty != generic => Space::Generic,
        Op::PtrAdd | Op::Phi | Op::Select | Op::Undef | Op::Poison => Space::Any,
        _ => origin(job, func, value).map_or(Space::Generic, Space::One),
    };
    let mut inference =
        Inference { job, generic, spaces: values.clone().map(start).collect(), twins: values.collect() };
    let insts = analyses.dominators(func).reverse_postorder().iter().flat_map(|&block| &func.blocks[block].insts);
    let pointers: Vec<Value> = insts.copied().filter(|&inst| func[inst].ty == generic).collect();
    if (0..MOST_ROUNDS).all(|_| inference.propagate(func, &pointers)) {
        let phis = pointers.iter().filter(|&&pointer| func[pointer].op == Op::Phi);
        phis.for_each(|phi| inference.spaces[phi.index()] = Space::Generic);
        inference.propagate(func, &pointers);
    }
    inference.rewrite(func, &pointers);
    analyses.values_changed();
}

impl Inference<'_> {
    /// Says whether anything changed.
    fn propagate(&mut self, func: &Function, pointers: &[Value]) -> bool {
        let mut has_changed = false;
        for &pointer in
            pointers.iter().filter(|&&pointer| matches!(func[pointer].op, Op::PtrAdd | Op::Phi | Op::Select))
        {
            let sources = func.args(pointer).iter().filter(|&&arg| func[arg].ty == self.generic);
            let space = sources.fold(self.spaces[pointer.index()], |space, arg| space.meet(self.spaces[arg.index()]));
            has_changed |= std::mem::replace(&mut self.spaces[pointer.index()], space) != space;
        }
        has_changed
    }

    fn space(&self, value: Value) -> Option<Type> {
        if let Some(&Space::One(ty)) = self.spaces.get(value.index()) { Some(ty) } else { None }
    }

    fn rewrite(&mut self, func: &mut Function, pointers: &[Value]) {
        let params: Vec<Value> = func.params().filter(|&param| self.space(param).is_some()).collect();
        for &pointer in params.iter().chain(pointers) {
            let (node, Some(ty)) = (func[pointer], self.space(pointer)) else { continue };
            self.twins[pointer.index()] = match node.op {
                Op::AddrSpaceCast => node.arg(0),
                Op::Param | Op::Load => func.add(Node::new(Op::AddrSpaceCast, ty).at(node.position), &[pointer]),
                _ => {
                    let twin = func.add(node, &[]);
                    func[twin].ty = ty;
                    twin
                }
            };
        }
        for block in func.blocks.keys() {
            let old = std::mem::take(&mut func.blocks[block].insts);
            let mut insts = Vec::with_capacity(old.len());
            insts.extend(params.iter().filter(|_| block == Block::ENTRY).map(|param| self.twins[param.index()]));
            old.into_iter().for_each(|inst| self.rewrite_inst(func, inst, &mut insts));
            func.blocks[block].insts = insts;
            crate::cfg::move_phis_first(func, block);
        }
    }

    fn rewrite_inst(&self, func: &mut Function, inst: Value, insts: &mut Vec<Value>) {
        let (node, twin) = (func[inst], self.twins[inst.index()]);
        match (node.op, self.space(inst)) {
            (Op::PtrAdd | Op::Phi | Op::Select | Op::Alloca, Some(ty)) => {
                let mut args = func.args(inst).to_vec();
                for arg in args.iter_mut().filter(|arg| self.spaces[arg.index()] != Space::Generic) {
                    *arg = if self.space(*arg).is_some() { self.twins[arg.index()] } else { func.poison(ty) };
                }
                let index_type = self.job.module.layout.index_type(ty);
                if node.op == Op::PtrAdd && func[args[1]].ty != index_type {
                    args[1] = *insts.push_mut(func.add(Node::new(Op::Trunc, index_type).at(node.position), &args[1..]));
                }
                func.set_args(twin, &args);
                func.redefine(inst, Op::AddrSpaceCast, &[twin]);
                insts.extend([twin, inst]);
                return;
            }
            (Op::ICmp(_), _) if self.space(node.arg(0)).is_some_and(|ty| self.space(node.arg(1)) == Some(ty)) => {
                func.args_mut(inst).iter_mut().for_each(|arg| *arg = self.twins[arg.index()]);
            }
            (Op::Load | Op::Store | Op::AtomicRmw(_) | Op::CmpXchg, _) => {
                func.args_mut(inst)[0] = self.twins[node.arg(0).index()];
            }
            _ => {}
        }
        insts.push(inst);
        insts.extend((node.op == Op::Load && twin != inst).then_some(twin));
    }
}
