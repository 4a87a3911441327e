//! The hazards of gfx11 and gfx12, where a fresh result can miss an instruction that reads it.

use arrayvec::ArrayVec;
use planish_amdgpu_isa::{Depctr, Feature, Flags, Format, Gpu, Inst, Opcode, OperandType, Registers, Role, Unit};
use smallvec::SmallVec;

use super::{Mitigation, Spacer};
use crate::finish::code::{Code, Item, overlap};
use crate::finish::dataflow::{self, Analysis, Join};

/// A transcendental's result is unsafe with at most so many vector instructions, and so many of its kind, between.
const TRANS_WINDOW: (u8, u8) = (5, 1);
/// Two results with a write of EXEC between them are unsafe together with at most so many after the older.
const PARTIAL_WINDOW: u8 = 8;
/// SGPRs and VCC, as bits.
const SCALARS: u128 = (1 << (Registers::VCC + 2)) - 1;
const VCC: u128 = 3 << Registers::VCC;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    /// With the number of transcendentals since.
    Trans(u8),
    /// Any vector instruction in wave64, and whether a scalar one has written EXEC since.
    Valu {
        exec_changed: bool,
    },
    Matrix,
}

/// A vector result, and how many vector instructions have followed it.
#[derive(Clone, Copy)]
struct Fresh {
    registers: Registers,
    source: Source,
    age: u8,
}

#[derive(Clone, Default)]
struct State {
    fresh: SmallVec<[Fresh; 4]>,
    /// The last vector instruction wrote EXEC.
    after_cmpx: bool,
    /// Scalar registers that a vector instruction has read in a way that makes later writes of them unsafe.
    watched: u128,
    /// Those of them with such a write outstanding, by each unit.
    salu_written: u128,
    valu_written: u128,
}

struct Forwarding {
    gpu: Gpu,
    state: State,
}

pub fn find(code: &Code, is_called: bool, mitigations: &mut Vec<Mitigation>) {
    let mut analysis = Forwarding { gpu: code.gpu, state: State::default() };
    if is_called {
        analysis.assume_unknown_code();
    }
    dataflow::solve(&mut analysis, code, mitigations);
}

fn scalar_bits(list: &[Registers]) -> u128 {
    let scalars = list.iter().filter(|registers| registers.first < Registers::M0);
    scalars.fold(0, |bits, registers| bits | ((1 << registers.count) - 1) << registers.first) & SCALARS
}

/// The registers of a matrix instruction that may not be the previous one's result: all but the accumulator.
fn matrix_inputs(gpu: Gpu, inst: &Inst) -> ArrayVec<Registers, 3> {
    let has_index = inst.opcode.is(Flags::READS_DST);
    (1..3 + usize::from(has_index)).filter_map(|index| inst.registers(gpu, index)).collect()
}

fn is_permlane(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(
        opcode,
        V_PERMLANE16_B32 | V_PERMLANEX16_B32 | V_PERMLANE64_B32 | V_PERMLANE16_VAR_B32 | V_PERMLANEX16_VAR_B32
    )
}

impl Forwarding {
    fn watches_scalars(&self) -> bool {
        self.gpu.has(Feature::SgprReadHazard) || self.gpu.has(Feature::MaskWriteHazard)
    }

    fn assume_unknown_code(&mut self) {
        self.state.watched = if self.watches_scalars() { SCALARS } else { 0 };
    }

    fn vector_mitigation(&self, code: &Code, item: &Item, mitigation: &mut Mitigation) {
        let (inst, reads) = (&item.inst, code.reads(item));
        let (mut first_read, mut reads_two, mut exec_between) = (None, false, false);
        for fresh in self.state.fresh.iter().filter(|fresh| overlap(fresh.registers, reads)) {
            match fresh.source {
                Source::Trans(_) => mitigation.depctr &= Depctr::VaVdst.wait(),
                Source::Valu { exec_changed } => {
                    reads_two |= *first_read.get_or_insert(fresh.registers) != fresh.registers;
                    exec_between |= exec_changed;
                }
                Source::Matrix => {
                    if inst.opcode.is(Flags::MATRIX) && overlap(fresh.registers, &matrix_inputs(self.gpu, inst)) {
                        mitigation.spacer = Some(Spacer::NoOp);
                    }
                }
            }
        }
        if reads_two && exec_between {
            mitigation.depctr &= Depctr::VaVdst.wait();
        }
        if self.state.after_cmpx && is_permlane(inst.opcode) {
            mitigation.spacer = Some(Spacer::Move);
        }
    }

    fn scalar_mitigation(&self, code: &Code, item: &Item, mitigation: &mut Mitigation) {
        let leaves = item.is_call() || item.is_return();
        let reads = if leaves { SCALARS } else { scalar_bits(code.reads(item)) };
        // On gfx12 a scalar instruction may read what a vector one wrote.
        let is_safe = item.inst.opcode.unit() != Unit::Valu && self.gpu.has(Feature::SgprReadHazard) && !leaves;
        let from_valu = if is_safe { 0 } else { reads & self.state.valu_written };
        let fields = [
            (reads & self.state.salu_written, Depctr::SaSdst),
            (from_valu & !VCC, Depctr::VaSdst),
            (from_valu & VCC, Depctr::VaVcc),
        ];
        fields
            .into_iter()
            .filter(|&(unsafe_reads, _)| unsafe_reads != 0)
            .for_each(|(_, field)| mitigation.depctr &= field.wait());
    }

    fn wait(&mut self, depctr: u16) {
        if Depctr::VaVdst.get(depctr) == 0 {
            self.finish_vector_results();
        }
        let done = |field: Depctr, bits: u128| if field.get(depctr) == 0 { bits } else { 0 };
        self.state.salu_written &= !done(Depctr::SaSdst, SCALARS);
        self.state.valu_written &= !(done(Depctr::VaSdst, !VCC) | done(Depctr::VaVcc, VCC));
    }

