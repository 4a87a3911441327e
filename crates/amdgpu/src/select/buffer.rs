//! Accesses through buffer descriptors.

use planish_amdgpu_isa::{Feature, Flags, Modifiers, Opcode, OperandType};
use planish_ir::{Access, AtomicOp, Effects, Intrinsic, Node, Op, Result, Type, Value};
use planish_machine::Memory;

use super::Selector;
use super::address::Path;
use super::emit::{Alu, MemoKey, is_inline};
use super::memory::Transfer;
use super::source::Src;
use super::transfer::Destination;
use super::values::Units;
use crate::expand::BUFFER_ATOMICS;
use crate::mir::{self, SGPR, VGPR, VOLATILE, space};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Load,
    Store,
    /// `None` is compare-and-swap.
    Atomic(Option<AtomicOp>),
    IntoLds {
        is_asynchronous: bool,
    },
}

/// Who says how the bytes in memory become components.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Conversion {
    None,
    Descriptor,
    /// The instruction: a typed buffer.
    Instruction,
}

/// For a descriptor's format and then an instruction's: loads and stores, of words and of halves, of 1 to 4 components.
#[rustfmt::skip]
const CONVERTING: [[[[Opcode; 4]; 2]; 2]; 2] = {
    use Opcode::*;
    [
        [
            [
                [BUFFER_LOAD_FORMAT_X, BUFFER_LOAD_FORMAT_XY, BUFFER_LOAD_FORMAT_XYZ, BUFFER_LOAD_FORMAT_XYZW],
                [BUFFER_LOAD_D16_FORMAT_X, BUFFER_LOAD_D16_FORMAT_XY, BUFFER_LOAD_D16_FORMAT_XYZ, BUFFER_LOAD_D16_FORMAT_XYZW],
            ],
            [
                [BUFFER_STORE_FORMAT_X, BUFFER_STORE_FORMAT_XY, BUFFER_STORE_FORMAT_XYZ, BUFFER_STORE_FORMAT_XYZW],
                [BUFFER_STORE_D16_FORMAT_X, BUFFER_STORE_D16_FORMAT_XY, BUFFER_STORE_D16_FORMAT_XYZ, BUFFER_STORE_D16_FORMAT_XYZW],
            ],
        ],
        [
            [
                [TBUFFER_LOAD_FORMAT_X, TBUFFER_LOAD_FORMAT_XY, TBUFFER_LOAD_FORMAT_XYZ, TBUFFER_LOAD_FORMAT_XYZW],
                [TBUFFER_LOAD_D16_FORMAT_X, TBUFFER_LOAD_D16_FORMAT_XY, TBUFFER_LOAD_D16_FORMAT_XYZ, TBUFFER_LOAD_D16_FORMAT_XYZW],
            ],
            [
                [TBUFFER_STORE_FORMAT_X, TBUFFER_STORE_FORMAT_XY, TBUFFER_STORE_FORMAT_XYZ, TBUFFER_STORE_FORMAT_XYZW],
                [TBUFFER_STORE_D16_FORMAT_X, TBUFFER_STORE_D16_FORMAT_XY, TBUFFER_STORE_D16_FORMAT_XYZ, TBUFFER_STORE_D16_FORMAT_XYZW],
            ],
        ],
    ]
};

/// One of the `llvm.amdgcn.{raw,struct}[.ptr].buffer` intrinsics. After its data it takes a descriptor, an index if it
/// is `struct`, an offset, a scalar offset and the cache policy. A typed one has its format before that, and
/// a load into LDS has its destination and size after the descriptor, and a constant offset before the policy.
#[derive(Clone, Copy)]
pub struct BufferAccess {
    action: Action,
    conversion: Conversion,
    is_indexed: bool,
}

impl BufferAccess {
    pub fn of(intrinsic: Intrinsic) -> Option<BufferAccess> {
        let name = intrinsic.name().strip_prefix("amdgcn.")?;
        let rest = name.strip_prefix("raw.").or_else(|| name.strip_prefix("struct."))?;
        let rest = rest.strip_prefix("ptr.").unwrap_or(rest);
        let conversion = match rest {
            _ if rest.starts_with('t') => Conversion::Instruction,
            _ if rest.ends_with(".format") => Conversion::Descriptor,
            _ => Conversion::None,
        };
        let action = match rest {
            "buffer.load" | "atomic.buffer.load" | "buffer.load.format" | "tbuffer.load" => Action::Load,
            "buffer.store" | "buffer.store.format" | "tbuffer.store" => Action::Store,
            "buffer.load.lds" => Action::IntoLds { is_asynchronous: false },
            "buffer.load.async.lds" => Action::IntoLds { is_asynchronous: true },
            "buffer.atomic.cmpswap" => Action::Atomic(None),
            _ => {
                let is_same = |raw: Intrinsic| raw.name().strip_prefix("amdgcn.raw.ptr.") == Some(rest);
                Action::Atomic(Some(BUFFER_ATOMICS.iter().find(|row| is_same(row.1))?.0))
            }
        };
        Some(BufferAccess { action, conversion, is_indexed: name.starts_with('s') })
    }

