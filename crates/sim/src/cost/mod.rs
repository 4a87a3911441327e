//! What one instruction asks of the compute unit.

pub mod figures;
mod transfer;

use planish_amdgpu_isa::{DelayAlu, Flags, Format, Inst, Opcode, OperandType, RegisterList, Registers, Unit};

use self::figures::{Class, Speed};
pub use self::transfer::Transfer;
use crate::check::hazards::mfma;
use crate::check::{Counter, Facts, Limits, RegisterSet, Traffic};
use crate::chip::Chip;
use crate::instruction::{DEALLOC_VGPRS, Site};

/// What an instruction must find free on its SIMD. Different waves may enter different pipes in one cycle.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pipe {
    None,
    Scalar,
    Vector,
    /// The vector unit and the one beside it.
    Side,
    Lds,
    Memory,
}

impl Pipe {
    pub const COUNT: usize = 6;
}

#[derive(Clone, Copy)]
pub enum Effect {
    None,
    Scalar,
    Vector {
        is_transcendental: bool,
        writes_scalar: bool,
    },
    /// The trace says where it leads.
    Jump,
    ScalarLoad,
    /// The trace says how long it keeps LDS and the vector cache busy.
    Access {
        counter: Option<Counter>,
        is_flat: bool,
    },
    Wait(Limits),
    /// `s_waitcnt_depctr`, with its immediate.
    Drain(u16),
    Delay(DelayAlu),
    /// So many instructions follow with no other wave's between them.
    Clause(u8),
    Priority(u8),
    Barrier {
        signal: bool,
        wait: bool,
    },
    FreeRegisters,
    End,
}

/// What the code alone does not say of a wave's run: where each jump led, and each access's [`Transfer`].
pub type Trace = Vec<u32>;

pub struct Cost {
    pub pipe: Pipe,
    /// Cycles until the wave may issue again.
    pub issue: u32,
    pub speed: Speed,
    pub effect: Effect,
    /// The registers for which the wave waits before it issues. CDNA has none: there the code must keep its distance.
    pub awaited: Box<[u16]>,
    /// Those for which it waits inside the vector unit, holding up all other waves. `s_delay_alu` avoids that.
    pub stalling: Box<[u16]>,
    pub results: Box<[u16]>,
}

impl Cost {
    pub fn of(inst: &Inst, site: &Site, facts: &Facts, traffic: Traffic) -> Self {
        let (chip, effect) = (site.chip, effect(site, facts, traffic));
        let interval = figures::issue_interval(chip);
        let speed = match effect {
            Effect::Vector { .. } => vector_speed(site, facts),
            Effect::Scalar => figures::speed(chip, class(site, facts)),
            _ => Speed { latency: 0, busy: interval, side: 0 },
        };
        let pipe = match effect {
            Effect::Vector { .. } if speed.side != 0 => Pipe::Side,
            Effect::Vector { .. } => Pipe::Vector,
            Effect::Scalar | Effect::ScalarLoad => Pipe::Scalar,
            Effect::Access { .. } if facts.unit == Unit::Lds => Pipe::Lds,
            Effect::Access { .. } => Pipe::Memory,
            _ => Pipe::None,
        };
        let issue = match site.opcode {
            Opcode::S_DELAY_ALU => 0,
            Opcode::S_SLEEP => interval + figures::SLEEP * u32::from(site.modifiers.simm16() & 127),
            _ if chip.is_cdna() && facts.is_valu() => speed.busy,
            _ => interval * u32::from(facts.wait_states()),
        };
        let units = |list: RegisterList| list.into_iter().filter(|_| !chip.is_cdna()).flat_map(Registers::units);
        let stalls = |&unit: &u16| chip >= Chip::Rdna3 && facts.is_valu() && unit >= Registers::FIRST_VGPR;
        let (stalling, awaited): (Vec<_>, Vec<_>) = units(inst.reads(site.gpu)).map(|n| n as u16).partition(stalls);
        let results = units(inst.writes(site.gpu)).map(|unit| unit as u16).collect();
        Self { pipe, issue, speed, effect, awaited: awaited.into(), stalling: stalling.into(), results }
    }

    /// Adds to the trace of a wave that has run this instruction, and goes on at `pc`.
    #[inline]
    pub fn record(&self, trace: &mut Trace, pc: u64, transfer: &mut Transfer) {
        match self.effect {
            Effect::Jump => trace.push(pc as u32),
            Effect::Access { .. } => trace.extend(std::mem::take(transfer).to_words()),
            _ => {}
        }
    }
}

