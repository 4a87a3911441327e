//! Tokens, read straight from the bytes. A cursor always stands at the start of one.

use std::borrow::Cow;
use std::fmt;

use memchr::{memchr, memchr2, memchr2_iter, memchr3, memmem};
use planish_ir::{Error, Keyword, Position, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Name,
    /// White space, or what may start a comment.
    Blank,
    Other,
}

static CLASSES: [Class; 256] = {
    let mut classes = [Class::Other; 256];
    let mut byte = 0;
    while byte < 128u8 {
        classes[byte as usize] = match byte {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'-' | b'$' | b'.' | b'_' => Class::Name,
            b' ' | b'\t' | b'\n' | b'\r' | b';' | b'/' => Class::Blank,
            _ => Class::Other,
        };
        byte += 1;
    }
    classes
};

#[inline]
pub fn is_name_byte(byte: u8) -> bool {
    CLASSES[usize::from(byte)] == Class::Name
}

#[inline]
fn is_blank(byte: u8) -> bool {
    CLASSES[usize::from(byte)] == Class::Blank
}

/// What follows `%`, `@` or `$`. Text is as it is spelled, without its quotes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Name<'a> {
    Number(u32),
    Text(&'a [u8]),
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Name::Number(number) => number.fmt(f),
            Name::Text(text) => String::from_utf8_lossy(text).fmt(f),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    source: &'a [u8],
    /// Narrow, so that a bounds check need not allow for overflow.
    at: u32,
}

