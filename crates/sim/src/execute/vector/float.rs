//! The floating-point operations of the vector unit, by the stem of their mnemonics.

use std::f64::consts::TAU;

use super::division;
use super::kernel::{Env, Kernel, RealFn, Reals, Type, row_fn};
use super::operation::{Denormals, Operation};
use crate::number::{Format, Mode, Nans, Round, extreme, fma_f64, ldexp_f64, mul_f64, power_of_two, quiet, sum_to_odd};
use crate::wave::low_bits;

/// `plain` has the types that the mnemonic's suffixes name, and converts its first source.
pub fn operation(stem: &str, plain: Operation) -> Option<Operation> {
    let real = |function| Operation { kernel: Kernel::Real(function), ..plain };
    let with_exponent = |function| {
        let exponent = if plain.result == Type::F16 { Type::I16 } else { Type::I32 };
        Operation { sources: [plain.result, exponent, exponent], ..real(function) }
    };
    Some(match stem {
        "cvt" => plain,
        "cvt_rtz" => plain.rounding(Round::Zero),
        "cvt_norm" if plain.result.is_signed() => real(|_, &[a, ..]| (a.clamp(-1.0, 1.0) * 32767.0).round_ties_even()),
        "cvt_norm" => real(|_, &[a, ..]| (a * 65535.0).round_ties_even()),
        "mad" | "mac" | "madak" | "madmk" | "mad_legacy" => real(unfused).denormals(Denormals::Flushed),
        "ldexp" => with_exponent(ldexp),
        "trig_preop" => with_exponent(trig_preop),
        "div_scale" => real(|env, sources| division::scale(env, sources).0)
            .flag(Kernel::Real(|env, sources| u8::from(division::scale(env, sources).1).into())),
        "div_fmas" => real(division::fmas).denormals(Denormals::Kept),
        "div_fixup" | "div_fixup_legacy" => real(division::fixup),
        _ => match (arithmetic(stem, plain.result), transcendental(stem, plain.result)) {
            (Some(kernel), _) => Operation { kernel, ..plain },
            (_, Some((function, denormals))) => real(function).denormals(denormals).rounding(Round::Nearest),
            _ => real(selection(stem).or_else(|| rounding(stem))?),
        },
    })
}

fn arithmetic(stem: &str, ty: Type) -> Option<Kernel> {
    macro_rules! quick {
        ($exact:expr, |$($source:ident),*| $body:expr) => {
            if ty == Type::F32 {
                let quick = row_fn!(|$($source),*| {
                    $(let $source = f32::from_bits($source);)*
                    f32::to_bits($body)
                });
                Kernel::Single(quick, $exact)
            } else {
                Kernel::Real($exact)
            }
        };
    }
    Some(match stem {
        "add" => quick!(|env, &[a, b, ..]| add(env, a, b), |a, b| a + b),
        "sub" => quick!(|env, &[a, b, ..]| add(env, a, -b), |a, b| a - b),
        "subrev" => quick!(|env, &[a, b, ..]| add(env, b, -a), |a, b| b - a),
        "mul" => quick!(|env, &[a, b, ..]| mul(env, a, b), |a, b| a * b),
        "fma" | "fmac" | "fmaak" | "fmamk" | "fma_legacy" => {
            quick!(|env, &[a, b, c, ..]| fma(env, a, b, c), |a, b, c| {
                sum_to_odd(f64::from(a) * f64::from(b), c.into(), Round::Nearest) as f32
            })
        }
        "mul_dx9_zero" => Kernel::Real(|_, &[a, b, ..]| if a == 0.0 || b == 0.0 { 0.0 } else { a * b }),
        "fma_dx9_zero" | "fmac_dx9_zero" => {
            Kernel::Real(|env, &[a, b, c, ..]| if a == 0.0 || b == 0.0 { c } else { fma(env, a, b, c) })
        }
        "mad_dx9_zero" => {
            Kernel::Real(|env, all @ &[a, b, c, ..]| if a == 0.0 || b == 0.0 { c } else { unfused(env, all) })
        }
        _ => return None,
    })
}

fn add(env: &Env, a: f64, b: f64) -> f64 {
    match env.source {
        Type::Double if env.round == Round::Nearest => a + b,
        _ => fma(env, a, 1.0, b),
    }
}

