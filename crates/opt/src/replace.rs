//! Replaces values by others, all in one walk.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use planish_ir::{Block, Function, Value};

#[derive(Default)]
pub(crate) struct Replacements(SecondaryMap<Value, PackedOption<Value>>);

impl Replacements {
    /// `new` may be replaced in turn.
    pub fn insert(&mut self, old: Value, new: Value) {
        self.0[old] = new.into();
    }

    /// Drops the phis of a block with one predecessor.
    pub fn drop_phis(&mut self, func: &mut Function, block: Block) {
        for &phi in func.phis(block) {
            self.insert(phi, func.args(phi)[0]);
        }
        let count = func.phis(block).len();
        func.blocks[block].insts.drain(..count);
    }

    pub fn resolve(&mut self, mut value: Value) -> Value {
        while let Some(next) = self.0.get(value).and_then(|next| next.expand()) {
            // Halving the path keeps a long chain from being walked again and again.
            let further = self.0.get(next).and_then(|next| next.expand()).unwrap_or(next);
            self.0[value] = further.into();
            value = further;
        }
        value
    }

    pub fn apply(mut self, func: &mut Function) {
        if self.0.is_empty() {
            return;
        }
        for block in func.blocks.keys() {
            for index in 0..func.blocks[block].insts.len() {
                for arg in func.args_mut(func.blocks[block].insts[index]) {
                    *arg = self.resolve(*arg);
                }
            }
        }
    }
}
