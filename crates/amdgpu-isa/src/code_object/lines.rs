//! The source line of each instruction, from a code object's DWARF line tables.

use std::collections::HashMap;
use std::convert::Infallible;
use std::fmt;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::OnceLock;

use gimli::{AttributeValue, DebugLineOffset, Dwarf, EndianSlice, LittleEndian, SectionId, Unit};

pub(super) const SECTIONS: [SectionId; 9] = {
    use SectionId::*;
    [DebugLine, DebugLineStr, DebugInfo, DebugAbbrev, DebugStr, DebugStrOffsets, DebugAddr, DebugRanges, DebugRngLists]
};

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

/// It is read when it is first asked. Of damaged tables it has what comes before the damage.
#[derive(Default)]
pub struct LineTable {
    sections: [Vec<u8>; SECTIONS.len()],
    rows: OnceLock<Rows>,
}

impl LineTable {
    pub(super) fn new(sections: [Vec<u8>; SECTIONS.len()]) -> Self {
        Self { sections, rows: OnceLock::new() }
    }

    /// The line of the instruction at this offset in the image; then those of the calls that it was inlined through.
    pub fn at(&self, offset: u64) -> Vec<SourceLine> {
        let Rows { files, rows, calls, longest_call } = self.rows.get_or_init(|| Rows::read(&self.sections));
        let own = rows[..rows.partition_point(|row| row.offset <= offset)].last().map(|row| (row.file, row.line));
        let before = calls[..calls.partition_point(|call| call.code.start <= offset)].iter().rev();
        let near = before.take_while(|call| offset - call.code.start < *longest_call);
        let mut around: Vec<_> = near.filter(|call| offset < call.code.end).collect();
        around.sort_by_key(|call| std::cmp::Reverse(call.depth));
        let lines =
            own.into_iter().chain(around.iter().map(|call| (call.file, call.line))).filter_map(|(file, line)| {
                let (file, directory) = files.get(file).filter(|_| line != 0)?.clone();
                Some(SourceLine { file, line, directory })
            });
        lines.collect()
    }
}

/// It holds from its offset on. As in DWARF, line 0 is none.
struct Row {
    offset: u64,
    file: usize,
    line: u64,
}

/// One piece of the code of an inlined call.
struct Call {
    code: Range<u64>,
    depth: isize,
    file: usize,
    line: u64,
}

#[derive(Default)]
struct Rows {
    /// Each with its directory.
    files: Vec<(String, PathBuf)>,
    /// Sorted by offset.
    rows: Vec<Row>,
    /// Sorted by their starts.
    calls: Vec<Call>,
    longest_call: u64,
}

impl Rows {
    fn read(sections: &[Vec<u8>]) -> Self {
        let mut table = Self::default();
        let section = |id| SECTIONS.iter().position(|&known| known == id).map_or(&[][..], |at| &sections[at]);
        let Ok(dwarf) = Dwarf::load(|id| Ok::<_, Infallible>(EndianSlice::new(section(id), LittleEndian)));
        let (mut headers, mut units) = (dwarf.units(), HashMap::new());
        while let Ok(Some(Ok(unit))) = headers.next().map(|header| header.map(|header| dwarf.unit(header))) {
            units.extend(unit.line_program.as_ref().map(|program| program.header().offset().0).map(|at| (at, unit)));
        }
        let mut offset = 0;
        loop {
            let (unit, first_file) = (units.get(&offset), table.files.len());
            // Before DWARF 5, only a unit says in which directory it was compiled.
            let Ok(next) = table.read_program(&dwarf, offset, unit.and_then(|unit| unit.comp_dir)) else { break };
            _ = unit.map(|unit| table.read_calls(&dwarf, unit, first_file));
            offset = next;
        }
        // Where one sequence ends and another starts, the start comes last.
        table.rows.sort_by_key(|row| (row.offset, row.line != 0));
        table.calls.sort_by_key(|call| call.code.start);
        table
    }

    fn read_calls(&mut self, dwarf: &Dwarf<Bytes>, unit: &Unit<Bytes>, first_file: usize) -> gimli::Result<()> {
        // Damaged entries could all name one long list of ranges.
        const MOST: usize = 1 << 22;
        let mut entries = unit.entries();
        while let Some(entry) = entries.next_dfs()? {
            let line = entry.attr(gimli::DW_AT_call_line).and_then(|line| line.udata_value());
            let (Some(AttributeValue::FileIndex(file)), Some(line)) = (entry.attr_value(gimli::DW_AT_call_file), line)
            else {
                continue;
            };
            let mut ranges = dwarf.die_ranges(unit, entry)?;
            while let Some(range) = ranges.next()?.filter(|_| self.calls.len() < MOST) {
                let (code, file) = (range.begin..range.end, first_file.saturating_add(file as usize));
                self.longest_call = self.longest_call.max(code.end.saturating_sub(code.start));
                self.calls.push(Call { code, depth: entry.depth(), file, line });
            }
        }
        Ok(())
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
            self.rows.push(Row { offset: row.address(), file: first.saturating_add(row.file_index() as usize), line });
        }
        Ok(next)
    }
}

type Bytes<'a> = EndianSlice<'a, LittleEndian>;
