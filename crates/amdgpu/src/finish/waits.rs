//! Finds the waits for memory that each instruction needs: as late, and for as little, as is safe.
//!
//! Hardware does not stall an instruction whose operand has yet to arrive. It only counts the accesses that are
//! outstanding, and a wait holds the wave until a counter is no higher than its immediate (the ISA guides, on data
//! dependency resolution). While a counter's accesses complete in order, one with `age` later ones behind it is
//! complete once the count is down to `age`. If any may overtake another, only zero proves anything. On CDNA:
//!
//! ```text
//!                                   outstanding afterwards, with ages
//! global_load_dword v1, ...         v1: 0
//! global_load_dword v2, ...         v1: 1, v2: 0
//! s_waitcnt vmcnt(1)                v2: 0
//! v_add_f32 v3, v1, v1
//! ds_read_b32 v5, ...               v2: 0 and, on lgkmcnt, v5: 0
//! s_load_dword s4, ...              the same, with v5: 1, s4: 0, and lgkmcnt out of order
//! s_waitcnt lgkmcnt(0)              v2: 0
//! v_add_f32 v7, v5, v5
//! ```
//!
//! Where paths join, an access is outstanding if it is on any, with the least of its ages, which asks for the strictest
//! wait. Each access also writes a [`Pseudo`] register, so the same mechanism answers fences and tracks the order.

use arrayvec::ArrayVec;
use planish_amdgpu_isa::{
    CombinedWait, Feature, Flags, Format, Gpu, Inst, Modifiers, Opcode, Operand, Registers, Role, Unit, Waitcnt,
};

use super::code::{Code, Item, Note};
use super::dataflow::{self, Analysis, Join};
use crate::mir::{Pending, Qualifier};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Counter {
    Load,
    Store,
    Lds,
    Scalar,
    /// Only gfx12 counts these two apart from loads.
    Sample,
    Ray,
    /// Of exports and GDS, which only other compilers' code leaves outstanding.
    Export,
}

const COUNTERS: usize = 7;

#[derive(Clone, Copy)]
enum Kind {
    Load,
    Store,
    Lds,
    Scalar,
    /// A load into LDS.
    Dma,
    /// One that only a wait for its batch covers.
    Asynchronous,
    /// A sample or a ray, whose results may overtake those of loads.
    Filtered,
}

const KINDS: u16 = Kind::Filtered as u16 + 1;
/// How many batches of asynchronous loads are told apart. The last stands for all that are older.
const BATCHES: u8 = 16;

/// Registers that no instruction names.
#[derive(Clone, Copy)]
enum Pseudo {
    /// Written by every access of this kind.
    Any(Kind),
    /// Written by an access that may complete before an earlier one on this counter.
    Unordered(Counter),
    /// One for each batch that so many later marks, or more, have followed.
    Batches(u8),
}

impl From<Pseudo> for Registers {
    /// They take the last numbers before the VGPRs, which no scalar register has.
    #[inline]
    fn from(pseudo: Pseudo) -> Registers {
        const FIRST: u16 = Registers::FIRST_VGPR - (KINDS + COUNTERS as u16 + BATCHES as u16);
        let (index, count) = match pseudo {
            Pseudo::Any(kind) => (kind as u16, 1),
            Pseudo::Unordered(counter) => (KINDS + counter as u16, 1),
            Pseudo::Batches(later) => {
                let later = later.min(BATCHES - 1);
                (KINDS + COUNTERS as u16 + u16::from(later), BATCHES - later)
            }
        };
        Registers { first: FIRST + index, count: count.into() }
    }
}

/// For each counter, how many accesses may remain.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Wait([u8; COUNTERS]);

