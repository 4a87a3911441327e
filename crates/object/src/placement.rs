//! Which section each function and variable goes in.

use std::borrow::Cow;

use planish_ir::{Error, Position, Result, SymbolId, SymbolKind};

use crate::Object;
use crate::section::{ExtraFlags, Group, Section, SectionKey, SectionKind, SectionRef};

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

    pub fn add_flags(&mut self, SectionRef(index): SectionRef, flags: ExtraFlags) {
        let extra = &mut self.sections[index].extra;
        extra.is_retained |= flags.is_retained;
        extra.is_excluded |= flags.is_excluded;
        extra.is_writable |= flags.is_writable;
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
            self.section_numbers.insert(key.clone(), self.sections.len());
            self.sections.push(Section { key, kind, align: 1, ..Section::default() });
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
