//! The simulated device: its memory and its modules.

mod kernel;
mod launch;

use std::collections::BTreeMap;
use std::ffi::{CString, c_char, c_void};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};

use planish::device::{self, Error, Launch, Mapping, ModuleId};

use self::kernel::Kernel;
use self::launch::{Callbacks, Report};
use crate::{Failure, NULL_POINTER, Status, c_string, slice, text};

/// Where a result goes.
type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

struct Module {
    id: ModuleId,
    kernels: Vec<Kernel>,
}

pub struct Device {
    simulator: device::Device,
    /// By the number that C knows, which is never used twice.
    modules: BTreeMap<u64, Module>,
    loaded: u64,
    /// The last launch, whose settings the next one keeps.
    launch: Launch,
    callbacks: Callbacks,
    report: Report,
    messages: CString,
}

impl Device {
    fn module(&self, number: u64) -> Result<&Module, Failure> {
        self.modules.get(&number).ok_or_else(|| "the module is not loaded on this device".into())
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Fault(_) => Status::Fault,
            Error::Interrupted => Status::Interrupted,
            _ => Status::Error,
        };
        Failure(status, error.to_string())
    }
}

/// Does one call's work, and keeps its error.
fn with(device: Option<&mut Device>, work: impl FnOnce(&mut Device) -> Result<(), Failure>) -> Status {
    let Some(device) = device else { return Status::Error };
    device.messages = CString::default();
    let bug = |_| Err(Failure(Status::InternalError, "internal error in the simulator; please report it".into()));
    let Err(Failure(status, message)) = catch_unwind(AssertUnwindSafe(|| work(device))).unwrap_or_else(bug) else {
        return Status::Ok;
    };
    device.messages = c_string(&format!("error: {message}\n"));
    status
}

fn pointer(address: u64) -> *mut c_void {
    std::ptr::with_exposed_provenance_mut(address as usize)
}

#[unsafe(no_mangle)]
pub extern "C" fn planish_device_new() -> Box<Device> {
    let mut launch = Launch::new("", [0; 3], [0; 3], Vec::new());
    launch.timed = false;
    let (simulator, modules, loaded, callbacks, messages) = Default::default();
    Box::new(Device { simulator, modules, loaded, launch, callbacks, report: Report::new(None, None), messages })
}

#[unsafe(no_mangle)]
pub extern "C" fn planish_device_free(_: Option<Box<Device>>) {}

#[unsafe(no_mangle)]
pub extern "C" fn planish_device_messages(device: Option<&Device>) -> *const c_char {
    device.map_or(c"error: the device is null\n", |device| &device.messages).as_ptr()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn planish_device_allocate(
    device: Option<&mut Device>,
    name: *const c_char,
    size: usize,
    start: Out<*mut c_void>,
) -> Status {
    with(device, |device| {
        start.ok_or(NULL_POINTER)?.write(pointer(device.simulator.allocate(unsafe { text(name) }?, size)?));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn planish_device_map(
    device: Option<&mut Device>,
    name: *const c_char,
    start: *const u8,
    size: usize,
    is_writable: bool,
) -> Status {
    with(device, |device| {
        if start.is_null() {
            return Err(NULL_POINTER.into());
        } else if isize::try_from(size).is_err() || start.addr().checked_add(size).is_none() {
            return Err(format!("no memory has {size} bytes at {start:p}").into());
        }
        device.simulator.map(unsafe { Mapping::from_raw(text(name)?, start.cast_mut(), size, is_writable) });
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn planish_device_release(device: Option<&mut Device>, start: *const c_void) -> Status {
    with(device, |device| Ok(device.simulator.free(start.addr() as u64)?))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn planish_device_load(
    device: Option<&mut Device>,
    code: *const u8,
    size: usize,
    module: Out<u64>,
) -> Status {
    with(device, |device| {
        let (number, id) = (module.ok_or(NULL_POINTER)?, device.simulator.load(unsafe { slice(code, size) }?)?);
        let kernels = device.simulator.kernels(id)?.into_iter().map(|info| Kernel::new(id, info)).collect();
        device.loaded += 1;
        device.modules.insert(*number.write(device.loaded), Module { id, kernels });
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn planish_device_unload(device: Option<&mut Device>, module: u64) -> Status {
    with(device, |device| {
        device.simulator.unload(device.module(module)?.id);
        device.modules.remove(&module);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn planish_device_variable(
    device: Option<&mut Device>,
    module: u64,
    name: *const c_char,
    start: Out<*mut c_void>,
    size: Out<usize>,
) -> Status {
    with(device, |device| {
        let span = device.simulator.variable(device.module(module)?.id, unsafe { text(name) }?)?;
        start.ok_or(NULL_POINTER)?.write(pointer(span.start));
        if let Some(size) = size {
            size.write((span.end - span.start) as usize);
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn planish_device_kernel(
    device: Option<&mut Device>,
    module: u64,
    name: *const c_char,
    kernel: Out<*const Kernel>,
) -> Status {
    with(device, |device| {
        let (kernels, name) = (&device.module(module)?.kernels, unsafe { text(name) }?);
        let found = kernels.iter().find(|kernel| kernel.info.name == name);
        kernel.ok_or(NULL_POINTER)?.write(found.ok_or_else(|| format!("there is no kernel {name:?}"))?);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn planish_device_nth_kernel(device: Option<&Device>, module: u64, index: usize) -> Option<&Kernel> {
    device?.modules.get(&module)?.kernels.get(index)
}
