//! A temporary folder, and the command run in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

pub struct Folder(tempfile::TempDir);

pub fn planish(folder: &Path, args: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_planish"));
    command.current_dir(folder).args(args.split(' '));
    command
}

pub fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

impl Folder {
    /// It holds the source as `in.ll`.
    pub fn new(source: &str) -> Folder {
        Folder(tempfile::tempdir().unwrap()).with("in.ll", source)
    }

    pub fn with(self, name: &str, bytes: impl AsRef<[u8]>) -> Folder {
        fs::write(self.join(name), bytes).unwrap();
        self
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn planish(&self, args: &str) -> Command {
        planish(self.0.path(), args)
    }

    pub fn succeed(&self, args: &str) -> Output {
        let output = self.planish(args).output().unwrap();
        assert!(output.status.success(), "{args}: {}", text(&output.stderr));
        output
    }

    /// Runs the command after a line of shell that sets its limits.
    #[cfg(target_os = "linux")]
    pub fn run_limited(&self, limits: &str, args: &str) -> Output {
        let line = format!("{limits}; exec \"$0\" {args}");
        Command::new("sh").current_dir(&self.0).args(["-c", &line, env!("CARGO_BIN_EXE_planish")]).output().unwrap()
    }
}
