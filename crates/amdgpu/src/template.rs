//! The text of a statement of inline assembly, with places for its operands.
//!
//! Selection turns a statement into one [`Op::Assembly`](crate::mir::Op::Assembly). After allocation `$0` and its kin
//! are filled in and the text is assembled, so waits and hazards are found in it as in any other code.

use std::fmt::Write;

/// What stands for one operand.
#[derive(Clone, Copy, Debug)]
pub enum Argument {
    /// The registers of the instruction's nth definition, or use.
    Definition(usize),
    Use(usize),
    Constant(i64),
    Named(&'static str),
}

#[derive(Clone, Debug)]
pub struct Template {
    pub text: String,
    pub arguments: Vec<Argument>,
}

impl Template {
    /// `registers` spells an argument that is a definition or a use.
    pub fn fill(&self, registers: impl Fn(Argument) -> String) -> Result<String, String> {
        // Labels belong to their statement, so any id is unique enough.
        planish_asm::fill_template(&self.text, "0", |number, modifier, out| {
            match (*self.arguments.get(number)?, modifier) {
                (Argument::Constant(value), "" | "r" | "c") => write!(out, "{value}").ok(),
                (Argument::Constant(value), "n") => write!(out, "{}", value.wrapping_neg()).ok(),
                (Argument::Named(name), "" | "r") => out.write_str(name).ok(),
                (argument, "" | "r") => out.write_str(&registers(argument)).ok(),
                _ => None,
            }
        })
    }
}
