//! The accesses of lanes to global memory: their bounds, their data, and what the check of races learns of them.

use planish_amdgpu_isa::Flags;

use super::data::{Data, get_lane, set_lane};
use super::{Context, Global, Rerun};
use crate::Rule;
use crate::check::races::global::Accessor;
use crate::check::{Counter, Facts, Race, Side};
use crate::instruction::{Addresses, Kind, Space, in_lane};
use crate::memory::{LINE, Line, Patch, Window};
use crate::number::low_bits;
use crate::rules::Violation;
use crate::wave::{MAX_LANES, lanes_of};

/// What a load finds outside every buffer.
pub const OUTSIDE: u8 = 0xdb;

/// Those bytes of one lane's access that lie in a region.
#[derive(Clone, Copy)]
struct Piece {
    region: usize,
    offset: usize,
    /// How many bytes of the access come before them.
    skipped: usize,
    size: usize,
}

/// The lines of one instruction, in the order of its lanes.
#[derive(Default)]
pub struct Touched {
    /// Each with the bytes touched, and those changed.
    lines: Vec<(Line, u64, u64)>,
    patches: Vec<(Line, Patch)>,
}

impl Touched {
    #[inline(always)]
    fn add(&mut self, line: Line, bytes: u64, changed: u64) {
        match self.lines.last_mut() {
            Some(last) if last.0 == line => *last = (line, last.1 | bytes, last.2 | changed),
            _ => self.lines.push((line, bytes, changed)),
        }
    }

    #[inline(always)]
    fn load(&mut self, region: usize, offset: usize, size: usize) {
        if offset % LINE + size <= LINE {
            return self.add(Line::at(region, offset), low_bits(size as u32) << (offset % LINE), 0);
        }
        Line::covering(region, offset, size).for_each(|(line, bytes)| self.add(line, bytes, 0));
    }

    /// The same for more than a line's bytes.
    fn load_row(&mut self, region: usize, offset: usize, size: usize) {
        (0..size).step_by(LINE).for_each(|at| self.load(region, offset + at, LINE.min(size - at)));
    }

    /// `data` is at most a line long.
    #[inline(always)]
    fn store(&mut self, region: usize, offset: usize, data: &[u8]) {
        let start = offset % LINE;
        if start + data.len() <= LINE {
            return self.patch(Line::at(region, offset), start, data);
        }
        let (first, rest) = data.split_at(LINE - start);
        self.patch(Line::at(region, offset), start, first);
        self.patch(Line::at(region, offset + LINE), 0, rest);
    }

    fn store_row(&mut self, region: usize, offset: usize, data: &[u8]) {
        data.chunks(LINE).zip((offset..).step_by(LINE)).for_each(|(data, offset)| self.store(region, offset, data));
    }

    #[inline(always)]
    fn patch(&mut self, line: Line, start: usize, data: &[u8]) {
        if self.patches.last().is_none_or(|last| last.0 != line) {
            self.patches.push((line, Patch::default()));
        }
        let Some((_, patch)) = self.patches.last_mut() else { return };
        patch.data[start..start + data.len()].copy_from_slice(data);
        patch.bytes |= low_bits(data.len() as u32) << start;
    }
}

/// The window of the first of these lanes, and those of them whose `size` bytes it holds.
#[inline(always)]
fn first_window(global: &Global, all: &Addresses, lanes: u64, size: usize) -> Option<(Window, u64)> {
    let first = all.at[lanes.trailing_zeros() as usize];
    let window = global.memory().window(first).filter(|window| window.holds(first, size))?;
    let last = window.size - size as u64;
    Some((window, all.those(lanes, |address| address.wrapping_sub(window.base) <= last)))
}

