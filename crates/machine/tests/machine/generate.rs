//! Random functions in SSA form: any graph, irreducible ones too, and every kind of constraint.

use planish_ir::graph::{Dominators, Loops};
use planish_machine::*;
use planish_testing::Rng;

use crate::toy::*;

/// Each instruction fits in this many units of a bank.
pub const FEWEST_UNITS: u16 = 12;

pub struct Generator {
    random: Rng,
    func: Function<Toy>,
    /// The values that reach the point of generation.
    values: Vec<Operand>,
    /// How far back a use may reach among them.
    reach: usize,
}

impl Generator {
    pub fn function(seed: u64) -> Function<Toy> {
        let mut this =
            Generator { random: Rng::with_seed(seed), func: Function::default(), values: Vec::new(), reach: 0 };
        this.reach = 4 << this.below(6);
        this.func.returns_twice = this.below(8) == 0;
        this.graph();
        let (mut dominators, mut loops) = (Dominators::default(), Loops::default());
        dominators.compute(&this.func);
        loops.compute(&this.func, &dominators);
        let mut reaching: Vec<Vec<Operand>> = Vec::new();
        for block in this.func.blocks.keys() {
            this.func.blocks[block].loop_depth = loops.depth(block);
            this.values = dominators.parent(block).map_or(Vec::new(), |up| reaching[up.as_u32() as usize].clone());
            this.fill(block);
            reaching.push(this.values.clone());
        }
        this.func
    }

    fn below(&mut self, end: usize) -> usize {
        self.random.usize(..end)
    }

    fn bank(&mut self) -> Bank {
        if self.below(4) == 0 { B } else { A }
    }

    /// A row of blocks, each followed by those that split its edges.
    fn graph(&mut self) {
        let count = 1 + self.below(9);
        let targets: Vec<Vec<usize>> = (1..count)
            .map(|next| {
                let others = [0, 1, 1, 1, 2][self.below(5)];
                std::iter::once(next).chain((0..others).map(|_| 1 + self.below(count - 1))).collect()
            })
            .chain([Vec::new()])
            .collect();
        let mut row = Vec::new();
        for targets in &targets {
            let params = if row.is_empty() { 0 } else { [0, 2, 6, 20][self.below(4)] };
            let params = (0..params).map(|_| self.new_value(None)).collect();
            row.push(self.func.blocks.push(BlockData { params, ..BlockData::default() }));
            (0..if targets.len() > 1 { targets.len() } else { 0 })
                .for_each(|_| _ = self.func.blocks.push(BlockData::default()));
        }
        for (&block, targets) in row.iter().zip(&targets) {
            for (split, &target) in (block.as_u32() + 1..).map(Block::from_u32).zip(targets) {
                if targets.len() > 1 {
                    self.func.add_edge(block, split);
                }
                self.func.add_edge(if targets.len() > 1 { split } else { block }, row[target]);
            }
        }
    }

    fn new_value(&mut self, bank: Option<Bank>) -> Operand {
        let bank = bank.unwrap_or_else(|| self.bank());
        let value = self.func.new_register(bank);
        self.func.registers[value.vreg().unwrap()].is_wide = self.below(16) == 0;
        self.func.registers[value.vreg().unwrap()].preferred = (self.below(12) == 0).then_some(FEWEST_UNITS as u8 - 2);
        value
    }

    fn fill(&mut self, block: Block) {
        self.values.extend(&self.func.blocks[block].params);
        if block == Block::ENTRY {
            let defs = [A, B].map(|bank| self.new_value(Some(bank)).fixed(1));
            self.emit(block, Op::Output(0), &defs, &[]);
        }
        let succs = self.func.blocks[block].succs.clone();
        (0..[0, 0, 3, 8, 25][self.below(5)]).for_each(|_| self.instruction(block));
        if let [succ] = succs[..] {
            let params = self.func.blocks[succ].params.clone();
            self.func.blocks[block].args = params.iter().map(|param| self.source(param.bank())).collect();
        } else {
            let bank = self.bank();
            let uses = self.used_tuple(bank, 2, OperandFlags::empty());
            let defs: Vec<_> = (0..self.below(8) / 7).map(|_| self.new_value(None)).collect();
            self.emit(block, Op::Output(1), &defs, &uses);
        }
    }

