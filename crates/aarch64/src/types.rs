//! How IR types lie in registers.

use planish_aarch64_isa::Size;
use planish_ir::{Kind, Type};
use planish_machine::Bank;

use crate::mir::{FPR, GPR};

#[inline]
pub fn bank_of(ty: Type) -> Bank {
    if ty.is_vector() || ty.is_float() { FPR } else { GPR }
}

/// The size of the instructions that compute a scalar.
#[inline]
pub fn size_of(ty: Type) -> Size {
    match ty {
        Type::I1 | Type::I8 | Type::I16 | Type::I32 => Size::W,
        Type::F16 | Type::BF16 => Size::H,
        Type::F32 => Size::S,
        Type::F64 => Size::D,
        _ => Size::X,
    }
}

/// The width of a scalar, or of a lane of a vector.
#[inline]
pub fn width_of(ty: Type) -> u32 {
    if ty.is_pointer() { 64 } else { ty.element_bits() }
}

#[inline]
pub fn total_bits(ty: Type) -> u32 {
    width_of(ty) * ty.lanes()
}

#[inline]
pub fn is_legal_scalar(ty: Type) -> bool {
    match ty.kind() {
        Kind::Int => matches!(ty.element_bits(), 1 | 8 | 16 | 32 | 64),
        kind => !matches!(kind, Kind::Fp128 | Kind::Compound),
    }
}
