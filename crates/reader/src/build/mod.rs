//! Builds one function from instructions in source order, whatever their syntax.
//!
//! Values and labels may be used before they are defined. Blocks are numbered in the order of their definitions.
//! [`Builder::finish`] ties up the forward uses, and has the verifier check all that lowering did not need to.

pub mod attachment;
pub mod attributes;
mod call;
mod constant;
mod data;
pub mod hints;
mod memory;
pub mod module;
pub mod properties;
pub mod symbols;
mod types;

use std::sync::{Mutex, PoisonError};

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use planish_ir::{Block, Error, Function, Module, Node, Op, Position, Result, SymbolId, Type, Value, Verifier};

use crate::MAX_NESTING;
pub use call::Builtin;
pub use constant::{Mask, mask_lane};
pub use data::Data;

/// A block that may not be defined yet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Label(u32);
entity_impl!(Label);

struct LabelData {
    block: Option<Block>,
    first_use: Position,
    /// Its index in `Function::address_taken`.
    taken: Option<u32>,
}

/// The builder's memory, kept between the functions of one module.
#[derive(Default)]
pub struct Buffers {
    labels: PrimaryMap<Label, LabelData>,
    edges: Vec<(Block, Label)>,
    taken: Vec<Label>,
    /// The labels of all phis. Until the end, a phi's `data` says where its own start.
    incoming: Vec<Label>,
    /// For each block, the last phi that named it and the value that it gave.
    from_block: Vec<Option<(Value, Value)>>,
    /// For each placeholder, its node and the value that it turned out to be.
    forward: Vec<(Value, Option<Value>)>,
    /// Each instruction that uses one, and the first node made after that use.
    forward_users: Vec<(Position, usize)>,
    /// The instructions of the current block.
    insts: Vec<Value>,
    /// The instructions that constant expressions became.
    hoisted: Vec<Value>,
    lanes: Vec<Value>,
    types: types::Cache,
    verifier: Verifier,
    hints: hints::Hints,
}

/// The memory for reading one body: the builder's, and a syntax's own.
#[derive(Default)]
pub struct Workspace<Scratch> {
    pub buffers: Buffers,
    pub scratch: Scratch,
}

/// The idle ones: at most one for each thread that has read a body.
pub struct Pool<Scratch>(pub Mutex<Vec<Workspace<Scratch>>>);

impl<Scratch: Default> Pool<Scratch> {
    pub fn with<T>(&self, work: impl FnOnce(&mut Workspace<Scratch>) -> T) -> T {
        let idle = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut workspace = idle().pop().unwrap_or_default();
        let result = work(&mut workspace);
        idle().push(workspace);
        result
    }
}

pub struct Builder<'a> {
    pub module: &'a Module,
    pub func: &'a mut Function,
    /// Where the current instruction starts.
    pub position: Position,
    pub block: Block,
    /// The size from which an array is large, if the function may get a stack protector.
    large_array_bytes: Option<u64>,
    buffers: &'a mut Buffers,
}

impl<'a> Builder<'a> {
    pub fn new(module: &'a Module, func: &'a mut Function, buffers: &'a mut Buffers) -> Self {
        let (position, block) = (Position::NONE, Block::ENTRY);
        let mut builder = Builder { module, func, position, block, large_array_bytes: None, buffers };
        builder.clear();
        builder
    }

    pub fn clear(&mut self) {
        self.func.clear();
        let buffers = &mut *self.buffers;
        buffers.labels.clear();
        buffers.edges.clear();
        buffers.taken.clear();
        buffers.incoming.clear();
        buffers.from_block.clear();
        buffers.forward.clear();
        buffers.forward_users.clear();
        buffers.insts.clear();
        buffers.hoisted.clear();
        buffers.hints.clear();
    }

    #[cold]
    pub fn error<T>(&self, message: impl Into<String>) -> Result<T> {
        Err(Error::new(self.position, message))
    }

    #[cold]
    pub fn unsupported<T>(&self, what: impl std::fmt::Display) -> Result<T> {
        Err(Error::unsupported(self.position, what))
    }

    #[inline]
    pub fn type_of(&self, value: Value) -> Type {
        self.func[value].ty
    }

    pub fn param(&mut self, ty: Type) -> Value {
        let index = self.func.value_count() as u32;
        self.func.add(Node::new(Op::Param, ty).with_data(index).at(self.position), &[])
    }