fn mul(env: &Env, a: f64, b: f64) -> f64 {
    if env.source == Type::Double && env.round != Round::Nearest { mul_f64(a, b, env.round) } else { a * b }
}

pub fn fma(env: &Env, a: f64, b: f64, c: f64) -> f64 {
    if env.source == Type::Double { fma_f64(a, b, c, env.round) } else { sum_to_odd(a * b, c, env.round) }
}

/// `a * b + c`, with the product rounded and flushed first.
fn unfused(env: &Env, &[a, b, c, ..]: &Reals) -> f64 {
    let format = if env.source == Type::F16 { Format::F16 } else { Format::F32 };
    sum_to_odd(format.decode(format.flush(format.encode(a * b, env.round, false))), c, env.round)
}

fn ldexp(env: &Env, &[a, exponent, ..]: &Reals) -> f64 {
    match env.source {
        Type::Double => ldexp_f64(quiet(a), exponent as i32, env.round),
        // Far enough to leave any narrow format's range, and not so far as to be inexact.
        _ => a * power_of_two((exponent as i32).clamp(-400, 400)),
    }
}

fn transcendental(stem: &str, ty: Type) -> Option<(RealFn, Denormals)> {
    let function: RealFn = match stem {
        "rcp" => |env, &[a, ..]| approximate(env, 1.0 / a),
        "rcp_iflag" => |_, &[a, ..]| 1.0 / a,
        "sqrt" => |env, &[a, ..]| approximate(env, a.sqrt()),
        "rsq" => |env, &[a, ..]| approximate(env, 1.0 / a.sqrt()),
        "exp" => |_, &[a, ..]| libm::exp2(a),
        "log" => |_, &[a, ..]| libm::log2(a),
        "sin" => return Some((|_, &[a, ..]| if a == 0.0 { a } else { sine_of_turns(a % 1.0) }, Denormals::ByMode)),
        "cos" => return Some((|_, &[a, ..]| sine_of_turns(a % 1.0 + 0.25), Denormals::ByMode)),
        _ => return None,
    };
    Some((function, if ty == Type::F32 { Denormals::Flushed } else { Denormals::ByMode }))
}

/// A result of `f64` has only the precision of `f32`, so code which skips the refinement steps shows it.
///
/// Those steps cannot climb from a power of two to its successor, so the last bit is kept.
fn approximate(env: &Env, exact: f64) -> f64 {
    const BELOW_F32: u64 = low_bits(29);
    match env.source {
        Type::Double if exact.is_normal() => f64::from_bits(exact.to_bits() & (!BELOW_F32 | 1)),
        _ => exact,
    }
}

/// Exact at each quarter of a turn.
fn sine_of_turns(turns: f64) -> f64 {
    let halves = (turns * 2.0).round();
    let sine = libm::sin((turns - halves / 2.0) * TAU);
    if halves % 2.0 == 0.0 { sine } else { 0.0 - sine }
}

/// Minima, maxima, and the choice of a cube's face.
fn selection(stem: &str) -> Option<RealFn> {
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
    // gfx12 has no IEEE bit, and its `_num` forms are the older ones with that bit clear.
    Some(match stem.trim_end_matches("_num") {
        "min" => |env, &[a, b, ..]| min(env, a, b),
        "max" => |env, &[a, b, ..]| max(env, a, b),
        "min3" => |env, &[a, b, c, ..]| min(env, min(env, a, b), c),
        "max3" => |env, &[a, b, c, ..]| max(env, max(env, a, b), c),
        "minmax" => |env, &[a, b, c, ..]| max(env, min(env, a, b), c),
        "maxmin" => |env, &[a, b, c, ..]| min(env, max(env, a, b), c),
        "med3" => |env, &[a, b, c, ..]| match a.is_nan() || b.is_nan() || c.is_nan() {
            true => min(env, min(env, a, b), c),
            false => maximum(minimum(a, b), minimum(maximum(a, b), c)),
        },
        "minimum" => |_, &[a, b, ..]| minimum(a, b),
        "maximum" => |_, &[a, b, ..]| maximum(a, b),
        "minimum3" => |_, &[a, b, c, ..]| minimum(minimum(a, b), c),
        "maximum3" => |_, &[a, b, c, ..]| maximum(maximum(a, b), c),
        "minimummaximum" => |_, &[a, b, c, ..]| maximum(minimum(a, b), c),
        "maximumminimum" => |_, &[a, b, c, ..]| minimum(maximum(a, b), c),
        "mullit" => |_, &[a, b, c, ..]| if b > f32::MIN.into() && c > 0.0 { a * b } else { f32::MIN.into() },
        "cubeid" => |_, sources| cube_face(sources)[0],
        "cubesc" => |_, sources| cube_face(sources)[1],
        "cubetc" => |_, sources| cube_face(sources)[2],
        "cubema" => |_, sources| cube_face(sources)[3] * 2.0,
        _ => return None,
    })
}

