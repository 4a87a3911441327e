//! The hazards of CDNA and gfx10, which are avoided by distance: so many instructions must lie between two others.

use planish_amdgpu_isa::{Feature, Flags, Format, Gpu, Inst, Opcode, Registers, Role, SdwaSelect, Unit};
use smallvec::SmallVec;

use super::{Mitigation, matrix};
use crate::finish::code::{Code, Item, overlap};
use crate::finish::dataflow::{self, Analysis, Join};
use crate::finish::waits::Wait;

bitflags::bitflags! {
    /// What an instruction is, as far as the rules tell.
    #[derive(Clone, Copy)]
    struct Class: u32 {
        /// Matrix instructions included, and loads into LDS.
        const VALU = 1;
        const VMEM = 1 << 1;
        const LDS = 1 << 2;
        const MFMA = 1 << 3;
        const F64_MFMA = 1 << 4;
        /// Writes by vector instructions other than MFMA. The scalar registers include EXEC.
        const WRITES_VGPR = 1 << 5;
        const WRITES_SGPR = 1 << 6;
        const WRITES_EXEC = 1 << 7;
        const WRITES_PART = 1 << 8;
        const TRANS = 1 << 9;
        const NOT_TRANS = 1 << 10;
        const DOT = 1 << 11;
        const DPP = 1 << 12;
        const READS_LANE = 1 << 13;
        const SELECTS_LANE = 1 << 14;
        const SWAPS_LANES = 1 << 15;
        const DIV_FMAS = 1 << 16;
        const F64_FMA = 1 << 17;
        const WIDE_STORE = 1 << 18;
        const ATOMIC = 1 << 19;
        const SETREG = 1 << 20;
        const GETREG = 1 << 21;
        const DENORM_MODE = 1 << 22;
        const WRITES_M0 = 1 << 23;
        const NEEDS_M0 = 1 << 24;
    }
}

/// How the second instruction must depend on the first for a rule to apply.
#[derive(Clone, Copy)]
enum Link {
    Always,
    ReadsScalar,
    ReadsVector,
    ReadsOrWrites,
    /// As `ReadsOrWrites`, unless it is the same opcode and only accumulates.
    BreaksChain,
    SelectsLane,
    OverwritesData,
}

struct Rule {
    chips: Feature,
    first: Class,
    link: Link,
    then: Class,
    wait_states: u8,
}

macro_rules! rules {
    ($($chips:ident: $first:ident, $link:ident, $($then:ident)|+ => $wait_states:literal;)*) => {
        &[$(Rule {
            chips: Feature::$chips,
            first: Class::$first,
            link: Link::$link,
            then: Class::empty()$(.union(Class::$then))+,
            wait_states: $wait_states,
        },)*]
    };
}

/// The CDNA ISA guides' tables of manually inserted wait states, longest first. Those after an MFMA are in [`matrix`].
const RULES: &[Rule] = rules! {
    WaitStates: WRITES_SGPR, ReadsScalar, VMEM => 5;
    WaitStates: WRITES_EXEC, Always, DPP => 5;
    WaitStates: WRITES_SGPR, SelectsLane, SELECTS_LANE => 4;
    WaitStates: WRITES_SGPR, ReadsScalar, DIV_FMAS => 4;
    WaitStates: WRITES_EXEC, Always, MFMA | SWAPS_LANES => 4;
    ForwardingWaitStates: WRITES_EXEC, Always, READS_LANE | SELECTS_LANE => 4;
    WaitStates: DOT, BreaksChain, VALU | VMEM | LDS => 3;
    AtomicDenormModeHazard: ATOMIC, Always, DENORM_MODE => 3;
    ForwardingWaitStates: WRITES_SGPR, ReadsScalar, VALU => 2;
    WaitStates: WRITES_VGPR, ReadsVector, DPP | MFMA | SWAPS_LANES => 2;
    ForwardingWaitStates: WIDE_STORE, OverwritesData, VALU => 2;
    WaitStates: SETREG, Always, SETREG | GETREG => 2;
    WaitStates: F64_MFMA, Always, F64_FMA => 2;
    WaitStates: WIDE_STORE, OverwritesData, VALU => 1;
    ForwardingWaitStates: WRITES_VGPR, ReadsVector, READS_LANE => 1;
    ForwardingWaitStates: TRANS, ReadsVector, NOT_TRANS => 1;
    ForwardingWaitStates: WRITES_PART, ReadsOrWrites, VALU => 1;
    WaitStates: WRITES_M0, Always, NEEDS_M0 => 1;
    DoubleMfmaHazard: F64_MFMA, Always, VMEM | LDS => 1;
};

