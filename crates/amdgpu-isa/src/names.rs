//! The names of fields' values, which also say what values a chip has.
//!
//! A list of words is one string, in which a word's position is its value and `-` is a gap.

use crate::{Family, Feature, Flags, Gpu, Inst};

pub fn word(words: &'static str, value: u32) -> Option<&'static str> {
    words.split(' ').nth(value as usize).filter(|word| *word != "-")
}

pub fn value(words: &str, word: &str) -> Option<u32> {
    words.split(' ').position(|known| known == word).map(|position| position as u32)
}

pub const INV_TWO_PI_F64: &str = "0.15915494309189532";
pub const OMODS: &str = "- mul:2 mul:4 div:2";
pub const CHANNELS: &str = "x y z w";
pub const COUNTERS: [&str; 3] = ["vmcnt", "expcnt", "lgkmcnt"];
pub const DELAYS: &str = "NO_DEP VALU_DEP_1 VALU_DEP_2 VALU_DEP_3 VALU_DEP_4 TRANS32_DEP_1 TRANS32_DEP_2 TRANS32_DEP_3 \
    FMA_ACCUM_CYCLE_1 SALU_CYCLE_1 SALU_CYCLE_2 SALU_CYCLE_3";
/// Each part of `s_delay_alu`: its name, its lowest bit, its mask and its words.
pub const DELAY_PARTS: [(&str, u32, u32, &str); 3] = [
    ("instid0", 0, 15, DELAYS),
    ("instskip", 4, 7, "SAME NEXT SKIP_1 SKIP_2 SKIP_3 SKIP_4"),
    ("instid1", 7, 15, DELAYS),
];
/// After `UC_VERSION_`.
pub const VERSIONS: &str = "GFX7 - - - GFX10 - GFX11 - - GFX12";
/// Bits 13 to 15 of a version.
pub const VERSION_BITS: &str = "W64_BIT W32_BIT MDP_BIT";
pub const GPR_INDEX_BITS: &str = "SRC0 SRC1 SRC2 DST";

/// After `HW_REG_`.
pub fn hardware_registers(gpu: Gpu) -> &'static str {
    match gpu.family() {
        Family::Gfx9 if gpu.has(Feature::ScopeBits) => {
            "- MODE STATUS TRAPSTS HW_ID GPR_ALLOC LDS_ALLOC IB_STS - - - - - - - SH_MEM_BASES TBA_LO TBA_HI TMA_LO TMA_HI \
             XCC_ID SQ_PERF_SNAPSHOT_DATA SQ_PERF_SNAPSHOT_DATA1 SQ_PERF_SNAPSHOT_PC_LO SQ_PERF_SNAPSHOT_PC_HI"
        }
        Family::Gfx9 => {
            "- MODE STATUS TRAPSTS HW_ID GPR_ALLOC LDS_ALLOC IB_STS - - - - - - - SH_MEM_BASES TBA_LO TBA_HI TMA_LO TMA_HI"
        }
        Family::Gfx10 => {
            "- MODE STATUS TRAPSTS - GPR_ALLOC LDS_ALLOC IB_STS - - - - - - - SH_MEM_BASES TBA_LO TBA_HI TMA_LO TMA_HI \
             FLAT_SCR_LO FLAT_SCR_HI - HW_ID1 HW_ID2 POPS_PACKER - - - SHADER_CYCLES"
        }
        Family::Gfx11 => {
            "- MODE STATUS TRAPSTS - GPR_ALLOC LDS_ALLOC IB_STS - - - - - - - SH_MEM_BASES - - PERF_SNAPSHOT_PC_LO \
             PERF_SNAPSHOT_PC_HI FLAT_SCR_LO FLAT_SCR_HI - HW_ID1 HW_ID2 - - PERF_SNAPSHOT_DATA - SHADER_CYCLES"
        }
        Family::Gfx12 => {
            "- WAVE_MODE WAVE_STATUS - WAVE_STATE_PRIV WAVE_GPR_ALLOC WAVE_LDS_ALLOC IB_STS - - PERF_SNAPSHOT_DATA \
             PERF_SNAPSHOT_PC_LO PERF_SNAPSHOT_PC_HI - - PERF_SNAPSHOT_DATA1 PERF_SNAPSHOT_DATA2 WAVE_EXCP_FLAG_PRIV \
             WAVE_EXCP_FLAG_USER WAVE_TRAP_CTRL WAVE_SCRATCH_BASE_LO WAVE_SCRATCH_BASE_HI - WAVE_HW_ID1 WAVE_HW_ID2 - \
             WAVE_SCHED_MODE - - SHADER_CYCLES_LO SHADER_CYCLES_HI WAVE_DVGPR_ALLOC_LO WAVE_DVGPR_ALLOC_HI"
        }
    }
}

