//! A function's final code, with what the code object must say of it.

use planish_amdgpu_isa::Gpu;
use planish_ir::{Position, SymbolId, Type};
use planish_object::RelocationKind;

use crate::hidden::Reach;
use crate::inputs::Inputs;
use crate::mir::Stack;

pub struct Compiled {
    pub symbol: SymbolId,
    pub gpu: Gpu,
    /// None for a function that is called.
    pub kernel: Option<Kernel>,
    /// The functions of the module that it calls by name, and whether it calls anything else.
    pub callees: Vec<SymbolId>,
    pub calls_unknown: bool,
    pub stack: Stack,
    /// Its own, without those of its callees.
    pub resources: Resources,
    pub bytes: Vec<u8>,
    pub fixups: Vec<Fixup>,
    /// Empty unless it was asked for.
    pub listing: String,
    /// The offsets at which the position changes. Empty unless they were asked for.
    pub positions: Vec<(u32, Position)>,
}

pub struct Kernel {
    pub inputs: Inputs,
    /// For each parameter, the type of the numbers that it points to, where that shows.
    pub pointees: Vec<Option<Type>>,
    /// How many words of the arguments follow the user SGPRs.
    pub preloaded: u8,
    /// Whether it reads the hidden arguments.
    pub hidden_arguments: bool,
    pub hidden_reach: Reach,
    /// The LDS bytes of its variables. Dynamic LDS follows them.
    pub lds_bytes: u32,
    pub uses_dynamic_lds: bool,
}

/// What a function takes of a wave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Resources {
    pub sgprs: u32,
    pub vgprs: u32,
    pub agprs: u32,
    pub uses_vcc: bool,
    /// Bytes of one lane.
    pub frame_bytes: u32,
    pub sgpr_spills: u32,
    pub vgpr_spills: u32,
}

/// A relocation against a symbol of the module.
#[derive(Clone, Copy, Debug)]
pub struct Fixup {
    pub offset: u32,
    pub kind: RelocationKind,
    pub symbol: SymbolId,
    pub addend: i64,
}
