//! Sums, differences, products and quotients.

use planish_aarch64_isa::Opcode::{self, *};
use planish_aarch64_isa::{Cond, ExtendKind, Imm12, Imm16, Modifiers, Shift, ShiftKind, Size};
use planish_ir::{Node, Op, Type, Value};
use planish_machine::Operand;
use planish_opt::low_mask;

use super::Selector;
use super::operands::{self, Operand2};
use crate::mir::{GPR, ZR};
use crate::types::{size_of, width_of};

/// The instructions that multiply: plain, then from two unsigned words, then from two signed ones.
type Products = [Opcode; 3];
const MULTIPLY: Products = [MUL, UMULL, SMULL];
const MULTIPLY_ADD: Products = [MADD, UMADDL, SMADDL];
const MULTIPLY_SUBTRACT: Products = [MSUB, UMSUBL, SMSUBL];

impl Selector<'_> {
    pub(super) fn add(&mut self, ty: Type, x: Value, y: Value) -> Operand {
        if let Some(number) = self.func[y].signed() {
            if let Some(factors) = self.factors(x).filter(|_| Imm12::new(number.unsigned_abs()).is_none()) {
                let addend = self.constant(GPR, number as u64 & low_mask(size_of(ty).bits()));
                return self.multiply(MULTIPLY_ADD, ty, factors, Some(addend));
            }
            let x = self.reg(x);
            return self.add_immediate(size_of(ty), x, number);
        }
        for (x, y) in [(x, y), (y, x)] {
            if let Some(factors) = self.factors(y) {
                let addend = self.reg(x);
                return self.multiply(MULTIPLY_ADD, ty, factors, Some(addend));
            }
            if let Some((condition, is_signed)) = self.extended_condition(y) {
                return self.step_if(ty, x, condition, is_signed);
            }
        }
        let (x, second) = self.best_operand2([x, y], Self::arithmetic_operand);
        self.binary(operands::ADD, ty, x, second)
    }

    pub(super) fn add_immediate(&mut self, size: Size, x: Operand, number: i64) -> Operand {
        let (opcode, magnitude) = (if number < 0 { SUB_IMM } else { ADD_IMM }, number.unsigned_abs());
        if let Some(immediate) = Imm12::new(magnitude) {
            return self.int(opcode, size.with(immediate), &[x]);
        }
        // In a loop, a register that holds the constant serves every iteration.
        let is_repeated = self.flow.loops.innermost(self.block).is_some();
        match (Imm12::new(magnitude & !0xfff), Imm12::new(magnitude & 0xfff)) {
            (Some(high), Some(low)) if Imm16::new(magnitude).is_none() && !is_repeated => {
                let partial = self.int(opcode, size.with(high), &[x]);
                self.int(opcode, size.with(low), &[partial])
            }
            _ => {
                let y = self.constant(GPR, number as u64 & low_mask(size.bits()));
                self.int(ADD, size, &[x, y])
            }
        }
    }

    pub(super) fn subtract(&mut self, ty: Type, x: Value, y: Value) -> Operand {
        if let Some(factors) = self.factors(y) {
            let minuend = self.reg_or_zero(x);
            return self.multiply(MULTIPLY_SUBTRACT, ty, factors, Some(minuend));
        }
        if let Some((condition, is_signed)) = self.extended_condition(y) {
            return self.step_if(ty, x, condition, !is_signed);
        }
        let second = self.arithmetic_operand(y);
        if self.func[x].bits() == Some(0) {
            let second = if let Operand2::Extended(..) = second { Operand2::Plain(y) } else { second };
            let (_, modifiers, second) = self.place_operand2(operands::SUB, ty, second);
            return self.int(NEG, modifiers, &[second]);
        }
        self.binary(operands::SUB, ty, x, second)
    }

    /// The condition that a value extends, and whether it does so to -1.
    #[inline]
    fn extended_condition(&self, value: Value) -> Option<(Value, bool)> {
        let node = &self.func[value];
        let is_extension = matches!(node.op, Op::ZExt | Op::SExt) && self.ty(node.arg(0)) == Type::I1;
        (is_extension && self.foldable(value).is_some() && self.is_in_flags(node.arg(0)))
            .then(|| (node.arg(0), node.op == Op::SExt))
    }

    /// Adds or subtracts 1 if the condition holds.
    fn step_if(&mut self, ty: Type, x: Value, condition: Value, is_down: bool) -> Operand {
        let (x, cond, size) = (self.reg_or_zero(x), self.condition(condition), Modifiers::new(size_of(ty)));
        match cond {
            _ if !is_down => self.int(CSINC, size.with(!cond), &[x, x]),
            Cond::Lo => self.int(SBC, size, &[x, ZR]),
            _ => {
                let step = self.int(CSETM, size.with(cond), &[]);
                self.int(ADD, size, &[x, step])
            }
        }
    }

    /// The factors of a product that its user should compute.
    #[inline]
    fn factors(&self, value: Value) -> Option<[Value; 2]> {
        self.folded(value, Op::Mul).map(|node| [node.arg(0), node.arg(1)])
    }

    /// The low word of a factor, if extending that gives the factor back.
    fn word_factor(&self, value: Value, is_signed: bool) -> Option<Value> {
        let wanted = if is_signed { ExtendKind::Sxtw } else { ExtendKind::Uxtw };
        match self.extension(value) {
            Some((source, kind)) if kind == wanted => Some(source),
            _ if is_signed => (self.known.sign_bits(value) > 32).then_some(value),
            _ => (self.known.known_bits(value).active_bits() <= 32).then_some(value),
        }
    }

    fn multiply(&mut self, opcodes: Products, ty: Type, factors: [Value; 2], addend: Option<Operand>) -> Operand {
        let words = |is_signed| {
            let words = factors.map(|factor| self.word_factor(factor, is_signed));
            Some([words[0]?, words[1]?]).filter(|&words| words != factors)
        };
        let (opcode, [x, y]) = match ty {
            _ if size_of(ty) == Size::W => (opcodes[0], factors),
            _ if let Some(words) = words(false) => (opcodes[1], words),
            _ if let Some(words) = words(true) => (opcodes[2], words),
            _ => (opcodes[0], factors),
        };
        let uses = [self.reg(x), self.reg(y), addend.unwrap_or(ZR)];
        self.int(opcode, size_of(ty), &uses[..2 + usize::from(addend.is_some())])
    }

    pub(super) fn select_mul_div(&mut self, node: &Node) -> Operand {
        let (size, x, y) = (size_of(node.ty), node.arg(0), node.arg(1));
        let opcode = match node.op {
            Op::Mul => {
                let shifted = self.func[y].signed().and_then(|factor| self.multiply_by_shift(size, x, factor));
                return shifted.unwrap_or_else(|| self.multiply(MULTIPLY, node.ty, [x, y], None));
            }
            Op::UMulHigh | Op::SMulHigh if size == Size::W => return self.high_word(node, 0),
            Op::UMulHigh => UMULH,
            Op::SMulHigh => SMULH,
            Op::UDiv => UDIV,
            _ => SDIV,
        };
        self.int_of(opcode, size, [x, y])
    }

    /// The high half of a product of two words, shifted further right in the product's own signedness.
    pub(super) fn high_word(&mut self, product: &Node, shift: u32) -> Operand {
        let is_signed = product.op == Op::SMulHigh;
        let whole = self.int_of(if is_signed { SMULL } else { UMULL }, Size::X, [product.arg(0), product.arg(1)]);
        self.extract(Size::X, whole, 32 + shift, 32 - shift, is_signed)
    }

    /// The factors that one shifted operand gives.
    fn multiply_by_shift(&mut self, size: Size, x: Value, factor: i64) -> Option<Operand> {
        let forms = [(ADD, factor.wrapping_sub(1)), (SUB, 1i64.wrapping_sub(factor)), (NEG, factor.wrapping_neg())];
        let (opcode, power) = forms.into_iter().find(|&(_, power)| power > 0 && power.count_ones() == 1)?;
        let shift = Shift::new(size, ShiftKind::Lsl, power.ilog2()).filter(|_| power.ilog2() < width_of(self.ty(x)))?;
        let uses = [self.reg(x); 2];
        Some(self.int(opcode, size.with(shift), &uses[usize::from(opcode == NEG)..]))
    }
}
