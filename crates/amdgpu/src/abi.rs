//! The calling convention of functions that are not kernels, as AMDGPUUsage gives it.

use planish_amdgpu_isa::{Feature, Gpu};
use planish_machine::{Bank, Clobbers, UnitSet};

use crate::inputs::Inputs;
use crate::mir::{AGPR, ALL_UNITS, Op, SGPR};

pub const RETURN_ADDRESS: u16 = 30;
/// The end of the frame, where a callee finds its stack arguments. See [`stack_scale`].
pub const STACK_POINTER: u8 = 32;
/// The start of the frame, in bytes of one lane.
pub const FRAME_POINTER: u8 = 33;
pub const STACK_ALIGN: u32 = 16;

/// Arguments take the VGPRs below this one, which holds the three work-item ids, 10 bits each.
pub const ITEM_IDS: u16 = 31;
pub const RESULT_VGPRS: usize = 32;

/// The first SGPR of each input. The kernarg pointer is that of the hidden arguments.
pub const SCALAR_INPUTS: [(Inputs, u16); 7] = [
    (Inputs::DISPATCH_POINTER, 4),
    (Inputs::QUEUE_POINTER, 6),
    (Inputs::KERNARG_POINTER, 8),
    (Inputs::DISPATCH_ID, 10),
    (Inputs::GROUP_X, 12),
    (Inputs::GROUP_Y, 13),
    (Inputs::GROUP_Z, 14),
];

/// The SGPRs for `inreg` arguments, in order.
pub fn argument_sgprs(gpu: Gpu) -> impl Iterator<Item = u16> {
    (0..if gpu.has(Feature::ArchitectedScratch) { 4 } else { 0 }).chain(16..RETURN_ADDRESS)
}

/// How far left the stack pointer is shifted: where callees may reach scratch through a buffer, it counts the bytes of
/// the whole wave.
pub fn stack_scale(gpu: Gpu) -> u32 {
    if gpu.has(Feature::ArchitectedScratch) { 0 } else { gpu.wave_size().ilog2() }
}

/// What a function that calls or is called keeps out of allocation: the two pointers, and that buffer's descriptor.
pub fn reserved_sgprs(gpu: Gpu, has_frame: bool) -> UnitSet {
    let descriptor = UnitSet::range(0..if gpu.has(Feature::ArchitectedScratch) { 0 } else { 4 });
    if has_frame {
        descriptor | UnitSet::range(STACK_POINTER.into()..u16::from(FRAME_POINTER) + 1)
    } else {
        UnitSet::EMPTY
    }
}

/// Which registers a callee gives back unchanged. Of the other VGPRs it keeps the lanes that did not make the call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Convention {
    Standard,
    /// It also keeps the VGPRs between the stripes. What is live across a failed assertion's call is then not spread
    /// over twice as many. A standard caller may call such a function, but that calls only its like.
    Cold,
}

impl Convention {
    pub fn preserved(self, bank: Bank) -> UnitSet {
        let stripes = |first: u16, end: u16| {
            (first..end).step_by(16).fold(UnitSet::EMPTY, |set, at| set | UnitSet::range(at..at + 8))
        };
        match bank {
            SGPR => stripes(32, 96) | UnitSet::range(96..106),
            AGPR => UnitSet::range(32..256),
            _ if self == Convention::Cold => UnitSet::range(40..256),
            _ => stripes(40, 256),
        }
    }

    pub fn call(self) -> Op {
        if self == Convention::Cold { Op::ColdCall } else { Op::Call }
    }
}

impl Clobbers for Op {
    #[inline]
    fn clobbers(self, bank: Bank) -> Option<UnitSet> {
        let convention = match self {
            Op::Call => Convention::Standard,
            Op::ColdCall => Convention::Cold,
            _ => return None,
        };
        Some(ALL_UNITS - convention.preserved(bank))
    }
}
