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
        let (mut filled, mut rest) = (String::with_capacity(self.text.len() + 16), &self.text[..]);
        while let Some((before, after)) = rest.split_once('$') {
            filled += before;
            let digits = after.find(|c: char| !c.is_ascii_digit()).unwrap_or(after.len());
            let escape;
            (escape, rest) = match after.chars().next() {
                Some('{') => after[1..].split_once('}').ok_or("'${' is not closed")?,
                // Of `$(one$|other$)`, the first is this assembler's dialect.
                Some('|') => (")", after.split_once("$)").ok_or("'$(' is not closed")?.1),
                Some('$' | '(' | ')') => after.split_at(1),
                _ => after.split_at(digits),
            };
            match escape {
                "$" => filled.push('$'),
                "(" | ")" => {}
                ":comment" => filled.push(';'),
                ":private" => filled += ".L",
                // Labels belong to their statement, so any number is unique enough.
                ":uid" => filled.push('0'),
                _ => self.write_operand(escape, &mut filled, &registers)?,
            }
        }
        Ok(filled + rest)
    }

    fn write_operand(
        &self,
        escape: &str,
        out: &mut String,
        registers: impl Fn(Argument) -> String,
    ) -> Result<(), String> {
        let (number, modifier) = escape.split_once(':').unwrap_or((escape, ""));
        let argument = number.parse().ok().and_then(|number: usize| self.arguments.get(number));
        match (*argument.ok_or_else(|| format!("'${escape}' is not one of the operands"))?, modifier) {
            (Argument::Constant(value), "" | "r" | "c") => _ = write!(out, "{value}"),
            (Argument::Constant(value), "n") => _ = write!(out, "{}", value.wrapping_neg()),
            (Argument::Named(name), "" | "r") => *out += name,
            (argument, "" | "r") => *out += &registers(argument),
            _ => return Err(format!("operand {number} takes no modifier '{modifier}'")),
        }
        Ok(())
    }
}
