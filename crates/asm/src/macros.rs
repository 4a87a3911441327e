//! Macros as text: their parameters, their arguments, and what they expand to.

use std::sync::Arc;

use planish_asm_syntax::{Lexer, Result, find_unquoted};
use rustc_hash::FxHashMap;

use crate::source::{BYTES_FOR_LETTER, Location, Statement, fault};

/// The most text that all expansions together may give.
pub const MAX_EXPANDED_BYTES: usize = 64 << 20;

pub type Definitions = FxHashMap<String, Arc<Macro>>;

/// What each `\name` stands for.
pub type Bindings<'a> = FxHashMap<&'a str, &'a str>;

struct Parameter {
    name: String,
    /// `None` if an argument is required.
    default: Option<String>,
    takes_rest: bool,
}

pub struct Macro {
    parameters: Vec<Parameter>,
    pub body: Vec<Statement<'static>>,
}

impl Macro {
    pub fn new(parameters: &str, body: &[Statement]) -> Self {
        let parameter = |written: &str| {
            let (head, default) = written.split_once('=').unwrap_or((written, ""));
            let (name, kind) = head.trim_end().split_once(':').unwrap_or((head.trim_end(), ""));
            let default = (kind != "req").then(|| without_quotes(default.trim_start()).into());
            Parameter { name: name.into(), default, takes_rest: kind == "vararg" }
        };
        let body = body.iter().map(|it| Statement { at: it.at, text: it.text.to_string().into() }).collect();
        Macro { parameters: arguments(parameters).into_iter().map(parameter).collect(), body }
    }

    pub fn bind<'a>(&'a self, written: &'a str) -> Result<Bindings<'a>> {
        // Where LLVM finds too many arguments, one such as `[x0, 8]` or `lsl 2` was meant to stay whole.
        let takes_rest = self.parameters.last().is_some_and(|last| last.takes_rest);
        let splits = [(true, false), (true, true), (false, true)].into_iter();
        let mut splits = splits.map(|(at_blanks, keeps_brackets)| split(written, at_blanks, keeps_brackets));
        let arguments = splits.find(|arguments| takes_rest || arguments.len() <= self.parameters.len());
        let mut given = vec![""; self.parameters.len()];
        let mut indices = None;
        for (nth, argument) in
            arguments.ok_or_else(|| fault("the macro has too many arguments"))?.into_iter().enumerate()
        {
            let by_name = argument.split_once('=').and_then(|(key, value)| {
                let names = self.parameters.iter().map(|parameter| &*parameter.name);
                let indices = indices.get_or_insert_with(|| names.zip(0..).collect::<FxHashMap<_, usize>>());
                Some((*indices.get(key.trim_end())?, value.trim_start()))
            });
            let (index, value) = by_name.filter(|(_, value)| !value.starts_with('=')).unwrap_or((nth, argument));
            if self.parameters.get(index).ok_or_else(|| fault("the macro has too many arguments"))?.takes_rest {
                given[index] = written[value.as_ptr().addr() - written.as_ptr().addr()..].trim_end();
                break;
            }
            given[index] = without_quotes(value);
        }
        let bind = |(Parameter { name, default, .. }, value): (&'a Parameter, &'a str)| {
            let value = if value.is_empty() { default.as_deref() } else { Some(value) };
            Ok((&**name, value.ok_or_else(|| fault(format!("the macro needs a value for '{name}'")))?))
        };
        self.parameters.iter().zip(given).map(bind).collect()
    }
}

#[derive(Default)]
pub struct Expansions {
    /// The statements that asked for those in progress.
    pub callers: Vec<Location>,
    /// What `\@` stands for.
    pub calls: u32,
    bytes: usize,
}

impl Expansions {
    pub fn charge(&mut self, bytes: usize) -> Result<()> {
        let before = self.bytes;
        self.bytes = before.saturating_add(bytes);
        if self.bytes > MAX_EXPANDED_BYTES {
            return Err(fault(format!("macros and repeats give more than {} MiB of text", MAX_EXPANDED_BYTES >> 20)));
        }
        planish_headroom::require_as_it_grows(before, self.bytes, BYTES_FOR_LETTER);
        Ok(())
    }

    /// Appends `text`, with each `\name` replaced by its value.
    pub fn substitute(&mut self, text: &str, values: &Bindings, out: &mut String) -> Result<()> {
        let mut pieces = text.split('\\');
        out.extend(pieces.next());
        for piece in pieces {
            let is_part = |c: char| c.is_ascii_alphanumeric() || "_$.".contains(c);
            let length =
                if piece.starts_with(['@', '+']) { 1 } else { piece.len() - piece.trim_start_matches(is_part).len() };
            let (value, rest) = match values.get(&piece[..length]) {
                Some(value) => (*value, &piece[length..]),
                None => piece.strip_prefix("()").map_or(("\\", piece), |rest| ("", rest)),
            };
            self.charge(value.len())?;
            out.extend([value, rest]);
        }
        Ok(())
    }
}

/// Takes the statements up to the end of a block that has just begun, and the one that ends it.
pub fn block<'a, 'b>(rest: &mut &'a [Statement<'b>], opens: &[&str], closes: &[&str]) -> Result<&'a [Statement<'b>]> {
    let mut depth = 1;
    let end = rest.iter().position(|statement| {
        let word = Lexer::new(&statement.text).word();
        let is_among = |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(word));
        depth += i32::from(is_among(opens)) - i32::from(is_among(closes));
        depth == 0
    });
    let (body, after) = rest.split_at(end.ok_or_else(|| fault(format!("this has no '{}'", closes[0])))?);
    *rest = &after[1..];
    Ok(body)
}

/// Outside parentheses, commas part arguments, and so do blanks that have no operator beside them.
pub fn arguments(text: &str) -> Vec<&str> {
    split(text, true, false)
}

fn split(text: &str, at_blanks: bool, keeps_brackets: bool) -> Vec<&str> {
    let is_operator = |byte: u8| b"+-*/%<>=&|^!~".contains(&byte);
    let (mut arguments, mut rest) = (Vec::new(), text.trim());
    while !rest.is_empty() {
        let (mut depth, mut previous) = (0, b',');
        let end = find_unquoted(rest, |ahead| {
            match ahead[0] {
                b'[' | b']' if !keeps_brackets => {}
                b'(' | b'[' => depth += 1,
                b')' | b']' => depth -= 1,
                b',' => return depth <= 0,
                b' ' | b'\t' => {
                    let is_last_blank = ahead.get(1).is_some_and(|next| !b" \t,".contains(next));
                    return at_blanks
                        && is_last_blank
                        && depth <= 0
                        && !is_operator(previous)
                        && !is_operator(ahead[1]);
                }
                _ => {}
            }
            previous = ahead[0];
            false
        });
        arguments.push(rest[..end].trim_end());
        rest = rest.get(end + 1..).unwrap_or_default().trim_start();
    }
    arguments
}

pub fn without_quotes(argument: &str) -> &str {
    argument.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')).unwrap_or(argument)
}
