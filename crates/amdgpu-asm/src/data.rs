//! The directives that put bytes in a section.

use planish_amdgpu_isa::{Inst, Lexer, Opcode};

use crate::fixups::{Fixup, fitting, narrow};
use crate::sections::MAX_BYTES;
use crate::values::Value;
use crate::{Assembler, Result, fault};

pub const ANY: std::ops::RangeInclusive<i64> = i64::MIN..=i64::MAX;
pub const SIZES: std::ops::RangeInclusive<i64> = 0..=MAX_BYTES as i64;
pub const MAX_ALIGN_BITS: i64 = 28;

/// Reads items with commas between them, or none.
pub fn each(text: &mut Lexer, mut item: impl FnMut(&mut Lexer) -> Result<()>) -> Result<()> {
    let mut has_more = !text.rest().is_empty();
    while has_more {
        item(text)?;
        has_more = text.eat(",");
    }
    Ok(())
}

/// A string in quotes, with C's escapes.
pub fn string(text: &mut Lexer) -> Result<Vec<u8>> {
    let start = *text;
    let mut rest = text.quoted().ok_or_else(|| start.error("expected a string in quotes"))?;
    let mut bytes = Vec::with_capacity(rest.len());
    while let Some((plain, escape)) = rest.split_once('\\') {
        let digits = |text: &str, radix, most| {
            let digits = text.chars().map_while(|digit| digit.to_digit(radix)).take(most);
            digits.fold((0_u8, 0), |(byte, count), digit| {
                (byte.wrapping_mul(radix as u8).wrapping_add(digit as u8), count + 1)
            })
        };
        let (byte, length) = match escape.as_bytes()[0] {
            b'4'..=b'7' if digits(escape, 8, 3).1 == 3 => {
                return Err(start.error("an octal escape does not fit 8 bits"));
            }
            b'0'..=b'7' => digits(escape, 8, 3),
            b'x' | b'X' => {
                let (byte, count) = digits(&escape[1..], 16, usize::MAX);
                (byte, count + 1)
            }
            letter => match b"bfnrt\"\\".iter().position(|&known| known == letter) {
                Some(nth) => (b"\x08\x0c\n\r\t\"\\"[nth], 1),
                None => return Err(start.error("the string has an unknown escape")),
            },
        };
        bytes.extend(plain.bytes().chain([byte]));
        rest = &escape[length..];
    }
    bytes.extend(rest.bytes());
    Ok(bytes)
}

pub fn leb128(mut number: i64, is_signed: bool, bytes: &mut Vec<u8>) {
    loop {
        let low = number as u8 & 0x7f;
        number = if is_signed { number >> 7 } else { (number as u64 >> 7) as i64 };
        if number == -i64::from(is_signed && low >= 0x40) {
            return bytes.push(low);
        }
        bytes.push(low | 0x80);
    }
}

impl Assembler {
    /// `None` if the directive is of another kind.
    pub fn data_directive(&mut self, name: &str, text: &mut Lexer) -> Option<Result<()>> {
        Some(match name {
            ".byte" => self.integers(text, 1),
            ".short" | ".hword" | ".2byte" => self.integers(text, 2),
            ".long" | ".int" | ".4byte" => self.integers(text, 4),
            ".quad" | ".8byte" => self.integers(text, 8),
            ".float" | ".single" => each(text, |text| self.sections.append(&(float(text)? as f32).to_le_bytes())),
            ".double" => each(text, |text| self.sections.append(&float(text)?.to_le_bytes())),
            ".ascii" => each(text, |text| self.sections.append(&string(text)?)),
            ".asciz" | ".string" => each(text, |text| self.sections.append(&[string(text)?, vec![0]].concat())),
            ".uleb128" | ".sleb128" => each(text, |text| {
                let mut bytes = Vec::new();
                leb128(self.number(text, ANY)?, name == ".sleb128", &mut bytes);
                self.sections.append(&bytes)
            }),
            ".zero" | ".space" | ".skip" => self.space(text),
            ".fill" => self.fill(text),
            ".p2align" | ".p2alignw" | ".p2alignl" => {
                self.number(text, 0..=MAX_ALIGN_BITS).and_then(|bits| self.align(1 << bits, name, text))
            }
            ".align" | ".balign" | ".balignw" | ".balignl" => {
                self.alignment(text).and_then(|bytes| self.align(bytes, name, text))
            }
            _ => return None,
        })
    }

