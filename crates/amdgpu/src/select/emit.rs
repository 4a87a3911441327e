//! Writing instructions, and making their operands legal: banks, literals, the constant bus and source modifiers.

use std::hash::{BuildHasher, Hash};

use arrayvec::ArrayVec;
use cranelift_entity::EntityRef;
use planish_amdgpu_isa::{
    self as isa, Accepts, Erratum, Feature, Flags, Format, Modifiers, Opcode, OperandInfo, OperandType,
};
use planish_ir::graph::Loop;
use planish_ir::{Block, SymbolId, Value};
use planish_machine::{Bank, Memory, Operand, OperandFlags, OperandKind};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::Selector;
use super::source::{Src, SrcMods, sign_mask};
use super::values::Units;
use crate::mir::{self, MaskOp, Op, SGPR, VGPR};

/// Something that the selector computes by itself, and would otherwise compute many times in a block.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum MemoKey {
    Move(u8, Src),
    /// A copy that is free to be in an even register.
    Even(Src),
    /// A lane mask as a number: this one where it is set, and else zero.
    Number(Value, u32),
    Permute(Src, u32),
    Offset(Src, i64),
    Symbol(SymbolId),
    /// The upper half of a buffer descriptor.
    Limits(Src),
}

const MEMO_SIZE: usize = 256;

impl MemoKey {
    #[inline]
    fn slot(self) -> usize {
        FxBuildHasher.hash_one(self) as usize % MEMO_SIZE
    }
}

/// The latest results. Forgetting one costs only an instruction.
#[derive(Default)]
pub struct Memo(Vec<Option<(Block, MemoKey, Src)>>);

impl Memo {
    pub fn clear(&mut self) {
        self.0.clear();
        self.0.resize(MEMO_SIZE, None);
    }
}

/// The most SGPRs and VGPRs that copies of constants and of SGPRs may hold all through a loop.
const HOISTED_COPIES: [u32; 2] = [32, 8];

/// The copies that have been put in front of the loop at hand.
#[derive(Default)]
pub struct Hoisted {
    preheader: Option<Block>,
    registers: [u32; 2],
    /// By block so far: how many registers there were before it.
    pub first_registers: Vec<u32>,
}

/// The scalar values that one vector instruction reads.
struct ConstantBus {
    room: u32,
    carried: ArrayVec<Src, 2>,
    literal: Option<u32>,
}

impl ConstantBus {
    fn carry(&mut self, src: Src) -> bool {
        let src = src.as_stored();
        if !self.carried.contains(&src) {
            let Some(room) = self.room.checked_sub(1) else { return false };
            self.room = room;
            self.carried.push(src);
        }
        true
    }

    fn carry_literal(&mut self, literal: u32) -> bool {
        let fits = self.literal.is_none_or(|other| other == literal) && self.carry(Src::imm(literal));
        self.literal = self.literal.or(fits.then_some(literal));
        fits
    }
}

pub fn is_inline(src: Src, ty: OperandType) -> bool {
    let extend = |bits: u64| if ty == OperandType::Mask && !src.is_pair() { bits as i32 as u64 } else { bits };
    let is_splat = ty != OperandType::PackedF32 || src.mods.contains(SrcMods::LOW_FOR_HIGH);
    is_splat && src.bits().is_some_and(|bits| isa::Operand::inline_constant(extend(bits), ty).is_some())
}

fn goes_inline(src: Src, info: OperandInfo) -> bool {
    info.accepts.contains(Accepts::INLINE) && is_inline(src, info.ty)
}

fn as_literal(src: Src, ty: OperandType) -> Option<u32> {
    let bits = src.bits().filter(|_| ty != OperandType::PackedF32)?;
    if src.is_pair() { ty.literal(bits) } else { Some(bits as u32) }
}

