//! The constants by which AMD's device libraries choose their code. A module or a library may define its own.

use planish_amdgpu_isa::Gpu;
use planish_ir::{Initializer, Linkage, Module, SymbolKind, Variable};

/// 9402 for gfx942, 9010 for gfx90a, and for a generic target that of its first processor.
fn isa_version(name: &str) -> Option<u64> {
    let number = |text: &str| text.parse::<u64>().ok();
    let name = name.strip_prefix("gfx")?;
    match name.strip_suffix("-generic").map(|family| family.split_once('-').unwrap_or((family, "0"))) {
        Some(("9", "4")) => Some(9402),
        Some((major, minor)) => Some(number(major)? * 1000 + number(minor)? * 100),
        None => {
            let (rest, step) = name.split_at_checked(name.len().checked_sub(1)?)?;
            Some(number(rest)? * 100 + u64::from_str_radix(step, 16).ok()?)
        }
    }
}

/// Defines those that are only declared. Loads of them then fold.
pub fn define(module: &mut Module, gpu: Gpu) {
    let abi = module.flag("amdhsa_code_object_version");
    for symbol in module.symbols.values_mut() {
        let value = match symbol.name.strip_prefix(b"__oclc_").unwrap_or_default() {
            b"ISA_version" => isa_version(gpu.name()),
            b"ABI_version" => abi.or(Some(500)),
            b"wavefrontsize64" => Some(gpu.is_wave64().into()),
            b"wavefrontsize_log2" => Some(gpu.wave_size().ilog2().into()),
            b"correctly_rounded_sqrt32" => Some(1),
            b"finite_only_opt" | b"unsafe_math_opt" | b"daz_opt" => Some(0),
            _ => None,
        };
        if let (Some(value), SymbolKind::Variable(variable @ Variable { initializer: Initializer::External, .. })) =
            (value, &mut symbol.kind)
        {
            let bytes = value.to_le_bytes()[..module.layout.store_size(variable.ty).min(8) as usize].to_vec();
            (variable.initializer, variable.is_constant) = (Initializer::Data { bytes, addresses: Vec::new() }, true);
            (symbol.linkage, symbol.dso_local) = (Linkage::Internal, true);
        }
    }
}

#[test]
fn versions_are_those_of_the_device_libraries() {
    let names = ["gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1201", "gfx11-generic", "gfx10-3-generic"];
    assert_eq!(names.map(isa_version), [9010, 9402, 9500, 10300, 12001, 11000, 10300].map(Some));
}
