//! Writes an object for a linker.

use object::elf;
use object::write::elf::SectionHeader;
use planish_ir::Result;
use rustc_hash::FxHashMap;

use crate::elf::{File, encoder};
use crate::section::{STACK_NOTE, SectionKey};
use crate::symbol::{Binding, Place, Symbol};
use crate::{Object, SectionKind, SymbolRef, SymbolType, write_uleb};

const SHT_LLVM_ADDRSIG: elf::SectionType = elf::SectionType(0x6fff_4c03);

/// A group of sections: its own index in the file, and the symbol that names it.
struct GroupHeader {
    index: u32,
    signature: SymbolRef,
}

impl Object<'_> {
    pub fn write_relocatable(mut self) -> Result<Vec<u8>> {
        let needs_gnu = self.symbols.values().any(|symbol| symbol.ty == SymbolType::Indirect)
            || self.sections.iter().any(|section| section.extra.is_retained);
        if needs_gnu && self.machine.os_abi == elf::ELFOSABI_NONE.0 {
            self.machine.os_abi = elf::ELFOSABI_GNU.0;
        }
        let (mut file, encoder) = (File::new(self.machine), encoder(&self.machine));
        let (groups, group_of) = self.add_groups(&mut file);
        let significant: Vec<_> = self.significant().collect();
        significant.iter().for_each(|&symbol| self.symbols[symbol].is_temporary = false);
        self.add_code_markers();
        self.avoid_temporaries();

        let sections: Vec<u32> = self.sections.iter_mut().map(|section| file.add_section(section)).collect();
        let (sh_link, numbers) = file.add_symbols(&self, &sections);
        for ((section, &sh_info), group) in self.sections.iter_mut().zip(&sections).zip(group_of) {
            if let Some(place) = section.follows.and_then(|other| self.symbols[other].place) {
                file.header(sh_info).sh_link = sections[place.section];
            }
            let relocations = std::mem::take(&mut section.relocations);
            let table = (!relocations.is_empty()).then(|| {
                let mut table = Vec::with_capacity(relocations.len() * encoder.rel_size(true) as usize);
                for relocation in &relocations {
                    file.relocation(&mut table, relocation, numbers[relocation.symbol]);
                }
                let header = SectionHeader { sh_link, sh_info, ..encoder.relocation_section_header(true) };
                file.add(&[b".rela", &section.key.name], header, table)
            });
            if let Some(group) = group {
                for member in table.into_iter().chain([sh_info]) {
                    file.header(member).sh_flags |= elf::SHF_GROUP;
                    file.bytes(group).extend(member.to_le_bytes());
                }
            }
        }
        for GroupHeader { index, signature } in groups {
            let (sh_size, header) = (file.bytes(index).len() as u64, file.header(index));
            (header.sh_size, header.sh_link, header.sh_info) = (sh_size, sh_link, numbers[signature]);
        }
        if self.linking.addrsig {
            let (mut list, sh_type, sh_flags) = (Vec::new(), SHT_LLVM_ADDRSIG, elf::SHF_EXCLUDE);
            significant.iter().for_each(|&symbol| write_uleb(&mut list, numbers[symbol].into()));
            let header = SectionHeader { sh_type, sh_flags, sh_link, sh_addralign: 1, ..Default::default() };
            file.add(&[b".llvm_addrsig"], header, list);
        }
        // Without this empty section a linker would make the stack executable.
        if !self.section_numbers.contains_key(&SectionKey::new(STACK_NOTE.as_bytes(), None)) {
            let marker = SectionHeader { sh_type: elf::SHT_PROGBITS, sh_addralign: 1, ..Default::default() };
            file.add(&[STACK_NOTE.as_bytes()], marker, Vec::new());
        }
        file.write(elf::ET_REL, &[])
    }

    /// Adds a header for each group, which must come before its members, and says which each section is in.
    fn add_groups(&mut self, file: &mut File) -> (Vec<GroupHeader>, Vec<Option<u32>>) {
        let (mut groups, mut indices) = (Vec::new(), FxHashMap::default());
        let group_of = (0..self.sections.len()).map(|section| {
            let group = self.sections[section].key.group.clone()?;
            Some(*indices.entry(group).or_insert_with_key(|group| {
                let in_module = self.module_symbol(&group.name).and_then(|id| self.symbol_of[id].expand());
                let signature = in_module.or_else(|| self.other_names.get(&*group.name).copied());
                let signature =
                    signature.unwrap_or_else(|| self.mark(section, group.name.to_vec(), SymbolType::Untyped));
                self.symbols[signature].is_temporary = false;
                let (header, flags) = (encoder(&self.machine).comdat_section_header(), u32::from(group.deduplicate));
                let index = file.add(&[b".group"], header, flags.to_le_bytes().into());
                groups.push(GroupHeader { index, signature });
                index
            }))
        });
        let group_of = group_of.collect();
        (groups, group_of)
    }

    /// A new local symbol at the start of a section.
    fn mark(&mut self, section: usize, name: Vec<u8>, ty: SymbolType) -> SymbolRef {
        let place = Some(Place { section, offset: 0, size: 0 });
        self.symbols.push(Symbol { place, ..Symbol::new(name, Binding::Local, ty) })
    }

    fn add_code_markers(&mut self) {
        let Some(name) = self.linking.code_marker else { return };
        for section in 0..self.sections.len() {
            if self.sections[section].kind == SectionKind::Code {
                self.mark(section, name.into(), SymbolType::Untyped);
            }
        }
    }

    /// Makes relocations name a section in place of a temporary symbol, or keeps the symbol where that would not do.
    fn avoid_temporaries(&mut self) {
        let mut section_symbols = vec![None; self.sections.len()];
        for section in 0..self.sections.len() {
            let mut relocations = std::mem::take(&mut self.sections[section].relocations);
            for relocation in &mut relocations {
                let symbol = &mut self.symbols[relocation.symbol];
                let Some(place) = symbol.place.filter(|_| symbol.is_temporary) else { continue };
                // The linker finds the entry of a merged section by the sum, and a table's entry by the symbol alone.
                let leaves_entry = self.sections[place.section].kind.merged_bytes().is_some() && relocation.addend != 0;
                let is_through_table = self.linking.needs_symbol.is_some_and(|needs| needs(relocation.kind));
                if leaves_entry || is_through_table || symbol.ty == SymbolType::Indirect {
                    symbol.is_temporary = false;
                    continue;
                }
                relocation.addend = relocation.addend.wrapping_add_unsigned(place.offset);
                relocation.symbol = *section_symbols[place.section]
                    .get_or_insert_with(|| self.mark(place.section, Vec::new(), SymbolType::Section));
            }
            self.sections[section].relocations = relocations;
        }
    }

    /// The symbols whose addresses the program may compare, if a list of them is wanted.
    pub(crate) fn significant(&self) -> impl Iterator<Item = SymbolRef> {
        let symbols = self.symbols.iter().filter(|_| self.linking.addrsig);
        symbols.filter_map(|(key, symbol)| (!self.module.symbols[symbol.source?].unnamed_address).then_some(key))
    }
}
