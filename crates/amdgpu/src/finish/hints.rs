//! Finds the hints that only affect speed: clauses of loads, and `s_delay_alu`.
//!
//! From gfx11, a vector instruction that reads a fresh result holds up every wave of its SIMD, unless a delay before it
//! names the instruction to wait for. A clause keeps other waves' accesses from coming between neighbouring loads.
//!
//! Needs: the final order of the instructions, with their waits and mitigations.
//! Cost: one walk. Jumps are ignored, since one that is taken outlasts any latency.

use planish_amdgpu_isa::{Delay, DelayAlu, Flags, Format, Gpu, Inst, Opcode, OperandType, Registers, Role, Unit};

use super::code::{Code, Item, Note};
use super::hazards::Mitigation;
use super::waits::Wait;

/// The most that gfx11 and gfx12 allow.
const LONGEST_CLAUSE: u8 = 32;
/// How far back a delay can point, among plain and among transcendental instructions.
const DELAY_REACH: [u32; 2] = [4, 3];
/// How many instructions may lie between the two that one delay serves.
const LONGEST_SKIP: u32 = 5;
const ACCESS: Flags = Flags::LOAD.union(Flags::STORE).union(Flags::LDS_DMA);

/// What goes directly in front of an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hint {
    None,
    Delay(DelayAlu),
    /// With the number of its instructions.
    Clause(u8),
}

impl Hint {
    #[inline]
    pub fn instruction(self) -> Option<Inst> {
        match self {
            Hint::None => None,
            Hint::Delay(delay) => Some(Inst::with_simm16(Opcode::S_DELAY_ALU, delay.encode())),
            Hint::Clause(length) => Some(Inst::with_simm16(Opcode::S_CLAUSE, u16::from(length) - 1)),
        }
    }
}

/// The latest result in a VGPR.
#[derive(Clone, Copy, Default)]
struct Latest {
    ready: u32,
    /// Its instruction's place among those of its kind.
    number: u32,
    is_transcendental: bool,
}

struct Delays {
    results: [Latest; 256],
    cycle: u32,
    /// How many plain and transcendental instructions have issued.
    issued: [u32; 2],
    /// A delay with room for a second instruction: its item, and how many instructions have followed that.
    open: Option<(usize, u32)>,
}

pub fn find(code: &Code, waits: &[Wait], mitigations: &[Mitigation], hints: &mut Vec<Hint>) {
    let gpu = code.gpu;
    if !gpu.supports(Opcode::S_CLAUSE) {
        return;
    }
    hints.resize(code.items.len(), Hint::None);
    let has_delays = gpu.supports(Opcode::S_DELAY_ALU);
    let mut delays = Delays { results: [Latest::default(); 256], cycle: 0, issued: [0; 2], open: None };
    for block in 0..code.starts.len() {
        // The first load of the clause that is growing, and its length so far.
        let mut clause: Option<(usize, u8)> = None;
        delays.open = None;
        for index in code.block(block) {
            let (item, wait, mitigation) = (&code.items[index], waits[index], mitigations[index]);
            let waited = if wait == Wait::NONE { 0 } else { wait.instructions(gpu).len() };
            let inserted =
                waited + if mitigation == Mitigation::NONE { 0 } else { mitigation.instructions(&item.inst).len() };
            clause = clause.filter(|_| inserted == 0);
            delays.pass(inserted as u32);
            if !item.is_emitted() {
                continue;
            }
            clause = match clause {
                Some((first, length))
                    if length < LONGEST_CLAUSE && are_neighbours(&code.items[first].inst, &item.inst) =>
                {
                    hints[first] = Hint::Clause(length + 1);
                    Some((first, length + 1))
                }
                _ => is_load(item).then_some((index, 1)),
            };
            match item.inst.opcode.unit() {
                Unit::Valu if has_delays => {
                    delays.visit(gpu, index, item, [code.reads(item), code.writes(item)], hints)
                }
                Unit::Salu if item.note == Note::None && !item.is_call() => delays.pass(1),
                // A clause's own instruction would change the count.
                _ => (delays.cycle, delays.open) = (delays.cycle + 1, None),
            }
        }
    }
}

