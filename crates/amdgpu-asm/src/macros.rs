//! The walk over the lines: labels, conditions, macros and repeats. What is left is a directive or an instruction.

use std::ops::ControlFlow;
use std::rc::Rc;

use planish_amdgpu_isa::{Lexer, ParseError};
use rustc_hash::FxHashMap;

use crate::data::{ANY, string};
use crate::directives::name;
use crate::source::Line;
use crate::values::Definition;
use crate::{Assembler, Error, Result, expect_end, fault};

const REPEATS: [&str; 4] = [".rept", ".rep", ".irp", ".irpc"];
const MAX_NESTING: usize = 64;
/// The most text that all expansions together may give.
const MAX_EXPANDED_BYTES: usize = 64 << 20;

struct Parameter {
    name: String,
    /// `None` if an argument is required.
    default: Option<String>,
    takes_rest: bool,
}

struct Macro {
    parameters: Vec<Parameter>,
    body: Vec<(u32, String)>,
}

#[derive(Default)]
pub struct State {
    macros: FxHashMap<String, Rc<Macro>>,
    /// The lines that asked for the expansions in progress.
    callers: Vec<u32>,
    /// What `\@` stands for.
    calls: u32,
    expanded_bytes: usize,
}

impl State {
    pub fn locate(&self, line: u32, ParseError { column, message }: ParseError) -> Error {
        match self.callers.first() {
            // A column counts in the expanded text, which the user cannot see.
            Some(caller) => Error { line, column: 1, message: format!("{message}, as line {caller} expands it") },
            None => Error { line, column, message },
        }
    }

    fn charge(&mut self, bytes: usize) -> Result<()> {
        let before = self.expanded_bytes;
        self.expanded_bytes = before.saturating_add(bytes);
        match self.expanded_bytes > MAX_EXPANDED_BYTES {
            true => Err(fault(format!("macros and repeats give more than {} MiB of text", MAX_EXPANDED_BYTES >> 20))),
            false => {
                planish_headroom::require_as_it_grows(before, self.expanded_bytes, crate::BYTES_FOR_LETTER);
                Ok(())
            }
        }
    }
}

/// An `.if` that has not ended.
struct Condition {
    line: u32,
    is_active: bool,
    /// No later branch may be taken.
    is_decided: bool,
}

fn first_word<'a>(line: &Line<'a>) -> &'a str {
    Lexer::new(line.text).word()
}

/// Takes the lines up to the end of a block that has just begun, and the line that ends it.
fn block<'a, 'b>(rest: &mut &'a [Line<'b>], opens: &[&str], closes: &[&str]) -> Result<&'a [Line<'b>]> {
    let mut depth = 1;
    let end = rest.iter().map(first_word).position(|word| {
        depth += i32::from(opens.contains(&word)) - i32::from(closes.contains(&word));
        depth == 0
    });
    let (body, after) = rest.split_at(end.ok_or_else(|| fault(format!("this has no '{}'", closes[0])))?);
    *rest = &after[1..];
    Ok(body)
}

/// Commas part arguments, and so do blanks that have no operator beside them.
fn split_arguments(text: &str) -> Vec<&str> {
    let is_operator = |byte: &u8| b"+-*/%<>=&|^!~".contains(byte);
    let (mut arguments, mut rest) = (Vec::new(), text.trim());
    while !rest.is_empty() {
        let (depth, previous) = (std::cell::Cell::new(0), std::cell::Cell::new(b','));
        let end = Lexer::find_unquoted(rest, |ahead| {
            match ahead[0] {
                b'(' | b'[' => depth.set(depth.get() + 1),
                b')' | b']' => depth.set(depth.get() - 1),
                b',' => return depth.get() <= 0,
                b' ' | b'\t' => {
                    let is_last_blank = ahead.get(1).is_some_and(|next| !b" \t,".contains(next));
                    return is_last_blank
                        && depth.get() <= 0
                        && !is_operator(&previous.get())
                        && !is_operator(&ahead[1]);
                }
                _ => {}
            }
            previous.set(ahead[0]);
            false
        });
        arguments.push(rest[..end].trim_end());
        rest = rest.get(end + 1..).unwrap_or_default().trim_start();
    }
    arguments
}

fn without_quotes(argument: &str) -> &str {
    argument.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')).unwrap_or(argument)
}

impl Assembler {
    /// Breaks at `.exitm`.
    pub fn run(&mut self, mut lines: &[Line]) -> Result<ControlFlow<()>> {
        let mut conditions = Vec::new();
        while let Some(line) = lines.split_off_first() {
            self.line = line.number;
            let text = Lexer::new(line.text);
            if !self.condition(text, &mut conditions)?
                && conditions.last().is_none_or(|condition| condition.is_active)
                && self.statement(text, &mut lines)?.is_break()
            {
                return Ok(ControlFlow::Break(()));
            }
        }
        conditions.last().map_or(Ok(ControlFlow::Continue(())), |open| {
            self.line = open.line;
            Err(fault("this has no '.endif'"))
        })
    }