    fn finish_vector_results(&mut self) {
        self.state.fresh.retain(|fresh| fresh.source == Source::Matrix);
    }

    fn execute_vector(&mut self, code: &Code, item: &Item) {
        let (gpu, opcode, state) = (self.gpu, item.inst.opcode, &mut self.state);
        if opcode == Opcode::V_NOP {
            return state.fresh.retain(|fresh| fresh.source != Source::Matrix);
        }
        state.after_cmpx = opcode.is(Flags::WRITES_EXEC);
        if !state.fresh.is_empty() {
            state.fresh.retain(|fresh| {
                fresh.age += 1;
                match &mut fresh.source {
                    Source::Trans(since) => {
                        *since += u8::from(opcode.is(Flags::TRANS));
                        fresh.age <= TRANS_WINDOW.0 && *since <= TRANS_WINDOW.1
                    }
                    Source::Valu { .. } => fresh.age <= PARTIAL_WINDOW,
                    Source::Matrix => false,
                }
            });
        }
        let sources = [
            (opcode.is(Flags::TRANS) && gpu.has(Feature::TransUseHazard), Source::Trans(0)),
            (opcode.is(Flags::MATRIX), Source::Matrix),
            (gpu.has(Feature::PartialForwardingHazard), Source::Valu { exec_changed: false }),
        ];
        for (_, source) in sources.into_iter().filter(|&(applies, _)| applies) {
            let results = code.writes(item).iter().filter(|registers| registers.is_vector());
            state.fresh.extend(results.map(|&registers| Fresh { registers, source, age: 0 }));
        }
        if self.watches_scalars() {
            self.state.watched |= self.newly_watched(code, item);
            self.state.valu_written |= self.state.watched & scalar_bits(code.writes(item));
        }
    }

    fn newly_watched(&self, code: &Code, item: &Item) -> u128 {
        let (inst, reads) = (&item.inst, scalar_bits(code.reads(item)));
        let is_mask = |info: &planish_amdgpu_isa::OperandInfo| info.ty == OperandType::Mask && info.role != Role::Sdst;
        if self.gpu.has(Feature::SgprReadHazard) {
            const EVEN: u128 = u128::MAX / 3;
            ((reads | reads >> 1) & EVEN) * 3
        } else if inst.opcode.is(Flags::READS_VCC) || inst.opcode.operands().iter().any(is_mask) {
            reads
        } else {
            0
        }
    }

    fn execute_scalar(&mut self, code: &Code, item: &Item) {
        if item.inst.opcode == Opcode::S_WAITCNT_DEPCTR {
            return self.wait(item.inst.modifiers.simm16());
        }
        let writes = code.writes(item);
        if item.is_call() {
            self.assume_unknown_code();
        }
        if self.state.watched != 0 {
            self.state.salu_written |= self.state.watched & scalar_bits(writes);
        }
        if !self.state.fresh.is_empty() && overlap(Registers { first: Registers::EXEC, count: 2 }, writes) {
            for fresh in &mut self.state.fresh {
                if let Source::Valu { exec_changed } = &mut fresh.source {
                    *exec_changed = true;
                }
            }
        }
    }
}

impl Analysis for Forwarding {
    type State = State;
    type Need = Mitigation;
    const NOTHING: Mitigation = Mitigation::NONE;

    fn state(&mut self) -> &mut State {
        &mut self.state
    }

    #[inline]
    fn step(&mut self, code: &Code, index: usize) -> Mitigation {
        let (item, mut mitigation) = (&code.items[index], Mitigation::NONE);
        let unit = item.inst.opcode.unit();
        if unit == Unit::Valu {
            self.vector_mitigation(code, item, &mut mitigation);
        }
        let is_exposed = matches!(unit, Unit::Valu | Unit::Salu) || !self.gpu.has(Feature::SgprReadHazard);
        if self.state.salu_written | self.state.valu_written != 0 && is_exposed {
            self.scalar_mitigation(code, item, &mut mitigation);
        }
        // The other side of a call cannot know what is fresh.
        if (item.is_call() || item.is_return()) && !self.state.fresh.is_empty() {
            mitigation.depctr &= Depctr::VaVdst.wait();
            mitigation.spacer =
                self.state.fresh.iter().any(|fresh| fresh.source == Source::Matrix).then_some(Spacer::NoOp);
        }
        if mitigation.depctr != Depctr::NO_WAIT {
            self.wait(mitigation.depctr);
        }
        match unit {
            Unit::Valu => self.execute_vector(code, item),
            Unit::Salu => self.execute_scalar(code, item),
            Unit::Smem if self.gpu.has(Feature::SgprReadHazard) && item.inst.opcode.is(Flags::LOAD) => {
                (self.state.salu_written, self.state.valu_written) = (0, 0);
            }
            _ if item.inst.opcode.format() != Format::Smem && item.inst.opcode.is(Flags::LOAD | Flags::STORE) => {
                self.finish_vector_results();
            }
            _ => {}
        }
        mitigation
    }
}

impl Join for State {
    fn join(&mut self, other: &State) -> bool {
        let before = (self.after_cmpx, self.watched, self.salu_written, self.valu_written);
        self.after_cmpx |= other.after_cmpx;
        self.watched |= other.watched;
        self.salu_written |= other.salu_written;
        self.valu_written |= other.valu_written;
        dataflow::join_events(&mut self.fresh, &other.fresh, |fresh| ((fresh.registers, fresh.source), fresh.age))
            || before != (self.after_cmpx, self.watched, self.salu_written, self.valu_written)
    }
}
