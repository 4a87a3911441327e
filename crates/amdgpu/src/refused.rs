//! What a module may ask for that planish does not write.

use planish_ir::{Error, Module, Position, Result, Type};

use crate::address_space as space;

/// String attributes, each with the value that asks for nothing.
const ATTRIBUTES: &[(&str, Option<&str>)] =
    &[("device-init", None), ("device-fini", None), ("amdgpu-dynamic-vgpr-block-size", Some("0"))];

pub fn check(module: &Module) -> Result<()> {
    if !module.asm.trim_ascii().is_empty() {
        return Err(Error::unsupported(Position::NONE, "'module asm' for a GPU"));
    }
    // The compiler places LDS, and a loader gives 64 bits for any other symbol.
    let has_address = |number| number == space::LOCAL || module.layout.bits(Type::pointer(number)) == 64;
    if let Some(symbol) = module.symbols.values().find(|symbol| !has_address(symbol.address_space)) {
        let what = format_args!("a symbol in address space {}", symbol.address_space);
        return Err(Error::unsupported(symbol.position, what));
    }
    module.refuse_attributes(ATTRIBUTES)
}
