//! What is known of the bits of scalar integers and pointers of at most 64 bits.
//!
//! A fact may rest on a flag such as `nsw`, so it says nothing of a value that is poison.

use cranelift_entity::EntityRef;
use planish_ir::Value;

/// The low `width` bits.
#[inline]
pub fn low_mask(width: u32) -> u64 {
    u64::MAX.unbounded_shr(64 - width)
}

#[inline]
pub(crate) fn sign_extend(bits: u64, width: u32) -> i64 {
    (bits << (64 - width)) as i64 >> (64 - width)
}

/// Bits above a value's width are known to be zero, unless nothing at all is known of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KnownBits {
    pub zeros: u64,
    pub ones: u64,
}

impl KnownBits {
    pub const NONE: KnownBits = KnownBits { zeros: 0, ones: 0 };

    pub fn exactly(bits: u64) -> KnownBits {
        KnownBits { zeros: !bits, ones: bits }
    }

    pub fn at_most(largest: u64) -> KnownBits {
        KnownBits { zeros: !u64::MAX.unbounded_shr(largest.leading_zeros()), ones: 0 }
    }

    /// A multiple of two to the power `log2`.
    pub fn aligned(log2: u32) -> KnownBits {
        KnownBits { zeros: low_mask(log2.min(64)), ones: 0 }
    }

    /// What is known when both hold.
    pub fn and(self, other: KnownBits) -> KnownBits {
        KnownBits { zeros: self.zeros | other.zeros, ones: self.ones | other.ones }
    }

    /// What is known when one of the two holds.
    pub fn or(self, other: KnownBits) -> KnownBits {
        KnownBits { zeros: self.zeros & other.zeros, ones: self.ones & other.ones }
    }

    /// The largest unsigned value that fits what is known.
    pub fn max(self) -> u64 {
        !self.zeros
    }

    pub fn min(self) -> u64 {
        self.ones
    }

    pub fn trailing_zeros(self) -> u32 {
        self.zeros.trailing_ones()
    }

    /// How many low bits are enough to hold the value, unsigned.
    pub fn active_bits(self) -> u32 {
        64 - self.zeros.leading_ones()
    }

    pub fn is_non_negative(self, width: u32) -> bool {
        self.active_bits() < width
    }

    pub fn constant(self) -> Option<u64> {
        (self.zeros == !self.ones).then_some(self.ones)
    }

    /// The bits of a sum. A bit is known if it is known in both terms, and the least and the greatest sums carry the
    /// same into it.
    pub(crate) fn sum(self, other: KnownBits, carry: u64) -> KnownBits {
        let least = self.min().wrapping_add(other.min()).wrapping_add(carry);
        let greatest = self.max().wrapping_add(other.max()).wrapping_add(carry);
        let unknown = (self.max() ^ self.min()) | (other.max() ^ other.min()) | (least ^ greatest);
        KnownBits { zeros: !least & !unknown, ones: least & !unknown }
    }

    pub(crate) fn inverted(self) -> KnownBits {
        KnownBits { zeros: self.ones, ones: self.zeros }
    }

    /// Copies what is known of the sign into the bits above it.
    pub(crate) fn sign_extended(self, width: u32) -> KnownBits {
        KnownBits { zeros: sign_extend(self.zeros, width) as u64, ones: sign_extend(self.ones, width) as u64 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fact {
    pub bits: KnownBits,
    pub sign_bits: u32,
    /// The signed value is not above it. Bits alone cannot say that a counter stays below 240. `i32::MAX` says nothing.
    ceiling: i32,
}

impl Fact {
    pub const NONE: Fact = Fact::of(KnownBits::NONE, 1);

    /// As they are given, and so not yet fit to be stored.
    #[inline]
    pub const fn of(bits: KnownBits, sign_bits: u32) -> Fact {
        Fact { bits, sign_bits, ceiling: i32::MAX }
    }

    /// Cuts `bits` to the width, and counts the sign bits that they show. A bit said to be both zero and one belongs
    /// to poison, and is taken as zero.
    #[inline]
    pub fn new(bits: KnownBits, sign_bits: u32, width: u32) -> Fact {
        let zeros = bits.zeros | !low_mask(width);
        let bits = KnownBits { zeros, ones: bits.ones & !zeros };
        let shown = (bits.zeros << (64 - width)).leading_ones().max((bits.ones << (64 - width)).leading_ones());
        Fact::of(bits, sign_bits.max(shown).clamp(1, width))
    }

    /// The same, of a value that is also at most `greatest`, with a sign.
    #[inline]
    pub fn at_most(self, greatest: i64, width: u32) -> Fact {
        if greatest >= self.ceiling.into() {
            return self;
        }
        let ceiling = (greatest.max(0) as u64) & !low_mask(self.bits.trailing_zeros());
        let below = if self.bits.is_non_negative(width) { KnownBits::at_most(ceiling) } else { KnownBits::NONE };
        Fact { ceiling: ceiling as i32, ..Fact::new(self.bits.and(below), self.sign_bits, width) }
    }

    /// What is known when one of the two holds.
    pub fn or(self, other: Fact) -> Fact {
        let (sign_bits, ceiling) = (self.sign_bits.min(other.sign_bits), self.ceiling.max(other.ceiling));
        Fact { bits: self.bits.or(other.bits), sign_bits, ceiling }
    }

    pub fn implies(self, other: Fact) -> bool {
        self.or(other) == other
    }

    /// Whether it says more of the greatest value than its bits may.
    #[inline]
    pub fn has_ceiling(self) -> bool {
        self.ceiling < i32::MAX
    }

    /// The least and the greatest signed value.
    pub fn signed_range(self, width: u32) -> (i64, i64) {
        let sign = 1 << (width - 1);
        let least = sign_extend(self.bits.min() | self.bits.max() & sign, width);
        let greatest = sign_extend(self.bits.max() & !sign | self.bits.min() & sign, width);
        let limit = low_mask(width - self.sign_bits) as i64;
        (least.max(!limit), greatest.min(if self.has_ceiling() { limit.min(self.ceiling.into()) } else { limit }))
    }

    /// The same without a sign.
    pub fn unsigned_range(self, width: u32) -> (u64, u64) {
        let is_bounded = self.has_ceiling() && self.bits.is_non_negative(width);
        (self.bits.min(), self.bits.max().min(if is_bounded { self.ceiling as u64 } else { low_mask(width) }))
    }
}

/// The known bits of each value, as of the last rewriting walk.
#[derive(Default)]
pub struct Facts(pub(crate) Vec<Fact>);

impl Facts {
    #[inline]
    pub(crate) fn get(&self, value: Value) -> Fact {
        self.0.get(value.index()).copied().unwrap_or(Fact::NONE)
    }

    #[inline]
    pub fn known_bits(&self, value: Value) -> KnownBits {
        self.get(value).bits
    }

    /// How many of the top bits are known to equal the sign bit, itself included.
    #[inline]
    pub fn sign_bits(&self, value: Value) -> u32 {
        self.get(value).sign_bits
    }

    /// The greatest signed value, in this width.
    pub fn greatest(&self, value: Value, width: u32) -> i64 {
        self.get(value).signed_range(width).1
    }
}
