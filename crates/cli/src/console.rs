//! What a running launch shows: the device's own output, a trace, and a line of progress on a terminal.

use std::io::{BufWriter, IsTerminal as _, Stdout, Write as _, stderr, stdout};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use planish_sim::Observer;

use crate::compile::note;

const FIRST_PROGRESS: Duration = Duration::from_secs(1);
const NEXT_PROGRESS: Duration = Duration::from_millis(200);

pub struct Console {
    out: BufWriter<Stdout>,
    /// `None` unless standard error is a terminal.
    next_progress: Option<Instant>,
    shows_progress: bool,
}

impl Console {
    pub fn new() -> Self {
        let next_progress = stderr().is_terminal().then(|| Instant::now() + FIRST_PROGRESS);
        Self { out: BufWriter::new(stdout()), next_progress, shows_progress: false }
    }

    fn clear_progress(&mut self) {
        if std::mem::take(&mut self.shows_progress) {
            note("\r\x1b[K");
        }
    }
}

impl Observer for Console {
    fn progress(&mut self, groups: u64, total: u64, instructions: u64) -> ControlFlow<()> {
        if self.next_progress.is_some_and(|time| time <= Instant::now()) {
            _ = self.out.flush();
            note(&format!("\r{groups} of {total} groups, {} million instructions\x1b[K", instructions / 1_000_000));
            (self.next_progress, self.shows_progress) = (Some(Instant::now() + NEXT_PROGRESS), true);
        }
        ControlFlow::Continue(())
    }

    fn printed(&mut self, text: &str, is_error: bool) {
        self.clear_progress();
        if is_error {
            _ = self.out.flush();
            note(text);
        } else {
            _ = self.out.write_all(text.as_bytes());
        }
    }

    fn watched(&mut self, line: &str) {
        self.clear_progress();
        _ = writeln!(self.out, "{line}");
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.clear_progress();
    }
}
