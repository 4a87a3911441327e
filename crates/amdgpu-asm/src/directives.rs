//! The directives that stand on one line.

use object::elf;
use planish_amdgpu_isa::Lexer;
use planish_amdgpu_isa::code_object::Version;

use crate::data::{MAX_ALIGN_BITS, SIZES, each, string};
use crate::values::{Definition, Symbol, Value};
use crate::{Assembler, Result, expect_end, fault};

pub fn name<'a>(text: &mut Lexer<'a>) -> Result<&'a str> {
    text.name().ok_or_else(|| text.error("expected a name"))
}

impl Assembler {
    pub fn directive(&mut self, directive: &str, start: Lexer, text: &mut Lexer) -> Result<()> {
        match directive {
            ".text" | ".data" | ".bss" | ".rodata" => self.sections.enter(directive),
            ".section" => self.sections.open(text)?,
            ".pushsection" => {
                self.sections.push();
                self.sections.open(text)?;
            }
            ".popsection" => self.sections.pop()?,
            ".previous" => self.sections.swap(),

            ".globl" | ".global" => self.mark(text, |symbol| symbol.binding = Some(elf::STB_GLOBAL))?,
            ".weak" => self.mark(text, |symbol| symbol.binding = Some(elf::STB_WEAK))?,
            ".local" => self.mark(text, |symbol| symbol.binding = Some(elf::STB_LOCAL))?,
            ".hidden" => self.mark(text, |symbol| symbol.visibility = elf::STV_HIDDEN)?,
            ".protected" => self.mark(text, |symbol| symbol.visibility = elf::STV_PROTECTED)?,
            ".internal" => self.mark(text, |symbol| symbol.visibility = elf::STV_INTERNAL)?,
            ".type" => self.symbol_type(text)?,
            ".size" => {
                let id = self.symbols.id(name(text)?);
                text.expect(",")?;
                (self.symbols[id].size, self.symbols[id].line) = (Some(self.value(text)?), self.line);
            }
            ".set" | ".equ" | ".equiv" => {
                let name = name(text)?;
                if directive == ".equiv" && self.is_defined(name) {
                    return Err(start.error(format!("'{name}' is already defined")));
                }
                text.expect(",").and_then(|()| self.assign(name, text))?;
            }
            ".comm" | ".lcomm" => self.common(text, directive == ".lcomm")?,

            // It chose the processor before the first line was read.
            ".amdgcn_target" => _ = string(text)?,
            ".amdhsa_code_object_version" => {
                self.version = if self.number(text, 5..=6)? == 5 { Version::V5 } else { Version::V6 };
            }
            ".file" => self.line_table.add_file(text)?,
            ".loc" => return self.line_table.set_location(text),
            ".err" => return Err(start.error("the file stops here with .err")),
            ".error" => return Err(start.error(String::from_utf8_lossy(&string(text)?))),
            ".warning" | ".print" => {
                let message = if text.rest().is_empty() { directive.into() } else { string(text)? };
                self.warnings.push(self.macros.locate(self.line, start.error(String::from_utf8_lossy(&message))));
            }
            // These change nothing that a loader reads.
            ".ident" | ".addrsig" | ".addrsig_sym" | ".extern" => return Ok(()),
            _ if directive.starts_with(".cfi_") => return Ok(()),
            _ => match self.data_directive(directive, text) {
                Some(result) => result?,
                None => return Err(start.error(format!("the directive '{directive}' is not supported here"))),
            },
        }
        expect_end(text)
    }

    pub fn is_defined(&self, name: &str) -> bool {
        self.symbols.find(name).is_some_and(|symbol| !matches!(symbol.definition, Definition::None))
    }

    pub fn assign(&mut self, name: &str, text: &mut Lexer) -> Result<()> {
        if name == "." {
            return Err(fault("assigning to '.' is not supported"));
        }
        let value = self.value(text)?;
        self.symbols.define(name, Definition::Variable(value)).map(|id| self.symbols[id].line = self.line)
    }

    fn mark(&mut self, text: &mut Lexer, change: fn(&mut Symbol)) -> Result<()> {
        each(text, |text| name(text).map(|name| self.symbols.id(name)).map(|id| change(&mut self.symbols[id])))
    }

    fn symbol_type(&mut self, text: &mut Lexer) -> Result<()> {
        let id = self.symbols.id(name(text)?);
        text.eat(",");
        _ = text.eat("@") || text.eat("%");
        let ty = text.keyword(|word| match word {
            "function" | "STT_FUNC" => Some(elf::STT_FUNC),
            "object" | "STT_OBJECT" => Some(elf::STT_OBJECT),
            "notype" | "STT_NOTYPE" => Some(elf::STT_NOTYPE),
            _ => None,
        });
        self.symbols[id].ty = ty.ok_or_else(|| text.error("expected @function, @object or @notype"))?;
        Ok(())
    }

    /// Gives the variable its zeros at once, so that the object loads with no linker. Others may then replace it.
    fn common(&mut self, text: &mut Lexer, is_local: bool) -> Result<()> {
        let name = name(text)?;
        let size = text.expect(",").and_then(|()| self.number(text, SIZES))?;
        // Unlike on other ELF targets, this is a power of two's exponent.
        let align = 1 << self.optional(text, 0..=MAX_ALIGN_BITS)?.unwrap_or(0);
        self.sections.push();
        self.sections.enter(".bss");
        self.pad_to(align)?;
        let id = self.symbols.define(name, Definition::Label(self.sections.here()))?;
        let symbol = &mut self.symbols[id];
        let is_local = is_local || symbol.binding == Some(elf::STB_LOCAL);
        symbol.binding = Some(if is_local { elf::STB_LOCAL } else { elf::STB_WEAK });
        (symbol.ty, symbol.size) = (elf::STT_OBJECT, Some(Value::Number(size)));
        self.sections.fill(size as u64, &[0]).and_then(|()| self.sections.pop())
    }
}
