//! Zero and sign extensions, and the removal of those that change nothing.
//!
//! An integer narrower than its register has junk above it, so each user that minds asks for an extension. What makes
//! the value is selected later, and often extends it anyway. So the rules record the active bits of their results, and
//! the walk that follows selection drops an extension whose source has no more of them than its result would.

use planish_aarch64_isa::Opcode::*;
use planish_aarch64_isa::{Bitfield, Size};
use planish_ir::{Op, Value};
use planish_machine::{Operand, OperandKind};

use super::Selector;
use super::prepass::Marks;
use crate::mir::{self, GPR, ZR};
use crate::types::width_of;

/// The walks over the phis after which their active bits are given up on.
const MOST_ROUNDS: usize = 6;

/// How many bits hold what a general register contains. Unlike the IR's known bits, this is true even of poison.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct ActiveBits {
    unsigned: u8,
    signed: u8,
}

impl ActiveBits {
    pub const WHOLE: Self = Self::new(64, false);
    const ZERO: Self = Self::new(0, false);

    pub const fn new(bits: u32, is_signed: bool) -> Self {
        let bits = bits as u8;
        match is_signed {
            true => Self { unsigned: 64, signed: bits },
            false => Self { unsigned: bits, signed: if bits < 64 { bits + 1 } else { 64 } },
        }
    }

    fn join(self, other: Self) -> Self {
        Self { unsigned: self.unsigned.max(other.unsigned), signed: self.signed.max(other.signed) }
    }

    fn meet(self, other: Self) -> Self {
        Self { unsigned: self.unsigned.min(other.unsigned), signed: self.signed.min(other.signed) }
    }
}

