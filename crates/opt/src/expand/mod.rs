//! Expansion: rewrites every type and operation that a target lacks in terms of those that it has.
//!
//! Each rule takes one step, at any type, and what it emits is expanded in turn. A value of a missing type is an
//! [`Op::Parts`] of smaller ones, which its users look through. An operation that needs a loop or a branch is deferred
//! until the walk is over; the graph then grows, and a second walk expands the new blocks.
//!
//! Ensures: no `Switch` but a [`JUMP_TABLE`]; only types that [`Legality::holds`], and flat structs of them as results read by
//! `ExtractValue`; only operations that the target keeps; constant lane indices; `i32` exponents; no `i1` in memory.
//! Cost: the rewriting walk, and one more for a function that gains blocks.

mod atomic;
mod bits;
mod call;
mod convert;
mod divide;
mod float;
mod flow;
mod integer;
mod memory;
mod parts;
mod shorthands;
mod switch;
mod vector;
mod wide;
mod widen;
mod words;

use std::cell::Cell;
use std::ops::Deref;

use planish_ir::{Access, Error, Function, Intrinsic, Node, Op, Ordering, Result, Type, Value};
use smallvec::SmallVec;

pub use call::Pieces;
pub use divide::{divide_lanes, divide_magnitudes, remainder};
pub use switch::JUMP_TABLE;
pub use vector::reduced_operation;

use crate::{Builder, Lower};

pub type Values = SmallVec<[Value; 8]>;

/// The widest integer that may be computed with. A product takes time and code quadratic in this.
const MAX_INT_BITS: u32 = 8192;

/// What to do with an operation on types that the target holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Keep,
    /// Compute it in this wider scalar type.
    Widen(Type),
    /// Compute it so many lanes at a time.
    Split(u32),
    /// Rewrite it as other operations, by the target's rule if it has one.
    Expand,
}

/// What a rule did with an instruction.
#[derive(Clone, Copy)]
pub enum Step {
    /// It stays, with any change made in place.
    Keep,
    Replace(Value),
    /// It needs blocks of its own, and stays until the walk is over.
    Defer,
}

/// What a target's selector takes, and the expansions that only this target has.
pub trait Legality {
    /// Whether the type fits in registers. Odd integers, `i128`, structs and arrays never do.
    fn holds(&self, ty: Type) -> bool;

    /// `source` is the type of the first operand. For a store, `ty` is the type stored.
    fn action(&self, op: Op, ty: Type, source: Type) -> Action;

    /// Whether the target has an instruction for this atomic access to a `ty` through a `pointer`.
    fn has_atomic(&self, node: &Node, pointer: Type, ty: Type) -> bool;

    /// Whether no other thread can reach what such a pointer names.
    fn is_private(&self, pointer: Type) -> bool;

    /// The pointer type in which two different ones can be compared, or `None` if they never overlap.
    fn common_pointer(&self, first: Type, second: Type) -> Option<Type>;

    /// The parts of a pointer type that the target does not hold.
    fn pointer_parts(&self, pointer: Type) -> &[Type];

    /// Whether the selector takes a [`JUMP_TABLE`].
    fn has_jump_tables(&self) -> bool {
        false
    }

    /// Whether the target's own rules compute with `fp128`.
    fn has_fp128(&self) -> bool {
        false
    }

    /// The target's own rules. They see what has to be expanded, and what involves a type that it does not hold.
    fn expand(&self, b: &mut Builder, inst: &Inst) -> Result<Option<Step>>;

    /// The target's own rules for what was deferred. They may use [`Builder::branch`] and [`Builder::repeat`].
    fn grow(&self, b: &mut Builder, inst: &Inst) -> Option<Value>;
}

/// A copy of an instruction, to read while the function changes.
pub struct Inst {
    pub value: Value,
    pub node: Node,
    pub args: SmallVec<[Value; 4]>,
    /// The type of the first operand, or else of the result.
    pub source: Type,
}

impl Deref for Inst {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.node
    }
}

impl Inst {
    fn read(func: &Function, value: Value) -> Inst {
        let (node, args) = (func[value], SmallVec::from_slice(func.args(value)));
        Inst { value, node, source: args.first().map_or(node.ty, |&arg| func[arg].ty), args }
    }

    pub fn intrinsic(&self) -> Option<Intrinsic> {
        if let Op::Intrinsic(intrinsic) = self.op { Some(intrinsic) } else { None }
    }

    /// Emits the same operation with another type and other operands.
    pub fn redo(&self, b: &mut Builder, ty: Type, args: &[Value]) -> Value {
        b.emit(Node::new(self.op, ty).with_flags(self.flags).with_data(self.data), args)
    }

    /// The error that refuses this instruction.
    #[cold]
    pub fn refusal(&self, b: &Builder) -> Error {
        let types = self.args.iter().map(|&arg| b.ty(arg)).chain([self.ty]).filter(|&ty| ty != Type::VOID);
        let mut names: Vec<String> = types.map(|ty| b.module.type_name(ty).to_string()).collect();
        names.dedup();
        let name = self.intrinsic().map_or_else(|| self.op.mnemonic().into(), |known| format!("llvm.{}", known.name()));
        Error::unsupported(self.position, format!("`{name}` with {}", names.join(" and ")))
    }
}

/// Simplifies and expands a function.
pub fn run(b: &mut Builder, legality: &impl Legality) -> Result<()> {
    switch::to_branches(b, legality.has_jump_tables());
    let expander = Expander { legality, has_deferred: Cell::new(false) };
    loop {
        b.rewrite(&expander)?;
        if !expander.has_deferred.take() || !flow::grow(b, legality) {
            return Ok(());
        }
    }
}

