//! `planish completions SHELL`: prints a script that completes the commands and their flags.

use clap::{Arg, ArgMatches, Command, value_parser};
use clap_complete::Shell;

use crate::files;

pub fn command() -> Command {
    Command::new("completions")
        .about("Print a shell's completion script")
        .after_help("Example:\n  source <(planish completions bash)")
        .arg(Arg::new("SHELL").required(true).value_parser(value_parser!(Shell)))
}

pub fn run(matches: &ArgMatches) -> Result<(), String> {
    let (&shell, mut script) = (matches.get_one::<Shell>("SHELL").ok_or("SHELL is required")?, Vec::new());
    clap_complete::generate(shell, &mut crate::command(), "planish", &mut script);
    files::print(script)
}
