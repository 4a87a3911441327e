//! `planish._native`: bytes in and bytes out. The Python files beside it give the package its interface.
#![cfg(feature = "extension")]

mod device;

use std::panic::{AssertUnwindSafe, catch_unwind};

use pyo3::prelude::*;
use pyo3::types::PyBytes;

pyo3::import_exception!(planish._errors, CompileError);
pyo3::import_exception!(planish._errors, InternalError);
pyo3::import_exception!(planish._errors, LaunchError);

/// Raises `MemoryError`, where pyo3's own conversion would panic.
fn bytes<'py>(py: Python<'py>, data: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
    PyBytes::new_with(py, data.len(), |into| {
        into.copy_from_slice(data);
        Ok(())
    })
}

fn refuse(error: impl ToString) -> PyErr {
    LaunchError::new_err(error.to_string())
}

/// Lets other Python threads run meanwhile. pyo3's own exception for a panic would pass `except Exception`.
fn detached<T: Send>(py: Python, work: impl FnOnce() -> PyResult<T> + Send) -> PyResult<T> {
    let result = py.detach(|| catch_unwind(AssertUnwindSafe(work)).ok());
    result.unwrap_or_else(|| Err(InternalError::new_err("internal error outside any pass; please report it")))
}

#[pyo3::pymodule]
mod _native {
    use std::cell::RefCell;

    use planish::{Compiler, Diagnostic, Library, Options, Output};
    use planish_amdgpu_isa::{Gpu, Processor, code_object::CodeObject};
    use pyo3::prelude::*;
    use pyo3::pybacked::PyBackedBytes;
    use pyo3::types::PyBytes;

    use super::{CompileError, InternalError, bytes, detached, refuse};

    #[pymodule_export]
    const VERSION: &str = planish::VERSION;

    /// The bytes of a file, and the warnings.
    type Compiled<'py> = (Bound<'py, PyBytes>, Vec<String>);

    #[pyfunction]
    fn revision() -> &'static str {
        planish::revision()
    }

    /// Each chip's name, its wave size, the LDS bytes of a group, and the 32-bit vector registers in four SIMDs.
    #[pyfunction]
    fn processors() -> Vec<(&'static str, u32, u32, u32)> {
        let chips = Processor::all().iter().filter(|processor| !processor.is_generic());
        let gpus = chips.filter_map(|chip| Gpu::new(chip.name, "").ok());
        gpus.map(|gpu| (gpu.name(), gpu.wave_size(), gpu.max_lds(), 4 * gpu.wave_size() * gpu.vgpr_file())).collect()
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

    #[pyfunction]
    fn disassemble(py: Python, code: &[u8]) -> PyResult<String> {
        detached(py, || Ok(CodeObject::parse(code).map_err(refuse)?.listing().to_string()))
    }

    #[pymodule_export]
    use super::device::{Device, Kernel, Module, kernels, rules, run};
}
