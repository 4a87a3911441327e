//! The rewriting walk: simplification, value numbering, known bits and lowering, all at once.
//!
//! Ensures: every instruction was offered to the [`Lower`] hook and kept by it, and none is dead. Unreachable
//! blocks are gone; the other blocks and edges are unchanged.
//! Cost: one walk over the instructions in dominator order, and one search for the live ones.

mod conditions;
mod dead;
mod emit;
mod infer;
mod number;
mod phi;

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use planish_ir::{Block, Error, Function, IdTable, Module, Node, Op, Position, Result, Type, Value};

pub use emit::Operand;
pub use phi::PhiPart;

use crate::analysis::known::Fact;
use crate::kind::{Rank, is_pure};
use crate::{Analyses, Facts, KnownBits, Target};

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

    /// Whether the function is on its way to a selector. Logic then stops poison, so no walk may answer no afterwards.
    fn is_lowering(&self) -> bool {
        true
    }
}

/// Lowers nothing, and keeps to LLVM's rules for poison.
impl Lower for () {
    fn is_lowering(&self) -> bool {
        false
    }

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
    /// It is in its block's list.
    is_placed: bool,
    is_live: bool,
    rank: Rank,
}

/// The walk's tables, kept between functions.
#[derive(Default)]
pub struct Tables {
    info: Vec<Info>,
    /// The latest instruction of each form. One that was lowered stays, and stands for its expansion.
    numbers: IdTable<Value>,
    derived: Vec<phi::Derived>,
    phis: Vec<Value>,
    body: Vec<Value>,
    conditions: conditions::Conditions,
    /// What the walk before found, for the values that come along back edges.
    earlier_facts: Facts,
    has_swapped_edges: bool,
}

/// Emits instructions. Each method returns the value to use, which in a walk may be an old one.
pub struct Builder<'a> {
    pub func: &'a mut Function,
    pub module: &'a Module,
    pub(crate) target: &'a dyn Target,
    pub(crate) analyses: &'a mut Analyses,
    pub(crate) register_bits: u32,
    /// `None` outside a walk, where each instruction is appended to the block just as it is given.
    lower: Option<&'a dyn Lower>,
    tables: &'a mut Tables,
    pub(crate) block: Block,
    pub(crate) position: Position,
    depth: u32,
    is_lowering: bool,
    pub(crate) is_regrouping: bool,
    /// Lanes have been ended or started within a block.
    pub(crate) has_changed_lanes: bool,
    error: Option<Error>,
}

impl<'a> Builder<'a> {
    /// It starts outside a walk, at the end of the entry.
    pub fn new(
        module: &'a Module,
        target: &'a dyn Target,
        func: &'a mut Function,
        analyses: &'a mut Analyses,
        tables: &'a mut Tables,
    ) -> Self {
        let (register_bits, block, position) = (target.register_bits(), Block::ENTRY, Position::NONE);
        Builder {
            func,
            module,
            target,
            analyses,
            register_bits,
            lower: None,
            tables,
            block,
            position,
            depth: 0,
            is_lowering: false,
            is_regrouping: false,
            has_changed_lanes: false,
            error: None,
        }
    }
}

