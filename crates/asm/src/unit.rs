//! Assembled text, and how it enters an object.

use std::fmt::Write;

use planish_ir::{Module, Result};
use planish_object::{self as object, Contents, Declaration, Definition, Object, SectionRef, SourceLines, SymbolRef};
use planish_object::{ExtraFlags, Linking, Machine, RelocationKind, SectionKind};

use crate::source::Error;
use crate::symbols::SharedNames;

/// `I` is what the target remembers of each instruction.
pub struct Unit<I> {
    /// The first is where the text starts: in `.text`, or in the function that it is part of.
    pub sections: Vec<Section<I>>,
    pub symbols: Vec<Symbol>,
    pub names: SharedNames,
    pub warnings: Vec<Error>,
    pub(crate) lines: SourceLines,
}

/// Gives the text and the size of an instruction, from its bytes and the next relocation, whose offset counts from it.
/// With `None` it is listed as data.
pub type Spell<'a, I> = &'a dyn Fn(&Object, &I, &[u8], Option<object::Relocation>) -> Option<(String, u32)>;

/// All that a text puts in one section.
pub struct Section<I> {
    /// Empty for the section of the function that the text is part of.
    pub name: String,
    /// The name of its comdat.
    pub group: Option<String>,
    pub kind: SectionKind,
    pub flags: ExtraFlags,
    pub align: u64,
    pub bytes: Vec<u8>,
    /// The size of a section that has no bytes in the file.
    pub zeros: u32,
    /// By offset.
    pub insts: Vec<(u32, I)>,
    /// By offset.
    pub relocations: Vec<Relocation>,
}

/// What an address counts from: an index into a unit's sections, or its symbols.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Base {
    Section(usize),
    Symbol(usize),
}

/// An address that is left to the linker.
#[derive(Clone, Copy)]
pub struct Relocation {
    pub offset: u32,
    pub kind: RelocationKind,
    pub base: Base,
    pub addend: i64,
}

pub struct Symbol {
    pub name: String,
    /// A number, or a distance from a base.
    pub value: Option<(Option<Base>, i64)>,
    pub declaration: Declaration,
    /// What `.symver` calls it.
    pub versions: Vec<String>,
}

impl<I> Section<I> {
    pub(crate) fn new(name: &str, kind: SectionKind) -> Self {
        let (group, flags, bytes, zeros, insts, relocations) = Default::default();
        Section { name: name.into(), group, kind, flags, align: 1, bytes, zeros, insts, relocations }
    }

    pub fn size(&self) -> u32 {
        self.bytes.len() as u32 + self.zeros
    }

    pub fn inst_at(&self, offset: u32) -> Option<&I> {
        self.insts.binary_search_by_key(&offset, |&(at, _)| at).ok().map(|index| &self.insts[index].1)
    }

    /// The index of the relocation at this offset.
    pub fn relocation_at(&self, offset: u32) -> Option<usize> {
        self.relocations.binary_search_by_key(&offset, |relocation| relocation.offset).ok()
    }

    fn listing(&self, object: &Object, mut relocations: &[object::Relocation], spell: Spell<I>) -> String {
        let (mut out, mut listed) = (String::new(), 0);
        for &(offset, ref inst) in &self.insts {
            let (before, rest) = relocations.split_at(relocations.partition_point(|it| it.offset < offset.into()));
            let next = rest.first().map(|&it| object::Relocation { offset: it.offset - u64::from(offset), ..it });
            let Some((text, size)) = spell(object, inst, &self.bytes[offset as usize..], next) else { continue };
            object.list_data(&self.bytes, listed..offset.into(), before, &mut out);
            writeln!(out, "\t{text}").expect("a string takes any text");
            listed = (offset + size).into();
            relocations = &rest[rest.partition_point(|it| it.offset < listed)..];
        }
        object.list_data(&self.bytes, listed..self.size().into(), relocations, &mut out);
        out
    }
}

/// The object's symbols for the bases of a unit.
pub struct Bases {
    sections: Vec<(SymbolRef, i64)>,
    symbols: Vec<SymbolRef>,
}

impl Bases {
    fn locate(&self, base: Base, offset: i64) -> (SymbolRef, i64) {
        match base {
            Base::Section(index) => (self.sections[index].0, self.sections[index].1.wrapping_add(offset)),
            Base::Symbol(index) => (self.symbols[index], offset),
        }
    }

    pub fn relocation(&self, &Relocation { offset, kind, base, addend }: &Relocation) -> object::Relocation {
        let (symbol, addend) = self.locate(base, addend);
        object::Relocation { offset: offset.into(), kind, symbol, addend }
    }
}

impl<I> Unit<I> {
    /// Adds the sections, and the symbols that the text defines or speaks of.
    ///
    /// If the text is part of a function, `inline` gives that function's section and the text's address.
    /// `spell` is for an object that will be written as a listing.
    pub fn add_to(
        &self,
        object: &mut Object,
        inline: Option<(SectionRef, (SymbolRef, i64))>,
        spell: Option<Spell<I>>,
    ) -> Result<Bases> {
        let (home, start) = inline.unzip();
        let own = usize::from(inline.is_some());
        let sections = start.into_iter().chain(self.sections[own..].iter().map(|_| (object.label(), 0))).collect();
        let symbols = self.symbols.iter().map(|symbol| object.named(symbol.name.as_bytes())).collect();
        let bases = Bases { sections, symbols };
        // A statement is assembled alone, so its `.ifndef` cannot see that another has filled a comdat already.
        let mut is_repeated = vec![false; self.sections.len()];
        for (index, (source, &(label, _))) in self.sections.iter().zip(&bases.sections).enumerate().skip(own) {
            let relocations = &source.relocations.iter().map(|it| bases.relocation(it)).collect::<Vec<_>>();
            let name = source.name.clone().into_bytes();
            let section = match (&source.group, home) {
                (_, Some(home)) if name.is_empty() => home,
                (Some(group), _) => object.comdat_section(name, group.clone().into_bytes(), source.kind)?,
                (None, _) => object.named_section(name, source.kind)?,
            };
            object.add_flags(section, source.flags);
            is_repeated[index] = source.group.is_some() && object.end_of(section) > 0;
            let (symbol, align, bytes, zeros) = (Some(label), source.align, &*source.bytes, source.zeros.into());
            object.append_to(section, Contents { symbol, align, bytes, zeros, relocations, ..Contents::default() })?;
            if let Some(spell) = spell.filter(|_| !source.insts.is_empty()) {
                object.spell_last(section, source.listing(object, relocations, spell));
            }
        }
        for (source, &symbol) in self.symbols.iter().zip(&bases.symbols) {
            let value = source.value.and_then(|(base, number)| match base {
                None => Some(Definition::Number(number)),
                Some(Base::Section(index)) if is_repeated[index] => None,
                Some(base) => Some(Definition::Address(bases.locate(base, number))),
            });
            object.declare(symbol, source.declaration, value)?;
            source.versions.iter().for_each(|name| object.add_version(symbol, name.as_bytes()));
        }
        Ok(bases)
    }

    /// A relocatable object that holds this text alone.
    pub fn write(&self, machine: Machine, linking: Linking) -> Result<Vec<u8>> {
        let module = Module::default();
        let mut object = Object::new(machine, &module);
        object.linking = linking;
        let bases = self.add_to(&mut object, None, None)?;
        self.lines.add_to(&mut object, |section| (bases.sections[section].0, self.sections[section].size()))?;
        object.define_globals(|_| true)?;
        object.write_relocatable()
    }
}
