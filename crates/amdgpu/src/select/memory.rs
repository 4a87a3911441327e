//! Loads and stores of any size, cut into the pieces that their alignment allows.

use planish_amdgpu_isa::{Flags, Gpu, Modifiers, Opcode};
use planish_ir::{Access, Node, Op, Result, Value};
use planish_machine::{Memory, Operand};
use smallvec::SmallVec;

use super::Selector;
use super::address::{Address, Path};
use super::packing::Byte;
use super::source::Src;
use super::values::{Padding, Units};
use crate::address_space;
use crate::mir::{self, SGPR, VGPR, space};
use crate::subtarget::is_wide_unaligned;

/// For each path: unsigned byte and half; the same signed; then one to four words.
#[rustfmt::skip]
pub const LOADS: [[Opcode; 8]; 5] = {
    use Opcode::*;
    [
        [GLOBAL_LOAD_U8, GLOBAL_LOAD_U16, GLOBAL_LOAD_I8, GLOBAL_LOAD_I16, GLOBAL_LOAD_B32, GLOBAL_LOAD_B64, GLOBAL_LOAD_B96, GLOBAL_LOAD_B128],
        [FLAT_LOAD_U8, FLAT_LOAD_U16, FLAT_LOAD_I8, FLAT_LOAD_I16, FLAT_LOAD_B32, FLAT_LOAD_B64, FLAT_LOAD_B96, FLAT_LOAD_B128],
        [SCRATCH_LOAD_U8, SCRATCH_LOAD_U16, SCRATCH_LOAD_I8, SCRATCH_LOAD_I16, SCRATCH_LOAD_B32, SCRATCH_LOAD_B64, SCRATCH_LOAD_B96, SCRATCH_LOAD_B128],
        [DS_LOAD_U8, DS_LOAD_U16, DS_LOAD_I8, DS_LOAD_I16, DS_LOAD_B32, DS_LOAD_B64, DS_LOAD_B96, DS_LOAD_B128],
        [BUFFER_LOAD_U8, BUFFER_LOAD_U16, BUFFER_LOAD_I8, BUFFER_LOAD_I16, BUFFER_LOAD_B32, BUFFER_LOAD_B64, BUFFER_LOAD_B96, BUFFER_LOAD_B128],
    ]
};

/// For each path: byte and half; the same from a register's high half; then one to four words.
#[rustfmt::skip]
const STORES: [[Opcode; 8]; 5] = {
    use Opcode::*;
    [
        [GLOBAL_STORE_B8, GLOBAL_STORE_B16, GLOBAL_STORE_D16_HI_B8, GLOBAL_STORE_D16_HI_B16, GLOBAL_STORE_B32, GLOBAL_STORE_B64, GLOBAL_STORE_B96, GLOBAL_STORE_B128],
        [FLAT_STORE_B8, FLAT_STORE_B16, FLAT_STORE_D16_HI_B8, FLAT_STORE_D16_HI_B16, FLAT_STORE_B32, FLAT_STORE_B64, FLAT_STORE_B96, FLAT_STORE_B128],
        [SCRATCH_STORE_B8, SCRATCH_STORE_B16, SCRATCH_STORE_D16_HI_B8, SCRATCH_STORE_D16_HI_B16, SCRATCH_STORE_B32, SCRATCH_STORE_B64, SCRATCH_STORE_B96, SCRATCH_STORE_B128],
        [DS_STORE_B8, DS_STORE_B16, DS_STORE_B8_D16_HI, DS_STORE_B16_D16_HI, DS_STORE_B32, DS_STORE_B64, DS_STORE_B96, DS_STORE_B128],
        [BUFFER_STORE_B8, BUFFER_STORE_B16, BUFFER_STORE_D16_HI_B8, BUFFER_STORE_D16_HI_B16, BUFFER_STORE_B32, BUFFER_STORE_B64, BUFFER_STORE_B96, BUFFER_STORE_B128],
    ]
};

/// Scalar loads by their number of words, widest first.
pub const SCALAR_LOADS: [(usize, Opcode); 6] = {
    use Opcode::*;
    [(16, S_LOAD_B512), (8, S_LOAD_B256), (4, S_LOAD_B128), (3, S_LOAD_B96), (2, S_LOAD_B64), (1, S_LOAD_B32)]
};

