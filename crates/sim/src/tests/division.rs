//! The standard sequence for division must round correctly over the whole range, from the approximate reciprocal.

use planish_amdgpu_isa::Gpu;

use super::run;

/// Divides the second of each lane's two values by the first. Each `vN` stands for a register or a pair.
const SEQUENCE: &str = "\
v_div_scale_T v8, null, v4, v4, v6
v_rcp_T v10, v8
v_fma_T v12, -v8, v10, 1.0
v_fma_T v10, v12, v10, v10
v_div_scale_T v14, vcc_lo, v6, v4, v6
SECOND_STEP
v_fma_T v12, -v8, v16, v14
v_div_fmas_T v16, v12, v10, v16
v_div_fixup_T v16, v16, v4, v6";

/// The quotient of each of 32 pairs.
fn divide(ty: &str, second_step: &str, pairs: &[[u64; 2]]) -> Vec<u64> {
    let mut text = SEQUENCE.replace("SECOND_STEP", second_step).replace("_T", ty);
    for register in (4..=16).step_by(2).filter(|_| ty == "_f64") {
        text = text.replace(&format!("v{register}"), &format!("v[{register}:{}]", register + 1));
    }
    let start = ["v_mov_b32 v17, 0", "v_lshlrev_b32 v1, 4, v0", "global_load_b128 v[4:7], v1, s[0:1]", "s_waitcnt 0"];
    let body: Vec<_> = start.into_iter().chain(text.lines()).collect();
    let data = pairs.as_flattened().iter().flat_map(|bits| bits.to_le_bytes()).collect();
    let halves = run(Gpu::new("gfx1150", "").unwrap(), &body, &["v16", "v17"], [1, 1], data).unwrap();
    (0..32).map(|lane| u64::from(halves[0][lane]) | u64::from(halves[1][lane]) << 32).collect()
}

/// Random floats of this width, with many extreme exponents and fractions.
fn operands(exponent_bits: u32, fraction_bits: u32) -> Vec<[u64; 2]> {
    let mut random = planish_testing::random();
    let mut bits = move |count: u32| random.u64(..1 << count);
    let mut float = move || {
        let (top, ones) = ((1 << exponent_bits) - 1, (1 << fraction_bits) - 1);
        let exponent = [bits(2), top - bits(2), top / 2 + bits(1), bits(exponent_bits)][bits(2) as usize];
        let fraction = [0, ones, bits(fraction_bits), bits(fraction_bits) >> bits(4)][bits(2) as usize];
        (bits(1) << exponent_bits | exponent) << fraction_bits | fraction
    };
    (0..2048).map(|_| [float(), float()]).collect()
}

#[test]
fn single_precision() {
    let step = "v_mul_T v16, v14, v10\nv_fma_T v12, -v8, v16, v14\nv_fma_T v16, v12, v10, v16";
    for pairs in operands(8, 23).chunks(32) {
        for (pair, quotient) in pairs.iter().zip(divide("_f32", step, pairs)) {
            let [d, n, q] = [pair[0], pair[1], quotient].map(|bits| f32::from_bits(bits as u32));
            assert!(q.to_bits() == (n / d).to_bits() || (q.is_nan() && (n / d).is_nan()), "{n:e} / {d:e} gave {q:e}");
        }
    }
}

#[test]
fn double_precision() {
    let step = "v_fma_T v12, -v8, v10, 1.0\nv_fma_T v10, v12, v10, v10\nv_mul_T v16, v14, v10";
    for pairs in operands(11, 52).chunks(32) {
        for (pair, quotient) in pairs.iter().zip(divide("_f64", step, pairs)) {
            let [d, n, q] = [pair[0], pair[1], quotient].map(f64::from_bits);
            assert!(q.to_bits() == (n / d).to_bits() || (q.is_nan() && (n / d).is_nan()), "{n:e} / {d:e} gave {q:e}");
        }
    }
}
