//! The floating-point operations of the vector unit, by the stem of their mnemonics.

use super::kernel::{BitsFn, Env, Kernel, RealFn, bits_fn, real_fn, single_fn, wide_fn};
use super::operation::{Denormals, Operation};
use super::{approximate, division};
use crate::number::{
    Format, Mode, Nans, Round, Type, extreme, fma_f64, ldexp_f64, mul_f64, power_of_two, sum_to_odd, wrap_to_u32,
};

/// `plain` has the types that the mnemonic's suffixes name, and converts its first source.
pub fn operation(stem: &str, plain: Operation) -> Option<Operation> {
    let with = |kernel| Operation { kernel, ..plain };
    let real = |function| with(Kernel::Real(function));
    let with_exponent = |kernel| {
        let exponent = if plain.result == Type::F16 { Type::I16 } else { Type::I32 };
        Operation { sources: [plain.result, exponent, exponent], ..with(kernel) }
    };
    Some(match stem {
        "cvt" => plain,
        "cvt_rtz" => plain.rounding(Round::Zero),
        "cvt_norm" if plain.result.is_signed() => {
            real(real_fn!(|_, a| (a.clamp(-1.0, 1.0) * 32767.0).round_ties_even()))
        }
        "cvt_norm" => real(real_fn!(|_, a| (a * 65535.0).round_ties_even())),
        "cvt_floor" => real(real_fn!(|_, a| saturate_nan(a).floor())),
        "cvt_nearest" => real(real_fn!(|_, a| (saturate_nan(a) + 0.5).floor())),
        "cvt_off" => real(real_fn!(|_, a| a / 16.0)),
        "fract" => real(real_fn!(|env, a| fract(env, a))),
        "frexp_mant" => real(real_fn!(|_, a| frexp(a).0)),
        "frexp_exp" => real(real_fn!(|_, a| frexp(a).1.into())),
        "mad" | "mac" | "madak" | "madmk" | "mad_legacy" => {
            real(real_fn!(|env, a, b, c| unfused(env, a, b, c))).denormals(Denormals::Flushed)
        }
        "ldexp" => with_exponent(ldexp(plain.result)),
        "trig_preop" => with_exponent(Kernel::Real(real_fn!(|_, angle, segment| trig_preop(angle, segment)))),
        _ => arithmetic(stem, plain.result)
            .map(with)
            .or_else(|| approximate::operation(stem, plain))
            .or_else(|| division::operation(stem, plain))
            .or_else(|| selection(stem, plain.result).map(|kernel| with(kernel).own_nan()))
            .or_else(|| whole(stem, plain.result).map(with))?,
    })
}

/// `f32` has more than twice the bits of `f16`, so it rounds a sum or a product of those harmlessly, but not both at once.
fn arithmetic(stem: &str, ty: Type) -> Option<Kernel> {
    let narrow_fma: RealFn = real_fn!(|env, a, b, c| sum_to_odd(a * b, c, env.round));
    Some(match (stem, ty) {
        ("add", Type::Double) => Kernel::Real(real_fn!(|env, a, b| fma_f64(a, 1.0, b, env.round))),
        ("mul", Type::Double) => Kernel::Real(real_fn!(|env, a, b| mul_f64(a, b, env.round))),
        ("add", _) => Kernel::Single(single_fn!(|a, b| a + b), real_fn!(|env, a, b| sum_to_odd(a, b, env.round))),
        ("sub", _) => Kernel::Single(single_fn!(|a, b| a - b), real_fn!(|env, a, b| sum_to_odd(a, -b, env.round))),
        ("subrev", _) => Kernel::Single(single_fn!(|a, b| b - a), real_fn!(|env, a, b| sum_to_odd(b, -a, env.round))),
        ("mul", _) => Kernel::Single(single_fn!(|a, b| a * b), real_fn!(|_, a, b| a * b)),
        ("fma" | "fmac" | "fmaak" | "fmamk" | "fma_legacy", _) => match ty {
            Type::Double => Kernel::Real(real_fn!(|env, a, b, c| fma_f64(a, b, c, env.round))),
            Type::F32 => Kernel::Single(SINGLE_FMA, narrow_fma),
            _ => Kernel::Real(narrow_fma),
        },
        ("mullit", _) => {
            Kernel::Real(real_fn!(|_, a, b, c| if b > f32::MIN.into() && c > 0.0 { a * b } else { f32::MIN.into() }))
        }
        ("mul_dx9_zero", _) => Kernel::Real(real_fn!(|_, a, b| if a == 0.0 || b == 0.0 { 0.0 } else { a * b })),
        ("fma_dx9_zero" | "fmac_dx9_zero", _) => Kernel::Real(real_fn!(|env, a, b, c| if a == 0.0 || b == 0.0 {
            c
        } else {
            sum_to_odd(a * b, c, env.round)
        })),
        ("mad_dx9_zero", _) => {
            Kernel::Real(real_fn!(|env, a, b, c| if a == 0.0 || b == 0.0 { c } else { unfused(env, a, b, c) }))
        }
        _ => return None,
    })
}

