//! Walks the blocks in order and fills in the unit of every operand.
//!
//! Needs: room for `Placement::pack` at every instruction.
//! A value with a home is defined there, and whatever is in its way moves aside. Any other takes a gap in the plan.
//! Values that were moved go home again before a branch and at a join.

mod edges;
mod repair;

use std::ops::Range;

use cranelift_entity::EntityRef;
use planish_ir::Result;

use self::edges::Claim;
use super::copies::{self, Copies};
use super::placement::Placement;
use super::plan::Plan;
use super::{Allocator, RegisterFile};
use crate::liveness::{Cursor, Liveness, Point};
use crate::{Block, Function, Inst, Isa, Operand, OperandFlags, UnitSet, refill, tuples};

const UNASSIGNED: u16 = Operand::UNASSIGNED;

#[derive(Default)]
pub(super) struct Assigner {
    /// Where each live value is.
    unit_of: Vec<u16>,
    /// By unit: the value that was last put there.
    contents: Vec<u32>,
    /// Where each of `Liveness::live_ins` is when its block starts.
    entry_units: Vec<u16>,
    /// By block: whether those, and the units of its parameters, are chosen.
    is_decided: Vec<bool>,
    /// By block: whether it has taken the copies of one of its edges.
    has_hoisted: Vec<bool>,
    /// Values, and the units that they are about to move to.
    moves: Vec<(u32, u16)>,
    claims: Vec<Claim>,
}

struct Walk<'a, I: Isa> {
    func: &'a mut Function<I>,
    file: &'a RegisterFile,
    live: &'a mut Liveness,
    plan: &'a Plan,
    placement: &'a mut Placement,
    copies: &'a mut Copies,
    state: &'a mut Assigner,
    /// Whether to keep the pairs of copies that only rename a value, for the checker.
    keeps_idle: bool,
    /// The units of the live values.
    occupied: UnitSet,
    /// The units whose `contents` are still there, so that a value need not be copied to one again.
    known: UnitSet,
    used: UnitSet,
    /// Whether any value may be away from its home.
    is_displaced: bool,
}

impl Allocator {
    /// Returns the units used.
    pub(super) fn assign<I: Isa>(
        &mut self,
        func: &mut Function<I>,
        file: &RegisterFile,
        keeps_idle: bool,
    ) -> Result<UnitSet> {
        let Allocator { live, plan, placement, copies, assigner: state, .. } = self;
        refill(&mut state.unit_of, func.registers.len(), UNASSIGNED);
        refill(&mut state.contents, UnitSet::CAPACITY, 0);
        refill(&mut state.entry_units, live.live_ins.len(), UNASSIGNED);
        refill(&mut state.is_decided, func.blocks.len(), false);
        refill(&mut state.has_hoisted, func.blocks.len(), false);
        state.moves.clear();
        let ([occupied, known, used], is_displaced) = ([UnitSet::EMPTY; 3], false);
        let mut walk =
            Walk { func, file, live, plan, placement, copies, state, keeps_idle, occupied, known, used, is_displaced };
        walk.func.blocks.keys().try_for_each(|block| walk.block(block))?;
        let used = walk.used;
        func.blocks.keys().for_each(|block| func.retain_params(block, |param| !param.is_register_of(file.bank)));
        Ok(used)
    }
}

