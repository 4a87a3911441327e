//! Sections: their kinds, and what they hold.

use std::borrow::Cow;

use object::elf;
use planish_ir::SymbolId;

use crate::symbol::{Relocation, SymbolRef};

/// An empty section, and no note: its flags say whether the stack must be executable.
pub(crate) const STACK_NOTE: &str = ".note.GNU-stack";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SectionRef(pub(crate) usize);

/// How the user would have functions and variables dealt into sections.
#[derive(Clone, Copy, Debug, Default)]
pub struct Placement {
    pub function_sections: bool,
    pub data_sections: bool,
    /// A symbol's own section has the usual name, without the symbol's after it.
    pub shares_section_names: bool,
    /// Symbols that name the same section each get one of that name.
    pub separates_named_sections: bool,
    /// A variable of zeros is stored like any other, for a system that does not clear `.bss`.
    pub stores_zeros: bool,
    /// Constructors and destructors are listed in `.ctors` and `.dtors`.
    pub uses_ctors: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum SectionKind {
    Note,
    #[default]
    ReadOnly,
    /// Strings of bytes that end in a NUL. The linker keeps one of each.
    Strings,
    /// The same for constants of this many bytes.
    Constants(u8),
    Code,
    /// It is not loaded.
    Debug,
    /// Constant once the loader has filled in its addresses. It and the rest are writable.
    Relocated,
    Data,
    Zeros,
    ThreadData,
    ThreadZeros,
    EarlyConstructors,
    Constructors,
    Destructors,
}

/// The kinds whose type is not `progbits`, with its name in assembly and its number.
const TYPES: [(SectionKind, &str, elf::SectionType); 6] = [
    (SectionKind::Note, "note", elf::SHT_NOTE),
    (SectionKind::Zeros, "nobits", elf::SHT_NOBITS),
    (SectionKind::ThreadZeros, "nobits", elf::SHT_NOBITS),
    (SectionKind::EarlyConstructors, "preinit_array", elf::SHT_PREINIT_ARRAY),
    (SectionKind::Constructors, "init_array", elf::SHT_INIT_ARRAY),
    (SectionKind::Destructors, "fini_array", elf::SHT_FINI_ARRAY),
];

impl SectionKind {
    pub(crate) fn ty(self) -> (&'static str, elf::SectionType) {
        TYPES.iter().find(|row| row.0 == self).map_or(("progbits", elf::SHT_PROGBITS), |row| (row.1, row.2))
    }

    /// The first kind that has the type of this name.
    pub fn of_type(name: &str) -> Option<Self> {
        TYPES.iter().find(|row| row.1 == name).map(|row| row.0)
    }

    pub(crate) fn default_name(self) -> &'static str {
        match self {
            Self::Note => ".note",
            Self::ReadOnly => ".rodata",
            Self::Strings => ".rodata.str1.1",
            Self::Constants(4) => ".rodata.cst4",
            Self::Constants(8) => ".rodata.cst8",
            Self::Constants(16) => ".rodata.cst16",
            Self::Constants(_) => ".rodata.cst32",
            Self::Code => ".text",
            Self::Debug => ".debug",
            Self::Relocated => ".data.rel.ro",
            Self::Data => ".data",
            Self::Zeros => ".bss",
            Self::ThreadData => ".tdata",
            Self::ThreadZeros => ".tbss",
            Self::EarlyConstructors => ".preinit_array",
            Self::Constructors => ".init_array",
            Self::Destructors => ".fini_array",
        }
    }

    /// The kind that linkers and assemblers take a section of this name to be, whatever is put in it.
    pub fn implied_by(name: &[u8]) -> Option<Self> {
        use SectionKind::*;
        if name == STACK_NOTE.as_bytes() {
            return None;
        }
        [Note, Zeros, ThreadData, ThreadZeros, EarlyConstructors, Constructors, Destructors].into_iter().find(|kind| {
            name.strip_prefix(kind.default_name().as_bytes()).is_some_and(|rest| matches!(rest, [] | [b'.', ..]))
        })
    }

    pub(crate) fn is_writable(self) -> bool {
        self >= Self::Relocated
    }

    pub fn is_zeros(self) -> bool {
        matches!(self, Self::Zeros | Self::ThreadZeros)
    }

    pub(crate) fn is_thread_local(self) -> bool {
        matches!(self, Self::ThreadData | Self::ThreadZeros)
    }

    /// The size of an entry, if the linker merges equal ones.
    pub(crate) fn merged_bytes(self) -> Option<u8> {
        match self {
            Self::Strings => Some(1),
            Self::Constants(bytes) => Some(bytes),
            _ => None,
        }
    }
}

/// The flags of a section that its kind does not give.
#[derive(Clone, Copy, Default)]
pub struct ExtraFlags {
    /// The linker keeps it even if nothing refers to it.
    pub is_retained: bool,
    /// The linker leaves it out.
    pub is_excluded: bool,
    /// Even if it is code.
    pub is_writable: bool,
}

/// Sections that the linker keeps or drops together.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Group<'a> {
    pub name: Cow<'a, [u8]>,
    pub deduplicate: bool,
}

/// What tells a section from the others.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct SectionKey<'a> {
    pub name: Cow<'a, [u8]>,
    pub group: Option<Group<'a>>,
    /// The one symbol that it is for, if its name does not say so.
    pub owner: Option<SymbolId>,
}

impl<'a> SectionKey<'a> {
    pub fn new(name: impl Into<Cow<'a, [u8]>>, group: Option<Group<'a>>) -> Self {
        SectionKey { name: name.into(), group, owner: None }
    }
}

#[derive(Default)]
pub(crate) struct Section<'a> {
    pub key: SectionKey<'a>,
    pub kind: SectionKind,
    pub extra: ExtraFlags,
    /// The linker keeps it just if it keeps the section of this symbol, and orders it likewise.
    pub follows: Option<SymbolRef>,
    pub align: u64,
    pub size: u64,
    /// Empty if it holds only zeros by its kind.
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
    pub pieces: Vec<Piece<'a>>,
}

/// How a listing writes a piece of a section.
#[derive(Clone, Copy, Debug, Default)]
pub enum Spelling<'a> {
    /// As data directives.
    #[default]
    Bytes,
    /// As this text, after its symbol's label.
    Body(&'a str),
    /// As this text alone, which also defines its symbol.
    Whole(&'a str),
}

pub(crate) struct Piece<'a> {
    pub symbol: Option<SymbolRef>,
    pub offset: u64,
    pub size: u64,
    pub align: u64,
    pub spelling: Spelling<'a>,
    /// A body that the piece owns.
    pub text: Option<String>,
}
