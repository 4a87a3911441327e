//! What becomes of each attribute and module flag on AArch64. See [`planish_ir::rules`].

use planish_ir::rules::Reason::*;
use planish_ir::rules::Rule::{self, *};
use planish_ir::rules::{Tables, common};

pub const TABLES: Tables = Tables { attribute, module_flag };

#[rustfmt::skip]
fn attribute(name: &str, value: &str) -> Rule {
    match (name, value) {
        ("sign-return-address", "none" | "non-leaf" | "all") | ("sign-return-address-key", "a_key" | "b_key")
        | ("branch-target-enforcement", "" | "true" | "false") | ("probe-stack", "inline-asm") => Obeyed,
        ("stack-probe-size", _) => Obeyed.if_number(value),

        // Every return goes back to its call.
        ("guarded-control-stack", _) | ("branch-protection-pauth-lr", "false") => Dropped(Granted),

        // It may be called in streaming mode, which lacks NEON.
        ("aarch64_pstate_sm_compatible", _) => RefusedInDefinition,
        ("branch-protection-pauth-lr" | "ptrauth-returns" | "ptrauth-calls" | "ptrauth-auth-traps"
        | "ptrauth-indirect-gotos" | "aarch64-jump-table-hardening", _) => Refused,
        // SME's modes and state.
        ("aarch64_pstate_sm_enabled" | "aarch64_pstate_sm_body" | "aarch64_za_state_agnostic" | "aarch64_new_za"
        | "aarch64_in_za" | "aarch64_out_za" | "aarch64_inout_za" | "aarch64_preserves_za" | "aarch64_new_zt0"
        | "aarch64_in_zt0" | "aarch64_out_zt0" | "aarch64_inout_zt0" | "aarch64_preserves_zt0"
        | "aarch64_pstate_za_new" | "aarch64_pstate_za_shared" | "aarch64_pstate_za_preserved", _) => Refused,
        ("sign-return-address" | "sign-return-address-key" | "branch-target-enforcement" | "probe-stack", _)
        => RefusedValue,
        _ => common::attribute(name, value),
    }
}

#[rustfmt::skip]
fn module_flag(name: &str, value: &str) -> Rule {
    const SMALL_CODE_MODEL: &str = "1";
    match (name, value) {
        ("branch-target-enforcement" | "sign-return-address" | "sign-return-address-all" | "guarded-control-stack"
        | "sign-return-address-with-bkey", _) | ("probe-stack", "inline-asm") | ("Code Model", SMALL_CODE_MODEL)
        | ("target-abi", "aapcs") => Obeyed,
        ("stack-probe-size", _) => Obeyed.if_number(value),

        // llc's code for this target is the same with it.
        ("override-stack-alignment", _) => Dropped(Moot),
        ("branch-protection-pauth-lr" | "ptrauth-elf-got" | "ptrauth-sign-personality", "0") => Dropped(Granted),

        ("branch-protection-pauth-lr" | "ptrauth-elf-got" | "ptrauth-sign-personality" | "aarch64-elf-pauthabi-platform"
        | "aarch64-elf-pauthabi-version", _) => Refused,
        ("probe-stack" | "Code Model" | "target-abi", _) => RefusedValue,
        _ => common::module_flag(name, value),
    }
}
