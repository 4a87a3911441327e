//! `planish check` on code that the simulator cannot run, and on what a descriptor leaves unsaid.

use libtest_mimic::{Failed, Trial};
use planish::Options;
use planish_amdgpu_isa::Gpu;
use planish_sim::Finding;

/// A name, a processor, code with `; ` between its lines, and what is found unless the lines after `? ` are kept.
#[rustfmt::skip]
const CASES: &[(&str, &str, &str, &str)] = &[
    ("samples", "gfx1201", "image_sample_lz v1, v0, s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_1D; s_wait_loadcnt 0; \
        ? s_wait_samplecnt 0; v_mov_b32 v2, v1", "wait for samplecnt(0)"),
    ("loads_beside_samples", "gfx1201", "image_load v1, v0, s[0:7] dmask:1 dim:SQ_RSRC_IMG_1D; \
        image_sample_lz v2, v0, s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_1D; s_wait_loadcnt 1; ? s_wait_loadcnt 0; v_mov_b32 v3, v1",
        "wait for loadcnt(0)"),
    ("rays", "gfx1201", "image_bvh_intersect_ray v[12:15], [v0, v1, v[2:4], v[5:7], v[8:10]], s[0:3]; s_wait_loadcnt 0; \
        ? s_wait_bvhcnt 0; v_mov_b32 v2, v12", "wait for bvhcnt(0)"),
    ("a_load_over_a_sample", "gfx1100", "image_sample_lz v1, v0, s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_1D; \
        ? s_waitcnt vmcnt(0); image_load v1, v0, s[0:7] dmask:1 dim:SQ_RSRC_IMG_1D", "wait for vmcnt(0)"),
    ("exports", "gfx1030", "exp mrt0 v1, v1, v1, v1; exp mrt1 v2, v2, v2, v2; v_mov_b32 v3, v1; ? s_waitcnt expcnt(1); \
        v_mov_b32 v1, 0", "wait for expcnt(1)"),
    ("exports_of_two_kinds", "gfx1201", "export pos0 v1, v1, v1, v1; export mrt0 v2, v2, v2, v2; s_wait_expcnt 1; \
        ? s_wait_expcnt 0; s_mov_b32 exec_lo, 1", "wait for expcnt(0)"),
    ("parameters", "gfx1100", "lds_param_load v1, attr0.x; lds_param_load v2, attr1.x; s_waitcnt lgkmcnt(0); \
        ? v_interp_p10_f32 v3, v1, v0, v1 wait_exp:1; v_mov_b32 v4, v1", "wait for expcnt(1)"),
    ("the_farthest_partial_forwarding", "gfx1100 +wavefrontsize64", "v_mov_b32 v1, 0; v_nop; v_nop; s_mov_b64 exec, -1; \
        v_mov_b32 v2, 0; v_nop; v_nop; v_nop; v_nop; ? s_waitcnt_depctr 0xfff; v_add_nc_u32 v3, v1, v2",
        "wait for va_vdst(0) first"),
    ("scratch_behind_a_test_of_the_pointer", "gfx942", "? s_mov_b64 s[0:1], src_private_base; ? s_cmp_eq_u32 s1, s3; \
        s_cbranch_scc0 1f; scratch_store_dword v0, v1, off; 1:", "enable the private segment, and give its size"),
];

pub fn trials() -> Vec<Trial> {
    let case =
        |&(name, cpu, code, fix): &(_, _, _, _)| Trial::test(format!("check_of_{name}"), move || judge(cpu, code, fix));
    let others = [
        Trial::test("check_of_scratch_in_a_callee", callee),
        Trial::test("check_of_flat_scratch", flat_scratch),
        Trial::test("check_of_many_short_paths", short_paths),
    ];
    CASES.iter().map(case).chain(others).collect()
}

