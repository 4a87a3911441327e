//! What relocatable and shared ELF files share: the table of sections, symbol tables and the order of the file.

use cranelift_entity::SecondaryMap;
use object::write::elf::{Encoder, FileHeader, FileHeaderLayout, ProgramHeader, Rel, SectionHeader, Sym};
use object::{LittleEndian, elf};
use planish_ir::{Error, Position, Result, Visibility};

use crate::section::Section;
use crate::symbol::{Binding, Symbol};
use crate::{Machine, Object, Relocation, SectionKind, SymbolRef, SymbolType};

pub(crate) fn encoder(machine: &Machine) -> Encoder<LittleEndian> {
    Encoder::new(LittleEndian, true, elf::Machine(machine.number))
}

pub(crate) fn failed(error: object::write::Error) -> Error {
    Error::internal(Position::NONE, error)
}

/// A string table.
pub(crate) struct Strings(pub Vec<u8>);

impl Strings {
    pub fn new() -> Self {
        Strings(vec![0])
    }

    pub fn add(&mut self, parts: &[&[u8]]) -> u32 {
        let offset = self.0.len() as u32;
        parts.iter().for_each(|part| self.0.extend_from_slice(part));
        self.0.push(0);
        offset
    }
}

/// The sections of a file, in its order. Their indices count from 1.
pub(crate) struct File {
    machine: Machine,
    sections: Vec<(SectionHeader, Vec<u8>)>,
    names: Strings,
}

impl File {
    pub fn new(machine: Machine) -> Self {
        File { machine, sections: Vec::with_capacity(16), names: Strings::new() }
    }

    pub fn next_index(&self) -> u32 {
        self.sections.len() as u32 + 1
    }

    /// The size is that of the bytes, unless the header gives a greater one.
    pub fn add(&mut self, name: &[&[u8]], header: SectionHeader, bytes: Vec<u8>) -> u32 {
        let sh_size = header.sh_size.max(bytes.len() as u64);
        self.sections.push((SectionHeader { sh_name: self.names.add(name), sh_size, ..header }, bytes));
        self.sections.len() as u32
    }

    /// Adds a section of the object, and takes its bytes.
    pub fn add_section(&mut self, section: &mut Section) -> u32 {
        let (kind, sh_type) = (section.kind, section.kind.ty().1);
        let sh_flags = section.flags().fold(elf::SectionFlags::default(), |flags, (flag, _)| flags | flag);
        let (sh_size, sh_addralign, sh_entsize) =
            (section.size, section.align, kind.merged_bytes().unwrap_or(0).into());
        let header = SectionHeader { sh_type, sh_flags, sh_size, sh_addralign, sh_entsize, ..Default::default() };
        self.add(&[&section.key.name], header, std::mem::take(&mut section.bytes))
    }

    pub fn header(&mut self, index: u32) -> &mut SectionHeader {
        &mut self.sections[index as usize - 1].0
    }

    pub fn bytes(&mut self, index: u32) -> &mut Vec<u8> {
        &mut self.sections[index as usize - 1].1
    }

    /// Adds `.symtab` and its strings, and returns its index and each symbol's number in it.
    /// `sections` maps the object's sections to this file's.
    pub fn add_symbols(&mut self, object: &Object, sections: &[u32]) -> (u32, SecondaryMap<SymbolRef, u32>) {
        let listed = object.symbols.keys().filter(|&key| !(object.symbols[key].is_temporary && object.is_local(key)));
        let (mut order, globals): (Vec<_>, Vec<_>) = listed.partition(|&key| object.is_local(key));
        let first_global = order.len() as u32 + 1;
        order.extend(globals);
        let (strings, names) = object.names(&order);
        let table = self.symbol_table(object, &order, &names, sections);
        let encoder = encoder(&self.machine);
        let index = self.add(&[b".symtab"], encoder.symtab_section_header(self.next_index() + 1, first_global), table);
        self.add(&[b".strtab"], encoder.strtab_section_header(), strings.0);
        if sections.iter().any(|&section| section >= u32::from(elf::SHN_LORESERVE)) {
            let section = |&key: &SymbolRef| object.symbols[key].place.map_or(0, |place| sections[place.section]);
            let large = [0].into_iter().chain(order.iter().map(section)).flat_map(u32::to_le_bytes).collect();
            self.add(&[b".symtab_shndx"], encoder.symtab_shndx_section_header(index), large);
        }
        (index, numbers(&order))
    }