impl<'a> Cursor<'a> {
    pub fn new(source: &'a [u8]) -> Self {
        const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
        let mut cursor = Cursor { source, at: 0 };
        cursor.advance(if source.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 });
        cursor
    }

    /// A cursor at a position that this source gave.
    pub fn at(self, position: Position) -> Self {
        Cursor { at: position.0, ..self }
    }

    #[inline]
    pub fn position(&self) -> Position {
        Position(self.at)
    }

    pub fn is_at_end(&self) -> bool {
        self.at as usize == self.source.len()
    }

    /// 0 at the end.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.ahead(0)
    }

    #[inline]
    pub fn ahead(&self, distance: usize) -> u8 {
        self.source.get(self.at as usize + distance).copied().unwrap_or(0)
    }

    /// The bytes from `distance` ahead, for one bounds check. `None` near the end, where slower code takes over.
    #[inline]
    pub fn window<const SIZE: usize>(&self, distance: usize) -> Option<&'a [u8; SIZE]> {
        let start = self.at as usize + distance;
        self.source.get(start..start + SIZE)?.first_chunk()
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        &self.source[self.at as usize..]
    }

    /// Steps over a token of this length, to the start of the next.
    #[inline(always)]
    pub fn advance(&mut self, length: usize) {
        if !self.try_advance(length) {
            self.at += length as u32;
            self.skip_any_blank();
        }
    }

    /// The same, if the token is followed by nothing, a space or the usual start of a line, and then by another.
    #[inline(always)]
    pub fn try_advance(&mut self, length: usize) -> bool {
        let gap = match self.window::<4>(length) {
            Some(&[b' ', next, ..]) if !is_blank(next) => 1,
            Some(&[next, ..]) if !is_blank(next) => 0,
            Some(&[b'\n', b' ', b' ', next]) if !is_blank(next) => 3,
            _ => return false,
        };
        self.at += length as u32 + gap;
        true
    }

    #[inline(never)]
    fn skip_any_blank(&mut self) {
        let mut rest = self.rest();
        loop {
            rest = match rest {
                [b' ', ..] if let Some(&bytes) = rest.first_chunk() => {
                    &rest
                        [(u128::from_le_bytes(bytes) ^ u128::from_le_bytes([b' '; 16])).trailing_zeros() as usize / 8..]
                }
                [b'\n', b' ', b' ', after @ ..] | [b' ' | b'\t' | b'\n' | b'\r', after @ ..] => after,
                [b';', ..] => &rest[memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())..],
                [b'/', b'*', comment @ ..] if let Some(after) = after_block_comment(comment) => after,
                _ => break,
            };
        }
        self.at = (self.source.len() - rest.len()) as u32;
    }

    /// The length of the run of name bytes that starts `distance` ahead.
    #[inline(always)]
    fn name_length(&self, distance: usize) -> usize {
        // Most words are short and in lower case, and are measured with no loop.
        if let Some(bytes) = self.window::<8>(distance) {
            let length = leading_in_range(u64::from_le_bytes(*bytes), b'a', b'z');
            if !is_name_byte(self.ahead(distance + length)) {
                return length;
            }
            return length + self.long_name_length(distance + length);
        }
        self.long_name_length(distance)
    }

    #[inline(never)]
    fn long_name_length(&self, distance: usize) -> usize {
        let rest = self.rest().get(distance..).unwrap_or_default();
        rest.iter().position(|&byte| !is_name_byte(byte)).unwrap_or(rest.len())
    }

    #[cold]
    pub fn error<T>(&self, message: impl Into<String>) -> Result<T> {
        Err(Error::new(self.position(), message))
    }

    #[cold]
    pub fn unsupported<T>(&self, what: impl fmt::Display) -> Result<T> {
        Err(Error::unsupported(self.position(), what))
    }

    #[inline]
    pub fn expected<T>(&self, what: impl fmt::Display) -> Result<T> {
        Err(self.mismatch(&what))
    }

    #[cold]
    fn mismatch(&self, wanted: &dyn fmt::Display) -> Error {
        const LONGEST_QUOTE: usize = 40;
        let message = match self.rest() {
            [] => format!("expected {wanted}, but the file ends"),
            [first, ..] => {
                let continues = is_name_byte(*first) || b"%@!#".contains(first);
                let length = 1 + if continues { self.name_length(1).min(LONGEST_QUOTE) } else { 0 };
                format!("expected {wanted}, found '{}'", self.rest()[..length].escape_ascii())
            }
        };
        Error::new(self.position(), message)
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.advance(1);
        }
        found
    }

    #[inline]
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { self.expected(Quoted(char::from(byte))) }
    }

    /// The run of name bytes that starts here, if any.
    #[inline]
    pub fn peek_word(&self) -> &'a [u8] {
        &self.rest()[..self.name_length(0)]
    }

    #[inline]
    pub fn word(&mut self) -> &'a [u8] {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    #[inline]
    pub fn is_at_word(&self, word: &str) -> bool {
        self.source.get(self.at as usize..self.at as usize + word.len()) == Some(word.as_bytes())
            && !is_name_byte(self.ahead(word.len()))
    }

    /// Steps over exactly this text, which ends with a space, if a token follows at once.
    #[inline(always)]
    pub fn eat_spelled(&mut self, words: &str) -> bool {
        let start = self.at as usize;
        let found = matches!(self.source.get(start..start + words.len() + 1), Some([text @ .., next]) if text == words.as_bytes() && !is_blank(*next));
        self.at += if found { words.len() as u32 } else { 0 };
        found
    }

    #[inline]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let found = self.is_at_word(word);
        if found {
            self.advance(word.len());
        }
        found
    }

    #[inline]
    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { self.expected(Quoted(word)) }
    }

    #[inline]
    pub fn eat_keyword<T: Keyword>(&mut self) -> Option<T> {
        let word = self.peek_word();
        T::from_keyword(word).inspect(|_| self.advance(word.len()))
    }

    #[inline]
    pub fn keyword<T: Keyword>(&mut self, what: &str) -> Result<T> {
        self.eat_keyword().map_or_else(|| self.expected(what), Ok)
    }

    /// The decimal digits that stand `distance` bytes ahead, and the distance to their end; `None` unless there are
    /// from 1 to 19, which always fit.
    #[inline(always)]
    pub fn peek_digits(&self, distance: usize) -> Option<(u64, usize)> {
        match self.window(distance).and_then(short_number) {
            Some((number, count)) => Some((number, distance + count)),
            None if self.ahead(distance).is_ascii_digit() => self.many_digits(distance),
            None => None,
        }
    }

    #[inline(never)]
    fn many_digits(&self, distance: usize) -> Option<(u64, usize)> {
        let count =
            (0..20).position(|index| !self.ahead(distance + index).is_ascii_digit()).filter(|&count| count > 0)?;
        let number = (0..count).fold(0, |number, index| 10 * number + u64::from(self.ahead(distance + index) - b'0'));
        Some((number, distance + count))
    }

    #[inline]
    pub fn number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        self.number_after(0)
    }

    /// The number in a token such as `#3` or `i32`, after this many bytes.
    #[inline(always)]
    pub fn number_after<T: TryFrom<u64>>(&mut self, prefix: usize) -> Result<T> {
        match self.peek_digits(prefix).and_then(|(number, end)| Some((T::try_from(number).ok()?, end))) {
            Some((number, end)) => {
                self.advance(end);
                Ok(number)
            }
            None => Err(self.no_number(prefix)),
        }
    }

    #[cold]
    fn no_number(&self, prefix: usize) -> Error {
        match self.ahead(prefix) {
            b'0'..=b'9' => Error::new(self.position(), "this number is too large"),
            _ => self.mismatch(&"a number"),
        }
    }

    /// The name after the sigil that stands here.
    #[inline(always)]
    pub fn name(&mut self) -> Result<Name<'a>> {
        if self.ahead(1).is_ascii_digit() { self.number_after(1).map(Name::Number) } else { self.text_name() }
    }

    fn text_name(&mut self) -> Result<Name<'a>> {
        match self.name_length(1) {
            0 if self.ahead(1) == b'"' => self.string_after(1).map(Name::Text),
            0 => self.expected("a name"),
            length => {
                let text = &self.rest()[1..=length];
                self.advance(1 + length);
                Ok(Name::Text(text))
            }
        }
    }

    #[inline(always)]
    pub fn name_after(&mut self, sigil: u8) -> Result<Name<'a>> {
        if self.peek() == sigil {
            self.name()
        } else {
            self.expected(format_args!("a name after '{}'", char::from(sigil)))
        }
    }

    /// The text between the quotes of a token such as `c"text"`, with its escapes.
    pub fn string_after(&mut self, prefix: usize) -> Result<&'a [u8]> {
        let Some([b'"', after @ ..]) = self.rest().get(prefix..) else { return self.expected("a string") };
        let Some(length) = memchr(b'"', after) else { return self.error("this string is never closed") };
        self.advance(prefix + length + 2);
        Ok(&after[..length])
    }

    pub fn bytes(&mut self) -> Result<Cow<'a, [u8]>> {
        self.string_after(0).map(unescape)
    }

    pub fn string(&mut self) -> Result<Box<str>> {
        Ok(String::from_utf8_lossy(&self.bytes()?).into())
    }

    /// Steps over one token, or over all that stands between a pair of brackets.
    pub fn skip(&mut self) -> Result<()> {
        match self.peek() {
            b'(' => self.skip_group(b'(', b')'),
            b'[' => self.skip_group(b'[', b']'),
            b'{' => self.skip_group(b'{', b'}'),
            b'"' => self.string_after(0).map(drop),
            _ if self.is_at_end() => self.expected("more"),
            _ => {
                self.advance(self.peek_word().len().max(1));
                Ok(())
            }
        }
    }

    /// Steps over `(...)`, if that stands here.
    #[inline]
    pub fn skip_parentheses(&mut self) -> Result<()> {
        if self.peek() == b'(' { self.skip() } else { Ok(()) }
    }

    fn skip_group(&mut self, open: u8, close: u8) -> Result<()> {
        let start = *self;
        let unclosed = || start.error(format!("this '{}' is never closed", char::from(open)));
        let (mut depth, mut stop) = (1usize, self.at);
        self.at += 1;
        while depth > 0 {
            if stop < self.at {
                let Some(distance) = memchr3(close, b'"', b';', self.rest()) else { return unclosed() };
                stop = self.at + distance as u32;
            }
            let chunk = &self.source[self.at as usize..stop as usize];
            let comment = memchr2_iter(open, b'/', chunk).find(|&index| {
                depth += usize::from(chunk[index] == open);
                chunk[index..].starts_with(b"/*")
            });
            self.at += comment.unwrap_or(chunk.len()) as u32;
            let before = self.at;
            match self.peek() {
                b'"' => self.skip()?,
                b';' | b'/' => self.skip_any_blank(),
                _ => {
                    self.advance(1);
                    depth -= 1;
                }
            }
            if self.at == before {
                return self.error("this comment is never closed");
            }
        }
        Ok(())
    }
}