/// Instructions whose operands are legal already.
impl Selector<'_> {
    /// Adds an instruction from its tuples. An empty one is an absent operand.
    pub fn emit(&mut self, op: Op, defs: &[&[Operand]], uses: &[&[Operand]]) -> &mut mir::Inst {
        let first_operand = self.out.operands.len();
        let defs = defs.iter().map(|tuple| self.push_tuple(tuple)).sum();
        let uses = uses.iter().map(|tuple| self.push_tuple(tuple)).sum();
        self.push_inst(op, first_operand, defs, uses)
    }

    /// The same for tuples that were collected one by one.
    pub fn emit_tuples(&mut self, op: Op, defs: &[Units], uses: &[Units]) -> &mut mir::Inst {
        let [defs, uses] = [defs, uses].map(|list| list.iter().map(|tuple| &tuple[..]).collect::<SmallVec<[_; 8]>>());
        self.emit(op, &defs, &uses)
    }

    pub fn emit_plain(&mut self, opcode: Opcode, defs: &[Src], uses: &[Src]) -> &mut mir::Inst {
        let first_operand = self.out.operands.len();
        let defs = defs.iter().map(|&src| self.push_src(src)).sum();
        let uses = uses.iter().map(|&src| self.push_src(src)).sum();
        self.push_inst(Op::Machine(opcode), first_operand, defs, uses)
    }

    /// An instruction whose result takes the registers of `old`, which are of this bank.
    pub fn emit_over(&mut self, opcode: Opcode, uses: &[Src], bank: Bank, old: Src, modifiers: Modifiers) -> Src {
        let result = self.fresh(bank, 1 + u32::from(old.is_pair()));
        let uses: ArrayVec<Src, 4> = uses.iter().copied().chain([old.flagged(OperandFlags::TIED)]).collect();
        self.emit_plain(opcode, &[result.flagged(OperandFlags::TIED)], &uses).modifiers = modifiers;
        result
    }

    /// A SOPP instruction.
    pub fn emit_control(&mut self, opcode: Opcode, immediate: u16) -> &mut mir::Inst {
        let inst = self.emit_plain(opcode, &[], &[]);
        inst.modifiers = Modifiers::NONE.with_simm16(immediate);
        inst
    }

    #[inline]
    fn push_tuple(&mut self, tuple: &[Operand]) -> u16 {
        if tuple.len() > 1 && self.gpu.has(Feature::PackedF32) {
            self.pairs.note(tuple);
        }
        self.out.operands.push(tuple.first().copied().unwrap_or(Operand::ABSENT));
        self.out.operands.extend(tuple.iter().skip(1).map(|unit| unit.with(OperandFlags::JOINED)));
        tuple.len().max(1) as u16
    }

    #[inline]
    fn push_src(&mut self, src: Src) -> u16 {
        self.push_tuple(&[src.low, src.high][..1 + usize::from(src.is_pair())])
    }

    #[inline]
    fn push_inst(&mut self, opcode: Op, first_operand: usize, defs: u16, uses: u16) -> &mut mir::Inst {
        let (first_operand, modifiers, memory) = (first_operand as u32, Modifiers::NONE, Memory::default());
        let inst = mir::Inst { opcode, defs, uses, first_operand, modifiers, memory, position: self.position };
        self.out.blocks[self.block].insts.push_mut(inst)
    }

    #[inline]
    pub fn fresh(&mut self, bank: Bank, units: u32) -> Src {
        let low = self.out.new_register(bank);
        Src { high: if units > 1 { self.out.new_register(bank) } else { Operand::ABSENT }, ..Src::word(low) }
    }

    pub fn fresh_units(&mut self, bank: Bank, units: usize) -> Units {
        (0..units).map(|_| self.out.new_register(bank)).collect()
    }

    #[inline]
    fn recall(&self, block: Block, key: MemoKey) -> Option<Src> {
        let (made_in, known, result) = self.memo.0[key.slot()]?;
        (made_in == block && known == key).then_some(result)
    }

    pub fn memoized(&mut self, key: MemoKey, compute: impl FnOnce(&mut Self) -> Src) -> Src {
        self.recall(self.block, key).unwrap_or_else(|| {
            let result = compute(self);
            self.memo.0[key.slot()] = Some((self.block, key, result));
            result
        })
    }

    pub fn is_in_loop(&self) -> bool {
        self.analyses.shape.loops.depth(self.block) > 0
    }

    /// Where a constant or an SGPR is copied: before the two innermost loops that leave it alone, while they have room.
    fn home_of_copy(&mut self, bank: Bank, src: Src) -> Block {
        let loops = self.analyses.shape.loops;
        let is_outside = |&id: &Loop| {
            let first = self.hoisted.first_registers[loops.header(id).index()];
            src.bits().is_some() || src.units().all(|unit| unit.is_register_of(SGPR) && unit.payload < first)
        };
        let Some(inner) = loops.innermost(self.block).filter(|id| (bank == SGPR || bank == VGPR) && is_outside(id))
        else {
            return self.block;
        };
        let header = loops.header(loops.parent(inner).filter(is_outside).unwrap_or(inner));
        let preheader = self.func.blocks[header].preds[0].block;
        if self.recall(preheader, MemoKey::Move(bank.0, src)).is_some() {
            return preheader;
        }
        if self.hoisted.preheader.replace(preheader) != Some(preheader) {
            self.hoisted.registers = [0; 2];
        }
        let bank = bank.index();
        self.hoisted.registers[bank] += 1 + u32::from(src.is_pair());
        if self.hoisted.registers[bank] <= HOISTED_COPIES[bank] { preheader } else { self.block }
    }
}

