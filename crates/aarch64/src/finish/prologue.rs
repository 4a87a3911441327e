//! The code that sets a frame up and takes it down. The unwinder's view is exact after every instruction.

use planish_aarch64_isa::Opcode::*;
use planish_aarch64_isa::{BranchCond, Cond, Displacement, Extend, ExtendKind, Fixup, Imm12, Inst, Logical};
use planish_aarch64_isa::{Offset, Opcode, PairOffset, Size, Writeback};
use planish_ir::Position;
use planish_machine::Block;

use super::code::{CfiState, Code, Exit, Note};
use super::frame::{Frame, Save};
use super::protection::SigningKey;
use crate::abi::STACK_ALIGN;
use crate::mir::{BASE_POINTER, FRAME_POINTER, SCRATCH, STACK_POINTER as SP, ZERO};

/// The furthest that a pair of registers reaches from its base.
const PAIR_REACH: u64 = 512;
/// How much of its frame a function may leave untouched when it calls another.
const UNPROBED_BYTES: u64 = 1024;

/// Emits a prologue or an epilogue, and follows its effect.
struct FrameBuilder<'a> {
    frame: &'a Frame,
    code: &'a mut Code,
    state: CfiState,
}

impl Frame {
    /// The room below the saves, if one subtraction makes it together with theirs, or else 0.
    fn combined_bytes(&self) -> u64 {
        if self.local_bytes + self.save_bytes <= PAIR_REACH && !self.is_variable { self.local_bytes } else { 0 }
    }

    /// Puts the prologue and the epilogues into the blocks that are to have them.
    pub fn insert(&self, code: &mut Code) {
        for index in 0..code.order.len() {
            let block = code.order[index];
            let (data, start) = (code.blocks[block].clone(), code.lines.len());
            let has_epilogue = matches!(data.exit, Exit::Return) && data.ends_framed();
            // Signing counts as a `bti c` too.
            let is_signed = data.has_prologue && self.signing_key.is_some();
            let is_marked = block == Block::ENTRY && self.protection.has_bti && !is_signed;
            if !(data.has_prologue || has_epilogue || is_marked) {
                continue;
            }
            code.position = Position::NONE;
            if is_marked {
                code.push(Inst::bare(BTI_C));
            }
            if data.has_prologue {
                self.prologue(code);
            }
            let last = data.lines.end - usize::from(has_epilogue);
            code.repeat(data.lines.start..last);
            if has_epilogue {
                code.position = code.lines[last].position;
                self.epilogue(code);
            }
            code.blocks[block].lines = start..code.repeat(last..data.lines.end).end;
        }
    }

    /// About how many instructions an epilogue has, or a prologue.
    pub fn cost(&self) -> usize {
        self.saves.len() + usize::from(self.local_bytes > 0) + usize::from(self.signing_key.is_some())
    }

    fn prologue(&self, code: &mut Code) {
        let mut builder = FrameBuilder { frame: self, code, state: CfiState::ENTRY };
        if let Some(key) = self.signing_key {
            builder.sign(if key == SigningKey::A { PACIASP } else { PACIBSP });
        }
        let below = self.combined_bytes();
        if below > 0 {
            builder.move_stack(-((below + self.save_bytes) as i64));
        }
        for save in &self.saves {
            builder.transfer(save, [STR, STP], below, Writeback::Pre);
        }
        if !self.saves.is_empty() {
            builder.reach(CfiState { has_saved: true, ..builder.state });
        }
        if self.has_frame_pointer {
            builder.code.add_offset(FRAME_POINTER, SP, below as i64);
            builder.reach(self.in_body());
        }
        builder.make_room(self.local_bytes - below);
        if self.has_base_pointer {
            builder.code.push(Inst::new(MOV_SP, Size::X, &[BASE_POINTER, SP]));
        }
    }

    fn epilogue(&self, code: &mut Code) {
        let mut builder = FrameBuilder { frame: self, code, state: self.in_body() };
        let below = self.combined_bytes();
        if self.has_frame_pointer && (self.is_variable || self.local_bytes > below) {
            builder.code.push(Inst::new(MOV_SP, Size::X, &[SP, FRAME_POINTER]));
        } else {
            builder.move_stack((self.local_bytes - below) as i64);
        }
        for save in self.saves.iter().rev() {
            builder.transfer(save, [LDR, LDP], below, Writeback::Post);
        }
        if !self.saves.is_empty() {
            let distance = if below > 0 { below + self.save_bytes } else { 0 };
            builder.reach(CfiState { base: SP, distance, has_saved: false, ..builder.state });
        }
        builder.move_stack(builder.state.distance as i64);
        if let Some(key) = self.signing_key {
            builder.sign(if key == SigningKey::A { AUTIASP } else { AUTIBSP });
        }
    }

