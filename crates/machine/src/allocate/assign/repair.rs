//! Instructions with constraints: chooses units for the operands, then moves values into place and out of the way.

use planish_ir::Result;

use super::{UNASSIGNED, Walk};
use crate::allocate::placement::Tuple;
use crate::liveness::Cursor;
use crate::{Inst, Isa, Operand, UnitSet};

/// What counts against a base, for each unit.
const COPY_COST: usize = 4;
const LATER_COPY_COST: usize = 3;
const OVER_TARGET_COST: usize = 6;

impl<I: Isa> Walk<'_, I> {
    pub(super) fn repair(&mut self, inst: &Inst<I>, index: usize, at: Cursor, clobbers: Option<UnitSet>) -> Result<()> {
        self.placement.begin(&self.func.operands, inst, self.file.bank, clobbers);
        if self.choose(at).and_then(|()| self.make_way(at, false)).is_none() {
            self.placement.begin(&self.func.operands, inst, self.file.bank, clobbers);
            let packed = self.placement.pack(&self.func.operands, self.file);
            packed.and_then(|()| self.make_way(at, true)).ok_or_else(|| self.file.too_small_for(inst))?;
        }
        self.commit(inst, at);
        self.copies.close(index);
        Ok(())
    }

    fn members(&self, tuple: Tuple) -> &[Operand] {
        &self.func.operands[tuple.range()]
    }

    /// The values of a tuple, each with its offset.
    fn values(&self, tuple: Tuple) -> impl Iterator<Item = (u16, u32)> {
        (0..).zip(self.members(tuple)).filter_map(|(offset, member)| member.vreg().map(|_| (offset, member.payload)))
    }

    /// The base at which each value would be in the unit that `unit` gives for it.
    fn common_base(&self, tuple: Tuple, unit: impl Fn(u32) -> Option<u16>) -> Option<u16> {
        let mut bases = self.values(tuple).map(|(offset, value)| unit(value)?.checked_sub(offset));
        let first = bases.next()??;
        bases.all(|base| base == Some(first)).then_some(first)
    }

    fn current_base(&self, tuple: Tuple) -> Option<u16> {
        self.common_base(tuple, |value| Some(self.state.unit_of[value as usize]))
    }

    fn home_base(&self, tuple: Tuple) -> Option<u16> {
        self.common_base(tuple, |value| self.plan.home(value))
    }

    fn allows(&self, tuple: Tuple, base: u16, barred: UnitSet) -> bool {
        usize::from(base) + usize::from(tuple.len) <= UnitSet::CAPACITY
            && usize::from(base) & (self.file.alignment_of(tuple) - 1) == 0
            && (tuple.units_at(base) - (self.file.all() - barred)).is_empty()
    }

    fn dies(&self, tuple: Tuple, at: Cursor) -> bool {
        !self.values(tuple).any(|(_, value)| self.live.survives(value, at))
    }

    /// Places the operands so that few values move. Unlike `Placement::pack`, this may find no way.
    fn choose(&mut self, at: Cursor) -> Option<()> {
        let (defs, uses) = (self.placement.operands.defs.len(), self.placement.operands.uses.len());
        for index in 0..defs {
            let def = self.placement.operands.defs[index];
            let Some(partner) = def.partner.map(usize::from).filter(|_| !def.is_placed()) else { continue };
            let used = self.placement.operands.uses[partner];
            let dies = self.dies(used, at);
            if def.is_tied() || dies && (def.is_early() || self.home_base(def).is_none()) {
                let barred = self.placement.barred_to_def(def, true);
                let allowed = |base: Option<u16>| base.filter(|&base| self.allows(def, base, barred));
                let base = allowed(self.home_base(def)).or_else(|| allowed(self.current_base(used).filter(|_| dies)));
                let base = base.or_else(|| self.cheapest(Some(def), Some(used), barred, at))?;
                self.placement.place_def(index, base);
                self.placement.place_use(&self.func.operands, partner, base);
            }
        }
        for index in 0..uses {
            let tuple = self.placement.operands.uses[index];
            if !tuple.is_placed()
                && let Some(base) = self.current_base(tuple).filter(|&base| self.can_stay(tuple, base))
            {
                self.placement.place_use(&self.func.operands, index, base);
            }
        }
        for index in 0..uses {
            let (tuple, barred) = (self.placement.operands.uses[index], self.placement.read | self.placement.early);
            if !tuple.is_placed() {
                let kept = Some(self.members(tuple)[0].unit).filter(|&base| base != UNASSIGNED);
                let planned =
                    self.home_base(tuple).into_iter().chain(kept).find(|&base| self.allows(tuple, base, barred));
                let base = planned.or_else(|| self.cheapest(None, Some(tuple), barred, at))?;
                self.placement.place_use(&self.func.operands, index, base);
            }
        }
        for has_home in [true, false] {
            for index in 0..defs {
                let def = self.placement.operands.defs[index];
                if !def.is_placed() && self.home_base(def).is_some() == has_home {
                    let base = self.base_for_def(def, at)?;
                    self.placement.place_def(index, base);
                }
            }
        }
        Some(())
    }

    /// Uses may overlap where they read the same values.
    fn can_stay(&self, tuple: Tuple, base: u16) -> bool {
        let placement = &self.placement;
        let agrees = |(offset, value): (u16, u32)| {
            !placement.filled.contains(base + offset) || placement.wanted[usize::from(base + offset)] == value
        };
        self.allows(tuple, base, placement.early)
            && ((tuple.units_at(base) & placement.filled).is_empty() || self.values(tuple).all(agrees))
    }

    /// The units of the values that are live after the instruction too.
    fn lasting(&self, at: Cursor) -> UnitSet {
        let mut lasting = self.occupied;
        for (_, value) in self.placement.operands.uses.iter().flat_map(|&tuple| self.values(tuple)) {
            if !self.live.survives(value, at) {
                lasting.remove(self.state.unit_of[value as usize]);
            }
        }
        lasting
    }

    fn base_for_def(&self, def: Tuple, at: Cursor) -> Option<u16> {
        let barred = self.placement.barred_to_def(def, false);
        let home = self.home_base(def).filter(|&base| self.allows(def, base, barred));
        let gap = || {
            let range = self.live.first_segment(self.members(def)[0].payload);
            (def.len == 1).then(|| self.pick(self.file.all() - barred - self.lasting(at), range))?
        };
        home.or_else(gap).or_else(|| self.cheapest(Some(def), None, barred, at))
    }

    /// Tries every base for a definition, a use, or the two in the same units.
    fn cheapest(&self, def: Option<Tuple>, used: Option<Tuple>, barred: UnitSet, at: Cursor) -> Option<u16> {
        let (tuple, lasting) = (def.or(used)?, self.lasting(at));
        let end = def.into_iter().flat_map(|def| self.values(def)).map(|(_, v)| self.live.first_segment(v).end).max();
        let planned = end.map_or(UnitSet::EMPTY, |end| self.plan.timeline.taken(at.point..end));
        let unit_cost = |unit: u16, source: Option<&Operand>| {
            let source = source.filter(|source| source.vreg().is_some());
            let is_there = source.is_some_and(|source| self.holds(unit, source.payload));
            let evicts = lasting.contains(unit) && (def.is_some() || source.is_some() && !is_there);
            COPY_COST * (usize::from(evicts) + usize::from(source.is_some() && !is_there))
                + LATER_COPY_COST * usize::from(planned.contains(unit))
                + OVER_TARGET_COST * usize::from(!self.plan.cheap.contains(unit) && !self.used.contains(unit))
        };
        let sources = used.map_or(&[][..], |used| self.members(used));
        let cost =
            |&base: &u16| -> usize { (0..tuple.len).map(|i| unit_cost(base + i, sources.get(usize::from(i)))).sum() };
        self.file.bases(self.file.all() - barred, tuple).iter().min_by_key(cost)
    }

    pub(super) fn holds(&self, unit: u16, value: u32) -> bool {
        self.known.contains(unit) && self.state.contents[usize::from(unit)] == value
    }

    /// Finds, in `moves`, new units for the lasting values that the placement would destroy.
    /// With `is_tight`, a value that is copied for a use stays in that copy, which frees its old unit.
    fn make_way(&mut self, at: Cursor, is_tight: bool) -> Option<()> {
        self.state.moves.clear();
        let (placement, lasting) = (&self.placement, self.lasting(at));
        let (lost, mut staying) = (placement.lost(), lasting);
        let touched = if is_tight { lasting } else { lasting & (placement.filled | lost) };
        for unit in touched.iter() {
            let value = self.state.contents[usize::from(unit)];
            let is_read = placement.filled.contains(unit);
            let is_destroyed = lost.contains(unit) || is_read && placement.wanted[usize::from(unit)] != value;
            if is_destroyed || !is_read && placement.surviving_unit(value).is_some() {
                self.state.moves.push((value, placement.surviving_unit(value).unwrap_or(UNASSIGNED)));
                staying.remove(unit);
            }
        }
        let mut free = self.file.all() - placement.filled - lost - staying;
        for index in 0..self.state.moves.len() {
            if let (value, UNASSIGNED) = self.state.moves[index] {
                let home = self.plan.home(value).filter(|&home| free.contains(home));
                let unit = home.or_else(|| self.pick(free, at.before..self.live.end(value)))?;
                self.state.moves[index].1 = unit;
                free.remove(unit);
            }
        }
        Some(())
    }

    fn commit(&mut self, inst: &Inst<I>, at: Cursor) {
        self.occupied = self.lasting(at);
        for unit in self.placement.filled.iter() {
            let value = self.placement.wanted[usize::from(unit)];
            if !self.holds(unit, value) {
                self.copy(value, unit);
                self.state.contents[usize::from(unit)] = value;
            }
        }
        for index in 0..self.state.moves.len() {
            let (value, unit) = self.state.moves[index];
            if !self.placement.filled.contains(unit) {
                self.copy(value, unit);
            }
        }
        self.relocate();
        self.known |= self.placement.filled;
        if !self.placement.clobbered.is_empty() {
            self.known &= self.occupied;
        }
        self.used |= self.placement.read;
        for tuple in self.placement.operands.defs.iter().chain(&self.placement.operands.uses) {
            (tuple.base..).zip(&mut self.func.operands[tuple.range()]).for_each(|(unit, member)| member.unit = unit);
        }
        self.define(inst.def_range());
    }
}
