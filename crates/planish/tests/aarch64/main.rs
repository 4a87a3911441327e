//! One test for each `.ll` file in `listings`: its assembly must be the `.s` file beside it.
//!
//! A comment `; flags -O0 -mattr=+lse` gives flags, and `; refused TEXT` says that the compile must fail with that in its
//! message. `; shows TEXT` finds that among the directives too. `BLESS=1` rewrites the `.s` files. Only `conformance/tools/check-aarch64-*` run the code.

use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Failed, Trial, run};
use planish::{Compiler, Format, Options};

fn main() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/aarch64/listings");
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "ll"));
    paths.sort();
    let trial =
        |path: PathBuf| Trial::test(path.file_stem().unwrap().to_string_lossy().into_owned(), move || check(&path));
    run(&Arguments::from_args(), paths.into_iter().map(trial).collect()).exit();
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
    let expected = path.with_extension("s");
    if std::env::var_os("BLESS").is_some() {
        return Ok(std::fs::write(expected, code)?);
    }
    if std::fs::read_to_string(expected)?.lines().eq(code.lines()) { Ok(()) } else { Err(code.into()) }
}

fn is_code(line: &str) -> bool {
    !line.is_empty() && !line.starts_with("\t.") && !line.starts_with(".Lfunc")
}
