//! The lexical side of assembly: statements, operands, names and strings.

use super::Fault;

/// The length of the string in quotes that starts the text, or all of it if that is not closed.
fn string_length(text: &str) -> usize {
    let mut is_escaped = true;
    let closes = |c| {
        !std::mem::replace(&mut is_escaped, false) && {
            is_escaped = c == '\\';
            c == '"'
        }
    };
    text.find(closes).map_or(text.len(), |end| end + 1)
}

/// The statements of a text, without comments.
pub fn statements(mut text: &str) -> Vec<String> {
    let (mut all, mut current) = (Vec::new(), String::new());
    while let Some(first) = text.chars().next() {
        let length = match first {
            '/' if text.starts_with("/*") => {
                current.push(' ');
                text[2..].find("*/").map_or(text.len(), |end| end + 4)
            }
            '/' | '#' if text.starts_with("//") || first == '#' && current.trim().is_empty() => {
                text.find('\n').unwrap_or(text.len())
            }
            '\n' | ';' => {
                all.push(std::mem::take(&mut current));
                1
            }
            _ => {
                let length = if first == '"' { string_length(text) } else { first.len_utf8() };
                current.push_str(&text[..length]);
                length
            }
        };
        text = &text[length..];
    }
    all.push(current);
    all.retain(|statement| !statement.trim().is_empty());
    all
}

/// Splits at the commas that are outside strings.
pub fn operands(mut text: &str) -> Vec<&str> {
    let (mut all, mut at) = (Vec::new(), 0);
    while let Some(found) = text[at..].find([',', '"']).map(|found| at + found) {
        if text[found..].starts_with('"') {
            at = found + string_length(&text[found..]);
        } else {
            all.push(text[..found].trim());
            (text, at) = (&text[found + 1..], 0);
        }
    }
    all.extend(Some(text.trim()).filter(|last| !last.is_empty() || !all.is_empty()));
    all
}

pub fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '.' | '$')
}

/// Splits off the word or the string in quotes that starts the text.
pub fn word(text: &str) -> (&str, &str) {
    let is_other = |c: char| !is_in_word(c);
    text.split_at(if text.starts_with('"') { string_length(text) } else { text.find(is_other).unwrap_or(text.len()) })
}

/// A name, which may be in quotes.
pub fn name(text: &str) -> Result<String, Fault> {
    match text.starts_with('"') {
        true => String::from_utf8(string(text)?).map_err(|_| "a name must be UTF-8".into()),
        false if text.is_empty() || text.contains(char::is_whitespace) => Err("expected a name".into()),
        false => Ok(text.into()),
    }
}

/// The bytes of a string in quotes.
pub fn string(text: &str) -> Result<Vec<u8>, Fault> {
    let inner =
        text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).filter(|_| string_length(text) == text.len());
    let (mut rest, mut bytes) = (inner.ok_or("expected a string")?.bytes().peekable(), Vec::new());
    while let Some(byte) = rest.next() {
        if byte != b'\\' {
            bytes.push(byte);
            continue;
        }
        let (radix, most) = if rest.next_if_eq(&b'x').is_some() { (16, usize::MAX) } else { (8, 3) };
        let digits = std::iter::from_fn(|| {
            char::from(rest.next_if(|&digit| char::from(digit).is_digit(radix))?).to_digit(radix)
        });
        let number = digits.take(most).reduce(|high, digit| high.wrapping_mul(radix).wrapping_add(digit));
        bytes.push(match number {
            Some(256..) if radix == 8 => return Err("an octal escape does not fit 8 bits".into()),
            // As in other assemblers, only the last two of any number of hexadecimal digits count.
            Some(number) => number as u8,
            None => match rest.next() {
                Some(b'n') => b'\n',
                Some(b't') => b'\t',
                Some(b'r') => b'\r',
                Some(b'b') => 8,
                Some(b'f') => 12,
                Some(same @ (b'"' | b'\\')) => same,
                _ => return Err("a string has an unknown escape".into()),
            },
        });
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_hide_separators_and_comments() {
        let text = "# one\r\n.ascii \"a;\\\"//\", \"b\" // two; three\nnop /* ;\n */ ; mov x0, #1";
        let all = statements(text);
        assert_eq!(
            all.iter().map(|line| line.trim()).collect::<Vec<_>>(),
            [".ascii \"a;\\\"//\", \"b\"", "nop", "mov x0, #1"]
        );
        assert_eq!(operands(" \"a,b\" ,, 3"), ["\"a,b\"", "", "3"]);
        assert_eq!(string(r#""\x41\1012\n\\""#).unwrap(), b"AA2\n\\");
    }
}
