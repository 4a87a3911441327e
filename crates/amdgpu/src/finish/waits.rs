//! Finds the waits for memory that each instruction needs: as late, and for as little, as is safe.
//!
//! A flight is a result that has yet to arrive, with the number of later accesses on its counter. Each kind of access
//! also flies to an imaginary register, so that one mechanism answers fences and knows when a counter is out of order.

use arrayvec::ArrayVec;
use planish_amdgpu_isa::{
    CombinedWait, Feature, Flags, Format, Gpu, Inst, Modifiers, Opcode, Operand, Registers, Role, Unit, Waitcnt,
};

use super::code::{Code, Item, Note};
use super::flow::{self, Analysis};
use crate::mir::{Manner, Pending};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Counter {
    Load,
    Store,
    Lds,
    Scalar,
    /// Only gfx12 counts these two apart from loads.
    Sample,
    Ray,
    /// Of exports and GDS, which only other compilers' code leaves in flight.
    Export,
}

const COUNTERS: usize = 7;

/// The imaginary registers. Their numbers are those of no real one.
#[derive(Clone, Copy)]
enum Kind {
    Load = 200,
    Store,
    Lds,
    Scalar,
    /// A load into LDS.
    Dma,
    /// One that only a wait for its batch covers.
    Asynchronous,
    /// A sample or a ray, whose results may be written out of turn with those of loads.
    Filtered,
    /// An access that may complete before an earlier one on its counter. There is one of these for each counter.
    Unordered,
}

impl Kind {
    fn register(self) -> Registers {
        Registers { first: self as u16, count: 1 }
    }
}

fn unordered(counter: Counter) -> Registers {
    Registers { first: Kind::Unordered as u16 + counter as u16, count: 1 }
}

/// How many batches of asynchronous loads are told apart. The last stands for all that are older.
const BATCHES: u8 = 16;

/// The imaginary registers of the batches that so many later marks, or more, have followed.
fn batches(later: u8) -> Registers {
    const FIRST: u16 = 224;
    let later = later.min(BATCHES - 1);
    Registers { first: FIRST + u16::from(later), count: (BATCHES - later).into() }
}

/// For each counter, how many accesses may remain.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Wait([u8; COUNTERS]);

const ANY: u8 = u8::MAX;
const MOST_RAYS: u8 = 7;

impl Default for Wait {
    fn default() -> Self {
        Wait::NONE
    }
}

impl Wait {
    pub const NONE: Wait = Wait([ANY; COUNTERS]);

    fn require(&mut self, counter: Counter, count: u8) {
        self.0[counter as usize] = self.0[counter as usize].min(count);
    }

    pub fn instructions(self, gpu: Gpu) -> ArrayVec<Inst, COUNTERS> {
        let mut list = ArrayVec::new();
        let [mut load, mut store, mut lds, scalar, sample, ray, export] = self.0;
        if !gpu.has(Feature::SplitCounters) {
            if (load, export, lds) != (ANY, ANY, ANY) {
                let counts = Waitcnt { vm: load, exp: export, lgkm: lds };
                list.push(Inst::with_simm16(Opcode::S_WAITCNT, counts.encode(gpu)));
            }
            if store != ANY {
                let count = Modifiers::NONE.with_simm16(store.into());
                list.push(Inst::new(Opcode::S_WAITCNT_VSCNT, &[Operand::NULL]).with_modifiers(count));
            }
            return list;
        }
        for (opcode, memory) in [(Opcode::S_WAIT_LOADCNT_DSCNT, &mut load), (Opcode::S_WAIT_STORECNT_DSCNT, &mut store)]
        {
            if *memory != ANY && lds != ANY {
                list.push(Inst::with_simm16(opcode, CombinedWait { memory: *memory, ds: lds }.encode()));
                (*memory, lds) = (ANY, ANY);
            }
        }
        let waits = SPLIT_WAITS
            .into_iter()
            .zip([load, store, lds, scalar, sample, ray, export])
            .filter(|&(_, count)| count != ANY);
        list.extend(waits.map(|(opcode, count)| Inst::with_simm16(opcode, count.into())));
        list
    }

