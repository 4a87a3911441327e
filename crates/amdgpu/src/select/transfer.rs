//! Accesses that only an intrinsic asks for: loads that transpose, loads into LDS, and counters there.

use planish_amdgpu_isa::{Modifiers, Opcode};
use planish_ir::{Access, AtomicOp, Intrinsic, Node, Result, Value};
use planish_machine::{Memory, Operand};

use super::Selector;
use super::address::{Address, Path};
use super::memory::Transfer;
use super::source::Src;
use super::values::Units;
use crate::mir::{self, Qualifier, SGPR, VGPR, space};

use Opcode::*;

/// By the bytes that each lane moves: the instruction with a global address, and the one with a buffer's.
const LOADS_INTO_LDS: [(u32, Opcode, Opcode); 5] = [
    (1, GLOBAL_LOAD_LDS_UBYTE, BUFFER_LOAD_U8),
    (2, GLOBAL_LOAD_LDS_USHORT, BUFFER_LOAD_U16),
    (4, GLOBAL_LOAD_LDS_DWORD, BUFFER_LOAD_B32),
    (12, GLOBAL_LOAD_LDS_DWORDX3, BUFFER_LOAD_B96),
    (16, GLOBAL_LOAD_LDS_DWORDX4, BUFFER_LOAD_B128),
];

pub fn transposing_load(intrinsic: Intrinsic) -> Option<Opcode> {
    Some(match intrinsic {
        Intrinsic::AmdgcnDsReadTr4B64 => DS_READ_B64_TR_B4,
        Intrinsic::AmdgcnDsReadTr6B96 => DS_READ_B96_TR_B6,
        Intrinsic::AmdgcnDsReadTr8B64 => DS_READ_B64_TR_B8,
        Intrinsic::AmdgcnDsReadTr16B64 => DS_READ_B64_TR_B16,
        Intrinsic::AmdgcnGlobalLoadTrB64 => GLOBAL_LOAD_TR_B64,
        Intrinsic::AmdgcnGlobalLoadTrB128 => GLOBAL_LOAD_TR_B128,
        _ => return None,
    })
}

/// What a load into LDS has beside its source's address.
pub struct Destination {
    /// Where the first lane's bytes go, before `offset`.
    pub base: Value,
    pub bytes: u32,
    /// Added to both addresses.
    pub offset: u32,
    pub is_asynchronous: bool,
}