/// The face that a direction points at, the two coordinates on it, and the major axis.
fn cube_face(&[x, y, z, ..]: &Reals) -> [f64; 4] {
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

/// Rounding to whole numbers, and taking a number apart.
fn rounding(stem: &str) -> Option<RealFn> {
    Some(match stem {
        "trunc" => |_, &[a, ..]| quiet(a.trunc()),
        "ceil" => |_, &[a, ..]| quiet(a.ceil()),
        "floor" => |_, &[a, ..]| quiet(a.floor()),
        "cvt_floor" => |_, &[a, ..]| saturate_nan(a).floor(),
        "rndne" => |_, &[a, ..]| quiet(a.round_ties_even()),
        "cvt_nearest" => |_, &[a, ..]| (saturate_nan(a) + 0.5).floor(),
        "cvt_off" => |_, &[a, ..]| a / 16.0,
        "fract" => fract,
        "frexp_mant" => |_, &[a, ..]| quiet(libm::frexp(a).0),
        "frexp_exp" => |_, &[a, ..]| if a.is_finite() { libm::frexp(a).1.into() } else { 0.0 },
        _ => return None,
    })
}

/// The guides convert a NaN to zero. rocjitsu records that on gfx1201 two conversions saturate it by its sign.
fn saturate_nan(a: f64) -> f64 {
    if a.is_nan() { f64::INFINITY.copysign(a) } else { a }
}

fn fract(env: &Env, &[a, ..]: &Reals) -> f64 {
    let precision = match env.source {
        Type::F16 => 11,
        Type::F32 => 24,
        _ => 53,
    };
    extreme(add(env, a, -a.floor()), 1.0 - power_of_two(-precision), false, Nans::AnyWins)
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
fn trig_preop(_: &Env, &[angle, segment, ..]: &Reals) -> f64 {
    const KEPT_BY_HARDWARE: i32 = 1201;
    let exponent = (angle.to_bits() >> 52 & 0x7ff) as i32;
    let first = (segment as i32 & 31) * 53 + (exponent - 1077).max(0);
    let bit = |index: i32| index < KEPT_BY_HARDWARE && TWO_OVER_PI[index as usize / 64] << (index % 64) >> 63 == 1;
    let bits = (first..first + 53).fold(0, |bits, index| bits << 1 | u64::from(bit(index)));
    ldexp_f64(bits as f64, if exponent >= 1968 { 128 } else { 0 } - 53 - first, Round::Zero)
}

/// The kernel of `v_cmp_class`, on the bits of a float of this width.
pub fn class_test(bits: u32) -> Kernel {
    Kernel::Wide(match bits {
        16 => |value, classes, _| classes >> class(value, 5, 10) & 1,
        32 => |value, classes, _| classes >> class(value, 8, 23) & 1,
        _ => |value, classes, _| classes >> class(value, 11, 52) & 1,
    })
}

/// Signalling NaN is 0 and quiet NaN 1; then the classes ascend from negative infinity.
fn class(value: u64, exponent_bits: u32, fraction_bits: u32) -> u32 {
    let (exponent, fraction) = (value >> fraction_bits & low_bits(exponent_bits), value & low_bits(fraction_bits));
    let magnitude = match (exponent, fraction) {
        (0, 0) => 0,
        (0, _) => 1,
        _ if exponent != low_bits(exponent_bits) => 2,
        (_, 0) => 3,
        _ => return (fraction >> (fraction_bits - 1)) as u32,
    };
    if value >> (exponent_bits + fraction_bits) & 1 == 1 { 5 - magnitude } else { 6 + magnitude }
}
