//! Spreads a large launch over the host's cores.
//!
//! Groups that use no atomic and no coherent access cannot rely on one another's stores. So batches of them run on forks
//! of the memory, whose logs are then replayed in order, and the result is that of one thread. A batch that faults, or
//! does what a fork cannot, is thrown away and runs again on the memory itself.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use super::group::Runner;
use super::{Config, Global, MAX_TRACE_WORDS, Scheduler, TRACE_WORD_BYTES, Tally};
use crate::Error;
use crate::check::{Findings, Shadow};
use crate::cost::Trace;
use crate::dispatch::Dispatch;
use crate::execute::Log;
use crate::memory::Memory;

/// The instructions that are worth a batch. The tests are small.
const STEPS_IN_BATCH: u64 = if cfg!(test) { 1 << 7 } else { 1 << 13 };
/// The batches that each thread has between two replays.
const BATCHES_FOR_THREAD: usize = 8;
const MAX_LOG_BYTES: usize = 16 << 20;
const MAX_THREADS: usize = 128;

struct Batch {
    tally: Tally,
    findings: Findings,
    log: Log,
    /// Those of each group; `None` if the launch is not timed, or they grew too long.
    traces: Option<Vec<Vec<Trace>>>,
}

/// The groups of each, and what came of them unless it failed.
type Batches = Vec<(Range<u64>, OnceLock<Batch>)>;

/// Batches that threads take in order.
struct Work<'r, 'm> {
    dispatch: &'r Dispatch<'r>,
    memory: &'r Memory<'m>,
    shadow: &'r Shadow,
    config: Config<'r>,
    batches: Batches,
    next: AtomicUsize,
    /// The first batch that has failed. Later ones are of no use.
    failed: AtomicUsize,
    is_interrupted: AtomicBool,
    groups: AtomicU64,
    instructions: AtomicU64,
}

impl Work<'_, '_> {
    fn run(&self, after_round: &mut dyn FnMut()) {
        loop {
            let index = self.next.fetch_add(1, Relaxed);
            let Some((_, result)) = self.batches.get(index) else { return };
            match self.run_batch(index, after_round) {
                Some(batch) => _ = result.set(batch),
                None => _ = self.failed.fetch_min(index, Relaxed),
            }
        }
    }

    fn run_batch(&self, index: usize, after_round: &mut dyn FnMut()) -> Option<Batch> {
        let is_wanted = || index < self.failed.load(Relaxed) && !self.is_interrupted.load(Relaxed);
        let global = is_wanted().then(|| Global::Fork(self.memory, self.shadow, Log::default()))?;
        let (mut runner, mut traces) = (Runner::new(self.dispatch, global, self.config), Vec::new());
        for number in self.batches[index].0.clone() {
            let mut group = runner.start(number);
            while !group.has_ended() {
                runner.round(&mut group, &mut ()).ok()?;
                if !is_wanted() || runner.core.global.size() >= MAX_LOG_BYTES {
                    return None;
                }
                runner.core.transfer.take_if(|_| group.traces.iter().map(Vec::len).sum::<usize>() > MAX_TRACE_WORDS);
                after_round();
            }
            traces.push(group.traces);
        }
        self.groups.fetch_add(traces.len() as u64, Relaxed);
        self.instructions.fetch_add(runner.tally.instructions, Relaxed);
        let Global::Fork(.., log) = runner.core.global else { return None };
        let traces = runner.core.transfer.map(|_| traces);
        Some(Batch { tally: runner.tally, findings: runner.core.findings, log, traces })
    }
}

