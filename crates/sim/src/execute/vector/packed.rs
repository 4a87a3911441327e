//! Instructions on several elements of a register: packed arithmetic, mixed precision, dot products and sums of
//! absolute differences.

use planish_amdgpu_isa::{Format as Encoding, Operand, Role};
use smallvec::smallvec;

use super::field::{Place, Source};
use super::float::SINGLE_FMA;
use super::integer::COPY;
use super::kernel::{Env, Kernel, Reals, real_fn};
use super::lanewise::Part;
use super::mnemonic;
use super::operation::{Denormals, Operation};
use crate::chip::Chip;
use crate::instruction::{Site, Slot};
use crate::number::{Format, Precision, Round, Type, low_bits, sum_to_odd, wrap_to_u32};
use crate::simd::vectorised;
use crate::wave::{ROW, map_lanes};

pub fn parts(site: &Site, name: &str) -> Option<Vec<Part>> {
    let (first, rest) = name.split_once('_')?;
    match first {
        "pk" => pair(site, rest),
        "fma" if rest.starts_with("mix") => mix(site, rest).map(|part| vec![part]),
        "sad" | "msad" | "qsad" | "mqsad" => differences(site, name),
        _ => dot(site, first.strip_prefix("dot")?, rest).map(|part| vec![part]),
    }
}

/// The source of the low or the high result of a packed instruction.
fn half(site: &Site, slot: &Slot, ty: Type, high: bool) -> Option<Source> {
    let (modifiers, place) = (site.modifiers, site.place(slot, false)?);
    let (upper, absolute, negate) = match (site.opcode.format(), high) {
        (Encoding::Vop3p, false) => (modifiers.op_sel(), 0, modifiers.neg()),
        (Encoding::Vop3p, true) => (modifiers.op_sel_hi(), 0, modifiers.neg_hi()),
        _ => (if high { !0 } else { 0 }, modifiers.abs(), modifiers.neg()),
    };
    let is_upper = upper & slot.bit != 0 && !repeats_constant(site, slot);
    let source = Source::new(place, ty, if is_upper { ty.bits() } else { 0 });
    Some(source.with_sign(absolute & slot.bit != 0, negate & slot.bit != 0))
}

/// Whether both halves of a source are the same inline constant, which otherwise fills only the low one. The source is
/// "Inline Constants with Packed Math" in the guides to RDNA 3 and 4.
fn repeats_constant(site: &Site, slot: &Slot) -> bool {
    let has_no_selects = site.opcode.format() != Encoding::Vop3p || site.name == "v_dot2_f32_bf16";
    site.chip >= Chip::Rdna3 && has_no_selects && matches!(slot.operand, Operand::Int(_) | Operand::Float(_))
}

fn pair(site: &Site, name: &str) -> Option<Vec<Part>> {
    let operation = mnemonic::operation(name, false)?;
    let ty = operation.result;
    let part = |high: bool| {
        let target = site.target_field(ty, if high { ty.bits() } else { 0 })?;
        if name == "mov_b32" {
            // Each half of the result comes from a source of its own, and `op_sel` alone chooses.
            let source = half(site, site.inputs().nth(high.into())?, ty, false)?;
            return Some(site.part(Operation::on(ty, COPY), smallvec![source], target));
        }
        let sources = site.inputs().map(|slot| half(site, slot, ty, high)).collect::<Option<_>>()?;
        Some(site.part(operation, sources, target))
    };
    Some(vec![part(false)?, part(true)?])
}

fn mix(site: &Site, name: &str) -> Option<Part> {
    let source = |slot: &Slot| {
        let is_half = site.modifiers.op_sel_hi() & slot.bit != 0;
        let ty = if is_half { Type::F16 } else { Type::F32 };
        let source = site.element(slot, ty, if is_half && site.modifiers.op_sel() & slot.bit != 0 { 16 } else { 0 })?;
        Some(Source { place: site.constant_as(slot, ty).map_or(source.place, Place::Scalar), ..source })
    };
    let fma = Kernel::Single(
        SINGLE_FMA,
        real_fn!(|env, a, b, c| {
            let round = env.mode.round(Precision::Single);
            Format::F32.decode(Format::F32.encode(sum_to_odd(a * b, c, round), round, false))
        }),
    );
    let result = if name == "mix_f32" { Type::F32 } else { Type::F16 };
    let target = site.target_field(result, if name == "mixhi_f16" { 16 } else { 0 })?;
    Some(site.part(Operation::on(result, fma), site.uses().map(source).collect::<Option<_>>()?, target))
}

