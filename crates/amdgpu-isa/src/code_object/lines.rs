//! The source line of each instruction, from a code object's DWARF line tables.

use std::collections::HashMap;
use std::convert::Infallible;
use std::fmt;
use std::path::PathBuf;

use gimli::{AttributeValue, DebugLineOffset, Dwarf, EndianSlice, LittleEndian, SectionId};

use super::CodeObject;

pub(super) const SECTIONS: [SectionId; 5] =
    [SectionId::DebugLine, SectionId::DebugLineStr, SectionId::DebugInfo, SectionId::DebugAbbrev, SectionId::DebugStr];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SourceLine {
    pub file: String,
    pub line: u64,
    /// That which `file` starts from, if it is relative.
    pub directory: PathBuf,
}

impl SourceLine {
    pub fn path(&self) -> PathBuf {
        self.directory.join(&self.file)
    }
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.replace(char::is_control, "?"), self.line)
    }
}

#[derive(Default)]
pub struct LineTable {
    /// Each with its directory.
    files: Vec<(String, PathBuf)>,
    /// The offset at which each row starts, its file and its line, which is 0 for none. Sorted by offset.
    rows: Vec<(u64, usize, u64)>,
}

impl LineTable {
    /// Has no rows if the object has no tables. Of damaged tables it has the rows before the damage.
    pub fn of(object: &CodeObject) -> Self {
        let mut table = Self::default();
        let section =
            |id| SECTIONS.iter().position(|&known| known == id).map_or(&[][..], |at| &object.line_sections[at]);
        let Ok(dwarf) = Dwarf::load(|id| Ok::<_, Infallible>(EndianSlice::new(section(id), LittleEndian)));
        // Before DWARF 5, only a unit says in which directory it was compiled.
        let (mut units, mut directories) = (dwarf.units(), HashMap::new());
        while let Ok(Some(Ok(unit))) = units.next().map(|header| header.map(|header| dwarf.unit(header))) {
            directories.extend(unit.line_program.map(|program| program.header().offset().0).zip(unit.comp_dir));
        }
        let mut offset = 0;
        while let Ok(next) = table.read_program(&dwarf, offset, directories.get(&offset).copied()) {
            offset = next;
        }
        // Where one sequence ends and another starts, the start comes last.
        table.rows.sort_by_key(|&(offset, _, line)| (offset, line != 0));
        table
    }

    /// Returns where the next program starts.
    fn read_program(
        &mut self,
        dwarf: &Dwarf<Bytes>,
        offset: usize,
        compiled_in: Option<Bytes>,
    ) -> gimli::Result<usize> {
        let program = dwarf.debug_line.program(DebugLineOffset(offset), 8, compiled_in, None)?;
        let (header, first) = (program.header(), self.files.len());
        let next = offset + header.unit_length() + usize::from(header.format().initial_length_size());
        // Before DWARF 5, files count from 1.
        self.files.extend((header.version() < 5).then(Default::default));
        let text = |value| match value {
            Some(AttributeValue::String(text)) => Ok(Bytes::to_string_lossy(&text).into()),
            Some(AttributeValue::DebugLineStrRef(at)) => {
                dwarf.line_string(at).map(|text| text.to_string_lossy().into())
            }
            _ => Ok(String::new()),
        };
        let root = PathBuf::from(text(header.directory(0))?);
        for file in header.file_names() {
            let directory =
                if file.directory_index() == 0 { root.clone() } else { root.join(text(file.directory(header))?) };
            self.files.push((text(Some(file.path_name()))?, directory));
        }
        let mut rows = program.rows();
        while let Some((_, row)) = rows.next_row()? {
            let line = row.line().filter(|_| !row.end_sequence()).map_or(0, u64::from);
            self.rows.push((row.address(), first.saturating_add(row.file_index() as usize), line));
        }
        Ok(next)
    }

    /// The line of the instruction at this offset in the image.
    pub fn at(&self, offset: u64) -> Option<SourceLine> {
        let &(_, file, line) = self.rows[..self.rows.partition_point(|row| row.0 <= offset)].last()?;
        let (file, directory) = self.files.get(file).filter(|_| line != 0)?.clone();
        Some(SourceLine { file, line, directory })
    }
}

type Bytes<'a> = EndianSlice<'a, LittleEndian>;