    /// Appends an instruction to the current block.
    #[inline(always)]
    pub fn emit(&mut self, node: Node, args: &[Value]) -> Value {
        let inst = self.func.add(node.at(self.position), args);
        self.buffers.insts.push(inst);
        inst
    }

    /// Notes the largest value that an integer can have.
    #[inline]
    pub fn bound(&mut self, value: Value, largest: Option<u64>) {
        if let Some(largest) = largest
            && let Node { op, ty, .. } = self.func[value]
            && !op.is_constant()
            && ty.is_int()
            && !ty.is_vector()
        {
            self.func.upper_bounds.push((value, largest));
        }
    }

    /// Moves what `build` emits to the start of the function. Its operands must be constants, or hoisted too.
    pub fn hoist(&mut self, build: impl FnOnce(&mut Self) -> Result<Value>) -> Result<Value> {
        let start = self.buffers.insts.len();
        let value = build(self);
        self.buffers.hoisted.extend(self.buffers.insts.drain(start..));
        value
    }

    /// Whether a value is the current instruction itself, and not an operand that it came down to.
    pub fn is_current(&self, value: Value) -> bool {
        self.buffers.insts.last() == Some(&value) && self.func[value].position == self.position
    }
}

/// Forward uses. A placeholder is an `Undef` outside the table of constants; its `data` is its index plus one.
impl Builder<'_> {
    pub fn placeholder(&mut self, ty: Type, first_use: Position) -> Value {
        let node = Node::new(Op::Undef, ty).with_data(self.buffers.forward.len() as u32 + 1).at(first_use);
        let value = self.func.add(node, &[]);
        self.buffers.forward.push((value, None));
        value
    }

    /// Every use of one must be told here.
    pub fn use_placeholder(&mut self, placeholder: Value, wanted: Type, at: Position) -> Result<Value> {
        if self.buffers.forward_users.last().is_none_or(|&(user, _)| user != self.position) {
            self.buffers.forward_users.push((self.position, self.func.value_count()));
        }
        self.expect_type(placeholder, wanted, at).map(|()| placeholder)
    }

    #[inline]
    pub fn is_placeholder(&self, value: Value) -> bool {
        matches!(self.func[value], Node { op: Op::Undef, data: 1.., .. })
    }

    pub fn resolve(&mut self, placeholder: Value, value: Value) -> Result<()> {
        let Node { ty, data, position, .. } = self.func[placeholder];
        self.buffers.forward[data as usize - 1].1 = Some(value);
        self.expect_type(value, ty, position)
    }

    #[inline]
    pub fn expect_type(&self, value: Value, wanted: Type, position: Position) -> Result<()> {
        if self.type_of(value) == wanted {
            Ok(())
        } else {
            Err(wrong_type(self.module, self.type_of(value), wanted, position))
        }
    }

    fn replace_placeholders(&mut self) -> Result<()> {
        let forward = &self.buffers.forward;
        if let Some(&(undefined, _)) = forward.iter().find(|(_, value)| value.is_none()) {
            return Err(Error::new(self.func[undefined].position, "this value is never defined"));
        }
        for &(user, first) in &self.buffers.forward_users {
            for inst in (first..self.func.value_count()).map(Value::new) {
                if !self.func[inst].op.is_leaf() && self.func[inst].position != user {
                    break;
                }
                for index in 0..self.func.args(inst).len() {
                    if let Node { op: Op::Undef, data: number @ 1.., .. } = self.func[self.func.args(inst)[index]] {
                        self.func.args_mut(inst)[index] = forward[number as usize - 1].1.unwrap_or(inst);
                    }
                }
            }
        }
        Ok(())
    }
}

