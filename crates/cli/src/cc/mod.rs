//! `planish cc` and `planish c++`: clang, with planish as its back end.
//!
//! clang's driver is asked which programs it would run. They are then run here, except that each which would make
//! machine code makes bitcode, which planish compiles. So every flag of the driver keeps its meaning.

mod back_end;
mod ccache;
mod job;
mod optimizer;
mod warnings;

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind::{NotFound, PermissionDenied};
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus, Output, Stdio};

use planish::{Compiler, Diagnostic};

use self::back_end::BackEnd;
use self::job::Job;
use self::optimizer::Optimizer;
use self::warnings::Severity;
use crate::compile;
use crate::files::{self, about};

/// Where there is no plain `clang`, the newest that planish reads is taken.
const CLANGS: [&str; 11] = [
    "clang", "clang-24", "clang-23", "clang-22", "clang-21", "clang-20", "clang-19", "clang-18", "clang-17",
    "clang-16", "clang-15",
];

const TUNABLES: &str = "GLIBC_TUNABLES";
/// Spares clang five in six of its page faults on HIP's headers. See "Memory Allocation Tunables" in glibc's manual.
const HUGE_PAGES: &str = "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=0x4000000";

/// For `--help` alone: the arguments are clang's, and [`arguments`] takes them before clap can.
pub fn commands() -> [clap::Command; 2] {
    [
        clap::Command::new("cc").about("Stand in for clang: it makes the IR, and planish the code"),
        clap::Command::new("c++").about("The same for clang++"),
    ]
}

/// What to give clang, if the command line is `planish cc ...` or `planish-cc ...`, or the same with `c++`.
pub fn arguments(line: &[OsString]) -> Option<Vec<OsString>> {
    let name = Path::new(line.first()?).file_stem()?.to_str()?;
    let (language, given) = match name.rsplit_once("planish-") {
        Some((_, language @ ("cc" | "c++"))) => (language, &line[1..]),
        _ => (line.get(1)?.to_str().filter(|word| matches!(*word, "cc" | "c++"))?, &line[2..]),
    };
    // A later `--target` wins. HIP's is that of the host, whose headers it reads.
    let is_hip = given.iter().any(|arg| arg.as_encoded_bytes().starts_with(b"--offload-arch"));
    let target = (!is_hip && !cfg!(target_arch = "aarch64")).then_some("--target=aarch64-linux-gnu");
    let mode = (language == "c++").then_some("--driver-mode=g++");
    Some(mode.into_iter().chain(target).map(OsString::from).chain(given.iter().cloned()).collect())
}

