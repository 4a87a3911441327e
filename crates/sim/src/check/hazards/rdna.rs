//! RDNA's hazards. Hardware interlocks nearly everything, and each exception has a workaround of its own.

use std::sync::Arc;

use planish_amdgpu_isa::{Flags, Opcode, Operand, Role, Unit};

use super::{hazard, too_close};
use crate::check::{Facts, RegisterSet as Set};
use crate::chip::Chip;
use crate::instruction::DEALLOC_VGPRS;
use crate::rules::Violation;

/// The fields of `s_waitcnt_depctr`, which gfx12 calls `s_wait_alu`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Field {
    SaSdst = 0x0001,
    VaVcc = 0x0002,
    VaSdst = 0x0e00,
    VaVdst = 0xf000,
}

impl Field {
    fn is_drained_by(self, facts: &Facts) -> bool {
        facts.opcode == Opcode::S_WAITCNT_DEPCTR && facts.modifiers.simm16() & self as u16 == 0
    }

    fn fix(self) -> &'static str {
        match self {
            Self::SaSdst => "wait for sa_sdst(0) first",
            Self::VaVcc => "wait for va_vcc(0) first",
            Self::VaSdst => "wait for va_sdst(0) first",
            Self::VaVdst => "wait for va_vdst(0) first",
        }
    }
}

/// Splits registers by the field that counts the VALU's writes of them.
fn by_valu_field(registers: Set) -> [(Set, Field); 2] {
    [(registers & Set::VCC, Field::VaVcc), (registers - Set::VCC, Field::VaSdst)]
}

/// A write of SGPRs that a reader might miss until this field is drained.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Unsafe {
    writer: Arc<Facts>,
    registers: Set,
    field: Field,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct State {
    chip: Chip,
    is_wave64: bool,
    /// The last VALU, if the next one could be too close to it.
    last_valu: Option<Arc<Facts>>,
    /// gfx11: the latest VALUs, and the scalar writes of EXEC among them, newest first.
    pipeline: Vec<Arc<Facts>>,
    /// The SGPRs that the VALU may hold a stale copy of.
    cached: Set,
    unsafe_writes: Vec<Unsafe>,
    /// gfx10: a float atomic, and the wait states since.
    float_atomic: Option<(Arc<Facts>, u8)>,
    follows_nop: bool,
}

impl State {
    pub fn new(chip: Chip, is_wave64: bool) -> Self {
        let (last_valu, pipeline, cached, unsafe_writes, float_atomic) = Default::default();
        Self { chip, is_wave64, last_valu, pipeline, cached, unsafe_writes, float_atomic, follows_nop: false }
    }

    pub fn step(&mut self, then: &Arc<Facts>) -> Result<(), Violation> {
        if self.chip == Chip::Rdna2 {
            return self.denormal_mode(then);
        }
        let follows_nop = std::mem::replace(&mut self.follows_nop, then.opcode == Opcode::S_NOP);
        if then.opcode == Opcode::S_SENDMSG && then.modifiers.simm16() == DEALLOC_VGPRS && !follows_nop {
            return Err(Violation::new("hazard: the message that frees the VGPRs must follow an s_nop", "add s_nop 0"));
        }
        self.adjacent_valus(then)?;
        if self.chip.is_gfx11() {
            self.forwarding(then)?;
        }
        if self.chip == Chip::Rdna4 || self.is_wave64 {
            self.stale_sgprs(then)?;
        }
        Ok(())
    }

    pub fn forget(&mut self, address: u64) {
        self.last_valu.take_if(|first| first.address == address);
        self.float_atomic.take_if(|(first, _)| first.address == address);
        self.pipeline.retain(|first| first.address != address);
        self.unsafe_writes.retain(|write| write.writer.address != address);
    }

