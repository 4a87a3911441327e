//! The lines that a report speaks of.

use std::fmt;

use planish::unstable::Position;
use serde::Serialize;

use crate::Evidence;

/// The most characters of a line that are quoted.
const QUOTED: usize = 72;

/// A line of the user's source if that is known, or else of the IR. All is `None` for code that planish added.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Place {
    pub file: Option<String>,
    pub line: Option<u32>,
    pub ir_line: Option<u32>,
    /// The start of the line.
    pub text: Option<String>,
}

pub struct Places<'a> {
    evidence: &'a Evidence<'a>,
    ir: Vec<&'a str>,
    sources: Vec<Vec<&'a str>>,
}

fn lines(text: &Option<String>) -> Vec<&str> {
    text.iter().flat_map(|text| text.lines()).collect()
}

impl<'a> Places<'a> {
    pub fn new(evidence: &'a Evidence<'a>) -> Self {
        Places { evidence, ir: lines(&evidence.remarks.text), sources: evidence.sources.iter().map(lines).collect() }
    }

    pub fn line(&self, position: Position) -> Place {
        let quote = |lines: &[&str], line: u32| {
            let text = lines.get(line as usize - 1)?.trim();
            Some(text.char_indices().nth(QUOTED).map_or(text.into(), |(end, _)| format!("{}...", &text[..end])))
        };
        let remarks = self.evidence.remarks;
        match remarks.place(position) {
            planish::unstable::Place { source: Some((file, line)), .. } => {
                let text = self.sources.get(file).and_then(|lines| quote(lines, line));
                Place { file: Some(remarks.files[file].1.clone()), line: Some(line), ir_line: None, text }
            }
            planish::unstable::Place { ir_line, .. } => {
                Place { ir_line, text: ir_line.and_then(|line| quote(&self.ir, line)), ..Place::default() }
            }
        }
    }
}

impl Place {
    pub fn is_known(&self) -> bool {
        self.line.or(self.ir_line).is_some()
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&match (self.file.as_ref().zip(self.line), self.ir_line) {
            (Some((file, line)), _) => format!("{file}:{line}"),
            (None, Some(line)) => format!("IR line {line}"),
            (None, None) => "no line".into(),
        })
    }
}
