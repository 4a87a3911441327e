//! The rewriting walk: simplification, value numbering, known bits and lowering, all at once.
//!
//! Ensures: every instruction was offered to the [`Lower`] hook and kept by it, and none is dead. Unreachable
//! blocks are gone; the other blocks and edges are unchanged.
//! Cost: one walk over the instructions in dominator order, and one search for the live ones.

mod dead;
mod emit;
mod infer;
mod number;
mod phi;

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use planish_ir::graph::Dominators;
use planish_ir::{Block, Error, Function, IdTable, Module, Node, Op, Position, Result, Type, Value};

pub use emit::Operand;
pub use phi::PhiPart;

use crate::kind::is_pure;
use crate::known::Fact;
use crate::{Facts, KnownBits, Target};

/// Replaces the instructions that a target lacks.
pub trait Lower {
    /// Sees every instruction that folding leaves, whether it was read or just emitted, so what it emits is lowered in
    /// turn. The arguments are final, except for a phi's. `None` keeps the instruction, with any change made in place;
    /// `Some` drops it and stands for its value (for a `void` one, any value will do). A terminator must be kept.
    /// Of a chain of `InsertValue` that it does not keep, it sees only the last, and must replace them all.
    fn lower(&self, b: &mut Builder, inst: Value) -> Result<Option<Value>>;

    /// Whether `lower` keeps this operation on this type (for a comparison, the type compared). The algebraic rules
    /// ask before they bring in an operation, so that they never undo an expansion.
    fn keeps(&self, op: Op, ty: Type) -> bool;
}

/// Lowers nothing.
impl Lower for () {
    fn lower(&self, _: &mut Builder, _: Value) -> Result<Option<Value>> {
        Ok(None)
    }

    fn keeps(&self, _: Op, _: Type) -> bool {
        true
    }
}

/// Rules emit instructions, to which rules apply. Past this depth none does, which bounds the stack.
const DEEPEST_RULE: u32 = 40;

#[derive(Clone, Copy)]
struct Info {
    /// What stands for the value.
    forward: Value,
    /// The block in which the walk met it.
    home: PackedOption<Block>,
    /// An estimate, which decides only what is worth doing.
    uses: u32,
    /// It is what a link of a chain inserts into.
    feeds_insert: bool,
    /// It is in its block's list.
    is_placed: bool,
    is_live: bool,
}

/// The walk's tables, kept between functions.
#[derive(Default)]
pub struct Rewriter {
    pub(crate) dominators: Dominators,
    pub(crate) facts: Facts,
    info: Vec<Info>,
    /// The latest instruction of each form. One that was lowered stays, and stands for its expansion.
    numbers: IdTable<Value>,
    derived: Vec<phi::Derived>,
    phis: Vec<Value>,
    body: Vec<Value>,
}

/// Emits instructions at the walk's place. Each method returns the value to use, which may be an old one.
pub struct Builder<'a> {
    pub func: &'a mut Function,
    pub module: &'a Module,
    pub(crate) target: &'a dyn Target,
    pub(crate) register_bits: u32,
    lower: &'a dyn Lower,
    tables: &'a mut Rewriter,
    pub(crate) block: Block,
    pub(crate) position: Position,
    /// There is no walk: see [`Rewriter::verbatim`].
    is_verbatim: bool,
    depth: u32,
    error: Option<Error>,
}

impl Rewriter {
    pub fn run(&mut self, module: &Module, target: &dyn Target, lower: &dyn Lower, func: &mut Function) -> Result<()> {
        crate::cfg::remove_unreachable(func, &mut self.dominators);
        self.info.clear();
        self.facts.0.clear();
        self.numbers.clear();
        self.numbers.reserve(func.value_count() / 2);
        let mut b = Builder { lower, is_verbatim: false, ..self.verbatim(module, target, func) };
        b.admit_new_values();
        b.apply_upper_bounds();
        b.count_uses();
        for index in 0..b.tables.dominators.preorder().len() {
            b.rewrite_block(b.tables.dominators.preorder()[index]);
        }
        b.finish_phis();
        b.admit_new_values();
        let result = b.error.map_or(Ok(()), Err);
        self.remove_dead(func);
        result
    }

    /// A builder that appends each instruction to a block, at first the entry, just as it is given.
    pub fn verbatim<'a>(
        &'a mut self,
        module: &'a Module,
        target: &'a dyn Target,
        func: &'a mut Function,
    ) -> Builder<'a> {
        Builder {
            func,
            module,
            target,
            register_bits: target.register_bits(),
            lower: &(),
            tables: self,
            block: Block::ENTRY,
            position: Position::NONE,
            is_verbatim: true,
            depth: 0,
            error: None,
        }
    }

    pub fn facts(&self) -> &Facts {
        &self.facts
    }
}