/// What is found in a kernel with this code and these directives. `target` is a processor, and perhaps its features.
pub fn findings(target: &str, directives: &str, code: &str) -> Result<Vec<Finding>, Failed> {
    let (cpu, features) = target.split_once(' ').unwrap_or((target, ""));
    let mut options = Options::default();
    (options.cpu, options.features, options.format) = (Some(cpu.into()), features.into(), planish::Format::Object);
    let lanes = Gpu::new(cpu, features)?.wave_size();
    let extra =
        if cpu.starts_with("gfx9") { "accum_offset 16".into() } else { format!("wavefront_size32 {}", 2 - lanes / 32) };
    let source = format!(
        ".text\n.p2align 8\n.type k,@function\nk:\n{code}\n.rodata\n.p2align 6\n.amdhsa_kernel k\n{directives}\n\
         .amdhsa_user_sgpr_count 15\n.amdhsa_next_free_vgpr 16\n.amdhsa_next_free_sgpr 36\n.amdhsa_{extra}\n.end_amdhsa_kernel\n\
         .amdgpu_metadata\namdhsa.version: [1, 2]\namdhsa.kernels: [{{.name: k, .symbol: k.kd, .wavefront_size: {lanes}, \
         .kernarg_segment_size: 0, .kernarg_segment_align: 4, .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, \
         .sgpr_count: 40, .vgpr_count: 16, .max_flat_workgroup_size: 64}}]\n.end_amdgpu_metadata\n"
    );
    let object = planish::assemble(source.as_bytes(), &options).map_err(|error| format!("{code}: {error}"))?;
    Ok(planish_sim::check(&object.bytes, false)?)
}

fn fixes(cpu: &str, directives: &str, code: &str) -> Result<Vec<String>, Failed> {
    let found = findings(cpu, directives, &format!("{code}; s_endpgm").replace("; ", "\n"))?;
    Ok(found.into_iter().map(|finding| finding.fix.unwrap_or(finding.rule)).collect())
}

fn judge(cpu: &str, code: &str, fix: &str) -> Result<(), Failed> {
    let bare: Vec<_> = code.split("; ").filter(|line| !line.starts_with('?')).collect();
    assert_eq!(fixes(cpu, "", &bare.join("; "))?, [fix]);
    assert_eq!(fixes(cpu, "", &code.replace("? ", ""))?, [""; 0]);
    Ok(())
}

/// Any of four instructions may follow any other, round and round.
fn short_paths() -> Result<(), Failed> {
    let arms = [1, 2, 3, 4].map(|vgpr| format!("s_cbranch_scc0 2f; v_mov_b32 v{vgpr}, 0; 2:"));
    assert_eq!(fixes("gfx1100 +wavefrontsize64", "", &format!("1:; {}; s_cbranch_scc1 1b", arms.join("; ")))?, [""; 0]);
    Ok(())
}

fn callee() -> Result<(), Failed> {
    let found = |access| {
        let callee = format!(".type f,@function; f:; {access}; s_waitcnt 0; s_setpc_b64 s[30:31]");
        fixes("gfx942", "", &format!("s_mov_b32 s32, 0; s_call_b64 s[30:31], f; s_endpgm; {callee}"))
            .map(|all| all.len())
    };
    assert_eq!(found("scratch_store_dword v0, v1, off")?, 0);
    assert_eq!(found("scratch_store_dword off, v1, s32")?, 1);
    Ok(())
}

/// Of 40 SGPRs, VCC and the XNACK mask take four, and the base of flat scratch two more if it is used.
fn flat_scratch() -> Result<(), Failed> {
    let directives = ".amdhsa_user_sgpr_flat_scratch_init 1\n.amdhsa_reserve_flat_scratch 0";
    assert_eq!(fixes("gfx90a", directives, "s_mov_b32 s35, 0")?, [""; 0]);
    assert_eq!(fixes("gfx90a", directives, "s_mov_b32 flat_scratch_lo, s0; s_mov_b32 s35, 0")?, ["ask for 36 SGPRs"]);
    Ok(())
}
