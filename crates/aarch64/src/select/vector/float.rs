//! Floating-point arithmetic, and conversions between lanes of one width.

use super::product::{FLOAT, Product, Sum};
use super::{Selector, arrangement, orders};
use crate::select::float::opcodes;
use planish_aarch64_isa::Opcode::*;
use planish_aarch64_isa::Size;
use planish_ir::Intrinsic::*;
use planish_ir::{Flags, Node, Op, Value};
use planish_machine::Operand;

pub fn select(s: &mut Selector, inst: Value) -> Option<Operand> {
    let (node, args) = (&s.func[inst], s.func.args(inst));
    if let Some((x, y, sum)) = as_product(s, node) {
        return Some(Product::new(FLOAT, node.ty, x, y).emit(s, sum));
    }
    let [scalar, vector] = match node.op {
        Op::Intrinsic(Fabs) if let Some(difference) = s.folded(args[0], Op::FSub) => {
            return Some(s.simd_of(FABD, arrangement(node.ty), &[difference.arg(0), difference.arg(1)]));
        }
        Op::FpToSi | Op::Intrinsic(FptosiSat) => [FCVTZS_V; 2],
        Op::FpToUi | Op::Intrinsic(FptouiSat) => [FCVTZU_V; 2],
        Op::SiToFp => [SCVTF_V; 2],
        Op::UiToFp => [UCVTF_V; 2],
        op => opcodes(op)?,
    };
    let size = arrangement(node.ty);
    Some(s.simd_of(if size == Size::D1 { scalar } else { vector }, size, args))
}

/// The factors of a product, or of a sum that may be fused with one.
fn as_product(s: &Selector, node: &Node) -> Option<(Value, Value, Sum)> {
    let fused = |value| {
        let product =
            s.folded(value, Op::FMul).filter(|product| (product.flags & node.flags).contains(Flags::CONTRACT))?;
        Some((product.arg(0), product.arg(1)))
    };
    let negated = |value| Some(&s.func[value]).filter(|node| node.op == Op::FNeg).map(|node| node.arg(0));
    match node.op {
        Op::FMul => Some((node.arg(0), node.arg(1), Sum::Alone)),
        Op::FAdd => orders(node).into_iter().find_map(|(sum, term)| fused(term).map(|(x, y)| (x, y, Sum::Added(sum)))),
        Op::FSub => fused(node.arg(1)).map(|(x, y)| (x, y, Sum::Subtracted(node.arg(0)))),
        Op::Intrinsic(Fma | Fmuladd) => {
            let subtracts =
                orders(node).into_iter().find_map(|(x, y)| Some((negated(x)?, y, Sum::Subtracted(node.arg(2)))));
            subtracts.or(Some((node.arg(0), node.arg(1), Sum::Added(node.arg(2)))))
        }
        _ => None,
    }
}
