//! The wait counters. A register that a load will write may not be touched until a wait proves the load complete.
//!
//! Each memory instruction draws a ticket from its counter. A wait for N proves complete all but the last N tickets,
//! provided that they complete in order.

use planish_amdgpu_isa::{Flags, Role, Unit};

use super::Counter::{self, *};
use super::facts::Half;
use super::traffic::PerCounter;
use super::{Event, Facts, Found, Limits, RegisterSet, Traffic};
use crate::Rule;
use crate::chip::Chip;
use crate::rules::Violation;

/// A load, or an export, whose registers are not yet safe.
#[derive(Clone, PartialEq)]
struct Outstanding {
    address: u64,
    registers: RegisterSet,
    /// Its ticket from each counter; 0 where it has none.
    tickets: PerCounter<u64>,
    /// A later result from this queue may overwrite the registers with no wait.
    queue: Option<Counter>,
    /// It fills only this half of its register. Memory instructions may use the other, though arithmetic may not.
    half: Option<Half>,
    /// It has yet to read the registers, so that only a write of them must wait.
    is_export: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Issued {
    ticket: u64,
    address: u64,
}

/// The counters of one wave.
#[derive(Clone, PartialEq)]
pub struct Counters {
    pub chip: Chip,
    issued: PerCounter<u64>,
    completed: PerCounter<u64>,
    last_flat: PerCounter<u64>,
    /// The latest operation of each kind.
    events: [Issued; Event::ALL.len()],
    /// In no order, but for a normal form.
    loads: Vec<Outstanding>,
    /// The registers of all `loads`.
    busy: RegisterSet,
    /// Unless this is set, each of those belongs to exactly one.
    may_overlap: bool,
}

impl Counters {
    pub fn new(chip: Chip) -> Self {
        let (issued, completed, last_flat, events, loads, busy) = Default::default();
        Self { chip, issued, completed, last_flat, events, loads, busy, may_overlap: false }
    }

    /// Whether an instruction touches a register that is not yet safe. One that uses no counter needs no other check.
    #[inline(always)]
    pub fn is_busy(&self, touched: &RegisterSet) -> bool {
        !self.loads.is_empty() && self.busy.meets(touched)
    }

    /// Checks one instruction, and counts it.
    pub fn step(&mut self, facts: &Facts, traffic: Traffic, found: &mut Found) {
        found.recover(self, |counters, warnings| counters.try_step(facts, traffic, warnings), Self::forget);
    }

    fn try_step(&mut self, facts: &Facts, traffic: Traffic, warnings: &mut Vec<Violation>) -> Result<(), Violation> {
        if let Traffic::Wait(limits) = traffic {
            self.wait(limits);
        }
        if self.is_busy(&facts.touched) {
            self.check_overlap(facts)?;
        }
        if facts.orders_memory {
            self.check_order(facts, warnings)?;
        }
        if let Traffic::Issue(counter, event) = traffic {
            self.issue(facts, counter, event);
        }
        Ok(())
    }

    /// Checks registers that an instruction chooses as it runs.
    pub fn check_unit(&self, first: u16, count: u16) -> Result<(), Violation> {
        self.check(RegisterSet::of(first, count), "uses", |_| true)
    }

    fn check_overlap(&mut self, facts: &Facts) -> Result<(), Violation> {
        let (queue, address) = (Counter::ordering_result(facts, self.chip), facts.operand(Role::Vaddr));
        let in_other_half = |load: &Outstanding| load.half.zip(facts.half).is_some_and(|(own, other)| own != other);
        let is_spared = |load: &Outstanding| in_other_half(load) && !load.registers.meets(&address);
        self.check(facts.reads, "reads", |load| !load.is_export && !is_spared(load))?;
        self.check(facts.writes, "writes", |load| !is_spared(load) && (queue.is_none() || load.queue != queue))?;
        // The new load completes after those that it overwrites, and stands for them.
        let is_overwritten = |load: &Outstanding| {
            (load.registers - facts.writes).is_empty() && (facts.half.is_none() || facts.half == load.half)
        };
        self.loads.retain(|load| !is_overwritten(load));
        self.may_overlap = true;
        Ok(())
    }

