//! A kernel's parameters and resources, as C reads them.

use std::ffi::{CString, c_char};

use planish::device::{KernelInfo, ModuleId};

use crate::{Failure, c_string, slice};

#[repr(C)]
pub struct Parameter {
    name: *const c_char,
    type_name: *const c_char,
    offset: u32,
    size: u32,
    is_pointer: bool,
}

/// `planish_kernel`, and after it what C does not see.
#[repr(C)]
pub struct Kernel {
    name: *const c_char,
    processor: *const c_char,
    parameters: *const Parameter,
    parameter_count: usize,
    wave_size: u32,
    max_group_size: u32,
    vgprs: u32,
    agprs: u32,
    sgprs: u32,
    vgpr_spills: u32,
    sgpr_spills: u32,
    scratch_bytes: u32,
    lds_bytes: u32,

    pub(super) module: ModuleId,
    pub(super) info: KernelInfo,
    /// What the pointers above lead to.
    owned: (Vec<Parameter>, Vec<CString>),
}

impl Kernel {
    pub(super) fn new(module: ModuleId, info: KernelInfo) -> Self {
        let mut strings = Vec::new();
        let mut keep = |text: &str| strings.push_mut(c_string(text)).as_ptr();
        let parameters = info.parameters.iter().map(|parameter| Parameter {
            name: keep(parameter.name.as_deref().unwrap_or_default()),
            type_name: keep(parameter.type_name.as_deref().unwrap_or_default()),
            offset: parameter.offset,
            size: parameter.size,
            is_pointer: parameter.is_pointer,
        });
        let parameters: Vec<_> = parameters.collect();
        Self {
            name: keep(&info.name),
            processor: keep(info.processor),
            parameters: parameters.as_ptr(),
            parameter_count: parameters.len(),
            wave_size: info.wave_size,
            max_group_size: info.max_group_size,
            vgprs: info.vgprs,
            agprs: info.agprs,
            sgprs: info.sgprs,
            vgpr_spills: info.vgpr_spills,
            sgpr_spills: info.sgpr_spills,
            scratch_bytes: info.scratch_bytes,
            lds_bytes: info.lds_bytes,
            module,
            info,
            owned: (parameters, strings),
        }
    }

    /// Copies the value of each parameter from HIP's array of pointers.
    pub(super) unsafe fn arguments(&self, values: *const *const u8) -> Result<Vec<Vec<u8>>, Failure> {
        let values = unsafe { slice(values, self.parameter_count) }?.iter().zip(&self.info.parameters);
        values.map(|(&value, parameter)| Ok(unsafe { slice(value, parameter.size as usize) }?.into())).collect()
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn planish_kernel_occupancy(kernel: Option<&Kernel>, group_size: u32, dynamic_lds: u32) -> u32 {
    kernel.map_or(0, |kernel| kernel.info.occupancy(group_size, dynamic_lds))
}
