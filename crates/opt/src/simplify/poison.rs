//! Poison, undef and `freeze`.
//!
//! Until a target lowers the function, LLVM's rules hold: a rule may make a value less poisonous, never more. From then
//! on, logic stops poison as a machine does, so `and 0, poison` is 0. That reading is more defined than LLVM's, and flags
//! still mean what they did. It lets a `select` of booleans become logic, and an expansion pack a poison lane beside others.

use planish_ir::{Flags, Node, Op, Type, Value};

use crate::Builder;

/// How many operations deep a value is searched for poison.
const SEARCH_DEPTH: u32 = 3;

impl Builder<'_> {
    /// Whether the value is neither poison nor undef, in any run.
    pub(crate) fn is_well_defined(&self, value: Value) -> bool {
        self.is_well_defined_within(value, SEARCH_DEPTH)
    }

    fn is_well_defined_within(&self, value: Value, depth: u32) -> bool {
        use Op::*;
        let (node, args) = (&self.func[value], self.func.args(value));
        match node.op {
            Const | WideConst | Zero | Global | BlockAddress | Freeze => true,
            Add | Sub | Mul | And | Or | Xor | ICmp(_) | Select | Trunc | ZExt | SExt | Bitcast => {
                node.flags == Flags::empty()
                    && depth > 0
                    && args.iter().all(|&arg| self.is_well_defined_within(arg, depth - 1))
            }
            _ => false,
        }
    }

    /// Whether `value` may stand where `open` does, because that is poison or undef.
    pub(crate) fn may_stand_for(&self, value: Value, open: Value) -> bool {
        match self.func[open].op {
            Op::Poison => true,
            Op::Undef => self.is_lowering() || self.is_well_defined(value),
            _ => false,
        }
    }

    /// Undef or poison, whichever `open` is, in another type.
    pub(super) fn open_like(&mut self, open: Value, ty: Type) -> Value {
        self.func.intern(Node::new(self.func[open].op, ty), &[])
    }

    /// A freeze hides its argument's flags and facts, which hold only if that is not poison. Selectors read those too,
    /// so most stay to the end, where they take no instruction.
    pub(super) fn simplify_freeze(&mut self, inst: Value) -> Option<Value> {
        let (x, ty) = (self.func[inst].arg(0), self.ty(inst));
        match self.func[x].op {
            Op::Undef | Op::Poison => self.zero(ty),
            Op::Aggregate | Op::BuildVector if ty.is_vector() => {
                let mut lanes = self.lanes_of(x);
                for lane in &mut lanes {
                    *lane = self.emit(Node::new(Op::Freeze, ty.element()), &[*lane]);
                }
                Some(self.build_vector(&lanes))
            }
            _ => self.is_well_defined(x).then_some(x),
        }
    }
}
