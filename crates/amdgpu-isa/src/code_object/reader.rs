//! Reads a linked or a relocatable code object, and lays it out as a loader would.
//!
//! Any bytes give a result or an error. Every offset in the result lies inside the image.

use std::collections::HashMap;
use std::ops::Range;

use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader, Rela, SectionHeader, SectionTable, Sym};
use object::{LittleEndian as LE, SectionIndex};

use super::lines::{LineTable, SECTIONS};
use super::{
    ELF_MACHINE, ELF_OS_ABI, Error, KernelDescriptor, KernelMetadata, Metadata, NOTE_NAME, NOTE_TYPE, Relocation,
    RelocationKind, Version,
};
use crate::Gpu;

type Header = FileHeader64<LE>;

/// The most memory that a code object may take when loaded.
const MAX_IMAGE: u64 = 1 << 30;
const PAGE: u64 = 4096;

/// A code object. Offsets count from the start of its image.
#[derive(Clone, Debug)]
pub struct CodeObject {
    /// With the default wave size; each kernel has its own.
    pub gpu: Gpu,
    pub version: Version,
    /// The memory that the image occupies: segments, or in a relocatable object sections.
    pub regions: Vec<Region>,
    /// The parts that hold instructions.
    pub code: Vec<Range<u64>>,
    pub symbols: Vec<Symbol>,
    /// Sorted by offset.
    pub relocations: Vec<Relocation>,
    /// In the order of the metadata.
    pub kernels: Vec<Kernel>,
    /// The formats of `printf`.
    pub printf: Vec<String>,
    /// Those that line tables need, with offsets in the image for addresses.
    line_sections: [Vec<u8>; SECTIONS.len()],
    contents: Vec<u8>,
    /// Where the slot for the address of the first symbol is, if a relocatable object needs such slots.
    got: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    pub range: Range<u64>,
    pub writable: bool,
    pub executable: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// A section's symbol bears the section's name.
    pub name: String,
    /// None if it is not in the image: undefined, or absolute.
    pub offset: Option<u64>,
    /// The value of an absolute symbol; zero for a weak one that is undefined.
    pub absolute: Option<u64>,
    pub size: u64,
    pub is_function: bool,
}

#[derive(Clone, Debug)]
pub struct Kernel {
    /// With the wave size and modes of the descriptor.
    pub gpu: Gpu,
    pub metadata: KernelMetadata,
    pub descriptor: KernelDescriptor,
    pub descriptor_offset: u64,
    /// The offset of its first instruction.
    pub entry: u64,
}

fn damaged(what: impl Into<String>) -> Error {
    Error::Damaged(what.into())
}

