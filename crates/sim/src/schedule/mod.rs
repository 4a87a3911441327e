//! Runs all the groups of a launch, in an order that depends on nothing but the launch.
//!
//! A run starts with quick forms of the checks. Where one of them cannot decide, the run is undone and starts again with
//! the full form, so results are those of the full checks.

mod group;
mod parallel;
mod tally;
mod watch;

use std::sync::atomic::Ordering::Relaxed;

use self::group::{Group, Runner};
pub use self::tally::Tally;
use crate::check::{Findings, Injector, Shadow};
use crate::cost::Trace;
use crate::dispatch::Dispatch;
use crate::execute::{Global, Rerun};
use crate::memory::{Junk, Memory};
use crate::rules::Levels;
use crate::timing::Model;
use crate::wave::RESIDENT_WAVES;
use crate::{Error, Fault, Launch, Observer, Rule, Timing};

/// The timing model gives up if it would have to keep traces of more words than this.
const MAX_TRACE_WORDS: usize = 32 << 20;
const TRACE_WORD_BYTES: usize = 4;
/// The rounds for which a group may seem to wait before another starts.
const SPIN_ROUNDS: u64 = 32;
/// After so many reruns for single regions, the loads of all are noted.
const MOST_NOTED_REGIONS: usize = 3;

/// What may differ between two runs of one launch.
#[derive(Clone, Copy)]
pub struct Config<'a> {
    pub junk: Junk,
    /// The last wave of a group runs first.
    pub is_reversed: bool,
    pub injector: Option<&'a Injector>,
    /// The run ends once it has noted so many sinks.
    pub sinks_wanted: usize,
    pub step_limit: u64,
    pub levels: Levels,
    pub has_lds_history: bool,
    pub threads: usize,
    pub timed: bool,
    pub watched: Option<([u32; 3], u32)>,
}

impl Config<'_> {
    pub fn of(launch: &Launch) -> Self {
        let Launch { step_limit, timed, watched, threads, .. } = *launch;
        Self {
            junk: Junk::default(),
            is_reversed: false,
            injector: None,
            sinks_wanted: usize::MAX,
            step_limit,
            levels: launch.rules.levels(launch.strict),
            has_lds_history: false,
            threads,
            timed,
            watched,
        }
    }
}

pub struct Outcome {
    pub tally: Tally,
    pub findings: Findings,
    pub timing: Option<Timing>,
    pub fault: Option<Box<Fault>>,
}

/// The timing model, for as long as the traces fit.
struct Clock<'p>(Option<Model<'p>>);

impl Clock<'_> {
    fn add_group(&mut self, traces: Vec<Trace>) {
        self.make_room(traces.iter().map(Vec::len).sum());
        if let Some(model) = &mut self.0 {
            model.add_group(traces);
        }
    }

    fn make_room(&mut self, words: usize) {
        self.0.take_if(|model| model.trace_words() + words > MAX_TRACE_WORDS);
    }
}

struct Scheduler<'r, 'm> {
    dispatch: &'r Dispatch<'r>,
    config: Config<'r>,
    runner: Runner<'r, 'm>,
    clock: Clock<'r>,
    observer: &'r mut dyn Observer,
    /// How many groups have been started.
    started: u64,
    /// So many must have started before threads are tried again.
    next_parallel: u64,
    /// Traces and records of so many bytes are known to fit.
    ensured_bytes: usize,
}

