//! How an integer that no register is made for lies in words.

use planish_ir::Type;

/// Whether this is an integer of at most 64 bits that no register is made for.
pub(super) fn is_odd(ty: Type) -> bool {
    ty.is_int() && !ty.is_vector() && matches!(ty.element_bits(), 2..64) && !matches!(ty.element_bits(), 8 | 16 | 32)
}

/// The type of the words of a scalar integer or `fp128`, and their number.
pub(super) fn word_layout(ty: Type) -> (Type, u32) {
    match ty.element_bits() {
        bits @ 65.. => (Type::I64, bits.div_ceil(64)),
        _ if !is_odd(ty) => (ty, 1),
        ..32 => (Type::I32, 1),
        _ => (Type::I64, 1),
    }
}
