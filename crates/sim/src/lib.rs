//! A strict simulator for AMD GPU code objects, whoever compiled them.
//!
//! [`run`] launches one kernel on buffers in memory, and a [`Device`] keeps memory and code between launches.
//! The simulator is stricter than silicon: whatever the program has not written
//! is junk, and a missing wait, a hazard, an access out of bounds or a register that the kernel did not ask for stops the
//! run with a [`Fault`]. The same inputs always give the same result.
//!
//! Its layers, from the lowest: the state (`wave`, `memory`), a decoded `instruction`, the rules (`check`) and the
//! `cost` of one, its semantics (`execute`, which calls both), a `program`, the `timing` model, the `schedule`,
//! `triage` and the `device`.
//!
//! ```no_run
//! use planish_sim::{Argument, Buffer, Launch, run};
//!
//! let code = std::fs::read("scale.hsaco")?;
//! let arguments = vec![Argument::Buffer(0), Argument::Bytes(2.5f32.to_le_bytes().into())];
//! let mut buffers = [Buffer::new("x", 1f32.to_le_bytes().repeat(64))];
//! let statistics = run(&code, &Launch::new("scale", [1, 1, 1], [64, 1, 1], arguments), &mut buffers)?;
//! println!("{} instructions left {:?}", statistics.instructions, buffers[0].data);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arguments;
mod check;
mod chip;
mod cost;
mod device;
mod dispatch;
mod error;
mod execute;
mod host;
mod inspect;
mod instruction;
mod kernel;
mod launch;
mod memory;
mod number;
mod program;
mod rules;
mod schedule;
mod simd;
mod start;
#[cfg(test)]
mod tests;
mod timing;
mod triage;
mod wave;

use std::ops::ControlFlow;

use crate::device::Module;
pub use crate::device::{Device, KernelInfo, ModuleId, Parameter};
pub use crate::error::{Error, Fault, Location};
pub use crate::inspect::{Finding, Severity, check};
pub use crate::launch::{Argument, Array, Launch, Scalar};
pub use crate::memory::{Change, Mapping, Tensor};
pub use crate::rules::{Level, Rule, Rules};
pub use crate::timing::{Counts, Timing};

/// Global memory that a kernel is given.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Buffer {
    /// What faults call it.
    pub name: String,
    pub data: Vec<u8>,
    pub tensor: Option<Tensor>,
}

impl Buffer {
    pub fn new(name: impl Into<String>, data: Vec<u8>) -> Self {
        Self { name: name.into(), data, tensor: None }
    }
}

/// What a launch did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Statistics {
    pub processor: &'static str,
    pub wave_size: u32,
    pub waves: u64,
    /// Wave instructions that do work: not waits, no-ops or hints. A dual-issue pair is one.
    pub instructions: u64,
    /// `None` unless the launch was [`Launch::timed`], or if its groups ran too long to be replayed.
    pub timing: Option<Timing>,
    /// The first few instructions that broke each rule whose level is [`Level::Warn`].
    pub warnings: Vec<Fault>,
    /// Arrays whose elements are not what the kernel seems to expect, though that may be meant.
    pub doubts: Vec<String>,
    /// Empty unless the launch [`Launch::records`].
    pub changes: Vec<Change>,
}

impl Statistics {
    /// The figures as a JSON object.
    pub fn to_json(&self) -> String {
        let Self { processor, wave_size, waves, instructions, timing, .. } = self;
        let mut object = serde_json::json!({
            "processor": processor, "wave_size": wave_size, "waves": waves, "instructions": instructions,
            "cycles": timing.as_ref().map(|timing| timing.cycles),
        });
        if let Some(Timing { resident_waves, instructions, .. }) = timing {
            let sum = |count: fn(&Counts) -> u64| instructions.iter().map(count).sum::<u64>();
            object["resident_waves"] = (*resident_waves).into();
            object["wave_cycles"] = serde_json::json!({
                "issue": sum(|counts| counts.issue_cycles),
                "memory": sum(|counts| counts.memory_stalls),
                "dependency": sum(|counts| counts.dependency_stalls),
                "unit": sum(|counts| counts.unit_stalls),
                "barrier": sum(|counts| counts.barrier_stalls),
            });
            object["bank_conflicts"] = sum(|counts| counts.bank_conflicts).into();
            object["uncoalesced_lines"] = sum(|counts| counts.uncoalesced_lines).into();
        }
        format!("{object:#}\n")
    }
}

/// Hears of a launch while it runs.
pub trait Observer {
    /// So many `groups` of the `total` have finished. It is called thousands of times a second, and may stop the launch.
    fn progress(&mut self, _groups: u64, _total: u64, _instructions: u64) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    /// The device has printed this, to standard output or standard error.
    fn printed(&mut self, _text: &str, _is_error: bool) {}

    /// The wave that is [`Launch::watched`] has run the instruction that this line describes.
    fn watched(&mut self, _line: &str) {}
}

impl Observer for () {}

/// Runs a kernel of the code object `code` to its end. After an error the buffers are unchanged.
pub fn run(code: &[u8], launch: &Launch, buffers: &mut [Buffer]) -> Result<Statistics, Error> {
    run_observed(code, launch, buffers, &mut ())
}

/// As [`run`], with an observer.
pub fn run_observed(
    code: &[u8],
    launch: &Launch,
    buffers: &mut [Buffer],
    observer: &mut dyn Observer,
) -> Result<Statistics, Error> {
    run_mapped(code, launch, &mut mapped(buffers), observer)
}

/// The same, on any memory. Nothing else can be reached.
pub fn run_mapped(
    code: &[u8],
    launch: &Launch,
    buffers: &mut [Mapping],
    observer: &mut dyn Observer,
) -> Result<Statistics, Error> {
    Module::load(code, Some(memory::CODE_BASE))?.launch(launch, buffers, &Vec::new, observer)
}

fn mapped(buffers: &mut [Buffer]) -> Vec<Mapping<'_>> {
    let mappings = buffers.iter_mut().map(|Buffer { name, data, tensor }| {
        let mapping = Mapping::new(&format!("buffer {name:?}"), data).relocated();
        tensor.clone().into_iter().fold(mapping, Mapping::with_tensor)
    });
    mappings.collect()
}