    pub fn join(&mut self, other: &Self) -> Option<bool> {
        // Any but a transcendental only fills a place. In wave64 the VGPRs that it writes count too.
        let mark = |facts: &Facts| (facts.is_valu(), self.is_wave64.then(|| facts.writes & Set::VECTORS));
        let alike = |(a, b): (&Arc<Facts>, &Arc<Facts>)| {
            a == b || !a.is_transcendental && !b.is_transcendental && mark(a) == mark(b)
        };
        let is_prefix =
            other.pipeline.len() <= self.pipeline.len() && self.pipeline.iter().zip(&other.pipeline).all(alike);
        if !is_prefix || self.last_valu != other.last_valu || self.float_atomic != other.float_atomic {
            return None;
        }
        let mut grew = !(other.cached - self.cached).is_empty() || (self.follows_nop && !other.follows_nop);
        self.cached |= other.cached;
        self.follows_nop &= other.follows_nop;
        for write in &other.unsafe_writes {
            match self.unsafe_writes.iter_mut().find(|own| own.writer == write.writer && own.field == write.field) {
                Some(own) if (write.registers - own.registers).is_empty() => continue,
                Some(own) => own.registers |= write.registers,
                None => self.unsafe_writes.push(write.clone()),
            }
            grew = true;
        }
        Some(grew)
    }

    fn denormal_mode(&mut self, then: &Arc<Facts>) -> Result<(), Violation> {
        const NEEDED: u8 = 3;
        if let Some((atomic, found)) = self.float_atomic.take() {
            if then.opcode == Opcode::S_DENORM_MODE {
                return Err(too_close(&atomic, "s_denorm_mode follows a float atomic", NEEDED, found));
            }
            let is_cleared = then.is_valu() || then.is(&["s_waitcnt"]);
            self.float_atomic = Some((atomic, found + then.wait_states())).filter(|&(_, n)| n < NEEDED && !is_cleared);
        }
        if then.is_vmem() && then.opcode.is(Flags::ATOMIC) && then.opcode.name().contains("_f") {
            self.float_atomic = Some((then.clone(), 0));
        }
        Ok(())
    }

    fn adjacent_valus(&mut self, then: &Arc<Facts>) -> Result<(), Violation> {
        match &self.last_valu {
            _ if !then.is_valu() => return Ok(()),
            Some(first) if first.matrix.is_some() => {
                let index = if then.is(&["v_swmmac"]) { then.operand(Role::Src2) } else { Set::default() };
                let factors = then.operand(Role::Src0) | then.operand(Role::Src1) | index;
                if then.matrix.is_some() && factors.meets(&first.writes) {
                    let what = "a WMMA multiplies the result of the WMMA before it";
                    return Err(hazard(first, what, "put v_nop between"));
                }
            }
            Some(first) if then.is(&["v_permlane"]) => {
                let what = "v_permlane follows a VALU write of EXEC";
                return Err(hazard(first, what, "put a VALU other than v_nop between"));
            }
            Some(_) if then.opcode == Opcode::V_NOP => return Ok(()),
            _ => {}
        }
        self.last_valu = (then.matrix.is_some() || then.is(&["v_cmpx"])).then(|| then.clone());
        Ok(())
    }

    /// gfx11's two ways to read a VGPR before its new value has arrived.
    fn forwarding(&mut self, then: &Arc<Facts>) -> Result<(), Violation> {
        if then.is_vmem_or_lds() || Field::VaVdst.is_drained_by(then) {
            self.pipeline.clear();
        }
        if then.is_valu() && self.chip == Chip::Rdna3 {
            self.transcendental_use(then)?;
        }
        if then.is_valu() && self.is_wave64 {
            self.partial_forwarding(then)?;
        }
        let last_is_valu = self.pipeline.first().is_some_and(|last| last.is_valu());
        if then.is_valu() || (self.is_wave64 && last_is_valu && then.writes.meets(&Set::EXEC)) {
            self.pipeline.insert(0, then.clone());
            let ninth = self.pipeline.iter().enumerate().filter(|(_, facts)| facts.is_valu()).nth(8);
            self.pipeline.truncate(ninth.map_or(usize::MAX, |(at, _)| at));
            // What cannot begin a hazard is forgotten, so that fewer states differ.
            while self.pipeline.last().is_some_and(|oldest| !oldest.is_transcendental) && !self.oldest_may_forward() {
                self.pipeline.pop();
            }
        }
        Ok(())
    }

    /// Partial forwarding begins at one of the last three VALUs before a write of EXEC, which may be yet to come.
    fn oldest_may_forward(&self) -> bool {
        self.is_wave64 && (1..=3).contains(&self.pipeline.iter().rev().take_while(|facts| facts.is_valu()).count())
    }

