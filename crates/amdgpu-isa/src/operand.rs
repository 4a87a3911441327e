//! Operands: registers and constants, the same in every family.

use crate::Family;
use crate::spelled::spelled;

/// One operand of an instruction. A tuple is named by its first register; its length is [`crate::Inst::dwords`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Operand {
    /// Absent: `off`, no returned value, no scalar offset.
    #[default]
    None,
    Vgpr(u8),
    Agpr(u8),
    Sgpr(u8),
    /// A register of the trap handler.
    Ttmp(u8),
    Special(Special),
    /// An inline integer, -16 to 64.
    Int(i8),
    /// An inline float, in the format of the operand's type.
    Float(InlineFloat),
    /// The value of [`crate::Inst::literal`].
    Literal,
}

spelled! {
    /// A scalar source with a name. A 64-bit operand names the low half. The values are gfx10's source codes.
    /// A `_lo` name loses that suffix when it stands for the pair.
    Special by name {
        VccLo = 106: "vcc_lo",
        VccHi = 107: "vcc_hi",
        ExecLo = 126: "exec_lo",
        ExecHi = 127: "exec_hi",
        M0 = 124: "m0",
        /// Reads as zero and drops what is written.
        Null = 125: "null",
        Scc = 253: "src_scc",
        Vccz = 251: "src_vccz",
        Execz = 252: "src_execz",
        FlatScratchLo = 102: "flat_scratch_lo",
        FlatScratchHi = 103: "flat_scratch_hi",
        XnackMaskLo = 104: "xnack_mask_lo",
        XnackMaskHi = 105: "xnack_mask_hi",
        SharedBase = 235: "src_shared_base",
        SharedLimit = 236: "src_shared_limit",
        PrivateBase = 237: "src_private_base",
        PrivateLimit = 238: "src_private_limit",
        PopsExitingWaveId = 239: "src_pops_exiting_wave_id",
        LdsDirect = 254: "src_lds_direct",
    }
}

spelled! {
    /// The floats that need no literal, in the order of their codes.
    InlineFloat by text {
        Half: "0.5",
        MinusHalf: "-0.5",
        One: "1.0",
        MinusOne: "-1.0",
        Two: "2.0",
        MinusTwo: "-2.0",
        Four: "4.0",
        MinusFour: "-4.0",
        /// 1 / 2π.
        InvTwoPi: "0.15915494",
    }
}

/// What an instruction takes an operand's bits for. It decides what a constant means there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OperandType {
    I16,
    F16,
    Bf16,
    /// Any 32 bits that are not a float, and tuples of them.
    I32,
    /// A float, or a tuple of them.
    F32,
    I64,
    F64,
    /// Two 16-bit values in each register.
    PackedI16,
    PackedF16,
    PackedBf16,
    /// Two 32-bit values in a pair of registers.
    PackedF32,
    /// A bit for each lane.
    Mask,
}

impl Special {
    /// The widest operand that it can be.
    pub(crate) fn most_dwords(self) -> u32 {
        match self {
            Self::Null => u32::MAX,
            Self::VccHi | Self::ExecHi | Self::M0 | Self::FlatScratchHi | Self::XnackMaskHi | Self::LdsDirect => 1,
            _ => 2,
        }
    }

    pub(crate) fn exists_on(self, family: Family) -> bool {
        match self {
            Self::Null => family >= Family::Gfx10,
            Self::FlatScratchLo | Self::FlatScratchHi | Self::XnackMaskLo | Self::XnackMaskHi => family == Family::Gfx9,
            Self::Vccz | Self::Execz | Self::PopsExitingWaveId | Self::LdsDirect => family <= Family::Gfx10,
            _ => true,
        }
    }
}

impl InlineFloat {
    /// The bits that an operand of this type receives. A packed operand gets them in its low element only.
    #[inline]
    pub fn bits(self, ty: OperandType) -> u64 {
        use OperandType::*;
        let (half, exponent_shift, sign_shift, inv_two_pi) = match ty {
            F16 | PackedF16 => (0x3800, 10, 15, 0x3118),
            Bf16 | PackedBf16 => (0x3f00, 7, 15, 0x3e22),
            I16 | PackedI16 | I32 | F32 | PackedF32 | Mask => (0x3f00_0000, 23, 31, 0x3e22_f983),
            I64 | F64 => (0x3fe0 << 48, 52, 63, 0x3fc4_5f30_6dc9_c882),
        };
        let index = self as u64;
        if self == Self::InvTwoPi {
            inv_two_pi
        } else {
            half + ((index / 2) << exponent_shift) + ((index % 2) << sign_shift)
        }
    }
}

impl OperandType {
    /// The size of a constant of this type. A mask counts as 64 bits: sign-extend that of a wave32.
    #[inline]
    pub fn bits(self) -> u32 {
        match self {
            Self::I16 | Self::F16 | Self::Bf16 => 16,
            Self::I64 | Self::F64 | Self::Mask => 64,
            _ => 32,
        }
    }

    pub fn is_float(self) -> bool {
        !matches!(self, Self::I16 | Self::I32 | Self::I64 | Self::PackedI16 | Self::Mask)
    }

