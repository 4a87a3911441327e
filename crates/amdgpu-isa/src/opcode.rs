//! Opcodes and what is known about each. The facts come from `tables/opcodes.txt`, through `build/main.rs`.

use std::fmt;
use std::ops::RangeInclusive;

use crate::tables::{self, Opcode, Row, Variant};
use crate::{Extension, Family, Flags, Format, Gpu, Modifiers, OperandInfo, Unit};

impl Opcode {
    /// How many opcodes there are. `opcode as usize` is below it.
    pub const COUNT: usize = tables::OPCODE_COUNT;

    /// Every opcode, in order.
    pub fn all() -> &'static [Opcode] {
        &tables::OPCODES
    }

    /// The opcode with this [`Opcode::name`].
    pub fn from_name(name: &str) -> Option<Opcode> {
        let index = tables::OPCODES.binary_search_by(|opcode| opcode.name().cmp(name));
        index.ok().map(|index| tables::OPCODES[index])
    }

    #[inline]
    pub(crate) fn row(self) -> &'static Row {
        &tables::ROWS[self as usize]
    }

    /// The opcode's own name, in lower case. [`Gpu::mnemonic`] is what one chip calls it.
    pub fn name(self) -> &'static str {
        self.row().name.as_str()
    }

    #[inline]
    pub fn format(self) -> Format {
        self.row().format
    }

    #[inline]
    pub fn unit(self) -> Unit {
        use Format::*;
        match self.format() {
            Sop1 | Sop2 | Sopc | Sopk | Sopp => Unit::Salu,
            Smem => Unit::Smem,
            Vop1 | Vop2 | Vopc | Vop3 | Vop3p | Mfma | Interp => Unit::Valu,
            Ds | LdsDirect => Unit::Lds,
            Flat => Unit::Flat,
            Global | Scratch | Mubuf | Mtbuf | Image => Unit::Vmem,
            Export => Unit::Export,
        }
    }

    #[inline]
    pub fn flags(self) -> Flags {
        self.row().flags
    }

    /// Whether it has any of these flags.
    #[inline]
    pub fn is(self, flags: Flags) -> bool {
        self.flags().intersects(flags)
    }

    /// How many of its operands, from the first, are definitions.
    #[inline]
    pub fn defs(self) -> usize {
        self.row().defs.into()
    }

    /// Its operands. Their number, roles and types hold everywhere; for what they accept and the sizes of matrices,
    /// ask [`Gpu::operands`].
    #[inline]
    pub fn operands(self) -> &'static [OperandInfo] {
        tables::VARIANTS[usize::from(self.row().variant)].operands()
    }

    /// The opcode that gives the same result with `Src0` and `Src1` exchanged: itself if it commutes, `v_subrev_f32`
    /// for `v_sub_f32`, `v_cmp_gt_f32` for `v_cmp_lt_f32`. A chip that has one of the two has both.
    #[inline]
    pub fn commuted(self) -> Option<Opcode> {
        self.row().commuted
    }

    /// The modifiers of the plain instruction: [`Modifiers::PACKED`] if it is packed, or else none.
    #[inline]
    pub fn default_modifiers(self) -> Modifiers {
        use Opcode::{V_FMA_MIX_F32, V_FMA_MIXHI_F16, V_FMA_MIXLO_F16};
        let packed =
            self.format() == Format::Vop3p && !matches!(self, V_FMA_MIX_F32 | V_FMA_MIXLO_F16 | V_FMA_MIXHI_F16);
        if packed { Modifiers::PACKED } else { Modifiers::NONE }
    }
}