struct Expander<'a, L> {
    legality: &'a L,
    has_deferred: Cell<bool>,
}

impl<L: Legality> Lower for Expander<'_, L> {
    fn lower(&self, b: &mut Builder, inst: Value) -> Result<Option<Value>> {
        let action = action(b, self.legality, inst);
        if action == Some(Action::Keep) {
            return Ok(None);
        }
        match step(b, self.legality, &Inst::read(b.func, inst), action)? {
            Step::Replace(value) => return Ok(Some(value)),
            Step::Defer => self.has_deferred.set(true),
            Step::Keep => {}
        }
        Ok(None)
    }

    fn keeps(&self, op: Op, ty: Type) -> bool {
        keeps(self.legality, op, ty)
    }
}

fn keeps(legality: &(impl Legality + ?Sized), op: Op, ty: Type) -> bool {
    legality.holds(ty) && legality.action(op, ty, ty) == Action::Keep
}

/// `None` if the instruction involves a type that the target does not hold.
#[inline]
fn action(b: &Builder, legality: &impl Legality, inst: Value) -> Option<Action> {
    let (func, node) = (&*b.func, &b.func[inst]);
    let args = if node.op == Op::Phi { &[] } else { func.args(inst) };
    if !legality.holds(node.ty) || args.iter().any(|&arg| !legality.holds(func[arg].ty)) {
        return None;
    }
    let source = args.first().map_or(node.ty, |&arg| func[arg].ty);
    let in_memory = |ty| ty != Type::I1 && (!node.access().is_atomic() || legality.has_atomic(node, source, ty));
    let is_plain = match node.op {
        Op::Load => in_memory(node.ty),
        Op::Store | Op::AtomicRmw(_) => in_memory(func[args[1]].ty),
        Op::ExtractElement | Op::InsertElement => vector::constant_lane(func, args).is_some(),
        Op::PtrToInt | Op::IntToPtr => b.bit_size(source) == b.bit_size(node.ty),
        Op::Intrinsic(Intrinsic::Ldexp) => func[args[1]].ty.element() == Type::I32,
        _ => true,
    };
    let ty = if node.op == Op::Store { func[args[1]].ty } else { node.ty };
    Some(if is_plain { legality.action(node.op, ty, source) } else { Action::Expand })
}

#[inline(never)]
fn step(b: &mut Builder, legality: &dyn Legality, inst: &Inst, action: Option<Action>) -> Result<Step> {
    let value = match action {
        Some(Action::Widen(ty)) if ty.is_float() => Some(float::widen(b, inst, ty)),
        Some(Action::Widen(ty)) => widen::integer(b, inst, ty),
        Some(Action::Split(lanes)) => Some(vector::split(b, inst, lanes)),
        _ => divide::by_what_is_known(b, inst),
    };
    if let Some(value) = value {
        return Ok(Step::Replace(value));
    }
    if let Some(step) = legality.expand(b, inst)? {
        return Ok(step);
    }
    if let Some(step) = shared_rule(b, legality, inst, action.is_some())? {
        return Ok(step);
    }
    Err(inst.refusal(b))
}

fn shared_rule(b: &mut Builder, legality: &dyn Legality, inst: &Inst, is_held: bool) -> Result<Option<Step>> {
    if let Some(step) = atomic::expand(b, legality, inst).or_else(|| memory::expand(b, inst)) {
        return Ok(Some(step));
    }
    if let Some(step) = parts::expand(b, legality, inst, is_held)? {
        return Ok(Some(step));
    }
    if let Some(value) = vector::expand(b, legality, inst).or_else(|| hint(b, inst)) {
        return Ok(Some(Step::Replace(value)));
    }
    if inst.op == Op::UDiv && wide::is_wide(inst.ty) && inst.ty.element_bits().is_multiple_of(64) {
        return Ok(Some(Step::Defer));
    }
    let value = wide::expand(b, inst).or_else(|| widen::odd_integer(b, inst));
    let value = value.or_else(|| integer::expand(b, legality, inst)).or_else(|| divide::expand(b, inst));
    Ok(value.or_else(|| convert::expand(b, inst)).or_else(|| float::expand(b, legality, inst)).map(Step::Replace))
}

/// The hints that simplification leaves.
fn hint(b: &mut Builder, inst: &Inst) -> Option<Value> {
    use Intrinsic::*;
    Some(match inst.intrinsic()? {
        ExperimentalConvergenceAnchor | ExperimentalConvergenceEntry | ExperimentalConvergenceLoop => b.poison(inst.ty),
        SignalIfUnordered => b.poison(inst.ty),
        AllowRuntimeCheck | AllowUbsanCheck => b.constant(Type::I1, 1),
        IsConstant => b.constant(Type::I1, matches!(b.func[inst.args[0]].op, Op::Const | Op::WideConst).into()),
        Objectsize => b.constant(inst.ty, if b.is_zero(inst.args[1]) { u64::MAX } else { 0 }),
        _ => return None,
    })
}

/// The same access, with no other thread in mind.
pub fn not_atomic(access: Access) -> Access {
    access.with_ordering(Ordering::NotAtomic).with_failure_ordering(Ordering::NotAtomic)
}

fn extension(signed: bool) -> Op {
    if signed { Op::SExt } else { Op::ZExt }
}