/// Moving between banks. Only a uniform value may be asked for in SGPRs.
impl Selector<'_> {
    /// A new register with the same value.
    pub fn copy_unit(&mut self, bank: Bank, unit: Operand) -> Operand {
        let copy = self.out.new_register(bank);
        let reads_back = bank == SGPR && unit.is_register_of(VGPR);
        self.emit(if reads_back { Op::Machine(Opcode::V_READFIRSTLANE_B32) } else { Op::Copy }, &[&[copy]], &[&[unit]]);
        copy
    }

    pub fn unit_or_copy(&mut self, bank: Bank, unit: Operand) -> Operand {
        match unit.kind() {
            OperandKind::Undefined => Operand::undefined(bank),
            OperandKind::Absent => unit,
            _ if unit.is_register_of(bank) => unit,
            _ => self.copy_unit(bank, unit),
        }
    }

    #[inline]
    pub fn src_in(&mut self, bank: Bank, src: Src) -> Src {
        if src.is_in(bank) && src.high.kind() != OperandKind::Undefined {
            return src;
        }
        self.move_to(bank, src)
    }

    fn move_to(&mut self, bank: Bank, src: Src) -> Src {
        let home = self.home_of_copy(bank, src.as_stored());
        let block = std::mem::replace(&mut self.block, home);
        let moved = self.memoized(MemoKey::Move(bank.0, src.as_stored()), |s| {
            if src.is_pair() && (src.bits().is_some() || bank == VGPR && src.high.vreg().is_some() && src.is_in(SGPR)) {
                // One copy, so that it can be one move.
                let copy = s.fresh(bank, 2);
                s.emit(Op::Copy, &[&[copy.low], &[copy.high]], &[&[src.low], &[src.high]]);
                return copy;
            }
            Src { low: s.unit_or_copy(bank, src.low), high: s.unit_or_copy(bank, src.high), ..Src::ZERO }
        });
        self.block = block;
        moved.with(src.mods)
    }

    pub fn tuple_in(&mut self, bank: Bank, units: &[Operand]) -> Units {
        match units {
            [_] | [_, _] => self.src_in(bank, Src::from_units(units)).into(),
            _ => units.iter().map(|&unit| self.unit_or_copy(bank, unit)).collect(),
        }
    }

    pub fn value_in(&mut self, bank: Bank, value: Value) -> Src {
        let src = self.src(value);
        self.src_in(bank, src)
    }

    pub fn scalar_value(&mut self, value: Value) -> Src {
        let src = self.src(value);
        self.scalar_src(src)
    }

    /// As a constant or in SGPRs, and so fit for any scalar instruction that has no other literal.
    pub fn scalar_src(&mut self, src: Src) -> Src {
        if !src.is_pair() && src.bits().is_some() { src } else { self.src_in(SGPR, src) }
    }

    /// Must be followed at once by the instruction that reads M0.
    pub fn set_m0(&mut self, src: Src) {
        self.salu_into(Opcode::S_MOV_B32, &[Src::M0], &[src]);
    }
}

