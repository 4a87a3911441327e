//! The immediates of scalar instructions. A value of one of these types always encodes.

use crate::{Cond, Size};

pub trait Field: Copy {
    /// In their place in the word.
    fn bits(self) -> u32;
}

/// Says where in the word the value of each type goes.
macro_rules! places {
    ($($name:ident: |$it:pat_param| $bits:expr;)*) => {$(
        impl Field for $name {
            #[inline]
            fn bits(self) -> u32 {
                let $it = self;
                $bits
            }
        }
    )*};
}

/// Declares types that hold their field's bits.
macro_rules! encoded {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name(pub(crate) u32);
        $crate::fields::places! { $name: |$name(bits)| bits; }
    )*};
}
pub(crate) use {encoded, places};

places! {
    Cond: |cond| (cond as u32) << 12;
    BranchCond: |BranchCond(cond)| cond as u32;
    General: |General(size)| u32::from(size == Size::X) << 31;
    Writeback: |writeback| (writeback as u32) << 10;
    IndexRegister: |IndexRegister(number)| u32::from(number & 31) << 16;
    Order: |Order { acquire, release }| u32::from(acquire) << 23 | u32::from(release) << 22;
    Code16: |Code16(code)| u32::from(code) << 5;
}

encoded! {
    /// Of an addition: 12 bits, perhaps shifted left by 12.
    Imm12;
    /// Of a logical operation: a rotated run of ones, repeated.
    Logical;
    /// Of a wide move: one halfword in any of the four places.
    Imm16;
    /// Of a conditional compare.
    Imm5;
    /// The flags that a conditional compare sets when its condition fails.
    Nzcv;
    /// Applies to the last register.
    Shift;
    /// Applies to the last register.
    Extend;
    /// Of a bit-field move, or of a shift by a constant.
    Bitfield;
    /// Of `extr` and `ror`.
    Rotation;
    /// Of `tbz` and `tbnz`.
    TestBit;
    /// Of a scalar `fmov`: a sign, three bits of exponent and four of fraction.
    FloatImm;
    /// The bits of fraction in a conversion to or from fixed point.
    Fraction;
    /// Of a load or store of one register.
    Offset;
    /// Of a load or store of two.
    PairOffset;
    /// How the index register of a load or store is widened and scaled.
    Index;
    /// Which accesses a barrier orders.
    Barrier;
    SystemRegister;
    /// What `prfm` prepares for.
    Prefetch;
    /// The distance to a branch's target.
    Displacement;
}

impl Imm12 {
    /// Zero, shifted: the place of a relocation's upper half.
    pub const SHIFTED: Imm12 = Imm12(1 << 22);

    #[inline]
    pub fn new(value: u64) -> Option<Self> {
        match value {
            0..0x1000 => Some(Imm12((value as u32) << 10)),
            _ => (value & !0xff_f000 == 0).then_some(Imm12(1 << 22 | (value as u32) >> 2)),
        }
    }
}

impl Logical {
    /// For the size W, only the low half of the value counts.
    pub fn new(size: Size, value: u64) -> Option<Self> {
        let value = if size == Size::W { (value & 0xffff_ffff) * 0x1_0000_0001 } else { value };
        if value == 0 || value == u64::MAX {
            return None;
        }
        // Rotate it so that a run of ones starts at bit 0. That run and the zeros at the top make one element.
        let rotation = (value & value.wrapping_add(1)).trailing_zeros();
        let rotated = value.rotate_right(rotation);
        let ones = rotated.trailing_ones();
        let period = ones + rotated.leading_zeros();
        let (immr, imms) = (rotation.wrapping_neg() & (period - 1), ((period * 2).wrapping_neg() | (ones - 1)) & 63);
        (value.rotate_right(period) == value).then_some(Logical((period >> 6) << 22 | immr << 16 | imms << 10))
    }

    /// The value in these operand bits, repeated to 64 bits.
    pub(crate) fn value(operands: u32) -> Option<u64> {
        let (immr, imms) = (operands >> 16 & 63, operands >> 10 & 63);
        let period = 1 << (operands >> 16 & 64 | !imms & 63).checked_ilog2()?;
        let element = u64::MAX >> (63 - (imms & (period - 1)));
        Some((0..64).step_by(period as usize).fold(0, |value, at| value | element << at).rotate_right(immr))
    }
}

impl Imm16 {
    #[inline]
    pub fn new(value: u64) -> Option<Self> {
        let place = value.trailing_zeros() / 16 % 4;
        Some(Self::at(u16::try_from(value >> (place * 16)).ok()?, place))
    }

    /// This halfword, in the place from 0 to 3.
    #[inline]
    pub fn at(halfword: u16, place: u32) -> Self {
        Imm16((place & 3) << 21 | u32::from(halfword) << 5)
    }
}