impl Selector<'_> {
    fn plain_transfer(&self, pointer: Value, memory: Memory) -> Result<Transfer> {
        let (path, access, modifiers) = (self.path_to(pointer)?, Access::empty(), Modifiers::NONE);
        Ok(Transfer { path, pointer, access, modifiers, memory, buffer: None })
    }

    pub fn load_transposed(&mut self, node: &Node, opcode: Opcode) -> Result<Units> {
        self.require(node, opcode)?;
        if self.unit_count(node.ty) != self.gpu.operands(opcode)[0].dwords(self.gpu) as usize {
            return Err(self.refuse(node));
        }
        let reads = if opcode.unit() == planish_amdgpu_isa::Unit::Lds { space::LDS } else { space::GLOBAL };
        let memory = Memory { reads, writes: 0, object: self.analyses.clobbers.object(node.arg(0)) };
        let (transfer, result) =
            (self.plain_transfer(node.arg(0), memory)?, self.fresh_units(VGPR, self.unit_count(node.ty)));
        self.access(&transfer, opcode, 0, &result, &[]);
        Ok(result)
    }

    pub fn load_into_lds(&mut self, value: Value, node: &Node, intrinsic: Intrinsic) -> Result<()> {
        let &[source, base, bytes, offset, policy] = self.func.args(value) else { return Err(self.refuse(node)) };
        if self.path_to(source)? != Path::Global {
            return Err(self.refuse(node));
        }
        let is_asynchronous =
            matches!(intrinsic, Intrinsic::AmdgcnGlobalLoadAsyncLds | Intrinsic::AmdgcnLoadAsyncToLds);
        let mut destination =
            Destination { base, bytes: self.immediate(bytes), offset: self.immediate(offset), is_asynchronous };
        let opcode = self.opcode_into_lds(node, &destination, Path::Global)?;
        // The offset field moves the LDS address too, so no part of the pointer can go there.
        let Address { mut vector, mut scalar, offset } = self.address(Path::Global, source, 0);
        let (rest, m0) = self.split_lds_offset(opcode, &mut destination);
        let whole = if scalar.is_absent() { &mut vector } else { &mut scalar };
        *whole = self.offset_by(*whole, i64::from(offset) + rest);
        let [vector, scalar] = [vector, scalar].map(Units::from);
        let modifiers = self.cache_bits(self.immediate(policy).into(), opcode);
        self.emit_into_lds(opcode, &[&vector, &scalar], modifiers, m0, &destination);
        Ok(())
    }

    pub fn opcode_into_lds(&self, node: &Node, destination: &Destination, path: Path) -> Result<Opcode> {
        let row = LOADS_INTO_LDS.iter().find(|row| row.0 == destination.bytes);
        let exists = |&&(_, global, buffer): &&(u32, Opcode, Opcode)| match path {
            Path::Buffer => self.gpu.modifiers(buffer).lds(),
            _ => self.gpu.supports(global),
        };
        row.filter(exists).map(|row| if path == Path::Buffer { row.2 } else { row.1 }).ok_or_else(|| self.refuse(node))
    }

    /// Leaves in the destination what the offset field holds. Returns the rest, and the LDS address with it added.
    pub fn split_lds_offset(&mut self, opcode: Opcode, destination: &mut Destination) -> (i64, Src) {
        let (rest, field) = self.split_offset(opcode, (destination.offset as i32).into(), false);
        destination.offset = field as u32;
        let base = self.scalar_value(destination.base);
        (rest, self.offset_by(base, rest))
    }

    pub fn emit_into_lds(
        &mut self,
        opcode: Opcode,
        uses: &[&[Operand]],
        modifiers: Modifiers,
        m0: Src,
        destination: &Destination,
    ) {
        self.set_m0(m0);
        let no_result: &[&[Operand]] = &[&[]];
        let inst = self.emit(mir::Op::Machine(opcode), &no_result[..opcode.defs()], uses);
        inst.modifiers = modifiers.with_offset(destination.offset as i32);
        inst.memory = Memory { reads: space::GLOBAL, writes: space::LDS, object: 0 };
        if destination.is_asynchronous {
            self.qualify_last(opcode, Qualifier::Asynchronous);
        }
    }

    /// Adds the number of active lanes to a counter, or takes it away.
    pub fn count_in_lds(&mut self, node: &Node, opcode: Opcode) -> Result<Src> {
        if self.path_to(node.arg(0))? != Path::Lds {
            return Err(self.refuse(node));
        }
        let (counter, result) = (self.src(node.arg(0)), self.fresh(VGPR, 1));
        self.set_m0(counter);
        self.emit_plain(opcode, &[result], &[]).memory = mir::ORDERS_ALL_MEMORY;
        Ok(result)
    }

    pub fn ordered_add(&mut self, node: &Node) -> Result<Units> {
        let transfer = self.plain_transfer(node.arg(0), mir::ORDERS_ALL_MEMORY)?;
        self.require(node, GLOBAL_ATOMIC_ORDERED_ADD_B64)?;
        let (data, old) = (self.units(node.arg(1)), self.fresh_units(VGPR, 2));
        let data = self.tuple_in(VGPR, &data);
        self.access(&transfer, GLOBAL_ATOMIC_ORDERED_ADD_B64, 0, &old, &[&data]);
        Ok(old)
    }

    pub fn atomic_extreme(&mut self, value: Value, node: &Node, op: AtomicOp) -> Result<Units> {
        let transfer = self.plain_transfer(node.arg(0), mir::ORDERS_ALL_MEMORY)?;
        // Before gfx12 the instructions of these names treat a NaN differently.
        if !self.gpu.supports(GLOBAL_ATOMIC_ORDERED_ADD_B64) || node.ty != self.func[node.arg(1)].ty {
            return Err(self.refuse(node));
        }
        self.modify(value, &transfer, Some(op), &[node.arg(1)])
    }

    /// `llvm.amdgcn.s.buffer.load`, which is a vector load after all if its offset diverges or it is less than a word.
    pub fn scalar_buffer_load(&mut self, value: Value, node: &Node) -> Result<()> {
        const LOADS: [(usize, Opcode); 5] = [
            (16, S_BUFFER_LOAD_B512),
            (8, S_BUFFER_LOAD_B256),
            (4, S_BUFFER_LOAD_B128),
            (2, S_BUFFER_LOAD_B64),
            (1, S_BUFFER_LOAD_B32),
        ];
        if node.ty.is_compound() || node.ty == planish_ir::Type::I1 {
            return Err(self.refuse(node));
        }
        let (descriptor, policy) = (self.units(node.arg(0)), self.immediate(node.arg(2)).into());
        let descriptor = self.tuple_in(SGPR, &descriptor);
        if !self.is_uniform(node.arg(1)) || !self.byte_size(node.ty).is_multiple_of(4) {
            let (modifiers, buffer) =
                (self.cache_bits(policy, BUFFER_LOAD_B32), Some((Src::ABSENT, descriptor, Src::ABSENT)));
            let (access, memory) = (Access::empty(), Memory::default());
            let transfer = Transfer { path: Path::Buffer, pointer: node.arg(1), access, modifiers, memory, buffer };
            self.load_pieces(value, &transfer);
            return Ok(());
        }
        let (units, start) = (self.fresh_units(SGPR, self.unit_count(node.ty)), self.src(node.arg(1)));
        let mut done = 0;
        while let Some(&(count, opcode)) = LOADS.iter().find(|row| row.0 <= units.len() - done) {
            let (register, offset) = match start.bits().map(|bits| (bits + 4 * done as u64) as i32) {
                Some(offset) if self.gpu.offset_range(opcode).contains(&offset) => (Src::ABSENT, offset),
                _ => (self.src_in(SGPR, start), 4 * done as i32),
            };
            let modifiers = self.cache_bits(policy, opcode).with_offset(offset);
            self.emit(mir::Op::Machine(opcode), &[&units[done..done + count]], &[&descriptor, &[register.low]])
                .modifiers = modifiers;
            done += count;
        }
        self.define_units(value, &units);
        Ok(())
    }
}
