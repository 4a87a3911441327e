//! The types of a lane's value, as mnemonics name them.

use super::{Format, Precision};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Type {
    Int {
        bits: u8,
        signed: bool,
    },
    Float(Format),
    Double,
    /// One bit of a scalar lane mask, seen as 0 or 1.
    Mask,
}

impl Type {
    pub const U8: Self = Self::unsigned(8);
    pub const U16: Self = Self::unsigned(16);
    pub const U32: Self = Self::unsigned(32);
    pub const U64: Self = Self::unsigned(64);
    pub const I16: Self = Self::Int { bits: 16, signed: true };
    pub const I32: Self = Self::Int { bits: 32, signed: true };
    pub const F16: Self = Self::Float(Format::F16);
    pub const F32: Self = Self::Float(Format::F32);

    pub const fn unsigned(bits: u8) -> Self {
        Self::Int { bits, signed: false }
    }

    /// The type that a word of a mnemonic names.
    pub fn named(name: &str, fnuz: bool) -> Option<Self> {
        if name == "f64" {
            return Some(Self::Double);
        }
        Format::named(name, fnuz).map(Self::Float).or_else(|| {
            let bits = name.strip_prefix(['b', 'u', 'i'])?.parse().ok()?;
            Some(Self::Int { bits, signed: name.starts_with('i') })
        })
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Int { bits, .. } => bits.into(),
            Self::Float(format) => format.bits(),
            Self::Double => 64,
            Self::Mask => 1,
        }
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Int { signed: true, .. })
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float(_) | Self::Double)
    }

    /// The fields of MODE that govern this type, if any do.
    pub fn precision(self) -> Option<Precision> {
        match self {
            Self::F32 => Some(Precision::Single),
            Self::F16 | Self::Double => Some(Precision::HalfOrDouble),
            _ => None,
        }
    }
}
