//! The assembler's state, and what it asks of a target.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use planish_asm_syntax::{Algebra, Lexer, Operator, ParseError, Result};

use crate::lines::Lines;
use crate::macros::{Definitions, Expansions};
use crate::sections::Sections;
use crate::source::{Error, Location, Statement, Syntax};
use crate::symbols::{Definition, Inherited, Place, SharedNames, Symbols, Value};

pub const ANY: RangeInclusive<i64> = i64::MIN..=i64::MAX;
/// The most bytes of all sections together.
pub const MAX_BYTES: u64 = 1 << 30;
/// The same for a statement of inline assembly, each word of which the compiler holds as an instruction.
const MAX_STATEMENT_BYTES: u64 = 64 << 20;

/// An instruction set, with the directives that only it has.
pub trait Target: Sized {
    /// What the unit remembers of each instruction.
    type Inst;
    /// How an instruction takes a value that is known only at the end.
    type Fixup;
    const SYNTAX: Syntax;

    /// What fills the gaps in code.
    fn no_op(&self) -> [u8; 4];

    /// Reads a statement that is no label, assignment, macro or directive.
    fn instruction(assembler: &mut Assembler<Self>, text: Lexer) -> Result<()>;

    /// Reads the operands of a directive, and takes from `rest` the block that it opens. `name` is in lower case.
    /// Returns whether the directive is the target's; the common ones are tried only if not.
    fn directive(
        assembler: &mut Assembler<Self>,
        name: &str,
        text: &mut Lexer,
        rest: &mut &[Statement],
    ) -> Result<bool>;

    /// The value of a function in an expression, if there is one of this name for these arguments.
    fn function(_: &mut Assembler<Self>, _name: &str, _arguments: &[Value]) -> Option<Value> {
        None
    }

    /// Runs after the last statement, when sections can still grow.
    fn end(assembler: &mut Assembler<Self>) -> Result<()>;

    /// Patches the bytes at `place`, or leaves a relocation there. Every label is final; `value` is not yet resolved.
    fn fix(assembler: &mut Assembler<Self>, fixup: Self::Fixup, place: Place, value: Value) -> Result<()>;
}

/// What the text is part of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    File,
    /// A module's own assembly, which shares an object with compiled code.
    Module,
    /// Inline assembly, likewise.
    Statement,
    /// Inline assembly that shares no symbol with anything else.
    ClosedStatement,
}

impl Scope {
    pub(crate) fn is_statement(self) -> bool {
        matches!(self, Scope::Statement | Scope::ClosedStatement)
    }

    /// Whether nothing but the text can define or use its local names.
    pub(crate) fn is_closed(self) -> bool {
        matches!(self, Scope::File | Scope::ClosedStatement)
    }
}

/// What a text starts with: the files that it may read, and the names and macros of its module's own assembly.
#[derive(Default)]
pub struct Prelude {
    pub(crate) include_directories: Option<Vec<PathBuf>>,
    pub(crate) names: Inherited,
    pub(crate) macros: Definitions,
}

impl Prelude {
    /// `.incbin` looks in the working directory and then in these. With `None` it is refused.
    pub fn new(include_directories: Option<&[PathBuf]>) -> Self {
        Prelude { include_directories: include_directories.map(Vec::from), ..Prelude::default() }
    }
}

pub(crate) enum Use<F> {
    /// Of so many bytes.
    Data(usize),
    Target(F),
}

/// A place that waits for a value.
pub(crate) struct Fixup<F> {
    pub place: Place,
    pub used: Use<F>,
    pub value: Value,
    pub at: Location,
}

pub struct Assembler<'a, T: Target> {
    pub target: T,
    pub scope: Scope,
    pub symbols: Symbols<'a>,
    pub sections: Sections<T::Inst>,
    pub names: SharedNames,
    /// Where the statement starts that an error is about.
    pub at: Location,
    pub(crate) source: &'a [Statement<'a>],
    pub(crate) prelude: &'a Prelude,
    pub(crate) macros: Definitions,
    pub(crate) expansions: Expansions,
    pub(crate) fixups: Vec<Fixup<T::Fixup>>,
    pub(crate) lines: Lines,
    /// The names for which `.ifdef` or `.ifndef` found nothing.
    pub(crate) found_undefined: Vec<String>,
    pub(crate) warnings: Vec<Error>,
    /// The expression being read is for a fixup, whose relocation may have to name a variable rather than its value.
    keeps_names: bool,
}