impl Context<'_, '_, '_> {
    fn accessor(&self) -> Accessor {
        self.group.clock.accessor(self.id(), self.clock, self.address)
    }

    /// Finds the bytes of a lane, or breaks `rule`. An aligned access cannot cross a page, so compilers widen loads
    /// and the atomics of narrow types: if `may_overhang`, one of those needs only some bytes in a buffer.
    fn locate(
        &mut self,
        (all, lane): (&Addresses, usize),
        size: usize,
        may_overhang: bool,
        rule: Rule,
    ) -> Result<Option<Piece>, Violation> {
        let address = all.at[lane];
        let overhangs = may_overhang && address.is_multiple_of(size.next_power_of_two() as u64);
        let find = |global: &Global| {
            let by_last_byte = || global.memory().window(address + size as u64 - 1).filter(|_| size <= 4);
            let window = global.memory().window(address).or_else(|| overhangs.then(by_last_byte)?)?;
            let (start, end) = (address.max(window.base), (address + size as u64).min(window.base + window.size));
            let [offset, skipped, inside] = [start - window.base, start - address, end - start].map(|n| n as usize);
            (overhangs || inside == size).then_some(Piece { region: window.region, offset, skipped, size: inside })
        };
        if let Some(piece) = find(&self.core.global) {
            return Ok(Some(piece));
        }
        let is_known = |&address: &u64| self.core.global.memory().window(address).is_some();
        let beside = [address, all.base].into_iter().chain(lanes_of(all.whole).map(|lane| all.at[lane])).find(is_known);
        let memory = self.core.global.own()?;
        let stray = memory.follow_pointers(address);
        let text = memory.out_of_bounds(address, size, beside);
        if let Some(name) = stray {
            let text = format!("{text}; it lands in {name}, to which no argument points");
            self.core.report(Rule::StrayPointer, || all.blame(lane, text))?;
            self.core.global.own()?.admit(address);
        }
        let piece = find(&self.core.global);
        if piece.is_none() {
            let text = self.core.global.memory().out_of_bounds(address, size, beside);
            self.core.report(rule, || all.blame(lane, text))?;
        }
        Ok(piece)
    }

    fn is_writable(&mut self, lane: usize, piece: Piece) -> Result<bool, Violation> {
        let region = &self.core.global.memory().regions[piece.region];
        if region.is_writable(piece.offset..piece.offset + piece.size) {
            return Ok(true);
        }
        let text = format!("it writes to offset {} of {}, which is read-only", piece.offset, region.name());
        self.core.report(Rule::ReadOnly, || in_lane(lane, text)).map(|()| false)
    }

    /// The way for one lane at a time, which any load may take.
    fn load_lane(&mut self, all: &Addresses, lane: usize, into: &mut [u8]) -> Result<Option<Piece>, Violation> {
        into.fill(OUTSIDE);
        let found = self.locate((all, lane), into.len(), true, Rule::OutOfBoundsRead)?;
        let Some(Piece { region, offset, skipped, size }) = found else { return Ok(None) };
        let (into, id, core) = (&mut into[skipped..][..size], self.id(), &mut *self.core);
        core.global.read(region, offset, into);
        core.injector.inspect(|injector| injector.inject(id, self.address, region, offset, into));
        if core.global.notes_loads(region) {
            core.touched.load(region, offset, size);
        }
        Ok(found)
    }

    /// `kind` is `Read` or `Poll`.
    #[inline(always)]
    pub(super) fn load_global<const N: usize>(
        &mut self,
        all: &Addresses,
        lanes: u64,
        kind: Kind,
        data: &mut Data,
    ) -> Result<(), Violation> {
        let is_injected = self.core.injector.is_some_and(|injector| injector.targets(self.address));
        let (mut left, mut singly) = (lanes & all.whole, lanes & all.partial);
        while left != 0 {
            let (global, touched) = (&self.core.global, &mut self.core.touched);
            let found = first_window(global, all, left, N);
            let inside = found.map_or(left & left.wrapping_neg(), |(_, inside)| inside);
            left &= !inside;
            let Some((window, _)) = found.filter(|(window, _)| !is_injected && global.is_current(window.region)) else {
                singly |= inside;
                continue;
            };
            let (bytes, offset) =
                (global.memory().regions[window.region].bytes(), |lane: usize| (all.at[lane] - window.base) as usize);
            let is_noted = global.notes_loads(window.region);
            if let Some(count) = all.in_a_row(inside, N) {
                for (lane, bytes) in
                    bytes[offset(0)..][..count * N].as_chunks::<N>().0.iter().enumerate().take(MAX_LANES)
                {
                    set_lane::<N>(data, lane, bytes);
                }
                touched.load_row(window.region, offset(0), if is_noted { count * N } else { 0 });
                continue;
            }
            for lane in lanes_of(inside) {
                set_lane::<N>(data, lane, &bytes[offset(lane)..]);
            }
            for lane in lanes_of(if is_noted { inside } else { 0 }) {
                touched.load(window.region, offset(lane), N);
            }
        }
        for lane in lanes_of(singly) {
            let mut bytes = [0; N];
            self.load_lane(all, lane, &mut bytes[..N - all.cut(lane)])?;
            set_lane::<N>(data, lane, &bytes);
        }
        self.note_loads(kind);
        Ok(())
    }

    fn note_loads(&mut self, kind: Kind) {
        if self.core.touched.lines.is_empty() {
            return;
        }
        let (mut by, core) = (self.accessor(), &mut *self.core);
        for (line, bytes, _) in core.touched.lines.drain(..) {
            core.global.note_load(&mut by, line, bytes, kind);
        }
        self.clock.observed = by.observed;
    }

    /// `is_cached` says that the scalar cache may hold an old copy.
    pub(super) fn load_scalars(
        &mut self,
        address: u64,
        into: &mut [u8],
        kind: Kind,
        is_cached: bool,
    ) -> Result<(), Violation> {
        let memory = self.core.global.memory();
        if let Some(window) = memory.window(address).filter(|window| window.holds(address, into.len()))
            && memory.regions[window.region].is_constant()
        {
            let offset = (address - window.base) as usize;
            into.copy_from_slice(&memory.regions[window.region].bytes()[offset..][..into.len()]);
            return Ok(());
        }
        let piece = self.load_lane(&Addresses::new(Space::Global, 0, [address; MAX_LANES]), 0, into)?;
        let races = self.core.global.races();
        self.note_loads(kind);
        // A load that races is that rule's business.
        let is_ordered = self.core.global.races() == races;
        let Some(piece) = piece.filter(|_| is_cached && is_ordered && self.core.levels.is_on(Rule::StaleScalarLoad))
        else {
            return Ok(());
        };
        let later = Side { by: self.id(), address: self.address, kind };
        for (line, bytes) in Line::covering(piece.region, piece.offset, piece.size) {
            let bytes = bytes & self.core.global.changed_bytes(line)?;
            if bytes != 0 {
                self.core.findings.add(Race { line, bytes, later, earlier: None });
            }
        }
        Ok(())
    }

    /// `kind` is `Write`, or `Update` for a coherent store.
    #[inline(always)]
    pub(super) fn store_global<const N: usize>(
        &mut self,
        all: &Addresses,
        lanes: u64,
        kind: Kind,
        data: &Data,
    ) -> Result<(), Violation> {
        let mut left = lanes & (all.whole | all.partial);
        while left != 0 {
            let (global, lane) = (&self.core.global, left.trailing_zeros() as usize);
            let is_open = |window: &Window| global.memory().regions[window.region].is_writable(0..window.size as usize);
            let found = first_window(global, all, left, N).filter(|(window, _)| is_open(window));
            if let Some((window, inside)) = found.filter(|_| all.whole >> lane & 1 == 1) {
                let (touched, offset) = (&mut self.core.touched, |lane: usize| (all.at[lane] - window.base) as usize);
                if let Some(count) = all.in_a_row(inside & all.whole, N) {
                    let mut row = [[0; N]; MAX_LANES];
                    for (lane, bytes) in row.iter_mut().enumerate() {
                        *bytes = get_lane(data, lane);
                    }
                    touched.store_row(window.region, offset(0), row[..count].as_flattened());
                } else {
                    for lane in lanes_of(inside & all.whole) {
                        touched.store(window.region, offset(lane), &get_lane::<N>(data, lane));
                    }
                }
                left &= !(inside & all.whole);
                continue;
            }
            left &= left - 1;
            if let Some(piece) = self.locate((all, lane), N - all.cut(lane), false, Rule::OutOfBoundsWrite)?
                && self.is_writable(lane, piece)?
            {
                self.core.touched.store(piece.region, piece.offset, &get_lane::<N>(data, lane)[..piece.size]);
            }
        }
        self.commit_stores(kind)
    }

    /// Moves the wave's clock on if its stores so far are complete.
    fn date_stores(&mut self) {
        if self.counters.is_complete(Counter::of_stores(self.counters.chip), self.clock.last_store) {
            self.group.clock.complete_stores(self.clock);
        }
    }

    fn commit_stores(&mut self, kind: Kind) -> Result<(), Violation> {
        if kind == Kind::Update {
            self.apply_updates()?;
            return self.note_updates(false, false);
        }
        self.date_stores();
        self.clock.last_store = self.counters.last_ticket(Counter::of_stores(self.counters.chip));
        let (by, core) = (self.accessor(), &mut *self.core);
        let outcome = core.touched.patches.iter().try_for_each(|(line, patch)| core.global.store(&by, *line, patch));
        core.touched.patches.clear();
        outcome.map_err(|rerun| core.abandon(rerun))
    }

    fn apply_updates(&mut self) -> Result<(), Violation> {
        let (memory, touched) = (self.core.global.own()?, &mut self.core.touched);
        let mut patches = std::mem::take(&mut touched.patches);
        for (line, patch) in patches.drain(..) {
            let changed = memory.store(line, &patch);
            if !memory.regions[line.region()].is_runtime {
                touched.add(line, patch.bytes, changed);
            }
        }
        touched.patches = patches;
        Ok(())
    }

    /// Runs one lane of an atomic, and returns the old value. [`Self::note_updates`] must follow the last.
    pub(super) fn update_global(
        &mut self,
        (all, lane): (&Addresses, usize),
        size: usize,
        update: impl FnOnce(u64) -> u64,
    ) -> Result<u64, Violation> {
        let mut old = [OUTSIDE; 8];
        let Some(piece) = self.locate((all, lane), size, true, Rule::OutOfBoundsWrite)? else { return Ok(0) };
        let inside = piece.skipped..piece.skipped + piece.size;
        self.core.global.read(piece.region, piece.offset, &mut old[inside.clone()]);
        let value = u64::from_le_bytes(old) & low_bits(8 * size as u32);
        let new = update(value).to_le_bytes();
        if piece.size != size && (0..size).any(|at| !inside.contains(&at) && new[at] != old[at]) {
            self.locate((all, lane), size, false, Rule::OutOfBoundsWrite)?;
        }
        if self.is_writable(lane, piece)? {
            self.core.touched.store(piece.region, piece.offset, &new[inside]);
            self.apply_updates()?;
        }
        Ok(value)
    }

    pub(super) fn note_updates(&mut self, returns: bool, compares: bool) -> Result<(), Violation> {
        self.date_stores();
        let (mut by, core) = (self.accessor(), &mut *self.core);
        let (lines, mut dropped) = (&mut core.touched.lines, None);
        for &(line, bytes, _) in lines.iter().filter(|_| compares) {
            core.findings.withdraw(by.id, line, bytes);
            core.global.shadow().into_iter().for_each(|shadow| shadow.withdraw_guess(by.id, line, bytes));
        }
        if let Some(shadow) = core.global.shadow().filter(|_| !lines.is_empty()) {
            lines.iter().filter(|_| returns).for_each(|&(line, bytes, _)| shadow.observe(&mut by, line, bytes));
            let unchecked =
                lines.iter().find(|&&(line, bytes, changed)| !shadow.store(&by, line, bytes, changed, Kind::Update));
            dropped = unchecked.map(|(line, ..)| Rerun::NotingLoads(line.region()));
            self.clock.observed = by.observed;
            let touched = lines.iter().map(|&(line, bytes, _)| (line, bytes));
            shadow.signal(by.id, &mut self.group.clock, self.clock, touched);
        }
        lines.clear();
        dropped.map_or(Ok(()), |rerun| Err(core.abandon(rerun)))
    }

    /// Precedes an atomic or a coherent access, through which waves may order their other accesses.
    pub(crate) fn synchronise(&mut self, facts: &Facts) -> Result<(), Violation> {
        match facts.is_vmem() {
            true => _ = self.core.global.own()?,
            false if !facts.writes.is_empty() => self.group.clock.meet_in_lds(self.clock),
            false => self.group.clock.signal_barrier(self.clock),
        }
        self.group.detector.synchronise(self.wave.index, facts.opcode.is(Flags::STORE), !facts.writes.is_empty());
        Ok(())
    }
}
