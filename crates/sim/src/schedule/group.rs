//! Runs a group: its waves get time slices, round robin, until all have ended or one breaks a rule.

use super::{Config, Global, Observer, Tally, watch};
use crate::check::{Automaton, Counters, Found, InFlight, LdsDetector, Sink, StateId, Taint, Traffic, WaveClock};
use crate::cost::{Trace, Transfer};
use crate::dispatch::Dispatch;
use crate::execute::{Context, Core, Flow, Scratch, Shared};

use crate::number::low_bits;
use crate::program::{Program, Step};
use crate::rules::Violation;
use crate::start::Start;
use crate::wave::{Wave, lanes_of};
use crate::{Fault, Rule};

/// In instructions. A slice goes on to the end of an ALU block, so that it does not depend on how that is run.
const TIME_SLICE: u64 = 1024;

/// A wave, with what the checks and the scheduler know of it.
struct Task {
    wave: Wave,
    scratch: Scratch,
    counters: Counters,
    in_flight: InFlight,
    taint: Taint,
    clock: WaveClock,
    hazards: StateId,
    /// The address of the last instruction that it began.
    address: u64,
    /// It may go on once its group has passed this many barriers.
    awaited_barriers: u64,
    is_at_barrier: bool,
}

pub struct Group {
    id: [u32; 3],
    /// The waves that have not ended.
    tasks: Vec<Task>,
    shared: Shared,
    /// A bit for each of them.
    live: u32,
    passed_barriers: u64,
    /// One for each wave.
    pub traces: Vec<Trace>,
}

impl Group {
    pub fn has_ended(&self) -> bool {
        self.live == 0
    }
}

/// What one thread needs to run groups.
pub struct Runner<'r, 'm> {
    dispatch: &'r Dispatch<'r>,
    program: &'r Program,
    config: Config<'r>,
    pub core: Core<'r, 'm>,
    pub tally: Tally,
    /// Instructions that may still run before a group must finish.
    steps_left: u64,
}

impl<'r, 'm> Runner<'r, 'm> {
    pub fn new(dispatch: &'r Dispatch, global: Global<'r, 'm>, config: Config<'r>) -> Self {
        let mut core = Core::new(global, dispatch.kernel.gpu, dispatch.scratch_size() as usize, config.levels);
        (core.injector, core.host) = (config.injector, dispatch.host.clone());
        core.transfer = config.timed.then(Transfer::default);
        let (program, steps_left) = (dispatch.program, config.step_limit);
        Self { dispatch, program, config, core, tally: Tally::default(), steps_left }
    }

    pub fn start(&mut self, index: u64) -> Group {
        let (id, waves, levels) = (self.dispatch.group_id(index), self.dispatch.waves_per_group(), self.config.levels);
        self.core.junk = self.config.junk.for_group(index);
        let lds = self.core.junk.bytes(self.dispatch.lds_size() as usize);
        let mut shared = Shared { index: index as u32, lds, ..Shared::default() };
        if levels.is_on(Rule::LdsRace) && waves != 1 {
            shared.detector = LdsDetector::new(waves, self.config.has_lds_history);
        }
        self.tally.waves += u64::from(waves);
        let task = |index| {
            let Start { mut wave, taint } = Start::new(self.dispatch, id, index, &mut self.core.junk);
            wave.perturbs = levels.is_on(Rule::Approximation);
            Task {
                address: wave.pc,
                wave,
                scratch: Scratch::default(),
                counters: Counters::new(self.dispatch.chip),
                in_flight: InFlight::default(),
                taint,
                clock: WaveClock::default(),
                hazards: StateId::default(),
                awaited_barriers: 0,
                is_at_barrier: false,
            }
        };
        let (mut tasks, traces): (Vec<_>, _) = ((0..waves).map(task).collect(), vec![Trace::new(); waves as usize]);
        if self.config.is_reversed {
            tasks.reverse();
        }
        Group { id, tasks, shared, live: low_bits(waves) as u32, passed_barriers: 0, traces }
    }

