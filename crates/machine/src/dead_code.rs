//! Removes instructions, pairs of copies and block parameters whose results nothing needs, cycles of them included.
//!
//! Needs: SSA in every bank.
//! Cost: one backward walk. Only what a back edge brings to life afterwards is looked at twice.

use cranelift_entity::EntityRef;

use crate::function::retain_pairs;
use crate::{Block, Effects, Function, Inst, Isa, Operand, refill};

/// What is known of a register.
#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Unseen,
    Needed,
    /// The walk has passed its definition, and found no need for it so far.
    Passed(u32),
}

#[derive(Clone, Copy)]
enum Definition {
    Param(Block, u32),
    Inst(Block, u32),
    /// One pair of a copy, by its source.
    Copy(Operand),
}

#[derive(Default)]
pub struct DeadCode {
    registers: Vec<State>,
    passed: Vec<Definition>,
    /// Definitions that were passed and then turned out to be needed.
    work: Vec<Definition>,
    /// For each instruction, from `first_inst` of its block on.
    kept: Vec<bool>,
    first_inst: Vec<u32>,
    /// Whether a block may have anything to remove.
    doubtful: Vec<bool>,
}

impl DeadCode {
    pub fn remove<I: Isa>(&mut self, func: &mut Function<I>, effects: impl Fn(&Function<I>, &Inst<I>) -> Effects) {
        refill(&mut self.registers, func.registers.len(), State::Unseen);
        refill(&mut self.first_inst, func.blocks.len(), 0);
        refill(&mut self.doubtful, func.blocks.len(), false);
        self.passed.clear();
        self.kept.clear();
        for block in func.blocks.keys().rev() {
            self.walk(func, block, &effects);
        }
        while let Some(definition) = self.work.pop() {
            match definition {
                Definition::Param(block, index) => self.need_arguments(func, block, index as usize),
                Definition::Inst(block, index) => self.revive(func, block, index as usize, &effects),
                Definition::Copy(source) => self.need(source),
            }
        }
        for block in func.blocks.keys() {
            if self.doubtful[block.index()] {
                self.sweep(func, block);
            }
        }
    }

    fn walk<I: Isa>(&mut self, func: &Function<I>, block: Block, effects: impl Fn(&Function<I>, &Inst<I>) -> Effects) {
        let (data, first, passed_before) = (&func.blocks[block], self.kept.len(), self.passed.len());
        self.first_inst[block.index()] = first as u32;
        self.kept.resize(first + data.insts.len(), true);
        let terminator = data.has_terminator().then(|| data.insts.len() - 1);
        let mut wanted = 0;
        for (index, inst) in data.insts.iter().enumerate().rev() {
            let (defs, uses) = (func.defs(inst), func.uses(inst));
            if inst.opcode == I::COPY {
                for (&def, &source) in defs.iter().zip(uses) {
                    if self.is_dead(def) { self.pass(def, Definition::Copy(source)) } else { self.need(source) }
                }
                continue;
            }
            let Effects { pinned, reads, writes } = effects(func, inst);
            let is_root = pinned || inst.memory.writes != 0 || terminator == Some(index);
            if is_root || writes & wanted != 0 || defs.iter().any(|&def| def.vreg().is_some() && !self.is_dead(def)) {
                wanted = wanted & !writes | reads;
                uses.iter().for_each(|&operand| self.need(operand));
            } else {
                (self.kept[first + index], self.doubtful[block.index()]) = (false, true);
                defs.iter().for_each(|&def| self.pass(def, Definition::Inst(block, index as u32)));
            }
        }
        for (index, &param) in data.params.iter().enumerate() {
            if self.is_dead(param) {
                self.pass(param, Definition::Param(block, index as u32));
            } else {
                self.need_arguments(func, block, index);
            }
        }
        self.doubtful[block.index()] |= self.passed.len() > passed_before;
    }

    /// Whether nothing reads a result. It holds from `remove` until the function changes.
    #[inline]
    pub fn is_dead(&self, def: Operand) -> bool {
        def.vreg().is_some() && self.registers[def.index()] != State::Needed
    }

    fn pass(&mut self, def: Operand, definition: Definition) {
        if def.vreg().is_some() {
            self.registers[def.index()] = State::Passed(self.passed.len() as u32);
            self.passed.push(definition);
        }
    }

    #[inline]
    fn need(&mut self, operand: Operand) {
        if operand.vreg().is_some()
            && let State::Passed(index) = std::mem::replace(&mut self.registers[operand.index()], State::Needed)
        {
            self.work.push(self.passed[index as usize]);
        }
    }

    fn need_arguments<I: Isa>(&mut self, func: &Function<I>, block: Block, index: usize) {
        func.blocks[block].preds.iter().for_each(|&pred| self.need(func.blocks[pred].args[index]));
    }

    /// Keeps an instruction after all, with those before it that write the unallocated registers that it reads.
    fn revive<I: Isa>(
        &mut self,
        func: &Function<I>,
        block: Block,
        index: usize,
        effects: impl Fn(&Function<I>, &Inst<I>) -> Effects,
    ) {
        let (first, mut wanted) = (self.first_inst[block.index()] as usize, 0);
        for (at, inst) in func.blocks[block].insts[..=index].iter().enumerate().rev() {
            let Effects { reads, writes, .. } = effects(func, inst);
            if at == index || writes & wanted != 0 {
                wanted &= !writes;
                if !std::mem::replace(&mut self.kept[first + at], true) {
                    wanted |= reads;
                    func.uses(inst).iter().for_each(|&operand| self.need(operand));
                }
            }
            if wanted == 0 {
                break;
            }
        }
    }

    fn sweep<I: Isa>(&self, func: &mut Function<I>, block: Block) {
        let mut kept = self.kept[self.first_inst[block.index()] as usize..].iter();
        func.blocks[block].insts.retain_mut(|inst| {
            kept.next() == Some(&true)
                && (inst.opcode != I::COPY || retain_pairs(inst, &mut func.operands, |def, _| !self.is_dead(def)))
        });
        func.retain_params(block, |param| !self.is_dead(param));
    }
}
