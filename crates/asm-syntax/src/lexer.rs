//! A cursor over one line of assembly: words, punctuation and numbers.

/// What is wrong with a line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("column {column}: {message}")]
pub struct ParseError {
    /// In bytes, from 1.
    pub column: usize,
    pub message: String,
}

impl ParseError {
    pub fn in_column(self, column: usize) -> Self {
        ParseError { column, ..self }
    }
}

pub type Result<T> = std::result::Result<T, ParseError>;

/// Gives the number that a name stands for, if it stands for one.
pub type Constants<'a> = &'a dyn Fn(&str) -> Option<i64>;

#[derive(Clone, Copy)]
pub struct Lexer<'a> {
    /// What is left, which never starts with a blank.
    rest: &'a str,
    line_length: usize,
    pub constants: Option<Constants<'a>>,
}

/// The length of the string or the character at the start of `text`, with both its quotes.
pub fn quoted_length(text: &[u8]) -> Option<usize> {
    match text {
        [b'\'', b'\\', ..=0x7f, b'\'', ..] => Some(4),
        [b'\'', b' '..=b'~', b'\'', ..] => Some(3),
        [b'"', ..] => {
            let mut at = 1;
            while *text.get(at)? != b'"' {
                at += 1 + usize::from(text[at] == b'\\');
            }
            Some(at + 1)
        }
        _ => None,
    }
}

/// The first offset outside quotes at which `starts` holds for the rest of the text, or else its length.
#[inline]
pub fn find_unquoted(text: &str, mut starts: impl FnMut(&[u8]) -> bool) -> usize {
    let (bytes, mut at) = (text.as_bytes(), 0);
    while at < bytes.len() && !starts(&bytes[at..]) {
        at += match bytes[at] {
            b'"' => quoted_length(&bytes[at..]).unwrap_or(bytes.len() - at),
            b'\'' => quoted_length(&bytes[at..]).unwrap_or(1),
            _ => 1,
        };
    }
    at
}

impl<'a> Lexer<'a> {
    /// Over text that has no comment.
    pub fn new(text: &'a str) -> Self {
        Self { rest: text.trim_start(), line_length: text.len(), constants: None }
    }

    pub fn column(&self) -> usize {
        self.line_length - self.rest.len() + 1
    }

