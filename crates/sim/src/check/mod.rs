//! The rules that hardware leaves to software: wait counters, hazards and memory ordering.
//!
//! Counters and hazards depend only on the [`Facts`] of the instructions along a path, never on values. None of this
//! shares a table with the compiler's passes.
//!
//! [`crate::rules`] says what breaking each kind of rule does.

mod counters;
mod facts;
pub mod hazards;
pub mod in_flight;
pub mod races;
mod traffic;
pub mod unwritten;

use planish_amdgpu_isa::Erratum;

use crate::Rule;

pub use counters::Counters;
pub use facts::{Facts, RegisterSet};
pub use traffic::{Counter, Landmark, Limits, Traffic};

/// A broken rule, the address of the earlier instruction that it involves, and what would mend it.
#[derive(Clone, Debug)]
pub struct Broken {
    pub rule: String,
    /// `None` if no launch can go on past it.
    pub name: Option<Rule>,
    pub earlier: Option<u64>,
    pub fix: Option<String>,
}

impl Broken {
    pub fn after(earlier: u64, rule: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { earlier: Some(earlier), ..Self::new(rule, fix) }
    }

    pub fn new(rule: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..Self::from(rule.into()) }
    }

    pub fn named(self, name: Rule) -> Self {
        Self { name: Some(name), ..self }
    }
}

impl From<Erratum> for Broken {
    fn from(erratum: Erratum) -> Self {
        Self::new(erratum.to_string(), erratum.workaround())
    }
}

impl From<String> for Broken {
    fn from(rule: String) -> Self {
        Self { rule, name: None, earlier: None, fix: None }
    }
}

impl From<&str> for Broken {
    fn from(rule: &str) -> Self {
        rule.to_string().into()
    }
}
