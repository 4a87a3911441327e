//! A module's own assembly, as a step of compiling it.

use planish_driver::Passes;
use planish_ir::{Error, Module, Position, Result};

use crate::assembler::Prelude;
use crate::source;
use crate::unit::Unit;

/// Runs a target's `assemble` on the module's text, which has no place in the IR that a message could name.
/// Gives no unit if there is no text.
pub fn assemble_module<I, P>(
    module: &Module,
    start: &Prelude,
    passes: &mut Passes,
    assemble: impl FnOnce(&str, &Prelude) -> std::result::Result<(Unit<I>, P), source::Error>,
) -> Result<(Option<Unit<I>>, P)> {
    let text =
        str::from_utf8(&module.asm).map_err(|_| Error::unsupported(Position::NONE, "assembly that is not UTF-8"))?;
    let failed = |error: source::Error| Error::new(Position::NONE, format!("in module assembly: {}", error.quoting()));
    let (mut unit, prelude) = assemble(text, start).map_err(failed)?;
    unit.warnings.drain(..).for_each(|warning| passes.warn(Position::NONE, warning.message));
    Ok(((!text.trim().is_empty()).then_some(unit), prelude))
}
