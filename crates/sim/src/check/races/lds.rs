//! History in LDS.
//!
//! Each dword remembers a few accesses, as in ThreadSanitizer (Serebryany and Iskhodzhanov, 2009), and each wave knows
//! up to what time it has heard from each other. Barriers order waves, and so do atomics, all as if on one variable.

use std::ops::Range;

use super::owners::Owners;
use super::{Cause, Findings, Race, Side, WaveId};
use crate::instruction::Kind;
use crate::memory::{LINE, Line, nearest_address};

/// The race detector of a group's LDS.
#[derive(Default)]
pub enum LdsDetector {
    #[default]
    None,
    Quick(Owners),
    Exact(Box<History>),
}

impl LdsDetector {
    pub fn new(waves: u32, is_exact: bool) -> Self {
        let history = || History { known: vec![Clock::default(); waves as usize], ..History::default() };
        if is_exact { Self::Exact(Box::new(history())) } else { Self::Quick(Owners::default()) }
    }

    pub fn signal_barrier(&mut self, wave: u32) {
        match self {
            Self::None => {}
            Self::Quick(owners) => owners.in_barrier |= 1 << wave,
            Self::Exact(history) => history.signalled[wave as usize] = history.tick(),
        }
    }

    pub fn open_barrier(&mut self) {
        match self {
            Self::None => {}
            Self::Quick(owners) => owners.tags[std::mem::take(&mut owners.touched)].fill(0),
            Self::Exact(history) => (history.opened, history.synced) = (history.signalled, history.now),
        }
    }

    pub fn leave_barrier(&mut self, wave: u32) {
        match self {
            Self::None => {}
            Self::Quick(owners) => owners.in_barrier &= !(1 << wave),
            Self::Exact(history) => history.learn(wave, history.opened),
        }
    }

    /// Precedes an atomic or a coherent access, through which waves may order their other accesses.
    pub fn synchronise(&mut self, wave: u32, releases: bool, acquires: bool) {
        let Self::Exact(history) = self else { return };
        if releases {
            history.release(wave);
        }
        if acquires {
            history.learn(wave, history.released);
        }
    }

    /// Notes an access of `N` bytes a lane within `span`, as [`Owners::access`] takes it. False means that only an
    /// exact detector can judge it.
    #[inline(always)]
    pub fn access<const N: usize>(
        &mut self,
        by: Accessor,
        span: Range<usize>,
        lanes: impl Iterator<Item = (usize, u128)>,
        findings: &mut Findings,
    ) -> bool {
        match self {
            Self::None => {}
            Self::Quick(owners) => return owners.access::<N>(by.id.wave.into(), span, by.kind != Kind::Read, lanes),
            Self::Exact(history) => {
                let mut previous = None;
                for (start, changes) in lanes.filter(|&lane| previous.replace(lane) != Some(lane)) {
                    let is_kept = |&change: &u8| by.kind == Kind::Write && change == 0;
                    let changes = &changes.to_le_bytes()[..N];
                    let kept = changes.iter().rfold(0, |kept, change| kept << 1 | u32::from(is_kept(change)));
                    history.access(by, start, N, kept, findings);
                }
            }
        }
        true
    }
}

const MAX_WAVES: usize = 32;
/// For each wave, the time before which its accesses are past.
type Clock = [u32; MAX_WAVES];

#[derive(Clone, Copy, Default)]
struct Access {
    time: u32,
    /// The instruction, less the bits that all addresses in the code share.
    address: u32,
    wave: u8,
    /// A bit for each byte of the dword.
    bytes: u8,
    kind: Kind,
}

#[derive(Clone, Copy, Default)]
struct Cell {
    accesses: [Access; 4],
    /// The waves that have had its value from an atomic. To them it may be a lock, which a plain store releases.
    holders: u32,
}

/// One wave's part in an access by an instruction.
#[derive(Clone, Copy)]
pub struct Accessor {
    pub id: WaveId,
    pub address: u64,
    pub kind: Kind,
    /// It is an atomic that returns the old value.
    pub returns: bool,
}

#[derive(Default)]
pub struct History {
    cells: Vec<Cell>,
    now: u32,
    /// One for each wave.
    known: Vec<Clock>,
    released: Clock,
    signalled: Clock,
    opened: Clock,
    /// Accesses before this are before a barrier that has opened.
    synced: u32,
}

impl History {
    fn tick(&mut self) -> u32 {
        self.now = self.now.wrapping_add(1);
        self.now
    }

    fn learn(&mut self, wave: u32, clock: Clock) {
        self.known[wave as usize].iter_mut().zip(clock).for_each(|(own, new)| *own = new.max(*own));
    }

