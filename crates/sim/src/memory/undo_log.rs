//! Kernels store in place, and the undo log keeps what they overwrote. So a launch can be undone, or run again.

use std::collections::BTreeMap;
use std::ops::Range;

use planish_headroom::Shortage;

use super::lines::{LINE, Line, Lines, Patch, whole_line};
use super::{Memory, Region};

/// For each line, the bytes that were stored to, and their other value: the old one, or after an undo the new one.
pub type UndoLog = Lines<Patch>;

/// What a launch did to one buffer, from the first byte that it stored to the last.
#[derive(Clone, Debug)]
pub struct Change {
    /// The host's address.
    pub address: u64,
    pub before: Vec<u8>,
    pub after: Vec<u8>,
}

fn contents(regions: &[Region], line: Line) -> [u8; LINE] {
    whole_line(&regions[line.region()].bytes.get()[line.offset()..])
}

/// Trades the log's values for those in memory.
fn exchange(regions: &mut [Region], undo_log: &mut UndoLog) {
    for (line, patch) in undo_log.iter_mut().filter(|(_, patch)| patch.bytes != 0) {
        let now = contents(regions, line);
        patch.apply(&mut regions[line.region()].bytes.get_mut()[line.offset()..]);
        patch.data = now;
    }
}

impl Memory<'_> {
    /// Returns the bytes that it changed. They must be writable.
    #[inline]
    pub fn store(&mut self, line: Line, patch: &Patch) -> u64 {
        let bytes = &mut self.regions[line.region()].bytes.get_mut()[line.offset()..];
        let (old, saved) = (whole_line(bytes), self.undo_log.entry(line));
        if saved.bytes == 0 {
            saved.data = old;
        }
        saved.bytes |= patch.bytes;
        patch.apply(bytes);
        patch.differences(&old)
    }

    /// The bytes of a line that are not what they were at the launch.
    pub fn changed_bytes(&self, line: Line) -> u64 {
        let saved = self.undo_log.get(line).filter(|saved| saved.bytes != 0);
        saved.map_or(0, |saved| saved.differences(&contents(&self.regions, line)))
    }

    /// Takes back every store, and returns them.
    pub fn undo(&mut self) -> UndoLog {
        exchange(&mut self.regions, &mut self.undo_log);
        std::mem::take(&mut self.undo_log)
    }

    /// Makes the stores of `undo` again, on the memory of the launch.
    pub fn redo(&mut self, stores: UndoLog) {
        self.undo_log = stores;
        exchange(&mut self.regions, &mut self.undo_log);
    }

    /// Lets the stores stand. Without this, dropping the memory takes them back.
    pub fn commit(&mut self) {
        self.undo_log = UndoLog::default();
    }

    /// Whether the caller's memory is as these undone stores had left it.
    pub fn agrees_with(&self, stores: &UndoLog) -> bool {
        let differs = |line: Line, patch: Patch| {
            patch.bytes != 0
                && !self.regions[line.region()].is_runtime
                && patch.differences(&contents(&self.regions, line)) != 0
        };
        let only_now = |line, saved: &Patch| Patch {
            bytes: saved.bytes & !stores.get(line).map_or(0, |patch| patch.bytes),
            ..*saved
        };
        !stores.iter().any(|(line, &patch)| differs(line, patch))
            && !self.undo_log.iter().any(|(line, saved)| differs(line, only_now(line, saved)))
    }

    pub fn changes(&self) -> Result<Vec<Change>, Shortage> {
        let stored = || self.undo_log.iter().filter(|(_, saved)| saved.bytes != 0);
        let mut spans = BTreeMap::<usize, Range<usize>>::new();
        for (line, saved) in stored().filter(|(line, _)| !self.regions[line.region()].is_runtime) {
            let [start, end] =
                [saved.bytes.trailing_zeros(), saved.bytes.ilog2() + 1].map(|at| line.offset() + at as usize);
            let span = spans.entry(line.region()).or_insert(start..end);
            *span = span.start.min(start)..span.end.max(end);
        }
        planish_headroom::ensure(spans.values().map(|span| 2 * span.len()).sum())?;
        let now = |(&region, span): (&usize, &Range<usize>)| {
            let bytes = &self.regions[region].bytes;
            let (address, after) = ((bytes.start + span.start) as u64, bytes.get()[span.clone()].to_vec());
            (region, Change { address, before: after.clone(), after })
        };
        let mut changes: BTreeMap<_, _> = spans.iter().map(now).collect();
        for (line, saved) in stored() {
            let Some(change) = changes.get_mut(&line.region()) else { continue };
            let skipped = spans[&line.region()].start.saturating_sub(line.offset());
            let patch = Patch { bytes: saved.bytes >> skipped, data: whole_line(&saved.data[skipped..]) };
            patch.apply(&mut change.before[line.offset() + skipped - spans[&line.region()].start..]);
        }
        Ok(changes.into_values().collect())
    }
}

impl Drop for Memory<'_> {
    fn drop(&mut self) {
        self.undo();
    }
}
