//! What the runtime and the hardware do before a kernel's first instruction: the packet and the user SGPRs.

use planish_amdgpu_isa::code_object::{Hidden, ValueKind};

use crate::arguments::{self, Runtime};
use crate::chip::Chip;
use crate::host::Host;
use crate::instruction::Descriptor;
use crate::kernel::Kernel;
use crate::memory::{Junk, Memory, PRIVATE_BASE, SCRATCH_BACKING, SHARED_BASE};
use crate::program::Program;
use crate::{Error, Launch};

/// Scratch bytes that each lane gets, beyond its fixed frame, if the kernel recurses or calls through pointers.
const DYNAMIC_STACK: u32 = 16 << 10;
pub const MAX_GROUP_SIZE: u32 = 1024;
/// With preloaded arguments, the kernel starts this far in.
const PRELOAD_SKIP: u64 = 256;
/// gfx12 gives a group's y and z in 16 bits each.
const MAX_PACKED_GROUPS: u32 = 1 << 16;

pub struct Dispatch<'a> {
    pub program: &'a Program,
    pub kernel: &'a Kernel,
    pub launch: &'a Launch,
    pub chip: Chip,
    pub host: Option<Host>,
    /// The address of the dispatch packet.
    pub packet: u64,
    pub user_sgprs: Vec<u32>,
    /// Arguments that may not be what the kernel expects.
    pub doubts: Vec<String>,
}

impl<'a> Dispatch<'a> {
    /// `buffers` are the addresses of the launch's buffers.
    pub fn new(program: &'a Program, launch: &'a Launch, buffers: &[u64], memory: &mut Memory) -> Result<Self, Error> {
        let kernel = &program.kernel;
        kernel.check().map_err(Error::Code)?;
        check_launch(kernel, launch).map_err(Error::Launch)?;
        let calls_host =
            kernel.metadata.args.iter().any(|arg| arg.value_kind == ValueKind::Hidden(Hidden::HostcallBuffer));
        let host = calls_host.then(|| Host::new(memory)).transpose()?;
        let queue = memory.add_constant("the queue", &queue())?;
        let runtime = Runtime { queue, host_buffer: host.as_ref().map_or(0, |host| host.base) };
        let (segment, doubts) =
            arguments::segment(&kernel.metadata, launch, buffers, runtime).map_err(Error::Launch)?;
        let chip = Chip::of(kernel.gpu);
        let mut dispatch = Self { program, kernel, launch, chip, host, packet: 0, user_sgprs: Vec::new(), doubts };
        let d = &kernel.descriptor;
        let preloaded = segment.as_chunks().0.iter().skip(d.user_sgpr_kernarg_preload_offset.into());
        let preloaded: Vec<_> = preloaded.take(d.user_sgpr_kernarg_preload_length.into()).copied().collect();
        let arguments = memory.add_constant("the kernel's arguments", &segment)?;
        dispatch.packet = memory.add_constant("the dispatch packet", &dispatch.packet_bytes(arguments))?;
        let inputs = [
            (d.user_sgpr_private_segment_buffer, 4, Descriptor::SCRATCH),
            (d.user_sgpr_dispatch_ptr, 2, dispatch.packet.into()),
            (d.user_sgpr_queue_ptr, 2, queue.into()),
            (d.user_sgpr_kernarg_segment_ptr, 2, arguments.into()),
            (d.user_sgpr_dispatch_id, 2, 0),
            (d.user_sgpr_flat_scratch_init, 2, SCRATCH_BACKING.into()),
            (d.user_sgpr_private_segment_size, 1, dispatch.scratch_size().into()),
        ];
        for (_, dwords, value) in inputs.into_iter().filter(|&(is_enabled, ..)| is_enabled) {
            dispatch.user_sgprs.extend((0..dwords).map(|dword| (value >> (32 * dword)) as u32));
        }
        dispatch.user_sgprs.extend(preloaded.into_iter().map(u32::from_le_bytes));
        Ok(dispatch)
    }

    pub fn lds_size(&self) -> u32 {
        self.kernel.descriptor.group_segment_fixed_size + self.launch.dynamic_lds
    }

    /// In bytes a lane.
    pub fn scratch_size(&self) -> u32 {
        let descriptor = &self.kernel.descriptor;
        let stack = if descriptor.uses_dynamic_stack { DYNAMIC_STACK } else { 0 };
        (descriptor.private_segment_fixed_size + stack).next_multiple_of(4)
    }