/// Folds pairs of elements into an accumulator, which is the first source.
macro_rules! reduce {
    ($env:ident, $sources:ident, $result:ident, |$sum:ident, $a:ident, $b:ident| $next:expr) => {
        vectorised!($env.simd, {
            map_lanes!($result, |_, row, lane| $sources[0][row][lane]);
            for [first, second] in $sources[1..$env.count].as_chunks().0 {
                map_lanes!($result, |$sum, row, lane| {
                    let ($a, $b) = (first[row][lane], second[row][lane]);
                    $next
                });
            }
        })
    };
}

/// An integer reduction, which wraps unless `clamp` is set.
macro_rules! integer_sum {
    ($result:expr, |$a:ident, $b:ident| $term:expr) => {{
        fn exact(env: &Env, sources: &Reals, result: &mut [[f64; ROW]]) {
            reduce!(env, sources, result, |sum, $a, $b| sum + $term)
        }
        let wrapping = Kernel::Real(|env, sources, result| {
            exact(env, sources, result);
            wrap(env, result);
        });
        Operation::on($result, wrapping).saturating(exact)
    }};
}

/// Wraps each sum into the range of the accumulator's type.
fn wrap(env: &Env, sums: &mut [[f64; ROW]]) {
    let (is_signed, mask) = (env.source.is_signed(), low_bits(env.source.bits()) as u32);
    vectorised!(
        env.simd,
        map_lanes!(sums, |sum, _, _| {
            if is_signed { (wrap_to_u32(sum) as i32).into() } else { (wrap_to_u32(sum) & mask).into() }
        })
    );
}

fn dot(site: &Site, count: &str, types: &str) -> Option<Part> {
    let count: u32 = count.get(..1)?.parse().ok()?;
    let mut words = types.split('_');
    let (result, a) = (Type::named(words.next()?, false)?, words.next()?);
    let names = [a, words.next().unwrap_or(a)];
    let slots: Vec<_> = site.inputs().collect();
    let element = |side: usize, index: u32| {
        let (slot, name) = (slots[side], names[side]);
        let ty = match name.strip_prefix("iu") {
            Some(bits) => Type::Int { bits: bits.parse().ok()?, signed: site.modifiers.neg() & slot.bit != 0 },
            None => Type::named(name, false)?,
        };
        if count == 2 {
            half(site, slot, ty, index == 1)
        } else {
            Some(Source::new(site.place(slot, false)?, ty, index * ty.bits()))
        }
    };
    let elements = (0..count).flat_map(|index| [element(0, index), element(1, index)]);
    let sources = [site.source(slots.get(2)?, result)].into_iter().chain(elements).collect::<Option<_>>()?;
    let operation = if result.is_float() {
        let sum = Kernel::Real(|env, sources, result| {
            reduce!(env, sources, result, |sum, a, b| sum_to_odd(a * b, sum, Round::Nearest))
        });
        Operation::on(result, sum).rounding(Round::Nearest).denormals(Denormals::Kept)
    } else {
        integer_sum!(result, |a, b| a * b)
    };
    Some(site.part(operation, sources, site.target(result)?))
}

fn differences(site: &Site, name: &str) -> Option<Vec<Part>> {
    let element = Type::named(name.rsplit('_').next()?, false)?;
    let result = if name.contains("pk_u16") { Type::U16 } else { Type::U32 };
    let operation = match name {
        "sad_hi_u8" => integer_sum!(result, |a, b| (a - b).abs() * 65536.0),
        _ if name.starts_with('m') => integer_sum!(result, |a, b| if b == 0.0 { 0.0 } else { (a - b).abs() }),
        _ => integer_sum!(result, |a, b| (a - b).abs()),
    };
    let [a, b, sum] = [site.slot(Role::Src0)?, site.slot(Role::Src1)?, site.slot(Role::Src2)?];
    // The `q` forms slide the first source along by a byte for each of four results.
    let window = |index: u32| {
        let shifts = (0..32).step_by(element.bits() as usize);
        let elements =
            shifts.flat_map(|shift| [site.element(a, element, shift + 8 * index), site.element(b, element, shift)]);
        let sources = [site.element(sum, result, index * result.bits())].into_iter().chain(elements);
        Some(site.part(operation, sources.collect::<Option<_>>()?, site.target_field(result, index * result.bits())?))
    };
    (0..if name.contains('q') { 4 } else { 1 }).map(window).collect()
}
