//! The ways in which an instruction holds an address, after "ELF for the Arm 64-bit Architecture".

use crate::Displacement;

/// Each has the number of its ELF relocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u16)]
pub enum Fixup {
    Literal19 = 273,
    Near21 = 274,
    Page = 275,
    AddLow = 277,
    Access1Low = 278,
    Branch14 = 279,
    Branch19 = 280,
    Jump26 = 282,
    Call26 = 283,
    Access2Low = 284,
    Access4Low = 285,
    Access8Low = 286,
    Access16Low = 299,
    GotPage = 311,
    GotLow = 312,
    GotTprelPage = 541,
    GotTprelLow = 542,
    TprelHigh = 549,
    TprelLow = 551,
    TlsDescPage = 562,
    TlsDescLoad = 563,
    TlsDescAdd = 564,
    /// Marks the call, so that a linker can relax the sequence. It changes no bit.
    TlsDescCall = 569,
}

impl Fixup {
    /// The low bits of an address, as the offset of an access of this many bytes.
    #[inline]
    pub fn access_low(bytes: u32) -> Fixup {
        use Fixup::*;
        [Access1Low, Access2Low, Access4Low, Access8Low, Access16Low][bytes.trailing_zeros() as usize]
    }

    /// What stands before the symbol in assembly.
    pub fn operator(self) -> &'static str {
        use Fixup::*;
        match self {
            Literal19 | Near21 | Page | Branch14 | Branch19 | Jump26 | Call26 | TlsDescCall => "",
            AddLow | Access1Low | Access2Low | Access4Low | Access8Low | Access16Low => ":lo12:",
            GotPage => ":got:",
            GotLow => ":got_lo12:",
            GotTprelPage => ":gottprel:",
            GotTprelLow => ":gottprel_lo12:",
            TprelHigh => ":tprel_hi12:",
            TprelLow => ":tprel_lo12_nc:",
            TlsDescPage => ":tlsdesc:",
            TlsDescLoad | TlsDescAdd => ":tlsdesc_lo12:",
        }
    }

    /// The field for a target this many bytes on from the instruction, if this kind is a distance and reaches it.
    #[inline]
    pub fn displacement(self, distance: i64) -> Option<Displacement> {
        let fits = |width: u32| (-1 << (width - 1)..1 << (width - 1)).contains(&distance);
        let words = |at: u32, width: u32| {
            (fits(width + 2) && distance & 3 == 0).then_some(((distance >> 2) as u32 & ((1 << width) - 1)) << at)
        };
        let bits = match self {
            Fixup::Branch14 => words(5, 14),
            Fixup::Branch19 | Fixup::Literal19 => words(5, 19),
            Fixup::Jump26 | Fixup::Call26 => words(0, 26),
            Fixup::Near21 if fits(21) => Some((distance as u32 & 3) << 29 | ((distance >> 2) as u32 & 0x7_ffff) << 5),
            _ => None,
        };
        bits.map(Displacement::from_bits)
    }
}
