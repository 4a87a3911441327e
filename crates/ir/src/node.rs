//! Values: every instruction, parameter and constant of a function is one [`Node`].

use cranelift_entity::entity_impl;

use crate::{Access, AliasTag, Effects, Intrinsic, Position, SymbolId, Type};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "%");

/// What a node computes. Arguments are LLVM's, in LLVM's order, except where a variant says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    // Leaves belong to no block. Constants are interned: equal constants are the same value.
    /// `data` is its index.
    Param,
    /// The bits of a scalar of at most 64 bits, zero-extended: an integer, a float or a pointer.
    /// The null pointer is 0 in every address space, as in LLVM.
    Const,
    /// A wider scalar. The arguments are `i64` constants, lowest first.
    WideConst,
    /// A vector, struct or array. The arguments are its members, all leaves.
    Aggregate,
    /// A struct, array or token that is all zeros. A vector of zeros is an `Aggregate`.
    Zero,
    Undef,
    Poison,
    /// The address of [`Node::symbol`].
    Global,
    /// The address of a block of this function; `data` is its index in `Function::address_taken`.
    BlockAddress,
    /// A callee; `data` is its index in `Function::asms`.
    InlineAsm,
    /// A metadata operand of an intrinsic; `data` is its index in `Function::strings`.
    Metadata,

    Add,
    Sub,
    Mul,
    /// The high half of the product. LLVM has no such instruction; expansion makes it.
    UMulHigh,
    SMulHigh,
    UDiv,
    SDiv,
    URem,
    SRem,
    Shl,
    LShr,
    AShr,
    And,
    Or,
    Xor,

    FNeg,
    FAdd,
    FSub,
    FMul,
    FDiv,
    FRem,

    ICmp(IntPredicate),
    FCmp(FloatPredicate),
    Select,
    Freeze,
    /// One argument for each predecessor of its block, in the same order.
    Phi,

    Trunc,
    ZExt,
    SExt,
    FpTrunc,
    FpExt,
    FpToUi,
    FpToSi,
    UiToFp,
    SiToFp,
    PtrToInt,
    IntToPtr,
    Bitcast,
    AddrSpaceCast,

    /// A pointer and a byte offset of its index type. For a vector of pointers, both are vectors.
    PtrAdd,

    /// A vector from one scalar for each lane. LLVM spells it as a chain of `insertelement`.
    BuildVector,
    ExtractElement,
    InsertElement,
    /// Two vectors; `Function::shuffle_mask` gives the lanes.
    Shuffle,
    /// One level deep: `data` is the member's index.
    ExtractValue,
    InsertValue,
    /// A value of a type that the target lacks, held as its arguments. It exists only while expansion runs.
    Parts,

    /// The argument is the size in bytes, an `i64`. The access gives the alignment and the kind of array.
    Alloca,
    Load,
    /// The address, then the value: unlike LLVM, so that every access has its address first.
    Store,
    AtomicRmw(AtomicOp),
    CmpXchg,
    Fence,
    VaArg,

    /// The callee, then the arguments; `data` is its index in `Function::calls`.
    Call,
    /// For `memcpy` and its kin, the access gives the alignment that all pointers share.
    Intrinsic(Intrinsic),
    /// The arguments are the clauses: a pointer to catch, or an array to filter. `data` is 1 for `cleanup`.
    LandingPad,

    // Terminators. Their targets are the block's successors.
    Jump,
    /// To the first successor if the condition holds.
    Branch,
    /// The value, then a constant for each successor but the first, which is the default.
    Switch,
    IndirectBranch,
    /// As `Call`. It returns to the first successor and unwinds to the second.
    Invoke,
    /// As `Call`, of inline assembly that may jump to the successors after the first.
    CallBranch,
    Resume,
    Return,
    Unreachable,
}

impl Op {
    #[inline]
    pub fn is_constant(self) -> bool {
        use Op::*;
        matches!(self, Const | WideConst | Aggregate | Zero | Undef | Poison | Global | BlockAddress)
    }

