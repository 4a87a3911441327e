//! The timing model: how long a launch would take on one compute unit.
//!
//! A wave leaves a [`Trace`] as it runs. The model replays the traces with as many groups resident as fit. Each wave
//! issues in order, and of the waves that are ready for a pipe the oldest goes first. Nothing here knows who compiled
//! the code, and all the numbers are in [`figures`].

mod profile;
mod replay;

pub use self::profile::{Counts, Timing};
use self::replay::Replay;
use crate::check::Counter;

use crate::cost::{Cost, Effect, Pipe, Trace, Transfer, figures};
use crate::dispatch::Dispatch;
use crate::memory::nearest_address;
use crate::program::{Program, Step};

/// Later than anything, with room to be shifted.
const NEVER: u64 = u64::MAX >> 8;

/// A resident wave, with what its SIMD needs to choose among them.
struct Slot<'p> {
    ready: u64,
    pipe: Pipe,
    /// 0 for the highest priority.
    rank: u8,
    wave: Box<Replay<'p>>,
}

#[derive(Default)]
struct Simd<'p> {
    /// Oldest first.
    slots: Vec<Slot<'p>>,
    free: [u64; Pipe::COUNT],
    /// The time and the slot of its next instruction.
    next: (u64, usize),
}

impl Simd<'_> {
    #[inline]
    fn choose(&mut self) {
        let key = |(index, slot): (usize, &Slot)| {
            slot.ready.max(self.free[slot.pipe as usize]) << 8 | u64::from(slot.rank) << 6 | index as u64
        };
        let least = self.slots.iter().enumerate().map(key).fold(NEVER << 8, u64::min);
        self.next = (least >> 8, (least & 63) as usize);
    }
}

#[derive(Clone, Copy, Default)]
struct Group {
    live: u32,
    arrived: u32,
    barriers: u64,
    trace_words: usize,
}

/// The counts of the instructions that have run, by the dword at which each starts.
struct Profile {
    program_start: u64,
    list: Vec<Option<Box<Counts>>>,
}

impl Profile {
    #[inline]
    fn of(&mut self, step: &Step) -> &mut Counts {
        let index = (step.address - self.program_start) as usize / 4;
        if self.list.len() <= index {
            self.list.resize(index + 1, None);
        }
        self.list[index].get_or_insert_default()
    }
}

pub struct Model<'p> {
    program: &'p Program,
    counts: Profile,
    dispatch: &'p Dispatch<'p>,
    simds: Vec<Simd<'p>>,
    waves_per_simd: usize,
    /// Whether a wave that frees its VGPRs makes room for another.
    is_short_of_registers: bool,
    /// One for each group that LDS has room for.
    groups: Vec<Group>,
    /// When each path to LDS, and to the vector cache, has served all that it was asked.
    ports: [[u64; 2]; 2],
    now: u64,
    end: u64,
    resident_waves: usize,
}

impl<'p> Model<'p> {
    pub fn new(dispatch: &'p Dispatch) -> Self {
        let program = dispatch.program;
        let (gpu, descriptor) = (dispatch.kernel.gpu, &dispatch.kernel.descriptor);
        let by_vgprs = gpu.waves_by_vgprs(dispatch.kernel.layout().spare().into());
        // A descriptor rounds the count of SGPRs up, and the metadata does not.
        let sgprs = dispatch.kernel.metadata.sgpr_count.min(descriptor.sgprs);
        let waves_per_simd = by_vgprs.min(gpu.waves_by_sgprs(sgprs));
        let lds = dispatch.lds_size().next_multiple_of(gpu.processor().lds_granule);
        let groups = (gpu.lds_pool() / lds.max(1)).clamp(1, waves_per_simd * gpu.simds());
        Self {
            program,
            counts: Profile { program_start: program.start, list: Vec::new() },
            dispatch,
            simds: (0..gpu.simds()).map(|_| Simd { next: (NEVER, 0), ..Simd::default() }).collect(),
            waves_per_simd: waves_per_simd as usize,
            is_short_of_registers: by_vgprs < gpu.max_waves(),
            groups: vec![Group::default(); groups as usize],
            ports: [[0; 2]; 2],
            now: 0,
            end: 0,
            resident_waves: 0,
        }
    }

    fn waves(&self) -> usize {
        self.simds.iter().map(|simd| simd.slots.len()).sum()
    }