    fn check(
        &self,
        registers: RegisterSet,
        verb: &str,
        matters: impl Fn(&Outstanding) -> bool,
    ) -> Result<(), Violation> {
        let overlapping = self.loads.iter().filter(|load| load.registers.meets(&registers) && matters(load));
        let Some(load) = overlapping.max_by_key(|load| load.tickets) else { return Ok(()) };
        let needed = |&counter: &Counter| {
            let ticket = Some(load.tickets[counter as usize]).filter(|&ticket| !self.is_complete(counter, ticket))?;
            let count = if self.is_in_order(counter) { self.issued[counter as usize] - ticket } else { 0 };
            Some(format!("{}({count})", counter.name(self.chip)))
        };
        let (register, needed) =
            (load.registers & registers, Counter::ALL.iter().filter_map(needed).collect::<Vec<_>>());
        let cause = if load.is_export { "an export is still reading it" } else { "a load is still writing it" };
        let rule = format!("missing wait: it {verb} {register} while {cause}");
        Err(Violation::after(load.address, rule, format!("wait for {}", needed.join(" and "))))
    }

    /// The waits that are part of a fence, and that before the VGPRs are freed.
    fn check_order(&self, facts: &Facts, warnings: &mut Vec<Violation>) -> Result<(), Violation> {
        if facts.opcode.is(Flags::STORE) {
            let rule = "it releases while the cache is still being written back";
            warnings.extend(self.require(Event::WriteBack, rule).err());
            Ok(())
        } else if facts.is_salu() {
            let rule = "the VGPRs are freed with a store to scratch outstanding";
            self.require(Event::ScratchStore, rule).map_err(|violation| violation.named(Rule::DeallocWait))
        } else {
            self.require(Event::Acquire, "the cache is invalidated before the load that acquires has returned")
        }
    }

    /// The address of an operation of this kind that is not known to be complete.
    pub fn outstanding(&self, event: Event) -> Option<u64> {
        let Issued { ticket, address } = self.events[event as usize];
        (!self.is_complete(event.counter(self.chip), ticket)).then_some(address)
    }

    /// Checks that all operations of this kind are complete.
    pub fn require(&self, event: Event, otherwise: &str) -> Result<(), Violation> {
        let Some(address) = self.outstanding(event) else { return Ok(()) };
        let fix = format!("wait for {}(0)", event.counter(self.chip).name(self.chip));
        Err(Violation::after(address, format!("missing wait: {otherwise}"), fix))
    }

    fn issue(&mut self, facts: &Facts, counter: Counter, event: Option<Event>) {
        // A full counter holds an instruction back (RDNA4 ISA guide, "Memory Dependency Counters"), and each guide gives
        // that of vector memory six bits.
        let room = counter.largest(self.chip) - 1;
        if counter == Load && self.issued[Load as usize] - self.completed[Load as usize] > room.into() {
            self.wait(Counter::ALL.map(|other| (other == Load).then_some(room)));
        }
        let (&Facts { address, half, .. }, is_export) = (facts, facts.unit == Unit::Export);
        let mut tickets = PerCounter::default();
        for counter in [counter].into_iter().chain((facts.unit == Unit::Flat).then_some(Lds)) {
            self.issued[counter as usize] += 1;
            tickets[counter as usize] = self.issued[counter as usize];
        }
        if facts.unit == Unit::Flat {
            self.last_flat = tickets;
            if facts.opcode.is(Flags::STORE) {
                self.events[Event::LdsWrite as usize] = Issued { ticket: tickets[Lds as usize], address };
            }
        }
        if let Some(event) = event {
            self.events[event as usize] = Issued { ticket: tickets[counter as usize], address };
        }
        if is_export {
            self.loads.retain(|earlier| earlier.address != address);
        }
        let registers = if is_export { facts.reads | RegisterSet::EXEC } else { facts.writes };
        if !registers.is_empty() {
            let queue = Counter::ordering_result(facts, self.chip);
            self.loads.push(Outstanding { address, registers, tickets, queue, half, is_export });
            self.may_overlap |= self.busy.meets(&registers);
            self.busy |= registers;
        }
    }

    /// Whether a count above zero proves anything.
    fn is_in_order(&self, counter: Counter) -> bool {
        match counter {
            Scalar => false,
            _ if self.chip.is_cdna() && !self.are_complete(&self.last_flat) => false,
            Lds => self.chip == Chip::Rdna4 || self.is_complete(Scalar, self.last_ticket(Scalar)),
            Export => Event::ON_EXPORT_COUNTER.into_iter().filter_map(|kind| self.outstanding(kind)).count() <= 1,
            Load | Store | Sample | Ray => true,
        }
    }

    pub fn wait(&mut self, limits: Limits) {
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
        for index in (0..self.loads.len()).rev() {
            if self.are_complete(&self.loads[index].tickets) {
                self.busy = self.busy - self.loads.swap_remove(index).registers;
            }
        }
        if self.may_overlap {
            self.busy = self.loads.iter().fold(RegisterSet::default(), |busy, load| busy | load.registers);
            self.may_overlap = !self.loads.is_empty();
        }
    }

