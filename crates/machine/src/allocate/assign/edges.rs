//! Where values are when a block starts, and the copies that bring them there.

use cranelift_entity::EntityRef;

use super::{UNASSIGNED, Walk};
use crate::allocate::coalesce::hoisting_target;
use crate::liveness::{Cursor, Point};
use crate::{Block, Isa, Operand, OperandKind, UnitSet};

/// A value that needs a unit at some point.
#[derive(Clone, Copy)]
pub(super) struct Claim {
    value: u32,
    home: Option<u16>,
    /// The unit that would save a copy, and afterwards the unit granted.
    unit: u16,
    end: Point,
}

impl<I: Isa> Walk<'_, I> {
    pub(super) fn enter(&mut self, block: Block) -> Cursor {
        if !self.state.is_decided[block.index()] {
            self.decide(block, None);
        }
        let (mut occupied, mut is_displaced, state) = (UnitSet::EMPTY, false, &mut *self.state);
        for (live_in, &unit) in self.live.live_in(block).iter().zip(&state.entry_units[self.live.live_in_range(block)])
        {
            (state.unit_of[live_in.value as usize], state.contents[usize::from(unit)]) = (unit, live_in.value);
            occupied.insert(unit);
            is_displaced |= self.plan.home(live_in.value).is_some_and(|home| home != unit);
        }
        (self.occupied, self.known, self.used, self.is_displaced) =
            (occupied, occupied, self.used | occupied, is_displaced);
        for index in 0..self.func.blocks[block].params.len() {
            let param = self.func.blocks[block].params[index];
            if self.is_live_param(param) {
                self.live.define(param.payload);
                self.put(param.payload, param.unit);
            }
        }
        self.live.enter(block)
    }

    pub(super) fn leave(&mut self, block: Block) {
        if let [succ] = self.func.blocks[block].succs[..] {
            if !self.state.is_decided[succ.index()] {
                self.decide(succ, Some(block));
            }
            return self.cross_edge(block, succ);
        }
        for &succ in &self.func.blocks[block].succs {
            self.state.is_decided[succ.index()] = true;
            let units = &mut self.state.entry_units[self.live.live_in_range(succ)];
            for (live_in, unit) in self.live.live_in(succ).iter().zip(units) {
                *unit = self.state.unit_of[live_in.value as usize];
            }
        }
    }

    fn is_live_param(&self, param: Operand) -> bool {
        param.is_register_of(self.file.bank) && !self.live.is_dead(param.payload)
    }

    fn claim(&self, value: u32, end: Point) -> Claim {
        Claim { value, home: self.plan.home(value), unit: self.state.unit_of[value as usize], end }
    }

    /// Gives each value its home, or else the unit that it asks for, or else any.
    fn grant(&self, claims: &mut [Claim], point: Point) {
        let mut free = self.file.all() - claims.iter().filter_map(|claim| claim.home).collect();
        let mut is_short = false;
        for claim in claims.iter_mut() {
            match claim.home {
                Some(home) => claim.unit = home,
                None if free.contains(claim.unit) => free.remove(claim.unit),
                None => (claim.unit, is_short) = (UNASSIGNED, true),
            }
        }
        for claim in claims.iter_mut().filter(|claim| is_short && claim.unit == UNASSIGNED) {
            claim.unit = self.pick(free, point..claim.end).expect("the spiller leaves a unit for each live value");
            free.remove(claim.unit);
        }
    }

    /// Chooses the units of a block's live-in values and parameters, at the end of its first predecessor.
    fn decide(&mut self, block: Block, pred: Option<Block>) {
        self.state.is_decided[block.index()] = true;
        if self.start_at_home(block).is_some() {
            return;
        }
        let mut claims = std::mem::take(&mut self.state.claims);
        claims.extend(self.live.live_in(block).iter().map(|live_in| self.claim(live_in.value, live_in.end)));
        let params = self.func.blocks[block].params.iter().enumerate();
        for (index, param) in params.filter(|(_, param)| self.is_live_param(**param)) {
            let arg =
                pred.map(|pred| self.func.blocks[pred].args[index]).filter(|arg| arg.is_register_of(param.bank()));
            let unit = arg.map_or(UNASSIGNED, |arg| self.state.unit_of[arg.index()]);
            claims.push(Claim { unit, ..self.claim(param.payload, self.live.first_segment(param.payload).end) });
        }
        self.grant(&mut claims, self.live.points(block).start);
        let mut units = claims.iter().map(|claim| claim.unit);
        self.live.live_in_range(block).zip(&mut units).for_each(|(entry, unit)| self.state.entry_units[entry] = unit);
        for index in 0..self.func.blocks[block].params.len() {
            if self.is_live_param(self.func.blocks[block].params[index]) {
                self.func.blocks[block].params[index].unit = units.next().unwrap_or(UNASSIGNED);
            }
        }
        claims.clear();
        self.state.claims = claims;
    }

    /// The usual choice, if all have homes.
    fn start_at_home(&mut self, block: Block) -> Option<()> {
        for (live_in, unit) in
            self.live.live_in(block).iter().zip(&mut self.state.entry_units[self.live.live_in_range(block)])
        {
            *unit = self.plan.home(live_in.value)?;
        }
        for param in &mut self.func.blocks[block].params {
            if param.is_register_of(self.file.bank) && !self.live.is_dead(param.payload) {
                param.unit = self.plan.home(param.payload)?;
            }
        }
        Some(())
    }

    /// One copy before a branch saves one on each edge that leads from it to a join.
    pub(super) fn go_home(&mut self, index: usize, at: Cursor) {
        let mut claims = std::mem::take(&mut self.state.claims);
        for value in self.occupied.iter().map(|unit| self.state.contents[usize::from(unit)]) {
            let claim = self.claim(value, self.live.end(value));
            claims.push(Claim { home: claim.home.filter(|_| self.live.survives(value, at)), ..claim });
        }
        self.grant(&mut claims, at.before);
        for Claim { value, unit, .. } in claims.drain(..) {
            if unit != self.state.unit_of[value as usize] {
                self.copy(value, unit);
                self.state.moves.push((value, unit));
            }
        }
        self.state.claims = claims;
        self.relocate();
        self.copies.close(index);
    }

    fn cross_edge(&mut self, block: Block, succ: Block) {
        let mut written = UnitSet::EMPTY;
        for entry in self.live.live_in_range(succ) {
            let (value, unit) = (self.live.live_ins[entry].value, self.state.entry_units[entry]);
            if unit != self.state.unit_of[value as usize] {
                self.copy(value, unit);
                written.insert(unit);
            }
        }
        let mut idle = Vec::new();
        for (&param, &arg) in self.func.blocks[succ].params.iter().zip(&self.func.blocks[block].args) {
            if !self.is_live_param(param) {
                continue;
            }
            let is_ours = arg.is_register_of(self.file.bank);
            let source = if is_ours { arg.at(self.state.unit_of[arg.index()]) } else { arg };
            if source.kind() == OperandKind::Undefined {
                idle.extend(self.keeps_idle.then(|| (param, Operand::undefined(self.file.bank).at(param.unit))));
            } else if is_ours && source.unit == param.unit {
                idle.extend(self.keeps_idle.then_some((param, source)));
            } else {
                self.copies.add(param, source);
                written.insert(param.unit);
            }
        }
        if !written.is_empty()
            && let Some(pred) = hoisting_target(self.func, block).filter(|&pred| self.is_spare(written, pred, block))
        {
            self.state.has_hoisted[pred.index()] = true;
            self.copies.close(self.func.blocks[pred].insts.len() - 1);
            self.copies.insert(self.func, pred);
        }
        idle.into_iter().for_each(|(param, source)| self.copies.add(param, source));
        self.copies.close(self.func.blocks[block].insts.len());
    }

    /// Whether neither the branch that ends `pred`, nor its other successor, has any use for these units.
    fn is_spare(&self, units: UnitSet, pred: Block, block: Block) -> bool {
        let data = &self.func.blocks[pred];
        let others = data.succs.iter().filter(|&&succ| succ != block);
        let live = others.flat_map(|&other| &self.state.entry_units[self.live.live_in_range(other)]).copied();
        let uses = data.insts.last().into_iter().flat_map(|branch| self.func.uses(branch));
        let read = uses.filter(|operand| operand.is_register_of(self.file.bank)).map(|operand| operand.unit);
        !self.state.has_hoisted[pred.index()]
            && !self.live.ends_with_clobber(pred)
            && !live.chain(read).any(|unit| units.contains(unit))
    }
}
