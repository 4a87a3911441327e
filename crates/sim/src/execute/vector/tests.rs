//! Holds the quick ways of running an instruction to the general one, and approximations to their bounds.

use planish_amdgpu_isa::{Flags, Gpu, Inst, parse};

use super::samples::{self, LAYOUT};
use super::{Direct, Part, Workspace, lanewise, parts};
use crate::instruction::Site;
use crate::simd::Simd;
use crate::wave::{ROW, Wave};

/// Runs the parts as an instruction does.
fn run_directly(simd: Simd, parts: &[Part], active: u64, wave: &mut Wave, space: &mut Workspace) {
    match (Direct::<1>::of(parts), Direct::<2>::of(parts)) {
        (Some(direct), _) => direct.run(simd, parts, active, wave, space),
        (_, Some(direct)) => direct.run(simd, parts, active, wave, space),
        _ => lanewise::run(simd, parts, active, wave, space),
    }
}

#[test]
fn every_way_gives_the_same_bits_on_every_vector_unit() {
    let (mut random, mut space, mut compared) = (planish_testing::random(), Workspace::default(), 0);
    for gpu in ["gfx950", "gfx1201"].map(|name| Gpu::new(name, "").unwrap()) {
        for site in samples::sites(gpu, |opcode| !opcode.is(Flags::MATRIX), 2, &mut random) {
            let (Some(parts), seed) = (parts(&site), random.u64(..)) else { continue };
            let mut run = |simd, way: fn(Simd, &[Part], u64, &mut Wave, &mut Workspace)| {
                let mut wave = samples::wave(gpu, 18, seed);
                way(simd, &parts, wave.exec(), &mut wave, &mut space);
                samples::results(&wave)
            };
            let expected = run(Simd::best(), lanewise::run);
            Simd::for_each(|simd| {
                assert!(run(simd, run_directly) == expected, "{} {:?}, {simd:?}", site.name, site.modifiers);
            });
            compared += 1;
        }
    }
    assert!(compared > 2000, "{compared}");
}

fn perturbed(program: &str, pairs: &[[u32; 2]]) -> Vec<u32> {
    run(program, pairs, true)
}

/// Runs `program` on each pair as `v0` and `v1`, and gives `v2`.
fn run(program: &str, pairs: &[[u32; 2]], perturbs: bool) -> Vec<u32> {
    let gpu = Gpu::new("gfx1100", "").unwrap();
    let inst = |line: &str| parse(gpu, line.trim()).unwrap().inst.unwrap();
    let decode = |inst: Inst| parts(&Site::new(&inst, gpu, LAYOUT, 0, 0)).unwrap();
    let program: Vec<_> = program.split(';').map(inst).map(decode).collect();
    let (mut wave, mut space, mut results) = (samples::plain_wave(gpu), Workspace::default(), Vec::new());
    wave.perturbs = perturbs;
    let set = |wave: &mut Wave, pairs: &[[u32; 2]]| {
        for (lane, &[first, second]) in pairs.iter().enumerate() {
            (wave.tuple_mut(0, 1)[lane], wave.tuple_mut(1, 1)[lane]) = (first, second);
        }
    };
    for pairs in pairs.chunks(ROW) {
        set(&mut wave, pairs);
        program.iter().for_each(|parts| run_directly(Simd::best(), parts, wave.exec(), &mut wave, &mut space));
        results.extend(&wave.tuple(2, 1)[..pairs.len()]);
    }
    results
}

/// Floats from 1/16 to 16, with the fractions that are hardest to round among them.
fn floats() -> Vec<[u32; 2]> {
    let mut random = planish_testing::random();
    let mut float = |index: usize| {
        let fraction = [0, 1, 0x7f_fffe, 0x7f_ffff].get(index % 16).copied().unwrap_or_else(|| random.u32(..1 << 23));
        random.u32(123..131) << 23 | fraction
    };
    (0..1024).map(|index| [float(index), float(index / 16)]).collect()
}

#[test]
fn a_result_is_the_nearest_or_when_perturbed_the_other_neighbour() {
    let functions = [
        ("rcp", f64::recip as fn(f64) -> f64),
        ("sqrt", f64::sqrt),
        ("rsq", |x| x.sqrt().recip()),
        ("exp", libm::exp2),
        ("log", libm::log2),
    ];
    let operands = floats();
    for (name, function) in functions {
        let (program, mut moved) = (format!("v_{name}_f32 v2, v0"), 0);
        for (([x, _], plain), result) in
            operands.iter().zip(run(&program, &operands, false)).zip(perturbed(&program, &operands))
        {
            let exact = function(f32::from_bits(*x).into());
            let (result, nearest) = (f32::from_bits(result), exact as f32);
            assert_eq!(plain, nearest.to_bits(), "{name} of {x:#x}");
            let other = if f64::from(nearest) < exact { nearest.next_up() } else { nearest.next_down() };
            assert!(result == nearest || (result == other && f64::from(nearest) != exact), "{name} of {x:#x}");
            moved += usize::from(result != nearest);
        }
        assert!(moved > operands.len() / 2, "{name}: {moved}");
    }
}