    /// What an instruction of the source waits for.
    fn of(gpu: Gpu, inst: &Inst) -> Wait {
        let bits = inst.modifiers.simm16();
        let (count, combined) = (bits.min(63) as u8, CombinedWait::decode(bits));
        let counts = match inst.opcode {
            Opcode::S_WAITCNT if !gpu.has(Feature::SplitCounters) => {
                let Waitcnt { vm, lgkm, .. } = Waitcnt::decode(gpu, bits);
                [vm, ANY, lgkm, ANY, ANY, ANY, ANY]
            }
            Opcode::S_WAITCNT_VSCNT if inst.operands[0] == Operand::NULL => [ANY, count, ANY, ANY, ANY, ANY, ANY],
            Opcode::S_WAIT_LOADCNT_DSCNT => [combined.memory, ANY, combined.ds, ANY, ANY, ANY, ANY],
            Opcode::S_WAIT_STORECNT_DSCNT => [ANY, combined.memory, combined.ds, ANY, ANY, ANY, ANY],
            opcode => SPLIT_WAITS.map(|wait| if wait == opcode { count } else { ANY }),
        };
        Wait(counts)
    }
}

/// gfx12's wait for each counter.
const SPLIT_WAITS: [Opcode; COUNTERS] = {
    use Opcode::*;
    [S_WAIT_LOADCNT, S_WAIT_STORECNT, S_WAIT_DSCNT, S_WAIT_KMCNT, S_WAIT_SAMPLECNT, S_WAIT_BVHCNT, S_WAIT_EXPCNT]
};

#[derive(Clone, Copy)]
struct Flight {
    registers: Registers,
    counter: Counter,
    /// Later accesses on the counter, up to the most that a wait can name.
    age: u8,
}

struct Waits {
    gpu: Gpu,
    store_counter: Counter,
    scalar_counter: Counter,
    oldest: [u8; COUNTERS],
    flights: Vec<Flight>,
    /// How many flights go to each register.
    awaited: [u8; Registers::UNITS],
}

/// `is_called` functions start by waiting for whatever their caller left in flight.
pub fn find(code: &Code, is_called: bool, waits: &mut Vec<Wait>) {
    let gpu = code.gpu;
    let limits = Waitcnt::limits(gpu);
    let mut analysis = Waits {
        gpu,
        store_counter: if gpu.has(Feature::StoreCounter) { Counter::Store } else { Counter::Load },
        scalar_counter: if gpu.has(Feature::SplitCounters) { Counter::Scalar } else { Counter::Lds },
        // The largest count means no wait.
        oldest: [limits.vm - 1, limits.vm - 1, limits.lgkm - 1, 0, limits.vm - 1, MOST_RAYS - 1, 0],
        flights: Vec::with_capacity(64),
        awaited: [0; Registers::UNITS],
    };
    if is_called {
        analysis.assume_pending(Pending::all());
    }
    flow::solve(&mut analysis, code, waits);
    // llc's callers wait for nothing: an argument may be a sample that has yet to arrive.
    if let Some(opening) = waits.iter_mut().find(|wait| is_called && **wait != Wait::NONE) {
        [Counter::Sample, Counter::Ray, Counter::Export].into_iter().for_each(|counter| opening.require(counter, 0));
    }
}

impl Waits {
    fn kinds(&self, pending: Pending) -> impl Iterator<Item = (Kind, Counter)> + use<> {
        let kinds = [
            (Pending::LOADS, Kind::Load, Counter::Load),
            (Pending::STORES, Kind::Store, self.store_counter),
            (Pending::LDS, Kind::Lds, Counter::Lds),
            (Pending::LDS, Kind::Dma, Counter::Load),
            (Pending::SCALAR, Kind::Scalar, self.scalar_counter),
        ];
        kinds.into_iter().filter(move |row| pending.contains(row.0)).map(|(_, kind, counter)| (kind, counter))
    }

    fn assume_pending(&mut self, pending: Pending) {
        self.kinds(pending).for_each(|(kind, counter)| self.launch(kind.register(), counter));
    }

    fn drain(&self, pending: Pending, wait: &mut Wait) {
        for (kind, counter) in self.kinds(pending) {
            if self.is_awaited(kind.register()) {
                wait.require(counter, 0);
            }
        }
        if pending.contains(Pending::LOADS) {
            self.await_registers(Kind::Filtered.register(), None, wait);
        }
    }

    #[inline]
    fn is_awaited(&self, registers: Registers) -> bool {
        self.awaited[registers.units()].iter().any(|&flights| flights != 0)
    }

    /// Waits for whatever flies to these registers, except on a counter whose order already protects them.
    #[inline]
    fn await_registers(&self, registers: Registers, except: Option<Counter>, wait: &mut Wait) {
        if !self.is_awaited(registers) {
            return;
        }
        for flight in self.flights.iter().filter(|flight| flight.registers.overlaps(registers)) {
            if self.is_awaited(unordered(flight.counter)) {
                wait.require(flight.counter, 0);
            } else if except != Some(flight.counter) {
                wait.require(flight.counter, flight.age);
            }
        }
    }

