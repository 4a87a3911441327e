//! How many registers of each bank a function may take, and whether an allocation stays within that.
//!
//! VGPRs and AGPRs come out of one total. Ordinary values take the lowest VGPRs. Above them go the whole-wave values,
//! and then the VGPRs whose lanes hold spilled SGPRs. How many those two need is known only afterwards, so where too
//! few are left, that many are reserved and the function is selected again.

use planish_amdgpu_isa::{Feature, Gpu, Registers};
use planish_ir::Result;
use planish_machine::{Allocation, Pressure, RegisterFile, UnitSet};

use crate::mir::{self, AGPR, AssemblyAgprs, FILE_UNITS, SGPR, VGPR, WAVE};
use crate::module_info::ModuleInfo;
use crate::requests::Requests;
use crate::subtarget::Subtarget;
use crate::{Options, abi};

/// VCC and the like, which a count of SGPRs includes.
const HIDDEN_SGPRS: u32 = 6;
/// Left free for swaps, far offsets and long branches.
const TEMPORARY_SGPRS: u32 = 2;
/// Where SGPRs limit occupancy, eight waves fit a SIMD with this many each, beside the hidden ones.
const FULL_OCCUPANCY_SGPRS: u16 = 94;
const SGPR_GRANULE: u16 = 8;
/// The first AGPR follows the VGPRs at a multiple of this.
pub const AGPR_ALIGN: u32 = 4;
/// What accumulators in AGPRs leave for everything else.
const FEWEST_VGPRS: u32 = 32;
/// The most that are kept back from the scheduler.
const MOST_SPARE_VGPRS: u32 = 14;
/// The most VGPRs whose lanes hold SGPRs. If more are needed, the last is the window on those in the frame.
pub const MAX_LANE_VGPRS: u32 = 16;
/// In plain instructions. A VGPR may come back from memory, and an SGPR from a lane.
const VGPR_RELOAD_COST: u32 = 1024;
const SGPR_RELOAD_COST: u32 = 4;
/// One in so many SGPRs stays free, which is room for two buffer descriptors in a whole file.
const SGPRS_PER_SLACK: u32 = 12;

pub enum Fit {
    Fits,
    /// So many VGPRs above those of the ordinary values.
    Needs(u32),
}

pub struct RegisterBudget {
    pub gpu: Gpu,
    pub requests: Requests,
    pub is_kernel: bool,
    pub has_calls: bool,
    pub convention: abi::Convention,
    pub max_group_size: u32,
    /// The most waves on a SIMD that it could have, or has any use for, whatever its registers.
    waves: u32,
    pub sgprs: u32,
    /// VGPRs and AGPRs together.
    pub total_vgprs: u32,
    max_vgprs: u32,
    reserved_vgprs: u32,
    /// Those of accumulators and inline assembly.
    pub agprs: u32,
    /// Whether AGPRs hold what VGPRs have no room for. The scheduler then watches those, and not the SGPRs.
    pub shares_with_agprs: bool,
    /// Kept back from the scheduler, for the gaps that tuples leave and the copies that constraints need.
    pub spare_vgprs: u32,
    /// What the code needs in its present order. `None` if it is not to be scheduled.
    pub pressure: Option<Pressure>,
    /// The VGPRs that it was scheduled for.
    scheduled_vgprs: u32,
}