impl Builder<'_> {
    /// Makes the walk.
    pub fn rewrite(&mut self, lower: &dyn Lower) -> Result<()> {
        self.analyses.values_changed();
        crate::cfg::remove_unreachable(self.func, self.analyses);
        std::mem::swap(&mut self.analyses.facts, &mut self.tables.earlier_facts);
        self.analyses.facts.0.clear();
        self.tables.info.clear();
        self.tables.numbers.clear();
        self.tables.numbers.reserve(self.func.value_count() / 2);
        let walker = Builder::new(self.module, self.target, self.func, self.analyses, self.tables);
        let mut b = Builder { lower: Some(lower), is_lowering: lower.is_lowering(), ..walker };
        b.admit_new_values();
        b.apply_upper_bounds();
        for index in 0..b.func.blocks.len() {
            b.rewrite_block(b.analyses.dominators(b.func).preorder()[index]);
        }
        b.leave_conditions(None);
        b.finish_phis();
        b.admit_new_values();
        b.tables.remove_dead(b.func);
        if std::mem::take(&mut b.tables.has_swapped_edges) {
            b.analyses.graph_changed();
        }
        b.analyses.values_changed();
        b.error.map_or(Ok(()), Err)
    }

    /// Outside a walk: runs a pass of the target's own, which may change the graph.
    pub fn edit(&mut self, pass: impl FnOnce(&mut Function)) {
        pass(self.func);
        self.analyses.graph_changed();
    }

    /// Exchanges the successors of the block at hand. The walk keeps its order, which is still one of dominance.
    pub(crate) fn swap_successors(&mut self) {
        self.func.swap_successors(self.block);
        self.tables.has_swapped_edges = true;
    }

    #[inline]
    pub(crate) fn fact(&self, value: Value) -> Fact {
        self.analyses.facts.0.get(value.index()).copied().unwrap_or_else(|| self.leaf_fact(value))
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
        self.lower.is_none_or(|lower| lower.keeps(op, ty))
    }

    #[inline]
    pub(crate) fn is_lowering(&self) -> bool {
        self.is_lowering
    }

    #[inline]
    pub(crate) fn noted_rank(&self, value: Value) -> Rank {
        self.tables.info[value.index()].rank
    }

    /// Emits any instruction but a phi or a terminator.
    pub fn emit(&mut self, node: Node, args: &[Value]) -> Value {
        let inst = self.func.add(node.at(self.position), args);
        if self.lower.is_none() {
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
        let uses = self.analyses.uses(self.func);
        let fresh = |value| Info {
            forward: value,
            home: None.into(),
            uses: uses.count(value),
            is_placed: false,
            is_live: false,
            rank: Rank::default(),
        };
        self.tables.info.extend(new.clone().map(Value::new).map(fresh));
        self.analyses.facts.0.resize(new.end, Fact::NONE);
        for leaf in new.map(Value::new).filter(|&value| self.func[value].op.is_leaf()) {
            self.analyses.facts.0[leaf.index()] = self.leaf_fact(leaf);
        }
    }

    /// Whether it is an insert that only the next link of its chain uses. The last link builds the whole value.
    #[inline]
    fn is_inner_link(&self, inst: Value) -> bool {
        let continues = |user: Value| self.is_link(user) && self.func[user].arg(0) == inst;
        self.is_link(inst) && self.analyses.uses(self.func).only_user(inst).is_some_and(continues)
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
        if !self.is_lowering() {
            self.enter_conditions();
        }
        for index in 0..self.func.blocks[block].insts.len() {
            let inst = self.func.blocks[block].insts[index];
            self.position = self.func[inst].position;
            self.forward_args(inst);
            if !self.is_inner_link(inst) {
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
        // A condition may have made a constant of what stands for an argument.
        if self.tables.conditions.any_holds() {
            for arg in self.func.args_mut(inst) {
                *arg = self.tables.info.get(arg.index()).map_or(*arg, |info| info.forward);
            }
        }
    }

    /// Lists the instruction, or finds what stands for it.
    fn visit(&mut self, inst: Value) -> Value {
        self.tables.info[inst.index()].home = self.block.into();
        let Some(value) = self.replacement(inst) else {
            let list = if self.func[inst].op == Op::Phi { &mut self.tables.phis } else { &mut self.tables.body };
            list.push(inst);
            self.tables.info[inst.index()].is_placed = true;
            if !self.is_lowering {
                self.tables.info[inst.index()].rank = self.infer_rank(inst);
            }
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
        if let Some(value) = self.decide_by_conditions(inst) {
            return Some(value);
        }
        if let Some(width) = self.width(self.ty(inst)) {
            let fact = self.infer(inst, width);
            self.analyses.facts.0[inst.index()] = fact;
            if applies_rules && let Some(value) = self.simplify_by_fact(inst, fact, width) {
                return Some(value);
            }
        }
        let node = &self.func[inst];
        if (is_pure(node) || number::is_invariant_load(node) || number::reads_lanes(node) && !self.has_changed_lanes)
            && let Some(value) = self.number(inst)
        {
            return Some(value);
        }
        self.lowered(inst)
    }

    fn lowered(&mut self, inst: Value) -> Option<Value> {
        let first_new = self.func.value_count();
        let value = self.lower?.lower(self, inst).unwrap_or_else(|error| {
            self.error.get_or_insert(error);
            None
        })?;
        if value.index() >= first_new && matches!(self.func[inst].op, Op::UDiv | Op::URem) {
            self.inherit_bound(value, inst);
        }
        Some(value)
    }
}
