//! The attributes of functions, calls and parameters.

use std::ops::Index;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use cranelift_entity::{EntityRef, entity_impl};

use crate::Type;

/// A calling convention, by LLVM's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Convention(pub u16);

impl Convention {
    pub const C: Convention = Convention(0);
    pub const FAST: Convention = Convention(8);
    pub const COLD: Convention = Convention(9);
    pub const KERNEL: Convention = Convention(91);

    /// That of a function which only other functions call, and no runtime.
    pub fn is_ordinary(self) -> bool {
        matches!(self, Self::C | Self::FAST | Self::COLD)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct AttributesId(u32);
entity_impl!(AttributesId, "#");

impl AttributesId {
    /// The empty set.
    pub const NONE: AttributesId = AttributesId(0);
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ParamAttributes {
    pub flags: ParamFlags,
    pub align: Option<u32>,
    /// `alignstack`: its alignment if it is passed on the stack.
    pub stack_align: Option<u32>,
    /// The type that `byval`, `byref`, `sret` or `elementtype` names.
    pub pointee: Option<Type>,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct ParamFlags: u16 {
        const ZERO_EXTEND = 1 << 0;
        const SIGN_EXTEND = 1 << 1;
        const IN_REGISTER = 1 << 2;
        const BY_VALUE = 1 << 3;
        const BY_REFERENCE = 1 << 4;
        const STRUCT_RETURN = 1 << 5;
        const NO_ALIAS = 1 << 6;
        const READ_ONLY = 1 << 7;
        const WRITE_ONLY = 1 << 8;
        const NON_NULL = 1 << 9;
        /// An operand of inline assembly that points to its `pointee`.
        const ELEMENT_TYPE = 1 << 10;
    }
}

impl ParamFlags {
    /// Whether one of these flags comes with a `pointee`.
    pub fn names_pointee(self) -> bool {
        self.intersects(Self::BY_VALUE | Self::BY_REFERENCE | Self::STRUCT_RETURN | Self::ELEMENT_TYPE)
    }
}

/// Every set of attributes in a module. Bodies read on other threads may add to it, so ids never reach the output.
pub struct AttributeSets {
    sets: boxcar::Vec<Attributes>,
    all_flags: AtomicU32,
}

impl Default for AttributeSets {
    fn default() -> Self {
        AttributeSets { sets: boxcar::vec![Attributes::default()], all_flags: AtomicU32::new(0) }
    }
}

impl AttributeSets {
    pub fn push(&self, attributes: Attributes) -> AttributesId {
        self.all_flags.fetch_or(attributes.flags.bits(), Relaxed);
        AttributesId::new(self.sets.push(attributes))
    }

    /// Whether any set so far has one of these flags.
    pub fn any_has(&self, flags: FunctionFlags) -> bool {
        self.all_flags.load(Relaxed) & flags.bits() != 0
    }

    pub fn count(&self) -> usize {
        self.sets.count()
    }

    pub fn iter(&self) -> impl Iterator<Item = (AttributesId, &Attributes)> {
        self.sets.iter().map(|(index, attributes)| (AttributesId::new(index), attributes))
    }
}

impl Index<AttributesId> for AttributeSets {
    type Output = Attributes;

    fn index(&self, id: AttributesId) -> &Attributes {
        &self.sets[id.index()]
    }
}

/// The attributes of a function, a call or a variable.
#[derive(Clone, Debug, Default)]
pub struct Attributes {
    pub flags: FunctionFlags,
    /// `alignstack`: what the function aligns its stack pointer to.
    pub stack_align: Option<u32>,
    /// The `"key"="value"` ones.
    pub strings: Vec<(Box<str>, Box<str>)>,
}

impl Attributes {
    pub fn is_empty(&self) -> bool {
        self.flags.is_empty() && self.stack_align.is_none() && self.strings.is_empty()
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.strings.iter().rfind(|(name, _)| &**name == key).map(|(_, value)| &**value)
    }

    pub fn denormals(&self) -> DenormalModes {
        let mode = |key| DenormalMode::parse(self.get(key)?);
        let other = mode("denormal-fp-math").unwrap_or_default();
        DenormalModes { float: mode("denormal-fp-math-f32").unwrap_or(other), other }
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct FunctionFlags: u32 {
        const ALWAYS_INLINE = 1 << 0;
        const NO_INLINE = 1 << 1;
        const CONVERGENT = 1 << 2;
        const NO_RETURN = 1 << 3;
        const NO_UNWIND = 1 << 4;
        const NO_RECURSE = 1 << 5;
        const COLD = 1 << 6;
        const RETURNS_TWICE = 1 << 7;
        const OPTIMIZE_NONE = 1 << 8;
        const NO_READS = 1 << 9;
        const NO_WRITES = 1 << 10;
        const NAKED = 1 << 11;
        const OPTIMIZE_SIZE = 1 << 12;
        const MINIMIZE_SIZE = 1 << 13;
        const UNWIND_TABLE = 1 << 14;
        const STRICT_FLOATS = 1 << 15;
        const NO_DUPLICATE = 1 << 16;
        const NO_BUILTIN = 1 << 17;
        const WILL_RETURN = 1 << 18;
        const NULL_IS_VALID = 1 << 19;
        const NO_IMPLICIT_FLOAT = 1 << 20;
        const STACK_PROTECT = 1 << 21;
        const STACK_PROTECT_STRONG = 1 << 22;
        const STACK_PROTECT_ALWAYS = 1 << 23;
        const NON_LAZY_BIND = 1 << 24;
    }
}

/// What arithmetic does with a denormal number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Denormal {
    #[default]
    Ieee,
    /// It becomes a zero of the same sign.
    PreserveSign,
    PositiveZero,
    /// Whatever the caller has set.
    Dynamic,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DenormalMode {
    pub output: Denormal,
    pub input: Denormal,
}

impl DenormalMode {
    pub fn parse(text: &str) -> Option<DenormalMode> {
        let kind = |word| match word {
            "" | "ieee" => Some(Denormal::Ieee),
            "preserve-sign" => Some(Denormal::PreserveSign),
            "positive-zero" => Some(Denormal::PositiveZero),
            "dynamic" => Some(Denormal::Dynamic),
            _ => None,
        };
        let (output, input) = text.split_once(',').unwrap_or((text, text));
        Some(DenormalMode { output: kind(output)?, input: kind(input)? })
    }

    pub fn is_dynamic(self) -> bool {
        self.output == Denormal::Dynamic || self.input == Denormal::Dynamic
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DenormalModes {
    pub float: DenormalMode,
    /// For every other type.
    pub other: DenormalMode,
}

impl DenormalModes {
    /// Whether code that has these modes computes the same under the caller's.
    pub fn allow(self, caller: DenormalModes) -> bool {
        let kinds = |DenormalModes { float, other }| [float.output, float.input, other.output, other.input];
        kinds(self).into_iter().zip(kinds(caller)).all(|(own, caller)| own == caller || own == Denormal::Dynamic)
    }
}
