//! Whose optimiser a compile goes through: planish's, or LLVM's in clang.
//!
//! LLVM's also instruments, reports and takes plug-ins, so a flag that speaks to it sends the compile there. The flags
//! are those that `RunOptimizationPipeline` reads in clang's `BackendUtil.cpp`. Others, such as `-fno-inline` and
//! `-fno-unroll-loops`, reach either optimiser through the IR.

use std::ffi::OsString;

use super::job::{self, Job};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Optimizer {
    Planish,
    Llvm,
}

const DEFAULT_FOR_GPUS: Optimizer = Optimizer::Planish;

/// Flags of `clang -cc1` that only LLVM's optimiser obeys.
const FOR_LLVM: &[&str] = &[
    // Instrumentation and profiles.
    "-fsanitize*",
    "-fexperimental-sanitize-metadata*",
    "-fprofile-*",
    "-fmemory-profile*",
    "-fpseudo-probe-for-profiling",
    "-fdebug-info-for-profiling",
    "-coverage-*",
    "-finstrument-function*",
    // Passes that planish lacks.
    "-fpass-plugin=*",
    "-load",
    "-fmerge-functions",
    "-floop-interchange",
    "-fexperimental-loop-fusion",
    "-fdevirtualize-speculatively",
    "-fstrict-vtable-pointers",
    "-fveclib=*",
    "-fopenmp",
    "-fobjc-arc",
    "-ffat-lto-objects",
    "-finline-max-stacksize=*",
    "-mlink-builtin-bitcode-postopt",
    // Reports on LLVM's passes.
    "-Rpass*",
    "-opt-record-file",
    "-ftime-report*",
    "-fdebug-pass-manager",
    "-fverify-debuginfo-preserve*",
    // The user has an optimiser in mind, or none.
    "-disable-llvm-passes",
    "-disable-llvm-optzns",
];

/// Takes planish's own switches out of the arguments. The last counts.
pub fn take_switch(args: &mut Vec<OsString>) -> Option<Optimizer> {
    let named = |arg: &OsString| match arg.to_str()? {
        "-fplanish-optimizer" => Some(Optimizer::Planish),
        "-fno-planish-optimizer" => Some(Optimizer::Llvm),
        _ => None,
    };
    let last = args.iter().rev().find_map(named);
    args.retain(|arg| named(arg).is_none());
    last
}

pub fn default_for(job: &Job) -> Optimizer {
    if job.gpu().is_some() { DEFAULT_FOR_GPUS } else { Optimizer::Llvm }
}

/// The flag that needs LLVM's optimiser, if the job has one.
pub fn obstacle(job: &Job) -> Option<String> {
    // The other levels ask for less: smaller code, a quicker compile or easier debugging.
    let level = job.flags().filter(|flag| flag.starts_with("-O")).last().unwrap_or("-O0".into());
    if !matches!(&*level, "-O2" | "-O3" | "-O4" | "-Ofast") {
        return Some(level.into());
    }
    // planish packs pairs of scalars.
    if !job.has("-vectorize-slp") {
        return Some("-fno-slp-vectorize".into());
    }
    let is_for_llvm = |flag: &str| FOR_LLVM.iter().any(|pattern| job::matches(pattern, flag));
    job.flags().find(|flag| is_for_llvm(flag) && flag != "-Rpass-analysis=kernel-resource-usage").map(String::from)
}
