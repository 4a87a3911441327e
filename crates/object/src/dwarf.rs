//! DWARF that names the source line of each instruction, and the calls that it was inlined through.
//!
//! There is one unit, with an entry for each function and for each inlined copy. Variables and types are left out.

use std::collections::BTreeMap;
use std::ops::Range;

use cranelift_entity::SecondaryMap;
use gimli::write::{self as dwarf, Address, AttributeValue, DwarfUnit, LineProgram, LineString, UnitEntryId};
use gimli::{DwAt, Encoding, Format, constants::*};
use planish_driver::Passes;
use planish_ir::Locator;
use planish_ir::debug::{FileId, FrameId, Location, SubprogramId};
use planish_ir::{Bodies, Error, Module, Position, Result, SymbolId};
use rustc_hash::FxHashMap;

use crate::lines::{Row, Written, add_sequence, address, text};
use crate::{Object, SymbolRef};

pub struct LineTables<'a> {
    locator: Locator<'a>,
    dwarf: DwarfUnit,
    files: SecondaryMap<FileId, Option<dwarf::FileId>>,
    /// The entry that the inlined copies of a function share.
    origins: SecondaryMap<SubprogramId, Option<UnitEntryId>>,
    functions: Vec<dwarf::Range>,
}

impl<'a> LineTables<'a> {
    /// `None` if the module has no debug information.
    pub fn new(module: &'a Module, bodies: &'a dyn Bodies, passes: &mut Passes) -> Option<Self> {
        let locator = Locator::new(module, bodies)?;
        if locator.unit.has_variables {
            passes.warn(Position::NONE, "debug information has only line tables; variables and types are left out");
        }
        let asked = module.flags.iter().find(|(name, _)| name == "Dwarf Version").map_or(4, |&(_, version)| version);
        let encoding = Encoding { address_size: 8, format: Format::Dwarf32, version: asked.clamp(4, 5) as u16 };
        let (mut dwarf, unit) = (DwarfUnit::new(encoding), &locator.unit);
        let [directory, name] = [&unit.file.directory, &unit.file.name].map(|name| LineString::String(text(name)));
        dwarf.unit.line_program = LineProgram::new(encoding, Default::default(), directory, None, name, None);
        let root = dwarf.unit.get_mut(dwarf.unit.root());
        root.set(DW_AT_producer, AttributeValue::String(text(&unit.producer)));
        root.set(DW_AT_language, AttributeValue::Language(DwLang(unit.language)));
        root.set(DW_AT_name, AttributeValue::String(text(&unit.file.name)));
        root.set(DW_AT_comp_dir, AttributeValue::String(text(&unit.file.directory)));
        let (files, origins, functions) = Default::default();
        Some(LineTables { locator, dwarf, files, origins, functions })
    }

    /// Describes a function of `size` bytes. `positions` gives the source of its code from each offset on.
    pub fn add(&mut self, object: &mut Object, function: SymbolId, size: u32, positions: &[(u32, Position)]) {
        let Some(opening) = self.locator.function(function).filter(|_| size > 0) else { return };
        let symbol = object.symbol(function);
        let start = object.local_alias(symbol);
        // What has no source of its own, such as a spill, counts as part of what comes before it.
        let located = positions.iter().filter_map(|&(offset, position)| Some((offset, self.locator.locate(position)?)));
        let mut rows: Vec<_> = located.collect();
        let body = rows.first().map(|&(offset, _)| offset);
        if body != Some(0) {
            rows.insert(0, (0, opening));
        }
        rows.dedup_by_key(|&mut (_, location)| location);
        self.add_rows(&rows, start, size, body);

        let entry = self.declare(self.locator[opening.frame].subprogram);
        self.cover(entry, start, std::slice::from_ref(&(0..size)));
        self.functions.push(dwarf::Range::StartLength { begin: address(start, 0), length: size.into() });
        self.add_inlined(entry, &rows, start, size);
    }

    fn add_rows(&mut self, rows: &[(u32, Location)], start: SymbolRef, size: u32, body: Option<u32>) {
        let mut last_line = 0;
        let row = |&(offset, Location { file, line, column, .. })| {
            let ends_prologue = Some(offset) == body;
            let is_statement = line != std::mem::replace(&mut last_line, line) && line != 0 || ends_prologue;
            Row { offset, file: self.file(file), line, column, is_statement, ends_prologue }
        };
        let rows: Vec<_> = rows.iter().map(row).collect();
        add_sequence(&mut self.dwarf.unit.line_program, start, size, rows);
    }

