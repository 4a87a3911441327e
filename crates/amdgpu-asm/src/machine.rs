//! How an object file names the GPU and its relocations.

use planish_amdgpu_isa::code_object::{self, Version};
use planish_amdgpu_isa::{Gpu, Inst, Opcode};
use planish_object::{Machine, RelocationKind};

/// The kinds that the object writer knows by name.
const NAMED: [(RelocationKind, code_object::RelocationKind); 9] = {
    use code_object::RelocationKind::*;
    [
        (RelocationKind::Absolute32, Abs32),
        (RelocationKind::Absolute64, Abs64),
        (RelocationKind::Relative32, Rel32),
        (RelocationKind::Relative64, Rel64),
        (RelocationKind::RelativeLow, Rel32Lo),
        (RelocationKind::RelativeHigh, Rel32Hi),
        (RelocationKind::GotLow, GotPcRel32Lo),
        (RelocationKind::GotHigh, GotPcRel32Hi),
        (RelocationKind::Rebase, Relative64),
    ]
};

pub fn relocation_kind(kind: RelocationKind) -> code_object::RelocationKind {
    let own = match kind {
        RelocationKind::Numbered(number) => code_object::RelocationKind::from_number(number.into()),
        _ => NAMED.iter().find(|row| row.0 == kind).map(|row| row.1),
    };
    own.expect("the GPU has each kind that its code asks for")
}

/// The inverse of [`relocation_kind`].
pub fn object_kind(kind: code_object::RelocationKind) -> RelocationKind {
    NAMED.iter().find(|row| row.1 == kind).map_or(RelocationKind::Numbered(kind as u16), |row| row.0)
}

/// The global offset table goes by symbols, so a section and an offset cannot stand in for one.
pub fn needs_symbol(kind: RelocationKind) -> bool {
    relocation_kind(kind).uses_got()
}

pub fn machine(gpu: Gpu, version: Version) -> Machine {
    let mut no_op = Vec::new();
    Inst::new(Opcode::S_NOP, &[]).encode(gpu, &mut no_op);
    Machine {
        number: code_object::ELF_MACHINE,
        os_abi: code_object::ELF_OS_ABI,
        abi_version: version.abi_version(),
        flags: gpu.e_flags(),
        no_op: u32::from_le_bytes(no_op.as_chunks().0[0]),
        relocation_type: |kind| relocation_kind(kind) as u32,
    }
}
