//! Where arguments and results travel under AAPCS64, as LLVM reads it for Linux.
//!
//! A value travels as pieces, each of which takes one register or one place on the stack.
//!
//! | Type | Pieces |
//! |---|---|
//! | A struct or an array | Those of its members |
//! | An odd integer of at most 64 bits | An `i32` or an `i64` |
//! | A wider integer | An `i64` for each 64 bits, starting at an even register |
//! | `fp128` | A `<2 x i64>` |
//! | A vector | Vectors of 64 or 128 bits: see [`vector_pieces`] |

use planish_ir::{Compound, Convention, Module, ParamAttributes, ParamFlags, Type};
use planish_machine::{Bank, Clobbers, UnitSet};
use smallvec::SmallVec;

use crate::mir::{GPR, LINK, Op, all_units, units};
use crate::types::{bank_of, is_legal_scalar, width_of};

pub const ARGUMENT_REGISTERS: u16 = 8;
/// Holds the address of a result that is returned in memory.
pub const INDIRECT_RESULT: u16 = 8;
/// No epilogue restores it, and a `bti c` accepts a jump through it.
pub const TAIL_CALLEE: u16 = 17;
/// What the stack pointer is always a multiple of.
pub const STACK_ALIGN: u64 = 16;

type Pieces = SmallVec<[Type; 4]>;

/// The registers that a callee gives back as it found them. Of v8 to v15, that is the low 64 bits.
pub fn callee_saved(bank: Bank) -> UnitSet {
    if bank == GPR { UnitSet::range(19..LINK.into()) } else { UnitSet::range(8..16) }
}

impl Clobbers for Op {
    #[inline]
    fn clobbers(self, bank: Bank) -> Option<UnitSet> {
        match self {
            Op::Call => Some(all_units(bank) - callee_saved(bank)),
            Op::TlsDescriptor if bank == GPR => Some(units([0, 1, LINK])),
            _ => None,
        }
    }
}

/// Whether a convention passes arguments as C does. `Some(true)` if its callee preserves more than a C function.
pub fn extends_c(convention: Convention) -> Option<bool> {
    const COLD: Convention = Convention(9);
    const PRESERVE_MOST: Convention = Convention(14);
    const PRESERVE_ALL: Convention = Convention(15);
    const VECTOR: Convention = Convention(97);
    match convention {
        Convention::C | Convention::FAST | COLD => Some(false),
        PRESERVE_MOST | PRESERVE_ALL | VECTOR => Some(true),
        _ => None,
    }
}

/// Whether a type travels as it is.
#[inline]
pub fn is_piece(ty: Type) -> bool {
    if ty.is_vector() { vector_pieces(ty) == Some((ty, 1)) } else { is_legal_scalar(ty) }
}

/// The type and number of a vector's pieces, or `None` if each lane travels alone. The lanes are padded to a power of
/// two, and integers widen until they fill 64 bits. One lane of 64 bits is a `double`.
pub fn vector_pieces(ty: Type) -> Option<(Type, u32)> {
    let (mut width, mut lanes) = (width_of(ty).next_power_of_two().max(8), ty.lanes().next_power_of_two());
    if width > 64 || ty == Type::I1.vector(1) {
        return None;
    }
    if width * lanes < 64 {
        if ty.is_int() && lanes > 1 { width = 64 / lanes } else { lanes = 64 / width }
    }
    let (element, each) = (if ty.is_float() { ty.element() } else { Type::int(width) }, lanes.min(128 / width));
    Some((if each == 1 { Type::F64 } else { element.vector(each) }, ty.lanes().div_ceil(each)))
}

pub fn pieces_of(module: &Module, ty: Type) -> Pieces {
    let mut pieces = Pieces::new();
    add_pieces(module, ty, &mut pieces);
    pieces
}