    /// Gives a time slice to each wave that is not at a barrier, and says whether any seemed to wait for another.
    pub fn round(&mut self, group: &mut Group, observer: &mut dyn Observer) -> Result<bool, Box<Fault>> {
        let mut yielded = false;
        if let Some(task) = group.tasks.first()
            && group.tasks.iter().all(|task| task.awaited_barriers > group.passed_barriers)
        {
            let rule = "deadlock: every wave waits at a barrier that not all have signalled";
            return Err(self.fault(group.id, task, rule.into()));
        }
        for index in 0..group.tasks.len() {
            let Group { id, tasks, shared, passed_barriers, traces, .. } = group;
            let task = &mut tasks[index];
            if task.awaited_barriers > *passed_barriers {
                continue;
            } else if std::mem::take(&mut task.is_at_barrier) {
                shared.detector.leave_barrier(task.wave.index);
                shared.clock.leave_barrier(&mut task.clock);
            }
            let trace = &mut traces[task.wave.index as usize];
            let flow = match self.config.watched == Some((*id, task.wave.index)) {
                true => self.run_slice::<true>(task, shared, trace, observer),
                false => self.run_slice::<false>(task, shared, trace, observer),
            };
            self.collect(*id, task);
            let flow = flow.map_err(|violation| self.fault(*id, task, violation))?;
            if flow == Flow::Yield {
                yielded = true;
                self.core.serve_host(observer).map_err(|violation| self.fault(*id, task, violation))?;
            }
            self.synchronise(group, index, flow)?;
        }
        group.tasks.retain(|task| group.live >> task.wave.index & 1 == 1);
        if group.has_ended() {
            self.steps_left = self.config.step_limit;
        }
        Ok(yielded)
    }

    fn run_slice<const IS_WATCHED: bool>(
        &mut self,
        task: &mut Task,
        group: &mut Shared,
        trace: &mut Trace,
        observer: &mut dyn Observer,
    ) -> Result<Flow, Violation> {
        let Task { wave, scratch, counters, in_flight, taint, clock, hazards, address, .. } = task;
        let core = &mut self.core;
        let mut cx = Context { address: *address, wave, scratch, counters, in_flight, taint, clock, group, core };
        // Up to this address, the wave takes the instructions of an ALU block one by one.
        let (last_step, mut slow_until) = (cx.wave.steps + TIME_SLICE, 0);
        loop {
            let step = self.program.step(cx.wave.pc, address)?;
            if step.is_alu && !IS_WATCHED && cx.wave.pc >= slow_until {
                let block = self.program.alu_block(step);
                self.program.prefetch(block.next);
                let outcome =
                    if block.steps > self.steps_left { Ok(false) } else { block.run(self.program, &mut cx, hazards) };
                if outcome.inspect_err(|_| *address = cx.address)? {
                    (*address, self.steps_left) = (block.last, self.steps_left - block.steps);
                    self.tally.steps += block.steps;
                    self.tally.instructions += block.instructions;
                    continue;
                }
                slow_until = block.next;
            }
            self.program.prefetch(step.next);
            if self.steps_left == 0 {
                let rule = format!("step limit: no group has finished in {} instructions", self.config.step_limit);
                let fix = match self.tally.has_communicated {
                    true => "its waves may wait for a lock or a flag that never comes; if not, raise the limit",
                    false => "if the loop does end, raise the limit",
                };
                return Err(Violation::new(rule, fix));
            }
            self.steps_left -= 1;
            self.tally.steps += 1;
            self.tally.instructions += u64::from(step.does_work);
            if step.uses_counters || cx.counters.is_busy(&step.touched) {
                count(&mut cx, step)?;
            }
            *hazards = match Automaton::known(&step.transitions, *hazards) {
                Some(next) => next,
                None => report_hazards(&mut cx, &self.program.hazards, step, *hazards)?,
            };
            (cx.address, cx.wave.pc, cx.wave.steps) = (*address, step.next, cx.wave.steps + 1);
            if step.synchronises {
                self.tally.has_communicated |= step.facts.is_vmem();
                cx.synchronise(&step.facts)?;
            }
            let tainted_branch = cx.taint.step(&step.dependence, cx.wave, *address);
            let flow = (step.action)(&mut cx);
            if IS_WATCHED {
                observer.watched(&watch::describe(self.program, &step.facts, cx.wave));
            }
            let flow = flow?;
            if let Some(origin) = tainted_branch {
                cx.core.sinks.push(Sink::new(cx.address, origin, false, (cx.wave.pc, cx.wave.exec())));
            }
            if let Some(transfer) = &mut cx.core.transfer {
                self.program.cost(step).record(trace, cx.wave.pc, transfer);
            }
            if !cx.core.warnings.is_empty() {
                let (id, wave) = (self.dispatch.group_id(cx.group.index.into()), cx.wave.index);
                for violation in cx.core.warnings.drain(..) {
                    self.tally.warn(self.program, id, wave, *address, violation);
                }
            }
            if !step.is_alu {
                slow_until = 0;
                if flow != Flow::Continue || cx.wave.steps >= last_step {
                    return Ok(flow);
                }
            }
        }
    }

