//! What the reader puts round a constrained float operation, as statements of inline assembly.
//!
//! Empty ones hide the operands, so nothing is folded or merged, and read the result, so the operation runs, and runs
//! in order with whatever sets the rounding mode or tests the exceptions.

use planish_ir::{Op, Type, Value};
use planish_opt::Builder;
use planish_opt::expand::Values;

use super::libcall::assembly;
use crate::abi::is_piece;
use crate::mir::GPR;
use crate::types::bank_of;

/// The same value, of which nothing is known.
pub(super) fn pin(b: &mut Builder, x: Value) -> Value {
    let ty = b.ty(x);
    if is_piece(ty) || ty == Type::F128 {
        return assembly(b, "", if bank_of(ty) == GPR { "=r,0" } else { "=w,0" }, ty, &[x]);
    }
    let parts =
        if ty.is_vector() { (0..ty.lanes()).map(|lane| b.extract_element(x, lane)).collect() } else { b.parts(x) };
    let parts: Values = parts.into_iter().map(|part| pin(b, part)).collect();
    if ty.is_vector() { b.build_vector(&parts) } else { b.join(ty, &parts) }
}

pub(super) fn signal_if_unordered(b: &mut Builder, operands: &[Value]) -> Value {
    let ty = b.ty(operands[0]);
    // The runtime's routines for `fp128` signal by themselves.
    for lane in (0..ty.lanes()).filter(|_| ty.element() != Type::F128) {
        let doubles = [0, 1].map(|index| {
            let scalar = if ty.is_vector() { b.extract_element(operands[index], lane) } else { operands[index] };
            b.cast(Op::FpExt, scalar, Type::F64)
        });
        assembly(b, "fcmpe ${0:d}, ${1:d}", "w,w", Type::VOID, &doubles);
    }
    b.poison(Type::VOID)
}
