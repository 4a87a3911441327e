//! Atomic loads, stores and fences, and the LSE instructions.

use planish_aarch64_isa::Opcode::*;
use planish_aarch64_isa::{Barrier, Cond, Extend, ExtendKind, Modifiers, Size};
use planish_ir::{AtomicOp, Node, Op, Ordering, Scope, Type, Value};
use planish_machine::Operand;

use super::Selector;
use crate::expand::order_of;
use crate::features::Features;
use crate::mir::{GPR, ORDERS_ALL_MEMORY};
use crate::types::{size_of, width_of};

fn atomic_size(ty: Type) -> Size {
    match ty {
        Type::I8 => Size::B,
        Type::I16 => Size::H,
        _ => size_of(ty),
    }
}

impl Selector<'_> {
    pub(super) fn select_atomic(&mut self, inst: Value) -> Operand {
        let node = &self.func[inst];
        let (ordering, order) = (node.access().ordering(), order_of(node.access()));
        let ty = self.func.args(inst).get(1).map_or(node.ty, |&value| self.ty(value));
        let ordered = atomic_size(ty).with(order);
        let result = match node.op {
            Op::Fence => {
                match ordering {
                    // No pass moves an access across a block's end or another access that is not plain.
                    _ if node.access().scope() == Scope::SingleThread => self.emit(NOP, Size::X, &[], &[]),
                    Ordering::Acquire => self.emit(DMB, Size::X.with(Barrier::ISHLD), &[], &[]),
                    _ => self.emit(DMB, Size::X.with(Barrier::ISH), &[], &[]),
                }
                Operand::ABSENT
            }
            Op::Load if order.acquire => {
                let may_pass_stores = ordering == Ordering::Acquire && self.features.contains(Features::RCPC);
                let result = self.int_of(if may_pass_stores { LDAPR } else { LDAR }, atomic_size(ty), [node.arg(0)]);
                self.bounded(result, width_of(ty))
            }
            Op::Load => {
                let address = self.address(node.arg(0), width_of(ty) / 8);
                self.load(ty, address)
            }
            Op::Store => {
                let value = self.reg_or_zero(node.arg(1));
                if order.release {
                    let pointer = self.reg(node.arg(0));
                    self.emit(STLR, atomic_size(ty), &[], &[value, pointer]);
                } else {
                    let address = self.address(node.arg(0), width_of(ty) / 8);
                    self.store(ty, value, address);
                }
                Operand::ABSENT
            }
            Op::AtomicRmw(op) => self.update(node, op, ordered),
            _ => return self.compare_and_swap(inst, ty, ordered),
        };
        self.touches(ORDERS_ALL_MEMORY);
        result
    }

    fn update(&mut self, node: &Node, op: AtomicOp, modifiers: Modifiers) -> Operand {
        let (x, size) = (self.reg_or_zero(node.arg(1)), size_of(node.ty));
        let (opcode, x) = match op {
            AtomicOp::Add => (LDADD, x),
            AtomicOp::Sub => (LDADD, self.int(NEG, size, &[x])),
            AtomicOp::And => (LDCLR, self.int(MVN, size, &[x])),
            AtomicOp::Or => (LDSET, x),
            AtomicOp::Xor => (LDEOR, x),
            AtomicOp::Max => (LDSMAX, x),
            AtomicOp::Min => (LDSMIN, x),
            AtomicOp::UMax => (LDUMAX, x),
            AtomicOp::UMin => (LDUMIN, x),
            _ => (SWP, x),
        };
        let pointer = self.reg(node.arg(0));
        let old = self.int(opcode, modifiers, &[x, pointer]);
        self.bounded(old, width_of(node.ty))
    }

    fn compare_and_swap(&mut self, inst: Value, ty: Type, modifiers: Modifiers) -> Operand {
        let node = &self.func[inst];
        let (expected, uses) = (self.reg(node.arg(1)), [self.reg_or_zero(node.arg(2)), self.reg(node.arg(0))]);
        let old = self.op_into(CAS, modifiers, expected, &uses);
        self.touches(ORDERS_ALL_MEMORY);
        self.bounded(old, width_of(ty));
        let mut is_done = Operand::undefined(GPR);
        if self.state(inst).is_member_read(1) {
            match ExtendKind::new(width_of(ty), false).filter(|kind| kind.width() < 32) {
                Some(kind) => self.emit(CMP_EXT, Size::W.with(Extend::from(kind)), &[], &[old, expected]),
                None => self.emit(CMP, size_of(ty), &[], &[old, expected]),
            }
            is_done = self.int(CSET, Size::W.with(Cond::Eq), &[]);
        }
        self.define_members(inst, &[old, is_done]);
        Operand::ABSENT
    }
}
