//! Makes types, and checks their members and their depth.

use planish_ir::{Compound, Digest, Error, IdTable, Kind, Position, Result, Type};

use super::Builder;
use crate::MAX_NESTING;

/// A [`Compound`] that borrows its members.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Shape<'a> {
    Struct(&'a [Type], bool),
    Array(Type, u64),
    Function(Type, &'a [Type], bool),
}

impl<'a> From<&'a Compound> for Shape<'a> {
    fn from(compound: &'a Compound) -> Self {
        match compound {
            Compound::Struct { fields, packed } => Shape::Struct(fields, *packed),
            Compound::Array { element, length } => Shape::Array(*element, *length),
            Compound::Function { result, params, variadic } => Shape::Function(*result, params, *variadic),
        }
    }
}

/// The compound types met so far. A hit needs neither the module's lock nor an allocation.
pub type Cache = IdTable<Type>;

impl Builder<'_> {
    #[inline]
    pub fn integer_type(&self, bits: u64, at: Position) -> Result<Type> {
        match u32::try_from(bits) {
            Ok(bits @ 1..=Type::MAX_INT_BITS) => Ok(Type::int(bits)),
            Ok(0) => Err(Error::new(at, "an integer needs at least one bit")),
            _ => Err(Error::unsupported(at, format_args!("an integer of more than {} bits", Type::MAX_INT_BITS))),
        }
    }

    pub fn pointer_type(&self, space: u64, at: Position) -> Result<Type> {
        match u32::try_from(space) {
            Ok(space @ ..=Type::MAX_ADDRESS_SPACE) => Ok(Type::pointer(space)),
            _ => Err(Error::unsupported(at, format_args!("an address space above {}", Type::MAX_ADDRESS_SPACE))),
        }
    }

    #[inline]
    pub fn vector_type(&self, element: Type, lanes: u64, at: Position) -> Result<Type> {
        if element.is_vector() || !(element.is_int() || element.is_float() || element.is_pointer()) {
            return Err(Error::new(at, "a vector holds integers, floats or pointers"));
        }
        if element.is_int() && element.element_bits() > Type::MAX_LANE_BITS {
            return Err(Error::unsupported(at, format_args!("a lane of more than {} bits", Type::MAX_LANE_BITS)));
        }
        match u32::try_from(lanes) {
            Ok(lanes @ 1..=Type::MAX_LANES) => Ok(element.vector(lanes)),
            Ok(0) => Err(Error::new(at, "a vector needs at least one lane")),
            _ => Err(Error::unsupported(at, format_args!("a vector of more than {} lanes", Type::MAX_LANES))),
        }
    }

    pub fn struct_type(&mut self, fields: &[Type], packed: bool, at: Position) -> Result<Type> {
        self.compound_type(Shape::Struct(fields, packed), at)
    }

    pub fn array_type(&mut self, element: Type, length: u64, at: Position) -> Result<Type> {
        self.compound_type(Shape::Array(element, length), at)
    }

    pub fn function_type(&mut self, result: Type, params: &[Type], variadic: bool, at: Position) -> Result<Type> {
        self.compound_type(Shape::Function(result, params, variadic), at)
    }

    fn compound_type(&mut self, shape: Shape, at: Position) -> Result<Type> {
        let (types, digest) = (&self.module.types, Digest::of(shape));
        if let Some(ty) = self.buffers.types.find(digest, |ty| types.compound(ty).map(Shape::from) == Some(shape)) {
            return Ok(ty);
        }
        let is_sized = |&ty: &Type| types.is_sized(ty);
        let is_operand = |ty: &Type| is_sized(ty) || matches!(ty.kind(), Kind::Token | Kind::Metadata);
        let compound = match shape {
            Shape::Struct(fields, packed) if fields.iter().all(is_sized) => {
                Compound::Struct { fields: fields.into(), packed }
            }
            Shape::Array(element, length) if is_sized(&element) => Compound::Array { element, length },
            Shape::Function(result, params, variadic)
                if (result == Type::VOID || is_operand(&result)) && params.iter().all(is_operand) =>
            {
                Compound::Function { result, params: params.into(), variadic }
            }
            _ => return Err(Error::new(at, "this type is made of one that no value can have")),
        };
        let ty = types.intern(compound, &self.module.layout);
        if let Shape::Function(result, params, _) = shape {
            params.iter().chain([&result]).try_for_each(|&ty| self.check_depth(ty, at))?;
        }
        if self.module.size_of(ty) > i64::MAX as u64 {
            return Err(Error::new(at, "this type is too large for any memory"));
        }
        self.buffers.types.add(digest, ty);
        Ok(ty)
    }

    /// Passes recurse over the type of a value, or of initial data. One that only lays out memory may have any depth.
    pub(super) fn check_depth(&self, ty: Type, at: Position) -> Result<()> {
        match self.module.types.depth(ty) {
            ..=MAX_NESTING => Ok(()),
            _ => Err(Error::unsupported(at, format_args!("a value whose type is nested more than {MAX_NESTING} deep"))),
        }
    }

    /// Checks the type of a variable, or of what an argument points to.
    pub fn check_storable(&self, ty: Type, at: Position) -> Result<()> {
        self.size_of(ty).and(self.check_depth(ty, at))
    }

    /// The size of a type that memory must be able to hold.
    #[inline]
    pub fn size_of(&self, ty: Type) -> Result<u64> {
        match self.module.types.is_sized(ty) {
            true => Ok(self.module.size_of(ty)),
            false => self.error(format!("the type {} has no size", self.module.type_name(ty))),
        }
    }
}