    fn transcendental_use(&self, then: &Facts) -> Result<(), Violation> {
        let near = self.pipeline.iter().filter(|facts| facts.is_valu()).take(6);
        match near.filter(|facts| facts.is_transcendental).take(2).find(|first| first.feeds(then)) {
            Some(first) => Err(hazard(first, "a VALU reads the fresh result of a transcendental", Field::VaVdst.fix())),
            None => Ok(()),
        }
    }

    fn partial_forwarding(&self, then: &Facts) -> Result<(), Violation> {
        // Distances are in VALUs. `newer` is that of the latest source written after the write of EXEC.
        let (mut unseen, mut distance, mut newer, mut crossed) = (then.reads & Set::VECTORS, 0, None, false);
        for first in &self.pipeline {
            if !first.is_valu() {
                crossed |= newer.is_some();
                continue;
            }
            if first.writes.meets(&unseen) {
                if crossed && newer.is_some_and(|newer| newer <= 4 && distance - newer <= 3) {
                    let what = "a VALU reads two fresh results, and EXEC changed between their writes";
                    return Err(hazard(first, what, Field::VaVdst.fix()));
                }
                (unseen, newer) = (unseen - first.writes, newer.or(Some(distance)));
            }
            distance += 1;
        }
        Ok(())
    }

    /// An SGPR that the VALU has read, and that is then written, reads stale until the write has drained. On gfx11 this
    /// holds for the lane masks of a wave64, and on gfx12 for every SGPR.
    fn stale_sgprs(&mut self, then: &Arc<Facts>) -> Result<(), Violation> {
        let (is_gfx12, reads) = (self.chip == Chip::Rdna4, then.reads & Set::SGPRS);
        if is_gfx12
            && then.unit != Unit::Flat
            && !then.is(&["global", "scratch"])
            && (then.is_vmem() || then.unit == Unit::Smem)
        {
            self.unsafe_writes.clear();
        }
        self.unsafe_writes.retain(|write| !write.field.is_drained_by(then));
        if !then.is_valu() && !then.is_salu() {
            return Ok(());
        }
        let mut read = self.unsafe_writes.iter().filter(|write| write.registers.meets(&reads));
        if let Some(write) = read.find(|write| then.is_valu() || write.field == Field::SaSdst) {
            let what = format!("{} is read after a write that the VALU's own copy may hide", write.registers & reads);
            return Err(hazard(&write.writer, &what, write.field.fix()));
        }
        if then.is_salu() {
            // Before it reads or writes an SGPR, or VCC, the SALU waits for all the VALU's writes of that kind.
            let drained = by_valu_field((then.reads | then.writes) & (Set::SGPRS | Set::TTMPS));
            self.unsafe_writes
                .retain(|write| drained.iter().all(|(used, field)| used.is_empty() || *field != write.field));
        }
        let has_literal = then.slots.iter().any(|slot| slot.operand == Operand::Literal);
        if then.is_valu() && is_gfx12 {
            self.cached |= reads.whole_pairs();
        } else if then.is_valu() && (!reads.is_empty() || has_literal) {
            // An instruction that rewrites its own mask leaves no stale copy.
            self.cached = (then.masks & Set::SGPRS) - then.writes;
        } else if !is_gfx12 && then.is(&["s_swappc", "s_setpc", "s_call"]) {
            self.cached = Set::default();
        }
        // A call has written its return address long before the callee starts.
        if !then.is(&["s_swappc", "s_call"]) {
            self.record_write(then);
        }
        Ok(())
    }

    fn record_write(&mut self, writer: &Arc<Facts>) {
        let written = writer.writes & self.cached;
        self.unsafe_writes.retain_mut(|earlier| {
            earlier.registers = earlier.registers - written;
            !earlier.registers.is_empty()
        });
        let by_valu = by_valu_field(written);
        let writes = if writer.is_valu() { &by_valu[..] } else { &[(written, Field::SaSdst)] };
        for &(registers, field) in writes.iter().filter(|(registers, _)| !registers.is_empty()) {
            self.unsafe_writes.push(Unsafe { writer: writer.clone(), registers, field });
        }
        if self.chip != Chip::Rdna4 {
            self.cached = self.cached - written;
        }
    }
}
