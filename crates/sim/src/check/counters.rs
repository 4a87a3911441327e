//! The wait counters. A register that a load will write may not be touched until a wait proves the load complete.
//!
//! Each memory instruction draws a ticket from its counter. A wait for N proves complete all but the last N tickets,
//! provided that they complete in order.

use planish_amdgpu_isa::{Flags, Format, Role, Unit};

use super::{Broken, Facts, RegisterSet};
use crate::chip::Chip;

/// The queues of operations. Before gfx12 `lgkmcnt` counts both `Lds` and `Scalar`, and CDNA has no `Store`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Counter {
    Load,
    Store,
    Lds,
    Scalar,
}

use Counter::*;

impl Counter {
    pub const ALL: [Self; 4] = [Load, Store, Lds, Scalar];

    /// The most operations that it can count.
    pub fn largest(self, chip: Chip) -> u8 {
        match self {
            Lds | Scalar if chip.is_cdna() => 15,
            Scalar if chip == Chip::Rdna4 => 31,
            _ => 63,
        }
    }

    pub fn of_stores(chip: Chip) -> Self {
        if chip.is_cdna() { Load } else { Store }
    }

    pub fn name(self, chip: Chip) -> &'static str {
        let names = if chip == Chip::Rdna4 {
            ["loadcnt", "storecnt", "dscnt", "kmcnt"]
        } else {
            ["vmcnt", "vscnt", "lgkmcnt", "lgkmcnt"]
        };
        names[self as usize]
    }
}

/// What an instruction does to the counters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Traffic {
    None,
    /// It draws a ticket from one counter; a flat access draws one from `Lds` as well.
    Issue(Counter, Option<Landmark>),
    /// It waits until each counter is at most this.
    Wait([Option<u8>; 4]),
}

impl Traffic {
    pub fn of(facts: &Facts, chip: Chip) -> Self {
        let returns = !facts.writes.is_empty() || facts.loads_into_lds();
        let counter = match facts.unit {
            Unit::Lds if !facts.is(&["ds_nop"]) => Lds,
            Unit::Smem if returns => Scalar,
            Unit::Vmem | Unit::Flat if returns || facts.is(&["global_inv"]) => Load,
            Unit::Vmem | Unit::Flat if facts.opcode.is(Flags::STORE) || facts.is(&["global_wb", "buffer_wbl2"]) => {
                Counter::of_stores(chip)
            }
            Unit::Salu if facts.is(&["s_sendmsg_rtn"]) => Scalar,
            Unit::Salu => return limits(facts, chip).map_or(Self::None, Self::Wait),
            _ => return Self::None,
        };
        Self::Issue(counter, Landmark::of(facts, counter))
    }
}

/// The counts that a wait instruction asks for. A field of all ones asks for nothing.
fn limits(facts: &Facts, chip: Chip) -> Option<[Option<u8>; 4]> {
    let bits = facts.modifiers.simm16();
    let limit = |count: u16, largest: u16| Some((count & largest) as u8).filter(|&count| u16::from(count) != largest);
    let (low, high, split_vm) = (limit(bits, 63), limit(bits >> 8, 63), limit(bits & 15 | bits >> 14 << 4, 63));
    let classic = |vm, lgkm| [vm, None, lgkm, lgkm];
    // The forms that name a register add its value to the count, so only with `null` is the count known.
    let low = low.filter(|_| facts.operand(Role::Sdst).is_empty());
    Some(match facts.opcode.name() {
        "s_waitcnt" if chip.is_cdna() => classic(split_vm, limit(bits >> 8, 15)),
        "s_waitcnt" if chip == Chip::Rdna2 => classic(split_vm, high),
        "s_waitcnt" if chip.is_gfx11() => classic(limit(bits >> 10, 63), limit(bits >> 4, 63)),
        // gfx12 ignores the operand.
        "s_waitcnt" | "s_wait_idle" => [Some(0); 4],
        "s_waitcnt_vmcnt" | "s_wait_loadcnt" => [low, None, None, None],
        "s_waitcnt_vscnt" | "s_wait_storecnt" => [None, low, None, None],
        "s_waitcnt_lgkmcnt" => classic(None, low),
        "s_wait_dscnt" => [None, None, low, None],
        "s_wait_kmcnt" => [None, None, None, limit(bits, 31)],
        "s_wait_loadcnt_dscnt" => [high, None, low, None],
        "s_wait_storecnt_dscnt" => [None, high, low, None],
        _ => return None,
    })
}

