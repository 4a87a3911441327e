//! The walk over the statements: labels, conditions, macros and repeats. What is left is a directive or an instruction.

use std::borrow::Cow;
use std::ops::ControlFlow;

use planish_asm_syntax::{Lexer, Result};

use crate::assembler::{ANY, Assembler, Scope, Target};
use crate::macros::{Bindings, MAX_EXPANDED_BYTES, Macro, arguments, block, without_quotes};
use crate::source::{self, Location, Statement, fault};
use crate::symbols::Definition;

const REPEATS: [&str; 4] = [".rept", ".rep", ".irp", ".irpc"];
const MAX_NESTING: usize = 64;

/// An `.if` that has not ended.
struct Condition {
    at: Location,
    is_active: bool,
    /// No later branch may be taken.
    is_decided: bool,
}

fn size(body: &[Statement]) -> usize {
    body.iter().map(|statement| statement.text.len() + 1).sum()
}

impl<T: Target> Assembler<'_, T> {
    /// Assembles statements that the target adds.
    pub fn read(&mut self, text: &str) -> Result<()> {
        self.expand(&[Statement { at: self.at, text: text.into() }], &Bindings::default(), None).map(drop)
    }

    /// Breaks at `.exitm` and `.end`.
    pub(crate) fn run(&mut self, mut rest: &[Statement]) -> Result<ControlFlow<()>> {
        let mut conditions = Vec::<Condition>::new();
        while let Some(statement) = rest.split_off_first() {
            self.at = statement.at;
            let (mut text, is_active) = (Lexer::new(&statement.text), conditions.last().is_none_or(|it| it.is_active));
            let (start, word) = loop {
                let start = text;
                let word = text.quoted().unwrap_or_else(|| text.word());
                if word.is_empty() || !is_active || !text.eat(":") {
                    break (start, word);
                }
                self.symbols.define(word, Definition::Label(self.sections.here()))?;
            };
            let directive = match word.starts_with('.') {
                true if word.contains(|c: char| c.is_ascii_uppercase()) => word.to_ascii_lowercase().into(),
                true => Cow::from(word),
                false => "".into(),
            };
            if self.condition(&directive, text, &mut conditions)? || !is_active {
                continue;
            }
            match &*directive {
                _ if start.rest().is_empty() || start.rest().starts_with('#') => {}
                _ if !word.is_empty() && text.eat("=") => {
                    self.assign(word, &mut text).and_then(|()| text.expect_end())?
                }
                _ if let Some(called) = self.macros.get(word).cloned() => {
                    self.call_macro(&called, text.rest(), None)?
                }
                _ if let Some(called) = self.prelude.macros.get(word) => {
                    self.call_macro(called, text.rest(), Some(self.at))?;
                }
                "" => T::instruction(self, start)?,
                ".exitm" | ".end" if self.expansions.callers.is_empty() == (directive == ".end") => {
                    return Ok(ControlFlow::Break(()));
                }
                ".macro" => self.define_macro(text, block(&mut rest, &[".macro"], &[".endm", ".endmacro"])?)?,
                // An earlier statement of inline assembly may have defined it.
                ".purgem" if self.macros.remove(text.word()).is_some() || self.scope == Scope::Statement => {}
                ".purgem" => return Err(start.error("there is no such macro")),
                name if REPEATS.contains(&name) => self.repeat(name, text, block(&mut rest, &REPEATS, &[".endr"])?)?,
                name if T::directive(self, name, &mut text, &mut rest)?
                    || self.directive(name, start, &mut text)? =>
                {
                    text.expect_end()?;
                }
                name => return Err(start.error(format!("the directive '{name}' is not supported here"))),
            }
        }
        conditions.last().map_or(Ok(ControlFlow::Continue(())), |open| {
            self.at = open.at;
            Err(fault("this has no '.endif'"))
        })
    }

    /// Whether the directive is part of an `.if`.
    fn condition(&mut self, name: &str, mut text: Lexer, conditions: &mut Vec<Condition>) -> Result<bool> {
        let unopened = || fault(format!("this '{name}' has no '.if'"));
        let is_decided = match name {
            ".endif" => return conditions.pop().map(|_| true).ok_or_else(unopened),
            ".else" | ".elseif" => conditions.pop().ok_or_else(unopened)?.is_decided,
            _ if name.starts_with(".if") => conditions.last().is_some_and(|outer| !outer.is_active),
            _ => return Ok(false),
        };
        let is_active = !is_decided && self.holds(name, &mut text)?;
        conditions.push(Condition { at: self.at, is_active, is_decided: is_decided || is_active });
        Ok(true)
    }

    fn holds(&mut self, test: &str, text: &mut Lexer) -> Result<bool> {
        let holds = match test {
            ".else" => true,
            ".ifb" | ".ifnb" => text.take_rest().is_empty() == (test == ".ifb"),
            ".ifc" | ".ifnc" => {
                let (left, right) = text.rest().split_once(',').ok_or_else(|| text.error("expected two strings"))?;
                return Ok((left.trim() == right.trim()) == (test == ".ifc"));
            }
            ".ifeqs" | ".ifnes" => {
                (text.string()? == text.expect(",").and_then(|()| text.string())?) == (test == ".ifeqs")
            }
            ".ifdef" | ".ifndef" | ".ifnotdef" => self.is_defined(text.expect_name()?) == (test == ".ifdef"),
            ".if" | ".elseif" | ".ifne" => self.number(text, ANY)? != 0,
            ".ifeq" => self.number(text, ANY)? == 0,
            ".iflt" => self.number(text, ANY)? < 0,
            ".ifle" => self.number(text, ANY)? <= 0,
            ".ifgt" => self.number(text, ANY)? > 0,
            ".ifge" => self.number(text, ANY)? >= 0,
            _ => return Err(fault(format!("the directive '{test}' is not supported"))),
        };
        text.expect_end().map(|()| holds)
    }

    pub(crate) fn is_defined(&mut self, name: &str) -> bool {
        let is_defined = self.symbols.is_defined(name);
        self.found_undefined.extend((!is_defined && self.scope == Scope::Statement).then(|| name.into()));
        is_defined
    }

    fn define_macro(&mut self, mut text: Lexer, body: &[Statement]) -> Result<()> {
        let name = text.expect_name()?;
        text.eat(",");
        let old = self.macros.insert(name.into(), Macro::new(text.rest(), body).into());
        old.map_or(Ok(()), |_| Err(fault(format!("the macro '{name}' is already defined"))))
    }

    /// `at` stands in for the places of a body that is in another text.
    fn call_macro(&mut self, called: &Macro, written: &str, at: Option<Location>) -> Result<()> {
        let count = self.expansions.calls.to_string();
        let mut values = called.bind(written)?;
        self.expansions.charge(values.len() + size(&called.body))?;
        values.insert("@", &count);
        self.expansions.calls += 1;
        self.expand(&called.body, &values, at).map(drop)
    }

    fn repeat(&mut self, directive: &str, mut text: Lexer, body: &[Statement]) -> Result<()> {
        let (parameter, values, count) = if directive.starts_with(".rep") {
            let count = self.number(&mut text, 0..=MAX_EXPANDED_BYTES as i64)?;
            text.expect_end().map(|()| ("", Vec::new(), count as usize))?
        } else {
            let parameter = text.expect_name()?;
            text.expect(",")?;
            let values = match directive {
                ".irp" => arguments(text.rest()),
                _ => without_quotes(text.take_rest()).split_inclusive(|_| true).collect(),
            };
            let count = values.len();
            (parameter, values, count)
        };
        // Even an empty body has a price, so that a huge count is refused at once.
        self.expansions.charge(count.saturating_mul(16 + size(body)))?;
        for iteration in 0..count {
            let number = iteration.to_string();
            let value = values.get(iteration).map(|value| (parameter, without_quotes(value)));
            if self.expand(body, &value.into_iter().chain([("+", &*number)]).collect(), None)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    /// Assembles `body`, with each `\name` replaced by its value.
    fn expand(&mut self, body: &[Statement], values: &Bindings, at: Option<Location>) -> Result<ControlFlow<()>> {
        if self.expansions.callers.len() == MAX_NESTING {
            return Err(fault(format!("macros and repeats are nested more than {MAX_NESTING} deep")));
        }
        let (mut text, mut spans, mut expanded) = (String::new(), Vec::new(), Vec::new());
        for statement in body {
            let start = text.len();
            self.expansions.substitute(&statement.text, values, &mut text)?;
            spans.push((at.unwrap_or(statement.at), start..text.len()));
        }
        // An argument may hold several statements, or a comment.
        for (at, span) in spans {
            let found = |statement| expanded.push(Statement { at, ..statement });
            source::split(&text[span], &T::SYNTAX, found).map_err(|error| fault(error.message))?;
        }
        self.expansions.callers.push(self.at);
        let flow = self.run(&expanded)?;
        self.at = self.expansions.callers.pop().unwrap_or(self.at);
        Ok(flow)
    }
}
