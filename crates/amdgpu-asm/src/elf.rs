//! Writes the sections and symbols as a relocatable ELF file.

use std::collections::BTreeMap;

use object::write::{self, Object, SectionId, SymbolSection};
use object::{Architecture, BinaryFormat, ComdatKind, Endianness, FileFlags, RelocationFlags, SectionFlags};
use object::{SectionKind, SymbolFlags, SymbolKind, SymbolScope, elf};
use planish_amdgpu_isa::code_object::{ELF_MACHINE, ELF_OS_ABI};

use crate::sections::Section;
use crate::values::{Definition, SymbolId, Value};
use crate::{Assembler, Result, fault};

/// The offset of `e_machine`. The writer knows no GPU, so it is given a machine with the same layout.
const MACHINE_AT: usize = 18;

impl Assembler {
    pub fn write_elf(&mut self) -> Result<Vec<u8>> {
        // The sections are copied, and so is their padding into a file that grows by doubling.
        let sizes = self.sections.all.iter().map(|section| section.bytes.len() + section.align as usize);
        planish_headroom::require(3 * sizes.sum::<usize>());
        let mut file = Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
        let (os_abi, e_flags) = (elf::OsAbi(ELF_OS_ABI), elf::FileFlags(self.gpu.e_flags()));
        file.flags = FileFlags::Elf { os_abi, abi_version: self.version.abi_version(), e_flags };
        let sections: Vec<_> = self.sections.all.iter().map(|section| add_section(&mut file, section)).collect();

        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (section, &id) in self.sections.all.iter().zip(&sections) {
            if let Some(group) = &section.group {
                groups.entry(self.symbols.id(group).0).or_default().push(id);
            }
        }
        // These must be in the file even if they are temporary or undefined.
        let mut is_needed = vec![false; self.symbols.all.len()];
        groups.keys().for_each(|&signature| is_needed[signature as usize] = true);
        for relocation in self.sections.all.iter().flat_map(|section| &section.relocations) {
            is_needed[relocation.symbol.0 as usize] |=
                relocation.kind.uses_got() || !self.symbols[relocation.symbol].is_temporary();
        }
        let symbols = (0..).zip(is_needed).map(|(id, is_needed)| self.symbol(SymbolId(id), is_needed, &sections));
        let symbols: Vec<_> =
            symbols.map(|symbol| Ok(symbol?.map(|symbol| file.add_symbol(symbol)))).collect::<Result<_>>()?;
        for (signature, sections) in groups {
            let symbol = symbols[signature as usize].ok_or_else(|| fault("a group's name must be a label"))?;
            file.add_comdat(write::Comdat { kind: ComdatKind::Any, symbol, sections });
        }

        let failed = |error: write::Error| fault(error.to_string());
        for (section, &id) in self.sections.all.iter().zip(&sections) {
            for relocation in &section.relocations {
                let place = self.symbols.place(Value::Address(relocation.symbol, relocation.addend));
                let (symbol, addend) = match (symbols[relocation.symbol.0 as usize], place) {
                    (Some(symbol), _) => (symbol, relocation.addend),
                    (None, Some((section, offset))) => (file.section_symbol(sections[section as usize]), offset),
                    (None, None) => unreachable!("a fixup refuses a temporary symbol that is undefined"),
                };
                let flags = RelocationFlags::Elf { r_type: elf::RelocationType(relocation.kind as u32) };
                let offset = relocation.offset.into();
                file.add_relocation(id, write::Relocation { offset, symbol, addend, flags }).map_err(failed)?;
            }
        }
        let mut bytes = file.write().map_err(failed)?;
        bytes[MACHINE_AT..][..2].copy_from_slice(&ELF_MACHINE.to_le_bytes());
        Ok(bytes)
    }

    /// `None` if the symbol stays out of the file. So do names of numbers, unless they are exported.
    fn symbol(&mut self, id: SymbolId, is_needed: bool, sections: &[SectionId]) -> Result<Option<write::Symbol>> {
        let symbol = &self.symbols[id];
        let is_label = matches!(symbol.definition, Definition::Label(_));
        let is_wanted = is_needed || symbol.binding.is_some() || symbol.ty != elf::STT_NOTYPE || is_label;
        if !is_wanted || symbol.is_temporary() && !is_needed {
            return Ok(None);
        }
        self.line = symbol.line;
        let size = symbol.size.map_or(Ok(0), |size| self.symbols.settle_number(size))? as u64;
        let value = self.symbols.settle(Value::Address(id, 0))?;
        let (section, value) = match (self.symbols.place(value), value) {
            (Some((section, offset)), _) => (SymbolSection::Section(sections[section as usize]), offset),
            (None, Value::Number(number)) => (SymbolSection::Absolute, number),
            (None, _) => (SymbolSection::Undefined, 0),
        };
        let symbol = &self.symbols[id];
        if symbol.name.contains('\0') {
            return Err(fault("a symbol's name cannot hold a NUL"));
        }
        let is_defined = section != SymbolSection::Undefined;
        let binding = symbol.binding.filter(|&binding| is_defined || binding != elf::STB_LOCAL);
        let binding = binding.unwrap_or(if is_defined { elf::STB_LOCAL } else { elf::STB_GLOBAL });
        Ok(Some(write::Symbol {
            name: symbol.name.clone().into(),
            value: value as u64,
            size,
            kind: SymbolKind::Label,
            scope: if binding == elf::STB_LOCAL { SymbolScope::Compilation } else { SymbolScope::Dynamic },
            weak: binding == elf::STB_WEAK,
            section,
            flags: SymbolFlags::Elf { st_info: binding | symbol.ty, st_other: symbol.visibility.into() },
        }))
    }
}

fn add_section<'a>(file: &mut Object<'a>, section: &Section) -> SectionId {
    let has_bytes = section.ty != elf::SHT_NOBITS;
    let kind = if has_bytes { SectionKind::Other } else { SectionKind::UninitializedData };
    let id = file.add_section(Vec::new(), section.name.clone().into(), kind);
    let written = file.section_mut(id);
    written.flags = SectionFlags::Elf { sh_type: section.ty, sh_flags: section.flags };
    match has_bytes {
        true => written.set_data(section.bytes.clone(), section.align.max(if section.is_code() { 4 } else { 1 })),
        false => _ = written.append_bss(section.size().into(), section.align),
    }
    id
}
