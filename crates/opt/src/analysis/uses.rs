//! Where each value is defined, and how often it is used. The IR has no use lists, so this takes one walk.

use cranelift_entity::EntityRef;
use planish_ir::{Block, Function, Value};

#[derive(Clone, Copy)]
struct Entry {
    home: Block,
    count: u32,
    user: Value,
    last_block: Block,
}

#[derive(Default)]
pub struct Uses(Vec<Entry>);

impl Uses {
    pub(super) fn compute(&mut self, func: &Function) {
        self.0.clear();
        let unused = Entry { home: Block::ENTRY, count: 0, user: Value::new(0), last_block: Block::ENTRY };
        self.0.resize(func.value_count(), unused);
        let entries = &mut self.0[..];
        let note = |entry: &mut Entry, user: Value, block: Block| {
            (entry.count, entry.user, entry.last_block) = (entry.count + 1, user, block);
        };
        for (block, data) in func.blocks.iter() {
            let (phis, rest) = data.insts.split_at(func.phis(block).len());
            phis.iter().for_each(|phi| entries[phi.index()].home = block);
            for &inst in rest {
                entries[inst.index()].home = block;
                func.args(inst).iter().for_each(|arg| note(&mut entries[arg.index()], inst, block));
            }
            for edge in &data.succs {
                for &phi in func.phis(edge.block) {
                    note(&mut entries[func.args(phi)[edge.index as usize].index()], phi, block);
                }
            }
        }
    }

    /// The block that defines the value: for a parameter or a constant, the entry.
    #[inline]
    pub fn home(&self, value: Value) -> Block {
        self.0[value.index()].home
    }

    /// 0 for a value that was made after the count.
    #[inline]
    pub fn count(&self, value: Value) -> u32 {
        self.0.get(value.index()).map_or(0, |entry| entry.count)
    }

    #[inline]
    pub fn only_user(&self, value: Value) -> Option<Value> {
        (self.count(value) == 1).then(|| self.0[value.index()].user)
    }

    /// The highest-numbered block that uses the value. A phi uses its argument in the predecessor.
    #[inline]
    pub fn last_block(&self, value: Value) -> Block {
        self.0[value.index()].last_block
    }
}
