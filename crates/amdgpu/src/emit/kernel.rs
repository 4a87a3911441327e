//! A kernel's descriptor and its entry in the metadata note.

use planish_amdgpu_isa::Feature;
use planish_amdgpu_isa::code_object::{
    Access, AddressSpace, Argument, Hidden, KernelDescriptor, KernelMetadata, ValueKind,
};
use planish_ir::{Attributes, Kind, Module, Param, ParamFlags, Result};
use planish_object::Object;

use super::opencl;
use super::totals::Totals;
use crate::address_space as space;
use crate::compiled::{Compiled, Kernel};
use crate::hidden::has_whole_groups;
use crate::inputs::{Inputs, Kernarg};
use crate::parameters;
use crate::subtarget::Subtarget;

pub fn describe(
    module: &Module,
    function: &Compiled,
    kernel: &Kernel,
    totals: Totals,
) -> Result<(KernelDescriptor, KernelMetadata)> {
    let (gpu, symbol) = (function.gpu, function.symbol);
    let subtarget = Subtarget::new(module, symbol, gpu)?;
    let (prototype, attributes) = (subtarget.prototype, subtarget.attributes());
    let name = String::from_utf8(Object::name_of(module, symbol).into_owned());
    let name = name.map_err(|_| subtarget.error("a kernel's name must be UTF-8"))?;

    let kernarg = Kernarg::new(module, prototype);
    let end =
        if kernel.hidden_arguments { kernarg.hidden_offset() + u64::from(Hidden::BLOCK_SIZE) } else { kernarg.size };
    // Scalar loads take whole dwords.
    let kernarg_size =
        u32::try_from(end.next_multiple_of(4)).map_err(|_| subtarget.error("the arguments are too large"))?;
    let explicit = prototype.params.iter().zip(&kernarg.arguments).zip(&kernel.pointees);
    let explicit = explicit.map(|((param, &(offset, size)), &pointee)| Argument {
        type_name: parameters::type_name(module, param, pointee),
        ..argument(param, offset as u32, size as u32)
    });
    let mut args: Vec<_> = explicit.collect();
    if kernel.hidden_arguments {
        let supplied = Hidden::ALL.iter().filter(|&&hidden| is_supplied(hidden, kernel, attributes));
        args.extend(supplied.map(|hidden| hidden.argument(kernarg.hidden_offset() as u32)));
    }

    let descriptor =
        KernelDescriptor { kernarg_size, ..descriptor(function, kernel, totals, subtarget.denormal_bits()) };
    let (needed, limit) = (totals.stack_bytes, gpu.max_scratch());
    if needed > limit {
        return Err(subtarget.error(format!("this needs {needed} bytes of stack, and a lane has {limit}")));
    }
    let (needed, limit) = (descriptor.vgprs, gpu.vgpr_budget(gpu.waves_for_group(subtarget.max_group_size)));
    if needed > limit {
        return Err(subtarget.error(format!(
            "with its callees this needs {needed} vector registers, and its group size allows {limit}"
        )));
    }
    let [max_num_workgroups_x, max_num_workgroups_y, max_num_workgroups_z] = subtarget.max_groups()?;
    let mut entry = KernelMetadata {
        symbol: format!("{name}.kd"),
        name,
        args,
        kernarg_segment_size: kernarg_size,
        kernarg_segment_align: kernarg.align.max(if kernel.hidden_arguments { 8 } else { 4 }) as u32,
        group_segment_fixed_size: kernel.lds_bytes,
        private_segment_fixed_size: totals.stack_bytes,
        wavefront_size: gpu.wave_size(),
        max_flat_workgroup_size: subtarget.max_group_size,
        reqd_workgroup_size: prototype.group_size,
        sgpr_count: descriptor.sgprs,
        vgpr_count: descriptor.vgprs,
        agpr_count: gpu.has(Feature::Agprs).then_some(totals.agprs),
        sgpr_spill_count: function.resources.sgpr_spills,
        vgpr_spill_count: function.resources.vgpr_spills,
        uses_dynamic_stack: totals.stack_is_unbounded,
        uniform_work_group_size: has_whole_groups(attributes),
        workgroup_processor_mode: gpu.has(Feature::Wave32).then_some(!gpu.cumode()),
        max_num_workgroups_x,
        max_num_workgroups_y,
        max_num_workgroups_z,
        ..KernelMetadata::default()
    };
    opencl::describe(&subtarget, &mut entry);
    let descriptor = KernelDescriptor {
        vgprs: descriptor.vgprs.max(subtarget.vgpr_floor()?),
        ieee_mode: descriptor.ieee_mode && attributes.get("amdgpu-ieee") != Some("false"),
        dx10_clamp: descriptor.dx10_clamp && subtarget.dx10_clamp,
        ..descriptor
    };
    Ok((descriptor, entry))
}