fn add_pieces(module: &Module, ty: Type, pieces: &mut Pieces) {
    let mut repeat = |ty, count| (0..count).for_each(|_| add_pieces(module, ty, pieces));
    match module.types.compound(ty) {
        Some(Compound::Struct { fields, .. }) => fields.iter().for_each(|&field| add_pieces(module, field, pieces)),
        Some(&Compound::Array { element, length }) => repeat(element, length),
        _ if is_piece(ty) => pieces.push(ty),
        _ if ty.is_vector() => {
            let (piece, count) = vector_pieces(ty).unwrap_or((ty.element(), ty.lanes()));
            repeat(piece, count.into());
        }
        _ if ty == Type::F128 => pieces.push(Type::I64.vector(2)),
        _ if ty.element_bits() < 32 => pieces.push(Type::I32),
        _ => repeat(Type::I64, ty.element_bits().div_ceil(64).into()),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Register(u16),
    /// So many bytes above the stack pointer at the call.
    Stack(u64),
    /// The piece is a pointer, and what it points to is copied to the stack.
    Copied {
        offset: u64,
        size: u64,
    },
}

/// Hands out the places of one call's arguments, in order.
#[derive(Default)]
pub struct Assigner {
    /// The next register of each bank.
    pub next: [u16; 2],
    pub stack_bytes: u64,
    /// One for each piece so far.
    pub locations: SmallVec<[Location; 8]>,
}

impl Assigner {
    #[inline]
    pub fn place(&mut self, module: &Module, ty: Type, attributes: &ParamAttributes) {
        if attributes.flags.contains(ParamFlags::STRUCT_RETURN) {
            self.locations.push(Location::Register(INDIRECT_RESULT));
        } else if let Some(pointee) = attributes.pointee.filter(|_| attributes.flags.contains(ParamFlags::BY_VALUE)) {
            let align = attributes.stack_align.or(attributes.align).map_or(module.align_of(pointee), u64::from);
            let size = module.size_of(pointee);
            let offset = self.reserve(size.max(8), align);
            self.locations.push(Location::Copied { offset, size });
        } else if is_piece(ty) {
            self.place_piece(module, ty);
        } else if !self.place_homogeneous(module, ty, attributes) {
            self.place_members(module, ty);
        }
    }

    #[inline]
    fn place_piece(&mut self, module: &Module, piece: Type) {
        let next = &mut self.next[usize::from(bank_of(piece).0)];
        let location = if *next < ARGUMENT_REGISTERS {
            *next += 1;
            Location::Register(*next - 1)
        } else {
            let size = module.size_of(piece).max(8);
            Location::Stack(self.reserve(size, size))
        };
        self.locations.push(location);
    }

    /// An array of equal pieces goes wholly in registers, or wholly on the stack, where it lies as in memory.
    fn place_homogeneous(&mut self, module: &Module, ty: Type, attributes: &ParamAttributes) -> bool {
        if !matches!(module.types.compound(ty), Some(Compound::Array { .. })) {
            return false;
        }
        let pieces = pieces_of(module, ty);
        let Some(&piece) = pieces.first() else { return true };
        let (bank, size) = (bank_of(piece), module.size_of(piece));
        let is_alike = |&other: &Type| bank_of(other) == bank && module.size_of(other) == size;
        if !pieces.iter().all(is_alike) || bank == GPR && size < 8 {
            return false;
        }
        let next = &mut self.next[usize::from(bank.0)];
        if usize::from(*next) + pieces.len() <= ARGUMENT_REGISTERS.into() {
            pieces.iter().for_each(|&piece| self.place_piece(module, piece));
        } else {
            *next = ARGUMENT_REGISTERS;
            let align = attributes.stack_align.map_or(module.align_of(ty), u64::from).min(STACK_ALIGN);
            let start = self.reserve(size * pieces.len() as u64, align);
            self.locations.extend((0..pieces.len() as u64).map(|index| Location::Stack(start + index * size)));
        }
        true
    }

    fn place_members(&mut self, module: &Module, ty: Type) {
        if ty.is_compound() {
            return module.members(ty).for_each(|(member, _)| self.place_members(module, member));
        }
        if ty.is_int() && ty.element_bits() > 64 {
            let next = &mut self.next[usize::from(GPR.0)];
            *next = next.next_multiple_of(2);
            if *next == ARGUMENT_REGISTERS {
                self.reserve(0, STACK_ALIGN);
            }
        }
        pieces_of(module, ty).iter().for_each(|&piece| self.place_piece(module, piece));
    }

    fn reserve(&mut self, size: u64, align: u64) -> u64 {
        let start = self.stack_bytes.next_multiple_of(align.max(8));
        self.stack_bytes = start.saturating_add(size).min(u64::MAX / 4).next_multiple_of(8);
        start
    }
}

/// The register of each piece of a result, or `None` if it is returned in memory.
pub fn result_registers(pieces: impl Iterator<Item = Type>) -> Option<SmallVec<[u16; 4]>> {
    let mut next = [0; 2];
    let register = |piece| {
        let next = &mut next[usize::from(bank_of(piece).0)];
        *next += 1;
        (*next <= ARGUMENT_REGISTERS).then(|| *next - 1)
    };
    pieces.map(register).collect()
}
