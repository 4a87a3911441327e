//! The machine IR as this target uses it.
//!
//! A machine instruction defines the registers that its table row writes and uses the others, each in the row's order;
//! a tuple counts as one. Where the row also reads a register that it writes, that value is one more use, last and
//! tied. Immediates are not operands but fields of the modifiers. The exceptions:
//!
//! - A load or store of one register has the uses `[value,] base, offset`. The base is a register, [`SP`] or a place
//!   in the frame. The offset is any signed immediate, a [`Reference::Low`], or a register with an `Index`.
//!   With a `Writeback`, the new base is one more definition, last and tied to the base.
//! - `ADD_IMM` may have a [`Reference`] as one more use, in place of its immediate.
//! - A conditional branch ends its block, has no operand for its target, and is taken to the first successor.
//!
//! The flags are not allocated. Nothing that is added after selection changes them.

use std::fmt;

use planish_aarch64_isa::{Cond, Modifiers, Opcode};
use planish_ir::SymbolId;
use planish_machine::{self as machine, Bank, Block, Memory, Operand, OperandKind, UnitSet};

#[derive(Clone, Copy, Default)]
pub struct Aarch64;

impl machine::Isa for Aarch64 {
    type Opcode = Op;
    type Modifiers = Modifiers;
    type Properties = ();

    const COPY: Op = Op::Copy;
    const BANKS: &[&str] = &["x", "v"];
    const UNITS: &[usize] = &[unit_count(GPR), unit_count(FPR)];

    fn write_opcode(inst: &Inst, f: &mut fmt::Formatter) -> fmt::Result {
        let Modifiers { size, fields } = inst.modifiers;
        match inst.opcode {
            Op::Machine(opcode) if fields == 0 => write!(f, "{opcode:?}.{}", size.name()),
            Op::Machine(opcode) => write!(f, "{opcode:?}.{}{{{fields:#x}}}", size.name()),
            pseudo => write!(f, "{pseudo:?}"),
        }
    }
}

pub type Function = machine::Function<Aarch64>;
pub type Inst = machine::Inst<Aarch64>;

/// A unit is a whole register: x0 to x30, and v0 to v31.
pub const GPR: Bank = Bank(0);
pub const FPR: Bank = Bank(1);

const VECTOR_REGISTERS: usize = 32;

const fn unit_count(bank: Bank) -> usize {
    if matches!(bank, GPR) { LINK as usize + 1 } else { VECTOR_REGISTERS }
}

#[inline]
pub const fn all_units(bank: Bank) -> UnitSet {
    UnitSet::range(0..unit_count(bank) as u16)
}

#[inline]
pub fn units(numbers: impl IntoIterator<Item = u8>) -> UnitSet {
    numbers.into_iter().map(u16::from).collect()
}

/// The registers in a set that has one bit for each.
pub fn members(mut set: u32) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || {
        let member = (set != 0).then(|| set.trailing_zeros() as u8);
        set &= set.wrapping_sub(1);
        member
    })
}

/// Never allocated: the passes after allocation use it freely, and a linker's veneer destroys it.
pub const SCRATCH: u8 = 16;
/// Not allocated if the function [needs it](crate::function_info::FunctionInfo::needs_base_pointer).
pub const BASE_POINTER: u8 = 19;
/// Not allocated if the function [needs it](crate::function_info::FunctionInfo::has_frame_pointer).
pub const FRAME_POINTER: u8 = 29;
pub const LINK: u8 = 30;
/// Each field of an instruction takes this number for one or the other.
pub const ZERO: u8 = 31;
pub const STACK_POINTER: u8 = 31;

/// Tells [`SP`] from [`ZR`] in a special operand, whose other bits are its number.
const IS_STACK_POINTER: u8 = 1 << 5;
pub const ZR: Operand = reserved(ZERO);
pub const SP: Operand = reserved(STACK_POINTER | IS_STACK_POINTER);

/// The operand for a general register that is not allocated, such as the frame pointer.
pub const fn reserved(number: u8) -> Operand {
    Operand::special(number as u32)
}

/// What an instruction's word holds for an allocated or special register.
#[inline]
pub fn number(register: Operand) -> u8 {
    let is_special = register.kind() == OperandKind::Special;
    debug_assert!(is_special || all_units(FPR).contains(register.unit), "{register:?} is not a register");
    if is_special { register.payload as u8 & !IS_STACK_POINTER } else { register.unit as u8 }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Machine(Opcode),
    /// A source may be an immediate, which is extended with zeros, or a [`Reference`] that is a whole value.
    Copy,
    /// Defines what is in registers when the function starts. It comes first, and emits nothing.
    Entry,
    /// Its uses are the callee, a register or a [`Reference::Symbol`], then the arguments. They and the results are
    /// fixed.
    Call,
    /// Calls through the descriptor of the thread-local [`Reference::Symbol`] that it uses. It defines x0 with the
    /// variable's distance from the thread pointer, and destroys x1, x30 and the flags.
    TlsDescriptor,
    /// Lowers the stack pointer to its one use, with probes if the function asks for them. They change the flags.
    SetStack,
    /// This one of `FunctionInfo::statements`. It may change the flags.
    Assembly(u32),

    // The rest end a block.
    /// The uses are as for `Call`, and a callee in a register is in x17.
    TailCall,
    /// Its uses are the results, all fixed.
    Return,
    /// It emits nothing.
    Unreachable,
    BranchIf(Cond),
    /// Goes through this one of `FunctionInfo::jump_tables`. It uses an index in range, and defines an early temporary.
    JumpTable(u32),
    /// Goes to the address that it uses, which is that of a successor.
    IndirectBranch,
    /// The block's last call goes on to the first successor, or unwinds to the second with this one of
    /// `FunctionInfo::clauses`. What stands between that call and this is done on both ways. It emits nothing.
    Unwind(u32),
}

/// A symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Name {
    Module(SymbolId),
    /// A routine or variable of the run-time library. The module's symbol of that name is meant, if it has one.
    Runtime(&'static str),
}

/// What an operand of the kind `Reference` stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reference {
    /// A constant for a general register, or for the low half of a vector register.
    Bits(u64),
    Vector(u128),
    /// A callee, or the variable of a `TlsDescriptor`.
    Symbol(Name),
    /// The address of a symbol that is not preempted, plus an offset.
    Address(Name, i64),
    /// These two add up to such an address. Only the first is a whole value.
    Page(Name, i64),
    Low(Name, i64),
    /// An address loaded from the global offset table.
    Got(Name),
    /// A variable's distance from the thread pointer, loaded from that table.
    GotTprel(Name),
    /// The halves of that distance, where the linker knows it. Each is the last use of an `ADD_IMM`.
    TprelHigh(Name),
    TprelLow(Name),
    Block(Block),
    /// A place in one of `FunctionInfo::objects`. It and the next two are whole values, and may be the base of an access.
    Object(u32, i64),
    /// From the stack pointer as it was on entry.
    Incoming(i64),
    /// From the stack pointer as it is at a call.
    Outgoing(i64),
}

/// The alias facts that the passes after allocation rely on. They reorder only plain accesses.
pub const PLAIN_LOAD: Memory = Memory { reads: 1, writes: 0, object: 0 };
pub const PLAIN_STORE: Memory = Memory { reads: 0, writes: 1, object: 0 };
/// For a call, and for a volatile or atomic access.
pub const ORDERS_ALL_MEMORY: Memory = Memory { reads: 1, writes: 1, object: 0 };
