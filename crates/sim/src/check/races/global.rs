//! Races in global memory, between groups and between the waves of one.
//!
//! Each line remembers who touched which of its bytes, and when by their group's clock. Inside a group, barriers order
//! accesses. Between groups only signals do: an atomic or a coherent store signals, and an atomic or a coherent load
//! that returns the word observes the signal.
//!
//! Vector clocks over a million waves would not fit, so signals are numbered instead. A word holds the number of its
//! last signal, and a wave that has observed number n is taken to come after every signal up to n. That can hide a race
//! behind an unrelated signal, and never invents one.
//!
//! Order is not enough for a plain store: it must have left its cache before the signal, which is what a release does,
//! and a plain load of it needs an acquire. The sequences are those of "Memory Model" in LLVM 22's AMDGPUUsage.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Cause, Findings, Race, Side, WaveId};
use crate::chip::Chip;
use crate::instruction::Kind;
use crate::memory::{LINE, Line, Lines, nearest_address};
use crate::wave::lanes_of;

/// What the waves of a group share. An access is before a time if its own is less.
#[derive(Clone, Copy, Default)]
pub struct GroupClock {
    now: u32,
    /// When the last barrier opened.
    opened: u32,
    /// The highest signal that waves have brought to a barrier.
    observed: u32,
    /// When the cache was last written back.
    written_back: u32,
    /// Whether a wave has invalidated the caches. Lines that it has not read since are then fresh, and code that fences
    /// before its atomic relies on that.
    pub has_acquired: bool,
}

#[derive(Clone, Copy, Default)]
pub struct WaveClock {
    /// What the group did before this time is in the wave's past.
    synced: u32,
    pub observed: u32,
    /// The ticket of its last store, and the time before which its stores are complete.
    pub last_store: u64,
    completed: u32,
}

impl GroupClock {
    fn tick(&mut self) -> u32 {
        self.now = self.now.saturating_add(1);
        self.now
    }

    pub fn signal_barrier(&mut self, wave: &WaveClock) {
        self.observed = self.observed.max(wave.observed);
    }

    pub fn open_barrier(&mut self) {
        self.opened = self.tick();
    }

    pub fn leave_barrier(&self, wave: &mut WaveClock) {
        (wave.synced, wave.observed) = (self.opened.max(wave.synced), self.observed.max(wave.observed));
    }

    /// An atomic on LDS may be a barrier that the program has built itself.
    pub fn meet_in_lds(&mut self, wave: &mut WaveClock) {
        self.signal_barrier(wave);
        (wave.synced, wave.observed) = (self.tick(), self.observed);
    }

    pub fn write_back(&mut self) {
        self.written_back = self.tick();
    }

    /// All the wave's stores so far are complete.
    pub fn complete_stores(&mut self, wave: &mut WaveClock) {
        wave.completed = self.tick();
    }

    pub fn accessor(&self, id: WaveId, wave: &WaveClock, address: u64) -> Accessor {
        let WaveClock { synced, observed, .. } = *wave;
        Accessor { id, address, time: self.now, synced, observed, has_acquired: self.has_acquired }
    }
}

/// A wave at one instruction.
#[derive(Clone, Copy)]
pub struct Accessor {
    pub id: WaveId,
    pub address: u64,
    time: u32,
    synced: u32,
    pub observed: u32,
    has_acquired: bool,
}

#[derive(Clone, Copy)]
struct Record {
    bytes: u64,
    group: u32,
    time: u32,
    /// The low bits of the instruction's.
    address: u32,
    wave: u8,
    kind: Kind,
}

const _: () = assert!(size_of::<Record>() == 24);

impl Record {
    fn by(&self) -> WaveId {
        WaveId { group: self.group, wave: self.wave }
    }
}

/// One signal's news of a wave, or of a whole group.
#[derive(Clone, Copy, Default)]
struct Signal {
    number: u32,
    /// Accesses before this time come before the signal.
    ordered: u32,
    /// Plain stores before this time can be seen by other groups.
    released: u32,
}

/// The signals so far. Their numbers and times rise along each list.
#[derive(Default)]
struct Signals {
    lists: FxHashMap<WaveId, SmallVec<[Signal; 1]>>,
    count: u32,
    size: usize,
}

