//! The constraints of inline assembly, by the AMDGPU codes of LLVM's language reference.

use planish_amdgpu_isa::{self as isa, OperandType, Registers};
use planish_ir::InlineAsm;
use planish_machine::Bank;

use crate::mir::{AGPR, SGPR, VGPR};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Input,
    Output,
    /// An output that is written before all inputs are read.
    EarlyOutput,
    Clobber,
}

/// Where an operand is, if it is not a constant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Any(Bank),
    /// From this unit on. A name that gives no count takes that of the operand's type.
    Fixed {
        bank: Bank,
        first: u16,
        count: Option<u16>,
    },
    /// The registers of the output with this number.
    Tied(usize),
    M0,
    Scc,
    /// From this half of EXEC on.
    Exec(usize),
    Memory,
}

#[derive(Clone, Copy)]
pub struct Constraint<'a> {
    pub text: &'a str,
    pub direction: Direction,
    /// The first of its alternatives that is not a constant.
    pub place: Option<Place>,
    codes: &'a str,
}

impl<'a> Constraint<'a> {
    pub fn all(asm: &'a InlineAsm) -> impl Iterator<Item = Constraint<'a>> {
        asm.constraints.split(',').filter(|text| !text.is_empty()).map(Constraint::new)
    }

    fn new(text: &'a str) -> Self {
        let prefixes = [("=&", Direction::EarlyOutput), ("=", Direction::Output), ("~", Direction::Clobber)];
        let prefixed =
            prefixes.into_iter().find_map(|(prefix, direction)| Some((text.strip_prefix(prefix)?, direction)));
        let (codes, direction) = prefixed.unwrap_or((text, Direction::Input));
        // An operand in memory, marked with a star, has no place here.
        let codes = if codes.starts_with('*') { "" } else { codes };
        Constraint { text, direction, place: alternatives(codes).find_map(place), codes }
    }

    pub fn is_output(&self) -> bool {
        matches!(self.direction, Direction::Output | Direction::EarlyOutput)
    }

    /// Whether it takes this constant, which is sign-extended from `width` bits.
    pub fn takes(&self, value: i64, width: u32) -> bool {
        let is_inline = |bits: i64, ty| isa::Operand::inline_constant(bits as u64, ty).is_some();
        let is_small = (-16..=64).contains(&value);
        alternatives(self.codes).any(|code| match (code, width) {
            ("i" | "n" | "X" | "DB", _) => true,
            ("I", _) => is_small,
            ("J", _) => i16::try_from(value).is_ok(),
            ("A", ..=16) => is_inline(value, OperandType::F16),
            ("A", ..=32) => is_inline(value, OperandType::F32),
            ("A", _) => is_inline(value, OperandType::F64),
            ("B", _) => i32::try_from(value).is_ok(),
            ("C", _) => is_small || width <= 32 || u32::try_from(value).is_ok(),
            ("DA", _) => is_inline(value, OperandType::F32) && is_inline(value >> 32, OperandType::F32),
            _ => false,
        })
    }
}

/// A code is a name in braces, a number, a caret and two letters, or one letter.
fn alternatives(mut codes: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let length = match codes.chars().next()? {
            '{' => codes.find('}')? + 1,
            '^' => 3,
            '0'..='9' => codes.find(|c: char| !c.is_ascii_digit()).unwrap_or(codes.len()),
            letter => letter.len_utf8(),
        };
        let (code, rest) = codes.split_at_checked(length)?;
        codes = rest;
        Some(code.trim_start_matches('^'))
    })
}

fn place(code: &str) -> Option<Place> {
    Some(match code {
        "v" | "VA" | "X" => Place::Any(VGPR),
        "s" | "r" => Place::Any(SGPR),
        "a" => Place::Any(AGPR),
        _ if let Ok(output) = code.parse() => Place::Tied(output),
        _ => named(&code.strip_prefix('{')?.strip_suffix('}')?.to_ascii_lowercase())?,
    })
}

fn named(name: &str) -> Option<Place> {
    let vcc = |half, count| Place::Fixed { bank: SGPR, first: Registers::VCC + half, count };
    Some(match name {
        "memory" => Place::Memory,
        "m0" => Place::M0,
        "scc" | "cc" => Place::Scc,
        "exec" | "exec_lo" => Place::Exec(0),
        "exec_hi" => Place::Exec(1),
        "vcc" => vcc(0, None),
        "vcc_lo" => vcc(0, Some(1)),
        "vcc_hi" => vcc(1, Some(1)),
        _ => {
            let files = [("v", VGPR), ("s", SGPR), ("a", AGPR)];
            let (numbers, bank) =
                files.into_iter().find_map(|(letter, bank)| Some((name.strip_prefix(letter)?, bank)))?;
            let number = |text: &str| text.parse::<u8>().ok().map(u16::from);
            let numbers = numbers.strip_prefix('[').and_then(|range| range.strip_suffix(']')).unwrap_or(numbers);
            let (first, count) = match numbers.split_once(':') {
                Some((first, last)) => (number(first)?, Some(number(last)?.checked_sub(number(first)?)? + 1)),
                None => (number(numbers)?, None),
            };
            let exists = bank != SGPR || first + count.unwrap_or(1) <= Registers::VCC;
            exists.then_some(Place::Fixed { bank, first, count })?
        }
    })
}
