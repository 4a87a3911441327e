//! The chips as the simulator's rules tell them apart.
//!
//! This goes by the processor's name, and not by the hazard features that the compiler consults, so that a mistake in
//! one is not repeated in the other.

use planish_amdgpu_isa::{Family, Gpu};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Chip {
    Cdna2,
    Cdna3,
    Cdna4,
    Rdna2,
    Rdna3,
    Rdna35,
    Rdna4,
}

impl Chip {
    pub fn of(gpu: Gpu) -> Self {
        match (gpu.family(), gpu.name()) {
            (Family::Gfx9, "gfx90a") => Self::Cdna2,
            (Family::Gfx9, "gfx950") => Self::Cdna4,
            (Family::Gfx9, _) => Self::Cdna3,
            (Family::Gfx10, _) => Self::Rdna2,
            (Family::Gfx11, name) if name.starts_with("gfx115") => Self::Rdna35,
            (Family::Gfx11, _) => Self::Rdna3,
            (Family::Gfx12, _) => Self::Rdna4,
        }
    }

    /// The chip with the most hazards among those that run the code.
    pub fn for_hazards(gpu: Gpu) -> Self {
        if gpu.name() == "gfx9-4-generic" { Self::Cdna4 } else { Self::of(gpu) }
    }

    pub fn is_cdna(self) -> bool {
        self <= Self::Cdna4
    }

    pub fn is_gfx11(self) -> bool {
        matches!(self, Self::Rdna3 | Self::Rdna35)
    }

    /// Whether the 8-bit floats are those with no negative zero.
    pub fn has_fnuz(self) -> bool {
        self == Self::Cdna3
    }

    /// Whether hardware finds a wave's scratch, with no help from the code.
    pub fn has_architected_scratch(self) -> bool {
        !matches!(self, Self::Cdna2 | Self::Rdna2)
    }
}