    /// Follows a time slice that ended with `flow`.
    fn synchronise(&mut self, group: &mut Group, index: usize, flow: Flow) -> Result<(), Box<Fault>> {
        let Group { id, tasks, shared, live, passed_barriers, traces } = group;
        let task = &mut tasks[index];
        let (wave, bit) = (task.wave.index, 1 << task.wave.index);
        match flow {
            Flow::Continue | Flow::Yield => return Ok(()),
            Flow::End => {
                *live &= !bit;
                shared.detector.signal_barrier(wave);
            }
            Flow::Barrier { signal, wait } => {
                if signal {
                    shared.arrived |= bit;
                    shared.across_barrier.arrive(&task.in_flight, &task.counters);
                    shared.detector.signal_barrier(wave);
                    shared.clock.signal_barrier(&task.clock);
                }
                (task.awaited_barriers, task.is_at_barrier) = (task.awaited_barriers + u64::from(wait), wait);
            }
        }
        if *live & !shared.arrived != 0 {
            return Ok(());
        }
        let absent = lanes_of(low_bits(traces.len() as u32) & !u64::from(shared.arrived)).next();
        let waiting = tasks.iter().find(|task| task.is_at_barrier).unwrap_or(&tasks[index]);
        if let Some(absent) = absent.filter(|_| shared.arrived != 0) {
            let violation = || format!("wave {absent} has ended without reaching this barrier").into();
            let outcome = self.core.report(Rule::SkippedBarrier, violation);
            outcome.map_err(|violation| self.fault(*id, waiting, violation))?;
        }
        (shared.arrived, *passed_barriers) = (0, *passed_barriers + 1);
        shared.across_barrier.release();
        shared.detector.open_barrier();
        shared.clock.open_barrier();
        self.collect(*id, waiting);
        Ok(())
    }

    /// Moves what the checks have noted into the tally.
    fn collect(&mut self, group: [u32; 3], task: &Task) {
        for sink in self.core.sinks.drain(..) {
            self.tally.sinks.add(Sink { group, wave: task.wave.index, ..sink });
        }
        for violation in self.core.warnings.drain(..) {
            self.tally.warn(self.program, group, task.wave.index, task.address, violation);
        }
    }

    fn fault(&self, group: [u32; 3], task: &Task, violation: Violation) -> Box<Fault> {
        Box::new(self.program.fault(group, task.wave.index, task.address, violation))
    }
}

/// Goes on past each missing wait that is no error, as if it were there.
#[inline(never)]
fn count(cx: &mut Context, step: &Step) -> Result<(), Violation> {
    if let Traffic::Wait(limits) = step.traffic
        && step.touched.is_empty()
    {
        cx.counters.wait(limits);
        return Ok(());
    }
    let mut found = Found::default();
    cx.counters.step(&step.facts, step.traffic, &mut found);
    cx.core.report_all(found.errors, Rule::MissingWait)?;
    cx.core.report_all(found.warnings, Rule::WriteBackWait)
}

#[cold]
fn report_hazards(cx: &mut Context, automaton: &Automaton, step: &Step, from: StateId) -> Result<StateId, Violation> {
    let (to, all) = automaton.step(&step.transitions, from, &step.facts);
    cx.core.report_all(all, Rule::Hazard).map(|()| to)
}
