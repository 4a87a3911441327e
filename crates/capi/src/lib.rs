//! The C library. `include/planish.h` says what each function does, and what it asks of its pointers.

#![allow(unsafe_code, clippy::missing_safety_doc, reason = "this is the C boundary, and the header has its rules")]

mod device;
mod triton;

use std::ffi::{CStr, CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

use planish::{Compiler, Diagnostic, Library, Options, Output};

const VERSION: &CStr = match CStr::from_bytes_with_nul(concat!(env!("CARGO_PKG_VERSION"), "\0").as_bytes()) {
    Ok(version) => version,
    Err(_) => panic!("a version holds no NUL"),
};

const NULL_POINTER: &str = "a pointer is null";

#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Ok,
    Error,
    InternalError,
    Fault,
    Interrupted,
}

#[derive(Default)]
pub struct Session {
    compiler: Compiler,
    options: Options,
    output: Vec<u8>,
    messages: CString,
}

struct Failure(Status, String);

impl From<Diagnostic> for Failure {
    fn from(error: Diagnostic) -> Self {
        Failure(if error.is_internal { Status::InternalError } else { Status::Error }, error.to_string())
    }
}

impl From<&str> for Failure {
    fn from(message: &str) -> Self {
        Failure(Status::Error, message.into())
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Failure(Status::Error, message)
    }
}

/// Does one call's work, and keeps its result.
fn with(session: Option<&mut Session>, work: impl FnOnce(&mut Session) -> Result<Option<Output>, Failure>) -> Status {
    let Some(session) = session else { return Status::Error };
    let result = catch_unwind(AssertUnwindSafe(|| work(session))).unwrap_or_else(|_| {
        session.compiler = Compiler::new();
        Err(Failure(Status::InternalError, "internal error outside any pass; please report it".into()))
    });
    let (status, output, messages) = match result {
        Ok(None) => (Status::Ok, Vec::new(), String::new()),
        Ok(Some(Output { bytes, warnings, remarks, .. })) => {
            let warnings = warnings.iter().map(|warning| format!("warning: {warning}\n"));
            (Status::Ok, bytes, warnings.chain(remarks.iter().map(|line| format!("remark: {line}\n"))).collect())
        }
        Err(Failure(status, message)) => (status, Vec::new(), format!("error: {message}\n")),
    };
    (session.output, session.messages) = (output, c_string(&messages));
    status
}

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// An empty slice may have a null pointer.
unsafe fn slice<'a, T>(start: *const T, count: usize) -> Result<&'a [T], Failure> {
    match count {
        0 => Ok(&[]),
        _ if start.is_null() => Err(NULL_POINTER.into()),
        _ => Ok(unsafe { std::slice::from_raw_parts(start, count) }),
    }
}

unsafe fn text<'a>(start: *const c_char) -> Result<&'a str, Failure> {
    if start.is_null() {
        return Err(NULL_POINTER.into());
    }
    unsafe { CStr::from_ptr(start) }.to_str().map_err(|_| "a string is not UTF-8".into())
}

#[unsafe(no_mangle)]
pub extern "C" fn planish_version() -> *const c_char {
    VERSION.as_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn planish_revision() -> *const c_char {
    static REVISION: LazyLock<CString> = LazyLock::new(|| c_string(planish::revision()));
    REVISION.as_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn planish_new() -> Box<Session> {
    Box::default()
}

#[unsafe(no_mangle)]
pub extern "C" fn planish_free(_: Option<Box<Session>>) {}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn planish_set_flags(
    session: Option<&mut Session>,
    flags: *const *const c_char,
    count: usize,
) -> Status {
    with(session, |session| {
        let words = unsafe { slice(flags, count) }?.iter().map(|&flag| unsafe { text(flag) });
        let mut options = Options::from_flags(words.collect::<Result<Vec<_>, _>>()?)?;
        options.libraries = std::mem::take(&mut session.options.libraries);
        session.options = options;
        Ok(None)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn planish_add_library(
    session: Option<&mut Session>,
    name: *const c_char,
    source: *const u8,
    size: usize,
) -> Status {
    with(session, |session| {
        session.options.libraries.push(Library::new(unsafe { text(name) }?, unsafe { slice(source, size) }?));
        Ok(None)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn planish_compile(session: Option<&mut Session>, source: *const u8, size: usize) -> Status {
    with(session, |session| Ok(Some(session.compiler.compile(unsafe { slice(source, size) }?, &session.options)?)))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn planish_assemble(session: Option<&mut Session>, source: *const u8, size: usize) -> Status {
    with(session, |session| Ok(Some(planish::assemble(unsafe { slice(source, size) }?, &session.options)?)))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn planish_output(session: Option<&Session>, size: *mut usize) -> *const u8 {
    let output = session.map_or(&[][..], |session| &session.output);
    if !size.is_null() {
        unsafe { size.write(output.len()) };
    }
    output.as_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn planish_messages(session: Option<&Session>) -> *const c_char {
    session.map_or(c"error: the compiler is null\n", |session| &session.messages).as_ptr()
}