    pub fn symbol_table(&mut self, object: &Object, order: &[SymbolRef], names: &[u32], sections: &[u32]) -> Vec<u8> {
        let encoder = encoder(&self.machine);
        let mut table = Vec::with_capacity((order.len() + 1) * encoder.sym_size() as usize);
        encoder.null_symbol(&mut table);
        for (&key, &st_name) in order.iter().zip(names) {
            let symbol = &object.symbols[key];
            let section = symbol.place.map(|place| sections[place.section]);
            let base = section.map_or(0, |section| self.header(section).sh_addr);
            let (st_shndx, st_value, st_size) = match (symbol.place, symbol.common) {
                (Some(at), _) => (elf::SHN_UNDEF, base.wrapping_add(at.offset), at.size),
                (_, Some((size, align))) => (elf::SHN_COMMON, align, size),
                _ => symbol.number.map_or((elf::SHN_UNDEF, 0, 0), |number| (elf::SHN_ABS, number as u64, 0)),
            };
            let (st_info, st_other) = describe(symbol, object.is_local(key));
            encoder.symbol(&mut table, &Sym { section, st_name, st_info, st_other, st_shndx, st_value, st_size });
        }
        table
    }

    pub fn relocation(&self, table: &mut Vec<u8>, relocation: &Relocation, r_sym: u32) {
        let r_type = elf::RelocationType((self.machine.relocation_type)(relocation.kind));
        let entry = Rel { r_offset: relocation.offset, r_sym, r_type, r_addend: relocation.addend };
        encoder(&self.machine).relocation(table, true, &entry);
    }

    /// Where the first section can start.
    pub fn headers_size(&self, segments: usize) -> u64 {
        let encoder = encoder(&self.machine);
        encoder.file_header_size() + segments as u64 * encoder.program_header_size()
    }

    /// Sections that have no offset yet follow those that have.
    pub fn write(mut self, e_type: elf::FileType, segments: &[ProgramHeader]) -> Result<Vec<u8>> {
        let (machine, encoder) = (self.machine, encoder(&self.machine));
        let shstrtab_index = self.add(&[b".shstrtab"], encoder.strtab_section_header(), Vec::new());
        self.header(shstrtab_index).sh_size = self.names.0.len() as u64;
        *self.bytes(shstrtab_index) = std::mem::take(&mut self.names.0);

        let mut end = self.headers_size(segments.len());
        for (header, bytes) in &mut self.sections {
            if header.sh_offset == 0 {
                header.sh_offset = end.next_multiple_of(header.sh_addralign.clamp(1, 4096));
            }
            end = header.sh_offset + bytes.len() as u64;
        }
        let layout = FileHeaderLayout {
            e_phoff: if segments.is_empty() { 0 } else { encoder.file_header_size() },
            segment_num: segments.len() as u32,
            e_shoff: end.next_multiple_of(8),
            section_num: self.next_index(),
            shstrtab_index,
        };
        let header = FileHeader {
            os_abi: elf::OsAbi(machine.os_abi),
            abi_version: machine.abi_version,
            e_type,
            e_machine: elf::Machine(machine.number),
            e_entry: 0,
            e_flags: elf::FileFlags(machine.flags),
        };

        let size = layout.e_shoff + u64::from(layout.section_num) * encoder.section_header_size();
        planish_headroom::require(size as usize);
        let mut out = Vec::with_capacity(size as usize);
        encoder.file_header(&mut out, &header, &layout).map_err(failed)?;
        segments.iter().for_each(|segment| encoder.program_header(&mut out, segment));
        for (header, bytes) in &mut self.sections {
            out.resize(header.sh_offset as usize, 0);
            out.extend(std::mem::take(bytes));
        }
        out.resize(layout.e_shoff as usize, 0);
        encoder.null_section_header(&mut out, &layout);
        self.sections.iter().for_each(|(header, _)| encoder.section_header(&mut out, header));
        Ok(out)
    }
}

