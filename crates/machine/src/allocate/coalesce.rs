//! Builds the merge sets: first what instructions demand, then what saves a copy, the most frequent first.
//!
//! A value that cannot join a tuple's set is left out, and the set keeps its unit free for the copy of it.

use std::cmp::Reverse;
use std::ops::Range;

use smallvec::SmallVec;

use super::RegisterFile;
use super::placement::{Operands, Tuple};
use super::sets::{ColumnId, Sets};
use crate::liveness::{Cursor, Liveness, Point, Site};
use crate::{Block, Function, Isa, Operand, OperandFlags};

/// Sets at least this wide are worth keeping in place while their values are updated one by one.
const ACCUMULATOR_WIDTH: usize = 4;

/// After so many points, a load is taken to have arrived.
const LONGEST_FLIGHT: Point = 128;

/// The most slots that one access moves.
pub(super) const WIDEST_ACCESS: usize = 4;

/// An operand that is fixed to a unit.
pub(super) struct Pin {
    pub column: Option<ColumnId>,
    pub unit: u16,
    pub point: Point,
}

#[derive(Clone, Copy)]
enum Affinity {
    Arguments(Block),
    Copy(Site),
    /// A use of several units.
    Tuple(Tuple, Cursor),
}

#[derive(Default)]
pub(super) struct Coalescer {
    pub sets: Sets,
    pub pins: Vec<Pin>,
    /// The tuples that may need copies, by their first operand, with the column that is kept for it.
    pub gathered: Vec<(u32, ColumnId)>,
    affinities: Vec<(Reverse<u32>, Affinity)>,
    operands: Operands,
    has_accumulators: bool,
    /// The columns of results that nothing reads, and until when they may be in flight.
    unread: Vec<(ColumnId, Range<Point>)>,
}

impl Coalescer {
    pub fn run<I: Isa>(&mut self, func: &Function<I>, file: &RegisterFile, live: &Liveness) {
        self.sets.reset(live, func.registers.len(), func.blocks.keys());
        self.pins.clear();
        self.gathered.clear();
        self.has_accumulators = false;
        let mut affinities = std::mem::take(&mut self.affinities);
        let edges = func.blocks.iter().filter(|(_, data)| !data.args.is_empty());
        affinities.extend(edges.map(|(block, data)| (Reverse(data.weight().to_bits()), Affinity::Arguments(block))));
        let mut pass = Pass { func, file, live, out: self };
        for &site in &live.sites {
            pass.constrain(site, |affinity| {
                affinities.push((Reverse(func.blocks[site.block].weight().to_bits()), affinity))
            });
        }
        affinities.sort_by_key(|affinity| affinity.0);
        affinities.drain(..).for_each(|(_, affinity)| pass.satisfy(affinity));
        if pass.out.has_accumulators {
            pass.update_in_place();
        }
        func.blocks.keys().for_each(|block| pass.make_room_to_hoist(block));
        while let Some((column, points)) = self.unread.pop() {
            self.sets.reserve_all(column, points);
        }
        self.affinities = affinities;
    }
}

/// More would cost the other way more than the jump that they save.
const MAX_HOISTED_CONSTANTS: usize = 12;

/// The branch above which the copies of an otherwise empty block are better placed.
pub(super) fn hoisting_target<I: Isa>(func: &Function<I>, block: Block) -> Option<Block> {
    let data = &func.blocks[block];
    let ([pred], []) = (&data.preds[..], &data.insts[..]) else { return None };
    let branch = &func.blocks[*pred];
    let is_plain = branch.succs.len() == 2 && branch.insts.last().is_some_and(|inst| inst.defs == 0);
    let constants = || data.args.iter().filter(|arg| arg.kind() == crate::OperandKind::Immediate).count();
    (is_plain && branch.loop_depth <= data.loop_depth && constants() <= MAX_HOISTED_CONSTANTS).then_some(*pred)
}

struct Pass<'a, I: Isa> {
    func: &'a Function<I>,
    file: &'a RegisterFile,
    live: &'a Liveness,
    out: &'a mut Coalescer,
}

