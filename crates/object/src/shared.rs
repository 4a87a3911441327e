//! Links one object by itself into a shared object.
//!
//! References to what the object defines are bound here. The loader is left only the 64-bit addresses in data and in
//! the global offset table: it rebases those, or looks up the symbol if it is undefined.

use cranelift_entity::SecondaryMap;
use object::elf;
use object::write::elf::{GnuHashTable, ProgramHeader, SectionHeader};
use planish_ir::{Error, Result, Visibility};

use crate::elf::{File, encoder, failed, numbers};
use crate::{Object, Relocation, RelocationKind, SectionKind, SymbolRef};

const PAGE: u64 = 0x1000;
const DYNAMIC_ENTRIES: u64 = 10;

/// The sections that the loader reads, by their indices in the file.
#[derive(Default)]
struct Tables {
    symbols: u32,
    gnu_hash: u32,
    hash: u32,
    strings: u32,
    relocations: Option<u32>,
    dynamic: u32,
    got: Option<u32>,
}

struct Linker<'a> {
    object: Object<'a>,
    file: File,
    /// The file's index of each section of the object.
    sections: Vec<u32>,
    tables: Tables,
    /// The symbols that the loader sees: undefined ones, then the others in the order of their hash buckets.
    exported: Vec<SymbolRef>,
    exported_names: Vec<u32>,
    /// The symbols in the global offset table.
    got: Vec<SymbolRef>,
    got_offsets: SecondaryMap<SymbolRef, Option<u32>>,
}

impl Object<'_> {
    pub fn write_shared(self) -> Result<Vec<u8>> {
        let (file, sections) = (File::new(self.machine), vec![0; self.sections.len()]);
        let (tables, exported, exported_names, got, got_offsets) = Default::default();
        let mut linker = Linker { object: self, file, sections, tables, exported, exported_names, got, got_offsets };
        linker.add_sections();
        let segments = linker.place_sections();
        linker.add_kind(SectionKind::Debug);
        linker.bind_debug_sections();
        linker.relocate()?;
        linker.fill_dynamic()?;
        let Linker { object, mut file, sections, tables, exported, exported_names, .. } = linker;
        *file.bytes(tables.symbols) = file.symbol_table(&object, &exported, &exported_names, &sections);
        file.add_symbols(&object, &sections);
        file.write(elf::ET_DYN, &segments)
    }
}

