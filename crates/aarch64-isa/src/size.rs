//! The sizes that an instruction comes in, and the bits that choose among them.

use Size::*;

/// A general register, a scalar in a vector register, or an arrangement of lanes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Size {
    W,
    #[default]
    X,
    B,
    H,
    S,
    D,
    Q,
    B8,
    B16,
    H4,
    H8,
    S2,
    S4,
    D1,
    D2,
}

impl Size {
    pub const ALL: [Size; 15] = [W, X, B, H, S, D, Q, B8, B16, H4, H8, S2, S4, D1, D2];

    /// Of the whole register.
    #[inline]
    pub const fn bytes(self) -> u32 {
        match self {
            B => 1,
            H => 2,
            W | S => 4,
            X | D | B8 | H4 | S2 | D1 => 8,
            Q | B16 | H8 | S4 | D2 => 16,
        }
    }

    #[inline]
    pub const fn bits(self) -> u32 {
        self.bytes() * 8
    }

    #[inline]
    pub const fn is_general(self) -> bool {
        matches!(self, W | X)
    }

    #[inline]
    pub const fn is_arrangement(self) -> bool {
        !matches!(self, W | X | B | H | S | D | Q)
    }

    /// The arrangement with lanes of so many bytes, of a whole register or of its lower half.
    #[inline]
    pub const fn arrangement(lane_bytes: u32, is_whole: bool) -> Size {
        [[B8, B16], [H4, H8], [S2, S4], [D1, D2]][lane_bytes.trailing_zeros() as usize][is_whole as usize]
    }

    /// The scalar of so many bytes in a vector register.
    #[inline]
    pub const fn scalar(bytes: u32) -> Size {
        [B, H, S, D, Q][bytes.trailing_zeros() as usize]
    }

    /// A scalar is its own lane.
    #[inline]
    pub const fn lane_bytes(self) -> u32 {
        match self {
            B8 | B16 => 1,
            H4 | H8 => 2,
            S2 | S4 => 4,
            D1 | D2 => 8,
            _ => self.bytes(),
        }
    }

    /// A register's letter, or an arrangement.
    pub const fn name(self) -> &'static str {
        ["w", "x", "b", "h", "s", "d", "q", "8b", "16b", "4h", "8h", "2s", "4s", "1d", "2d"][self as usize]
    }
}

/// The sizes of a row.
pub(crate) struct Sizes {
    pub allowed: u16,
    pub bits: [u32; Size::ALL.len()],
}

impl Sizes {
    const fn of(sizes: &[(Size, u32)]) -> Self {
        let (mut set, mut index) = (Sizes { allowed: 0, bits: [0; _] }, 0);
        while index < sizes.len() {
            let (size, bits) = sizes[index];
            set.allowed |= 1 << size as u16;
            set.bits[size as usize] = bits;
            index += 1;
        }
        set
    }
}

/// The sets that the tables name.
pub(crate) mod sets {
    use super::{Size, Sizes};

    macro_rules! sets {
        ($($name:ident: $($size:ident $bits:expr),+;)*) => {
            $(pub const $name: Sizes = Sizes::of(&[$((Size::$size, $bits)),+]);)*
        };
    }

    sets! {
        W: W 0;
        X: X 0;
        S: S 0;
        D: D 0;
        WX: W 0, X 1 << 31;
        WX_N: W 0, X 1 << 31 | 1 << 22;
        WX_30: W 0, X 1 << 30;
        WX_REV: W 0, X 1 << 31 | 1 << 10;
        WX_SIGNED: W 0, X 1 << 22;
        HSD: H 3 << 22, S 0, D 1 << 22;
        HS: H 3 << 22, S 0;
        HD: H 3 << 22, D 1 << 22;
        SD: S 0, D 1 << 22;
        ANY_ACCESS: W 0x8000_0000, X 0xc000_0000,
            B 0x0400_0000, H 0x4400_0000, S 0x8400_0000, D 0xc400_0000, Q 0x0480_0000;
        PAIR: W 0, X 0x8000_0000, S 0x0400_0000, D 0x4400_0000, Q 0x8400_0000;
        LITERAL: W 0, X 0x4000_0000, S 0x0400_0000, D 0x4400_0000, Q 0x8400_0000;
        ATOMIC: B 0, H 1 << 30, W 2 << 30, X 3 << 30;
    }

    // The bits that choose lanes of 1, 2, 4 and 8 bytes.
    const IMPLIED: [u32; 4] = [0; 4];
    const INTEGER: [u32; 4] = [0, 1 << 22, 2 << 22, 3 << 22];
    const SHIFTED: [u32; 4] = [1 << 19, 1 << 20, 1 << 21, 1 << 22];
    const INDEXED: [u32; 4] = [1 << 16, 1 << 17, 1 << 18, 1 << 19];
    const IN_MEMORY: [u32; 4] = [0, 1 << 10, 2 << 10, 3 << 10];
    const CONSTANT: [u32; 4] = [0xe000, 0x8000, 0, 0];
    const FLOAT_CONSTANT: [u32; 4] = [0, 1 << 11, 0, 1 << 29];
    const TWO_FLOATS: [u32; 4] = [0, 0x0058_0000, 0, 1 << 22];
    const THREE_FLOATS: [u32; 4] = [0, 0x0060_c000, 0, 1 << 22];
    const FLOAT_FACTOR: [u32; 4] = [0, 0, 2 << 22, 3 << 22];
    const FLOAT_REDUCED: [u32; 4] = [0, 0, 1 << 29, 1 << 29 | 1 << 22];
    const FLOAT_RESIZED: [u32; 4] = [0, 0, 1 << 22, 0];

