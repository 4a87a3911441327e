//! What a module may ask for that planish does not write. Ignoring one would drop a defence or a probe in silence.

use planish_ir::{Error, Module, Position, Result};

/// String attributes, each with the value that asks for nothing.
const ATTRIBUTES: &[(&str, Option<&str>)] = &[
    ("patchable-function", None),
    ("patchable-function-entry", Some("0")),
    ("patchable-function-prefix", Some("0")),
    ("instrument-function-entry-inlined", None),
    ("instrument-function-exit-inlined", None),
    ("fentry-call", Some("false")),
    ("function-instrument", Some("xray-never")),
    ("xray-instruction-threshold", None),
    ("zero-call-used-regs", Some("skip")),
    ("split-stack", None),
    ("trap-func-name", None),
    ("ptrauth-returns", None),
    ("ptrauth-indirect-gotos", None),
    ("aarch64-jump-table-hardening", None),
    // SME's modes and state.
    ("aarch64_pstate_sm_enabled", None),
    ("aarch64_pstate_sm_body", None),
    ("aarch64_new_za", None),
    ("aarch64_in_za", None),
    ("aarch64_out_za", None),
    ("aarch64_inout_za", None),
    ("aarch64_preserves_za", None),
    ("aarch64_za_state_agnostic", None),
    ("aarch64_new_zt0", None),
    ("aarch64_in_zt0", None),
    ("aarch64_out_zt0", None),
    ("aarch64_inout_zt0", None),
    ("aarch64_preserves_zt0", None),
];

const LARGE_CODE_MODEL: u64 = 4;

pub fn check(module: &Module) -> Result<()> {
    module.refuse_attributes(ATTRIBUTES)?;
    let refused = module.flags.iter().find_map(|(name, value)| match (name.as_str(), *value) {
        ("Code Model", LARGE_CODE_MODEL) => Some("the large code model"),
        ("ptrauth-elf-got", 1..) => Some("a signed GOT"),
        ("stack-protector-guard-offset", _) => Some("a stack guard in a system register"),
        _ => None,
    });
    refused.map_or(Ok(()), |what| Err(Error::unsupported(Position::NONE, what)))
}