/// No rule asks for more.
const LONGEST: u8 = 20;
/// A block that more instructions than this may closely precede just starts with the longest pause.
const MAX_RECENT: usize = 64;

fn classify(code: &Code, item: &Item) -> Class {
    use Opcode::*;
    let (inst, opcode) = (&item.inst, item.inst.opcode);
    let when = |holds: bool, class| if holds { class } else { Class::empty() };
    let m0 = when(opcode.is(Flags::READS_M0) || inst.modifiers.lds() || inst.modifiers.gds(), Class::NEEDS_M0);
    m0 | match opcode.unit() {
        Unit::Valu if opcode.format() == Format::Mfma => {
            Class::VALU | Class::NOT_TRANS | Class::MFMA | when(matrix::is_double(inst), Class::F64_MFMA)
        }
        Unit::Valu => {
            let written = code.writes(item).iter().map(|registers| match registers.first {
                Registers::FIRST_VGPR.. => Class::WRITES_VGPR,
                first => Class::WRITES_SGPR | when(first & !1 == Registers::EXEC, Class::WRITES_EXEC),
            });
            let own = match opcode {
                V_READLANE_B32 => Class::READS_LANE | Class::SELECTS_LANE,
                V_READFIRSTLANE_B32 => Class::READS_LANE,
                V_WRITELANE_B32 => Class::SELECTS_LANE,
                V_PERMLANE16_SWAP_B32 | V_PERMLANE32_SWAP_B32 => Class::SWAPS_LANES,
                V_DIV_FMAS_F32 | V_DIV_FMAS_F64 => Class::DIV_FMAS,
                V_FMA_F64 | V_FMAC_F64 => Class::F64_FMA,
                V_ACCVGPR_READ_B32 | V_ACCVGPR_WRITE_B32 => Class::empty(),
                _ => when(writes_part(inst), Class::WRITES_PART) | when(opcode.is(Flags::DOT), Class::DOT),
            };
            let trans = if opcode.is(Flags::TRANS) { Class::TRANS } else { Class::NOT_TRANS };
            written.fold(Class::VALU | own | trans | when(inst.modifiers.is_dpp(), Class::DPP), Class::union)
        }
        Unit::Vmem | Unit::Flat => {
            let is_wide = opcode.is(Flags::STORE) && stored_data(code.gpu, inst).is_some_and(|data| data.count > 2);
            // AMD's programming guide has a load into LDS act as a VALU too (llvm-project PR 203548).
            let as_valu = when(loads_into_lds(inst), Class::VALU | Class::NOT_TRANS);
            Class::VMEM | as_valu | when(is_wide, Class::WIDE_STORE) | when(opcode.is(Flags::ATOMIC), Class::ATOMIC)
        }
        Unit::Lds | Unit::Export => Class::LDS,
        Unit::Salu | Unit::Smem => match opcode {
            S_SETREG_B32 | S_SETREG_IMM32_B32 => Class::SETREG,
            S_GETREG_B32 => Class::GETREG,
            S_DENORM_MODE => Class::DENORM_MODE,
            _ => when(code.writes(item).iter().any(|registers| registers.first == Registers::M0), Class::WRITES_M0),
        },
    }
}

fn loads_into_lds(inst: &Inst) -> bool {
    inst.opcode.is(Flags::LDS_DMA) || inst.modifiers.lds()
}

