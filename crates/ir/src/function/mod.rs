//! A function body: nodes, and the blocks that order them.
//!
//! There are no use lists. A pass counts uses in one walk, replaces values through a forwarding table, and writes a
//! fresh instruction list for each block that it changes. A node that no block lists is dead.

mod blocks;
mod constants;
mod renumber;

use std::ops::{Index, IndexMut};

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use smallvec::SmallVec;

use crate::node::{INLINE_ARGS, POOLED};
use crate::{Convention, FunctionFlags, IdTable, Node, Op, ParamAttributes, SymbolId, Type, Value};

/// A bound on the memory that all passes together take for each node of a function.
const BYTES_FOR_NODE: usize = 4096;
const BYTES_FOR_ARGUMENT: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "b");

impl Block {
    /// The first block of every function. It has no predecessor.
    pub const ENTRY: Block = Block(0);
}

/// The far end of an edge: a block, and the edge's index in that block's opposite list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    pub block: Block,
    pub index: u32,
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// Phis first, the terminator last.
    pub insts: Vec<Value>,
    /// Two blocks may be joined by several edges.
    pub preds: SmallVec<[Edge; 2]>,
    pub succs: SmallVec<[Edge; 2]>,
    /// The `!prof` weight of each successor, or nothing.
    pub weights: SmallVec<[u32; 4]>,
    /// Of the loop that it heads.
    pub unroll: Unroll,
}

/// What `!llvm.loop` asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unroll {
    #[default]
    Unspecified,
    Disable,
    /// In full if the trip count is known, and else in part.
    Enable,
    /// In full, or not at all.
    Full,
    Count(u16),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TailCall {
    #[default]
    None,
    Allowed,
    Required,
    Forbidden,
}

#[derive(Clone, Debug)]
pub struct CallInfo {
    /// A function type.
    pub signature: Type,
    pub convention: Convention,
    pub tail: TailCall,
    /// An index into `Module::attributes`.
    pub attributes: crate::AttributesId,
    pub result: ParamAttributes,
    /// Only the arguments that have attributes, by index.
    pub params: SmallVec<[(u32, ParamAttributes); 1]>,
}

impl CallInfo {
    pub fn attributes_of(&self, argument: usize) -> ParamAttributes {
        let found = self.params.binary_search_by_key(&(argument as u32), |&(index, _)| index);
        found.map_or_else(|_| ParamAttributes::default(), |found| self.params[found].1)
    }
}

#[derive(Clone, Debug)]
pub struct InlineAsm {
    pub text: Box<[u8]>,
    pub constraints: Box<str>,
    pub has_side_effects: bool,
}

#[derive(Clone, Default)]
pub struct Function {
    /// The first nodes are the parameters, in order.
    nodes: PrimaryMap<Value, Node>,
    pool: Vec<Value>,
    constants: IdTable<Value>,
    masks: Vec<u32>,
    pub blocks: PrimaryMap<Block, BlockData>,
    /// Emptied instruction lists of earlier bodies.
    spare_lists: Vec<Vec<Value>>,
    pub calls: Vec<CallInfo>,
    pub asms: Vec<InlineAsm>,
    pub strings: Vec<Box<str>>,
    /// The blocks whose address is taken, here or in a global's initialiser.
    pub address_taken: Vec<Block>,
    /// Integers that `range` or `!range` bounds, with their largest unsigned value.
    pub upper_bounds: Vec<(Value, u64)>,
    /// The name of the TBAA root below which the types in its [`AliasTag`](crate::AliasTag)s lie.
    pub type_root: Option<SmallVec<[u8; 24]>>,
    pub inherited: Inherited,
}

/// What a function takes on from the callees that were inlined into it.
#[derive(Clone, Copy, Default)]
pub struct Inherited {
    pub personality: Option<SymbolId>,
    pub flags: FunctionFlags,
}

impl Function {
    /// The lane of a shuffle mask whose value does not matter.
    pub const POISON_LANE: u32 = u32::MAX;

    /// Empties the function and keeps its memory.
    pub fn clear(&mut self) {
        self.nodes.clear();
        self.pool.clear();
        self.constants.clear();
        self.masks.clear();
        self.spare_lists.extend(self.blocks.values_mut().map(|block| std::mem::take(&mut block.insts)));
        self.blocks.clear();
        self.calls.clear();
        self.asms.clear();
        self.strings.clear();
        self.address_taken.clear();
        self.upper_bounds.clear();
        self.type_root = None;
        self.inherited = Inherited::default();
    }

