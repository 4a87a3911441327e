//! What the rules need to know of an instruction.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

use planish_amdgpu_isa::{Flags, Modifiers, Opcode, OperandType, Registers, Role, Unit};

use crate::chip::Chip;
use crate::instruction::{DEALLOC_VGPRS, Shape, Site, Slot};
use crate::number::low_bits;
use crate::wave::lanes_of;

/// A set of registers of any file, numbered as [`Registers`] does.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct RegisterSet([u64; Registers::UNITS / 64]);

impl RegisterSet {
    /// The SGPRs and VCC.
    pub const SGPRS: Self = Self::of(0, Registers::VCC + 2);
    pub const VCC: Self = Self::of(Registers::VCC, 2);
    /// The trap handler's SGPRs, in which gfx12 passes group ids.
    pub const TTMPS: Self = Self::of(Registers::VCC + 2, 16);
    pub const M0: Self = Self::of(Registers::M0, 1);
    pub const EXEC: Self = Self::of(Registers::EXEC, 2);
    pub const SCALARS: Self = Self::of(0, Registers::SCC);
    pub const VGPRS: Self = Self::of(Registers::FIRST_VGPR, 256);
    pub const VECTORS: Self = Self::of(Registers::FIRST_VGPR, 512);

    pub const fn of(first: u16, count: u16) -> Self {
        let (mut words, mut unit) = ([0; Registers::UNITS / 64], first as usize);
        while unit < (first + count) as usize && unit < Registers::UNITS {
            let left = (first + count) as usize - unit;
            words[unit / 64] |= low_bits(left as u32) << (unit % 64);
            unit += 64 - unit % 64;
        }
        Self(words)
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }

    #[inline]
    pub fn meets(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).fold(0, |any, (a, b)| any | a & b) != 0
    }

    pub fn count(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    pub fn units(&self) -> impl Iterator<Item = u16> {
        self.0.iter().enumerate().flat_map(|(index, &word)| lanes_of(word).map(move |bit| (64 * index + bit) as u16))
    }

    /// The number of its last register.
    pub fn last(&self) -> Option<u32> {
        self.0.iter().rposition(|&word| word != 0).map(|word| 64 * word as u32 + self.0[word].ilog2())
    }

    /// With both halves of each aligned pair that it touches.
    pub fn whole_pairs(self) -> Self {
        Self(self.0.map(|word| ((word | word >> 1) & 0x5555_5555_5555_5555) * 3))
    }
}

/// Implements an operator on sets by one on their words.
macro_rules! set_operator {
    ($operator:ident, $method:ident, |$a:ident, $b:ident| $word:expr) => {
        impl $operator for RegisterSet {
            type Output = Self;
            #[inline]
            fn $method(mut self, other: Self) -> Self {
                self.0.iter_mut().zip(other.0).for_each(|($a, $b)| *$a = $word);
                self
            }
        }
    };
}
set_operator!(BitOr, bitor, |a, b| *a | b);
set_operator!(BitAnd, bitand, |a, b| *a & b);
set_operator!(Sub, sub, |a, b| *a & !b);

impl BitOrAssign for RegisterSet {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

/// Names its first register.
impl fmt::Display for RegisterSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.units().next().unwrap_or_default() {
            unit @ Registers::FIRST_AGPR.. => write!(f, "a{}", unit - Registers::FIRST_AGPR),
            unit @ Registers::FIRST_VGPR.. => write!(f, "v{}", unit - Registers::FIRST_VGPR),
            unit @ ..Registers::VCC => write!(f, "s{unit}"),
            unit if unit & !1 == Registers::VCC => f.write_str("vcc"),
            unit if unit & !1 == Registers::EXEC => f.write_str("exec"),
            Registers::M0 => f.write_str("m0"),
            _ => f.write_str("a special register"),
        }
    }
}

/// A half of a VGPR.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Half {
    Low,
    High,
}

impl Half {
    /// The half that a load or a store of 8 or 16 bits keeps to. On CDNA such a load may clear the other.
    fn accessed_by(site: &Site) -> Option<Self> {
        let is_store = site.opcode.is(Flags::STORE);
        let data = site.slot(if is_store { Role::Vdata } else { Role::Vdst })?;
        let is_narrow = site.name.contains("d16_hi")
            || (site.name.contains("d16") && site.opcode.is(Flags::READS_DST))
            || (is_store && ["_b8", "_b16", "d16_format_x"].iter().any(|end| site.name.ends_with(end)));
        let half = if site.name.contains("d16_hi") { Self::High } else { Self::Low };
        (is_narrow && data.dwords == 1 && !site.chip.is_cdna()).then_some(half)
    }
}

/// One instruction, or one dual-issue pair, as the rules see it.
#[derive(Clone)]
pub struct Facts {
    pub address: u64,
    pub opcode: Opcode,
    pub unit: Unit,
    pub modifiers: Modifiers,
    /// EXEC is here only if an operand names it, and SCC never.
    pub reads: RegisterSet,
    pub writes: RegisterSet,
    /// Those two together.
    pub touched: RegisterSet,
    /// The registers that are read as a lane mask.
    pub masks: RegisterSet,
    pub is_transcendental: bool,
    /// It is a memory instruction that goes past the nearest cache.
    pub is_coherent: bool,
    /// It may end a release or an acquire, or it frees the VGPRs.
    pub orders_memory: bool,
    /// It is a memory instruction whose data is this half of a register.
    pub half: Option<Half>,
    pub matrix: Option<Shape>,
    pub slots: Vec<Slot>,
}

/// Two instructions at one address are the same instruction.
impl PartialEq for Facts {
    fn eq(&self, other: &Self) -> bool {
        self.address == other.address
    }
}

