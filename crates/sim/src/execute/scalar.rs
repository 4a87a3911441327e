//! Integer arithmetic of the scalar unit.

use planish_amdgpu_isa::{Flags, Format, Role};

use super::vector::outcome;
use super::{Action, Flow, on_wave};
use crate::instruction::{Scalar, ScalarTarget, Site};
use crate::number::{low_bits, sign_extend};
use crate::wave::{EXEC, M0, Wave};

/// Operands of a scalar instruction. The sources are extended to 64 bits as the type of the instruction asks.
#[derive(Clone, Copy)]
struct In {
    a: u64,
    b: u64,
    scc: bool,
    /// The width of the first source.
    bits: u32,
}

type Function = fn(In) -> u64;

/// What becomes of SCC.
#[derive(Clone, Copy)]
enum Scc {
    Kept,
    NonZero,
    /// The exact result does not fit in 32 bits: a carry if the type is unsigned, or else an overflow.
    Inexact,
    Holds(fn(In) -> bool),
}

pub fn action(site: &Site) -> Option<Action> {
    let is_integer = |(stem, ty): &(&str, &str)| ty.starts_with(['b', 'i', 'u']) && !stem.starts_with("cvt");
    let (stem, ty) = site.name.strip_prefix("s_")?.rsplit_once('_').filter(is_integer)?;
    let (signed, bits) = (ty.starts_with('i'), if ty.ends_with("64") { 64 } else { 32 });
    let mut sources: Vec<_> = site.uses().map(|slot| site.scalar(slot, signed)).collect::<Option<_>>()?;
    if site.opcode.is(Flags::READS_DST) && !stem.starts_with("movrel") {
        let old = site.scalar(site.slot(Role::Sdst)?, signed)?;
        sources.insert(if stem.starts_with("cmov") { sources.len() } else { 0 }, old);
    }
    if site.opcode.format() == Format::Sopk {
        let immediate = u64::from(site.modifiers.simm16());
        let immediate = Scalar::Constant(if signed { sign_extend(immediate, 16) as u64 } else { immediate });
        sources.insert(if stem == "cmovk" { 0 } else { sources.len() }, immediate);
    }
    let (a, b) = (*sources.first()?, sources.get(1).copied().unwrap_or(Scalar::Constant(0)));
    let read = move |wave: &Wave| {
        let extend = |x| if signed { sign_extend(x, bits) as u64 } else { x & low_bits(bits) };
        In { a: extend(a.read(wave)), b: extend(b.read(wave)), scc: wave.scc(), bits }
    };
    if let Some(set) = stem.strip_prefix("cmp_").or(stem.strip_prefix("cmpk_")).and_then(outcome::named) {
        return Some(on_wave(move |wave| {
            let In { a, b, .. } = read(wave);
            wave.set_scc(outcome::holds(set, a as i64, b as i64));
        }));
    }
    if let Some(wanted) = stem.strip_prefix("bitcmp").map(|digit| u64::from(digit == "1")) {
        return Some(on_wave(move |wave| wave.set_scc(read(wave).a >> shift(read(wave)) & 1 == wanted)));
    }
    let target = site.scalar_target(site.slot(Role::Sdst)?)?;
    if stem.starts_with("movrel") {
        return move_relative(site, stem, a, target);
    }
    if let Some((logic, form @ ("saveexec" | "wrexec"))) = stem.rsplit_once('_') {
        let saves = form == "saveexec";
        let (function, exec) = (bitwise(logic)?, Scalar::Register { first: EXEC, wide: target.wide });
        return Some(on_wave(move |wave| {
            let old = exec.read(wave);
            let new = function(In { b: old, ..read(wave) }) & low_bits(bits);
            target.write(wave, if saves { old } else { new });
            target.at(EXEC).write(wave, new);
            wave.set_scc(new != 0);
        }));
    }
    let (function, scc) = operation(stem, ty)?;
    Some(on_wave(move |wave| {
        let sources = read(wave);
        let result = function(sources);
        target.write(wave, result);
        match scc {
            Scc::Kept => {}
            Scc::NonZero => wave.set_scc(if target.wide { result != 0 } else { result as u32 != 0 }),
            Scc::Inexact if signed => wave.set_scc(i32::try_from(result as i64).is_err()),
            Scc::Inexact => wave.set_scc(result >> 32 != 0),
            Scc::Holds(condition) => wave.set_scc(condition(sources)),
        }
    }))
}

fn shift(x: In) -> u32 {
    x.b as u32 & (x.bits - 1)
}

fn bitwise(stem: &str) -> Option<Function> {
    Some(match stem {
        "and" => |x| x.a & x.b,
        "or" => |x| x.a | x.b,
        "xor" => |x| x.a ^ x.b,
        "nand" => |x| !(x.a & x.b),
        "nor" => |x| !(x.a | x.b),
        "xnor" => |x| !(x.a ^ x.b),
        "and_not0" => |x| !x.a & x.b,
        "and_not1" => |x| x.a & !x.b,
        "or_not0" => |x| !x.a | x.b,
        "or_not1" => |x| x.a | !x.b,
        "not" => |x| !x.a,
        _ => return None,
    })
}