/// The id of the first message that returns a value.
pub const FIRST_RETURNING: u32 = 128;

/// After `MSG_`: the plain messages, and those from [`FIRST_RETURNING`].
pub fn messages(gpu: Gpu) -> [&'static str; 2] {
    const RETURNING: &str = "RTN_GET_DOORBELL RTN_GET_DDID RTN_GET_TMA RTN_GET_REALTIME RTN_SAVE_WAVE RTN_GET_TBA \
        RTN_GET_TBA_TO_PC RTN_GET_SE_AID_ID";
    match gpu.family() {
        Family::Gfx9 => [
            "- INTERRUPT GS GS_DONE SAVEWAVE STALL_WAVE_GEN HALT_WAVES ORDERED_PS_DONE EARLY_PRIM_DEALLOC GS_ALLOC_REQ \
              GET_DOORBELL - - - - SYSMSG",
            "-",
        ],
        Family::Gfx10 => [
            "- INTERRUPT GS GS_DONE SAVEWAVE STALL_WAVE_GEN HALT_WAVES ORDERED_PS_DONE EARLY_PRIM_DEALLOC GS_ALLOC_REQ \
              GET_DOORBELL GET_DDID - - - SYSMSG",
            "-",
        ],
        Family::Gfx11 => [
            "- INTERRUPT HS_TESSFACTOR DEALLOC_VGPRS - STALL_WAVE_GEN HALT_WAVES - - GS_ALLOC_REQ",
            RETURNING.trim_end_matches(" RTN_GET_SE_AID_ID"),
        ],
        Family::Gfx12 => ["- INTERRUPT HS_TESSFACTOR DEALLOC_VGPRS - - - - - GS_ALLOC_REQ", RETURNING],
    }
}

/// The operations of a message that needs one.
pub fn message_operations(message: &str) -> Option<&'static str> {
    match message {
        "GS" => Some("- GS_OP_CUT GS_OP_EMIT GS_OP_EMIT_CUT"),
        "GS_DONE" => Some("GS_OP_NOP GS_OP_CUT GS_OP_EMIT GS_OP_EMIT_CUT"),
        "SYSMSG" => Some("- SYSMSG_OP_ECC_ERR_INTERRUPT SYSMSG_OP_REG_RD - SYSMSG_OP_TTRACE_PC"),
        _ => None,
    }
}

/// The prefix of an instruction's temporal hints, and their words.
pub fn temporal_hints(inst: &Inst) -> (&'static str, &'static str) {
    let is_system = inst.modifiers.scope() == 3;
    match inst.opcode {
        opcode if opcode.is(Flags::ATOMIC) => ("TH_ATOMIC_", "RT RETURN NT NT_RETURN CASCADE_RT - CASCADE_NT"),
        opcode if opcode.is(Flags::STORE) && is_system => ("TH_STORE_", "RT NT HT BYPASS NT_RT RT_NT NT_HT NT_WB"),
        opcode if opcode.is(Flags::STORE) => ("TH_STORE_", "RT NT HT WB NT_RT RT_NT NT_HT NT_WB"),
        _ if is_system => ("TH_LOAD_", "RT NT HT BYPASS NT_RT RT_NT NT_HT"),
        _ => ("TH_LOAD_", "RT NT HT LU NT_RT RT_NT NT_HT"),
    }
}

/// The prefix and the word of a hint that the instruction can take. Only an atomic that reaches the device can cascade.
pub fn temporal_hint(inst: &Inst, hint: u32) -> Option<(&'static str, &'static str)> {
    let (prefix, words) = temporal_hints(inst);
    Some((prefix, word(words, hint).filter(|word| !word.starts_with("CASCADE") || inst.modifiers.scope() >= 2)?))
}

pub fn export_target(gpu: Gpu, target: u32) -> Option<String> {
    let is_gfx10 = gpu.family() == Family::Gfx10;
    Some(match target {
        0..8 => format!("mrt{target}"),
        8 => "mrtz".into(),
        9 if is_gfx10 => "null".into(),
        12..17 => format!("pos{}", target - 12),
        20 => "prim".into(),
        21..23 if !is_gfx10 => format!("dual_src_blend{}", target - 21),
        32..64 if is_gfx10 => format!("param{}", target - 32),
        _ => return None,
    })
}

