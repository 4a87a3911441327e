//! Virtual registers and the operands that name them.

use cranelift_entity::entity_impl;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct VReg(u32);
entity_impl!(VReg, "%");

/// A register file. Each target numbers its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bank(pub u8);

impl Bank {
    pub const COUNT: usize = 4;

    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OperandKind {
    /// A virtual register. Allocation fills in `Operand::unit` and keeps the name.
    Register,
    /// A use whose value does not matter. It has a bank and gets a unit, but keeps nothing alive.
    Undefined,
    /// 32 bits; the target knows how the instruction widens them.
    Immediate,
    /// A register that is never allocated, by a code of the target's.
    Special,
    /// An address or a long constant: an index into a table of the target's.
    Reference,
    /// A spill slot, one unit wide. The payload is the virtual register, and `Operand::unit` the number of the slot.
    Slot,
    /// An optional operand that is left out.
    Absent,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct OperandFlags: u8 {
        /// Continues the tuple of the operand before it, in the next unit.
        /// The flags below apply to a whole tuple, and are read from its first operand.
        const JOINED = 1 << 0;
        /// Must be in `Operand::unit`.
        const FIXED = 1 << 1;
        /// The n-th tied definition takes the units of the n-th tied use.
        const TIED = 1 << 2;
        /// A definition that is written before the uses are read, so it overlaps none of them.
        const EARLY = 1 << 3;
        /// A use whose units the first definition should take if they come free, and may take even if it is early.
        const REUSED = 1 << 4;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    /// The virtual register, bits, code or index, by kind.
    pub payload: u32,
    /// The register's number in its bank, once it is assigned or if it is fixed.
    pub unit: u16,
    kind_and_bank: KindAndBank,
    pub flags: OperandFlags,
}
const _: () = assert!(size_of::<Operand>() == 8);

/// The kind in the low bits and the bank above them, so that a pass finds the registers of one bank in one compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct KindAndBank(u8);

impl KindAndBank {
    const KIND_BITS: u8 = 3;

    #[inline]
    const fn new(kind: OperandKind, bank: Bank) -> Self {
        KindAndBank(kind as u8 | bank.0 << Self::KIND_BITS)
    }
}

impl Operand {
    /// The unit of an operand that has none yet.
    pub const UNASSIGNED: u16 = u16::MAX;
    pub const ABSENT: Operand = Operand::new(OperandKind::Absent, Bank(0), 0);

    #[inline]
    pub const fn new(kind: OperandKind, bank: Bank, payload: u32) -> Operand {
        let kind_and_bank = KindAndBank::new(kind, bank);
        Operand { payload, unit: Self::UNASSIGNED, kind_and_bank, flags: OperandFlags::empty() }
    }

    #[inline]
    pub fn register(bank: Bank, vreg: VReg) -> Operand {
        Operand::new(OperandKind::Register, bank, vreg.0)
    }

    pub const fn undefined(bank: Bank) -> Operand {
        Operand::new(OperandKind::Undefined, bank, 0)
    }

    pub const fn immediate(bits: u32) -> Operand {
        Operand::new(OperandKind::Immediate, Bank(0), bits)
    }

    pub const fn special(code: u32) -> Operand {
        Operand::new(OperandKind::Special, Bank(0), code)
    }

    #[inline]
    pub const fn with(self, flags: OperandFlags) -> Operand {
        Operand { flags: self.flags.union(flags), ..self }
    }

    pub const fn fixed(self, unit: u16) -> Operand {
        self.with(OperandFlags::FIXED).at(unit)
    }

    #[inline]
    pub const fn at(self, unit: u16) -> Operand {
        Operand { unit, ..self }
    }

    /// The same value with no constraint and no unit, ready for another instruction.
    #[inline]
    pub const fn plain(self) -> Operand {
        Operand { unit: Self::UNASSIGNED, flags: OperandFlags::empty(), ..self }
    }

    #[inline]
    pub fn kind(self) -> OperandKind {
        match self.kind_and_bank.0 & ((1 << KindAndBank::KIND_BITS) - 1) {
            0 => OperandKind::Register,
            1 => OperandKind::Undefined,
            2 => OperandKind::Immediate,
            3 => OperandKind::Special,
            4 => OperandKind::Reference,
            5 => OperandKind::Slot,
            _ => OperandKind::Absent,
        }
    }

    /// The bank of a register, an undefined use or a slot.
    #[inline]
    pub fn bank(self) -> Bank {
        Bank(self.kind_and_bank.0 >> KindAndBank::KIND_BITS)
    }

    #[inline]
    pub fn vreg(self) -> Option<VReg> {
        (self.kind() == OperandKind::Register).then_some(VReg(self.payload))
    }

    #[inline]
    pub fn is_register_of(self, bank: Bank) -> bool {
        self.kind_and_bank == KindAndBank::new(OperandKind::Register, bank)
    }

    /// Whether it needs a unit of the bank: a register or an undefined use.
    #[inline]
    pub fn takes_unit_of(self, bank: Bank) -> bool {
        // The two kinds differ in the lowest bit.
        self.kind_and_bank.0 | 1 == KindAndBank::new(OperandKind::Undefined, bank).0
    }

    #[inline]
    pub fn is_slot_of(self, bank: Bank) -> bool {
        self.kind_and_bank == KindAndBank::new(OperandKind::Slot, bank)
    }

    /// The payload, to index a table by.
    #[inline]
    pub fn index(self) -> usize {
        self.payload as usize
    }

    #[inline]
    pub fn bits(self) -> Option<u32> {
        (self.kind() == OperandKind::Immediate).then_some(self.payload)
    }

    #[inline]
    pub fn is_constant(self) -> bool {
        matches!(self.kind(), OperandKind::Immediate | OperandKind::Reference)
    }

    #[inline]
    pub fn is_joined(self) -> bool {
        self.flags.contains(OperandFlags::JOINED)
    }
}
