//! How many waves of a kernel a SIMD holds, what limits that, and how much must go for one more.

use planish::unstable::remarks::Remarks;
use planish_amdgpu_isa::code_object::Kernel;
use planish_sim::Launch;
use serde::Serialize;

pub const VECTOR_REGISTERS: &str = "vector registers";

#[derive(Serialize)]
pub struct Occupancy {
    /// On one SIMD.
    pub waves: u32,
    pub most_waves: u32,
    /// The next number of waves that can be had.
    pub next_waves: Option<u32>,
    pub resources: [Resource; 3],
    /// Of one lane.
    pub scratch_bytes: u32,
    /// The most that the kernel allows.
    pub group_size: u32,
    /// The kernel has LDS whose size only a launch gives, and none was given.
    pub lds_is_incomplete: bool,
}

#[derive(Serialize)]
pub struct Resource {
    pub name: &'static str,
    pub used: u32,
    /// What it alone would allow.
    pub waves: u32,
    /// The most that may be used for `next_waves`, if it stands in the way.
    pub target: Option<u32>,
}

impl Occupancy {
    pub fn new(Kernel { gpu, metadata, .. }: &Kernel, remarks: &Remarks, launch: Option<&Launch>) -> Self {
        let size = launch.map(|launch| launch.group_size).or(metadata.reqd_workgroup_size);
        let lanes = size.map(|size| size.iter().product::<u32>());
        let group_size = lanes.unwrap_or(metadata.max_flat_workgroup_size);
        // Of a size that is only bounded, the best is assumed.
        let whole = |waves: u32| gpu.waves_in_whole_groups(waves, lanes.unwrap_or(1));
        let lds = metadata.group_segment_fixed_size + launch.map_or(0, |launch| launch.dynamic_lds);
        let limits: [(_, _, &dyn Fn(u32) -> u32); 3] = [
            (VECTOR_REGISTERS, metadata.vgpr_count, &|used| whole(gpu.waves_by_vgprs(used))),
            ("scalar registers", metadata.sgpr_count, &|used| whole(gpu.waves_by_sgprs(used))),
            ("bytes of LDS", lds, &|used| whole(gpu.waves_by_lds(used, group_size))),
        ];
        let waves = limits.iter().map(|(_, used, waves)| waves(*used)).min().unwrap_or(0);
        let next_waves = (1..=gpu.max_waves()).map(whole).find(|&next| next > waves);
        let resources = limits.map(|(name, used, waves)| {
            let target = next_waves.and_then(|next| (0..=used).rfind(|&less| waves(less) >= next));
            Resource { name, used, waves: waves(used), target: target.filter(|&target| target < used) }
        });
        Occupancy {
            waves,
            most_waves: gpu.max_waves(),
            next_waves,
            resources,
            scratch_bytes: metadata.private_segment_fixed_size,
            group_size: metadata.max_flat_workgroup_size,
            lds_is_incomplete: remarks.has_dynamic_lds && launch.is_none(),
        }
    }
}
