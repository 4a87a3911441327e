//! The types of numbers, as launches give them and as a kernel's metadata names them.

use std::fmt;

use crate::number::{Format, Round, low_bits, sign_extend};

/// The type of a number. An integer has so many bits.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Scalar {
    Signed(u8),
    Unsigned(u8),
    /// An integer of LLVM's, which may stand for either.
    Signless(u8),
    Half,
    BFloat,
    Float,
    Double,
}

impl Scalar {
    /// The type of a NumPy dtype with this `kind` and `itemsize`. A complex number is two floats.
    pub fn of_dtype(kind: char, size: usize) -> Option<Self> {
        Some(match (kind, size) {
            ('i', 1..=8) => Self::Signed(8 * size as u8),
            ('u' | 'b', 1..=8) => Self::Unsigned(8 * size as u8),
            ('f', 2) => Self::Half,
            ('f', 4) | ('c', 8) => Self::Float,
            ('f', 8) | ('c', 16) => Self::Double,
            _ => return None,
        })
    }

    /// The type that a launch file calls `name`, as it is displayed.
    pub fn named(name: &str) -> Option<Self> {
        let integers = [8, 16, 32, 64].into_iter().flat_map(|bits| [Self::Signed(bits), Self::Unsigned(bits)]);
        integers.chain([Self::Half, Self::BFloat, Self::Float, Self::Double]).find(|ty| ty.to_string() == name)
    }

    /// The type that OpenCL or LLVM calls `name`.
    fn declared(name: &str) -> Option<Self> {
        const INTEGERS: [&str; 4] = ["char", "short", "int", "long"];
        let width = |name| INTEGERS.iter().position(|&known| known == name).map(|index| 8 << index);
        match name {
            "half" => Some(Self::Half),
            "bfloat" => Some(Self::BFloat),
            "float" => Some(Self::Float),
            "double" => Some(Self::Double),
            _ if let Some(name) = name.strip_prefix('u') => width(name).map(Self::Unsigned),
            _ if let Some(bits) = width(name) => Some(Self::Signed(bits)),
            _ => name.strip_prefix('i')?.parse().ok().filter(|bits| (1..=64).contains(bits)).map(Self::Signless),
        }
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Signed(bits) | Self::Unsigned(bits) | Self::Signless(bits) => bits.into(),
            Self::Half | Self::BFloat => 16,
            Self::Float => 32,
            Self::Double => 64,
        }
    }

    /// The bytes that it takes as an argument.
    pub fn size(self) -> usize {
        self.bits().div_ceil(8).next_power_of_two() as usize
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Half | Self::BFloat | Self::Float | Self::Double)
    }

    fn format(self) -> Option<Format> {
        match self {
            Self::Half => Some(Format::F16),
            Self::BFloat => Some(Format::BF16),
            Self::Float => Some(Format::F32),
            _ => None,
        }
    }

    /// The bits of this integer, unless it is out of range.
    pub(crate) fn encode_integer(self, number: i128) -> Option<u64> {
        let count = 1i128 << self.bits();
        let range = match self {
            Self::Signed(_) => -count / 2..count / 2,
            Self::Unsigned(_) => 0..count,
            Self::Signless(_) => -count / 2..count,
            _ => return self.encode_float(number as f64),
        };
        range.contains(&number).then_some(number as u64 & low_bits(self.bits()))
    }

    /// The bits of the nearest float of this type, unless the number overflows or this is no float type.
    pub(crate) fn encode_float(self, number: f64) -> Option<u64> {
        let Some(format) = self.format() else { return (self == Self::Double).then(|| number.to_bits()) };
        let bits = format.encode(number, Round::Nearest, false);
        (format.decode(bits).is_finite() == number.is_finite()).then_some(bits.into())
    }

    /// The number that these bits stand for, perhaps rounded.
    pub(crate) fn decode(self, bits: u64) -> f64 {
        match (self, self.format()) {
            (_, Some(format)) => format.decode(bits as u32),
            (Self::Double, _) => f64::from_bits(bits),
            (Self::Unsigned(_), _) => bits as f64,
            _ => sign_extend(bits, self.bits()) as f64,
        }
    }

    /// Whether these are the bits of a positive subnormal float.
    pub(crate) fn is_subnormal(self, bits: u64) -> bool {
        bits != 0 && self.format().map_or(f64::from_bits(bits).is_subnormal(), |format| format.flush(bits as u32) == 0)
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letters = match self {
            Self::Signed(_) | Self::Signless(_) => "i",
            Self::Unsigned(_) => "u",
            Self::BFloat => "bf",
            Self::Half | Self::Float | Self::Double => "f",
        };
        write!(f, "{letters}{}", self.bits())
    }
}

/// What a parameter's `.type_name` says of it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Declared {
    Unknown,
    Number(Scalar),
    Vector(Scalar),
    /// To numbers, or to vectors of them.
    Pointer(Scalar),
}

impl Declared {
    /// `name` is spelled as OpenCL's `float4*` is, or as LLVM's `<2 x i16>`.
    pub fn parse(name: &str) -> Self {
        let (target, is_pointer) = name.strip_suffix('*').map_or((name, false), |target| (target, true));
        let lane = match target.strip_suffix('>').and_then(|rest| rest.split_once(" x ")) {
            Some((_, lane)) => lane,
            None => target.trim_end_matches(|letter: char| letter.is_ascii_digit()),
        };
        match (Scalar::declared(target), Scalar::declared(lane)) {
            (Some(ty), _) | (_, Some(ty)) if is_pointer => Self::Pointer(ty),
            (Some(ty), _) => Self::Number(ty),
            (_, Some(ty)) => Self::Vector(ty),
            _ => Self::Unknown,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_spellings_are_read() {
        for (name, declared) in [
            ("uint", Declared::Number(Scalar::Unsigned(32))),
            ("char", Declared::Number(Scalar::Signed(8))),
            ("i1", Declared::Number(Scalar::Signless(1))),
            ("float4*", Declared::Pointer(Scalar::Float)),
            ("i64*", Declared::Pointer(Scalar::Signless(64))),
            ("<2 x half>", Declared::Vector(Scalar::Half)),
            ("ulong2", Declared::Vector(Scalar::Unsigned(64))),
        ] {
            assert_eq!(Declared::parse(name), declared, "{name}");
        }
        for name in ["", "*", "i0", "i128", "float**", "real_t*", "image2d_t", "< x >", "u"] {
            assert_eq!(Declared::parse(name), Declared::Unknown, "{name}");
        }
    }
}
