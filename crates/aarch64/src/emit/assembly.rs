//! Puts what was assembled in the object.

use std::fmt;

use planish_asm::{Bases, SharedNames};
use planish_ir::{Error, Position, Result};
use planish_object::{Object, Relocation, SectionRef, SymbolRef};

use super::Writer;
use crate::FileType;
use crate::assembly::{Unit, Written};

impl Writer<'_> {
    pub(super) fn check_names(&mut self, position: Position, names: SharedNames) -> Result<()> {
        if let Some(name) = names.assumed.iter().find(|&name| self.assigned.contains(name)) {
            let what = format_args!("using '{name}', which other inline assembly sets,");
            return Err(Error::unsupported(position, what));
        }
        self.assigned.extend(names.assigned);
        Ok(())
    }

    /// `inline` says where the unit starts, if it is part of a function.
    pub(super) fn add_unit(&mut self, unit: &Unit, inline: Option<(SectionRef, (SymbolRef, i64))>) -> Result<Bases> {
        unit.add_to(&mut self.object, inline, (self.options.format == FileType::Assembly).then_some(&spell))
    }
}

fn spell(
    object: &Object,
    &Written { inst, fixup }: &Written,
    _: &[u8],
    next: Option<Relocation>,
) -> Option<(String, u32)> {
    let Some((fixup, Relocation { symbol, addend, .. })) = fixup.zip(next) else {
        return Some((inst.display().to_string(), 4));
    };
    let address = fmt::from_fn(|f| write!(f, "{}{}{addend:+}", fixup.operator(), object.spelled(symbol)));
    Some((inst.display_with(&address).to_string(), 4))
}