const ANY: u8 = u8::MAX;
const MOST_RAYS: u8 = 7;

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
        let counts = [load, store, lds, scalar, sample, ray, export];
        let waits = SPLIT_WAITS.into_iter().zip(counts).filter(|&(_, count)| count != ANY);
        list.extend(waits.map(|(opcode, count)| Inst::with_simm16(opcode, count.into())));
        list
    }

    /// What an instruction of the source waits for.
    fn of(gpu: Gpu, inst: &Inst) -> Wait {
        let bits = inst.modifiers.simm16();
        let (count, combined) = (bits.min(63) as u8, CombinedWait::decode(bits));
        let on = |counts: &[(Counter, u8)]| {
            let mut wait = Wait::NONE;
            counts.iter().for_each(|&(counter, count)| wait.require(counter, count));
            wait
        };
        match inst.opcode {
            Opcode::S_WAITCNT if !gpu.has(Feature::SplitCounters) => {
                let Waitcnt { vm, lgkm, .. } = Waitcnt::decode(gpu, bits);
                on(&[(Counter::Load, vm), (Counter::Lds, lgkm)])
            }
            Opcode::S_WAITCNT_VSCNT if inst.operands[0] == Operand::NULL => on(&[(Counter::Store, count)]),
            Opcode::S_WAIT_LOADCNT_DSCNT => on(&[(Counter::Load, combined.memory), (Counter::Lds, combined.ds)]),
            Opcode::S_WAIT_STORECNT_DSCNT => on(&[(Counter::Store, combined.memory), (Counter::Lds, combined.ds)]),
            opcode => Wait(SPLIT_WAITS.map(|wait| if wait == opcode { count } else { ANY })),
        }
    }
}

/// gfx12's wait for each counter.
const SPLIT_WAITS: [Opcode; COUNTERS] = {
    use Opcode::*;
    [S_WAIT_LOADCNT, S_WAIT_STORECNT, S_WAIT_DSCNT, S_WAIT_KMCNT, S_WAIT_SAMPLECNT, S_WAIT_BVHCNT, S_WAIT_EXPCNT]
};

/// A result that has yet to arrive.
#[derive(Clone, Copy)]
struct Access {
    registers: Registers,
    counter: Counter,
    /// Later accesses on the counter, up to the most that a wait can name.
    age: u8,
}

impl Access {
    fn identity(&self) -> (Registers, Counter) {
        (self.registers, self.counter)
    }
}

struct Waits {
    gpu: Gpu,
    store_counter: Counter,
    scalar_counter: Counter,
    oldest: [u8; COUNTERS],
    outstanding: Vec<Access>,
    /// How many of those write each register.
    awaited: [u8; Registers::UNITS],
}

