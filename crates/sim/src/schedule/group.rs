//! Runs a group: its waves take turns until all have ended or one breaks a rule.

use std::rc::Rc;

use super::{Observer, Tally, Variation, watch};
use crate::Fault;
use crate::check::hazards::State;
use crate::check::in_flight::InFlight;
use crate::check::races::Race;
use crate::check::unwritten::Marks;
use crate::check::{Broken, Counters};
use crate::dispatch::Dispatch;
use crate::execute::{Context, Device, Flow, Shared};
use crate::memory::Memory;
use crate::program::Program;
use crate::start::Start;
use crate::timing::{Trace, Transfer};
use crate::wave::{Wave, lanes_of, low_bits};

/// Instructions in a turn.
const TURN: u32 = 1024;

/// A wave, with what the checks and the scheduler know of it.
struct Task {
    wave: Wave,
    counters: Counters,
    in_flight: InFlight,
    marks: Marks,
    hazards: Rc<State>,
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
pub struct Runner<'a, 'm> {
    dispatch: &'a Dispatch<'a>,
    program: &'a Program<'a>,
    variation: Variation,
    pub device: Device<'m>,
    pub tally: Tally,
    first_hazards: Rc<State>,
    /// Instructions that may still run before a group must finish.
    steps_left: u64,
}

impl<'a, 'm> Runner<'a, 'm> {
    pub fn new(dispatch: &'a Dispatch, program: &'a Program, memory: Memory<'m>, variation: Variation) -> Self {
        let mut device = Device::new(memory, dispatch);
        device.transfer = variation.timed.then(Transfer::default);
        let (tally, first_hazards) = (Tally::default(), Rc::new(State::new(dispatch.kernel.gpu)));
        Self { dispatch, program, variation, device, tally, first_hazards, steps_left: variation.step_limit }
    }

    pub fn start(&mut self, index: u64) -> Group {
        let (id, waves) = (self.dispatch.group_id(index), self.dispatch.waves_per_group());
        let mut shared = Shared::new(waves);
        self.device.junk = self.variation.junk.for_group(index);
        self.device.junk.extend(&mut shared.lds, self.dispatch.lds_size() as usize);
        self.tally.waves += u64::from(waves);
        let task = |index| {
            let Start { wave, marks } = Start::new(self.dispatch, id, index, &mut self.device.junk);
            Task {
                address: wave.pc,
                wave,
                counters: Counters::new(self.dispatch.chip),
                in_flight: InFlight::default(),
                marks,
                hazards: self.first_hazards.clone(),
                awaited_barriers: 0,
                is_at_barrier: false,
            }
        };
        let (mut tasks, traces): (Vec<_>, _) = ((0..waves).map(task).collect(), vec![Trace::new(); waves as usize]);
        if self.variation.is_reversed {
            tasks.reverse();
        }
        Group { id, tasks, shared, live: low_bits(waves) as u32, passed_barriers: 0, traces }
    }

