//! An instruction at its place in a kernel, with its operands resolved against the wave's registers.

use planish_amdgpu_isa::{Gpu, Inst, Modifiers, Opcode, Operand, OperandType, Registers, Role, Special};

use crate::chip::Chip;
use crate::memory::{PRIVATE_BASE, SHARED_BASE};
use crate::number::{Format, Type, low_bits};
use crate::rules::Violation;
use crate::wave::{DISCARD, EXEC, VCC, Wave};

/// The message that frees a wave's VGPRs.
pub const DEALLOC_VGPRS: u16 = 3;

/// The registers that the kernel descriptor gives each wave.
#[derive(Clone, Copy)]
pub struct Layout {
    pub sgprs: u16,
    pub vgprs: u16,
    /// These follow the VGPRs in one file.
    pub agprs: u16,
}

impl Layout {
    /// The place of a VGPR or an AGPR in the wave's file.
    pub fn vector(self, operand: Operand) -> Option<u16> {
        match operand {
            Operand::Vgpr(number) => Some(number.into()),
            Operand::Agpr(number) => Some(self.vgprs + u16::from(number)),
            _ => None,
        }
    }

    /// The same for a register that is numbered as [`Registers`] does.
    pub fn vector_of_unit(self, unit: u16) -> Option<u16> {
        let agpr = unit.checked_sub(Registers::FIRST_AGPR).map(|number| self.vgprs + number);
        agpr.or(unit.checked_sub(Registers::FIRST_VGPR))
    }

    /// The first register of the wave's spare pair.
    pub fn spare(self) -> u16 {
        self.vgprs + self.agprs
    }

    /// Checks that the wave has every register of an operand.
    fn check(self, slot: &Slot) -> Result<(), Violation> {
        let (letter, first, count, kind) = match slot.operand {
            Operand::Sgpr(first) => ('s', first, self.sgprs, "SGPRs"),
            Operand::Vgpr(first) => ('v', first, self.vgprs, "VGPRs"),
            Operand::Agpr(first) => ('a', first, self.agprs, "AGPRs"),
            _ => return Ok(()),
        };
        match u16::from(first) + slot.dwords {
            end if end <= count => Ok(()),
            end => Err(Violation::new(
                format!("it uses {letter}{}, but the kernel descriptor gives the wave {count} {kind}", end - 1),
                format!("ask for {end} {kind}"),
            )),
        }
    }
}

/// An operand that is present.
#[derive(Clone, Copy)]
pub struct Slot {
    pub role: Role,
    pub operand: Operand,
    pub ty: OperandType,
    pub dwords: u16,
    pub is_def: bool,
    /// Its bit in `neg`, `abs` and `op_sel`.
    pub bit: u8,
}

/// A source that is the same in every lane.
#[derive(Clone, Copy)]
pub enum Scalar {
    Register {
        first: u8,
        wide: bool,
    },
    Constant(u64),
    /// Whether the lane mask at this register is zero.
    IsZero(u8),
}

impl Scalar {
    #[inline]
    pub fn read(self, wave: &Wave) -> u64 {
        match self {
            Self::Register { first, wide: true } => wave.pair(first),
            Self::Register { first, wide: false } => wave.scalar(first).into(),
            Self::Constant(value) => value,
            Self::IsZero(mask) => (wave.mask(mask) == 0).into(),
        }
    }
}

#[derive(Clone, Copy)]
pub struct ScalarTarget {
    pub first: u8,
    pub wide: bool,
}

impl ScalarTarget {
    #[inline]
    pub fn write(self, wave: &mut Wave, value: u64) {
        if self.wide { wave.set_pair(self.first, value) } else { wave.set_scalar(self.first, value as u32) }
    }

    /// A target of the same width at another register.
    pub fn at(self, first: u8) -> Self {
        Self { first, ..self }
    }
}

pub struct Site {
    pub gpu: Gpu,
    pub chip: Chip,
    pub layout: Layout,
    pub address: u64,
    /// The address of the next instruction.
    pub next: u64,
    pub opcode: Opcode,
    /// The mnemonic, in gfx11's style.
    pub name: &'static str,
    pub modifiers: Modifiers,
    /// Definitions, then uses.
    pub slots: Vec<Slot>,
    /// The second half, if this is the first of a dual-issue pair.
    pub partner: Option<Box<Site>>,
    literal: u32,
}

/// Opcodes that gfx11 lacks keep the names of older chips. These are what it would call them.
fn modern_name(opcode: Opcode) -> &'static str {
    match opcode.name() {
        "global_atomic_fcmpswap_x2" => "global_atomic_cmpswap_f64",
        "flat_atomic_fcmpswap_x2" => "flat_atomic_cmpswap_f64",
        "buffer_atomic_fcmpswap_x2" => "buffer_atomic_cmpswap_f64",
        "v_mad_legacy_f32" => "v_mad_dx9_zero_f32",
        "v_exp_legacy_f32" => "v_exp_f32",
        "v_log_legacy_f32" => "v_log_f32",
        name => name,
    }
}