impl Nzcv {
    /// Flags under which the condition holds.
    pub fn making(cond: Cond) -> Nzcv {
        use Cond::*;
        Nzcv(match cond {
            Mi | Lt => 8,
            Eq | Le => 4,
            Hs | Hi => 2,
            Vs => 1,
            Ne | Lo | Pl | Vc | Ls | Ge | Gt | Al | Nv => 0,
        })
    }
}

impl Imm5 {
    pub fn new(value: u64) -> Option<Self> {
        (value < 32).then_some(Imm5((value as u32) << 16))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShiftKind {
    Lsl,
    Lsr,
    Asr,
    /// Only for logical operations.
    Ror,
}

impl Shift {
    #[inline]
    pub fn new(size: Size, kind: ShiftKind, amount: u32) -> Option<Self> {
        (amount < size.bits()).then_some(Shift((kind as u32) << 22 | amount << 10))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExtendKind {
    Uxtb,
    Uxth,
    Uxtw,
    Uxtx,
    Sxtb,
    Sxth,
    Sxtw,
    Sxtx,
}

impl ExtendKind {
    /// From 8, 16 or 32 bits.
    pub fn new(width: u32, is_signed: bool) -> Option<Self> {
        use ExtendKind::*;
        let kinds = if is_signed { [Sxtb, Sxth, Sxtw] } else { [Uxtb, Uxth, Uxtw] };
        kinds.into_iter().find(|kind| kind.width() == width)
    }

    /// How many bits of the register are read.
    pub const fn width(self) -> u32 {
        8 << (self as u32 % 4)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Sxtb | Self::Sxth | Self::Sxtw | Self::Sxtx)
    }
}

impl From<ExtendKind> for Extend {
    fn from(kind: ExtendKind) -> Self {
        Extend((kind as u32) << 13)
    }
}

impl Extend {
    /// The register is extended, and then shifted left.
    #[inline]
    pub fn new(kind: ExtendKind, shift: u32) -> Option<Self> {
        (shift <= 4).then_some(Extend(Extend::from(kind).0 | shift << 10))
    }
}

impl Bitfield {
    fn fits(size: Size, lsb: u32, width: u32) -> bool {
        width > 0 && lsb < size.bits() && width <= size.bits() - lsb
    }

    /// For `ubfx`, `sbfx` and `bfxil`.
    #[inline]
    pub fn extract(size: Size, lsb: u32, width: u32) -> Option<Self> {
        Self::fits(size, lsb, width).then(|| Bitfield(lsb << 16 | (lsb + width - 1) << 10))
    }

    /// For `ubfiz`, `sbfiz` and `bfi`.
    #[inline]
    pub fn insert(size: Size, lsb: u32, width: u32) -> Option<Self> {
        Self::fits(size, lsb, width).then(|| Bitfield(((size.bits() - lsb) % size.bits()) << 16 | (width - 1) << 10))
    }

    #[inline]
    pub fn left(size: Size, amount: u32) -> Option<Self> {
        Self::insert(size, amount, size.bits().checked_sub(amount)?)
    }

    #[inline]
    pub fn right(size: Size, amount: u32) -> Option<Self> {
        Self::extract(size, amount, size.bits().checked_sub(amount)?)
    }
}

impl Rotation {
    pub fn new(size: Size, amount: u32) -> Option<Self> {
        (amount < size.bits()).then_some(Rotation(amount << 10))
    }
}

impl TestBit {
    pub fn new(bit: u32) -> Option<Self> {
        (bit < 64).then_some(TestBit((bit >> 5) << 31 | (bit & 31) << 19))
    }
}

impl FloatImm {
    /// `bits` are those of a float of the size H, S or D.
    pub fn new(size: Size, bits: u64) -> Option<Self> {
        Self::byte(size, bits).map(|byte| FloatImm(u32::from(byte) << 13))
    }

    /// The eight bits that stand for a float, here and in the vector form.
    pub fn byte(size: Size, bits: u64) -> Option<u8> {
        let (exponent_bits, fraction_bits) = match size {
            Size::H => (5, 10),
            Size::S => (8, 23),
            _ => (11, 52),
        };
        let exponent = (bits >> fraction_bits & ((1 << exponent_bits) - 1)) as i32 - ((1 << (exponent_bits - 1)) - 1);
        let sign = bits >> (exponent_bits + fraction_bits);
        let fits = (-3..=4).contains(&exponent) && bits.trailing_zeros() >= fraction_bits - 4 && sign <= 1;
        fits.then_some((sign << 7 | bits >> (fraction_bits - 4) & 0x7f) as u8)
    }

    /// What such a byte stands for.
    pub fn value(byte: u8) -> f64 {
        let magnitude = f64::from(16 + (byte & 15)) * f64::from(1 << (byte >> 4 & 7 ^ 4)) / 128.0;
        if byte >> 7 == 0 { magnitude } else { -magnitude }
    }
}

impl Fraction {
    /// `integer` is the size of the fixed-point side.
    pub fn new(integer: Size, bits: u32) -> Option<Self> {
        (1..=integer.bits()).contains(&bits).then(|| Fraction((64 - bits) << 10))
    }
}

/// The size, W or X, of the integer side of a conversion.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct General(pub Size);

/// Whether a load or store changes its base before the access or after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writeback {
    Post = 1,
    Pre = 3,
}

impl Writeback {
    /// The one in the fields of a load or store of one register.
    #[inline]
    pub fn of(fields: u32) -> Option<Self> {
        match fields & (1 << 24 | 1 << 21 | 3 << 10) {
            0x400 => Some(Writeback::Post),
            0xc00 => Some(Writeback::Pre),
            _ => None,
        }
    }
}

impl Offset {
    /// Zero in the scaled form: the place of a relocation.
    pub const ZERO: Offset = Offset(1 << 24);

    /// For an access of this many bytes: scaled if it can be, and otherwise unscaled.
    #[inline]
    pub fn new(offset: i64, bytes: u32) -> Option<Self> {
        let scaled = offset >> bytes.trailing_zeros();
        if offset & i64::from(bytes - 1) == 0 && (0..4096).contains(&scaled) {
            return Some(Offset(1 << 24 | (scaled as u32) << 10));
        }
        Self::unscaled(offset)
    }

    /// The only form that goes with a [`Writeback`].
    #[inline]
    pub fn unscaled(offset: i64) -> Option<Self> {
        (-256..256).contains(&offset).then_some(Offset((offset as u32 & 0x1ff) << 12))
    }
}

impl PairOffset {
    /// `bytes` is the size of each of the two.
    #[inline]
    pub fn new(offset: i64, bytes: u32, writeback: Option<Writeback>) -> Option<Self> {
        let scaled = offset >> bytes.trailing_zeros();
        let mode = match writeback {
            None => 0,
            Some(Writeback::Pre) => 1 << 23,
            Some(Writeback::Post) => 3 << 23,
        };
        let fits = offset & i64::from(bytes - 1) == 0 && (-64..64).contains(&scaled);
        fits.then_some(PairOffset(mode | (scaled as u32 & 0x7f) << 15))
    }
}

impl Index {
    /// All 64 bits, not scaled.
    pub const PLAIN: Index = Index::new(ExtendKind::Uxtx, false);

    /// The kind extends a word or a doubleword. A scaled index is multiplied by the size of the access.
    #[inline]
    pub const fn new(kind: ExtendKind, is_scaled: bool) -> Self {
        assert!(kind.width() >= 32, "an index is at least a word");
        Index(1 << 21 | (kind as u32) << 13 | (is_scaled as u32) << 12 | 2 << 10)
    }
}

/// The register that an [`Index`] applies to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndexRegister(pub u8);

/// The ordering of an atomic instruction of the large system extensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Order {
    pub acquire: bool,
    pub release: bool,
}

impl Barrier {
    pub const ISHLD: Barrier = Barrier(9 << 8);
    pub const ISH: Barrier = Barrier(11 << 8);
}

impl SystemRegister {
    pub const FPCR: Self = Self::new(3, 3, 4, 4, 0);
    pub const TPIDR_EL0: Self = Self::new(3, 3, 13, 0, 2);
    pub const CNTVCT_EL0: Self = Self::new(3, 3, 14, 0, 2);

    pub(crate) const fn new(op0: u32, op1: u32, crn: u32, crm: u32, op2: u32) -> Self {
        SystemRegister((op0 & 1) << 19 | op1 << 16 | crn << 12 | crm << 8 | op2 << 5)
    }
}

impl Prefetch {
    /// `kind` is 0 for a load, 1 for code and 2 for a store. `level` is the cache's, from 0.
    pub fn new(kind: u32, level: u32, is_streaming: bool) -> Option<Self> {
        (kind < 3 && level < 4).then_some(Prefetch(kind << 3 | level << 1 | u32::from(is_streaming)))
    }
}

impl Displacement {
    /// For `b.cond`, `cbz` and `cbnz`: this many instructions on from the branch.
    pub fn instructions(count: i16) -> Self {
        Displacement((count as u32 & 0x7_ffff) << 5)
    }
}

/// The condition of `b.cond`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BranchCond(pub Cond);

/// The number in `brk`, `svc` and their like, or below 128 in `hint`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Code16(pub u16);
