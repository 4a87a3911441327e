//! Everything in an instruction that is not its opcode or an operand.

use std::fmt;

/// The modifiers of one instruction.
///
/// A field that has a bit for each source follows the operands' roles: bit 0 is `Src0`, bit 1 `Src1` and bit 2 `Src2`.
/// The source and result modifiers, the [`Extension`] and the cache bits have bits of their own and can be read on any
/// instruction. The other fields share bits: read only those that the opcode takes ([`crate::Gpu::modifiers`]).
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Modifiers(pub(crate) u64);

const _: () = assert!(size_of::<Modifiers>() == 8);

/// An extra word of a vector instruction that picks lanes or bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extension {
    None,
    Dpp16,
    Dpp8,
    Sdwa,
}

/// The part of a register that an SDWA operand names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SdwaSelect {
    Byte0,
    Byte1,
    Byte2,
    Byte3,
    Word0,
    Word1,
    Dword,
}

/// What SDWA does with the rest of the result's register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SdwaUnused {
    Pad,
    SignExtend,
    Preserve,
}

/// A run of bits in [`Modifiers`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Field {
    pub shift: u8,
    pub width: u8,
}

impl Field {
    pub const fn max(self) -> u32 {
        (1 << self.width) - 1
    }

    pub const fn mask(self) -> u64 {
        self.bits(self.max())
    }

    pub const fn bits(self, value: u32) -> u64 {
        (value as u64) << self.shift
    }
}