    fn needed(&self, code: &Code, item: &Item) -> Wait {
        let (mut wait, opcode) = (Wait::NONE, item.inst.opcode);
        if self.gpu.has(Feature::PreciseMemory) {
            self.flights.iter().for_each(|flight| wait.require(flight.counter, 0));
            return wait;
        }
        if let Note::Drain(pending) = item.note {
            self.drain(pending, &mut wait);
        } else if let Note::AwaitMarks(left) = item.note {
            self.await_registers(batches(left), None, &mut wait);
        } else if item.is_return() {
            // A caller takes every counter but that of stores to be zero, and CDNA has none for them.
            let left = if self.store_counter == Counter::Store { Pending::STORES } else { Pending::empty() };
            self.drain(Pending::all() - left, &mut wait);
        }
        let unit = opcode.unit();
        let is_plain_load =
            unit == Unit::Vmem && opcode.format() != Format::Image && !self.is_awaited(Kind::Filtered.register());
        let in_order = (is_plain_load && !self.gpu.has(Feature::SplitCounters)).then_some(Counter::Load);
        // A load into half a register reads that first, only to keep the other half.
        let kept = usize::from(in_order.is_some() && opcode.is(Flags::READS_DST) && !opcode.is(Flags::STORE));
        code.reads(item)[kept..].iter().for_each(|&registers| self.await_registers(registers, None, &mut wait));
        code.writes(item).iter().for_each(|&registers| self.await_registers(registers, in_order, &mut wait));
        if matches!(unit, Unit::Lds | Unit::Flat) && opcode.is(Flags::LOAD | Flags::STORE) {
            self.await_registers(Kind::Dma.register(), None, &mut wait);
        }
        wait
    }

    fn complete(&mut self, wait: Wait) {
        if wait == Wait::NONE {
            return;
        }
        let mut counts = wait.0;
        for counter in [Counter::Load, Counter::Store, Counter::Lds, Counter::Scalar] {
            if counts[counter as usize] != 0 && self.is_awaited(unordered(counter)) {
                counts[counter as usize] = ANY;
            }
        }
        self.land(|flight| flight.age >= counts[flight.counter as usize]);
    }

    fn land(&mut self, has_arrived: impl Fn(&Flight) -> bool) {
        let awaited = &mut self.awaited;
        self.flights.retain(|flight| {
            let has_arrived = has_arrived(flight);
            if has_arrived {
                awaited[flight.registers.units()].iter_mut().for_each(|flights| *flights -= 1);
            }
            !has_arrived
        });
    }

    fn add(&mut self, flight: Flight) {
        self.awaited[flight.registers.units()].iter_mut().for_each(|flights| *flights += 1);
        self.flights.push(flight);
    }

    fn launch(&mut self, registers: Registers, counter: Counter) {
        let flight = Flight { registers, counter, age: 0 };
        let known = self.is_awaited(registers).then(|| self.flights.iter_mut().find(|known| known.is_like(&flight)));
        match known.flatten() {
            Some(known) => known.age = 0,
            None => self.add(flight),
        }
    }

    fn issue(&mut self, counter: Counter, kind: Kind, results: &[Registers], is_ordered: bool) {
        let oldest = self.oldest[counter as usize];
        for flight in &mut self.flights {
            flight.age += u8::from(flight.counter == counter && flight.age < oldest);
        }
        results.iter().for_each(|&registers| self.launch(registers, counter));
        self.launch(kind.register(), counter);
        if !is_ordered {
            self.launch(unordered(counter), counter);
        }
    }

    /// Every batch grows older, and the latest asynchronous load ends a new one.
    fn mark(&mut self) {
        let (all, mut moved) = (batches(0), ArrayVec::<Flight, { BATCHES as usize + 1 }>::new());
        for flight in &self.flights {
            let first = match flight.registers {
                registers if registers == Kind::Asynchronous.register() => all.first,
                registers if registers.overlaps(all) => (registers.first + 1).min(batches(BATCHES).first),
                _ => continue,
            };
            moved.push(Flight { registers: Registers { first, count: 1 }, ..*flight });
        }
        self.land(|flight| flight.registers.overlaps(all));
        moved.sort_unstable_by_key(|flight| (flight.registers.first, flight.age));
        moved.chunk_by(Flight::is_like).for_each(|like| self.add(like[0]));
    }

