//! Every arithmetic operation, at many types, compiled and simulated against Rust's own arithmetic.
//!
//! A group of cases is one kernel. It runs on awkward operands in several shapes, each on one of the setups.
//! Each seed has other operands, and eleven seeds take each shape through all the setups.

mod floats;
mod integers;
mod kernel;
mod types;

use libtest_mimic::Trial;
use planish_testing::{repeat, seeds};

use crate::setup::SETUPS;
use kernel::{Setting, Shape};
use types::Ty;

pub fn trials() -> Vec<Trial> {
    let trial = |(index, group): (usize, Group)| {
        Trial::test(format!("operations_{}", group.name), move || {
            let cases = (group.cases)();
            for seed in seeds(1) {
                for (step, &shape) in (seed as usize + 3 * index..).zip(group.shapes) {
                    let setup = SETUPS[step % SETUPS.len()];
                    let setting = Setting { setup, shape, flushes_floats: group.flushes_floats };
                    let outcome = kernel::check(setting, &cases, step as u64);
                    outcome.map_err(|error| format!("{setting:?}, {}: {error}", repeat(seed)))?;
                }
            }
            Ok(())
        })
    };
    integers::groups().into_iter().chain(floats::groups()).enumerate().map(trial).collect()
}

struct Group {
    name: String,
    shapes: &'static [Shape],
    flushes_floats: bool,
    cases: Box<dyn Fn() -> Vec<Case> + Send>,
}

impl Group {
    fn new(name: impl Into<String>, shapes: &'static [Shape], cases: impl Fn() -> Vec<Case> + Send + 'static) -> Group {
        Group { name: name.into(), shapes, flushes_floats: false, cases: Box::new(cases) }
    }
}

/// Where the bits of an operand come from.
#[derive(Clone, Copy)]
enum Operand {
    Any(Ty),
    Fixed(Ty, u128),
    /// An integer of the second type, extended with its sign or not.
    Extended(Ty, Ty, bool),
}

struct Case {
    /// Instructions that define `%r`. `%a`, `%b` and `%c` are the operands; `$A` is the type of the first, `$R` that
    /// of the result, and `$C` that of a condition.
    text: String,
    operands: Vec<Operand>,
    result: Ty,
    expected: Box<Reference>,
    /// In units in the last place.
    tolerance: u128,
}

/// Gives `None` where the result is poison or the behaviour undefined.
type Reference = dyn Fn(&[u128]) -> Option<u128>;

impl Case {
    fn new(
        text: impl Into<String>,
        operands: &[Operand],
        result: Ty,
        expected: impl Fn(&[u128]) -> Option<u128> + 'static,
    ) -> Case {
        Case { text: text.into(), operands: operands.into(), result, expected: Box::new(expected), tolerance: 0 }
    }

    /// A call of an intrinsic with all the operands, of one type, and then `more`.
    fn call(
        name: &str,
        operands: &[Operand],
        more: &str,
        result: Ty,
        expected: impl Fn(&[u128]) -> Option<u128> + 'static,
    ) -> Case {
        let arguments = ["$A %a", "$A %b", "$A %c"][..operands.len()].join(", ");
        Case::new(format!("%r = call $R @llvm.{name}({arguments}{more})"), operands, result, expected)
    }

    fn cast(name: &str, from: Ty, to: Ty, expected: impl Fn(u128) -> Option<u128> + 'static) -> Case {
        Case::new(format!("%r = {name} $A %a to $R"), &[Operand::Any(from)], to, move |x| expected(x[0]))
    }

    fn within(self, tolerance: u128) -> Case {
        Case { tolerance, ..self }
    }
}
