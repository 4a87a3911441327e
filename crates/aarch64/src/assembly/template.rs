//! An inline assembly statement between selection and allocation, and its text once the registers are known.

use std::fmt::Write;

use planish_machine::{Bank, Operand};

use crate::mir::GPR;

/// What `$N` stands for.
#[derive(Clone)]
pub enum Slot {
    /// An index into the instruction's definitions or uses.
    Def(usize),
    Use(usize),
    /// What such a use points to.
    Memory(usize),
    /// A general register that is never allocated.
    Reserved(u8),
    Zero,
    Number(i64),
    Symbol(String),
}

pub struct Statement {
    pub template: String,
    pub slots: Vec<Slot>,
    /// No other statement of the module has it.
    pub id: String,
}

impl Statement {
    pub fn text(&self, defs: &[Operand], uses: &[Operand]) -> Result<String, String> {
        planish_asm::fill_template(&self.template, &self.id, |number, modifier, text| {
            self.slots.get(number)?.write(modifier, defs, uses, text)
        })
    }
}

impl Slot {
    fn write(&self, modifier: &str, defs: &[Operand], uses: &[Operand], text: &mut String) -> Option<()> {
        let register = |operand: &Operand| (operand.bank(), operand.unit as u8);
        let (bank, number): (Bank, u8) = match (self, modifier) {
            (&Slot::Def(index), _) => register(&defs[index]),
            (&Slot::Use(index), _) => register(&uses[index]),
            (&Slot::Reserved(number), _) => (GPR, number),
            (&Slot::Memory(index), "" | "a") => return write!(text, "[x{}]", uses[index].unit).ok(),
            (Slot::Zero | Slot::Number(0), "w" | "x") => return write!(text, "{modifier}zr").ok(),
            (Slot::Zero, "") => return write!(text, "xzr").ok(),
            (Slot::Number(number), "" | "a" | "c" | "w" | "x") => return write!(text, "{number}").ok(),
            (Slot::Number(number), "n") => return write!(text, "{}", number.wrapping_neg()).ok(),
            (Slot::Symbol(name), "" | "a" | "c" | "l" | "w" | "x") => return write!(text, "{name}").ok(),
            _ => return None,
        };
        match (modifier, bank == GPR) {
            ("", true) => write!(text, "x{number}"),
            ("", false) => write!(text, "v{number}"),
            ("a", true) => write!(text, "[x{number}]"),
            ("w" | "x", true) | ("b" | "h" | "s" | "d" | "q", false) => write!(text, "{modifier}{number}"),
            _ => return None,
        }
        .ok()
    }
}
