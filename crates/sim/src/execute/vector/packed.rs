//! Instructions on several elements of a register: packed arithmetic, mixed precision, dot products and sums of
//! absolute differences.

use planish_amdgpu_isa::{Format as Encoding, Operand, Role};

use super::integer::COPY;
use super::kernel::{Env, Kernel, Reals, Type};
use super::lanewise::{Part, Place, Source};
use super::operation::{Denormals, Operation};
use crate::chip::Chip;
use crate::execute::site::{Site, Slot};
use crate::number::{Format, Precision, Round, sum_to_odd};
use crate::wave::low_bits;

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
    let operation = Operation::named(name, false)?;
    let ty = operation.result;
    let part = |high: bool| {
        let target = site.target_field(ty, if high { ty.bits() } else { 0 })?;
        if name == "mov_b32" {
            // Each half of the result comes from a source of its own, and `op_sel` alone chooses.
            let source = half(site, site.inputs().nth(high.into())?, ty, false)?;
            return Some(site.part(Operation::on(ty, COPY), vec![source], target));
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
    let fma = Kernel::Real(|env, &[a, b, c, ..]| {
        let round = env.mode.round(Precision::Single);
        Format::F32.decode(Format::F32.encode(sum_to_odd(a * b, c, round), round, false))
    });
    let result = if name == "mix_f32" { Type::F32 } else { Type::F16 };
    let target = site.target_field(result, if name == "mixhi_f16" { 16 } else { 0 })?;
    Some(site.part(Operation::on(result, fma), site.uses().map(source).collect::<Option<_>>()?, target))
}

/// The sources of a reduction are its accumulator, then pairs of elements.
fn pairs<'a>(env: &Env, sources: &'a Reals) -> impl Iterator<Item = &'a [f64; 2]> {
    sources[1..env.count].as_chunks().0.iter()
}

/// An integer reduction, which wraps unless `clamp` is set.
macro_rules! integer_sum {
    ($result:expr, |$a:ident, $b:ident| $term:expr) => {{
        fn exact(env: &Env, sources: &Reals) -> f64 {
            pairs(env, sources).fold(sources[0], |sum, &[$a, $b]| sum + $term)
        }
        let wrapping = Kernel::Real(|env, sources| {
            let sum = exact(env, sources) as i64;
            if env.source.is_signed() { (sum as i32).into() } else { (sum & low_bits(env.source.bits()) as i64) as f64 }
        });
        Operation::on($result, wrapping).saturating(exact)
    }};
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
        let sum =
            |env: &Env, all: &Reals| pairs(env, all).fold(all[0], |sum, [a, b]| sum_to_odd(a * b, sum, env.round));
        Operation::on(result, Kernel::Real(sum)).rounding(Round::Nearest).denormals(Denormals::Kept)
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
