//! The sizes and types of a matrix instruction, read from its mnemonic.

use planish_amdgpu_isa::Role;

use super::site::Site;
use crate::number::{Format, Type};

/// What a mnemonic says about a matrix instruction. It computes `blocks` products of m×k by k×n.
#[derive(Clone, Copy)]
pub struct Shape {
    pub m: usize,
    pub n: usize,
    pub k: usize,
    pub blocks: usize,
    pub a: Type,
    pub b: Type,
    pub d: Type,
    /// A holds two of every four elements, and an index says which.
    pub sparse: bool,
    /// The inputs are `f32` of which only ten fraction bits count.
    pub xf32: bool,
    /// The instruction takes inputs of 8, 6 or 4 bits.
    pub any_width: bool,
}

impl Shape {
    pub fn of(site: &Site) -> Option<Self> {
        // gfx90a's own names leave out an underscore and the number of blocks.
        let name = site.name.replace("_scale", "");
        let (kind, rest) = name.strip_prefix("v_")?.split_once('_')?;
        let (d, rest) = rest.split_once('_')?;
        let (extents, inputs) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != 'x')?);
        let extents: Vec<usize> = extents.split('x').map(str::parse).collect::<Result<_, _>>().ok()?;
        let [m, n, k] = extents.try_into().ok()?;
        let mut words = inputs.split('_').filter(|word| !word.is_empty() && !word.ends_with('b'));
        let a = words.next()?;
        let b = words.next().unwrap_or(a);
        let (modifiers, d) = (site.modifiers, Type::named(d, false)?);
        let input = |name, index: u8| match name {
            "f8f6f4" => {
                let formats = [Format::FP8, Format::BF8, Format::FP6, Format::BF6, Format::FP4];
                let code = if index == 0 { modifiers.cbsz() } else { modifiers.blgp() };
                formats.get(usize::from(code)).copied().map(Type::Float)
            }
            "iu4" | "iu8" => {
                Some(Type::Int { bits: name[2..].parse().ok()?, signed: modifiers.neg() >> index & 1 == 1 })
            }
            "xf32" => Some(Type::F32),
            _ => Type::named(name, site.chip.has_fnuz()),
        };
        let results =
            usize::from(site.slot(Role::Vdst)?.dwords) * 32 * site.gpu.wave_size() as usize / d.bits() as usize;
        let blocks = if site.chip.is_cdna() { results / (m * n) } else { 1 };
        let (sparse, xf32, any_width) = (kind.starts_with('s'), a == "xf32", a == "f8f6f4");
        Some(Self { m, n, k, blocks, a: input(a, 0)?, b: input(b, 1)?, d, sparse, xf32, any_width })
    }
}