    pub fn rest(&self) -> &'a str {
        self.rest
    }

    pub fn error(&self, message: impl Into<String>) -> ParseError {
        ParseError { column: self.column(), message: message.into() }
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        taken
    }

    pub fn eat(&mut self, punctuation: &str) -> bool {
        self.rest.starts_with(punctuation) && !self.take(punctuation.len()).is_empty()
    }

    pub fn expect(&mut self, punctuation: &str) -> Result<()> {
        if self.eat(punctuation) { Ok(()) } else { Err(self.error(format!("expected '{punctuation}'"))) }
    }

    /// Letters, digits, `_`, `.` and `$`; empty if something else is next.
    pub fn word(&mut self) -> &'a str {
        let is_part = |c: char| c.is_alphanumeric() || matches!(c, '_' | '.' | '$');
        self.take(self.rest.find(|c| !is_part(c)).unwrap_or(self.rest.len()))
    }

    pub fn peek_word(&self) -> &'a str {
        { *self }.word()
    }

    /// Takes `name(`.
    pub fn eat_call(&mut self, name: &str) -> bool {
        let mut after = *self;
        let found = after.word() == name && after.eat("(");
        if found {
            *self = after;
        }
        found
    }

    /// Takes the next word if `known` has a value for it.
    pub fn keyword<T>(&mut self, known: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let value = known(self.peek_word())?;
        self.word();
        Some(value)
    }

    /// Takes text between double quotes. Its escapes stay as they are.
    pub fn quoted(&mut self) -> Option<&'a str> {
        let length = self.rest.starts_with('"').then(|| quoted_length(self.rest.as_bytes()))??;
        Some(&self.take(length)[1..length - 1])
    }

    /// Takes the name of a symbol: quoted, a word, or a local label such as `1f`.
    pub fn name(&mut self) -> Option<&'a str> {
        let is_local = |word: &str| word.strip_suffix(['f', 'b']).is_some_and(|digits| digits.parse::<u32>().is_ok());
        let is_name = |word: &&str| word.starts_with(|first: char| !first.is_ascii_digit()) || is_local(word);
        self.quoted().or_else(|| self.keyword(|word| Some(word).filter(is_name)))
    }

    /// Whether a name comes next that stands for a number.
    pub fn is_at_constant(&self) -> bool {
        self.constants.is_some_and(|constants| { *self }.name().and_then(constants).is_some())
    }

    /// Takes a number that has a point or an exponent, with its sign.
    pub fn float(&mut self) -> Option<f64> {
        let bytes = self.rest.as_bytes();
        let is_sign = |at: usize| b"+-".contains(&bytes[at]) && (at == 0 || bytes[at - 1] | 0x20 == b'e');
        let length = (0..bytes.len()).take_while(|&at| b"0123456789.eE".contains(&bytes[at]) || is_sign(at)).count();
        let value = self.rest[..length].parse().ok().filter(|_| self.rest[..length].contains(['.', 'e', 'E']))?;
        self.take(length);
        Some(value)
    }

    pub fn expect_end(&self) -> Result<()> {
        if self.rest.is_empty() { Ok(()) } else { Err(self.error("expected the end of the line")) }
    }

    pub fn expect_name(&mut self) -> Result<&'a str> {
        self.name().ok_or_else(|| self.error("expected a name"))
    }

    /// Takes all that is left.
    pub fn take_rest(&mut self) -> &'a str {
        self.take(self.rest.len()).trim_end()
    }

    /// Reads items with commas between them, or none.
    pub fn each(&mut self, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let mut has_more = !self.rest.is_empty();
        while has_more {
            item(self)?;
            has_more = self.eat(",");
        }
        Ok(())
    }

    /// Takes a number in any base, or a character in single quotes.
    pub fn literal(&mut self) -> Option<u128> {
        if self.rest.starts_with('\'') {
            return Some(u128::from(match *self.take(quoted_length(self.rest.as_bytes())?).as_bytes() {
                [_, _, letter, _] => escaped(letter).unwrap_or(letter),
                ref plain => plain[1],
            }));
        }
        self.keyword(|word| {
            // C's suffixes mean nothing here.
            let word = word.trim_end_matches(['U', 'L', 'u', 'l']);
            match word.as_bytes() {
                [b'0', b'x' | b'X', ..] => u128::from_str_radix(&word[2..], 16).ok(),
                [b'0', b'b' | b'B', ..] => u128::from_str_radix(&word[2..], 2).ok(),
                [b'0', ..] => u128::from_str_radix(word, 8).ok(),
                _ => word.parse().ok(),
            }
        })
    }

    /// A string in quotes, with C's escapes.
    pub fn string(&mut self) -> Result<Vec<u8>> {
        let start = *self;
        let mut rest = self.quoted().ok_or_else(|| start.error("expected a string in quotes"))?;
        let mut bytes = Vec::with_capacity(rest.len());
        while let Some((plain, escape)) = rest.split_once('\\') {
            let digits = |text: &str, radix, most| {
                let digits = text.chars().map_while(|digit| digit.to_digit(radix)).take(most);
                digits.fold((0_u8, 0), |(byte, count), digit| {
                    (byte.wrapping_mul(radix as u8).wrapping_add(digit as u8), count + 1)
                })
            };
            let (byte, length) = match escape.as_bytes()[0] {
                b'4'..=b'7' if digits(escape, 8, 3).1 == 3 => {
                    return Err(start.error("an octal escape does not fit 8 bits"));
                }
                b'0'..=b'7' => digits(escape, 8, 3),
                b'x' | b'X' => {
                    let (byte, count) = digits(&escape[1..], 16, usize::MAX);
                    (byte, count + 1)
                }
                letter => (escaped(letter).ok_or_else(|| start.error("the string has an unknown escape"))?, 1),
            };
            bytes.extend(plain.bytes().chain([byte]));
            rest = &escape[length..];
        }
        bytes.extend(rest.bytes());
        Ok(bytes)
    }
}

/// What a backslash makes of a letter.
fn escaped(letter: u8) -> Option<u8> {
    b"bfnrt\"\\".iter().position(|&known| known == letter).map(|nth| b"\x08\x0c\n\r\t\"\\"[nth])
}