    /// Whether nodes of this kind stand outside all blocks.
    #[inline]
    pub fn is_leaf(self) -> bool {
        self.is_constant() || matches!(self, Op::Param | Op::InlineAsm | Op::Metadata)
    }

    #[inline]
    pub fn is_undefined(self) -> bool {
        matches!(self, Op::Undef | Op::Poison)
    }

    #[inline]
    pub fn is_terminator(self) -> bool {
        use Op::*;
        matches!(self, Jump | Branch | Switch | IndirectBranch | Invoke | CallBranch | Resume | Return | Unreachable)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntPredicate {
    Eq,
    Ne,
    Ult,
    Ule,
    Ugt,
    Uge,
    Slt,
    Sle,
    Sgt,
    Sge,
}

impl IntPredicate {
    /// The predicate that holds with the operands exchanged.
    pub fn swapped(self) -> Self {
        use IntPredicate::*;
        [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle][self as usize]
    }

    /// The predicate that holds exactly when this one does not.
    pub fn inverse(self) -> Self {
        use IntPredicate::*;
        [Ne, Eq, Uge, Ugt, Ule, Ult, Sge, Sgt, Sle, Slt][self as usize]
    }

    pub fn is_equality(self) -> bool {
        matches!(self, IntPredicate::Eq | IntPredicate::Ne)
    }

    pub fn is_signed(self) -> bool {
        self as u8 >= IntPredicate::Slt as u8
    }
}

/// The number of a predicate is the set of outcomes that it accepts: 1 equal, 2 greater, 4 less, 8 unordered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatPredicate {
    False,
    Oeq,
    Ogt,
    Oge,
    Olt,
    Ole,
    One,
    Ord,
    Uno,
    Ueq,
    Ugt,
    Uge,
    Ult,
    Ule,
    Une,
    True,
}

impl FloatPredicate {
    pub fn from_outcomes(outcomes: u8) -> Self {
        use FloatPredicate::*;
        [False, Oeq, Ogt, Oge, Olt, Ole, One, Ord, Uno, Ueq, Ugt, Uge, Ult, Ule, Une, True][usize::from(outcomes & 15)]
    }

    pub fn swapped(self) -> Self {
        let outcomes = self as u8;
        Self::from_outcomes(outcomes & 9 | (outcomes & 2) << 1 | (outcomes & 4) >> 1)
    }

    pub fn inverse(self) -> Self {
        Self::from_outcomes(!(self as u8))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    Xchg,
    Add,
    Sub,
    And,
    Nand,
    Or,
    Xor,
    Max,
    Min,
    UMax,
    UMin,
    FAdd,
    FSub,
    FMax,
    FMin,
    FMaximum,
    FMinimum,
    UIncWrap,
    UDecWrap,
    USubCond,
    USubSat,
}

bitflags::bitflags! {
    /// What may be assumed of an operation. Dropping any of them is always correct.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        const NUW = 1 << 0;
        /// On `PtrAdd`, `nusw`.
        const NSW = 1 << 1;
        const EXACT = 1 << 2;
        const DISJOINT = 1 << 3;
        const NON_NEGATIVE = 1 << 4;
        const SAME_SIGN = 1 << 5;
        const INBOUNDS = 1 << 6;
        const NO_NANS = 1 << 7;
        const NO_INFINITIES = 1 << 8;
        const NO_SIGNED_ZEROS = 1 << 9;
        const RECIPROCAL = 1 << 10;
        const CONTRACT = 1 << 11;
        const APPROXIMATE = 1 << 12;
        const REASSOCIATE = 1 << 13;
        /// `!fpmath` allows an error of 2.5 units in the last place or more.
        const RELAXED_PRECISION = 1 << 14;
    }
}

pub(crate) const INLINE_ARGS: usize = 3;
/// The arity of a node whose arguments are in the function's pool.
pub(crate) const POOLED: u8 = u8::MAX;

#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub op: Op,
    pub flags: Flags,
    pub(crate) arity: u8,
    pub ty: Type,
    /// Up to three arguments; or the start and length of a run in the pool; or the halves of a constant.
    pub(crate) slots: [Value; INLINE_ARGS],
    /// What the operation needs beside its arguments: see [`Op`].
    pub data: u32,
    pub position: Position,
}
const _: () = assert!(size_of::<Node>() == 32);