impl Linker<'_> {
    fn add_sections(&mut self) {
        let encoder = encoder(&self.object.machine);
        let mut addresses = 0;
        let loaded = self.object.sections.iter().filter(|section| section.kind != SectionKind::Debug);
        for relocation in loaded.flat_map(|section| &section.relocations) {
            let through_got = matches!(relocation.kind, RelocationKind::GotLow | RelocationKind::GotHigh);
            if through_got && self.got_offsets[relocation.symbol].is_none() {
                self.got_offsets[relocation.symbol] = Some(8 * self.got.len() as u32);
                self.got.push(relocation.symbol);
            }
            addresses += usize::from(relocation.kind == RelocationKind::Absolute64);
        }

        self.add_kind(SectionKind::Note);
        self.add_symbol_tables();
        let sh_size = (addresses + self.got.len()) as u64 * encoder.rel_size(true);
        let (sh_flags, sh_link) = (elf::SHF_ALLOC, self.tables.symbols);
        let header = SectionHeader { sh_flags, sh_link, sh_size, ..encoder.relocation_section_header(true) };
        self.tables.relocations = (sh_size > 0).then(|| self.file.add(&[b".rela.dyn"], header, Vec::new()));
        for kind in [SectionKind::ReadOnly, SectionKind::Code, SectionKind::Relocated] {
            self.add_kind(kind);
        }
        let header = encoder.dynamic_section_header(self.tables.strings);
        let (sh_flags, sh_size) = (header.sh_flags, DYNAMIC_ENTRIES * encoder.dyn_size());
        self.tables.dynamic = self.file.add(&[b".dynamic"], SectionHeader { sh_size, ..header }, Vec::new());
        let header = SectionHeader { sh_type: elf::SHT_PROGBITS, sh_flags, sh_addralign: 8, ..Default::default() };
        self.tables.got =
            (!self.got.is_empty()).then(|| self.file.add(&[b".got"], header, vec![0; 8 * self.got.len()]));
        self.add_kind(SectionKind::Data);
        self.add_kind(SectionKind::Zeros);
    }

    fn add_kind(&mut self, kind: SectionKind) {
        for (section, index) in self.object.sections.iter_mut().zip(&mut self.sections) {
            if section.kind == kind {
                *index = self.file.add_section(section);
            }
        }
    }

    fn add_symbol_tables(&mut self) {
        let (object, encoder) = (&self.object, encoder(&self.object.machine));
        let is_defined =
            |symbol: SymbolRef| object.symbols[symbol].place.is_some() || object.symbols[symbol].number.is_some();
        let is_exported = |&key: &SymbolRef| {
            !is_defined(key) || !object.is_local(key) && object.symbols[key].visibility != Visibility::Hidden
        };
        self.exported = object.symbols.keys().filter(is_exported).collect();
        let count = self.exported.len() as u32;
        let bucket_count = count / 4 + 1;
        let gnu_hash = |symbol: SymbolRef| elf::gnu_hash(&object.symbols[symbol].name);
        self.exported.sort_by_cached_key(|&symbol| is_defined(symbol).then(|| gnu_hash(symbol) % bucket_count));
        let defined = &self.exported[self.exported.partition_point(|&symbol| !is_defined(symbol))..];

        let (mut gnu_table, mut table) = (Vec::new(), Vec::new());
        let (symbol_count, bloom_count) = (defined.len() as u32, bucket_count.next_power_of_two());
        let symbol_base = count - symbol_count + 1;
        let shape = GnuHashTable { bucket_count, bloom_count, bloom_shift: 26, symbol_base, symbol_count };
        encoder.gnu_hash_table(&mut gnu_table, &shape, |index| gnu_hash(defined[index as usize]));
        let hash = |index: u32| Some(elf::hash(&object.symbols[self.exported[index.checked_sub(1)? as usize]].name));
        encoder.hash_table(&mut table, count + 1, count + 1, hash);
        let (strings, names) = object.names(&self.exported);
        self.exported_names = names;

        let (file, tables) = (&mut self.file, &mut self.tables);
        let sh_size = u64::from(count + 1) * encoder.sym_size();
        let header = SectionHeader { sh_size, ..encoder.dynsym_section_header(file.next_index() + 3, 1) };
        tables.symbols = file.add(&[b".dynsym"], header, Vec::new());
        tables.gnu_hash = file.add(&[b".gnu.hash"], encoder.gnu_hash_section_header(tables.symbols), gnu_table);
        tables.hash = file.add(&[b".hash"], encoder.hash_section_header(tables.symbols), table);
        tables.strings = file.add(&[b".dynstr"], encoder.dynstr_section_header(), strings.0);
    }

    /// Gives every section its address and offset. Segments share pages of the file, but not of memory.
    fn place_sections(&mut self) -> Vec<ProgramHeader> {
        let has = |kind| self.object.sections.iter().any(|section| section.kind == kind);
        let count = 4 + usize::from(has(SectionKind::Code)) + usize::from(has(SectionKind::Note));
        let mut offset = self.file.headers_size(count);
        let mut address = offset;
        let first = self.file.headers_size(0);
        let mut segments = vec![segment(elf::PT_PHDR, elf::PF_R, (first, first), offset - first, 8)];
        segments.push(segment(elf::PT_LOAD, elf::PF_R, (0, 0), offset, PAGE));
        let mut views = Vec::new();
        for index in 1..self.file.next_index() {
            let header = self.file.header(index);
            let flags = match header.sh_flags {
                flags if flags.contains(elf::SHF_EXECINSTR) => elf::PF_R | elf::PF_X,
                flags if flags.contains(elf::SHF_WRITE) => elf::PF_R | elf::PF_W,
                _ => elf::PF_R,
            };
            let is_new = segments.last().is_some_and(|last| last.p_flags != flags);
            let start = (address + if is_new { PAGE } else { 0 }).next_multiple_of(header.sh_addralign);
            if header.sh_type != elf::SHT_NOBITS {
                offset += if is_new { (start - address) % PAGE } else { start - address };
            }
            (header.sh_addr, header.sh_offset) = (start, offset);
            let view = |ty, align| segment(ty, flags, (offset, start), header.sh_size, align);
            match header.sh_type {
                elf::SHT_DYNAMIC => views.push(view(elf::PT_DYNAMIC, header.sh_addralign)),
                elf::SHT_NOTE => views.push(view(elf::PT_NOTE, header.sh_addralign)),
                _ => {}
            }
            segments.extend(is_new.then(|| view(elf::PT_LOAD, PAGE)));
            address = start + header.sh_size;
            offset += if header.sh_type == elf::SHT_NOBITS { 0 } else { header.sh_size };
            let last = segments.len() - 1;
            let load = &mut segments[last];
            (load.p_filesz, load.p_memsz) = (offset - load.p_offset, address - load.p_vaddr);
        }
        segments.extend(views.into_iter().rev());
        segments
    }

    fn address(&mut self, symbol: SymbolRef) -> Option<u64> {
        let place = self.object.symbols[symbol].place?;
        Some(self.file.header(self.sections[place.section]).sh_addr.wrapping_add(place.offset))
    }

    /// They are not loaded, and hold addresses as they would be if the object were loaded at 0.
    fn bind_debug_sections(&mut self) {
        for section in 0..self.sections.len() {
            if self.object.sections[section].kind != SectionKind::Debug {
                continue;
            }
            for relocation in std::mem::take(&mut self.object.sections[section].relocations) {
                let address = self.address(relocation.symbol).unwrap_or(0).wrapping_add_signed(relocation.addend);
                let size = if relocation.kind == RelocationKind::Absolute32 { 4 } else { 8 };
                let place = &mut self.file.bytes(self.sections[section])[relocation.offset as usize..];
                place[..size].copy_from_slice(&address.to_le_bytes()[..size]);
            }
        }
    }

    fn relocate(&mut self) -> Result<()> {
        let got = self.tables.got.map_or(0, |got| self.file.header(got).sh_addr);
        let kind = RelocationKind::Absolute64;
        let entry = |(&symbol, index): (_, u64)| Relocation { offset: got + 8 * index, kind, symbol, addend: 0 };
        let mut deferred: Vec<Relocation> = self.got.iter().zip(0..).map(entry).collect();
        for section in 0..self.sections.len() {
            let index = self.sections[section];
            let base = self.file.header(index).sh_addr;
            for relocation in std::mem::take(&mut self.object.sections[section].relocations) {
                let (place, symbol) = (base + relocation.offset, relocation.symbol);
                let (target, bytes) = match relocation.kind {
                    _ if self.object.symbols[symbol].number.is_some() => {
                        return Err(self.error(symbol, "is needed, but assembly sets it to a number"));
                    }
                    RelocationKind::Absolute64 => {
                        deferred.push(Relocation { offset: place, ..relocation });
                        continue;
                    }
                    RelocationKind::Absolute32 | RelocationKind::Rebase | RelocationKind::Numbered(_) => {
                        return Err(self.error(symbol, "does not fit the 32 bits that are to hold it"));
                    }
                    RelocationKind::Relative64 => (self.address(symbol), 0..8),
                    RelocationKind::Relative32 | RelocationKind::RelativeLow => (self.address(symbol), 0..4),
                    RelocationKind::RelativeHigh => (self.address(symbol), 4..8),
                    RelocationKind::GotLow => (self.got_offsets[symbol].map(|at| got + u64::from(at)), 0..4),
                    RelocationKind::GotHigh => (self.got_offsets[symbol].map(|at| got + u64::from(at)), 4..8),
                };
                let target =
                    target.ok_or_else(|| self.error(symbol, "is needed, but the module does not define it"))?;
                let distance = target.wrapping_add_signed(relocation.addend).wrapping_sub(place).to_le_bytes();
                self.file.bytes(index)[relocation.offset as usize..][..bytes.len()].copy_from_slice(&distance[bytes]);
            }
        }
        self.defer(deferred);
        Ok(())
    }

    /// Lists the addresses that the loader must fill in.
    fn defer(&mut self, relocations: Vec<Relocation>) {
        let Some(index) = self.tables.relocations else { return };
        let (numbers, mut table) = (numbers(&self.exported), Vec::new());
        for relocation in relocations {
            if let Some(address) = self.address(relocation.symbol) {
                let addend = relocation.addend.wrapping_add_unsigned(address);
                self.file.relocation(&mut table, &Relocation { kind: RelocationKind::Rebase, addend, ..relocation }, 0);
            } else {
                self.file.relocation(&mut table, &relocation, numbers[relocation.symbol]);
            }
        }
        *self.file.bytes(index) = table;
    }

    fn error(&self, symbol: SymbolRef, what: &str) -> Error {
        let (position, symbol) = (self.object.position_of(symbol), &self.object.symbols[symbol]);
        Error::new(position, format!("the address of '{}' {what}", String::from_utf8_lossy(&symbol.name)))
    }

    fn fill_dynamic(&mut self) -> Result<()> {
        let (encoder, tables, file) = (encoder(&self.object.machine), &self.tables, &mut self.file);
        let mut entries = vec![
            (elf::DT_SYMTAB, file.header(tables.symbols).sh_addr),
            (elf::DT_SYMENT, encoder.sym_size()),
            (elf::DT_STRTAB, file.header(tables.strings).sh_addr),
            (elf::DT_STRSZ, file.header(tables.strings).sh_size),
            (elf::DT_GNU_HASH, file.header(tables.gnu_hash).sh_addr),
            (elf::DT_HASH, file.header(tables.hash).sh_addr),
        ];
        if let Some(index) = tables.relocations {
            let SectionHeader { sh_addr, sh_size, sh_entsize, .. } = *file.header(index);
            entries.extend([(elf::DT_RELA, sh_addr), (elf::DT_RELASZ, sh_size), (elf::DT_RELAENT, sh_entsize)]);
        }
        entries.resize(DYNAMIC_ENTRIES as usize, (elf::DT_NULL, 0));
        let table = file.bytes(tables.dynamic);
        entries.into_iter().try_for_each(|(tag, value)| encoder.dynamic(table, tag, value)).map_err(failed)
    }
}

fn segment(
    p_type: elf::ProgramType,
    p_flags: elf::ProgramFlags,
    (p_offset, p_vaddr): (u64, u64),
    size: u64,
    p_align: u64,
) -> ProgramHeader {
    ProgramHeader { p_type, p_flags, p_offset, p_vaddr, p_paddr: p_vaddr, p_filesz: size, p_memsz: size, p_align }
}
