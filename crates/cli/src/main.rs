//! The `planish` command. Each module gives a `command()` and a `run`; compiling needs no subcommand.

#[cfg(target_os = "linux")]
mod arena;
mod assemble;
mod cc;
mod check;
mod code;
mod compile;
mod completions;
mod console;
mod disasm;
mod explain;
mod files;
mod flags;
mod launch;
mod run;

use std::process::ExitCode;

fn command() -> clap::Command {
    compile::command()
        .version(planish::VERSION)
        .subcommand(run::command())
        .subcommand(explain::command())
        .subcommand(assemble::command())
        .subcommand(check::command())
        .subcommand(disasm::command())
        .subcommands(cc::commands())
        .subcommand(completions::command())
        .args_override_self(true)
        .args_conflicts_with_subcommands(true)
}

fn main() -> ExitCode {
    #[cfg(target_os = "linux")]
    planish_headroom::leave_to_allocator();
    let line: Vec<_> = std::env::args_os().collect();
    if let Some(args) = cc::arguments(&line) {
        return cc::run(&args).unwrap_or_else(fail);
    }
    let line = flags::with_two_dashes(line.into_iter());
    let matches = match flags::with_tuning(command(), &line).try_get_matches_from(line) {
        Ok(matches) => matches,
        Err(error) => return ExitCode::from(u8::from(error.print().is_err() || error.use_stderr())),
    };
    dispatch(&matches).map_or_else(fail, |()| ExitCode::SUCCESS)
}

fn dispatch(matches: &clap::ArgMatches) -> Result<(), String> {
    files::protect_inputs(matches.subcommand().map_or(matches, |(_, matches)| matches))?;
    match matches.subcommand() {
        Some(("run", matches)) => run::run(matches),
        Some(("explain", matches)) => explain::run(matches),
        Some(("as", matches)) => assemble::run(matches),
        Some(("check", matches)) => check::run(matches),
        Some(("disasm", matches)) => disasm::run(matches),
        Some(("completions", matches)) => completions::run(matches),
        _ => compile::run(matches),
    }
}

fn fail(message: String) -> ExitCode {
    compile::note(&format!("error: {message}\n"));
    ExitCode::FAILURE
}