impl Section<'_> {
    /// Each of its flags, with the letter that it has in a listing.
    pub(crate) fn flags(&self) -> impl Iterator<Item = (elf::SectionFlags, char)> {
        let flags = [
            (self.kind != SectionKind::Debug, (elf::SHF_ALLOC, 'a')),
            (self.kind == SectionKind::Code, (elf::SHF_EXECINSTR, 'x')),
            (self.kind.is_writable() || self.extra.is_writable, (elf::SHF_WRITE, 'w')),
            (self.kind.merged_bytes().is_some(), (elf::SHF_MERGE, 'M')),
            (self.kind == SectionKind::Strings, (elf::SHF_STRINGS, 'S')),
            (self.kind.is_thread_local(), (elf::SHF_TLS, 'T')),
            (self.extra.is_retained, (elf::SHF_GNU_RETAIN, 'R')),
            (self.extra.is_excluded, (elf::SHF_EXCLUDE, 'e')),
            (self.follows.is_some(), (elf::SHF_LINK_ORDER, 'o')),
            (self.key.group.is_some(), (elf::SHF_GROUP, 'G')),
        ];
        flags.into_iter().filter_map(|(has, flag)| has.then_some(flag))
    }
}

impl Object<'_> {
    pub(crate) fn is_local(&self, symbol: SymbolRef) -> bool {
        let Symbol { binding, place, number, .. } = self.symbols[symbol];
        binding == Binding::Local && (place.is_some() || number.is_some())
    }

    /// A string table with these symbols' names, and the offset of each.
    pub(crate) fn names(&self, order: &[SymbolRef]) -> (Strings, Vec<u32>) {
        let mut strings = Strings::new();
        let names = order.iter().map(|&symbol| strings.add(&[&self.symbols[symbol].name])).collect();
        (strings, names)
    }
}

/// Each symbol's number in a table that lists them in this order.
pub(crate) fn numbers(order: &[SymbolRef]) -> SecondaryMap<SymbolRef, u32> {
    let mut numbers = SecondaryMap::new();
    order.iter().zip(1..).for_each(|(&symbol, number)| numbers[symbol] = number);
    numbers
}

fn describe(symbol: &Symbol, is_local: bool) -> (elf::SymbolInfo, elf::SymbolOther) {
    let binding = match symbol.binding {
        _ if is_local => elf::STB_LOCAL,
        Binding::Weak => elf::STB_WEAK,
        _ => elf::STB_GLOBAL,
    };
    let ty = match symbol.ty {
        SymbolType::ThreadLocal => elf::STT_TLS,
        _ if symbol.place.is_none() && symbol.common.is_none() => elf::STT_NOTYPE,
        SymbolType::Untyped => elf::STT_NOTYPE,
        SymbolType::Indirect => elf::STT_GNU_IFUNC,
        SymbolType::Section => elf::STT_SECTION,
        SymbolType::Function => elf::STT_FUNC,
        SymbolType::Object => elf::STT_OBJECT,
    };
    let visibility = match symbol.visibility {
        Visibility::Default => elf::STV_DEFAULT,
        Visibility::Hidden => elf::STV_HIDDEN,
        Visibility::Protected => elf::STV_PROTECTED,
    };
    (elf::SymbolInfo::new(binding, ty), elf::SymbolOther::default().with_visibility(visibility))
}
