//! Fills in the values that had to wait for the end of the file, or leaves a relocation for them.

use planish_amdgpu_isa::code_object::RelocationKind::{self, Abs32, Abs64, Rel16};
use planish_amdgpu_isa::{Operand, OperandType};

use crate::sections::{Place, Relocation};
use crate::values::Value;
use crate::{Assembler, Result, fault};

pub struct Fixup {
    place: Place,
    size: usize,
    /// `None` in data.
    kind: Option<RelocationKind>,
    /// The type of the operand whose literal it is.
    pub operand: Option<OperandType>,
    value: Value,
    line: u32,
}

impl Fixup {
    pub fn new(place: Place, size: usize, kind: Option<RelocationKind>, value: Value, line: u32) -> Self {
        Fixup { place, size, kind, operand: None, value, line }
    }
}

/// The numbers that fit so many bytes, with or without a sign.
pub fn fitting(size: usize) -> std::ops::RangeInclusive<i64> {
    if size == 8 { i64::MIN..=i64::MAX } else { -1 << (8 * size - 1)..=(1 << (8 * size)) - 1 }
}

/// The low bytes of a number that fits them.
pub fn narrow(number: i64, size: usize) -> Result<impl Iterator<Item = u8>> {
    match fitting(size).contains(&number) {
        true => Ok(number.to_le_bytes().into_iter().take(size)),
        false => Err(fault(format!("{number} does not fit {} bits", 8 * size))),
    }
}

/// A number that came too late to be an inline constant, if it means the same as a literal.
fn literal(number: i64, ty: OperandType) -> Result<i64> {
    let is_inline = || Operand::inline_constant(number as u64, ty).is_some();
    match ty.bits() {
        16 => narrow(number, 2).map(|_| number & 0xffff),
        // A literal has no sign, and is the high half of a float.
        64 if (number < 0 || ty == OperandType::F64 && number != 0) && is_inline() => {
            Err(fault(format!("{number} must be known at this point, to be an operand of 64 bits")))
        }
        _ => Ok(number),
    }
}

impl Assembler {
    pub fn resolve_fixups(&mut self) -> Result<()> {
        std::mem::take(&mut self.fixups).into_iter().try_for_each(|fixup| self.resolve(fixup))
    }

    fn resolve(&mut self, Fixup { place, size, kind, operand, value, line }: Fixup) -> Result<()> {
        self.line = line;
        let value = self.symbols.settle(value)?;
        let target = self.symbols.place(value);
        let number = match (value, kind) {
            (Value::Number(number), Some(Abs32)) if let Some(ty) = operand => literal(number, ty)?,
            (Value::Number(number), None | Some(Abs32 | Rel16)) => number,
            (Value::Number(number), Some(kind @ (RelocationKind::Abs32Lo | RelocationKind::Abs32Hi))) => {
                (kind.value(number as u64, 0) as u32).into()
            }
            (_, Some(Rel16)) if let Some((_, offset)) = target.filter(|target| target.0 == place.section) => {
                if (offset ^ i64::from(place.offset)) % 4 != 0 {
                    return Err(fault("the branch's target is not a multiple of four bytes away"));
                }
                let words = Rel16.value(offset as u64, place.offset.into()) as i32;
                i16::try_from(words).map_err(|_| fault("the branch is too far"))?.into()
            }
            (Value::Address(symbol, addend), _) => {
                if target.is_none() && (self.symbols[symbol].is_temporary() || kind == Some(Rel16)) {
                    return Err(fault(format!("'{}' is never defined", self.symbols[symbol].name)));
                }
                let kind = kind.or([Abs32, Abs64].into_iter().find(|kind| kind.size() == size));
                let kind = kind.ok_or_else(|| fault(format!("an address does not fit {} bits", 8 * size)))?;
                let relocation = Relocation { offset: place.offset, kind, symbol, addend };
                self.sections.all[place.section as usize].relocations.push(relocation);
                return Ok(());
            }
            _ => return Err(fault("expected an address, not a number")),
        };
        self.sections.bytes_at(place, size).iter_mut().zip(narrow(number, size)?).for_each(|(old, new)| *old = new);
        Ok(())
    }
}
