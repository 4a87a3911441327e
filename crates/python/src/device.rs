//! Launches, for `planish.run` and `planish.Device`.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use planish_sim::{
    Argument, Error, Fault, KernelInfo, Launch, Mapping, ModuleId, Observer, Rule, Scalar, Statistics, Tensor,
};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyDict};

use crate::{bytes, detached, refuse};

/// How often a launch takes the interpreter's lock, to print and to notice a signal.
const PAUSE: Duration = Duration::from_millis(50);

#[derive(FromPyObject)]
enum Given {
    /// A buffer, an offset, and the `kind` and `itemsize` of a dtype.
    Array(usize, i64, char, usize),
    Integer(i128),
    Bytes(PyBackedBytes),
    Float(f64),
    /// The `kind` of a NumPy scalar, and its bytes.
    Typed(char, PyBackedBytes),
}

impl Given {
    fn to_argument(&self) -> Argument {
        match *self {
            Self::Integer(number) => Argument::Integer(number),
            Self::Float(number) => Argument::Float(number),
            Self::Array(buffer, offset, kind, size) => {
                Argument::Array { buffer, offset: offset as u64, element: Scalar::of_dtype(kind, size) }
            }
            Self::Typed(kind, ref bytes) => match Scalar::of_dtype(kind, bytes.len()) {
                Some(ty) if ty.size() == bytes.len() => {
                    Argument::Typed(ty, bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)))
                }
                _ => Argument::Bytes(bytes.to_vec()),
            },
            Self::Bytes(ref bytes) => Argument::Bytes(bytes.to_vec()),
        }
    }
}

/// A `planish.Pointer`.
#[derive(FromPyObject)]
struct Pointer {
    address: usize,
    start: usize,
    size: usize,
    name: String,
    shape: Vec<u64>,
    strides: Vec<i64>,
    itemsize: u64,
    writable: bool,
    relocated: bool,
}

impl Pointer {
    #[allow(unsafe_code)]
    fn into_mapping(self) -> Mapping<'static> {
        let start = std::ptr::with_exposed_provenance_mut(self.start);
        // SAFETY: whoever makes a `Pointer` vouches for it, as with `ctypes`. The package keeps its own arrays alive.
        let mut mapping = unsafe { Mapping::from_raw(&self.name, start, self.size, self.writable) };
        if !self.shape.is_empty() {
            let (offset, axes) =
                (self.address.wrapping_sub(self.start) as u64, self.shape.into_iter().zip(self.strides));
            mapping = mapping.with_tensor(Tensor { offset, element_size: self.itemsize, axes: axes.collect() });
        }
        if self.relocated { mapping.relocated() } else { mapping }
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Request {
    kernel: String,
    groups: [u32; 3],
    group_size: [u32; 3],
    dynamic_lds: u32,
    arguments: Vec<Given>,
    buffers: Vec<Pointer>,
    strict: bool,
    rules: Vec<(String, String)>,
    timed: bool,
    step_limit: Option<u64>,
    threads: usize,
    records: bool,
    is_rehearsal: bool,
    /// Hears of the groups done and their total, and of the device's output for each stream.
    listener: Py<PyAny>,
}

/// Passes a launch's news to Python now and then, and stops it if Python raises, as it does for Ctrl-C.
struct Listener {
    callback: Py<PyAny>,
    next: Instant,
    printed: Vec<(String, bool)>,
    raised: Option<PyErr>,
}

impl Observer for Listener {
    fn progress(&mut self, groups: u64, total: u64, _: u64) -> ControlFlow<()> {
        if self.raised.is_none() && self.next <= Instant::now() {
            let news = (groups, total, std::mem::take(&mut self.printed));
            self.raised = Python::attach(|py| py.check_signals().and_then(|()| self.callback.call1(py, news)).err());
            self.next = Instant::now() + PAUSE;
        }
        if self.raised.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn printed(&mut self, text: &str, is_error: bool) {
        self.printed.push((text.into(), is_error));
    }
}

/// The text, the rule's name, and each file and line from the innermost.
type Report = (String, Option<&'static str>, Vec<(String, u64)>);

fn report(fault: &Fault) -> Report {
    let lines = fault.instruction.source.iter().chain(&fault.instruction.callers);
    let lines = lines.map(|source| (source.path().display().to_string(), source.line));
    (fault.to_string(), fault.name.map(Rule::name), lines.collect())
}

type Change<'py> = (u64, Bound<'py, PyBytes>, Bound<'py, PyBytes>);
/// The waves, the instructions and the cycles.
type Figures = (u64, u64, Option<u64>);
/// A fault if there was one; else the figures, the warnings and the changes. Then the rest of the device's output.
type Finished<'py> = (Option<Report>, Figures, Vec<Report>, Vec<Change<'py>>, Vec<(String, bool)>);

fn launch<'py>(
    py: Python<'py>,
    request: Request,
    run: impl FnOnce(&Launch, &mut [Mapping], &mut Listener) -> Result<Statistics, Error> + Send,
) -> PyResult<Finished<'py>> {
    let arguments = request.arguments.iter().map(Given::to_argument).collect();
    let mut launch = Launch::new(request.kernel, request.groups, request.group_size, arguments);
    (launch.dynamic_lds, launch.strict, launch.timed) = (request.dynamic_lds, request.strict, request.timed);
    (launch.threads, launch.records, launch.is_rehearsal) = (request.threads, request.records, request.is_rehearsal);
    launch.step_limit = request.step_limit.unwrap_or(launch.step_limit);
    for (rule, level) in &request.rules {
        launch.rules.set(rule.parse().map_err(refuse)?, level.parse().map_err(refuse)?);
    }
    let mut buffers: Vec<_> = request.buffers.into_iter().map(Pointer::into_mapping).collect();
    let mut listener =
        Listener { callback: request.listener, next: Instant::now() + PAUSE, printed: vec![], raised: None };
    match detached(py, || Ok(run(&launch, &mut buffers, &mut listener)))? {
        Ok(Statistics { waves, instructions, timing, warnings, doubts, changes, .. }) => {
            let warnings = doubts.into_iter().map(|doubt| (doubt, None, Vec::new())).chain(warnings.iter().map(report));
            let change = |change: planish_sim::Change| {
                Ok((change.address, bytes(py, &change.before)?, bytes(py, &change.after)?))
            };
            let changes = changes.into_iter().map(change).collect::<PyResult<_>>()?;
            let figures = (waves, instructions, timing.map(|timing| timing.cycles));
            Ok((None, figures, warnings.collect(), changes, listener.printed))
        }
        Err(Error::Fault(fault)) => Ok((Some(report(&fault)), (0, 0, None), vec![], vec![], listener.printed)),
        Err(error) => Err(listener.raised.unwrap_or_else(|| refuse(error))),
    }
}

