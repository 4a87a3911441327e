//! One wave's way through its trace, and the times at which its results arrive.

use planish_amdgpu_isa::{Delay, Depctr, Registers};

use crate::check::Counter;
use crate::chip::Chip;
use crate::cost::{Effect, Trace};
use crate::program::Step;

/// The times at which the latest operations of one kind complete.
pub struct History<const N: usize> {
    times: [u64; N],
    count: usize,
}

impl<const N: usize> History<N> {
    const EMPTY: Self = Self { times: [0; N], count: 0 };

    /// Operations complete in order.
    pub fn push(&mut self, time: u64) {
        self.times[self.count % N] = time.max(self.before(0));
        self.count += 1;
    }

    /// The time from which at most `allowed` are outstanding.
    pub fn before(&self, allowed: u8) -> u64 {
        self.times[self.count.wrapping_sub(1 + usize::from(allowed)) % N]
    }
}

pub struct Replay<'p> {
    /// The instruction that issues next.
    pub step: &'p Step,
    pub trace: <Trace as IntoIterator>::IntoIter,
    pub group: usize,
    /// When the instruction before has left the wave free to issue.
    pub free: u64,
    /// How many barriers the wave has waited at.
    pub barriers: u64,
    /// The instructions of the current clause that have yet to issue.
    pub clause: u8,
    pub has_freed_registers: bool,
    chip: Chip,
    counters: [History<64>; Counter::ALL.len()],
    vectors: History<16>,
    transcendentals: History<4>,
    last_scalar_issue: u64,
    /// When the scalar unit's results, and the vector unit's scalar results, are all written.
    scalars_written: [u64; 2],
    /// What `s_delay_alu` has said of the instructions to come, and how far ahead the second one is.
    delays: [Delay; 2],
    skip: u8,
    written: [u64; Registers::UNITS],
}

impl<'p> Replay<'p> {
    pub fn new(chip: Chip, step: &'p Step, trace: Trace, group: usize, start: u64) -> Self {
        Self {
            step,
            trace: trace.into_iter(),
            group,
            free: start,
            barriers: 0,
            clause: 0,
            has_freed_registers: false,
            chip,
            counters: [History::EMPTY; _],
            vectors: History::EMPTY,
            transcendentals: History::EMPTY,
            last_scalar_issue: 0,
            scalars_written: [0; 2],
            delays: [Delay::None; 2],
            skip: 0,
            written: [0; Registers::UNITS],
        }
    }

    /// Before gfx12, scalar loads count with LDS.
    pub fn counter(&mut self, counter: Counter) -> &mut History<64> {
        let is_shared = counter == Counter::Scalar && self.chip != Chip::Rdna4;
        &mut self.counters[if is_shared { Counter::Lds } else { counter } as usize]
    }

    pub fn memory_drained(&self) -> u64 {
        self.counters.iter().fold(0, |time, counter| counter.before(0).max(time))
    }

    /// When the counters let the next instruction issue. One that would overflow its counter waits too.
    #[inline]
    pub fn memory_ready(&mut self) -> u64 {
        let room = |wave: &mut Self, counter: Counter| {
            let most = counter.largest(wave.chip);
            wave.counter(counter).before(most - 1)
        };
        match self.step.cost().effect {
            Effect::Wait(limits) => {
                let limits = Counter::ALL.into_iter().zip(limits);
                limits.filter_map(|(counter, limit)| Some(self.counter(counter).before(limit?))).max().unwrap_or(0)
            }
            Effect::Access { counter: Some(counter), .. } => room(self, counter),
            Effect::ScalarLoad => room(self, Counter::Scalar),
            Effect::End if !self.has_freed_registers => self.memory_drained(),
            _ => 0,
        }
    }

    /// When the arithmetic that the next instruction waits for is done. It is asked once for each instruction.
    #[inline]
    pub fn operands_ready(&mut self) -> u64 {
        let mut ready = self.all_written(&self.step.cost().awaited);
        match self.step.cost().effect {
            Effect::Delay(delay) => {
                (self.delays, self.skip) = ([delay.first, delay.second], delay.skip);
                return 0;
            }
            Effect::Drain(fields) => ready = self.drained(fields),
            _ => {}
        }
        if self.delays != [Delay::None; 2] {
            let first = std::mem::replace(&mut self.delays[0], Delay::None);
            let second = if self.skip == 0 { std::mem::replace(&mut self.delays[1], Delay::None) } else { Delay::None };
            self.skip = self.skip.saturating_sub(1);
            ready = ready.max(self.delayed(first)).max(self.delayed(second));
        }
        ready
    }

    #[inline]
    pub fn all_written(&self, registers: &[u16]) -> u64 {
        registers.iter().fold(0, |time, &unit| self.written[usize::from(unit)].max(time))
    }

    fn delayed(&self, delay: Delay) -> u64 {
        match delay {
            Delay::None | Delay::FmaAccumulator => 0,
            Delay::Valu(back) => self.vectors.before(back - 1),
            Delay::Trans(back) => self.transcendentals.before(back - 1),
            Delay::Salu(cycles) => self.last_scalar_issue + 1 + u64::from(cycles),
        }
    }

    fn drained(&self, fields: u16) -> u64 {
        let when = |field: Depctr, time| if field.get(fields) == 0 { time } else { 0 };
        let (allowed, [by_scalar, by_vector]) = (Depctr::VaVdst.get(fields), self.scalars_written);
        let vectors = if allowed < 15 { self.vectors.before(allowed) } else { 0 };
        let others = [
            when(Depctr::VaVdst, self.transcendentals.before(0)),
            when(Depctr::SaSdst, by_scalar),
            when(Depctr::VaSdst, by_vector),
            when(Depctr::VaVcc, by_vector),
        ];
        others.into_iter().fold(vectors, u64::max)
    }

    /// Notes the results of the arithmetic instruction that starts at this time.
    #[inline]
    pub fn compute(&mut self, start: u64) {
        let cost = self.step.cost();
        let done = start + u64::from(cost.speed.latency);
        cost.results.iter().for_each(|&unit| self.written[usize::from(unit)] = done);
        match cost.effect {
            Effect::Vector { is_transcendental, writes_scalar } => {
                if is_transcendental {
                    self.transcendentals.push(done)
                } else {
                    self.vectors.push(done)
                }
                if writes_scalar {
                    self.scalars_written[1] = done;
                }
            }
            _ => (self.last_scalar_issue, self.scalars_written[0]) = (start, done),
        }
    }
}
