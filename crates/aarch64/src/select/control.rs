//! Blocks, their parameters and their terminators.

use cranelift_entity::EntityRef;
use planish_aarch64_isa::Opcode::*;
use planish_aarch64_isa::{Size, TestBit};
use planish_ir::{Block, IntPredicate, Op, Result, SymbolId, Value};
use planish_machine::{Operand, OperandFlags};

use super::Selector;
use super::compare::Test;
use super::prepass::Lowered;
use crate::function_info::{Clause, Clauses};
use crate::mir::{self, GPR};
use crate::types::size_of;

impl Selector<'_> {
    pub(super) fn make_blocks(&mut self) {
        let (func, flow) = (self.func, self.flow);
        self.tables.numbers.resize(func.blocks.len(), Block::ENTRY);
        for &block in flow.order {
            let number = self.code.blocks.push(Default::default());
            self.tables.numbers[block.index()] = number;
            let data = &mut self.code.blocks[number];
            (data.frequency, data.loop_depth) = (flow.frequency(block), flow.loops.depth(block));
        }
        for &block in flow.order {
            let from = self.machine_block(block);
            for edge in &func.blocks[block].succs {
                // A jump table has many edges to each successor, and is its only predecessor.
                let to = self.machine_block(edge.block);
                if self.code.blocks[to].preds.last() != Some(&from) {
                    self.code.add_edge(from, to);
                }
            }
        }
        let labels = func.address_taken.iter().map(|block| self.tables.numbers[block.index()]);
        self.info.address_taken.extend(labels);
    }

    pub(super) fn define_params(&mut self) {
        let number = self.machine_block(self.block);
        for &phi in self.func.phis(self.block) {
            let param = self.temp_for(self.ty(phi));
            self.state_mut(phi).result = Lowered::Operand(param);
            self.code.blocks[number].params.push(param);
        }
    }

    /// Selects the terminator, and gives how many instructions that took.
    pub(super) fn select_terminator(&mut self) -> Result<usize> {
        let (last, number) = (self.func.terminator(self.block), self.machine_block(self.block));
        let (node, is_single) = (&self.func[last], self.code.blocks[number].succs.len() == 1);
        match node.op {
            Op::Return => return self.select_return(last),
            Op::Jump => self.pass_phi_arguments(),
            Op::Branch => self.select_branch(node.arg(0)),
            Op::Unreachable => _ = self.pseudo(mir::Op::Unreachable, &[], &[]),
            Op::Switch | Op::IndirectBranch if is_single => {}
            Op::Switch => self.select_jump_table(last),
            Op::IndirectBranch => {
                let address = self.reg(node.arg(0));
                self.pseudo(mir::Op::IndirectBranch, &[], &[address]);
            }
            Op::Invoke => self.select_unwind()?,
            op => return Err(self.unsupported(format_args!("`{}`", op.mnemonic()))),
        }
        Ok(1)
    }

    fn pass_phi_arguments(&mut self) {
        let (edge, number) = (self.func.blocks[self.block].succs[0], self.machine_block(self.block));
        for &phi in self.func.phis(edge.block) {
            let arg = self.func.args(phi)[edge.index as usize];
            let arg = self.reg(self.known_to_equal(arg, phi).unwrap_or(arg));
            self.code.blocks[number].args.push(arg);
        }
    }

    /// A value that the branch into this block has found equal to a constant, and that may share the phi's register.
    fn known_to_equal(&self, constant: Value, phi: Value) -> Option<Value> {
        const MOST_ARGUMENTS: usize = 16;
        let (&[edge], Op::Const) = (&self.func.blocks[self.block].preds[..], self.func[constant].op) else {
            return None;
        };
        let branch = &self.func[self.func.terminator(edge.block)];
        let condition = &self.func[(branch.op == Op::Branch).then(|| branch.arg(0))?];
        let predicate = if edge.index == 0 { IntPredicate::Eq } else { IntPredicate::Ne };
        let value = (condition.op == Op::ICmp(predicate) && condition.arg(1) == constant).then(|| condition.arg(0))?;
        let is_passed = || self.func.args(phi).iter().take(MOST_ARGUMENTS).any(|&arg| arg == value);
        (matches!(self.func[value].op, Op::Load | Op::Call | Op::Phi) || is_passed()).then_some(value)
    }

    fn select_branch(&mut self, condition: Value) {
        match self.as_test(condition) {
            // For a mask, `tst` and a branch are as short as `and` and `cbz`, and take no register.
            Some((Test::IsZero(value), holds)) if self.folded(value, Op::And).is_none() => {
                let source = self.promoted(value, false);
                self.emit(if holds { CBZ } else { CBNZ }, size_of(self.ty(value)), &[], &[source]);
            }
            Some((Test::Bit(value, bit), holds)) => {
                let (bit, source) = (TestBit::new(bit).expect("it is a bit of a register"), self.reg(value));
                self.emit(if holds { TBNZ } else { TBZ }, Size::X.with(bit), &[], &[source]);
            }
            _ => {
                let cond = self.condition(condition);
                self.pseudo(mir::Op::BranchIf(cond), &[], &[]);
            }
        }
    }

    fn select_jump_table(&mut self, switch: Value) {
        let number = self.machine_block(self.block);
        let mut places: Vec<(Block, u32)> = self.code.blocks[number].succs.iter().copied().zip(0..).collect();
        places.sort_unstable();
        let place = |block| places[places.partition_point(|place| place.0 < self.machine_block(block))].1;
        let table = self.func.blocks[self.block].succs[1..].iter().map(|edge| place(edge.block)).collect();
        self.info.jump_tables.push(table);
        let (index, scratch) = (self.reg(self.func.args(switch)[0]), self.temp(GPR).with(OperandFlags::EARLY));
        self.pseudo(mir::Op::JumpTable(self.info.jump_tables.len() as u32 - 1), &[scratch], &[index]);
    }

    fn select_unwind(&mut self) -> Result<()> {
        let pad = self.func.blocks[self.func.blocks[self.block].succs[1].block].insts[0];
        let mut clauses = Clauses { cleanup: self.func[pad].data == 1, clauses: Vec::new() };
        for &clause in self.func.args(pad) {
            clauses.clauses.push(match self.module.types.compound(self.ty(clause)) {
                None => Clause::Catch(self.type_index(clause)?),
                Some(_) if self.func[clause].op == Op::Aggregate => {
                    Clause::Filter(self.func.args(clause).iter().map(|&ty| self.type_index(ty)).collect::<Result<_>>()?)
                }
                Some(_) if self.module.size_of(self.ty(clause)) == 0 => Clause::Filter(Vec::new()),
                Some(_) => Clause::Filter(vec![self.intern_type(None)]),
            });
        }
        if self.info.clauses.last() != Some(&clauses) {
            self.info.clauses.push(clauses);
        }
        self.pseudo(mir::Op::Unwind(self.info.clauses.len() as u32 - 1), &[], &[]);
        // The call defines the exception and its selector, as far as the pad reads them.
        let members = [0, 1].map(|index| self.state(pad).is_member_read(index));
        let members = members.map(|is_read| if is_read { self.temp(GPR) } else { Operand::ABSENT });
        self.define_members(pad, &members);
        self.unwinding = Some(members);
        Ok(())
    }

    /// The place of a type's description in the function's table.
    pub(super) fn type_index(&mut self, description: Value) -> Result<u32> {
        let node = &self.func[description];
        if node.symbol().is_none() && node.bits() != Some(0) {
            return Err(self.unsupported("an exception type that is neither a symbol nor null"));
        }
        Ok(self.intern_type(node.symbol()))
    }

    fn intern_type(&mut self, symbol: Option<SymbolId>) -> u32 {
        let table = &mut self.info.type_table;
        table.iter().position(|&known| known == symbol).unwrap_or_else(|| {
            table.push(symbol);
            table.len() - 1
        }) as u32
    }
}
