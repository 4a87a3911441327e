//! What the passes after allocation, and the code object, need to know of a function besides its instructions.

use planish_amdgpu_isa::Gpu;
use planish_ir::{SymbolId, Type};
use planish_machine::UnitSet;

use crate::assembly::Template;
use crate::inputs::Inputs;
use crate::mir::Reference;

#[derive(Clone, Debug)]
pub struct Facts {
    pub symbol: SymbolId,
    pub gpu: Gpu,
    /// The most vector registers that it may take, VGPRs and AGPRs together.
    pub vgpr_budget: u32,
    /// The VGPRs that it writes with all lanes on.
    pub whole_wave_vgprs: UnitSet,
    /// The bytes of its stack objects in each lane. Those of a kernel start at address 0.
    pub stack_bytes: u32,
    /// The most bytes of arguments that it stores beyond its frame.
    pub argument_bytes: u32,
    /// The functions of the module that it calls by name, and whether it calls anything else.
    pub callees: Vec<SymbolId>,
    pub calls_unknown: bool,
    /// What operands of the kind `Reference` index.
    pub references: Vec<Reference>,
    pub templates: Vec<Template>,
    pub has_growing_stack: bool,
    /// None if MODE needs no attention.
    pub mode: Option<ModeFacts>,
    /// None for a function that is called.
    pub kernel: Option<Kernel>,
}

#[derive(Clone, Copy, Debug)]
pub struct ModeFacts {
    /// The two denormal fields at the start, where they are known.
    pub denormals: [Option<u8>; 2],
    /// Whether plain arithmetic is meant to round as the source has set MODE, and not always to nearest.
    pub follows_source: bool,
}

impl Facts {
    pub fn has_calls(&self) -> bool {
        self.calls_unknown || !self.callees.is_empty()
    }
}

#[derive(Clone, Debug)]
pub struct Kernel {
    /// A shader has no descriptor. With results, it ends by running on into the driver's code.
    pub is_shader: bool,
    pub inputs: Inputs,
    /// For each parameter, the type of the numbers that it points to, where that shows.
    pub pointees: Vec<Option<Type>>,
    /// How many words of the arguments follow the user SGPRs.
    pub preloaded: u8,
    /// Whether it reads the hidden arguments.
    pub hidden_arguments: bool,
    /// The LDS bytes of its variables. Dynamic LDS follows them.
    pub lds_bytes: u32,
    pub uses_dynamic_lds: bool,
    pub max_group_size: u32,
    /// MODE's bits 7:4 at the start: f32 denormals in the low two, those of f16 and f64 above. Set bits keep them.
    pub denormals: u8,
}
