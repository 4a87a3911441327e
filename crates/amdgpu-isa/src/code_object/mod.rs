//! The AMDHSA code object, versions 5 and 6, as AMDGPUUsage defines it.
//!
//! A kernel `k` is a function, a [`KernelDescriptor`] under the symbol `k.kd`, and an entry in the [`Metadata`] note.

mod descriptor;
mod lines;
mod listing;
mod metadata;
mod reader;
mod relocation;
mod yaml;

pub use descriptor::KernelDescriptor;
pub use lines::{LineTable, SourceLine};
pub use listing::{Decoded, Function};
pub use metadata::{Access, AddressSpace, Argument, Hidden, KernelMetadata, Metadata, ValueKind};
pub use reader::{CodeObject, Kernel, Region, Symbol};
pub use relocation::{Relocation, RelocationKind};

use crate::GpuError;

/// The ELF header's `e_machine`.
pub const ELF_MACHINE: u16 = 224;
/// Its OS ABI.
pub const ELF_OS_ABI: u8 = 64;
/// That of an object that holds shaders.
pub const ELF_OS_ABI_PAL: u8 = 65;
/// The owner of the metadata note.
pub const NOTE_NAME: &str = "AMDGPU";
pub const NOTE_TYPE: u32 = 32;
/// The alignment of a kernel's first instruction.
pub const KERNEL_ALIGN: u64 = 256;

/// The ELF note that holds the metadata's MessagePack.
pub fn note(description: &[u8]) -> Vec<u8> {
    let header = [NOTE_NAME.len() as u32 + 1, description.len() as u32, NOTE_TYPE];
    let mut note: Vec<u8> = header.into_iter().flat_map(u32::to_le_bytes).chain(NOTE_NAME.bytes()).collect();
    note.resize((note.len() + 1).next_multiple_of(4), 0);
    note.extend(description);
    note.resize(note.len().next_multiple_of(4), 0);
    note
}

/// The version of the format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Version {
    V5 = 5,
    #[default]
    V6 = 6,
}

impl Version {
    /// The ELF header's ABI version.
    pub fn abi_version(self) -> u8 {
        self as u8 - 2
    }
}

/// Why a file is not a code object that can be loaded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("not a code object for an AMD GPU: {0}")]
    NotCodeObject(&'static str),
    #[error("unsupported code object: {0}")]
    Unsupported(String),
    #[error("damaged code object: {0}")]
    Damaged(String),
    #[error("the symbol '{0}' is used but not defined")]
    Undefined(String),
    #[error(transparent)]
    Gpu(#[from] GpuError),
    #[error(transparent)]
    Memory(#[from] planish_headroom::Shortage),
}

impl From<object::Error> for Error {
    fn from(error: object::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}
