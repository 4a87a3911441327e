//! Arithmetic on two floats at once. Each source is one aligned pair of registers, or one register for both lanes.
//!
//! A register can be part of only one pair without a copy. Where a source would need copies, two plain instructions
//! are cheaper, unless many share the copies.

use arrayvec::ArrayVec;
use planish_amdgpu_isa::{Erratum, Opcode, OperandType};
use planish_ir::{Op, Value};
use planish_machine::{Operand, OperandKind};
use planish_opt::FEWEST_SHARERS;

use super::Selector;
use super::emit::{MemoKey, is_inline};
use super::source::{Src, SrcMods};
use crate::mir::{SGPR, VGPR};

/// For each register, the pair that it was first put in.
#[derive(Default)]
pub struct Pairs(Vec<Option<[u32; 2]>>);

impl Pairs {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn note(&mut self, tuple: &[Operand]) {
        for &[low, high] in tuple.as_chunks().0 {
            if low.vreg().is_some() && high.vreg().is_some() && self.of(low).or(self.of(high)).is_none() {
                self.0.resize(self.0.len().max(low.index().max(high.index()) + 1), None);
                [self.0[low.index()], self.0[high.index()]] = [Some([low.payload, high.payload]); 2];
            }
        }
    }

    fn of(&self, register: Operand) -> Option<[u32; 2]> {
        *self.0.get(register.index())?
    }

    /// How a packed instruction can read two words where they are.
    fn source(&self, src: Src) -> Option<Src> {
        let ((low, high), signs) = (src.halves(), src.mods);
        let is_undefined = |half: Src| half.low.kind() == OperandKind::Undefined;
        if low == high || is_undefined(low) || is_undefined(high) {
            return Some(if is_undefined(low) { high } else { low }.with(signs | SrcMods::LOW_FOR_HIGH));
        }
        if src.bits().is_some() {
            return Some(src);
        }
        let numbers = [low.low.vreg().and(Some(low.low.payload))?, high.low.vreg().and(Some(high.low.payload))?];
        match self.of(low.low).or(self.of(high.low)) {
            _ if low.low.bank() != high.low.bank() => None,
            Some([first, second]) if numbers == [second, first] => {
                Some(Src::pair(high, low).with(signs | SrcMods::HIGH | SrcMods::LOW_FOR_HIGH))
            }
            pair => pair.is_none_or(|pair| pair == numbers).then_some(src),
        }
    }
}

impl Selector<'_> {
    /// A float instruction, which may be packed.
    pub fn float_op(&mut self, opcode: Opcode, sources: &[Src]) -> Src {
        let plain = match opcode {
            Opcode::V_PK_ADD_F32 => Opcode::V_ADD_F32,
            Opcode::V_PK_MUL_F32 => Opcode::V_MUL_F32,
            Opcode::V_PK_FMA_F32 => Opcode::V_FMA_F32,
            _ => return self.valu(opcode, sources),
        };
        let factors =
            if opcode == Opcode::V_PK_FMA_F32 && self.gpu.has_erratum(Erratum::PackedFmaHighSecond) { 2 } else { 0 };
        if let Some(mut packed) =
            sources.iter().map(|&src| self.pairs.source(src)).collect::<Option<ArrayVec<Src, 3>>>()
            && !packed[..factors].iter().any(|factor| factor.mods.contains(SrcMods::HIGH))
        {
            packed[..factors].iter_mut().for_each(|factor| *factor = self.in_even_register(*factor));
            return self.valu(opcode, &packed);
        }
        self.lane_by_lane(plain, sources)
    }

    pub fn lane_by_lane(&mut self, plain: Opcode, sources: &[Src]) -> Src {
        let [low, high] = [false, true].map(|is_high| {
            let lane = |src: &Src| Src::word(if is_high { src.high } else { src.low }).with(src.mods);
            self.valu(plain, &sources.iter().map(lane).collect::<ArrayVec<Src, 3>>())
        });
        Src::pair(low, high)
    }

    /// Two floats. If many instructions read them together, they are worth a copy into a pair of their own.
    pub fn pair_src(&mut self, value: Value) -> Src {
        let src = self.src(value);
        let may_move = matches!(self.func[value].op, Op::BuildVector | Op::Shuffle)
            && self.can_redefine(value)
            && src.touches_vgpr();
        if !may_move || self.uses(value) < FEWEST_SHARERS || self.pairs.source(src).is_some() {
            return src;
        }
        // The allocator would coalesce a copy, and then make it again for each reader.
        let [low, high] = [src.low, src.high].map(|unit| self.valu(Opcode::V_MOV_B32, &[Src::word(unit)]));
        self.define(value, Src::pair(low, high));
        Src::pair(low, high)
    }

    /// Makes one float for both lanes the low half of a pair, so that no `op_sel` is needed to reach it.
    fn in_even_register(&mut self, src: Src) -> Src {
        if src.is_pair() || is_inline(src, OperandType::PackedF32) {
            return src;
        }
        let bank = if src.touches_vgpr() { VGPR } else { SGPR };
        let word = self.src_in(bank, src.as_stored());
        let is_odd =
            word.low.vreg().is_none() || self.pairs.of(word.low).is_some_and(|[_, high]| high == word.low.payload);
        let even =
            if is_odd { self.memoized(MemoKey::Even(word), |s| Src::word(s.copy_unit(bank, word.low))) } else { word };
        Src::pair(even, Src::word(Operand::undefined(bank))).with(src.mods)
    }
}