    /// Gives a turn to each wave that is not at a barrier, and says whether any seemed to wait for another.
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
                shared.races.leave_barrier(task.wave.index);
            }
            let trace = &mut traces[task.wave.index as usize];
            let flow = match self.variation.watched == Some((*id, task.wave.index)) {
                true => self.turn::<true>(task, shared, trace, observer),
                false => self.turn::<false>(task, shared, trace, observer),
            };
            self.collect(*id, task, shared)?;
            let flow = flow.map_err(|broken| self.fault(*id, task, broken))?;
            if flow == Flow::Yield {
                yielded = true;
                self.device.serve_host(observer).map_err(|rule| self.fault(*id, task, rule.into()))?;
            }
            self.synchronise(group, index, flow)?;
        }
        group.tasks.retain(|task| group.live >> task.wave.index & 1 == 1);
        if group.has_ended() {
            self.steps_left = self.variation.step_limit;
        }
        Ok(yielded)
    }

    fn turn<const IS_WATCHED: bool>(
        &mut self,
        task: &mut Task,
        group: &mut Shared,
        trace: &mut Trace,
        observer: &mut dyn Observer,
    ) -> Result<Flow, Broken> {
        let Task { wave, counters, in_flight, marks, hazards, address, .. } = task;
        let mut cx = Context { address: *address, wave, counters, in_flight, marks, group, device: &mut self.device };
        for _ in 0..TURN {
            let step = self.program.step(cx.wave.pc, address)?;
            if self.steps_left == 0 {
                let rule = format!("step limit: no group has finished in {} instructions", self.variation.step_limit);
                return Err(rule.into());
            }
            self.steps_left -= 1;
            self.tally.steps += 1;
            self.tally.instructions += u64::from(step.does_work);
            cx.counters.step(&step.facts, step.traffic, &mut cx.device.warnings)?;
            step.transitions.step(hazards, &step.facts, &mut cx.device.warnings)?;
            (cx.address, cx.wave.pc, cx.wave.steps) = (*address, step.next, cx.wave.steps + 1);
            if step.synchronises {
                self.tally.has_communicated |= step.facts.is_vmem();
                cx.synchronise(&step.facts)?;
            }
            let steering = cx.marks.step(&step.dependence, cx.wave, *address);
            let flow = (step.action)(&mut cx);
            if IS_WATCHED {
                observer.watched(&watch::describe(self.program, &step.facts, cx.wave));
            }
            let flow = flow?;
            if let Some(origin) = steering {
                cx.suspect_steering(origin);
            }
            if let Some(transfer) = &mut cx.device.transfer {
                step.cost.record(trace, cx.wave.pc, transfer);
            }
            if flow != Flow::Continue || !cx.device.warnings.is_empty() {
                return Ok(flow);
            }
        }
        Ok(Flow::Continue)
    }

    /// Follows a turn that ended with `flow`.
    fn synchronise(&mut self, group: &mut Group, index: usize, flow: Flow) -> Result<(), Box<Fault>> {
        let Group { id, tasks, shared, live, passed_barriers, traces } = group;
        let task = &mut tasks[index];
        let (wave, bit) = (task.wave.index, 1 << task.wave.index);
        match flow {
            Flow::Continue | Flow::Yield => return Ok(()),
            Flow::End => {
                *live &= !bit;
                shared.races.signal_barrier(wave);
            }
            Flow::Barrier { signal, wait } => {
                if signal {
                    shared.arrived |= bit;
                    shared.unsettled.arrive(&task.in_flight, &task.counters);
                    shared.races.signal_barrier(wave);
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
            self.device.warnings.push(format!("wave {absent} has ended without reaching this barrier").into());
        }
        (shared.arrived, *passed_barriers) = (0, *passed_barriers + 1);
        shared.unsettled.release();
        shared.races.open_barrier();
        self.collect(*id, waiting, shared)
    }

    /// Moves what the checks have noted into the tally.
    fn collect(&mut self, group: [u32; 3], task: &Task, shared: &mut Shared) -> Result<(), Box<Fault>> {
        for suspect in self.device.suspects.drain(..) {
            self.tally.suspects.add(suspect.by(group, task.wave.index));
        }
        if let Some(race @ Race { wave, address, .. }) = shared.races.take_found().filter(|_| self.tally.race.is_none())
        {
            let fault = self.program.fault(group, wave, address, race.to_broken());
            self.tally.race = Some(fault);
        }
        let Some(broken) = self.device.warnings.drain(..).next() else { return Ok(()) };
        if self.variation.is_strict {
            return Err(self.fault(group, task, broken));
        } else if self.tally.has_room_for_warning(task.address) {
            let warning = self.fault(group, task, broken);
            self.tally.warnings.push(*warning);
        }
        Ok(())
    }

    fn fault(&self, group: [u32; 3], task: &Task, broken: Broken) -> Box<Fault> {
        Box::new(self.program.fault(group, task.wave.index, task.address, broken))
    }
}