/// LLVM takes a write of either half of VCC for one of both, and no guide says that the chip tells them apart.
fn with_whole_vcc(registers: Registers) -> Registers {
    if registers.first & !1 == Registers::VCC { Registers { first: Registers::VCC, count: 2 } } else { registers }
}

/// Packed instructions count, as they do for LLVM, and so do the conversions that keep some bytes of their result.
fn writes_part(inst: &Inst) -> bool {
    match inst.opcode.format() {
        _ if inst.modifiers.is_sdwa() => inst.modifiers.dst_sel() != SdwaSelect::Dword,
        Format::Vop3p => true,
        Format::Vop3 if inst.opcode.is(Flags::READS_DST) => true,
        _ => inst.modifiers.op_sel() & 8 != 0,
    }
}

fn registers_in(gpu: Gpu, inst: &Inst, role: Role) -> Option<Registers> {
    inst.registers(gpu, inst.opcode.operands().iter().position(|info| info.role == role)?)
}

fn stored_data(gpu: Gpu, inst: &Inst) -> Option<Registers> {
    registers_in(gpu, inst, Role::Vdata)
}

impl Link {
    fn holds(self, code: &Code, first: &Item, then: &Item) -> bool {
        let (gpu, results, reads) = (code.gpu, code.writes(first), code.reads(then));
        let is_result = |role| registers_in(gpu, &then.inst, role).is_some_and(|source| overlap(source, results));
        match self {
            Link::Always => true,
            Link::ReadsScalar => {
                results.iter().any(|&result| !result.is_vector() && overlap(with_whole_vcc(result), reads))
            }
            Link::ReadsVector => results.iter().any(|&result| result.is_vector() && overlap(result, reads)),
            Link::BreaksChain if first.inst.opcode == then.inst.opcode => {
                is_result(Role::Src0) || is_result(Role::Src1)
            }
            Link::ReadsOrWrites | Link::BreaksChain => {
                results.iter().any(|&result| overlap(result, reads) || overlap(result, code.writes(then)))
            }
            Link::SelectsLane => is_result(Role::Src1),
            Link::OverwritesData => stored_data(gpu, &first.inst).is_some_and(|data| overlap(data, code.writes(then))),
        }
    }
}

/// An instruction that a later one may still have to keep its distance from.
#[derive(Clone, Copy)]
struct Recent {
    index: u32,
    /// A bit for each rule that it is the first instruction of.
    rules: u32,
    is_matrix: bool,
    /// The wait states since, and the most that anything needs.
    age: u8,
    window: u8,
}

#[derive(Clone, Default)]
struct State {
    recent: SmallVec<[Recent; 8]>,
    is_unknown: bool,
    /// The memory instructions directly before, which a page fault would replay together with the next.
    clause: SmallVec<[u32; 4]>,
}

struct WaitStates<'a> {
    waits: &'a [Wait],
    /// For each bit of a class, the chip's rules that have it first, and second.
    rules: [(u32, u32); 32],
    state: State,
}

pub fn find(code: &Code, waits: &[Wait], mitigations: &mut Vec<Mitigation>) {
    let mut rules = [(0, 0); 32];
    for (number, rule) in RULES.iter().enumerate().filter(|(_, rule)| code.gpu.has(rule.chips)) {
        bits(rule.first.bits()).for_each(|bit| rules[bit].0 |= 1 << number);
        bits(rule.then.bits()).for_each(|bit| rules[bit].1 |= 1 << number);
    }
    dataflow::solve(&mut WaitStates { waits, rules, state: State::default() }, code, mitigations);
}

fn bits(mut set: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        bit
    })
}