pub const SINGLE_FMA: BitsFn = single_fn!(|a, b, c| a.mul_add(b, c));

/// `a * b + c`, with the product rounded and flushed first.
fn unfused(env: &Env, a: f64, b: f64, c: f64) -> f64 {
    let format = if env.source == Type::F16 { Format::F16 } else { Format::F32 };
    sum_to_odd(format.decode(format.flush(format.encode(a * b, env.round, false))), c, env.round)
}

fn ldexp(ty: Type) -> Kernel {
    /// It goes far enough to leave any narrow format's range, and not so far as to be inexact.
    #[inline(always)]
    fn scaled(a: f64, exponent: u32) -> f64 {
        a * power_of_two((exponent as i32).clamp(-400, 400))
    }
    let narrow: RealFn = real_fn!(|_, a, exponent| scaled(a, wrap_to_u32(exponent)));
    match ty {
        Type::Double => Kernel::Real(real_fn!(|env, a, exponent| ldexp_f64(a, exponent as i32, env.round))),
        Type::F32 => Kernel::Single(
            bits_fn!(|a, exponent| (scaled(f32::from_bits(a).into(), exponent) as f32).to_bits()),
            narrow,
        ),
        _ => Kernel::Real(narrow),
    }
}

/// The smaller, with -0 below +0, or some NaN if either is one.
#[inline(always)]
fn lesser(a: f32, b: f32) -> f32 {
    let tie = if a == b { f32::from_bits(a.to_bits() | b.to_bits()) } else { f32::NAN };
    if a < b {
        a
    } else if b < a {
        b
    } else {
        tie
    }
}

#[inline(always)]
fn greater(a: f32, b: f32) -> f32 {
    -lesser(-a, -b)
}

