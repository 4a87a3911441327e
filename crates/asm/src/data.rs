//! The directives that put bytes in a section.

use std::io::Read;
use std::ops::RangeInclusive;

use planish_asm_syntax::{Lexer, Result};
use planish_object::{write_sleb, write_uleb};

use crate::assembler::{ANY, Assembler, Fixup, MAX_BYTES, Target, Use};
use crate::fixups::{fitting, narrow};
use crate::include;
use crate::sections::{End, Padding, distance};
use crate::source::fault;
use crate::symbols::Value;

const SIZES: RangeInclusive<i64> = 0..=MAX_BYTES as i64;
const MAX_ALIGN_BITS: i64 = 28;
const MAX_STATEMENT_ALIGN_BITS: i64 = 16;

impl<T: Target> Assembler<'_, T> {
    /// Whether there is such a directive.
    pub(crate) fn data_directive(&mut self, name: &str, text: &mut Lexer) -> Result<bool> {
        match name {
            ".byte" => self.integers(text, 1),
            ".short" | ".hword" | ".2byte" => self.integers(text, 2),
            ".long" | ".int" | ".4byte" => self.integers(text, 4),
            ".quad" | ".8byte" => self.integers(text, 8),
            ".octa" => text.each(|text| {
                let number = text.literal().ok_or_else(|| text.error("expected a plain number of up to 128 bits"))?;
                self.sections.append(&number.to_le_bytes())
            }),
            ".float" | ".single" => text.each(|text| self.sections.append(&(float(text)? as f32).to_le_bytes())),
            ".double" => text.each(|text| self.sections.append(&float(text)?.to_le_bytes())),
            ".ascii" => text.each(|text| self.sections.append(&text.string()?)),
            ".asciz" | ".string" => text.each(|text| self.sections.append(&[text.string()?, vec![0]].concat())),
            ".uleb128" | ".sleb128" => text.each(|text| {
                let (number, mut bytes) = (self.number(text, ANY)?, Vec::new());
                if name == ".sleb128" {
                    write_sleb(&mut bytes, number)
                } else {
                    write_uleb(&mut bytes, number as u64)
                }
                self.sections.append(&bytes)
            }),
            ".zero" | ".space" | ".skip" => {
                let (count, byte) = (self.number(text, SIZES)?, self.optional(text, fitting(1))?);
                self.sections.fill(count as u64, &[byte.unwrap_or(0) as u8])
            }
            ".fill" => self.fill(text),
            ".org" => {
                let (value, byte) = (self.value(text)?, self.optional(text, fitting(1))?);
                self.advance_to(value, byte.unwrap_or(0))
            }
            ".incbin" => self.include_binary(text),
            ".p2align" | ".balign" => self.align(text, name.starts_with(".p2"), 1),
            ".p2alignw" | ".balignw" => self.align(text, name.starts_with(".p2"), 2),
            ".p2alignl" | ".balignl" => self.align(text, name.starts_with(".p2"), 4),
            _ => return Ok(false),
        }
        .map(|()| true)
    }

    pub fn integers(&mut self, text: &mut Lexer, size: usize) -> Result<()> {
        text.each(|text| self.address(text).and_then(|value| self.integer(value, size)))
    }

    pub fn integer(&mut self, value: Value, size: usize) -> Result<()> {
        if let Some(number) = value.constant() {
            return self.sections.append(&narrow(number, size)?[..size]);
        }
        self.fixups.push(Fixup { place: self.sections.here(), used: Use::Data(size), value, at: self.at });
        self.sections.room_for(size as u64).map(|bytes| bytes.resize(bytes.len() + size, 0))
    }

    fn fill(&mut self, text: &mut Lexer) -> Result<()> {
        let (count, size) = (self.number(text, SIZES)?, self.optional(text, 0..=8)?.unwrap_or(1));
        // The pattern has 32 bits, whatever its size.
        let range = if size > 4 { 0..=u32::MAX.into() } else { fitting(size.max(1) as usize) };
        let pattern = self.optional(text, range)?.unwrap_or(0).to_le_bytes();
        self.sections.fill((count * size) as u64, &pattern[..size as usize])
    }

    /// `.incbin "file", skip, count`.
    fn include_binary(&mut self, text: &mut Lexer) -> Result<()> {
        let (start, name) = (*text, text.string()?);
        let (skip, count) = (self.optional(text, 0..=i64::MAX)?, self.optional(text, 0..=i64::MAX)?);
        let directories = self.prelude.include_directories.as_deref().ok_or_else(|| {
            fault("'.incbin' reads a file, which the caller has not allowed: give an include directory, such as -I.")
        })?;
        let name = String::from_utf8_lossy(&name);
        let failed = |error| start.error(format!("cannot read '{name}': {error}"));
        let (file, length) = include::open(&name, directories, skip.unwrap_or(0) as u64).map_err(failed)?;
        let count = count.map_or(u64::MAX, |count| count as u64);
        self.sections.check_room(length.min(count))?;
        planish_headroom::require(2 * length.min(count) as usize);
        // A file may be longer than it says.
        let mut bytes = Vec::new();
        file.take(count.min(self.sections.bytes_left() + 1)).read_to_end(&mut bytes).map_err(failed)?;
        self.sections.append(&bytes)
    }

    /// Moves `.` forwards, to an address or to an offset in the section.
    pub(crate) fn advance_to(&mut self, value: Value, filler: i64) -> Result<()> {
        let (here, value) = (self.sections.here(), self.symbols.resolve(value).unwrap_or(value));
        match (value.constant(), self.symbols.place(value)) {
            (Some(_), _) if self.scope.is_statement() && self.sections.is_in_function() => {
                Err(fault("in inline assembly, .org must count from a label or from '.'"))
            }
            (Some(offset), _) => {
                self.sections.pad(Padding { end: End::At(offset), filler: Some(filler), filler_size: 1 })
            }
            (_, Some((fragment, offset))) if fragment == here.fragment => {
                self.sections.fill(distance(here.offset, offset)?, &[filler as u8])
            }
            _ => Err(fault("expected a place in this section that is known at this point")),
        }
    }

    pub(crate) fn alignment(&mut self, text: &mut Lexer, is_exponent: bool) -> Result<u64> {
        let most = if self.scope.is_statement() { MAX_STATEMENT_ALIGN_BITS } else { MAX_ALIGN_BITS };
        let bytes =
            if is_exponent { 1 << self.number(text, 0..=most)? } else { self.number(text, 0..=1 << most)?.max(1) };
        Some(bytes as u64)
            .filter(|bytes| bytes.is_power_of_two())
            .ok_or_else(|| fault("an alignment is a power of two"))
    }

    /// The operands are the alignment, what to fill with, and the most bytes that are worth it.
    pub fn align(&mut self, text: &mut Lexer, is_exponent: bool, filler_size: usize) -> Result<()> {
        let (align, filler) = (self.alignment(text, is_exponent)?, self.optional(text, fitting(filler_size))?);
        let most = self.optional(text, SIZES)?.map_or(align, |most| most as u64);
        self.sections.pad(Padding { end: End::Aligned { align, most }, filler, filler_size })
    }
}

fn float(text: &mut Lexer) -> Result<f64> {
    text.float().map_or_else(|| text.integer().map(|integer| integer as f64), Ok)
}
