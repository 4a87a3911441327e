//! Where silicon departs from its manual, and the forms on which sources disagree: one row each, with its source.
//!
//! The compiler emits no form that a row describes, and `planish check` reports each in anyone's code. Distances
//! between two instructions are hazards, and are not here.

use std::fmt;

use crate::processor::chips;
use crate::{
    Flags, Format, Gpu, InlineFloat, Inst, Modifiers, Opcode, Operand, OperandType, Registers, Role, SdwaSelect, Unit,
};

use Opcode::*;

/// How much is known against a form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// A source reports wrong results.
    Wrong,
    /// Sources disagree, or forbid what other compilers commonly emit.
    Doubtful,
}

/// An instruction, and how many VGPRs its function names.
#[derive(Clone, Copy)]
struct Candidate<'a> {
    gpu: Gpu,
    inst: &'a Inst,
    vgprs: u32,
}

struct Row {
    chips: u64,
    standing: Standing,
    fault: &'static str,
    workaround: &'static str,
    source: &'static str,
    /// None if no one instruction shows it.
    test: Option<fn(Candidate) -> bool>,
}

macro_rules! errata {
    ($($name:ident: $standing:ident on $chips:expr, $test:expr; $fault:literal => $workaround:literal, $source:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Erratum {
            $($name,)*
        }

        impl Erratum {
            pub const ALL: &[Erratum] = &[$(Erratum::$name,)*];
        }

        const ROWS: &[Row] = &[$(Row {
            chips: chips(&$chips),
            standing: Standing::$standing,
            fault: $fault,
            workaround: $workaround,
            source: $source,
            test: $test,
        },)*];
    };
}

// A chip is named by the start of its name. A generic target has the errata of all the chips that it runs on.
errata! {
    ReversedDpp: Wrong on ["gfx"], Some(subtracts_in_reverse_with_dpp);
        "DPP on an integer `v_subrev` permutes the second source, not the first"
        => "permute with a `v_mov_b32` of its own",
        "llvm-project PR 216835; Mesa's `README-ISA.md`";
    ShiftDpp: Wrong on ["gfx9", "gfx10"], Some(shifts_with_dpp);
        "DPP on a shift permutes the second source, not the first"
        => "permute with a `v_mov_b32` of its own",
        "llvm-project PR 216835; Mesa's `README-ISA.md`";
    LaterShiftDpp: Doubtful on ["gfx11", "gfx12"], Some(shifts_with_dpp);
        "DPP on a shift may permute the second source, not the first"
        => "permute with a `v_mov_b32` of its own",
        "Mesa's `opcode_supports_dpp` refuses it; LLVM emits it";
    Fp8Conversion: Wrong on ["gfx942"], Some(widens_byte_without_sdwa);
        "`v_cvt_f32_fp8` and `v_cvt_f32_bf8` are unreliable without SDWA"
        => "select byte 0 with SDWA",
        "LLVM's feature `cvt-fp8-vop1-bug`";
    NarrowConversion: Doubtful on ["gfx942", "gfx950", "gfx12"], Some(modifies_narrow_conversion);
        "a conversion of floats of 8 bits or fewer may ignore signs, a clamp, DPP, or an SDWA select of another width"
        => "do that in an instruction of its own",
        "CDNA4 ISA guide, 7.3; RDNA4 ISA guide, 7.6";
    TruncationClamp: Wrong on ["gfx10"], Some(modifies_truncated_pair);
        "`v_cvt_pkrtz_f16_f32` ignores its output modifiers"
        => "clamp in an instruction of its own",
        "llvm-project issue 60591";
    PackedFmaHighSecond: Wrong on ["gfx950"], Some(|it| multiplies_high_half(it.inst, 1));
        "`v_pk_fma_f32` may lose its low product if `op_sel` takes the second factor from a high half"
        => "copy the factor to an even register",
        "ROCm/rocMLIR PR 2459";
    PackedFmaHighFirst: Doubtful on ["gfx950"], Some(|it| multiplies_high_half(it.inst, 0));
        "`v_pk_fma_f32` may lose its low product if `op_sel` takes the first factor from a high half"
        => "copy the factor to an even register",
        "ROCm/rocMLIR PR 2459 reports it of the second factor, and clears no other form";
    MixConstant: Wrong on ["gfx"], Some(|it| mixed_floats(it.inst).any(differs_as_half));
        "`v_fma_mix` reads an inline constant as a half, even where it takes a float"
        => "take the constant from a register",
        "LLVM's test `mad-mix.ll`";
    ExactMixConstant: Doubtful on ["gfx"], Some(|it| mixed_floats(it.inst).any(is_exact_as_half));
        "`v_fma_mix` may not widen the inline constant that it takes for a float"
        => "mark the source as a half in `op_sel_hi`",
        "Mesa emits it, LLVM does not, and tinygrad's emulator gives another value";
    DotConstant: Doubtful on ["gfx"], Some(multiplies_floats_by_constant);
        "an inline constant as a factor of a float dot product fills its elements in more than one way"
        => "take the constant from a register",
        "RDNA4 ISA guide, 7.2.2 against 7.7.2";
    ScalarHalfConstant: Doubtful on ["gfx115", "gfx12"], Some(reads_scalar_half_constant);
        "a scalar instruction on one half may read an inline constant as a float"
        => "take the constant from a register",
        "LLVM's `SOP1_F32_Inst` gives it a source of 32 bits; the guides give it a half";
    DotAccumulatorAbsolute: Doubtful on ["gfx"], Some(negates_accumulator_twice);
        "`neg_hi` on a dot product's accumulator takes its absolute value, though LLVM 22 writes it to negate"
        => "negate with `neg_lo` alone",
        "llvm-project PR 179224; RDNA4 ISA guide, 7.7";
    DotAccumulatorSign: Doubtful on ["gfx950"], Some(negates_bfloat_accumulator);
        "a dot product of `bfloat` may ignore the sign modifiers of its accumulator"
        => "change the sign in an instruction of its own",
        "CDNA4 ISA guide, `V_DOT2_F32_BF16`; LLVM emits it";
    Shift64LastVgpr: Wrong on ["gfx9"], Some(shifts_by_last_vgpr);
        "a 64-bit shift misreads an amount in the last VGPR of the wave's last group of 8"
        => "take the amount from another VGPR",
        "LLVM's `fixShift64HighRegBug`; llvm-project PR 183839";
    MadOverlap: Wrong on ["gfx110"], Some(overwrites_factor);
        "`v_mad_u64_u32` and `v_mad_i64_i32` misread a factor that the result overlaps"
        => "give the result other registers",
        "LLVM's feature `mad-intra-fwd-bug`";
    Wave64Overlap: Doubtful on ["gfx1"], Some(overwrites_scalar_source);
        "in wave64, the first half of a lane mask may overwrite a scalar source before the second half reads it"
        => "give the mask other registers",
        "RDNA3 ISA guide, 7.2.3.2; Mesa obeys it, and LLVM does not";
    VopdParity: Doubtful on ["gfx11"], Some(pairs_like_sources);
        "a dual-issue pair may read a stale value if its first sources, or its second, are both even or both odd"
        => "issue the two apart",
        "llvm-project PR 220348; LLVM 22 emits it";
    VopdOverwrite: Doubtful on ["gfx12"], Some(overwrites_second_half);
        "the first half of a dual-issue pair may overwrite a source of the second before that is read"
        => "exchange the halves, or issue them apart",
        "RDNA4 ISA guide, 7.8; Mesa obeys it, and LLVM does not";
    ScratchCarry: Wrong on ["gfx11"], None;
        "scratch that is addressed by an SGPR plus a VGPR fails if their sum carries from bit 1 to bit 2"
        => "add them first, unless both are multiples of 4",
        "LLVM's `checkFlatScratchSVSSwizzleBug`";
    NegativeScratchOffset: Wrong on ["gfx9"], Some(subtracts_from_scratch_sgpr);
        "scratch that is addressed by an SGPR faults with a negative offset"
        => "subtract from the SGPR",
        "LLVM's feature `negative-scratch-offset-bug`";
    TrapNop: Wrong on ["gfx110"], None;
        "`s_trap 2` may do nothing"
        => "then interrupt the queue, and halt",
        "LLVM's feature `priv-enabled-trap2-nop-bug`";
    UserSgprInit16: Wrong on ["gfx1100", "gfx1102"], None;
        "in wave32, fewer than 16 user and system SGPRs are not set up"
        => "ask for more user SGPRs",
        "LLVM's feature `user-sgpr-init16-bug`";
    GetPcZeroExtends: Wrong on ["gfx12"], None;
        "`s_getpc_b64` does not extend the sign of the address"
        => "extend it with `s_sext_i32_i16`",
        "LLVM's `hasGetPCZeroExtension`";
}

impl Erratum {
    #[inline]
    fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    pub fn standing(self) -> Standing {
        self.row().standing
    }

    pub fn fault(self) -> &'static str {
        self.row().fault
    }

    pub fn workaround(self) -> &'static str {
        self.row().workaround
    }

    pub fn source(self) -> &'static str {
        self.row().source
    }

    /// Whether one instruction can show it.
    pub fn is_form(self) -> bool {
        self.row().test.is_some()
    }

    /// Whether the instruction has this form, on a chip with this erratum. Its function names so many VGPRs.
    #[inline]
    pub fn is_in(self, gpu: Gpu, inst: &Inst, vgprs: u32) -> bool {
        gpu.has_erratum(self) && self.row().test.is_some_and(|test| test(Candidate { gpu, inst, vgprs }))
    }
}

