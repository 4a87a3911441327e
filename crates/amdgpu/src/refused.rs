//! What a module may ask for that planish does not write.

use planish_ir::{Error, Module, Position, Result};

/// String attributes, each with the value that asks for nothing.
const ATTRIBUTES: &[(&str, Option<&str>)] =
    &[("device-init", None), ("device-fini", None), ("amdgpu-dynamic-vgpr-block-size", Some("0"))];

pub fn check(module: &Module) -> Result<()> {
    if !module.asm.trim_ascii().is_empty() {
        return Err(Error::unsupported(Position::NONE, "'module asm' for a GPU"));
    }
    module.refuse_attributes(ATTRIBUTES)
}
