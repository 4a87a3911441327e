//! An instruction as a selector would see it: signs belong to operands, and a sum has taken in its product.

use planish_ir::{Effects, Flags, Function, Intrinsic, Node, Op, Type, Value};
use smallvec::SmallVec;

use crate::Uses;
use crate::kind::{changes_lanes, is_pure};

pub(super) const FMA: Op = Op::Intrinsic(Intrinsic::Fma);

#[derive(Clone)]
pub(super) struct Form {
    pub op: Op,
    pub flags: Flags,
    pub operands: SmallVec<[Value; 4]>,
    /// A bit for each operand. The sign of a product is on its first factor.
    pub negated: u8,
    /// The product that was taken in.
    pub product: Option<Value>,
}

impl Form {
    pub fn of(func: &Function, uses: &Uses, inst: Value) -> Form {
        let (node, operands) = (&func[inst], SmallVec::from_slice(func.args(inst)));
        let mut form = Form { op: node.op, flags: node.flags, operands, negated: 0, product: None };
        (form.op, form.negated) = match node.op {
            Op::FAdd | Op::FMul | FMA => (node.op, 0),
            Op::FSub => (Op::FAdd, 0b10),
            Op::Intrinsic(Intrinsic::Fmuladd) => (FMA, 0),
            _ => return form,
        };
        form.strip_signs(func);
        if form.op == Op::FAdd && node.flags.contains(Flags::CONTRACT) {
            form.contract(func, uses, inst);
        }
        if form.op != Op::FAdd && form.is_negated(1) {
            form.negated ^= 0b11;
        }
        form
    }

    pub fn is_negated(&self, operand: usize) -> bool {
        operand < 3 && self.negated >> operand & 1 != 0
    }

    /// Whether the first two operands may change places.
    pub fn commutes(&self) -> bool {
        use Intrinsic::*;
        matches!(self.op, Op::FAdd | Op::FMul | FMA | Op::Add | Op::Mul | Op::And | Op::Or | Op::Xor)
            || matches!(self.op, Op::Intrinsic(Smin | Smax | Umin | Umax))
    }

    pub fn commuted(mut self) -> Form {
        self.operands.swap(0, 1);
        if self.op == Op::FAdd && self.is_negated(0) != self.is_negated(1) {
            self.negated ^= 0b11;
        }
        self
    }

    fn strip_signs(&mut self, func: &Function) {
        for (index, operand) in self.operands.iter_mut().enumerate() {
            if func[*operand].op == Op::FNeg {
                (*operand, self.negated) = (func[*operand].arg(0), self.negated ^ 1 << index);
            }
        }
    }

    /// Of two products it takes the one with fewer users, which is likelier to disappear.
    fn contract(&mut self, func: &Function, uses: &Uses, sum: Value) {
        let is_product = |&side: &usize| {
            let (value, node) = (self.operands[side], &func[self.operands[side]]);
            node.op == Op::FMul && node.flags.contains(Flags::CONTRACT) && uses.home(value) == uses.home(sum)
        };
        let Some(side) = (0..2).filter(is_product).min_by_key(|&side| uses.count(self.operands[side])) else { return };
        let (product, addend) = (self.operands[side], self.operands[1 - side]);
        self.negated = u8::from(self.is_negated(side)) | u8::from(self.is_negated(1 - side)) << 2;
        self.operands = SmallVec::from_slice(&[func[product].arg(0), func[product].arg(1), addend]);
        (self.op, self.flags, self.product) = (FMA, self.flags & func[product].flags, Some(product));
        self.strip_signs(func);
    }
}

pub(super) fn is_half(ty: Type) -> bool {
    matches!(ty, Type::F16 | Type::BF16 | Type::I16)
}

/// A vector of one lane counts too.
pub(super) fn is_word(ty: Type) -> bool {
    ty.lanes() == 1 && matches!(ty.element(), Type::F32 | Type::I32)
}

/// Whether values of the type are ever packed.
pub(super) fn is_lane(ty: Type) -> bool {
    ty == Type::F32 || is_half(ty)
}

/// Which instructions may be delayed within their block.
#[derive(Clone, Copy)]
pub(super) struct Delays {
    has_steady_lanes: bool,
}

impl Delays {
    pub fn of(func: &Function) -> Delays {
        // Inline assembly may write the mask.
        let may_change_lanes = |inst| changes_lanes(&func[inst]) || func[inst].op == Op::Call;
        Delays { has_steady_lanes: !func.insts().any(may_change_lanes) }
    }

    /// The steps of a scan or a reduction have exchanges between lanes in them, which need only the same lanes to run.
    #[inline]
    pub fn allow(self, node: &Node) -> bool {
        is_pure(node) || self.has_steady_lanes && is_word(node.ty) && node.effects() == Effects::CONVERGENT
    }
}

/// The value that owns the register, behind the operations that only name it anew.
pub(super) fn owner(func: &Function, mut value: Value) -> Value {
    const LONGEST_CHAIN: usize = 4;
    for _ in 0..LONGEST_CHAIN {
        let renames = matches!(func[value].op, Op::Bitcast | Op::Freeze | Op::ExtractElement | Op::BuildVector);
        if !renames || func[value].ty.lanes() != 1 || func[func.args(value)[0]].ty.lanes() != 1 {
            break;
        }
        value = func.args(value)[0];
    }
    value
}
