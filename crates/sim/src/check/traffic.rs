//! Which wait counter each instruction raises, and what each wait asks of them.

use planish_amdgpu_isa::{Flags, Format, Opcode, Role, Unit};

use super::Facts;
use crate::chip::Chip;

/// The queues of operations. Before gfx12 `lgkmcnt` counts both `Lds` and `Scalar`, and `Load` takes in `Sample` and
/// `Ray`. CDNA has no `Store`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Counter {
    Load,
    Store,
    Lds,
    Scalar,
    Sample,
    Ray,
    /// Of exports, and of the loads of a pixel shader's parameters.
    Export,
}

use Counter::*;

/// A value for each counter.
pub type PerCounter<T> = [T; Counter::ALL.len()];

/// How many operations a wait leaves on each counter; `None` for one that it does not wait for.
pub type Limits = PerCounter<Option<u8>>;

impl Counter {
    pub const ALL: [Self; 7] = [Load, Store, Lds, Scalar, Sample, Ray, Export];

    /// The most operations that it can count.
    pub fn largest(self, chip: Chip) -> u8 {
        match self {
            Lds | Scalar if chip.is_cdna() => 15,
            Scalar if chip == Chip::Rdna4 => 31,
            Ray | Export => 7,
            _ => 63,
        }
    }

    pub fn of_stores(chip: Chip) -> Self {
        if chip.is_cdna() { Load } else { Store }
    }

    /// gfx12's counter for a vector memory instruction that has a result.
    fn of_result(facts: &Facts) -> Self {
        match facts.opcode {
            opcode if opcode.format() != Format::Image => Load,
            _ if facts.is(&["image_bvh"]) => Ray,
            opcode if opcode == Opcode::IMAGE_MSAA_LOAD || !facts.operand(Role::Ssamp).is_empty() => Sample,
            _ => Load,
        }
    }

    /// The queue, if any, whose results are written in the order of issue, so that one may overwrite another.
    pub fn ordering_result(facts: &Facts, chip: Chip) -> Option<Self> {
        match facts.unit {
            Unit::Vmem if chip != Chip::Rdna4 => Some(Self::of_result(facts)),
            Unit::Lds if facts.opcode.format() == Format::Ds && !facts.modifiers.gds() => Some(Lds),
            _ => None,
        }
    }

    pub fn name(self, chip: Chip) -> &'static str {
        let names = if chip == Chip::Rdna4 {
            ["loadcnt", "storecnt", "dscnt", "kmcnt", "samplecnt", "bvhcnt", "expcnt"]
        } else {
            ["vmcnt", "vscnt", "lgkmcnt", "lgkmcnt", "vmcnt", "vmcnt", "expcnt"]
        };
        names[self as usize]
    }
}

/// What an instruction does to the counters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Traffic {
    None,
    /// It draws a ticket from one counter; a flat access draws one from `Lds` as well.
    Issue(Counter, Option<Event>),
    /// It waits before it does anything else.
    Wait(Limits),
}

impl Traffic {
    pub fn of(facts: &Facts, chip: Chip) -> Self {
        let returns = !facts.writes.is_empty() || facts.loads_into_lds();
        let counter = match facts.unit {
            Unit::Export => Export,
            Unit::Lds if facts.opcode.format() == Format::LdsDirect => Export,
            Unit::Lds if !facts.is(&["ds_nop"]) => Lds,
            Unit::Smem if returns => Scalar,
            Unit::Vmem if returns && chip == Chip::Rdna4 => Counter::of_result(facts),
            Unit::Vmem | Unit::Flat if returns || facts.is(&["global_inv"]) => Load,
            Unit::Vmem | Unit::Flat if facts.opcode.is(Flags::STORE) || facts.is(&["global_wb", "buffer_wbl2"]) => {
                Counter::of_stores(chip)
            }
            Unit::Salu if facts.is(&["s_sendmsg_rtn"]) => Scalar,
            Unit::Salu | Unit::Valu => return limits(facts, chip).map_or(Self::None, Self::Wait),
            _ => return Self::None,
        };
        Self::Issue(counter, Event::of(facts, counter))
    }
}

