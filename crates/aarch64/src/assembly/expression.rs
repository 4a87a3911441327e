//! Expressions with symbols in them. An address that is not known yet stays a term of a sum, and is never a number.

use planish_aarch64_isa::{Algebra, Numbers, evaluate};

use super::{Base, Fault};

/// The most unknown addresses in one sum.
const MAX_TERMS: usize = 16;

pub const NO_RELOCATION: &str = "no relocation gives this expression";

#[derive(Default)]
pub struct Expression {
    /// It has `@` and an index into `symbols` in place of each name.
    pub text: String,
    pub symbols: Vec<usize>,
}

/// A number, plus one unknown address and less another.
#[derive(Clone, Copy, Default)]
pub struct Sum {
    pub number: i64,
    pub plus: Option<Base>,
    pub minus: Option<Base>,
}

/// A number, plus multiples of unknown addresses.
struct Linear {
    number: i64,
    /// No base is repeated, and no factor is zero.
    terms: Vec<(Base, i64)>,
}

/// The value of each of an expression's symbols.
struct Known(Vec<Sum>);

impl Linear {
    fn plus_multiple(mut self, other: Linear, factor: i64) -> Option<Linear> {
        self.number = self.number.wrapping_add(other.number.wrapping_mul(factor));
        for (base, count) in other.terms {
            let index = self.terms.iter().position(|term| term.0 == base);
            let before = index.map_or(0, |index| self.terms.swap_remove(index).1);
            self.terms.extend(Some((base, before.wrapping_add(count.wrapping_mul(factor)))).filter(|term| term.1 != 0));
        }
        (self.terms.len() <= MAX_TERMS).then_some(self)
    }
}

impl Algebra for Known {
    type Value = Linear;

    fn number(&self, number: i64) -> Linear {
        Linear { number, terms: Vec::new() }
    }

    fn symbol(&self, index: usize) -> Option<Linear> {
        let Sum { number, plus, minus } = *self.0.get(index)?;
        Some(Linear {
            number,
            terms: plus.map(|base| (base, 1)).into_iter().chain(minus.map(|base| (base, -1))).collect(),
        })
    }

    fn apply(&self, operator: &str, left: Linear, right: Linear) -> Option<Linear> {
        match (operator, left.terms.is_empty(), right.terms.is_empty()) {
            (_, true, true) => Numbers.apply(operator, left.number, right.number).map(|number| self.number(number)),
            ("+", ..) => left.plus_multiple(right, 1),
            ("-", ..) => left.plus_multiple(right, -1),
            ("*", true, _) => self.number(0).plus_multiple(right, left.number),
            ("*", _, true) => self.number(0).plus_multiple(left, right.number),
            // Labels of one section are in the order of their offsets.
            ("==" | "!=" | "<" | "<=" | ">" | ">=", ..) => {
                let difference = left.plus_multiple(right, -1).filter(|difference| difference.terms.is_empty())?;
                self.apply(operator, difference, self.number(0))
            }
            _ => None,
        }
    }
}

impl Expression {
    pub fn evaluate(&self, value_of: impl Fn(usize) -> Sum) -> Result<Sum, Fault> {
        let known = Known(self.symbols.iter().copied().map(value_of).collect());
        let has_address = known.0.iter().any(|sum| sum.constant().is_err());
        let Linear { number, terms } = evaluate(&self.text, &known).ok_or(match has_address {
            true => "this is no expression, or it computes with an address that is not known",
            false => "this is no expression",
        })?;
        let [plus, minus] = [1, -1].map(|factor| terms.iter().find(|term| term.1 == factor).map(|term| term.0));
        let fits = terms.len() == plus.iter().chain(&minus).count();
        if fits { Ok(Sum { number, plus, minus }) } else { Err(NO_RELOCATION.into()) }
    }
}

impl Sum {
    pub fn of_number(number: i64) -> Sum {
        Sum { number, plus: None, minus: None }
    }

    pub fn of_address(base: Base, offset: i64) -> Sum {
        Sum { number: offset, plus: Some(base), minus: None }
    }

    pub fn constant(self) -> Result<i64, Fault> {
        match self.plus.or(self.minus) {
            None => Ok(self.number),
            Some(_) => Err("expected a number that is known at this point".into()),
        }
    }
}