fn operation(stem: &str, ty: &str) -> Option<(Function, Scc)> {
    use Scc::*;
    Some(match stem {
        "mov" | "movk" => (|x| x.a, Kept),
        "cselect" | "cmov" | "cmovk" => (|x| if x.scc { x.a } else { x.b }, Kept),
        "add" | "addk" | "add_nc" => (|x| x.a.wrapping_add(x.b), if ty == "u64" { Kept } else { Inexact }),
        "sub" | "sub_nc" => (|x| x.a.wrapping_sub(x.b), if ty == "u64" { Kept } else { Inexact }),
        "addc" => (|x| x.a + x.b + u64::from(x.scc), Inexact),
        "subb" => (|x| x.a.wrapping_sub(x.b + u64::from(x.scc)), Inexact),
        "lshl1_add" => (|x| (x.a << 1) + x.b, Inexact),
        "lshl2_add" => (|x| (x.a << 2) + x.b, Inexact),
        "lshl3_add" => (|x| (x.a << 3) + x.b, Inexact),
        "lshl4_add" => (|x| (x.a << 4) + x.b, Inexact),
        "mul" | "mulk" => (|x| x.a.wrapping_mul(x.b), Kept),
        "mul_hi" => (|x| x.a.wrapping_mul(x.b) >> 32, Kept),
        "min" => (|x| (x.a as i64).min(x.b as i64) as u64, Holds(|x| (x.a as i64) < x.b as i64)),
        "max" => (|x| (x.a as i64).max(x.b as i64) as u64, Holds(|x| x.a as i64 >= x.b as i64)),
        "abs" | "absdiff" => (|x| (x.a.wrapping_sub(x.b) as i32).unsigned_abs().into(), NonZero),
        "lshl" => (|x| x.a << shift(x), NonZero),
        "lshr" => (|x| x.a >> shift(x), NonZero),
        "ashr" => (|x| (x.a as i64 >> shift(x)) as u64, NonZero),
        "bfe" if ty.starts_with('i') => (extract_signed, NonZero),
        "bfe" => (|x| x.a >> shift(x) & low_bits(field_width(x)), NonZero),
        "bfm" => (|x| low_bits(x.a as u32 & (x.bits - 1)) << shift(x), Kept),
        "brev" => (|x| x.a.reverse_bits() >> (64 - x.bits), Kept),
        "bitset0" => (|x| x.a & !(1 << shift(x)), Kept),
        "bitset1" => (|x| x.a | 1 << shift(x), Kept),
        "bcnt0_i32" => (|x| (x.bits - x.a.count_ones()).into(), NonZero),
        "bcnt1_i32" => (|x| x.a.count_ones().into(), NonZero),
        "ctz_i32" => (|x| first_set(x.a), Kept),
        "ff0_i32" => (|x| first_set(!x.a & low_bits(x.bits)), Kept),
        "clz_i32" => (|x| first_set(x.a.reverse_bits() >> (64 - x.bits)), Kept),
        "cls" | "cls_i32" => (|x| first_set((x.a ^ (x.a as i64 >> 63) as u64).reverse_bits() >> (64 - x.bits)), Kept),
        "sext_i32" if ty == "i8" => (|x| x.a as i8 as u64, Kept),
        "sext_i32" => (|x| x.a as i16 as u64, Kept),
        "pack_ll_b32" => (|x| x.a & 0xffff | x.b << 16, Kept),
        "pack_lh_b32" => (|x| x.a & 0xffff | x.b >> 16 << 16, Kept),
        "pack_hl_b32" => (|x| x.a >> 16 | x.b << 16, Kept),
        "pack_hh_b32" => (|x| x.a >> 16 | x.b >> 16 << 16, Kept),
        "wqm" => (|x| occupied_quads(x.a).map(|quad| 0xf << (4 * quad)).sum(), NonZero),
        "quadmask" => (|x| occupied_quads(x.a).map(|quad| 1 << quad).sum(), NonZero),
        "bitreplicate_b64" => (|x| (0..32).map(|bit| (x.a >> bit & 1) * (3 << (2 * bit))).sum(), Kept),
        _ => (bitwise(stem)?, NonZero),
    })
}

fn field_width(x: In) -> u32 {
    (x.b >> 16 & 0x7f) as u32
}

fn extract_signed(x: In) -> u64 {
    match field_width(x) {
        0 => 0,
        width => sign_extend((x.a as i64 >> shift(x)) as u64, width.min(64)) as u64,
    }
}

/// The index of the lowest set bit, or -1.
fn first_set(bits: u64) -> u64 {
    if bits == 0 { u64::MAX } else { bits.trailing_zeros().into() }
}

fn occupied_quads(mask: u64) -> impl Iterator<Item = u32> {
    (0..16).filter(move |quad| mask >> (4 * quad) & 0xf != 0)
}

fn move_relative(site: &Site, stem: &str, source: Scalar, target: ScalarTarget) -> Option<Action> {
    let (offsets, limit) = (super::lanes::relative_offsets(stem)?, site.layout.sgprs);
    Some(Box::new(move |cx| {
        let [from, to] = offsets(cx.wave.scalar(M0));
        let locate = |first: u8, offset: u32| match u32::from(first).saturating_add(offset) {
            _ if offset == 0 => Ok(first),
            register if register < u32::from(limit) - u32::from(target.wide) => {
                cx.counters.check_unit(register as u16, 1 + u16::from(target.wide)).map(|()| register as u8)
            }
            register => Err(format!("M0 leads to s{register}, but the wave has {limit} SGPRs").into()),
        };
        let source = match source {
            Scalar::Register { first, wide } => Scalar::Register { first: locate(first, from)?, wide },
            constant => constant,
        };
        target.at(locate(target.first, to)?).write(cx.wave, source.read(cx.wave));
        Ok(Flow::Continue)
    }))
}
