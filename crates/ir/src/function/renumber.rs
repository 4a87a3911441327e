//! Gives blocks and values new numbers, and drops those that are left out.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap};

use super::{Block, Function};
use crate::{Node, Value};

impl Function {
    /// Numbers the blocks as `order` lists them, and drops the others, none of which may be joined to a listed one.
    pub fn reorder_blocks(&mut self, order: &[Block]) {
        // Nothing can jump to the address of a dropped block, so any label will do for it.
        let mut numbers = vec![Block::ENTRY; self.blocks.len()];
        for (number, block) in order.iter().enumerate() {
            numbers[block.index()] = Block::new(number);
        }
        self.blocks = order.iter().map(|&block| std::mem::take(&mut self.blocks[block])).collect();
        let edges = self.blocks.values_mut().flat_map(|data| data.preds.iter_mut().chain(&mut data.succs));
        for block in edges.map(|edge| &mut edge.block).chain(&mut self.address_taken) {
            *block = numbers[block.index()];
        }
    }

    /// Lays the nodes out in the order of the blocks, each constant before its first user, so that a walk over the
    /// blocks reads memory in order. Any table that values index is void afterwards.
    pub fn reorder_values(&mut self) {
        let mut new = Numbering { nodes: PrimaryMap::new(), numbers: vec![None.into(); self.value_count()] };
        self.params().for_each(|param| new.add(self, param));
        self.blocks.values().flat_map(|block| &block.insts).for_each(|&inst| new.add(self, inst));

        self.nodes = new.nodes;
        let find = |old: Value| new.numbers[old.index()].expand();
        let number = |old: Value| find(old).expect("an operand is a leaf, or stands in a block");
        for value in self.nodes.keys() {
            self.args_mut(value).iter_mut().for_each(|arg| *arg = number(*arg));
        }
        for block in self.blocks.values_mut() {
            block.insts = block.insts.iter().copied().map(number).collect();
        }
        self.upper_bounds.retain_mut(|(value, _)| find(*value).map(|new| *value = new).is_some());
        self.index_constants();
    }
}

struct Numbering {
    nodes: PrimaryMap<Value, Node>,
    /// By old number.
    numbers: Vec<PackedOption<Value>>,
}

impl Numbering {
    /// It recurses only into a constant, which is no deeper than its type.
    fn add(&mut self, func: &Function, value: Value) {
        for &arg in func.args(value) {
            if self.numbers[arg.index()].is_none() && func[arg].op.is_leaf() {
                self.add(func, arg);
            }
        }
        self.numbers[value.index()] = self.nodes.push(func[value]).into();
    }
}
