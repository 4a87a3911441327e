//! The ways in which an instruction holds an address, after "ELF for the Arm 64-bit Architecture".

use crate::Displacement;

macro_rules! fixups {
    ($($(#[$doc:meta])* $name:ident $number:literal $operator:literal $needs_symbol:literal;)*) => {
        /// Each has the number of its ELF relocation.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u16)]
        pub enum Fixup { $($(#[$doc])* $name = $number),* }

        impl Fixup {
            /// What stands before the symbol in assembly.
            pub fn operator(self) -> &'static str {
                match self { $(Fixup::$name => $operator),* }
            }

            /// Whether the relocation with this number must name the symbol itself, not an alias or its section.
            pub fn needs_symbol(number: u16) -> bool {
                match number { $($number => $needs_symbol,)* _ => false }
            }
        }
    };
}

fixups! {
    Literal19     273 ""                 false;
    Near21        274 ""                 false;
    Page          275 ""                 false;
    AddLow        277 ":lo12:"           false;
    Access1Low    278 ":lo12:"           false;
    Branch14      279 ""                 false;
    Branch19      280 ""                 false;
    Jump26        282 ""                 false;
    Call26        283 ""                 false;
    Access2Low    284 ":lo12:"           false;
    Access4Low    285 ":lo12:"           false;
    Access8Low    286 ":lo12:"           false;
    Access16Low   299 ":lo12:"           false;
    GotPage       311 ":got:"            true;
    GotLow        312 ":got_lo12:"       true;
    GotTprelPage  541 ":gottprel:"       true;
    GotTprelLow   542 ":gottprel_lo12:"  true;
    TprelHigh     549 ":tprel_hi12:"     true;
    TprelLow      551 ":tprel_lo12_nc:"  true;
    TlsDescPage   562 ":tlsdesc:"        true;
    TlsDescLoad   563 ":tlsdesc_lo12:"   true;
    TlsDescAdd    564 ":tlsdesc_lo12:"   true;
    /// Marks the call, so that a linker can relax the sequence. It changes no bit.
    TlsDescCall   569 ""                 true;
}

impl Fixup {
    /// The low bits of an address, as the offset of an access of this many bytes.
    #[inline]
    pub fn access_low(bytes: u32) -> Fixup {
        use Fixup::*;
        [Access1Low, Access2Low, Access4Low, Access8Low, Access16Low][bytes.trailing_zeros() as usize]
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
        bits.map(Displacement)
    }
}