    fn add_inlined(&mut self, function: UnitEntryId, rows: &[(u32, Location)], start: SymbolRef, size: u32) {
        let mut frames = BTreeMap::<FrameId, Vec<Range<u32>>>::new();
        for (index, &(offset, location)) in rows.iter().enumerate() {
            let end = rows.get(index + 1).map_or(size, |&(next, _)| next);
            for Location { frame, .. } in self.locator.stack(location) {
                let ranges = frames.entry(frame).or_default();
                match ranges.last_mut() {
                    Some(last) if last.end == offset => last.end = end,
                    _ => ranges.push(offset..end),
                }
            }
        }
        // A caller's frame comes before those that are inlined into it.
        let mut entries = FxHashMap::default();
        for (frame, ranges) in frames {
            let (subprogram, Some(call)) = (self.locator[frame].subprogram, self.locator[frame].call) else { continue };
            let (origin, file) = (self.origin(subprogram), self.file(call.file));
            let entry = self.dwarf.unit.add(*entries.get(&call.frame).unwrap_or(&function), DW_TAG_inlined_subroutine);
            entries.insert(frame, entry);
            self.set(entry, DW_AT_abstract_origin, AttributeValue::UnitRef(origin));
            self.cover(entry, start, &ranges);
            self.set(entry, DW_AT_call_file, AttributeValue::FileIndex(Some(file)));
            self.set(entry, DW_AT_call_line, AttributeValue::Udata(call.line.into()));
            self.set(entry, DW_AT_call_column, AttributeValue::Udata(call.column.into()));
        }
    }

    fn set(&mut self, entry: UnitEntryId, name: DwAt, value: AttributeValue) {
        self.dwarf.unit.get_mut(entry).set(name, value);
    }

    /// Says which bytes of the function at `start` an entry stands for.
    fn cover(&mut self, entry: UnitEntryId, start: SymbolRef, ranges: &[Range<u32>]) {
        if let [range] = ranges {
            self.set(entry, DW_AT_low_pc, AttributeValue::Address(address(start, range.start)));
            return self.set(entry, DW_AT_high_pc, AttributeValue::Udata(range.len() as u64));
        }
        let base = dwarf::Range::BaseAddress { address: address(start, 0) };
        let pairs =
            ranges.iter().map(|range| dwarf::Range::OffsetPair { begin: range.start.into(), end: range.end.into() });
        let list = self.dwarf.unit.ranges.add(dwarf::RangeList([base].into_iter().chain(pairs).collect()));
        self.set(entry, DW_AT_ranges, AttributeValue::RangeListRef(list));
    }

    /// A new entry with a function's names and line.
    fn declare(&mut self, subprogram: SubprogramId) -> UnitEntryId {
        let (file, unit) = (self.file(self.locator[subprogram].file), &mut self.dwarf.unit);
        let (id, subprogram) = (unit.add(unit.root(), DW_TAG_subprogram), &self.locator[subprogram]);
        let entry = unit.get_mut(id);
        for (attribute, name) in [(DW_AT_name, &subprogram.name), (DW_AT_linkage_name, &subprogram.linkage_name)] {
            if !name.is_empty() {
                entry.set(attribute, AttributeValue::String(text(name)));
            }
        }
        entry.set(DW_AT_decl_file, AttributeValue::FileIndex(Some(file)));
        entry.set(DW_AT_decl_line, AttributeValue::Udata(subprogram.line.into()));
        id
    }

    fn origin(&mut self, subprogram: SubprogramId) -> UnitEntryId {
        self.origins[subprogram].unwrap_or_else(|| {
            let entry = self.declare(subprogram);
            self.set(entry, DW_AT_inline, AttributeValue::Inline(DW_INL_inlined));
            *self.origins[subprogram].insert(entry)
        })
    }

    fn file(&mut self, id: FileId) -> dwarf::FileId {
        *self.files[id].get_or_insert_with(|| {
            let (file, program) = (&self.locator[id], &mut self.dwarf.unit.line_program);
            let directory = match &*file.directory {
                "" => program.default_directory(),
                name => program.add_directory(LineString::String(text(name))),
            };
            program.add_file(LineString::String(text(&file.name)), directory, None)
        })
    }

    /// Adds the sections to the object. Call it before `define_globals`.
    pub fn finish(mut self, object: &mut Object) -> Result<()> {
        if self.functions.is_empty() {
            return Ok(());
        }
        let (root, list) = (self.dwarf.unit.root(), dwarf::RangeList(std::mem::take(&mut self.functions)));
        let list = self.dwarf.unit.ranges.add(list);
        self.set(root, DW_AT_low_pc, AttributeValue::Address(Address::Constant(0)));
        self.set(root, DW_AT_ranges, AttributeValue::RangeListRef(list));
        let mut sections = dwarf::Sections::new(Written::new());
        self.dwarf.write(&mut sections).map_err(|error| Error::internal(Position::NONE, error))?;
        let mut starts = FxHashMap::default();
        sections.for_each(|id, section| section.append(id, object, &mut starts))
    }
}