    /// Whether the line is part of an `.if`.
    fn condition(&mut self, mut text: Lexer, conditions: &mut Vec<Condition>) -> Result<bool> {
        let word = if text.rest().starts_with('.') { text.word() } else { "" };
        let unopened = || fault(format!("this '{word}' has no '.if'"));
        let (is_decided, test) = match word {
            ".endif" => return conditions.pop().map(|_| true).ok_or_else(unopened),
            ".else" | ".elseif" => (conditions.pop().ok_or_else(unopened)?.is_decided, word),
            _ if word.starts_with(".if") => (conditions.last().is_some_and(|outer| !outer.is_active), word),
            _ => return Ok(false),
        };
        let is_active = !is_decided && self.holds(test, &mut text)?;
        conditions.push(Condition { line: self.line, is_active, is_decided: is_decided || is_active });
        Ok(true)
    }

    fn holds(&mut self, test: &str, text: &mut Lexer) -> Result<bool> {
        let holds = match test {
            ".else" => true,
            ".ifb" | ".ifnb" => return Ok(text.rest().is_empty() == (test == ".ifb")),
            ".ifc" | ".ifnc" => {
                let (left, right) = text.rest().split_once(',').ok_or_else(|| text.error("expected two strings"))?;
                return Ok((left.trim() == right.trim()) == (test == ".ifc"));
            }
            ".ifeqs" | ".ifnes" => {
                (string(text)? == text.expect(",").and_then(|()| string(text))?) == (test == ".ifeqs")
            }
            ".ifdef" | ".ifndef" | ".ifnotdef" => self.is_defined(name(text)?) == (test == ".ifdef"),
            ".if" | ".elseif" | ".ifne" => self.number(text, ANY)? != 0,
            ".ifeq" => self.number(text, ANY)? == 0,
            ".iflt" => self.number(text, ANY)? < 0,
            ".ifle" => self.number(text, ANY)? <= 0,
            ".ifgt" => self.number(text, ANY)? > 0,
            ".ifge" => self.number(text, ANY)? >= 0,
            _ => return Err(fault(format!("the directive '{test}' is not supported"))),
        };
        expect_end(text).map(|()| holds)
    }

    /// Reads one line, and takes from `rest` the block that it opens.
    fn statement(&mut self, mut text: Lexer, rest: &mut &[Line]) -> Result<ControlFlow<()>> {
        let (start, word) = loop {
            let start = text;
            let word = text.quoted().unwrap_or_else(|| text.word());
            if word.is_empty() || !text.eat(":") {
                break (start, word);
            }
            self.symbols.define(word, Definition::Label(self.sections.here()))?;
        };
        match word {
            "" if start.rest().is_empty() => {}
            _ if !word.is_empty() && text.eat("=") => self.assign(word, &mut text).and_then(|()| expect_end(&text))?,
            _ if let Some(called) = self.macros.macros.get(word).cloned() => self.call(&called, text.rest())?,
            _ if !word.starts_with('.') => self.instruction(start)?,
            ".exitm" | ".end" if self.macros.callers.is_empty() == (word == ".end") => {
                return Ok(ControlFlow::Break(()));
            }
            ".macro" => self.define_macro(text, block(rest, &[".macro"], &[".endm", ".endmacro"])?)?,
            ".purgem" => {
                _ = self.macros.macros.remove(text.word()).ok_or_else(|| start.error("there is no such macro"))?
            }
            _ if REPEATS.contains(&word) => self.repeat(word, text, block(rest, &REPEATS, &[".endr"])?)?,
            ".amdhsa_kernel" => self.kernel(text, block(rest, &[], &[".end_amdhsa_kernel"])?)?,
            // It is for a linker that adds up the resources of functions. No loader reads it.
            ".amdgpu_info" => _ = block(rest, &[], &[".end_amdgpu_info"])?,
            ".amdgpu_metadata" => self.metadata(block(rest, &[], &[".end_amdgpu_metadata"])?)?,
            _ => self.directive(word, start, &mut text)?,
        }
        Ok(ControlFlow::Continue(()))
    }

