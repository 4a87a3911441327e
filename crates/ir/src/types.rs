//! Types. Scalars and vectors are packed into their id; the rest are interned in [`Types`].

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::{Digest, IdTable};

/// What a type, or a vector's element, is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Kind {
    Void,
    Int,
    Half,
    BFloat,
    Float,
    Double,
    Fp128,
    Pointer,
    Token,
    Metadata,
    Label,
    /// A struct, array or function type: see [`Types::compound`].
    Compound,
}

/// Bits 3:0 hold the kind, and those above it the width, the address space or a compound type's index. A vector has
/// bit 31 set and its lanes in bits 30:15.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type(u32);

const KIND_BITS: u32 = 4;
const LANES_SHIFT: u32 = 15;
const VECTOR: u32 = 1 << 31;

impl Type {
    pub const MAX_LANES: u32 = !VECTOR >> LANES_SHIFT;
    /// It can still be seen as a vector of words.
    pub const MAX_INT_BITS: u32 = 64 * Self::MAX_LANES;
    /// For a vector that is read. It leaves room for the wider lanes that expansion makes.
    pub const MAX_LANE_BITS: u32 = 512;
    pub const MAX_ADDRESS_SPACE: u32 = (1 << (LANES_SHIFT - KIND_BITS)) - 1;

    pub const VOID: Type = Type::new(Kind::Void, 0);
    pub const TOKEN: Type = Type::new(Kind::Token, 0);
    pub const METADATA: Type = Type::new(Kind::Metadata, 0);
    pub const LABEL: Type = Type::new(Kind::Label, 0);
    pub const I1: Type = Type::int(1);
    pub const I8: Type = Type::int(8);
    pub const I16: Type = Type::int(16);
    pub const I32: Type = Type::int(32);
    pub const I64: Type = Type::int(64);
    pub const I128: Type = Type::int(128);
    pub const F16: Type = Type::new(Kind::Half, 16);
    pub const BF16: Type = Type::new(Kind::BFloat, 16);
    pub const F32: Type = Type::new(Kind::Float, 32);
    pub const F64: Type = Type::new(Kind::Double, 64);
    pub const F128: Type = Type::new(Kind::Fp128, 128);

    const fn new(kind: Kind, field: u32) -> Type {
        Type(kind as u32 | field << KIND_BITS)
    }

    pub const fn int(bits: u32) -> Type {
        debug_assert!(bits <= Self::MAX_INT_BITS);
        Type::new(Kind::Int, bits)
    }

    pub const fn pointer(address_space: u32) -> Type {
        debug_assert!(address_space <= Self::MAX_ADDRESS_SPACE);
        Type::new(Kind::Pointer, address_space)
    }

    /// A vector of this type's element.
    #[inline]
    pub const fn vector(self, lanes: u32) -> Type {
        debug_assert!(lanes <= Self::MAX_LANES && self.element().0 >> LANES_SHIFT == 0);
        Type(self.element().0 | lanes << LANES_SHIFT | VECTOR)
    }

    /// The kind of a scalar, or of a vector's element.
    #[inline]
    pub const fn kind(self) -> Kind {
        match self.0 & ((1 << KIND_BITS) - 1) {
            0 => Kind::Void,
            1 => Kind::Int,
            2 => Kind::Half,
            3 => Kind::BFloat,
            4 => Kind::Float,
            5 => Kind::Double,
            6 => Kind::Fp128,
            7 => Kind::Pointer,
            8 => Kind::Token,
            9 => Kind::Metadata,
            10 => Kind::Label,
            _ => Kind::Compound,
        }
    }

    #[inline]
    pub const fn is_compound(self) -> bool {
        matches!(self.kind(), Kind::Compound)
    }

    #[inline]
    pub const fn is_vector(self) -> bool {
        self.0 & VECTOR != 0
    }

    /// An integer, or a vector of them.
    #[inline]
    pub const fn is_int(self) -> bool {
        matches!(self.kind(), Kind::Int)
    }

    /// A float, or a vector of them.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self.kind(), Kind::Half | Kind::BFloat | Kind::Float | Kind::Double | Kind::Fp128)
    }

    /// A pointer, or a vector of them.
    #[inline]
    pub const fn is_pointer(self) -> bool {
        matches!(self.kind(), Kind::Pointer)
    }

    /// A vector's element; any other type is its own element.
    #[inline]
    pub const fn element(self) -> Type {
        if self.is_vector() { Type(self.0 & ((1 << LANES_SHIFT) - 1)) } else { self }
    }

    /// 1 for anything but a vector.
    #[inline]
    pub const fn lanes(self) -> u32 {
        if self.is_vector() { (self.0 & !VECTOR) >> LANES_SHIFT } else { 1 }
    }

    /// The same shape, scalar or vector, over another element.
    #[inline]
    pub const fn with_element(self, element: Type) -> Type {
        if self.is_vector() { element.vector(self.lanes()) } else { element }
    }

    /// The width of an integer or float element. Ask [`Layout`](crate::Layout) about pointers.
    #[inline]
    pub const fn element_bits(self) -> u32 {
        debug_assert!(self.is_int() || self.is_float());
        self.element().0 >> KIND_BITS
    }

    #[inline]
    pub const fn address_space(self) -> u32 {
        debug_assert!(self.is_pointer());
        self.element().0 >> KIND_BITS
    }
}

/// A type that does not fit in its id. Structs are compared by structure: their names are dropped.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Compound {
    Struct { fields: Box<[Type]>, packed: bool },
    Array { element: Type, length: u64 },
    Function { result: Type, params: Box<[Type]>, variadic: bool },
}

