//! The first pass: where each top-level item stands. What is between brackets is skipped, not read.

use std::sync::OnceLock;

use planish_ir::{AttributesId, Error, Module, Position, Result, SymbolId, Type};

use super::attributes;
use super::cursor::{Cursor, Name};
use super::names::Names;
use crate::build::Builtin;
use crate::build::module::check_named_metadata;

#[derive(Clone, Copy)]
pub enum Global {
    Symbol(SymbolId),
    Builtin(Builtin),
}

/// The start of an item, and of the one after it.
#[derive(Clone, Copy)]
pub struct Span {
    pub start: Position,
    pub end: Position,
}

pub struct NamedType {
    /// What follows `type`.
    pub span: Span,
    pub ty: OnceLock<Type>,
}

#[derive(Default)]
pub struct Index<'a> {
    pub data_layout: Position,
    pub globals: Names<'a, Global>,
    /// In the order of their ids.
    pub symbols: Vec<Span>,
    pub intrinsic_declarations: Vec<Span>,
    pub type_names: Names<'a, u32>,
    pub types: Vec<NamedType>,
    /// Whether each comdat is deduplicated.
    pub comdats: Names<'a, bool>,
    pub groups: Names<'a, AttributesId>,
    /// Sorted by number.
    metadata: Vec<(u32, Position)>,
    pub module_flags: Option<Position>,
    pub compile_units: Option<Position>,
    pub opencl_version: Option<Position>,
}

impl<'a> Index<'a> {
    /// Also gives the module its triple, its layout string, its assembly and its attribute groups.
    pub fn new(mut text: Cursor<'a>, module: &mut Module) -> Result<Self> {
        let mut index = Index::default();
        while !text.is_at_end() {
            match text.peek() {
                b'!' | b'@' | b'%' | b'$' => index.add_named_item(&mut text, module)?,
                // A summary for the linker.
                b'^' => _ = text.name().and_then(|_| skip_to_next_item(&mut text))?,
                _ => index.add_keyword_item(&mut text, module)?,
            }
        }
        index.metadata.sort_by_key(|&(number, _)| number);
        match index.metadata.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            Some(pair) => Err(Error::new(pair[1].1, format!("!{} is defined twice", pair[1].0))),
            None => Ok(index),
        }
    }

    pub fn metadata(&self, number: u32) -> Option<Position> {
        let direct = self.metadata.get(number as usize).filter(|entry| entry.0 == number);
        let searched =
            || self.metadata.binary_search_by_key(&number, |entry| entry.0).ok().map(|at| &self.metadata[at]);
        direct.or_else(searched).map(|entry| entry.1)
    }

    fn add_keyword_item(&mut self, text: &mut Cursor<'a>, module: &mut Module) -> Result<()> {
        let start = *text;
        match text.word() {
            word @ (b"define" | b"declare") => return self.add_function(text, start.position(), word == b"define"),
            b"attributes" if text.peek() == b'#' => {
                let number = text.number_after(1)?;
                text.expect(b'=')?;
                let id = module.attributes.push(attributes::group(text, module)?);
                return define(&mut self.groups, Name::Number(number), id, start.position());
            }
            b"target" => {
                let setting = if text.eat_word("triple") {
                    &mut module.triple
                } else {
                    text.expect_word("datalayout")?;
                    self.data_layout = start.position();
                    &mut module.data_layout
                };
                text.expect(b'=')?;
                *setting = text.string()?.into();
            }
            b"source_filename" => {
                text.expect(b'=')?;
                text.string_after(0)?;
            }
            b"module" => {
                text.expect_word("asm")?;
                text.skip_parentheses()?;
                module.asm.extend(text.bytes()?.iter().chain(b"\n"));
            }
            b"uselistorder" | b"uselistorder_bb" => skip_through_braces(text)?,
            _ => return start.expected("a definition or a declaration"),
        }
        Ok(())
    }

    fn add_function(&mut self, text: &mut Cursor<'a>, start: Position, is_defined: bool) -> Result<()> {
        while text.peek() != b'@' {
            if text.is_at_end() || is_at_item(text) {
                return text.expected("the function's name");
            }
            skip_token(text)?;
        }
        let at = text.position();
        let name = text.name()?;
        let span = Span { start, end: skip_to_next_item(text)? };
        match name {
            Name::Text(name) if name.starts_with(b"llvm.") && is_defined => {
                Err(Error::new(at, "a function whose name starts with 'llvm.' cannot have a body"))
            }
            Name::Text(symbol) if symbol.starts_with(b"llvm.") => {
                self.intrinsic_declarations.push(span);
                if let Some(known) = Builtin::from_symbol(symbol) {
                    self.globals.define(name, Global::Builtin(known));
                }
                Ok(())
            }
            _ => self.add_symbol(name, span, at),
        }
    }

    /// An item that starts with its name and `=`.
    fn add_named_item(&mut self, text: &mut Cursor<'a>, module: &Module) -> Result<()> {
        let (at, sigil, name) = (text.position(), text.peek(), text.name()?);
        text.expect(b'=')?;
        match sigil {
            b'!' => self.add_metadata(text, name, at, module),
            b'@' => self.add_symbol(name, Span { start: at, end: skip_to_next_item(text)? }, at),
            b'%' => {
                text.expect_word("type")?;
                let span = Span { start: text.position(), end: skip_to_next_item(text)? };
                self.types.push(NamedType { span, ty: OnceLock::new() });
                define(&mut self.type_names, name, self.types.len() as u32 - 1, at)
            }
            _ => define(&mut self.comdats, name, is_deduplicated(text)?, at),
        }
    }

    fn add_symbol(&mut self, name: Name<'a>, span: Span, at: Position) -> Result<()> {
        let id = SymbolId::from_u32(self.symbols.len() as u32);
        self.symbols.push(span);
        define(&mut self.globals, name, Global::Symbol(id), at)
    }

    fn add_metadata(&mut self, text: &mut Cursor<'a>, name: Name<'a>, at: Position, module: &Module) -> Result<()> {
        text.eat_word("distinct");
        match name {
            Name::Number(number) => self.metadata.push((number, text.position())),
            Name::Text(b"llvm.module.flags") => self.module_flags = Some(text.position()),
            Name::Text(b"llvm.dbg.cu") => self.compile_units = Some(text.position()),
            Name::Text(b"opencl.ocl.version") => self.opencl_version = Some(text.position()),
            Name::Text(name) => {
                let mut list = *text;
                if !(list.eat(b'!') && list.eat(b'{') && list.eat(b'}')) {
                    check_named_metadata(module, name, at)?;
                }
            }
        }
        super::metadata::skip_literal(text)
    }
}

