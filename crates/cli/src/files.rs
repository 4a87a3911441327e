//! Reading and writing the files that the user names. `-` is standard input or output.

use std::fmt::Display;
use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use clap::ArgMatches;
#[cfg(target_os = "linux")]
use rustix::fs::{AtFlags, CWD, OFlags, linkat, open};

/// No reader takes a source this long.
const SOURCE_LIMIT: u64 = 2 << 30;

/// Makes a message that starts with the file's name.
pub fn about<E: Display>(path: &Path) -> impl Fn(E) -> String {
    move |error| format!("{}: {error}", path.display())
}

pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Reads IR, assembly or a code object.
pub fn read(path: &Path) -> Result<Vec<u8>, String> {
    let result = match is_standard_stream(path) {
        true => read_to_limit(io::stdin(), 0),
        false => fs::File::open(path).and_then(|file| read_to_limit(&file, file.metadata()?.len())),
    };
    result.map_err(about(path))
}

fn read_to_limit(source: impl Read, known_length: u64) -> io::Result<Vec<u8>> {
    if known_length < SOURCE_LIMIT {
        let mut bytes = Vec::with_capacity(known_length as usize);
        if (source.take(SOURCE_LIMIT).read_to_end(&mut bytes)? as u64) < SOURCE_LIMIT {
            return Ok(bytes);
        }
    }
    Err(io::Error::other("an input of 2 GiB or more is not supported"))
}

/// Refuses a command that names one file as both an input and an output.
pub fn protect_inputs(matches: &ArgMatches) -> Result<(), String> {
    let named = |ids: &'static [&str]| {
        let paths = ids.iter().flat_map(|id| matches.try_get_many::<PathBuf>(id).into_iter().flatten().flatten());
        paths.filter(|path| !is_standard_stream(path) && path.is_file()).filter_map(|path| path.canonicalize().ok())
    };
    let is_input =
        |output: &PathBuf| named(&["INPUT", "CODE", "IR", "LAUNCH", "launch", "link"]).any(|input| input == *output);
    match named(&["o", "stats", "html", "json"]).find(is_input) {
        Some(path) => Err(about(&path)("this is an input, and the output would replace it")),
        None => Ok(()),
    }
}

/// A regular file gets all of the bytes, or stays as it was.
pub fn write(path: &Path, bytes: &[u8]) -> Result<(), String> {
    if is_standard_stream(path) {
        return print(bytes);
    }
    let is_descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|start| path.starts_with(start));
    let result = match fs::metadata(path) {
        // Whoever holds the file open would be left with the old one.
        _ if is_descriptor => fs::write(path, bytes),
        Ok(old) if old.is_file() => path.canonicalize().and_then(|file| replace(&file, bytes, Some(old.permissions()))),
        // A device or a pipe cannot be replaced, and a link stays a link.
        _ if path.symlink_metadata().is_ok() => fs::write(path, bytes),
        _ => replace(path, bytes, None),
    };
    result.map_err(about(path))
}

pub fn print(bytes: impl AsRef<[u8]>) -> Result<(), String> {
    let mut out = io::stdout().lock();
    out.write_all(bytes.as_ref()).and_then(|()| out.flush()).map_err(about(Path::new("standard output")))
}

fn replace(path: &Path, bytes: &[u8], permissions: Option<fs::Permissions>) -> io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let fill = |mut file: &fs::File| {
        permissions.clone().map_or(Ok(()), |permissions| file.set_permissions(permissions))?;
        file.write_all(bytes)
    };
    let mut temporary = tempfile::Builder::new();
    temporary.prefix(".planish");
    // A file that has no name until it is whole, so that a kill leaves nothing. Not every file system has them.
    #[cfg(target_os = "linux")]
    if let Ok(file) = open(folder, OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC, 0o666.into()).map(fs::File::from)
    {
        fill(&file)?;
        let own = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&file));
        if let Ok(named) = temporary.make_in(folder, |name| Ok(linkat(CWD, &own, CWD, name, AtFlags::SYMLINK_FOLLOW)?))
        {
            return named.persist(path).map_err(|failure| failure.error);
        }
    }
    // A temporary file is private by default, and an error would name it rather than the output.
    let file = temporary.make_in(folder, |name| fs::File::create_new(name))?;
    fill(file.as_file())?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}