impl fmt::Display for Erratum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.standing() == Standing::Wrong { "erratum" } else { "doubtful form" };
        write!(f, "{kind}: {} ({})", self.fault(), self.source())
    }
}

impl Gpu {
    #[inline]
    pub fn has_erratum(self, erratum: Erratum) -> bool {
        erratum.row().chips >> self.processor & 1 != 0
    }

    /// The errata whose form an instruction has. Its function names so many VGPRs.
    pub fn errata_in(self, inst: &Inst, vgprs: u32) -> impl Iterator<Item = Erratum> {
        Erratum::ALL.iter().copied().filter(move |erratum| erratum.is_in(self, inst, vgprs))
    }

    /// Whether an opcode with these modifiers is to be avoided, whatever its operands.
    pub fn avoids(self, opcode: Opcode, modifiers: Modifiers) -> bool {
        self.errata_in(&Inst::new(opcode, &[]).with_modifiers(modifiers), 0).next().is_some()
    }
}

fn subtracts_in_reverse_with_dpp(Candidate { inst, .. }: Candidate) -> bool {
    inst.modifiers.is_dpp()
        && matches!(inst.opcode, V_SUBREV_NC_U32 | V_SUBREV_CO_U32 | V_SUBREV_CO_CI_U32 | V_SUBREV_U16)
}

