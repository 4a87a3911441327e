//! The compiler's table of flags, as arguments of a command.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use planish::{FLAGS, Flag, Library, Options, Topic};

fn arg(flag: &Flag) -> Arg {
    let arg = Arg::new(flag.name).help(flag.help).action(ArgAction::Append).hide(flag.topic == Topic::Ignored);
    let arg = match flag.name.as_bytes() {
        &[letter] => arg.short(char::from(letter)),
        _ => arg.long(flag.name),
    };
    let arg = match flag.value {
        "" => arg.num_args(0..=1).require_equals(true).default_missing_value("").value_name("BOOL"),
        _ if flag.choices().next().is_some() => {
            arg.value_name(flag.value).value_parser(Vec::from_iter(flag.choices())).hide_possible_values(true)
        }
        word => arg.value_name(word).allow_hyphen_values(true),
    };
    match flag.topic {
        Topic::Target => arg.help_heading("Target"),
        Topic::Output => arg.help_heading("Output"),
        _ => arg.help_heading("Debugging planish").hide_short_help(true),
    }
}

/// An argument that names a file.
pub fn path(name: &'static str) -> Arg {
    Arg::new(name).value_parser(value_parser!(PathBuf))
}

pub fn switch(name: &'static str) -> Arg {
    Arg::new(name).long(name).action(ArgAction::SetTrue)
}

/// The compiler reads no files, so this flag is the command's own.
fn link() -> Arg {
    let arg = path("link").long("link").value_name("FILE");
    arg.action(ArgAction::Append).help("A library of IR, such as ocml.bc; may repeat").help_heading("Target")
}

/// Every flag that does something.
pub fn all() -> impl Iterator<Item = Arg> {
    FLAGS.iter().filter(|flag| flag.topic != Topic::Ignored).map(arg).chain([link()])
}

/// The flags for a command that compiles, and uses the code itself.
pub fn for_target() -> impl Iterator<Item = Arg> {
    FLAGS.iter().filter(|flag| matches!(flag.topic, Topic::Target | Topic::Debugging)).map(arg).chain([link()])
}

/// Adds the flags that only tune LLVM. To describe them all would slow every start, so only those of the line are.
pub fn with_tuning(command: Command, line: &[OsString]) -> Command {
    let names = line.iter().filter_map(|word| word.to_str()?.strip_prefix("--")?.split('=').next());
    let names = Vec::from_iter(names);
    let given = Vec::from_iter(FLAGS.iter().filter(|flag| flag.topic == Topic::Ignored && names.contains(&flag.name)));
    if given.is_empty() {
        return command;
    }
    let add = |command: Command| command.args(given.iter().copied().map(arg));
    ["run", "explain", "check"].into_iter().fold(add(command), |command, name| command.mut_subcommand(name, add))
}

pub fn named(names: &[&str]) -> impl Iterator<Item = Arg> {
    FLAGS.iter().filter(|flag| names.contains(&flag.name)).map(arg)
}

/// Changes `options` by the flags that were given.
pub fn apply(matches: &ArgMatches, mut options: Options) -> Result<Options, String> {
    for flag in FLAGS {
        for value in matches.try_get_many::<String>(flag.name).into_iter().flatten().flatten() {
            options.set(flag.name, value).map_err(|error| error.to_string())?;
        }
    }
    for path in matches.try_get_many::<PathBuf>("link").into_iter().flatten().flatten() {
        options.libraries.push(Library::new(path.display().to_string(), crate::files::read(path)?));
    }
    Ok(options)
}

/// Respells llc's `-name` as `--name`, since clap would read it as a run of short flags.
pub fn with_two_dashes(args: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let (mut respelled, mut flags_ended) = (Vec::<OsString>::new(), false);
    for arg in args {
        flags_ended |= arg == "--";
        let is_value = flags_ended || respelled.last().is_some_and(|flag| flag == "--mattr");
        respelled.push(match arg.as_encoded_bytes() {
            _ if is_value => arg,
            [b'-', b'j', b'0'..=b'9' | b'=', ..] => arg,
            [b'-', b'a'..=b'z', _, ..] => OsString::from_iter(["-".into(), arg]),
            [b'-', b'-', b'O' | b'j', rest @ ..] if !rest.first().is_some_and(u8::is_ascii_alphabetic) => {
                arg.to_string_lossy()[1..].into()
            }
            _ => arg,
        });
    }
    respelled
}