    /// The size of the traces that it holds.
    pub fn trace_words(&self) -> usize {
        self.groups.iter().filter(|group| group.live != 0).map(|group| group.trace_words).sum()
    }

    /// Runs until there is room for a group with these waves, and starts it.
    pub fn add_group(&mut self, traces: Vec<Trace>) {
        let group = loop {
            let has_room = self.waves() + traces.len() <= self.waves_per_simd * self.simds.len();
            match self.groups.iter().position(|group| group.live == 0) {
                Some(group) if has_room || self.waves() == 0 => break group,
                _ => self.run_until_a_wave_ends(),
            }
        };
        let (entry, trace_words) = (self.dispatch.entry(), traces.iter().map(Vec::len).sum());
        self.groups[group] = Group { live: traces.len() as u32, trace_words, ..Group::default() };
        for trace in traces {
            let wave = Box::new(Replay::new(self.dispatch.chip, self.program.known(entry), trace, group, self.now));
            // Neighbours share their ports, so they are filled last.
            let order = [0, 2, 1, 3].into_iter().filter(|&index| index < self.simds.len());
            let index = order.min_by_key(|&index| self.simds[index].slots.len()).unwrap_or(0);
            let simd = &mut self.simds[index];
            let mut slot = Slot { ready: 0, pipe: Pipe::None, rank: 3, wave };
            slot.prepare(entry, self.program, &mut self.counts);
            simd.slots.push(slot);
            simd.choose();
        }
        self.resident_waves = self.resident_waves.max(self.waves());
    }

    pub fn finish(mut self) -> Timing {
        while self.waves() != 0 {
            self.run_until_a_wave_ends();
        }
        let offsets = (self.program.kernel.code.start as u64..).step_by(4);
        let counts = offsets.zip(self.counts.list).filter_map(|(address, counts)| Some(Counts { address, ..*counts? }));
        let instructions = counts.filter(|counts| counts.executions != 0).collect();
        Timing { cycles: self.end, resident_waves: self.resident_waves as u32, instructions }
    }

    fn run_until_a_wave_ends(&mut self) {
        loop {
            let simds = self.simds.iter().enumerate();
            let first = simds.map(|(index, simd)| simd.next.0 << 2 | index as u64).fold(u64::MAX, u64::min);
            assert!(first >> 2 < NEVER, "the traces are those of waves that passed their barriers");
            self.now = first >> 2;
            if self.issue((first & 3) as usize) {
                return;
            }
        }
    }

    /// Issues the next instruction of a SIMD, and says whether that ended its wave.
    #[inline]
    fn issue(&mut self, index: usize) -> bool {
        let (now, Simd { slots, free, next: (_, chosen) }) = (self.now, &mut self.simds[index]);
        let slot = &mut slots[*chosen];
        let (step, wave) = (slot.wave.step, &mut *slot.wave);
        let (cost, counts, mut pc) = (step.cost(), self.counts.of(step), step.next);
        let start = now.max(wave.all_written(&cost.stalling));
        occupy(free, cost, start);
        let (mut issue, mut clause) = (cost.issue, wave.clause.saturating_sub(1));
        match cost.effect {
            Effect::Scalar | Effect::Vector { .. } => wave.compute(start),
            Effect::Jump => {
                pc = nearest_address(pc, wave.trace.next().unwrap_or(0));
                issue = if pc == step.next { issue } else { figures::TAKEN_BRANCH };
            }
            Effect::ScalarLoad => wave.counter(Counter::Scalar).push(start + figures::SCALAR_LOAD),
            Effect::Access { counter, is_flat } => {
                let transfer = Transfer::from_words([(); 2].map(|()| wave.trace.next().unwrap_or(0)));
                let ports = &mut self.ports[index / figures::simds_per_port(self.dispatch.chip)];
                let done = serve(ports, transfer, cost.pipe, is_flat, start);
                for counter in counter.into_iter().chain(is_flat.then_some(Counter::Lds)) {
                    wave.counter(counter).push(done);
                }
                counts.lds_cycles += u64::from(transfer.lds);
                counts.bank_conflicts += u64::from(transfer.lds - transfer.least_lds);
                counts.cache_lines += u64::from(transfer.lines);
                counts.uncoalesced_lines += u64::from(transfer.lines - transfer.least_lines);
            }
            Effect::Clause(length) => clause = length,
            Effect::Priority(priority) => slot.rank = 3 - priority,
            Effect::FreeRegisters => wave.has_freed_registers = self.is_short_of_registers,
            _ => {}
        }
        counts.executions += 1;
        counts.issue_cycles += u64::from(issue);
        counts.unit_stalls += now - slot.ready;
        counts.dependency_stalls += start - now;
        let holds_pipe = wave.clause > 1;
        (wave.free, wave.clause) = (start + u64::from(issue), clause);
        if let Effect::Barrier { .. } | Effect::End = cost.effect {
            return self.synchronise(index, cost.effect);
        }
        slot.prepare(pc, self.program, &mut self.counts);
        if holds_pipe && slot.pipe == cost.pipe && cost.pipe != Pipe::None {
            slot.ready = slot.ready.max(free[cost.pipe as usize]);
            (free[cost.pipe as usize], slot.pipe) = (slot.ready + 1, Pipe::None);
        }
        self.simds[index].choose();
        false
    }

