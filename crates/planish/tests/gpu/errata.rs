//! `planish check` finds each form of the errata, and the manual's table lists them. `BLESS=1` rewrites the table.

use std::fmt::Write;

use libtest_mimic::{Failed, Trial};
use planish_amdgpu_isa::{Erratum, Erratum::*, Gpu, Processor, Standing};
use planish_sim::Severity;

use crate::checker;

/// An erratum, a processor, an instruction that has the form, and a like one that does not.
#[rustfmt::skip]
const CASES: &[(Erratum, &str, &str, &str)] = &[
    (ReversedDpp, "gfx90a", "v_subrev_u32_dpp v0, v1, v2 row_shr:1", "v_subrev_f32_dpp v0, v1, v2 row_shr:1"),
    (ReversedDpp, "gfx1201", "v_subrev_co_u32_e64_dpp v0, s0, v1, v2 row_shr:1", "v_sub_co_u32_e64_dpp v0, s0, v1, v2 row_shr:1"),
    (ShiftDpp, "gfx1030", "v_lshlrev_b32_dpp v0, v1, v2 row_shr:1", "v_lshlrev_b32 v0, v1, v2"),
    (LaterShiftDpp, "gfx1100", "v_ashrrev_i32_dpp v0, v1, v2 row_shr:1", "v_ashrrev_i32 v0, v1, v2"),
    (Fp8Conversion, "gfx942", "v_cvt_f32_bf8 v0, v1", "v_cvt_f32_bf8_sdwa v0, v1 src0_sel:BYTE_0"),
    (NarrowConversion, "gfx1201", "v_cvt_pk_fp8_f32 v0, -v1, v2", "v_cvt_pk_fp8_f32 v0, v1, v2 op_sel:[0,0,1]"),
    (NarrowConversion, "gfx950", "v_cvt_pk_f32_fp8_sdwa v[0:1], v2 src0_sel:BYTE_1", "v_cvt_pk_f32_fp8_sdwa v[0:1], v2 src0_sel:WORD_1"),
    (TruncationClamp, "gfx1030", "v_cvt_pkrtz_f16_f32_e64 v0, v1, v2 clamp", "v_cvt_pkrtz_f16_f32_e64 v0, -v1, v2"),
    (ScalarHalfConstant, "gfx1150", "s_trunc_f16 s0, 2.0", "s_mul_f16 s0, s2, 2.0"),
    (DotAccumulatorAbsolute, "gfx1201", "v_dot2_f32_f16 v0, v1, v2, v3 neg_lo:[0,0,1] neg_hi:[0,0,1]", "v_dot2_f32_f16 v0, v1, v2, v3 neg_lo:[0,0,1]"),
    (DotAccumulatorSign, "gfx950", "v_dot2_f32_bf16 v0, v1, v2, v3 neg_lo:[0,0,1]", "v_dot2_f32_bf16 v0, v1, v2, v3 neg_lo:[1,0,0] neg_hi:[1,0,0]"),
    (PackedFmaHighSecond, "gfx950", "v_pk_fma_f32 v[0:1], v[2:3], v[4:5], v[0:1] op_sel:[0,1,0]", "v_pk_fma_f32 v[0:1], v[2:3], v[4:5], v[0:1] op_sel_hi:[1,0,1]"),
    (PackedFmaHighSecond, "gfx9-4-generic", "v_pk_fma_f32 v[0:1], v[2:3], v[4:5], v[0:1] op_sel:[0,1,0]", "v_pk_mul_f32 v[0:1], v[2:3], v[4:5] op_sel:[0,1]"),
    (PackedFmaHighFirst, "gfx950", "v_pk_fma_f32 v[0:1], v[2:3], v[4:5], v[0:1] op_sel:[1,0,0]", "v_pk_fma_f32 v[0:1], v[2:3], v[4:5], v[0:1] op_sel:[0,0,1]"),
    (MixConstant, "gfx942", "v_fma_mix_f32 v0, v1, 0.15915494, v2 op_sel_hi:[1,0,0]", "v_fma_mix_f32 v0, v1, 0.15915494, v2 op_sel_hi:[1,1,0]"),
    (MixConstant, "gfx1100", "v_fma_mixlo_f16 v0, v1, v2, 3", "v_fma_mixlo_f16 v0, v1, v2, 0"),
    (ExactMixConstant, "gfx1201", "v_fma_mix_f32 v0, v1, 1.0, v2 op_sel_hi:[1,0,0]", "v_fma_mix_f32 v0, v1, 1.0, v2 op_sel_hi:[1,1,0]"),
    (DotConstant, "gfx1201", "v_dot4_f32_fp8_fp8 v0, v1, 56, v2", "v_dot4_f32_fp8_fp8 v0, v1, v2, 1.0"),
    (Shift64LastVgpr, "gfx950", "v_lshlrev_b64 v[0:1], v7, v[2:3]", "v_lshlrev_b64 v[8:9], v7, v[2:3]"),
    (Wave64Overlap, "gfx1100 +wavefrontsize64", "v_cmp_lt_u32_e64 s[0:1], s0, v1", "v_cmp_lt_u32_e64 s[0:1], s1, v1"),
    (VopdParity, "gfx1100", "v_dual_mul_f32 v0, v2, v3 :: v_dual_add_f32 v1, v4, v6", "v_dual_mul_f32 v0, v2, v3 :: v_dual_add_f32 v1, v5, v6"),
    (VopdOverwrite, "gfx1200", "v_dual_mul_f32 v0, v2, v3 :: v_dual_add_f32 v1, v0, v6", "v_dual_mul_f32 v0, v1, v3 :: v_dual_add_f32 v1, v4, v6"),
    (NegativeScratchOffset, "gfx90a", "scratch_load_dword v0, off, s2 offset:-4", "scratch_load_dword v0, v1, off offset:-4"),
];