fn shifts_with_dpp(Candidate { inst, .. }: Candidate) -> bool {
    let shifts = [V_LSHLREV_B32, V_LSHRREV_B32, V_ASHRREV_I32, V_LSHLREV_B16, V_LSHRREV_B16, V_ASHRREV_I16];
    inst.modifiers.is_dpp() && shifts.contains(&inst.opcode)
}

fn widens_byte_without_sdwa(Candidate { inst, .. }: Candidate) -> bool {
    matches!(inst.opcode, V_CVT_F32_FP8 | V_CVT_F32_BF8) && !inst.modifiers.is_sdwa()
}

fn modifies_narrow_conversion(Candidate { inst, .. }: Candidate) -> bool {
    let (name, modifiers) = (inst.opcode.name(), inst.modifiers);
    if !name.starts_with("v_cvt") || !["fp8", "bf8", "fp6", "bf6", "fp4"].iter().any(|format| name.contains(format)) {
        return false;
    }
    let selects_half = matches!(modifiers.src_sel(0), SdwaSelect::Word0 | SdwaSelect::Word1);
    let misselects = modifiers.is_sdwa() && (selects_half != name.contains("_pk_") || modifiers.sext() != 0);
    misselects || modifiers.is_dpp() || modifiers.neg() | modifiers.abs() != 0 || modifies_result(modifiers)
}

fn modifies_truncated_pair(Candidate { inst, .. }: Candidate) -> bool {
    inst.opcode == V_CVT_PK_RTZ_F16_F32 && modifies_result(inst.modifiers)
}

fn modifies_result(modifiers: Modifiers) -> bool {
    modifiers.clamp() || modifiers.omod() != 0
}

fn reads_scalar_half_constant(Candidate { inst, .. }: Candidate) -> bool {
    let reads_half = inst.opcode.operands().get(1).is_some_and(|info| info.ty == OperandType::F16);
    inst.opcode.format() == Format::Sop1 && reads_half && matches!(inst.operands[1], Operand::Float(_))
}

