//! A simulated GPU that lasts. It runs code objects from any compiler, in place on the host's memory.
//!
//! It is stricter than silicon: an access out of bounds, a missing wait or a hazard stops a launch with a [`Fault`], and
//! a race is among the [`Statistics::warnings`]. Each [`Rule`] can be given another [`Level`].
//!
//! ```
//! use planish::device::{Argument, Device, Error, Launch, Mapping, Rule};
//!
//! let source = "define amdgpu_kernel void @fill(ptr addrspace(1) %out, i8 %value) {
//!   %lane = call i32 @llvm.amdgcn.workitem.id.x()
//!   %at = getelementptr i8, ptr addrspace(1) %out, i32 %lane
//!   store i8 %value, ptr addrspace(1) %at
//!   ret void
//! }";
//! let options = planish::Options::from_flags(["-mcpu=gfx942", "-filetype=hsaco"])?;
//! let mut device = Device::new();
//! let module = device.load(&planish::Compiler::new().compile(source.as_bytes(), &options)?.bytes)?;
//!
//! let mut out = [0; 4];
//! let mut fill = |lanes, value| {
//!     let launch = Launch::new("fill", [1, 1, 1], [lanes, 1, 1], vec![Argument::Buffer(0), Argument::Integer(value)]);
//!     device.launch(module, &launch, &mut [Mapping::new("out", &mut out)], &mut ())
//! };
//! fill(4, 7)?;
//! assert!(matches!(fill(5, 9), Err(Error::Fault(fault)) if fault.name == Some(Rule::OutOfBoundsWrite)));
//! assert_eq!(out, [7; 4]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub use planish_amdgpu_isa::code_object::SourceLine;
pub use planish_sim::{
    Argument, Change, Counts, Device, Error, Fault, KernelInfo, Launch, Level, Location, Mapping, ModuleId, Observer,
    Parameter, Rule, Rules, Scalar, Statistics, Tensor, Timing,
};