/// `is_called` functions start by waiting for whatever their caller left outstanding.
pub fn find(code: &Code, is_called: bool, waits: &mut Vec<Wait>) {
    let gpu = code.gpu;
    let limits = Waitcnt::limits(gpu);
    let mut analysis = Waits {
        gpu,
        store_counter: if gpu.has(Feature::StoreCounter) { Counter::Store } else { Counter::Load },
        scalar_counter: if gpu.has(Feature::SplitCounters) { Counter::Scalar } else { Counter::Lds },
        // The largest count means no wait.
        oldest: [limits.vm - 1, limits.vm - 1, limits.lgkm - 1, 0, limits.vm - 1, MOST_RAYS - 1, 0],
        outstanding: Vec::with_capacity(64),
        awaited: [0; Registers::UNITS],
    };
    if is_called {
        analysis.assume_pending(Pending::all());
    }
    dataflow::solve(&mut analysis, code, waits);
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
        self.kinds(pending).for_each(|(kind, counter)| self.record(Pseudo::Any(kind).into(), counter));
    }

    fn drain(&self, pending: Pending, wait: &mut Wait) {
        for (kind, counter) in self.kinds(pending) {
            if self.is_awaited(Pseudo::Any(kind).into()) {
                wait.require(counter, 0);
            }
        }
        if pending.contains(Pending::LOADS) {
            self.await_registers(Pseudo::Any(Kind::Filtered).into(), None, wait);
        }
    }

    #[inline]
    fn is_awaited(&self, registers: Registers) -> bool {
        self.awaited[registers.units()].iter().any(|&count| count != 0)
    }

    /// Waits for whatever will write these registers, except on a counter whose order already protects them.
    #[inline]
    fn await_registers(&self, registers: Registers, except: Option<Counter>, wait: &mut Wait) {
        if !self.is_awaited(registers) {
            return;
        }
        for access in self.outstanding.iter().filter(|access| access.registers.overlaps(registers)) {
            if self.is_awaited(Pseudo::Unordered(access.counter).into()) {
                wait.require(access.counter, 0);
            } else if except != Some(access.counter) {
                wait.require(access.counter, access.age);
            }
        }
    }

    fn needed(&self, code: &Code, item: &Item) -> Wait {
        let (mut wait, opcode) = (Wait::NONE, item.inst.opcode);
        if self.gpu.has(Feature::PreciseMemory) {
            self.outstanding.iter().for_each(|access| wait.require(access.counter, 0));
            return wait;
        }
        if let Note::Drain(pending) = item.note {
            self.drain(pending, &mut wait);
        } else if let Note::AwaitMarks(left) = item.note {
            self.await_registers(Pseudo::Batches(left).into(), None, &mut wait);
        } else if item.is_return() {
            // A caller takes every counter but that of stores to be zero, and CDNA has none for them.
            let left = if self.store_counter == Counter::Store { Pending::STORES } else { Pending::empty() };
            self.drain(Pending::all() - left, &mut wait);
        }
        let unit = opcode.unit();
        let is_plain_load = unit == Unit::Vmem
            && opcode.format() != Format::Image
            && !self.is_awaited(Pseudo::Any(Kind::Filtered).into());
        let in_order = (is_plain_load && !self.gpu.has(Feature::SplitCounters)).then_some(Counter::Load);
        // A load into half a register reads that first, only to keep the other half.
        let kept = usize::from(in_order.is_some() && opcode.is(Flags::READS_DST) && !opcode.is(Flags::STORE));
        code.reads(item)[kept..].iter().for_each(|&registers| self.await_registers(registers, None, &mut wait));
        code.writes(item).iter().for_each(|&registers| self.await_registers(registers, in_order, &mut wait));
        if matches!(unit, Unit::Lds | Unit::Flat) && opcode.is(Flags::LOAD | Flags::STORE) {
            self.await_registers(Pseudo::Any(Kind::Dma).into(), None, &mut wait);
        }
        wait
    }

    fn complete(&mut self, wait: Wait) {
        if wait == Wait::NONE {
            return;
        }
        let mut counts = wait.0;
        for counter in [Counter::Load, Counter::Store, Counter::Lds, Counter::Scalar] {
            if counts[counter as usize] != 0 && self.is_awaited(Pseudo::Unordered(counter).into()) {
                counts[counter as usize] = ANY;
            }
        }
        self.retire(|access| access.age >= counts[access.counter as usize]);
    }

    fn retire(&mut self, has_arrived: impl Fn(&Access) -> bool) {
        let awaited = &mut self.awaited;
        self.outstanding.retain(|access| {
            let has_arrived = has_arrived(access);
            if has_arrived {
                awaited[access.registers.units()].iter_mut().for_each(|count| *count -= 1);
            }
            !has_arrived
        });
    }

    fn add(&mut self, access: Access) {
        self.awaited[access.registers.units()].iter_mut().for_each(|count| *count += 1);
        self.outstanding.push(access);
    }

    fn record(&mut self, registers: Registers, counter: Counter) {
        let access = Access { registers, counter, age: 0 };
        let is_same = |known: &&mut Access| known.identity() == access.identity();
        match self.is_awaited(registers).then(|| self.outstanding.iter_mut().find(is_same)).flatten() {
            Some(known) => known.age = 0,
            None => self.add(access),
        }
    }

    fn issue(&mut self, counter: Counter, kind: Kind, results: &[Registers], is_ordered: bool) {
        let oldest = self.oldest[counter as usize];
        for access in &mut self.outstanding {
            access.age += u8::from(access.counter == counter && access.age < oldest);
        }
        results.iter().for_each(|&registers| self.record(registers, counter));
        self.record(Pseudo::Any(kind).into(), counter);
        if !is_ordered {
            self.record(Pseudo::Unordered(counter).into(), counter);
        }
    }

    /// Every batch grows older, and the latest asynchronous load ends a new one.
    fn mark(&mut self) {
        let (all, mut moved) =
            (Registers::from(Pseudo::Batches(0)), ArrayVec::<Access, { BATCHES as usize + 1 }>::new());
        for access in &self.outstanding {
            let first = match access.registers {
                registers if registers == Pseudo::Any(Kind::Asynchronous).into() => all.first,
                registers if registers.overlaps(all) => (registers.first + 1).min(all.first + all.count - 1),
                _ => continue,
            };
            moved.push(Access { registers: Registers { first, count: 1 }, ..*access });
        }
        self.retire(|access| access.registers.overlaps(all));
        moved.sort_unstable_by_key(|access| (access.registers.first, access.age));
        moved.chunk_by(|a, b| a.identity() == b.identity()).for_each(|like| self.add(like[0]));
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
                let is_asynchronous = item.note == Note::Qualifier(Qualifier::Asynchronous);
                self.issue(Counter::Load, if is_asynchronous { Kind::Asynchronous } else { Kind::Dma }, &[], true);
                self.assume_pending(Pending::LOADS);
            }
            Unit::Vmem if let Some(counter) = filtering_counter(opcode) => {
                let counter = if self.gpu.has(Feature::SplitCounters) { counter } else { Counter::Load };
                self.issue(counter, Kind::Filtered, results, true);
            }
            unit @ (Unit::Vmem | Unit::Flat) => {
                let (counter, kind) =
                    if results.is_empty() { (self.store_counter, Kind::Store) } else { (Counter::Load, Kind::Load) };
                self.issue(counter, kind, results, unit == Unit::Vmem);
                if unit == Unit::Flat {
                    self.issue(Counter::Lds, Kind::Lds, results, false);
                }
                // On CDNA neither counter is in order again until both have been waited for.
                if unit == Unit::Flat && !self.gpu.has(Feature::StoreCounter) {
                    self.record(Pseudo::Unordered(Counter::Load).into(), Counter::Lds);
                    self.record(Pseudo::Unordered(Counter::Lds).into(), Counter::Load);
                }
            }
            Unit::Salu => match opcode {
                S_SENDMSG | S_SENDMSG_RTN_B32 | S_SENDMSG_RTN_B64 | S_GET_BARRIER_STATE | S_BARRIER_SIGNAL_ISFIRST => {
                    self.issue(self.scalar_counter, Kind::Scalar, results, false);
                }
                _ if item.note == Note::Mark => self.mark(),
                // A callee waits for everything as it starts and as it returns, except perhaps for stores.
                _ if item.is_call() => {
                    self.retire(|_| true);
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

impl Analysis for Waits {
    type State = Vec<Access>;
    type Need = Wait;
    const NOTHING: Wait = Wait::NONE;

    fn state(&mut self) -> &mut Vec<Access> {
        &mut self.outstanding
    }

    fn enter(&mut self, state: &Vec<Access>) {
        self.retire(|_| true);
        state.iter().for_each(|&access| self.add(access));
    }

    #[inline]
    fn step(&mut self, code: &Code, index: usize) -> Wait {
        let item = &code.items[index];
        let wait = if self.outstanding.is_empty() { Wait::NONE } else { self.needed(code, item) };
        self.complete(wait);
        self.execute(item, code.writes(item));
        wait
    }
}

impl Join for Vec<Access> {
    fn join(&mut self, other: &Self) -> bool {
        dataflow::join_events(self, other, |access| (access.identity(), access.age))
    }
}