impl<I: Isa> Walk<'_, I> {
    fn block(&mut self, block: Block) -> Result<()> {
        let mut at = self.enter(block);
        let data = &self.func.blocks[block];
        let (len, branches, mut has_copies) = (data.insts.len(), data.succs.len() > 1, false);
        for index in 0..len {
            let inst = self.func.blocks[block].insts[index];
            let clobbers = self.live.advance(&mut at);
            if branches && index + 1 == len && self.is_displaced {
                self.go_home(index, at);
            }
            let in_place = if clobbers.is_none() { self.assign_in_place(&inst, at) } else { None };
            if in_place.or_else(|| self.assign_fixed(&inst, index, at, clobbers)).is_none() {
                self.repair(&inst, index, at, clobbers)?;
            }
            if inst.opcode == I::COPY {
                self.blank_dead_pairs(&inst);
                has_copies = true;
            }
        }
        self.leave(block);
        self.copies.insert(self.func, block);
        if has_copies && !self.keeps_idle {
            copies::remove_idle(self.func, block, self.file.bank);
        }
        Ok(())
    }

    /// The common case: the uses are in order where they are, and the definitions find their units free.
    #[inline]
    fn assign_in_place(&mut self, inst: &Inst<I>, at: Cursor) -> Option<()> {
        const HARD: OperandFlags = OperandFlags::TIED.union(OperandFlags::EARLY).union(OperandFlags::FIXED);
        let (bank, mut occupied, mut previous) = (self.file.bank, self.occupied, UNASSIGNED);
        let mut flags = OperandFlags::empty();
        for operand in &mut self.func.operands[inst.use_range()] {
            if operand.takes_unit_of(bank) {
                let unit = self.state.unit_of[operand.vreg()?.index()];
                let wanted = if operand.is_joined() { previous + 1 } else { operand.unit };
                if wanted != UNASSIGNED && wanted != unit {
                    return None;
                }
                if !self.live.survives(operand.payload, at) {
                    occupied.remove(unit);
                }
                (operand.unit, previous, flags) = (unit, unit, flags | operand.flags);
            }
        }
        if flags.contains(OperandFlags::JOINED) && !self.is_aligned(inst.use_range()) {
            return None;
        }
        let mut has_defs = false;
        for index in inst.def_range() {
            let def = self.func.operands[index];
            if !def.is_register_of(bank) {
                continue;
            }
            let unit = match self.plan.home(def.payload) {
                _ if def.flags.intersects(HARD) => return None,
                Some(home) if !occupied.contains(home) => home,
                None if inst.defs == 1 => {
                    self.pick(self.file.all() - occupied, self.live.first_segment(def.payload))?
                }
                _ => return None,
            };
            occupied.insert(unit);
            (self.func.operands[index].unit, has_defs) = (unit, true);
        }
        self.occupied = occupied;
        if has_defs {
            self.define(inst.def_range());
        }
        Some(())
    }

    /// The next most common: a call or the like, whose operands are fixed single units that no lasting value has.
    fn assign_fixed(&mut self, inst: &Inst<I>, index: usize, at: Cursor, clobbers: Option<UnitSet>) -> Option<()> {
        let (bank, mut lasting, mut lost) = (self.file.bank, self.occupied, clobbers.unwrap_or_default());
        let (mut read, mut written) = (UnitSet::EMPTY, UnitSet::EMPTY);
        for operand in self.func.uses(inst).iter().filter(|operand| operand.takes_unit_of(bank)) {
            let unit = self.state.unit_of[operand.vreg()?.index()];
            match operand.flags {
                OperandFlags::FIXED if operand.unit != unit => written.insert(operand.unit),
                OperandFlags::FIXED => {}
                flags if flags.is_empty() => read.insert(unit),
                _ => return None,
            }
            if !self.live.survives(operand.payload, at) {
                lasting.remove(unit);
            }
        }
        for def in self.func.defs(inst).iter().filter(|def| def.takes_unit_of(bank)) {
            lost.insert((def.flags == OperandFlags::FIXED).then_some(def.unit)?);
        }
        if !((lasting & (lost | written)) | (read & written)).is_empty() {
            return None;
        }
        for position in inst.use_range() {
            let operand = self.func.operands[position];
            if operand.is_register_of(bank) && operand.flags.is_empty() {
                self.func.operands[position].unit = self.state.unit_of[operand.index()];
            } else if operand.is_register_of(bank) && !self.holds(operand.unit, operand.payload) {
                self.copy(operand.payload, operand.unit);
                self.state.contents[usize::from(operand.unit)] = operand.payload;
            }
        }
        self.copies.close(index);
        self.occupied = lasting;
        self.known = if clobbers.is_some() { lasting } else { self.known | written };
        self.define(inst.def_range());
        Some(())
    }

    fn is_aligned(&self, operands: Range<usize>) -> bool {
        let is_ours = |tuple: &&[Operand]| tuple.len() > 1 && tuple[0].is_register_of(self.file.bank);
        let mut ours = tuples(&self.func.operands[operands]).filter(is_ours);
        ours.all(|tuple| usize::from(tuple[0].unit) & ((self.file.alignment)(tuple.len()) - 1) == 0)
    }

    /// Starts the lives of definitions that have their units.
    #[inline]
    fn define(&mut self, defs: Range<usize>) {
        for index in defs {
            let def = self.func.operands[index];
            if def.is_register_of(self.file.bank) {
                self.live.define(def.payload);
                self.put(def.payload, def.unit);
                if self.live.is_dead(def.payload) {
                    self.occupied.remove(def.unit);
                }
            }
        }
    }

    #[inline]
    fn put(&mut self, value: u32, unit: u16) {
        self.state.unit_of[value as usize] = unit;
        self.state.contents[usize::from(unit)] = value;
        self.occupied.insert(unit);
        self.known.insert(unit);
        self.used.insert(unit);
        self.is_displaced |= self.plan.home(value).is_some_and(|home| home != unit);
    }

    /// One of the free units for a value with no home: one that the plan leaves alone, or failing that, for longest.
    #[inline]
    fn pick(&self, free: UnitSet, mut range: Range<Point>) -> Option<u16> {
        let gaps = free - self.plan.timeline.taken(range.clone());
        if let Some(unit) = (gaps & self.plan.cheap).first().or_else(|| (gaps & self.file.last_resort).first()) {
            return Some(unit);
        }
        let free = Some(free & self.plan.cheap).filter(|cheap| !cheap.is_empty()).unwrap_or(free);
        while range.len() > 1 {
            range.end = range.start.midpoint(range.end);
            if let Some(unit) = (free - self.plan.timeline.taken(range.clone())).first() {
                return Some(unit);
            }
        }
        free.first()
    }

    /// Adds a pair that copies a live value to a unit.
    fn copy(&mut self, value: u32, unit: u16) {
        let register = self.file.register(value);
        self.copies.add(register.at(unit), register.at(self.state.unit_of[value as usize]));
        self.used.insert(unit);
    }

    /// Carries out `moves`, all at once.
    fn relocate(&mut self) {
        let mut moves = std::mem::take(&mut self.state.moves);
        moves.iter().for_each(|&(value, _)| self.occupied.remove(self.state.unit_of[value as usize]));
        moves.drain(..).for_each(|(value, unit)| self.put(value, unit));
        self.state.moves = moves;
    }

    /// A constant that is built again at its uses leaves such a pair behind.
    fn blank_dead_pairs(&mut self, copy: &Inst<I>) {
        for (def, source) in copy.def_range().zip(copy.use_range()) {
            let def = self.func.operands[def];
            if def.is_register_of(self.file.bank) && def.flags.is_empty() && self.live.is_dead(def.payload) {
                self.func.operands[source] = Operand::undefined(self.file.bank).at(def.unit);
            }
        }
    }
}