/// Leaves its stores in `memory`, even after a fault.
pub fn run(
    dispatch: &Dispatch,
    memory: &mut Memory,
    mut config: Config,
    observer: &mut dyn Observer,
) -> Result<Outcome, Error> {
    // What the observer has been shown cannot be taken back.
    let runs_once = dispatch.host.is_some() || config.watched.is_some();
    let mut noted = (!runs_once).then(Vec::new);
    config.has_lds_history = runs_once || dispatch.program.needs_lds_history.load(Relaxed);
    if runs_once || dispatch.group_count() < 3 {
        config.threads = 1;
    }
    loop {
        // Without the shadow, nothing would show that a fork has missed another's store.
        let has_shadow = config.threads != 1
            || [Rule::GlobalRace, Rule::StaleScalarLoad].iter().any(|&rule| config.levels.is_on(rule));
        let shadow = has_shadow.then(|| Box::new(Shadow::new(dispatch.chip, noted.as_deref())));
        let runner = Runner::new(dispatch, Global::Own(memory, shadow), config);
        let clock = Clock(config.timed.then(|| Model::new(dispatch)));
        let mut scheduler =
            Scheduler { dispatch, config, runner, clock, observer, started: 0, next_parallel: 1, ensured_bytes: 0 };
        let outcome = scheduler.run();
        let Some(rerun) = scheduler.runner.core.rerun else {
            return match outcome {
                Ok(()) => Ok(scheduler.finish(None)),
                Err(Error::Fault(fault)) => Ok(scheduler.finish(Some(fault))),
                Err(error) => Err(error),
            };
        };
        drop(scheduler);
        memory.undo();
        match rerun {
            Rerun::NotingLoads(region) => {
                noted.take_if(|regions| regions.len() == MOST_NOTED_REGIONS);
                noted.iter_mut().for_each(|regions| regions.push(region));
            }
            Rerun::WithLdsHistory => {
                config.has_lds_history = true;
                dispatch.program.needs_lds_history.store(true, Relaxed);
            }
            Rerun::OnOneThread => config.threads = 1,
        }
    }
}

impl Scheduler<'_, '_> {
    /// A group runs alone, in the host's cache, until it seems to wait for another or has run for long.
    fn run(&mut self) -> Result<(), Error> {
        let (groups, waves) = (self.dispatch.group_count(), self.dispatch.waves_per_group() as usize);
        let (mut resident, mut rounds, mut yielded) = (Vec::<Group>::new(), 0u64, false);
        while self.runner.tally.sinks.list.len() < self.config.sinks_wanted {
            if resident.is_empty() {
                self.run_in_parallel()?;
            }
            let is_slow = rounds >= 256 && rounds.is_power_of_two();
            // Once groups have shown that they can end, more of them would mostly lengthen the queue for a lock.
            let has_waited = rounds >= SPIN_ROUNDS || self.started == resident.len() as u64;
            let wants_another = self.runner.tally.has_communicated && ((yielded && has_waited) || is_slow);
            let has_room = (resident.len() + 1) * waves <= RESIDENT_WAVES;
            if self.started < groups && (resident.is_empty() || (wants_another && has_room)) {
                if self.started == 0 || !resident.is_empty() {
                    planish_headroom::ensure(self.dispatch.group_bytes())?;
                }
                resident.push(self.runner.start(self.started));
                self.started += 1;
            } else if resident.is_empty() {
                break;
            }
            (rounds, yielded) = (rounds + 1, false);
            for group in &mut resident {
                yielded |= self.runner.round(group, self.observer)?;
            }
            for group in resident.extract_if(.., |group| group.has_ended()) {
                rounds = 0;
                self.clock.add_group(group.traces);
            }
            let words = resident.iter().flat_map(|group| &group.traces).map(Vec::len).sum();
            self.clock.make_room(words);
            self.runner.core.transfer.take_if(|_| self.clock.0.is_none());
            self.ensure_growth(if self.clock.0.is_some() { 2 * words * TRACE_WORD_BYTES } else { 0 })?;
            let finished = self.started - resident.len() as u64;
            if self.observer.progress(finished, groups, self.runner.tally.instructions).is_break() {
                return Err(Error::Interrupted);
            }
        }
        Ok(())
    }

    /// Makes sure that the records of global memory, and so many `more` bytes, can grow for a while.
    fn ensure_growth(&mut self, more: usize) -> Result<(), Error> {
        let bytes = self.runner.core.global.size() + more;
        if bytes > self.ensured_bytes {
            self.ensured_bytes = bytes + bytes / 2;
            planish_headroom::ensure(bytes)?;
        }
        Ok(())
    }

    fn finish(self, fault: Option<Box<Fault>>) -> Outcome {
        let Runner { mut core, tally, .. } = self.runner;
        if let Some(shadow) = core.global.shadow() {
            shadow.add_findings_to(&mut core.findings);
        }
        let timing = self.clock.0.filter(|_| fault.is_none()).map(Model::finish);
        Outcome { tally, findings: core.findings, timing, fault }
    }
}
