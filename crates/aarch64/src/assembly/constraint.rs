//! The constraints of an inline assembly statement.

use planish_aarch64_isa::{Imm12, Imm16, Logical, Size};
use planish_machine::Bank;

use crate::mir::{FPR, FRAME_POINTER, GPR, LINK};

/// The labels of an `asm goto` are numbered ones in the statement itself, from this on.
pub const FIRST_LABEL: usize = 1_000_001;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Output,
    Input,
    /// Of an `asm goto`.
    Label,
    Clobber,
}

#[derive(Clone, Copy)]
pub struct Constraint<'a> {
    pub text: &'a str,
    pub role: Role,
    /// An output that is written before the last input is read.
    pub is_early: bool,
    /// Its argument is the operand's address.
    pub is_indirect: bool,
    /// Letters, of which any may be chosen; or a name in braces; or the number of an output.
    codes: &'a str,
}

pub fn parse(list: &str) -> impl Iterator<Item = Constraint<'_>> {
    list.split(',').filter(|text| !text.is_empty()).map(|text| {
        let codes = text.trim_start_matches(['=', '~', '&', '*', '%']);
        let has = |mark| text[..text.len() - codes.len()].contains(mark);
        let role = match text.as_bytes()[0] {
            b'=' => Role::Output,
            b'~' => Role::Clobber,
            b'!' => Role::Label,
            _ => Role::Input,
        };
        Constraint { text, role, is_early: has('&'), is_indirect: has('*'), codes }
    })
}

impl<'a> Constraint<'a> {
    fn name(&self) -> Option<&'a str> {
        self.codes.strip_prefix('{')?.strip_suffix('}')
    }

    /// Whether it has any of these letters. A longer code starts with `@` or `^`, and has none.
    pub fn allows(&self, letters: &str) -> bool {
        !self.codes.contains(['{', '@', '^']) && self.codes.contains(|code| letters.contains(code))
    }

    pub fn register(&self) -> Option<(Bank, u8)> {
        let name = self.name()?.to_ascii_lowercase();
        let (letter, number) = name.split_at_checked(1)?;
        match (letter, number.parse()) {
            _ if name == "fp" => Some((GPR, FRAME_POINTER)),
            _ if name == "lr" => Some((GPR, LINK)),
            ("x" | "w" | "r", Ok(number @ ..31)) => Some((GPR, number)),
            ("v" | "b" | "h" | "s" | "d" | "q" | "z", Ok(number @ ..32)) => Some((FPR, number)),
            _ => None,
        }
    }

    /// The condition that an output takes from the flags.
    pub fn condition(&self) -> Option<&'a str> {
        self.name()?.strip_prefix("@cc")
    }

    /// The output whose place an input shares.
    pub fn tie(&self) -> Option<usize> {
        self.codes.split('|').next()?.parse().ok()
    }

    /// Whether a constant may be written as it is.
    pub fn takes(&self, number: i64) -> bool {
        let bits = number as u64;
        let word = (i64::from(i32::MIN)..=u32::MAX.into()).contains(&number).then_some(bits & 0xffff_ffff);
        let moves = |size: Size, bits: u64| {
            Logical::new(size, bits).is_some()
                || [bits, !bits & u64::MAX >> (64 - size.bits())].into_iter().any(|bits| Imm16::new(bits).is_some())
        };
        self.allows("inX")
            || self.allows("I") && Imm12::new(bits).is_some()
            || self.allows("J") && Imm12::new(bits.wrapping_neg()).is_some()
            || self.allows("K") && word.is_some_and(|word| Logical::new(Size::W, word).is_some())
            || self.allows("L") && Logical::new(Size::X, bits).is_some()
            || self.allows("M") && word.is_some_and(|word| moves(Size::W, word))
            || self.allows("N") && moves(Size::X, bits)
            || self.allows("ZY") && number == 0
    }
}