    fn release(&mut self, wave: u32) {
        self.released[wave as usize] = self.tick();
    }

    /// Notes that one lane touches `size` bytes at `start`. `kept` has a bit for each that a store leaves as it was.
    fn access(&mut self, by: Accessor, start: usize, size: usize, kept: u32, findings: &mut Findings) {
        let (first, end) = (start / 4, (start + size).div_ceil(4));
        if self.cells.len() < end {
            self.cells.resize(end.next_multiple_of(256), Cell::default());
        }
        let (mut bytes, mut kept) = (((1 << size) - 1) << (start % 4), kept << (start % 4));
        for dword in first..end {
            if kept & 15 != 0 {
                self.rewrite(by, dword, (kept & 15) as u8);
            }
            if bytes & !kept & 15 != 0 {
                self.touch(by, dword, (bytes & !kept & 15) as u8, findings);
            }
            (bytes, kept) = (bytes >> 4, kept >> 4);
        }
    }

    /// Waves may all store the same value and then read it. After the second store, that is like reading.
    fn rewrite(&mut self, by: Accessor, dword: usize, bytes: u8) {
        let cell = &mut self.cells[dword];
        let is_other_store = |access: &&mut Access| access.kind == Kind::Write && access.wave != by.id.wave;
        cell.accesses.iter_mut().filter(is_other_store).for_each(|access| access.bytes &= !bytes);
        let (time, address, wave) = (self.now, by.address as u32, by.id.wave);
        cell.remember(Access { time, address, wave, bytes, kind: Kind::Kept }, self.synced);
    }

    #[inline]
    fn touch(&mut self, by: Accessor, dword: usize, bytes: u8, findings: &mut Findings) {
        let (time, address, wave) = (self.now, by.address as u32, by.id.wave);
        let kind = if by.kind == Kind::Read { Kind::Read } else { self.prepare_change(by, dword, findings) };
        let (cell, known) = (&mut self.cells[dword], &self.known[usize::from(by.id.wave)]);
        let conflicts = |earlier: &Access| {
            let is_unordered = earlier.wave != wave && earlier.time >= known[usize::from(earlier.wave) % MAX_WAVES];
            is_unordered && earlier.bytes & bytes != 0 && kind.conflicts_with(earlier.kind)
        };
        for earlier in cell.accesses.into_iter().filter(conflicts) {
            let (line, bytes) = place(dword, earlier.bytes & bytes);
            let address = nearest_address(by.address, earlier.address);
            let earlier = Side { by: WaveId { wave: earlier.wave, ..by.id }, address, kind: earlier.kind };
            let later = Side { by: by.id, address: by.address, kind };
            findings.add(Race { line, bytes, later, earlier: Some((earlier, Cause::Order)) });
        }
        cell.remember(Access { time, address, wave, bytes, kind }, self.synced);
    }

    /// The kind that a store or an atomic counts as.
    fn prepare_change(&mut self, by: Accessor, dword: usize, findings: &mut Findings) -> Kind {
        let (cell, bit) = (&mut self.cells[dword], 1 << by.id.wave);
        if by.kind == Kind::Update {
            cell.holders |= if by.returns { bit } else { 0 };
            let is_guess = |access: &&mut Access| access.kind == Kind::Read && access.wave == by.id.wave;
            cell.accesses.iter_mut().filter(is_guess).for_each(|access| access.bytes = 0);
            let (line, bytes) = place(dword, 15);
            findings.withdraw(by.id, line, bytes);
            return Kind::Update;
        }
        let is_in_use = |access: &Access| access.kind == Kind::Update && access.time >= self.synced;
        if cell.holders & bit != 0 && cell.accesses.iter().any(is_in_use) {
            self.release(by.id.wave.into());
            return Kind::Update;
        }
        cell.holders = 0;
        Kind::Write
    }
}

impl Cell {
    /// It takes the place of what it makes needless, or else of a read.
    #[inline]
    fn remember(&mut self, new: Access, synced: u32) {
        let worth = |old: &Access| match old.kind {
            _ if old.wave == new.wave && old.kind == new.kind && old.bytes & !new.bytes == 0 => 0,
            _ if old.bytes == 0 || old.time < synced => 1,
            kind if kind == new.kind && kind != Kind::Write => 2,
            Kind::Read | Kind::Kept => 3,
            _ => 4,
        };
        let keys = self.accesses.iter().enumerate().map(|(index, old)| worth(old) << 2 | index);
        self.accesses[keys.fold(usize::MAX, usize::min) & 3] = new;
    }
}

fn place(dword: usize, bytes: u8) -> (Line, u64) {
    (Line::at(Line::LDS, 4 * dword), u64::from(bytes) << (4 * dword % LINE))
}
