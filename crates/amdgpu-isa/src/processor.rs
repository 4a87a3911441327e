//! The chips, one row each, and what tells them apart.

/// A generation of instruction encodings. Later generations compare greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Family {
    /// CDNA 2 to 4.
    Gfx9,
    /// RDNA 2.
    Gfx10,
    /// RDNA 3 and 3.5.
    Gfx11,
    /// RDNA 4.
    Gfx12,
}

/// Chips that know the same instructions: a column of the opcode table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum InstructionSet {
    Gfx90a,
    Gfx94,
    Gfx942,
    Gfx950,
    Gfx1030,
    Gfx1100,
    Gfx1150,
    Gfx1200,
}

/// A capability or rule that differs by chip. Whether an instruction exists is [`crate::Gpu::supports`], and bugs are
/// [`crate::Erratum`]s.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Feature {
    /// Waves of 32 lanes, and work-group processors that pair two compute units.
    Wave32,
    /// Accumulation registers, in one file with the VGPRs, and MFMA.
    Agprs,
    /// VGPR and AGPR tuples start at an even register.
    AlignedVgprs,
    Sdwa,
    /// DPP's `row_bcast` and whole-wave shifts.
    DppBroadcast,
    /// DPP's `row_share` and `row_xmask`, and DPP8.
    DppRowShare,
    /// DPP on the long encodings.
    Vop3Dpp,
    /// The second source of a DPP instruction may be an SGPR or an inline constant.
    DppScalarSrc1,
    /// A long encoding may carry a literal.
    Vop3Literal,
    /// Dual issue. Only set in wave32.
    Vopd,
    /// Two dual-issued moves may read the same bank, and any two halves the same VGPR.
    VopdSharedReads,
    /// 16-bit operands name either half of a VGPR, and 16-bit results keep the other half.
    True16,
    /// The assembler spells such halves `v0.l` and `v0.h`.
    True16Syntax,
    /// A `_d16` load keeps the other half of its register.
    D16PreservesHalf,
    ScalarFloat,
    PackedF32,
    /// A buffer instruction's `soffset` may be a constant.
    ConstantSoffset,
    /// Hardware sets up scratch: `scratch_*` instructions need no descriptor and no initialisation.
    ArchitectedScratch,
    /// A scratch address may be an SGPR plus a VGPR.
    ScratchSgprPlusVgpr,
    /// The VGPR or SGPR of a scratch address may be negative.
    SignedScratchBase,
    /// Group ids arrive in `ttmp9` and `ttmp7`.
    ArchitectedSgprs,
    /// The three work-item ids arrive packed in `v0`.
    PackedWorkItemIds,
    KernargPreload,
    /// The chip can replay memory instructions after a page fault.
    Xnack,
    Sramecc,
    /// A group's waves can be spread over compute units.
    TgSplit,
    /// Stores have a counter of their own.
    StoreCounter,
    /// One `s_wait_*cnt` instruction for each counter, in place of `s_waitcnt`.
    SplitCounters,
    /// Cache policy is `sc0`, `sc1` and `nt`.
    ScopeBits,
    /// Cache policy is a scope and a temporal hint.
    ScopeField,
    /// MODE has the IEEE and DX10 clamp bits.
    IeeeMode,
    /// Global float atomics work on fine-grained remote memory at agent scope.
    FineGrainedAtomics,
    /// Global `f32` atomic addition keeps denormals.
    AtomicAddDenormals,

    /// No processor has these three: the input asks for them. The compiler forms no `v_fma_mix*`.
    AvoidMixedFma,
    /// It folds nothing into an SDWA operand.
    AvoidSdwa,
    /// Each access to memory is waited for at once, so that a fault stops the wave there.
    PreciseMemory,

    // The rest are hazards.
    /// Software counts the wait states between dependent instructions.
    WaitStates,
    /// The further wait states of CDNA 3: after a VALU writes an SGPR, a transcendental's result or part of a VGPR.
    ForwardingWaitStates,
    /// The longer matrix latencies of CDNA 4.
    Cdna4WaitStates,
    /// A VALU may not read a transcendental's result soon after it.
    TransUseHazard,
    /// A VALU may not read two fresh results with a write of EXEC between them. Only set in wave64.
    PartialForwardingHazard,
    /// An SGPR read as a lane mask, then written, needs a wait before it is read. Only set in wave64.
    MaskWriteHazard,
    /// An SGPR that a VALU has read, then written, needs a wait before it is read.
    SgprReadHazard,
    /// `s_denorm_mode` may not closely follow a float atomic.
    AtomicDenormModeHazard,
    /// A double MFMA exposes the vector result before it to the memory instruction after it.
    DoubleMfmaHazard,
}