/// The counts that an instruction waits for. A field of all ones asks for nothing.
fn limits(facts: &Facts, chip: Chip) -> Option<Limits> {
    let wait = |fields: &[(Counter, u16)]| {
        let mut limits = Limits::default();
        for &(counter, field) in fields {
            let largest = counter.largest(chip);
            limits[counter as usize] = Some(field as u8 & largest).filter(|&count| count != largest);
        }
        limits
    };
    let classic = |vm, export, lgkm| wait(&[(Load, vm), (Export, export), (Lds, lgkm), (Scalar, lgkm)]);
    let bits = facts.modifiers.simm16();
    // The forms that name a register add its value to the count, so only with `null` is the count known.
    let count = if facts.operand(Role::Sdst).is_empty() { bits } else { u16::MAX };
    Some(match facts.opcode.name() {
        "s_waitcnt" if chip <= Chip::Rdna2 => classic(bits & 15 | bits >> 14 << 4, bits >> 4, bits >> 8),
        "s_waitcnt" if chip.is_gfx11() => classic(bits >> 10, bits, bits >> 4),
        // gfx12 ignores the operand.
        "s_waitcnt" | "s_wait_idle" => Counter::ALL.map(|_| Some(0)),
        "s_waitcnt_vmcnt" | "s_wait_loadcnt" => wait(&[(Load, count)]),
        "s_waitcnt_vscnt" | "s_wait_storecnt" => wait(&[(Store, count)]),
        "s_waitcnt_expcnt" | "s_wait_expcnt" => wait(&[(Export, count)]),
        "s_waitcnt_lgkmcnt" => wait(&[(Lds, count), (Scalar, count)]),
        "s_wait_dscnt" => wait(&[(Lds, count)]),
        "s_wait_kmcnt" => wait(&[(Scalar, count)]),
        "s_wait_samplecnt" => wait(&[(Sample, count)]),
        "s_wait_bvhcnt" => wait(&[(Ray, count)]),
        "s_wait_loadcnt_dscnt" => wait(&[(Load, bits >> 8), (Lds, bits)]),
        "s_wait_storecnt_dscnt" => wait(&[(Store, bits >> 8), (Lds, bits)]),
        _ if facts.opcode.format() == Format::Interp && chip >= Chip::Rdna3 => {
            wait(&[(Export, facts.modifiers.wait_exp().into())])
        }
        _ => return None,
    })
}

/// The kinds of operation whose latest one is remembered, for the rules of ordering.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Event {
    LdsRead,
    LdsWrite,
    GlobalStore,
    ScratchStore,
    /// A load or an atomic through which the wave could learn of another's release.
    Acquire,
    WriteBack,
    LoadIntoLds,
    ParameterLoad,
    ParameterExport,
    PositionExport,
    OtherExport,
}

impl Event {
    pub const ALL: [Self; 11] = {
        use Event::*;
        let [a, b, c, d] = Self::ON_EXPORT_COUNTER;
        [LdsRead, LdsWrite, GlobalStore, ScratchStore, Acquire, WriteBack, LoadIntoLds, a, b, c, d]
    };

    /// Each completes in order with its own kind only (RDNA4 ISA guide, 5.7.1.5).
    pub const ON_EXPORT_COUNTER: [Self; 4] =
        [Self::ParameterLoad, Self::ParameterExport, Self::PositionExport, Self::OtherExport];

    fn of(facts: &Facts, counter: Counter) -> Option<Self> {
        let (stores, returns) = (facts.opcode.is(Flags::STORE), !facts.writes.is_empty());
        Some(match counter {
            Scalar | Sample | Ray => return None,
            Export if returns => Self::ParameterLoad,
            Export => match facts.modifiers.target() {
                12..=16 => Self::PositionExport,
                32.. => Self::ParameterExport,
                _ => Self::OtherExport,
            },
            Lds if stores => Self::LdsWrite,
            Lds if facts.opcode.is(Flags::LOAD) && !facts.opcode.is(Flags::CROSS_LANE) => Self::LdsRead,
            Lds => return None,
            _ if facts.loads_into_lds() => Self::LoadIntoLds,
            _ if facts.opcode.format() == Format::Scratch && stores => Self::ScratchStore,
            _ if returns && (stores || facts.is_coherent) => Self::Acquire,
            _ if stores && facts.opcode.format() == Format::Global => Self::GlobalStore,
            _ if facts.is(&["global_wb", "buffer_wbl2"]) => Self::WriteBack,
            _ => return None,
        })
    }

    pub fn counter(self, chip: Chip) -> Counter {
        match self {
            Self::LdsRead | Self::LdsWrite => Lds,
            Self::GlobalStore | Self::ScratchStore | Self::WriteBack => Counter::of_stores(chip),
            Self::Acquire | Self::LoadIntoLds => Load,
            Self::ParameterLoad | Self::ParameterExport | Self::PositionExport | Self::OtherExport => Export,
        }
    }
}