    fn define_macro(&mut self, mut text: Lexer, body: &[Line]) -> Result<()> {
        let name = name(&mut text)?;
        text.eat(",");
        let parameter = |written: &str| {
            let (head, default) = written.split_once('=').unwrap_or((written, ""));
            let (name, kind) = head.trim_end().split_once(':').unwrap_or((head.trim_end(), ""));
            let default = (kind != "req").then(|| without_quotes(default.trim_start()).into());
            Parameter { name: name.into(), default, takes_rest: kind == "vararg" }
        };
        let parameters = split_arguments(text.rest()).into_iter().map(parameter).collect();
        let body = body.iter().map(|line| (line.number, line.text.into())).collect();
        let old = self.macros.macros.insert(name.into(), Rc::new(Macro { parameters, body }));
        old.map_or(Ok(()), |_| Err(fault(format!("the macro '{name}' is already defined"))))
    }

    fn call(&mut self, called: &Macro, written: &str) -> Result<()> {
        let mut given = vec![""; called.parameters.len()];
        for (nth, argument) in split_arguments(written).into_iter().enumerate() {
            let by_name = argument.split_once('=').and_then(|(key, value)| {
                Some((
                    called.parameters.iter().position(|parameter| parameter.name == key.trim_end())?,
                    value.trim_start(),
                ))
            });
            let (index, value) = by_name.filter(|(_, value)| !value.starts_with('=')).unwrap_or((nth, argument));
            if called.parameters.get(index).ok_or_else(|| fault("the macro has too many arguments"))?.takes_rest {
                given[index] = written[value.as_ptr().addr() - written.as_ptr().addr()..].trim_end();
                break;
            }
            given[index] = without_quotes(value);
        }
        let count = self.macros.calls.to_string();
        let mut values = FxHashMap::from_iter([("@", &*count)]);
        for (Parameter { name, default, .. }, value) in called.parameters.iter().zip(given) {
            let value = if value.is_empty() { default.as_deref() } else { Some(value) };
            values.insert(name, value.ok_or_else(|| fault(format!("the macro needs a value for '{name}'")))?);
        }
        self.macros.calls += 1;
        self.macros.charge(called.body.iter().map(|(_, text)| text.len() + 1).sum())?;
        self.expand(called.body.iter().map(|(number, text)| Line { number: *number, text }), &values).map(drop)
    }

    fn repeat(&mut self, directive: &str, mut text: Lexer, body: &[Line]) -> Result<()> {
        let (parameter, values, count) = if directive.starts_with(".rep") {
            ("", Vec::new(), self.number(&mut text, 0..=MAX_EXPANDED_BYTES as i64)? as usize)
        } else {
            let parameter = name(&mut text)?;
            text.expect(",")?;
            let values = match directive {
                ".irp" => split_arguments(text.rest()),
                _ => without_quotes(text.rest().trim_end()).split_inclusive(|_| true).collect(),
            };
            let count = values.len();
            (parameter, values, count)
        };
        // Even an empty body has a price, so that a huge count is refused at once.
        self.macros.charge(count.saturating_mul(16 + body.iter().map(|line| line.text.len() + 1).sum::<usize>()))?;
        for turn in 0..count {
            let number = turn.to_string();
            let value = values.get(turn).map(|value| (parameter, without_quotes(value)));
            if self.expand(body.iter().copied(), &value.into_iter().chain([("+", &*number)]).collect())?.is_break() {
                break;
            }
        }
        Ok(())
    }

    /// Assembles `body`, with each `\name` replaced by its value.
    fn expand<'a>(
        &mut self,
        body: impl Iterator<Item = Line<'a>>,
        values: &FxHashMap<&str, &str>,
    ) -> Result<ControlFlow<()>> {
        if self.macros.callers.len() == MAX_NESTING {
            return Err(fault(format!("macros and repeats are nested more than {MAX_NESTING} deep")));
        }
        let (mut text, mut spans) = (String::new(), Vec::new());
        for line in body {
            let (start, mut pieces) = (text.len(), line.text.split('\\'));
            text.extend(pieces.next());
            for piece in pieces {
                let is_part = |c: char| c.is_ascii_alphanumeric() || "_$.".contains(c);
                let length = if piece.starts_with(['@', '+']) {
                    1
                } else {
                    piece.len() - piece.trim_start_matches(is_part).len()
                };
                let (value, rest) = match values.get(&piece[..length]) {
                    Some(value) => (*value, &piece[length..]),
                    None => piece.strip_prefix("()").map_or(("\\", piece), |rest| ("", rest)),
                };
                self.macros.charge(value.len())?;
                text.extend([value, rest]);
            }
            spans.push((line.number, start..text.len()));
        }
        let lines: Vec<_> = spans.into_iter().map(|(number, span)| Line { number, text: &text[span] }).collect();
        self.macros.callers.push(self.line);
        let flow = self.run(&lines)?;
        self.line = self.macros.callers.pop().unwrap_or(self.line);
        Ok(flow)
    }
}
