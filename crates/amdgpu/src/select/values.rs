//! Where each IR value is, and what a rule may see of its definition.

use cranelift_entity::EntityRef;
use planish_amdgpu_isa::Opcode;
use planish_ir::{Block, Function, Node, Op, Type, Value};
use planish_machine::{Operand, OperandKind};
use planish_opt::KnownBits;
use smallvec::{SmallVec, smallvec};

use super::Selector;
use super::source::Src;
use crate::flow::uniformity::Level;
use crate::mir::{self, VGPR};

pub type Units = SmallVec<[Operand; 8]>;

impl From<Src> for Units {
    #[inline]
    fn from(src: Src) -> Units {
        debug_assert!(src.mods.is_empty());
        src.units().collect()
    }
}

/// Zero in place of an undefined unit.
#[inline]
pub fn frozen(unit: Operand) -> Operand {
    if unit.kind() == OperandKind::Undefined { Operand::immediate(0) } else { unit }
}

/// What the rest of a narrow value's register holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Padding {
    Undefined,
    Zeros,
    Sign,
}

#[derive(Clone, Copy)]
struct Place {
    /// The value's run in `Values::units`.
    first: u32,
    count: u16,
    /// Where a value narrower than its one unit starts in it.
    byte: u8,
    padding: Padding,
}

#[derive(Default)]
pub struct Values {
    places: Vec<Place>,
    units: Vec<Operand>,
}

impl Values {
    pub fn clear(&mut self, func: &Function) {
        self.places.clear();
        self.places.resize(func.value_count(), Place { first: 0, count: 0, byte: 0, padding: Padding::Undefined });
        self.units.clear();
    }
}

/// Uses and definitions.
impl<'a> Selector<'a> {
    #[inline]
    fn place(&self, value: Value) -> &Place {
        &self.values.places[value.index()]
    }

    #[inline]
    pub fn uses(&self, value: Value) -> u32 {
        self.analyses.uses.count(value)
    }

    #[inline]
    pub fn only_user(&self, value: Value) -> Option<Value> {
        self.analyses.uses.only_user(value)
    }

    #[inline]
    pub fn is_local(&self, value: Value) -> bool {
        self.analyses.uses.home(value) == self.block
    }

    /// Whether the users still to come may be given other registers for the value.
    pub fn can_redefine(&self, value: Value) -> bool {
        self.is_local(value) && !self.escapes(value)
    }

    /// Whether it is used after a divergent loop that holds it. A run of VGPRs for those uses then follows its own.
    fn escapes(&self, value: Value) -> bool {
        self.is_after_divergent_loop(value, self.analyses.uses.last_block(value))
    }

    /// Whether the value comes out of a loop that lanes left in different iterations.
    #[inline]
    fn has_escaped(&self, value: Value) -> bool {
        self.is_after_divergent_loop(value, self.block) && self.escapes(value)
    }

    #[inline]
    fn is_after_divergent_loop(&self, value: Value, block: Block) -> bool {
        self.analyses.uniformity.divergent_latch(self.analyses.uses.home(value)).is_some_and(|last| block > last)
    }

    #[inline]
    pub fn level(&self, value: Value) -> Level {
        if self.has_escaped(value) { Level::Divergent } else { self.analyses.uniformity.level(value) }
    }

    #[inline]
    pub fn known(&self, value: Value) -> KnownBits {
        self.analyses.known.known_bits(value)
    }

    #[inline]
    pub fn constant(&self, value: Value) -> Option<u64> {
        self.func[value].bits()
    }

    /// The value's definition, if its arguments still stand for it here.
    #[inline]
    pub fn definition(&self, value: Value) -> Option<&'a Node> {
        (!self.has_escaped(value)).then(|| &self.func[value])
    }

    #[inline]
    pub fn defined_by(&self, value: Value, op: Op) -> Option<&'a Node> {
        self.definition(value).filter(|node| node.op == op)
    }

    /// The arguments of an operation that would disappear if its user did its work.
    #[inline]
    pub fn absorbable(&self, value: Value, op: Op) -> Option<(Value, Value)> {
        let node = &self.func[value];
        (node.op == op && self.uses(value) == 1 && self.is_local(value)).then(|| (node.arg(0), node.arg(1)))
    }
}

