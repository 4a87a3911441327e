//! Runs all the groups of a launch, in an order that depends on nothing but the launch.

mod group;
mod parallel;
mod watch;

use self::group::{Group, Runner};
use crate::check::unwritten::Suspects;
use crate::dispatch::Dispatch;
use crate::memory::{CODE_BASE, Junk, Memory};
use crate::program::Program;
use crate::timing::{Model, Trace};
use crate::{Error, Fault, Launch, Observer, Timing};

/// The most waves that are under way at once, and so the most that can wait for one another.
pub const RESIDENT_WAVES: usize = 2048;
/// The timing model gives up if it would have to keep traces of more words than this.
const MAX_TRACE_WORDS: usize = 32 << 20;
const TRACE_WORD_BYTES: usize = 4;
const MAX_WARNINGS: usize = 3;

/// What may differ between two runs of one launch.
#[derive(Clone, Copy)]
pub struct Variation {
    pub junk: Junk,
    /// The last wave of a group has the first turn.
    pub is_reversed: bool,
    /// The run ends once it has noted so many suspects.
    pub suspects_wanted: usize,
    pub step_limit: u64,
    pub is_strict: bool,
    pub timed: bool,
    pub watched: Option<([u32; 3], u32)>,
}

impl Variation {
    pub fn of(launch: &Launch) -> Self {
        let Launch { step_limit, strict: is_strict, timed, watched, .. } = *launch;
        let (junk, suspects_wanted) = (Junk::default(), usize::MAX);
        Self { junk, is_reversed: false, suspects_wanted, step_limit, is_strict, timed, watched }
    }
}

/// What some groups have done.
#[derive(Default)]
pub struct Tally {
    pub waves: u64,
    pub instructions: u64,
    /// Instructions of any kind.
    pub steps: u64,
    pub warnings: Vec<Fault>,
    pub race: Option<Fault>,
    pub suspects: Suspects,
    /// Whether a wave has used an atomic or a coherent access, through which groups can depend on one another.
    has_communicated: bool,
}

impl Tally {
    fn has_room_for_warning(&self, pc: u64) -> bool {
        self.warnings.len() < MAX_WARNINGS
            && self.warnings.iter().all(|known| CODE_BASE + known.instruction.address != pc)
    }

    fn add(&mut self, later: Self) {
        self.waves += later.waves;
        self.instructions += later.instructions;
        self.steps += later.steps;
        for warning in later.warnings {
            if self.has_room_for_warning(CODE_BASE + warning.instruction.address) {
                self.warnings.push(warning);
            }
        }
        self.race = self.race.take().or(later.race);
        later.suspects.list.into_iter().for_each(|suspect| self.suspects.add(suspect));
    }
}

pub struct Outcome<'m> {
    pub tally: Tally,
    pub memory: Memory<'m>,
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

struct Scheduler<'a, 'm> {
    dispatch: &'a Dispatch<'a>,
    variation: Variation,
    runner: Runner<'a, 'm>,
    clock: Clock<'a>,
    observer: &'a mut dyn Observer,
    /// How many groups have been started.
    started: u64,
    /// Traces of so many words are known to fit.
    ensured_words: usize,
}

pub fn run<'m>(
    dispatch: &Dispatch,
    program: &Program,
    memory: Memory<'m>,
    variation: Variation,
    observer: &mut dyn Observer,
) -> Result<Outcome<'m>, Error> {
    let runner = Runner::new(dispatch, program, memory, variation);
    let clock = Clock(variation.timed.then(|| Model::new(dispatch, program)));
    let mut scheduler = Scheduler { dispatch, variation, runner, clock, observer, started: 0, ensured_words: 0 };
    let fault = match scheduler.run() {
        Ok(()) => None,
        Err(Error::Fault(fault)) => Some(fault),
        Err(error) => return Err(error),
    };
    let timing = scheduler.clock.0.filter(|_| fault.is_none()).map(Model::finish);
    Ok(Outcome { tally: scheduler.runner.tally, memory: scheduler.runner.device.memory, timing, fault })
}

impl Scheduler<'_, '_> {
    /// A group runs alone, in the host's cache, until it seems to wait for another or has run for long.
    fn run(&mut self) -> Result<(), Error> {
        let (groups, waves) = (self.dispatch.group_count(), self.dispatch.waves_per_group() as usize);
        let (mut resident, mut rounds, mut yielded) = (Vec::<Group>::new(), 0u64, false);
        while !self.has_enough_suspects() {
            if resident.is_empty() {
                self.run_in_parallel();
            }
            let is_slow = rounds >= 256 && rounds.is_power_of_two();
            let wants_company = self.runner.tally.has_communicated && (yielded || is_slow);
            let has_room = (resident.len() + 1) * waves <= RESIDENT_WAVES;
            if self.started < groups && (resident.is_empty() || (wants_company && has_room)) {
                if self.started == 0 || !resident.is_empty() {
                    self.ensure_memory(self.dispatch.group_bytes() * (resident.len() + 1))?;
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
            if self.clock.0.is_some() && words > self.ensured_words {
                self.ensured_words = 2 * words;
                self.ensure_memory(2 * self.ensured_words * TRACE_WORD_BYTES)?;
            }
            self.runner.device.transfer.take_if(|_| self.clock.0.is_none());
            self.observer.progress(self.started - resident.len() as u64, groups, self.runner.tally.instructions);
        }
        Ok(())
    }

    /// Makes sure of so many bytes beyond those that the launch's stores may take.
    fn ensure_memory(&self, bytes: usize) -> Result<(), Error> {
        Ok(planish_headroom::ensure(self.runner.device.memory.uncopied_bytes() + bytes)?)
    }

    fn has_enough_suspects(&self) -> bool {
        self.runner.tally.suspects.list.len() >= self.variation.suspects_wanted
    }
}