impl Builder<'_> {
    #[inline]
    pub(crate) fn fact(&self, value: Value) -> Fact {
        self.tables.facts.0.get(value.index()).copied().unwrap_or_else(|| self.leaf_fact(value))
    }

    #[inline]
    pub fn known_bits(&self, value: Value) -> KnownBits {
        self.fact(value).bits
    }

    /// How many of the top bits are known to equal the sign bit, itself included.
    #[inline]
    pub fn sign_bits(&self, value: Value) -> u32 {
        self.fact(value).sign_bits
    }

    /// Whether the instruction at hand seems to be the value's only user.
    #[inline]
    pub fn has_one_use(&self, value: Value) -> bool {
        self.tables.info.get(value.index()).is_none_or(|info| info.uses <= 1)
    }

    /// Whether the value is computed in the block at hand.
    pub(crate) fn is_made_here(&self, value: Value) -> bool {
        self.tables.info.get(value.index()).is_none_or(|info| info.home.expand() == Some(self.block))
    }

    #[inline]
    pub(crate) fn keeps(&self, op: Op, ty: Type) -> bool {
        self.lower.keeps(op, ty)
    }

    pub(crate) fn block(&self) -> Block {
        self.block
    }

    /// Emits any instruction but a phi or a terminator.
    pub fn emit(&mut self, node: Node, args: &[Value]) -> Value {
        let inst = self.func.add(node.at(self.position), args);
        if self.is_verbatim {
            self.func.blocks[self.block].insts.push(inst);
            return inst;
        }
        self.admit_new_values();
        for arg in args {
            self.tables.info[arg.index()].uses += 1;
        }
        self.depth += 1;
        let value = self.visit(inst);
        self.depth -= 1;
        value
    }

    /// Extends the tables to the nodes made since the last call.
    #[inline]
    fn admit_new_values(&mut self) {
        let new = self.tables.info.len()..self.func.value_count();
        if new.is_empty() {
            return;
        }
        let fresh = |forward| Info {
            forward,
            home: None.into(),
            uses: 0,
            feeds_insert: false,
            is_placed: false,
            is_live: false,
        };
        self.tables.info.extend(new.clone().map(Value::new).map(fresh));
        self.tables.facts.0.resize(new.end, Fact::NONE);
        for leaf in new.map(Value::new).filter(|&value| self.func[value].op.is_leaf()) {
            self.tables.facts.0[leaf.index()] = self.leaf_fact(leaf);
        }
    }

    fn count_uses(&mut self) {
        for &inst in self.func.blocks.values().flat_map(|block| &block.insts) {
            for arg in self.func.args(inst) {
                self.tables.info[arg.index()].uses += 1;
            }
            if self.is_link(inst) {
                self.tables.info[self.func[inst].arg(0).index()].feeds_insert = true;
            }
        }
    }

    /// Whether it is an insert that is rewritten together with the chain of inserts before it.
    #[inline]
    fn is_link(&self, inst: Value) -> bool {
        match self.func[inst].op {
            Op::InsertValue => !self.keeps(Op::InsertValue, self.ty(inst)),
            _ => self.as_insert(inst).is_some(),
        }
    }

    fn rewrite_block(&mut self, block: Block) {
        self.block = block;
        for index in 0..self.func.blocks[block].insts.len() {
            let inst = self.func.blocks[block].insts[index];
            self.position = self.func[inst].position;
            self.forward_args(inst);
            // The last insert of a chain builds the whole value.
            let info = self.tables.info[inst.index()];
            if !(info.feeds_insert && info.uses == 1 && self.is_link(inst)) {
                self.visit(inst);
            }
        }
        let insts = &mut self.func.blocks[block].insts;
        insts.clear();
        insts.append(&mut self.tables.phis);
        insts.append(&mut self.tables.body);
    }

    #[inline]
    fn forward_args(&mut self, inst: Value) {
        for arg in self.func.args_mut(inst) {
            *arg = self.tables.info.get(arg.index()).map_or(*arg, |info| info.forward);
        }
    }

    /// Lists the instruction, or finds what stands for it.
    fn visit(&mut self, inst: Value) -> Value {
        self.tables.info[inst.index()].home = self.block.into();
        let Some(value) = self.replacement(inst) else {
            let list = if self.func[inst].op == Op::Phi { &mut self.tables.phis } else { &mut self.tables.body };
            list.push(inst);
            self.tables.info[inst.index()].is_placed = true;
            return inst;
        };
        self.admit_new_values();
        let info = &mut self.tables.info;
        info[inst.index()].forward = value;
        info[value.index()].uses = info[value.index()].uses.saturating_add(info[inst.index()].uses).min(u32::MAX / 2);
        for arg in self.func.args(inst) {
            if let Some(info) = info.get_mut(arg.index()) {
                info.uses = info.uses.saturating_sub(1);
            }
        }
        value
    }

    fn replacement(&mut self, inst: Value) -> Option<Value> {
        let applies_rules = self.depth < DEEPEST_RULE;
        if applies_rules && let Some(value) = self.simplify(inst) {
            return Some(value);
        }
        if let Some(width) = self.width(self.ty(inst)) {
            let fact = self.infer(inst, width);
            self.tables.facts.0[inst.index()] = fact;
            if applies_rules && let Some(value) = self.simplify_by_fact(inst, fact, width) {
                return Some(value);
            }
        }
        let node = &self.func[inst];
        if (is_pure(node) || number::is_invariant_load(node))
            && let Some(value) = self.number(inst)
        {
            return Some(value);
        }
        self.lowered(inst)
    }

    fn lowered(&mut self, inst: Value) -> Option<Value> {
        let first_new = self.func.value_count();
        let value = self.lower.lower(self, inst).unwrap_or_else(|error| {
            self.error.get_or_insert(error);
            None
        })?;
        if value.index() >= first_new && matches!(self.func[inst].op, Op::UDiv | Op::URem) {
            self.inherit_bound(value, inst);
        }
        Some(value)
    }
}