impl Scheduler<'_, '_> {
    /// Runs as many of the remaining groups as it can, if that is worth the threads.
    pub(super) fn run_in_parallel(&mut self) -> Result<(), Error> {
        if self.config.threads == 1 || self.runner.tally.has_communicated || self.started < self.next_parallel {
            return Ok(());
        }
        let (groups, mut untimed) = (self.dispatch.group_count(), Vec::new());
        let size = (STEPS_IN_BATCH / (self.runner.tally.steps / self.started).max(1)).max(1);
        self.next_parallel = 2 * self.started;
        if groups - self.started < 2 * size
            || self.threads() == 1
            || planish_headroom::ensure(self.batch_bytes()).is_err()
        {
            return Ok(());
        }
        'rounds: while self.started < groups {
            let starts = (self.started..groups).step_by(size as usize).take(BATCHES_FOR_THREAD * self.threads());
            let ranges = starts.map(|start| start..groups.min(start + size));
            for (range, batch) in self.run_batches(ranges.collect(), std::mem::take(&mut untimed))? {
                let Some(Batch { tally, findings, log, traces }) = batch.into_inner() else {
                    self.next_parallel = 2 * self.started;
                    break 'rounds;
                };
                self.started = range.end;
                self.runner.tally.add(tally);
                self.runner.core.findings.append(&findings);
                if let Err(rerun) = self.runner.core.global.replay(&log) {
                    self.runner.core.rerun = Some(rerun);
                    return Err(Error::Interrupted);
                }
                self.ensure_growth(0)?;
                self.clock.0.take_if(|_| traces.is_none());
                untimed.extend(traces.into_iter().flatten());
            }
        }
        untimed.into_iter().for_each(|traces| self.clock.add_group(traces));
        Ok(())
    }

    fn threads(&self) -> usize {
        // Asking reads files of the system's.
        static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
        MAX_THREADS.min(if self.config.threads == 0 { *CORES } else { self.config.threads })
    }

    /// What the batches between two replays may take. Without it, the launch goes on on one thread.
    fn batch_bytes(&self) -> usize {
        // A thread has a stack and an arena of `malloc`'s.
        const FOR_THREAD: usize = 80 << 20;
        let traces = if self.clock.0.is_some() { 2 * MAX_TRACE_WORDS * TRACE_WORD_BYTES } else { 0 };
        self.threads() * (self.dispatch.group_bytes() + FOR_THREAD + 2 * BATCHES_FOR_THREAD * MAX_LOG_BYTES) + traces
    }

    /// This thread first times the groups of the batches before.
    fn run_batches(&mut self, ranges: Vec<Range<u64>>, untimed: Vec<Vec<Trace>>) -> Result<Batches, Error> {
        let threads = self.threads().min(ranges.len());
        let batches = ranges.into_iter().map(|range| (range, OnceLock::new())).collect();
        let Global::Own(memory, Some(shadow)) = &self.runner.core.global else { return Ok(batches) };
        let work = Work {
            dispatch: self.dispatch,
            memory,
            shadow,
            config: Config { timed: self.clock.0.is_some(), ..self.config },
            batches,
            next: 0.into(),
            failed: usize::MAX.into(),
            is_interrupted: false.into(),
            groups: self.started.into(),
            instructions: self.runner.tally.instructions.into(),
        };
        let mut report = || {
            let (groups, instructions) = (work.groups.load(Relaxed), work.instructions.load(Relaxed));
            if self.observer.progress(groups, self.dispatch.group_count(), instructions).is_break() {
                work.is_interrupted.store(true, Relaxed);
            }
        };
        std::thread::scope(|scope| {
            // It is closed when the last thread ends.
            let (alive, ended) = std::sync::mpsc::channel::<()>();
            for (alive, work) in std::iter::repeat_n((alive, &work), threads - 1) {
                // If no thread can be started, this one does all the work.
                _ = std::thread::Builder::new().spawn_scoped(scope, move || {
                    work.run(&mut || {});
                    drop(alive);
                });
            }
            untimed.into_iter().for_each(|traces| self.clock.add_group(traces));
            work.run(&mut report);
            while ended.recv_timeout(Duration::from_millis(20)) == Err(std::sync::mpsc::RecvTimeoutError::Timeout) {
                report();
            }
        });
        if work.is_interrupted.into_inner() { Err(Error::Interrupted) } else { Ok(work.batches) }
    }
}
