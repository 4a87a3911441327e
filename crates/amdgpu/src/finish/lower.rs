//! Turns allocated machine IR into real instructions, each in its shortest encoding.
//!
//! Ensures: every block that goes on ends in a jump, which a conditional one may precede.

use planish_amdgpu_isa::{
    Accepts, Erratum, Flags, Format, Inst, Message, Modifiers, Opcode, Operand as Reg, OperandInfo, OperandType,
    Registers, Special, shrink,
};
use planish_ir::{Error, Linkage, Result, Visibility};
use planish_machine::{Block, BlockData, Operand, OperandFlags, OperandKind, Sequencer, Step, tuples};
use planish_object::RelocationKind;

use super::code::{Code, Label, Note};
use super::copies::{Move, Mover, Place};
use super::frame::Frame;
use super::{Input, assembly, prologue};
use crate::abi;
use crate::mir::{self, Amdgpu, Op, Pending, SGPR, VGPR};
use crate::subtarget::Subtarget;
use crate::template::Argument;

use Opcode::*;

struct Lowering<'a> {
    func: &'a mir::Function,
    subtarget: &'a Subtarget<'a>,
    prelude: &'a planish_asm::Prelude,
    frame: &'a Frame,
    out: Mover<'a>,
    moves: Vec<Move>,
    /// The real label of each block, which inline assembly shifts by adding its own; and its branches.
    labels: Vec<Label>,
    inner_jumps: Vec<(usize, Label)>,
}

pub fn lower(input: Input, frame: &Frame, sequencer: &mut Sequencer, code: &mut Code) -> Result<()> {
    let Input { func, subtarget, module_info, .. } = input;
    code.reserve(func.blocks.values().map(|block| block.insts.len() + 1).sum::<usize>() * 9 / 8 + 16);
    code.start_block();
    match subtarget.is_kernel() {
        true => prologue::start_kernel(code, frame, module_info.usage.inputs),
        false => prologue::enter(code, frame),
    }
    let out = Mover { code, temporary: frame.temporary, base: (!subtarget.is_kernel()).then_some(abi::FRAME_POINTER) };
    let mut lowering = Lowering {
        func,
        subtarget,
        prelude: module_info.prelude,
        frame,
        out,
        moves: Vec::new(),
        labels: Vec::new(),
        inner_jumps: Vec::new(),
    };
    func.blocks.values().try_for_each(|block| lowering.block(block, sequencer))?;
    // A shader with results ends by running on into the driver's code.
    if subtarget.is_shader() {
        lowering.block(&BlockData::default(), sequencer)?;
    }
    if !lowering.inner_jumps.is_empty() {
        lowering.relabel();
    }
    Ok(())
}

/// The label of a block. The prologue has the first.
fn label(block: Block) -> u32 {
    block.as_u32() + 1
}

#[inline]
fn register(operand: Operand) -> Reg {
    match (operand.kind(), operand.bank(), operand.unit) {
        (OperandKind::Special, ..) => mir::special_register(operand.payload),
        (OperandKind::Absent, ..) => Reg::None,
        (_, VGPR, unit) => Reg::Vgpr(unit as u8),
        (_, SGPR, unit @ ..Registers::VCC) => Reg::Sgpr(unit as u8),
        (_, SGPR, Registers::VCC) => Reg::VCC,
        (_, SGPR, _) => Reg::Special(Special::VccHi),
        (_, _, unit) => Reg::Agpr(unit as u8),
    }
}

/// The operand for one or two immediates, and the literal if it needs one.
fn immediate(tuple: &[Operand], info: &OperandInfo) -> Option<(Reg, Option<u32>)> {
    let low = tuple[0].payload;
    let (bits, literal) = match tuple {
        [_, high] if info.ty.bits() == 64 => {
            let bits = u64::from(high.payload) << 32 | u64::from(low);
            (bits, info.ty.literal(bits))
        }
        _ if info.ty == OperandType::Mask => (low as i32 as u64, Some(low)),
        _ if info.ty == OperandType::I64 => (low as i32 as u64, info.ty.literal(low.into())),
        _ => (low.into(), info.ty.literal(low.into())),
    };
    match Reg::inline_constant(bits, info.ty).filter(|_| info.accepts.contains(Accepts::INLINE)) {
        Some(inline) => Some((inline, None)),
        None => Some((Reg::Literal, Some(literal?))),
    }
}

