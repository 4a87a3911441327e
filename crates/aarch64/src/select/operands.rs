//! What an instruction may absorb of its operands. The matchers change nothing.

use planish_aarch64_isa::{Extend, ExtendKind, Modifiers, Opcode, Shift, ShiftKind};
use planish_ir::{Intrinsic, Node, Op, Type, Value};
use planish_machine::Operand;

use super::Selector;
use super::prepass::Marks;
use crate::types::{size_of, width_of};

/// How many casts are looked through.
const LONGEST_CAST_CHAIN: usize = 8;

/// The last operand of an arithmetic or logical instruction.
#[derive(Clone, Copy)]
pub(super) enum Operand2 {
    Plain(Value),
    Shifted(Value, ShiftKind, u32),
    Extended(Value, ExtendKind, u32),
}

impl Operand2 {
    pub fn is_plain(self) -> bool {
        matches!(self, Operand2::Plain(_))
    }
}

/// The forms of an instruction that takes a [`Operand2`].
#[derive(Clone, Copy)]
pub(super) struct Forms {
    pub shifted: Opcode,
    pub extended: Opcode,
}

pub(super) const ADD: Forms = Forms { shifted: Opcode::ADD, extended: Opcode::ADD_EXT };
pub(super) const SUB: Forms = Forms { shifted: Opcode::SUB, extended: Opcode::SUB_EXT };
pub(super) const CMP: Forms = Forms { shifted: Opcode::CMP, extended: Opcode::CMP_EXT };
pub(super) const CMN: Forms = Forms { shifted: Opcode::CMN, extended: Opcode::CMN_EXT };