pub fn trials() -> Vec<Trial> {
    vec![Trial::test("errata_are_found", are_found), Trial::test("errata_are_as_the_manual_says", are_listed)]
}

fn findings(target: &str, instruction: &str) -> Result<Vec<(Severity, String)>, Failed> {
    let found = checker::findings(target, "", &format!("s_mov_b32 s2, 8\n{instruction}\ns_endpgm"))?.into_iter();
    let of_code = found.filter(|finding| !finding.rule.contains("the descriptor"));
    Ok(of_code.map(|finding| (finding.severity, finding.rule)).collect())
}

fn are_found() -> Result<(), Failed> {
    for &(erratum, target, bad, good) in CASES {
        let severity = if erratum.standing() == Standing::Wrong { Severity::Error } else { Severity::Warning };
        assert_eq!(findings(target, bad)?, [(severity, erratum.to_string())], "{bad}");
        assert_eq!(findings(target, good)?, [], "{good}");
    }
    assert_eq!(findings("gfx950", "v_cvt_f32_bf8 v0, v1")?, []);
    // No assembler takes an overlapping `v_mad_u64_u32`: the verifier's tests have it.
    let forms = Erratum::ALL.iter().filter(|&&erratum| erratum.is_form() && erratum != MadOverlap);
    forms.for_each(|erratum| assert!(CASES.iter().any(|case| case.0 == *erratum), "{erratum:?} has no case"));
    Ok(())
}

/// The chips that have it, with a whole family as the start of its names.
fn chips(erratum: Erratum) -> String {
    let chips = || Processor::all().iter().filter(|chip| !chip.is_generic()).map(|chip| chip.name);
    let has = |name: &str| Gpu::new(name, "").unwrap().has_erratum(erratum);
    let all_have = |start: &&str| chips().filter(|name| name.starts_with(start)).all(has);
    let group = |name: &'static str| {
        let starts = ["gfx", "gfx9", "gfx10", "gfx11", "gfx12", "gfx110", "gfx115"].into_iter();
        starts.filter(|start| name.starts_with(start)).find(all_have).unwrap_or(name)
    };
    let mut groups: Vec<_> = chips().filter(|name| has(name)).map(group).collect();
    groups.dedup();
    let spell = |group: &&str| match *group {
        "gfx" => "All".into(),
        "gfx110" | "gfx115" => format!("{group}x"),
        _ => group.to_string(),
    };
    groups.iter().map(spell).collect::<Vec<_>>().join(", ")
}

fn are_listed() -> Result<(), Failed> {
    let mut table = String::from("| Chips | Fault | Workaround | Source | `planish check` |\n|---|---|---|---|---|\n");
    for &erratum in Erratum::ALL {
        let found = match erratum.standing() {
            _ if !erratum.is_form() => "No one instruction shows it",
            Standing::Wrong => "Reports it",
            Standing::Doubtful => "With `--strict`",
        };
        let (chips, fault, workaround) = (chips(erratum), erratum.fault(), erratum.workaround());
        writeln!(table, "| {chips} | {fault} | {workaround} | {} | {found} |", erratum.source())?;
    }
    crate::manual::ends_with("internals/amdgpu-errata.md", &table)
}
