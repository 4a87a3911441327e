//! The timing model, on programs whose time can be worked out on paper.

use planish_amdgpu_isa::Gpu;

use super::{assemble, launch, settings};
use crate::{Buffer, Counts, Timing};

/// `program` has `;` between its lines. `s[0:1]` points at 16 KiB, and `v1` is four times the lane.
fn timing(cpu: &str, vgprs: u32, grid: [u32; 2], program: &str) -> Timing {
    let gpu = Gpu::new(cpu, "").unwrap();
    let start = "@s_load_b64 s[0:1], s[0:1], 0; v_lshlrev_b32 v1, 2, v0; s_waitcnt 0";
    let code = assemble(gpu, [start, program, "s_endpgm"].join(";").split(';').map(str::trim));
    let mut buffers = [Buffer::new("a", vec![0; 16 << 10]), Buffer::new("b", Vec::new())];
    launch(gpu, code, vgprs, &settings(gpu, grid), &mut buffers).unwrap().timing.unwrap()
}

/// The cycles that a program adds to the launch of one wave.
fn cycles(cpu: &str, program: &str) -> u64 {
    timing(cpu, 64, [1, 1], program).cycles - timing(cpu, 64, [1, 1], "").cycles
}

fn total(timing: &Timing, count: fn(&Counts) -> u64) -> u64 {
    timing.instructions.iter().map(count).sum()
}

#[test]
fn arithmetic_has_its_latency_and_its_rate() {
    let (chain, apart) = ("v_add_f32 v2, v2, v2;".repeat(10), "v_add_f32 v2, v3, v3;".repeat(10));
    assert_eq!([cycles("gfx1030", &chain), cycles("gfx1030", &apart)], [9 * 5 + 1, 10]);
    assert_eq!([cycles("gfx942", &chain), cycles("gfx942", &apart)], [40, 40]);
    assert_eq!(cycles("gfx1201", &"v_rcp_f32 v2, v3;".repeat(10)), 9 * 4 + 1);
    assert_eq!(cycles("gfx1201", "v_rcp_f32 v2, v3; v_add_f32 v4, v3, v3; v_add_f32 v4, v2, v2"), 11);
    assert_eq!([cycles("gfx1030", "s_nop 7"), cycles("gfx942", "s_nop 7")], [8, 32]);
}

#[test]
fn only_a_taken_branch_is_slow() {
    let skip = |condition| format!("s_cbranch_{condition} end; s_nop 0; end:");
    assert_eq!([cycles("gfx1030", &skip("execz")), cycles("gfx1030", &skip("execnz"))], [2, 32]);
}

#[test]
fn loads_overlap_until_a_wait() {
    let load = |register| format!("global_load_b32 {register}, v1, s[0:1]");
    let together = cycles("gfx1100", &[&*load("v2"), &load("v3"), "s_waitcnt vmcnt(0)"].join(";"));
    let in_turn = cycles("gfx1100", &[&*load("v2"), "s_waitcnt vmcnt(0)", &load("v3"), "s_waitcnt vmcnt(0)"].join(";"));
    assert_eq!([together, in_turn], [322, 642]);
}

#[test]
fn a_delay_lets_other_waves_use_the_vector_unit() {
    let chain = |delay: &str| format!("{delay}; v_add_f32 v2, v2, v2;").repeat(100);
    let [bare, delayed] = ["", "s_delay_alu instid0(VALU_DEP_1)"].map(chain);
    assert_eq!(cycles("gfx1100", &bare), cycles("gfx1100", &delayed));
    // Four waves on each SIMD.
    let [bare, delayed] = [bare, delayed].map(|program| timing("gfx1100", 64, [1, 16], &program).cycles);
    assert!(bare > 1500 && delayed < 550, "{bare} {delayed}");
}

