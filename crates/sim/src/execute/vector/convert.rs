//! Conversions that pack, unpack, scale or round at random. Each element is one part.

use planish_amdgpu_isa::{Role, SdwaSelect};
use smallvec::smallvec;

use super::field::{Place, Source};
use super::integer::COPY;
use super::kernel::{Kernel, real_fn, scale_factor};
use super::lanewise::{Part, Sources};
use super::mnemonic::{self, split_types};
use super::operation::{Denormals, Operation};
use crate::chip::Chip;
use crate::instruction::{Scalar, Site, Slot};
use crate::number::{Round, Type};

pub fn parts(site: &Site, name: &str) -> Option<Vec<Part>> {
    let first = site.slot(Role::Src0)?;
    let one = |operation: Operation, sources| Some(vec![site.part(operation, sources, site.target(operation.result)?)]);
    let widen = |source| Operation::conversion(Type::F32, source);
    if let Some(byte) = name.strip_prefix("cvt_f32_ubyte") {
        let mut source = site.source(first, Type::U8)?;
        source.field.shift += 8 * byte.parse::<u16>().ok()?;
        return one(widen(Type::U8), smallvec![source]);
    }
    match name {
        "cvt_hi_f32_f16" => one(widen(Type::F16), smallvec![site.element(first, Type::F16, 16)?]),
        "cvt_pk_u8_f32" | "cvt_pkaccum_u8_f32" => {
            let insert = Kernel::Real(real_fn!(|_, value, byte, old| {
                let shift = 8 * (byte as u32 & 3);
                (old as u32 & !(0xff << shift) | u32::from(value.round_ties_even() as u8) << shift).into()
            }));
            let sources = site.inputs().zip([Type::F32, Type::U32, Type::U32]).map(|(slot, ty)| site.source(slot, ty));
            one(Operation::on(Type::U32, insert), sources.collect::<Option<_>>()?)
        }
        "sat_pk_u8_i16" => {
            let saturate =
                Kernel::Real(real_fn!(|_, low, high| low.clamp(0.0, 255.0) + 256.0 * high.clamp(0.0, 255.0)));
            let sources = smallvec![site.element(first, Type::I16, 0)?, site.element(first, Type::I16, 16)?];
            one(Operation::on(Type::U16, saturate), sources)
        }
        _ if site.modifiers.is_sdwa() && site.modifiers.dst_sel() != SdwaSelect::Dword => None,
        _ => {
            let elements = Elements::named(site, name)?;
            (0..elements.count).map(|index| elements.part(index)).collect()
        }
    }
}

/// An instruction that applies one operation to each of several elements.
struct Elements<'a> {
    site: &'a Site,
    operation: Operation,
    count: u32,
    /// Even and odd elements come from the first and the second source.
    interleaved: bool,
    scaled: bool,
    random: bool,
}

impl<'a> Elements<'a> {
    fn named(site: &'a Site, name: &str) -> Option<Self> {
        let (stem, result, source) = split_types(name, site.chip.has_fnuz())?;
        let has = |word| stem.split('_').any(|known| known == word);
        let (scaled, random) = (has("scalef32"), has("sr"));
        let count = if has("pk32") || has("2xpk16") { 32 } else { 1 + u32::from(has("pk") || has("pack")) };
        let convert = Operation::conversion(result, source);
        let real = |function| Operation { kernel: Kernel::Real(function), ..convert }.denormals(Denormals::Kept);
        let operation = match stem {
            // rocjitsu records that gfx1201 quiets a NaN here.
            "pack" if site.chip == Chip::Rdna4 => Operation::conversion(source, source),
            "pack" => Operation::on(source, COPY),
            "ashr_pk" => real(real_fn!(|_, a, shift| (a as i32 >> (shift as i32 & 31)).into())),
            "cvt_pk_rtz" | "cvt_pk_norm" => mnemonic::operation(&name.replace("_pk", ""), false)?,
            _ if !has("cvt") => return None,
            _ if scaled && source.bits() < result.bits() => real(real_fn!(|_, a, scale| a * scale_factor(scale))),
            _ if scaled => real(real_fn!(|_, a, scale| a / scale_factor(scale))),
            _ if count > 1 || random || (source.is_float() && source.bits() == 8) => convert,
            _ => return None,
        };
        let operation = Operation { round: operation.round.or(Some(Round::Nearest)), ..operation };
        let interleaved =
            has("2xpk16") || (count == 2 && site.uses().count() > 1 + usize::from(scaled) + usize::from(random));
        Some(Self { site, operation, count, interleaved, scaled, random })
    }

    fn part(&self, index: u32) -> Option<Part> {
        let (site, mut operation) = (self.site, self.operation);
        let slots: Vec<_> = site.uses().collect();
        let mut sources: Sources = smallvec![self.element(&slots, index)?];
        if let (true, Type::Float(format)) = (self.random, operation.result) {
            operation.kernel = Kernel::Stochastic { format, steps: index as u8 };
            sources.push(site.element(slots.get(1)?, Type::U32, 0)?);
        }
        if self.scaled {
            sources.push(Source::new(site.place(slots.last()?, false)?, Type::U8, 23));
        } else if self.random {
            sources.push(Source::new(Place::Scalar(Scalar::Constant(127)), Type::U8, 0));
        } else if let Some(shift) = slots.get(2) {
            sources.push(site.element(shift, Type::I32, 0)?);
        }
        let bits = operation.result.bits();
        let first = match self.count * bits {
            8 => 8 * (site.modifiers.op_sel() >> 2),
            16 => 16 * (site.modifiers.op_sel() >> 3),
            _ => 0,
        };
        Some(site.part(operation, sources, site.target_field(operation.result, u32::from(first) + index * bits)?))
    }

    fn element(&self, slots: &[&Slot], index: u32) -> Option<Source> {
        let (site, ty) = (self.site, self.operation.sources[0]);
        let op_sel = u32::from(site.modifiers.op_sel());
        let (slot, index) = if self.interleaved { (slots[index as usize % 2], index / 2) } else { (slots[0], index) };
        let first = match self.count * ty.bits() {
            _ if self.interleaved && site.modifiers.is_sdwa() => return site.source(slot, ty),
            _ if self.interleaved || site.modifiers.is_sdwa() => site.source(slot, ty)?.field.shift.into(),
            // gfx12 numbers the byte with its two bits the other way round.
            8 if site.chip == Chip::Rdna4 => 16 * (op_sel & 1) + 4 * (op_sel & 2),
            8 => 8 * (op_sel & 3),
            16 => 16 * (op_sel & 1),
            _ => 0,
        };
        site.element(slot, ty, first + index * ty.bits())
    }
}
