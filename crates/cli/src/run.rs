//! `planish run`: simulates one launch of a kernel.

use std::fmt::Write as _;
use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use planish_sim::{Array, Buffer, Error, Launch, Level, Rule, Statistics};

use crate::code::Code;
use crate::compile;
use crate::console::Console;
use crate::files::{about, print, write};
use crate::flags::{self, path, switch};
use crate::launch::{read_launch, warn_of_arguments};

/// How many elements of a buffer are shown, from its start.
const PREVIEW: usize = 8;

pub fn command() -> Command {
    let option = |name, value| Arg::new(name).long(name).value_name(value);
    let code = path("CODE").required(true);
    let rule = option("rule", "NAME=LEVEL").action(ArgAction::Append).value_parser(rule_and_level);
    let (limit, usual) = (option("step-limit", "N").value_parser(value_parser!(u64)), Launch::DEFAULT_STEP_LIMIT);
    let trace = option("trace", "[X,Y,Z:]WAVE").value_parser(wave_of_group);
    let threads = option("threads", "N").value_parser(value_parser!(usize));
    Command::new("run")
        .about("Run a GPU kernel in the simulator")
        .arg(code.help("A code object from any compiler, assembly (.s), or LLVM IR to compile first"))
        .arg(path("LAUNCH").required(true).help("JSON that names the kernel, its grid and its arguments"))
        .arg(path("out").long("out").value_name("DIR").help("Write each buffer's final contents to DIR"))
        .arg(path("stats").long("stats").value_name("FILE").help("Write the counts to FILE, as JSON"))
        .arg(switch("strict").help("Treat warnings as faults"))
        .arg(rule.help("Make a rule an error, warn of it or turn it off, as in global-race=error"))
        .arg(limit.help(format!("Stop if no group finishes in N wave instructions [default: {usual}]")))
        .arg(trace.help("Print each instruction that one wave runs, with its results"))
        .arg(threads.help("The most threads for a large launch [default: one for each core]"))
        .args(flags::for_target())
}

pub fn run(matches: &ArgMatches) -> Result<(), String> {
    let path = |name| matches.get_one::<PathBuf>(name).map(PathBuf::as_path);
    let (code_path, launch_path) = path("CODE").zip(path("LAUNCH")).ok_or("CODE and LAUNCH are required")?;
    let code = Code::read(code_path, matches)?;
    let (mut launch, mut arrays, mut buffers) = read_launch(launch_path)?;
    launch.step_limit = matches.get_one("step-limit").copied().unwrap_or(launch.step_limit);
    launch.strict = matches.get_flag("strict");
    matches.get_many("rule").into_iter().flatten().for_each(|&(rule, level)| launch.rules.set(rule, level));
    launch.watched = matches.get_one("trace").copied();
    launch.threads = matches.get_one("threads").copied().unwrap_or(0);
    launch.timed = path("stats").is_some() || path("out").is_none();

    let outcome = planish_sim::run_observed(&code.object, &launch, &mut buffers, &mut Console::new());
    let mut statistics = outcome.map_err(|mut error| {
        if let Error::Fault(fault) = &mut error {
            code.locate_fault(fault);
        }
        about(if matches!(error, Error::Launch(_) | Error::Memory(_)) { launch_path } else { code_path })(error)
    })?;

    warn_of_arguments(launch_path, &statistics);
    for warning in &mut statistics.warnings {
        code.locate_fault(warning);
        compile::note(&format!("warning: {}: {warning}\n", code_path.display()));
    }
    if let Some(file) = path("stats") {
        write(file, statistics.to_json().as_bytes())?;
    }
    let Some(folder) = path("out") else {
        return print(summary(&launch, &statistics, &mut arrays, buffers));
    };
    std::fs::create_dir_all(folder).map_err(about(folder))?;
    // Their memory makes room for the files, so that none is written unless all can be.
    arrays.iter_mut().for_each(|array| array.data = Vec::new());
    let mut results = arrays.iter().zip(&buffers);
    results.try_for_each(|(array, buffer)| write(&folder.join(&buffer.name), &[array.header(), &buffer.data].concat()))
}

fn rule_and_level(text: &str) -> Result<(Rule, Level), String> {
    let (rule, level) = text.split_once('=').ok_or("write NAME=error, NAME=warn or NAME=off")?;
    Ok((rule.parse()?, level.parse()?))
}

/// `WAVE` of the first group, or `X,Y,Z:WAVE`.
fn wave_of_group(text: &str) -> Result<([u32; 3], u32), &'static str> {
    let (group, wave) = text.split_once(':').unwrap_or(("0,0,0", text));
    let group = group.split(',').map(|id| id.parse().ok()).collect::<Option<Vec<_>>>();
    group.and_then(|ids| ids.try_into().ok()).zip(wave.parse().ok()).ok_or("write WAVE or X,Y,Z:WAVE, such as 3,0,0:1")
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The counts, and the start of each buffer that changed.
fn summary(launch: &Launch, statistics: &Statistics, arrays: &mut [Array], buffers: Vec<Buffer>) -> String {
    let Statistics { processor, wave_size, waves, instructions, .. } = *statistics;
    let (kernel, waves) = (launch.kernel.escape_debug(), counted(waves, "wave"));
    let time = statistics.timing.as_ref().map(|timing| format!(" in {}", counted(timing.cycles, "modelled cycle")));
    let (instructions, time) = (counted(instructions, "instruction"), time.unwrap_or_default());
    let mut text = format!("{kernel} on {processor}: {waves} of {wave_size} lanes ran {instructions}{time}\n");
    let heading = text.len();
    let changed = arrays.iter_mut().zip(buffers).filter(|(array, buffer)| array.data != buffer.data);
    for (array, Buffer { name, data, .. }) in changed {
        let size = array.element_size();
        let changed = array.data.chunks(size).zip(data.chunks(size)).filter(|(old, new)| old != new).count();
        array.data = data;
        let (name, length, ty) = (name.escape_debug(), array.elements().len(), array.element_name());
        let shown: Vec<_> = array.elements().take(PREVIEW).chain((length > PREVIEW).then(|| "...".into())).collect();
        let _ = writeln!(text, "{name}: {changed} of {length} {ty} changed\n  [{}]", shown.join(", "));
    }
    if text.len() == heading { text + "no buffer changed\n" } else { text }
}
