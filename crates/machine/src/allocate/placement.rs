//! The units of one instruction's operands, and the rules that they must obey.
//!
//! `Placement::pack` finds units from the shapes of the operands alone. The spiller leaves room for that packing, and
//! assignment falls back on it, which is why assignment cannot fail.

use std::cmp::Reverse;
use std::ops::Range;

use super::RegisterFile;
use crate::{Bank, Inst, Isa, Operand, OperandFlags, UnitSet};

#[derive(Clone, Copy)]
pub(super) struct Tuple {
    /// Index into `Function::operands`.
    pub first: u32,
    pub len: u16,
    /// Its first unit, once it is placed or if it is fixed.
    pub base: u16,
    pub flags: OperandFlags,
    /// For a definition, the use that it is tied to or may reuse; for such a use, the definition.
    pub partner: Option<u16>,
}

impl Tuple {
    pub fn range(self) -> Range<usize> {
        self.first as usize..self.first as usize + usize::from(self.len)
    }

    pub fn units_at(self, base: u16) -> UnitSet {
        UnitSet::range(base..base + self.len)
    }

    pub fn is_placed(self) -> bool {
        self.base != Operand::UNASSIGNED
    }

    pub fn is_fixed(self) -> bool {
        self.flags.contains(OperandFlags::FIXED)
    }

    pub fn is_tied(self) -> bool {
        self.flags.contains(OperandFlags::TIED)
    }

    pub fn is_early(self) -> bool {
        self.flags.contains(OperandFlags::EARLY)
    }
}

/// The tuples of one bank in an instruction.
#[derive(Default)]
pub(super) struct Operands {
    pub defs: Vec<Tuple>,
    pub uses: Vec<Tuple>,
}

impl Operands {
    pub fn read<I: Isa>(&mut self, operands: &[Operand], inst: &Inst<I>, bank: Bank) {
        let flags = read_tuples(&mut self.defs, operands, inst.def_range(), bank)
            | read_tuples(&mut self.uses, operands, inst.use_range(), bank);
        if flags.contains(OperandFlags::TIED) {
            let defs = self.defs.iter_mut().enumerate().filter(|def| def.1.is_tied());
            for (def, used) in defs.zip(self.uses.iter_mut().enumerate().filter(|used| used.1.is_tied())) {
                (def.1.partner, used.1.partner) = (Some(used.0 as u16), Some(def.0 as u16));
                if def.1.is_fixed() || used.1.is_fixed() {
                    let base = def.1.base.min(used.1.base);
                    for tuple in [def.1, used.1] {
                        (tuple.base, tuple.flags) = (base, tuple.flags | OperandFlags::FIXED);
                    }
                }
            }
        }
        let is_free = |tuple: &Tuple| !tuple.is_fixed() && !tuple.is_tied();
        if flags.contains(OperandFlags::REUSED)
            && let Some(def) = self.defs.first_mut().filter(|def| def.first == inst.first_operand && is_free(def))
            && let Some(used) = (self.uses.iter())
                .position(|used| used.flags.contains(OperandFlags::REUSED) && used.len == def.len && is_free(used))
        {
            (def.partner, self.uses[used].partner) = (Some(used as u16), Some(0));
        }
    }
}

/// Returns all their flags.
#[inline]
fn read_tuples(tuples: &mut Vec<Tuple>, operands: &[Operand], range: Range<usize>, bank: Bank) -> OperandFlags {
    tuples.clear();
    let (mut first, mut all) = (range.start as u32, OperandFlags::empty());
    for members in crate::tuples(&operands[range]) {
        let (Operand { flags, unit, .. }, len) = (members[0], members.len() as u16);
        if members[0].takes_unit_of(bank) {
            let base = if flags.contains(OperandFlags::FIXED) { unit } else { Operand::UNASSIGNED };
            tuples.push(Tuple { first, len, base, flags, partner: None });
            all |= flags;
        }
        first += u32::from(len);
    }
    all
}

pub(super) struct Placement {
    pub operands: Operands,
    pub clobbered: UnitSet,
    /// The units of the uses.
    pub read: UnitSet,
    /// Those that must hold a value, which is in `wanted`.
    pub filled: UnitSet,
    pub wanted: [u32; UnitSet::CAPACITY],
    pub written: UnitSet,
    /// Those that are written before the uses are read.
    pub early: UnitSet,
}