/// The two halves of a gfx9 buffer format, after `BUF_DATA_FORMAT_` and `BUF_NUM_FORMAT_`.
pub const DATA_FORMATS: &str = "INVALID 8 16 8_8 32 16_16 10_11_11 11_11_10 10_10_10_2 2_10_10_10 8_8_8_8 32_32 \
    16_16_16_16 32_32_32 32_32_32_32 RESERVED_15";
pub const NUMBER_FORMATS: &str = "UNORM SNORM USCALED SSCALED UINT SINT RESERVED_6 FLOAT";

/// RDNA numbers the pairs that exist, in order. These are their names, after `BUF_FMT_`.
pub fn unified_formats(gpu: Gpu) -> impl Iterator<Item = String> {
    // For each data format, a bit for each number format.
    let numbers: [u8; 14] = match gpu.family() {
        Family::Gfx10 => [0x3f, 0xbf, 0x3f, 0xb0, 0xbf, 0xbf, 0xbf, 0x3f, 0x3f, 0x3f, 0xb0, 0xbf, 0xb0, 0xb0],
        _ => [0x3f, 0xbf, 0x3f, 0xb0, 0xbf, 0x80, 0x80, 0x33, 0x3f, 0x3f, 0xb0, 0xbf, 0xb0, 0xb0],
    };
    let pairs = DATA_FORMATS.split(' ').skip(1).zip(numbers).flat_map(|(data, bits)| {
        let numbers = NUMBER_FORMATS.split(' ').enumerate().filter(move |(bit, _)| bits >> bit & 1 != 0);
        numbers.map(move |(_, number)| format!("{data}_{number}"))
    });
    std::iter::once("INVALID".into()).chain(pairs)
}

impl Gpu {
    /// The widths of the components of a buffer format, highest first, and their kind: `2_10_10_10_UNORM`.
    pub fn buffer_format(self, code: u32) -> Option<String> {
        let name = match self.family() {
            Family::Gfx9 => format!("{}_{}", word(DATA_FORMATS, code & 15)?, word(NUMBER_FORMATS, code >> 4)?),
            _ => unified_formats(self).nth(code as usize)?,
        };
        (!name.contains("INVALID") && !name.contains("RESERVED")).then_some(name)
    }
}

/// Values of `dpp_ctrl` that share a name.
#[derive(Clone, Copy)]
pub struct DppPattern {
    pub name: &'static str,
    pub first: u16,
    pub count: u16,
    /// The number that is written for the first; none for a name that stands alone.
    pub argument: Option<u16>,
}

pub fn dpp_patterns(gpu: Gpu) -> impl Iterator<Item = DppPattern> {
    let (cdna, rdna) = (gpu.has(Feature::DppBroadcast), gpu.has(Feature::DppRowShare));
    let patterns = [
        (true, "quad_perm", 0, 256, None),
        (true, "row_shl", 0x101, 15, Some(1)),
        (true, "row_shr", 0x111, 15, Some(1)),
        (true, "row_ror", 0x121, 15, Some(1)),
        (cdna, "wave_shl", 0x130, 1, Some(1)),
        (cdna, "wave_rol", 0x134, 1, Some(1)),
        (cdna, "wave_shr", 0x138, 1, Some(1)),
        (cdna, "wave_ror", 0x13c, 1, Some(1)),
        (true, "row_mirror", 0x140, 1, None),
        (true, "row_half_mirror", 0x141, 1, None),
        (cdna, "row_bcast", 0x142, 1, Some(15)),
        (cdna, "row_bcast", 0x143, 1, Some(31)),
        (cdna, "row_newbcast", 0x150, 16, Some(0)),
        (rdna, "row_share", 0x150, 16, Some(0)),
        (rdna, "row_xmask", 0x160, 16, Some(0)),
    ];
    patterns.into_iter().filter_map(|(exists, name, first, count, argument)| {
        exists.then_some(DppPattern { name, first, count, argument })
    })
}

pub fn dpp_pattern(gpu: Gpu, ctrl: u16) -> Option<DppPattern> {
    dpp_patterns(gpu).find(|pattern| ctrl.wrapping_sub(pattern.first) < pattern.count)
}
