//! What the scheduler needs to know of a GPU: how long things take, and how many registers a wave may as well use.
//!
//! Occupancy comes first. The registers that are left in the step that the function needs go to issuing loads early,
//! and waves are given up for more only where each wave would gain more than that.

use planish_amdgpu_isa::{Family, Feature, Flags, Format, Gpu, Opcode, Unit};
use planish_machine::{Bank, Behavior, Hint, Operand, Policy, Pressure};

use crate::budget::RegisterBudget;
use crate::mir::{self, AGPR, Amdgpu, Function, Inst, Op, SGPR, VGPR};

/// Kept back from a budget, for the gaps that tuples leave, the copies that constraints need, and the lane masks that
/// linearisation adds.
const SPARE_SGPRS: u32 = 20;
/// What the scheduler gets beyond the need in any case. To spill so many SGPRs costs less than one wait for memory.
const LEAST_FREE_SGPRS: u32 = 8;

/// Times are in the issue slots of one wave, which are four cycles on CDNA. Those of memory allow for a few other
/// waves on the same port.
#[inline]
fn timing(gpu: Gpu, opcode: Opcode, inst: &Inst) -> Behavior {
    let is_cdna = gpu.has(Feature::Agprs);
    let either = |cdna: u16, rdna: u16| if is_cdna { cdna } else { rdna };
    let plain = |cycles, latency| Behavior { cycles, latency, ..Behavior::default() };
    let access = |pipe, latency, busy| match inst.defs {
        0 => plain(1, 0),
        _ => Behavior { is_load: true, pipe, busy, ..plain(1, latency) },
    };
    match opcode.unit() {
        Unit::Valu if opcode.is(Flags::MATRIX) => match gpu.passes(opcode) as u16 {
            0 => plain(if gpu.family() == Family::Gfx11 { 32 } else { 16 }, 0),
            passes => Behavior { pipe: MATRIX_PIPE, busy: passes, ..plain(1, passes + 3) },
        },
        Unit::Valu if opcode.is(Flags::TRANS) && is_cdna => plain(4, 5),
        Unit::Valu if opcode.is(Flags::TRANS) => Behavior { pipe: TRANSCENDENTAL_PIPE, busy: 4, ..plain(1, 12) },
        // Two wait states must pass before a vector instruction reads a mask.
        Unit::Valu if is_cdna && opcode.format() == Format::Vopc => plain(1, 3),
        // And before one reads a vector register of another lane.
        Unit::Valu if is_cdna && inst.modifiers.is_dpp() => Behavior { lead: 1, ..plain(1, 2) },
        // Longer than it is, which brings independent work together for dual issue and against hazards.
        Unit::Valu => plain(1, either(2, 8)),
        Unit::Salu | Unit::Export => plain(1, either(1, 2)),
        Unit::Smem => access(0, either(16, 100), 0),
        // An exchange between lanes may overtake one that waits for its operand.
        Unit::Lds if inst.memory.reads == 0 => access(0, either(40, 48), 0),
        Unit::Lds => access(LDS_PIPE, either(40, 48), 2 * inst.defs),
        Unit::Vmem | Unit::Flat => access(MEMORY_PIPE, either(160, 400), 1),
    }
}

fn is_reload(func: &Function, copy: &Inst, budget: &RegisterBudget) -> bool {
    let is_far = |slot: &Operand| slot.is_slot_of(VGPR) && u32::from(slot.unit) >= budget.slots_in_agprs();
    func.uses(copy).iter().any(is_far) && func.defs(copy)[0].vreg().is_some()
}

/// Whether it is a load for which only the load of the register's other half waits, and that not at all.
#[inline]
fn fills_first_half(func: &Function, inst: &Inst, opcode: Opcode) -> bool {
    opcode.flags().contains(Flags::LOAD | Flags::READS_DST)
        && func.uses(inst).last().is_some_and(|old| old.vreg().is_none())
}

/// The kinds of instruction, each with the bits of a `sched.barrier` mask that name it. The last that fits counts.
const KINDS: [(Unit, Flags, u32); 8] = [
    (Unit::Valu, Flags::empty(), 0x3),
    (Unit::Salu, Flags::empty(), 0x5),
    (Unit::Valu, Flags::MATRIX, 0x9),
    (Unit::Valu, Flags::TRANS, 0x401),
    (Unit::Vmem, Flags::empty(), 0x30),
    (Unit::Vmem, Flags::STORE, 0x50),
    (Unit::Lds, Flags::empty(), 0x180),
    (Unit::Lds, Flags::STORE, 0x280),
];