impl Eq for Facts {}

impl Hash for Facts {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.address.hash(hasher);
    }
}

fn registers(slot: &Slot) -> RegisterSet {
    let unit = slot.operand.unit().filter(|&unit| unit != Registers::SCC);
    unit.map_or_else(RegisterSet::default, |first| RegisterSet::of(first, slot.dwords))
}

impl Facts {
    pub fn of(site: &Site) -> Self {
        let Site { address, opcode, modifiers, .. } = *site;
        let unit = opcode.unit();
        let is_transcendental = unit == Unit::Valu
            && site.name.split('_').any(|word| ["rcp", "rsq", "sqrt", "exp", "log", "sin", "cos"].contains(&word))
            && !site.name.contains("frexp");
        let matrix = opcode.is(Flags::MATRIX).then(|| Shape::of(site)).flatten();
        let (slots, [reads, writes, touched, masks]) = (site.slots.clone(), Default::default());
        let (is_vmem, is_coherent) = (matches!(unit, Unit::Vmem | Unit::Flat), site.is_coherent());
        let invalidates = ["buffer_inv", "buffer_gl", "buffer_wbinv", "global_inv"];
        let orders_memory = (is_vmem && opcode.is(Flags::STORE) && (is_coherent || opcode.is(Flags::ATOMIC)))
            || invalidates.iter().any(|name| site.name.starts_with(name))
            || (opcode == Opcode::S_SENDMSG && modifiers.simm16() == DEALLOC_VGPRS && site.chip >= Chip::Rdna3);
        let mut facts = Self {
            address,
            opcode,
            unit,
            modifiers,
            reads,
            writes,
            touched,
            masks,
            is_transcendental,
            is_coherent,
            orders_memory,
            half: Half::accessed_by(site),
            matrix,
            slots,
        };
        [site].into_iter().chain(site.partner.as_deref()).for_each(|site| facts.add_registers(site));
        Self { touched: facts.reads | facts.writes, ..facts }
    }

    fn add_registers(&mut self, site: &Site) {
        let (opcode, is_alu) = (site.opcode, matches!(self.unit, Unit::Salu | Unit::Valu));
        let mask_of = |first| RegisterSet::of(first, site.gpu.wave_size() as u16 / 32);
        let reads_result = is_alu && opcode.is(Flags::READS_DST | Flags::SWAPS) || site.modifiers.is_dpp();
        for (index, slot) in site.slots.iter().enumerate() {
            if slot.is_def || opcode.is(Flags::SWAPS) {
                self.writes |= registers(slot);
            }
            if !slot.is_def || opcode.is(Flags::SWAPS) || (index == 0 && reads_result && slot.ty != OperandType::Mask) {
                self.reads |= registers(slot);
            }
            if !slot.is_def && slot.ty == OperandType::Mask {
                self.masks |= registers(slot);
            }
        }
        if opcode.is(Flags::READS_VCC) {
            self.reads |= mask_of(Registers::VCC);
            self.masks |= mask_of(Registers::VCC);
        }
        if opcode.is(Flags::READS_M0) || self.loads_into_lds() {
            self.reads |= RegisterSet::M0;
        }
        if opcode.is(Flags::WRITES_M0) {
            self.writes |= RegisterSet::M0;
        }
        if opcode.is(Flags::WRITES_EXEC) {
            self.writes |= mask_of(Registers::EXEC);
        }
    }

    /// The registers of the operand with this role; none if it has no such operand, or a constant there.
    pub fn operand(&self, role: Role) -> RegisterSet {
        self.slots.iter().find(|slot| slot.role == role).map(registers).unwrap_or_default()
    }

    /// Whether `then` reads what this writes, where 16-bit operands name halves of VGPRs.
    pub fn feeds(&self, then: &Self) -> bool {
        let half = |facts: &Self, slot: &Slot| match slot.ty.bits() {
            16 if facts.is(&["v_fma_mix"]) => slot.is_def.then(|| facts.is(&["v_fma_mixhi"])),
            16 => Some(facts.modifiers.op_sel() & slot.bit != 0),
            _ => None,
        };
        let written = self.slots.first().and_then(|slot| half(self, slot));
        let is_read = |slot: &&Slot| !slot.is_def || then.opcode.is(Flags::READS_DST);
        let mut reads = then.slots.iter().filter(is_read).filter(|slot| registers(slot).meets(&self.writes)).peekable();
        let in_other_half = |slot| half(then, slot).zip(written).is_some_and(|(read, written)| read != written);
        self.writes.meets(&then.reads) && (reads.peek().is_none() || !reads.all(in_other_half))
    }

    /// Whether its mnemonic begins with any of these.
    pub fn is(&self, prefixes: &[&str]) -> bool {
        prefixes.iter().any(|prefix| self.opcode.name().starts_with(prefix))
    }

    pub fn is_valu(&self) -> bool {
        self.unit == Unit::Valu
    }

    pub fn is_salu(&self) -> bool {
        self.unit == Unit::Salu
    }

    /// Global, flat, scratch and buffer instructions.
    pub fn is_vmem(&self) -> bool {
        matches!(self.unit, Unit::Vmem | Unit::Flat)
    }

    pub fn is_vmem_or_lds(&self) -> bool {
        self.is_vmem() || self.unit == Unit::Lds
    }

    pub fn loads_into_lds(&self) -> bool {
        self.is_vmem() && (self.opcode.is(Flags::LDS_DMA) || self.modifiers.lds())
    }

    /// The time that it fills, as hazards count it.
    pub fn wait_states(&self) -> u8 {
        if self.opcode == Opcode::S_NOP { 1 + (self.modifiers.simm16() & 15) as u8 } else { 1 }
    }
}
