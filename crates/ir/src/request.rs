//! Something that the input asks for, and what becomes of it.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Mutex, PoisonError};

use crate::{Error, Position, Result};

/// What becomes of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    Obeyed,
    /// Nothing is said, for this reason.
    Dropped(Reason),
    /// No result depends on it. It draws a warning.
    Ignored,
    /// It draws a warning.
    Unknown,
    /// It changes results, safety or layout, and planish lacks it. It is an error.
    Refused,
    /// The same, though other values are obeyed.
    RefusedValue,
    /// The same for a function that has a body. Its callers need do nothing.
    RefusedInDefinition,
}

/// Why it is safe to drop a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// It states a fact or gives a permission, which a compiler need not use.
    Assumption,
    /// It is advice on speed or size that front ends give unasked.
    Hint,
    /// It is for the front end, the optimiser or an instrumenting pass, which have run.
    Spent,
    /// planish does so without being asked.
    Granted,
    /// It means something only on another target, or beside something that is refused.
    Moot,
    /// It describes the module to people and tools.
    Note,
}

/// Something that the input asks for.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// Such as "attribute".
    pub kind: &'static str,
    pub name: &'a str,
    pub value: &'a str,
}

impl<'a> Request<'a> {
    pub fn new(kind: &'static str, name: &'a str) -> Self {
        Request { kind, name, value: "" }
    }
}

impl fmt::Display for Request<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} '{}'", self.kind, self.name.escape_debug())
    }
}

impl Rule {
    #[inline]
    pub fn is_silent(self) -> bool {
        matches!(self, Rule::Obeyed | Rule::Dropped(_))
    }

    /// This rule if the value is a number, and otherwise a refusal.
    pub fn if_number(self, value: &str) -> Rule {
        if value.parse::<u64>().is_ok() { self } else { Rule::RefusedValue }
    }
}

/// The warnings that rules have given. Each keeps its first position, whichever thread came to it first.
#[derive(Default)]
pub struct Warnings(Mutex<BTreeMap<String, Position>>);

impl Warnings {
    /// Does what the rule says.
    #[inline]
    pub fn apply(&self, rule: Rule, request: Request, at: Position) -> Result<()> {
        if rule.is_silent() { Ok(()) } else { self.object(rule, request, at) }
    }

    #[cold]
    fn object(&self, rule: Rule, request: Request, at: Position) -> Result<()> {
        match rule {
            Rule::Obeyed | Rule::Dropped(_) => {}
            Rule::Ignored => self.add(format!("{request} does nothing in planish"), at),
            Rule::Unknown => self.add(format!("{request} is unknown to planish, and is ignored"), at),
            Rule::Refused | Rule::RefusedInDefinition => return Err(Error::unsupported(at, request)),
            Rule::RefusedValue => {
                return Err(Error::unsupported(at, format_args!("{request} with the value {:?}", request.value)));
            }
        }
        Ok(())
    }

    pub fn add(&self, message: String, at: Position) {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let first = all.entry(message).or_insert(at);
        first.0 = first.0.min(at.0);
    }

    pub fn take(&mut self) -> impl Iterator<Item = (String, Position)> + use<> {
        std::mem::take(self.0.get_mut().unwrap_or_else(PoisonError::into_inner)).into_iter()
    }
}
