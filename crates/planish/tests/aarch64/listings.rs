//! One test for each `.ll` file in `listings`: its assembly must be the `.s` file beside it.
//!
//! A comment `; flags -O0 -mattr=+lse` gives flags, and `; refused TEXT` says that the compile must fail with that in its
//! message. `; shows TEXT` finds that among the directives too. `BLESS=1` rewrites the `.s` files.

use std::path::{Path, PathBuf};

use libtest_mimic::{Failed, Trial};
use planish::{Compiler, Format, Options};

pub fn trials() -> impl Iterator<Item = Trial> {
    let trial = |path: PathBuf| Trial::test(path.file_stem().unwrap().display().to_string(), move || check(&path));
    planish_testing::files("tests/aarch64/listings", ".ll").into_iter().map(trial)
}

fn check(path: &Path) -> Result<(), Failed> {
    let source = std::fs::read_to_string(path)?;
    let directive = |name| source.lines().find_map(|line| line.strip_prefix(name));
    let flags = ["-mtriple=aarch64-linux-gnu", "-verify-machineinstrs"];
    let own = directive("; flags ").unwrap_or_default().split_whitespace();
    let mut options = Options::from_flags(flags.into_iter().chain(own))?;
    options.format = Format::Assembly;
    let output = match (Compiler::new().compile(source.as_bytes(), &options), directive("; refused ")) {
        (Err(error), Some(wanted)) if error.to_string().contains(wanted) => return Ok(()),
        (Ok(_), Some(_)) => return Err("it compiles".into()),
        (result, _) => result?,
    };
    let listing = String::from_utf8(output.bytes)?;
    let flat = listing.split_whitespace().collect::<Vec<_>>().join(" ");
    if let Some(text) =
        source.lines().filter_map(|line| line.strip_prefix("; shows ")).find(|text| !flat.contains(text))
    {
        return Err(format!("there is no `{text}` in\n{listing}").into());
    }
    // Directives would make every file change with any of them.
    let code: String = listing.lines().filter(|line| is_code(line)).flat_map(|line| [line, "\n"]).collect();
    planish_testing::expect(&path.with_extension("s"), "", &code);
    Ok(())
}

fn is_code(line: &str) -> bool {
    !line.is_empty() && !line.starts_with("\t.") && !line.starts_with(".Lfunc")
}