pub fn run(args: &[OsString]) -> Result<ExitCode, String> {
    let args = &mut args.to_vec();
    let switch = optimizer::take_switch(args);
    let scratch = tempfile::Builder::new().prefix("planish").tempdir().map_err(about(&std::env::temp_dir()))?;
    let (clang, plan) = ask_driver(args, scratch.path())?;
    let text = str::from_utf8(&plan.stderr).map_err(|_| "clang's arguments must be UTF-8")?;
    let (jobs, remarks) = job::parse(text);
    if !plan.status.success() || remarks.iter().any(|line| line.contains(": error: ")) {
        remarks.iter().filter(|line| line.contains("error: ")).for_each(|line| compile::note(line));
        return Ok(ExitCode::FAILURE);
    }
    let asks_for_ir = args.iter().any(|arg| arg == "-emit-llvm");
    jobs.iter().filter(|job| job.makes_ir()).try_for_each(|job| back_end::check_ir_job(job, asks_for_ir))?;
    if asks_for_ir && switch == Some(Optimizer::Planish) && !args.iter().any(|arg| arg == "-w") {
        compile::note("warning: -emit-llvm gives clang's IR, which planish's optimiser has not seen\n");
    }
    if !jobs.iter().any(Job::makes_code) {
        return leave_to_clang(&clang, args, &jobs);
    }

    let is_users = |flag: &str| args.iter().any(|arg| arg == flag);
    let back_end = |job: &Job| job.makes_code().then(|| BackEnd::new(job, switch, is_users));
    let back_ends = jobs.iter().map(|job| back_end(job).transpose()).collect::<Result<Vec<_>, _>>()?;

    // Build systems learn the search paths from what `-v` prints.
    let is_verbose = args.iter().any(|arg| arg == "-v" || arg == "-###");
    remarks.iter().filter(|line| is_verbose || line.contains("warning: ")).for_each(|line| compile::note(line));
    let mut compiler = Compiler::new();
    for (job, back_end) in jobs.iter().zip(&back_ends) {
        if is_verbose {
            compile::note(job.line);
        }
        if args.iter().any(|arg| arg == "-###") {
            continue;
        }
        // The driver has removed the folders that it made for its temporary files.
        if let Some(folder) = job.output().and_then(Path::parent).filter(|folder| folder.starts_with(&scratch)) {
            std::fs::create_dir_all(folder).map_err(about(folder))?;
        }
        let status = match back_end {
            Some(back_end) => make_code(job, back_end, &mut compiler, scratch.path())?,
            None => Command::new(&job.program).args(&job.args).status().map_err(about(Path::new(&job.program)))?,
        };
        if !status.success() {
            return Ok(exit_code(status));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn leave_to_clang(clang: &OsStr, args: &[OsString], jobs: &[Job]) -> Result<ExitCode, String> {
    let status = Command::new(clang).args(args).status().map_err(about(Path::new(clang)))?;
    let has = |flag: &str| args.iter().any(|arg| arg == flag);
    match jobs {
        _ if !status.success() || has("-###") => {}
        [] if has("--version") => files::print(ccache::identity([clang]) + "\n")?,
        [] if has("-v") => compile::note(&(ccache::identity([clang]) + "\n")),
        _ => jobs.last().map_or(Ok(()), |job| ccache::mark(clang, job))?,
    }
    Ok(exit_code(status))
}

fn exit_code(status: ExitStatus) -> ExitCode {
    status.code().and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}

/// Finds clang, and has it print its plan.
fn ask_driver(args: &[OsString], scratch: &Path) -> Result<(OsString, Output), String> {
    let chosen = std::env::var_os("PLANISH_CLANG");
    for clang in chosen.clone().map_or_else(|| CLANGS.map(OsString::from).to_vec(), |clang| vec![clang]) {
        match Command::new(&clang).arg("-###").args(args).env("TMPDIR", scratch).output() {
            // A folder on the path that may not be read turns the first into the second.
            Err(error) if matches!(error.kind(), NotFound | PermissionDenied) && chosen.is_none() => {}
            result => return result.map_err(about(Path::new(&clang))).map(|plan| (clang, plan)),
        }
    }
    Err("there is no clang on the path; install one from 15 to 24, or name it in PLANISH_CLANG".into())
}

/// Gives the job's IR, and shows what clang says.
fn run_front_end(job: &Job, optimizer: Optimizer) -> Result<Output, String> {
    let run = |action| {
        let mut clang = Command::new(&job.program);
        clang
            .args(job.front_end_args(action))
            .args((optimizer == Optimizer::Planish).then_some("-disable-llvm-passes"));
        clang.env(TUNABLES, std::env::var_os(TUNABLES).unwrap_or(HUGE_PAGES.into()));
        clang.stdin(Stdio::inherit()).output().map_err(about(Path::new(&job.program)))
    };
    let mut output = run("-emit-llvm-bc")?;
    // To list the symbols in bitcode, clang assembles the module's assembly, without its -I. Text has no such list.
    let lacks_file = !output.status.success() && String::from_utf8_lossy(&output.stderr).contains("find incbin file");
    if lacks_file && job.args.last().is_some_and(|input| Path::new(input).is_file()) {
        output = run("-emit-llvm")?;
    }
    compile::note(&String::from_utf8_lossy(&output.stderr));
    Ok(output)
}

fn make_code(job: &Job, back_end: &BackEnd, compiler: &mut Compiler, scratch: &Path) -> Result<ExitStatus, String> {
    let warn = |warning: &str| {
        if !job.has("-w") {
            compile::note(&format!("warning: {warning}\n"));
        }
    };
    back_end.warnings.iter().for_each(|warning| warn(warning));
    let source = Path::new(job.value("-main-file-name").unwrap_or("-"));
    let mut front_end = run_front_end(job, back_end.optimizer)?;
    if front_end.status.success() && back_end.optimizer == Optimizer::Planish {
        match compiler.compile(&front_end.stdout, &back_end.optimizing(job)) {
            // clang leaves some things for LLVM's optimiser to lower, such as coroutines, or to prove dead.
            Err(error) if !error.is_internal => {
                if back_end.insists {
                    warn(&format!("LLVM's optimiser runs in place of planish's: {}", compile::render(source, &error)));
                }
                let file = scratch.join("unoptimised");
                std::fs::write(&file, &front_end.stdout).map_err(about(&file))?;
                front_end = run_front_end(&job.with_ir(&file.to_string_lossy()), Optimizer::Llvm)?;
            }
            result => return deliver(job, source, result, compiler).map(|()| front_end.status),
        }
    }
    if front_end.status.success() {
        deliver(job, source, compiler.compile(&front_end.stdout, &back_end.options), compiler)?;
    }
    Ok(front_end.status)
}

/// Shows the messages of a compile, and writes its output.
fn deliver(
    job: &Job,
    source: &Path,
    result: Result<planish::Output, Diagnostic>,
    compiler: &Compiler,
) -> Result<(), String> {
    compile::note(compiler.log());
    let output = result.map_err(|error| compile::render(source, &error))?;
    show_warnings(job, source, &output.warnings)?;
    for remark in &output.remarks {
        let source = source.display();
        compile::note(&format!("{source}:1:1: remark: {remark} [-Rpass-analysis=kernel-resource-usage]\n"));
    }
    files::write(job.output().unwrap_or(Path::new("-")), &output.bytes)
}

/// Fails if the flags make an error of any.
fn show_warnings(job: &Job, source: &Path, warnings: &[Diagnostic]) -> Result<(), String> {
    let mut errors = Vec::new();
    for warning in warnings {
        let (text, group) = (compile::render(source, warning), warnings::group_of(warning));
        let tag = |flags| group.map_or(String::new(), |group| format!(" [{flags}{group}]"));
        match warnings::severity(job, group) {
            Severity::Ignored => {}
            Severity::Warning => compile::note(&format!("warning: {text}{}\n", tag("-W"))),
            Severity::Error => errors.push(text + &tag("-Werror,-W")),
        }
    }
    if errors.is_empty() { Ok(()) } else { Err(errors.join("\nerror: ")) }
}
