//! Arithmetic on 64-bit integers and pointers. A half that is known, or does not change, costs nothing.

use planish_amdgpu_isa::{Feature, Modifiers, Opcode, OperandType, Registers};
use planish_ir::{IntPredicate, Node, Op, Result, Type, Value};

use super::Selector;
use super::emit::{Alu, is_inline};
use super::source::Src;
use crate::mir::{SGPR, VGPR};

/// The largest shift that `v_lshl_add_u64` takes.
const MAX_ADD_SHIFT: u64 = 4;

/// A 64-bit product of two words.
struct Product {
    factors: [Src; 2],
    signed: bool,
}

impl Selector<'_> {
    pub fn wide(&mut self, value: Value, node: &Node, alu: Alu) -> Result<Src> {
        let (a, b) = (node.arg(0), node.arg(1));
        let is_short_shift = || self.known(b).max() < 32;
        let low_half_stands_alone = match node.op {
            Op::Add | Op::Sub | Op::Mul => true,
            Op::Shl => is_short_shift(),
            Op::LShr => is_short_shift() && self.fits_word(a),
            _ => false,
        };
        if low_half_stands_alone && self.fits_word(value) {
            let (a, b) = (self.word_for(value, a), self.word_for(value, b));
            return Ok(Src::pair(self.word_op(alu, a, b), Src::ZERO));
        }
        Ok(match node.op {
            Op::Add | Op::PtrAdd if let Some(sum) = self.fused_add(value, a, b) => sum,
            Op::Add | Op::PtrAdd if let Some(sum) = self.fused_add(value, b, a) => sum,
            Op::Add | Op::PtrAdd | Op::Sub => {
                let (a, b) = (self.wide_for(value, a), self.wide_for(value, b));
                self.add_wide(a, b, node.op == Op::Sub)
            }
            Op::Mul => self.multiply_wide(value, a, b),
            Op::And | Op::Or | Op::Xor => self.logic_wide(value, node, alu),
            Op::LShr | Op::AShr if let Some(field) = self.wide_bit_field(value, node) => field,
            Op::Shl | Op::LShr | Op::AShr => self.shift_wide(value, node, alu),
            _ => return Err(self.refuse(node)),
        })
    }

    fn logic_wide(&mut self, value: Value, node: &Node, alu: Alu) -> Src {
        use Opcode::*;
        if let Some(([_, opcode], a, b)) = self.inverting_logic(node) {
            let (a, b) = (self.wide_for(value, a), self.wide_for(value, b));
            let ((a0, a1), (b0, b1)) = (a.halves(), b.halves());
            match opcode {
                _ if self.is_scalar(value) => return self.salu(opcode, &[a, b]),
                S_XNOR_B64 => return Src::pair(self.alu(Alu::XNOR, a0, b0), self.alu(Alu::XNOR, a1, b1)),
                S_AND_NOT1_B64 if b.is_in(VGPR) => {
                    let mut and_not = |a, b| self.valu(V_BFI_B32, &[b, Src::ZERO, a]);
                    return Src::pair(and_not(a0, b0), and_not(a1, b1));
                }
                _ => {}
            }
        }
        let (a, b) = (self.wide_for(value, node.arg(0)), self.wide_for(value, node.arg(1)));
        let changes_both = b.is_in(SGPR) || b.bits().is_some_and(|bits| node.op == Op::Xor && bits == u64::MAX);
        if a.is_in(SGPR) && changes_both {
            let opcode = [(Op::And, S_AND_B64), (Op::Or, S_OR_B64)].into_iter().find(|row| row.0 == node.op);
            return self.salu(opcode.map_or(S_XOR_B64, |row| row.1), &[a, b]);
        }
        let ((a0, a1), (b0, b1)) = (a.halves(), b.halves());
        Src::pair(self.word_op(alu, a0, b0), self.word_op(alu, a1, b1))
    }

    /// A right shift of a left shift that leaves some bits of the low word.
    fn wide_bit_field(&mut self, value: Value, node: &Node) -> Option<Src> {
        let (source, left) = self.absorbable(node.arg(0), Op::Shl)?;
        let (left, right) = (self.constant(left)?, self.constant(node.arg(1))?);
        if left < 32 || right < left || right > 63 {
            return None;
        }
        let (source, signed) = (self.word_for(value, source), node.op == Op::AShr);
        let low = self.extract_bits(source, (right - left) as u32, 64 - right as u32, signed);
        Some(Src::pair(low, if signed { self.alu(Alu::ASHR, low, Src::imm(31)) } else { Src::ZERO }))
    }

    /// A compare that asks whether a vector sum or difference wrapped. That is then done again, with a carry.
    pub fn carry_out(&mut self, predicate: IntPredicate, compare: &Node) -> Option<Src> {
        use Opcode::*;
        let (less, greater) = match predicate {
            IntPredicate::Ult => (compare.arg(0), compare.arg(1)),
            IntPredicate::Ugt => (compare.arg(1), compare.arg(0)),
            _ => return None,
        };
        let is_sum = |node: &Node| node.op == Op::Add && [node.arg(0), node.arg(1)].contains(&greater);
        let is_difference = |node: &Node| node.op == Op::Sub && [node.arg(0), node.arg(1)] == [less, greater];
        let (result, opcodes) = match () {
            _ if is_sum(&self.func[less]) => (less, [V_ADD_CO_U32, V_ADD_CO_CI_U32]),
            _ => (self.previous.filter(|&last| is_difference(&self.func[last]))?, [V_SUB_CO_U32, V_SUB_CO_CI_U32]),
        };
        let node = &self.func[result];
        if !matches!(node.ty, Type::I32 | Type::I64) || self.is_scalar(result) || !self.can_redefine(result) {
            return None;
        }
        let (a, b) = (self.src(node.arg(0)), self.src(node.arg(1)));
        let ((a0, a1), (b0, b1)) = (a.halves(), b.halves());
        let [mut sum, mut carry] = self.with_carry(opcodes[0], a0, b0);
        if a.is_pair() {
            let [high, out] = self.valu_with(opcodes[1], &[a1, b1, carry], Modifiers::NONE);
            (sum, carry) = (Src::pair(sum, high), out);
        }
        self.define(result, sum);
        Some(carry)
    }

    /// The result and the carry. Where only the short encoding takes a literal, that puts the carry in VCC.
    fn with_carry(&mut self, opcode: Opcode, a: Src, b: Src) -> [Src; 2] {
        let has_literal = b.bits().is_some() && !is_inline(b, OperandType::I32);
        let results = if has_literal && a.is_in(VGPR) && !self.gpu.has(Feature::Vop3Literal) {
            let [sum, carry] = [self.fresh(VGPR, 1), self.fresh(SGPR, 2)];
            self.emit_plain(opcode, &[sum, carry.fixed(Registers::VCC)], &[a, b]);
            [sum, carry]
        } else {
            self.valu_with(opcode, &[a, b], Modifiers::NONE)
        };
        self.prefer_vcc(results[1]);
        results
    }

    pub fn fits_word(&self, value: Value) -> bool {
        self.known(value).active_bits() <= 32
    }

    pub fn fits_signed_word(&self, value: Value) -> bool {
        self.analyses.known.sign_bits(value) > 32
    }

    /// An argument, read back if the result is to be scalar.
    fn wide_for(&mut self, result: Value, arg: Value) -> Src {
        let (low, high) = self.src(arg).halves();
        let halves = [low, if self.fits_word(arg) { Src::ZERO } else { high }];
        let [low, high] = if self.is_scalar(result) { halves.map(|half| self.scalar_src(half)) } else { halves };
        Src::pair(low, high)
    }

    pub fn add_wide(&mut self, a: Src, b: Src, subtract: bool) -> Src {
        use Opcode::*;
        let pick = |add, sub| if subtract { sub } else { add };
        let ((a0, a1), (b0, b1)) = (a.halves(), b.halves());
        if b0 == Src::ZERO {
            return Src::pair(a0, self.word_op(if subtract { Alu::SUB } else { Alu::ADD }, a1, b1));
        }
        if !a.touches_vgpr() && !b.touches_vgpr() {
            if self.gpu.supports(S_ADD_NC_U64) {
                return self.salu(pick(S_ADD_NC_U64, S_SUB_NC_U64), &[a, b]);
            }
            let upper = self.scalar_sources(S_ADDC_U32, [a1, b1]);
            let low = self.salu(pick(S_ADD_U32, S_SUB_U32), &[a0, b0]);
            return Src::pair(low, self.salu(pick(S_ADDC_U32, S_SUBB_U32), &upper));
        }
        if !subtract && self.gpu.supports(V_LSHL_ADD_U64) {
            return self.valu(V_LSHL_ADD_U64, &[a, Src::ZERO, b]);
        }
        let [low, carry] = self.with_carry(pick(V_ADD_CO_U32, V_SUB_CO_U32), a0, b0);
        let [high, unused] = self.valu_with(pick(V_ADD_CO_CI_U32, V_SUB_CO_CI_U32), &[a1, b1, carry], Modifiers::NONE);
        self.prefer_vcc(unused);
        Src::pair(low, high)
    }

    /// One vector instruction for a sum with a scaled word, which is what most addresses are.
    fn fused_add(&mut self, sum: Value, addend: Value, term: Value) -> Option<Src> {
        if self.is_scalar(sum) || self.is_scalar(term) {
            return None;
        }
        if self.gpu.supports(Opcode::V_LSHL_ADD_U64) && self.uses(term) > 1 {
            return None;
        }
        if let Some(product) = self.as_product(term) {
            let addend = self.wide_for(sum, addend);
            return Some(self.multiply_add_wide(product, addend));
        }
        let (shifted, count) = self.absorbable(term, Op::Shl).filter(|_| self.gpu.supports(Opcode::V_LSHL_ADD_U64))?;
        let count = self.constant(count).filter(|&count| count <= MAX_ADD_SHIFT)?;
        let sources = [self.wide_for(sum, shifted), Src::imm(count as u32), self.wide_for(sum, addend)];
        Some(self.valu(Opcode::V_LSHL_ADD_U64, &sources))
    }

    fn as_product(&mut self, value: Value) -> Option<Product> {
        let node = self.definition(value)?;
        let (a, b) = match node.op {
            Op::Mul if self.uses(value) == 1 && self.is_local(value) => {
                return self.product_of(node.arg(0), node.arg(1));
            }
            Op::Shl => (node.arg(0), 1 << self.constant(node.arg(1)).filter(|&count| count < 31)?),
            _ => (value, 1),
        };
        // A word that needs no scaling and no sign is as cheap to add with a carry.
        let is_worthwhile = !self.fits_word(value) && (self.fits_word(a) || self.fits_signed_word(a));
        is_worthwhile.then(|| Product { factors: [self.src(a).lower(), Src::imm(b)], signed: !self.fits_word(a) })
    }

    fn product_of(&mut self, a: Value, b: Value) -> Option<Product> {
        let signed = !(self.fits_word(a) && self.fits_word(b));
        let fits = !signed || self.fits_signed_word(a) && self.fits_signed_word(b);
        fits.then(|| Product { factors: [self.src(a).lower(), self.src(b).lower()], signed })
    }

    fn multiply_add_wide(&mut self, Product { factors: [a, b], signed }: Product, addend: Src) -> Src {
        self.valu(if signed { Opcode::V_MAD_I64_I32 } else { Opcode::V_MAD_U64_U32 }, &[a, b, addend])
    }

    fn multiply_wide(&mut self, value: Value, a: Value, b: Value) -> Src {
        let (x, y) = (self.wide_for(value, a), self.wide_for(value, b));
        let ((a0, a1), (b0, b1)) = (x.halves(), y.halves());
        let exact = self.product_of(a, b);
        let signed = exact.as_ref().is_some_and(|product| product.signed);
        let (low, mut high) = if x.touches_vgpr() || y.touches_vgpr() {
            self.multiply_add_wide(Product { factors: [a0, b0], signed }, Src::imm64(0)).halves()
        } else if exact.is_none() && self.gpu.supports(Opcode::S_MUL_U64) {
            return self.salu(Opcode::S_MUL_U64, &[x, y]);
        } else {
            (self.word_op(Alu::MUL, a0, b0), self.alu(if signed { Alu::SMUL_HIGH } else { Alu::UMUL_HIGH }, a0, b0))
        };
        if exact.is_none() {
            let cross = [self.word_op(Alu::MUL, a0, b1), self.word_op(Alu::MUL, a1, b0)];
            high = match high.touches_vgpr() && !cross.contains(&Src::ZERO) {
                true => self.valu(Opcode::V_ADD3_U32, &[high, cross[0], cross[1]]),
                false => cross.into_iter().fold(high, |sum, term| self.word_op(Alu::ADD, sum, term)),
            };
        }
        Src::pair(low, high)
    }

    fn shift_wide(&mut self, value: Value, node: &Node, word: Alu) -> Src {
        let (source, count) = (self.wide_for(value, node.arg(0)), self.word_for(value, node.arg(1)));
        let (low, high) = source.halves();
        match (node.op, count.bits().map(|count| count as u32 % 64)) {
            (Op::Shl, Some(count @ 32..)) => Src::pair(Src::ZERO, self.word_op(word, low, Src::imm(count - 32))),
            (Op::LShr, Some(count @ 32..)) => Src::pair(self.word_op(word, high, Src::imm(count - 32)), Src::ZERO),
            (Op::AShr, Some(63)) => {
                // The high word of an extended value is its sign already.
                let is_sign = self.fits_signed_word(node.arg(0));
                let sign = if is_sign { high } else { self.word_op(word, high, Src::imm(31)) };
                Src::pair(sign, sign)
            }
            (Op::AShr, Some(count @ 32..)) => {
                Src::pair(self.word_op(word, high, Src::imm(count - 32)), self.word_op(word, high, Src::imm(31)))
            }
            (Op::Shl, _)
                if source.touches_vgpr()
                    && let Some(product) = self.as_product(value) =>
            {
                self.multiply_add_wide(product, Src::imm64(0))
            }
            (op, _) => {
                let wide = [(Op::Shl, Alu::SHL64), (Op::LShr, Alu::LSHR64)].into_iter().find(|row| row.0 == op);
                self.alu(wide.map_or(Alu::ASHR64, |row| row.1), source, count)
            }
        }
    }
}