    /// Bit 30 chooses a whole register, and with bit 28 a scalar.
    const fn vector_bits(lanes: [u32; 4], size: Size) -> u32 {
        let shape = if size.is_arrangement() { (size.bytes() / 16) << 30 } else { 1 << 30 | 1 << 28 };
        lanes[size.lane_bytes().trailing_zeros() as usize] | shape
    }

    macro_rules! vector_sets {
        ($($name:ident = $lanes:ident: $($size:ident)+;)*) => {
            sets! { $($name: $($size vector_bits($lanes, Size::$size)),+;)* }
        };
    }

    vector_sets! {
        BYTES = IMPLIED: B8 B16;
        WORDS = IMPLIED: S2 S4;
        WORDS_LOWER = IMPLIED: S2 S;
        BH = INTEGER: B8 B16 H4 H8;
        BHS = INTEGER: B8 B16 H4 H8 S2 S4;
        BHSD = INTEGER: B8 B16 H4 H8 S2 S4 D2;
        BHSD_D = INTEGER: B8 B16 H4 H8 S2 S4 D2 D;
        BHSD_ALL = INTEGER: B8 B16 H4 H8 S2 S4 D2 B H S D;
        HS_V = INTEGER: H4 H8 S2 S4;
        HS_ALL = INTEGER: H4 H8 S2 S4 H S;
        LOWER = INTEGER: B8 H4 S2;
        LOWER_ALL = INTEGER: B8 H4 S2 B H S;
        UPPER = INTEGER: B16 H8 S4;
        ACROSS = INTEGER: B8 B16 H4 H8 S4;
        POLYNOMIAL = INTEGER: B8 B16 D1 D2;
        COMPLEX = INTEGER: H4 H8 S2 S4 D2;
        SHIFT = SHIFTED: B8 B16 H4 H8 S2 S4 D2 D;
        SHIFT_ALL = SHIFTED: B8 B16 H4 H8 S2 S4 D2 B H S D;
        SHIFT_BHS = SHIFTED: B8 B16 H4 H8 S2 S4;
        SHIFT_LOWER = SHIFTED: B8 H4 S2;
        SHIFT_LOWER_ALL = SHIFTED: B8 H4 S2 B H S;
        SHIFT_UPPER = SHIFTED: B16 H8 S4;
        FIXED_POINT = SHIFTED: H4 H8 S2 S4 D2 H S D;
        DUPLICATE = INDEXED: B8 B16 H4 H8 S2 S4 D2;
        STRUCTURE = IN_MEMORY: B8 B16 H4 H8 S2 S4 D2;
        STRUCTURE_1D = IN_MEMORY: B8 B16 H4 H8 S2 S4 D1 D2;
        BHS_IMM = CONSTANT: B8 B16 H4 H8 S2 S4;
        HS_IMM = CONSTANT: H4 H8 S2 S4;
        FLOAT_IMM = FLOAT_CONSTANT: H4 H8 S2 S4 D2;
        FLOAT2 = TWO_FLOATS: H4 H8 S2 S4 D2;
        FLOAT2_ALL = TWO_FLOATS: H4 H8 S2 S4 D2 H S D;
        FLOAT2_ONE = TWO_FLOATS: H S D;
        FLOAT_SD = TWO_FLOATS: S2 S4 D2;
        FLOAT3 = THREE_FLOATS: H4 H8 S2 S4 D2;
        FLOAT3_ALL = THREE_FLOATS: H4 H8 S2 S4 D2 H S D;
        FLOAT_LANE = FLOAT_FACTOR: H4 H8 S2 S4 D2 H S D;
        FLOAT_ACROSS = FLOAT_REDUCED: H4 H8 S4;
        FLOAT_PAIR = FLOAT_REDUCED: H S D;
        FLOAT_LONG = FLOAT_RESIZED: H4 H8 S2 S4;
        FLOAT_LOWER = FLOAT_RESIZED: H4 S2;
        FLOAT_UPPER = FLOAT_RESIZED: H8 S4;
    }

    sets! {
        B16: B16 0;
        H4: H4 0;
        H8: H8 0;
        S4: S4 0;
        D2: D2 0;
        MASK_IMM: D 0, D2 1 << 30;
        ONE_LANE: B INDEXED[0], H INDEXED[1], S INDEXED[2], D INDEXED[3];
        TO_GENERAL: B INDEXED[0], H INDEXED[1], S INDEXED[2], D INDEXED[3] | 1 << 30;
        WHOLE_GENERAL: S INDEXED[2], D INDEXED[3] | 1 << 30;
        SMALL_LANE: B INDEXED[0], H INDEXED[1];
        SIGNED_LANE: B INDEXED[0], H INDEXED[1], S INDEXED[2];
        STRUCTURE_LANE: B 0, H 0x4000, S 0x8000, D 0x8400;
    }
}
