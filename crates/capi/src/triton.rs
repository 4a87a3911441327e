//! The functions that Triton 3.9 calls in the library that `TRITON_AMD_CODEGEN_PATH` names.

use std::ffi::{CString, c_char, c_int};
use std::io::Write as _;
use std::sync::LazyLock;

use planish::{Format, Options, Output};

use crate::{Failure, Session, Status, c_string, slice, text, with};

const ABI_VERSION: u32 = 1;

/// `_AMDGPUCodegenOptions` in Triton's `backends/amd/compiler.py`.
#[repr(C)]
pub struct Request {
    abi_version: u32,
    triple: *const c_char,
    processor: *const c_char,
    features: *const c_char,
    abi: *const c_char,
    flags: *const c_char,
    disabled_passes: *const c_char,
    /// Triton has already marked what may be fused.
    enable_fp_fusion: u8,
    disable_optimization: u8,
    canonicalize_gep: u8,
    dump_ir: u8,
    enable_timing: u8,
}

unsafe extern "C" {
    safe fn malloc(size: usize) -> *mut u8;
    fn free(memory: *mut u8);
}

/// Triton frees text and objects with one function that is told no size, so both come from `malloc`.
unsafe fn hand_over(bytes: &[u8], to: *mut *mut u8) -> bool {
    let memory = malloc(bytes.len().max(1));
    if !memory.is_null() {
        unsafe { memory.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    }
    unsafe { to.write(memory) };
    !memory.is_null()
}

unsafe fn answer(
    (output, size, error): (*mut *mut u8, *mut usize, *mut *mut u8),
    work: impl FnOnce(&mut Session) -> Result<Output, Failure>,
) -> c_int {
    let mut session = Session::default();
    if with(Some(&mut session), |session| work(session).map(Some)) != Status::Ok {
        unsafe { hand_over(session.messages.as_bytes_with_nul(), error) };
        return 1;
    }
    // Triton takes no warnings. Its own generator prints them.
    _ = std::io::stderr().write_all(session.messages.as_bytes());
    unsafe { size.write(session.output.len()) };
    if unsafe { hand_over(&session.output, output) } {
        return 0;
    }
    unsafe { hand_over(c"error: out of memory\n".to_bytes_with_nul(), error) };
    1
}

unsafe fn target(processor: *const c_char, features: *const c_char) -> Result<Options, Failure> {
    let mut options = Options::default();
    (options.cpu, options.features) = (Some(unsafe { text(processor) }?.into()), unsafe { text(features) }?.into());
    Ok(options)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn triton_amdgpu_compile(
    source: *const u8,
    source_size: usize,
    request: &Request,
    assembly: *mut *mut u8,
    size: *mut usize,
    error: *mut *mut u8,
) -> c_int {
    let compile = |session: &mut Session| {
        if request.abi_version != ABI_VERSION {
            return Err("planish does not know this Triton's interface; it knows that of Triton 3.9".into());
        }
        if !unsafe { text(request.flags) }?.is_empty() {
            return Err("planish does not take LLVM's internal flags".into());
        }
        let mut options = unsafe { target(request.processor, request.features) }?;
        (options.format, options.optimize) = (Format::Assembly, request.disable_optimization == 0);
        options.threads = 0;
        Ok(session.compiler.compile(unsafe { slice(source, source_size) }?, &options)?)
    };
    unsafe { answer((assembly, size, error), compile) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn triton_amdgpu_assemble(
    source: *const u8,
    source_size: usize,
    _triple: *const c_char,
    processor: *const c_char,
    features: *const c_char,
    object: *mut *mut u8,
    size: *mut usize,
    error: *mut *mut u8,
) -> c_int {
    unsafe {
        answer((object, size, error), |_| {
            Ok(planish::assemble(slice(source, source_size)?, &target(processor, features)?)?)
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn triton_amdgpu_free(memory: *mut u8) {
    unsafe { free(memory) }
}

/// Part of Triton's cache key.
#[unsafe(no_mangle)]
pub extern "C" fn triton_amdgpu_revision() -> *const c_char {
    static NAME: LazyLock<CString> = LazyLock::new(|| c_string(&format!("planish-{}", planish::revision())));
    NAME.as_ptr()
}
