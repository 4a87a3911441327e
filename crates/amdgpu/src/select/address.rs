//! Addressing modes: a pointer split into a scalar base, a lane's offset and the instruction's own offset.

use planish_amdgpu_isa::{Feature, Opcode};
use planish_ir::{Flags, Intrinsic, Node, Op, Result, Type, Value};
use planish_machine::{Operand, OperandKind};

use super::Selector;
use super::emit::{Alu, MemoKey};
use super::source::Src;
use crate::address_space as space;
use crate::mir::{self, Reference, SGPR, VGPR};

/// The kinds of instruction that reach memory through a pointer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Path {
    Global,
    Flat,
    Scratch,
    Lds,
    Buffer,
}

#[derive(Clone, Copy)]
pub struct Address {
    pub vector: Src,
    pub scalar: Src,
    pub offset: i32,
}

impl Selector<'_> {
    pub fn path_to(&self, pointer: Value) -> Result<Path> {
        Ok(match self.func[pointer].ty.address_space() {
            space::GLOBAL | space::CONSTANT | space::CONSTANT_32 => Path::Global,
            space::FLAT => Path::Flat,
            space::PRIVATE => Path::Scratch,
            space::LOCAL => Path::Lds,
            other => return Err(self.unsupported(format_args!("an access to address space {other}"))),
        })
    }

    /// The address `extra` bytes past a pointer.
    pub fn address(&mut self, path: Path, pointer: Value, extra: u32) -> Address {
        match path {
            Path::Global => self.global_address(pointer, extra),
            Path::Flat => self.flat_address(pointer, extra),
            Path::Scratch => self.scratch_address(pointer, extra),
            Path::Lds | Path::Buffer => {
                let opcode = if path == Path::Lds { Opcode::DS_LOAD_B32 } else { Opcode::BUFFER_LOAD_B32 };
                let (base, constant) = self.split_word(pointer);
                let (rest, offset) = self.split_offset(opcode, i64::from(constant as i32) + i64::from(extra), false);
                let base = base.map_or(Src::ZERO, |base| self.src(base));
                let sum = self.offset_by(base, rest);
                let vector =
                    if path == Path::Buffer && sum == Src::ZERO { Src::ABSENT } else { self.src_in(VGPR, sum) };
                Address { vector, scalar: Src::ABSENT, offset }
            }
        }
    }

    /// A base and an offset for a scalar load.
    pub fn scalar_address(&mut self, pointer: Value, extra: u32) -> Address {
        let (base, constant) = self.split_constant(pointer);
        // The hardware drops the low bits of the base and of the offset apart.
        let (base, constant) = if constant % 4 == 0 { (base, constant) } else { (pointer, 0) };
        let (base, start) = match self.func[base].op {
            Op::Intrinsic(Intrinsic::AmdgcnImplicitargPtr) => self.hidden_arguments(),
            _ => (self.full_pointer(base), 0),
        };
        let (rest, offset) =
            self.split_offset(Opcode::S_LOAD_B32, constant.wrapping_add(start + i64::from(extra)), false);
        let base = self.src_in(SGPR, base);
        Address { vector: Src::ABSENT, scalar: self.offset_by(base, rest), offset }
    }

    fn full_pointer(&mut self, pointer: Value) -> Src {
        let src = self.src(pointer);
        if src.is_pair() { src } else { Src::pair(src, Src::ZERO) }
    }

    fn global_address(&mut self, pointer: Value, extra: u32) -> Address {
        let (base, constant) = self.split_constant(pointer);
        let (rest, offset) = self.split_offset(Opcode::GLOBAL_LOAD_B32, constant.wrapping_add(extra.into()), true);
        let sum =
            self.defined_by(base, Op::PtrAdd).filter(|sum| self.is_uniform(sum.arg(0)) && self.byte_size(sum.ty) == 8);
        let (scalar, vector) = match sum {
            Some(sum) if self.fits_word(sum.arg(1)) => (self.src(sum.arg(0)), self.src(sum.arg(1)).lower()),
            Some(sum) if let Some(biased) = self.biased_offset(sum.arg(1)) => {
                let scalar = self.value_in(SGPR, sum.arg(0));
                (self.offset_by(scalar, i32::MIN.into()), biased)
            }
            _ if self.is_scalar(base) => (self.full_pointer(base), Src::ZERO),
            _ => {
                let base = self.full_pointer(base);
                let sum = self.offset_by(base, rest);
                return Address { vector: self.src_in(VGPR, sum), scalar: Src::ABSENT, offset };
            }
        };
        let scalar = self.src_in(SGPR, scalar);
        Address { scalar: self.offset_by(scalar, rest), vector: self.src_in(VGPR, vector), offset }
    }

    /// A signed offset plus 2^31, which makes it unsigned, if a constant that it adds anyway can do that too.
    fn biased_offset(&mut self, offset: Value) -> Option<Src> {
        let word = self.defined_by(offset, Op::SExt)?.arg(0);
        let sum = self.defined_by(word, Op::Add).filter(|sum| sum.ty == Type::I32 && !self.is_uniform(word))?;
        let constant = self.func[sum.arg(1)].bits().filter(|_| self.uses(word) == 1)?;
        let variable = self.src(sum.arg(0));
        Some(self.offset_by(variable, (constant as i32 ^ i32::MIN).into()))
    }

    fn flat_address(&mut self, pointer: Value, extra: u32) -> Address {
        // The base alone decides which memory is meant, so it must lie in the same object.
        let is_inside = self.definition(pointer).is_some_and(|sum| sum.flags.contains(Flags::INBOUNDS));
        let (base, constant) = if is_inside { self.split_constant(pointer) } else { (pointer, 0) };
        let (rest, offset) = self.split_offset(Opcode::FLAT_LOAD_B32, constant.wrapping_add(extra.into()), false);
        let base = self.src(base);
        let sum = self.offset_by(base, rest);
        Address { vector: self.src_in(VGPR, sum), scalar: Src::ABSENT, offset }
    }

    fn scratch_address(&mut self, pointer: Value, extra: u32) -> Address {
        let (base, constant) = match self.split_word(pointer) {
            (Some(base), _) if !self.gpu.has(Feature::SignedScratchBase) && !self.is_non_negative(base) => {
                (Some(pointer), 0)
            }
            split => split,
        };
        let base = base.map_or(Src::ZERO, |base| self.src(base));
        self.scratch_address_from(base, i64::from(constant as i32) + i64::from(extra))
    }

    pub fn scratch_address_from(&mut self, base: Src, offset: i64) -> Address {
        let (rest, offset) = self.split_offset(Opcode::SCRATCH_LOAD_B32, offset, false);
        match self.offset_by(base, rest) {
            Src::ZERO if self.gpu.has(Feature::ArchitectedScratch) => {
                Address { vector: Src::ABSENT, scalar: Src::ABSENT, offset }
            }
            sum if sum.touches_vgpr() => Address { vector: sum, scalar: Src::ABSENT, offset },
            sum => Address { vector: Src::ABSENT, scalar: self.src_in(SGPR, sum), offset },
        }
    }

    fn is_non_negative(&self, word: Value) -> bool {
        self.known(word).max() >> 31 == 0
    }

    fn split_constant(&self, pointer: Value) -> (Value, i64) {
        let sum = self.defined_by(pointer, Op::PtrAdd).filter(|sum| self.byte_size(sum.ty) == 8);
        sum.and_then(|sum| Some((sum.arg(0), self.func[sum.arg(1)].signed()?))).unwrap_or((pointer, 0))
    }

    /// A 32-bit address as a variable, if it has one, and a constant.
    fn split_word(&mut self, address: Value) -> (Option<Value>, u32) {
        const MOST_STEPS: usize = 4;
        let (mut base, mut constant) = (address, 0u32);
        for _ in 0..MOST_STEPS {
            if let Some(bits) = self.src(base).bits() {
                return (None, constant.wrapping_add(bits as u32));
            }
            let is_sum = |node: &&Node| matches!(node.op, Op::PtrAdd | Op::Add) || node.flags.contains(Flags::DISJOINT);
            let Some(sum) = self.definition(base).filter(is_sum) else { break };
            let fixed = (0..2).find_map(|side| Some((sum.arg(1 - side), self.fixed_word(sum.arg(side))?)));
            let Some((variable, bits)) = fixed else { break };
            (base, constant) = (variable, constant.wrapping_add(bits));
        }
        (Some(base), constant)
    }

    fn fixed_word(&mut self, value: Value) -> Option<u32> {
        self.byte_of(value, 0).0.bits()
    }

    /// What is left over, and what the instruction's field holds. Near offsets leave the same, and so share a base.
    pub fn split_offset(&self, opcode: Opcode, offset: i64, may_be_negative: bool) -> (i64, i32) {
        let range = self.gpu.offset_range(opcode);
        let field = match i32::try_from(offset) {
            Ok(offset) if range.contains(&offset) && (may_be_negative || offset >= 0) => offset,
            _ if offset < 0 && !may_be_negative => 0,
            _ => offset as i32 & range.end(),
        };
        (offset.wrapping_sub(field.into()), field)
    }

    pub fn offset_by(&mut self, base: Src, bytes: i64) -> Src {
        match bytes {
            0 => base,
            _ => self.memoized(MemoKey::Offset(base, bytes), |s| match base.is_pair() {
                true => s.add_wide(base, Src::imm64(bytes as u64), false),
                false => s.word_op(Alu::ADD, base, Src::imm(bytes as u32)),
            }),
        }
    }

    pub fn symbol_address(&mut self, global: Value) -> Src {
        let symbol = self.func[global].symbol().expect("the value is a symbol");
        if let Some(address) = self.module_info.lds.address(symbol) {
            return Src::imm(address);
        }
        self.memoized(MemoKey::Symbol(symbol), |s| {
            let reference = Operand::new(OperandKind::Reference, SGPR, s.out.properties.references.len() as u32);
            s.out.properties.references.push(Reference { symbol, addend: 0 });
            let address = s.fresh(SGPR, 2);
            s.emit(mir::Op::Address, &[&[address.low, address.high]], &[&[reference]]);
            address
        })
    }
}