impl fmt::Debug for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Gpu {
    /// The first variant stands for an opcode that the chip lacks: it has no name, operands or encodings.
    #[inline]
    pub(crate) fn variant(self, opcode: Opcode) -> &'static Variant {
        &tables::VARIANTS[usize::from(tables::VARIANT_OF[self.instructions as usize][opcode as usize])]
    }

    #[inline]
    pub fn supports(self, opcode: Opcode) -> bool {
        self.has_short_form(opcode) || self.has_long_form(opcode)
    }

    /// What this chip's assembler calls the opcode; empty if the chip lacks it.
    pub fn mnemonic(self, opcode: Opcode) -> &'static str {
        self.variant(opcode).name.as_str()
    }

    /// The opcode that this chip's assembler knows by this mnemonic, or else the supported one of this name.
    pub fn opcode(self, mnemonic: &str) -> Option<Opcode> {
        let renamed = tables::RENAMED[self.instructions as usize];
        let opcode = |index: u16| tables::OPCODES[usize::from(index)];
        let own = Opcode::from_name(mnemonic).filter(|&opcode| !self.mnemonic(opcode).is_empty());
        let found = || renamed.binary_search_by(|&index| self.mnemonic(opcode(index)).cmp(mnemonic)).ok();
        own.or_else(|| Some(opcode(renamed[found()?])))
    }

    /// The opcode's operands on this chip; none if the chip lacks it.
    #[inline]
    pub fn operands(self, opcode: Opcode) -> &'static [OperandInfo] {
        self.variant(opcode).operands()
    }

    /// The modifiers that the opcode takes, each with all its permitted bits set: `gpu.modifiers(op).neg() & 2` says
    /// whether `Src1` can be negated. Those of DPP and SDWA are left out: see [`Gpu::supports_extension`].
    #[inline]
    pub fn modifiers(self, opcode: Opcode) -> Modifiers {
        Modifiers(self.variant(opcode).modifiers)
    }

    /// Whether the opcode has a 32-bit encoding (VOP1, VOP2 or VOPC).
    #[inline]
    pub fn has_short_form(self, opcode: Opcode) -> bool {
        self.variant(opcode).short.extensions != 0
    }

    /// Whether it has any other encoding.
    #[inline]
    pub fn has_long_form(self, opcode: Opcode) -> bool {
        self.variant(opcode).long.extensions != 0
    }

    /// Whether some encoding of the opcode takes DPP16, DPP8 or SDWA.
    #[inline]
    pub fn supports_extension(self, opcode: Opcode, extension: Extension) -> bool {
        let Variant { short, long, .. } = self.variant(opcode);
        (short.extensions | long.extensions) >> extension as u8 & 1 != 0
    }

    /// How many passes of four cycles an MFMA takes; 0 for other opcodes. `f8f6f4` takes half as many if neither
    /// input is of 8 bits: [`crate::Inst::passes`] is exact.
    #[inline]
    pub fn passes(self, opcode: Opcode) -> u32 {
        self.variant(opcode).passes.into()
    }

    /// How many distinct scalar registers and literals one vector instruction may read.
    #[inline]
    pub fn constant_bus_limit(self, opcode: Opcode) -> u32 {
        if self.family() == Family::Gfx9 || opcode.is(Flags::NARROW_BUS) { 1 } else { 2 }
    }

    /// The byte offsets that a memory instruction can encode. Each offset of a two-address LDS instruction is instead
    /// 0 to 255 elements.
    pub fn offset_range(self, opcode: Opcode) -> RangeInclusive<i32> {
        let (bits, signed) = match (opcode.format(), self.family()) {
            (Format::Ds, _) => (16, false),
            (Format::Smem, Family::Gfx12) => (23, !opcode.is(Flags::BUFFER)),
            (Format::Smem, _) => (20, !opcode.is(Flags::BUFFER)),
            (Format::Mubuf | Format::Mtbuf, Family::Gfx12) => (23, false),
            (Format::Mubuf | Format::Mtbuf, _) => (12, false),
            (Format::Flat | Format::Global | Format::Scratch, Family::Gfx12) => (23, true),
            (format @ (Format::Flat | Format::Global | Format::Scratch), family) => {
                (if family == Family::Gfx10 { 11 } else { 12 }, format != Format::Flat)
            }
            _ => (0, false),
        };
        (if signed { -1 << bits } else { 0 })..=(1 << bits) - 1
    }

    /// How the end of `.text` is padded against instruction prefetch: an alignment in bytes, the bytes that follow it,
    /// and the instruction that fills both.
    pub fn code_padding(self) -> (u32, u32, Opcode) {
        match self.family() {
            Family::Gfx9 => (64, 1024, Opcode::S_NOP),
            Family::Gfx10 => (64, 192, Opcode::S_CODE_END),
            Family::Gfx11 | Family::Gfx12 => (128, 384, Opcode::S_CODE_END),
        }
    }
}