    /// The `hsa_kernel_dispatch_packet_t`.
    fn packet_bytes(&self, arguments: u64) -> Vec<u8> {
        const KERNEL_DISPATCH: u16 = 2;
        let Launch { groups, group_size, .. } = *self.launch;
        let mut packet = [KERNEL_DISPATCH, self.launch.dimensions()].map(u16::to_le_bytes).concat();
        packet.extend(group_size.into_iter().chain([0]).flat_map(|size| (size as u16).to_le_bytes()));
        packet.extend((0..3).flat_map(|axis| (groups[axis] * group_size[axis]).to_le_bytes()));
        packet.extend([self.scratch_size(), self.lds_size()].map(u32::to_le_bytes).concat());
        packet.extend(
            [self.program.text.base + self.kernel.descriptor_offset, arguments, 0, 0].map(u64::to_le_bytes).concat(),
        );
        packet
    }

    pub fn group_count(&self) -> u64 {
        self.launch.groups.into_iter().map(u64::from).fold(1, u64::saturating_mul)
    }

    /// The groups are counted along x first.
    pub fn group_id(&self, index: u64) -> [u32; 3] {
        let [width, height, _] = self.launch.groups.map(u64::from);
        [index % width, index / width % height, index / width / height].map(|id| id as u32)
    }

    pub fn waves_per_group(&self) -> u32 {
        self.launch.group_size.iter().product::<u32>().div_ceil(self.kernel.gpu.wave_size())
    }

    /// The most host memory that one group takes. Each byte of scratch and of LDS has a record beside it.
    pub fn group_bytes(&self) -> usize {
        let lanes = (self.waves_per_group() * self.kernel.gpu.wave_size()) as usize;
        let for_lane = 6 * self.scratch_size() as usize + 8 * usize::from(self.kernel.layout().spare());
        lanes * for_lane + 32 * self.lds_size() as usize
    }

    /// The address of the first instruction that a wave runs.
    pub fn entry(&self) -> u64 {
        let skip = if self.kernel.descriptor.user_sgpr_kernarg_preload_length == 0 { 0 } else { PRELOAD_SKIP };
        self.program.text.base + self.kernel.entry + skip
    }
}

/// An `amd_queue_t`, of which code reads only the apertures.
fn queue() -> Vec<u8> {
    let mut queue = Junk::default().bytes(256);
    queue[64..72].copy_from_slice(&(SHARED_BASE >> 32 | PRIVATE_BASE).to_le_bytes());
    queue
}

fn check_launch(kernel: &Kernel, launch: &Launch) -> Result<(), String> {
    let (gpu, size) = (kernel.gpu, launch.group_size);
    let items = size.into_iter().fold(1, u32::saturating_mul);
    let most_items = MAX_GROUP_SIZE.min(kernel.metadata.max_flat_workgroup_size);
    let lds = u64::from(kernel.descriptor.group_segment_fixed_size) + u64::from(launch.dynamic_lds);
    let registers = kernel.layout().spare().into();
    let reads_y_or_z = kernel.descriptor.system_sgpr_workgroup_id_y || kernel.descriptor.system_sgpr_workgroup_id_z;
    Err(if !(1..=most_items).contains(&items) {
        format!("the group size is {size:?}, and this kernel takes 1 to {most_items} work-items")
    } else if let Some(required) = kernel.metadata.reqd_workgroup_size.filter(|&required| required != size) {
        format!("the group size is {size:?}, and this kernel requires {required:?}")
    } else if (0..3).any(|axis| launch.groups[axis].checked_mul(size[axis]).is_none()) {
        "the grid has 2^32 or more work-items along one axis".into()
    } else if Chip::of(gpu) == Chip::Rdna4 && reads_y_or_z && launch.groups[1].max(launch.groups[2]) > MAX_PACKED_GROUPS
    {
        format!("{} numbers at most {MAX_PACKED_GROUPS} groups along y and along z", gpu.name())
    } else if let Some((group, wave)) = launch.watched.filter(|&(group, wave)| {
        (0..3).any(|axis| group[axis] >= launch.groups[axis]) || wave >= items.div_ceil(gpu.wave_size())
    }) {
        format!("there is no wave {wave} of group {group:?} to trace")
    } else if lds > gpu.max_lds().into() {
        format!("a group needs {lds} bytes of LDS, and {} has {}", gpu.name(), gpu.max_lds())
    } else if gpu.waves_by_vgprs(registers) < gpu.waves_for_group(items) {
        format!("a group of {items} work-items with {registers} vector registers each does not fit on {}", gpu.name())
    } else {
        return Ok(());
    })
}
