//! What the passes may do with an instruction, and what it costs.

use planish_ir::{Function, IntrinsicClass, Layout, Node, Op, Type, Value};

/// Whether the result depends on the arguments alone, so that the instruction may be merged with its like or delayed.
#[inline]
pub(crate) fn is_pure(node: &Node) -> bool {
    node.effects().is_empty() && !matches!(node.op, Op::Phi | Op::Alloca)
}

/// Whether it may also run where the source would not have run it.
pub(crate) fn is_speculatable(node: &Node) -> bool {
    is_pure(node) && !matches!(node.op, Op::UDiv | Op::SDiv | Op::URem | Op::SRem)
}

/// Whether it may end or start lanes within a block.
pub(crate) fn changes_lanes(node: &Node) -> bool {
    use planish_ir::Intrinsic::*;
    matches!(node.op, Op::Intrinsic(AmdgcnKill | AmdgcnWqmDemote | AmdgcnInitExec | AmdgcnInitWholeWave))
}

/// Whether it usually takes no instruction: it only names bits anew, or its user absorbs it.
pub(crate) fn is_free(func: &Function, inst: Value) -> bool {
    use Op::*;
    let node = &func[inst];
    match node.op {
        Trunc | Bitcast | PtrToInt | IntToPtr | Freeze | FNeg | ExtractValue | BuildVector | Shuffle => true,
        Intrinsic(intrinsic) => intrinsic == planish_ir::Intrinsic::Fabs || func.args(inst).is_empty(),
        ExtractElement | PtrAdd => func[node.arg(1)].op.is_constant(),
        _ => false,
    }
}

/// About how many instructions it takes. A wide one counts as several.
pub(crate) fn cost(func: &Function, layout: &Layout, inst: Value) -> usize {
    match func[inst].op {
        Op::Phi | Op::Jump | Op::Alloca | Op::InsertValue => 0,
        Op::Intrinsic(intrinsic) if intrinsic.class() == IntrinsicClass::Hint => 0,
        Op::BuildVector => func.args(inst).len() / 2,
        Op::Call | Op::Invoke | Op::Switch => func.args(inst).len(),
        _ if is_free(func, inst) => 0,
        _ => layout.bits(func[inst].ty).div_ceil(64).max(1) as usize,
    }
}

/// An address as a base and a constant offset.
pub(crate) fn split_address(func: &Function, address: Value) -> (Value, i64) {
    let node = &func[address];
    match node.op {
        Op::PtrAdd if let Some(offset) = func[node.arg(1)].signed() => (node.arg(0), offset),
        _ => (address, 0),
    }
}

/// The type that a load or a store moves.
pub(crate) fn moved_type(func: &Function, inst: Value) -> Type {
    if func[inst].op == Op::Store { func[func[inst].arg(1)].ty } else { func[inst].ty }
}

/// How often a value is computed, at best.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    /// 0 for a constant, and otherwise one more than the loops in which it changes.
    pub depth: u8,
    pub varies_by_lane: bool,
}

impl Rank {
    pub const CONSTANT: Rank = Rank { depth: 0, varies_by_lane: false };

    pub fn join(self, other: Rank) -> Rank {
        Rank { depth: self.depth.max(other.depth), varies_by_lane: self.varies_by_lane || other.varies_by_lane }
    }
}
