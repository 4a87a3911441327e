//! What to run: a kernel's name, a grid and arguments.

mod file;
mod npy;
mod scalar;

pub use self::npy::Array;
pub use self::scalar::{Declared, Scalar};
use crate::Rules;

/// One explicit argument of a kernel.
#[derive(Clone, PartialEq, Debug)]
#[non_exhaustive]
pub enum Argument {
    /// The address of the buffer with this index.
    Buffer(usize),
    /// An array that starts so many bytes into a buffer. Its elements, if they are known, must suit the parameter.
    Array { buffer: usize, offset: u64, element: Option<Scalar> },
    /// A null pointer.
    Null,
    /// A number that takes its parameter's type, or if the code object names none, its size.
    Integer(i128),
    /// The same, for a parameter that is no integer.
    Float(f64),
    /// The bits of a number that has its parameter's size. For a float of another type it is converted.
    Typed(Scalar, u64),
    /// A value passed as it is, in little-endian bytes.
    Bytes(Vec<u8>),
    /// A structure passed by value, laid out as C does. Each field has a size of its own, and bytes need no alignment.
    Struct(Vec<Argument>),
}

/// One dispatch of a kernel.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Launch {
    pub kernel: String,
    pub groups: [u32; 3],
    pub group_size: [u32; 3],
    /// Bytes of LDS for each group, beyond those that the kernel declares.
    pub dynamic_lds: u32,
    pub arguments: Vec<Argument>,
    /// How many wave instructions may run with no group finishing before the launch counts as hung.
    pub step_limit: u64,
    /// Whether every rule is an error, but for those that `rules` names.
    pub strict: bool,
    /// The rules whose level is not the usual one.
    pub rules: Rules,
    /// Whether [`crate::Statistics::changes`] lists what the launch stored.
    pub records: bool,
    /// Whether its stores are taken back at the end.
    pub is_rehearsal: bool,
    /// Whether to model the time that the launch takes.
    pub timed: bool,
    /// The group and the wave whose every instruction is shown to the [`crate::Observer`].
    pub watched: Option<([u32; 3], u32)>,
    /// The most threads that a large launch may use; 0 for one on each core. Results do not depend on it.
    pub threads: usize,
}

impl Launch {
    pub const DEFAULT_STEP_LIMIT: u64 = 200_000_000;

    pub fn new(kernel: impl Into<String>, groups: [u32; 3], group_size: [u32; 3], arguments: Vec<Argument>) -> Self {
        let (kernel, step_limit) = (kernel.into(), Self::DEFAULT_STEP_LIMIT);
        Self {
            kernel,
            groups,
            group_size,
            dynamic_lds: 0,
            arguments,
            step_limit,
            strict: false,
            rules: Rules::default(),
            records: false,
            is_rehearsal: false,
            timed: true,
            watched: None,
            threads: 0,
        }
    }

    /// How many axes the grid uses.
    pub(crate) fn dimensions(&self) -> u16 {
        (0..3).rfind(|&axis| self.groups[axis] > 1 || self.group_size[axis] > 1).unwrap_or(0) as u16 + 1
    }
}
