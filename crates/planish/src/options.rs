//! What to compile for, and how.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

/// What a compile gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Text in the syntax of LLVM's assembler.
    Assembly,
    /// A relocatable ELF object.
    #[default]
    Object,
    /// A linked GPU code object, which the ROCm loader takes as it is.
    CodeObject,
    /// No bytes, but the same errors and warnings.
    Nothing,
}

/// When a product and a sum may be rounded once, as one operation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Contraction {
    /// Only where both have the `contract` flag.
    Off,
    /// There, and in `llvm.fmuladd`.
    #[default]
    On,
    /// Anywhere.
    Fast,
}

/// Which functions keep a frame pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FramePointer {
    None,
    NonLeaf,
    All,
}

/// A library of LLVM IR, as text or bitcode, such as AMD's `ocml.bc`.
#[derive(Clone)]
pub struct Library {
    pub(crate) name: String,
    pub(crate) source: Arc<[u8]>,
}

impl Library {
    /// `name` is what messages call it. A clone shares the bytes.
    pub fn new(name: impl Into<String>, source: impl Into<Arc<[u8]>>) -> Self {
        Library { name: name.into(), source: source.into() }
    }
}

impl fmt::Debug for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Library").field(&self.name).finish()
    }
}

/// Start from [`Options::default`] and set the fields that differ, or use [`Options::from_flags`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// In place of the module's triple.
    pub triple: Option<String>,
    /// In place of the functions' `target-cpu`.
    pub cpu: Option<String>,
    /// Such as `+wavefrontsize64,-xnack`. They apply after the functions' `target-features`.
    pub features: String,
    /// They define what the module only declares. Only what it reaches is linked in, and none of that is exported.
    pub libraries: Vec<Library>,
    /// Lets `.incbin` in assembly read any file that the process can: from the working directory, or else from the first
    /// of these that has it. The default is `None`, which refuses the directive.
    pub include_directories: Option<Vec<PathBuf>>,
    /// Off, the compile is the quickest that is correct. The default is on.
    pub optimize: bool,
    /// Whether to inline, promote stack objects and unroll loops before the IR is lowered. The default is on for a GPU
    /// unless `optimize` is off, and off for a CPU.
    pub optimize_ir: Option<bool>,
    /// Makes every function of a GPU module local, except its kernels and those that `llvm.used` lists.
    pub internalize: bool,
    pub contraction: Contraction,
    /// For functions that have no `frame-pointer` attribute.
    pub frame_pointer: Option<FramePointer>,
    /// String attributes, such as `target-features`, for functions that have none of that name.
    pub default_attributes: Vec<(String, String)>,
    /// The code may be loaded at any address. As in llc, the default is off, and GPU code always may.
    pub position_independent: bool,
    /// Gives each function a section of its own, so that a linker can drop it.
    pub function_sections: bool,
    /// The same for variables.
    pub data_sections: bool,
    /// Such a section has its symbol's name in its own, as in `.text.main`. The default is on.
    pub unique_section_names: bool,
    /// Symbols that name the same section each get one of that name.
    pub separate_named_sections: bool,
    /// Keeps variables that start as zeros out of `.bss`.
    pub zeros_in_data: bool,
    /// Lists constructors in `.ctors`, and not in `.init_array`.
    pub use_ctors: bool,
    /// Lists the symbols whose addresses matter, so that a linker may merge the others.
    pub address_significance: bool,
    /// How many leading arguments of each kernel arrive in registers, as far as they fit and the processor can.
    pub kernarg_preload_count: usize,
    /// 5 or 6, for a GPU module that names no version. The default is 6.
    pub code_object_version: Option<u8>,
    /// Fills [`Output::remarks`](crate::Output::remarks) with each kernel's registers, memory and occupancy.
    pub reports_resources: bool,
    pub format: Format,
    /// How many threads may compile functions; 0 is one for each core. The default is 1. The output is the same.
    pub threads: usize,
    pub debug: Debugging,
    /// The flags that were set and do nothing.
    pub(crate) ignored: Vec<&'static str>,
    pub(crate) collects_remarks: bool,
}

impl Options {
    pub(crate) fn prelude(&self) -> planish_asm::Prelude {
        planish_asm::Prelude::new(self.include_directories.as_deref())
    }
}

impl Default for Options {
    fn default() -> Self {
        Options {
            triple: None,
            cpu: None,
            features: String::new(),
            libraries: Vec::new(),
            include_directories: None,
            optimize: true,
            optimize_ir: None,
            internalize: false,
            contraction: Contraction::default(),
            frame_pointer: None,
            default_attributes: Vec::new(),
            position_independent: false,
            function_sections: false,
            data_sections: false,
            unique_section_names: true,
            separate_named_sections: false,
            zeros_in_data: false,
            use_ctors: false,
            address_significance: false,
            kernarg_preload_count: 0,
            code_object_version: None,
            reports_resources: false,
            format: Format::default(),
            threads: 1,
            debug: Debugging::default(),
            ignored: Vec::new(),
            collects_remarks: false,
        }
    }
}

/// For work on planish itself. The names of passes, and what they print, may change in any release.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Debugging {
    /// Runs every checker between the passes.
    pub verify: bool,
    /// Holds the allocator to fewer vector registers than it would take, to test it.
    pub max_vgprs: Option<u32>,
    /// The same for scalar registers.
    pub max_sgprs: Option<u32>,
    /// Fills [`Compiler::pass_costs`](crate::Compiler::pass_costs), and adds their table to the log.
    pub time_passes: bool,
    /// Gives the number of allocations so far, for a program that counts them.
    pub allocation_counter: Option<fn() -> u64>,
    /// The passes whose results go to [`Compiler::log`](crate::Compiler::log).
    pub print_after: Vec<String>,
    pub print_after_all: bool,
    /// Makes the output what this pass leaves.
    pub stop_after: Option<String>,
    /// Leaves out the optional passes up to this one.
    pub start_after: Option<String>,
    /// Leaves out all other optional passes, and makes the output what this one leaves.
    pub run_pass: Option<String>,
    /// Runs only so many optional passes, counted over the module, and lists them all in the log.
    pub bisect_limit: Option<usize>,
}
