//! Gives each merge set a home: units that no other set has while its values are live.
//!
//! Sets that an operand is fixed to or that prefer a unit choose first, then those that live across calls, then the
//! widest, each as low as it fits. Short-lived single values are left to fill the gaps later, and so is a set that fits
//! nowhere. One that finds no unit that calls preserve takes another, and moves aside at each call.

use std::cmp::Reverse;
use std::ops::Range;

use cranelift_entity::EntityRef;

use super::RegisterFile;
use super::coalesce::Coalescer;
use super::sets::{ColumnId, Sets};
use super::timeline::Timeline;
use crate::liveness::{Liveness, Point};
use crate::{Function, Isa, Operand, UnitSet, VReg, refill};

const UNASSIGNED: u16 = Operand::UNASSIGNED;

/// A value that lives for fewer points than this needs no home.
const SHORT: usize = 24;
/// A set no wider than this does without a home, at the risk of a few copies, rather than raise the target.
const MOVABLE: usize = 4;

/// Among sets of one width. None is always best, so the others are for where the first falls short.
#[derive(Clone, Copy)]
enum Order {
    /// But for those that last for much of the function, which go before all others.
    Earliest,
    Longest,
    /// Those that live across calls by how often these run, and the rest as in the first.
    Hottest,
}

#[derive(Default)]
pub(super) struct Plan {
    /// By value. Values that are live together have different ones.
    homes: Vec<u16>,
    pub timeline: Timeline,
    /// The units that can be used without losing occupancy.
    pub cheap: UnitSet,
    /// By set.
    bases: Vec<u16>,
    preferences: Vec<(u32, ColumnId, u16)>,
    order: Vec<(Reverse<u64>, u32)>,
    /// All that any instruction clobbers.
    clobbered: UnitSet,
    /// By point: how often the instructions before it that clobber run.
    calls_before: Vec<f64>,
    /// By set: how often those run that it lives across.
    calls_crossed: Vec<f32>,
}

impl Plan {
    #[inline]
    pub fn home(&self, value: u32) -> Option<u16> {
        Some(self.homes[value as usize]).filter(|&unit| unit != UNASSIGNED)
    }

    /// Also leaves the unit that is kept for a tuple that needs copies in its first operand.
    pub fn make<I: Isa>(
        &mut self,
        func: &mut Function<I>,
        file: &RegisterFile,
        live: &Liveness,
        merged: &mut Coalescer,
    ) {
        self.find_preferences(func, live, &mut merged.sets);
        self.count_calls(func, live, &merged.sets);
        if live.clobbers.is_empty() {
            let ideal = (0, file.cheap_units(live.peak as usize).end());
            let first = self.place(file, live, merged, Order::Earliest);
            if first > ideal && self.place(file, live, merged, Order::Longest) > first {
                self.place(file, live, merged, Order::Earliest);
            }
        } else {
            let is_tight = live.peak_at_clobbers() + 1 >= (file.all() - self.clobbered).len();
            if is_tight || self.place(file, live, merged, Order::Earliest).0 > 0 {
                self.place(file, live, merged, Order::Hottest);
            }
        }
        live.clobbers.iter().for_each(|&(point, units)| self.timeline.take(point..point + 1, units));
        let sets = &mut merged.sets;
        refill(&mut self.homes, func.registers.len(), UNASSIGNED);
        for value in live.values() {
            if let Some(column) = sets.existing_column(value) {
                self.homes[value as usize] = self.unit(sets, column);
            }
        }
        for &(operand, column) in &merged.gathered {
            let (operand, column) = (&mut func.operands[operand as usize], sets.find(column));
            if !operand.flags.contains(crate::OperandFlags::FIXED) {
                operand.unit = self.unit(sets, column);
            }
        }
    }

    fn count_calls<I: Isa>(&mut self, func: &Function<I>, live: &Liveness, sets: &Sets) {
        self.clobbered = live.clobbers.iter().fold(UnitSet::EMPTY, |all, clobber| all | clobber.1);
        refill(&mut self.calls_crossed, sets.sets.len(), 0.0);
        if live.clobbers.is_empty() {
            return;
        }
        self.calls_before.clear();
        let mut total = 0.0;
        for (block, data) in &func.blocks {
            for &(point, _) in live.clobbers_in(block) {
                self.calls_before.resize(point as usize + 1, total);
                total += f64::from(data.weight().clamp(1e-4, 1e6));
            }
        }
        self.calls_before.resize(live.point_count() + 1, total);
        for column in &sets.columns {
            let within =
                |range: &Range<Point>| self.calls_before[range.end as usize] - self.calls_before[range.start as usize];
            self.calls_crossed[column.set as usize] += column.segments.iter().map(within).sum::<f64>() as f32;
        }
    }

    /// The units in which a set would have to move aside at calls.
    #[inline]
    fn exposed(&self, set: u32) -> UnitSet {
        if self.calls_crossed[set as usize] > 0.0 { self.clobbered } else { UnitSet::EMPTY }
    }

    fn place(&mut self, file: &RegisterFile, live: &Liveness, merged: &mut Coalescer, order: Order) -> (usize, u16) {
        self.timeline.reset(live.point_count(), file.all());
        self.cheap = file.cheap_units(live.peak as usize);
        refill(&mut self.bases, merged.sets.sets.len(), UNASSIGNED);
        for pin in &merged.pins {
            pin.column.into_iter().for_each(|column| self.offer(&mut merged.sets, file, column, pin.unit));
        }
        for pin in &merged.pins {
            self.timeline.take(pin.point..pin.point + 1, UnitSet::single(pin.unit));
        }
        for index in 0..self.preferences.len() {
            let (_, column, unit) = self.preferences[index];
            self.offer(&mut merged.sets, file, column, unit);
        }
        self.place_rest(&merged.sets, file, order, live)
    }

