//! `planish disasm`: lists a GPU code object.

use std::path::PathBuf;

use clap::{ArgMatches, Command};
use planish_amdgpu_isa::code_object::CodeObject;

use crate::files::{about, print, read};
use crate::flags::path;

pub fn command() -> Command {
    Command::new("disasm")
        .about("List a GPU code object in LLVM's syntax")
        .arg(path("CODE").required(true).help("A code object from any compiler, linked or not"))
}

pub fn run(matches: &ArgMatches) -> Result<(), String> {
    let path = matches.get_one::<PathBuf>("CODE").ok_or("CODE is required")?;
    let object = CodeObject::parse(&read(path)?).map_err(about(path))?;
    print(object.listing().to_string())
}