impl Site {
    /// `inst` takes the bytes `address..next`.
    pub fn new(inst: &Inst, gpu: Gpu, layout: Layout, address: u64, next: u64) -> Self {
        if let Some(halves) = inst.halves() {
            let [first, second] = halves.map(|half| Self::new(&half, gpu, layout, address, next));
            return Self { partner: Some(Box::new(second)), ..first };
        }
        let Inst { opcode, modifiers, literal, .. } = *inst;
        let operands = opcode.operands().iter().zip(inst.operands).enumerate();
        let slots = operands.filter(|(_, (_, operand))| !operand.is_none()).map(|(index, (info, operand))| {
            let (dwords, is_def) = (inst.dwords(gpu, index) as u16, index < opcode.defs());
            Slot { role: info.role, operand, ty: info.ty, dwords, is_def, bit: info.modifier_bit() }
        });
        let (chip, name, slots) = (Chip::of(gpu), modern_name(opcode), slots.collect());
        Self { gpu, chip, layout, address, next, opcode, name, modifiers, slots, partner: None, literal }
    }

    /// Checks that the wave has the registers that the instruction uses.
    pub fn check_registers(&self) -> Result<(), Violation> {
        self.slots.iter().try_for_each(|slot| self.layout.check(slot))?;
        // gfx90a reads one register past the amount of a 64-bit shift.
        let is_shift = matches!(self.opcode, Opcode::V_LSHLREV_B64 | Opcode::V_LSHRREV_B64 | Opcode::V_ASHRREV_I64);
        if is_shift && self.chip == Chip::Cdna2 && self.vector(Role::Src0) == Some(self.layout.spare() - 1) {
            let rule = "on this chip a 64-bit shift may not take its amount from the wave's last VGPR";
            return Err(Violation::new(rule, "keep the amount in another register"));
        }
        self.partner.as_deref().map_or(Ok(()), Self::check_registers)
    }

    /// Whether a memory instruction goes past the nearest cache.
    pub fn is_coherent(&self) -> bool {
        let modifiers = self.modifiers;
        if self.chip == Chip::Rdna4 { modifiers.scope() != 0 } else { modifiers.glc() || modifiers.sc1() }
    }

    pub fn slot(&self, role: Role) -> Option<&Slot> {
        self.slots.iter().find(|slot| slot.role == role)
    }

    pub fn defs(&self) -> impl Iterator<Item = &Slot> {
        self.slots.iter().filter(|slot| slot.is_def)
    }

    pub fn uses(&self) -> impl Iterator<Item = &Slot> {
        self.slots.iter().filter(|slot| !slot.is_def)
    }

    /// The first register of the operand in this role, if it is a vector one.
    pub fn vector(&self, role: Role) -> Option<u16> {
        self.layout.vector(self.slot(role)?.operand)
    }

    /// A source that is not a vector register. `signed` says how a literal becomes a 64-bit integer.
    pub fn scalar(&self, slot: &Slot, signed: bool) -> Option<Scalar> {
        let constant = match slot.operand {
            Operand::Literal if slot.ty == OperandType::F64 => u64::from(self.literal) << 32,
            Operand::Literal if signed => i64::from(self.literal as i32) as u64,
            Operand::Literal => self.literal.into(),
            Operand::Special(Special::Null) => 0,
            Operand::Special(Special::SharedBase) => SHARED_BASE,
            Operand::Special(Special::SharedLimit) => SHARED_BASE | low_bits(32),
            Operand::Special(Special::PrivateBase) => PRIVATE_BASE,
            Operand::Special(Special::PrivateLimit) => PRIVATE_BASE | low_bits(32),
            Operand::Special(Special::Vccz) => return Some(Scalar::IsZero(VCC)),
            Operand::Special(Special::Execz) => return Some(Scalar::IsZero(EXEC)),
            Operand::Int(_) | Operand::Float(_) => slot.operand.inline_bits(slot.ty)?,
            _ => return self.scalar_target(slot).map(|ScalarTarget { first, wide }| Scalar::Register { first, wide }),
        };
        Some(Scalar::Constant(constant))
    }

    /// An inline constant, where modifiers or the mnemonic give it another type than the opcode's table does.
    pub fn constant_as(&self, slot: &Slot, ty: Type) -> Option<Scalar> {
        let ty = match ty {
            Type::F16 => OperandType::F16,
            Type::Float(Format::BF16) => OperandType::Bf16,
            Type::Double => OperandType::F64,
            _ => OperandType::F32,
        };
        slot.operand.inline_bits(ty).map(Scalar::Constant)
    }

    /// The scalar register, or pair, that an operand names.
    pub fn scalar_target(&self, slot: &Slot) -> Option<ScalarTarget> {
        let first = if slot.operand == Operand::NULL { DISCARD } else { slot.operand.unit()?.try_into().ok()? };
        Some(ScalarTarget { first, wide: slot.dwords > 1 && slot.operand != Operand::SCC })
    }
}