/// Minima, maxima, and the choice of a cube's face.
fn selection(stem: &str, ty: Type) -> Option<Kernel> {
    fn nans(env: &Env) -> Nans {
        if env.mode.has(Mode::IEEE) { Nans::SignallingWins } else { Nans::Ignored }
    }
    fn min(env: &Env, a: f64, b: f64) -> f64 {
        extreme(a, b, false, nans(env))
    }
    fn max(env: &Env, a: f64, b: f64) -> f64 {
        extreme(a, b, true, nans(env))
    }
    fn minimum(a: f64, b: f64) -> f64 {
        extreme(a, b, false, Nans::AnyWins)
    }
    fn maximum(a: f64, b: f64) -> f64 {
        extreme(a, b, true, Nans::AnyWins)
    }
    const MIN: BitsFn = single_fn!(|a, b| lesser(a, b));
    const MAX: BitsFn = single_fn!(|a, b| greater(a, b));
    const MIN3: BitsFn = single_fn!(|a, b, c| lesser(lesser(a, b), c));
    const MAX3: BitsFn = single_fn!(|a, b, c| greater(greater(a, b), c));
    const MIN_MAX: BitsFn = single_fn!(|a, b, c| greater(lesser(a, b), c));
    const MAX_MIN: BitsFn = single_fn!(|a, b, c| lesser(greater(a, b), c));
    const MEDIAN: BitsFn = single_fn!(|a, b, c| greater(lesser(a, b), lesser(greater(a, b), c)));
    let with = |quick, exact| by_type(ty, quick, exact);
    // gfx12 has no IEEE bit, and its `_num` forms are the older ones with that bit clear.
    Some(match stem.trim_end_matches("_num") {
        "min" => with(MIN, real_fn!(|env, a, b| min(env, a, b))),
        "max" => with(MAX, real_fn!(|env, a, b| max(env, a, b))),
        "min3" => with(MIN3, real_fn!(|env, a, b, c| min(env, min(env, a, b), c))),
        "max3" => with(MAX3, real_fn!(|env, a, b, c| max(env, max(env, a, b), c))),
        "minmax" => with(MIN_MAX, real_fn!(|env, a, b, c| max(env, min(env, a, b), c))),
        "maxmin" => with(MAX_MIN, real_fn!(|env, a, b, c| min(env, max(env, a, b), c))),
        "med3" => with(
            MEDIAN,
            real_fn!(|env, a, b, c| match a.is_nan() || b.is_nan() || c.is_nan() {
                true => min(env, min(env, a, b), c),
                false => maximum(minimum(a, b), minimum(maximum(a, b), c)),
            }),
        ),
        "minimum" => with(MIN, real_fn!(|_, a, b| minimum(a, b))),
        "maximum" => with(MAX, real_fn!(|_, a, b| maximum(a, b))),
        "minimum3" => with(MIN3, real_fn!(|_, a, b, c| minimum(minimum(a, b), c))),
        "maximum3" => with(MAX3, real_fn!(|_, a, b, c| maximum(maximum(a, b), c))),
        "minimummaximum" => with(MIN_MAX, real_fn!(|_, a, b, c| maximum(minimum(a, b), c))),
        "maximumminimum" => with(MAX_MIN, real_fn!(|_, a, b, c| minimum(maximum(a, b), c))),
        "cubeid" => Kernel::Real(real_fn!(|_, x, y, z| cube_face(x, y, z)[0])),
        "cubesc" => Kernel::Real(real_fn!(|_, x, y, z| cube_face(x, y, z)[1])),
        "cubetc" => Kernel::Real(real_fn!(|_, x, y, z| cube_face(x, y, z)[2])),
        "cubema" => Kernel::Real(real_fn!(|_, x, y, z| cube_face(x, y, z)[3] * 2.0)),
        _ => return None,
    })
}

/// The face that a direction points at, the two coordinates on it, and the major axis.
fn cube_face(x: f64, y: f64, z: f64) -> [f64; 4] {
    if z.abs() >= x.abs() && z.abs() >= y.abs() {
        if z < 0.0 { [5.0, -x, -y, z] } else { [4.0, x, -y, z] }
    } else if y.abs() >= x.abs() {
        if y < 0.0 { [3.0, x, -z, y] } else { [2.0, x, z, y] }
    } else if x < 0.0 {
        [1.0, z, -y, x]
    } else {
        [0.0, -z, -y, x]
    }
}

/// Rounding to a whole number of the same type.
fn whole(stem: &str, ty: Type) -> Option<Kernel> {
    macro_rules! by {
        ($method:ident) => {
            by_type(ty, single_fn!(|a| a.$method()), real_fn!(|_, a| a.$method()))
        };
    }
    Some(match stem {
        "trunc" => by!(trunc),
        "ceil" => by!(ceil),
        "floor" => by!(floor),
        "rndne" => by!(round_ties_even),
        _ => return None,
    })
}

