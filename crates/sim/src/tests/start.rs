//! What a wave finds in its registers and its memory when it starts.

use planish_amdgpu_isa::Gpu;

use super::{assemble, check_file, kernel, run_kernel, run_with, settings};
use crate::{Buffer, Launch};

#[test]
fn registers() {
    check_file(include_str!("start.txt"));
}

#[test]
fn unwritten_state_is_junk() {
    let body = ["v_lshlrev_b32 v1, 2, v0", "ds_load_b32 v2, v1", "scratch_load_b32 v3, off, off"];
    let gpu = Gpu::new("gfx1100", "").unwrap();
    let lenient = Launch { strict: false, ..settings(gpu, [1, 1]) };
    let registers = run_with(gpu, &body, &["v2", "v3", "v4", "s20"], lenient, Vec::new()).unwrap();
    assert!(registers.iter().all(|lanes| !lanes[..32].contains(&0)));
    assert!(registers[..3].iter().all(|lanes| lanes[0] != lanes[1]));
}

#[test]
fn a_lane_that_the_group_lacks_has_no_id() {
    let gpu = Gpu::new("gfx942", "").unwrap();
    let partial = Launch { group_size: [40, 1, 1], ..settings(gpu, [1, 1]) };
    let error = run_with(gpu, &[], &["v0"], partial, Vec::new()).unwrap_err();
    assert!(error.to_string().contains("never written"), "{error}");
}

#[test]
fn gfx12_gives_z_to_a_kernel_that_asks_only_for_y() {
    let gpu = Gpu::new("gfx1201", "").unwrap();
    let program = "s_load_b64 s[0:1], s[0:1], 0; v_dual_mov_b32 v1, 0 :: v_dual_mov_b32 v2, ttmp7; s_wait_kmcnt 0;
        global_atomic_swap_b32 v1, v2, s[0:1]; s_endpgm";
    let code = assemble(gpu, program.split(';').map(str::trim));
    let mut kernel = kernel(gpu, &code, 8);
    kernel.descriptor.system_sgpr_workgroup_id_y = true;
    let mut buffers = [Buffer::new("a", vec![0; 4]), Buffer::new("b", Vec::new())];
    let mut run = |groups| run_kernel(kernel.clone(), &code, &Launch { groups, ..settings(gpu, [1, 1]) }, &mut buffers);
    assert!(run([1, 65537, 1]).unwrap_err().to_string().contains("at most 65536 groups"));
    run([1, 2, 3]).unwrap();
    assert_eq!(buffers[0].data, [1, 0, 2, 0]);
}