impl CodeObject {
    pub fn parse(file: &[u8]) -> Result<Self, Error> {
        let (header, version) = read_header(file)?;
        let mut reader = Reader {
            file,
            sections: header.sections(LE, file)?,
            is_linked: header.e_type(LE) == elf::ET_DYN,
            starts: Vec::new(),
            object: CodeObject {
                gpu: Gpu::from_e_flags(header.e_flags(LE).0)?,
                version,
                regions: Vec::new(),
                code: Vec::new(),
                symbols: Vec::new(),
                relocations: Vec::new(),
                kernels: Vec::new(),
                printf: Vec::new(),
                line_sections: Default::default(),
                contents: Vec::new(),
                got: 0,
            },
        };
        reader.lay_out(header)?;
        reader.read_symbols_and_relocations()?;
        reader.read_kernels()?;
        for (index, id) in SECTIONS.into_iter().enumerate() {
            reader.object.line_sections[index] = reader.read_debug_section(id.name())?;
        }
        Ok(reader.object)
    }

    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.kernels.iter().find(|kernel| kernel.metadata.name == name)
    }

    pub fn line_table(&self) -> LineTable {
        LineTable::new(self.line_sections.clone())
    }

    /// The image before relocation.
    pub fn contents(&self) -> &[u8] {
        &self.contents
    }

    /// The image as it runs at this address, which should be a multiple of 4096.
    pub fn load(&self, base: u64) -> Result<Vec<u8>, Error> {
        planish_headroom::ensure(self.contents.len())?;
        let mut image = self.contents.clone();
        let mut write = |offset: u64, value: u64, size| {
            image[offset as usize..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
        };
        for relocation in &self.relocations {
            let mut target = base;
            if let Some(index) = relocation.symbol {
                let symbol = &self.symbols[index];
                let address = symbol.offset.map(|offset| base.wrapping_add(offset)).or(symbol.absolute);
                target = address.ok_or_else(|| Error::Undefined(symbol.name.clone()))?;
                if relocation.kind.uses_got() {
                    let slot = self.got + 8 * index as u64;
                    write(slot, target, 8);
                    target = base.wrapping_add(slot);
                }
            }
            let place = base.wrapping_add(relocation.offset);
            let value = relocation.kind.value(target.wrapping_add_signed(relocation.addend), place);
            write(relocation.offset, value, relocation.kind.size());
        }
        Ok(image)
    }

    /// The relocation that fills in this offset.
    pub fn relocation_at(&self, offset: u64) -> Option<&Relocation> {
        let index = self.relocations.binary_search_by_key(&offset, |relocation| relocation.offset);
        index.ok().map(|index| &self.relocations[index])
    }

    /// Whether so many bytes at this offset are inside the image.
    fn holds(&self, offset: u64, size: u64) -> bool {
        offset.checked_add(size).is_some_and(|end| end <= self.contents.len() as u64)
    }

    /// Adds a region that starts with `data`.
    fn place(&mut self, start: u64, size: u64, data: &[u8], writable: bool, executable: bool) -> Result<(), Error> {
        let too_large = || Error::Unsupported(format!("it takes more than {} MiB of memory", MAX_IMAGE >> 20));
        let end = start.checked_add(size).filter(|&end| end <= MAX_IMAGE).ok_or_else(too_large)?;
        if start < self.contents.len() as u64 || data.len() as u64 > size {
            return Err(damaged("its segments overlap"));
        }
        let more = end as usize - self.contents.len();
        self.contents.try_reserve(more).map_err(|_| planish_headroom::Shortage(more))?;
        self.contents.resize(start as usize, 0);
        self.contents.extend_from_slice(data);
        self.contents.resize(end as usize, 0);
        self.regions.push(Region { range: start..end, writable, executable });
        Ok(())
    }

    fn next_free(&self, align: u64) -> u64 {
        (self.contents.len() as u64).next_multiple_of(align.clamp(1, PAGE))
    }
}

fn read_header(file: &[u8]) -> Result<(&Header, Version), Error> {
    if !file.starts_with(&elf::ELFMAG) {
        return Err(Error::NotCodeObject("it is not an ELF file"));
    }
    let header = Header::parse(file)?;
    if !header.is_little_endian() || header.e_machine(LE).0 != ELF_MACHINE {
        return Err(Error::NotCodeObject("it is for another machine"));
    }
    if header.e_ident().os_abi.0 != ELF_OS_ABI {
        return Err(Error::Unsupported("it is not for the amdhsa runtime".into()));
    }
    if ![elf::ET_DYN, elf::ET_REL].contains(&header.e_type(LE)) {
        return Err(Error::Unsupported("it is neither shared nor relocatable".into()));
    }
    let abi = header.e_ident().abi_version;
    let unsupported = || Error::Unsupported(format!("its version is {}, not 5 or 6", u32::from(abi) + 2));
    let version = [Version::V5, Version::V6].into_iter().find(|version| version.abi_version() == abi);
    Ok((header, version.ok_or_else(unsupported)?))
}

struct Reader<'a> {
    file: &'a [u8],
    sections: SectionTable<'a, Header>,
    is_linked: bool,
    /// For each section that is loaded, what to add to the addresses that symbols and relocations give in it.
    starts: Vec<Option<u64>>,
    object: CodeObject,
}