struct Quoted<T>(T);

impl<T: fmt::Display> fmt::Display for Quoted<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "'{}'", self.0)
    }
}

const EACH_BYTE: u64 = u64::from_le_bytes([1; 8]);

/// How many of the eight bytes, from the lowest, lie in a range of ASCII.
#[inline(always)]
fn leading_in_range(bytes: u64, first: u8, last: u8) -> usize {
    // A borrow or a carry can only spoil the bytes after one that is outside.
    let below = bytes.wrapping_sub(EACH_BYTE * u64::from(first));
    let above = bytes.wrapping_add(EACH_BYTE * u64::from(0x7f - last));
    ((below | above | bytes) & (EACH_BYTE << 7)).trailing_zeros() as usize / 8
}

/// The number of at most seven digits that the bytes start with, and how many it has.
#[inline(always)]
pub fn short_number(&bytes: &[u8; 8]) -> Option<(u64, usize)> {
    let (bytes, count) = (u64::from_le_bytes(bytes), leading_in_range(u64::from_le_bytes(bytes), b'0', b'9'));
    (1..8).contains(&count).then(|| (eight_digits(bytes << (64 - 8 * count)), count))
}

/// The number that eight digits spell, the first in the lowest byte: pairs are joined, then fours, then all.
#[inline(always)]
fn eight_digits(bytes: u64) -> u64 {
    let pairs = (bytes & (EACH_BYTE * 0xf)).wrapping_mul(10 << 8 | 1) >> 8;
    let fours = (pairs & 0x00ff_00ff_00ff_00ff).wrapping_mul(100 << 16 | 1) >> 16;
    (fours & 0x0000_ffff_0000_ffff).wrapping_mul(10_000 << 32 | 1) >> 32
}

#[cold]
fn after_block_comment(comment: &[u8]) -> Option<&[u8]> {
    Some(&comment[memmem::find(comment, b"*/")? + 2..])
}

/// Replaces `\\` and `\XX`. Any other backslash stands for itself.
pub fn unescape(mut text: &[u8]) -> Cow<'_, [u8]> {
    if !text.contains(&b'\\') {
        return Cow::Borrowed(text);
    }
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    let mut bytes = Vec::with_capacity(text.len());
    loop {
        let (byte, rest) = match text {
            [b'\\', b'\\', rest @ ..] => (b'\\', rest),
            [b'\\', high, low, rest @ ..] if let (Some(high), Some(low)) = (digit(high), digit(low)) => {
                ((high << 4 | low) as u8, rest)
            }
            [byte, rest @ ..] => (*byte, rest),
            [] => return Cow::Owned(bytes),
        };
        bytes.push(byte);
        text = rest;
    }
}