    fn unit(&self, sets: &Sets, column: ColumnId) -> u16 {
        let (set, offset) = sets.position(column);
        self.bases[set as usize].saturating_add(offset as u16)
    }

    /// Gives a set to each value that needs a home. Lists those that prefer a unit, shortest first, so that most get it.
    fn find_preferences<I: Isa>(&mut self, func: &Function<I>, live: &Liveness, sets: &mut Sets) {
        self.preferences.clear();
        for value in live.values() {
            let len = live.first_segment(value).len();
            if let Some(unit) = func.registers[VReg::new(value as usize)].preferred {
                let column = sets.column(live, value);
                let len = sets.columns[column as usize].segments.iter().take(SHORT).map(|segment| segment.len() as u32);
                self.preferences.push((len.sum(), column, unit.into()));
            } else if len >= SHORT {
                sets.column(live, value);
            }
        }
        self.preferences.sort_unstable();
        self.preferences.dedup_by_key(|preference| preference.1);
    }

    /// Puts a column's set where the column has this unit, if it has no home yet and fits there.
    fn offer(&mut self, sets: &mut Sets, file: &RegisterFile, column: ColumnId, unit: u16) {
        let column = sets.find(column);
        let (set, offset) = sets.position(column);
        if self.bases[set as usize] == UNASSIGNED
            && !self.exposed(set).contains(unit)
            && let Some(base) = unit.checked_sub(offset as u16)
            && !self.free_bases(sets, set, UnitSet::single(base) & file.all().runs(sets.row(set).len())).is_empty()
        {
            self.give_home(sets, set, base);
        }
    }

    /// The widest first. Returns how many columns found no good home, and how far the cheap units had to grow.
    fn place_rest(&mut self, sets: &Sets, file: &RegisterFile, order: Order, live: &Liveness) -> (usize, u16) {
        self.order.clear();
        for set in (0..sets.sets.len() as u32).filter(|&set| self.bases[set as usize] == UNASSIGNED) {
            let width = sets.row(set).len();
            let span =
                |(start, length): (Point, usize), range: &Range<Point>| (start.min(range.start), length + range.len());
            let (start, length) = sets.segments(set).fold((Point::MAX, 0), span);
            if length == 0 {
                continue;
            }
            let (length, calls) = (length / width, self.calls_crossed[set as usize]);
            let is_lasting = length > live.point_count() / 3;
            let (class, rank) = match order {
                Order::Hottest if calls > 0.0 => (2, calls.to_bits()),
                _ if calls > 0.0 => (2, !start),
                Order::Longest => (0, length as u32),
                _ if is_lasting => (1, length as u32),
                _ => (0, !start),
            };
            self.order.push((Reverse(class << 48 | (width as u64) << 32 | u64::from(rank)), set));
        }
        self.order.sort_unstable();
        let mut homeless = 0;
        for index in 0..self.order.len() {
            let set = self.order[index].1;
            let (width, exposed) = (sets.row(set).len(), self.exposed(set));
            let free = self.free_bases(sets, set, file.all().runs(width));
            let within = |units: UnitSet| (free & (units - exposed).runs(width)).first();
            if let Some(base) = within(self.cheap).or_else(|| within(file.last_resort)) {
                self.give_home(sets, set, base);
            } else if let Some(base) = within(file.all()).filter(|_| width > MOVABLE || !exposed.is_empty()) {
                self.give_home(sets, set, base);
                self.cheap = file.cheap_units((file.units & UnitSet::range(0..base + width as u16)).len());
            } else {
                homeless += width;
                // From the top, where no argument goes.
                let last = (free & self.cheap.runs(width)).end().checked_sub(1);
                last.into_iter().for_each(|base| self.give_home(sets, set, base));
            }
        }
        (homeless, self.cheap.end())
    }

    /// Those of `bases` at which the set could start.
    fn free_bases(&self, sets: &Sets, set: u32, mut bases: UnitSet) -> UnitSet {
        let shape = sets.sets[set as usize];
        let taken_from = |segments: &[Range<Point>]| {
            segments.iter().fold(UnitSet::EMPTY, |all, segment| all | self.timeline.taken(segment.clone()))
        };
        if let [column] = *sets.row(set) {
            return bases - taken_from(&sets.columns[column as usize].segments);
        }
        bases &= UnitSet::aligned(shape.alignment.into(), shape.phase.into());
        let (mut taken, mut previous) = (UnitSet::EMPTY, &[][..]);
        for (offset, &column) in sets.row(set).iter().enumerate() {
            let segments = &sets.columns[column as usize].segments[..];
            if segments != previous {
                taken = taken_from(segments);
                previous = segments;
            }
            bases -= taken.lowered(offset);
            if bases.is_empty() {
                break;
            }
        }
        bases
    }

    fn give_home(&mut self, sets: &Sets, set: u32, base: u16) {
        self.bases[set as usize] = base;
        if let [column] = *sets.row(set) {
            let (segments, unit) = (&sets.columns[column as usize].segments, UnitSet::single(base));
            return segments.iter().for_each(|segment| self.timeline.take(segment.clone(), unit));
        }
        let (segments, mut unit) = (|column: ColumnId| &sets.columns[column as usize].segments, base);
        for alike in sets.row(set).chunk_by(|&a, &b| segments(a) == segments(b)) {
            let units = UnitSet::range(unit..unit + alike.len() as u16);
            segments(alike[0]).iter().for_each(|segment| self.timeline.take(segment.clone(), units));
            unit += alike.len() as u16;
        }
    }
}
