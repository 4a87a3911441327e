//! The text of an instruction while it is matched against one row and size.

use planish_asm_syntax::Lexer;

use crate::{Field, Fixup, Inst, Parsed};

/// Takes an expression from the text, and gives its value if that is a number.
pub type ReadNumber<'a> = &'a dyn Fn(&mut Lexer) -> Option<i64>;

#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a, 'r> {
    rest: &'a str,
    read_number: ReadNumber<'r>,
    /// With the fields read so far.
    pub inst: Inst,
    target: Option<(Fixup, &'a str)>,
    in_mnemonic: bool,
    /// The mnemonic asks for an unscaled offset.
    pub is_unscaled: bool,
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

impl<'a, 'r> Cursor<'a, 'r> {
    pub fn new(text: &'a str, inst: Inst, read_number: ReadNumber<'r>) -> Self {
        Cursor { rest: text, read_number, inst, target: None, in_mnemonic: true, is_unscaled: false }
    }

    pub fn finish(self) -> Option<Parsed<'a>> {
        self.rest.trim().is_empty().then_some(Parsed { inst: self.inst, target: self.target })
    }

    /// Sets bits among the operands'.
    pub fn set(&mut self, bits: u32) -> Option<()> {
        self.inst.operands |= bits;
        Some(())
    }

    /// Sets a field, or fails if its value did not fit.
    pub fn set_field(&mut self, field: Option<impl Field>) -> Option<()> {
        self.set(field?.bits())
    }

    /// Runs `parse`, and goes back if it fails.
    pub fn attempt<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let before = *self;
        parse(self).or_else(|| {
            *self = before;
            None
        })
    }

    fn skip_space(&mut self) {
        if !self.in_mnemonic {
            self.rest = self.rest.trim_start();
        }
    }

    /// Takes this text, in either case, if it comes next.
    pub fn eat(&mut self, text: &str) -> bool {
        self.skip_space();
        let found = self.rest.split_at_checked(text.len()).filter(|(start, _)| start.eq_ignore_ascii_case(text));
        found.inspect(|&(_, rest)| self.rest = rest).is_some()
    }

    pub fn expect(&mut self, text: &str) -> Option<()> {
        self.eat(text).then_some(())
    }

    /// Matches the literal text of a row. Spaces are free after the mnemonic, and `#` may be left out.
    pub fn literal(&mut self, text: &str) -> Option<()> {
        for (at, c) in text.char_indices() {
            match c {
                ' ' if self.in_mnemonic && self.rest.starts_with(|c| is_word(c) || c == '.') => return None,
                ' ' => self.in_mnemonic = false,
                '#' => _ = self.eat("#"),
                _ => self.expect(&text[at..at + 1])?,
            }
        }
        Some(())
    }

    /// The next run of letters, digits and underscores.
    pub fn word(&mut self) -> &'a str {
        self.skip_space();
        let word;
        (word, self.rest) = self.rest.split_at(self.rest.find(|c| !is_word(c)).unwrap_or(self.rest.len()));
        word
    }

    /// Which of these the next word is.
    pub fn one_of(&mut self, names: &[&str]) -> Option<u32> {
        self.attempt(|cursor| {
            let word = cursor.word();
            names.iter().position(|name| !name.is_empty() && name.eq_ignore_ascii_case(word)).map(|index| index as u32)
        })
    }

    /// The number of a register that is written as this prefix and digits.
    pub fn numbered(&mut self, prefix: &str) -> Option<u32> {
        self.attempt(|cursor| {
            let (start, digits) = cursor.word().split_at_checked(prefix.len())?;
            digits.parse().ok().filter(|&number| number < 32 && start.eq_ignore_ascii_case(prefix))
        })
    }

    /// A constant expression, with or without `#`.
    pub fn integer(&mut self) -> Option<i64> {
        self.attempt(|cursor| {
            cursor.eat("#");
            let mut text = Lexer::new(cursor.rest);
            (cursor.read_number)(&mut text).inspect(|_| cursor.rest = text.rest())
        })
    }

    /// A constant below the limit, and not negative.
    pub fn below(&mut self, limit: u32) -> Option<u32> {
        u32::try_from(self.integer()?).ok().filter(|&value| value < limit)
    }

    pub fn float(&mut self) -> Option<f64> {
        self.eat("#");
        std::mem::take(&mut self.rest).trim().parse().ok()
    }

    /// Takes an address, up to the end of the operand, as the first of these kinds whose operator it has.
    pub fn address(&mut self, kinds: &[Fixup]) -> Option<Fixup> {
        self.attempt(|cursor| {
            cursor.eat("#");
            let kind = kinds.iter().copied().find(|kind| cursor.eat(kind.operator()))?;
            let end = cursor.rest.find([',', ']']).unwrap_or(cursor.rest.len());
            let (text, rest) = cursor.rest.split_at(end);
            (cursor.target, cursor.rest) = (Some((kind, text.trim())), rest);
            text.trim().starts_with(|c| is_word(c) || ".\"$(".contains(c)).then_some(kind)
        })
    }
}
