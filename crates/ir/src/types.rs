//! Types. Scalars and vectors are packed into their id; the rest are interned in [`Types`](crate::Types).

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

    pub(crate) const fn new(kind: Kind, field: u32) -> Type {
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

    /// Where [`Types`](crate::Types) keeps it.
    #[inline]
    pub(crate) const fn compound_index(self) -> usize {
        (self.0 >> KIND_BITS) as usize
    }

    #[inline]
    pub const fn address_space(self) -> u32 {
        debug_assert!(self.is_pointer());
        self.element().0 >> KIND_BITS
    }
}
