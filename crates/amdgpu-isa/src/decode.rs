//! Bytes to instructions. Bits that an opcode does not use are ignored; [`crate::verify`] judges the result.

use crate::encode::{
    GFX12_ADDRESS_BYTES, LITERAL_CODE, NO_SCRATCH_ADDRESS, SMEM_IMMEDIATE, VGPR_CODE, source_code, vopd,
};
use crate::modifiers::Field;
use crate::tables::{self, Kind, Layout, Slot, SlotFlag};
use crate::{
    Accepts, Family, Feature, Format, Gpu, InlineFloat, Inst, Modifiers, Opcode, Operand, OperandInfo, Role, Special,
    image,
};

/// Why bytes are not an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("the code ends inside an instruction")]
    Truncated,
    #[error("no instruction starts with {0:#010x}")]
    UnknownOpcode(u32),
    #[error("no operand has the code {0}")]
    UnknownOperand(u32),
    #[error("the length of the scattered address does not suit the dimension")]
    ScatteredAddress,
}

fn find_opcode(gpu: Gpu, kind: Kind, number: u32) -> Option<Opcode> {
    let keys = tables::BY_NUMBER[gpu.instructions as usize];
    let index = keys.binary_search_by_key(&((kind as u32) << 10 | number), |key| key >> 16).ok()?;
    Some(tables::OPCODES[keys[index] as usize & 0xffff])
}

/// The inverse of [`source_code`].
fn source(family: Family, code: u32) -> Result<Operand, DecodeError> {
    Ok(match code {
        0..102 => Operand::Sgpr(code as u8),
        102..106 if family > Family::Gfx9 => Operand::Sgpr(code as u8),
        108..124 => Operand::Ttmp(code as u8 - 108),
        128..=192 => Operand::Int((code - 128) as i8),
        193..=208 => Operand::Int(-((code - 192) as i8)),
        240..=248 => Operand::Float(InlineFloat::ALL[code as usize - 240]),
        LITERAL_CODE => Operand::Literal,
        VGPR_CODE.. => Operand::Vgpr(code as u8),
        _ => {
            let mut specials =
                Special::ALL.into_iter().filter(|special| special.exists_on(family)).map(Operand::Special);
            specials.find(|&special| source_code(family, special) == code).ok_or(DecodeError::UnknownOperand(code))?
        }
    })
}

impl Slot {
    fn code(self, bits: u128) -> u32 {
        ((bits >> self.at) as u32 & ((1 << self.width) - 1)) << self.scale
    }

    fn operand(self, family: Family, info: OperandInfo, bits: u128) -> Result<Operand, DecodeError> {
        let (code, flag) = (self.code(bits), bits >> self.flag_at & 1 != 0);
        let is_absent = self.absent != 0 && code == self.absent.into() && info.accepts.contains(Accepts::NONE);
        Ok(match (self.flag, flag) {
            _ if is_absent || info.accepts == Accepts::NONE => Operand::None,
            _ if info.role == Role::K => Operand::Literal,
            _ if self.width == 0 => Operand::VCC,
            (SlotFlag::Present, false) => Operand::None,
            (SlotFlag::NotVcc, false) => Operand::VCC,
            (SlotFlag::Scalar, true) => source(family, code)?,
            _ if !self.vector && code < VGPR_CODE => source(family, code)?,
            (SlotFlag::Agpr, true) => Operand::Agpr(code as u8),
            _ if info.accepts & (Accepts::VGPR | Accepts::AGPR) == Accepts::AGPR => Operand::Agpr(code as u8),
            _ => Operand::Vgpr(code as u8),
        })
    }
}

impl Inst {
    /// The instruction that these bytes start with, and its length.
    pub fn decode(gpu: Gpu, code: &[u8]) -> Result<(Inst, usize), DecodeError> {
        let mut head = [0; 16];
        let known = code.len().min(head.len());
        head[..known].copy_from_slice(&code[..known]);
        let bits = u128::from_le_bytes(head);

        let (mut inst, mut size) = if gpu.has(Feature::Vopd) && bits as u32 >> 26 == vopd::PREFIX {
            (decode_pair(gpu, bits as u64)?, 8)
        } else {
            let unknown = if known < 4 { DecodeError::Truncated } else { DecodeError::UnknownOpcode(bits as u32) };
            let (opcode, layout) = identify(gpu, bits).ok_or(unknown)?;
            (Self::from_fields(gpu, opcode, layout, bits)?, 4 * usize::from(layout.dwords))
        };
        if inst.has_literal() {
            let literal = code.get(size..).and_then(|rest| rest.first_chunk()).ok_or(DecodeError::Truncated)?;
            inst.literal = u32::from_le_bytes(*literal);
            size += 4;
        } else if inst.opcode.format() == Format::Image && size <= code.len() {
            size += inst.gather_address(gpu, code)?;
        }
        if size > code.len() { Err(DecodeError::Truncated) } else { Ok((inst, size)) }
    }