#[test]
fn the_second_delay_applies_after_its_skip() {
    let program = |skip| {
        let delay = format!("s_delay_alu instskip({skip}) | instid1(TRANS32_DEP_1)");
        cycles("gfx1201", &format!("v_rcp_f32 v2, v3; {delay}; v_nop; v_nop; v_nop"))
    };
    assert_eq!(["SAME", "NEXT", "SKIP_1"].map(program), [13, 12, 11]);
}

#[test]
fn a_clause_keeps_other_waves_out() {
    let loads = "global_load_b32 v2, v1, s[0:1]; global_load_b32 v3, v4, s[0:1]";
    let stalls = |clause| {
        let program = format!("v_cvt_u32_f64 v4, 0; {clause}; {loads}");
        timing("gfx1100", 64, [1, 8], &program).instructions.iter().rev().nth(2).unwrap().unit_stalls
    };
    assert!(stalls("s_clause 1") > stalls("s_nop 0"));
}

#[test]
fn an_mfma_leaves_the_vector_unit_free() {
    let mfma = "v_mfma_f32_32x32x8_f16 v[16:31], v[2:3], v[4:5], v[16:31];";
    let mixed = format!("{mfma} {}", "v_add_f32 v6, v7, v7;".repeat(7));
    assert_eq!(cycles("gfx942", &[mfma; 10].concat()), 9 * 32 + 4);
    assert_eq!(cycles("gfx942", &mixed.repeat(10)), 10 * 32);
}

#[test]
fn registers_limit_the_waves_that_hide_a_load() {
    let program = "global_load_dword v2, v1, s[0:1]; s_waitcnt vmcnt(0)";
    let [few, many] = [64, 256].map(|vgprs| timing("gfx942", vgprs, [32, 1], program));
    assert_eq!([few.resident_waves, many.resident_waves], [32, 8]);
    assert!(many.cycles > 3 * few.cycles, "{} {}", few.cycles, many.cycles);
}

#[test]
fn a_barrier_holds_the_quick_wave() {
    let program = "v_readfirstlane_b32 s2, v0; s_cmp_eq_u32 s2, 0; s_cbranch_scc1 on; s_sleep 10; on: s_barrier";
    let stalls = total(&timing("gfx1100", 64, [1, 2], program), |counts| counts.barrier_stalls);
    assert_eq!(stalls, 1 + 641 - 32);
}

#[test]
fn lanes_that_share_a_bank_take_turns() {
    let conflicts = |cpu, address, load| {
        let program = format!("v_and_b32 v2, 7, v0; {address}; @{load}, v2");
        total(&timing(cpu, 64, [1, 1], &program), |counts| counts.bank_conflicts)
    };
    assert_eq!(conflicts("gfx1100", "v_mov_b32 v2, v1", "ds_load_b32 v4"), 0);
    assert_eq!(conflicts("gfx1100", "v_mov_b32 v2, 0", "ds_load_b32 v4"), 0);
    assert_eq!(conflicts("gfx1100", "v_lshlrev_b32 v2, 7, v2", "ds_load_b32 v4"), 7);
    assert_eq!(conflicts("gfx942", "v_lshlrev_b32 v2, 7, v2", "ds_load_b32 v4"), 2 * 7);
    assert_eq!(conflicts("gfx950", "v_lshlrev_b32 v2, 7, v2", "ds_load_b32 v4"), 3);
    assert_eq!(conflicts("gfx942", "v_lshlrev_b32 v2, 4, v0", "ds_load_b128 v[4:7]"), 0);
}

#[test]
fn scattered_lanes_need_more_lines() {
    let lines = |shift| {
        let timing =
            timing("gfx1100", 64, [1, 1], &format!("v_lshlrev_b32 v2, {shift}, v0; global_load_b32 v3, v2, s[0:1]"));
        [total(&timing, |counts| counts.cache_lines), total(&timing, |counts| counts.uncoalesced_lines)]
    };
    assert_eq!([2, 4, 8].map(lines), [[1, 0], [4, 3], [32, 31]]);
}
