//! Finds and reads the files that `.incbin` names.

use std::fs::File;
use std::io::{Error, ErrorKind, Result, Seek, SeekFrom};
use std::path::PathBuf;

/// Looks in the working directory, and then in the others. Gives the file at `skip`, and how many bytes follow.
pub fn open(name: &str, directories: &[PathBuf], skip: u64) -> Result<(File, u64)> {
    let paths = [name.into()].into_iter().chain(directories.iter().map(|directory| directory.join(name)));
    let mut found = paths.filter_map(|path| Some((path.metadata().ok().filter(|it| !it.is_dir())?, path)));
    let (metadata, path) = found.next().ok_or_else(|| Error::new(ErrorKind::NotFound, "no such file"))?;
    // Opening a pipe may wait for ever, and a device may have no end.
    if !metadata.is_file() {
        return Err(Error::other("it is not a regular file"));
    }
    let length = metadata.len().checked_sub(skip).ok_or_else(|| Error::other("it ends before the bytes to skip do"))?;
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(skip)).map(|_| (file, length))
}