    pub fn last_ticket(&self, counter: Counter) -> u64 {
        self.issued[counter as usize]
    }

    pub fn is_complete(&self, counter: Counter, ticket: u64) -> bool {
        ticket <= self.completed[counter as usize]
    }

    fn are_complete(&self, tickets: &PerCounter<u64>) -> bool {
        tickets.iter().zip(&self.completed).all(|(ticket, completed)| ticket <= completed)
    }
}

/// What following all paths at once needs. The counters then stand for the worst of several waves.
impl Counters {
    /// In a normal form every counter has issued this many, and older tickets are as the first.
    const NORMAL: u64 = 65;

    /// Those with which the calling convention lets a function start: any register may be awaiting a load.
    pub fn at_call(chip: Chip, address: u64) -> Self {
        let tickets = Counter::ALL.map(|counter| matches!(counter, Load | Lds | Scalar).into());
        let registers = RegisterSet::SGPRS | RegisterSet::VECTORS;
        let loads = vec![Outstanding { address, registers, tickets, queue: None, half: None, is_export: false }];
        Self { issued: tickets, loads, busy: registers, ..Self::new(chip) }
    }

    pub fn check_return(&self) -> Result<(), Violation> {
        const RULE: &str = "it returns with a store in flight, on a counter that its caller takes to be zero";
        self.check(self.busy, "returns to a caller that may use", |_| true)?;
        let stores = [Event::LdsWrite, Event::GlobalStore, Event::ScratchStore, Event::LoadIntoLds];
        let mut awaited = stores.into_iter().filter(|event| event.counter(self.chip) != Store);
        awaited.try_for_each(|event| self.require(event, RULE))
    }

    /// Takes the operation at this address to be complete.
    fn forget(&mut self, address: u64) {
        self.loads.retain(|load| load.address != address);
        self.may_overlap = true;
        self.events.iter_mut().filter(|last| last.address == address).for_each(|last| *last = Issued::default());
    }

    pub fn forget_event(&mut self, event: Event) {
        self.events[event as usize] = Issued::default();
    }

    /// Renumbers the tickets, so that counters which allow the same things are equal.
    pub fn normalise(&mut self) {
        let (issued, completed, chip) = (self.issued, self.completed, self.chip);
        let shifted = |at: usize, ticket: u64| Self::NORMAL.saturating_sub(issued[at] - ticket);
        let renumbered = |at: usize, ticket| if ticket <= completed[at] { 0 } else { shifted(at, ticket).max(1) };
        for tickets in self.loads.iter_mut().map(|load| &mut load.tickets).chain([&mut self.last_flat]) {
            *tickets = std::array::from_fn(|at| renumbered(at, tickets[at]));
        }
        for (last, event) in self.events.iter_mut().zip(Event::ALL) {
            let ticket = renumbered(event.counter(chip) as usize, last.ticket);
            *last = if ticket == 0 { Issued::default() } else { Issued { ticket, ..*last } };
        }
        // A complete ticket is now 0, so the rest matters only in that a scalar load spoils the order.
        let is_idle = completed[Scalar as usize] == issued[Scalar as usize];
        self.completed = Counter::ALL.map(|counter| if counter == Scalar && is_idle { Self::NORMAL } else { 0 });
        self.issued.fill(Self::NORMAL);
        self.loads.sort_by_key(|load| load.address);
        self.may_overlap = true;
    }

    /// Adds what is outstanding in `other`, and says whether any of it was new. Both are in normal form.
    pub fn join(&mut self, other: &Self) -> bool {
        let (own, new) = (&mut self.completed[Scalar as usize], other.completed[Scalar as usize]);
        let mut grew = new < *own;
        *own = new.min(*own);
        let mut raise = |own: &mut u64, new: u64| (grew, *own) = (grew || new > *own, new.max(*own));
        self.last_flat.iter_mut().zip(other.last_flat).for_each(|(own, new)| raise(own, new));
        for (own, &new) in self.events.iter_mut().zip(&other.events).filter(|(own, new)| new.ticket > own.ticket) {
            raise(&mut own.ticket, new.ticket);
            own.address = new.address;
        }
        for load in &other.loads {
            let at = self.loads.binary_search_by_key(&load.address, |own| own.address).unwrap_or_else(|at| {
                self.loads.insert(at, Outstanding { tickets: PerCounter::default(), ..load.clone() });
                at
            });
            self.loads[at].tickets.iter_mut().zip(load.tickets).for_each(|(own, new)| raise(own, new));
        }
        self.busy |= other.busy;
        grew
    }
}