/// For operations whose result for `f16` is the same by way of `f32`.
fn by_type(ty: Type, quick: BitsFn, exact: RealFn) -> Kernel {
    if ty == Type::Double { Kernel::Real(exact) } else { Kernel::Single(quick, exact) }
}

/// The fraction, from a half to one, and the exponent. Zeros, infinities and NaNs keep their value, with exponent zero.
#[inline(always)]
fn frexp(a: f64) -> (f64, i32) {
    let is_tiny = a.abs() < f64::MIN_POSITIVE;
    let bits = (a * if is_tiny { power_of_two(64) } else { 1.0 }).to_bits();
    let exponent = (bits >> 52 & 0x7ff) as i32 - if is_tiny { 1022 + 64 } else { 1022 };
    let is_special = (a == 0.0) | !a.is_finite();
    (
        if is_special { a } else { f64::from_bits(bits & !(0x7ff << 52) | 1022 << 52) },
        if is_special { 0 } else { exponent },
    )
}

/// The guides convert a NaN to zero. rocjitsu records that on gfx1201 two conversions saturate it by its sign.
fn saturate_nan(a: f64) -> f64 {
    if a.is_nan() { f64::INFINITY.copysign(a) } else { a }
}

fn fract(env: &Env, a: f64) -> f64 {
    let precision = match env.source {
        Type::F16 => 11,
        Type::F32 => 24,
        _ => 53,
    };
    let part = if env.source == Type::Double {
        fma_f64(a, 1.0, -a.floor(), env.round)
    } else {
        sum_to_odd(a, -a.floor(), env.round)
    };
    extreme(part, 1.0 - power_of_two(-precision), false, Nans::AnyWins)
}

/// The first 1216 bits after the point of 2/π.
#[rustfmt::skip]
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561, 0xb7246e3a424dd2e0,
    0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4,
    0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
];

/// The 53 bits of 2/π that matter to one step of reducing a large angle.
fn trig_preop(angle: f64, segment: f64) -> f64 {
    const KEPT_BY_HARDWARE: i32 = 1201;
    let exponent = (angle.to_bits() >> 52 & 0x7ff) as i32;
    let first = (segment as i32 & 31) * 53 + (exponent - 1077).max(0);
    let bit = |index: i32| index < KEPT_BY_HARDWARE && TWO_OVER_PI[index as usize / 64] << (index % 64) >> 63 == 1;
    let bits = (first..first + 53).fold(0, |bits, index| bits << 1 | u64::from(bit(index)));
    ldexp_f64(bits as f64, if exponent >= 1968 { 128 } else { 0 } - 53 - first, Round::Zero)
}

/// The kernel of `v_cmp_class`, on the bits of a float of this width.
pub fn class_test(bits: u32) -> Kernel {
    match bits {
        16 => Kernel::Bits(bits_fn!(|value, classes| classes >> class(value, 5, 10) & 1)),
        32 => Kernel::Bits(bits_fn!(|value, classes| classes >> class(value, 8, 23) & 1)),
        _ => Kernel::Wide(wide_fn!(|value, classes| classes
            >> class((value >> 32) as u32 | u32::from(value as u32 != 0), 11, 20)
            & 1)),
    }
}

/// Signalling NaN is 0 and quiet NaN 1; then the classes ascend from negative infinity.
#[inline(always)]
fn class(value: u32, exponent_bits: u32, fraction_bits: u32) -> u32 {
    let (sign, least_normal) = (1 << (exponent_bits + fraction_bits), 1 << fraction_bits);
    let (magnitude, infinity) = (value & (sign - 1), sign - least_normal);
    let rank = u32::from(magnitude != 0) + u32::from(magnitude >= least_normal) + u32::from(magnitude == infinity);
    let number = if value & sign != 0 { 5 - rank } else { 6 + rank };
    if magnitude > infinity { value >> (fraction_bits - 1) & 1 } else { number }
}
