//! The AMD GPU target of planish: a module of IR in, a code object or its assembly out.
//!
//! [`pipeline`] lists the passes of one function in order, and [`program`] what is done for the module as a whole.

mod abi;
mod accumulators;
mod address_space;
mod budget;
mod compiled;
mod emit;
mod expand;
mod finish;
mod flow;
mod fold;
mod hidden;
mod inputs;
mod lds;
mod mir;
mod module_info;
mod parameters;
mod pipeline;
mod program;
pub mod remarks;
mod requests;
mod rules;
mod schedule;
mod select;
mod subtarget;
mod template;
mod usage;
mod whole_wave;

pub use emit::FileType;
pub use pipeline::Context;
pub use planish_opt::Input;
pub use program::compile;
pub use rules::{TABLES as RULES, changed_feature};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub gpu: planish_amdgpu_isa::Gpu,
    /// The triple is `amdpal`: the entry points are shaders, not kernels.
    pub is_for_graphics: bool,
    pub optimize: bool,
    /// Runs the stage *optimise* before the stage *lower*.
    pub optimize_ir: Option<Input>,
    pub format: FileType,
    /// Runs every checker after every pass.
    pub verify: bool,
    /// Leaves each function's [`remarks::Remarks`] in the context that compiled it.
    pub remarks: bool,
    /// Leaves the resources of each kernel, as llc words them, in [`planish_driver::Passes::remarks`].
    pub reports_resources: bool,
    /// Keeps variables of zeros out of `.bss`.
    pub stores_zeros: bool,
    /// Limits below the chip's, to reach the allocator's rare paths.
    pub max_vgprs: Option<u32>,
    pub max_sgprs: Option<u32>,
}
