//! Which registers a function may allocate.

use planish_ir::{Error, Result};
use planish_machine::{Allocator, Bank, RegisterFile, UnitSet};

use crate::abi;
use crate::features::Features;
use crate::function_info::FunctionInfo;
use crate::mir::{self, BASE_POINTER, FPR, FRAME_POINTER, GPR, LINK, SCRATCH, all_units, units};
use crate::subtarget::Subtarget;

pub struct Allocatable {
    bank: Bank,
    units: UnitSet,
}

impl Allocatable {
    pub fn general(subtarget: &Subtarget, info: &FunctionInfo) -> Self {
        let keeps_frame_pointer = info.has_frame_pointer() || subtarget.frame_policy(info.has_calls).is_reserved;
        let pointers =
            [keeps_frame_pointer.then_some(FRAME_POINTER), info.needs_base_pointer().then_some(BASE_POINTER)];
        let reserved = units(pointers.into_iter().flatten().chain([SCRATCH])) | subtarget.features.reserved_registers();
        Allocatable { bank: GPR, units: all_units(GPR) - reserved }
    }

    /// `None` if the code needs no vector register.
    pub fn vectors(subtarget: &Subtarget, code: &mir::Function) -> Result<Option<Self>> {
        // A use of an undefined value needs a unit too.
        let is_needed = code.registers.values().any(|register| register.bank == FPR)
            || code.operands.iter().any(|operand| operand.takes_unit_of(FPR));
        if is_needed && !subtarget.features.contains(Features::FLOATS) {
            return Err(Error::unsupported(subtarget.position(), "floating point without the feature 'fp-armv8'"));
        }
        Ok(is_needed.then_some(Allocatable { bank: FPR, units: all_units(FPR) }))
    }

    pub fn allocate(
        &self,
        allocator: &mut Allocator,
        subtarget: &Subtarget,
        code: &mut mir::Function,
        info: &mut FunctionInfo,
    ) -> Result<()> {
        // A leaf function that uses the link register must save it.
        let (bank, last_resort) = (self.bank, units((self.bank == GPR && !info.has_calls).then_some(LINK)));
        let (units, target) = (self.units - last_resort, all_units(bank).end());
        let file = RegisterFile {
            bank,
            units,
            last_resort,
            reload_cost: 1,
            near_slots: 0,
            slack: 0,
            target,
            granule: 1,
            alignment: |_| 1,
        };
        info.allocations[usize::from(bank.0)] = allocator.allocate(code, &file, subtarget.options.verify)?;
        Ok(())
    }

    /// Those that allocation has left alone, and that may be written without being saved.
    pub fn spare(&self, info: &FunctionInfo) -> UnitSet {
        self.units - abi::callee_saved(self.bank) - units([LINK]) - info.allocation(self.bank).used
    }
}
