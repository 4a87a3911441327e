//! Assembles a whole AMD GPU file, in the syntax of LLVM's assembler, to a relocatable code object.
//!
//! Ensures: once linked, the code, data, descriptors and metadata are those that `llvm-mc` gives.
//! Cost: one walk over the text. No instruction's size depends on a label, so a label is final where it stands, and
//! only values that name a later symbol are filled in at the end.

mod data;
mod directives;
mod elf;
mod fixups;
mod kernel;
mod line_table;
mod macros;
mod metadata;
mod sections;
mod source;
mod values;

use planish_amdgpu_isa::code_object::{CodeObject, RelocationKind, Version};
use planish_amdgpu_isa::{Gpu, Inst, Lexer, ParseError, Registers, parse_in_file};

use crate::fixups::Fixup;
use crate::sections::{Place, Section, Sections};
use crate::values::{Symbols, Value};

/// A bound on the memory that each letter of the text takes, as lines, symbols, fixups and code.
const BYTES_FOR_LETTER: usize = 32;

/// Why a file was not assembled, or a warning.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {message}")]
pub struct Error {
    /// From 1; 0 if the fault is in the processor or the features that were asked for.
    pub line: u32,
    /// In bytes, from 1.
    pub column: usize,
    pub message: String,
}

pub struct Assembled {
    /// A relocatable ELF file.
    pub object: Vec<u8>,
    /// What `.warning` and `.print` said.
    pub warnings: Vec<Error>,
    /// For each section that holds code, the offset and the line of each instruction.
    lines: Vec<Vec<(u32, u32)>>,
}

impl Assembled {
    /// The line that holds the text of the instruction at an offset in `loaded`, which was parsed from the object.
    pub fn line_at(&self, loaded: &CodeObject, offset: u64) -> Option<u32> {
        let (range, lines) = loaded.code.iter().zip(&self.lines).find(|(range, _)| range.contains(&offset))?;
        let index = lines.binary_search_by_key(&(offset - range.start), |&(at, _)| at.into()).ok()?;
        Some(lines[index].1)
    }
}

/// Without `cpu`, the file's `.amdgcn_target` names the processor. `features` are in llc's form.
pub fn assemble(source: &str, cpu: Option<&str>, features: &str) -> std::result::Result<Assembled, Error> {
    planish_headroom::require(source.len() * BYTES_FOR_LETTER);
    let source = source::without_block_comments(source.trim_start_matches('\u{feff}'))?;
    let lines: Vec<_> = source.lines().zip(1..).map(|(text, number)| source::Line { number, text }).collect();
    let gpu = source::target(&lines, cpu, features)?;
    let mut assembler = Assembler::new(gpu, &source);
    let result = assembler.run(&lines).and_then(|_| assembler.finish());
    result.map_err(|error| assembler.macros.locate(assembler.line, error))
}

/// Assembles a statement of inline assembly, which must be only code and name no symbol that it does not define.
/// Returns its bytes and its warnings.
pub fn assemble_statement(gpu: Gpu, source: &str) -> std::result::Result<(Vec<u8>, Vec<Error>), Error> {
    let source = source::without_block_comments(source)?;
    let lines: Vec<_> = source.lines().zip(1..).map(|(text, number)| source::Line { number, text }).collect();
    let mut assembler = Assembler::new(gpu, &source);
    let result = assembler.run(&lines).and_then(|_| assembler.finish_statement());
    Ok((result.map_err(|error| assembler.macros.locate(assembler.line, error))?, assembler.warnings))
}

/// An error in the line that the assembler is at.
type Result<T> = std::result::Result<T, ParseError>;

/// An error in a line as a whole.
fn fault(message: impl Into<String>) -> ParseError {
    ParseError { column: 1, message: message.into() }
}

fn expect_end(text: &Lexer) -> Result<()> {
    if text.rest().is_empty() { Ok(()) } else { Err(text.error("expected the end of the line")) }
}

struct Assembler {
    gpu: Gpu,
    version: Version,
    line: u32,
    /// Whether the file asks which registers its instructions name.
    counts_registers: bool,
    symbols: Symbols,
    sections: Sections,
    macros: macros::State,
    fixups: Vec<Fixup>,
    kernels: Vec<kernel::Kernel>,
    line_table: line_table::LineTable,
    warnings: Vec<Error>,
}