/// The kinds of operation whose latest one is remembered, for the rules of ordering.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Landmark {
    LdsRead,
    LdsWrite,
    GlobalStore,
    ScratchStore,
    /// A load or an atomic through which the wave could learn of another's release.
    Acquire,
    WriteBack,
    LoadIntoLds,
}

impl Landmark {
    const ALL: [Self; 7] = {
        use Landmark::*;
        [LdsRead, LdsWrite, GlobalStore, ScratchStore, Acquire, WriteBack, LoadIntoLds]
    };

    fn of(facts: &Facts, counter: Counter) -> Option<Self> {
        let (stores, returns) = (facts.opcode.is(Flags::STORE), !facts.writes.is_empty());
        Some(match counter {
            Scalar => return None,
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
        }
    }
}

/// A load whose registers are not yet safe.
#[derive(Clone, PartialEq)]
struct Outstanding {
    address: u64,
    registers: RegisterSet,
    /// Its ticket from each counter; 0 where it has none.
    tickets: [u64; 4],
    /// It is a global, scratch or buffer load, and another such may overwrite its registers with no wait.
    is_ordered: bool,
}

/// The counters of one wave.
#[derive(Clone, PartialEq)]
pub struct Counters {
    pub chip: Chip,
    issued: [u64; 4],
    completed: [u64; 4],
    last_flat: [u64; 4],
    /// The ticket and the address of the latest operation of each kind.
    landmarks: [(u64, u64); Landmark::ALL.len()],
    loads: Vec<Outstanding>,
    /// The registers of all `loads`.
    busy: RegisterSet,
}

impl Counters {
    pub fn new(chip: Chip) -> Self {
        let (issued, completed, last_flat, landmarks, loads, busy) = Default::default();
        Self { chip, issued, completed, last_flat, landmarks, loads, busy }
    }

    /// Checks one instruction, and counts it.
    #[inline]
    pub fn step(&mut self, facts: &Facts, traffic: Traffic, warnings: &mut Vec<Broken>) -> Result<(), Broken> {
        if !self.loads.is_empty() && self.busy.meets(&facts.touched) {
            self.check_overlap(facts)?;
        }
        if facts.orders_memory {
            self.check_order(facts, warnings)?;
        }
        match traffic {
            Traffic::None => {}
            Traffic::Issue(counter, landmark) => self.issue(facts, counter, landmark),
            Traffic::Wait(limits) => self.wait(limits),
        }
        Ok(())
    }

    /// Checks registers that an instruction chooses as it runs.
    pub fn check_unit(&self, first: u16, count: u16) -> Result<(), Broken> {
        self.check(RegisterSet::of(first, count), "uses", |_| true)
    }

    fn check_overlap(&mut self, facts: &Facts) -> Result<(), Broken> {
        let is_ordered = self.is_ordered(facts);
        self.check(facts.reads, "reads", |_| true)?;
        self.check(facts.writes, "writes", |load| !(is_ordered && load.is_ordered))?;
        // The new load completes after those that it overwrites.
        self.loads.retain(|load| !(load.registers - facts.writes).is_empty());
        Ok(())
    }

    fn is_ordered(&self, facts: &Facts) -> bool {
        facts.unit == Unit::Vmem && self.chip != Chip::Rdna4
    }

    fn check(&self, registers: RegisterSet, verb: &str, matters: impl Fn(&Outstanding) -> bool) -> Result<(), Broken> {
        let Some(load) = self.loads.iter().rfind(|load| load.registers.meets(&registers) && matters(load)) else {
            return Ok(());
        };
        let needed = |&counter: &Counter| {
            let ticket = Some(load.tickets[counter as usize]).filter(|&ticket| !self.is_complete(counter, ticket))?;
            let count = if self.is_in_order(counter) { self.issued[counter as usize] - ticket } else { 0 };
            Some(format!("{}({count})", counter.name(self.chip)))
        };
        let (register, needed) =
            (load.registers & registers, Counter::ALL.iter().filter_map(needed).collect::<Vec<_>>());
        let rule = format!("missing wait: it {verb} {register} while a load is still writing it");
        Err(Broken::after(load.address, rule, format!("wait for {}", needed.join(" and "))))
    }

