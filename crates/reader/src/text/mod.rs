//! LLVM's text.
//!
//! A module is read in three steps. `index` finds where each top-level item starts, so that any of them may name a
//! later one. `symbols` reads types, variables and prototypes. `body` reads a function when it is asked for.

mod attributes;
mod body;
mod call;
mod constants;
mod cursor;
mod debug;
mod index;
mod instructions;
mod metadata;
mod names;
mod numbers;
mod symbols;
mod types;

use planish_ir::debug::Metadata;
use planish_ir::{Bodies, Error, Function, Module, Position, Result, SymbolId, Type, Value};

use crate::MAX_NESTING;
use crate::build::module::add_flag;
use crate::build::properties::words;
use crate::build::{Builder, Pool, Workspace};
use body::Locals;
use cursor::Cursor;
use index::Index;
use symbols::Definitions;

/// The function bodies of a module's text.
pub struct TextBodies<'a> {
    text: Cursor<'a>,
    index: Index<'a>,
    definitions: Definitions<'a>,
    pool: Pool<Scratch<'a>>,
}

#[derive(Default)]
struct Scratch<'a> {
    locals: Locals<'a>,
    /// Stacks for the lists that are being read, innermost last.
    values: Vec<Value>,
    types: Vec<Type>,
    attached: Vec<debug::Attached>,
    /// The structs and vectors that were read last, with their spellings, the latest first.
    spelled: [Option<(&'a [u8], Type)>; 4],
}

struct Parser<'a, 'm> {
    text: Cursor<'a>,
    index: &'m Index<'a>,
    build: Builder<'m>,
    scratch: &'m mut Scratch<'a>,
    context: Context<'a, 'm>,
    depth: u32,
}

/// What is being read.
enum Context<'a, 'm> {
    TopLevel(&'m mut Definitions<'a>),
    Body(SymbolId),
}

pub fn read<'a>(
    source: &'a [u8],
    module: &mut Module,
    set_layout: impl FnOnce(&mut Module, Position) -> Result<()>,
) -> Result<TextBodies<'a>> {
    if source.len() >= Position::LIMIT as usize {
        return Err(Error::unsupported(Position::NONE, "text of 2 GiB or more"));
    }
    let text = Cursor::new(source);
    let index = Index::new(text, module)?;
    module.has_debug_info = index.compile_units.is_some();
    set_layout(module, index.data_layout)?;

    let (mut workspace, mut func, mut definitions) = Default::default();
    let mut parser = Parser::new(text, &index, module, &mut func, &mut workspace, Context::TopLevel(&mut definitions));
    let symbols = parser.symbols()?;
    let (flags, versions) =
        (parser.listed_items(index.module_flags, 3)?, parser.listed_items(index.opencl_version, 2)?);
    (module.symbols, module.opencl_version) = (symbols, versions.first().and_then(|items| words(items)));
    flags.iter().for_each(|items| add_flag(module, items, cursor::unescape));
    definitions.check(module)?;
    Ok(TextBodies { text, index, definitions, pool: Pool(vec![workspace].into()) })
}

/// Says who wrote text that could not be read, if its `!llvm.ident` names a newer release than planish knows.
pub fn blame(source: &[u8], error: Error) -> Error {
    const MARK: &[u8] = b"clang version ";
    let version = memchr::memmem::rfind(source, MARK).map_or(&[][..], |start| &source[start + MARK.len()..]);
    match *version {
        [tens @ b'2'..=b'9', units @ b'0'..=b'9', b'.', ..] if [tens, units] > *b"24" => {
            let release = String::from_utf8_lossy(&version[..2]);
            error.reworded(|message| format!("{message} (written by clang {release}; planish knows LLVM 15 to 24)"))
        }
        _ => error,
    }
}

impl Bodies for TextBodies<'_> {
    fn read(&self, module: &Module, symbol: SymbolId, func: &mut Function) -> Result<()> {
        let result = self.pool.with(|workspace| {
            Parser::new(self.text, &self.index, module, func, workspace, Context::Body(symbol))
                .body(symbol, &self.definitions)
        });
        result.map_err(|error| blame(self.text.at(Position(0)).rest(), error))
    }

    fn metadata(&self) -> Option<Box<dyn Metadata + '_>> {
        Some(Box::new(debug::TextMetadata::new(self)))
    }
}

impl<'a, 'm> Parser<'a, 'm> {
    fn new(
        text: Cursor<'a>,
        index: &'m Index<'a>,
        module: &'m Module,
        func: &'m mut Function,
        Workspace { buffers, scratch }: &'m mut Workspace<Scratch<'a>>,
        context: Context<'a, 'm>,
    ) -> Self {
        // An error may have left something on them.
        scratch.values.clear();
        scratch.types.clear();
        scratch.attached.clear();
        Parser { text, index, build: Builder::new(module, func, buffers), scratch, context, depth: 0 }
    }

    /// Every recursion goes through here.
    #[inline]
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return self.text.error(format!("this is nested more than {MAX_NESTING} deep, or is part of itself"));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// Reads items with commas between them, and then the closing bracket.
    #[inline]
    fn list(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.text.peek() != close {
            item(self)?;
            while self.text.eat(b',') {
                item(self)?;
            }
        }
        self.text.expect(close)
    }

    /// Reads what stands elsewhere in the source.
    fn visit<T>(&mut self, place: Position, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let here = self.text;
        self.text = here.at(place);
        let result = self.nested(read);
        self.text = here;
        result
    }
}