impl Reader<'_> {
    fn lay_out(&mut self, header: &Header) -> Result<(), Error> {
        let segments = header.program_headers(LE, self.file)?.iter();
        for segment in segments.filter(|segment| self.is_linked && segment.p_type(LE) == elf::PT_LOAD) {
            let data = segment.data(LE, self.file).map_err(|_| damaged("a segment lies outside the file"))?;
            let [writable, executable] = [elf::PF_W, elf::PF_X].map(|flag| segment.p_flags(LE).contains(flag));
            self.object.place(segment.p_vaddr(LE), segment.p_memsz(LE), data, writable, executable)?;
        }
        for section in self.sections.iter() {
            let flags = section.sh_flags(LE);
            if !flags.contains(elf::SHF_ALLOC) {
                self.starts.push(None);
                continue;
            }
            let (size, executable) = (section.sh_size(LE), flags.contains(elf::SHF_EXECINSTR));
            let start =
                if self.is_linked { section.sh_addr(LE) } else { self.object.next_free(section.sh_addralign(LE)) };
            if !self.is_linked {
                let (data, writable) = (section.data(LE, self.file)?, flags.contains(elf::SHF_WRITE));
                self.object.place(start, size, data, writable, executable)?;
            }
            if executable && size != 0 {
                if !self.object.holds(start, size) {
                    return Err(damaged("code lies outside the segments"));
                }
                self.object.code.push(start..start + size);
            }
            self.starts.push(Some(if self.is_linked { 0 } else { start }));
        }
        Ok(())
    }

    fn start(&self, section: SectionIndex) -> Option<u64> {
        self.starts.get(section.0).copied().flatten()
    }

    /// A linked object has its relocations on the dynamic symbols, and perhaps further symbols for debugging.
    fn read_symbols_and_relocations(&mut self) -> Result<(), Error> {
        let count = self.read_symbols(if self.is_linked { elf::SHT_DYNSYM } else { elf::SHT_SYMTAB })?;
        for section in self.sections.iter() {
            let Some((relocations, _)) = section.rela(LE, self.file)? else { continue };
            let is_loaded = section.sh_flags(LE).contains(elf::SHF_ALLOC);
            let start = if self.is_linked { is_loaded.then_some(0) } else { self.start(section.info_link(LE)) };
            let Some(start) = start else { continue };
            for relocation in relocations.iter().filter(|relocation| relocation.r_type(LE, false).0 != 0) {
                let number = relocation.r_type(LE, false).0;
                let unknown = || Error::Unsupported(format!("it has a relocation of type {number}"));
                let kind = RelocationKind::from_number(number).ok_or_else(unknown)?;
                let offset = start.wrapping_add(relocation.r_offset(LE));
                let symbol = (relocation.r_sym(LE, false) as usize).checked_sub(1);
                if !self.object.holds(offset, kind.size() as u64) || symbol.is_some_and(|index| index >= count) {
                    return Err(damaged("a relocation is out of bounds"));
                }
                self.object.relocations.push(Relocation { offset, kind, symbol, addend: relocation.r_addend(LE) });
            }
        }
        self.object.relocations.sort_by_key(|relocation| relocation.offset);
        if self.object.relocations.iter().any(|relocation| relocation.kind.uses_got()) {
            self.object.got = self.object.next_free(8);
            self.object.place(self.object.got, 8 * count as u64, &[], false, false)?;
        }
        if self.is_linked {
            self.read_symbols(elf::SHT_SYMTAB)?;
        }
        Ok(())
    }

    /// Adds the symbols of one table, less those that an earlier one had, and returns how many there then are.
    fn read_symbols(&mut self, kind: elf::SectionType) -> Result<usize, Error> {
        let table = self.sections.symbols(LE, self.file, kind)?;
        let earlier: HashMap<_, _> =
            self.object.symbols.iter().map(|symbol| (symbol.name.clone(), symbol.offset)).collect();
        for (index, symbol) in table.enumerate().skip(1) {
            let section = table.symbol_section(LE, symbol, index)?;
            let name = match section.filter(|_| symbol.st_type() == elf::STT_SECTION) {
                Some(section) => self.sections.section_name(LE, self.sections.section(section)?)?,
                None => table.symbol_name(LE, symbol)?,
            };
            let (name, value) = (String::from_utf8_lossy(name).into_owned(), symbol.st_value(LE));
            let offset = section.and_then(|section| self.start(section)).map(|start| start.wrapping_add(value));
            if offset.is_some_and(|offset| !self.object.holds(offset, symbol.st_size(LE))) {
                return Err(damaged(format!("the symbol '{name}' lies outside the image")));
            }
            let absolute = (symbol.is_absolute(LE) || symbol.is_undefined(LE) && symbol.is_weak()).then_some(value);
            let (size, is_function) = (symbol.st_size(LE), symbol.st_type() == elf::STT_FUNC);
            if earlier.get(&name) != Some(&offset) {
                self.object.symbols.push(Symbol { name, offset, absolute, size, is_function });
            }
        }
        Ok(self.object.symbols.len())
    }

    /// It is empty if the file has none of this name.
    fn read_debug_section(&self, name: &str) -> Result<Vec<u8>, Error> {
        let Some((index, section)) = self.sections.section_by_name(LE, name.as_bytes()) else { return Ok(Vec::new()) };
        let mut bytes = section.data(LE, self.file)?.to_vec();
        for section in self.sections.iter().filter(|section| !self.is_linked && section.info_link(LE) == index) {
            for relocation in section.rela(LE, self.file)?.map_or(&[][..], |(relocations, _)| relocations) {
                let symbol = self.object.symbols.get((relocation.r_sym(LE, false) as usize).wrapping_sub(1));
                let start = symbol.and_then(|symbol| symbol.offset).unwrap_or(0);
                let size = RelocationKind::from_number(relocation.r_type(LE, false).0).map_or(0, RelocationKind::size);
                let value = start.wrapping_add_signed(relocation.r_addend(LE)).to_le_bytes();
                if let Some(place) =
                    bytes.get_mut(relocation.r_offset(LE) as usize..).and_then(|rest| rest.get_mut(..size))
                {
                    place.copy_from_slice(&value[..size]);
                }
            }
        }
        Ok(bytes)
    }

    /// Linking several objects leaves a note from each.
    fn read_kernels(&mut self) -> Result<(), Error> {
        let symbols = self.object.symbols.iter();
        let offsets: HashMap<_, _> = symbols.filter_map(|symbol| Some((symbol.name.clone(), symbol.offset?))).collect();
        for section in self.sections.iter() {
            let Some(mut notes) = section.notes(LE, self.file)? else { continue };
            while let Some(note) = notes.next()? {
                if note.name() != NOTE_NAME.as_bytes() || note.n_type(LE).0 != NOTE_TYPE {
                    continue;
                }
                let metadata = Metadata::from_msgpack(note.desc())?;
                self.object.printf.extend(metadata.printf);
                for kernel in metadata.kernels {
                    let offset = offsets.get(&kernel.symbol).ok_or_else(|| Error::Undefined(kernel.symbol.clone()))?;
                    let kernel = read_kernel(&self.object, kernel, *offset)?;
                    self.object.kernels.push(kernel);
                }
            }
        }
        Ok(())
    }
}

fn read_kernel(object: &CodeObject, metadata: KernelMetadata, descriptor_offset: u64) -> Result<Kernel, Error> {
    let bytes = object.contents[descriptor_offset as usize..].first_chunk();
    let bytes = bytes.ok_or_else(|| damaged(format!("the descriptor of '{}' is cut short", metadata.name)))?;
    let mut descriptor = KernelDescriptor::from_bytes(object.gpu, bytes);
    let place = descriptor_offset + KernelDescriptor::ENTRY_OFFSET_AT as u64;
    if let Some(relocation) = object.relocation_at(place) {
        let target = relocation.symbol.and_then(|index| object.symbols[index].offset).unwrap_or(u64::MAX >> 1);
        descriptor.entry_offset = relocation.kind.value(target.wrapping_add_signed(relocation.addend), place) as i64;
    }
    let entry = descriptor_offset.wrapping_add_signed(descriptor.entry_offset);
    if !object.code.iter().any(|code| code.contains(&entry)) {
        return Err(damaged(format!("the descriptor of '{}' does not point at code", metadata.name)));
    }
    Ok(Kernel { gpu: descriptor.configure(object.gpu), metadata, descriptor, descriptor_offset, entry })
}