fn effect(site: &Site, facts: &Facts, traffic: Traffic) -> Effect {
    let immediate = site.modifiers.simm16();
    match (facts.unit, traffic) {
        (_, Traffic::Wait(limits)) => return Effect::Wait(limits),
        (_, Traffic::Issue(Counter::Scalar, _)) => return Effect::ScalarLoad,
        (Unit::Lds | Unit::Vmem | Unit::Flat, _) => {
            let counter = if let Traffic::Issue(counter, _) = traffic { Some(counter) } else { None };
            return Effect::Access { counter, is_flat: facts.unit == Unit::Flat };
        }
        (Unit::Valu, _) => {
            let writes_scalar = facts.writes.meets(&RegisterSet::SCALARS);
            return Effect::Vector { is_transcendental: facts.is_transcendental, writes_scalar };
        }
        _ => {}
    }
    match site.name {
        "s_endpgm" => Effect::End,
        "s_setpc_b64" | "s_swappc_b64" => Effect::Jump,
        _ if site.opcode.is(Flags::BRANCH) => Effect::Jump,
        "s_waitcnt_depctr" => Effect::Drain(immediate),
        "s_delay_alu" => DelayAlu::decode(immediate).map_or(Effect::None, Effect::Delay),
        "s_clause" => Effect::Clause((immediate & 63) as u8 + 1),
        "s_setprio" => Effect::Priority((immediate & 3) as u8),
        "s_sendmsg" if immediate == DEALLOC_VGPRS => Effect::FreeRegisters,
        name if name.starts_with("s_barrier") => {
            Effect::Barrier { signal: !name.contains("wait"), wait: !name.contains("signal") }
        }
        _ if site.opcode.format() == Format::Sopp || site.opcode.is(Flags::PADDING) => Effect::None,
        _ => Effect::Scalar,
    }
}

fn vector_speed(site: &Site, facts: &Facts) -> Speed {
    let (chip, interval) = (site.chip, figures::issue_interval(site.chip));
    match facts.matrix {
        Some(shape) if chip.is_cdna() => {
            let side = interval * u32::from(mfma::passes(chip, &shape));
            Speed { latency: side, busy: interval, side }
        }
        Some(shape) => {
            let cycles = figures::wmma_cycles(chip, shape.k as u32 >> u32::from(shape.sparse), shape.a.bits());
            Speed { latency: cycles, busy: cycles, side: 0 }
        }
        None => {
            let speed @ Speed { latency, busy, side } = figures::speed(chip, class(site, facts));
            // RDNA runs a wave64 as two halves, unless it can use both of the ALUs that serve dual issue.
            let is_dual = chip >= Chip::Rdna3 && (site.opcode.is(Flags::DUAL_X) || site.opcode == Opcode::V_FMA_F32);
            let has_halves = !chip.is_cdna() && site.gpu.is_wave64() && !is_dual;
            if has_halves { Speed { latency: latency + busy.max(side), busy: 2 * busy, side: 2 * side } } else { speed }
        }
    }
}

fn class(site: &Site, facts: &Facts) -> Class {
    let has = |ty| site.slots.iter().any(|slot| slot.ty == ty);
    let is_conversion = facts.is(&["v_cvt_"]) && site.opcode.format() == Format::Vop1 && has(OperandType::F32);
    match site.name {
        _ if !facts.is_valu() && site.slots.iter().any(|slot| slot.ty.is_float()) => Class::ScalarFloat,
        _ if !facts.is_valu() => Class::Scalar,
        name if name.starts_with("v_s_") => Class::ScalarTranscendental,
        _ if facts.is_transcendental && has(OperandType::F64) => Class::DoubleTranscendental,
        _ if facts.is_transcendental => Class::Transcendental,
        _ if has(OperandType::F64) => Class::Double,
        _ if is_conversion => Class::Conversion,
        "v_mul_lo_u32" | "v_mul_hi_u32" | "v_mul_hi_i32" | "v_mad_u64_u32" | "v_mad_i64_i32" => Class::Product,
        name if name.contains("qsad") => Class::Product,
        _ if has(OperandType::I64) => Class::Wide,
        _ => Class::Vector,
    }
}
