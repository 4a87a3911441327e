//! The defences that a function asks for: branch target identification (BTI), a signed return address and stack probes.

use planish_ir::{Attributes, Module};

use crate::abi::STACK_ALIGN;

/// The key that signs a return address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SigningKey {
    A,
    B,
}

#[derive(Clone, Copy, Default)]
pub struct Protection {
    /// An indirect branch may only land on a `bti`.
    pub has_bti: bool,
    pub signs_with: Option<SigningKey>,
    /// It signs the return address even if that never leaves its register.
    pub signs_always: bool,
    /// The stack may not grow by more than this without being touched.
    pub probe_interval: Option<u64>,
}

impl Protection {
    pub fn new(module: &Module, attributes: &Attributes) -> Self {
        // Before LLVM 19 a function had these attributes only where it differed from its module. Later, the module's
        // flags have the value 2.
        let flag = |name| module.flags.iter().any(|(flag, value)| flag == name && *value == 1);
        let scope = attributes.get("sign-return-address");
        let uses_b = attributes.get("sign-return-address-key").map(|key| key == "b_key");
        let key =
            if uses_b.unwrap_or_else(|| flag("sign-return-address-with-bkey")) { SigningKey::B } else { SigningKey::A };
        let has_bti = attributes.get("branch-target-enforcement").map(|value| value != "false");
        let probes =
            attributes.get("probe-stack").is_some() || module.text_flags.iter().any(|(flag, _)| flag == "probe-stack");
        let interval = attributes.get("stack-probe-size").and_then(|size| size.parse().ok());
        let interval = interval.or_else(|| module.flag("stack-probe-size")).unwrap_or(4096);
        Protection {
            has_bti: has_bti.unwrap_or_else(|| flag("branch-target-enforcement")),
            signs_with: scope.map_or_else(|| flag("sign-return-address"), |scope| scope != "none").then_some(key),
            signs_always: scope.map_or_else(|| flag("sign-return-address-all"), |scope| scope == "all"),
            // A power of two up to this fits one subtraction.
            probe_interval: probes.then(|| 1 << interval.clamp(STACK_ALIGN, 1 << 23).ilog2()),
        }
    }
}
