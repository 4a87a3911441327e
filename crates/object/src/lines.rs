//! DWARF line programs, for compiled code and for assembly's `.file` and `.loc` alike.

use std::collections::BTreeMap;

use cranelift_entity::EntityRef;
use gimli::write::{self as dwarf, Address, EndianVec, LineProgram, LineString, RelocateWriter, RelocationTarget};
use gimli::{Encoding, Format, LittleEndian, SectionId};
use planish_ir::{Error, Position, Result};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Contents, Object, Relocation, RelocationKind, SectionKind, SymbolRef};

/// The source of the code from an offset on.
#[derive(Clone, Copy)]
pub struct Row<File> {
    pub offset: u32,
    pub file: File,
    pub line: u32,
    pub column: u32,
    pub is_statement: bool,
    pub ends_prologue: bool,
}

pub struct SourceFile {
    pub directory: String,
    pub name: String,
}

/// A line table that assembly describes. Its own `.debug_info` refers to files by their numbers, so those are kept.
pub struct SourceLines {
    pub files: BTreeMap<u32, SourceFile>,
    /// In order, for each of the assembly's sections that has any.
    pub rows: BTreeMap<usize, Vec<Row<u32>>>,
}

impl SourceLines {
    /// `extent` gives the start and the size of one of the assembly's sections.
    pub fn add_to(&self, object: &mut Object, extent: impl Fn(usize) -> (SymbolRef, u32)) -> Result<()> {
        let Some(&last) = self.files.keys().last() else { return Ok(()) };
        // Only version 5 has a file 0.
        let root = self.files.get(&0);
        let encoding =
            Encoding { address_size: 8, format: Format::Dwarf32, version: if root.is_some() { 5 } else { 4 } };
        let [directory, name] =
            root.map_or(["", ""], |root| [&root.directory, &root.name]).map(text).map(LineString::String);
        let mut program = LineProgram::new(encoding, Default::default(), directory, None, name.clone(), None);
        let directory = program.default_directory();
        let mut ids = vec![root.map(|_| program.add_file(name, directory, None))];
        let mut taken = FxHashSet::from_iter(ids[0]);
        for number in 1..=last {
            let path = self.files.get(&number).map_or(String::new(), |SourceFile { directory, name }| {
                if directory.is_empty() || name.starts_with('/') { name.clone() } else { format!("{directory}/{name}") }
            });
            let mut add = |path: &str| program.add_file(LineString::String(text(path)), directory, None);
            ids.push(Some(add(&path)));
            // The writer lists a path once, so a repeat holds its number under another spelling.
            let slash = path.rfind('/').map_or(0, |at| at + 1);
            let others = (0..).map(|nth| match nth {
                0 => format!("{}./{}", &path[..slash], &path[slash..]),
                _ => format!("?{number}.{nth}"),
            });
            [path.clone()].into_iter().chain(others).find(|path| taken.insert(add(path)));
        }
        for (&section, rows) in &self.rows {
            let (start, size) = extent(section);
            let row = |&Row { offset, file, line, column, is_statement, ends_prologue }: &Row<u32>| {
                Some(Row { offset, file: ids[file as usize]?, line, column, is_statement, ends_prologue })
            };
            add_sequence(&mut program, start, size, rows.iter().filter_map(row));
        }
        let mut written = dwarf::DebugLine(Written::new());
        let result = program.write(&mut written, encoding, &mut Default::default(), &mut Default::default());
        result.map_err(|error| Error::internal(Position::NONE, error))?;
        written.0.append(SectionId::DebugLine, object, &mut FxHashMap::default())
    }
}

/// Adds the rows of `size` bytes of code.
pub(crate) fn add_sequence(
    program: &mut LineProgram,
    start: SymbolRef,
    size: u32,
    rows: impl IntoIterator<Item = Row<dwarf::FileId>>,
) {
    program.begin_sequence(Some(address(start, 0)));
    for Row { offset, file, line, column, is_statement, ends_prologue } in rows {
        let row = program.row();
        (row.address_offset, row.file, row.line, row.column) = (offset.into(), file, line.into(), column.into());
        (row.is_statement, row.prologue_end) = (is_statement, ends_prologue);
        program.generate_row();
    }
    program.end_sequence(size.into());
}

/// DWARF has no room for an empty name, or for a NUL in one.
pub(crate) fn text(name: &str) -> Vec<u8> {
    if name.is_empty() { b".".into() } else { name.replace('\0', "?").into() }
}

pub(crate) fn address(symbol: SymbolRef, offset: u32) -> Address {
    Address::Symbol { symbol: symbol.index(), addend: offset.into() }
}

/// A section of DWARF.
#[derive(Clone)]
pub(crate) struct Written {
    bytes: EndianVec<LittleEndian>,
    relocations: Vec<dwarf::Relocation>,
}

impl RelocateWriter for Written {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: dwarf::Relocation) {
        self.relocations.push(relocation);
    }
}

impl Written {
    pub fn new() -> Self {
        Written { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() }
    }

    /// `starts` has a label for the start of each section.
    pub fn append(
        &self,
        id: SectionId,
        object: &mut Object,
        starts: &mut FxHashMap<SectionId, SymbolRef>,
    ) -> Result<()> {
        let bytes = self.bytes.slice();
        if bytes.is_empty() {
            return Ok(());
        }
        let mut start = |id| *starts.entry(id).or_insert_with(|| object.label());
        let relocation = |&dwarf::Relocation { offset, size, target, addend, .. }: &_| Relocation {
            offset: offset as u64,
            kind: if size == 4 { RelocationKind::Absolute32 } else { RelocationKind::Absolute64 },
            symbol: match target {
                RelocationTarget::Symbol(index) => SymbolRef::new(index),
                RelocationTarget::Section(id) => start(id),
            },
            addend,
        };
        let mut relocations: Vec<_> = self.relocations.iter().map(relocation).collect();
        relocations.sort_by_key(|relocation| relocation.offset);
        let (symbol, section) = (Some(start(id)), object.named_section(id.name().as_bytes(), SectionKind::Debug)?);
        let contents = Contents { symbol, bytes, relocations: &relocations, ..Contents::default() };
        object.append_to(section, contents).map(drop)
    }
}