impl<'a> Selector<'a> {
    /// The node of a value whose work its only user may take over: that user runs no more often.
    #[inline]
    pub(super) fn foldable(&self, value: Value) -> Option<&'a Node> {
        let node = &self.func[value];
        (self.uses.count(value) == 1 && self.is_no_colder(value) && node.effects().is_empty()).then_some(node)
    }

    /// The same, if it is this operation.
    #[inline]
    pub(super) fn folded(&self, value: Value, op: Op) -> Option<&'a Node> {
        if self.func[value].op == op { self.foldable(value) } else { None }
    }

    /// Whether the value is computed about as often as the block at hand runs, or more often.
    #[inline]
    pub(super) fn is_no_colder(&self, value: Value) -> bool {
        let home = self.uses.home(value);
        home == self.block || self.flow.frequency(self.block) < 1.5 * self.flow.frequency(home)
    }

    /// Whether an operation that is free as part of another should be folded. If it is computed anyway, folding it far
    /// away would only keep its operand alive.
    #[inline]
    pub(super) fn is_absorbable(&self, value: Value) -> bool {
        self.uses.count(value) == 1 || self.uses.home(value) == self.block
    }

    /// The variable and the constant of `x op constant`.
    #[inline]
    pub(super) fn with_constant(&self, value: Value, op: Op) -> Option<(Value, u64)> {
        let node = &self.func[value];
        if node.op == op { Some((node.arg(0), self.func[node.arg(1)].bits()?)) } else { None }
    }

    /// The same, if it should be absorbed.
    #[inline]
    pub(super) fn absorbed(&self, value: Value, op: Op) -> Option<(Value, u64)> {
        self.with_constant(value, op).filter(|_| self.is_absorbable(value))
    }

    /// The source of a shift by a constant, and the amount.
    #[inline]
    pub(super) fn absorbed_shift(&self, value: Value, op: Op) -> Option<(Value, u32)> {
        let (source, amount) = self.absorbed(value, op)?;
        (amount < width_of(self.ty(value)).into()).then_some((source, amount as u32))
    }

    /// `x`, of `not x`.
    #[inline]
    pub(super) fn inverted(&self, value: Value) -> Option<Value> {
        let (source, _) = self.absorbed(value, Op::Xor)?;
        (self.func[self.func[value].arg(1)].signed() == Some(-1)).then_some(source)
    }

    /// `x`, of `0 - x`.
    #[inline]
    pub(super) fn negated(&self, value: Value) -> Option<Value> {
        let node = &self.func[value];
        (node.op == Op::Sub && self.func[node.arg(0)].bits() == Some(0) && self.is_absorbable(value))
            .then(|| node.arg(1))
    }

    /// What a value is cast from, in the same register.
    pub(super) fn strip_casts(&self, mut value: Value) -> Value {
        for _ in 0..LONGEST_CAST_CHAIN {
            let (Op::PtrToInt | Op::IntToPtr | Op::Trunc | Op::Freeze | Op::AddrSpaceCast) = self.func[value].op else {
                break;
            };
            value = self.func[value].arg(0);
        }
        value
    }

    /// A value whose register has the same low `bits` as that of this one.
    pub(super) fn low_bits_of(&self, mut value: Value, bits: u32) -> Value {
        for _ in 0..LONGEST_CAST_CHAIN {
            let node = &self.func[value];
            let passes = match node.op {
                Op::ZExt | Op::SExt => width_of(self.ty(node.arg(0))) >= bits,
                Op::And => self.func[node.arg(1)].bits().is_some_and(|mask| mask.trailing_ones() >= bits),
                Op::Trunc => true,
                _ => false,
            };
            if !passes || !self.is_absorbable(value) {
                break;
            }
            value = node.arg(0);
        }
        value
    }

    /// The source of an extension that an operand can do, and its kind.
    #[inline]
    pub(super) fn extension(&self, value: Value) -> Option<(Value, ExtendKind)> {
        let node = &self.func[value];
        let (bits, is_signed) = match node.op {
            Op::ZExt | Op::SExt => (width_of(self.ty(node.arg(0))), node.op == Op::SExt),
            Op::And => {
                (self.func[node.arg(1)].bits().filter(|mask| mask & mask.wrapping_add(1) == 0)?.count_ones(), false)
            }
            Op::AShr => return self.extension_by_shifts(value),
            _ => return None,
        };
        let source = node.arg(0);
        // A load extends for nothing.
        let is_loaded = node.op != Op::And
            && self.func[source].op == Op::Load
            && (!is_signed
                || !self.state(source).marks.contains(Marks::DEMANDED_UNSIGNED) && self.uses.count(source) == 1);
        let fits = bits < 32 || node.ty == Type::I64;
        ExtendKind::new(bits, is_signed)
            .filter(|_| fits && !is_loaded && self.is_absorbable(value))
            .map(|kind| (source, kind))
    }

    fn extension_by_shifts(&self, value: Value) -> Option<(Value, ExtendKind)> {
        let (raised, right) = self.absorbed_shift(value, Op::AShr)?;
        let (source, _) = self.absorbed_shift(raised, Op::Shl).filter(|&(_, left)| left == right && left > 0)?;
        Some((source, ExtendKind::new(width_of(self.ty(value)) - right, true)?))
    }

    #[inline]
    fn shifted(&self, value: Value) -> Operand2 {
        let node = &self.func[value];
        let kind = match node.op {
            Op::Shl => ShiftKind::Lsl,
            Op::LShr if width_of(node.ty) >= 32 => ShiftKind::Lsr,
            Op::AShr if width_of(node.ty) >= 32 => ShiftKind::Asr,
            _ => return Operand2::Plain(value),
        };
        self.absorbed_shift(value, node.op)
            .map_or(Operand2::Plain(value), |(x, amount)| Operand2::Shifted(x, kind, amount))
    }

    /// As the last operand of a sum, a difference or a comparison.
    #[inline]
    pub(super) fn arithmetic_operand(&self, value: Value) -> Operand2 {
        if let Some((source, kind)) = self.extension(value) {
            return Operand2::Extended(source, kind, 0);
        }
        match self.shifted(value) {
            Operand2::Shifted(x, ShiftKind::Lsl, amount @ ..=4) if let Some((source, kind)) = self.extension(x) => {
                Operand2::Extended(source, kind, amount)
            }
            second => second,
        }
    }

    /// As the last operand of a logical instruction.
    pub(super) fn logical_operand(&self, value: Value) -> Operand2 {
        let node = &self.func[value];
        match node.op {
            Op::Intrinsic(funnel @ (Intrinsic::Fshl | Intrinsic::Fshr))
                if node.arg(0) == node.arg(1)
                    && self.is_absorbable(value)
                    && let Some(amount) = self.func[node.arg(2)].bits() =>
            {
                let amount = if funnel == Intrinsic::Fshl { amount.wrapping_neg() } else { amount };
                Operand2::Shifted(node.arg(0), ShiftKind::Ror, amount as u32 % width_of(node.ty))
            }
            _ => self.shifted(value),
        }
    }

    /// Of two operands that may change places, the one that stays whole, and the other.
    #[inline]
    pub(super) fn best_operand2(
        &self,
        [x, y]: [Value; 2],
        matcher: impl Fn(&Self, Value) -> Operand2,
    ) -> (Value, Operand2) {
        let second = matcher(self, y);
        if !second.is_plain() && self.uses.count(y) == 1 {
            return (x, second);
        }
        match matcher(self, x) {
            other if !other.is_plain() && (second.is_plain() || self.uses.count(x) == 1) => (y, other),
            _ => (x, second),
        }
    }

    /// Emits an instruction of two operands.
    #[inline]
    pub(super) fn binary(&mut self, forms: Forms, ty: Type, x: Value, second: Operand2) -> Operand {
        let (first, (opcode, modifiers, second)) = (self.reg(x), self.place_operand2(forms, ty, second));
        self.int(opcode, modifiers, &[first, second])
    }

    /// The same for one that only sets the flags.
    pub(super) fn test(&mut self, forms: Forms, ty: Type, x: Value, second: Operand2) {
        let (first, (opcode, modifiers, second)) = (self.reg(x), self.place_operand2(forms, ty, second));
        self.emit(opcode, modifiers, &[], &[first, second]);
    }

    /// The opcode, modifiers and register that put an operand in its place.
    #[inline]
    pub(super) fn place_operand2(&mut self, forms: Forms, ty: Type, second: Operand2) -> (Opcode, Modifiers, Operand) {
        let size = size_of(ty);
        match second {
            Operand2::Plain(value) => (forms.shifted, size.into(), self.reg(value)),
            Operand2::Shifted(value, kind, amount) => {
                let shift = Shift::new(size, kind, amount).expect("the matcher has checked the amount");
                (forms.shifted, size.with(shift), self.reg(value))
            }
            Operand2::Extended(value, kind, amount) => {
                let extend = Extend::new(kind, amount).expect("the matcher has checked the amount");
                (forms.extended, size.with(extend), self.reg(value))
            }
        }
    }
}