pub fn column(bytes: u32, is_variant: bool) -> usize {
    if bytes < 4 { bytes as usize - 1 + 2 * usize::from(is_variant) } else { 3 + bytes as usize / 4 }
}

/// What all pieces of one vector access share.
pub struct Transfer {
    pub path: Path,
    /// A pointer, or a buffer's offset.
    pub pointer: Value,
    pub access: Access,
    pub modifiers: Modifiers,
    pub memory: Memory,
    /// A buffer's index, descriptor and scalar offset.
    pub buffer: Option<(Src, Units, Src)>,
}

impl Transfer {
    /// The offset and size of each piece.
    fn pieces(&self, gpu: Gpu, size: u32) -> SmallVec<[(u32, u32); 4]> {
        let (mut pieces, mut at) = (SmallVec::new(), 0);
        while at < size {
            let align = self.access.at_offset(at.into()).align();
            let is_allowed = |&bytes: &u32| match self.path {
                Path::Global | Path::Buffer => true,
                Path::Flat | Path::Scratch => u64::from(bytes.min(4)) <= align,
                Path::Lds => {
                    u64::from(bytes.next_power_of_two()) <= align || bytes == 16 && is_wide_unaligned(gpu, align)
                }
            };
            let bytes = [16, 12, 8, 4, 2].into_iter().filter(|&bytes| bytes <= size - at).find(is_allowed).unwrap_or(1);
            pieces.push((at, bytes));
            at += bytes;
        }
        pieces
    }
}

