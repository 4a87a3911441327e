//! The AArch64 target of planish: a module of IR in, an ELF object or its assembly out.

mod abi;
mod allocatable;
mod assembly;
mod call_frames;
mod emit;
mod expand;
mod features;
mod finish;
mod function_info;
mod middle;
mod mir;
mod pipeline;
mod program;
mod rules;
mod select;
mod subtarget;
mod types;

pub use pipeline::Context;
pub use planish_object::Placement;
pub use program::compile;
pub use rules::TABLES as RULES;
pub use subtarget::Processor;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileType {
    Assembly,
    Object,
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub optimize: bool,
    /// Runs the stage *optimise* before the stage *lower*.
    pub optimize_ir: bool,
    /// Runs every checker after every pass.
    pub verify: bool,
    pub format: FileType,
    /// The code may be loaded at any address.
    pub pic: bool,
    pub placement: Placement,
    /// Lists the symbols whose addresses matter, so that a linker may merge the others.
    pub addrsig: bool,
}