impl Feature {
    pub(crate) const fn set(features: &[Feature]) -> u64 {
        let (mut set, mut index) = (0, 0);
        while index < features.len() {
            set |= 1 << features[index] as u32;
            index += 1;
        }
        set
    }
}

/// One chip, or a generic target whose code runs on several.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Processor {
    pub name: &'static str,
    /// The low byte of an ELF file's `e_flags`.
    pub machine: u8,
    pub family: Family,
    pub(crate) instructions: InstructionSet,
    pub(crate) features: u64,
    /// If it is generic, the starts of the names of the chips that run its code.
    members: &'static [&'static str],
    /// Vector registers a lane in one SIMD, at the smallest wave size.
    pub(crate) vgpr_file: u32,
    /// The step in which they are handed out.
    pub(crate) vgpr_granule: u32,
    /// The most LDS bytes that a group may use.
    pub lds_bytes: u32,
    /// The step in which LDS bytes are handed out.
    pub lds_granule: u32,
    /// The most scratch bytes that a wave may use.
    pub(crate) scratch_bytes: u32,
}

use Feature::*;

const GFX90A: Processor = Processor {
    name: "gfx90a",
    machine: 0x3f,
    family: Family::Gfx9,
    instructions: InstructionSet::Gfx90a,
    features: CDNA | Feature::set(&[DoubleMfmaHazard]),
    members: &[],
    vgpr_file: 512,
    vgpr_granule: 8,
    lds_bytes: 64 << 10,
    lds_granule: 512,
    scratch_bytes: 1024 * 0x1fff,
};
const GFX942: Processor =
    Processor { instructions: InstructionSet::Gfx942, features: CDNA | CDNA3, ..GFX90A.named("gfx942", 0x4c) };
const GFX950: Processor = Processor {
    instructions: InstructionSet::Gfx950,
    lds_bytes: 160 << 10,
    lds_granule: 1280,
    ..GFX942.named("gfx950", 0x4f).with(&[Cdna4WaitStates])
};
const GFX1030: Processor = Processor {
    family: Family::Gfx10,
    instructions: InstructionSet::Gfx1030,
    features: RDNA | Feature::set(&[Sdwa, ConstantSoffset, IeeeMode, AtomicDenormModeHazard]),
    vgpr_file: 1024,
    vgpr_granule: 16,
    ..GFX90A.named("gfx1030", 0x36)
};
const GFX11: Processor = Processor {
    family: Family::Gfx11,
    instructions: InstructionSet::Gfx1100,
    features: RDNA | RDNA3 | RDNA3_ONLY,
    scratch_bytes: 256 * 0x7fff,
    ..GFX1030
};
const GFX110X: Processor = GFX11.with(&[TransUseHazard]);
const GFX115X: Processor =
    Processor { instructions: InstructionSet::Gfx1150, ..GFX11.with(&[ScalarFloat, DppScalarSrc1]) };
const GFX12: Processor = Processor {
    family: Family::Gfx12,
    instructions: InstructionSet::Gfx1200,
    features: RDNA | RDNA3 | RDNA4,
    scratch_bytes: 256 * 0x3ffff,
    ..GFX11.with_large_file()
};

#[rustfmt::skip]
mod generations {
    use super::Feature::{self, *};

    pub const CDNA: u64 = Feature::set(&[
        Agprs, AlignedVgprs, Sdwa, DppBroadcast, PackedF32, ConstantSoffset, PackedWorkItemIds, KernargPreload, Xnack,
        Sramecc, TgSplit, IeeeMode, WaitStates,
    ]);
    pub const CDNA3: u64 = Feature::set(&[
        ArchitectedScratch, ScratchSgprPlusVgpr, ScopeBits, FineGrainedAtomics, AtomicAddDenormals,
        ForwardingWaitStates,
    ]);
    pub const RDNA: u64 = Feature::set(&[Wave32, DppRowShare, Vop3Literal, D16PreservesHalf, StoreCounter]);
    pub const RDNA3: u64 = Feature::set(&[
        Vop3Dpp, Vopd, True16, ArchitectedScratch, ScratchSgprPlusVgpr, PackedWorkItemIds, AtomicAddDenormals,
    ]);
    pub const RDNA3_ONLY: u64 = Feature::set(&[
        True16Syntax, ConstantSoffset, IeeeMode, PartialForwardingHazard, MaskWriteHazard,
    ]);
    pub const RDNA4: u64 = Feature::set(&[
        ScalarFloat, DppScalarSrc1, VopdSharedReads, SignedScratchBase, ArchitectedSgprs, SplitCounters, ScopeField,
        FineGrainedAtomics, SgprReadHazard,
    ]);
}
use generations::*;

