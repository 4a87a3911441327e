//! The way to the AArch64 target.

use planish_aarch64::{Context, FileType, Placement, Processor};
use planish_driver::{Passes, Workers};
use planish_ir::{Bodies, Error, Module, Position, Result};

use crate::{Format, Options};

pub const LAYOUT: &str = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32";

/// Whether the triple in force is for little-endian AArch64 with ELF objects and 64-bit pointers.
pub fn is_chosen(options: &Options, in_module: &str) -> bool {
    const SYSTEMS: [&str; 9] = ["unknown", "pc", "redhat", "suse", "alpine", "linux", "none", "elf", "gnu"];
    let mut parts = options.triple.as_deref().unwrap_or(in_module).split('-');
    matches!(parts.next(), Some("aarch64" | "arm64")) && parts.all(|part| SYSTEMS.contains(&part) || part == "musl")
}

pub fn compile(
    workers: &mut Workers<Context>,
    module: &Module,
    bodies: &dyn Bodies,
    options: &Options,
    passes: &mut Passes,
) -> Result<Vec<u8>> {
    let format = match options.format {
        Format::Assembly => FileType::Assembly,
        Format::Object | Format::Nothing => FileType::Object,
        Format::CodeObject => return Err(Error::new(Position::NONE, "a code object is only for a GPU")),
    };
    let processor = Processor { name: options.cpu.as_deref(), features: &options.features };
    let prelude = &options.prelude();
    let options = planish_aarch64::Options {
        optimize: options.optimize,
        optimize_ir: options.optimize_ir.unwrap_or(false),
        verify: options.debug.verify || !passes.listings.is_empty(),
        format,
        pic: options.position_independent,
        placement: Placement {
            function_sections: options.function_sections,
            data_sections: options.data_sections,
            shares_section_names: !options.unique_section_names,
            separates_named_sections: options.separate_named_sections,
            stores_zeros: options.zeros_in_data,
            uses_ctors: options.use_ctors,
        },
        addrsig: options.address_significance,
    };
    planish_aarch64::compile(workers, module, bodies, processor, prelude, &options, passes)
}