/// Scalar instructions.
impl Selector<'_> {
    /// Readies the sources of a scalar instruction, so that nothing comes between it and the one that sets SCC.
    pub fn scalar_sources<const N: usize>(&mut self, opcode: Opcode, mut sources: [Src; N]) -> [Src; N] {
        self.legalize_scalar(opcode, &mut sources);
        sources
    }

    fn legalize_scalar(&mut self, opcode: Opcode, sources: &mut [Src]) {
        let mut literal = None;
        for (src, info) in sources.iter_mut().zip(&self.gpu.operands(opcode)[opcode.defs()..]) {
            // See `Erratum::ScalarHalfConstant`.
            let takes_constant = info.ty != OperandType::F16 || opcode.format() != Format::Sop1;
            if src.is_in(SGPR) || takes_constant && goes_inline(*src, *info) {
                continue;
            }
            match as_literal(*src, info.ty).filter(|_| takes_constant && info.accepts.contains(Accepts::LITERAL)) {
                Some(bits) if *literal.get_or_insert(bits) == bits => {}
                _ => *src = self.src_in(SGPR, *src),
            }
        }
    }

    pub fn salu_into(&mut self, opcode: Opcode, defs: &[Src], sources: &[Src]) -> &mut mir::Inst {
        let mut sources: ArrayVec<Src, 3> = sources.iter().copied().collect();
        self.legalize_scalar(opcode, &mut sources);
        self.emit_plain(opcode, defs, &sources)
    }

    pub fn salu(&mut self, opcode: Opcode, sources: &[Src]) -> Src {
        let result = self.fresh(SGPR, self.gpu.operands(opcode)[0].dwords(self.gpu));
        self.salu_into(opcode, &[result], sources);
        result
    }

    pub fn mask_op(&mut self, op: MaskOp, sources: &[Src]) -> Src {
        self.salu(op.opcode(self.gpu), sources)
    }

    pub fn exec(&self) -> Src {
        Src::from_units(&mir::EXEC[..mir::mask_units(self.gpu)])
    }
}

