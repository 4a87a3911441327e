//! Launches: their settings, their callbacks and their reports.

use std::ffi::{CString, c_char, c_void};
use std::io::Write;
use std::ops::ControlFlow;

use planish::device::{Argument, Error, Fault, Observer, Statistics};

use super::kernel::Kernel;
use super::{Device, with};
use crate::{NULL_POINTER, Status, c_string, text};

type Progress = unsafe extern "C" fn(*mut c_void, u64, u64) -> bool;
type Printer = unsafe extern "C" fn(*mut c_void, *const c_char, usize, bool);

/// Each with the context that it is passed.
#[derive(Default)]
pub struct Callbacks {
    progress: Option<(Progress, *mut c_void)>,
    printer: Option<(Printer, *mut c_void)>,
}

impl Observer for Callbacks {
    fn progress(&mut self, groups: u64, total: u64, _: u64) -> ControlFlow<()> {
        let goes_on = self.progress.is_none_or(|(call, context)| unsafe { call(context, groups, total) });
        if goes_on { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }

    fn printed(&mut self, text: &str, is_error: bool) {
        match self.printer {
            Some((call, context)) => unsafe { call(context, text.as_ptr().cast(), text.len(), is_error) },
            None if is_error => _ = std::io::stderr().write_all(text.as_bytes()),
            None => _ = std::io::stdout().write_all(text.as_bytes()).and_then(|()| std::io::stdout().flush()),
        }
    }
}

/// `planish_report`, and after it what C does not see.
#[repr(C)]
pub struct Report {
    waves: u64,
    instructions: u64,
    cycles: u64,
    warning_count: usize,
    rule: *const c_char,
    file: *const c_char,
    line: u64,

    /// What the pointers above lead to.
    owned: [CString; 2],
}

impl Report {
    pub fn new(statistics: Option<&Statistics>, fault: Option<&Fault>) -> Self {
        let source = fault.and_then(|fault| fault.instruction.source.as_ref());
        let rule = fault.and_then(|fault| fault.name).map_or("", |rule| rule.name());
        let owned = [rule, source.map_or("", |source| &source.file)].map(c_string);
        Self {
            waves: statistics.map_or(0, |statistics| statistics.waves),
            instructions: statistics.map_or(0, |statistics| statistics.instructions),
            cycles: statistics.and_then(|statistics| statistics.timing.as_ref()).map_or(0, |timing| timing.cycles),
            warning_count: statistics.map_or(0, |statistics| statistics.warnings.len()),
            rule: owned[0].as_ptr(),
            file: owned[1].as_ptr(),
            line: source.map_or(0, |source| source.line),
            owned,
        }
    }
}

fn set(device: Option<&mut Device>, change: impl FnOnce(&mut Device)) {
    if let Some(device) = device {
        change(device);
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn planish_device_set_strict(device: Option<&mut Device>, is_strict: bool) {
    set(device, |device| device.launch.strict = is_strict);
}

#[unsafe(no_mangle)]
pub extern "C" fn planish_device_set_timed(device: Option<&mut Device>, is_timed: bool) {
    set(device, |device| device.launch.timed = is_timed);
}

#[unsafe(no_mangle)]
pub extern "C" fn planish_device_set_step_limit(device: Option<&mut Device>, instructions: u64) {
    set(device, |device| device.launch.step_limit = instructions);
}

#[unsafe(no_mangle)]
pub extern "C" fn planish_device_set_threads(device: Option<&mut Device>, threads: usize) {
    set(device, |device| device.launch.threads = threads);
}

#[unsafe(no_mangle)]
pub extern "C" fn planish_device_set_progress(
    device: Option<&mut Device>,
    call: Option<Progress>,
    context: *mut c_void,
) {
    set(device, |device| device.callbacks.progress = call.zip(Some(context)));
}

#[unsafe(no_mangle)]
pub extern "C" fn planish_device_set_printer(device: Option<&mut Device>, call: Option<Printer>, context: *mut c_void) {
    set(device, |device| device.callbacks.printer = call.zip(Some(context)));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn planish_device_set_rule(
    device: Option<&mut Device>,
    rule: *const c_char,
    level: *const c_char,
) -> Status {
    with(device, |device| {
        device.launch.rules.set(unsafe { text(rule) }?.parse()?, unsafe { text(level) }?.parse()?);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn planish_device_launch(
    device: Option<&mut Device>,
    kernel: *const Kernel,
    groups: Option<&[u32; 3]>,
    group_size: Option<&[u32; 3]>,
    dynamic_lds: u32,
    arguments: *const *const u8,
) -> Status {
    with(device, |Device { simulator, modules, launch, callbacks, report, messages, .. }| {
        *report = Report::new(None, None);
        let is_here = modules.values().any(|module| module.kernels.as_ptr_range().contains(&kernel));
        let kernel = is_here.then(|| unsafe { &*kernel }).ok_or("the kernel is not loaded on this device")?;
        (launch.groups, launch.group_size) = (*groups.ok_or(NULL_POINTER)?, *group_size.ok_or(NULL_POINTER)?);
        (launch.kernel, launch.dynamic_lds) = (kernel.info.name.clone(), dynamic_lds);
        launch.arguments = unsafe { kernel.arguments(arguments) }?.into_iter().map(Argument::Bytes).collect();

        let result = simulator.launch(kernel.module, launch, &mut [], callbacks);
        if let Err(Error::Fault(fault)) = &result {
            *report = Report::new(None, Some(fault));
        }
        let statistics = result?;
        *report = Report::new(Some(&statistics), statistics.warnings.first());
        let warnings = statistics.warnings.iter().map(|warning| format!("warning: {warning}\n"));
        *messages = c_string(&warnings.collect::<String>());
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn planish_device_report(device: Option<&Device>) -> Option<&Report> {
    device.map(|device| &device.report)
}
