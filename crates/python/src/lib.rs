//! `planish._native`: bytes in and bytes out. The Python files beside it give the package its interface.
#![cfg(feature = "extension")]

pyo3::import_exception!(planish._errors, CompileError);
pyo3::import_exception!(planish._errors, InternalError);
pyo3::import_exception!(planish._errors, LaunchError);
pyo3::import_exception!(planish._errors, KernelFault);

#[pyo3::pymodule]
mod _native {
    use std::cell::RefCell;
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use planish::{Compiler, Diagnostic, Library, Options, Output};
    use planish_amdgpu_isa::code_object::CodeObject;
    use planish_sim::{Argument, Buffer, Launch, Scalar};
    use pyo3::exceptions::PyMemoryError;
    use pyo3::prelude::*;
    use pyo3::pybacked::PyBackedBytes;
    use pyo3::types::PyBytes;

    use super::{CompileError, InternalError, KernelFault, LaunchError};

    #[pymodule_export]
    const VERSION: &str = planish::VERSION;

    /// The bytes of a file, and the warnings.
    type Compiled<'py> = (Bound<'py, PyBytes>, Vec<String>);

    #[pyfunction]
    fn revision() -> &'static str {
        planish::revision()
    }

    /// Raises `MemoryError`, where pyo3's own conversion would panic.
    fn bytes<'py>(py: Python<'py>, data: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
        PyBytes::new_with(py, data.len(), |into| {
            into.copy_from_slice(data);
            Ok(())
        })
    }

    fn copy(data: &[u8]) -> PyResult<Vec<u8>> {
        let mut copy = Vec::new();
        copy.try_reserve_exact(data.len()).map_err(|_| PyMemoryError::new_err(()))?;
        copy.extend_from_slice(data);
        Ok(copy)
    }

    /// Lets other Python threads run meanwhile. pyo3's own exception for a panic would pass `except Exception`.
    fn detached<T: Send>(py: Python, work: impl FnOnce() -> PyResult<T> + Send) -> PyResult<T> {
        let result = py.detach(|| catch_unwind(AssertUnwindSafe(work)).ok());
        result.unwrap_or_else(|| Err(InternalError::new_err("internal error outside any pass; please report it")))
    }

    fn raise(error: Diagnostic) -> PyErr {
        match error.location {
            _ if error.is_internal => InternalError::new_err(error.message),
            Some(at) => CompileError::new_err((error.message, at.line, at.column, at.text)),
            None => CompileError::new_err(error.message),
        }
    }

    fn options(flags: &[String]) -> PyResult<Options> {
        Options::from_flags(flags.iter().map(String::as_str)).map_err(raise)
    }

    fn compiled(py: Python, output: Output) -> PyResult<Compiled> {
        let remarks = output.remarks.iter().map(|remark| format!("remark: {remark}"));
        Ok((bytes(py, &output.bytes)?, output.warnings.iter().map(Diagnostic::to_string).chain(remarks).collect()))
    }

    #[pyfunction]
    fn compile<'py>(
        py: Python<'py>,
        source: &[u8],
        flags: Vec<String>,
        libraries: Vec<(String, PyBackedBytes)>,
    ) -> PyResult<Compiled<'py>> {
        thread_local!(static COMPILER: RefCell<Compiler> = RefCell::default());
        let mut options = options(&flags)?;
        options.libraries.extend(libraries.iter().map(|(name, source)| Library::new(name, &**source)));
        let compile = || COMPILER.with_borrow_mut(|compiler| compiler.compile(source, &options)).map_err(raise);
        compiled(py, detached(py, compile)?)
    }

    #[pyfunction]
    fn assemble<'py>(py: Python<'py>, source: &[u8], flags: Vec<String>) -> PyResult<Compiled<'py>> {
        compiled(py, detached(py, || planish::assemble(source, &options(&flags)?).map_err(raise))?)
    }

    fn parse(code: &[u8]) -> PyResult<CodeObject> {
        CodeObject::parse(code).map_err(|error| LaunchError::new_err(error.to_string()))
    }

    #[pyfunction]
    fn disassemble(py: Python, code: &[u8]) -> PyResult<String> {
        detached(py, || Ok(parse(code)?.listing().to_string()))
    }

    /// Each kernel's name, and the sizes of its explicit arguments.
    #[pyfunction]
    fn kernels(py: Python, code: &[u8]) -> PyResult<Vec<(String, Vec<u32>)>> {
        let kernels = detached(py, || parse(code))?.kernels.into_iter().map(|kernel| kernel.metadata);
        let sizes = |args: &[planish_amdgpu_isa::code_object::Argument]| {
            args.iter().filter(|argument| argument.value_kind.is_explicit()).map(|argument| argument.size).collect()
        };
        Ok(kernels.map(|kernel| (kernel.name, sizes(&kernel.args))).collect())
    }

    #[derive(FromPyObject)]
    enum Given {
        Bytes(PyBackedBytes),
        Integer(i128),
        Float(f64),
        /// A buffer, an offset, and the `kind` and `itemsize` of a dtype.
        Array(usize, u64, char, usize),
        /// The `kind` of a NumPy scalar, and its bytes.
        Typed(char, PyBackedBytes),
    }

    impl Given {
        fn to_argument(&self) -> Argument {
            match *self {
                Self::Integer(number) => Argument::Integer(number),
                Self::Float(number) => Argument::Float(number),
                Self::Array(buffer, offset, kind, size) => {
                    Argument::Array { buffer, offset, element: Scalar::of_dtype(kind, size) }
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

    #[derive(FromPyObject)]
    #[pyo3(from_item_all)]
    struct Request {
        kernel: String,
        groups: [u32; 3],
        group_size: [u32; 3],
        dynamic_lds: u32,
        arguments: Vec<Given>,
        strict: bool,
        timed: bool,
        step_limit: Option<u64>,
    }

    /// The statistics as JSON, the warnings, and the final bytes of each buffer that has changed.
    type Finished<'py> = (String, Vec<String>, Vec<Option<Bound<'py, PyBytes>>>);

    #[pyfunction]
    fn run<'py>(
        py: Python<'py>,
        code: &[u8],
        request: Request,
        buffers: Vec<(String, PyBackedBytes)>,
    ) -> PyResult<Finished<'py>> {
        let arguments = request.arguments.iter().map(Given::to_argument).collect();
        let mut launch = Launch::new(request.kernel, request.groups, request.group_size, arguments);
        (launch.dynamic_lds, launch.strict, launch.timed) = (request.dynamic_lds, request.strict, request.timed);
        launch.step_limit = request.step_limit.unwrap_or(launch.step_limit);
        let copies = buffers.iter().map(|(name, data)| Ok(Buffer::new(name, copy(data)?)));
        let mut copies: Vec<_> = copies.collect::<PyResult<_>>()?;
        let statistics = detached(py, || {
            planish_sim::run(code, &launch, &mut copies).map_err(|error| match error {
                planish_sim::Error::Fault(_) => KernelFault::new_err(error.to_string()),
                _ => LaunchError::new_err(error.to_string()),
            })
        })?;
        let warnings = statistics.doubts.iter().cloned().chain(statistics.warnings.iter().map(ToString::to_string));
        let changes = copies.into_iter().zip(&buffers);
        let changes = changes.map(|(new, (_, old))| (new.data != **old).then(|| bytes(py, &new.data)).transpose());
        Ok((statistics.to_json(), warnings.collect(), changes.collect::<PyResult<_>>()?))
    }
}
