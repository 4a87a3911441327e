//! The directives for sections, symbols and messages.

use planish_asm_syntax::{Lexer, Result};
use planish_ir::Visibility;
use planish_object::{Binding, Declaration, ExtraFlags, SectionKind, SymbolType};

use crate::assembler::{Assembler, MAX_BYTES, Scope, Target};
use crate::source::fault;
use crate::symbols::{Definition, unquote};
use crate::unit::Section;

impl<T: Target> Assembler<'_, T> {
    /// Whether there is such a directive.
    pub(crate) fn directive(&mut self, directive: &str, start: Lexer, text: &mut Lexer) -> Result<bool> {
        match directive {
            ".text" | ".data" | ".bss" | ".rodata" => {
                self.sections.enter(directive, section_kind(directive, "", None));
                self.subsection(text)?;
            }
            ".section" | ".pushsection" => self.section(text, directive == ".pushsection")?,
            ".subsection" => {
                self.sections.leave();
                self.subsection(text)?;
            }
            ".popsection" => self.sections.pop()?,
            ".previous" => self.sections.swap(),

            ".globl" | ".global" => self.declare(text, |it| it.binding = Some(Binding::Global))?,
            ".weak" => self.declare(text, |it| it.binding = Some(Binding::Weak))?,
            ".local" => self.declare(text, |it| it.binding = Some(Binding::Local))?,
            ".hidden" | ".internal" => self.declare(text, |it| it.visibility = Some(Visibility::Hidden))?,
            ".protected" => self.declare(text, |it| it.visibility = Some(Visibility::Protected))?,
            ".type" => {
                let id = self.symbols.id(text.expect_name()?);
                text.eat(",");
                self.symbols[id].declaration.ty = Some(symbol_type(text)?);
            }
            ".size" => {
                let id = self.symbols.id(text.expect_name()?);
                text.expect(",")?;
                (self.symbols[id].size, self.symbols[id].at) = (Some(self.value(text)?), self.at);
            }
            ".symver" => {
                let id = self.symbols.id(text.expect_name()?);
                text.expect(",")?;
                let versioned = text.quoted().unwrap_or_else(|| text.take_rest());
                if !versioned.contains('@') || versioned.contains(',') {
                    return Err(start.error("expected one name, with '@' and a version"));
                }
                self.symbols[id].versions.push(versioned.into());
            }
            ".set" | ".equ" | ".equiv" => {
                let name = text.expect_name()?;
                if directive == ".equiv" && self.is_defined(name) {
                    return Err(start.error(format!("'{name}' is already defined")));
                }
                text.expect(",").and_then(|()| self.assign(name, text))?;
            }

            ".err" => return Err(start.error("the file stops here with .err")),
            ".error" => return Err(start.error(String::from_utf8_lossy(&text.string()?))),
            ".warning" | ".print" => {
                let message = if text.rest().is_empty() { directive.into() } else { text.string()? };
                self.warn(start.error(String::from_utf8_lossy(&message)));
            }
            ".file" if self.scope == Scope::File => self.lines.add_file(text)?,
            ".loc" if self.scope == Scope::File => self.lines.set_location(text)?,
            // In a module the compiler writes the line table. The others change nothing that a loader reads.
            ".file" | ".loc" | ".ident" | ".addrsig" | ".addrsig_sym" | ".extern" => _ = text.take_rest(),
            _ => return self.data_directive(directive, text),
        }
        Ok(true)
    }

    pub(crate) fn assign(&mut self, name: &str, text: &mut Lexer) -> Result<()> {
        let value = self.value(text)?;
        if name == "." {
            return self.advance_to(value, 0);
        }
        self.symbols.define(name, Definition::Variable(value)).map(|id| self.symbols[id].at = self.at)
    }

    fn declare(&mut self, text: &mut Lexer, change: fn(&mut Declaration)) -> Result<()> {
        text.each(|text| {
            let id = self.symbols.id(text.expect_name()?);
            change(&mut self.symbols[id].declaration);
            Ok(())
        })
    }

    /// The operands of `.comm` and `.lcomm`, whose alignment each target writes in its own way.
    ///
    /// Gives the variable its zeros at once, so that the object loads with no linker. Others may then replace it.
    pub fn common(&mut self, text: &mut Lexer, is_local: bool, is_exponent: bool) -> Result<()> {
        let name = text.expect_name()?;
        let size = text.expect(",").and_then(|()| self.number(text, 0..=MAX_BYTES as i64))?;
        let align = if text.eat(",") { self.alignment(text, is_exponent)? } else { 1 };
        self.sections.push();
        self.sections.enter(".bss", SectionKind::Zeros);
        self.sections.align(align)?;
        let id = self.symbols.define(name, Definition::Label(self.sections.here()))?;
        let symbol = &mut self.symbols[id];
        let is_local = is_local || symbol.declaration.binding == Some(Binding::Local);
        symbol.declaration.binding = Some(if is_local { Binding::Local } else { Binding::Weak });
        (symbol.declaration.ty, symbol.size) = (Some(SymbolType::Object), Some(size.into()));
        self.sections.fill(size as u64, &[0]).and_then(|()| self.sections.pop())
    }

    fn subsection_number(&mut self, text: &mut Lexer) -> Result<u32> {
        if text.rest().is_empty() { Ok(0) } else { Ok(self.number(text, 0..=i32::MAX.into())? as u32) }
    }

    fn subsection(&mut self, text: &mut Lexer) -> Result<()> {
        self.subsection_number(text).map(|number| self.sections.select(number))
    }

    /// The operands are `name, [subsection,] "flags", @type, entry size, group, comdat, unique, number`.
    fn section(&mut self, text: &mut Lexer, is_pushed: bool) -> Result<()> {
        let name = text.quoted().map(unquote).unwrap_or_else(|| {
            let name = text.rest().split(',').next().unwrap_or_default().trim_end();
            text.eat(name);
            name.into()
        });
        if name.is_empty() || name.contains('\0') {
            return Err(text.error("expected a section's name"));
        }
        let (mut has_more, mut subsection) = (text.eat(","), 0);
        if is_pushed && has_more && !text.rest().starts_with('"') {
            (subsection, has_more) = (self.subsection_number(text)?, text.eat(","));
        }
        let letters = if has_more { text.quoted().ok_or_else(|| text.error("expected flags in quotes"))? } else { "" };
        // Merging equal entries, which `M` and `S` allow, only saves room.
        if let Some(letter) = letters.chars().find(|&letter| !"awxeGRTMS?".contains(letter)) {
            return Err(text.error(format!("the section flag '{letter}' is not supported")));
        }
        let ty = text.eat(",").then(|| section_type(text)).transpose()?.flatten();
        if letters.contains('M') {
            text.expect(",").and_then(|()| self.number(text, 0..=i64::MAX))?;
        }
        let group = letters.contains('G').then(|| group(text)).transpose()?;
        if text.eat(",") {
            text.expect("unique").and_then(|()| text.expect(",")).and_then(|()| text.integer())?;
        }
        let kind = section_kind(&name, letters, ty);
        let flags = ExtraFlags {
            is_retained: letters.contains('R'),
            is_excluded: letters.contains('e'),
            is_writable: letters.contains('w'),
        };
        if is_pushed {
            self.sections.push();
        }
        self.sections.open(Section { group, flags, ..Section::new(&name, kind) });
        self.sections.select(subsection);
        Ok(())
    }
}

