//! The assembler's expressions. One grammar serves operands, which need numbers, and directives, which may wait for
//! labels that come later.

use crate::lexer::{Constants, Lexer, Result};

const MAX_NESTING: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    Or,
    And,
    Xor,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Both,
    Either,
    /// These two are written as functions.
    Max,
    Min,
}

use Operator::*;

/// Each operator and how tightly it binds, as in the GNU assembler. A longer spelling stands before its start.
#[rustfmt::skip]
const OPERATORS: [(&str, Operator, u8); 19] = [
    ("||", Either, 1), ("&&", Both, 2), ("<<", ShiftLeft, 6), (">>", ShiftRight, 6),
    ("==", Equal, 3), ("!=", Unequal, 3), ("<>", Unequal, 3), ("<=", AtMost, 3), (">=", AtLeast, 3),
    ("<", Less, 3), (">", Greater, 3), ("+", Add, 4), ("-", Subtract, 4), ("|", Or, 5), ("&", And, 5), ("^", Xor, 5),
    ("*", Multiply, 6), ("/", Divide, 6), ("%", Remainder, 6),
];

impl Operator {
    /// Wraps at 64 bits. A comparison that holds gives -1. `None` is a division by zero.
    pub fn apply(self, left: i64, right: i64) -> Option<i64> {
        Some(match self {
            Add => left.wrapping_add(right),
            Subtract => left.wrapping_sub(right),
            Multiply => left.wrapping_mul(right),
            Divide | Remainder if right == 0 => return None,
            Divide => left.wrapping_div(right),
            Remainder => left.wrapping_rem(right),
            ShiftLeft => left.wrapping_shl(right as u32),
            ShiftRight => (left as u64).wrapping_shr(right as u32) as i64,
            Or => left | right,
            And => left & right,
            Xor => left ^ right,
            Equal => -i64::from(left == right),
            Unequal => -i64::from(left != right),
            Less => -i64::from(left < right),
            AtMost => -i64::from(left <= right),
            Greater => -i64::from(left > right),
            AtLeast => -i64::from(left >= right),
            Both => (left != 0 && right != 0).into(),
            Either => (left != 0 || right != 0).into(),
            Max => left.max(right),
            Min => left.min(right),
        })
    }
}

/// What the parts of an expression mean.
pub trait Algebra {
    type Value: Copy;

    fn number(&mut self, number: i64) -> Self::Value;

    /// `None` if the name cannot stand here.
    fn name(&mut self, name: &str) -> Option<Self::Value>;

    /// `None` is a division by zero.
    fn apply(&mut self, operator: Operator, left: Self::Value, right: Self::Value) -> Option<Self::Value>;

    /// `None` if there is no such function, for these arguments.
    fn call(&mut self, _function: &str, _arguments: &[Self::Value]) -> Option<Self::Value> {
        None
    }
}

/// Finds only where an expression ends.
impl Algebra for () {
    type Value = ();

    fn number(&mut self, _: i64) {}

    fn name(&mut self, _: &str) -> Option<()> {
        Some(())
    }

    fn apply(&mut self, _: Operator, (): (), (): ()) -> Option<()> {
        Some(())
    }
}

impl Lexer<'_> {
    pub fn expression<A: Algebra>(&mut self, algebra: &mut A) -> Result<A::Value> {
        self.binary(algebra, 1, 0)
    }

    fn binary<A: Algebra>(&mut self, algebra: &mut A, least_binding: u8, depth: u32) -> Result<A::Value> {
        let mut left = self.primary(algebra, depth)?;
        while self.rest().starts_with(|next| "|&<>=!+-^*/%".contains(next))
            && let Some(&(text, operator, binding)) = OPERATORS.iter().find(|row| self.rest().starts_with(row.0))
            && binding >= least_binding
        {
            let start = *self;
            self.eat(text);
            let right = self.binary(algebra, binding + 1, depth)?;
            left = algebra.apply(operator, left, right).ok_or_else(|| start.error("division by zero"))?;
        }
        Ok(left)
    }

    fn primary<A: Algebra>(&mut self, algebra: &mut A, depth: u32) -> Result<A::Value> {
        let start = *self;
        if let Some(number) = self.literal() {
            let number = u64::try_from(number).map_err(|_| start.error("the number does not fit 64 bits"))?;
            return Ok(algebra.number(number as i64));
        }
        if depth > MAX_NESTING {
            return Err(self.error(format!("the expression is nested more than {MAX_NESTING} deep")));
        }
        if self.eat("(") {
            let value = self.binary(algebra, 1, depth + 1)?;
            return self.expect(")").map(|()| value);
        }
        let not_a_number = || start.error("expected a number");
        let signs: [(_, &[_]); 4] =
            [("+", &[]), ("-", &[(0, Subtract)]), ("~", &[(-1, Xor)]), ("!", &[(0, Equal), (1, And)])];
        if let Some((_, steps)) = signs.into_iter().find(|(sign, _)| self.eat(sign)) {
            let operand = self.primary(algebra, depth + 1)?;
            let step = |right, &(left, operator)| {
                let left = algebra.number(left);
                algebra.apply(operator, left, right)
            };
            return steps.iter().try_fold(operand, step).ok_or_else(not_a_number);
        }
        let name = self.name().ok_or_else(not_a_number)?;
        if !self.eat("(") {
            return algebra.name(name).ok_or_else(not_a_number);
        }
        let mut arguments = vec![self.binary(algebra, 1, depth + 1)?];
        while self.eat(",") {
            arguments.push(self.binary(algebra, 1, depth + 1)?);
        }
        self.expect(")")?;
        algebra.call(name, &arguments).ok_or_else(|| start.error(format!("unknown function '{name}'")))
    }

    /// An expression. Arithmetic wraps at 64 bits.
    pub fn integer(&mut self) -> Result<i64> {
        self.integer_with(self.constants)
    }

    /// The same with other names for numbers.
    pub fn integer_with(&mut self, constants: Option<Constants>) -> Result<i64> {
        self.expression(&mut Integers(constants))
    }

    /// An expression that must lie in a range.
    pub fn integer_in(&mut self, least: i64, most: i64) -> Result<i64> {
        let start = *self;
        let value = self.integer()?;
        if (least..=most).contains(&value) {
            Ok(value)
        } else {
            Err(start.error(format!("expected a number from {least} to {most}")))
        }
    }

    pub fn up_to(&mut self, most: u32) -> Result<u32> {
        Ok(self.integer_in(0, most.into())? as u32)
    }

    /// A number with its signs, or an expression in parentheses.
    pub fn primary_integer(&mut self) -> Result<i64> {
        self.primary(&mut Integers(self.constants), 0)
    }
}

struct Integers<'a>(Option<Constants<'a>>);

impl Algebra for Integers<'_> {
    type Value = i64;

    fn number(&mut self, number: i64) -> i64 {
        number
    }

    fn name(&mut self, name: &str) -> Option<i64> {
        self.0?(name)
    }

    fn apply(&mut self, operator: Operator, left: i64, right: i64) -> Option<i64> {
        operator.apply(left, right)
    }
}
