//! The directives that choose and repeat statements: macros, `.rept`, `.irp` and conditions.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::assembler::Assembler;
use super::{Fault, source};

/// The most bytes of statements that may be made, or passed over.
const MAX_TEXT: usize = 1 << 23;

pub(super) struct Macro {
    /// Each with its default.
    params: Vec<(String, String)>,
    /// The last parameter takes all the arguments that are left.
    is_variadic: bool,
    body: Vec<String>,
}

pub(super) struct Statements {
    /// The next is last.
    pending: Vec<String>,
    pub macros: FxHashMap<String, Arc<Macro>>,
    /// How many have been expanded, which `\@` stands for.
    expansions: usize,
    text_left: usize,
}

impl Statements {
    pub fn new(text: &str) -> Self {
        let mut pending = source::statements(text);
        pending.reverse();
        Statements { pending, macros: FxHashMap::default(), expansions: 0, text_left: MAX_TEXT + 8 * text.len() }
    }

    pub fn take(&mut self) -> Option<String> {
        self.pending.pop()
    }

    /// Carries a statement out if it is one of these directives, or names a macro. Returns whether it was.
    pub fn expand(&mut self, assembler: &mut Assembler, statement: &str) -> Result<bool, Fault> {
        let (name, rest) = source::word(statement);
        match name {
            ".macro" => self.define(rest.trim())?,
            ".purgem" => _ = self.macros.remove(rest.trim()),
            ".rept" => {
                let (count, body) = (assembler.constant(rest)?, self.repeated_body()?);
                (0..count).try_for_each(|_| self.insert(&body, &[]))?;
            }
            ".irp" => {
                let (words, body) = (arguments(rest), self.repeated_body()?);
                let (param, values) = words.split_first().ok_or("expected a name")?;
                values.iter().rev().try_for_each(|value| self.insert(&body, &[(param, value)]))?;
            }
            ".else" | ".elseif" => _ = self.block(|name| name.starts_with(".if"), &[".endif"])?,
            ".endif" => {}
            _ if let Some(test) = name.strip_prefix(".if") => self.choose(assembler, test, rest)?,
            _ if let Some(found) = self.macros.get(name).or_else(|| assembler.prelude?.macros.get(name)).cloned() => {
                self.call(&found, rest)?
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn spend(&mut self, bytes: usize) -> Result<(), Fault> {
        let left = self.text_left.checked_sub(bytes + 1);
        self.text_left = left.ok_or_else(|| format!("macros and repetition give more than {MAX_TEXT} bytes"))?;
        Ok(())
    }

    /// Takes the statements up to one of `ends`, and that one. The first of `ends` closes what `opens` accepts.
    fn block(&mut self, opens: fn(&str) -> bool, ends: &[&str]) -> Result<(Vec<String>, String), Fault> {
        let (mut body, mut depth) = (Vec::new(), 0);
        loop {
            let statement = self.take().ok_or_else(|| format!("it has no `{}`", ends[0]))?;
            self.spend(statement.len())?;
            let (name, _) = source::word(statement.trim());
            if depth == 0 && ends.contains(&name) {
                return Ok((body, statement));
            }
            depth += i32::from(opens(name)) - i32::from(name == ends[0]);
            body.push(statement);
        }
    }

    fn repeated_body(&mut self) -> Result<Vec<String>, Fault> {
        Ok(self.block(|name| matches!(name, ".rept" | ".irp"), &[".endr"])?.0)
    }

    /// Makes these statements the next, with a value in place of each `\name`.
    fn insert(&mut self, body: &[String], values: &[(&str, &str)]) -> Result<(), Fault> {
        self.spend(0)?;
        for statement in body.iter().rev() {
            let mut pieces = statement.split('\\');
            let mut text = pieces.next().unwrap_or_default().to_owned();
            self.spend(statement.len())?;
            for piece in pieces {
                let (word, rest) = match piece.get(..1) {
                    Some("@") => piece.split_at(1),
                    Some("(") if piece.starts_with("()") => piece.split_at(2),
                    _ => source::word(piece),
                };
                match values.iter().chain(&[("()", "")]).find(|(name, _)| *name == word) {
                    Some(&(_, value)) => self.spend(value.len()).map(|()| text.extend([value, rest]))?,
                    None => text.extend(["\\", piece]),
                }
            }
            self.pending.push(text);
        }
        Ok(())
    }

    fn define(&mut self, heading: &str) -> Result<(), Fault> {
        let (name, params) = source::word(heading);
        let param = |text: &str| {
            let (name, default) = text.split_once('=').unwrap_or((text, ""));
            (source::word(name).0.to_owned(), default.to_owned())
        };
        let (is_variadic, params) = (params.ends_with(":vararg"), arguments(params).into_iter().map(param).collect());
        let (body, _) = self.block(|name| name == ".macro", &[".endm"])?;
        self.macros.insert(name.into(), Arc::new(Macro { params, is_variadic, body }));
        Ok(())
    }

    fn call(&mut self, called: &Macro, text: &str) -> Result<(), Fault> {
        let (args, number) = (arguments(text), self.expansions.to_string());
        let rest = args.get(called.params.len().saturating_sub(1)..).unwrap_or_default().join(", ");
        let mut values: Vec<(&str, &str)> = called.params.iter().map(|(name, value)| (&**name, &**value)).collect();
        for (index, &arg) in args.iter().enumerate().filter(|(_, arg)| !arg.is_empty()) {
            let named = arg.split_once('=').and_then(|(name, value)| {
                Some((called.params.iter().position(|param| param.0 == name.trim())?, value))
            });
            let (index, value) = match named {
                Some(named) => named,
                None if called.is_variadic && index + 1 >= values.len() => (values.len() - 1, &*rest),
                None => (index, arg),
            };
            values.get_mut(index).ok_or("the macro takes fewer arguments")?.1 = value;
        }
        values.push(("@", &number));
        self.expansions += 1;
        self.insert(&called.body, &values)
    }

    /// Goes on after the first of a chain of conditions that holds.
    fn choose(&mut self, assembler: &mut Assembler, test: &str, operand: &str) -> Result<(), Fault> {
        let are_same = || operand.split_once(',').is_some_and(|(a, b)| a.trim() == b.trim());
        let mut holds = match test {
            "b" | "nb" => operand.trim().is_empty() == (test == "b"),
            "c" | "nc" => are_same() == (test == "c"),
            "def" | "ndef" => assembler.is_defined(operand.trim()) == (test == "def"),
            "" | "ne" | "eq" => (assembler.constant(operand)? == 0) == (test == "eq"),
            "gt" | "le" => (assembler.constant(operand)? > 0) == (test == "gt"),
            "lt" | "ge" => (assembler.constant(operand)? < 0) == (test == "lt"),
            _ => return Err("this condition is not supported".into()),
        };
        while !holds {
            let (_, end) = self.block(|name| name.starts_with(".if"), &[".endif", ".else", ".elseif"])?;
            let (name, rest) = source::word(end.trim());
            holds = name != ".elseif" || assembler.constant(rest)? != 0;
        }
        Ok(())
    }
}

/// Commas part them, or if there is none, spaces.
fn arguments(text: &str) -> Vec<&str> {
    let text = text.trim().trim_start_matches(',');
    if text.contains(',') { source::operands(text) } else { text.split_whitespace().collect() }
}
