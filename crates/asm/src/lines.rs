//! `.file` and `.loc`: the source line of each instruction.

use std::collections::BTreeMap;

use planish_asm_syntax::{Lexer, Result};
use planish_object::{Row, SourceFile, SourceLines};

use crate::sections::Sections;
use crate::source::fault;
use crate::symbols::Place;

/// How far a file's number may be ahead of the count of files. Each unused number takes an entry in the table.
const MAX_GAP: u32 = 256;

#[derive(Default)]
pub struct Lines {
    files: BTreeMap<u32, SourceFile>,
    /// For the next instruction.
    pending: Vec<Row<u32>>,
    is_outside_statements: bool,
    rows: Vec<(Place, Row<u32>)>,
}

impl Lines {
    /// `.file "name"`, or `.file number ["directory"] "name" [md5 digest]`.
    pub fn add_file(&mut self, text: &mut Lexer) -> Result<()> {
        if text.quoted().is_some() {
            return Ok(());
        }
        let (number, first) = (text.up_to(self.files.len() as u32 + MAX_GAP)?, text.string()?);
        let (directory, name) =
            if text.rest().starts_with('"') { (first, text.string()?) } else { (Vec::new(), first) };
        if text.eat("md5") {
            text.word();
        }
        let [directory, name] = [directory, name].map(|text| String::from_utf8_lossy(&text).into());
        self.files.insert(number, SourceFile { directory, name });
        Ok(())
    }

    /// `.loc file line [column] [options]`.
    pub fn set_location(&mut self, text: &mut Lexer) -> Result<()> {
        let (file, line) = (text.up_to(u32::MAX)?, text.up_to(u32::MAX)?);
        if !self.files.contains_key(&file) {
            return Err(fault(format!("no .file has the number {file}")));
        }
        let (column, mut ends_prologue) = (text.keyword(|word| word.parse().ok()).unwrap_or(0), false);
        while !text.rest().is_empty() {
            match text.word() {
                "prologue_end" => ends_prologue = true,
                "is_stmt" => self.is_outside_statements = text.up_to(1)? == 0,
                "basic_block" | "epilogue_begin" => {}
                "isa" | "discriminator" => _ = text.integer()?,
                _ => return Err(text.error("unknown option of .loc")),
            }
        }
        let is_statement = !self.is_outside_statements;
        self.pending.push(Row { offset: 0, file, line, column, is_statement, ends_prologue });
        Ok(())
    }

    pub fn add_instruction(&mut self, place: Place) {
        self.rows.extend(self.pending.drain(..).map(|row| (place, row)));
    }

    /// The sections must be laid out.
    pub fn finish<I>(self, sections: &Sections<I>) -> SourceLines {
        let mut lines = SourceLines { files: self.files, rows: BTreeMap::new() };
        for (place, row) in self.rows {
            let Place { fragment, offset } = sections.final_place(place);
            lines.rows.entry(sections.number(fragment)).or_default().push(Row { offset, ..row });
        }
        lines.rows.values_mut().for_each(|rows| rows.sort_by_key(|row| row.offset));
        lines
    }
}
