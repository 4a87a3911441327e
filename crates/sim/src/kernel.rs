//! One kernel of a code object, and what its descriptor means for a wave.

use std::ops::Range;

use planish_amdgpu_isa::code_object::{self, CodeObject, KERNEL_ALIGN, KernelDescriptor, KernelMetadata};
use planish_amdgpu_isa::{Gpu, Opcode, Operand, Special};

use crate::Error;
use crate::chip::Chip;
use crate::instruction::Layout;
use crate::number::Mode;

/// Addresses are offsets into the code object's image.
#[derive(Clone)]
pub struct Kernel {
    pub gpu: Gpu,
    /// The part of the image that can be executed.
    pub code: Range<usize>,
    pub metadata: KernelMetadata,
    pub descriptor: KernelDescriptor,
    pub descriptor_offset: u64,
    pub entry: u64,
    /// Whether the code gives the flat scratch base a value. The descriptor does not say if SGPRs are kept for it.
    pub sets_flat_scratch: bool,
}

impl Kernel {
    /// Parses a code object, and gives its kernels.
    pub fn read_all(file: &[u8]) -> Result<(CodeObject, Vec<Self>), Error> {
        let object = CodeObject::parse(file).map_err(|error| Error::Code(error.to_string()))?;
        let span = |range: &Range<u64>| range.start as usize..range.end as usize;
        let code = object.code.iter().map(span).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
        let kernel = |kernel: &code_object::Kernel| {
            let code_object::Kernel { gpu, metadata, descriptor, descriptor_offset, entry } = kernel.clone();
            let (code, sets_flat_scratch) = (code.clone().unwrap_or_default(), sets_flat_scratch(&object, kernel));
            Self { gpu, code, metadata, descriptor, descriptor_offset, entry, sets_flat_scratch }
        };
        let kernels = object.kernels.iter().map(kernel).collect();
        Ok((object, kernels))
    }

    pub fn first_mode(&self) -> Mode {
        let d = &self.descriptor;
        let fields =
            [d.float_round_mode_32, d.float_round_mode_16_64, d.float_denorm_mode_32, d.float_denorm_mode_16_64];
        let clamps = d.dx10_clamp || Chip::of(self.gpu) == Chip::Rdna4;
        let flags = [(clamps, Mode::DX10_CLAMP), (d.ieee_mode, Mode::IEEE), (d.fp16_overflow, Mode::FP16_OVERFLOW)];
        let fields = fields.into_iter().rfold(0, |bits, field| bits << 2 | u32::from(field));
        Mode(flags.into_iter().filter(|&(is_set, _)| is_set).fold(fields, |bits, (_, flag)| bits | flag))
    }

    pub fn layout(&self) -> Layout {
        let (gpu, descriptor) = (self.gpu, &self.descriptor);
        // On CDNA, VCC, the XNACK mask and the flat scratch base take the last SGPRs.
        let hidden = gpu.hidden_sgprs(false, self.sets_flat_scratch);
        let sgprs = descriptor.sgprs.saturating_sub(hidden).min(gpu.addressable_sgprs());
        let total = descriptor.vgprs.min(gpu.addressable_vgprs());
        let vgprs = if Chip::of(gpu).is_cdna() { total.min(descriptor.accum_offset) } else { total };
        Layout { sgprs: sgprs as u16, vgprs: vgprs as u16, agprs: (total - vgprs) as u16 }
    }

    /// Which of these follow the user SGPRs: the group's three ids, its info, and the wave's offset in scratch.
    pub fn system_sgprs(&self) -> [bool; 5] {
        let (d, chip) = (&self.descriptor, Chip::of(self.gpu));
        let ids = [d.system_sgpr_workgroup_id_x, d.system_sgpr_workgroup_id_y, d.system_sgpr_workgroup_id_z];
        let [x, y, z] = ids.map(|is_set| is_set && chip != Chip::Rdna4);
        [x, y, z, d.system_sgpr_workgroup_info, d.enable_private_segment && !chip.has_architected_scratch()]
    }

    /// How many SGPRs, from `s0`, have a value when a wave starts.
    pub fn initial_sgprs(&self) -> u32 {
        u32::from(self.descriptor.user_sgpr_count) + self.system_sgprs().map(u32::from).iter().sum::<u32>()
    }

    /// Refuses a descriptor with which hardware would not start the kernel as it expects.
    pub fn check(&self) -> Result<(), String> {
        let (gpu, d, metadata) = (self.gpu, &self.descriptor, &self.metadata);
        let (asked, users) = (d.enabled_user_sgprs(), u32::from(d.user_sgpr_count));
        let total = self.initial_sgprs();
        let needs_sixteen = !gpu.is_wave64() && ["gfx1100", "gfx1102", "gfx11-generic"].contains(&gpu.name());
        let stack = d.private_segment_fixed_size;
        let repeated = [
            ("LDS size", d.group_segment_fixed_size, metadata.group_segment_fixed_size),
            ("scratch size", stack, metadata.private_segment_fixed_size),
            ("wave size", gpu.wave_size(), metadata.wavefront_size),
        ];
        let cause = if asked > users || users > 16 {
            format!("enables {asked} user SGPRs and counts {users}; the count must cover them and be at most 16")
        } else if needs_sixteen && total < 16 {
            format!("has {total} user and system SGPRs, and {} needs at least 16 in wave32", gpu.name())
        } else if (stack != 0 || d.uses_dynamic_stack) && !d.enable_private_segment {
            "has a stack, but does not enable scratch".into()
        } else if stack > gpu.max_scratch() {
            format!("asks for {stack} bytes of scratch a lane, and {} is the most", gpu.max_scratch())
        } else if !self.entry.is_multiple_of(KERNEL_ALIGN) {
            format!("points at {:#x}, which is not a multiple of {KERNEL_ALIGN}", self.entry)
        } else if let Some((what, own, other)) = repeated.into_iter().find(|(_, own, other)| own != other) {
            format!("gives the {what} as {own}, and the metadata gives {other}")
        } else {
            return Ok(());
        };
        Err(format!("the descriptor of {:?} {cause}", metadata.name))
    }
}

fn sets_flat_scratch(object: &CodeObject, kernel: &code_object::Kernel) -> bool {
    let end = object.code.iter().find(|code| code.contains(&kernel.entry)).map_or(kernel.entry, |code| code.end);
    let rest = code_object::Function { names: Vec::new(), range: kernel.entry..end, gpu: kernel.gpu };
    let instructions = object.instructions(&rest).map_while(|decoded| decoded.inst);
    let mut prologue = instructions.take_while(|inst| inst.opcode != Opcode::S_ENDPGM);
    Chip::of(kernel.gpu) == Chip::Cdna2
        && prologue.any(|inst| inst.operands[0] == Operand::Special(Special::FlatScratchLo))
}