impl Signals {
    /// The wave under which a group's news is listed.
    const GROUP: u8 = u8::MAX;
    /// Beyond this, news counts as having come with the last signal of the list.
    const LONGEST: usize = 1024;

    /// Gives the times `[ordered, released]` of a wave and of its group the next number.
    fn send(&mut self, by: WaveId, own: [u32; 2], group: [u32; 2]) -> u32 {
        self.count = self.count.saturating_add(1);
        for (about, [ordered, released]) in [(by, own), (WaveId { wave: Self::GROUP, ..by }, group)] {
            let list = self.lists.entry(about).or_default();
            let last = list.last().copied().unwrap_or_default();
            if ordered > last.ordered || released > last.released {
                let number =
                    if list.len() == Self::LONGEST { list.pop().map_or(0, |last| last.number) } else { self.count };
                list.push(Signal { number, ordered: ordered.max(last.ordered), released: released.max(last.released) });
                self.size += 4 * size_of::<Signal>();
            }
        }
        self.count
    }

    /// Whether a signal up to `observed` has a `time` after the record's.
    fn follow(&self, record: &Record, observed: u32, time: fn(&Signal) -> u32) -> bool {
        let lists = [record.wave, Self::GROUP].map(|wave| self.lists.get(&WaveId { wave, group: record.group }));
        lists.into_iter().flatten().any(|list| {
            list.get(list.partition_point(|signal| time(signal) <= record.time))
                .is_some_and(|first| first.number <= observed)
        })
    }

    /// What keeps an earlier access from being in the past of this one.
    #[inline]
    fn gap(&self, earlier: &Record, by: &Accessor, kind: Kind) -> Option<Cause> {
        let is_own_group = earlier.group == by.id.group;
        if is_own_group && (earlier.wave == by.id.wave || earlier.time < by.synced) {
            None
        } else if by.observed == 0 || !self.follow(earlier, by.observed, |signal| signal.ordered) {
            Some(if by.observed == 0 || is_own_group { Cause::Order } else { Cause::Signal })
        } else if is_own_group {
            None
        } else if earlier.kind == Kind::Write && !self.follow(earlier, by.observed, |signal| signal.released) {
            Some(Cause::Release)
        } else {
            (kind == Kind::Read && !by.has_acquired).then_some(Cause::Acquire)
        }
    }
}

/// Most buffers are only ever loaded from, and noting those loads would be most of the cost.
#[derive(Clone, Copy)]
enum Loads {
    /// So many more lines will be noted, unless a store comes.
    Sampled(u32),
    Noted,
    Dropped,
}

pub struct Shadow {
    lines: Lines<SmallVec<[Record; 2]>>,
    /// For each dword, the number of its last signal.
    numbers: Lines<[u32; LINE / 4]>,
    signals: Signals,
    /// By region, and then for all others.
    loads: (Vec<Loads>, Loads),
    /// Whether a release writes the cache back, rather than waiting for stores.
    writes_back: bool,
    /// Whether an atomic store is the same instruction as a plain one.
    has_plain_flags: bool,
    /// The races for want of order or of a release.
    pub findings: Findings,
    /// By group, the loads that lacked an acquire.
    unacquired: BTreeMap<u32, Findings>,
}

impl Shadow {
    const SAMPLED_LINES: u32 = if cfg!(test) { 4 } else { 4096 };
    /// A line forgets a load or an atomic if it has so many records, and a store if it has four times as many.
    const RECORDS: usize = 6;

    /// It notes every load of the regions `noted`, or if that is `None`, of all.
    pub fn new(chip: Chip, noted: Option<&[usize]>) -> Self {
        let (lines, numbers, signals, findings, unacquired) = Default::default();
        let writes_back = matches!(chip, Chip::Cdna3 | Chip::Cdna4);
        let has_plain_flags = !writes_back && chip != Chip::Rdna4;
        let loads = (Vec::new(), noted.map_or(Loads::Noted, |_| Loads::Sampled(Self::SAMPLED_LINES)));
        let mut shadow = Self { lines, numbers, signals, loads, writes_back, has_plain_flags, findings, unacquired };
        noted.into_iter().flatten().for_each(|&region| *shadow.loads_mut(region) = Loads::Noted);
        shadow
    }

