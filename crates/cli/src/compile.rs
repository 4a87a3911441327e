//! `planish [flags] [INPUT]`: compiles a module, with llc's flags.

use std::io::Write as _;
use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use clap::{ArgMatches, Command};
use planish::{Compiler, Diagnostic, Format, Options};

use crate::files;
use crate::flags::{self, path};

const EXAMPLES: &str = "\
Examples:
  planish kernel.ll -mcpu=gfx1100 -o -               Show a kernel's assembly
  planish kernel.ll -mcpu=gfx942 -filetype=hsaco     Write kernel.hsaco, ready to load
  planish run kernel.ll launch.json -mcpu=gfx942     Run it with no GPU";

pub fn command() -> Command {
    let output = path("o").short('o').long("o").value_name("FILE").help_heading("Output");
    Command::new("planish")
        .about("Compile LLVM IR to machine code. The flags are llc's, and take one dash or two.")
        .after_help(EXAMPLES)
        .arg(path("INPUT").help("A module of LLVM IR [default: standard input]"))
        .arg(output.help("Where to write; - is standard output [default: INPUT, ending in .s, .o or .hsaco]"))
        .args(flags::all())
}

/// The options of a command that takes [`flags::for_target`].
pub fn target_options(matches: &ArgMatches, format: Format) -> Result<Options, String> {
    let mut options = Options::default();
    (options.format, options.include_directories) = (format, Some(Vec::new()));
    flags::apply(matches, options)
}

pub fn run(matches: &ArgMatches) -> Result<(), String> {
    let options = target_options(matches, Format::Assembly)?;
    let input = matches.get_one::<PathBuf>("INPUT").map_or(Path::new("-"), PathBuf::as_path);
    let code = compile(input, &files::read(input)?, &options)?;
    let extension = match options.format {
        Format::Nothing => return Ok(()),
        _ if options.debug.stop_after.is_some() || options.debug.run_pass.is_some() => ".mir",
        Format::Assembly => ".s",
        Format::CodeObject => ".hsaco",
        _ => ".o",
    };
    let is_ir = input.extension().is_some_and(|old| old == "ll" || old == "bc");
    files::write(&matches.get_one("o").cloned().unwrap_or_else(|| default_output(input, extension, is_ir)), &code)
}

/// Compiles, and shows the warnings and the log.
pub fn compile(input: &Path, source: &[u8], options: &Options) -> Result<Vec<u8>, String> {
    // The process is about to end, so freeing the compiler's memory would be wasted time.
    let mut compiler = std::mem::ManuallyDrop::new(Compiler::new());
    let result = compiler.compile(source, options);
    warn(input, result.iter().flat_map(|output| &output.warnings));
    for remark in result.iter().flat_map(|output| &output.remarks) {
        note(&format!("remark: {}: {remark}\n", input.display()));
    }
    note(compiler.log());
    result.map(|output| output.bytes).map_err(|diagnostic| render(input, &diagnostic))
}

/// As llc does: `a.ll` gives `a.s`, and `a.txt` gives `a.txt.s`.
pub fn default_output(input: &Path, extension: &str, drops_extension: bool) -> PathBuf {
    let mut name = if drops_extension { input.with_extension("") } else { input.into() }.into_os_string();
    if !files::is_standard_stream(input) {
        name.push(extension);
    }
    name.into()
}

/// A closed standard error is no reason to fail.
pub fn note(text: &str) {
    _ = std::io::stderr().write_all(text.as_bytes());
}

pub fn warn<'a>(input: &Path, warnings: impl IntoIterator<Item = &'a Diagnostic>) {
    warnings.into_iter().for_each(|warning| note(&format!("warning: {}\n", render(input, warning))));
}

/// `file:line:column: cause`, then the line with a mark under the place.
pub fn render(input: &Path, diagnostic: &Diagnostic) -> String {
    let name = if files::is_standard_stream(input) { Path::new("<stdin>") } else { input }.display();
    let Some(location) = &diagnostic.location else { return format!("{name}: {diagnostic}") };
    let mut starts = location.text.char_indices().map(|(offset, _)| offset).skip(location.column - 1);
    let mut next = || starts.next().unwrap_or(location.text.len());
    let mark = AnnotationKind::Primary.span(next()..next());
    let snippet = Snippet::source(&location.text).line_start(location.line).annotation(mark);
    let title = Level::ERROR.no_name().primary_title(format!("{name}:{diagnostic}"));
    Renderer::plain().render(&[title.element(snippet)])
}
