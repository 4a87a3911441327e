//! Keeps ccache's objects from outliving the clang or the planish that made them.
//!
//! By default ccache knows a compiler by the size and time of its one file, and then has two ways to find a result.
//! One hashes what the compiler gives for `-E`, so that gets a line which names both. The other, the direct mode, starts
//! no program, and so cannot learn which clang would run. ccache's manual says that it is off for a source that has
//! `__TIME__` in it. So a second line names a file that has: the command itself.

use std::env::var_os;
use std::ffi::OsStr;
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};

use super::job::Job;
use crate::files::{self, about};

/// With this setting ccache asks for the [`identity`] at each compile, so its direct mode is safe.
const ASKS_EACH_TIME: &str = "%compiler% --version";

/// A line that changes with planish's source, and with the size, time or place of any of these programs.
pub fn identity<'a>(programs: impl IntoIterator<Item = &'a OsStr>) -> String {
    let mut hasher = DefaultHasher::new();
    for program in programs.into_iter().map(Path::new) {
        let path = var_os("PATH").filter(|_| program.components().count() == 1).unwrap_or_default();
        let found = std::env::split_paths(&path).map(|folder| folder.join(program)).find(|place| place.is_file());
        let found = found.and_then(|place| place.canonicalize().ok());
        let stamp = found.as_ref().and_then(|place| place.metadata().ok()).map(|it| (it.len(), it.modified().ok()));
        (found, stamp).hash(&mut hasher);
    }
    format!("planish {} makes the code, after clang {:016x}", planish::revision(), hasher.finish())
}

/// Adds the two lines to what a job has written, if it is ccache's run of the preprocessor.
pub fn mark(clang: &OsStr, job: &Job) -> Result<(), String> {
    // ccache sets this for the compiler, lest that be ccache again.
    if var_os("CCACHE_DISABLE").is_none() || !job.has("-E") || job.has("-P") || job.has("-dM") {
        return Ok(());
    }
    let mut lines = format!("# 1 \"<{}, and __TIME__ matters>\"\n", identity([clang, job.program.as_ref()]));
    if var_os("CCACHE_COMPILERCHECK").is_none_or(|check| check != ASKS_EACH_TIME) {
        let command: PathBuf = std::env::current_exe().map_err(|error| format!("finding planish itself: {error}"))?;
        lines += &format!("# 1 {command:?}\n");
    }
    let Some(path) = job.output().filter(|path| !files::is_standard_stream(path)) else { return files::print(lines) };
    File::options().append(true).open(path).and_then(|mut file| file.write_all(lines.as_bytes())).map_err(about(path))
}