    /// The host memory that it takes.
    pub fn size(&self) -> usize {
        2 * self.lines.size() + self.numbers.size() + self.signals.size
    }

    /// A group that invalidates its caches after its loads leaves no stale line to the next one, so groups that all do
    /// so need no acquire before. Locks that are freed with `acq_rel` work so.
    pub fn acquire(&mut self, group: u32) {
        self.unacquired.remove(&group);
    }

    pub fn add_findings_to(&self, all: &mut Findings) {
        [&self.findings].into_iter().chain(self.unacquired.values()).for_each(|findings| all.append(findings));
    }

    fn loads_mut(&mut self, region: usize) -> &mut Loads {
        let (known, others) = &mut self.loads;
        known.resize(known.len().max(region + 1), *others);
        &mut known[region]
    }

    #[inline]
    pub fn notes_loads(&self, region: usize) -> bool {
        !matches!(self.loads.0.get(region), Some(Loads::Dropped))
    }

    /// `kind` is `Read` or `Poll`.
    #[inline]
    pub fn load(&mut self, by: &Accessor, line: Line, bytes: u64, kind: Kind) {
        match self.loads_mut(line.region()) {
            loads @ (Loads::Sampled(0) | Loads::Dropped) => return *loads = Loads::Dropped,
            Loads::Sampled(left) => *left -= 1,
            Loads::Noted => {}
        }
        if kind == Kind::Read || !self.has_plain_flags {
            self.access(by, line, [bytes; 2], kind);
        }
    }

    /// `kind` is `Write` or `Update`. Waves may all store the same value, so only the bytes that `changed` can race with
    /// another store. False means that the region's loads were not noted, so the launch must run again.
    #[inline]
    #[must_use]
    pub fn store(&mut self, by: &Accessor, line: Line, bytes: u64, changed: u64, kind: Kind) -> bool {
        if let Loads::Dropped = std::mem::replace(self.loads_mut(line.region()), Loads::Noted) {
            return false;
        }
        match kind {
            Kind::Write if changed == 0 => self.access(by, line, [bytes; 2], Kind::Kept),
            Kind::Write => self.access(by, line, [bytes, changed], kind),
            // A compare-and-swap of a half leaves its neighbour alone.
            _ if changed != 0 => self.access(by, line, [changed; 2], kind),
            _ => {}
        }
        true
    }

    /// Checks the `contested` ones among the bytes, and records all of them.
    #[inline]
    fn access(&mut self, by: &Accessor, line: Line, [bytes, contested]: [u64; 2], kind: Kind) {
        let (WaveId { group, wave }, records) = (by.id, self.lines.entry(line));
        let new = Record { bytes, group, time: by.time, address: by.address as u32, wave, kind };
        if records.is_empty() {
            return records.push(new);
        }
        let conflicts = |earlier: &&Record| {
            let is_same_value = (kind, earlier.kind) == (Kind::Kept, Kind::Write);
            earlier.bytes & contested != 0 && kind.conflicts_with(earlier.kind) && !is_same_value
        };
        // Had a store in this wave's past differed from one that is not, the two would have raced.
        let known = LazyCell::new(|| {
            let stores = records.iter().filter(|own| matches!(own.kind, Kind::Write | Kind::Kept));
            stores.filter(|own| self.signals.gap(own, by, kind).is_none()).fold(0, |known, own| known | own.bytes)
        });
        for earlier in records.iter().filter(conflicts) {
            let Some(cause) = self.signals.gap(earlier, by, kind) else { continue };
            let is_load_of_store = matches!(kind, Kind::Read | Kind::Poll) && earlier.kind == Kind::Write;
            let bytes = earlier.bytes & contested & if is_load_of_store { !*known } else { !0 };
            if bytes != 0 {
                let address = nearest_address(by.address, earlier.address);
                let earlier = Some((Side { by: earlier.by(), address, kind: earlier.kind }, cause));
                let race = Race { line, bytes, later: Side { by: by.id, address: by.address, kind }, earlier };
                match cause {
                    Cause::Acquire => self.unacquired.entry(group).or_default().add(race),
                    _ => self.findings.add(race),
                }
            }
        }
        // A number that changes seldom changes in every byte.
        Self::remember(records, new, bytes & (any_in_dwords(contested) * 15));
    }

