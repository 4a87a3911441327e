//! The warnings that clang's back end gives and planish gives in its place. `-W` flags govern them as in clang.

use planish::Diagnostic;

use super::job::Job;

/// Each group's name, and words that only its messages have.
const GROUPS: [(&str, &str); 3] = [
    ("attribute-warning", "marked \"dontcall-warn\""),
    ("frame-larger-than", "stack frame size ("),
    ("pass-failed", "is not unrolled as its pragma asks"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Ignored,
    Warning,
    Error,
}

pub fn group_of(warning: &Diagnostic) -> Option<&'static str> {
    GROUPS.iter().find(|(_, words)| warning.message.contains(words)).map(|&(group, _)| group)
}

/// A warning of no group is about planish and not about the program, so `-Werror` leaves it alone.
pub fn severity(job: &Job, group: Option<&str>) -> Severity {
    if job.has("-w") {
        return Severity::Ignored;
    }
    let Some(group) = group else { return Severity::Warning };
    let (mut is_on, mut is_error, mut all_are_errors) = (true, None::<bool>, false);
    for flag in job.flags() {
        let Some(flag) = flag.strip_prefix("-W") else { continue };
        match flag.trim_end_matches(|c: char| c == '=' || c.is_ascii_digit()).strip_suffix(group).ok_or(flag) {
            Ok("") => is_on = true,
            Ok("no-") | Err("no-everything") => (is_on, is_error) = (false, is_error.filter(|&is_error| !is_error)),
            Ok("error=") => (is_on, is_error) = (true, Some(true)),
            Ok("no-error=") => is_error = Some(false),
            Err(all @ ("error" | "no-error")) => all_are_errors = all == "error",
            _ => {}
        }
    }
    match (is_on, is_error.unwrap_or(all_are_errors)) {
        (false, _) => Severity::Ignored,
        (true, false) => Severity::Warning,
        (true, true) => Severity::Error,
    }
}

#[cfg(test)]
mod tests {
    use super::Severity::*;
    use super::*;

    #[test]
    fn the_last_word_on_a_group_counts() {
        for (flags, expected) in [
            ("-Wall", Warning),
            ("-Werror", Error),
            ("-Werror -Wno-error", Warning),
            ("-Wno-error=frame-larger-than -Werror", Warning),
            ("-Werror=frame-larger-than= -Wno-error", Error),
            ("-Werror=frame-larger-than -w", Ignored),
            ("-Werror -Wno-frame-larger-than", Ignored),
            ("-Wno-everything -Wframe-larger-than", Warning),
            ("-Wno-attribute-warning", Warning),
        ] {
            let job = Job { line: "", program: "clang".into(), args: flags.split(' ').map(String::from).collect() };
            assert_eq!(severity(&job, Some("frame-larger-than")), expected, "{flags}");
            assert_ne!(severity(&job, None), Error);
        }
    }
}
