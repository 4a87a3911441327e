//! One program of the plan that `clang -###` prints.

use std::borrow::Cow;
use std::path::Path;

/// The flags whose value is the next word, where that matters here or may look like a flag itself.
const WITH_VALUE: &str = "-mllvm -mrelocation-model -mthread-model -mlimit-float-precision -exception-model -target-abi \
                          -target-feature -main-file-name -dwarf-debug-flags -record-command-line -o -D -U -I -MT";

pub struct Job<'a> {
    /// As it was printed.
    pub line: &'a str,
    pub program: String,
    pub args: Vec<String>,
}

/// The jobs, and the other lines. A job's words are each in quotes, after a blank.
pub fn parse(mut text: &str) -> (Vec<Job<'_>>, Vec<&str>) {
    let (mut jobs, mut others) = (Vec::new(), Vec::new());
    while !text.is_empty() {
        let (start, mut words) = (text, Vec::new());
        while let Some(quoted) = text.strip_prefix(" \"") {
            let (mut rest, mut word) = (quoted.chars(), String::new());
            while let Some(next) = rest.next().filter(|&next| next != '"') {
                word.extend(if next == '\\' { rest.next() } else { Some(next) });
            }
            words.push(word);
            text = rest.as_str();
        }
        text = text.split_once('\n').map_or("", |(_, rest)| rest);
        let (line, mut words) = (&start[..start.len() - text.len()], words.into_iter());
        match words.next() {
            Some(program) => jobs.push(Job { line, program, args: words.collect() }),
            None => others.push(line),
        }
    }
    (jobs, others)
}

/// A `*` at the end of the pattern matches anything.
pub fn matches(pattern: &str, flag: &str) -> bool {
    pattern.strip_suffix('*').map_or(flag == pattern, |start| flag.starts_with(start))
}

impl<'a> Job<'a> {
    pub fn has(&self, flag: &str) -> bool {
        self.args.iter().any(|arg| arg == flag)
    }

    pub fn values(&self, flag: &str) -> impl DoubleEndedIterator<Item = &str> {
        self.args.windows(2).filter(move |pair| pair[0] == flag).map(|pair| &*pair[1])
    }

    pub fn value(&self, flag: &str) -> Option<&str> {
        self.values(flag).next_back()
    }

    /// Its words in order, with those of [`WITH_VALUE`] joined to their values by `=`.
    pub fn flags(&self) -> impl Iterator<Item = Cow<'_, str>> {
        let mut words = self.args.iter();
        std::iter::from_fn(move || {
            let word = words.next()?;
            let value = WITH_VALUE.split(' ').any(|flag| flag == word).then(|| words.next()).flatten();
            Some(value.map_or(word.into(), |value| format!("{word}={value}").into()))
        })
    }

    pub fn output(&self) -> Option<&Path> {
        self.value("-o").map(Path::new)
    }

    pub fn gpu(&self) -> Option<&str> {
        self.value("-target-cpu").filter(|cpu| cpu.starts_with("gfx"))
    }

    fn is_compiler(&self) -> bool {
        self.args.first().is_some_and(|first| first == "-cc1")
    }

    pub fn makes_code(&self) -> bool {
        self.is_compiler() && (self.has("-emit-obj") || self.has("-S"))
    }

    pub fn makes_ir(&self) -> bool {
        self.is_compiler() && (self.has("-emit-llvm-bc") || self.has("-emit-llvm"))
    }

    /// The same job on a file of IR. The driver puts the input last, after its language.
    pub fn with_ir(&self, file: &str) -> Job<'a> {
        let flags = &self.args[..self.args.iter().rposition(|arg| arg == "-x").unwrap_or(self.args.len())];
        let args = flags.iter().cloned().chain(["-x", "ir", file].map(String::from)).collect();
        Job { line: self.line, program: self.program.clone(), args }
    }

    /// The same job, writing IR to standard output by this action. Of several outputs, the last counts.
    pub fn front_end_args(&self, action: &'static str) -> impl Iterator<Item = &str> {
        let action = move |arg| if matches!(arg, "-emit-obj" | "-S") { action } else { arg };
        self.args.iter().map(String::as_str).map(action).chain(["-o", "-"])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plan_is_read_as_jobs() {
        let plan = concat!(
            "clang version 22\n (in-process)\n",
            r#" "/bin/clang" "-cc1" "-emit-obj" "-O2" "-ffunction-sections" "-D" "A=\"\$x\\ y\"" "-o" "a"#,
            "\nb.o\"\n \"ld\" \"-S\"\n",
        );
        let (jobs, others) = parse(plan);
        assert_eq!(others, ["clang version 22\n", " (in-process)\n"]);
        assert_eq!((jobs[0].value("-D"), jobs[0].value("-o")), (Some(r#"A="$x\ y""#), Some("a\nb.o")));
        assert_eq!(jobs[0].flags().last().as_deref(), Some("-o=a\nb.o"));
        assert_eq!((jobs.len(), jobs[0].makes_code(), jobs[1].makes_code()), (2, true, false));
    }
}
