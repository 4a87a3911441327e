//! What a runtime can ask about a kernel.

use planish_amdgpu_isa::Gpu;
use planish_amdgpu_isa::code_object::ValueKind;

use crate::Error;
use crate::kernel::Kernel;

/// One explicit parameter of a kernel.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Parameter {
    /// Many compilers record neither this nor the type.
    pub name: Option<String>,
    pub type_name: Option<String>,
    /// In the block of arguments.
    pub offset: u32,
    pub size: u32,
    pub is_pointer: bool,
}

/// A kernel's parameters and resources, as its code object gives them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelInfo {
    pub name: String,
    pub processor: &'static str,
    pub wave_size: u32,
    pub parameters: Vec<Parameter>,
    /// With the AGPRs.
    pub vgprs: u32,
    pub agprs: u32,
    pub sgprs: u32,
    pub vgpr_spills: u32,
    pub sgpr_spills: u32,
    /// For each lane.
    pub scratch_bytes: u32,
    /// For each group, before a launch adds its own.
    pub lds_bytes: u32,
    pub max_group_size: u32,
    gpu: Gpu,
}

impl KernelInfo {
    /// Those of a code object, which need not be loaded.
    pub fn read(code: &[u8]) -> Result<Vec<Self>, Error> {
        Ok(Kernel::read_all(code)?.1.iter().map(Self::of).collect())
    }

    pub(super) fn of(Kernel { gpu, metadata, .. }: &Kernel) -> Self {
        let explicit = metadata.args.iter().filter(|argument| argument.value_kind.is_explicit());
        let parameters = explicit.map(|argument| Parameter {
            name: argument.name.clone(),
            type_name: argument.type_name.clone(),
            offset: argument.offset,
            size: argument.size,
            is_pointer: argument.value_kind == ValueKind::GlobalBuffer,
        });
        Self {
            name: metadata.name.clone(),
            processor: gpu.name(),
            wave_size: gpu.wave_size(),
            parameters: parameters.collect(),
            vgprs: metadata.vgpr_count,
            agprs: metadata.agpr_count.unwrap_or(0),
            sgprs: metadata.sgpr_count,
            vgpr_spills: metadata.vgpr_spill_count,
            sgpr_spills: metadata.sgpr_spill_count,
            scratch_bytes: metadata.private_segment_fixed_size,
            lds_bytes: metadata.group_segment_fixed_size,
            max_group_size: metadata.max_flat_workgroup_size,
            gpu: *gpu,
        }
    }

    /// How many waves a SIMD holds, in groups of so many lanes. It is 0 if no such group fits.
    pub fn occupancy(&self, group_size: u32, dynamic_lds: u32) -> u32 {
        let (gpu, lds) = (self.gpu, self.lds_bytes.saturating_add(dynamic_lds));
        if !(1..=self.max_group_size.min(crate::dispatch::MAX_GROUP_SIZE)).contains(&group_size) || lds > gpu.max_lds()
        {
            return 0;
        }
        let by_registers = gpu.waves_by_vgprs(self.vgprs.min(u16::MAX.into())).min(gpu.waves_by_sgprs(self.sgprs));
        gpu.waves_in_whole_groups(by_registers.min(gpu.waves_by_lds(lds, group_size)), group_size)
    }
}
