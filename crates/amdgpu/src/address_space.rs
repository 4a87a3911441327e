//! LLVM's numbers for the address spaces of an AMD GPU.

pub const FLAT: u32 = 0;
pub const GLOBAL: u32 = 1;
pub const LOCAL: u32 = 3;
pub const CONSTANT: u32 = 4;
pub const PRIVATE: u32 = 5;
pub const CONSTANT_32: u32 = 6;
pub const BUFFER_FAT_POINTER: u32 = 7;
pub const BUFFER_RESOURCE: u32 = 8;
pub const BUFFER_STRIDED_POINTER: u32 = 9;

/// What the null generic pointer becomes in LDS and on the stack, where 0 is a valid address.
pub const SEGMENT_NULL: u32 = u32::MAX;

/// Whether its pointers are generic addresses as they are.
pub fn is_64_bit(space: u32) -> bool {
    matches!(space, FLAT | GLOBAL | CONSTANT)
}