    fn remember(records: &mut SmallVec<[Record; 2]>, mut new: Record, changed: u64) {
        records.retain(|old| {
            let is_own = old.by() == new.by();
            if is_own && (old.kind, old.time, old.address) == (new.kind, new.time, new.address) {
                new.bytes |= std::mem::take(&mut old.bytes);
            } else if is_own && (old.kind == new.kind || new.kind == Kind::Write) {
                old.bytes &= !new.bytes;
            } else if new.kind == Kind::Write {
                old.bytes &= !changed;
            }
            old.bytes != 0
        });
        if records.len() >= Self::RECORDS {
            let is_covered =
                |old: &Record| old.kind == new.kind && old.bytes & !new.bytes == 0 && old.group != new.group;
            let is_full = records.len() >= 4 * Self::RECORDS;
            let spare = records.iter().position(|old| old.kind != Kind::Write && is_covered(old));
            let any = || records.iter().position(|old| old.kind != Kind::Write).unwrap_or(0);
            if let Some(index) = spare.or_else(|| is_full.then(any)) {
                records.remove(index);
            }
        }
        records.push(new);
    }

    /// The wave's earlier load of these bytes was the first guess of a compare-and-swap loop.
    pub fn withdraw_guess(&mut self, by: WaveId, line: Line, bytes: u64) {
        let is_guess = |record: &&mut Record| record.by() == by && matches!(record.kind, Kind::Read | Kind::Poll);
        self.lines.entry(line).iter_mut().filter(is_guess).for_each(|record| record.bytes &= !bytes);
        self.findings.withdraw(by, line, bytes);
        self.unacquired.get_mut(&by.group).into_iter().for_each(|findings| findings.withdraw(by, line, bytes));
    }

    /// Precedes the check of an atomic or a coherent load that returns these bytes.
    pub fn observe(&mut self, by: &mut Accessor, line: Line, bytes: u64) {
        if let Some(numbers) = self.numbers.get(line) {
            by.observed = dwords(bytes).map(|dword| numbers[dword]).fold(by.observed, u32::max);
        }
        if !self.has_plain_flags {
            return;
        }
        let is_flag = |record: &&mut Record| record.kind == Kind::Write && record.bytes & bytes != 0;
        for flag in self.lines.entry(line).iter_mut().filter(is_flag) {
            // It turns out to have been a signal. Time moves on at a store if those before it are complete.
            flag.kind = Kind::Update;
            let number = self.signals.send(flag.by(), [flag.time + 1, flag.time], [flag.time; 2]);
            let numbers = self.numbers.entry(line);
            dwords(flag.bytes).for_each(|dword| numbers[dword] = number);
            by.observed = number;
        }
    }

    /// Follows an atomic or a coherent store, to the lines `touched`.
    pub fn signal(
        &mut self,
        by: WaveId,
        group: &mut GroupClock,
        wave: &WaveClock,
        touched: impl Iterator<Item = (Line, u64)>,
    ) {
        let now = group.tick();
        let released = match self.writes_back {
            true => [group.written_back, group.written_back.min(wave.synced)],
            false => [wave.completed, wave.synced],
        };
        let number = self.signals.send(by, [now, released[0]], [wave.synced, released[1]]);
        for (line, bytes) in touched {
            let numbers = self.numbers.entry(line);
            dwords(bytes).for_each(|dword| numbers[dword] = number);
        }
    }
}

/// The dwords of a line that have any of these bytes.
fn dwords(bytes: u64) -> impl Iterator<Item = usize> {
    lanes_of(any_in_dwords(bytes)).map(|byte| byte / 4)
}

/// The first byte of each of those.
fn any_in_dwords(bytes: u64) -> u64 {
    let pairs = bytes | bytes >> 1;
    (pairs | pairs >> 2) & 0x1111_1111_1111_1111
}
