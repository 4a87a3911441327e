//! The bounds that `llvm.assume` gives a value for the whole function, as Triton's `tl.assume(stride > 0)` does.

use planish_ir::{Block, Function, IntPredicate, Intrinsic, Op, Value};

use super::low_mask;

/// Only the entry block is sure to run, and only up to the first thing that may not return.
pub(crate) fn note_bounds(func: &mut Function) {
    let is_assume = |inst: &Value| func[*inst].op == Op::Intrinsic(Intrinsic::Assume);
    let may_stop = |inst: &Value| func[*inst].effects().contains(planish_ir::Effects::OTHER) && !is_assume(inst);
    let sure = func.blocks[Block::ENTRY].insts.iter().copied().take_while(|inst| !may_stop(inst));
    let bounds: Vec<_> = sure.filter(is_assume).filter_map(|assume| bound(func, func[assume].arg(0))).collect();
    func.upper_bounds.extend(bounds);
}

fn bound(func: &Function, condition: Value) -> Option<(Value, u64)> {
    use IntPredicate::*;
    let (Op::ICmp(predicate), &[x, y]) = (func[condition].op, func.args(condition)) else { return None };
    let (signed, bits) = (func[y].signed()?, func[y].bits()?);
    let largest = match predicate {
        Sgt if signed >= -1 => low_mask(func[x].ty.element_bits() - 1),
        Sge if signed >= 0 => low_mask(func[x].ty.element_bits() - 1),
        Ult => bits.checked_sub(1)?,
        Ule => bits,
        _ => return None,
    };
    (!func[x].op.is_constant()).then_some((x, largest))
}