    /// Lowers the stack pointer to the address in a register.
    pub fn lower_stack(&self, code: &mut Code, target: u8) {
        let Some(interval) = self.protection.probe_interval.and_then(Imm12::new) else {
            return code.push(Inst::new(MOV_SP, Size::X, &[SP, target]));
        };
        let whole = Extend::from(ExtendKind::Uxtx);
        let back = Fixup::Jump26.displacement(-16).expect("it is near");
        code.push(Inst::new(SUB_IMM, Size::X, &[SP, SP]).with(interval));
        code.push(Inst::new(CMP_EXT, Size::X, &[SP, target]).with(whole));
        code.push(Inst::bare(B_COND).with(BranchCond(Cond::Ls)).with(Displacement::instructions(3)));
        code.push(probe(STR));
        code.push(Inst::bare(B).with(back));
        code.push(Inst::new(MOV_SP, Size::X, &[SP, target]));
        // It may not have moved, so this probe must not write.
        code.push(probe(LDR));
    }
}

fn probe(opcode: Opcode) -> Inst {
    Inst::new(opcode, Size::X, &[ZERO, SP]).with(Offset::ZERO)
}

impl FrameBuilder<'_> {
    /// Records the state after the last instruction.
    fn reach(&mut self, state: CfiState) {
        self.state = state;
        self.code.note(Note::Frame(state));
    }

    fn moved_stack(&mut self, bytes: i64) {
        if self.state.base == SP {
            self.reach(CfiState { distance: self.state.distance.wrapping_sub_signed(bytes), ..self.state });
        }
    }

    fn sign(&mut self, opcode: Opcode) {
        self.code.push(Inst::bare(opcode));
        self.reach(CfiState { is_signed: !self.state.is_signed, ..self.state });
    }

    /// Stores or loads a save. With nothing below it, the lowest also moves the stack pointer past them all.
    fn transfer(&mut self, save: &Save, [single, pair]: [Opcode; 2], below: u64, writeback: Writeback) {
        let writeback = Some(writeback).filter(|_| below == 0 && save.offset == 0);
        let offset = match writeback {
            Some(Writeback::Pre) => -(self.frame.save_bytes as i64),
            Some(Writeback::Post) => self.frame.save_bytes as i64,
            None => below as i64 + i64::from(save.offset),
        };
        let alone = Inst::new(single, save.size, &[save.first, SP]);
        let inst = match (save.second, writeback) {
            (Some(second), _) => PairOffset::new(offset, 8, writeback)
                .map(|offset| Inst::new(pair, save.size, &[save.first, second, SP]).with(offset)),
            (None, Some(writeback)) => Offset::unscaled(offset).map(|offset| alone.with(offset).with(writeback)),
            (None, None) => Offset::new(offset, 8).map(|offset| alone.with(offset)),
        };
        self.code.push(inst.expect("the saves are within reach"));
        if writeback.is_some() {
            self.moved_stack(offset);
        }
    }

    fn move_stack(&mut self, bytes: i64) {
        // Each of these parts is one addition to the stack pointer.
        let low = if bytes.unsigned_abs() < 1 << 24 { bytes % 4096 } else { 0 };
        for part in [bytes - low, low].into_iter().filter(|&part| part != 0) {
            self.code.add_offset(SP, SP, part);
            self.moved_stack(part);
        }
    }

    /// Makes room below the saves, aligned and probed.
    fn make_room(&mut self, bytes: u64) {
        let Frame { align, protection, .. } = *self.frame;
        let most = bytes + align - STACK_ALIGN;
        let interval = protection.probe_interval.filter(|&interval| most > UNPROBED_BYTES.min(interval));
        if align == STACK_ALIGN && interval.is_none_or(|interval| bytes <= interval) {
            self.move_stack(-(bytes as i64));
            return interval.into_iter().for_each(|_| self.code.push(probe(STR)));
        }
        self.code.add_offset(SCRATCH, SP, -(bytes as i64));
        if align > STACK_ALIGN {
            let mask = Logical::new(Size::X, align.wrapping_neg()).expect("it is a run of ones");
            let to = if interval.is_some() { SCRATCH } else { SP };
            self.code.push(Inst::new(AND_IMM, Size::X, &[to, SCRATCH]).with(mask));
        }
        if interval.is_some() {
            if self.state.base == SP {
                self.reach(CfiState { base: SCRATCH, ..self.frame.in_body() });
            }
            self.frame.lower_stack(self.code, SCRATCH);
            self.reach(self.frame.in_body());
        }
    }
}
