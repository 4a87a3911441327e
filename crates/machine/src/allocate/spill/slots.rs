//! Numbers the slots. The spilled columns of a set get consecutive ones, which are used again once the set is dead.
//! Where the first slots are cheaper than the rest, the busiest sets get them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use planish_ir::{Error, Position, Result};

use super::Edit;
use crate::allocate::RegisterFile;
use crate::allocate::sets::Sets;
use crate::liveness::{Liveness, Point};
use crate::{Function, Isa, Operand, OperandKind, refill};

/// The part of a set that is spilled.
#[derive(Clone)]
struct Area {
    offsets: Range<usize>,
    points: Range<Point>,
    /// How often it is stored and reloaded.
    accesses: f32,
    /// Index into `Slots::runs`.
    run: usize,
}

/// Consecutive slots, which areas take in turn.
#[derive(Clone, Copy)]
struct Run {
    width: usize,
    accesses: f32,
    first_slot: usize,
}

#[derive(Default)]
pub(super) struct Slots {
    areas: Vec<Area>,
    runs: Vec<Run>,
    /// By set.
    area_of: Vec<Option<u32>>,
    /// By width: the runs, the one that comes free first on top.
    placed: Vec<BinaryHeap<Reverse<(Point, usize)>>>,
}

fn slot_operands(edits: &mut [Edit]) -> impl Iterator<Item = &mut Operand> {
    edits.iter_mut().flat_map(|edit| [&mut edit.def, &mut edit.source]).filter(|slot| slot.kind() == OperandKind::Slot)
}

/// Refuses more slots than an operand can number.
pub(super) fn limited(count: usize) -> Result<u32> {
    if count > Operand::UNASSIGNED.into() {
        let what = format_args!("a function that spills more than {} registers", Operand::UNASSIGNED);
        return Err(Error::unsupported(Position::NONE, what));
    }
    Ok(count as u32)
}

impl Slots {
    /// Returns where they end. A slot that has a number already is one of an edge's own, which come after the rest.
    pub fn assign<I: Isa>(
        &mut self,
        edits: &mut [Edit],
        func: &Function<I>,
        file: &RegisterFile,
        live: &Liveness,
        sets: &mut Sets,
    ) -> Result<u32> {
        slot_operands(edits).for_each(|slot| _ = sets.column(live, slot.payload));
        self.areas.clear();
        refill(&mut self.area_of, sets.sets.len(), None);
        for edit in edits.chunks_mut(1) {
            let is_renaming = edit[0].def.kind() == edit[0].source.kind();
            let weight = if is_renaming { 0.0 } else { func.blocks[edit[0].block].weight() };
            slot_operands(edit).for_each(|slot| self.cover(sets, live, slot.payload, weight));
        }
        self.share_runs(!func.returns_twice);
        let shared = self.number_runs(func.slots[file.bank.index()] as usize, file.near_slots as usize);
        let mut count = shared;
        for slot in slot_operands(edits) {
            let column = sets.column(live, slot.payload);
            let (set, offset) = sets.position(column);
            let number = match self.area_of[set as usize].map(|area| &self.areas[area as usize]) {
                Some(area) if slot.unit == Operand::UNASSIGNED => {
                    self.runs[area.run].first_slot + offset - area.offsets.start
                }
                _ => shared + usize::from(slot.unit),
            };
            (slot.unit, count) = (number as u16, count.max(number + 1));
        }
        limited(count)
    }

    fn cover(&mut self, sets: &mut Sets, live: &Liveness, value: u32, weight: f32) {
        let column = sets.column(live, value);
        let ((set, offset), segments) = (sets.position(column), &sets.columns[column as usize].segments);
        let points = segments[0].start..segments[segments.len() - 1].end;
        let area = *self.area_of[set as usize].get_or_insert_with(|| {
            self.areas.push(Area { offsets: offset..offset + 1, points: points.clone(), accesses: 0.0, run: 0 });
            self.areas.len() as u32 - 1
        });
        let area = &mut self.areas[area as usize];
        area.offsets = area.offsets.start.min(offset)..area.offsets.end.max(offset + 1);
        area.points = area.points.start.min(points.start)..area.points.end.max(points.end);
        area.accesses += weight;
    }

    fn share_runs(&mut self, reuses: bool) {
        let mut order: Vec<&mut Area> = self.areas.iter_mut().collect();
        order.sort_by_key(|area| area.points.start);
        self.placed.iter_mut().for_each(BinaryHeap::clear);
        self.runs.clear();
        for area in order {
            let width = area.offsets.len();
            self.placed.resize_with(self.placed.len().max(width + 1), BinaryHeap::new);
            let placed = &mut self.placed[width];
            if let Some(&Reverse((_, run))) = placed.peek().filter(|first| reuses && first.0.0 <= area.points.start) {
                placed.pop();
                area.run = run;
            } else {
                area.run = self.runs.len();
                self.runs.push(Run { width, accesses: 0.0, first_slot: 0 });
            }
            self.runs[area.run].accesses += area.accesses;
            placed.push(Reverse((area.points.end, area.run)));
        }
    }

    /// Returns where they end.
    fn number_runs(&mut self, first: usize, near_slots: usize) -> usize {
        let mut order: Vec<&mut Run> = self.runs.iter_mut().collect();
        if first < near_slots {
            order.sort_by_key(|run| Reverse((run.accesses / run.width as f32).to_bits()));
        }
        order.into_iter().fold(first, |next, run| {
            run.first_slot = next;
            next + run.width
        })
    }
}