impl Lowering<'_> {
    fn block(&mut self, block: &BlockData<Amdgpu>, sequencer: &mut Sequencer) -> Result<()> {
        if !self.func.properties.templates.is_empty() {
            self.labels.push(self.out.code.starts.len() as Label);
        }
        self.out.code.start_block();
        for inst in &block.insts {
            self.out.code.position = inst.position;
            let (defs, uses) = (self.func.defs(inst), self.func.uses(inst));
            match inst.opcode {
                Op::Machine(opcode) if opcode.is(Flags::BRANCH) => {
                    self.out.code.push_jump(opcode, label(block.succs[0]))
                }
                Op::Machine(opcode) => self.machine(opcode, inst)?,
                Op::Qualified(opcode, qualifier) => {
                    self.machine(opcode, inst)?;
                    self.out.code.items.last_mut().expect("it was just added").note = Note::Qualifier(qualifier);
                }
                Op::Assembly => self.assembly(inst)?,
                Op::Mark => self.out.code.push_noted(Inst::new(S_NOP, &[]), Note::Mark),
                Op::AwaitMarks(left) => self.out.code.push_noted(Inst::new(S_NOP, &[]), Note::AwaitMarks(left)),
                Op::Copy => self.copy(sequencer.sequence(defs, uses)),
                Op::Entry => {}
                Op::Drain(pending) => self.out.code.push_drain(pending),
                Op::Boundary | Op::Hint => self.out.code.push_drain(Pending::empty()),
                Op::Address => self.address([register(defs[0]), register(defs[1])], uses[0].payload),
                Op::ReadIndexed | Op::WriteIndexed => self.indexed(defs, uses),
                Op::Call | Op::ColdCall => {
                    self.out.emit(S_SWAPPC_B64, &[Reg::Sgpr(abi::RETURN_ADDRESS as u8), register(uses[0])])
                }
                Op::Return if self.subtarget.is_kernel() => {
                    self.out.code.push_drain(Pending::LOADS | Pending::LDS | Pending::SCALAR);
                    self.out.code.push_jump(S_BRANCH, self.func.blocks.len() as Label + 1);
                }
                Op::Return => {
                    prologue::leave(self.out.code, self.frame);
                    self.out.emit(S_SETPC_B64, &[register(uses[0])]);
                }
                Op::LaneBranch | Op::WholeWave | Op::SetInactive => {
                    return Err(Error::internal(inst.position, "a divergent branch was not linearised"));
                }
            }
        }
        if let Some(&next) = block.succs.last() {
            self.out.code.push_jump(S_BRANCH, label(next));
        }
        Ok(())
    }

    fn machine(&mut self, opcode: Opcode, source: &mir::Inst) -> Result<()> {
        let gpu = self.subtarget.gpu;
        let mut inst = Inst::new(opcode, &[]).with_modifiers(source.modifiers);
        let defs = opcode.defs() + usize::from(opcode.is(Flags::SWAPS));
        let mut given = tuples(self.func.defs(source)).take(defs).chain(tuples(self.func.uses(source)));
        let mut literal = None;
        for ((info, tuple), operand) in opcode.operands().iter().zip(&mut given).zip(&mut inst.operands) {
            *operand = if tuple[0].kind() == OperandKind::Immediate {
                let agrees =
                    |(_, value): &(Reg, Option<u32>)| value.is_none_or(|value| *literal.get_or_insert(value) == value);
                let unfit = || Error::internal(source.position, format_args!("a constant does not fit {opcode:?}"));
                immediate(tuple, info).filter(agrees).ok_or_else(unfit)?.0
            } else if let (&[single], OperandType::PackedF32, Format::Vop3p) = (tuple, info.ty, opcode.format()) {
                // One float for both lanes is picked from the pair that it lies in.
                let (bit, had) = (info.modifier_bit() * (single.unit % 2) as u8, inst.modifiers);
                inst.modifiers = had.with_op_sel(had.op_sel() | bit).with_op_sel_hi(had.op_sel_hi() | bit);
                register(single.at(single.unit & !1))
            } else {
                register(tuple[0])
            };
        }
        if opcode.format() == Format::Image {
            let scattered = given.filter(|tuple| !tuple[0].flags.contains(OperandFlags::TIED));
            for (operand, tuple) in inst.operands[opcode.operands().len()..].iter_mut().zip(scattered) {
                *operand = register(tuple[0]);
            }
        }
        inst.literal = literal.unwrap_or(0);
        match opcode {
            S_TRAP if gpu.has_erratum(Erratum::TrapNop) && inst.modifiers.simm16() == mir::TRAP_ID => {
                self.certain_trap(inst)
            }
            V_DIV_SCALE_F32 | V_DIV_SCALE_F64 => {
                // A pair that is read twice may have been gathered twice, but must be named alike.
                let mut sources = tuples(self.func.uses(source)).map(|tuple| tuple.iter().map(|unit| unit.vreg()));
                let scaled = sources.next().filter(|scaled| scaled.clone().all(|unit| unit.is_some()));
                if let Some(twin) = scaled.and_then(|scaled| sources.position(|other| other.eq(scaled.clone()))) {
                    inst.operands[2] = inst.operands[3 + twin];
                }
                self.out.code.push(inst)
            }
            V_LSHLREV_B64 | V_LSHRREV_B64 | V_ASHRREV_I64
                if Erratum::Shift64LastVgpr.is_in(gpu, &inst, self.frame.vgprs) =>
            {
                self.safe_shift(inst)
            }
            _ => self.out.code.push(shrink(gpu, inst)),
        }
        Ok(())
    }

    fn assembly(&mut self, inst: &mir::Inst) -> Result<()> {
        let spell =
            |operands, index| tuples(operands).nth(index).map(|tuple| assembly::spell(register(tuple[0]), tuple.len()));
        let text = self.func.properties.templates[inst.modifiers.to_bits() as usize].fill(|argument| {
            let registers = match argument {
                Argument::Definition(index) => spell(self.func.defs(inst), index),
                Argument::Use(index) => spell(self.func.uses(inst), index),
                Argument::Constant(_) | Argument::Named(_) => None,
            };
            registers.expect("the instruction has the operands that its text names")
        });
        text.and_then(|text| assembly::append(self.out.code, &text, self.prelude, &mut self.inner_jumps))
            .map_err(|error| Error::new(inst.position, format!("in inline assembly: {error}")))
    }

    fn relabel(&mut self) {
        let items = &mut self.out.code.items;
        for item in items.iter_mut() {
            if let Note::Jump(target) = &mut item.note {
                *target = self.labels[*target as usize - 1];
            }
        }
        self.inner_jumps.iter().for_each(|&(index, target)| items[index].note = Note::Jump(target));
    }

    fn copy(&mut self, steps: &[Step]) {
        let place = |operand: Operand| match operand.kind() {
            OperandKind::Immediate => Place::Constant(operand.payload),
            OperandKind::Slot => self.frame.slot(operand.bank(), operand.unit.into()),
            _ => Place::Register(register(operand)),
        };
        self.moves.clear();
        for &step in steps {
            match step {
                Step::Move { from, .. } if from.kind() == OperandKind::Undefined => {}
                Step::Move { to, from } => self.moves.push((place(to), place(from))),
                Step::Swap(a, b) => {
                    self.out.moves(&self.moves);
                    self.moves.clear();
                    self.out.swap(register(a), register(b), self.frame.spare);
                }
            }
        }
        self.out.moves(&self.moves);
    }

    fn address(&mut self, [low, high]: [Reg; 2], reference: u32) {
        let mir::Reference { symbol, addend } = self.func.properties.references[reference as usize];
        let symbol = &self.subtarget.module.symbols[symbol];
        let is_fixed = symbol.dso_local || symbol.linkage.is_local() || symbol.visibility != Visibility::Default;
        let is_near = is_fixed && symbol.linkage != Linkage::ExternWeak;
        let kinds = match is_near {
            true => [RelocationKind::RelativeLow, RelocationKind::RelativeHigh],
            false => [RelocationKind::GotLow, RelocationKind::GotHigh],
        };
        self.out.emit(S_GETPC_B64, &[low]);
        if self.subtarget.gpu.has_erratum(Erratum::GetPcZeroExtends) {
            self.out.emit(S_SEXT_I32_I16, &[high, high]);
        }
        for ((opcode, half), kind) in [(S_ADD_U32, low), (S_ADDC_U32, high)].into_iter().zip(kinds) {
            self.out.code.push_noted(Inst::new(opcode, &[half, half, Reg::Literal]), Note::Distance(kind, reference));
        }
        if !is_near {
            // With XNACK the load could be replayed, but alone in its clause it may still overwrite its address.
            self.out.emit(S_LOAD_B64, &[low, low, Reg::None]);
            if addend != 0 {
                self.out.emit_constant(S_ADD_U32, &[low, low], addend as u32);
                self.out.emit_constant(S_ADDC_U32, &[high, high], (addend >> 32) as u32);
            }
        }
    }

    /// A move whose source or destination is offset by an index. Waits and hazards see the whole tuple.
    fn indexed(&mut self, defs: &[Operand], uses: &[Operand]) {
        const INDEX_SOURCE: u16 = 1;
        const INDEX_DESTINATION: u16 = 8;
        let (index, operands, writes) = (register(uses[0]), [register(defs[0]), register(uses[1])], defs.len() > 1);
        let tuple = if writes { &uses[2..] } else { &uses[1..] };
        let first = register(tuple[0]).unit().expect("a tuple is of registers");
        let opcode = match (operands[0].is_vector(), writes) {
            (true, true) => V_MOVRELD_B32,
            (true, false) => V_MOVRELS_B32,
            (false, true) => S_MOVRELD_B32,
            (false, false) => S_MOVRELS_B32,
        };
        let has_opcode = self.subtarget.gpu.supports(opcode);
        if has_opcode {
            self.out.emit(S_MOV_B32, &[Reg::M0, index]);
        } else {
            let mode = Modifiers::NONE.with_simm16(if writes { INDEX_DESTINATION } else { INDEX_SOURCE });
            self.out.code.push(Inst::new(S_SET_GPR_IDX_ON, &[index]).with_modifiers(mode));
        }
        self.out.emit(if has_opcode { opcode } else { V_MOV_B32 }, &operands);
        self.out.code.widen_last(Registers { first, count: tuple.len() as u16 }, writes);
        if !has_opcode {
            self.out.emit(S_SET_GPR_IDX_OFF, &[]);
        }
    }

    /// Where the trap may do nothing, the wave then tells its queue to abort, and halts for good.
    fn certain_trap(&mut self, trap: Inst) {
        const DOORBELL_MASK: u32 = 0x3ff;
        const ABORT_QUEUE: u32 = 0x400;
        const HALT_AND_KILL: u16 = 5;
        let doorbell = Reg::Sgpr(self.frame.temporary);
        let ask = Modifiers::NONE.with_simm16(Message::RTN_GET_DOORBELL.encode());
        self.out.code.push(trap);
        self.out.code.push(Inst::new(S_SENDMSG_RTN_B32, &[doorbell]).with_modifiers(ask));
        self.out.emit_constant(S_AND_B32, &[doorbell, doorbell], DOORBELL_MASK);
        self.out.emit_constant(S_OR_B32, &[Reg::M0, doorbell], ABORT_QUEUE);
        self.out.code.push(Inst::with_simm16(S_SENDMSG, Message::INTERRUPT.encode()));
        self.out.code.push(Inst::with_simm16(S_SETHALT, HALT_AND_KILL));
        self.out.code.push(Inst::with_simm16(S_BRANCH, -2i16 as u16));
    }

    /// The VGPR with the amount, and its neighbour, change places with a low pair for the time of the shift.
    fn safe_shift(&mut self, mut shift: Inst) {
        let [result, Reg::Vgpr(amount), source, ..] = shift.operands else { return self.out.code.push(shift) };
        let is_named = |pair: u8| [result, source].contains(&Reg::Vgpr(pair));
        let pair = [0, 2].into_iter().find(|&pair| !is_named(pair)).unwrap_or(4);
        let moved = if is_named(amount - 1) { 0..2 } else { 1..2 };
        let swap = |out: &mut Mover| {
            moved.clone().for_each(|half| out.swap(Reg::Vgpr(amount - 1 + half), Reg::Vgpr(pair + half), None));
        };
        for operand in &mut shift.operands[..3] {
            if let Reg::Vgpr(number) = operand
                && *number | 1 == amount
            {
                *number = pair + *number % 2;
            }
        }
        swap(&mut self.out);
        self.out.code.push(shift);
        swap(&mut self.out);
    }
}
