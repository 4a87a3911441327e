//! Shorthands that the rules share.

use planish_ir::{Compound, Flags, Intrinsic, Kind, Op, Type, Value};

use super::{wide, words};
use crate::Builder;

impl Builder<'_> {
    /// The width of a scalar or a whole vector.
    #[inline]
    pub fn bit_size(&self, ty: Type) -> u32 {
        self.module.layout.bits(ty)
    }

    /// The integer type as wide as a value.
    pub fn int_like(&self, x: Value) -> Type {
        Type::int(self.bit_size(self.ty(x)))
    }

    /// An integer with the bits of a scalar or a vector.
    pub fn to_bits(&mut self, x: Value) -> Value {
        let op = if self.ty(x).kind() == Kind::Pointer { Op::PtrToInt } else { Op::Bitcast };
        self.cast(op, x, self.int_like(x))
    }

    pub fn with_type(&mut self, bits: Value, ty: Type) -> Value {
        self.cast(if ty.is_pointer() { Op::IntToPtr } else { Op::Bitcast }, bits, ty)
    }

    pub fn is_zero(&self, x: Value) -> bool {
        self.func[x].bits() == Some(0)
    }

    /// An intrinsic whose result has the type of its first argument.
    pub fn call(&mut self, intrinsic: Intrinsic, args: &[Value]) -> Value {
        self.intrinsic(intrinsic, self.ty(args[0]), args)
    }

    /// `condition ? yes : no`, of constants.
    pub fn either(&mut self, ty: Type, condition: Value, yes: u64, no: u64) -> Value {
        let yes = self.constant(ty, yes);
        self.select(condition, yes, no)
    }

    /// All ones if `x` is negative, else zero.
    pub fn sign_mask(&mut self, x: Value) -> Value {
        self.ashr(x, u64::from(self.ty(x).element_bits() - 1))
    }

    /// `-x` if the mask is all ones; `x` if it is zero.
    pub fn negate_if(&mut self, x: Value, mask: Value) -> Value {
        let flipped = self.xor(x, mask);
        self.sub(flipped, mask)
    }

    /// `ctlz` or `cttz`, which for zero gives the width.
    pub fn count_zeros(&mut self, intrinsic: Intrinsic, x: Value) -> Value {
        let zero_is_poison = self.constant(Type::I1, 0);
        self.call(intrinsic, &[x, zero_is_poison])
    }

    /// The bits of `set` where the mask is set, and of `clear` elsewhere.
    pub fn merge_bits(&mut self, mask: Value, set: Value, clear: Value) -> Value {
        let inverse = self.not(mask);
        let (set, clear) = (self.and(set, mask), self.and(clear, inverse));
        self.binary_with(Op::Or, Flags::DISJOINT, set, clear)
    }

    pub fn struct_of(&self, fields: &[Type]) -> Type {
        self.module.types.intern(Compound::Struct { fields: fields.into(), packed: false }, &self.module.layout)
    }

    /// The low and the high half of an integer.
    pub fn halves(&mut self, x: Value) -> (Value, Value) {
        let half = self.ty(x).element_bits() / 2;
        let high = self.lshr(x, u64::from(half));
        (self.trunc(x, Type::int(half)), self.trunc(high, Type::int(half)))
    }

    /// The inverse of [`Builder::halves`].
    pub fn concatenate(&mut self, low: Value, high: Value) -> Value {
        let half = self.ty(low).element_bits();
        let (low, high) = (self.zext(low, Type::int(2 * half)), self.zext(high, Type::int(2 * half)));
        let high = self.shl(high, u64::from(half));
        self.binary_with(Op::Or, Flags::DISJOINT, low, high)
    }

    /// How many low bits hold an integer: as a signed one with its sign bit, or as an unsigned one.
    pub fn significant_bits(&mut self, x: Value, signed: bool) -> u32 {
        let width = self.ty(x).element_bits();
        match (words::is_odd(self.ty(x)) || width > 64, signed) {
            (true, _) => wide::significant_bits(self, x, signed),
            (false, true) => width + 1 - self.sign_bits(x),
            (false, false) => self.known_bits(x).active_bits().min(width),
        }
    }
}
