//! One function's way through the middle end: what it is, and what its target adds.

use planish_ir::{Module, Result, SymbolId};

use crate::{Builder, Definitions, Target};

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub module: &'a Module,
    pub bodies: &'a Definitions<'a>,
    pub symbol: SymbolId,
    pub target: &'a dyn Target,
    /// What the target does once, when all inlining is over and before anything is lowered.
    pub prepare: &'a dyn Fn(&mut Builder) -> Result<()>,
    /// Makes the rewriting walk with the target's expansions.
    pub legalize: &'a dyn Fn(&mut Builder) -> Result<()>,
    /// Without it, only what a selector depends on is done.
    pub optimize: bool,
    /// Checks the function after each pass.
    pub verify: bool,
}