fn descriptor(function: &Compiled, kernel: &Kernel, totals: Totals, denormals: u8) -> KernelDescriptor {
    let (gpu, inputs) = (function.gpu, kernel.inputs);
    let sets_up_scratch = inputs.contains(Inputs::SCRATCH_BASE);
    let mut descriptor = KernelDescriptor {
        vgprs: gpu.total_vgprs(totals.vgprs, totals.agprs),
        sgprs: totals.sgprs + gpu.hidden_sgprs(totals.uses_vcc, sets_up_scratch),
        accum_offset: totals.vgprs,
        enable_private_segment: sets_up_scratch || totals.stack_bytes > 0 || totals.stack_is_unbounded,
        group_segment_fixed_size: kernel.lds_bytes,
        private_segment_fixed_size: totals.stack_bytes,
        uses_dynamic_stack: totals.stack_is_unbounded,
        user_sgpr_count: inputs.user_sgprs(gpu) + kernel.preloaded,
        user_sgpr_kernarg_preload_length: kernel.preloaded,
        user_sgpr_private_segment_buffer: inputs.contains(Inputs::SCRATCH_DESCRIPTOR),
        user_sgpr_dispatch_ptr: inputs.contains(Inputs::DISPATCH_POINTER),
        user_sgpr_queue_ptr: inputs.contains(Inputs::QUEUE_POINTER),
        user_sgpr_kernarg_segment_ptr: inputs.contains(Inputs::KERNARG_POINTER),
        user_sgpr_dispatch_id: inputs.contains(Inputs::DISPATCH_ID),
        user_sgpr_flat_scratch_init: sets_up_scratch,
        system_sgpr_workgroup_id_x: inputs.contains(Inputs::GROUP_X),
        system_sgpr_workgroup_id_y: inputs.contains(Inputs::GROUP_Y),
        system_sgpr_workgroup_id_z: inputs.contains(Inputs::GROUP_Z),
        system_vgpr_workitem_id: inputs.item_ids() - 1,
        float_denorm_mode_32: denormals & 3,
        float_denorm_mode_16_64: denormals >> 2 & 3,
        ..KernelDescriptor::new(gpu)
    };
    descriptor.prefetch(gpu, function.bytes.len() as u32);
    descriptor
}

fn argument(param: &Param, offset: u32, size: u32) -> Argument {
    let flags = param.attributes.flags;
    let is_pointer =
        param.ty.kind() == Kind::Pointer && !param.ty.is_vector() && !flags.contains(ParamFlags::BY_REFERENCE);
    let address_space = is_pointer.then(|| param.ty.address_space()).and_then(|number| match number {
        space::FLAT => Some(AddressSpace::Generic),
        space::GLOBAL => Some(AddressSpace::Global),
        space::LOCAL => Some(AddressSpace::Local),
        space::CONSTANT => Some(AddressSpace::Constant),
        space::PRIVATE => Some(AddressSpace::Private),
        _ => None,
    });
    let kind = match address_space {
        Some(AddressSpace::Local) => ValueKind::DynamicSharedPointer,
        Some(_) => ValueKind::GlobalBuffer,
        None => ValueKind::ByValue,
    };
    // Without `noalias` the kernel might still reach the buffer through another pointer.
    let accesses = [(ParamFlags::READ_ONLY, Access::ReadOnly), (ParamFlags::WRITE_ONLY, Access::WriteOnly)];
    let access = accesses.into_iter().find(|&(flag, _)| is_pointer && flags.contains(flag | ParamFlags::NO_ALIAS));
    Argument {
        name: param.name.get().map(|name| name.to_string()),
        address_space,
        actual_access: access.map(|(_, access)| access),
        pointee_align: (kind == ValueKind::DynamicSharedPointer).then(|| param.attributes.align.unwrap_or(1)),
        ..Argument::new(offset, size, kind)
    }
}

/// Whether the runtime is asked to fill in a hidden argument. Some cost it a buffer or a thread.
fn is_supplied(hidden: Hidden, kernel: &Kernel, attributes: &Attributes) -> bool {
    let unless = |attribute| kernel.hidden_reach.includes(hidden) && attributes.get(attribute).is_none();
    match hidden {
        Hidden::HostcallBuffer => unless("amdgpu-no-hostcall-ptr"),
        Hidden::MultigridSync => unless("amdgpu-no-multigrid-sync-arg"),
        Hidden::Heap => unless("amdgpu-no-heap-ptr"),
        Hidden::DefaultQueue => unless("amdgpu-no-default-queue"),
        Hidden::CompletionAction => unless("amdgpu-no-completion-action"),
        Hidden::QueuePtr => unless("amdgpu-no-queue-ptr"),
        Hidden::DynamicLdsSize => kernel.uses_dynamic_lds,
        // These chips have registers for the apertures, and `printf` goes through the host call buffer.
        Hidden::PrivateBase | Hidden::SharedBase | Hidden::PrintfBuffer => false,
        _ => true,
    }
}
