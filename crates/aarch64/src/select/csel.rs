//! Conditional selects, and the integer intrinsics that are made of them.

use planish_aarch64_isa::Opcode::{self, *};
use planish_aarch64_isa::{Cond, Shift, ShiftKind, Size};
use planish_ir::{IntPredicate, Intrinsic, Node, Op, Type, Value};
use planish_machine::Operand;
use planish_opt::low_mask;

use super::Selector;
use crate::mir::{GPR, ZR};
use crate::types::{size_of, width_of};

impl Selector<'_> {
    pub(super) fn select_csel(&mut self, node: &Node) -> Operand {
        let cond = self.condition(node.arg(0));
        if node.ty.is_float() {
            // Moving more bits than a half has does no harm, and needs no feature.
            let size = if node.ty == Type::F64 { Size::D } else { Size::S };
            return self.float_of(FCSEL, size.with(cond), &[node.arg(1), node.arg(2)]);
        }
        self.choose(node.ty, cond, node.arg(1), node.arg(2))
    }

    /// The select that can make `value` on its own when the condition fails, and what it makes it from: `None` for zero.
    fn derivation(&self, value: Value, other: Value) -> Option<(Opcode, Option<Value>)> {
        let all = low_mask(width_of(self.ty(value)));
        match (self.func[value].bits(), self.func[other].bits()) {
            (Some(1), _) => Some((CSINC, None)),
            (Some(bits), _) if bits == all => Some((CSINV, None)),
            (Some(0), _) => None,
            (Some(bits), Some(base)) if bits == base.wrapping_add(1) & all => Some((CSINC, Some(other))),
            (Some(bits), Some(base)) if bits == !base & all => Some((CSINV, Some(other))),
            (Some(bits), Some(base)) if bits == base.wrapping_neg() & all => Some((CSNEG, Some(other))),
            _ if self.uses.count(value) > 1 => None,
            _ if let Some((source, 1)) = self.with_constant(value, Op::Add) => Some((CSINC, Some(source))),
            _ if let Some((source, 1)) = self.with_constant(value, Op::PtrAdd) => Some((CSINC, Some(source))),
            _ if let Some(source) = self.inverted(value) => Some((CSINV, Some(source))),
            _ => Some((CSNEG, Some(self.negated(value)?))),
        }
    }

    fn choose(&mut self, ty: Type, cond: Cond, yes: Value, no: Value) -> Operand {
        let (opcode, cond, whole, source) = match (self.derivation(no, yes), self.derivation(yes, no)) {
            (Some((opcode, source)), _) => (opcode, cond, yes, source),
            (_, Some((opcode, source))) => (opcode, !cond, no, source),
            _ => (CSEL, cond, yes, Some(no)),
        };
        let uses = [self.reg_or_zero(whole), source.map_or(ZR, |source| self.reg_or_zero(source))];
        let size = size_of(ty);
        match opcode {
            CSINC if uses == [ZR; 2] => self.cset(size, !cond),
            CSINV if uses == [ZR; 2] => self.int(CSETM, size.with(!cond), &[]),
            _ => self.int(opcode, size.with(cond), &uses),
        }
    }

    pub(super) fn select_min_max(&mut self, node: &Node, intrinsic: Intrinsic) -> Operand {
        let (size, x, y) = (size_of(node.ty), node.arg(0), node.arg(1));
        let (predicate, cond) = match intrinsic {
            Intrinsic::Smin => (IntPredicate::Slt, Cond::Lt),
            Intrinsic::Smax => (IntPredicate::Sgt, Cond::Gt),
            Intrinsic::Umin => (IntPredicate::Ult, Cond::Lo),
            _ => (IntPredicate::Ugt, Cond::Hi),
        };
        if width_of(node.ty) < 32 {
            let uses = [x, y].map(|value| self.promoted(value, predicate.is_signed()));
            self.emit(CMP, size, &[], &uses);
            return self.int(CSEL, size.with(cond), &uses);
        }
        if predicate.is_signed() && self.func[y].bits() == Some(0) {
            let sign = Shift::new(size, ShiftKind::Asr, size.bits() - 1).expect("it is less than the width");
            return self.int_of(if intrinsic == Intrinsic::Smin { AND } else { BIC }, size.with(sign), [x, x]);
        }
        let cond = self.compare(predicate, x, y);
        self.choose(node.ty, cond, x, y)
    }

    pub(super) fn select_abs(&mut self, node: &Node) -> Operand {
        let (size, x) = (size_of(node.ty), self.promoted(node.arg(0), true));
        self.emit(CMP_IMM, size, &[], &[x]);
        self.op(CSNEG, size.with(Cond::Pl), GPR, &[x, x])
    }
}
