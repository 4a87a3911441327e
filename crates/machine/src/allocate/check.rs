//! Checks an allocation: replays it, tracking which value each unit and slot holds, and tests every constraint.
//!
//! Needs: the copies that only rename a value still in place. It shares nothing with assignment but the operands.
//! Where paths join, a unit keeps its value only if all agree, so a copy left from an earlier iteration of a loop never
//! passes for the value.

use std::fmt::Display;

use cranelift_entity::EntityRef;
use planish_ir::{Error, Result};

use super::RegisterFile;
use crate::{Clobbers, Function, Inst, Isa, Operand, OperandFlags, UnitSet, tuples};

/// The value in each unit, and then in each slot.
type Contents = Vec<Option<u32>>;

/// By index, as they are before assignment.
pub(super) fn fixed_operands<I: Isa>(func: &Function<I>) -> Vec<(usize, Operand)> {
    func.operands
        .iter()
        .copied()
        .enumerate()
        .filter(|(_, operand)| operand.flags.contains(OperandFlags::FIXED))
        .collect()
}

pub(super) fn check<I: Isa>(
    func: &Function<I>,
    file: &RegisterFile,
    slots: u32,
    fixed: &[(usize, Operand)],
) -> Result<()> {
    let checker = Checker { func, file };
    for inst in func.insts() {
        let from = |index: usize| fixed.partition_point(|operand| operand.0 < index);
        let ours = &fixed[from(inst.operand_range().start)..from(inst.operand_range().end)];
        checker.require(ours.iter().all(|&(i, was)| func.operands[i] == was), inst, "a fixed operand has moved")?;
        checker.constraints(inst)?;
    }
    let mut entries: Vec<Option<Contents>> = vec![None; func.blocks.len()];
    let mut is_stale = vec![false; func.blocks.len()];
    (entries[0], is_stale[0]) = (Some(vec![None; UnitSet::CAPACITY + slots as usize]), true);
    while is_stale.contains(&true) {
        for (block, data) in &func.blocks {
            if !std::mem::take(&mut is_stale[block.index()]) {
                continue;
            }
            let mut contents = entries[block.index()].clone().unwrap_or_default();
            data.insts.iter().try_for_each(|inst| checker.replay(inst, &mut contents))?;
            data.succs.iter().for_each(|succ| is_stale[succ.index()] |= meet(&mut entries[succ.index()], &contents));
        }
    }
    Ok(())
}

/// Returns whether the entry changed.
fn meet(entry: &mut Option<Contents>, arriving: &Contents) -> bool {
    let mut is_changed = entry.is_none();
    for (held, arriving) in entry.get_or_insert_with(|| arriving.clone()).iter_mut().zip(arriving) {
        is_changed |= held.take_if(|held| Some(*held) != *arriving).is_some();
    }
    is_changed
}

struct Checker<'a, I: Isa> {
    func: &'a Function<I>,
    file: &'a RegisterFile,
}

impl<I: Isa> Checker<'_, I> {
    fn require(&self, holds: bool, inst: &Inst<I>, fault: impl Display) -> Result<()> {
        let shown = self.func.display_inst(inst);
        holds.then_some(()).ok_or_else(|| Error::internal(inst.position, format_args!("{fault} in `{shown}`")))
    }

    fn constraints(&self, inst: &Inst<I>) -> Result<()> {
        let ours = |operands| tuples(operands).filter(|tuple| tuple[0].takes_unit_of(self.file.bank));
        let (defs, uses) = (|| ours(self.func.defs(inst)), || ours(self.func.uses(inst)));
        let has = |tuple: &[Operand], flag| tuple[0].flags.contains(flag);
        let units = |tuple: &[Operand]| UnitSet::range(tuple[0].unit..tuple[0].unit.saturating_add(tuple.len() as u16));
        for tuple in defs().chain(uses()) {
            let is_allowed =
                |member: &Operand| member.bank() == self.file.bank && self.file.all().contains(member.unit);
            self.require(tuple.iter().all(is_allowed), inst, "an operand has no unit that it may use")?;
            self.require(tuple.windows(2).all(|pair| pair[0].unit + 1 == pair[1].unit), inst, "a tuple is apart")?;
            let is_aligned = usize::from(tuple[0].unit).is_multiple_of((self.file.alignment)(tuple.len()));
            self.require(is_aligned || has(tuple, OperandFlags::FIXED), inst, "a tuple is misaligned")?;
        }
        let tied = |tuple: &[Operand]| has(tuple, OperandFlags::TIED).then(|| units(tuple));
        self.require(defs().filter_map(tied).eq(uses().filter_map(tied)), inst, "a tie is broken")?;
        let mut written = UnitSet::EMPTY;
        for def in defs() {
            self.require((written & units(def)).is_empty(), inst, "definitions overlap")?;
            let may_share = |used: &[Operand]| {
                let is_first = std::ptr::eq(def.as_ptr(), self.func.defs(inst).as_ptr());
                units(used) == units(def) && (tied(used).is_some() || is_first && has(used, OperandFlags::REUSED))
            };
            let is_clear = |used| may_share(used) || (units(used) & units(def)).is_empty();
            self.require(
                !has(def, OperandFlags::EARLY) || uses().all(is_clear),
                inst,
                "an early result overlaps a use",
            )?;
            written |= units(def);
        }
        Ok(())
    }

    fn replay(&self, inst: &Inst<I>, contents: &mut Contents) -> Result<()> {
        let bank = self.file.bank;
        let located = |operand: &Operand| {
            let start = if operand.is_slot_of(bank) { UnitSet::CAPACITY } else { 0 };
            let is_ours = operand.is_register_of(bank) || operand.is_slot_of(bank);
            is_ours.then_some((start + usize::from(operand.unit), operand.payload))
        };
        for (place, value) in self.func.uses(inst).iter().filter_map(located) {
            self.require(contents[place] == Some(value), inst, format_args!("%{value} is not where it is read"))?;
        }
        if let Some(clobbers) = inst.opcode.clobbers(bank) {
            for (unit, held) in (0..).zip(&mut contents[..UnitSet::CAPACITY]) {
                held.take_if(|value| clobbers.contains(unit) || self.func.is_wide(*value));
            }
        }
        self.func.defs(inst).iter().filter_map(located).for_each(|(place, value)| contents[place] = Some(value));
        Ok(())
    }
}
