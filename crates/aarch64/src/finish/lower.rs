//! Turns allocated machine instructions and pseudo-instructions into real ones, block by block.

use arrayvec::ArrayVec;
use planish_aarch64_isa::Opcode::*;
use planish_aarch64_isa::{self as isa, BranchCond, ExtendKind, Fixup, Flags, Imm12, Index, IndexRegister};
use planish_aarch64_isa::{Opcode, RegisterClass, RegisterField, Size};
use planish_ir::{Position, Result};
use planish_machine::{Block, Operand, Sequencer};

use super::code::{Branch, Code, CodeBlock, Exit, LandingPad, Role, Target};
use super::frame::Frame;
use crate::assembly::Prelude;
use crate::function_info::FunctionInfo;
use crate::mir::{FPR, Function, Inst, Op, Reference, SCRATCH, SP, ZR, number};

pub struct Lowering<'a> {
    pub func: &'a Function,
    pub info: &'a FunctionInfo,
    pub frame: &'a Frame,
    pub prelude: &'a Prelude,
    pub code: &'a mut Code,
    pub sequencer: &'a mut Sequencer,
}

/// Whether the field would name this operand, and not another register with its number.
fn fits(field: &RegisterField, size: Size, operand: Operand) -> bool {
    match field.class {
        RegisterClass::Vector => operand.takes_unit_of(FPR),
        RegisterClass::BySize if !size.is_general() => operand.takes_unit_of(FPR),
        RegisterClass::GeneralOrSp => !operand.takes_unit_of(FPR) && operand.plain() != ZR,
        _ => !operand.takes_unit_of(FPR) && operand.plain() != SP,
    }
}

