//! What the passes ask of a target.

use planish_ir::{Attributes, Function, Op, SymbolId, Type, Value};

use crate::analysis::{Facts, KnownBits};

/// What an access adds up by itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Addressing {
    /// Nothing that can be counted on.
    Whole,
    /// A pointer and a constant.
    Offset,
    /// The same, or else a uniform pointer, an unsigned word for each lane, and a constant.
    UniformBase,
}

/// In 32-bit registers: what a function can have without spilling, and what an `i1` takes of the scalar ones.
#[derive(Clone, Copy, Default)]
pub struct RegisterCounts {
    pub scalar: u32,
    pub vector: u32,
    pub for_condition: u32,
}

/// A target, set up for one function. Every default is safe.
pub trait Target {
    /// What is known of a parameter, a symbol's address, a stack object's address or an intrinsic of the target's own.
    /// `facts` covers the arguments.
    fn known_bits(&self, _func: &Function, _value: Value, _facts: &Facts) -> KnownBits {
        KnownBits::NONE
    }

    /// The offset from which on a buffer resource drops every access, if that is known.
    fn buffer_end(&self, _func: &Function, _resource: Value) -> Option<u32> {
        None
    }

    /// The widest integer whose arithmetic takes one instruction. Wider arithmetic is narrowed to it where it fits.
    fn register_bits(&self) -> u32 {
        64
    }

    /// Whether the lanes of a wave share one program counter. Branches are then dear, so small diamonds become selects.
    fn runs_in_lanes(&self) -> bool {
        true
    }

    /// Whether the body of a function with these attributes can be compiled as part of this one.
    fn can_inline(&self, _callee: &Attributes) -> bool {
        true
    }

    /// The same target for a function that this one calls. `None` if it cannot be compiled.
    fn for_callee(&self, _callee: SymbolId) -> Option<Box<dyn Target + '_>> {
        None
    }

    /// The size, in instructions, up to which a callee is inlined at an ordinary call.
    fn inline_threshold(&self) -> usize {
        1000
    }

    /// Whether nothing writes an address space while the program runs.
    fn is_read_only(&self, _space: u32) -> bool {
        false
    }

    /// The address space whose pointers reach all the others, if an access through one of those is cheaper.
    fn generic_space(&self) -> Option<u32> {
        None
    }

    /// Whether an address in this space names the same memory for all lanes of all groups.
    fn is_global(&self, _space: u32) -> bool {
        false
    }

    /// Whether arithmetic on this type keeps denormal numbers, or makes zeros of them that keep the sign.
    fn keeps_denormals(&self, _ty: Type) -> Option<bool> {
        None
    }

    /// The address space of the fast memory that a group of waves shares.
    fn group_space(&self) -> Option<u32> {
        None
    }

    /// The space that a generic pointer must point into, if it is a parameter or is loaded.
    fn assumed_space(&self, _func: &Function, _pointer: Value) -> Option<u32> {
        None
    }

    /// Whether two different address spaces may name the same memory.
    fn spaces_overlap(&self, _first: u32, _second: u32) -> bool {
        true
    }

    /// The most bytes that neighbouring loads, or stores, are merged into when the first has this alignment.
    fn widest_access(&self, _space: u32, _align: u64, _is_store: bool) -> u64 {
        0
    }

    /// Whether one instruction moves this many bytes, given that they are no more than the widest access.
    fn merges_to(&self, _space: u32, bytes: u64) -> bool {
        bytes.is_power_of_two()
    }

    /// Whether a register holds several lanes, and instructions permute them. A shuffle then stays a shuffle.
    fn has_shuffles(&self) -> bool {
        false
    }

    /// Whether one instruction does this operation on two values of this scalar type.
    fn packs(&self, _op: Op, _ty: Type) -> bool {
        false
    }

    /// Whether one instruction does the work of `user` and of its `operand`, so long as neither is packed.
    fn absorbs(&self, _func: &Function, _user: Value, _operand: Value) -> bool {
        false
    }

    /// Whether a value is likely to take a register in each lane. `None` if it does just where an argument does.
    fn needs_vector_register(&self, _func: &Function, _value: Value) -> Option<bool> {
        Some(true)
    }

    fn registers(&self) -> RegisterCounts {
        RegisterCounts::default()
    }

    fn addressing(&self, _space: u32) -> Addressing {
        Addressing::Whole
    }

    /// The size in bytes up to which a stack object is always better held as a vector, though its index varies. With 0,
    /// none ever is.
    fn largest_indexed_vector(&self) -> u64 {
        0
    }
}
