//! Joins independent vector instructions of a block into dual-issue pairs.
//!
//! Each instruction looks for a partner among the last few that found none. The pair stands where the later one did, if
//! the earlier can sink that far, or else where the earlier did. The later never rises past a load from memory, since
//! it may have to wait for another.

use planish_amdgpu_isa::{Erratum, Feature, Flags, Gpu, Inst, Modifiers, Opcode, Operand, Registers, Unit, commuted};

use super::code::{Code, Note, overlap};

/// How many instructions wait for a partner, and how far from it they may be.
const CANDIDATES: usize = 16;
const REACH: u32 = 32;

/// Items are counted from 1 here, so that 0 means none.
struct Pairer {
    last_write: [u32; Registers::UNITS],
    last_read: [u32; Registers::UNITS],
    last_load: u32,
    waiting: Vec<Candidate>,
}

#[derive(Clone, Copy)]
struct Candidate {
    at: u32,
    opcode: Opcode,
    /// The [`banks`] of the instruction as it is, and commuted.
    banks: [u16; 2],
}

pub fn pair(code: &mut Code) {
    if !code.gpu.has(Feature::Vopd) {
        return;
    }
    let never = [0; Registers::UNITS];
    let mut pairer =
        Pairer { last_write: never, last_read: never, last_load: 0, waiting: Vec::with_capacity(CANDIDATES) };
    for block in 0..code.starts.len() {
        pairer.waiting.clear();
        code.block(block).for_each(|index| pairer.visit(code, index));
    }
}

impl Pairer {
    fn visit(&mut self, code: &mut Code, index: usize) {
        let (item, at) = (&code.items[index], index as u32 + 1);
        let inst = &item.inst;
        if item.note != Note::None || item.is_call() || inst.opcode.is(Flags::SIDE_EFFECTS | Flags::WRITES_MODE) {
            return self.waiting.clear();
        }
        if inst.opcode.is(Flags::LOAD) && matches!(inst.opcode.unit(), Unit::Vmem | Unit::Flat) {
            self.last_load = at;
        }
        if inst.opcode.is(Flags::DUAL_Y) && inst.is_short(code.gpu) && inst.modifiers == Modifiers::NONE {
            let can_commute = matches!(inst.operands[1], Operand::Vgpr(_)) && inst.opcode.commuted().is_some();
            let banks = [false, can_commute].map(|commuted| banks(code.gpu, inst, commuted));
            let candidate = Candidate { at, opcode: inst.opcode, banks };
            if let Some(place) = self.find_partner(code, candidate) {
                return self.record(code, place);
            }
            if self.waiting.len() == CANDIDATES {
                self.waiting.remove(0);
            }
            self.waiting.push(candidate);
        }
        // What happens while nothing waits cannot come between two partners.
        if self.waiting.last().is_some_and(|last| at - last.at < REACH) {
            self.record(code, at);
        }
    }

    fn record(&mut self, code: &Code, at: u32) {
        let item = &code.items[at as usize - 1];
        for (list, table) in [(code.writes(item), &mut self.last_write), (code.reads(item), &mut self.last_read)] {
            for registers in list {
                table[registers.units()].iter_mut().for_each(|last| *last = at.max(*last));
            }
        }
    }

    /// Makes a pair, if it can, and says where that stands.
    fn find_partner(&mut self, code: &mut Code, late: Candidate) -> Option<u32> {
        let share_banks = code.gpu.has(Feature::VopdSharedReads) && late.opcode == Opcode::V_MOV_B32;
        for (slot, early) in self.waiting.iter().enumerate() {
            let ports = if share_banks && early.opcode == late.opcode { RESULT_BANKS } else { u16::MAX };
            let fits = |&(a, b): &(usize, usize)| early.banks[a] & late.banks[b] & ports == 0;
            let Some(forms) = [(0, 0), (0, 1), (1, 0), (1, 1)].into_iter().find(fits) else { continue };
            let Some(place) = self.common_place(code, early.at, late.at) else { continue };
            let form = |at: u32, form| {
                let inst = &code.items[at as usize - 1].inst;
                if form == 0 { Some(*inst) } else { commuted(inst) }
            };
            if let Some(pair) = join(code.gpu, form(early.at, forms.0), form(late.at, forms.1)) {
                code.merge(place as usize - 1, (early.at + late.at - place) as usize - 1, pair);
                self.waiting.remove(slot);
                return Some(place);
            }
        }
        None
    }

    fn common_place(&self, code: &Code, early: u32, late: u32) -> Option<u32> {
        let (first, second) = (&code.items[early as usize - 1], &code.items[late as usize - 1]);
        if late - early > REACH || overlap(code.writes(first)[0], code.reads(second)) {
            return None;
        }
        // Operands of these instructions are single registers.
        let untouched = |list: &[Registers], table: &[u32]| list.iter().all(|at| table[usize::from(at.first)] <= early);
        let can_move = |item| {
            let (writes, reads) = (code.writes(item), code.reads(item));
            untouched(writes, &self.last_read)
                && untouched(writes, &self.last_write)
                && untouched(reads, &self.last_write)
        };
        if can_move(first) { Some(late) } else { (self.last_load < early && can_move(second)).then_some(early) }
    }
}

fn join(gpu: Gpu, a: Option<Inst>, b: Option<Inst>) -> Option<Inst> {
    let (a, b) = (a?, b?);
    let pair = |x, y| Inst::pair(gpu, x, y).filter(|pair| !Erratum::VopdOverwrite.is_in(gpu, pair, 0));
    if a.opcode.is(Flags::DUAL_X) { pair(&a, &b) } else { pair(&b, &a) }
}

const RESULT_BANKS: u16 = 3;

/// A bit for the bank that the result and each of the first two sources take. This is stricter than [`Inst::pair`]: it
/// avoids [`Erratum::VopdParity`], and a VGPR that both halves read, which llvm-mc-22 would refuse.
fn banks(gpu: Gpu, inst: &Inst, commuted: bool) -> u16 {
    let bank = |index: usize, mask: u8| if let Operand::Vgpr(n) = inst.operands[index] { 1 << (n & mask) } else { 0 };
    let (first, second) = if commuted { (2, 1) } else { (1, 2) };
    let sources = if gpu.has_erratum(Erratum::VopdParity) { 1 } else { 3 };
    bank(0, 1) | bank(first, sources) << 2 | bank(second, sources) << 6
}
