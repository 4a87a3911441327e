//! The 64 bytes from which hardware starts a kernel's waves.

use std::fmt;

use crate::{Family, Feature, Gpu};

/// Bits of a descriptor: the first, counted from its start, and how many.
type Bits = (u32, u32);

const RSRC3: u32 = 44 * 8;
const RSRC1: u32 = 48 * 8;
const RSRC2: u32 = 52 * 8;
const PROPERTIES: u32 = 56 * 8;
const PRELOAD: u32 = 58 * 8;

const VGPR_BLOCKS: Bits = (RSRC1, 6);
const SGPR_BLOCKS: Bits = (RSRC1 + 6, 4);
const ACCUM_BLOCKS: Bits = (RSRC3, 6);
const PRIVATE_SEGMENT: Bits = (RSRC2, 1);
const SGPR_GRANULE: u32 = 8;
const ACCUM_GRANULE: u32 = 4;

macro_rules! descriptor {
    ($gpu:ident; $($(#[$doc:meta])* $name:ident: $ty:tt = $bits:expr $(, if $applies:expr)?;)*) => {
        /// A kernel descriptor. Most fields bear the name of their `.amdhsa_` directive; one that a chip lacks is not
        /// written, and reads as zero.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct KernelDescriptor {
            /// From the descriptor to the first instruction. In a relocatable object a relocation supplies it.
            pub entry_offset: i64,
            /// VGPRs and AGPRs together: [`Gpu::total_vgprs`]. It reads back rounded up.
            pub vgprs: u32,
            /// SGPRs, with [`Gpu::hidden_sgprs`]. It reads back rounded up, and on RDNA as all there are.
            pub sgprs: u32,
            /// Where AGPRs start in the vector registers: at least the number of VGPRs. It reads back rounded up.
            pub accum_offset: u32,
            /// The kernel uses scratch. Unless that is architected, the wave's offset is the last system SGPR.
            pub enable_private_segment: bool,
            $($(#[$doc])* pub $name: $ty,)*
        }

        impl KernelDescriptor {
            /// The directive, place and value of each plain field that the chip has.
            fn plain_fields(&self, $gpu: Gpu) -> impl Iterator<Item = (&'static str, Bits, u32)> {
                [$((true $(&& $applies)?).then(|| (stringify!($name), $bits, u32::from(self.$name))),)*].into_iter().flatten()
            }

            fn set_plain_field(&mut self, name: &str, value: u32) {
                $(if name == stringify!($name) { self.$name = descriptor!(@from $ty, value) })*
            }
        }
    };
    (@from bool, $bits:expr) => { $bits != 0 };
    (@from $ty:ty, $bits:expr) => { $bits as $ty };
}

descriptor! {
    gpu;
    /// Static LDS bytes of a group.
    group_segment_fixed_size: u32 = (0, 32);
    /// Scratch bytes of a lane.
    private_segment_fixed_size: u32 = (4 * 8, 32);
    kernarg_size: u32 = (8 * 8, 32);

    /// Where the system SGPRs start: at least [`KernelDescriptor::enabled_user_sgprs`].
    user_sgpr_count: u8 = (RSRC2 + 1, 5);
    /// The user SGPRs are packed from `s0` in this order. This one takes four.
    user_sgpr_private_segment_buffer: bool = (PROPERTIES, 1), if !gpu.has(Feature::ArchitectedScratch);
    user_sgpr_dispatch_ptr: bool = (PROPERTIES + 1, 1);
    user_sgpr_queue_ptr: bool = (PROPERTIES + 2, 1);
    user_sgpr_kernarg_segment_ptr: bool = (PROPERTIES + 3, 1);
    user_sgpr_dispatch_id: bool = (PROPERTIES + 4, 1);
    user_sgpr_flat_scratch_init: bool = (PROPERTIES + 5, 1), if !gpu.has(Feature::ArchitectedScratch);
    /// This one takes one.
    user_sgpr_private_segment_size: bool = (PROPERTIES + 6, 1);
    /// Dwords of the arguments that follow in SGPRs.
    user_sgpr_kernarg_preload_length: u8 = (PRELOAD, 7), if gpu.has(Feature::KernargPreload);
    /// The first of those dwords.
    user_sgpr_kernarg_preload_offset: u16 = (PRELOAD + 7, 9), if gpu.has(Feature::KernargPreload);
    wavefront_size32: bool = (PROPERTIES + 10, 1), if gpu.has(Feature::Wave32);
    uses_dynamic_stack: bool = (PROPERTIES + 11, 1);

    system_sgpr_workgroup_id_x: bool = (RSRC2 + 7, 1);
    system_sgpr_workgroup_id_y: bool = (RSRC2 + 8, 1);
    system_sgpr_workgroup_id_z: bool = (RSRC2 + 9, 1);
    system_sgpr_workgroup_info: bool = (RSRC2 + 10, 1);
    /// 0 for the work-item id x alone, 1 for x and y, 2 for all three.
    system_vgpr_workitem_id: u8 = (RSRC2 + 11, 2);

    /// 0 to nearest even, 1 up, 2 down, 3 towards zero.
    float_round_mode_32: u8 = (RSRC1 + 12, 2);
    float_round_mode_16_64: u8 = (RSRC1 + 14, 2);
    /// Bit 0 keeps denormal inputs, and bit 1 denormal results.
    float_denorm_mode_32: u8 = (RSRC1 + 16, 2);
    float_denorm_mode_16_64: u8 = (RSRC1 + 18, 2);
    dx10_clamp: bool = (RSRC1 + 21, 1), if gpu.has(Feature::IeeeMode);
    ieee_mode: bool = (RSRC1 + 23, 1), if gpu.has(Feature::IeeeMode);
    fp16_overflow: bool = (RSRC1 + 26, 1);
    exception_fp_ieee_invalid_op: bool = (RSRC2 + 24, 1);
    exception_fp_denorm_src: bool = (RSRC2 + 25, 1);
    exception_fp_ieee_div_zero: bool = (RSRC2 + 26, 1);
    exception_fp_ieee_overflow: bool = (RSRC2 + 27, 1);
    exception_fp_ieee_underflow: bool = (RSRC2 + 28, 1);
    exception_fp_ieee_inexact: bool = (RSRC2 + 29, 1);
    exception_int_div_zero: bool = (RSRC2 + 30, 1);

    tg_split: bool = (RSRC3 + 16, 1), if gpu.has(Feature::TgSplit);
    workgroup_processor_mode: bool = (RSRC1 + 29, 1), if gpu.has(Feature::Wave32);
    memory_ordered: bool = (RSRC1 + 30, 1), if gpu.has(Feature::Wave32);
    forward_progress: bool = (RSRC1 + 31, 1), if gpu.has(Feature::Wave32);
    round_robin_scheduling: bool = (RSRC1 + 21, 1), if gpu.family() == Family::Gfx12;
    shared_vgpr_count: u8 = (RSRC3, 4), if gpu.has(Feature::Wave32) && gpu.family() < Family::Gfx12;
    /// How much code to fetch ahead of a wave's start: see [`KernelDescriptor::prefetch`].
    inst_pref_size: u8 = prefetch_bits(gpu), if gpu.family() >= Family::Gfx11;
}

fn prefetch_bits(gpu: Gpu) -> Bits {
    (RSRC3 + 4, if gpu.family() == Family::Gfx12 { 8 } else { 6 })
}

fn private_segment_directive(gpu: Gpu) -> &'static str {
    match gpu.has(Feature::ArchitectedScratch) {
        true => "enable_private_segment",
        false => "system_sgpr_private_segment_wavefront_offset",
    }
}

fn largest((_, width): Bits) -> u32 {
    u32::MAX >> (32 - width)
}

fn extract(bytes: &[u8; KernelDescriptor::SIZE], bits: Bits) -> u32 {
    u32::from_le_bytes(bytes.as_chunks().0[bits.0 as usize / 32]) >> (bits.0 % 32) & largest(bits)
}

impl KernelDescriptor {
    /// Its size and its alignment.
    pub const SIZE: usize = 64;
    /// Where [`Self::entry_offset`] lies. Its relocation is `Rel64` to the kernel, with this as the addend.
    pub const ENTRY_OFFSET_AT: usize = 16;

    /// A kernel with no inputs and no resources, in the modes that `gpu` and LLVM's defaults ask for.
    pub fn new(gpu: Gpu) -> Self {
        let (rdna, ieee) = (gpu.has(Feature::Wave32), gpu.has(Feature::IeeeMode));
        Self {
            float_denorm_mode_32: 3,
            float_denorm_mode_16_64: 3,
            dx10_clamp: ieee,
            ieee_mode: ieee,
            wavefront_size32: !gpu.is_wave64(),
            tg_split: gpu.tgsplit(),
            workgroup_processor_mode: !gpu.cumode(),
            memory_ordered: rdna,
            forward_progress: rdna,
            ..Self::default()
        }
    }

    /// The bytes of code in one unit of [`Self::inst_pref_size`]: a line of the instruction cache.
    pub const PREFETCH_GRANULE: u32 = 128;

    /// Sets [`Self::inst_pref_size`] for a kernel with so many bytes of code.
    pub fn prefetch(&mut self, gpu: Gpu, code_bytes: u32) {
        self.inst_pref_size = code_bytes.div_ceil(Self::PREFETCH_GRANULE).min(largest(prefetch_bits(gpu))) as u8;
    }

    /// How many SGPRs the enabled user inputs take.
    pub fn enabled_user_sgprs(&self) -> u32 {
        let pairs = [
            self.user_sgpr_dispatch_ptr,
            self.user_sgpr_queue_ptr,
            self.user_sgpr_kernarg_segment_ptr,
            self.user_sgpr_dispatch_id,
            self.user_sgpr_flat_scratch_init,
        ];
        4 * u32::from(self.user_sgpr_private_segment_buffer)
            + 2 * pairs.into_iter().map(u32::from).sum::<u32>()
            + u32::from(self.user_sgpr_private_segment_size)
            + u32::from(self.user_sgpr_kernarg_preload_length)
    }

    /// The processor of `gpu`, with the wave size and the modes that this kernel runs in.
    pub fn configure(&self, gpu: Gpu) -> Gpu {
        let gpu = gpu.with_wave_size(if self.wavefront_size32 { 32 } else { 64 });
        gpu.with_modes(!self.workgroup_processor_mode, self.tg_split)
    }

    pub fn to_bytes(&self, gpu: Gpu) -> [u8; Self::SIZE] {
        let blocks = |count: u32, granule| count.max(1).div_ceil(granule) - 1;
        let counts = [
            (VGPR_BLOCKS, blocks(self.vgprs, self.configure(gpu).vgpr_encoding_granule())),
            (SGPR_BLOCKS, if gpu.family() == Family::Gfx9 { blocks(self.sgprs, SGPR_GRANULE) } else { 0 }),
            (ACCUM_BLOCKS, if gpu.has(Feature::Agprs) { blocks(self.accum_offset, ACCUM_GRANULE) } else { 0 }),
            (PRIVATE_SEGMENT, self.enable_private_segment.into()),
        ];
        let mut bytes = [0; Self::SIZE];
        for (bits, value) in self.plain_fields(gpu).map(|(_, bits, value)| (bits, value)).chain(counts) {
            assert!(value <= largest(bits), "{value} does not fit at bit {} of a kernel descriptor", bits.0);
            let word = &mut bytes.as_chunks_mut().0[bits.0 as usize / 32];
            *word = (u32::from_le_bytes(*word) | value << (bits.0 % 32)).to_le_bytes();
        }
        bytes[Self::ENTRY_OFFSET_AT..][..8].copy_from_slice(&self.entry_offset.to_le_bytes());
        bytes
    }

    pub fn from_bytes(gpu: Gpu, bytes: &[u8; Self::SIZE]) -> Self {
        let mut plain = Self::default();
        Self::default().plain_fields(gpu).for_each(|(name, bits, _)| plain.set_plain_field(name, extract(bytes, bits)));
        let count = |bits, granule| (extract(bytes, bits) + 1) * granule;
        let all_sgprs = gpu.addressable_sgprs() + gpu.hidden_sgprs(true, true);
        Self {
            entry_offset: i64::from_le_bytes(bytes.as_chunks().0[Self::ENTRY_OFFSET_AT / 8]),
            vgprs: count(VGPR_BLOCKS, plain.configure(gpu).vgpr_encoding_granule()),
            sgprs: if gpu.family() == Family::Gfx9 { count(SGPR_BLOCKS, SGPR_GRANULE) } else { all_sgprs },
            accum_offset: if gpu.has(Feature::Agprs) { count(ACCUM_BLOCKS, ACCUM_GRANULE) } else { 0 },
            enable_private_segment: extract(bytes, PRIVATE_SEGMENT) != 0,
            ..plain
        }
    }

    /// The most that the directive `.amdhsa_NAME` takes, if the chip has it.
    pub fn directive_limit(gpu: Gpu, name: &str) -> Option<u32> {
        match name {
            "next_free_vgpr" => Some(gpu.addressable_vgprs()),
            "next_free_sgpr" => Some(gpu.addressable_sgprs()),
            "accum_offset" => gpu.has(Feature::Agprs).then_some(ACCUM_GRANULE << ACCUM_BLOCKS.1),
            "reserve_vcc" | "reserve_xnack_mask" => Some(1),
            "reserve_flat_scratch" => (!gpu.has(Feature::ArchitectedScratch)).then_some(1),
            _ if name == private_segment_directive(gpu) => Some(1),
            _ => Self::default().plain_fields(gpu).find(|field| field.0 == name).map(|(_, bits, _)| largest(bits)),
        }
    }

    /// From the values of `.amdhsa_` directives, each within its [limit](Self::directive_limit).
    pub fn from_directives(gpu: Gpu, directives: &[(&str, u32)]) -> Result<Self, String> {
        let given = |name| directives.iter().find(|directive| directive.0 == name).map(|directive| directive.1);
        let required = |name| given(name).ok_or_else(|| format!("the kernel needs .amdhsa_{name}"));
        let reserves = |name| given(name) != Some(0);
        let hidden = gpu.hidden_sgprs(reserves("reserve_vcc"), reserves("reserve_flat_scratch"));
        let mut descriptor = Self {
            vgprs: required("next_free_vgpr")?,
            sgprs: required("next_free_sgpr")? + hidden,
            accum_offset: if gpu.has(Feature::Agprs) { required("accum_offset")? } else { 0 },
            enable_private_segment: given(private_segment_directive(gpu)) == Some(1),
            system_sgpr_workgroup_id_x: true,
            float_denorm_mode_32: 0,
            ..Self::new(gpu)
        };
        directives.iter().for_each(|&(name, value)| descriptor.set_plain_field(name, value));

        let enabled = descriptor.enabled_user_sgprs();
        let most = Self::directive_limit(gpu, "user_sgpr_count").unwrap_or(0);
        descriptor.user_sgpr_count = Some(given("user_sgpr_count").unwrap_or(enabled))
            .filter(|count| (enabled..=most).contains(count))
            .ok_or_else(|| {
                format!("the kernel enables {enabled} user SGPRs, which .amdhsa_user_sgpr_count cannot cover")
            })? as u8;
        let (offset, end) = (descriptor.accum_offset, descriptor.vgprs.max(1).next_multiple_of(ACCUM_GRANULE));
        if gpu.has(Feature::Agprs) && !(offset.is_multiple_of(ACCUM_GRANULE) && (1..=end).contains(&offset)) {
            return Err(format!(".amdhsa_accum_offset must be a multiple of {ACCUM_GRANULE}, from that to {end}"));
        }
        Ok(descriptor)
    }

    /// The lines between `.amdhsa_kernel NAME` and `.end_amdhsa_kernel`, which assemble to [`Self::to_bytes`].
    pub fn directives(&self, gpu: Gpu) -> impl fmt::Display {
        let is_cdna = gpu.family() == Family::Gfx9;
        let architected = gpu.has(Feature::ArchitectedScratch);
        // The assembler adds the hidden SGPRs back; it is told to reserve them all, so that it adds the same number.
        let named_sgprs = self.sgprs.saturating_sub(if is_cdna { gpu.hidden_sgprs(true, true) } else { 0 });
        let counts = [
            Some((private_segment_directive(gpu), self.enable_private_segment.into())),
            Some(("next_free_vgpr", self.vgprs.max(1))),
            Some(("next_free_sgpr", named_sgprs.min(gpu.addressable_sgprs()))),
            is_cdna.then(|| ("accum_offset", self.accum_offset.max(1).next_multiple_of(ACCUM_GRANULE))),
            Some(("reserve_vcc", 1)),
            (!architected).then_some(("reserve_flat_scratch", 1)),
        ];
        fmt::from_fn(move |f| {
            let plain = self.plain_fields(gpu).map(|(name, _, value)| (name, value));
            plain
                .chain(counts.into_iter().flatten())
                .try_for_each(|(name, value)| writeln!(f, "\t\t.amdhsa_{name} {value}"))
        })
    }
}