impl<'a, I: Isa> Pass<'a, I> {
    fn members(&self, tuple: Tuple) -> &'a [Operand] {
        &self.func.operands[tuple.range()]
    }

    /// `None` for anything but a register of this bank.
    fn column(&mut self, operand: Operand) -> Option<ColumnId> {
        operand.is_register_of(self.file.bank).then(|| self.out.sets.column(self.live, operand.payload))
    }

    fn constrain(&mut self, site: Site, mut affinity: impl FnMut(Affinity)) {
        let inst = &self.func.blocks[site.block].insts[site.index as usize];
        let (bank, sources) = (self.file.bank, self.func.uses(inst));
        if inst.opcode == I::COPY && sources.iter().any(|source| source.is_register_of(bank)) {
            affinity(Affinity::Copy(site));
        }
        if (site.flags - OperandFlags::FIXED).is_empty() {
            for (operands, point) in [(self.func.defs(inst), site.at.point), (sources, site.at.before)] {
                for &operand in
                    operands.iter().filter(|operand| operand.takes_unit_of(bank) && !operand.flags.is_empty())
                {
                    let column = self.column(operand);
                    self.out.pins.push(Pin { column, unit: operand.unit, point });
                }
            }
            return;
        }
        let mut operands = std::mem::take(&mut self.out.operands);
        operands.read(&self.func.operands, inst, bank);
        for &def in operands.defs.iter().filter(|def| def.len > 1 || !def.flags.is_empty() || def.partner.is_some()) {
            let first = self.define(def);
            // A load of memory that nothing writes does not say so, but no plain arithmetic has so many results.
            if def.len > 2 || def.len > 1 && inst.memory.reads != 0 {
                self.note_unread(def, first, site.at.point);
            }
            let partner = def.partner.map(|partner| &mut operands.uses[usize::from(partner)]);
            match partner {
                Some(partner) if partner.is_tied() || self.dies(*partner, site.at) => {
                    self.gather(*partner, first, site.at);
                    self.out.has_accumulators |= usize::from(def.len) >= ACCUMULATOR_WIDTH;
                }
                _ => {
                    partner.into_iter().for_each(|partner| partner.partner = None);
                    if def.flags.contains(OperandFlags::EARLY) {
                        (first..first + u32::from(def.len)).for_each(|id| self.out.sets.reserve(id, site.at.before));
                    }
                }
            }
            self.pin(def, site.at.point);
        }
        for &tuple in &operands.uses {
            self.pin(tuple, site.at.before);
            if tuple.len > 1 && tuple.partner.is_none() && !tuple.is_fixed() {
                affinity(Affinity::Tuple(tuple, site.at));
            }
        }
        self.out.operands = operands;
    }

    fn new_set(&mut self, tuple: Tuple) -> ColumnId {
        self.out.sets.new_set(tuple.len.into(), self.file.alignment_of(tuple))
    }

    fn define(&mut self, def: Tuple) -> ColumnId {
        let first = self.new_set(def);
        for (column, member) in (first..).zip(self.members(def)) {
            self.out.sets.adopt(self.live, column, member.payload);
        }
        first
    }

    /// To write the unit of a result that nothing reads is to wait for its load, so the plan leaves that unit alone
    /// until another result of the load has been read.
    fn note_unread(&mut self, def: Tuple, first: ColumnId, point: Point) {
        let (members, live) = (self.members(def), self.live);
        let read = members.iter().filter(|member| !live.is_dead(member.payload));
        let Some(end) = read.map(|member| live.first_segment(member.payload).end).min() else { return };
        let end = end.min(point + LONGEST_FLIGHT);
        let unread = (first..).zip(members).filter(|(_, member)| live.is_dead(member.payload) && point + 1 < end);
        self.out.unread.extend(unread.map(|(column, _)| (column, point + 1..end)));
    }

    fn dies(&mut self, tuple: Tuple, at: Cursor) -> bool {
        let members = self.members(tuple);
        !members.iter().any(|&member| self.column(member).is_some_and(|id| self.out.sets.is_live_at(id, at.point)))
    }

    fn pin(&mut self, tuple: Tuple, point: Point) {
        if tuple.is_fixed() {
            for (unit, &member) in (tuple.base..).zip(self.members(tuple)) {
                let column = self.column(member);
                self.out.pins.push(Pin { column, unit, point });
            }
        }
    }

    fn satisfy(&mut self, affinity: Affinity) {
        let func = self.func;
        match affinity {
            Affinity::Arguments(block) => {
                self.merge_pairs(&func.blocks[func.blocks[block].succs[0]].params, &func.blocks[block].args);
            }
            Affinity::Copy(site) => {
                let inst = &func.blocks[site.block].insts[site.index as usize];
                self.merge_pairs(func.defs(inst), func.uses(inst));
                if self.live.has_tuples {
                    self.line_up(func.defs(inst), func.uses(inst));
                }
            }
            Affinity::Tuple(tuple, _) if self.is_in_row(tuple) => {}
            Affinity::Tuple(tuple, at) => {
                let first = self.new_set(tuple);
                self.gather(tuple, first, at);
            }
        }
    }

    fn merge_pairs(&mut self, defs: &[Operand], sources: &[Operand]) {
        for (&def, &source) in defs.iter().zip(sources) {
            if source.is_register_of(self.file.bank)
                && let (Some(def), Some(source)) = (self.column(def), self.column(source))
            {
                self.out.sets.merge(def, source);
            }
        }
    }

    /// Puts side by side the short-lived values that go to neighbouring slots, so that one access moves several.
    fn line_up(&mut self, slots: &[Operand], sources: &[Operand]) {
        let (bank, sets) = (self.file.bank, &mut self.out.sets);
        let mut start = 0;
        while start < slots.len() {
            let continues = |&index: &usize| {
                slots[index].is_slot_of(bank)
                    && usize::from(slots[index].unit) + start == usize::from(slots[start].unit) + index
                    && sources[index].is_register_of(bank)
                    && !sources[start..index].contains(&sources[index])
                    && sets.existing_column(sources[index].payload).is_none()
            };
            let len = (start..slots.len()).take(WIDEST_ACCESS).take_while(continues).count();
            if len > 1 {
                let columns = sets.new_set(len, (self.file.alignment)(len))..;
                columns
                    .zip(&sources[start..][..len])
                    .for_each(|(id, source)| sets.adopt(self.live, id, source.payload));
            }
            start += len.max(1);
        }
    }

    /// Whether the members are side by side in one set already, and aligned.
    fn is_in_row(&mut self, tuple: Tuple) -> bool {
        let members = self.members(tuple);
        let sets = &mut self.out.sets;
        let mut position = |member: &Operand| {
            member.vreg().and_then(|_| sets.existing_column(member.payload)).map(|column| sets.position(column))
        };
        let Some((set, offset)) = position(&members[0]) else { return false };
        let in_row = members.iter().enumerate().skip(1).all(|(i, member)| position(member) == Some((set, offset + i)));
        let (set, alignment) = (self.out.sets.sets[set as usize], self.file.alignment_of(tuple));
        in_row && usize::from(set.alignment) >= alignment && (usize::from(set.phase) + offset) & (alignment - 1) == 0
    }

    /// Merges the members of a use into the columns from `first` on, as far as they allow.
    fn gather(&mut self, tuple: Tuple, first: ColumnId, at: Cursor) {
        let columns: SmallVec<[_; 16]> = self.members(tuple).iter().map(|&member| self.column(member)).collect();
        let mut is_whole = true;
        for (index, (place, column)) in (first..).zip(&columns).enumerate() {
            let Some(column) = *column else {
                is_whole = false;
                continue;
            };
            let is_merged = self.out.sets.find(place) == self.out.sets.find(column);
            if !(is_merged || self.leaves_room(&columns, index, at) && self.out.sets.merge(place, column)) {
                self.out.sets.reserve(place, at.before);
                is_whole = false;
            }
        }
        if !is_whole {
            self.out.gathered.push((tuple.first, first));
        }
    }

    /// Whether the neighbours of one member, in its set, stay out of the way of the other members.
    fn leaves_room(&mut self, columns: &[Option<ColumnId>], index: usize, at: Cursor) -> bool {
        let sets = &mut self.out.sets;
        let Some((set, offset)) = columns[index].map(|column| sets.find(column)).map(|id| sets.position(id)) else {
            return true;
        };
        let reach = index.min(offset);
        (offset - reach..sets.row(set).len()).zip(&columns[index - reach..]).all(|(place, member)| {
            let neighbour = sets.row(set)[place];
            member.is_none_or(|member| sets.find(member) == neighbour || !sets.is_live_at(neighbour, at.before))
        })
    }

    /// Merges two accumulators of one shape where the values of one are computed from those of the other. The holes
    /// that the first leaves are then sure to be filled, which placing the two apart would leave to luck.
    fn update_in_place(&mut self) {
        let (func, bank, sets) = (self.func, self.file.bank, &mut self.out.sets);
        let shape = |sets: &mut Sets, operand: &Operand| {
            let column = operand.is_register_of(bank).then(|| sets.existing_column(operand.payload))??;
            let (set, offset) = sets.position(column);
            (sets.row(set).len() >= ACCUMULATOR_WIDTH).then(|| (column, (sets.row(set).len(), offset)))
        };
        for inst in func.insts().filter(|inst| matches!(inst.defs, 1 | 2)) {
            let Some((def, wanted)) = shape(sets, &func.defs(inst)[0]) else { continue };
            _ = func.uses(inst).iter().any(|operand| {
                shape(sets, operand).is_some_and(|(source, shape)| shape == wanted && sets.merge(def, source))
            });
        }
    }

    /// Keeps the units of the parameters that an empty block has to set free above the branch that leads to it.
    fn make_room_to_hoist(&mut self, block: Block) {
        let data = &self.func.blocks[block];
        let Some(pred) = hoisting_target(self.func, block).filter(|_| !data.args.is_empty()) else { return };
        for (&param, arg) in self.func.blocks[data.succs[0]].params.iter().zip(&data.args) {
            if arg.kind() != crate::OperandKind::Undefined
                && let Some(column) = self.column(param)
            {
                self.out.sets.reserve(column, self.live.points(pred).end - 2);
            }
        }
    }
}