const FENCES: [Opcode; 5] =
    [Opcode::S_BARRIER, Opcode::S_BARRIER_SIGNAL, Opcode::S_BARRIER_WAIT, Opcode::BUFFER_WBL2, Opcode::GLOBAL_WB];

const MATRIX_PIPE: u8 = 1;
const TRANSCENDENTAL_PIPE: u8 = 2;
const LDS_PIPE: u8 = 3;
const MEMORY_PIPE: u8 = 4;

impl Policy<Amdgpu> for RegisterBudget {
    fn banks(&self) -> [Bank; 2] {
        [VGPR, if self.shares_with_agprs { AGPR } else { SGPR }]
    }

    #[inline]
    fn behavior(&self, func: &Function, inst: &Inst) -> Behavior {
        let effects = mir::effects(func, inst);
        match inst.opcode {
            Op::Machine(opcode) if fills_first_half(func, inst, opcode) => {
                Behavior { cycles: 1, ..Behavior::default() }
            }
            Op::Machine(opcode) | Op::Qualified(opcode, _) => {
                let is_boundary = opcode.is(Flags::WRITES_MODE | Flags::WRITES_EXEC);
                Behavior { effects, is_boundary, is_fence: FENCES.contains(&opcode), ..timing(self.gpu, opcode, inst) }
            }
            Op::Copy if is_reload(func, inst, self) => timing(self.gpu, Opcode::SCRATCH_LOAD_B32, inst),
            Op::Drain(_) => Behavior { effects, is_fence: true, cycles: 1, ..Behavior::default() },
            Op::Copy | Op::Hint | Op::Address | Op::ReadIndexed | Op::WriteIndexed => {
                Behavior { effects, cycles: 1, ..Behavior::default() }
            }
            Op::Assembly if !effects.pinned => Behavior { effects, cycles: 1, ..Behavior::default() },
            Op::Mark | Op::AwaitMarks(_) => Behavior { effects, ..Behavior::default() },
            _ => Behavior { effects, is_boundary: true, ..Behavior::default() },
        }
    }

    #[inline]
    fn hint(&self, func: &Function, inst: &Inst) -> Option<Hint> {
        let kinds = |mask: u32| {
            (0..).zip(KINDS).fold(0, |kinds, (kind, (.., bits))| kinds | u8::from(mask & bits != 0) << kind)
        };
        match (inst.opcode == Op::Hint).then(|| func.uses(inst))? {
            [mask] => Some(Hint::Fence { kinds: !kinds(mask.payload) }),
            [mask, size] => Some(Hint::Group { kinds: kinds(mask.payload), size: size.payload }),
            _ => None,
        }
    }

    fn kind(&self, inst: &Inst) -> Option<u8> {
        let opcode = inst.opcode.machine()?;
        let own = if opcode.unit() == Unit::Flat { Unit::Vmem } else { opcode.unit() };
        KINDS.iter().rposition(|&(unit, flags, _)| unit == own && opcode.flags().contains(flags)).map(|kind| kind as u8)
    }

    fn budget(&self, [vgprs, sgprs]: Pressure) -> Pressure {
        let others = match self.sgprs.saturating_sub(SPARE_SGPRS) {
            _ if self.shares_with_agprs => self.agprs.saturating_sub(self.spare_vgprs),
            free => free.max(sgprs + LEAST_FREE_SGPRS),
        };
        [self.vgpr_target(vgprs).saturating_sub(self.spare_vgprs), others]
    }

    fn larger_budget(&self, budget: Pressure) -> Option<Pressure> {
        let [vgprs, _] = self.budget([budget[0] * 5 / 4 + self.spare_vgprs, 0]);
        (vgprs > budget[0]).then_some([vgprs, budget[1]])
    }

    /// Not quite in proportion to the waves, since they share units and a launch may not have enough of them.
    fn overlap(&self, [vgprs, _]: Pressure) -> f32 {
        // Groups are resident whole, but may be smaller than their limit.
        let waves = self.occupancy(vgprs);
        (waves + self.gpu.waves_in_whole_groups(waves, self.max_group_size)) as f32 / 2.0 + 1.0
    }
}