/// Recording results.
impl Selector<'_> {
    #[inline]
    pub fn define_units(&mut self, value: Value, units: &[Operand]) {
        let place = &mut self.values.places[value.index()];
        (place.first, place.count) = (self.values.units.len() as u32, units.len() as u16);
        self.values.units.extend_from_slice(units);
    }

    #[inline]
    pub fn define(&mut self, value: Value, src: Src) {
        debug_assert!(src.mods.is_empty());
        self.define_units(value, &[src.low, src.high][..1 + usize::from(src.is_pair())]);
    }

    /// Defines a value that is only part of a unit.
    pub fn define_narrow(&mut self, value: Value, unit: Operand, byte: u32, padding: Padding) {
        self.define_units(value, &[unit]);
        let place = &mut self.values.places[value.index()];
        (place.byte, place.padding) = (byte as u8, padding);
    }

    /// Gives each lane its own copy of a value that is used after a divergent loop, as the wave's copy moves on.
    #[inline]
    pub fn copy_out_of_loop(&mut self, value: Value) {
        let (Place { first, count, .. }, escapes) = (*self.place(value), self.escapes(value));
        if !escapes {
            return;
        }
        let own = Units::from_slice(&self.values.units[first as usize..][..count.into()]);
        let kept = self.keep_members(self.func[value].ty, &own, mir::mask_units(self.gpu));
        self.define_units(value, &own);
        self.values.units.extend(kept);
    }

    /// A value with nothing in SGPRs. A lane mask becomes a number in each lane, `repeats` times over.
    pub fn keep_members(&mut self, ty: Type, mut units: &[Operand], repeats: usize) -> Units {
        let mut kept = Units::new();
        for ty in self.members(ty) {
            let member = units.split_off(..self.unit_count(ty)).expect("a value has the units of its type");
            if ty == Type::I1 {
                let bit = match Src::from_units(member) {
                    mask if mask.touches_vgpr() || member[0].kind() == OperandKind::Undefined => mask,
                    mask => self.valu(Opcode::V_CNDMASK_B32, &[Src::ZERO, Src::imm(1), mask]),
                };
                kept.extend(std::iter::repeat_n(bit.low, repeats));
            } else {
                let in_vgpr = |&unit: &Operand| unit.vreg().map_or(unit, |_| self.src_in(VGPR, Src::word(unit)).low);
                kept.extend(member.iter().map(in_vgpr));
            }
        }
        kept
    }
}

/// Reading values.
impl Selector<'_> {
    pub fn unit_count(&self, ty: Type) -> usize {
        if ty == Type::I1 { mir::mask_units(self.gpu) } else { self.module.layout.bits(ty).div_ceil(32) as usize }
    }

    /// The members of a flat struct, each of which starts a unit; any other type is its own member.
    pub fn members(&self, ty: Type) -> SmallVec<[Type; 2]> {
        let member = |index| Some(self.module.types.member(ty, index, &self.module.layout)?.0);
        if ty.is_compound() { (0..).map_while(member).collect() } else { smallvec![ty] }
    }

    #[inline]
    fn stored_units(&self, value: Value) -> &[Operand] {
        let place = self.place(value);
        let first = place.first as usize + if self.has_escaped(value) { place.count.into() } else { 0 };
        &self.values.units[first..][..place.count.into()]
    }

    /// A lane mask that was kept as a number in each lane.
    pub fn restore_mask(&mut self, unit: Operand) -> Src {
        self.valu(Opcode::V_CMP_NE_U32, &[Src::ZERO, Src::word(unit)])
    }

    /// Any value, from the start of its first unit.
    pub fn units(&mut self, value: Value) -> Units {
        let (node, place) = (&self.func[value], self.place(value));
        if node.op.is_constant() {
            self.constant_units(value)
        } else if place.byte != 0 || node.ty == Type::I1 && self.escapes(value) {
            self.src(value).into()
        } else {
            Units::from_slice(self.stored_units(value))
        }
    }

    /// A value of at most 64 bits, as an operand.
    #[inline]
    pub fn src(&mut self, value: Value) -> Src {
        let (node, place) = (&self.func[value], self.place(value));
        let src = match node.bits() {
            Some(bits) if node.ty == Type::I1 => return self.mask_constant(bits != 0),
            Some(bits) if self.module.layout.bits(node.ty) <= 32 => return Src::imm(bits as u32),
            Some(bits) => return Src::imm64(bits),
            None if node.op.is_constant() => Src::from_units(&self.constant_units(value)),
            None if place.byte != 0 => {
                let (unit, byte) = self.byte_of(value, 0);
                return self.shift_down(unit, byte);
            }
            None if node.ty == Type::I1 && self.has_escaped(value) => {
                return self.restore_mask(self.stored_units(value)[0]);
            }
            None => Src::from_units(self.stored_units(value)),
        };
        Src { low: frozen(src.low), high: frozen(src.high), ..src }
    }

    /// The unit that holds a byte of a value, and the byte's place in it.
    #[inline]
    pub fn byte_of(&mut self, value: Value, byte: u32) -> (Operand, u32) {
        let byte = byte + u32::from(self.place(value).byte);
        let index = byte as usize / 4;
        let is_constant = self.func[value].op.is_constant();
        (if is_constant { self.constant_units(value)[index] } else { self.stored_units(value)[index] }, byte % 4)
    }

    pub fn padding(&self, value: Value) -> Padding {
        self.place(value).padding
    }

    pub fn mask_constant(&self, is_set: bool) -> Src {
        let bits = if is_set { u64::MAX } else { 0 };
        if self.gpu.is_wave64() { Src::imm64(bits) } else { Src::imm(bits as u32) }
    }

    fn constant_units(&mut self, value: Value) -> Units {
        let node = &self.func[value];
        let count = self.members(node.ty).iter().map(|&member| self.unit_count(member)).sum();
        match node.op {
            // A buffer resource is wider than the bits of a constant.
            Op::Const if count > 2 => {
                self.src(value).units().chain(std::iter::repeat(Operand::immediate(0))).take(count).collect()
            }
            Op::Const => self.src(value).into(),
            Op::Global => self.symbol_address(value).into(),
            Op::Aggregate if node.ty.is_vector() => self.gather(value, node),
            Op::Aggregate | Op::WideConst => self.func.args(value).iter().flat_map(|&arg| self.units(arg)).collect(),
            Op::Undef | Op::Poison => smallvec![Operand::undefined(VGPR); count],
            _ => smallvec![Operand::immediate(0); count],
        }
    }
}