    /// The waits that are part of a fence, and that before the VGPRs are freed.
    fn check_order(&self, facts: &Facts, warnings: &mut Vec<Broken>) -> Result<(), Broken> {
        if facts.opcode.is(Flags::STORE) {
            let rule = "it releases while the cache is still being written back";
            warnings.extend(self.require(Landmark::WriteBack, rule).err());
            Ok(())
        } else if facts.is_salu() {
            self.require(Landmark::ScratchStore, "the VGPRs are freed with a store to scratch outstanding")
        } else {
            self.require(Landmark::Acquire, "the cache is invalidated before the load that acquires has returned")
        }
    }

    /// The address of an operation of this kind that is not known to be complete.
    pub fn outstanding(&self, landmark: Landmark) -> Option<u64> {
        let (ticket, address) = self.landmarks[landmark as usize];
        (!self.is_complete(landmark.counter(self.chip), ticket)).then_some(address)
    }

    /// Checks that all operations of this kind are complete.
    pub fn require(&self, landmark: Landmark, otherwise: &str) -> Result<(), Broken> {
        let Some(address) = self.outstanding(landmark) else { return Ok(()) };
        let fix = format!("wait for {}(0)", landmark.counter(self.chip).name(self.chip));
        Err(Broken::after(address, format!("missing wait: {otherwise}"), fix))
    }

    fn issue(&mut self, facts: &Facts, counter: Counter, landmark: Option<Landmark>) {
        let mut tickets = [0; 4];
        for counter in [counter].into_iter().chain((facts.unit == Unit::Flat).then_some(Lds)) {
            self.issued[counter as usize] += 1;
            tickets[counter as usize] = self.issued[counter as usize];
        }
        if facts.unit == Unit::Flat {
            self.last_flat = tickets;
            if facts.opcode.is(Flags::STORE) {
                self.landmarks[Landmark::LdsWrite as usize] = (tickets[Lds as usize], facts.address);
            }
        }
        if let Some(landmark) = landmark {
            self.landmarks[landmark as usize] = (tickets[counter as usize], facts.address);
        }
        if !facts.writes.is_empty() {
            let is_ordered = self.is_ordered(facts);
            self.loads.push(Outstanding { address: facts.address, registers: facts.writes, tickets, is_ordered });
            self.busy |= facts.writes;
        }
    }

    /// Whether a count above zero proves anything.
    fn is_in_order(&self, counter: Counter) -> bool {
        match counter {
            Scalar => false,
            _ if self.chip.is_cdna() && !self.are_complete(&self.last_flat) => false,
            Lds => self.chip == Chip::Rdna4 || self.is_complete(Scalar, self.last_ticket(Scalar)),
            Load | Store => true,
        }
    }

    pub fn wait(&mut self, limits: [Option<u8>; 4]) {
        let before = self.completed;
        // Waits for zero come first, since they can put the other counters in order.
        for zero in [true, false] {
            for (counter, limit) in Counter::ALL.into_iter().zip(limits) {
                if let Some(limit) = limit.filter(|&limit| if zero { limit == 0 } else { self.is_in_order(counter) }) {
                    let proven = self.last_ticket(counter).saturating_sub(limit.into());
                    self.completed[counter as usize] = proven.max(self.completed[counter as usize]);
                }
            }
        }
        if self.completed == before || self.loads.is_empty() {
            return;
        }
        let mut loads = std::mem::take(&mut self.loads);
        loads.retain(|load| !self.are_complete(&load.tickets));
        self.busy = loads.iter().fold(RegisterSet::default(), |busy, load| busy | load.registers);
        self.loads = loads;
    }

    pub fn last_ticket(&self, counter: Counter) -> u64 {
        self.issued[counter as usize]
    }

    pub fn is_complete(&self, counter: Counter, ticket: u64) -> bool {
        ticket <= self.completed[counter as usize]
    }