impl RegisterBudget {
    pub fn new(
        subtarget: &Subtarget,
        ModuleInfo { usage, lds, convention, .. }: ModuleInfo,
        options: &Options,
    ) -> Result<Self> {
        let (gpu, lds) = (subtarget.gpu, lds.bytes());
        if lds > gpu.max_lds() {
            return Err(subtarget.error(format!("this needs {lds} bytes of LDS, and a group has {}", gpu.max_lds())));
        }
        let requests = Requests::of(subtarget)?;
        let sgprs = requests.sgprs.unwrap_or(u32::MAX).saturating_sub(HIDDEN_SGPRS).min(gpu.addressable_sgprs());
        Ok(RegisterBudget {
            gpu,
            requests,
            is_kernel: subtarget.is_kernel(),
            convention,
            has_calls: usage.has_calls(),
            max_group_size: subtarget.max_group_size,
            waves: subtarget.max_waves()?.min(gpu.waves_by_lds(lds, subtarget.max_group_size)),
            sgprs: sgprs.saturating_sub(TEMPORARY_SGPRS).min(options.max_sgprs.unwrap_or(u32::MAX)),
            total_vgprs: subtarget.vgpr_budget()?.min(requests.vgprs.unwrap_or(u32::MAX)),
            max_vgprs: options.max_vgprs.unwrap_or(u32::MAX),
            reserved_vgprs: 0,
            agprs: 0,
            shares_with_agprs: false,
            spare_vgprs: 0,
            pressure: None,
            scheduled_vgprs: 0,
        })
    }

    /// Starts again, with at least this many VGPRs kept from the ordinary values, and more than the last time.
    pub fn reserve(&mut self, vgprs: u32, subtarget: &Subtarget) -> Result<()> {
        (self.reserved_vgprs, self.agprs, self.scheduled_vgprs) = (vgprs.max(self.reserved_vgprs + 1), 0, 0);
        self.shares_with_agprs = false;
        let is_any_left = self.reserved_vgprs < self.addressable_vgprs();
        is_any_left.then_some(()).ok_or_else(|| subtarget.error("this function has too many live scalar values"))
    }

    /// Those for ordinary values.
    pub fn vgprs(&self) -> u32 {
        self.addressable_vgprs().saturating_sub(self.reserved_vgprs).min(self.max_vgprs)
    }

    fn addressable_vgprs(&self) -> u32 {
        self.without_agprs(self.total_vgprs).min(FILE_UNITS)
    }

    fn without_agprs(&self, total: u32) -> u32 {
        total.saturating_sub(self.agprs.next_multiple_of(AGPR_ALIGN))
    }

    /// Whether no other function can be using them.
    pub fn owns_agprs(&self) -> bool {
        self.gpu.has(Feature::Agprs) && self.is_kernel && !self.has_calls
    }

    /// How many spilled VGPRs the free AGPRs hold, before the rest go to scratch.
    pub fn slots_in_agprs(&self) -> u32 {
        if self.owns_agprs() { self.without_agprs(self.total_vgprs).saturating_sub(FILE_UNITS) } else { 0 }
    }

    pub fn most_agprs(&self) -> u32 {
        self.total_vgprs.saturating_sub(FEWEST_VGPRS).min(FILE_UNITS)
    }

    pub fn allow_for_assembly(&mut self, AssemblyAgprs { at_once, written }: AssemblyAgprs) {
        self.agprs = self.agprs.max(at_once).max(written.min(self.total_vgprs / 2));
    }

    /// Wide tuples leave wide gaps, and hold their units before all the members have arrived.
    pub fn allow_for_tuples(&mut self, func: &mir::Function) {
        let widest = func.insts().map(|inst| u32::from(inst.defs + inst.uses)).max().unwrap_or(0);
        self.spare_vgprs = (2 + widest / 4).min(MOST_SPARE_VGPRS);
    }

    pub fn is_short_of_vgprs(&self) -> bool {
        self.pressure.is_some_and(|[vgprs, _]| vgprs + self.spare_vgprs > self.vgprs())
    }

    /// If there must be spills: how many VGPRs they should free beyond that, for the scheduler.
    pub fn vgprs_to_free(&self) -> Option<usize> {
        self.pressure.filter(|&[vgprs, _]| vgprs > self.vgprs()).map(|_| self.vgprs() as usize / 8)
    }

    /// A function that spills may as well use every VGPR.
    pub fn note_spilled(&mut self, pressure: Option<Pressure>) {
        (self.scheduled_vgprs, self.pressure) = (self.vgprs(), pressure.map(|[_, sgprs]| [self.vgprs(), sgprs]));
    }

