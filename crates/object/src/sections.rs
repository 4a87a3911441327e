//! The kinds of section, and which section each function and variable goes in.

use std::borrow::Cow;

use planish_ir::{Error, Position, Result, SymbolId, SymbolKind};

use crate::model::Piece;
use crate::{Object, Relocation, SymbolRef};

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SectionKind {
    Note,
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

impl SectionKind {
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
        [Note, Zeros, ThreadData, ThreadZeros, EarlyConstructors, Constructors, Destructors].into_iter().find(|kind| {
            name.strip_prefix(kind.default_name().as_bytes()).is_some_and(|rest| matches!(rest, [] | [b'.', ..]))
        })
    }

    pub(crate) fn is_writable(self) -> bool {
        self >= Self::Relocated
    }

    pub(crate) fn is_zeros(self) -> bool {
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

/// Sections that the linker keeps or drops together.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Group<'a> {
    pub name: Cow<'a, [u8]>,
    pub deduplicate: bool,
}

/// What tells a section from the others.
#[derive(Clone, PartialEq, Eq, Hash)]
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

pub(crate) struct Section<'a> {
    pub key: SectionKey<'a>,
    pub kind: SectionKind,
    /// The linker keeps it even if nothing refers to it.
    pub is_retained: bool,
    /// The linker keeps it just if it keeps the section of this symbol, and orders it likewise.
    pub follows: Option<SymbolRef>,
    pub align: u64,
    pub size: u64,
    /// Empty if it holds only zeros by its kind.
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
    pub pieces: Vec<Piece<'a>>,
}

impl<'a> Object<'a> {
    /// The size so far of the usual section of this kind.
    pub fn size_of(&self, kind: SectionKind) -> u64 {
        let key = SectionKey::new(kind.default_name().as_bytes(), None);
        self.section_numbers.get(&key).map_or(0, |&index| self.sections[index].size)
    }

    /// Where the next contents of this section will be, if they need no alignment.
    pub fn end_of(&self, SectionRef(index): SectionRef) -> u64 {
        self.sections[index].size
    }

    pub fn named_section(&mut self, name: impl Into<Cow<'a, [u8]>>, kind: SectionKind) -> Result<SectionRef> {
        self.section(SectionKey::new(name, None), kind, Position::NONE)
    }

    pub fn comdat_section(&mut self, name: Vec<u8>, comdat: Vec<u8>, kind: SectionKind) -> Result<SectionRef> {
        let group = Some(Group { name: comdat.into(), deduplicate: true });
        self.section(SectionKey::new(name, group), kind, Position::NONE)
    }

    /// The section that a function or variable asks for, or else the usual one of this kind.
    pub fn section_for(&mut self, owner: Option<SymbolId>, kind: SectionKind) -> Result<SectionRef> {
        let Some(owner) = owner else { return self.named_section(kind.default_name().as_bytes(), kind) };
        let symbol = &self.module.symbols[owner];
        let follows = symbol.associated.get().filter(|_| self.linking.is_hosted).map(|&other| self.symbol(other));
        let kind = if follows.is_some() && kind.merged_bytes().is_some() { SectionKind::ReadOnly } else { kind };
        let name = symbol.section.as_deref().or_else(|| self.pragma_section(owner, kind));
        match name.or(follows.map(|_| kind.default_name())).map(str::as_bytes) {
            Some(name) => {
                let kind = SectionKind::implied_by(name).filter(|_| self.linking.is_hosted).unwrap_or(kind);
                let is_apart = self.linking.placement.separates_named_sections || follows.is_some();
                let key =
                    SectionKey { owner: is_apart.then_some(owner), ..SectionKey::new(name, self.group_of(owner)) };
                let section = self.section(key, kind, symbol.position)?;
                self.sections[section.0].follows = follows;
                Ok(section)
            }
            None if kind.merged_bytes().is_some() => self.section_for(None, kind),
            None => self.section_beside(owner, kind.default_name(), kind),
        }
    }

    /// What `#pragma clang section` names for a symbol that would go in a section of this kind.
    pub(crate) fn pragma_section(&self, owner: SymbolId, kind: SectionKind) -> Option<&'a str> {
        let attributes = match &self.module.symbols[owner].kind {
            SymbolKind::Function(prototype) => prototype.attributes,
            SymbolKind::Variable(variable) => variable.attributes,
            _ => return None,
        };
        let key = match kind {
            SectionKind::Code => "implicit-section-name",
            SectionKind::ReadOnly => "rodata-section",
            SectionKind::Relocated => "relro-section",
            SectionKind::Data => "data-section",
            SectionKind::Zeros => "bss-section",
            _ => return None,
        };
        self.module.attributes[attributes].get(key).filter(|name| !name.is_empty())
    }

    /// A section whose name starts with `stem`, and which the linker can drop along with the owner.
    pub fn section_beside(&mut self, owner: SymbolId, stem: &'static str, kind: SectionKind) -> Result<SectionRef> {
        let (group, is_code) = (self.group_of(owner), self.module.prototype(owner).is_some());
        let placement = self.linking.placement;
        let is_apart = group.is_some() || if is_code { placement.function_sections } else { placement.data_sections };
        let key = match is_apart && !placement.shares_section_names {
            true => SectionKey::new([stem.as_bytes(), b".", &Self::name_of(self.module, owner)].concat(), group),
            false => SectionKey { owner: is_apart.then_some(owner), ..SectionKey::new(stem.as_bytes(), group) },
        };
        self.section(key, kind, self.module.symbols[owner].position)
    }

    pub(crate) fn group_of(&self, owner: SymbolId) -> Option<Group<'a>> {
        let comdat = self.module.symbols[owner].comdat.as_ref().filter(|_| self.linking.is_hosted)?;
        Some(Group { name: (*comdat.name).into(), deduplicate: comdat.deduplicate })
    }

    pub(crate) fn section(&mut self, key: SectionKey<'a>, kind: SectionKind, position: Position) -> Result<SectionRef> {
        let Some(&index) = self.section_numbers.get(&key) else {
            if key.name.contains(&0) {
                return Err(Error::new(position, "a section's name cannot hold a NUL"));
            }
            let (bytes, relocations, pieces) = Default::default();
            self.section_numbers.insert(key.clone(), self.sections.len());
            self.sections.push(Section {
                key,
                kind,
                is_retained: false,
                follows: None,
                align: 1,
                size: 0,
                bytes,
                relocations,
                pieces,
            });
            return Ok(SectionRef(self.sections.len() - 1));
        };
        // Constants may share a section with variables or with code, and it is then of that kind.
        use SectionKind::{Code, Data, ReadOnly, Relocated};
        let section = &mut self.sections[index];
        let (lesser, greater) = (section.kind.min(kind), section.kind.max(kind));
        if lesser != greater && !matches!((lesser, greater), (ReadOnly, Code | Relocated | Data) | (Relocated, Data)) {
            let name = String::from_utf8_lossy(&key.name);
            return Err(Error::new(position, format!("the section '{name}' already holds another kind of content")));
        }
        section.kind = greater;
        Ok(SectionRef(index))
    }
}
