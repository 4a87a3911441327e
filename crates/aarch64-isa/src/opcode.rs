//! The rows of the tables, as the build script writes them.

use crate::register_field::{self, RegisterField};
use crate::size::{Size, Sizes, sets};

include!(concat!(env!("OUT_DIR"), "/opcodes.rs"));

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Flags: u8 {
        const SETS_FLAGS = 1 << 0;
        const READS_FLAGS = 1 << 1;
        /// It does more than compute its results.
        const SIDE_EFFECTS = 1 << 2;
        /// These two move one register, and have every addressing mode.
        const LOAD = 1 << 3;
        const STORE = 1 << 4;
        /// A compare-and-swap, which keeps its ordering in other bits than the other atomics.
        const COMPARES = 1 << 5;
    }
}

pub(crate) struct Row {
    pub bits: u32,
    pub sizes: &'static Sizes,
    pub syntax: &'static str,
    registers: [RegisterField; 4],
    register_count: u8,
    flags: Flags,
}

impl Row {
    const fn new(bits: u32, sizes: &'static Sizes, syntax: &'static str, used: &[RegisterField], flags: Flags) -> Row {
        let mut registers = [register_field::Rd; 4];
        registers.split_at_mut(used.len()).0.copy_from_slice(used);
        Row { bits, sizes, syntax, registers, register_count: used.len() as u8, flags }
    }
}

impl Opcode {
    pub fn all() -> impl Iterator<Item = Opcode> {
        OPCODES.iter().copied()
    }

    #[inline]
    pub(crate) fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    /// Whether it has any of these flags.
    #[inline]
    pub fn is(self, flags: Flags) -> bool {
        self.row().flags.intersects(flags)
    }

    /// In the order of the syntax. A list of registers, or a pair that must be adjacent, is one field.
    #[inline]
    pub fn registers(self) -> &'static [RegisterField] {
        &self.row().registers[..self.row().register_count.into()]
    }

    #[inline]
    pub fn allows(self, size: Size) -> bool {
        self.row().sizes.allowed >> size as u16 & 1 != 0
    }

    pub fn sizes(self) -> impl Iterator<Item = Size> {
        Size::ALL.into_iter().filter(move |&size| self.allows(size))
    }

    /// The word with every operand's field at zero.
    #[inline]
    pub(crate) fn bits(self, size: Size) -> u32 {
        self.row().bits ^ self.row().sizes.bits[size as usize]
    }

    /// How much a load or store of one register moves.
    #[inline]
    pub fn access_bytes(self, size: Size) -> u32 {
        if size == Size::Q { 16 } else { 1 << (self.bits(size) >> 30) }
    }
}