static PROCESSORS: [Processor; 24] = [
    GFX90A,
    GFX942,
    GFX950,
    Processor { instructions: InstructionSet::Gfx94, ..GFX942.generic("gfx9-4-generic", 0x5f, &["gfx942", "gfx950"]) }
        .with(&[Cdna4WaitStates]),
    GFX1030,
    GFX1030.named("gfx1031", 0x37),
    GFX1030.named("gfx1032", 0x38),
    GFX1030.named("gfx1033", 0x39),
    GFX1030.named("gfx1034", 0x3e),
    GFX1030.named("gfx1035", 0x3d),
    GFX1030.named("gfx1036", 0x45),
    GFX1030.generic("gfx10-3-generic", 0x53, &["gfx103"]),
    GFX110X.named("gfx1100", 0x41).with_large_file(),
    GFX110X.named("gfx1101", 0x46).with_large_file(),
    GFX110X.named("gfx1102", 0x47),
    GFX110X.named("gfx1103", 0x44),
    GFX115X.named("gfx1150", 0x43),
    GFX115X.named("gfx1151", 0x4a).with_large_file(),
    GFX115X.named("gfx1152", 0x55),
    GFX115X.named("gfx1153", 0x58),
    GFX110X.generic("gfx11-generic", 0x54, &["gfx110", "gfx115"]),
    GFX12.named("gfx1200", 0x48),
    GFX12.named("gfx1201", 0x4e),
    GFX12.generic("gfx12-generic", 0x59, &["gfx120"]),
];

impl Processor {
    /// Every processor that is supported.
    pub fn all() -> &'static [Processor] {
        &PROCESSORS
    }

    /// Whether this is a `-generic` target, which needs code object version 6.
    pub fn is_generic(&self) -> bool {
        !self.members.is_empty()
    }

    /// Whether code for this processor may run on that chip.
    pub const fn runs_on(&self, chip: &Processor) -> bool {
        chip.members.is_empty() && (self.machine == chip.machine || starts_with_any(chip.name, self.members))
    }

    const fn generic(self, name: &'static str, machine: u8, members: &'static [&'static str]) -> Self {
        Self { members, ..self.named(name, machine) }
    }

    const fn named(self, name: &'static str, machine: u8) -> Self {
        Self { name, machine, ..self }
    }

    const fn with(self, features: &[Feature]) -> Self {
        Self { features: self.features | Feature::set(features), ..self }
    }

    const fn with_large_file(self) -> Self {
        Self { vgpr_file: 1536, vgpr_granule: 24, ..self }
    }
}

/// A bit for each processor whose code may run on a chip with a name that starts so.
pub(crate) const fn chips(starts: &[&str]) -> u64 {
    let (mut set, mut pair) = (0, 0);
    while pair < PROCESSORS.len() * PROCESSORS.len() {
        let (number, chip) = (pair / PROCESSORS.len(), &PROCESSORS[pair % PROCESSORS.len()]);
        set |= ((PROCESSORS[number].runs_on(chip) && starts_with_any(chip.name, starts)) as u64) << number;
        pair += 1;
    }
    set
}

const fn starts_with_any(name: &str, mut starts: &[&str]) -> bool {
    while let [start, rest @ ..] = starts {
        if start.len() <= name.len() && name.split_at(start.len()).0.eq_ignore_ascii_case(start) {
            return true;
        }
        starts = rest;
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_generic_target_has_the_hazards_of_its_members() {
        let hazards = u64::MAX << WaitStates as u32;
        for generic in Processor::all().iter().filter(|processor| processor.is_generic()) {
            let members: Vec<_> = Processor::all().iter().filter(|chip| generic.runs_on(chip)).collect();
            assert!(members.len() > 1, "{}", generic.name);
            for chip in members {
                assert_eq!(chip.features & hazards & !generic.features, 0, "{} on {}", generic.name, chip.name);
            }
        }
    }
}