    /// Follows a barrier instruction or the end of a wave, and says which it was.
    fn synchronise(&mut self, index: usize, effect: Effect) -> bool {
        let Simd { slots, next: (_, chosen), .. } = &mut self.simds[index];
        let slot = &mut slots[*chosen];
        let (number, group) = (slot.wave.group, &mut self.groups[slot.wave.group]);
        if let Effect::Barrier { signal, wait } = effect {
            group.arrived += u32::from(signal);
            (slot.wave.barriers, slot.ready) = (slot.wave.barriers + u64::from(wait), NEVER);
        } else {
            self.end = self.end.max(slot.wave.free).max(slot.wave.memory_drained());
            group.live -= 1;
            slots.remove(*chosen);
        }
        if group.arrived >= group.live {
            (group.arrived, group.barriers) = (0, group.barriers + 1);
        }
        for simd in &mut self.simds {
            let waiting = simd.slots.iter_mut().filter(|slot| slot.ready == NEVER && slot.wave.group == number);
            for slot in waiting.filter(|slot| slot.wave.barriers <= group.barriers) {
                let released = slot.wave.free.max(self.now + u64::from(figures::issue_interval(self.dispatch.chip)));
                self.counts.of(slot.wave.step).barrier_stalls += released - slot.wave.free;
                slot.wave.free = released;
                slot.prepare(slot.wave.step.next, self.program, &mut self.counts);
            }
            simd.choose();
        }
        matches!(effect, Effect::End)
    }
}

impl<'p> Slot<'p> {
    /// Moves on to the instruction at `pc`, and finds when only its pipe could still hold it up.
    #[inline]
    fn prepare(&mut self, pc: u64, program: &'p Program, counts: &mut Profile) {
        let wave = &mut *self.wave;
        wave.step = program.known(pc);
        let after_memory = wave.free.max(wave.memory_ready());
        (self.ready, self.pipe) = (after_memory.max(wave.operands_ready()), wave.step.cost().pipe);
        if self.ready != wave.free {
            let counts = counts.of(wave.step);
            counts.memory_stalls += after_memory - wave.free;
            counts.dependency_stalls += self.ready - after_memory;
        }
    }
}

#[inline]
fn occupy(free: &mut [u64; Pipe::COUNT], cost: &Cost, start: u64) {
    let (busy, side) = (start + u64::from(cost.speed.busy), start + u64::from(cost.speed.side));
    match cost.pipe {
        Pipe::None => {}
        Pipe::Vector | Pipe::Side => {
            free[Pipe::Vector as usize] = busy;
            free[Pipe::Side as usize] = free[Pipe::Side as usize].max(busy).max(side);
        }
        pipe => free[pipe as usize] = busy,
    }
}

/// Queues an access at the ports, and returns the time at which it completes.
fn serve([lds, cache]: &mut [u64; 2], transfer: Transfer, pipe: Pipe, is_flat: bool, start: u64) -> u64 {
    let queue = |port: &mut u64, cycles: u16, latency: u64| {
        *port = start.max(*port) + u64::from(cycles.max(1));
        *port - 1 + latency
    };
    if pipe == Pipe::Lds || (is_flat && transfer.lds != 0) {
        return queue(lds, transfer.lds, figures::LDS_ACCESS);
    }
    if transfer.lds != 0 {
        queue(lds, transfer.lds, 0);
    }
    queue(cache, transfer.lines, figures::GLOBAL_ACCESS)
}
