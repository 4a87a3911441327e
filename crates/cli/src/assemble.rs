//! `planish as`: assembles a GPU file.

use std::path::{Path, PathBuf};

use clap::{ArgMatches, Command};
use planish::Format;
use planish::unstable::{Assembled, assemble_with_lines};

use crate::flags::{self, path};
use crate::{compile, files};

pub fn command() -> Command {
    Command::new("as")
        .about("Assemble an AMD GPU file to a relocatable object")
        .arg(path("INPUT").required(true).help("Assembly in LLVM's syntax, or - for standard input"))
        .arg(path("o").short('o').value_name("FILE").help("Where to write [default: INPUT, ending in .o]"))
        .args(flags::named(&["mcpu", "mattr", "I"]))
}

pub fn run(matches: &ArgMatches) -> Result<(), String> {
    let input = matches.get_one::<PathBuf>("INPUT").ok_or("INPUT is required")?;
    let object = assemble(input, &files::read(input)?, matches)?.object;
    let default = || compile::default_output(input, ".o", is_assembly(input));
    files::write(&matches.get_one("o").cloned().unwrap_or_else(default), &object)
}

pub fn is_assembly(path: &Path) -> bool {
    path.extension().is_some_and(|extension| ["s", "S", "asm", "amdgcn"].iter().any(|known| extension == *known))
}

pub fn assemble(input: &Path, source: &[u8], matches: &ArgMatches) -> Result<Assembled, String> {
    let options = compile::target_options(matches, Format::Object)?;
    let (assembled, warnings) =
        assemble_with_lines(source, &options).map_err(|error| compile::render(input, &error))?;
    compile::warn(input, &warnings);
    Ok(assembled)
}