/// A type, after the sign that marks it.
fn type_name<'a>(text: &mut Lexer<'a>) -> &'a str {
    _ = text.eat("@") || text.eat("%") || text.eat("#");
    text.quoted().unwrap_or_else(|| text.word())
}

fn symbol_type(text: &mut Lexer) -> Result<SymbolType> {
    let start = *text;
    Ok(match type_name(text) {
        "function" | "STT_FUNC" => SymbolType::Function,
        "object" | "STT_OBJECT" => SymbolType::Object,
        "tls_object" | "STT_TLS" => SymbolType::ThreadLocal,
        "gnu_indirect_function" | "STT_GNU_IFUNC" => SymbolType::Indirect,
        "notype" | "STT_NOTYPE" => SymbolType::Untyped,
        _ => return Err(start.error("expected a symbol's type, such as @function")),
    })
}

/// The kind that the type implies, if any.
fn section_type(text: &mut Lexer) -> Result<Option<SectionKind>> {
    let start = *text;
    let unknown = || start.error("expected a section's type, such as @progbits");
    match type_name(text) {
        "progbits" | "unwind" => Ok(None),
        name => SectionKind::of_type(name).map(Some).ok_or_else(unknown),
    }
}

fn section_kind(name: &str, letters: &str, ty: Option<SectionKind>) -> SectionKind {
    use SectionKind::*;
    const USUAL: [(&str, &str); 5] =
        [(".text", "ax"), (".init", "ax"), (".fini", "ax"), (".data", "aw"), (".rodata", "a")];
    let is_in = |stem: &str| name.strip_prefix(stem).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    let usual = USUAL.into_iter().find(|(stem, _)| is_in(stem)).map_or("", |(_, letters)| letters);
    let has = |flag| usual.contains(flag) || letters.contains(flag);
    match (SectionKind::implied_by(name.as_bytes()), ty) {
        (Some(kind), _) => kind,
        (_, Some(Zeros)) if has('T') => ThreadZeros,
        (_, Some(kind)) => kind,
        _ if has('x') => Code,
        _ if has('w') && has('T') => ThreadData,
        _ if has('w') => Data,
        _ if has('a') => ReadOnly,
        _ => Debug,
    }
}

fn group(text: &mut Lexer) -> Result<String> {
    let name = text.eat(",").then(|| text.name()).flatten().ok_or_else(|| text.error("expected a group's name"))?;
    match text.eat(",") && text.eat("comdat") {
        true => Ok(unquote(name).into()),
        false => Err(fault("a group that is not a comdat is not supported")),
    }
}
