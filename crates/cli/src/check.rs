//! `planish check`: finds mistakes in GPU code without running it.

use std::path::PathBuf;

use clap::{ArgMatches, Command};
use planish_sim::{Finding, Severity};

use crate::code::Code;
use crate::files::{about, print};
use crate::flags::{self, path, switch};
use crate::run;

pub fn command() -> Command {
    Command::new("check")
        .about("Find missing waits, hazards, errata and illegal operands in GPU code, on all paths, without running it")
        .arg(
            path("CODE")
                .required(true)
                .help("A code object or an assembly file from any compiler, or LLVM IR to compile first"),
        )
        .arg(switch("slack").help("Also list waits and no-ops that are stronger than needed"))
        .arg(switch("strict").help("Also report doubtful forms, and the three rules that LLVM 22's own code breaks"))
        .arg(switch("json").help("Print the findings as JSON"))
        .args(flags::for_target())
}

pub fn run(matches: &ArgMatches) -> Result<(), String> {
    let path = matches.get_one::<PathBuf>("CODE").ok_or("CODE is required")?;
    let code = Code::read(path, matches)?;
    let mut findings = planish_sim::check(&code.object, matches.get_flag("slack")).map_err(about(path))?;
    findings.retain(|finding| finding.severity != Severity::Warning || matches.get_flag("strict"));
    code.locate(findings.iter_mut().flat_map(|finding| finding.earlier.iter_mut().chain([&mut finding.instruction])));
    let line = |finding: &Finding| format!("{}: {}: {finding}\n", finding.severity, path.display());
    let text =
        if matches.get_flag("json") { Finding::list_to_json(&findings) } else { findings.iter().map(line).collect() };
    print(text)?;
    match findings.iter().filter(|finding| finding.severity != Severity::Note).count() {
        0 => Ok(()),
        errors => Err(about(path)(format!("found {}", run::counted(errors as u64, "mistake")))),
    }
}