impl Lowering<'_> {
    pub fn run(mut self) -> Result<()> {
        let (func, code) = (self.func, &mut *self.code);
        code.lines.clear();
        code.notes.clear();
        code.units.clear();
        code.shared_names.clear();
        code.warnings.clear();
        code.align = 4;
        code.blocks.clear();
        code.order.clear();
        code.constants.clear();
        code.jump_tables.clear();
        code.address_taken.clone_from(&self.info.address_taken);
        code.position = Position::NONE;
        for (block, data) in &func.blocks {
            let start = self.code.lines.len();
            self.start_pad(block);
            let (mut exit, mut unwind) = (data.succs.first().map_or(Exit::Stop, |&next| Exit::Goto(next)), None);
            for inst in &data.insts {
                self.code.position = inst.position;
                match inst.opcode {
                    Op::Unwind(clauses) => unwind = Some(LandingPad { at: data.succs[1], clauses }),
                    _ => self.lower(block, inst, &mut exit)?,
                }
            }
            let (lines, position, frequency) = (start..self.code.lines.len(), self.code.position, data.frequency);
            let (is_framed, has_prologue, is_addressed) = (block != Block::ENTRY, block == Block::ENTRY, false);
            let lowered = CodeBlock { lines, exit, position, frequency, unwind, is_framed, has_prologue, is_addressed };
            self.code.add_block(lowered);
        }
        Ok(())
    }

    /// The moves that follow a call are owed on the way to its landing pad too.
    fn start_pad(&mut self, block: Block) {
        if let [pred] = self.func.blocks[block].preds[..]
            && let Some(data) = self.code.blocks.get(pred).filter(|data| data.unwind.is_some_and(|pad| pad.at == block))
        {
            let (call, end) = (self.code.last_call(data.lines.clone()), data.lines.end);
            self.code.repeat(call.map_or(end, |call| call + 1)..end);
        }
    }

    /// Sets `exit` if this instruction decides how the block ends.
    #[inline]
    fn lower(&mut self, block: Block, inst: &Inst, exit: &mut Exit) -> Result<()> {
        let (defs, uses) = (self.func.defs(inst), self.func.uses(inst));
        match inst.opcode {
            Op::Machine(opcode) if opcode.is(Flags::LOAD | Flags::STORE) => self.load_or_store(opcode, inst),
            Op::Machine(opcode @ (CBZ | CBNZ | TBZ | TBNZ)) => {
                *exit = self.branch(block, isa::Inst::new(opcode, inst.modifiers, &[number(uses[0])]));
            }
            Op::Machine(opcode) => self.machine(opcode, inst),
            Op::Copy => self.copy(defs, uses),
            Op::Call => self.call(uses[0]),
            Op::TlsDescriptor => self.call_descriptor(uses[0]),
            Op::SetStack => self.frame.lower_stack(self.code, number(uses[0])),
            Op::Assembly(number) => self.assembly(number, inst)?,
            Op::Entry | Op::Unreachable | Op::Unwind(_) => {}
            Op::BranchIf(cond) => *exit = self.branch(block, isa::Inst::bare(B_COND).with(BranchCond(cond))),
            Op::Return => {
                self.code.push_as(Role::Last, isa::Inst::bare(RET));
                *exit = Exit::Return;
            }
            Op::TailCall => {
                self.go_to(uses[0], Role::Last, [B, BR], Fixup::Jump26);
                *exit = Exit::Return;
            }
            Op::JumpTable(table) => {
                self.jump_through(block, table, number(uses[0]), number(defs[0]));
                *exit = Exit::Stop;
            }
            Op::IndirectBranch => {
                self.code.push_as(Role::Last, isa::Inst::new(BR, Size::X, &[number(uses[0])]));
                *exit = Exit::Dispatch;
            }
        }
        Ok(())
    }

    #[inline]
    fn machine(&mut self, opcode: Opcode, inst: &Inst) {
        let operands = &self.func.operands[inst.operand_range()];
        let (mut next_def, mut next_use) = (0, usize::from(inst.defs));
        let (mut numbers, mut has_tuple) = (ArrayVec::<u8, 4>::new(), false);
        for field in opcode.registers() {
            let next = if field.is_written { &mut next_def } else { &mut next_use };
            debug_assert!(fits(field, inst.modifiers.size, operands[*next]), "{}", self.func.display_inst(inst));
            numbers.push(number(operands[*next]));
            *next += 1;
            while operands.get(*next).is_some_and(|operand| operand.is_joined()) {
                (*next, has_tuple) = (*next + 1, true);
            }
        }
        let has_more_results = next_def < usize::from(inst.defs);
        let touches_memory = inst.memory.reads | inst.memory.writes != 0;
        let is_fixed = has_tuple || has_more_results || touches_memory || opcode.is(Flags::SIDE_EFFECTS);
        let mut real = isa::Inst::new(opcode, inst.modifiers, &numbers);
        let reloc = operands.get(next_use).and_then(|&operand| self.info.referent(operand)).map(|low| match low {
            Reference::Low(name, offset) => (Fixup::AddLow, Target::Symbol(name, offset)),
            Reference::TprelLow(name) => (Fixup::TprelLow, Target::Symbol(name, 0)),
            Reference::TprelHigh(name) => {
                real = real.with(Imm12::SHIFTED);
                (Fixup::TprelHigh, Target::Symbol(name, 0))
            }
            other => panic!("{opcode:?} cannot add {other:?}"),
        });
        self.code.push_as(if is_fixed { Role::Fixed } else { Role::Plain }, real);
        if let Some((fixup, target)) = reloc {
            self.code.reloc(fixup, target);
        }
    }

    fn branch(&self, block: Block, inst: isa::Inst) -> Exit {
        let to = [0, 1].map(|index| self.func.blocks[block].succs[index]);
        Exit::Branch(Branch { inst, to, weights: to.map(|block| self.func.blocks[block].frequency) })
    }

    fn go_to(&mut self, callee: Operand, role: Role, [direct, indirect]: [Opcode; 2], fixup: Fixup) {
        let Some(Reference::Symbol(name)) = self.info.referent(callee) else {
            return self.code.push_as(role, isa::Inst::new(indirect, Size::X, &[number(callee)]));
        };
        self.code.push_as(role, isa::Inst::bare(direct));
        self.code.reloc(fixup, Target::Symbol(name, 0));
    }

    fn call(&mut self, callee: Operand) {
        self.go_to(callee, Role::Call, [BL, BLR], Fixup::Call26);
        // `longjmp` comes back by an indirect branch.
        if self.func.returns_twice && self.frame.protection.has_bti {
            self.code.push(isa::Inst::bare(BTI_J));
        }
    }

    /// A linker rewrites this very sequence, with these very registers.
    fn call_descriptor(&mut self, variable: Operand) {
        let Some(Reference::Symbol(name)) = self.info.referent(variable) else { panic!("a descriptor has a symbol") };
        let (start, target) = (self.code.lines.len(), Target::Symbol(name, 0));
        self.code.load_through(Size::X, 1, 0, [Fixup::TlsDescPage, Fixup::TlsDescLoad], target);
        self.code.compute(ADD_IMM, Size::X, &[0, 0]);
        self.code.reloc(Fixup::TlsDescAdd, target);
        self.code.compute(BLR, Size::X, &[1]);
        self.code.reloc(Fixup::TlsDescCall, target);
        self.code.lines[start..].iter_mut().for_each(|line| line.role = Role::Fixed);
        debug_assert!(self.frame.saves_link(), "a descriptor is a call");
    }

    /// An entry is the distance from the table to its block.
    fn jump_through(&mut self, block: Block, table: u32, index: u8, temporary: u8) {
        let (code, succs) = (&mut *self.code, &self.func.blocks[block].succs);
        code.set_address(temporary, Target::JumpTable(code.jump_tables.len() as u32));
        code.jump_tables.push(self.info.jump_tables[table as usize].iter().map(|&succ| succs[succ as usize]).collect());
        let entry = Size::X.with(Index::new(ExtendKind::Uxtx, true)).with(IndexRegister(index));
        code.compute(LDRSW, entry, &[SCRATCH, temporary]);
        code.compute(ADD, Size::X, &[temporary, temporary, SCRATCH]);
        code.push_as(Role::Last, isa::Inst::new(BR, Size::X, &[temporary]));
    }
}
