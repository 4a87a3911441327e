//! Why a launch did not run to its end.

use std::fmt;

use planish_amdgpu_isa::code_object::{LineTable, SourceLine};
use planish_amdgpu_isa::{Gpu, Inst};
use planish_headroom::Shortage;

use crate::Rule;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The code object is damaged, or hardware would not accept it.
    #[error("{0}")]
    Code(String),
    /// The launch is malformed, or does not fit the kernel.
    #[error("{0}")]
    Launch(String),
    #[error("{0}")]
    Fault(Box<Fault>),
    /// The [`crate::Observer`] asked for it.
    #[error("the launch was interrupted")]
    Interrupted,
    #[error(transparent)]
    Memory(#[from] Shortage),
}

impl From<Box<Fault>> for Error {
    fn from(fault: Box<Fault>) -> Self {
        Self::Fault(fault)
    }
}

/// A rule that a running wave broke.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fault {
    pub kernel: String,
    pub group: [u32; 3],
    /// The wave's place in its group.
    pub wave: u32,
    pub instruction: Location,
    /// What is wrong.
    pub rule: String,
    /// `None` if no launch can go on past it, as for a trap.
    pub name: Option<Rule>,
    /// What would mend it, where that is known.
    pub fix: Option<String>,
    /// The load that was not waited for, or the first instruction of a hazard.
    pub earlier: Option<Location>,
    /// What the run had to warn of before this, which may be the cause.
    pub warnings: Vec<Fault>,
}

/// An instruction of the code object.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Location {
    /// As a disassembler lists it.
    pub address: u64,
    pub text: String,
    /// If the code object has line tables.
    pub source: Option<SourceLine>,
    /// The calls that it was inlined through, from the innermost.
    pub callers: Vec<SourceLine>,
}

impl Location {
    /// The instruction with which `bytes` start.
    pub(crate) fn new(gpu: Gpu, address: u64, bytes: &[u8], lines: &LineTable) -> Self {
        let text = match Inst::decode(gpu, bytes) {
            Ok((inst, _)) => inst.display(gpu).to_string(),
            Err(_) => format!(".long {:#010x}", bytes.first_chunk().copied().map_or(0, u32::from_le_bytes)),
        };
        let mut lines = lines.at(address).into_iter();
        Self { address, text, source: lines.next(), callers: lines.collect() }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` at {:#x}", self.text, self.address)?;
        let Some(source) = &self.source else { return Ok(()) };
        write!(f, " ({source}")?;
        self.callers.iter().try_for_each(|caller| write!(f, ", called from {caller}"))?;
        f.write_str(")")
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kernel, group: [x, y, z], wave, instruction, rule, name, fix, earlier, warnings } = self;
        write!(f, "{instruction}: {rule}")?;
        fix.iter().try_for_each(|fix| write!(f, "; {fix}"))?;
        earlier.iter().try_for_each(|earlier| write!(f, "\n  after {earlier}"))?;
        write!(f, "\n  in kernel {kernel:?}, group ({x}, {y}, {z}), wave {wave}")?;
        name.iter().try_for_each(|name| write!(f, " [{name}]"))?;
        warnings.iter().try_for_each(|warning| write!(f, "\nbefore that, {warning}"))
    }
}
