//! The `R_AMDGPU_*` relocations.

use crate::spelled::spelled;

spelled! {
    /// How a relocation computes its value. The numbers are ELF's.
    /// The suffix follows the symbol in assembly.
    RelocationKind by suffix {
        Abs32Lo = 1: "@abs32@lo",
        Abs32Hi = 2: "@abs32@hi",
        Abs64 = 3: "",
        Rel32 = 4: "",
        Rel64 = 5: "@rel64",
        Abs32 = 6: "",
        GotPcRel = 7: "@gotpcrel",
        GotPcRel32Lo = 8: "@gotpcrel32@lo",
        GotPcRel32Hi = 9: "@gotpcrel32@hi",
        Rel32Lo = 10: "@rel32@lo",
        Rel32Hi = 11: "@rel32@hi",
        /// The load address plus the addend.
        Relative64 = 13: "",
        /// The `simm16` of a branch.
        Rel16 = 14: "",
    }
}

use RelocationKind::*;

impl RelocationKind {
    pub fn from_number(number: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|&kind| kind as u32 == number)
    }

    /// The bytes that it writes.
    pub fn size(self) -> usize {
        match self {
            Abs64 | Rel64 | Relative64 => 8,
            Rel16 => 2,
            _ => 4,
        }
    }

    /// Whether it refers to a slot that holds the symbol's address.
    pub fn uses_got(self) -> bool {
        matches!(self, GotPcRel | GotPcRel32Lo | GotPcRel32Hi)
    }

    /// The value for the address `place`, of which [`Self::size`] low bytes are written. `target` includes the addend.
    pub fn value(self, target: u64, place: u64) -> u64 {
        let distance = target.wrapping_sub(place);
        match self {
            Abs32Lo | Abs32 | Abs64 | Relative64 => target,
            Abs32Hi => target >> 32,
            Rel32 | Rel64 | Rel32Lo | GotPcRel | GotPcRel32Lo => distance,
            Rel32Hi | GotPcRel32Hi => distance >> 32,
            Rel16 => distance.wrapping_sub(4) >> 2,
        }
    }
}

/// A place in a code object that the loader or the linker fills in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// From the start of the image.
    pub offset: u64,
    pub kind: RelocationKind,
    /// An index into [`super::CodeObject::symbols`]; none stands for the start of the image.
    pub symbol: Option<usize>,
    pub addend: i64,
}