#[pyfunction]
pub fn run<'py>(py: Python<'py>, code: &[u8], request: Request) -> PyResult<Finished<'py>> {
    launch(py, request, |launch, buffers, listener| planish_sim::run_mapped(code, launch, buffers, listener))
}

/// Each rule's name and meaning.
#[pyfunction]
pub fn rules() -> Vec<(&'static str, &'static str)> {
    Rule::ALL.iter().map(|rule| (rule.name(), rule.meaning())).collect()
}

#[pyfunction]
pub fn kernels(py: Python, code: &[u8]) -> PyResult<Vec<Kernel>> {
    Ok(detached(py, || KernelInfo::read(code).map_err(refuse))?.into_iter().map(Kernel).collect())
}

#[pyclass(frozen)]
pub struct Kernel(KernelInfo);

#[pymethods]
impl Kernel {
    fn describe<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (info, fields) = (&self.0, PyDict::new(py));
        let parameters = info.parameters.iter().map(|it| (it.name.as_deref(), it.size, it.type_name.as_deref()));
        fields.set_item("name", &info.name)?;
        fields.set_item("processor", info.processor)?;
        fields.set_item("parameters", parameters.collect::<Vec<_>>())?;
        let numbers = [
            ("wave_size", info.wave_size),
            ("vgprs", info.vgprs),
            ("agprs", info.agprs),
            ("sgprs", info.sgprs),
            ("vgpr_spills", info.vgpr_spills),
            ("sgpr_spills", info.sgpr_spills),
            ("scratch_bytes", info.scratch_bytes),
            ("lds_bytes", info.lds_bytes),
            ("max_group_size", info.max_group_size),
        ];
        numbers.into_iter().try_for_each(|(name, number)| fields.set_item(name, number)).map(|()| fields)
    }

    fn occupancy(&self, group_size: u32, dynamic_lds: u32) -> u32 {
        self.0.occupancy(group_size, dynamic_lds)
    }
}

#[pyclass(frozen)]
pub struct Module(ModuleId);

#[pyclass(frozen)]
pub struct Device {
    device: Mutex<planish_sim::Device>,
    /// What the finder has raised in this launch.
    raised: Arc<Mutex<Option<PyErr>>>,
}

/// Not while the interpreter's lock is held: the launch that has the device may need that.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[pymethods]
impl Device {
    #[new]
    fn new(find: Py<PyAny>) -> Self {
        let (mut device, raised) = (planish_sim::Device::new(), Arc::new(Mutex::new(None)));
        let errors = raised.clone();
        device.set_finder(move || {
            let found = Python::attach(|py| find.call0(py)?.extract::<Vec<Pointer>>(py));
            let found = found.map_err(|error| *lock(&errors) = Some(error)).unwrap_or_default();
            found.into_iter().map(Pointer::into_mapping).collect()
        });
        Self { device: device.into(), raised }
    }

    fn load(&self, py: Python, code: &[u8]) -> PyResult<(Module, Vec<Kernel>)> {
        detached(py, || {
            let mut device = lock(&self.device);
            let module = device.load(code).map_err(refuse)?;
            Ok((Module(module), device.kernels(module).map_err(refuse)?.into_iter().map(Kernel).collect()))
        })
    }

    fn unload(&self, py: Python, module: &Module) {
        py.detach(|| lock(&self.device).unload(module.0));
    }

    /// The first address, and the one after the last.
    fn variable(&self, py: Python, module: &Module, name: &str) -> PyResult<(u64, u64)> {
        py.detach(|| lock(&self.device).variable(module.0, name)).map(|span| (span.start, span.end)).map_err(refuse)
    }

    fn launch<'py>(&self, py: Python<'py>, module: &Module, request: Request) -> PyResult<Finished<'py>> {
        launch(py, request, |launch, buffers, listener| {
            let mut device = lock(&self.device);
            let outcome = device.launch(module.0, launch, buffers, listener);
            listener.raised = lock(&self.raised).take().or(listener.raised.take());
            outcome.map_err(|error| if listener.raised.is_some() { Error::Interrupted } else { error })
        })
    }
}
