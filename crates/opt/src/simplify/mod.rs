//! The algebraic rules of the rewriting walk.
//!
//! A rule returns what stands for an instruction, or `None`; it may also put the instruction in a canonical form, in
//! place. One that brings in an operation first asks whether the target keeps it.

mod access;
mod address;
mod cast;
mod compare;
mod float;
mod idioms;
mod integer;
mod lanes;
mod narrow;
mod pointer;
mod poison;
mod reassociate;
pub mod table;
mod vector;

use planish_ir::{Intrinsic, Node, Op, Type, Value};

use crate::Builder;
use crate::analysis::known::Fact;
use crate::kind::is_pure;

/// How many inserts a search for a member looks through.
const LONGEST_CHAIN: usize = 256;

impl Builder<'_> {
    pub(crate) fn simplify(&mut self, inst: Value) -> Option<Value> {
        use Op::*;
        match self.func[inst].op {
            Add | Sub | Mul | UMulHigh | SMulHigh | UDiv | SDiv | URem | SRem | Shl | LShr | AShr | And | Or | Xor => {
                self.simplify_integer(inst)
            }
            FAdd | FSub => self.contract_lanes(inst).or_else(|| self.simplify_float(inst)),
            FNeg | FMul | FDiv => self.simplify_float(inst),
            ICmp(_) => self.simplify_icmp(inst),
            FCmp(_) => self.simplify_fcmp(inst),
            Select => self.simplify_select(inst),
            Freeze => self.simplify_freeze(inst),
            Phi => self.simplify_phi(inst),
            Trunc | ZExt | SExt => self.simplify_resize(inst),
            FpTrunc | FpExt | FpToUi | FpToSi | UiToFp | SiToFp => self.simplify_conversion(inst),
            PtrToInt | IntToPtr => self.simplify_pointer_cast(inst),
            AddrSpaceCast => self.simplify_space_cast(inst),
            Bitcast => self.simplify_bitcast(inst),
            PtrAdd => self.simplify_address(inst),
            BuildVector => self.simplify_build(inst),
            ExtractElement => self.simplify_extract(inst),
            InsertElement => self.simplify_insert(inst),
            Shuffle => self.simplify_shuffle(inst),
            ExtractValue => self.simplify_member(inst),
            Load | Store | AtomicRmw(_) | CmpXchg => self.simplify_access(inst),
            Intrinsic(intrinsic) => self.simplify_intrinsic(inst, intrinsic),
            Branch => self.simplify_branch(inst),
            _ => None,
        }
    }

    /// The rules that need the known bits of the result.
    pub(crate) fn simplify_by_fact(&mut self, inst: Value, fact: Fact, width: u32) -> Option<Value> {
        let node = self.func[inst];
        if !node.ty.is_int() || !(is_pure(&node) || node.op == Op::Phi) {
            return None;
        }
        if let Some(bits) = fact.bits.constant() {
            return Some(self.constant(node.ty, bits));
        }
        if width > self.register_bits
            && let Some(narrowed) = self.narrow_by_fact(inst, fact, width)
        {
            return Some(narrowed);
        }
        self.func[inst].flags = node.flags | self.proven_flags(&node, width);
        None
    }

    /// The bits of a scalar constant.
    #[inline]
    fn bits(&self, value: Value) -> Option<u64> {
        self.func[value].bits()
    }

    #[inline]
    fn is_undefined(&self, value: Value) -> bool {
        self.func[value].op.is_undefined()
    }

    #[inline]
    fn are_disjoint(&self, x: Value, y: Value) -> bool {
        self.known_bits(x).max() & self.known_bits(y).max() == 0
    }

    /// The variable and the constant of `x op constant`.
    #[inline]
    fn as_constant_op(&self, value: Value, op: Op) -> Option<(Value, u64)> {
        let node = &self.func[value];
        if node.op == op { Some((node.arg(0), self.bits(node.arg(1))?)) } else { None }
    }

    /// The argument of a unary operation.
    #[inline]
    fn as_unary(&self, value: Value, op: Op) -> Option<Value> {
        let node = &self.func[value];
        (node.op == op).then(|| node.arg(0))
    }

    /// The condition that `value` negates.
    fn as_not(&self, value: Value) -> Option<Value> {
        self.as_constant_op(value, Op::Xor).filter(|&(_, bits)| bits == 1 && self.ty(value) == Type::I1).map(|(x, _)| x)
    }

    /// Moves a constant first argument to the second place. Says whether it did.
    #[inline]
    fn move_constant_right(&mut self, inst: Value) -> bool {
        let is_constant = |index| self.func[self.func[inst].arg(index)].op.is_constant();
        let swaps = is_constant(0) && !is_constant(1);
        if swaps {
            self.func.args_mut(inst).swap(0, 1);
        }
        swaps
    }

    /// All zeros, in a type that has scalar constants.
    fn zero(&mut self, ty: Type) -> Option<Value> {
        (1..=64).contains(&self.module.layout.bits(ty.element())).then(|| self.constant(ty, 0))
    }

    /// A member of a constant, or of a chain of inserts.
    fn simplify_member(&mut self, inst: Value) -> Option<Value> {
        let node = self.func[inst];
        let mut aggregate = Some(node.arg(0)).filter(|&whole| self.ty(whole).is_compound())?;
        for _ in 0..LONGEST_CHAIN {
            if self.func[aggregate].op != Op::InsertValue {
                break;
            }
            if self.func[aggregate].data == node.data {
                return Some(self.func[aggregate].arg(1));
            }
            aggregate = self.func[aggregate].arg(0);
        }
        self.func.args_mut(inst)[0] = aggregate;
        match self.func[aggregate].op {
            Op::Aggregate => Some(self.func.args(aggregate)[node.data as usize]),
            Op::Undef | Op::Poison => Some(self.open_like(aggregate, node.ty)),
            Op::Zero if node.ty.is_compound() => Some(self.func.intern(Node::new(Op::Zero, node.ty), &[])),
            Op::Zero => self.zero(node.ty),
            _ => None,
        }
    }

    fn simplify_branch(&mut self, inst: Value) -> Option<Value> {
        self.func.args_mut(inst)[0] = self.as_not(self.func[inst].arg(0))?;
        self.swap_successors();
        None
    }

    fn simplify_intrinsic(&mut self, inst: Value, intrinsic: Intrinsic) -> Option<Value> {
        use Intrinsic::*;
        let ty = self.ty(inst);
        match intrinsic {
            // Promotion and the colouring of the stack read them.
            LifetimeStart | LifetimeEnd if !self.is_lowering() => None,
            Assume if !self.is_lowering() => {
                self.assume(self.func[inst].arg(0), true);
                Some(self.poison(ty))
            }
            Assume | LifetimeStart | LifetimeEnd | InvariantStart | InvariantEnd | VarAnnotation | Sideeffect => {
                Some(self.poison(ty))
            }
            Expect
            | ExpectWithProbability
            | SsaCopy
            | Annotation
            | PtrAnnotation
            | LaunderInvariantGroup
            | StripInvariantGroup => Some(self.func.args(inst)[0]),
            Smin | Smax | Umin | Umax => self.simplify_extremum(inst, intrinsic),
            Abs | Bswap | Bitreverse | Ctlz | Cttz | Ctpop | Fshl | Fshr => {
                self.simplify_bit_intrinsic(inst, intrinsic)
            }
            UaddSat | UsubSat | SaddSat | SsubSat => self.simplify_saturation(inst),
            Fabs | Copysign | Canonicalize | Floor | Ceil | Trunc | Round | Rint | Nearbyint | Roundeven | Sqrt
            | Minnum | Minimum | Minimumnum | Maxnum | Maximum | Maximumnum | Fma | Fmuladd | Ldexp | Exp2 => {
                self.simplify_float_intrinsic(inst, intrinsic)
            }
            IsFpclass | AmdgcnClass => self.simplify_class_test(inst),
            AmdgcnRawPtrBufferLoad => self.simplify_buffer_offset(inst, 0),
            AmdgcnRawPtrBufferStore => self.simplify_buffer_offset(inst, 1),
            // Only lowering can say no, or that the size is not known.
            Objectsize => self.simplify_object_size(inst),
            IsConstant => self.bits(self.func[inst].arg(0)).map(|_| self.constant(ty, 1)),
            _ => self.simplify_lane_intrinsic(inst, intrinsic),
        }
    }
}