/// The sizes of the largest arrays that a type is, or has in its fields at any depth.
#[derive(Clone, Copy, Default)]
pub struct LargestArrays {
    pub of_any: Option<u64>,
    pub of_bytes: Option<u64>,
}

struct Entry {
    compound: Compound,
    size: u64,
    align: u64,
    depth: u32,
    /// The types that its spelling names, itself included.
    spelled: u32,
    offsets: Box<[u64]>,
    arrays: LargestArrays,
}

/// The compound types of a module. Bodies read on other threads may add to it, so ids never reach the output.
#[derive(Default)]
pub struct Types {
    entries: boxcar::Vec<Entry>,
    ids: Mutex<IdTable<Type>>,
    deepest: AtomicU32,
}

impl Types {
    /// Lays the type out once, from members that are laid out already. Sizes saturate.
    pub fn intern(&self, compound: Compound, layout: &crate::Layout) -> Type {
        let mut ids = self.ids.lock().unwrap_or_else(PoisonError::into_inner);
        let digest = Digest::of(&compound);
        ids.find(digest, |ty| self.compound(ty) == Some(&compound)).unwrap_or_else(|| {
            let ty = Type::new(Kind::Compound, self.entries.push(self.lay_out(compound, layout)) as u32);
            ids.add(digest, ty);
            ty
        })
    }

    fn lay_out(&self, compound: Compound, layout: &crate::Layout) -> Entry {
        let pad = |size: u64, align: u64| size.checked_next_multiple_of(align).unwrap_or(u64::MAX);
        let (mut size, mut align, mut offsets) = (0, 1, Vec::new());
        let mut arrays = LargestArrays::default();
        match &compound {
            Compound::Struct { fields, packed } => {
                for &field in fields {
                    let field_align = if *packed { 1 } else { self.align(field, layout) };
                    size = pad(size, field_align);
                    offsets.push(size);
                    size = size.saturating_add(self.size(field, layout));
                    align = align.max(field_align);
                    let LargestArrays { of_any, of_bytes } = self.largest_arrays(field);
                    (arrays.of_any, arrays.of_bytes) = (arrays.of_any.max(of_any), arrays.of_bytes.max(of_bytes));
                }
                size = pad(size, align);
            }
            Compound::Array { element, length } => {
                (size, align) = (self.size(*element, layout).saturating_mul(*length), self.align(*element, layout));
                arrays = LargestArrays { of_any: Some(size), of_bytes: (*element == Type::I8).then_some(size) };
            }
            Compound::Function { .. } => {}
        }
        let members = match &compound {
            Compound::Struct { fields, .. } => fields,
            Compound::Array { element, .. } => std::slice::from_ref(element),
            Compound::Function { .. } => &[],
        };
        let depth = 1 + members.iter().map(|&member| self.depth(member)).max().unwrap_or(0);
        self.deepest.fetch_max(depth, Ordering::Relaxed);
        let spelled = members.iter().fold(1u32, |sum, &member| sum.saturating_add(self.spelled(member)));
        Entry { compound, size, align, depth, spelled, offsets: offsets.into(), arrays }
    }

    fn entry(&self, ty: Type) -> Option<&Entry> {
        ty.is_compound().then(|| &self.entries[(ty.0 >> KIND_BITS) as usize])
    }

    pub fn compound(&self, ty: Type) -> Option<&Compound> {
        self.entry(ty).map(|entry| &entry.compound)
    }

    /// How many structs and arrays deep the type is. The reader limits that for the types of values.
    pub fn depth(&self, ty: Type) -> u32 {
        self.entry(ty).map_or(0, |entry| entry.depth)
    }

    /// The greatest depth of any type so far.
    pub fn deepest(&self) -> u32 {
        self.deepest.load(Ordering::Relaxed)
    }

    pub fn largest_arrays(&self, ty: Type) -> LargestArrays {
        self.entry(ty).map(|entry| entry.arrays).unwrap_or_default()
    }

    pub(crate) fn spelled(&self, ty: Type) -> u32 {
        self.entry(ty).map_or(1, |entry| entry.spelled)
    }

    /// Whether memory can hold a value of the type.
    #[inline]
    pub fn is_sized(&self, ty: Type) -> bool {
        match ty.kind() {
            Kind::Void | Kind::Token | Kind::Metadata | Kind::Label => false,
            Kind::Compound => !matches!(self.compound(ty), Some(Compound::Function { .. })),
            _ => true,
        }
    }

    /// The distance in bytes between neighbours in an array.
    pub fn size(&self, ty: Type, layout: &crate::Layout) -> u64 {
        self.entry(ty).map_or_else(|| layout.store_size(ty).next_multiple_of(layout.align(ty)), |entry| entry.size)
    }

    pub fn align(&self, ty: Type, layout: &crate::Layout) -> u64 {
        self.entry(ty).map_or_else(|| layout.align(ty), |entry| entry.align)
    }

    /// The type and byte offset of a struct's or an array's member, if there is one at `index`.
    pub fn member(&self, ty: Type, index: u64, layout: &crate::Layout) -> Option<(Type, u64)> {
        let entry = self.entry(ty)?;
        match &entry.compound {
            Compound::Struct { fields, .. } => Some((*fields.get(index as usize)?, entry.offsets[index as usize])),
            Compound::Array { element, length } if index < *length => {
                Some((*element, self.size(*element, layout).saturating_mul(index)))
            }
            _ => None,
        }
    }
}
