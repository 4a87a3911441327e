//! An instruction with all its operands.

use crate::{Field, Flags, General, Opcode, Size};

/// All of an instruction but its opcode and its registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Modifiers {
    pub size: Size,
    /// Each in its place in the word.
    pub fields: u32,
}

impl Modifiers {
    /// Of an `fmov` of so many bytes between the banks. Fewer than four go as a single, which needs no feature.
    #[inline]
    pub fn between_banks(bytes: u32) -> Self {
        if bytes == 8 { Size::D.with(General(Size::X)) } else { Size::S.into() }
    }

    #[inline]
    pub const fn new(size: Size) -> Self {
        Modifiers { size, fields: 0 }
    }

    #[inline]
    pub fn with(self, field: impl Field) -> Self {
        Modifiers { fields: self.fields | field.bits(), ..self }
    }
}

impl Size {
    #[inline]
    pub fn with(self, field: impl Field) -> Modifiers {
        Modifiers::new(self).with(field)
    }
}

impl From<Size> for Modifiers {
    #[inline]
    fn from(size: Size) -> Self {
        Modifiers::new(size)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inst {
    pub opcode: Opcode,
    pub size: Size,
    /// The registers and the other fields, each in its place in the word.
    pub operands: u32,
}

impl Inst {
    /// `registers` follow the order of the syntax. A row with one size takes any as that one.
    #[inline]
    pub fn new(opcode: Opcode, modifiers: impl Into<Modifiers>, registers: &[u8]) -> Inst {
        let Modifiers { mut size, mut fields } = modifiers.into();
        debug_assert_eq!(registers.len(), opcode.registers().len(), "the registers of {opcode:?}");
        if !opcode.allows(size) {
            let allowed = opcode.row().sizes.allowed;
            assert!(allowed.is_power_of_two(), "{opcode:?} has no size {size:?}");
            size = Size::ALL[allowed.trailing_zeros() as usize];
        }
        if opcode.is(Flags::COMPARES) {
            // `cas` has the two bits of its `Order` in other places.
            fields = (fields >> 23 & 1) << 22 | (fields >> 22 & 1) << 15;
        }
        for (field, &number) in opcode.registers().iter().zip(registers) {
            fields |= field.place * u32::from(number);
        }
        Inst { opcode, size, operands: fields }
    }

    /// One that names no register.
    #[inline]
    pub fn bare(opcode: Opcode) -> Inst {
        Inst::new(opcode, Size::X, &[])
    }

    #[inline]
    pub fn with(self, field: impl Field) -> Self {
        Inst { operands: self.operands | field.bits(), ..self }
    }

    #[inline]
    pub fn encode(self) -> u32 {
        self.opcode.bits(self.size) ^ self.operands
    }

    #[inline]
    pub fn field(self, at: u32, width: u32) -> u32 {
        self.operands >> at & ((1 << width) - 1)
    }

    #[inline]
    pub fn signed_field(self, at: u32, width: u32) -> i32 {
        (self.operands << (32 - at - width)) as i32 >> (32 - width)
    }

    /// The registers in the fields that the manual calls Rd or Rt, Rn and Rm. Of an access: value, base and index.
    #[inline]
    pub fn rd_rn_rm(self) -> [u8; 3] {
        [0, 5, 16].map(|at| self.field(at, 5) as u8)
    }

    /// The offset of a load or store of one register, or `None` if it has an index register.
    #[inline]
    pub fn offset(self) -> Option<i32> {
        match self.field(24, 1) {
            1 => Some((self.field(10, 12) * self.opcode.access_bytes(self.size)) as i32),
            _ => (self.field(21, 1) == 0).then(|| self.signed_field(12, 9)),
        }
    }

    /// The size of each half of a load or store of two.
    pub fn pair_bytes(self) -> u32 {
        if self.opcode == Opcode::LDPSW { 4 } else { self.size.bytes() }
    }

    pub fn pair_offset(self) -> i32 {
        self.signed_field(15, 7) * self.pair_bytes() as i32
    }
}
