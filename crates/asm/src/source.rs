//! Splits a text into statements, and says where each is.

use std::borrow::Cow;

use planish_asm_syntax::{ParseError, quoted_length};

/// A bound on the memory that each letter of the text takes, as statements, symbols, fixups and code.
pub const BYTES_FOR_LETTER: usize = 32;

/// Where the targets' assemblers differ in reading the same text.
pub struct Syntax {
    /// Otherwise `;` parts statements. `//`, `/*`, and `#` at the start of a statement, always start a comment.
    pub semicolon_is_comment: bool,
    pub strings_span_lines: bool,
}

/// Both count from 1, the column in bytes. Line 0 is no place in the text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    pub line: u32,
    pub column: u32,
}

/// Why a text was not assembled, or a warning.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}:{}: {message}", at.line, at.column)]
pub struct Error {
    pub at: Location,
    pub message: String,
    /// The statement as it is written, for a reader who has no file to look in.
    pub statement: String,
}

impl Error {
    pub fn new(at: Location, message: impl ToString) -> Self {
        Error { at, message: message.to_string(), statement: String::new() }
    }

    /// The message, with its statement.
    pub fn quoting(&self) -> String {
        if self.statement.is_empty() {
            self.message.clone()
        } else {
            format!("{}, in '{}'", self.message, self.statement)
        }
    }
}

/// An error in a statement as a whole.
pub fn fault(message: impl Into<String>) -> ParseError {
    ParseError { column: 1, message: message.into() }
}

/// A statement of the text, or of a macro's expansion. It has no comment, and is not blank.
pub struct Statement<'a> {
    pub at: Location,
    pub text: Cow<'a, str>,
}

pub fn statements<'a>(text: &'a str, syntax: &Syntax) -> Result<Vec<Statement<'a>>, Error> {
    planish_headroom::require(text.len() * BYTES_FOR_LETTER);
    let mut all = Vec::new();
    split(text.trim_start_matches('\u{feff}'), syntax, |statement| all.push(statement)).map(|()| all)
}

pub fn split<'a>(text: &'a str, syntax: &Syntax, mut found: impl FnMut(Statement<'a>)) -> Result<(), Error> {
    let (mut line, mut line_start, mut counted) = (1, 0, 0);
    let mut locate = |offset: usize| {
        for (newline, _) in text[counted..offset].match_indices('\n') {
            (line, line_start) = (line + 1, counted + newline + 1);
        }
        counted = offset;
        Location { line, column: (offset - line_start + 1) as u32 }
    };
    let end_of_line = |from: usize| text[from..].find('\n').map_or(text.len(), |length| from + length);
    // The statement so far is `before`, which ends with the blanks that stand for a comment, and `text[copied..at]`.
    let (mut start, mut before, mut copied, mut at, mut is_blank) = (0, String::new(), 0, 0, true);
    while at <= text.len() {
        let next = match &text.as_bytes()[at..] {
            [b'/', b'*', ..] => {
                let length = text[at + 2..].find("*/");
                let length = length.ok_or_else(|| Error::new(locate(at), "this comment never ends"))? + 4;
                if is_blank {
                    start = at + length;
                } else {
                    before.extend([&text[copied..at], &" ".repeat(length)]);
                }
                (at, copied) = (at + length, at + length);
                continue;
            }
            [b'/', b'/', ..] => end_of_line(at) + 1,
            [b'#', ..] if is_blank => end_of_line(at) + 1,
            [b';', ..] if syntax.semicolon_is_comment => end_of_line(at) + 1,
            [] | [b'\n' | b';', ..] => at + 1,
            rest @ [b'"' | b'\'', ..] => {
                let quoted = quoted_length(rest).map(|length| &text[at..at + length]);
                at = match quoted.filter(|quoted| syntax.strings_span_lines || !quoted.contains('\n')) {
                    Some(quoted) => at + quoted.len(),
                    None if rest[0] == b'\'' => at + 1,
                    // No later quote closes it, and so none closes a later one.
                    None if quoted.is_none() => text.len(),
                    None => end_of_line(at),
                };
                is_blank = false;
                continue;
            }
            [byte, ..] => {
                (at, is_blank) = (at + 1, is_blank && byte.is_ascii_whitespace());
                continue;
            }
        };
        if !is_blank {
            let last = text[copied..at].trim_end_matches('\r');
            let text = if before.is_empty() { last.into() } else { (std::mem::take(&mut before) + last).into() };
            found(Statement { at: locate(start), text });
        }
        (start, copied, at, is_blank) = (next, next, next, true);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_hide_separators_and_comments() {
        let text = "# one\r\n.ascii \"a;\\\"//\", \"b\" // two; three\nnop /* ;\n */ ;mov x0, #';'";
        let all = statements(text, &Syntax { semicolon_is_comment: false, strings_span_lines: true }).unwrap();
        assert_eq!(
            all.iter().map(|it| (it.at.line, it.at.column, it.text.trim())).collect::<Vec<_>>(),
            [(2, 1, ".ascii \"a;\\\"//\", \"b\""), (3, 1, "nop"), (4, 6, "mov x0, #';'")]
        );
    }
}
