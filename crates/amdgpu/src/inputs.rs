//! Where a kernel finds its inputs: the registers that hardware fills, and the layout of the kernarg segment.

use planish_amdgpu_isa::{Erratum, Feature, Gpu, Operand};
use planish_ir::{Module, Param, ParamFlags, Prototype};

bitflags::bitflags! {
    /// What a wave can be given. SGPRs are packed from `s0` in this order.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Inputs: u16 {
        /// Four SGPRs. A kernel that calls needs it where scratch is not architected.
        const SCRATCH_DESCRIPTOR = 1 << 0;
        const DISPATCH_POINTER = 1 << 1;
        const QUEUE_POINTER = 1 << 2;
        const KERNARG_POINTER = 1 << 3;
        const DISPATCH_ID = 1 << 4;
        /// The base of scratch and, after the group ids, the wave's offset in it. Only the prologue asks for this.
        const SCRATCH_BASE = 1 << 5;
        const GROUP_X = 1 << 6;
        const GROUP_Y = 1 << 7;
        const GROUP_Z = 1 << 8;
        const ITEM_X = 1 << 9;
        const ITEM_Y = 1 << 10;
        const ITEM_Z = 1 << 11;
    }
}

/// The register that holds an input, or the first of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    pub register: Operand,
    /// The first bit and the width, if other bits of the register may be set.
    pub field: Option<(u8, u8)>,
}

impl Inputs {
    /// The user SGPRs.
    const USER: Inputs = Inputs::from_bits_retain(Inputs::GROUP_X.bits() - 1);
    pub const GROUPS: Inputs = Inputs::GROUP_X.union(Inputs::GROUP_Y).union(Inputs::GROUP_Z);

    fn count(self, among: Inputs) -> u8 {
        (self & among).bits().count_ones() as u8
    }

    fn enabled_user_sgprs(self) -> u8 {
        2 * (self.count(Self::USER) + self.count(Self::SCRATCH_DESCRIPTOR))
    }

    fn group_sgprs(self, gpu: Gpu) -> u8 {
        if gpu.has(Feature::ArchitectedSgprs) { 0 } else { self.count(Self::GROUPS) }
    }

    /// How many SGPRs come before the group ids.
    pub fn user_sgprs(self, gpu: Gpu) -> u8 {
        let needs_16 = gpu.has_erratum(Erratum::UserSgprInit16) && !gpu.is_wave64();
        let least = if needs_16 { 16 - self.group_sgprs(gpu) } else { 0 };
        self.enabled_user_sgprs().max(least)
    }

    /// How many SGPRs hardware writes. With `SCRATCH_BASE`, the last is the wave's offset.
    pub fn sgprs(self, gpu: Gpu) -> u8 {
        self.user_sgprs(gpu) + self.group_sgprs(gpu) + self.count(Self::SCRATCH_BASE)
    }

    /// How many work-item ids hardware writes.
    pub fn item_ids(self) -> u8 {
        if self.contains(Self::ITEM_Z) { 3 } else { 1 + self.count(Self::ITEM_Y) }
    }

    /// How many VGPRs hardware writes.
    pub fn vgprs(self, gpu: Gpu) -> u8 {
        if gpu.has(Feature::PackedWorkItemIds) { 1 } else { self.item_ids() }
    }

    /// Where one of these inputs is when the kernel's code starts.
    pub fn locate(self, gpu: Gpu, input: Inputs) -> Location {
        debug_assert!(self.contains(input) && input.bits().is_power_of_two());
        let before = self & Inputs::from_bits_retain(input.bits() - 1);
        let (register, field) = if Self::USER.contains(input) {
            (Operand::Sgpr(before.enabled_user_sgprs()), None)
        } else if !Self::GROUPS.contains(input) {
            let axis = (input.bits() / Self::ITEM_X.bits()).ilog2() as u8;
            match gpu.has(Feature::PackedWorkItemIds) {
                true => (Operand::Vgpr(0), (self.item_ids() > 1).then_some((10 * axis, 10))),
                false => (Operand::Vgpr(axis), None),
            }
        } else if !gpu.has(Feature::ArchitectedSgprs) {
            (Operand::Sgpr(self.user_sgprs(gpu) + before.count(Self::GROUPS)), None)
        } else if input == Self::GROUP_X {
            (Operand::Ttmp(9), None)
        } else {
            // Hardware writes z beside y even if the kernel does not ask for it (Triton's PR 7455).
            (Operand::Ttmp(7), Some((if input == Self::GROUP_Z { 16 } else { 0 }, 16)))
        };
        Location { register, field }
    }
}

/// The layout of a kernel's arguments in memory.
#[derive(Clone, Debug)]
pub struct Kernarg {
    /// The offset and the size of each parameter.
    pub arguments: Vec<(u64, u64)>,
    /// Where the last of them ends.
    pub size: u64,
    pub align: u64,
}

impl Kernarg {
    pub fn new(module: &Module, prototype: &Prototype) -> Kernarg {
        let mut layout = Kernarg { arguments: Vec::with_capacity(prototype.params.len()), size: 0, align: 4 };
        for param in &prototype.params {
            let (size, align) = size_and_align(module, param);
            let offset = layout.size.next_multiple_of(align);
            layout.arguments.push((offset, size));
            layout.size = offset + size;
            layout.align = layout.align.max(align);
        }
        layout
    }

    /// Where the hidden arguments start.
    pub fn hidden_offset(&self) -> u64 {
        self.size.next_multiple_of(8)
    }
}

fn size_and_align(module: &Module, param: &Param) -> (u64, u64) {
    match param.attributes.pointee.filter(|_| param.attributes.flags.contains(ParamFlags::BY_REFERENCE)) {
        Some(ty) => (module.size_of(ty), param.attributes.align.map_or_else(|| module.align_of(ty), u64::from)),
        None => (module.size_of(param.ty), module.align_of(param.ty)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn locate(cpu: &str, inputs: Inputs, input: Inputs) -> (Operand, Option<(u8, u8)>) {
        let location = inputs.locate(Gpu::new(cpu, "").unwrap(), input);
        (location.register, location.field)
    }

    #[test]
    fn group_ids_follow_the_user_sgprs() {
        let inputs = Inputs::DISPATCH_POINTER | Inputs::KERNARG_POINTER | Inputs::GROUP_X | Inputs::GROUP_Z;
        assert_eq!(locate("gfx942", inputs, Inputs::KERNARG_POINTER), (Operand::Sgpr(2), None));
        assert_eq!(locate("gfx942", inputs, Inputs::GROUP_Z), (Operand::Sgpr(5), None));
        assert_eq!(locate("gfx1100", inputs, Inputs::GROUP_X), (Operand::Sgpr(14), None));
        assert_eq!(locate("gfx1201", inputs, Inputs::GROUP_Z), (Operand::Ttmp(7), Some((16, 16))));
        assert_eq!(locate("gfx1201", Inputs::GROUP_Y, Inputs::GROUP_Y), (Operand::Ttmp(7), Some((0, 16))));
    }

    #[test]
    fn item_ids_need_a_mask_only_if_others_share_the_register() {
        let both = Inputs::ITEM_X | Inputs::ITEM_Y;
        assert_eq!(locate("gfx1100", Inputs::ITEM_X, Inputs::ITEM_X), (Operand::Vgpr(0), None));
        assert_eq!(locate("gfx1100", both, Inputs::ITEM_X), (Operand::Vgpr(0), Some((0, 10))));
        assert_eq!(locate("gfx1030", both, Inputs::ITEM_Y), (Operand::Vgpr(1), None));
    }
}
