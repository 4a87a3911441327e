//! Arithmetic of the vector unit, and the scalar unit's floating point, which is the same arithmetic on one value.

mod approximate;
mod convert;
mod division;
mod element;
mod field;
mod float;
mod integer;
mod kernel;
mod lanewise;
mod operands;
mod operation;
mod packed;
#[cfg(test)]
pub mod samples;
#[cfg(test)]
mod tests;

use planish_amdgpu_isa::{Flags, Role};
use smallvec::smallvec;

pub use self::element::{Type, join};
use self::field::{Field, Place, Source, Target};
use self::kernel::Kernel;
pub use self::kernel::{outcome, scale_factor};
pub use self::lanewise::Workspace;
use self::lanewise::{Part, Sources};
use self::operation::{Denormals, Operation};
use super::lanes::{Dpp, gpr_index_offsets, indexed_vgpr, relative_offsets};
use super::site::{Layout, Scalar, Site};
use super::{Action, Broken, Context, Flow};
use crate::number::Mode;
use crate::simd::Simd;
use crate::wave::{DISCARD, M0, SCC, VCC};

pub fn action(site: &Site, partner: Option<&Site>) -> Option<Action> {
    let mut all = parts(site)?;
    if let Some(partner) = partner {
        all.extend(parts(partner)?);
    }
    let dpp = if site.modifiers.is_dpp() { Some(Box::new(Dpp::new(site)?)) } else { None };
    let relative = site.name.strip_prefix("v_").and_then(|name| relative_offsets(name.strip_suffix("_b32")?));
    let (layout, simd) = (site.layout, Simd::best());
    Some(Box::new(move |cx| {
        if relative.is_none() && !cx.wave.mode.has(Mode::GPR_INDEX) {
            lanewise::run(simd, &all, dpp.as_deref(), cx.wave, &mut cx.device.lanewise);
            return Ok(Flow::Continue);
        }
        let mut offsets = match relative.map(|offsets| offsets(cx.wave.scalar(M0))) {
            Some([from, to]) => [from, 0, 0, to],
            None => gpr_index_offsets(cx.wave),
        };
        let mut indexed = all.clone();
        for part in &mut indexed {
            index_registers(part, offsets, layout, cx)?;
            if relative.is_some() {
                // The second part of `v_swaprel_b32` moves the other way.
                offsets.reverse();
            }
        }
        lanewise::run(simd, &indexed, dpp.as_deref(), cx.wave, &mut cx.device.lanewise);
        Ok(Flow::Continue)
    }))
}

/// Adds `offsets` to the numbers of a part's three sources and of its result.
fn index_registers(part: &mut Part, offsets: [u32; 4], layout: Layout, cx: &Context) -> Result<(), Broken> {
    for (source, &offset) in part.sources.iter_mut().zip(&offsets[..3]) {
        if let Place::Vector(register) = &mut source.place {
            *register = indexed_vgpr(cx, layout, *register, offset)?;
        }
    }
    if let Target::Vector { register, .. } = &mut part.target {
        *register = indexed_vgpr(cx, layout, *register, offsets[3])?;
    }
    Ok(())
}

fn parts(site: &Site) -> Option<Vec<Part>> {
    let name = site.name.strip_prefix("v_s_").or_else(|| site.name.get(2..))?;
    match name.split('_').next()? {
        "cmp" | "cmpx" => comparison(site, name).map(|part| vec![part]),
        "swap" | "swaprel" => swap(site, Type::named(name.rsplit('_').next()?, false)?),
        "movrels" | "movreld" | "movrelsd" => plain(site, Operation::on(Type::U32, integer::COPY)),
        "bitop3" => plain(site, Operation::on(Type::named(&name[7..], false)?, Kernel::Truth(site.modifiers.bitop3()))),
        _ => packed::parts(site, name)
            .or_else(|| convert::parts(site, name))
            .or_else(|| plain(site, Operation::named(name, site.chip.has_fnuz())?)),
    }
}

/// An instruction whose operands are simply those of its operation.
fn plain(site: &Site, operation: Operation) -> Option<Vec<Part>> {
    let types = operation.sources.into_iter().chain([Type::Mask]);
    let mut sources: Sources =
        site.inputs().zip(types).map(|(slot, ty)| site.source(slot, ty)).collect::<Option<_>>()?;
    if site.opcode.is(Flags::READS_VCC) {
        let vcc = Scalar::Register { first: VCC, wide: site.gpu.is_wave64() };
        sources.push(Source::new(Place::Scalar(vcc), Type::Mask, 0));
    }
    if site.name.starts_with("v_mbcnt") {
        sources.push(Source::new(Place::LowerLanes, Type::U32, if site.name.contains("_hi_") { 32 } else { 0 }));
    }
    let mut parts = vec![site.part(operation, sources, site.target(operation.result)?)];
    if let Some(kernel) = operation.flag {
        let register = site.scalar_target(site.slot(Role::Sdst)?)?.first;
        if register != DISCARD {
            let flag = Operation { kernel, result: Type::Mask, clamped: None, ..operation };
            parts.push(site.part(flag, parts[0].sources.clone(), Target::Mask { register, also_exec: false }));
        }
    }
    Some(parts)
}

fn comparison(site: &Site, name: &str) -> Option<Part> {
    let [kind, condition, ty] = name.split('_').collect::<Vec<_>>().try_into().ok()?;
    let ty = Type::named(ty, false)?;
    let operation = match condition {
        "class" => {
            let on_bits = Operation::on(Type::Mask, float::class_test(ty.bits())).denormals(Denormals::Kept);
            Operation { sources: [ty, if ty == Type::F16 { Type::U16 } else { Type::U32 }, ty], ..on_bits }
        }
        _ => Operation { result: Type::Mask, ..Operation::on(ty, Kernel::Compare(outcome::named(condition)?)) },
    };
    let sources =
        site.inputs().zip(operation.sources).map(|(slot, ty)| site.source(slot, ty)).collect::<Option<_>>()?;
    let target = if site.name.starts_with("s_") {
        Target::Scalar { register: SCC, shift: 0 }
    } else {
        let named = site.defs().next().and_then(|slot| site.scalar_target(slot));
        Target::Mask { register: named.map_or(DISCARD, |target| target.first), also_exec: kind == "cmpx" }
    };
    Some(site.part(operation, sources, target))
}

fn swap(site: &Site, ty: Type) -> Option<Vec<Part>> {
    let [first, second] = [site.slot(Role::Vdst)?, site.slot(Role::Src0)?].map(|slot| site.source(slot, ty));
    let copy = |from: Source, to: Source| {
        let Place::Vector(register) = to.place else { return None };
        let target = Target::Vector { register, field: Field { signed: false, ..to.field }, preserve: true };
        Some(site.part(Operation::on(ty, integer::COPY), smallvec![from], target))
    };
    Some(vec![copy(second?, first?)?, copy(first?, second?)?])
}