impl<'a, T: Target> Assembler<'a, T> {
    pub fn new(target: T, scope: Scope, prelude: &'a Prelude, source: &'a [Statement<'a>]) -> Self {
        let max_bytes = if scope.is_statement() { MAX_STATEMENT_BYTES } else { MAX_BYTES };
        Assembler {
            sections: Sections::new(if scope == Scope::Statement { "" } else { ".text" }, target.no_op(), max_bytes),
            target,
            scope,
            symbols: Symbols::new(&prelude.names),
            names: SharedNames::default(),
            at: Location::default(),
            source,
            prelude,
            macros: Definitions::default(),
            expansions: Expansions::default(),
            fixups: Vec::new(),
            lines: Lines::default(),
            found_undefined: Vec::new(),
            warnings: Vec::new(),
            keeps_names: false,
        }
    }

    pub(crate) fn locate(&self, ParseError { column, mut message }: ParseError) -> Error {
        let mut at = self.at;
        let written = self.source.binary_search_by_key(&at, |statement| statement.at);
        match self.expansions.callers.first() {
            // A column counts in the expanded text, which the user cannot see.
            Some(caller) => message = format!("{message}, as line {} expands it", caller.line),
            None => at.column += column as u32 - 1,
        }
        // A long statement that warns many times must not be copied each time.
        let statement = written.map_or("", |index| self.source[index].text.trim_start()).chars().take(200);
        Error { at, message, statement: statement.collect::<String>().trim_end().into() }
    }

    pub fn warn(&mut self, warning: ParseError) {
        planish_headroom::require_for_entries(self.warnings.len(), 1024);
        self.warnings.push(self.locate(warning));
    }

    pub fn value(&mut self, text: &mut Lexer) -> Result<Value> {
        text.expression(self)
    }

    /// The same for what may become a relocation.
    pub fn address(&mut self, text: &mut Lexer) -> Result<Value> {
        self.keeps_names = true;
        let value = text.expression(self);
        self.keeps_names = false;
        value
    }

    /// An expression whose value is needed at once.
    pub fn number(&mut self, text: &mut Lexer, range: RangeInclusive<i64>) -> Result<i64> {
        let (start, value) = (*text, self.value(text)?);
        match self.symbols.resolve_number(value) {
            Ok(number) if range.contains(&number) => Ok(number),
            Ok(_) => Err(start.error(format!("expected a number from {} to {}", range.start(), range.end()))),
            Err(_) => Err(start.error("expected a number that is known at this point")),
        }
    }

    /// A number after a comma, if there is one.
    pub fn optional(&mut self, text: &mut Lexer, range: RangeInclusive<i64>) -> Result<Option<i64>> {
        let is_given = text.eat(",") && !text.rest().is_empty() && !text.rest().starts_with(',');
        is_given.then(|| self.number(text, range)).transpose()
    }

    /// Says that an instruction starts here. The caller appends its bytes.
    pub fn start_instruction(&mut self, inst: T::Inst) {
        let here = self.sections.here();
        self.lines.add_instruction(here);
        let section = self.sections.current();
        section.align = section.align.max(4);
        section.insts.push((here.offset, inst));
    }

    /// Has [`Target::fix`] called at the end.
    pub fn add_fixup(&mut self, place: Place, fixup: T::Fixup, value: Value) {
        self.fixups.push(Fixup { place, used: Use::Target(fixup), value, at: self.at });
    }
}

impl<T: Target> Algebra for Assembler<'_, T> {
    type Value = Value;

    fn number(&mut self, number: i64) -> Value {
        number.into()
    }

    fn name(&mut self, name: &str) -> Option<Value> {
        Some(match self.symbols.constant(name) {
            Some(number) => number.into(),
            None if name == "." => self.symbols.anonymous(Definition::Label(self.sections.here())),
            None => match self.symbols.find(name).map(|id| self.symbols[id].definition) {
                Some(Definition::Variable(value)) if !self.keeps_names => value,
                _ => self.symbols.address(name, 0),
            },
        })
    }

    fn apply(&mut self, operator: Operator, left: Value, right: Value) -> Option<Value> {
        let folded = self.symbols.fold(operator, left, right)?;
        Some(folded.unwrap_or_else(|| self.symbols.anonymous(Definition::Operation(operator, [left, right]))))
    }

    fn call(&mut self, function: &str, arguments: &[Value]) -> Option<Value> {
        T::function(self, function, arguments)
    }
}