/// Blocks.
impl Builder<'_> {
    pub fn label(&mut self, first_use: Position) -> Label {
        self.buffers.labels.push(LabelData { block: None, first_use, taken: None })
    }

    pub fn start_block(&mut self, label: Label) -> Result<()> {
        self.block = self.func.add_block();
        match self.buffers.labels[label].block.replace(self.block) {
            Some(_) => self.error("this label is defined twice"),
            None => Ok(()),
        }
    }

    pub fn end_block(&mut self) {
        self.func.blocks[self.block].insts.extend_from_slice(&self.buffers.insts);
        self.buffers.insts.clear();
    }

    /// Gives the current block its next successor.
    pub fn add_successor(&mut self, label: Label) {
        self.buffers.edges.push((self.block, label));
    }

    /// The index in `Function::address_taken` that the label's block will have.
    pub fn take_address(&mut self, label: Label) -> u32 {
        *self.buffers.labels[label].taken.get_or_insert_with(|| {
            self.buffers.taken.push(label);
            self.buffers.taken.len() as u32 - 1
        })
    }

    /// Notes where the next value of the next phi comes from.
    pub fn add_incoming(&mut self, label: Label) {
        self.buffers.incoming.push(label);
    }

    pub fn phi(&mut self, node: Node, values: &[Value]) -> Value {
        self.emit(node.with_data((self.buffers.incoming.len() - values.len()) as u32), values)
    }

    pub fn finish(&mut self, symbol: SymbolId) -> Result<()> {
        self.replace_placeholders()?;
        let Buffers { labels, edges, taken, hoisted, .. } = &*self.buffers;
        if let Some(undefined) = labels.values().find(|label| label.block.is_none()) {
            return Err(Error::new(undefined.first_use, "this label is never defined"));
        }
        let block_of = |label: Label| labels[label].block.unwrap_or(Block::ENTRY);
        edges.iter().for_each(|&(from, to)| self.func.add_edge(from, block_of(to)));
        self.func.address_taken.extend(taken.iter().map(|&label| block_of(label)));
        if !hoisted.is_empty() {
            self.func.blocks[Block::ENTRY].insts.splice(..0, hoisted.iter().copied());
        }
        self.buffers.hints.finish(self.func);
        // The syntaxes find them in different orders.
        self.func.upper_bounds.sort_unstable();
        self.buffers.from_block.resize(self.func.blocks.len(), None);
        for block in self.func.blocks.keys() {
            let data = &mut self.func.blocks[block];
            if data.weights.len() != data.succs.len() {
                data.weights.clear();
            }
            for index in 0..self.func.phis(block).len() {
                self.order_phi(block, self.func.blocks[block].insts[index])?;
            }
        }
        if self.module.types.deepest() > MAX_NESTING {
            let mut nodes = (0..self.func.value_count()).map(|index| &self.func[Value::new(index)]);
            nodes.try_for_each(|node| self.check_depth(node.ty, self.module.symbols[symbol].position))?;
        }
        self.buffers.verifier.check(self.module, symbol, self.func)
    }

    /// Puts a phi's values in the order of its block's predecessors.
    fn order_phi(&mut self, block: Block, phi: Value) -> Result<()> {
        self.position = self.func[phi].position;
        let first = std::mem::take(&mut self.func[phi].data) as usize;
        let (values, preds) = (self.func.args(phi).len(), self.func.blocks[block].preds.len());
        if values != preds {
            return self.error(format!("this phi needs one value for each edge into its block: {preds}, not {values}"));
        }
        let Buffers { labels, incoming, from_block, .. } = &mut *self.buffers;
        if let [one, other] = self.func.blocks[block].preds[..]
            && one.block != other.block
        {
            let named = [first, first + 1].map(|index| labels[incoming[index]].block);
            if named == [Some(other.block), Some(one.block)] {
                self.func.args_mut(phi).swap(0, 1);
                return Ok(());
            } else if named == [Some(one.block), Some(other.block)] {
                return Ok(());
            }
        }
        for (&value, &label) in self.func.args(phi).iter().zip(&incoming[first..]) {
            let before = from_block[labels[label].block.unwrap_or(Block::ENTRY).index()].replace((phi, value));
            // Each spelling of a constant expression is an instruction of its own.
            let is_hoisted = |value: Value| self.func[value].position == self.position;
            if before.is_some_and(|(user, other)| user == phi && other != value && !is_hoisted(value)) {
                return self.error("this phi has two different values for one block");
            }
        }
        for index in 0..preds {
            match self.buffers.from_block[self.func.blocks[block].preds[index].block.index()] {
                Some((user, value)) if user == phi => self.func.args_mut(phi)[index] = value,
                _ => return self.error("this phi has no value for one of its block's predecessors"),
            }
        }
        Ok(())
    }
}

#[cold]
pub fn wrong_type(module: &Module, found: Type, wanted: Type, position: Position) -> Error {
    let (found, wanted) = (module.type_name(found), module.type_name(wanted));
    Error::new(position, format!("this value has type {found}, but is used as {wanted}"))
}
