//! Instructions to bytes.
//!
//! Needs: an instruction that [`crate::verify`] accepts. Any other gives meaningless bytes, or panics if the chip has
//! no encoding of its opcode.

use crate::modifiers::Field;
use crate::tables::{self, Form, Kind, Layout, Slot, SlotFlag};
use crate::{Accepts, Extension, Family, Format, Gpu, Inst, Operand, Role, Special, image};

pub(crate) const LITERAL_CODE: u32 = 255;
pub(crate) const VGPR_CODE: u32 = 256;
/// In a gfx9 scalar memory instruction: the offset field holds bytes, and not a register.
pub(crate) const SMEM_IMMEDIATE: u128 = 1 << 17;
/// The `saddr` of a gfx10 scratch instruction that has neither address.
pub(crate) const NO_SCRATCH_ADDRESS: u32 = 127;

/// The number by which a source field names an operand. An AGPR has that of the VGPR.
#[inline]
pub(crate) fn source_code(family: Family, operand: Operand) -> u32 {
    match operand {
        Operand::Vgpr(number) | Operand::Agpr(number) => VGPR_CODE + u32::from(number),
        Operand::Sgpr(number) => number.into(),
        Operand::Ttmp(number) => 108 + u32::from(number),
        Operand::Int(value @ 0..) => 128 + value as u32,
        Operand::Int(value) => 192 + u32::from(value.unsigned_abs()),
        Operand::Float(float) => 240 + float as u32,
        Operand::Literal => LITERAL_CODE,
        Operand::None => 0,
        Operand::Special(Special::M0) if family >= Family::Gfx11 => 125,
        Operand::Special(Special::Null) if family >= Family::Gfx11 => 124,
        Operand::Special(special) => special as u32,
    }
}

impl Slot {
    #[inline]
    fn place(self, code: u32, operand: Operand) -> u128 {
        let flag = match self.flag {
            SlotFlag::Nothing => return self.place_code(code),
            SlotFlag::Agpr => matches!(operand, Operand::Agpr(_)),
            SlotFlag::Scalar => !operand.is_vector(),
            SlotFlag::NotVcc if operand == Operand::VCC => return 0,
            SlotFlag::NotVcc | SlotFlag::Present => !operand.is_none(),
        };
        self.place_code(code) | u128::from(flag) << self.flag_at
    }

    #[inline]
    fn place_code(self, code: u32) -> u128 {
        u128::from(code >> self.scale & ((1 << self.width) - 1)) << self.at
    }
}

impl Inst {
    /// Whether the instruction is encoded as VOP1, VOP2 or VOPC: because it asks to be, or has no other encoding.
    #[inline]
    pub fn is_short(&self, gpu: Gpu) -> bool {
        let (variant, extension) = (gpu.variant(self.opcode), 1 << self.modifiers.extension() as u8);
        variant.short.extensions & extension != 0 && (self.short || variant.long.extensions & extension == 0)
    }

    #[inline]
    pub(crate) fn form(&self, gpu: Gpu) -> (Form, &'static Layout) {
        let variant = gpu.variant(self.opcode);
        let form = if self.is_short(gpu) { variant.short } else { variant.long };
        let extension = match self.modifiers.extension() {
            Extension::Dpp8 if self.modifiers.fetch_inactive() => 4,
            extension => extension as usize,
        };
        let layout = tables::LAYOUT_OF[gpu.instructions as usize][form.kind as usize][extension];
        (form, &tables::LAYOUTS[usize::from(layout)])
    }

    /// The length of the encoding in bytes.
    #[inline]
    pub fn size(&self, gpu: Gpu) -> u32 {
        let dwords = match self.opcode.format() {
            _ if self.dual.is_some() => 2,
            Format::Image if gpu.family() < Family::Gfx12 => {
                2 + image::further_addresses(self).count().div_ceil(4) as u32
            }
            _ => self.form(gpu).1.dwords.into(),
        };
        4 * (dwords + u32::from(self.has_literal()))
    }

    /// Appends the encoding. A literal is its last four bytes.
    pub fn encode(&self, gpu: Gpu, code: &mut Vec<u8>) {
        let start = code.len();
        let (bits, dwords) = match self.halves() {
            Some(halves) => (encode_pair(gpu.family(), &halves).into(), 2),
            None => self.fields(gpu),
        };
        code.extend_from_slice(&bits.to_le_bytes());
        code.truncate(start + 4 * usize::from(dwords));
        if self.has_literal() {
            code.extend_from_slice(&self.literal.to_le_bytes());
        } else if self.opcode.format() == Format::Image {
            self.scatter_address(gpu, code, start);
        }
    }