/// Reads `comdat` and its kind.
fn is_deduplicated(text: &mut Cursor) -> Result<bool> {
    text.expect_word("comdat")?;
    let start = *text;
    match text.word() {
        b"any" => Ok(true),
        b"nodeduplicate" => Ok(false),
        b"exactmatch" | b"largest" | b"samesize" => start.unsupported("in ELF, this kind of comdat"),
        _ => start.expected("a kind of comdat"),
    }
}

fn define<'a, T: Copy>(names: &mut Names<'a, T>, name: Name<'a>, meaning: T, at: Position) -> Result<()> {
    names.define(name, meaning).map_or(Ok(()), |_| Err(Error::new(at, "this name is defined twice")))
}

fn is_at_item(text: &Cursor) -> bool {
    match text.peek() {
        b'@' | b'%' | b'$' | b'!' | b'^' => {
            let mut after = *text;
            (text.ahead(1) != b'{' && after.name().is_ok()) && after.peek() == b'='
        }
        b'd' | b'a' | b's' | b'm' | b'u' | b't' => match text.peek_word() {
            b"define" | b"declare" | b"attributes" | b"source_filename" | b"module" => true,
            b"uselistorder" | b"uselistorder_bb" => true,
            // Before a parenthesis, it is a type.
            b"target" => text.ahead("target".len()) != b'(',
            _ => false,
        },
        _ => false,
    }
}

/// As [`Cursor::skip`], with a sigil and its name as one token.
fn skip_token(text: &mut Cursor) -> Result<()> {
    match text.peek() {
        b'@' | b'%' | b'!' if text.ahead(1) != b'{' => text.name().map(drop),
        _ => text.skip(),
    }
}

fn skip_to_next_item(text: &mut Cursor) -> Result<Position> {
    while !text.is_at_end() && !is_at_item(text) {
        skip_token(text)?;
    }
    Ok(text.position())
}

/// Steps over the rest of a `uselistorder`, which ends with a list in braces.
pub fn skip_through_braces(text: &mut Cursor) -> Result<()> {
    while !(text.eat(b',') && text.peek() == b'{') {
        text.skip()?;
    }
    text.skip()
}