    fn from_fields(gpu: Gpu, opcode: Opcode, layout: &Layout, mut bits: u128) -> Result<Inst, DecodeError> {
        let variant = gpu.variant(opcode);
        let mut inst = Inst::new(opcode, &[]);
        let saddr = layout.slots[Role::Saddr as usize];
        let has_scratch_vaddr = gpu.has(Feature::ScratchSgprPlusVgpr) || saddr.code(bits) == saddr.absent.into();
        let is_soffset_alone = gpu.family() == Family::Gfx9 && inst.has_scalar_offset() && bits & SMEM_IMMEDIATE == 0;
        if is_soffset_alone {
            bits = move_offset_to_soffset(layout.slots[Role::Soffset as usize], bits);
        }

        let fields = layout.pieces().iter().fold(0, |fields, piece| fields | piece.extract(bits));
        let taken = if layout.implied == 0 { variant.modifiers } else { variant.modifiers | !Field::OP_SEL.mask() };
        let mut modifiers = Modifiers(fields & taken | variant.forced | layout.implied);
        modifiers.0 |= Field::SOFFSET_ALONE.bits(is_soffset_alone.into());
        if modifiers.offset() > *gpu.offset_range(opcode).end() && *gpu.offset_range(opcode).start() < 0 {
            modifiers = modifiers.with_offset(modifiers.offset() + 2 * gpu.offset_range(opcode).start());
        }

        if opcode.format() == Format::Export && modifiers.compr() {
            let [low, high] = ((bits >> 32) as u16).to_le_bytes();
            bits = u128::from(bits as u32) | u128::from(u32::from_le_bytes([low, low, high, high])) << 32;
        }

        let has_op_sel = layout.modifiers & Field::OP_SEL.mask() != 0;
        for (index, &info) in variant.operands().iter().enumerate() {
            let is_absent = match (opcode.format(), info.role) {
                (_, Role::Vdst | Role::Sdst) if inst.has_optional_result() => !modifiers.glc(),
                (Format::Mubuf, Role::Vdst) => modifiers.lds(),
                (Format::Mubuf | Format::Mtbuf, Role::Vaddr) => !modifiers.offen() && !modifiers.idxen(),
                (Format::Scratch, Role::Vaddr) => !has_scratch_vaddr,
                (Format::Scratch, Role::Saddr) => saddr.code(bits) == NO_SCRATCH_ADDRESS,
                _ => false,
            };
            let slot = layout.slots[info.role as usize];
            inst.operands[index] = match slot.operand(gpu.family(), info, bits)? {
                _ if is_absent => Operand::None,
                Operand::Vgpr(number @ 0x80..) if !has_op_sel && info.accepts.contains(Accepts::HALF) => {
                    modifiers = modifiers.with_op_sel(modifiers.op_sel() | info.modifier_bit());
                    Operand::Vgpr(number & 0x7f)
                }
                operand => operand,
            };
        }
        inst.modifiers = if inst.has_optional_result() { modifiers.with_glc(false) } else { modifiers };
        inst.short = layout.kind == variant.short.kind;
        Ok(inst)
    }

    /// Reads the rest of a scattered address, and returns how many bytes that adds to the instruction.
    fn gather_address(&mut self, gpu: Gpu, code: &[u8]) -> Result<usize, DecodeError> {
        let (extra, numbers) = match gpu.family() {
            Family::Gfx9 => return Ok(0),
            Family::Gfx12 => (0, &GFX12_ADDRESS_BYTES.map(|at| code[at])[..]),
            family => {
                let extra = 4 * usize::from(if family == Family::Gfx10 { code[0] >> 1 & 3 } else { code[0] & 1 });
                (extra, code.get(8..8 + extra).ok_or(DecodeError::Truncated)?)
            }
        };
        let (first, further) = (image::first_address(self) + 1, image::scattered_address(gpu, self).len() - 1);
        if extra != 0 && extra != further.next_multiple_of(4) {
            return Err(DecodeError::ScatteredAddress);
        }
        for (operand, &number) in self.operands[first..].iter_mut().zip(numbers).take(further) {
            *operand = Operand::Vgpr(number);
        }
        Ok(extra)
    }
}

fn decode_pair(gpu: Gpu, bits: u64) -> Result<Inst, DecodeError> {
    let first_vdst = (bits >> vopd::FIRST_VDST) as u8;
    let vdsts = [first_vdst, ((bits >> vopd::SECOND_VDST) as u8) << 1 | !first_vdst & 1];
    let half = |index: usize, opcode_mask: u64| {
        let [opcode, src0, src1] = vopd::FIELDS[index];
        let opcode = find_opcode(gpu, Kind::None, (bits >> opcode & opcode_mask) as u32);
        let mut inst = Inst::new(opcode.ok_or(DecodeError::UnknownOpcode(bits as u32))?, &[]);
        for (info, operand) in inst.opcode.operands().iter().zip(&mut inst.operands) {
            *operand = match info.role {
                Role::Vdst => Operand::Vgpr(vdsts[index]),
                Role::Src0 => source(gpu.family(), (bits >> src0) as u32 & 0x1ff)?,
                Role::Src1 => Operand::Vgpr((bits >> src1) as u8),
                Role::K => Operand::Literal,
                _ => Operand::VCC,
            };
        }
        Ok(inst)
    };
    Ok(Inst::joined(&half(0, 0xf)?, &half(1, 0x1f)?))
}

fn identify(gpu: Gpu, bits: u128) -> Option<(Opcode, &'static Layout)> {
    let order = tables::DECODE_ORDER[gpu.instructions as usize].iter().take_while(|&&index| index != 0);
    let layouts = order.map(|&index| &tables::LAYOUTS[usize::from(index)]);
    layouts.filter(|layout| bits & layout.mask == layout.bits).find_map(|layout| {
        let number = layout.opcode[0].extract(bits) | layout.opcode[1].extract(bits);
        let opcode = find_opcode(gpu, layout.kind, number as u32)?;
        gpu.supports_extension(opcode, Modifiers(layout.implied).extension()).then_some((opcode, layout))
    })
}

/// Without the immediate bit, a gfx9 scalar memory instruction has no offset, and may have a register in its place.
fn move_offset_to_soffset(soffset: Slot, bits: u128) -> u128 {
    let has_soffset = bits >> soffset.flag_at & 1 != 0;
    let code = if has_soffset { soffset.code(bits) } else { (bits >> 32) as u32 & 0x7f };
    u128::from(bits as u32) | 1 << soffset.flag_at | u128::from(code) << soffset.at
}
