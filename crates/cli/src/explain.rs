//! `planish explain`: says what limits each kernel of a module.

use std::path::{Path, PathBuf};

use clap::{ArgMatches, Command};
use planish::Format;
use planish_amdgpu_isa::code_object::CodeObject;
use planish_report::{Evidence, Report};
use planish_sim::Error;

use crate::compile;
use crate::files::{about, is_standard_stream, print, read, write};
use crate::flags::{self, path};
use crate::launch::{read_launch, warn_of_arguments};

/// A larger source file is not quoted.
const MAX_SOURCE_BYTES: u64 = 16 << 20;

pub fn command() -> Command {
    let file = |name| path(name).long(name).value_name("FILE");
    Command::new("explain")
        .about("Say what limits each GPU kernel, and what to do about it")
        .arg(path("IR").required(true).help("A module of LLVM IR; with line tables, the report names source lines"))
        .arg(file("launch").help("Also run this launch in the simulator, and say where its time goes"))
        .arg(file("html").help("Also write a page that links source, IR and machine code"))
        .arg(file("json").help("Also write the whole report as JSON; - is standard output, in place of the text"))
        .args(flags::for_target())
}

pub fn run(matches: &ArgMatches) -> Result<(), String> {
    let path = |name| matches.get_one::<PathBuf>(name).map(PathBuf::as_path);
    let (input, options) = (path("IR").ok_or("IR is required")?, compile::target_options(matches, Format::CodeObject)?);
    let (output, remarks) = planish::unstable::compile_with_remarks(&read(input)?, &options)
        .map_err(|error| compile::render(input, &error))?;
    compile::warn(input, &output.warnings);
    let code = CodeObject::parse(&output.bytes).map_err(about(input))?;
    let timed = |file: &Path| {
        let (launch, _, mut buffers) = read_launch(file)?;
        let statistics = planish_sim::run(&output.bytes, &launch, &mut buffers)
            .map_err(|error| about(if matches!(error, Error::Launch(_)) { file } else { input })(error))?;
        warn_of_arguments(file, &statistics);
        let timing = statistics.timing.ok_or("it runs too long to be timed; give it less work").map_err(about(file))?;
        Ok::<_, String>((launch, timing))
    };
    let launch = path("launch").map(timed).transpose()?;
    let sources: Vec<_> = remarks.files.iter().map(|(directory, name)| source(input, directory, name)).collect();
    let launch = launch.as_ref().map(|(launch, timing)| (launch, timing));
    let evidence = Evidence { remarks: &remarks, code: &code, sources: &sources, launch };

    let report = Report::new(&evidence);
    path("json").into_iter().try_for_each(|file| write(file, report.to_json().as_bytes()))?;
    path("html").into_iter().try_for_each(|file| write(file, report.to_html(&evidence).as_bytes()))?;
    if ["json", "html"].into_iter().filter_map(path).any(is_standard_stream) {
        return Ok(());
    }
    print(report.to_text())
}

/// A source file, from where the debug information puts it, or else from beside the IR.
fn source(input: &Path, directory: &str, name: &str) -> Option<String> {
    let paths = [Path::new(directory).join(name), input.with_file_name(Path::new(name).file_name()?)];
    let is_usable =
        |path: &&PathBuf| path.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_SOURCE_BYTES);
    let bytes = std::fs::read(paths.iter().find(is_usable)?).ok()?;
    Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into())
}
