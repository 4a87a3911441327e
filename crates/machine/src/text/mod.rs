//! A machine function as text. `docs/internals/machine-ir.md` gives the syntax.

mod check;
mod parse;
mod print;

use planish_driver::Passes;
use planish_ir::Result;

use crate::{Function, Isa};

impl<I: Isa> Function<I> {
    /// Does what the debugging flags ask once a pass has run: prints the function, or puts the input's text in its place.
    ///
    /// That text must have the blocks and edges that the function has, since a target keeps analyses of them.
    #[inline]
    pub fn after_pass(&mut self, name: &'static str, passes: &mut Passes) -> Result<()> {
        if let Some(listing) = passes.take_listing(name) {
            let mut read = self.read(&listing.lines)?;
            read.is_allocated = self.is_allocated;
            check::check(&read, self, listing.position)?;
            // What the target knows of a register by its number stays valid.
            self.registers.values().skip(read.registers.len()).for_each(|&register| _ = read.registers.push(register));
            *self = Function { properties: std::mem::take(&mut self.properties), ..read };
        }
        passes.print(name, || self.to_string());
        Ok(())
    }
}
