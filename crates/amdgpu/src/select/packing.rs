//! Moving data about: casts that keep the bits, and building vectors and taking them apart.

use planish_amdgpu_isa::Opcode;
use planish_ir::{Function, Node, Op, Result, Type, Value};
use planish_machine::{Operand, OperandKind};

use super::Selector;
use super::emit::{Alu, MemoKey};
use super::source::Src;
use super::values::{Padding, Units};
use crate::mir::VGPR;

/// Where one byte of a unit is to come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Byte {
    Any,
    Constant(u8),
    Of(Operand, u32),
}

impl Byte {
    pub fn new(unit: Operand, byte: u32) -> Byte {
        match unit.kind() {
            OperandKind::Undefined => Byte::Any,
            OperandKind::Immediate => Byte::Constant((unit.payload >> (8 * byte)) as u8),
            _ => Byte::Of(unit, byte),
        }
    }
}

/// The selector of `v_perm_b32` that gives a zero byte.
const PERMUTE_ZERO: u8 = 12;

impl Selector<'_> {
    /// Operations whose result is in the registers of their argument.
    pub fn rename(&mut self, value: Value, node: &Node) -> Result<()> {
        let (whole, mut start) = (node.arg(0), 0);
        if node.op == Op::ExtractElement {
            let lane = self.constant(node.arg(1)).ok_or_else(|| self.refuse(node))?;
            start = lane.min(u64::from(self.func[whole].ty.lanes() - 1)) as u32 * self.byte_size(node.ty);
        }
        self.define_part(value, whole, start);
        Ok(())
    }

    pub fn member(&mut self, node: &Node) -> Units {
        let members = self.members(self.func[node.arg(0)].ty);
        let first: usize = members[..node.data as usize].iter().map(|&member| self.unit_count(member)).sum();
        match &self.units(node.arg(0))[first..first + self.unit_count(node.ty)] {
            &[kept, ..] if node.ty == Type::I1 && kept.is_register_of(VGPR) => self.restore_mask(kept).into(),
            member => member.into(),
        }
    }

    pub fn byte_size(&self, ty: Type) -> u32 {
        self.module.layout.bits(ty).div_ceil(8)
    }

    /// Defines a value as the bytes of another from `start` on. They do not straddle units unless they fill them.
    pub fn define_part(&mut self, value: Value, whole: Value, start: u32) {
        let size = self.byte_size(self.func[value].ty);
        if size > 4 {
            let units = self.units(whole);
            return self.define_units(value, &units[start as usize / 4..][..size.div_ceil(4) as usize]);
        }
        let (unit, byte) = self.byte_of(whole, start);
        let is_all = size == self.byte_size(self.func[whole].ty);
        let padding = if is_all { self.padding(whole) } else { Padding::Undefined };
        match unit.kind() {
            OperandKind::Immediate => {
                self.define(value, Src::imm((unit.payload >> (8 * byte)) & (u32::MAX >> (32 - 8 * size))))
            }
            OperandKind::Undefined => self.define_units(value, &[unit]),
            _ => self.define_narrow(value, unit, byte, padding),
        }
    }

    /// The units of a vector whose lanes come from other values.
    pub fn gather(&mut self, value: Value, node: &Node) -> Units {
        let size = self.byte_size(node.ty.element());
        let (mut units, mut bytes) = (Units::new(), [Byte::Any; 4]);
        for lane in 0..node.ty.lanes() {
            let source = self.lane_source(value, node, lane);
            for offset in (0..size).step_by(4) {
                let place = source.map(|(source, lane)| self.byte_of(source, lane * size + offset));
                let (unit, byte) = place.unwrap_or((Operand::undefined(VGPR), 0));
                if size >= 4 {
                    units.push(unit);
                    continue;
                }
                let at = lane * size % 4;
                (0..size).for_each(|index| bytes[(at + index) as usize] = Byte::new(unit, byte + index));
                if at + size == 4 || lane + 1 == node.ty.lanes() {
                    units.push(self.pack(std::mem::replace(&mut bytes, [Byte::Any; 4])));
                }
            }
        }
        units
    }

    /// The value, and the lane of it, that fills a lane.
    pub fn lane_source(&self, value: Value, node: &Node, lane: u32) -> Option<(Value, u32)> {
        let (source, lane) = match node.op {
            Op::Shuffle => {
                let (index, lanes) = (self.func.shuffle_mask(value)[lane as usize], self.func[node.arg(0)].ty.lanes());
                (index != Function::POISON_LANE).then(|| (node.arg((index / lanes) as usize), index % lanes))?
            }
            Op::InsertElement if self.constant(node.arg(2)) == Some(lane.into()) => (node.arg(1), 0),
            Op::InsertElement => (node.arg(0), lane),
            _ => (self.func.args(value)[lane as usize], 0),
        };
        match self.func[source].op {
            Op::Undef | Op::Poison => None,
            Op::Aggregate => Some((self.func.args(source)[lane as usize], 0)),
            _ => Some((source, lane)),
        }
    }

    /// One unit from four bytes, in as few instructions as their sources allow.
    pub fn pack(&mut self, bytes: [Byte; 4]) -> Operand {
        let constant = u32::from_le_bytes(bytes.map(|byte| if let Byte::Constant(bits) = byte { bits } else { 0 }));
        let mut sources = arrayvec::ArrayVec::<Operand, 4>::new();
        let mut selector = [None; 4];
        for (index, byte) in bytes.into_iter().enumerate() {
            let (unit, byte) = match byte {
                Byte::Any => continue,
                Byte::Constant(0) => {
                    selector[index] = Some(PERMUTE_ZERO);
                    continue;
                }
                Byte::Constant(_) => (Operand::immediate(constant), index as u32),
                Byte::Of(unit, byte) => (unit, byte),
            };
            if !sources.contains(&unit) {
                sources.push(unit);
            }
            selector[index] = sources.iter().position(|&source| source == unit).map(|at| 4 * at as u8 + byte as u8);
        }
        match sources[..] {
            [] if selector == [None; 4] => Operand::undefined(VGPR),
            [] => Operand::immediate(0),
            [only] if only.bits().is_some() => only,
            [only] => self.permute(only, only, selector),
            [low, high] => self.permute(low, high, selector),
            _ => {
                let low = self.pack([bytes[0], bytes[1], Byte::Any, Byte::Any]);
                let high = self.pack([bytes[2], bytes[3], Byte::Any, Byte::Any]);
                self.pack([Byte::new(low, 0), Byte::new(low, 1), Byte::new(high, 0), Byte::new(high, 1)])
            }
        }
    }

    /// Picks bytes 0 to 3 from `low` and 4 to 7 from `high`.
    fn permute(&mut self, low: Operand, high: Operand, selector: [Option<u8>; 4]) -> Operand {
        const Z: u8 = PERMUTE_ZERO;
        let is = |pattern: [u8; 4]| {
            selector.iter().zip(pattern).all(|(wanted, byte)| wanted.is_none_or(|wanted| wanted == byte))
        };
        if is([0, 1, 2, 3]) {
            return low;
        }
        let (low, high) = (Src::word(low), Src::word(high));
        let bits = u32::from_le_bytes(selector.map(|byte| byte.unwrap_or(Z)));
        let packed = self.memoized(MemoKey::Permute(Src::pair(low, high), bits), |s| {
            const SHIFTS: [([u8; 4], Alu, u32); 8] = [
                ([1, 2, 3, Z], Alu::LSHR, 8),
                ([2, 3, Z, Z], Alu::LSHR, 16),
                ([3, Z, Z, Z], Alu::LSHR, 24),
                ([Z, 0, 1, 2], Alu::SHL, 8),
                ([Z, Z, 0, 1], Alu::SHL, 16),
                ([Z, Z, Z, 0], Alu::SHL, 24),
                ([0, 1, Z, Z], Alu::AND, 0xffff),
                ([Z, Z, 2, 3], Alu::AND, 0xffff_0000),
            ];
            const SCALAR_PACKS: [([u8; 4], Opcode); 4] = [
                ([0, 1, 4, 5], Opcode::S_PACK_LL_B32_B16),
                ([0, 1, 6, 7], Opcode::S_PACK_LH_B32_B16),
                ([2, 3, 6, 7], Opcode::S_PACK_HH_B32_B16),
                ([2, 3, 4, 5], Opcode::S_PACK_HL_B32_B16),
            ];
            let is_pair = |pattern: [u8; 4]| is(pattern) || low == high && is(pattern.map(|byte| byte % 4));
            if let Some(&(_, op, operand)) = SHIFTS.iter().find(|&&(pattern, ..)| is(pattern)) {
                s.alu(op, low, Src::imm(operand))
            } else if !Src::pair(low, high).touches_vgpr()
                && let Some(&(_, opcode)) =
                    SCALAR_PACKS.iter().find(|&&(pattern, opcode)| is_pair(pattern) && s.gpu.supports(opcode))
            {
                s.salu(opcode, &[low, high])
            } else if is_pair([2, 3, 4, 5]) {
                s.valu(Opcode::V_ALIGNBIT_B32, &[high, low, Src::imm(16)])
            } else {
                s.valu(Opcode::V_PERM_B32, &[high, low, Src::imm(bits)])
            }
        });
        packed.low
    }

    /// A unit with the bytes below `byte` dropped and zeros shifted in.
    pub fn shift_down(&mut self, unit: Operand, byte: u32) -> Src {
        let shifted = |index: u32| if index + byte < 4 { Byte::new(unit, index + byte) } else { Byte::Constant(0) };
        Src::word(self.pack([0, 1, 2, 3].map(shifted)))
    }
}
