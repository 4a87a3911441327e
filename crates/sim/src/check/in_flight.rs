//! Accesses that no wait has proved complete, and the later ones that depend on them.
//!
//! A barrier waits for no memory. If a wave enters one with an access in flight, another wave may not then read what it
//! writes, or write what it reads. Nor may a wave touch LDS that its own direct load has yet to fill.

use std::cell::LazyCell;
use std::collections::VecDeque;
use std::ops::Range;

use super::{Counter, Counters};
use crate::chip::Chip;
use crate::instruction::{Addresses, Kind, Space};
use crate::rules::Violation;
use crate::wave::lanes_of;

/// A counter holds no more operations than this, so an older one is complete.
const CAPACITY: usize = 64;

#[derive(Clone)]
pub struct Access {
    pub instruction: u64,
    pub wave: u32,
    pub kind: Kind,
    pub counter: Counter,
    pub ticket: u64,
    pub size: u64,
    pub addresses: Addresses,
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
pub struct AcrossBarrier {
    arriving: Vec<Footprint>,
    /// Those that reach LDS, and those that do not.
    passed: [Vec<Footprint>; 2],
}

impl AcrossBarrier {
    pub fn arrive(&mut self, wave: &InFlight, counters: &Counters) {
        let all = wave.direct_to_lds.iter().map(|load| &load.access).chain(&wave.lds).chain(&wave.global_stores);
        self.arriving.extend(all.filter(|access| !access.is_complete(counters)).map(Access::footprint));
    }

    pub fn release(&mut self) {
        self.passed.iter_mut().for_each(Vec::clear);
        for footprint in self.arriving.drain(..) {
            let is_in_lds = footprint.access.counter == Counter::Lds || footprint.access.kind == Kind::DirectToLds;
            self.passed[usize::from(!is_in_lds)].push(footprint);
        }
    }

    /// What another wave took into the last barrier, and this access depends on.
    pub fn conflict(&self, wave: u32, all: &Addresses, size: u64, kind: Kind) -> Option<&Access> {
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
    pub fn crossed_barrier(&self, chip: Chip) -> Violation {
        let cause = format!("wave {} entered the barrier with an access to the same bytes in flight", self.wave);
        let fix = format!("wait for {} before the barrier", self.counter.name(chip));
        Violation::after(self.instruction, format!("missing wait: {cause}"), fix)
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
    pub fn add(&mut self, access: Access, counters: &Counters) {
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

    pub fn check_lds(&mut self, all: &Addresses, size: u64, counters: &Counters) -> Result<(), Violation> {
        const RULE: &str = "missing wait: a load is still writing these bytes of LDS";
        self.direct_to_lds.retain(|load| !load.access.is_complete(counters));
        let span = LazyCell::new(|| span(all, size));
        let load = self.direct_to_lds.iter().find(|load| load.overlaps(all, size, &span));
        load.map_or(Ok(()), |load| Err(Violation::after(load.access.instruction, RULE, "wait for vmcnt")))
    }
}