    fn emit(&mut self, block: Block, op: Op, defs: &[Operand], uses: &[Operand]) {
        let (kinds, object) = (1 + self.below(3) as u8, self.below(3) as u16);
        let [reads, writes] = [Op::Load, Op::Store].map(|access| if op == access { kinds } else { 0 });
        push(&mut self.func, block, op, defs, uses).memory = Memory { reads, writes, object };
        self.values.extend(defs.iter().map(|def| def.plain()));
    }

    /// Values that were defined one after another.
    fn run_of(&mut self, bank: Bank, len: usize) -> Vec<Operand> {
        let ours: Vec<_> = self.values.iter().copied().filter(|value| value.bank() == bank).collect();
        let first = ours.len() - 1 - self.below(self.reach.min(ours.len()));
        ours[first..].iter().copied().cycle().take(len).collect()
    }

    fn source(&mut self, bank: Bank) -> Operand {
        let any = self.bank();
        match self.below(8) {
            0 => Operand::immediate(self.random.u32(..)),
            1 => self.run_of(any, 1)[0],
            _ => self.run_of(bank, 1)[0],
        }
    }

    fn used_tuple(&mut self, bank: Bank, len: usize, flags: OperandFlags) -> Vec<Operand> {
        let mut members = self.run_of(bank, len);
        for member in &mut members {
            match self.below(12) {
                0 => *member = Operand::undefined(bank),
                1 | 2 => *member = self.run_of(bank, 1)[0],
                _ => {}
            }
        }
        tuple(&members, flags)
    }

    fn defined_tuple(&mut self, bank: Bank, len: usize, flags: OperandFlags) -> Vec<Operand> {
        tuple(&(0..len).map(|_| self.new_value(Some(bank))).collect::<Vec<_>>(), flags)
    }

    fn instruction(&mut self, block: Block) {
        const NONE: OperandFlags = OperandFlags::empty();
        let (bank, other, len) = (self.bank(), self.bank(), [1, 1, 1, 2, 3, 4][self.below(6)]);
        let mut op = [Op::Output(0), Op::Load, Op::Load, Op::Store]
            .get(self.below(9))
            .copied()
            .unwrap_or(Op::Pure(self.random.u32(..)));
        let kind = self.below(12);
        let (def_flags, use_flags) = match kind {
            0 => (OperandFlags::TIED, OperandFlags::TIED),
            1 => (OperandFlags::EARLY, OperandFlags::REUSED),
            2 => (OperandFlags::EARLY, NONE),
            3 => (NONE, OperandFlags::REUSED),
            _ => (NONE, NONE),
        };
        let (mut defs, mut uses) = (self.defined_tuple(bank, len, def_flags), self.used_tuple(bank, len, use_flags));
        for _ in 0..self.below(3) {
            let len = 1 + self.below(2);
            uses.extend(self.used_tuple(other, len, NONE));
        }
        match kind {
            4 => {
                op = if self.below(2) == 0 { Op::Call(4 + self.below(9) as u16) } else { op };
                (defs[0], uses[0]) = (defs[0].fixed(self.below(2) as u16), uses[0].fixed(self.below(2) as u16));
            }
            5 | 6 => {
                op = Op::Copy;
                defs = defs.iter().map(|def| def.plain()).collect();
                uses = (0..len).map(|_| self.source(bank)).collect();
            }
            7 => defs.push(self.new_value(None)),
            8 => {
                self.emit(block, Op::SetFlags, &defs, &uses);
                (op, defs, uses) = (Op::UseFlags, vec![self.new_value(None)], self.run_of(other, 1));
            }
            _ => {}
        }
        self.emit(block, op, &defs, &uses);
    }
}
