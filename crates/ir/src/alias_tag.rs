//! What `!tbaa`, `!alias.scope` and `!noalias` say of one load or store, packed into a word.

/// It keeps less than the metadata says, and so errs towards overlap. Tags compare only within one function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AliasTag {
    /// A hash of the name of the accessed type's ancestor one level below the root, and of that two levels below. Zero where
    /// the type is not so deep. Types that differ at some level are not each other's ancestors.
    pub types: [u8; 2],
    /// A bit for each of the function's first scopes: those that the access is in, and those that it stays out of.
    pub scopes: u8,
    pub excluded: u8,
}

impl AliasTag {
    pub fn types_differ(self, other: AliasTag) -> bool {
        self.types.into_iter().zip(other.types).any(|(own, other)| own != 0 && other != 0 && own != other)
    }

    pub fn scopes_differ(self, other: AliasTag) -> bool {
        let excludes = |one: AliasTag, other: AliasTag| other.scopes != 0 && other.scopes & !one.excluded == 0;
        excludes(self, other) || excludes(other, self)
    }

    pub(crate) fn to_bits(self) -> u32 {
        u32::from_le_bytes([self.types[0], self.types[1], self.scopes, self.excluded])
    }

    pub(crate) fn from_bits(bits: u32) -> AliasTag {
        let [first, second, scopes, excluded] = bits.to_le_bytes();
        AliasTag { types: [first, second], scopes, excluded }
    }
}
