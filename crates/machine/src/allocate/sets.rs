//! Merge sets: values that should share a unit, or sit side by side.
//!
//! A column is values that are never live together, and will share one unit. A set is columns in a row, to be given
//! consecutive units.

use std::ops::Range;

use smallvec::SmallVec;

use crate::liveness::{Liveness, Point};
use crate::refill;

const NONE: u32 = u32::MAX;

/// Sets that overlap in part merge only up to this width: a wider one is too hard to place.
const MAX_GROWTH: i32 = 16;

/// A column takes no segment that would move more than so many aside, since many such would take quadratic time.
const MAX_SHIFT: usize = 2048;

pub(super) type ColumnId = u32;

pub(super) struct Column {
    /// In order, and neither overlapping nor touching.
    pub segments: SmallVec<[Range<Point>; 2]>,
    /// Itself, unless it was merged into another.
    parent: ColumnId,
    pub set: u32,
    pub offset: u16,
}

impl Column {
    fn overlaps(&self, range: &Range<Point>) -> bool {
        let next = self.segments.partition_point(|segment| segment.end <= range.start);
        self.segments.get(next).is_some_and(|segment| segment.start < range.end)
    }

    fn interferes(&self, other: &Column) -> bool {
        let (few, many) = if self.segments.len() < other.segments.len() { (self, other) } else { (other, self) };
        few.segments.first().is_some_and(|first| many.is_far_from_end(first.start))
            || few.segments.iter().any(|segment| many.overlaps(segment))
    }

    fn is_far_from_end(&self, point: Point) -> bool {
        self.segments.len().checked_sub(MAX_SHIFT).is_some_and(|index| point < self.segments[index].start)
    }