/// Vector instructions.
impl Selector<'_> {
    #[inline]
    pub fn valu(&mut self, opcode: Opcode, sources: &[Src]) -> Src {
        self.valu_with(opcode, sources, opcode.default_modifiers())[0]
    }

    /// Returns the result and, if there is one, the carry.
    pub fn valu_with(&mut self, opcode: Opcode, sources: &[Src], modifiers: Modifiers) -> [Src; 2] {
        let mut sources: ArrayVec<Src, 4> = sources.iter().copied().collect();
        let modifiers = self.legalize_vector(opcode, &mut sources, modifiers);
        let mut results = [Src::ABSENT; 2];
        for (result, info) in results.iter_mut().zip(&self.gpu.operands(opcode)[..opcode.defs()]) {
            *result = self.fresh(if info.accepts.contains(Accepts::VGPR) { VGPR } else { SGPR }, info.dwords(self.gpu));
        }
        let mut defs = results;
        if self.is_early(opcode) {
            defs[0] = defs[0].flagged(OperandFlags::EARLY);
        } else if matches!(opcode, Opcode::V_FMA_F32 | Opcode::V_FMA_F16 | Opcode::V_FMA_F64 | Opcode::V_MAD_F32)
            && sources[2].is_in(VGPR)
        {
            // The accumulating forms are shorter, and can be issued in pairs.
            sources[2] = sources[2].flagged(OperandFlags::REUSED);
        }
        if self.gpu.is_wave64() && self.gpu.has_erratum(Erratum::Wave64Overlap) {
            let (infos, last) = (opcode.operands(), opcode.defs() - 1);
            let mut data = sources.iter().zip(&infos[last + 1..]).filter(|(_, info)| info.ty != OperandType::Mask);
            if infos[last].ty == OperandType::Mask && data.any(|(src, _)| src.is_in(SGPR)) {
                defs[last] = defs[last].flagged(OperandFlags::EARLY);
            }
        }
        self.emit_plain(opcode, &defs[..opcode.defs()], &sources).modifiers = modifiers;
        results
    }

    /// An instruction that keeps some of `old`.
    pub fn valu_over(&mut self, opcode: Opcode, sources: &[Src], old: Src, modifiers: Modifiers) -> Src {
        let mut sources: ArrayVec<Src, 4> = sources.iter().copied().collect();
        let modifiers = self.legalize_vector(opcode, &mut sources, modifiers);
        let old = self.src_in(VGPR, old);
        self.emit_over(opcode, &sources, VGPR, old, modifiers)
    }

    pub fn is_early(&self, opcode: Opcode) -> bool {
        let is_wide_mad = matches!(opcode, Opcode::V_MAD_U64_U32 | Opcode::V_MAD_I64_I32);
        opcode.is(Flags::EARLY_CLOBBER) || is_wide_mad && self.gpu.has_erratum(Erratum::MadOverlap)
    }

    /// Asks for a mask to be in VCC, where the short encodings expect it.
    pub fn prefer_vcc(&mut self, mask: Src) {
        for (unit, vcc) in mask.units().zip(isa::Registers::VCC as u8..) {
            unit.vreg().into_iter().for_each(|vreg| self.out.registers[vreg].preferred = Some(vcc));
        }
    }

    /// Copies what cannot be read in place, and returns the modifiers with those of the sources added.
    pub fn legalize_vector(&mut self, opcode: Opcode, sources: &mut [Src], mut modifiers: Modifiers) -> Modifiers {
        let infos = &self.gpu.operands(opcode)[opcode.defs()..];
        let room = self.gpu.constant_bus_limit(opcode) - u32::from(opcode.is(Flags::READS_VCC));
        let mut bus =
            ConstantBus { room: if modifiers.is_dpp() { 0 } else { room }, carried: ArrayVec::new(), literal: None };
        for (src, &info) in sources.iter_mut().zip(infos) {
            if !src.mods.is_empty() {
                modifiers = self.apply_mods(opcode, src, info, modifiers);
            }
            // Masks and lane numbers have no other place to go, so they board the bus first.
            if !info.accepts.contains(Accepts::VGPR) && !goes_inline(*src, info) {
                *src = self.src_in(SGPR, *src);
                bus.carry(*src);
            }
        }
        for (index, info) in infos.iter().enumerate().take(sources.len()) {
            let src = sources[index];
            if src.touches_vgpr() || modifiers.is_dpp() {
                sources[index] = self.src_in(VGPR, src);
                continue;
            }
            let is_free = !info.accepts.contains(Accepts::VGPR) || goes_inline(src, *info);
            let takes_literal = || {
                info.accepts.contains(Accepts::LITERAL) || self.shrinks_for_literal(opcode, sources, index, modifiers)
            };
            if is_free || as_literal(src, info.ty).is_some_and(|literal| takes_literal() && bus.carry_literal(literal))
            {
                continue;
            }
            if !(info.accepts.contains(Accepts::SGPR) && bus.carry(src)) {
                sources[index] = self.src_in(VGPR, src);
                continue;
            }
            // Equal sources have one place on the bus, so they must share the one copy.
            let (stored, copy) = (src.as_stored(), self.src_in(SGPR, src).as_stored());
            for same in sources[index..].iter_mut().chain(&mut bus.carried).filter(|other| other.as_stored() == stored)
            {
                *same = copy.with(same.mods);
            }
        }
        modifiers
    }

    /// Whether a short encoding, which always takes a literal, will be open to the instruction after allocation.
    fn shrinks_for_literal(&self, opcode: Opcode, sources: &[Src], index: usize, modifiers: Modifiers) -> bool {
        let has_form = match opcode.format() {
            Format::Vop1 => true,
            Format::Vop2 => opcode.operands().len() == 3 && (index == 0 || opcode.commuted().is_some()),
            _ => {
                let with_literal = [(Opcode::V_FMA_F32, Opcode::V_FMAAK_F32), (Opcode::V_MAD_F32, Opcode::V_MADAK_F32)];
                let is_addend_beside_inline = |factors: [usize; 2]| {
                    index == 2 && is_inline(sources[factors[0]], OperandType::F32) && sources[factors[1]].is_in(VGPR)
                };
                return with_literal.iter().any(|&(long, short)| opcode == long && self.gpu.supports(short))
                    && (others_are_plain(sources, index, modifiers)
                        || modifiers == Modifiers::NONE && [[0, 1], [1, 0]].into_iter().any(is_addend_beside_inline));
            }
        };
        has_form && self.gpu.has_short_form(opcode) && others_are_plain(sources, index, modifiers)
    }

    /// Turns a source's modifiers into the instruction's, or into more instructions where the opcode lacks them.
    fn apply_mods(&mut self, opcode: Opcode, src: &mut Src, info: OperandInfo, modifiers: Modifiers) -> Modifiers {
        let (allowed, bit) = (self.gpu.modifiers(opcode), info.modifier_bit());
        let is_packed = opcode.default_modifiers() == Modifiers::PACKED;
        // On a source that is one number, such as a dot product's accumulator, `neg_hi` takes the absolute value.
        let has_two_signs = is_packed && info.ty != OperandType::F32;
        let reaches_half = allowed.op_sel() & bit != 0 && (src.is_in(VGPR) || opcode.format() == Format::Vop3p);
        if src.mods.contains(SrcMods::HIGH) && !reaches_half {
            *src = self.shift_down(src.low, 2).with(src.mods - SrcMods::HIGH);
        }
        if src.mods.contains(SrcMods::ABSOLUTE) && (is_packed || allowed.abs() & bit == 0)
            || src.mods.contains(SrcMods::NEGATED) && allowed.neg() & bit == 0
        {
            let signs = SrcMods::NEGATED | SrcMods::ABSOLUTE;
            *src = self.change_sign(*src, sign_mask(info.ty)).with(src.mods - signs);
        }
        let bit_if = |mods| if src.mods.contains(mods) { bit } else { 0 };
        let high_bit = if has_two_signs { bit_if(SrcMods::NEGATED) } else { bit_if(SrcMods::ABSOLUTE) };
        let op_sel_hi = modifiers.op_sel_hi() & !bit_if(SrcMods::LOW_FOR_HIGH) | bit_if(SrcMods::WIDENED);
        modifiers
            .with_neg(modifiers.neg() | bit_if(SrcMods::NEGATED))
            .with_abs(modifiers.abs() | high_bit)
            .with_op_sel(modifiers.op_sel() | bit_if(SrcMods::HIGH))
            .with_op_sel_hi(op_sel_hi)
    }

    /// The scalar instruction if no source is in a VGPR, or else the vector one.
    pub fn alu(&mut self, op: Alu, a: Src, b: Src) -> Src {
        let Alu(scalar, vector) = op;
        if !a.touches_vgpr() && !b.touches_vgpr() {
            return self.salu(scalar, &[a, b]);
        }
        self.valu(vector, &if op.takes_count_first() { [b, a] } else { [a, b] })
    }
}