impl Selector<'_> {
    /// Records that a new register has zeros above so many bits.
    #[inline]
    pub(super) fn bounded(&mut self, register: Operand, bits: u32) -> Operand {
        self.set_active_bits(register, ActiveBits::new(bits, false))
    }

    #[inline]
    pub(super) fn set_active_bits(&mut self, register: Operand, active_bits: ActiveBits) -> Operand {
        let table = &mut self.tables.active_bits;
        if table.len() <= register.index() {
            table.resize(register.index() + 64, ActiveBits::WHOLE);
        }
        table[register.index()] = active_bits;
        register
    }

    /// An integer, extended as far as the instructions of its size read.
    pub(super) fn promoted(&mut self, value: Value, is_signed: bool) -> Operand {
        let node = &self.func[value];
        match node.signed() {
            _ if width_of(node.ty) >= 32 => self.reg(value),
            Some(number) if is_signed => self.constant(GPR, u64::from(number as u32)),
            _ => self.extended_to_64(value, is_signed),
        }
    }

    /// An integer, extended through all of its register.
    pub(super) fn extended_to_64(&mut self, value: Value, is_signed: bool) -> Operand {
        let (node, width) = (&self.func[value], width_of(self.ty(value)));
        match node.op {
            _ if width == 64 => return self.reg(value),
            Op::Const if is_signed => return self.constant(GPR, node.signed().unwrap_or(0) as u64),
            Op::Const => return self.reg(value),
            Op::Undef | Op::Poison => return self.constant(GPR, 0),
            Op::SExt if is_signed && self.is_absorbable(value) => return self.extended_to_64(node.arg(0), true),
            Op::Trunc if self.is_lossless(node.arg(0), width, is_signed) => {
                return self.extended_to_64(node.arg(0), is_signed);
            }
            _ => {}
        }
        self.state_mut(value).marks |= if is_signed { Marks::DEMANDED_SIGNED } else { Marks::DEMANDED_UNSIGNED };
        let source = self.reg(value);
        self.extend(source, width, is_signed)
    }

    /// Whether extending the low bits of a value gives it back.
    fn is_lossless(&self, value: Value, bits: u32, is_signed: bool) -> bool {
        match is_signed {
            true => self.known.sign_bits(value) > width_of(self.ty(value)) - bits,
            false => self.known.known_bits(value).active_bits() <= bits,
        }
    }

    /// Extends the low bits of a register through the whole of it, unless that turns out to be done already.
    pub(super) fn extend(&mut self, source: Operand, bits: u32, is_signed: bool) -> Operand {
        let result = match (bits, is_signed) {
            (8 | 16 | 32, true) => self.int([SXTB, SXTH, SXTW][bits as usize / 16], Size::X, &[source]),
            (8 | 16 | 32, false) => self.int([UXTB, UXTH, MOV][bits as usize / 16], Size::W, &[source]),
            _ => self.extract(Size::X, source, 0, bits, is_signed),
        };
        self.tables.extensions.insert(result.vreg().expect("it is new"));
        self.set_active_bits(result, ActiveBits::new(bits, is_signed))
    }

    /// The field of `width` bits from bit `start`, extended.
    pub(super) fn extract(&mut self, size: Size, source: Operand, start: u32, width: u32, is_signed: bool) -> Operand {
        let field = Bitfield::extract(size, start, width).expect("the field lies within the register");
        let opcode = match (start + width == size.bits(), is_signed) {
            (true, true) => ASR_IMM,
            (true, false) => LSR_IMM,
            (false, true) => SBFX,
            (false, false) => UBFX,
        };
        let result = self.int(opcode, size.with(field), &[source]);
        if is_signed && size == Size::W {
            result
        } else {
            self.set_active_bits(result, ActiveBits::new(width, is_signed))
        }
    }

    /// The same, of an IR value.
    pub(super) fn extract_of(&mut self, size: Size, x: Value, start: u32, width: u32, is_signed: bool) -> Operand {
        let source = self.reg(x);
        self.extract(size, source, start, width, is_signed)
    }

    fn active_bits(&self, operand: Operand) -> ActiveBits {
        let operand = self.tables.constants.source(operand);
        match operand.kind() {
            OperandKind::Register => self.tables.active_bits.get(operand.index()).copied().unwrap_or(ActiveBits::WHOLE),
            OperandKind::Immediate => ActiveBits::new(u32::BITS - operand.payload.leading_zeros(), false),
            _ if operand == ZR => ActiveBits::ZERO,
            _ => ActiveBits::WHOLE,
        }
    }

    /// Starts each integer phi with no active bit, and widens it until it covers its arguments.
    pub(super) fn solve_phis(&mut self) {
        let mut inflows = std::mem::take(&mut self.tables.inflows);
        inflows.clear();
        for &block in self.flow.order {
            let [edge] = self.func.blocks[block].succs[..] else { continue };
            let [from, to] = [block, edge.block].map(|block| self.machine_block(block));
            for (index, &phi) in self.func.phis(edge.block).iter().enumerate() {
                if self.ty(phi).is_int() && !self.ty(phi).is_vector() {
                    let param = self.code.blocks[to].params[index];
                    inflows.push((param, self.resolve(self.code.blocks[from].args[index])));
                    self.set_active_bits(param, ActiveBits::ZERO);
                }
            }
        }
        let is_stable = (0..MOST_ROUNDS).any(|_| {
            inflows.iter().fold(true, |is_stable, &(param, arg)| {
                let (old, new) = (self.active_bits(param), self.active_bits(param).join(self.active_bits(arg)));
                self.set_active_bits(param, new);
                is_stable && old == new
            })
        });
        if !is_stable {
            inflows.iter().for_each(|&(param, _)| _ = self.set_active_bits(param, ActiveBits::WHOLE));
        }
        self.tables.inflows = inflows;
    }

    /// Whether the instruction is an extension that changes nothing. If so, its source takes the place of its result.
    #[inline]
    pub(super) fn drop_extension(&mut self, inst: &mir::Inst) -> bool {
        let result = self.code.defs(inst).first().and_then(|result| result.vreg());
        let Some(result) = result.filter(|&result| self.tables.extensions.contains(result)) else { return false };
        let (wanted, source) =
            (self.active_bits(Operand::register(GPR, result)), self.resolve(self.code.uses(inst)[0]));
        let is_done = wanted.join(self.active_bits(source)) == wanted;
        self.tables.replacements[result.as_u32() as usize] = if is_done { source } else { Operand::ABSENT };
        is_done
    }

    /// What the active bits of an instruction's uses say of its result.
    #[inline]
    pub(super) fn refine_active_bits(&mut self, inst: &mir::Inst) {
        let mir::Op::Machine(opcode) = inst.opcode else { return };
        if opcode == CSEL || matches!(opcode, AND | EOR | ORR) && inst.modifiers.fields == 0 {
            let [x, y] = [0, 1].map(|index| self.active_bits(self.code.uses(inst)[index]));
            let (result, both) = (self.code.defs(inst)[0], if opcode == AND { x.meet(y) } else { x.join(y) });
            self.set_active_bits(result, self.active_bits(result).meet(ActiveBits::new(both.unsigned.into(), false)));
        }
    }
}