    /// One more than the largest value's index, dead nodes included.
    #[inline]
    pub fn value_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn params(&self) -> impl Iterator<Item = Value> {
        self.nodes.iter().take_while(|(_, node)| node.op == Op::Param).map(|(value, _)| value)
    }

    /// Makes a node. The caller puts it in a block.
    #[inline(always)]
    pub fn add(&mut self, node: Node, args: &[Value]) -> Value {
        planish_headroom::require_for_entries(self.nodes.len(), BYTES_FOR_NODE);
        if args.len() <= INLINE_ARGS {
            let slots = std::array::from_fn(|index| args.get(index).copied().unwrap_or(node.slots[index]));
            return self.nodes.push(Node { arity: args.len() as u8, slots, ..node });
        }
        self.add_pooled(node, args)
    }

    #[inline(never)]
    fn add_pooled(&mut self, node: Node, args: &[Value]) -> Value {
        let value = self.nodes.push(Node { arity: 0, ..node });
        self.set_args(value, args);
        value
    }

    #[inline]
    pub fn set_args(&mut self, value: Value, args: &[Value]) {
        let node = &mut self.nodes[value];
        if args.len() <= INLINE_ARGS {
            node.arity = args.len() as u8;
            node.slots = std::array::from_fn(|index| args.get(index).copied().unwrap_or(node.slots[index]));
        } else {
            node.arity = POOLED;
            node.slots[..2].copy_from_slice(&[Value::new(self.pool.len()), Value::new(args.len())]);
            planish_headroom::require_as_it_grows(self.pool.len(), self.pool.len() + args.len(), BYTES_FOR_ARGUMENT);
            self.pool.extend_from_slice(args);
        }
    }

    /// Adds a last argument. Doing so to one node many times in a row takes constant time for each.
    pub fn push_arg(&mut self, value: Value, arg: Value) {
        let node = &mut self.nodes[value];
        if node.arity == POOLED && node.slots[0].index() + node.slots[1].index() == self.pool.len() {
            node.slots[1] = Value::new(node.slots[1].index() + 1);
            return self.pool.push(arg);
        }
        let args: SmallVec<[Value; 8]> = self.args(value).iter().copied().chain([arg]).collect();
        self.set_args(value, &args);
    }

    #[inline]
    pub fn args(&self, value: Value) -> &[Value] {
        let node = &self.nodes[value];
        match usize::from(node.arity) {
            arity @ ..=INLINE_ARGS => &node.slots[..arity],
            _ => &self.pool[node.slots[0].index()..][..node.slots[1].index()],
        }
    }

    #[inline]
    pub fn args_mut(&mut self, value: Value) -> &mut [Value] {
        let node = &mut self.nodes[value];
        match usize::from(node.arity) {
            arity @ ..=INLINE_ARGS => &mut node.slots[..arity],
            _ => &mut self.pool[node.slots[0].index()..][..node.slots[1].index()],
        }
    }

    /// What a call of an image intrinsic does, and its arguments as LLVM has them.
    pub fn image(&self, call: Value) -> Option<(crate::Image, &[Value])> {
        let (&name, args) = self.args(call).split_last()?;
        let image = crate::Image::from_bits(self[name].bits()? as u32)?;
        (self[call].op == Op::Intrinsic(image.intrinsic())).then_some((image, args))
    }

    /// Stores a mask and returns the `data` of a `Shuffle` that uses it.
    pub fn add_shuffle_mask(&mut self, lanes: &[u32]) -> u32 {
        self.masks.extend_from_slice(lanes);
        (self.masks.len() - lanes.len()) as u32
    }

    pub fn shuffle_mask(&self, shuffle: Value) -> &[u32] {
        let node = &self.nodes[shuffle];
        &self.masks[node.data as usize..][..node.ty.lanes() as usize]
    }
}

impl Index<Value> for Function {
    type Output = Node;

    #[inline]
    fn index(&self, value: Value) -> &Node {
        &self.nodes[value]
    }
}

impl IndexMut<Value> for Function {
    #[inline]
    fn index_mut(&mut self, value: Value) -> &mut Node {
        &mut self.nodes[value]
    }
}