fn others_are_plain(sources: &[Src], index: usize, modifiers: Modifiers) -> bool {
    modifiers == Modifiers::NONE && sources.iter().enumerate().all(|(other, src)| other == index || src.is_in(VGPR))
}

/// An operation on two sources that both units have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Alu(Opcode, Opcode);

impl Alu {
    pub const ADD: Alu = Alu(Opcode::S_ADD_I32, Opcode::V_ADD_NC_U32);
    pub const SUB: Alu = Alu(Opcode::S_SUB_I32, Opcode::V_SUB_NC_U32);
    pub const MUL: Alu = Alu(Opcode::S_MUL_I32, Opcode::V_MUL_LO_U32);
    pub const UMUL_HIGH: Alu = Alu(Opcode::S_MUL_HI_U32, Opcode::V_MUL_HI_U32);
    pub const SMUL_HIGH: Alu = Alu(Opcode::S_MUL_HI_I32, Opcode::V_MUL_HI_I32);
    pub const AND: Alu = Alu(Opcode::S_AND_B32, Opcode::V_AND_B32);
    pub const OR: Alu = Alu(Opcode::S_OR_B32, Opcode::V_OR_B32);
    pub const XOR: Alu = Alu(Opcode::S_XOR_B32, Opcode::V_XOR_B32);
    pub const XNOR: Alu = Alu(Opcode::S_XNOR_B32, Opcode::V_XNOR_B32);
    pub const SMIN: Alu = Alu(Opcode::S_MIN_I32, Opcode::V_MIN_I32);
    pub const SMAX: Alu = Alu(Opcode::S_MAX_I32, Opcode::V_MAX_I32);
    pub const UMIN: Alu = Alu(Opcode::S_MIN_U32, Opcode::V_MIN_U32);
    pub const UMAX: Alu = Alu(Opcode::S_MAX_U32, Opcode::V_MAX_U32);
    pub const SHL: Alu = Alu(Opcode::S_LSHL_B32, Opcode::V_LSHLREV_B32);
    pub const LSHR: Alu = Alu(Opcode::S_LSHR_B32, Opcode::V_LSHRREV_B32);
    pub const ASHR: Alu = Alu(Opcode::S_ASHR_I32, Opcode::V_ASHRREV_I32);
    pub const SHL64: Alu = Alu(Opcode::S_LSHL_B64, Opcode::V_LSHLREV_B64);
    pub const LSHR64: Alu = Alu(Opcode::S_LSHR_B64, Opcode::V_LSHRREV_B64);
    pub const ASHR64: Alu = Alu(Opcode::S_ASHR_I64, Opcode::V_ASHRREV_I64);

    fn takes_count_first(self) -> bool {
        matches!(self, Alu::SHL | Alu::LSHR | Alu::ASHR | Alu::SHL64 | Alu::LSHR64 | Alu::ASHR64)
    }
}
