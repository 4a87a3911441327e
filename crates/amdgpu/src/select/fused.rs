//! Multiply-adds: contracted from a product and a sum, on the scalar unit, and mixing halves with floats.

use planish_amdgpu_isa::{self as isa, Feature, InlineFloat, Modifiers, Opcode, OperandType};
use planish_ir::{Flags, Intrinsic, Node, Op, Type, Value};
use planish_machine::Operand;

use super::Selector;
use super::emit::is_inline;
use super::source::{Src, SrcMods};
use crate::mir::{SGPR, VGPR};

const FMA: Op = Op::Intrinsic(Intrinsic::Fma);

/// The values that an operation multiplies and adds, each with the sign that it is given.
struct Terms {
    terms: [(Term, SrcMods); 3],
    /// Whether a product and a sum of the source were joined, and if so whether they may be rounded once.
    joined: Option<bool>,
}

#[derive(Clone, Copy)]
enum Term {
    Of(Value),
    Constant(Src),
}

impl Selector<'_> {
    /// The one instruction for an operation that absorbs a product, or the widening of a half.
    pub fn multiply_add_floats(&mut self, node: &Node) -> Option<Src> {
        let Terms { terms, joined } = self.terms(node)?;
        let is_widened =
            |&(term, _): &(Term, SrcMods)| matches!(term, Term::Of(value) if self.widened_half(value).is_some());
        let may_mix = node.ty == Type::F32 && !self.gpu.has(Feature::AvoidMixedFma);
        if may_mix && joined != Some(false) && terms.iter().any(is_widened) {
            let sources = terms.map(|term| self.mixed_src(term));
            return Some(self.valu(Opcode::V_FMA_MIX_F32, &sources));
        }
        let opcode = if joined? { self.opcode_for(FMA, node.ty)? } else { Opcode::V_MAD_F32 };
        let sources = terms.map(|term| self.term_src(term));
        Some(self.float_op(opcode, &sources))
    }

    /// Arithmetic on floats whose only use is to become a half.
    pub fn narrowed_multiply_add(&mut self, wide: Value) -> Option<Src> {
        let node = &self.func[wide];
        let may_mix = node.flags.contains(Flags::CONTRACT) && !self.gpu.has(Feature::AvoidMixedFma);
        if self.uses(wide) != 1 || !self.is_local(wide) || self.is_scalar(wide) || !may_mix {
            return None;
        }
        let sources =
            self.terms(node).filter(|terms| terms.joined != Some(false))?.terms.map(|term| self.mixed_src(term));
        Some(self.valu_over(Opcode::V_FMA_MIXLO_F16, &sources, Src::word(Operand::undefined(VGPR)), Modifiers::NONE))
    }

    /// Multiplying by one and adding minus zero are exact.
    fn terms(&self, node: &Node) -> Option<Terms> {
        const ONE: Term = Term::Constant(Src::imm(1f32.to_bits()));
        let plain = SrcMods::empty();
        let arg = |index| {
            (Term::Of(node.arg(index)), if index == 1 && node.op == Op::FSub { SrcMods::NEGATED } else { plain })
        };
        let terms = match node.op {
            Op::FAdd | Op::FSub if let Some((side, factors, mods, may_fuse)) = self.joinable_product(node) => {
                let terms = [(Term::Of(factors.arg(0)), mods), (Term::Of(factors.arg(1)), plain), arg(1 - side)];
                return Some(Terms { terms, joined: Some(may_fuse) });
            }
            Op::FAdd | Op::FSub => [arg(0), (ONE, plain), arg(1)],
            Op::FMul => [arg(0), arg(1), (Term::Constant(Src::ZERO), SrcMods::NEGATED)],
            FMA | Op::Intrinsic(Intrinsic::Fmuladd) => [0, 1, 2].map(arg),
            _ => return None,
        };
        Some(Terms { terms, joined: None })
    }

    /// The side of a sum that is a product, with its sign. Either both may be contracted, or the chip has an
    /// instruction that rounds as the two would.
    fn joinable_product(&self, sum: &Node) -> Option<(usize, &Node, SrcMods, bool)> {
        let has_unfused = sum.ty == Type::F32 && self.flushes_floats && self.gpu.supports(Opcode::V_MAD_F32);
        let candidates = [0, 1].into_iter().filter_map(|side| {
            let sign = if side == 1 && sum.op == Op::FSub { SrcMods::NEGATED } else { SrcMods::empty() };
            let (product, mods) = self.strip_signs(sum.arg(side), sign);
            let factors = self.defined_by(product, Op::FMul)?;
            let may_fuse = (sum.flags & factors.flags).contains(Flags::CONTRACT);
            // A product that stays saves nothing, and a plain sum can take in a move between lanes.
            let is_idle = self.uses(product) > 1 && self.is_moved_between_lanes(sum.arg(1 - side));
            let is_suitable =
                (may_fuse || has_unfused) && self.is_local(product) && !mods.contains(SrcMods::ABSOLUTE) && !is_idle;
            is_suitable.then_some((self.uses(product), (side, factors, mods, may_fuse)))
        });
        candidates.min_by_key(|&(uses, _)| uses).map(|(_, product)| product)
    }

    /// A `half` that is widened for few enough users that each may as well do it.
    fn widened_half(&self, value: Value) -> Option<(Value, SrcMods)> {
        const MOST_USERS: u32 = 2;
        let (wide, mods) = self.strip_signs(value, SrcMods::empty());
        let widening =
            self.defined_by(wide, Op::FpExt).filter(|_| self.uses(wide) <= MOST_USERS && self.is_local(wide))?;
        Some(self.strip_signs(widening.arg(0), mods)).filter(|&(narrow, _)| self.func[narrow].ty == Type::F16)
    }

    fn term_src(&mut self, (term, sign): (Term, SrcMods)) -> Src {
        let src = match term {
            Term::Of(value) => self.float_src(value),
            Term::Constant(src) => src,
        };
        Src { mods: src.mods ^ sign, ..src }
    }

    /// An inline constant is given as a half: see [`isa::Erratum::MixConstant`].
    fn mixed_src(&mut self, (term, sign): (Term, SrcMods)) -> Src {
        if let Term::Of(value) = term
            && let Some((narrow, mods)) = self.widened_half(value)
        {
            return self.half_src(narrow).with((mods ^ sign) | SrcMods::WIDENED);
        }
        let src = self.term_src((term, sign));
        let Some(bits) = src.bits() else { return src };
        match isa::Operand::inline_constant(bits, OperandType::F32) {
            _ if bits == 0 => src,
            Some(code @ isa::Operand::Float(number))
                if number != InlineFloat::InvTwoPi
                    && let Some(half) = code.inline_bits(OperandType::F16) =>
            {
                Src::imm(half as u32).with(src.mods | SrcMods::WIDENED)
            }
            _ => self.src_in(SGPR, src),
        }
    }

    pub fn scalar_arithmetic(&mut self, node: &Node, args: &[Value], opcode: Opcode) -> Src {
        let is_alone = |product: Value| self.uses(product) == 1 && self.func[product].flags.contains(Flags::CONTRACT);
        let contracts =
            |&side: &usize| node.op == Op::FAdd && node.flags.contains(Flags::CONTRACT) && is_alone(args[side]);
        let contracted = (0..2)
            .filter(contracts)
            .find_map(|side| self.absorbable(args[side], Op::FMul).map(|(a, b)| [a, b, args[1 - side]]));
        let sources: arrayvec::ArrayVec<Src, 3> =
            contracted.as_ref().map_or(args, |args| args).iter().map(|&arg| self.src(arg)).collect();
        match sources[..] {
            [a, b, addend] => self.scalar_multiply_add(node.ty, [a, b], addend),
            _ => self.salu(opcode, &sources),
        }
    }

    fn scalar_multiply_add(&mut self, ty: Type, factors: [Src; 2], addend: Src) -> Src {
        let is_literal = |src: Src| src.bits().is_some() && !is_inline(src, OperandType::F32);
        match factors {
            [a, b] if ty == Type::F32 && addend.bits().is_some() && !is_literal(a) && !is_literal(b) => {
                self.salu(Opcode::S_FMAAK_F32, &[a, b, addend])
            }
            [a, k] | [k, a] if ty == Type::F32 && k.bits().is_some() && !is_literal(a) && !is_literal(addend) => {
                self.salu(Opcode::S_FMAMK_F32, &[a, k, addend])
            }
            _ => {
                let opcode = if ty == Type::F32 { Opcode::S_FMAC_F32 } else { Opcode::S_FMAC_F16 };
                let ([a, b], addend) = (self.scalar_sources(opcode, factors), self.src_in(SGPR, addend));
                self.emit_over(opcode, &[a, b], SGPR, addend, Modifiers::NONE)
            }
        }
    }
}
