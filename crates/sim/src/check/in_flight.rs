//! Accesses that no wait has proved complete, and the later ones that depend on them.
//!
//! A barrier waits for no memory. If a wave enters one with an access in flight, another wave may not then read what it
//! writes, or write what it reads. Nor may a wave touch LDS that its own direct load has yet to fill.

use std::cell::LazyCell;
use std::collections::VecDeque;
use std::ops::Range;

use super::{Broken, Counter, Counters};
use crate::Rule;
use crate::execute::Context;
use crate::execute::address::{Addresses, Space};
use crate::wave::lanes_of;

/// A counter holds no more operations than this, so an older one is complete.
const CAPACITY: usize = 64;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Read,
    /// A coherent load.
    Poll,
    /// A write of what is already there.
    Kept,
    /// An atomic.
    Update,
    Write,
    /// The write of a load into LDS.
    DirectToLds,
}

impl Kind {
    /// Whether the order of two accesses to one byte matters.
    pub fn conflicts_with(self, other: Self) -> bool {
        let both = |kinds: &[Self]| kinds.contains(&self) && kinds.contains(&other);
        !both(&[Self::Read, Self::Poll, Self::Kept]) && !both(&[Self::Poll, Self::Update])
    }
}

#[derive(Clone)]
struct Access {
    instruction: u64,
    wave: u32,
    kind: Kind,
    counter: Counter,
    ticket: u64,
    size: u64,
    addresses: Addresses,
}

/// The accesses that one wave has in flight.
#[derive(Default)]
pub struct InFlight {
    lds: VecDeque<Access>,
    direct_to_lds: Vec<Footprint>,
    global_stores: VecDeque<Access>,
}

/// The bytes of an access, sorted so that they are quick to search.
struct Footprint {
    access: Access,
    starts: Vec<u64>,
}

/// The accesses that a group's waves took into a barrier.
#[derive(Default)]
pub struct Unsettled {
    arriving: Vec<Footprint>,
    /// Those that reach LDS, and those that do not.
    passed: [Vec<Footprint>; 2],
}

impl Unsettled {
    pub fn arrive(&mut self, wave: &InFlight, counters: &Counters) {
        let all = wave.direct_to_lds.iter().map(|load| &load.access).chain(&wave.lds).chain(&wave.global_stores);
        self.arriving.extend(all.filter(|access| !access.is_complete(counters)).map(Access::footprint));
    }

    pub fn release(&mut self) {
        self.passed.iter_mut().for_each(Vec::clear);
        for footprint in self.arriving.drain(..) {
            self.passed[usize::from(!footprint.access.is_in_lds())].push(footprint);
        }
    }

    /// What another wave took into the last barrier, and this access depends on.
    fn conflict(&self, wave: u32, all: &Addresses, size: u64, kind: Kind) -> Option<&Access> {
        let span = LazyCell::new(|| span(all, size));
        let conflicts = |earlier: &&Footprint| {
            let Access { wave: owner, kind: earlier_kind, .. } = earlier.access;
            // Waves may store the same value.
            let are_stores = [kind, earlier_kind].iter().all(|kind| matches!(kind, Kind::Write | Kind::DirectToLds));
            let needs_order = kind.conflicts_with(earlier_kind) && !are_stores;
            owner != wave && needs_order && earlier.overlaps(all, size, &span)
        };
        let comparable = match all.space {
            Space::Lds => &self.passed[..1],
            Space::Global => &self.passed[1..],
            Space::Flat => &self.passed[..],
            Space::Scratch => &[],
        };
        comparable.iter().flatten().find(conflicts).map(|earlier| &earlier.access)
    }
}

/// From the first byte that the lanes touch to the last.
fn span(all: &Addresses, size: u64) -> Range<u64> {
    let (least, most) = starts(all).fold((u64::MAX, 0), |(least, most), start| (start.min(least), start.max(most)));
    least..most.saturating_add(size)
}

/// The addresses that the lanes really touch.
fn starts(all: &Addresses) -> impl Iterator<Item = u64> {
    lanes_of(all.whole).map(|lane| all.space.flatten(all.at[lane]))
}