impl Selector<'_> {
    pub fn transfer(&self, node: &Node) -> Result<Transfer> {
        let (pointer, access) = (node.arg(0), node.access());
        let path = self.path_to(pointer)?;
        let is_constant =
            matches!(self.func[pointer].ty.address_space(), address_space::CONSTANT | address_space::CONSTANT_32);
        let spaces = match path {
            _ if is_constant || access.contains(Access::INVARIANT) => 0,
            Path::Global | Path::Buffer => space::GLOBAL,
            Path::Flat => space::ALL,
            Path::Scratch => space::SCRATCH,
            Path::Lds => space::LDS,
        };
        let object = self.analyses.clobbers.object(pointer);
        let memory = match node.op {
            _ if !access.is_simple() => mir::ORDERS_ALL_MEMORY,
            Op::Load => Memory { reads: spaces, writes: 0, object },
            _ => Memory { reads: 0, writes: spaces.max(space::GLOBAL), object },
        };
        let modifiers = self.cache_policy(node.op, path, access);
        Ok(Transfer { path, pointer, access, modifiers, memory, buffer: None })
    }

    /// Writes one instruction, with its operands in the order of its format.
    pub fn access(&mut self, transfer: &Transfer, opcode: Opcode, at: u32, result: &[Operand], data: &[&[Operand]]) {
        let Address { vector, scalar, offset } = self.address(transfer.path, transfer.pointer, at);
        let (mut vector, mut scalar): (Units, Units) = (vector.into(), scalar.into());
        let mut modifiers = transfer.modifiers.with_offset(offset);
        let mut uses = SmallVec::<[&[Operand]; 4]>::from_slice(data);
        if let Some((index, descriptor, soffset)) = &transfer.buffer {
            vector.retain(|unit| *unit != Operand::ABSENT);
            modifiers = modifiers.with_offen(!vector.is_empty()).with_idxen(!index.is_absent());
            vector.insert_many(0, index.units().filter(|&unit| unit != Operand::ABSENT));
            scalar[0] = soffset.low;
            uses.extend([&vector[..], descriptor, &scalar]);
        } else {
            uses.insert(0, &vector);
            uses.extend((transfer.path != Path::Lds).then_some(&scalar[..]));
        }
        let inst = self.emit(mir::Op::Machine(opcode), &[result][..opcode.defs()], &uses);
        (inst.modifiers, inst.memory) = (modifiers, transfer.memory);
    }

    pub fn load(&mut self, value: Value, node: &Node) -> Result<()> {
        let mut transfer = self.transfer(node)?;
        if transfer.memory.reads == space::GLOBAL {
            transfer.memory.reads = self.analyses.clobbers.reads(value, node.arg(0));
        }
        if self.is_uniform(node.arg(0)) && self.analyses.clobbers.allows_scalar_load(self.func, value) {
            let first = self.out.blocks[self.block].insts.len();
            let units = self.load_scalar(self.unit_count(node.ty), |s, at| s.scalar_address(node.arg(0), at));
            if transfer.memory.reads != 0 && self.analyses.clobbers.is_ever_written(node.arg(0)) {
                // It must stay above the later stores, and be complete before other waves are told to make theirs.
                let insts = self.out.blocks[self.block].insts[first..].iter_mut();
                let loads = insts.filter(|inst| inst.opcode.is(Flags::LOAD));
                loads.for_each(|load| {
                    load.memory = Memory { reads: space::GLOBAL | Memory::UNWRITTEN, ..transfer.memory }
                });
                self.scalar_reads = mir::Pending::SCALAR;
            }
            self.define_units(value, &units);
        } else {
            self.before_access(node.op, &transfer);
            self.load_pieces(value, &transfer);
            self.after_access(node.op, &transfer);
        }
        Ok(())
    }

    /// The loads have no memory operand, and so may move freely.
    pub fn load_scalar(&mut self, words: usize, mut address: impl FnMut(&mut Self, u32) -> Address) -> Units {
        let units = self.fresh_units(SGPR, words);
        let mut rest = &units[..];
        while let Some(&(count, opcode)) =
            SCALAR_LOADS.iter().find(|&&(count, opcode)| count <= rest.len() && self.gpu.supports(opcode))
        {
            let Address { scalar, offset, .. } = address(self, 4 * (words - rest.len()) as u32);
            let inst = self.emit(mir::Op::Machine(opcode), &[&rest[..count]], &[&[scalar.low, scalar.high], &[]]);
            inst.modifiers = Modifiers::NONE.with_offset(offset);
            rest = &rest[count..];
        }
        units
    }

    pub fn load_pieces(&mut self, value: Value, transfer: &Transfer) {
        let size = self.byte_size(self.func[value].ty);
        let signed = self.only_user(value).is_some_and(|user| self.func[user].op == Op::SExt);
        let (mut units, mut bytes) = (Units::new(), [Byte::Any; 4]);
        for (at, piece) in transfer.pieces(self.gpu, size) {
            let result = self.fresh_units(VGPR, piece.div_ceil(4) as usize);
            self.access(transfer, LOADS[transfer.path as usize][column(piece, signed)], at, &result, &[]);
            if piece >= 4 {
                units.extend(result);
            } else if piece == size {
                return self.define_narrow(value, result[0], 0, if signed { Padding::Sign } else { Padding::Zeros });
            } else {
                (0..piece).for_each(|byte| bytes[((at + byte) % 4) as usize] = Byte::Of(result[0], byte));
                if (at + piece) % 4 == 0 || at + piece == size {
                    units.push(self.pack(std::mem::replace(&mut bytes, [Byte::Any; 4])));
                }
            }
        }
        self.define_units(value, &units);
    }

    pub fn store(&mut self, node: &Node) -> Result<()> {
        let transfer = self.transfer(node)?;
        self.before_access(node.op, &transfer);
        self.store_pieces(node.arg(1), &transfer);
        self.after_access(node.op, &transfer);
        Ok(())
    }

    /// At most four, which are aligned.
    pub fn store_words(&mut self, transfer: &Transfer, words: &[Operand]) {
        self.access(transfer, STORES[transfer.path as usize][column(4 * words.len() as u32, false)], 0, &[], &[words]);
    }

    pub fn store_pieces(&mut self, value: Value, transfer: &Transfer) {
        let size = self.byte_size(self.func[value].ty);
        let units = if size >= 4 { self.units(value) } else { Units::new() };
        for (at, piece) in transfer.pieces(self.gpu, size) {
            let (data, is_high) = if piece >= 4 {
                (self.tuple_in(VGPR, &units[at as usize / 4..][..piece as usize / 4]), false)
            } else {
                let (unit, byte) = self.byte_of(value, at);
                let is_high = byte == 2 && unit.is_register_of(VGPR);
                let unit = if is_high { unit } else { self.shift_down(unit, byte).low };
                (self.tuple_in(VGPR, &[unit]), is_high)
            };
            self.access(transfer, STORES[transfer.path as usize][column(piece, is_high)], at, &[], &[&data]);
        }
    }
}
