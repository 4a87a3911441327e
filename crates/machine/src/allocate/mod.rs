//! Register allocation on SSA, one bank at a time. `docs/internals/register-allocation.md` gives the overview.
//!
//! Needs: SSA in this bank, every block reachable, and the shape of graph that [`Function`] describes.
//! Ensures: each operand of the bank has its unit, and its block parameters have become copies. Other banks are as
//! they were.

mod assign;
mod check;
mod coalesce;
mod copies;
mod placement;
mod plan;
mod sets;
mod spill;
mod timeline;

use planish_ir::{Error, Result};

use self::assign::Assigner;
use self::coalesce::Coalescer;
use self::copies::Copies;
use self::placement::{Placement, Tuple};
use self::plan::Plan;
use self::spill::Spiller;
use crate::liveness::Liveness;
use crate::{Bank, Function, Inst, Isa, UnitSet};

/// What the allocator may use of a bank.
#[derive(Clone, Copy)]
pub struct RegisterFile {
    pub bank: Bank,
    pub units: UnitSet,
    /// More units, for values that prefer them or that find no other. Any that an operand is fixed to is one too.
    pub last_resort: UnitSet,
    /// How many plain instructions a reload is worth.
    pub reload_cost: u32,
    /// Staying below this unit is worth a few copies, but no spill.
    pub target: u16,
    /// If the pressure is too high for that, the target rises to the next multiple of this that is enough.
    pub granule: u16,
    /// What the first unit of a tuple of this length is a multiple of: a power of two below 64.
    pub alignment: fn(usize) -> usize,
}

impl RegisterFile {
    #[inline]
    fn all(&self) -> UnitSet {
        self.units | self.last_resort
    }

    #[inline]
    fn alignment_of(&self, tuple: Tuple) -> usize {
        if tuple.len == 1 || tuple.is_fixed() { 1 } else { (self.alignment)(tuple.len.into()) }
    }

    /// Where a tuple can start if it must lie within `free`.
    fn bases(&self, free: UnitSet, tuple: Tuple) -> UnitSet {
        free.runs(tuple.len.into()) & UnitSet::aligned(self.alignment_of(tuple), 0)
    }

    /// The units below the target, once it has risen to make room for `count` values.
    fn cheap_units(&self, count: usize) -> UnitSet {
        let (mut target, granule) = (self.target, self.granule.max(1));
        loop {
            let units = self.units & UnitSet::range(0..target);
            if units.len() >= count || units == self.units {
                return units;
            }
            target = (target + 1).next_multiple_of(granule);
        }
    }

    fn too_small_for<I: Isa>(&self, inst: &Inst<I>) -> Error {
        let count = self.all().len();
        Error::new(inst.position, format!("this instruction needs more than the {count} registers that it may use"))
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Allocation {
    /// The units that operands name.
    pub used: UnitSet,
    /// The most values that were live at once, before spilling.
    pub peak: u32,
    pub slots: u32,
}

#[derive(Default)]
pub struct Allocator {
    live: Liveness,
    spiller: Spiller,
    coalescer: Coalescer,
    plan: Plan,
    assigner: Assigner,
    placement: Placement,
    copies: Copies,
}

impl Allocator {
    /// `clobbers` names the units that an instruction destroys after it reads its uses and before it writes its results.
    /// With `check`, the result is replayed and any fault in it is an error.
    pub fn allocate<I: Isa>(
        &mut self,
        func: &mut Function<I>,
        file: &RegisterFile,
        clobbers: impl Fn(&Inst<I>) -> Option<UnitSet>,
        check: bool,
    ) -> Result<Allocation> {
        let bank = file.bank;
        let file = &self.prepare(func, file, &clobbers)?;
        let peak = self.live.peak;
        if !spill::fits(func, file, &mut self.live, &mut self.placement) {
            self.spill(func, file, 0, &clobbers)?;
            self.live.compute(func, bank, UnitSet::CAPACITY, &clobbers)?;
        }
        let Allocator { live, coalescer, plan, assigner, placement, copies, .. } = self;
        let fixed = check.then(|| check::fixed_operands(func));
        coalescer.run(func, file, live);
        plan.make(func, file, live, coalescer);
        let used = assigner.run(func, file, live, plan, placement, copies, check)?;
        func.is_allocated[usize::from(bank.0)] = true;
        let slots = func.slots[usize::from(bank.0)];
        if let Some(fixed) = fixed {
            check::check(func, file, slots, &fixed, clobbers)?;
            func.blocks.keys().for_each(|block| copies::remove_idle(func, block, bank));
        }
        Ok(Allocation { used, peak, slots })
    }

    /// Spills ahead of `allocate`, until `spare` units are free wherever that can be, for a scheduler to use.
    pub fn make_room<I: Isa>(
        &mut self,
        func: &mut Function<I>,
        file: &RegisterFile,
        spare: usize,
        clobbers: impl Fn(&Inst<I>) -> Option<UnitSet>,
    ) -> Result<()> {
        let file = self.prepare(func, file, &clobbers)?;
        self.spill(func, &file, spare, &clobbers)
    }

    /// Finds the liveness, and returns the file with the units that operands are fixed to.
    fn prepare<I: Isa>(
        &mut self,
        func: &mut Function<I>,
        file: &RegisterFile,
        clobbers: &impl Fn(&Inst<I>) -> Option<UnitSet>,
    ) -> Result<RegisterFile> {
        copies::convert_foreign_arguments(func, file.bank);
        self.follow_all(func, file, clobbers)?;
        let last_resort = file.last_resort | (self.live.fixed - file.units);
        Ok(RegisterFile { units: file.units - last_resort, last_resort, ..*file })
    }

    fn follow_all<I: Isa>(
        &mut self,
        func: &mut Function<I>,
        file: &RegisterFile,
        clobbers: &impl Fn(&Inst<I>) -> Option<UnitSet>,
    ) -> Result<()> {
        loop {
            self.live.compute(func, file.bank, file.all().len(), clobbers)?;
            if self.live.left_over.is_empty() {
                return Ok(());
            }
            spill::everywhere(func, file.bank, &self.live.left_over, &mut self.copies)?;
        }
    }

    fn spill<I: Isa>(
        &mut self,
        func: &mut Function<I>,
        file: &RegisterFile,
        spare: usize,
        clobbers: &impl Fn(&Inst<I>) -> Option<UnitSet>,
    ) -> Result<()> {
        if copies::split_wide(func, file) {
            self.follow_all(func, file, clobbers)?;
        }
        let Allocator { live, spiller, coalescer, placement, copies, .. } = self;
        if func.returns_twice {
            coalescer.sets.reset(live, func.registers.len(), func.blocks.keys());
        } else {
            coalescer.run(func, file, live);
        }
        spiller.run(func, file, spare, live, &mut coalescer.sets, placement)?;
        spiller.apply(func, file.bank, live, &mut coalescer.sets, copies)
    }
}