impl Access {
    fn is_in_lds(&self) -> bool {
        self.counter == Counter::Lds || self.kind == Kind::DirectToLds
    }

    fn is_complete(&self, counters: &Counters) -> bool {
        counters.is_complete(self.counter, self.ticket)
    }

    fn footprint(&self) -> Footprint {
        let mut starts: Vec<_> = starts(&self.addresses).collect();
        starts.sort_unstable();
        Footprint { access: self.clone(), starts }
    }
}

impl Footprint {
    /// `span` is that of `other`.
    fn overlaps(&self, other: &Addresses, size: u64, span: &Range<u64>) -> bool {
        let (Some(&first), Some(&last)) = (self.starts.first(), self.starts.last()) else { return false };
        let is_near = first < span.end && span.start < last.saturating_add(self.access.size);
        is_near
            && starts(other).any(|start| {
                let after = self.starts.partition_point(|&own| own.saturating_add(self.access.size) <= start);
                self.starts.get(after).is_some_and(|&own| own < start.saturating_add(size))
            })
    }
}

impl InFlight {
    #[inline(always)]
    fn add(&mut self, access: Access, counters: &Counters) {
        if access.kind == Kind::DirectToLds {
            self.direct_to_lds.drain(..self.direct_to_lds.len().saturating_sub(CAPACITY - 1));
            return self.direct_to_lds.push(access.footprint());
        }
        let queue = if access.counter == Counter::Lds { &mut self.lds } else { &mut self.global_stores };
        while queue.len() == CAPACITY || queue.front().is_some_and(|oldest| oldest.is_complete(counters)) {
            queue.pop_front();
        }
        queue.push_back(access);
    }

    fn check_lds(&mut self, all: &Addresses, size: u64, counters: &Counters) -> Result<(), Broken> {
        const RULE: &str = "missing wait: a load is still writing these bytes of LDS";
        self.direct_to_lds.retain(|load| !load.access.is_complete(counters));
        let span = LazyCell::new(|| span(all, size));
        let load = self.direct_to_lds.iter().find(|load| load.overlaps(all, size, &span));
        load.map_or(Ok(()), |load| Err(Broken::after(load.access.instruction, RULE, "wait for vmcnt")))
    }
}

impl Context<'_, '_, '_> {
    /// Checks an access against those in flight, and adds it to them.
    pub(crate) fn track(&mut self, all: &Addresses, size: usize, kind: Kind) -> Result<(), Broken> {
        let (chip, size, wave) = (self.counters.chip, size as u64, self.wave.index);
        let Some(first) = lanes_of(all.lanes).next() else { return Ok(()) };
        if let Some(transfer) = &mut self.core.transfer {
            transfer.add(chip, all, size as usize, kind);
        }
        if let Some(earlier) = self.group.unsettled.conflict(wave, all, size, kind) {
            let (owner, counter) = (earlier.wave, earlier.counter.name(chip));
            let cause = format!("wave {owner} entered the barrier with an access to the same bytes in flight");
            let (rule, fix) = (format!("missing wait: {cause}"), format!("wait for {counter} before the barrier"));
            let broken = Broken::after(earlier.instruction, rule, fix);
            self.report(if earlier.kind == Kind::DirectToLds { Rule::MissingWait } else { Rule::BarrierWait }, || {
                broken
            })?;
        }
        let counter = match (all.space.resolve(all.at[first]).0, kind) {
            (_, Kind::DirectToLds) => Counter::Load,
            (Space::Lds, _) => {
                let outcome = self.in_flight.check_lds(all, size, self.counters);
                outcome.or_else(|broken| self.report(Rule::MissingWait, || broken)).map(|()| Counter::Lds)?
            }
            (Space::Global, Kind::Write) if self.core.groups_span_caches => Counter::of_stores(chip),
            _ => return Ok(()),
        };
        let (instruction, ticket, addresses) = (self.address, self.counters.last_ticket(counter), all.clone());
        self.in_flight.add(Access { instruction, wave, kind, counter, ticket, size, addresses }, self.counters);
        Ok(())
    }
}