impl Assembler {
    fn new(gpu: Gpu, source: &str) -> Self {
        Assembler {
            gpu,
            version: Version::default(),
            line: 0,
            counts_registers: source.contains(".amdgcn.next_free_"),
            symbols: Symbols::new(gpu),
            sections: Sections::new(),
            macros: macros::State::default(),
            fixups: Vec::new(),
            kernels: Vec::new(),
            line_table: line_table::LineTable::default(),
            warnings: Vec::new(),
        }
    }

    fn instruction(&mut self, text: Lexer) -> Result<()> {
        let constants = |name: &str| self.symbols.constant(name);
        let (inst, used) = parse_in_file(self.gpu, text, &constants)?;
        let used = used.map(|used| (used.name.to_owned(), used.kind, used.addend, used.column, used.ty));
        let (start, size) = (self.sections.here(), inst.size(self.gpu));
        if let Some((name, kind, addend, column, ty)) = used {
            let at = |error| ParseError { column, ..error };
            let (value, offset) = match kind {
                RelocationKind::Abs32 => (self.value(&mut Lexer::new(&name)).map_err(at)?, size - 4),
                RelocationKind::Rel16 => (self.symbols.address(&name, addend), 0),
                _ => (self.symbols.address(&name, addend), size - 4),
            };
            self.fixups.push_mut(Fixup::new(start.plus(offset), kind.size(), Some(kind), value, self.line)).operand =
                ty;
        }
        self.line_table.add_instruction(start);
        inst.encode(self.gpu, self.sections.room_for(size.into())?);
        self.sections.current().lines.push((start.offset, self.line));
        if self.counts_registers {
            self.count_registers(&inst);
        }
        Ok(())
    }

    fn count_registers(&mut self, inst: &Inst) {
        for registers in inst.reads(self.gpu).into_iter().chain(inst.writes(self.gpu)) {
            let (name, first) = match registers.first {
                ..Registers::VCC => (values::NEXT_FREE_SGPR, 0),
                Registers::FIRST_VGPR..Registers::FIRST_AGPR => (values::NEXT_FREE_VGPR, Registers::FIRST_VGPR),
                _ => continue,
            };
            self.symbols.raise(name, (registers.first + registers.count - first).into());
        }
    }

    fn value(&mut self, text: &mut Lexer) -> Result<Value> {
        self.symbols.here = self.sections.here();
        text.expression(&mut self.symbols)
    }

    /// An expression whose value is needed at once.
    fn number(&mut self, text: &mut Lexer, range: std::ops::RangeInclusive<i64>) -> Result<i64> {
        let (start, value) = (*text, self.value(text)?);
        match self.symbols.number_so_far(value) {
            Some(number) if range.contains(&number) => Ok(number),
            Some(_) => Err(start.error(format!("expected a number from {} to {}", range.start(), range.end()))),
            None => Err(start.error("expected a number that is known at this point")),
        }
    }

    fn finish_statement(&mut self) -> Result<Vec<u8>> {
        self.resolve_fixups()?;
        match &mut self.sections.all[..] {
            [text] if let Some(relocation) = text.relocations.first() => Err(fault(format!(
                "the symbol '{}' as an operand is not supported",
                self.symbols[relocation.symbol].name
            ))),
            [text] => {
                if text.align > 4 {
                    let message = "in inline assembly, an alignment counts from the start of the statement".into();
                    self.warnings.push(Error { line: 1, column: 1, message });
                }
                Ok(std::mem::take(&mut text.bytes))
            }
            _ => Err(fault("another section is not supported")),
        }
    }

    fn finish(&mut self) -> Result<Assembled> {
        self.write_line_table()?;
        for (section, Section { name, .. }) in (0..).zip(&self.sections.all) {
            self.symbols.name_section(name, Place { section, offset: 0 });
        }
        self.write_descriptors()?;
        self.resolve_fixups()?;
        let object = self.write_elf()?;
        let code = self.sections.all.iter_mut().filter(|section| section.is_code() && section.size() > 0);
        let lines = code.map(|section| std::mem::take(&mut section.lines)).collect();
        Ok(Assembled { object, warnings: std::mem::take(&mut self.warnings), lines })
    }
}