impl Default for Placement {
    fn default() -> Self {
        let [clobbered, read, filled, written, early] = [UnitSet::EMPTY; 5];
        let (operands, wanted) = (Operands::default(), [0; UnitSet::CAPACITY]);
        Placement { operands, clobbered, read, filled, wanted, written, early }
    }
}

impl Placement {
    /// Starts on an instruction, and places what is fixed.
    pub fn begin<I: Isa>(&mut self, operands: &[Operand], inst: &Inst<I>, bank: Bank, clobbered: Option<UnitSet>) {
        self.operands.read(operands, inst, bank);
        self.clobbered = clobbered.unwrap_or_default();
        [self.read, self.filled, self.written, self.early] = [UnitSet::EMPTY; 4];
        for index in 0..self.operands.uses.len() {
            if self.operands.uses[index].is_fixed() {
                self.place_use(operands, index, self.operands.uses[index].base);
            }
        }
        for index in 0..self.operands.defs.len() {
            if self.operands.defs[index].is_fixed() {
                self.place_def(index, self.operands.defs[index].base);
            }
        }
    }

    pub fn place_use(&mut self, operands: &[Operand], index: usize, base: u16) {
        let tuple = &mut self.operands.uses[index];
        tuple.base = base;
        for (unit, member) in (base..).zip(&operands[tuple.range()]) {
            self.read.insert(unit);
            if member.vreg().is_some() {
                self.filled.insert(unit);
                self.wanted[usize::from(unit)] = member.payload;
            }
        }
    }

    pub fn place_def(&mut self, index: usize, base: u16) {
        let tuple = &mut self.operands.defs[index];
        tuple.base = base;
        self.written |= tuple.units_at(base);
        if tuple.is_early() {
            self.early |= tuple.units_at(base);
        }
    }

    /// The units that a definition cannot have, with or without a use that shares them.
    pub fn barred_to_def(&self, def: Tuple, is_paired: bool) -> UnitSet {
        if is_paired || def.is_early() { self.written | self.read } else { self.written }
    }

    /// The units whose contents do not last through the instruction.
    pub fn lost(&self) -> UnitSet {
        self.written | self.clobbered
    }

    /// Places the rest in as few units as it can: the longest tuples first, and definitions over uses.
    pub fn pack(&mut self, operands: &[Operand], file: &RegisterFile) -> Option<()> {
        let lowest = |tuple: Tuple, barred: UnitSet, touched: UnitSet| {
            let free = file.all() - barred;
            file.bases(free & touched, tuple).first().or_else(|| file.bases(free, tuple).first())
        };
        while let Some((index, def)) = longest(&self.operands.defs, |def| def.partner.is_some()) {
            let base = lowest(def, self.barred_to_def(def, true), self.clobbered)?;
            self.place_def(index, base);
            self.place_use(operands, def.partner?.into(), base);
        }
        while let Some((index, tuple)) = longest(&self.operands.uses, |_| true) {
            self.place_use(operands, index, lowest(tuple, self.read | self.early, self.lost())?);
        }
        while let Some((index, def)) = longest(&self.operands.defs, |_| true) {
            self.place_def(index, lowest(def, self.barred_to_def(def, false), self.read | self.clobbered)?);
        }
        Some(())
    }

    /// How many units are left for values that live through the instruction.
    pub fn room(&self, file: &RegisterFile) -> usize {
        (file.all() - self.filled - self.lost()).len()
    }

    /// The unit of a use in which a value outlasts the instruction, so that it needs none of the `room`.
    pub fn surviving_unit(&self, value: u32) -> Option<u16> {
        (self.filled - self.lost()).iter().find(|&unit| self.wanted[usize::from(unit)] == value)
    }

    /// Lists, once each, the values that have such a unit and need it.
    pub fn list_survivors(&self, values: &mut Vec<u32>, survives: impl Fn(u32) -> bool) {
        values.clear();
        let survivors = (self.filled - self.lost()).iter().map(|unit| self.wanted[usize::from(unit)]);
        values.extend(survivors.filter(|&value| survives(value)));
        values.sort_unstable();
        values.dedup();
    }
}

/// The first of the longest tuples that are yet to be placed.
fn longest(tuples: &[Tuple], filter: impl Fn(Tuple) -> bool) -> Option<(usize, Tuple)> {
    let waiting = tuples.iter().copied().enumerate().filter(|&(_, tuple)| !tuple.is_placed() && filter(tuple));
    waiting.min_by_key(|(_, tuple)| Reverse(tuple.len))
}
