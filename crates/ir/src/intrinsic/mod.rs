//! The intrinsics that planish knows.

mod image;
mod signature;
mod table;

pub use image::{Image, ImageArguments};
pub use table::Intrinsic;
use table::{ROWS, TEXT};

bitflags::bitflags! {
    /// What an operation may do beside giving its value.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Effects: u8 {
        const READS = 1 << 0;
        const WRITES = 1 << 1;
        /// Anything else that must happen, and in order.
        const OTHER = 1 << 2;
        /// It depends on which lanes run it, so it is never hoisted or sunk, and is merged only within a block.
        const CONVERGENT = 1 << 3;
    }
}

impl Effects {
    /// Whether the operation must run even if nothing uses its value.
    pub fn is_observable(self) -> bool {
        self.intersects(Effects::WRITES | Effects::OTHER)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// It computes with scalars, or with each lane of a vector alone; or it sets the modes for that.
    Arithmetic,
    /// It works on whole vectors.
    Vector,
    /// It only informs an optimiser.
    Hint,
    Other,
    Amdgpu,
    /// One instruction each, on general or system registers.
    Aarch64System,
    /// NEON, CRC and cryptography.
    Aarch64Simd,
}

/// A row of the table, with its strings as places in [`TEXT`].
#[derive(Clone, Copy)]
struct Entry {
    start: u32,
    name_length: u8,
    signature_length: u8,
    effects: Effects,
    class: Class,
}

static ENTRIES: [Entry; ROWS.len()] = {
    let blank = Entry { start: 0, name_length: 0, signature_length: 0, effects: Effects::empty(), class: Class::Other };
    let mut entries = [blank; ROWS.len()];
    let (mut index, mut start) = (0, 0);
    while index < ROWS.len() {
        let (_, name, signature, effects, class) = ROWS[index];
        let (name_length, signature_length) = (name.len() as u8, signature.len() as u8);
        entries[index] =
            Entry { start, name_length, signature_length, effects: Effects::from_bits_retain(effects), class };
        start += (name.len() + signature.len()) as u32;
        index += 1;
    }
    entries
};

const SLOTS: usize = (2 * ROWS.len()).next_power_of_two();

/// A hash table with linear probing.
static BY_NAME: [Option<Intrinsic>; SLOTS] = {
    let mut slots = [None; SLOTS];
    let mut index = 0;
    while index < ROWS.len() {
        let mut slot = first_slot(ROWS[index].1.as_bytes());
        while slots[slot].is_some() {
            slot = (slot + 1) % SLOTS;
        }
        slots[slot] = Some(ROWS[index].0);
        index += 1;
    }
    slots
};

const fn first_slot(mut name: &[u8]) -> usize {
    let mut hash = 0u32;
    while let [byte, rest @ ..] = name {
        hash = (hash ^ *byte as u32).wrapping_mul(0x9e37_79b1);
        name = rest;
    }
    (hash >> (32 - SLOTS.ilog2())) as usize
}

impl Intrinsic {
    pub fn all() -> impl Iterator<Item = Intrinsic> {
        BY_NAME.iter().flatten().copied()
    }

    /// The intrinsic that a symbol names, with or without the suffixes that spell its overloaded types.
    pub fn from_symbol(symbol: &[u8]) -> Option<Intrinsic> {
        let mut name = symbol.strip_prefix(b"llvm.")?;
        loop {
            let mut candidates = (first_slot(name)..).map_while(|slot| BY_NAME[slot % SLOTS]);
            if let Some(found) = candidates.find(|candidate| candidate.name().as_bytes() == name) {
                return Some(found);
            }
            let dot = name.iter().rposition(|&byte| byte == b'.')?;
            name = is_type_suffix(&name[dot + 1..]).then_some(&name[..dot])?;
        }
    }

    /// Whether the last argument of a call is an [`Image`].
    #[inline]
    pub fn is_image(self) -> bool {
        use Intrinsic::*;
        matches!(self, AmdgcnImageRead | AmdgcnImageReadInQuads | AmdgcnImageWrite | AmdgcnImageUpdate)
    }

    /// The name without `llvm.` and type suffixes.
    pub fn name(self) -> &'static str {
        let entry = &ENTRIES[self as usize];
        &TEXT[entry.start as usize..][..entry.name_length.into()]
    }

    /// The signature, in the table's notation.
    pub fn signature(self) -> &'static str {
        let entry = &ENTRIES[self as usize];
        &TEXT[entry.start as usize + usize::from(entry.name_length)..][..entry.signature_length.into()]
    }

    #[inline]
    pub fn effects(self) -> Effects {
        ENTRIES[self as usize].effects
    }

    #[inline]
    pub fn class(self) -> Class {
        ENTRIES[self as usize].class
    }

    /// Whether it is arithmetic that treats each lane of a vector alone.
    #[inline]
    pub fn is_lanewise(self) -> bool {
        self.class() == Class::Arithmetic && self.effects().is_empty()
    }
}

fn is_type_suffix(suffix: &[u8]) -> bool {
    matches!(suffix, b"half" | b"bfloat" | b"float" | b"double")
        || matches!(
            suffix,
            [b'i' | b'f' | b'p' | b'v' | b'a', b'0'..=b'9', ..]
                | b"bf16"
                | [b's', b'l', b'_', ..]
                | [b'n', b'x', b'v', ..]
        )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_found_by_its_name() {
        for &(intrinsic, name, signature, ..) in ROWS {
            assert_eq!(Intrinsic::from_symbol(format!("llvm.{name}").as_bytes()), Some(intrinsic));
            assert_eq!((intrinsic.name(), intrinsic.signature()), (name, signature));
        }
    }

    #[test]
    fn only_type_suffixes_are_dropped() {
        assert_eq!(Intrinsic::from_symbol(b"llvm.memcpy.inline.p0.p1.i64"), Some(Intrinsic::MemcpyInline));
        assert_eq!(Intrinsic::from_symbol(b"llvm.fabs.v2bf16"), Some(Intrinsic::Fabs));
        assert_eq!(Intrinsic::from_symbol(b"llvm.memcpy.element.unordered.atomic.p0.p0.i32"), None);
    }
}
