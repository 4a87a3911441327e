//! Sinks instructions towards their users. One backward walk finds where each value is used, and a [`Goal`] says how far
//! it goes. Users come before what they use, so a whole chain follows its last link.

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use planish_ir::{Block, Function, Op, Value};

use crate::kind::is_pure;

/// What an instruction is sunk for.
pub(super) trait Goal {
    /// A block that serves users in both of two others. The entry keeps the value where it is.
    fn join(&self, first: Block, second: Block) -> Block;

    /// Where an instruction of `home` goes, given a block that serves its users. It sees every instruction that stays alive.
    fn place(&mut self, func: &Function, inst: Value, home: Block, users: Block) -> Block;

    /// Sees each instruction that stays and feeds a phi, with the rest of its block.
    fn reorder(&self, _func: &Function, _insts: &mut [Value]) {}
}

#[derive(Default)]
pub(crate) struct Sinker {
    users: Vec<PackedOption<Block>>,
    feeds_phi: Vec<bool>,
    sunk: Vec<(Block, Value)>,
}

impl Sinker {
    /// In `order`, a block follows its dominators.
    pub(super) fn run(&mut self, func: &mut Function, order: &[Block], mut goal: impl Goal) {
        self.users.clear();
        self.users.resize(func.value_count(), None.into());
        self.feeds_phi.clear();
        self.feeds_phi.resize(func.value_count(), false);
        for &block in order.iter().rev() {
            for edge in &func.blocks[block].succs {
                for &phi in func.phis(edge.block) {
                    let arg = func.args(phi)[edge.index as usize];
                    self.note_use(&goal, arg, block);
                    self.feeds_phi[arg.index()] = true;
                }
            }
            if !is_empty_edge(func, block) {
                self.sink_from(func, block, &mut goal);
            }
        }
        self.sunk.reverse();
        self.sunk.sort_by_key(|&(block, _)| block);
        for group in self.sunk.chunk_by(|x, y| x.0 == y.0) {
            let insts = &func.blocks[group[0].0].insts;
            let start = insts.iter().take_while(|&&inst| matches!(func[inst].op, Op::Phi | Op::LandingPad)).count();
            func.blocks[group[0].0].insts.splice(start..start, group.iter().map(|&(_, inst)| inst));
        }
        self.sunk.clear();
    }

    fn sink_from(&mut self, func: &mut Function, block: Block, goal: &mut impl Goal) {
        let mut insts = std::mem::take(&mut func.blocks[block].insts);
        let mut first_kept = insts.len();
        for index in (0..insts.len()).rev() {
            let inst = insts[index];
            let place = match self.users[inst.index()].expand() {
                None if is_pure(&func[inst]) => continue,
                None | Some(Block::ENTRY) => goal.place(func, inst, block, block),
                Some(users) => goal.place(func, inst, block, users),
            };
            if place == block {
                first_kept -= 1;
                insts[first_kept] = inst;
                if self.feeds_phi[inst.index()] {
                    goal.reorder(func, &mut insts[first_kept..]);
                }
            } else {
                self.sunk.push((place, inst));
            }
            if func[inst].op != Op::Phi {
                func.args(inst).iter().for_each(|&arg| self.note_use(goal, arg, place));
            }
        }
        insts.drain(..first_kept);
        func.blocks[block].insts = insts;
    }

    #[inline]
    fn note_use(&mut self, goal: &impl Goal, value: Value, block: Block) {
        let users = &mut self.users[value.index()];
        *users = match users.expand() {
            Some(Block::ENTRY) => return,
            Some(other) if other != block => goal.join(block, other).into(),
            _ => block.into(),
        };
    }
}

/// Whether the block holds only a jump. It then costs nothing, and with code it would cost a jump or a mask.
pub(super) fn is_empty_edge(func: &Function, block: Block) -> bool {
    func.blocks[block].insts.len() == 1 && func.blocks[block].succs.len() == 1
}