    /// The literal that gives an operand of this type these bits, if there is one. That of an `f64` is its high half.
    /// Instructions differ in how they extend that of a 64-bit integer, so only 31 bits are offered.
    #[inline]
    pub fn literal(self, bits: u64) -> Option<u32> {
        match self {
            Self::F64 => (bits as u32 == 0).then_some((bits >> 32) as u32),
            Self::I64 | Self::Mask => (bits >> 31 == 0).then_some(bits as u32),
            Self::I16 | Self::F16 | Self::Bf16 => Some(u32::from(bits as u16)),
            _ => Some(bits as u32),
        }
    }
}

impl Operand {
    pub const VCC: Self = Self::Special(Special::VccLo);
    pub const EXEC: Self = Self::Special(Special::ExecLo);
    pub const M0: Self = Self::Special(Special::M0);
    pub const NULL: Self = Self::Special(Special::Null);
    pub const SCC: Self = Self::Special(Special::Scc);

    /// The inline constant that gives an operand of this type these bits, if there is one. Bits above
    /// [`OperandType::bits`] are ignored. For a packed 16-bit type they are the whole register, before `op_sel`: a
    /// splat of 1.0 is `0x3c00` with that source's `op_sel_hi` clear. For `PackedF32` they are the low element.
    #[inline]
    pub fn inline_constant(bits: u64, ty: OperandType) -> Option<Self> {
        let unused = 64 - ty.bits();
        let value = (bits << unused) as i64 >> unused;
        if (-16..=64).contains(&value) {
            return Some(Self::Int(value as i8));
        }
        let bits = bits << unused >> unused;
        InlineFloat::ALL.into_iter().find(|float| float.bits(ty) == bits).map(Self::Float)
    }

    /// The bits of an inline constant, extended to 64.
    #[inline]
    pub fn inline_bits(self, ty: OperandType) -> Option<u64> {
        match self {
            Self::Int(value) => Some(i64::from(value) as u64),
            Self::Float(float) => Some(float.bits(ty)),
            _ => None,
        }
    }

    #[inline]
    pub fn is_none(self) -> bool {
        self == Self::None
    }

    /// Its number, if it is a VGPR.
    pub(crate) fn vgpr(self) -> Option<u8> {
        if let Self::Vgpr(number) = self { Some(number) } else { None }
    }

    /// Whether this is a VGPR or an AGPR.
    #[inline]
    pub fn is_vector(self) -> bool {
        matches!(self, Self::Vgpr(_) | Self::Agpr(_))
    }

    /// Whether this is an SGPR, a trap register or a named scalar source.
    #[inline]
    pub fn is_scalar(self) -> bool {
        matches!(self, Self::Sgpr(_) | Self::Ttmp(_) | Self::Special(_))
    }

    /// Whether this is an inline constant or the literal.
    #[inline]
    pub fn is_constant(self) -> bool {
        matches!(self, Self::Int(_) | Self::Float(_) | Self::Literal)
    }

    /// Whether a vector instruction that reads this counts it towards [`crate::Gpu::constant_bus_limit`].
    #[inline]
    pub fn uses_constant_bus(self) -> bool {
        self == Self::Literal || self.is_scalar() && !matches!(self, Self::Special(Special::Null | Special::LdsDirect))
    }

    /// The register's place in one numbering of all files, below [`Registers::UNITS`]. `null`, constants and
    /// read-only sources have none.
    #[inline]
    pub const fn unit(self) -> Option<u16> {
        Some(match self {
            Self::Sgpr(number) => number as u16,
            Self::Ttmp(number) => 108 + number as u16,
            Self::Vgpr(number) => Registers::FIRST_VGPR + number as u16,
            Self::Agpr(number) => Registers::FIRST_AGPR + number as u16,
            Self::Special(Special::VccLo) => Registers::VCC,
            Self::Special(Special::VccHi) => Registers::VCC + 1,
            Self::Special(Special::M0) => Registers::M0,
            Self::Special(Special::ExecLo) => Registers::EXEC,
            Self::Special(Special::ExecHi) => Registers::EXEC + 1,
            Self::Special(Special::Scc) => Registers::SCC,
            Self::Special(Special::FlatScratchLo) => 130,
            Self::Special(Special::FlatScratchHi) => 131,
            Self::Special(Special::XnackMaskLo) => 132,
            Self::Special(Special::XnackMaskHi) => 133,
            _ => return None,
        })
    }
}

/// Consecutive registers, numbered as [`Operand::unit`] does, so that one array can track every file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Registers {
    pub first: u16,
    pub count: u16,
}

impl Registers {
    /// SGPRs come first, under their own numbers.
    pub const VCC: u16 = 106;
    pub const M0: u16 = 124;
    pub const EXEC: u16 = 126;
    pub const SCC: u16 = 128;
    pub const FIRST_VGPR: u16 = 256;
    pub const FIRST_AGPR: u16 = 512;
    pub const UNITS: usize = 768;

    #[inline]
    pub fn units(self) -> std::ops::Range<usize> {
        usize::from(self.first)..usize::from(self.first + self.count)
    }

    /// Whether these are VGPRs or AGPRs.
    #[inline]
    pub fn is_vector(self) -> bool {
        self.first >= Self::FIRST_VGPR
    }

    #[inline]
    pub fn overlaps(self, other: Self) -> bool {
        self.first < other.first + other.count && other.first < self.first + self.count
    }
}