fn negates_accumulator_twice(Candidate { inst, .. }: Candidate) -> bool {
    let is_packed_dot = inst.opcode.is(Flags::DOT) && inst.opcode.format() == Format::Vop3p;
    is_packed_dot && inst.modifiers.neg() & inst.modifiers.neg_hi() & 4 != 0
}

fn negates_bfloat_accumulator(Candidate { inst, .. }: Candidate) -> bool {
    inst.opcode == V_DOT2_F32_BF16 && (inst.modifiers.neg() | inst.modifiers.abs()) & 4 != 0
}

fn multiplies_high_half(inst: &Inst, factor: u8) -> bool {
    inst.opcode == V_PK_FMA_F32 && inst.modifiers.op_sel() >> factor & 1 != 0
}

/// Zero is the same in every reading.
fn is_constant(source: Operand) -> bool {
    matches!(source, Operand::Int(_) | Operand::Float(_)) && source != Operand::Int(0)
}

fn is_exact_as_half(source: Operand) -> bool {
    matches!(source, Operand::Float(number) if number != InlineFloat::InvTwoPi)
}

fn differs_as_half(source: Operand) -> bool {
    is_constant(source) && !is_exact_as_half(source)
}

/// The sources that a `v_fma_mix` takes as floats.
fn mixed_floats(inst: &Inst) -> impl Iterator<Item = Operand> {
    let count = if matches!(inst.opcode, V_FMA_MIX_F32 | V_FMA_MIXLO_F16 | V_FMA_MIXHI_F16) { 3 } else { 0 };
    (0..count).filter(|source| inst.modifiers.op_sel_hi() >> source & 1 == 0).map(|source| inst.operands[1 + source])
}

fn multiplies_floats_by_constant(Candidate { inst, .. }: Candidate) -> bool {
    let is_float_dot = inst.opcode.is(Flags::DOT) && inst.opcode.operands()[0].ty.is_float();
    is_float_dot && inst.operands[1..3].iter().copied().any(is_constant)
}

fn shifts_by_last_vgpr(Candidate { inst, vgprs, .. }: Candidate) -> bool {
    matches!(inst.opcode, V_LSHLREV_B64 | V_LSHRREV_B64 | V_ASHRREV_I64)
        && matches!(inst.operands[1], Operand::Vgpr(amount) if amount % 8 == 7 && u32::from(amount) + 1 >= vgprs)
}

fn overwrites_factor(Candidate { gpu, inst, .. }: Candidate) -> bool {
    let overlaps = |index| inst.registers(gpu, 0).zip(inst.registers(gpu, index)).is_some_and(|(a, b)| a.overlaps(b));
    matches!(inst.opcode, V_MAD_U64_U32 | V_MAD_I64_I32) && (overlaps(2) || overlaps(3))
}

fn overwrites_scalar_source(Candidate { gpu, inst, .. }: Candidate) -> bool {
    if !gpu.is_wave64() || inst.opcode.unit() != Unit::Valu {
        return false;
    }
    let (defs, uses) = inst.opcode.operands().split_at(inst.opcode.defs());
    let mask = defs.iter().position(|info| info.ty == OperandType::Mask).and_then(|index| inst.registers(gpu, index));
    let data = (defs.len()..).zip(uses).filter(|(_, info)| info.ty != OperandType::Mask);
    let mut data = data.filter_map(|(index, _)| inst.registers(gpu, index));
    mask.is_some_and(|mask| data.any(|source| source.overlaps(Registers { count: 1, ..mask })))
}

fn pairs_like_sources(Candidate { inst, .. }: Candidate) -> bool {
    let are_alike = |[x, y]: &[Inst; 2], index: usize| match (x.operands[index], y.operands[index]) {
        (Operand::Vgpr(x), Operand::Vgpr(y)) => x % 2 == y % 2,
        _ => false,
    };
    inst.halves().is_some_and(|halves| are_alike(&halves, 1) || are_alike(&halves, 2))
}

fn overwrites_second_half(Candidate { inst, .. }: Candidate) -> bool {
    inst.halves().is_some_and(|[x, y]| y.operands[1..].contains(&x.operands[0]))
}

fn subtracts_from_scratch_sgpr(Candidate { inst, .. }: Candidate) -> bool {
    inst.opcode.format() == Format::Scratch && inst.modifiers.offset() < 0 && !inst.operand(Role::Saddr).is_none()
}