    fn are_complete(&self, tickets: &[u64; 4]) -> bool {
        tickets.iter().zip(&self.completed).all(|(ticket, completed)| ticket <= completed)
    }
}

/// What following all paths at once needs. The counters then stand for the worst of several waves.
impl Counters {
    /// In a normal form every counter has issued this many, and older tickets are as the first.
    const NORMAL: u64 = 65;

    /// Those with which the calling convention lets a function start: any register may be awaiting a load.
    pub fn at_call(chip: Chip, address: u64) -> Self {
        let (tickets, registers) = ([1, 0, 1, 1], RegisterSet::SGPRS | RegisterSet::VECTORS);
        let loads = vec![Outstanding { address, registers, tickets, is_ordered: false }];
        Self { issued: tickets, loads, busy: registers, ..Self::new(chip) }
    }

    pub fn check_return(&self) -> Result<(), Broken> {
        const RULE: &str = "it returns with a store in flight, on a counter that its caller takes to be zero";
        self.check(self.busy, "returns to a caller that may use", |_| true)?;
        let stores = [Landmark::LdsWrite, Landmark::GlobalStore, Landmark::ScratchStore, Landmark::LoadIntoLds];
        let mut awaited = stores.into_iter().filter(|landmark| landmark.counter(self.chip) != Store);
        awaited.try_for_each(|landmark| self.require(landmark, RULE))
    }

    /// Takes the operation at this address to be complete.
    pub fn forget(&mut self, address: u64) {
        self.loads.retain(|load| load.address != address);
        self.landmarks.iter_mut().filter(|mark| mark.1 == address).for_each(|mark| *mark = (0, 0));
    }

    pub fn forget_landmark(&mut self, landmark: Landmark) {
        self.landmarks[landmark as usize] = (0, 0);
    }

    /// Renumbers the tickets, so that counters which allow the same things are equal.
    pub fn normalise(&mut self) {
        let (issued, completed, chip) = (self.issued, self.completed, self.chip);
        let shifted = |at: usize, ticket: u64| Self::NORMAL.saturating_sub(issued[at] - ticket);
        let renumbered = |at: usize, ticket| if ticket <= completed[at] { 0 } else { shifted(at, ticket).max(1) };
        for tickets in self.loads.iter_mut().map(|load| &mut load.tickets).chain([&mut self.last_flat]) {
            *tickets = std::array::from_fn(|at| renumbered(at, tickets[at]));
        }
        for (mark, landmark) in self.landmarks.iter_mut().zip(Landmark::ALL) {
            let ticket = renumbered(landmark.counter(chip) as usize, mark.0);
            *mark = (ticket, if ticket == 0 { 0 } else { mark.1 });
        }
        // A complete ticket is now 0, so the rest matters only in that a scalar load spoils the order.
        self.completed = [0, 0, 0, if completed[3] == issued[3] { Self::NORMAL } else { 0 }];
        self.issued = [Self::NORMAL; 4];
        self.loads.sort_by_key(|load| load.address);
    }

    /// Adds what is outstanding in `other`, and says whether any of it was new. Both are in normal form.
    pub fn join(&mut self, other: &Self) -> bool {
        let mut grew = other.completed[3] < self.completed[3];
        self.completed[3] = self.completed[3].min(other.completed[3]);
        let mut raise = |own: &mut u64, new: u64| (grew, *own) = (grew || new > *own, new.max(*own));
        self.last_flat.iter_mut().zip(other.last_flat).for_each(|(own, new)| raise(own, new));
        for (own, &new) in self.landmarks.iter_mut().zip(&other.landmarks).filter(|(own, new)| new.0 > own.0) {
            raise(&mut own.0, new.0);
            own.1 = new.1;
        }
        for load in &other.loads {
            let at = self.loads.binary_search_by_key(&load.address, |own| own.address).unwrap_or_else(|at| {
                self.loads.insert(at, Outstanding { tickets: [0; 4], ..load.clone() });
                at
            });
            self.loads[at].tickets.iter_mut().zip(load.tickets).for_each(|(own, new)| raise(own, new));
        }
        self.busy |= other.busy;
        grew
    }
}
