//! Expressions, over numbers or over whatever an assembler computes with.

use super::Cursor;
use crate::{Inst, Opcode, Size};

/// How deep the parentheses and signs of an expression may nest.
const MAX_NESTING: u32 = 64;

/// The binary operators, tightest first, with the precedence that assemblers give them.
#[rustfmt::skip]
const OPERATORS: [(&str, u8); 18] = [
    ("<<", 6), (">>", 6), ("*", 6), ("/", 6), ("%", 6), ("||", 1), ("&&", 2), ("|", 5), ("&", 5), ("^", 5), ("+", 4), ("-", 4),
    ("==", 3), ("!=", 3), ("<=", 3), (">=", 3), ("<", 3), (">", 3),
];

/// The values of an expression.
pub trait Algebra {
    type Value;

    fn number(&self, number: i64) -> Self::Value;

    /// What `@` and this index stand for.
    fn symbol(&self, index: usize) -> Option<Self::Value>;

    /// `None` if the operator has no result for these.
    fn apply(&self, operator: &str, left: Self::Value, right: Self::Value) -> Option<Self::Value>;
}

/// Constants alone.
pub struct Numbers;

impl Algebra for Numbers {
    type Value = i64;

    fn number(&self, number: i64) -> i64 {
        number
    }

    fn symbol(&self, _: usize) -> Option<i64> {
        None
    }

    fn apply(&self, operator: &str, left: i64, right: i64) -> Option<i64> {
        Some(match operator {
            "<<" => left.checked_shl(right.try_into().ok()?)?,
            ">>" => (left as u64).checked_shr(right.try_into().ok()?)? as i64,
            "*" => left.wrapping_mul(right),
            "/" => left.checked_div(right)?,
            "%" => left.checked_rem(right)?,
            "|" => left | right,
            "&" => left & right,
            "^" => left ^ right,
            "+" => left.wrapping_add(right),
            "-" => left.wrapping_sub(right),
            "||" => i64::from(left != 0 || right != 0),
            "&&" => i64::from(left != 0 && right != 0),
            // A comparison that holds gives -1.
            "==" => -i64::from(left == right),
            "!=" => -i64::from(left != right),
            "<=" => -i64::from(left <= right),
            ">=" => -i64::from(left >= right),
            "<" => -i64::from(left < right),
            _ => -i64::from(left > right),
        })
    }
}

pub fn evaluate<A: Algebra>(text: &str, algebra: &A) -> Option<A::Value> {
    let mut cursor = Cursor::new(text.trim(), Inst::new(Opcode::NOP, Size::X, &[]));
    cursor.start_operands();
    cursor.eat("#");
    cursor.expression(algebra).filter(|_| cursor.finish().is_some())
}

impl Cursor<'_> {
    pub(super) fn expression<A: Algebra>(&mut self, algebra: &A) -> Option<A::Value> {
        self.binary(algebra, 1, 0)
    }

    fn binary<A: Algebra>(&mut self, algebra: &A, precedence: u8, depth: u32) -> Option<A::Value> {
        let mut left = self.term(algebra, depth)?;
        while let Some(&(name, level)) = OPERATORS.iter().find(|(name, _)| self.peek().starts_with(name))
            && level >= precedence
        {
            self.eat(name);
            left = algebra.apply(name, left, self.binary(algebra, level + 1, depth)?)?;
        }
        Some(left)
    }

    fn term<A: Algebra>(&mut self, algebra: &A, depth: u32) -> Option<A::Value> {
        match ["-", "~", "+", "(", "@"].into_iter().find(|sign| self.eat(sign)) {
            Some(_) if depth == MAX_NESTING => None,
            Some("-") => algebra.apply("-", algebra.number(0), self.term(algebra, depth + 1)?),
            Some("~") => algebra.apply("^", algebra.number(-1), self.term(algebra, depth + 1)?),
            Some("+") => self.term(algebra, depth + 1),
            Some("@") => algebra.symbol(self.word().parse().ok()?),
            Some(_) => self.binary(algebra, 1, depth + 1).filter(|_| self.eat(")")),
            None => {
                let word = self.word();
                let (digits, radix) = match word.as_bytes() {
                    [b'0', b'x' | b'X', ..] => (&word[2..], 16),
                    [b'0', b'b' | b'B', ..] => (&word[2..], 2),
                    [b'0', ..] => (word, 8),
                    _ => (word, 10),
                };
                u64::from_str_radix(digits, radix).ok().map(|value| algebra.number(value as i64))
            }
        }
    }
}