macro_rules! fields {
    ($($(#[$doc:meta])* $field:ident $get:ident $with:ident: $ty:tt = $shift:literal + $width:literal;)*) => {
        impl Field {
            $(pub const $field: Field = Field { shift: $shift, width: $width };)*
        }

        impl Modifiers {$(
            $(#[$doc])*
            #[inline]
            pub const fn $get(self) -> $ty {
                fields!(@from $ty, self.get(Field::$field))
            }

            #[doc = concat!("Replaces [`Self::", stringify!($get), "`].")]
            #[inline]
            #[must_use]
            pub const fn $with(self, value: $ty) -> Self {
                self.with(Field::$field, value as u32)
            }
        )*}
    };
    (@from bool, $bits:expr) => { $bits != 0 };
    (@from $ty:ty, $bits:expr) => { $bits as $ty };
}

fields! {
    /// Negates sources, after `abs`. On a packed instruction it is `neg_lo`.
    NEG neg with_neg: u8 = 0 + 3;
    /// Takes the absolute value of sources.
    ABS abs with_abs: u8 = 3 + 3;
    /// Negates the high elements of packed sources. These are the bits of `abs`, which is what `v_fma_mix*` takes them for.
    NEG_HI neg_hi with_neg_hi: u8 = 3 + 3;
    /// Picks the high half of 16-bit sources, and with bit 3 that of the result, in any encoding. On a packed
    /// instruction it picks the halves that make the low result.
    OP_SEL op_sel with_op_sel: u8 = 6 + 4;
    /// Picks the halves that make the high result of a packed instruction: see [`Self::PACKED`]. On `v_fma_mix*` it
    /// marks the sources that are 16 bits wide.
    OP_SEL_HI op_sel_hi with_op_sel_hi: u8 = 10 + 3;
    CLAMP clamp with_clamp: bool = 13 + 1;
    /// Scales the result: 1 doubles it, 2 multiplies it by four and 3 halves it.
    OMOD omod with_omod: u8 = 14 + 2;

    /// DPP reads lanes that EXEC leaves out. (`v_permlane16_b32` has this and `bound_ctrl` in `op_sel` bits 0 and 1.)
    FI fetch_inactive with_fetch_inactive: bool = 18 + 1;
    /// A DPP16 lane with no valid source reads zero, where otherwise it would keep its old result.
    BOUND_CTRL bound_ctrl with_bound_ctrl: bool = 19 + 1;
    /// DPP16's pattern, as `llvm.amdgcn.update.dpp` takes it.
    DPP_CTRL dpp_ctrl with_dpp_ctrl: u16 = 32 + 9;
    ROW_MASK row_mask with_row_mask: u8 = 41 + 4;
    BANK_MASK bank_mask with_bank_mask: u8 = 45 + 4;
    /// DPP8's source lanes, three bits each.
    DPP8 dpp8_lanes with_dpp8_lanes: u32 = 32 + 24;
    /// Extends the sign of SDWA sources.
    SEXT sext with_sext: u8 = 43 + 2;

    /// MFMA: the size of the broadcast of A, or A's format on `f8f6f4`.
    CBSZ cbsz with_cbsz: u8 = 32 + 3;
    /// MFMA: the block of A that is broadcast.
    ABID abid with_abid: u8 = 35 + 4;
    /// MFMA: the lane pattern of B, B's format on `f8f6f4`, or negation on `f64` from CDNA 3.
    BLGP blgp with_blgp: u8 = 39 + 3;
    /// The truth table of `v_bitop3`.
    BITOP3 bitop3 with_bitop3: u8 = 32 + 8;

    /// The immediate of a SOPP or SOPK instruction; for a branch, signed dwords from the next instruction.
    SIMM16 simm16 with_simm16: u16 = 32 + 16;

    /// On an atomic this bit asks for the old value. Leave it clear: it follows from the destination operand.
    GLC glc with_glc: bool = 20 + 1;
    SLC slc with_slc: bool = 21 + 1;
    DLC dlc with_dlc: bool = 22 + 1;
    /// CDNA 3's name for `glc`.
    SC0 sc0 with_sc0: bool = 20 + 1;
    /// CDNA 3's name for `slc`.
    NT nt with_nt: bool = 21 + 1;
    SC1 sc1 with_sc1: bool = 23 + 1;
    /// gfx12's temporal hint. On an atomic, bit 0 is as `glc`.
    TH th with_th: u8 = 20 + 3;
    /// gfx12's scope: 0 compute unit, 1 shader engine, 2 device, 3 system.
    SCOPE scope with_scope: u8 = 23 + 2;
    /// A buffer instruction's `vaddr` holds a byte offset, after the index if there is one.
    OFFEN offen with_offen: bool = 25 + 1;
    /// A buffer instruction's `vaddr` holds an index.
    IDXEN idxen with_idxen: bool = 26 + 1;
    /// A buffer load writes LDS at M0, and has no destination operand.
    LDS lds with_lds: bool = 27 + 1;
    /// A load writes one more register, with its status.
    TFE tfe with_tfe: bool = 28 + 1;
    GDS gds with_gds: bool = 29 + 1;
    /// The first offset of a two-address LDS instruction, in elements.
    OFFSET0 offset0 with_offset0: u8 = 32 + 8;
    /// The second.
    OFFSET1 offset1 with_offset1: u8 = 40 + 8;
    /// The data format of a typed buffer instruction.
    FORMAT format with_format: u8 = 56 + 7;
    /// The immediate of `s_prefetch_*`, `s_atc_probe*` and `v_interp_mov_f32`.
    HINT hint with_hint: u8 = 56 + 7;

    /// The channels of an image instruction.
    DMASK dmask with_dmask: u8 = 32 + 4;
    DIM dim with_dim: u8 = 36 + 3;
    UNORM unorm with_unorm: bool = 39 + 1;
    R128 r128 with_r128: bool = 40 + 1;
    A16 a16 with_a16: bool = 41 + 1;
    D16 d16 with_d16: bool = 42 + 1;
    LWE lwe with_lwe: bool = 43 + 1;
    DA da with_da: bool = 44 + 1;

    /// Where an export goes.
    TARGET target with_target: u8 = 32 + 6;
    DONE done with_done: bool = 38 + 1;
    COMPR compr with_compr: bool = 39 + 1;
    VM vm with_vm: bool = 40 + 1;
    ROW_EN row_en with_row_en: bool = 41 + 1;

    /// The attribute that is interpolated or loaded.
    ATTR attr with_attr: u8 = 32 + 6;
    ATTR_CHAN attr_chan with_attr_chan: u8 = 38 + 2;
    HIGH high with_high: bool = 40 + 1;
    WAIT_EXP wait_exp with_wait_exp: u8 = 41 + 3;
    WAIT_VA_VDST wait_va_vdst with_wait_va_vdst: u8 = 44 + 4;
    WAIT_VM_VSRC wait_vm_vsrc with_wait_vm_vsrc: bool = 48 + 1;
}

impl Field {
    pub const EXTENSION: Field = Field { shift: 16, width: 2 };
    /// A gfx9 scalar memory instruction has its `soffset` in the field of the offset, and so no offset.
    pub const SOFFSET_ALONE: Field = Field { shift: 30, width: 1 };
    pub const OFFSET: Field = Field { shift: 32, width: 24 };
    pub const DST_SEL: Field = Field { shift: 32, width: 3 };
    pub const DST_UNUSED: Field = Field { shift: 35, width: 2 };
    pub const SRC0_SEL: Field = Field { shift: 37, width: 3 };
    pub const SRC1_SEL: Field = Field { shift: 40, width: 3 };
}

impl Modifiers {
    pub const NONE: Self = Self(0);
    /// A plain packed instruction: low halves make the low result, and high halves the high one. Bits of `op_sel_hi`
    /// that an opcode does not take are ignored.
    pub const PACKED: Self = Self::NONE.with_op_sel_hi(7);

    #[inline]
    pub(crate) const fn get(self, field: Field) -> u32 {
        (self.0 >> field.shift) as u32 & field.max()
    }

    #[inline]
    pub(crate) const fn with(self, field: Field, value: u32) -> Self {
        assert!(value <= field.max(), "the value does not fit its modifier");
        Self(self.0 & !field.mask() | (value as u64) << field.shift)
    }

    /// The 64 bits, for storing and hashing. Their layout may change between releases.
    #[inline]
    pub const fn to_bits(self) -> u64 {
        self.0
    }

    #[inline]
    pub const fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    /// The byte offset of a memory instruction.
    #[inline]
    pub const fn offset(self) -> i32 {
        (self.get(Field::OFFSET) << 8) as i32 >> 8
    }

    /// Replaces [`Self::offset`], which must lie in [`crate::Gpu::offset_range`].
    #[inline]
    #[must_use]
    pub const fn with_offset(self, offset: i32) -> Self {
        assert!(offset << 8 >> 8 == offset, "the offset does not fit its modifier");
        self.with(Field::OFFSET, offset as u32 & Field::OFFSET.max())
    }

    #[inline]
    pub const fn extension(self) -> Extension {
        [Extension::None, Extension::Dpp16, Extension::Dpp8, Extension::Sdwa][self.get(Field::EXTENSION) as usize]
    }

    #[inline]
    pub(crate) const fn with_extension(self, extension: Extension) -> Self {
        self.with(Field::EXTENSION, extension as u32)
    }

    /// Whether the instruction is DPP16 or DPP8. It then reads its destination too, for the lanes that keep it.
    #[inline]
    pub const fn is_dpp(self) -> bool {
        matches!(self.extension(), Extension::Dpp16 | Extension::Dpp8)
    }

    #[inline]
    pub const fn is_sdwa(self) -> bool {
        matches!(self.extension(), Extension::Sdwa)
    }

    /// Makes the instruction DPP16.
    #[must_use]
    pub const fn with_dpp16(self, ctrl: u16, row_mask: u8, bank_mask: u8, bound_ctrl: bool) -> Self {
        let dpp = self.with_extension(Extension::Dpp16).with_dpp_ctrl(ctrl);
        dpp.with_row_mask(row_mask).with_bank_mask(bank_mask).with_bound_ctrl(bound_ctrl)
    }

    /// Makes the instruction DPP8.
    #[must_use]
    pub const fn with_dpp8(self, lanes: u32) -> Self {
        self.with_extension(Extension::Dpp8).with_dpp8_lanes(lanes)
    }

    /// Makes the instruction SDWA. Selects of operands that it does not have are ignored.
    #[must_use]
    pub const fn with_sdwa(self, dst: SdwaSelect, unused: SdwaUnused, src0: SdwaSelect, src1: SdwaSelect) -> Self {
        let sdwa = self.with_extension(Extension::Sdwa).with(Field::DST_SEL, dst as u32);
        sdwa.with(Field::DST_UNUSED, unused as u32)
            .with(Field::SRC0_SEL, src0 as u32)
            .with(Field::SRC1_SEL, src1 as u32)
    }

    pub const fn dst_sel(self) -> SdwaSelect {
        self.select(Field::DST_SEL)
    }

    pub const fn dst_unused(self) -> SdwaUnused {
        use SdwaUnused::*;
        [Pad, SignExtend, Preserve, Preserve][self.get(Field::DST_UNUSED) as usize]
    }

    /// The SDWA select of source 0 or 1.
    pub const fn src_sel(self, source: usize) -> SdwaSelect {
        self.select(if source == 0 { Field::SRC0_SEL } else { Field::SRC1_SEL })
    }

    const fn select(self, field: Field) -> SdwaSelect {
        use SdwaSelect::*;
        [Byte0, Byte1, Byte2, Byte3, Word0, Word1, Dword, Dword][self.get(field) as usize]
    }

    /// The modifiers after `Src0` and `Src1` have changed places.
    #[must_use]
    pub fn commuted(self) -> Self {
        let swap = |bits: u8| bits & !3 | (bits & 1) << 1 | bits >> 1 & 1;
        let swapped = self.with_neg(swap(self.neg())).with_abs(swap(self.abs()));
        let swapped = swapped.with_op_sel(swap(self.op_sel())).with_op_sel_hi(swap(self.op_sel_hi()));
        if !self.is_sdwa() {
            return swapped;
        }
        let (src0, src1) = (self.src_sel(0), self.src_sel(1));
        swapped.with_sext(swap(self.sext())).with_sdwa(self.dst_sel(), self.dst_unused(), src1, src0)
    }
}

impl fmt::Debug for Modifiers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Modifiers({:#x})", self.0)
    }
}