    /// The range overlaps none of the segments.
    fn insert(&mut self, mut range: Range<Point>) {
        let next = self.segments.partition_point(|segment| segment.end <= range.start);
        if self.segments.get(next).is_some_and(|segment| segment.start == range.end) {
            range.end = self.segments.remove(next).end;
        }
        match self.segments[..next].last_mut() {
            Some(previous) if previous.end == range.start => previous.end = range.end,
            _ => self.segments.insert(next, range),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Set {
    /// Index into `Sets::rows`.
    first: u32,
    /// Zero once it has been merged into another.
    pub width: u16,
    /// Its first unit must leave the remainder `phase` when divided by this.
    pub alignment: u8,
    pub phase: u8,
}

#[derive(Default)]
pub(super) struct Sets {
    /// By value. Many short-lived values never get one.
    column_of: Vec<ColumnId>,
    pub columns: Vec<Column>,
    pub sets: Vec<Set>,
    rows: Vec<ColumnId>,
}

impl Sets {
    /// Gives each value that is live in several blocks a set of its own.
    pub fn reset(&mut self, live: &Liveness, registers: usize, blocks: impl Iterator<Item = crate::Block>) {
        refill(&mut self.column_of, registers, NONE);
        self.columns.clear();
        self.sets.clear();
        self.rows.clear();
        for &value in &live.globals {
            self.column(live, value);
        }
        for block in blocks {
            let start = live.points(block).start;
            for live_in in live.live_in(block) {
                let segments = &mut self.columns[self.column_of[live_in.value as usize] as usize].segments;
                match segments.last_mut() {
                    Some(last) if last.end == start => last.end = live_in.end,
                    _ => segments.push(start..live_in.end),
                }
            }
        }
    }

    /// Makes a set of empty columns, and returns the first; the others follow it.
    pub fn new_set(&mut self, width: usize, alignment: usize) -> ColumnId {
        let (first, set) = (self.columns.len() as ColumnId, self.sets.len() as u32);
        let (width, alignment) = (width as u16, alignment as u8);
        self.sets.push(Set { first: self.rows.len() as u32, width, alignment, phase: 0 });
        for offset in 0..width {
            let id = first + ColumnId::from(offset);
            self.columns.push(Column { segments: SmallVec::new(), parent: id, set, offset });
            self.rows.push(id);
        }
        first
    }

    /// Puts a value in an empty column, or merges the column that it has with it.
    pub fn adopt(&mut self, live: &Liveness, column: ColumnId, value: u32) {
        match self.existing_column(value) {
            Some(own) => _ = self.merge(column, own),
            None => {
                self.column_of[value as usize] = column;
                self.columns[column as usize].segments.push(live.first_segment(value));
            }
        }
    }

    #[inline]
    pub fn existing_column(&mut self, value: u32) -> Option<ColumnId> {
        let column = self.column_of[value as usize];
        (column != NONE).then(|| self.find(column))
    }

    #[inline]
    pub fn column(&mut self, live: &Liveness, value: u32) -> ColumnId {
        self.existing_column(value).unwrap_or_else(|| {
            let column = self.new_set(1, 1);
            self.adopt(live, column, value);
            column
        })
    }

    /// The column that this one has become part of.
    #[inline]
    pub fn find(&mut self, mut id: ColumnId) -> ColumnId {
        while self.columns[id as usize].parent != id {
            let grandparent = self.columns[self.columns[id as usize].parent as usize].parent;
            (self.columns[id as usize].parent, id) = (grandparent, grandparent);
        }
        id
    }

    #[inline]
    pub fn row(&self, set: u32) -> &[ColumnId] {
        let Set { first, width, .. } = self.sets[set as usize];
        &self.rows[first as usize..][..usize::from(width)]
    }

    /// A column's set, and its place in it.
    #[inline]
    pub fn position(&self, column: ColumnId) -> (u32, usize) {
        (self.columns[column as usize].set, self.columns[column as usize].offset.into())
    }

    pub fn segments(&self, set: u32) -> impl Iterator<Item = &Range<Point>> {
        self.row(set).iter().flat_map(|&column| &self.columns[column as usize].segments)
    }

    pub fn is_live_at(&self, column: ColumnId, point: Point) -> bool {
        self.columns[column as usize].overlaps(&(point..point + 1))
    }

    /// Keeps the column's unit from others at a point where none of its values is live.
    pub fn reserve(&mut self, column: ColumnId, point: Point) {
        self.reserve_all(column, point..point + 1);
    }

    /// The same for a run of points, unless any of them is taken.
    pub fn reserve_all(&mut self, column: ColumnId, points: Range<Point>) {
        let column = self.find(column);
        let column = &mut self.columns[column as usize];
        if !column.overlaps(&points) && !column.is_far_from_end(points.start) {
            column.insert(points);
        }
    }

    /// Makes two columns one, and likewise their neighbours, unless any interfere or alignment forbids it.
    pub fn merge(&mut self, a: ColumnId, b: ColumnId) -> bool {
        let (a, b) = (self.find(a), self.find(b));
        let (mut into, mut from) = (self.position(a), self.position(b));
        if into.0 == from.0 {
            return a == b;
        }
        if self.row(into.0).len() < self.row(from.0).len() {
            (into, from) = (from, into);
        }
        // Where the narrow set starts in the wide one.
        let shift = into.1 as i32 - from.1 as i32;
        let (wide, narrow) = (self.sets[into.0 as usize], self.sets[from.0 as usize]);
        let span = shift.min(0)..(shift + i32::from(narrow.width)).max(wide.width.into());
        let phase = i32::from(narrow.phase) - shift;
        if span.len() as i32 > MAX_GROWTH.max(wide.width.into())
            || (phase - i32::from(wide.phase)) & (i32::from(wide.alignment.min(narrow.alignment)) - 1) != 0
            || self.interfere(into.0, from.0, shift)
        {
            return false;
        }
        let (alignment, phase) = if narrow.alignment > wide.alignment {
            (narrow.alignment, phase)
        } else {
            (wide.alignment, wide.phase.into())
        };
        let phase = ((phase + span.start) & (i32::from(alignment) - 1)) as u8;
        self.sets[into.0 as usize] = Set { alignment, phase, ..wide };
        if span.len() > wide.width.into() {
            self.widen(into.0, span.clone());
        }
        self.absorb(into.0, from.0, (shift - span.start) as usize);
        true
    }

    fn interfere(&self, wide: u32, narrow: u32, shift: i32) -> bool {
        let (wide, narrow) = (&self.row(wide)[shift.max(0) as usize..], &self.row(narrow)[(-shift).max(0) as usize..]);
        wide.iter().zip(narrow).any(|(&a, &b)| self.columns[a as usize].interferes(&self.columns[b as usize]))
    }

    /// Makes the row reach over `span`, which is counted from its first column. The new places are left open.
    fn widen(&mut self, set: u32, span: Range<i32>) {
        let (old, first) = (self.sets[set as usize], self.rows.len());
        self.rows.resize(first + span.len(), NONE);
        for index in 0..usize::from(old.width) {
            let (column, offset) = (self.rows[old.first as usize + index], index + (-span.start) as usize);
            self.rows[first + offset] = column;
            self.columns[column as usize].offset = offset as u16;
        }
        self.sets[set as usize] = Set { first: first as u32, width: span.len() as u16, ..old };
    }

    fn absorb(&mut self, set: u32, other: u32, shift: usize) {
        for index in 0..self.row(other).len() {
            let (column, place) = (self.row(other)[index], self.sets[set as usize].first as usize + shift + index);
            if self.rows[place] == NONE {
                self.rows[place] = column;
                let column = &mut self.columns[column as usize];
                (column.set, column.offset) = (set, (shift + index) as u16);
                continue;
            }
            self.columns[column as usize].parent = self.rows[place];
            let mut segments = std::mem::take(&mut self.columns[column as usize].segments);
            let into = &mut self.columns[self.rows[place] as usize];
            if segments.len() > into.segments.len() {
                std::mem::swap(&mut segments, &mut into.segments);
            }
            segments.into_iter().for_each(|segment| into.insert(segment));
        }
        self.sets[other as usize].width = 0;
    }
}