    fn execute(&mut self, item: &Item, results: &[Registers]) {
        use Opcode::*;
        let (inst, opcode) = (&item.inst, item.inst.opcode);
        match opcode.unit() {
            Unit::Valu | Unit::Export => {}
            Unit::Smem => self.issue(self.scalar_counter, Kind::Scalar, results, false),
            Unit::Lds if opcode == DS_NOP => {}
            Unit::Lds => self.issue(Counter::Lds, Kind::Lds, results, !inst.modifiers.gds()),
            // Cache controls need not count as later accesses, but a fence must wait for a write-back.
            Unit::Vmem if matches!(opcode, BUFFER_WBL2 | GLOBAL_WB | GLOBAL_WBINV) => {
                self.assume_pending(Pending::STORES)
            }
            Unit::Vmem if !opcode.is(Flags::LOAD | Flags::STORE) => {}
            Unit::Vmem if opcode.is(Flags::LDS_DMA) || inst.modifiers.lds() => {
                let is_asynchronous = item.note == Note::Manner(Manner::Asynchronous);
                self.issue(Counter::Load, if is_asynchronous { Kind::Asynchronous } else { Kind::Dma }, &[], true);
                self.assume_pending(Pending::LOADS);
            }
            Unit::Vmem if let Some(counter) = filtering_counter(opcode) => {
                let counter = if self.gpu.has(Feature::SplitCounters) { counter } else { Counter::Load };
                self.issue(counter, Kind::Filtered, results, true);
            }
            unit @ (Unit::Vmem | Unit::Flat) => {
                let counter = if results.is_empty() { self.store_counter } else { Counter::Load };
                self.issue(
                    counter,
                    if results.is_empty() { Kind::Store } else { Kind::Load },
                    results,
                    unit == Unit::Vmem,
                );
                if unit == Unit::Flat {
                    self.issue(Counter::Lds, Kind::Lds, results, false);
                }
                // On CDNA neither counter is in order again until both have been waited for.
                if unit == Unit::Flat && !self.gpu.has(Feature::StoreCounter) {
                    self.launch(unordered(Counter::Load), Counter::Lds);
                    self.launch(unordered(Counter::Lds), Counter::Load);
                }
            }
            Unit::Salu => match opcode {
                S_SENDMSG | S_SENDMSG_RTN_B32 | S_SENDMSG_RTN_B64 | S_GET_BARRIER_STATE | S_BARRIER_SIGNAL_ISFIRST => {
                    self.issue(self.scalar_counter, Kind::Scalar, results, false);
                }
                _ if item.note == Note::Mark => self.mark(),
                // A callee waits for everything as it starts and as it returns, except perhaps for stores.
                _ if item.is_call() => {
                    self.land(|_| true);
                    self.assume_pending(Pending::STORES);
                }
                _ if matches!(opcode.format(), Format::Sopp | Format::Sopk) && item.is_emitted() => {
                    self.complete(Wait::of(self.gpu, inst));
                }
                _ => {}
            },
        }
    }
}

/// gfx12's counter for an image instruction that goes through the sampler or the ray unit.
fn filtering_counter(opcode: Opcode) -> Option<Counter> {
    match opcode.format() {
        Format::Image if opcode.name().contains("bvh") => Some(Counter::Ray),
        Format::Image
            if opcode == Opcode::IMAGE_MSAA_LOAD || opcode.operands().iter().any(|info| info.role == Role::Ssamp) =>
        {
            Some(Counter::Sample)
        }
        _ => None,
    }
}

impl Flight {
    fn is_like(&self, other: &Flight) -> bool {
        (self.registers, self.counter) == (other.registers, other.counter)
    }
}

impl Analysis for Waits {
    type State = Vec<Flight>;
    type Need = Wait;

    fn enter(&mut self, state: &Vec<Flight>) {
        self.land(|_| true);
        state.iter().for_each(|&flight| self.add(flight));
    }

    #[inline]
    fn step(&mut self, code: &Code, index: usize) -> Wait {
        let item = &code.items[index];
        let wait = if self.flights.is_empty() { Wait::NONE } else { self.needed(code, item) };
        self.complete(wait);
        self.execute(item, code.writes(item));
        wait
    }

    fn current(&self) -> Vec<Flight> {
        self.flights.clone()
    }

    fn join_into(&self, state: &mut Vec<Flight>) -> bool {
        let mut changed = false;
        for flight in &self.flights {
            match state.iter_mut().find(|known| known.is_like(flight)) {
                Some(known) if known.age <= flight.age => continue,
                Some(known) => known.age = flight.age,
                None => state.push(*flight),
            }
            changed = true;
        }
        changed
    }
}
