//! Arithmetic of the vector unit, and the scalar unit's floating point, which is the same arithmetic on one value.

mod approximate;
mod convert;
mod direct;
mod division;
mod element;
mod field;
mod float;
mod integer;
mod kernel;
mod lanewise;
mod mnemonic;
mod operands;
mod operation;
mod packed;
#[cfg(test)]
pub mod samples;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use planish_amdgpu_isa::{Flags, Role};
use smallvec::smallvec;

use self::direct::Direct;
pub use self::element::join;
use self::field::{Field, Place, Source, Target};
use self::kernel::Kernel;
pub use self::kernel::{outcome, scale_factor};
pub use self::lanewise::Workspace;
use self::lanewise::{Part, Sources};
use self::operation::{Denormals, Operation};
use super::lanes::{Dpp, gpr_index_offsets, indexed_vgpr, relative_offsets};
use super::{Action, Context, Flow};
use crate::instruction::{Layout, Scalar, Site};
use crate::number::{Mode, Type};
use crate::rules::Violation;
use crate::simd::Simd;
use crate::wave::{DISCARD, M0, SCC, VCC, Wave};

pub fn action(site: &Site) -> Option<Action> {
    let mut all = parts(site)?;
    if let Some(partner) = &site.partner {
        all.extend(parts(partner)?);
    }
    let dpp = if site.modifiers.is_dpp() { Some(Box::new(Dpp::new(site)?)) } else { None };
    let relative = site.name.strip_prefix("v_").and_then(|name| relative_offsets(name.strip_suffix("_b32")?));
    let instruction = Instruction { simd: Simd::best(), parts: all, dpp, relative, layout: site.layout };
    Some(match (&instruction.parts, relative) {
        (parts, None) if let Some(direct) = Direct::<1>::of(parts) => instruction.run_by(direct),
        (parts, None) if let Some(direct) = Direct::<2>::of(parts) => instruction.run_by(direct),
        _ => Box::new(move |cx| instruction.run(cx)),
    })
}

struct Instruction {
    simd: Simd,
    parts: Vec<Part>,
    dpp: Option<Box<Dpp>>,
    /// For a `movrel`, what M0 adds to its registers.
    relative: Option<fn(u32) -> [u32; 2]>,
    layout: Layout,
}

impl Instruction {
    /// Moves the first source as DPP asks, and returns the lanes that write.
    #[inline(always)]
    fn begin(&self, wave: &mut Wave) -> u64 {
        self.dpp.as_ref().map_or(wave.exec(), |dpp| dpp.move_source(self.simd, wave))
    }

    fn run_by<const PARTS: usize>(self, direct: Direct<PARTS>) -> Action {
        Box::new(move |cx| {
            if cx.wave.mode.has(Mode::GPR_INDEX) {
                return self.run(cx);
            }
            direct.run(self.simd, &self.parts, self.begin(cx.wave), cx.wave, &mut cx.core.lanewise);
            Ok(Flow::Continue)
        })
    }

    #[inline(never)]
    fn run(&self, cx: &mut Context) -> Result<Flow, Violation> {
        let mut parts = Cow::from(&self.parts);
        if self.relative.is_some() || cx.wave.mode.has(Mode::GPR_INDEX) {
            let mut offsets = match self.relative.map(|offsets| offsets(cx.wave.scalar(M0))) {
                Some([from, to]) => [from, 0, 0, to],
                None => gpr_index_offsets(cx.wave),
            };
            for part in parts.to_mut() {
                index_registers(part, offsets, self.layout, cx)?;
                if self.relative.is_some() {
                    // The second part of `v_swaprel_b32` moves the other way.
                    offsets.reverse();
                }
            }
        }
        lanewise::run(self.simd, &parts, self.begin(cx.wave), cx.wave, &mut cx.core.lanewise);
        Ok(Flow::Continue)
    }
}

/// Adds `offsets` to the numbers of a part's three sources and of its result.
fn index_registers(part: &mut Part, offsets: [u32; 4], layout: Layout, cx: &Context) -> Result<(), Violation> {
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
    let named = || plain(site, mnemonic::operation(name, site.chip.has_fnuz())?);
    match name.split('_').next()? {
        "cmp" | "cmpx" => comparison(site, name).map(|part| vec![part]),
        "swap" | "swaprel" => swap(site, Type::named(name.rsplit('_').next()?, false)?),
        "movrels" | "movreld" | "movrelsd" => plain(site, Operation::on(Type::U32, integer::COPY)),
        "bitop3" => plain(site, Operation::on(Type::named(&name[7..], false)?, Kernel::Truth(site.modifiers.bitop3()))),
        "cvt" | "pack" | "ashr" | "sat" => convert::parts(site, name).or_else(named),
        _ => packed::parts(site, name).or_else(named),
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
    let mut words = name.split('_');
    let (kind, condition, ty) = (words.next()?, words.next()?, words.next()?);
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