    fn descriptor(self) -> usize {
        match self.action {
            Action::Load | Action::IntoLds { .. } => 0,
            Action::Store | Action::Atomic(Some(_)) => 1,
            Action::Atomic(None) => 2,
        }
    }

    /// The arguments that must be uniform.
    pub fn scalar_args(self) -> [usize; 2] {
        let between = if self.is_into_lds() { 3 } else { 1 } + usize::from(self.is_indexed);
        [self.descriptor(), self.descriptor() + between + 1]
    }

    pub fn is_into_lds(self) -> bool {
        matches!(self.action, Action::IntoLds { .. })
    }
}

impl Selector<'_> {
    pub fn make_descriptor(&mut self, value: Value) -> Units {
        let [base, stride, size, flags] = [0, 1, 2, 3].map(|index| self.func.args(value)[index]);
        let (low, high) = self.src(base).halves();
        let stride = match self.extend(stride, false) {
            stride if stride.bits().is_some() => Src::imm(stride.low.payload << 16),
            stride => self.alu(Alu::SHL, stride, Src::imm(16)),
        };
        let high = self.word_op(Alu::AND, high, Src::imm(0xffff));
        let high = self.word_op(Alu::OR, high, stride);
        let mut units: Units = [low, high, self.src(size), self.src(flags)].iter().map(|word| word.low).collect();
        if self.is_uniform(value) {
            // Registers of its own, since one that is in two tuples would be copied at each use.
            let limits = Src::from_units(&units[2..]);
            let own = if limits.bits().is_some() { 2 } else { 4 };
            units[..own].iter_mut().for_each(|unit| *unit = self.copy_unit(SGPR, *unit));
            if limits.bits().is_some() {
                // Two literals take two moves, and a copy of another descriptor's takes one.
                let copy = self.fresh(SGPR, 2);
                let source = Some(self.memoized(MemoKey::Limits(limits), |_| copy)).filter(|&first| first != copy);
                let source = source.unwrap_or(limits);
                self.emit(mir::Op::Copy, &[&[copy.low], &[copy.high]], &[&[source.low], &[source.high]]);
                (units[2], units[3]) = (copy.low, copy.high);
            }
        }
        units
    }

    pub fn buffer_access(&mut self, value: Value, node: &Node, kind: BufferAccess) -> Result<()> {
        let args = self.func.args(value);
        let [descriptor, soffset] = kind.scalar_args();
        if !self.is_uniform(args[descriptor]) || !self.is_uniform(args[soffset]) {
            return Err(self.unsupported("a buffer descriptor that differs between lanes"));
        }
        let policy = self.constant(args[args.len() - 1]).filter(|_| !node.ty.is_compound() && node.ty != Type::I1);
        let policy = policy.ok_or_else(|| self.refuse(node))?;
        let object = self.analyses.clobbers.object(args[descriptor]);
        let memory = match kind.action {
            _ if policy & VOLATILE != 0 || node.effects().contains(Effects::OTHER) => mir::ORDERS_ALL_MEMORY,
            Action::Load => Memory { reads: self.analyses.clobbers.reads(value, args[descriptor]), writes: 0, object },
            _ => Memory { reads: 0, writes: space::GLOBAL, object },
        };
        let index = if kind.is_indexed { self.src(args[soffset - 2]) } else { Src::ABSENT };
        let words = self.units(args[descriptor]);
        let transfer = Transfer {
            path: Path::Buffer,
            pointer: args[soffset - 1],
            access: Access::empty(),
            modifiers: match kind.action {
                // The lowest bit follows from whether the result is used.
                Action::Atomic(_) => self.cache_bits(policy & !1, Opcode::BUFFER_ATOMIC_ADD_U32),
                Action::Store => self.cache_bits(policy, Opcode::BUFFER_STORE_B32),
                _ => self.cache_bits(policy, Opcode::BUFFER_LOAD_B32),
            },
            memory,
            buffer: Some((self.src_in(VGPR, index), self.tuple_in(SGPR, &words), self.scalar_offset(args[soffset]))),
        };
        match kind.action {
            _ if kind.conversion != Conversion::None => self.converting_access(value, kind, transfer)?,
            Action::IntoLds { is_asynchronous } => {
                let (bytes, offset) = (self.immediate(args[2]), self.immediate(args[soffset + 1]));
                self.buffer_into_lds(node, transfer, Destination { base: args[1], bytes, offset, is_asynchronous })?
            }
            Action::Load => self.load_pieces(value, &transfer),
            Action::Store => self.store_pieces(args[0], &transfer),
            Action::Atomic(op) => {
                let old = self.modify(value, &transfer, op, &args[..descriptor])?;
                self.define_units(value, &old);
            }
        }
        if policy & VOLATILE != 0 {
            self.drain(if kind.action == Action::Store { mir::Pending::STORES } else { mir::Pending::LOADS });
        }
        Ok(())
    }

    fn scalar_offset(&mut self, offset: Value) -> Src {
        match self.src(offset) {
            Src::ZERO => Src::ABSENT,
            src if self.gpu.has(Feature::ConstantSoffset) && is_inline(src, OperandType::I32) => src,
            src => self.src_in(SGPR, src),
        }
    }

    fn converting_access(&mut self, value: Value, kind: BufferAccess, mut transfer: Transfer) -> Result<()> {
        let (node, args, is_store) = (&self.func[value], self.func.args(value), kind.action == Action::Store);
        let (ty, is_typed) =
            (if is_store { self.func[args[0]].ty } else { node.ty }, kind.conversion == Conversion::Instruction);
        let size = [32, 16].iter().position(|&bits| bits == self.module.layout.bits(ty.element()));
        let opcodes = size.map(|size| &CONVERTING[usize::from(is_typed)][usize::from(is_store)][size]);
        let opcode =
            *opcodes.and_then(|opcodes| opcodes.get(ty.lanes() as usize - 1)).ok_or_else(|| self.refuse(node))?;
        self.require(node, opcode)?;
        if is_typed {
            let format = u8::try_from(self.immediate(args[args.len() - 2])).ok().filter(|&format| format < 128);
            transfer.modifiers = transfer.modifiers.with_format(format.ok_or_else(|| self.refuse(node))?);
        }
        if is_store {
            let data = self.units(args[0]);
            let data = self.tuple_in(VGPR, &data);
            self.access(&transfer, opcode, 0, &[], &[&data]);
        } else {
            let result = self.fresh_units(VGPR, self.unit_count(ty));
            self.access(&transfer, opcode, 0, &result, &[]);
            self.define_units(value, &result);
        }
        Ok(())
    }

    /// The offset field moves the LDS address too, so no part of the lane's offset can go there.
    fn buffer_into_lds(&mut self, node: &Node, transfer: Transfer, mut destination: Destination) -> Result<()> {
        let opcode = self.opcode_into_lds(node, &destination, Path::Buffer)?;
        let (index, descriptor, soffset) = transfer.buffer.expect("the transfer is a buffer's");
        let ((rest, m0), offset) = (self.split_lds_offset(opcode, &mut destination), self.src(transfer.pointer));
        let offset = match self.offset_by(offset, rest) {
            Src::ZERO => Src::ABSENT,
            offset => self.src_in(VGPR, offset),
        };
        let address: Units = [index, offset].into_iter().filter(|src| !src.is_absent()).map(|src| src.low).collect();
        let modifiers =
            transfer.modifiers.with_lds(true).with_idxen(!index.is_absent()).with_offen(!offset.is_absent());
        self.emit_into_lds(opcode, &[&address, &descriptor, &[soffset.low]], modifiers, m0, &destination);
        Ok(())
    }

    /// Those bits of an intrinsic's cache policy that the instruction has. A volatile access reaches the whole system.
    pub fn cache_bits(&self, policy: u64, opcode: Opcode) -> Modifiers {
        let bit = |index: u32| policy >> index & 1 != 0;
        // A temporal hint changes no result. A load has no hint 7, and only some atomics can cascade.
        let hint = match policy as u8 & 7 {
            hint if opcode.is(Flags::ATOMIC) => hint & 3,
            7 if !opcode.is(Flags::STORE) => 0,
            hint => hint,
        };
        let mut wanted = match self.gpu.has(Feature::ScopeField) {
            true => Modifiers::NONE.with_th(hint).with_scope(policy as u8 >> 3 & 3),
            false => Modifiers::NONE.with_glc(bit(0)).with_slc(bit(1)).with_dlc(bit(2)).with_sc1(bit(4)),
        }
        .to_bits();
        if policy & VOLATILE != 0 && !opcode.is(Flags::ATOMIC) {
            let op = if opcode.is(Flags::STORE) { Op::Store } else { Op::Load };
            wanted |= self.cache_policy(op, Path::Buffer, Access::VOLATILE).to_bits();
        }
        Modifiers::from_bits(wanted & self.gpu.modifiers(opcode).to_bits())
    }
}
