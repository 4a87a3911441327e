//! Spreads a large launch over the host's cores.
//!
//! Groups that use no atomic and no coherent access cannot rely on one another's stores. So batches of them run on forks
//! of the memory, which are then merged in order. Batches do not depend on the number of threads, and nor do results.
//! A batch that faults or tries to communicate is thrown away, and the launch goes on from there on one thread.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::group::Runner;
use super::{MAX_TRACE_WORDS, Scheduler, TRACE_WORD_BYTES, Tally, Variation};
use crate::dispatch::Dispatch;
use crate::memory::{Memory, Stores};
use crate::program::Program;
use crate::timing::Trace;

/// A launch is large once it has run so many instructions. The tests are small.
const LARGE: u64 = if cfg!(test) { 1 << 10 } else { 1 << 20 };
const STEPS_IN_BATCH: u64 = LARGE / 8;
/// The batches that run between two merges.
const BATCHES: usize = 128;

struct Batch {
    tally: Tally,
    stores: Stores,
    /// Those of each group; `None` if the launch is not timed, or they grew too long.
    traces: Option<Vec<Vec<Trace>>>,
}

/// Batches that threads take in order.
struct Work<'a> {
    dispatch: &'a Dispatch<'a>,
    memory: &'a Memory<'a>,
    variation: Variation,
    batches: Vec<(Range<u64>, OnceLock<Batch>)>,
    next: AtomicUsize,
}

impl Work<'_> {
    fn run(&self, mut after_batch: impl FnMut(usize)) {
        let program = Program::new(self.dispatch.kernel);
        loop {
            let index = self.next.fetch_add(1, Relaxed);
            let Some((groups, result)) = self.batches.get(index) else { return };
            match self.run_batch(&program, groups.clone()) {
                Some(batch) => _ = result.set(batch),
                None => self.next.store(self.batches.len(), Relaxed),
            }
            after_batch(index);
        }
    }

    fn run_batch(&self, program: &Program, groups: Range<u64>) -> Option<Batch> {
        let mut runner = Runner::new(self.dispatch, program, self.memory.fork(), self.variation);
        let mut traces = Vec::new();
        for index in groups {
            let mut group = runner.start(index);
            while !group.has_ended() {
                runner.round(&mut group, &mut ()).ok()?;
                runner.device.transfer.take_if(|_| group.traces.iter().map(Vec::len).sum::<usize>() > MAX_TRACE_WORDS);
            }
            traces.push(group.traces);
        }
        let traces = runner.device.transfer.map(|_| traces);
        Some(Batch { tally: runner.tally, stores: runner.device.memory.into_stores(), traces })
    }
}

impl Scheduler<'_, '_> {
    /// Runs as many of the remaining groups as it can, if the launch is large.
    pub(super) fn run_in_parallel(&mut self) {
        let (groups, mut untimed) = (self.dispatch.group_count(), Vec::new());
        while self.runner.tally.steps >= LARGE
            && groups - self.started > 1
            && !self.runner.tally.has_communicated
            && self.variation.watched.is_none()
            && !self.has_enough_suspects()
            && self.ensure_memory(self.batch_bytes()).is_ok()
        {
            let size = (STEPS_IN_BATCH / (self.runner.tally.steps / self.started).max(1)).max(1);
            let starts = (self.started..groups).step_by(size as usize).take(BATCHES);
            let ranges = starts.map(|start| start..groups.min(start + size));
            for (range, batch) in self.run_batches(ranges.collect(), std::mem::take(&mut untimed)) {
                let Some(Batch { tally, stores, traces }) = batch.into_inner() else {
                    self.runner.tally.has_communicated = true;
                    break;
                };
                self.started = range.end;
                self.runner.tally.add(tally);
                self.runner.device.memory.merge(stores);
                self.clock.0.take_if(|_| traces.is_none());
                untimed.extend(traces.into_iter().flatten());
            }
        }
        untimed.into_iter().for_each(|traces| self.clock.add_group(traces));
    }

    fn threads(&self) -> usize {
        match self.dispatch.launch.threads {
            0 => std::thread::available_parallelism().map_or(1, usize::from),
            threads => threads.min(BATCHES),
        }
    }

    /// What the batches between two merges may take. Without it, the launch goes on on one thread.
    fn batch_bytes(&self) -> usize {
        // A thread has a stack and an arena of `malloc`'s. Forks keep their stores in tables that are half empty.
        const FOR_THREAD: usize = 80 << 20;
        let stores: usize = self.runner.device.memory.buffers().map(<[u8]>::len).sum();
        let traces = if self.clock.0.is_some() { 2 * MAX_TRACE_WORDS * TRACE_WORD_BYTES } else { 0 };
        let program = Program::BYTES_FOR_CODE_BYTE * self.dispatch.kernel.code.len();
        self.threads() * (self.dispatch.group_bytes() + program + FOR_THREAD) + 4 * stores + traces
    }

    /// This thread first times the groups of the batches before.
    fn run_batches(&mut self, ranges: Vec<Range<u64>>, untimed: Vec<Vec<Trace>>) -> Vec<(Range<u64>, OnceLock<Batch>)> {
        let variation = Variation { timed: self.clock.0.is_some(), ..self.variation };
        let batches = ranges.into_iter().map(|range| (range, OnceLock::new())).collect();
        let (dispatch, memory) = (self.dispatch, &self.runner.device.memory);
        let work = Work { dispatch, memory, variation, batches, next: AtomicUsize::new(0) };
        let threads = self.threads();
        std::thread::scope(|scope| {
            for _ in 1..threads.min(work.batches.len()) {
                // If no thread can be started, this one does all the work.
                _ = std::thread::Builder::new().spawn_scoped(scope, || work.run(|_| {}));
            }
            untimed.into_iter().for_each(|traces| self.clock.add_group(traces));
            work.run(|index| {
                let finished = work.batches.iter().filter_map(|(_, batch)| batch.get());
                let instructions =
                    finished.fold(self.runner.tally.instructions, |sum, batch| sum + batch.tally.instructions);
                self.observer.progress(work.batches[index].0.end, dispatch.group_count(), instructions);
            });
        });
        work.batches
    }
}