fn is_load(item: &Item) -> bool {
    let opcode = item.inst.opcode;
    matches!(opcode.unit(), Unit::Vmem | Unit::Flat | Unit::Smem)
        && opcode.flags() & ACCESS == Flags::LOAD
        && opcode.format() != Format::Image
}

/// Whether a load is of the first one's kind, and from the same base.
fn are_neighbours(first: &Inst, next: &Inst) -> bool {
    const BASES: [Role; 4] = [Role::Sbase, Role::Srsrc, Role::Saddr, Role::Vaddr];
    let base = |inst: &Inst| BASES.into_iter().map(|role| inst.operand(role)).find(|base| !base.is_none());
    let kind = |inst: &Inst| (inst.opcode.format(), inst.opcode.flags() & ACCESS);
    kind(first) == kind(next) && base(first) == base(next)
}

/// The cycles until the unit takes another instruction, and until the result can be read.
fn speed(gpu: Gpu, opcode: Opcode) -> (u32, u32) {
    use Opcode::*;
    match opcode {
        _ if opcode.is(Flags::MATRIX) => (16, 16),
        _ if gpu.operands(opcode).iter().any(|info| info.ty == OperandType::F64) => (32, 38),
        _ if opcode.is(Flags::TRANS) => (1, 10),
        V_MUL_LO_U32 | V_MUL_HI_U32 | V_MUL_HI_I32 | V_MAD_U64_U32 | V_MAD_I64_I32 => (4, 8),
        V_LSHLREV_B64 | V_LSHRREV_B64 | V_ASHRREV_I64 => (2, 6),
        _ => (1, 5),
    }
}

fn vgprs(list: &[Registers]) -> impl Iterator<Item = usize> {
    let vectors = list.iter().filter(|registers| registers.first >= Registers::FIRST_VGPR);
    vectors.flat_map(|registers| registers.units()).map(|unit| (unit - usize::from(Registers::FIRST_VGPR)) % 256)
}

impl Delays {
    /// Other instructions go by.
    #[inline]
    fn pass(&mut self, count: u32) {
        self.cycle += count;
        self.open = self.open.map(|(index, since)| (index, since + count));
    }

    fn visit(&mut self, gpu: Gpu, index: usize, item: &Item, [reads, writes]: [&[Registers]; 2], hints: &mut [Hint]) {
        // For each kind, how far back the nearest result is that has yet to arrive.
        let (mut nearest, mut start) = ([u32::MAX; 2], self.cycle);
        for result in vgprs(reads).map(|vgpr| self.results[vgpr]).filter(|result| result.ready > self.cycle) {
            let kind = usize::from(result.is_transcendental);
            nearest[kind] = nearest[kind].min(self.issued[kind] - result.number);
            start = start.max(result.ready);
        }
        let plain = (nearest[0] <= DELAY_REACH[0]).then_some(Delay::Valu(nearest[0] as u8));
        let transcendental = (nearest[1] <= DELAY_REACH[1]).then_some(Delay::Trans(nearest[1] as u8));
        match (plain.or(transcendental), plain.and(transcendental), self.open) {
            (None, ..) => {}
            (Some(first), Some(second), _) => {
                (hints[index], self.open) = (Hint::Delay(DelayAlu { first, skip: 0, second }), None);
            }
            (Some(second), None, Some((earlier, skip @ ..=LONGEST_SKIP)))
                if let Hint::Delay(delay) = hints[earlier] =>
            {
                (hints[earlier], self.open) = (Hint::Delay(DelayAlu { skip: skip as u8, second, ..delay }), None);
            }
            (Some(first), ..) => {
                (hints[index], self.open) =
                    (Hint::Delay(DelayAlu { first, skip: 0, second: Delay::None }), Some((index, 0)));
            }
        }
        self.pass(1);
        let (is_transcendental, (busy, latency)) = (item.inst.opcode.is(Flags::TRANS), speed(gpu, item.inst.opcode));
        let issued = &mut self.issued[usize::from(is_transcendental)];
        vgprs(writes).for_each(|vgpr| {
            self.results[vgpr] = Latest { ready: start + latency, number: *issued, is_transcendental }
        });
        (*issued, self.cycle) = (*issued + 1, start + busy);
    }
}