    #[inline]
    fn fields(&self, gpu: Gpu) -> (u128, u8) {
        let (form, layout) = self.form(gpu);
        assert!(layout.kind != Kind::None, "{} has no such encoding of {:?}", gpu.name(), self.opcode);
        let variant = gpu.variant(self.opcode);
        let mut bits =
            layout.bits | layout.opcode[0].place(form.number.into()) | layout.opcode[1].place(form.number.into());

        let mut modifiers = self.modifiers.0 & (variant.modifiers | !Field::OP_SEL_HI.mask()) | variant.forced;
        if self.has_optional_result() && !self.operands[0].is_none() {
            modifiers |= Field::GLC.mask();
        }
        if modifiers != 0 {
            bits = layout.pieces().iter().fold(bits, |bits, piece| bits | piece.place(modifiers));
        }

        // An encoding without `op_sel` marks a high half in the top bit of the register's number.
        let high_halves = if layout.modifiers & Field::OP_SEL.mask() == 0 { self.modifiers.op_sel() } else { 0 };
        for (info, &operand) in variant.operands().iter().zip(&self.operands) {
            let slot = layout.slots[info.role as usize];
            let mut code = if operand.is_none() { slot.absent.into() } else { source_code(gpu.family(), operand) };
            if high_halves != 0 && high_halves & info.modifier_bit() != 0 && info.accepts.contains(Accepts::HALF) {
                code |= 0x80;
            }
            bits |= slot.place(code, operand);
        }
        (if gpu.family() < Family::Gfx11 { self.with_old_quirks(gpu, layout, bits) } else { bits }, layout.dwords)
    }

    /// What is more than a field for each operand, before gfx11.
    fn with_old_quirks(&self, gpu: Gpu, layout: &Layout, bits: u128) -> u128 {
        match (self.opcode.format(), gpu.family()) {
            (Format::Smem, Family::Gfx9) if self.has_scalar_offset() => {
                let soffset = self.operand(Role::Soffset);
                if self.modifiers.get(Field::SOFFSET_ALONE) == 0 {
                    return bits | SMEM_IMMEDIATE;
                }
                let code = source_code(gpu.family(), soffset);
                bits ^ layout.slots[Role::Soffset as usize].place(code, soffset) | u128::from(code) << 32
            }
            (Format::Scratch, Family::Gfx10)
                if self.operand(Role::Vaddr).is_none() && self.operand(Role::Saddr).is_none() =>
            {
                bits | layout.slots[Role::Saddr as usize].place_code(NO_SCRATCH_ADDRESS)
            }
            // A compressed export has one register for each two of its enable bits.
            (Format::Export, _) if self.modifiers.compr() => {
                let [x, y, z, w] = ((bits >> 32) as u32).to_le_bytes();
                u128::from(bits as u32) | u128::from(u16::from_le_bytes([x | y, z | w])) << 32
            }
            _ => bits,
        }
    }

    fn scatter_address(&self, gpu: Gpu, code: &mut Vec<u8>, start: usize) {
        if gpu.family() == Family::Gfx12 {
            for (number, at) in image::further_addresses(self).zip(GFX12_ADDRESS_BYTES) {
                code[start + at] = number;
            }
            return;
        }
        code.extend(image::further_addresses(self));
        let dwords = (code.len() - start).div_ceil(4);
        code.resize(start + 4 * dwords, 0);
        code[start] |= (dwords as u8 - 2) << u8::from(gpu.family() == Family::Gfx10);
    }
}

/// Where a gfx12 image instruction has its addresses after the first.
pub(crate) const GFX12_ADDRESS_BYTES: [usize; 4] = [9, 10, 11, 7];

/// The encoding of a dual-issue pair (VOPD).
pub(crate) mod vopd {
    /// Bits 31:26.
    pub const PREFIX: u32 = 0x32;
    /// For each half, the lowest bit of its opcode, of `src0` and of `src1`.
    pub const FIELDS: [[u32; 3]; 2] = [[22, 0, 9], [17, 32, 41]];
    pub const FIRST_VDST: u32 = 56;
    /// This field leaves out the lowest bit, which is the opposite of the first half's.
    pub const SECOND_VDST: u32 = 49;
}

fn encode_pair(family: Family, halves: &[Inst; 2]) -> u64 {
    let number = |half: &Inst, role| u64::from(half.operand(role).vgpr().unwrap_or(0));
    let mut bits = u64::from(vopd::PREFIX) << 26;
    for (half, [opcode, src0, src1]) in halves.iter().zip(vopd::FIELDS) {
        bits |= u64::from(half.opcode.row().dual) << opcode | number(half, Role::Src1) << src1;
        bits |= u64::from(source_code(family, half.operand(Role::Src0))) << src0;
    }
    bits | number(&halves[0], Role::Vdst) << vopd::FIRST_VDST
        | (number(&halves[1], Role::Vdst) >> 1) << vopd::SECOND_VDST
}