#[test]
fn a_perturbed_double_is_as_rough_as_a_float() {
    assert_eq!(perturbed("v_rcp_f64 v[2:3], v[0:1]", &[[0, 0x4008_0000]]), [0x4000_0001]);
}

#[test]
fn rounded_division_and_roots_survive_perturbing() {
    let division = "v_div_scale_f32 v3, null, v1, v1, v0; v_rcp_f32 v4, v3; v_fma_f32 v5, -v3, v4, 1.0;
        v_fma_f32 v4, v5, v4, v4; v_div_scale_f32 v6, vcc_lo, v0, v1, v0; v_mul_f32 v2, v6, v4; v_fma_f32 v5, -v3, v2, v6;
        v_fma_f32 v2, v5, v4, v2; v_fma_f32 v5, -v3, v2, v6; v_div_fmas_f32 v2, v5, v4, v2; v_div_fixup_f32 v2, v2, v1, v0";
    let by_neighbours =
        "v_sqrt_f32 v3, v0; v_add_nc_u32 v4, -1, v3; v_fma_f32 v5, -v4, v3, v0; v_cmp_ge_f32 vcc_lo, 0, v5;
        v_cndmask_b32 v2, v3, v4, vcc_lo; v_add_nc_u32 v4, 1, v3; v_fma_f32 v5, -v4, v3, v0; v_cmp_lt_f32 vcc_lo, 0, v5;
        v_cndmask_b32 v2, v2, v4, vcc_lo";
    let by_steps = "v_rsq_f32 v3, v0; v_mul_f32 v2, v0, v3; v_mul_f32 v3, 0.5, v3; v_fma_f32 v4, -v3, v2, 0.5;
        v_fma_f32 v3, v3, v4, v3; v_fma_f32 v2, v2, v4, v2; v_fma_f32 v4, -v2, v2, v0; v_fma_f32 v2, v4, v3, v2";
    let operands = floats();
    let expected = |function: fn(f32, f32) -> f32| -> Vec<_> {
        operands.iter().map(|&[x, y]| function(f32::from_bits(x), f32::from_bits(y)).to_bits()).collect()
    };
    assert!(perturbed(division, &operands) == expected(|x, y| x / y));
    assert!(perturbed(by_neighbours, &operands) == expected(|x, _| x.sqrt()));
    assert!(perturbed(by_steps, &operands) == expected(|x, _| x.sqrt()));
}

#[test]
fn integer_division_survives_perturbing() {
    let narrow = "v_cvt_f32_u32 v3, v1; v_rcp_f32 v3, v3; v_cvt_f32_u32 v2, v0; v_add_nc_u32 v2, 1, v2;
        v_mul_f32 v2, v2, v3; v_cvt_u32_f32 v2, v2";
    let step = "v_mul_lo_u32 v4, v2, v1; v_sub_nc_u32 v4, v0, v4; v_cmp_ge_u32 vcc_lo, v4, v1;
        v_add_co_ci_u32 v2, vcc_lo, 0, v2, vcc_lo";
    let wide = format!(
        "v_cvt_f32_u32 v3, v1; v_rcp_f32 v3, v3; v_mul_f32 v3, 0x4f7ffffe, v3; v_cvt_u32_f32 v3, v3; v_sub_nc_u32 v4, 0, v1;
        v_mul_lo_u32 v4, v4, v3; v_mul_hi_u32 v4, v3, v4; v_add_nc_u32 v3, v3, v4; v_mul_hi_u32 v2, v0, v3; {step}; {step}"
    );
    // For the last three, the reciprocal's upper neighbour would make the wide estimate too large.
    let divisors = || (1..400).chain([0x3f_ffff, 0x178_a4c9, 0x17a_d221, 0x17d_05f5]);
    for (program, most) in [(narrow, (1 << 22) - 1), (&wide, u32::MAX)] {
        let near_multiples = |y: u32| [y, most / y * y, most / y * y - 1].map(|x| [x, y]);
        let pairs: Vec<_> = divisors().filter(|&y| y <= most).flat_map(near_multiples).collect();
        assert!(perturbed(program, &pairs).into_iter().eq(pairs.iter().map(|[x, y]| x / y)), "{program}");
    }
}