    fn integers(&mut self, text: &mut Lexer, size: usize) -> Result<()> {
        each(text, |text| self.value(text).and_then(|value| self.integer(value, size)))
    }

    pub fn integer(&mut self, value: Value, size: usize) -> Result<()> {
        if let Value::Number(number) = value {
            return self.sections.append(&narrow(number, size)?.collect::<Vec<_>>());
        }
        self.fixups.push(Fixup::new(self.sections.here(), size, None, value, self.line));
        self.sections.room_for(size as u64).map(|bytes| bytes.resize(bytes.len() + size, 0))
    }

    /// A number after a comma, if there is one.
    pub fn optional(&mut self, text: &mut Lexer, range: std::ops::RangeInclusive<i64>) -> Result<Option<i64>> {
        (text.eat(",") && !text.rest().starts_with(',')).then(|| self.number(text, range)).transpose()
    }

    fn space(&mut self, text: &mut Lexer) -> Result<()> {
        let (count, byte) = (self.number(text, SIZES)?, self.optional(text, fitting(1))?);
        self.sections.fill(count as u64, &[byte.unwrap_or(0) as u8])
    }

    fn fill(&mut self, text: &mut Lexer) -> Result<()> {
        let (count, size) = (self.number(text, SIZES)?, self.optional(text, 0..=8)?.unwrap_or(1));
        // The pattern has 32 bits, whatever its size.
        let range = if size > 4 { 0..=u32::MAX.into() } else { fitting(size.max(1) as usize) };
        let pattern = self.optional(text, range)?.unwrap_or(0).to_le_bytes();
        self.sections.fill((count * size) as u64, &pattern[..size as usize])
    }

    fn alignment(&mut self, text: &mut Lexer) -> Result<u64> {
        let bytes = self.number(text, 0..=1 << MAX_ALIGN_BITS)?.max(1) as u64;
        if bytes.is_power_of_two() { Ok(bytes) } else { Err(fault("an alignment is a power of two")) }
    }

    /// The directive's last letter gives the size of its filler.
    fn align(&mut self, align: u64, directive: &str, text: &mut Lexer) -> Result<()> {
        let size = [('l', 4), ('w', 2)].into_iter().find(|row| directive.ends_with(row.0)).map_or(1, |row| row.1);
        let (filler, most) = (self.optional(text, fitting(size))?, self.optional(text, SIZES)?);
        let gap = self.gap_to(align);
        match filler {
            _ if most.is_some_and(|most| gap > most as u64) => Ok(()),
            None if self.sections.current().is_code() => {
                let mut no_op = Vec::new();
                Inst::new(Opcode::S_NOP, &[]).encode(self.gpu, &mut no_op);
                self.sections.fill(gap % 4, &[0]).and_then(|()| self.sections.fill(gap - gap % 4, &no_op))
            }
            _ => self.sections.fill(gap, &filler.unwrap_or(0).to_le_bytes()[..size]),
        }
    }

    /// Aligns the section, and gives the distance to its next aligned offset.
    pub fn gap_to(&mut self, align: u64) -> u64 {
        let section = self.sections.current();
        section.align = section.align.max(align);
        u64::from(section.size()).wrapping_neg() % align
    }

    pub fn pad_to(&mut self, align: u64) -> Result<()> {
        let gap = self.gap_to(align);
        self.sections.fill(gap, &[0])
    }
}

fn float(text: &mut Lexer) -> Result<f64> {
    text.float().map_or_else(|| text.integer().map(|integer| integer as f64), Ok)
}