    pub fn aim_for(&mut self, [vgprs, _]: Pressure) {
        self.scheduled_vgprs = vgprs;
    }

    pub fn occupancy(&self, vgprs: u32) -> u32 {
        self.gpu.waves_by_vgprs(self.gpu.total_vgprs(vgprs, self.agprs)).min(self.waves)
    }

    /// The most VGPRs that give the same occupancy as these do.
    pub fn vgpr_target(&self, vgprs: u32) -> u32 {
        self.without_agprs(self.gpu.vgpr_budget(self.occupancy(vgprs))).min(self.vgprs())
    }

    pub fn vgpr_file(&self) -> RegisterFile {
        RegisterFile {
            bank: VGPR,
            units: UnitSet::range(0..self.vgprs() as u16),
            last_resort: UnitSet::EMPTY,
            reload_cost: VGPR_RELOAD_COST,
            near_slots: self.slots_in_agprs(),
            slack: 0,
            target: self.vgpr_target(self.scheduled_vgprs) as u16,
            granule: self.gpu.vgpr_granule() as u16,
            alignment: if self.gpu.has(Feature::AlignedVgprs) { |units| units.min(2) } else { |_| 1 },
        }
    }

    pub fn agpr_file(&self) -> RegisterFile {
        let units = UnitSet::range(0..(self.total_vgprs - self.addressable_vgprs()) as u16);
        RegisterFile { bank: AGPR, units, near_slots: 0, target: 0, ..self.vgpr_file() }
    }

    pub fn whole_wave_file(&self, vgprs: Allocation) -> RegisterFile {
        let units = UnitSet::range(vgprs.used.end()..FILE_UNITS as u16);
        RegisterFile { bank: WAVE, units, granule: 1, ..self.vgpr_file() }
    }

    pub fn sgpr_file(&self, has_stack_pointer: bool) -> RegisterFile {
        RegisterFile {
            bank: SGPR,
            units: UnitSet::range(0..self.sgprs as u16) - abi::reserved_sgprs(self.gpu, has_stack_pointer),
            last_resort: UnitSet::range(Registers::VCC..Registers::VCC + mir::mask_units(self.gpu) as u16),
            reload_cost: SGPR_RELOAD_COST,
            near_slots: 0,
            slack: (self.sgprs / SGPRS_PER_SLACK) as u16,
            target: if self.gpu.has(Feature::Agprs) { FULL_OCCUPANCY_SGPRS } else { self.sgprs as u16 },
            granule: SGPR_GRANULE,
            alignment: |units| units.next_power_of_two().min(4),
        }
    }

    /// The VGPRs whose lanes could hold SGPRs: in a function that calls, only those that the callee preserves.
    pub fn lane_vgprs(&self) -> UnitSet {
        if self.has_calls { self.convention.preserved(VGPR) } else { mir::ALL_UNITS }
    }

    /// Whether there is room above the ordinary values for all that goes there.
    pub fn fit(&self, vgprs: Allocation, whole_wave: UnitSet, sgprs: Allocation) -> Fit {
        // A called function may keep its caller's SGPRs in lanes too, with the frame pointer and the temporaries.
        let callers = (sgprs.used & self.convention.preserved(SGPR)).len() as u32 + 1 + TEMPORARY_SGPRS;
        let lanes = sgprs.slots + if self.is_kernel { 0 } else { callers };
        let rows = lanes.div_ceil(self.gpu.wave_size()).min(MAX_LANE_VGPRS);
        let taken = (vgprs.used | whole_wave).end();
        let free = (self.lane_vgprs() - UnitSet::range(0..taken)).iter().chain(FILE_UNITS as u16..);
        let end = free.take(rows as usize).last().map_or(taken, |last| last + 1);
        if u32::from(end) <= self.addressable_vgprs() { Fit::Fits } else { Fit::Needs((end - vgprs.used.end()).into()) }
    }
}