impl WaitStates<'_> {
    fn pass(&mut self, wait_states: u8) {
        self.state.recent.retain(|recent| {
            recent.age += wait_states;
            recent.age < recent.window
        });
    }

    fn needed(&self, code: &Code, item: &Item, class: Class, rules: u32) -> u8 {
        let mut needed = if self.state.is_unknown { LONGEST } else { 0 };
        let leaves = item.is_call() || item.is_return();
        for recent in &self.state.recent {
            let first = &code.items[recent.index as usize];
            let applies = |rule: &&Rule| rule.wait_states > recent.age && rule.link.holds(code, first, item);
            let mut distance =
                bits(recent.rules & rules).map(|rule| &RULES[rule]).find(applies).map_or(0, |rule| rule.wait_states);
            if leaves {
                // The other side cannot know what came before. The jump is one wait state.
                distance = recent.window - 1;
            } else if recent.is_matrix && class.intersects(Class::VALU | Class::VMEM | Class::LDS) {
                distance = distance.max(matrix::wait_states(code, first, item));
            }
            needed = needed.max(distance.saturating_sub(recent.age));
        }
        needed
    }

    /// Whether a replay of the clause with this instruction in it could find an input overwritten.
    fn spoils_clause(&self, code: &Code, item: &Item) -> bool {
        let is_scalar = |item: &Item| item.inst.opcode.unit() == Unit::Smem;
        let members = self.state.clause.iter().map(|&index| &code.items[index as usize]);
        let clobbers = |a: &Item, b: &Item| code.writes(a).iter().any(|&result| overlap(result, code.reads(b)));
        members.filter(|member| is_scalar(member) == is_scalar(item)).any(|member| {
            let is_store = item.inst.opcode.is(Flags::STORE) || !is_scalar(item) && loads_into_lds(&item.inst);
            let stores_after_load = is_store && !code.writes(member).is_empty();
            stores_after_load
                || clobbers(member, item)
                || clobbers(item, member)
                || clobbers(member, member)
                || clobbers(item, item)
        })
    }
}

impl Analysis for WaitStates<'_> {
    type State = State;
    type Need = Mitigation;
    const NOTHING: Mitigation = Mitigation::NONE;

    fn state(&mut self) -> &mut State {
        &mut self.state
    }

    fn step(&mut self, code: &Code, index: usize) -> Mitigation {
        let (item, wait) = (&code.items[index], self.waits[index]);
        if wait != Wait::NONE {
            self.pass(wait.instructions(code.gpu).len() as u8);
            self.state.clause.clear();
        }
        if !item.is_emitted() {
            return Mitigation::NONE;
        }
        let (class, opcode) = (classify(code, item), item.inst.opcode);
        let (as_first, as_second) =
            bits(class.bits()).fold((0, 0), |(a, b), bit| (a | self.rules[bit].0, b | self.rules[bit].1));
        let mut wait_states = self.needed(code, item, class, as_second);

        let replays = code.gpu.may_replay() && matches!(opcode.unit(), Unit::Smem | Unit::Vmem | Unit::Flat);
        if replays && (self.state.clause.len() >= MAX_RECENT || self.spoils_clause(code, item)) {
            wait_states = wait_states.max(1);
        }
        if wait_states > 0 || !replays {
            self.state.clause.clear();
        }
        self.state.clause.extend(replays.then_some(index as u32));

        let own =
            if opcode == Opcode::S_NOP { item.inst.modifiers.simm16() as u8 % Mitigation::LONGEST_NO_OP } else { 0 };
        self.pass(wait_states + own + 1);
        self.state.is_unknown = false;
        let is_matrix = class.contains(Class::MFMA);
        let window = match is_matrix {
            true => matrix::distances(code.gpu, &item.inst).stored,
            false => bits(as_first).next().map_or(0, |rule| RULES[rule].wait_states),
        };
        if window > 0 {
            self.state.recent.push(Recent { index: index as u32, rules: as_first, is_matrix, age: 0, window });
        }
        Mitigation { wait_states, ..Mitigation::NONE }
    }
}

impl Join for State {
    fn join(&mut self, other: &State) -> bool {
        if self.is_unknown {
            return false;
        }
        let changed = dataflow::join_events(&mut self.recent, &other.recent, |recent| (recent.index, recent.age))
            | dataflow::join_events(&mut self.clause, &other.clause, |&member| (member, 0));
        if other.is_unknown || self.recent.len() > MAX_RECENT {
            *self = State { is_unknown: true, ..State::default() };
        }
        changed || self.is_unknown
    }
}
