//! Register allocation on SSA, one bank at a time. `docs/internals/register-allocation.md` gives the overview.
//!
//! In SSA form, as many units as there are values live at once are enough, if they are handed out in dominator order
//! (Hack, Grund and Goos, 2006). So spilling can come first, and is never revisited. Tuples undo that: enough
//! units may be free and yet not side by side. A parallel copy before an instruction can put every live value anywhere,
//! though. So the spiller leaves room for one fixed packing of each instruction's operands, and assignment, which can
//! always copy its way to that packing, cannot fail. All else only saves copies:
//!
//! ```text
//! [a b] = load p        v[0:1] = load p
//! c = add b, 1          v1 = add v1, 1
//! store p, [a c]        store p, v[0:1]
//!                       v2, v3 = copy v1, v0
//! store q, [c a]        store q, v[2:3]
//! ```
//!
//! The load makes a merge set of two columns. `b` is dead once `c` is defined, so the first store can put them in one
//! column: `{a} {b c}`. The plan gives that set a home, `v[0:1]`, for all its life. No column can be on both sides of
//! another, so the second store needs a copy.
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
use crate::{Bank, Function, Inst, Isa, Operand, UnitSet, VReg};

/// What the allocator may use of a bank.
#[derive(Clone, Copy)]
pub struct RegisterFile {
    pub bank: Bank,
    pub units: UnitSet,
    /// More units, for values that prefer them or that find no other. Any that an operand is fixed to is one too.
    pub last_resort: UnitSet,
    /// How many plain instructions a reload is worth.
    pub reload_cost: u32,
    /// So many of the first slots are much cheaper than that.
    pub near_slots: u32,
    /// It is worth spills to keep so many units free. In a full file, each tuple must be shuffled into place.
    pub slack: u16,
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

    fn register(&self, value: u32) -> Operand {
        Operand::register(self.bank, VReg::from_u32(value))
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
    /// With `check`, the result is replayed and any fault in it is an error.
    pub fn allocate<I: Isa>(&mut self, func: &mut Function<I>, file: &RegisterFile, check: bool) -> Result<Allocation> {
        let bank = file.bank;
        let file = &self.prepare(func, file)?;
        let peak = self.live.peak;
        let slack = if self.live.has_tuples { usize::from(file.slack) } else { 0 };
        if peak as usize + slack > file.all().len() || !spill::fits(func, file, &mut self.live, &mut self.placement) {
            self.spill(func, file, slack)?;
            self.live.compute(func, bank, UnitSet::CAPACITY)?;
        }
        let fixed = check.then(|| check::fixed_operands(func));
        self.coalescer.run(func, file, &self.live);
        self.plan.make(func, file, &self.live, &mut self.coalescer);
        let used = self.assign(func, file, check)?;
        func.is_allocated[bank.index()] = true;
        let slots = func.slots[bank.index()];
        if let Some(fixed) = fixed {
            check::check(func, file, slots, &fixed)?;
            func.blocks.keys().for_each(|block| copies::remove_idle(func, block, bank));
        }
        Ok(Allocation { used, peak, slots })
    }

    /// Spills ahead of `allocate`, until `spare` units are free wherever that can be, for a scheduler to use.
    pub fn make_room<I: Isa>(&mut self, func: &mut Function<I>, file: &RegisterFile, spare: usize) -> Result<()> {
        let file = self.prepare(func, file)?;
        self.spill(func, &file, spare)
    }

    /// Finds the liveness, and returns the file with the units that operands are fixed to.
    fn prepare<I: Isa>(&mut self, func: &mut Function<I>, file: &RegisterFile) -> Result<RegisterFile> {
        copies::convert_foreign_arguments(func, file.bank);
        self.compute_liveness(func, file)?;
        let last_resort = file.last_resort | (self.live.fixed - file.units);
        Ok(RegisterFile { units: file.units - last_resort, last_resort, ..*file })
    }

    /// What would take too long to follow is kept in memory.
    fn compute_liveness<I: Isa>(&mut self, func: &mut Function<I>, file: &RegisterFile) -> Result<()> {
        loop {
            self.live.compute(func, file.bank, (2 * file.all().len()).min(UnitSet::CAPACITY))?;
            if self.live.left_over.is_empty() {
                return Ok(());
            }
            spill::everywhere(func, file.bank, &self.live.left_over, &mut self.copies)?;
        }
    }
}