impl Node {
    /// A node with no arguments yet: see `Function::add`.
    #[inline]
    pub fn new(op: Op, ty: Type) -> Node {
        let slots = [Value(0); INLINE_ARGS];
        Node { op, flags: Flags::empty(), arity: 0, ty, slots, data: 0, position: Position::NONE }
    }

    #[inline]
    pub fn with_flags(self, flags: Flags) -> Node {
        Node { flags, ..self }
    }

    #[inline]
    pub fn with_data(self, data: u32) -> Node {
        Node { data, ..self }
    }

    #[inline]
    pub fn with_access(self, access: Access) -> Node {
        self.with_data(access.bits())
    }

    #[inline]
    pub fn at(self, position: Position) -> Node {
        Node { position, ..self }
    }

    /// An argument of a node that has at most three. `Function::args` serves all nodes.
    #[inline]
    pub fn arg(&self, index: usize) -> Value {
        debug_assert!(self.arity != POOLED && index < usize::from(self.arity));
        self.slots[index]
    }

    #[inline]
    pub(crate) fn constant(ty: Type, bits: u64) -> Node {
        Node { slots: [Value(bits as u32), Value((bits >> 32) as u32), Value(0)], ..Node::new(Op::Const, ty) }
    }

    /// The bits of an `Op::Const`.
    #[inline]
    pub fn bits(&self) -> Option<u64> {
        (self.op == Op::Const).then(|| u64::from(self.slots[0].0) | u64::from(self.slots[1].0) << 32)
    }

    /// The value of an integer `Op::Const`, sign-extended.
    #[inline]
    pub fn signed(&self) -> Option<i64> {
        let bits = self.bits().filter(|_| self.ty.is_int())?;
        let unused = 64 - self.ty.element_bits();
        Some((bits << unused) as i64 >> unused)
    }

    #[inline]
    pub fn access(&self) -> Access {
        Access::from_bits_retain(self.data)
    }

    /// A load or a store keeps it in the slot that it has no argument for. Only the stage *optimise* may rely on it.
    #[inline]
    pub fn alias_tag(&self) -> AliasTag {
        AliasTag::from_bits(if matches!(self.op, Op::Load | Op::Store) { self.slots[2].0 } else { 0 })
    }

    pub fn with_alias_tag(mut self, tag: AliasTag) -> Node {
        debug_assert!(matches!(self.op, Op::Load | Op::Store));
        self.slots[2] = Value(tag.to_bits());
        self
    }

    #[inline]
    pub fn symbol(&self) -> Option<SymbolId> {
        (self.op == Op::Global).then(|| SymbolId::from_u32(self.data))
    }

    /// What running the node may do beside giving its value. A call is taken to do anything.
    #[inline]
    pub fn effects(&self) -> Effects {
        match self.op {
            Op::Load if self.access().is_simple() => Effects::READS,
            Op::Store if self.access().is_simple() => Effects::WRITES,
            Op::Load | Op::Store | Op::AtomicRmw(_) | Op::CmpXchg | Op::Fence | Op::VaArg | Op::LandingPad => {
                Effects::READS | Effects::WRITES | Effects::OTHER
            }
            Op::Call | Op::Invoke | Op::CallBranch => Effects::all(),
            Op::Intrinsic(intrinsic) => match intrinsic.effects() {
                effects if effects.intersects(Effects::READS | Effects::WRITES) && !self.access().is_simple() => {
                    effects | Effects::READS | Effects::WRITES | Effects::OTHER
                }
                effects => effects,
            },
            op if op.is_terminator() => Effects::OTHER,
            _ => Effects::empty(),
        }
    }
}
