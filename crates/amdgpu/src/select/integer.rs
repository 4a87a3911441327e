//! Integer arithmetic and logic on masks, words and packed halves.

use planish_amdgpu_isa::{Feature, Modifiers, Opcode};
use planish_ir::{Flags, Intrinsic, Node, Op, Result, Type, Value};
use planish_machine::Operand;

use super::Selector;
use super::emit::Alu;
use super::packing::Byte;
use super::source::Src;
use super::values::Units;
use crate::mir::{MaskOp, VGPR};

/// Vector instructions that do two operations: the outer, the inner, and the opcode. The inner result must be the
/// outer's first argument, unless the outer commutes.
const FUSED: [(Op, Op, Opcode); 7] = [
    (Op::Add, Op::Shl, Opcode::V_LSHL_ADD_U32),
    (Op::Add, Op::Add, Opcode::V_ADD3_U32),
    (Op::Add, Op::Xor, Opcode::V_XAD_U32),
    (Op::Or, Op::Shl, Opcode::V_LSHL_OR_B32),
    (Op::Or, Op::And, Opcode::V_AND_OR_B32),
    (Op::Or, Op::Or, Opcode::V_OR3_B32),
    (Op::Xor, Op::Xor, Opcode::V_XOR3_B32),
];

/// An operation on words; and on a half and on a pair of them.
fn opcodes(op: Op) -> Option<(Alu, Option<(Opcode, Opcode)>)> {
    use Opcode::*;
    Some(match op {
        Op::Add => (Alu::ADD, Some((V_ADD_NC_U16, V_PK_ADD_U16))),
        Op::PtrAdd => (Alu::ADD, None),
        Op::Sub => (Alu::SUB, Some((V_SUB_NC_U16, V_PK_SUB_U16))),
        Op::Mul => (Alu::MUL, Some((V_MUL_LO_U16, V_PK_MUL_LO_U16))),
        Op::UMulHigh => (Alu::UMUL_HIGH, None),
        Op::SMulHigh => (Alu::SMUL_HIGH, None),
        Op::Shl => (Alu::SHL, Some((V_LSHLREV_B16, V_PK_LSHLREV_B16))),
        Op::LShr => (Alu::LSHR, Some((V_LSHRREV_B16, V_PK_LSHRREV_B16))),
        Op::AShr => (Alu::ASHR, Some((V_ASHRREV_I16, V_PK_ASHRREV_I16))),
        Op::And => (Alu::AND, None),
        Op::Or => (Alu::OR, None),
        Op::Xor => (Alu::XOR, None),
        Op::Intrinsic(Intrinsic::Smin) => (Alu::SMIN, Some((V_MIN_I16, V_PK_MIN_I16))),
        Op::Intrinsic(Intrinsic::Smax) => (Alu::SMAX, Some((V_MAX_I16, V_PK_MAX_I16))),
        Op::Intrinsic(Intrinsic::Umin) => (Alu::UMIN, Some((V_MIN_U16, V_PK_MIN_U16))),
        Op::Intrinsic(Intrinsic::Umax) => (Alu::UMAX, Some((V_MAX_U16, V_PK_MAX_U16))),
        _ => return None,
    })
}

impl Selector<'_> {
    pub fn integer(&mut self, value: Value, node: &Node) -> Result<()> {
        let (alu, narrow) = opcodes(node.op).ok_or_else(|| self.refuse(node))?;
        let (half, packed) = narrow.unzip();
        let is_logic = matches!(node.op, Op::And | Op::Or | Op::Xor);
        let ignores_high_bits = is_logic || matches!(node.op, Op::Add | Op::Sub | Op::Mul | Op::Shl);
        let result = match self.module.layout.bits(node.ty) {
            1 if is_logic => self.mask_logic(node),
            _ if node.ty.is_vector() && is_logic => {
                let (a, b) = (self.units(node.arg(0)), self.units(node.arg(1)));
                let units: Units =
                    a.iter().zip(b).map(|(&a, b)| self.word_op(alu, Src::word(a), Src::word(b)).low).collect();
                self.define_units(value, &units);
                return Ok(());
            }
            _ if node.ty.is_vector() => {
                let opcode = packed.filter(|_| node.ty == Type::I16.vector(2)).ok_or_else(|| self.refuse(node))?;
                self.packed_halves(node, opcode)
            }
            64 => self.wide(value, node, alu)?,
            32 => self.word(value, node, alu),
            16 if let Some(result) = self.half(value, node, half, ignores_high_bits) => result,
            8 | 16 if ignores_high_bits => self.word(value, node, alu),
            16 => {
                self.extended_operation(value, node, alu);
                return Ok(());
            }
            _ => return Err(self.refuse(node)),
        };
        self.define(value, result);
        Ok(())
    }

    fn mask_logic(&mut self, node: &Node) -> Src {
        let (a, b) = (node.arg(0), node.arg(1));
        let (plain, negating) = match node.op {
            Op::And => (MaskOp::And, MaskOp::AndNot),
            Op::Or => (MaskOp::Or, MaskOp::OrNot),
            _ => (MaskOp::Xor, MaskOp::Xnor),
        };
        let (op, a, b) = match (self.complemented(a), self.complemented(b)) {
            (_, Some(b)) => (negating, a, b),
            (Some(a), _) => (negating, b, a),
            _ => (plain, a, b),
        };
        let sources = [self.src(a), self.src(b)];
        self.mask_op(op, &sources)
    }

    /// The `x` of `~x`.
    pub fn complemented(&self, value: Value) -> Option<Value> {
        let node = self.defined_by(value, Op::Xor)?;
        (self.func[node.arg(1)].signed() == Some(-1)).then(|| node.arg(0))
    }

    /// The low word of an argument, read back if the result is to be scalar.
    pub fn word_for(&mut self, result: Value, arg: Value) -> Src {
        let src = self.src(arg).lower();
        if self.is_scalar(result) { self.scalar_src(src) } else { src }
    }

    /// An operation whose result has 32 bits or fewer that matter.
    pub fn word(&mut self, value: Value, node: &Node, alu: Alu) -> Src {
        let (a, b) = (node.arg(0), node.arg(1));
        let op = if node.op == Op::PtrAdd { Op::Add } else { node.op };
        let special = self.bit_field(value, node).or_else(|| self.raised_half(value, node)).or_else(|| {
            match self.is_scalar(value) {
                true => self.fused_scalar(value, node).or_else(|| self.add_scalar_bit(value, node)),
                false => self
                    .extremes(node)
                    .or_else(|| self.fused_vector(op, a, b))
                    .or_else(|| node.flags.contains(Flags::DISJOINT).then(|| self.fused_vector(Op::Add, a, b))?),
            }
        });
        special.unwrap_or_else(|| {
            let (a, b) = (self.word_for(value, a), self.word_for(value, b));
            self.word_op(alu, a, b)
        })
    }

    /// As `alu`, but free where a constant decides the result. That happens to the halves of wider values.
    pub fn word_op(&mut self, op: Alu, a: Src, b: Src) -> Src {
        const ONES: u64 = u32::MAX as u64;
        match (op, a.bits(), b.bits()) {
            (Alu::ADD | Alu::SUB | Alu::OR | Alu::XOR | Alu::SHL | Alu::LSHR | Alu::ASHR, _, Some(0)) => a,
            (Alu::ADD | Alu::OR | Alu::XOR, Some(0), _) | (Alu::AND, Some(ONES), _) => b,
            (Alu::AND | Alu::MUL, Some(0), _) | (Alu::AND | Alu::MUL, _, Some(0)) => Src::ZERO,
            (Alu::AND, _, Some(ONES)) | (Alu::MUL, _, Some(1)) => a,
            (Alu::OR, _, Some(ONES)) => b,
            (Alu::ADD, Some(a), Some(b)) => Src::imm((a + b) as u32),
            _ => self.alu(op, a, b),
        }
    }

    /// A mask of a right shift, or a right shift of a left shift.
    fn bit_field(&mut self, value: Value, node: &Node) -> Option<Src> {
        let outer = self.constant(node.arg(1)).filter(|_| node.ty == Type::I32)? as u32;
        let (source, offset, width) = match node.op {
            Op::And if outer.wrapping_add(1).is_power_of_two() => {
                let (source, count) = self.absorbable(node.arg(0), Op::LShr)?;
                (source, self.constant(count)? as u32, outer.trailing_ones())
            }
            Op::LShr | Op::AShr => {
                let (source, count) = self.absorbable(node.arg(0), Op::Shl)?;
                (source, outer.checked_sub(self.constant(count)? as u32)?, 32u32.checked_sub(outer)?)
            }
            _ => return None,
        };
        let source = (offset < 32 && (1..32).contains(&width)).then(|| self.word_for(value, source))?;
        Some(self.extract_bits(source, offset, width.min(32 - offset), node.op == Op::AShr))
    }

    /// A half that is shifted to the top needs no extension, and is there already if it is high in its register.
    fn raised_half(&mut self, value: Value, node: &Node) -> Option<Src> {
        let is_shift = node.op == Op::Shl && node.ty == Type::I32 && self.constant(node.arg(1)) == Some(16);
        let half = self.defined_by(node.arg(0), Op::ZExt).filter(|_| is_shift && !self.is_scalar(value))?.arg(0);
        let (unit, byte) = (self.func[half].ty == Type::I16).then(|| self.byte_of(half, 0))?;
        let zero = Byte::Constant(0);
        unit.is_register_of(VGPR)
            .then(|| Src::word(self.pack([zero, zero, Byte::Of(unit, byte), Byte::Of(unit, byte + 1)])))
    }

    /// `width` bits from `offset` on, extended to a word.
    pub fn extract_bits(&mut self, source: Src, offset: u32, width: u32, signed: bool) -> Src {
        use Opcode::*;
        if offset + width == 32 {
            self.word_op(if signed { Alu::ASHR } else { Alu::LSHR }, source, Src::imm(offset))
        } else if offset == 0 && !signed {
            self.alu(Alu::AND, source, Src::imm((1 << width) - 1))
        } else if source.touches_vgpr() {
            self.valu(if signed { V_BFE_I32 } else { V_BFE_U32 }, &[source, Src::imm(offset), Src::imm(width)])
        } else {
            self.salu(if signed { S_BFE_I32 } else { S_BFE_U32 }, &[source, Src::imm(width << 16 | offset)])
        }
    }

    fn fused_scalar(&mut self, value: Value, node: &Node) -> Option<Src> {
        use Opcode::*;
        let (opcode, a, b) = match node.op {
            Op::Add | Op::PtrAdd => [0, 1].into_iter().find_map(|side| {
                let (shifted, count) = self.absorbable(node.arg(side), Op::Shl)?;
                let by_count = [S_LSHL1_ADD_U32, S_LSHL2_ADD_U32, S_LSHL3_ADD_U32, S_LSHL4_ADD_U32];
                Some((*by_count.get((self.constant(count)? as usize).checked_sub(1)?)?, shifted, node.arg(1 - side)))
            })?,
            _ => self.inverting_logic(node).map(|(opcodes, a, b)| (opcodes[0], a, b))?,
        };
        let sources = [self.word_for(value, a), self.word_for(value, b)];
        Some(self.salu(opcode, &sources))
    }

    /// A condition that is extended and added is a carry in SCC.
    fn add_scalar_bit(&mut self, value: Value, node: &Node) -> Option<Src> {
        let (condition, other) = (0..if node.op == Op::Add { 2 } else { 0 }).find_map(|side| {
            let bit = self.defined_by(node.arg(side), Op::ZExt).filter(|_| self.uses(node.arg(side)) == 1)?.arg(0);
            (self.func[bit].ty == Type::I1 && self.is_scalar(bit)).then(|| (bit, node.arg(1 - side)))
        })?;
        let other = self.word_for(value, other);
        let sources = self.scalar_sources(Opcode::S_ADDC_U32, [other, Src::ZERO]);
        self.set_scc(condition);
        Some(self.salu(Opcode::S_ADDC_U32, &sources))
    }

    /// The scalar instruction, on words and on pairs, for logic that inverts its second source or its result.
    pub fn inverting_logic(&self, node: &Node) -> Option<([Opcode; 2], Value, Value)> {
        use Opcode::*;
        let with_inverse = |opcodes| {
            [1, 0].into_iter().find_map(|side| Some((opcodes, node.arg(1 - side), self.complemented(node.arg(side))?)))
        };
        match node.op {
            Op::And => with_inverse([S_AND_NOT1_B32, S_AND_NOT1_B64]),
            Op::Or => with_inverse([S_OR_NOT1_B32, S_OR_NOT1_B64]),
            Op::Xor if self.func[node.arg(1)].signed() == Some(-1) => {
                let inverted = [
                    (Op::And, [S_NAND_B32, S_NAND_B64]),
                    (Op::Or, [S_NOR_B32, S_NOR_B64]),
                    (Op::Xor, [S_XNOR_B32, S_XNOR_B64]),
                ];
                inverted
                    .into_iter()
                    .find_map(|(op, opcodes)| self.absorbable(node.arg(0), op).map(|(a, b)| (opcodes, a, b)))
            }
            Op::Xor => with_inverse([S_XNOR_B32, S_XNOR_B64]),
            _ => None,
        }
    }

    fn fused_vector(&mut self, op: Op, a: Value, b: Value) -> Option<Src> {
        match op {
            Op::Mul => {
                if let Some(opcode) = self.short_product(a, b, [Opcode::V_MUL_U32_U24, Opcode::V_MUL_I32_I24]) {
                    return Some(self.valu_of(opcode, [a, b]));
                }
                let power = (self.constant(b)? as u32).checked_sub(1).filter(|power| power.is_power_of_two())?;
                let a = self.src(a).lower();
                Some(self.valu(Opcode::V_LSHL_ADD_U32, &[a, Src::imm(power.ilog2()), a]))
            }
            Op::Shl => {
                let (x, y) = self.absorbable_vector(a, Op::Add)?;
                Some(self.valu_of(Opcode::V_ADD_LSHL_U32, [x, y, b]))
            }
            Op::Xor if self.func[b].signed() == Some(-1) => {
                let (x, y) = self.absorbable_vector(a, Op::Xor)?;
                Some(self.xnor(x, y))
            }
            _ => self.fuse_first(op, a, b).or_else(|| self.fuse_first(op, b, a)),
        }
    }

    /// Folds the operation that makes `inner` into the commutative one that uses it.
    fn fuse_first(&mut self, outer: Op, inner: Value, other: Value) -> Option<Src> {
        let node = &self.func[inner];
        if self.uses(inner) != 1 || node.op.is_leaf() {
            return None;
        }
        match (outer, node.op) {
            (Op::Add, Op::Mul) => self.multiply_add(inner, other),
            (Op::And, Op::Xor) => {
                let sources = [self.src(self.complemented(inner)?).lower(), Src::ZERO, self.src(other).lower()];
                Some(self.valu(Opcode::V_BFI_B32, &sources))
            }
            (Op::Or, Op::Xor) if let Some(mask) = self.complemented(inner) => {
                let sources = [self.src(mask).lower(), self.src(other).lower(), Src::imm(!0)];
                Some(self.valu(Opcode::V_BFI_B32, &sources))
            }
            (Op::Xor, Op::Xor) if let Some(inverted) = self.complemented(inner) => Some(self.xnor(inverted, other)),
            (Op::Add, Op::ZExt | Op::SExt) if self.func[node.arg(0)].ty == Type::I1 => self.add_bit(node, other),
            (Op::Xor, Op::And) => self.bit_select(inner, other),
            _ => {
                let is_sum = outer == Op::Add && (node.op == Op::PtrAdd || node.flags.contains(Flags::DISJOINT));
                let kind = if is_sum { Op::Add } else { node.op };
                let &(.., opcode) =
                    FUSED.iter().find(|row| (row.0, row.1) == (outer, kind) && self.gpu.supports(row.2))?;
                let (x, y) = self.absorbable_vector(inner, node.op)?;
                self.fits_bus([x, y, other]).then(|| self.valu_of(opcode, [x, y, other]))
            }
        }
    }

    /// A condition that is extended and added is a carry, or a borrow.
    fn add_bit(&mut self, extension: &Node, other: Value) -> Option<Src> {
        let opcode = if extension.op == Op::ZExt { Opcode::V_ADD_CO_CI_U32 } else { Opcode::V_SUB_CO_CI_U32 };
        let condition = Some(extension.arg(0)).filter(|&condition| !self.is_scalar(condition))?;
        let sources = [self.src(other).lower(), Src::ZERO, self.src(condition)];
        let [sum, unused] = self.valu_with(opcode, &sources, Modifiers::NONE);
        self.prefer_vcc(unused);
        Some(sum)
    }

    /// `((x ^ other) & mask) ^ other` takes `x` where the mask is set, and `other` elsewhere.
    fn bit_select(&mut self, masked: Value, other: Value) -> Option<Src> {
        let (p, q) = self.absorbable_vector(masked, Op::And)?;
        let (x, mask) = [(p, q), (q, p)].into_iter().find_map(|(difference, mask)| {
            let node = self.defined_by(difference, Op::Xor)?;
            (0..2).find(|&side| node.arg(side) == other).map(|side| (node.arg(1 - side), mask))
        })?;
        Some(self.valu_of(Opcode::V_BFI_B32, [mask, x, other]))
    }

    fn multiply_add(&mut self, product: Value, addend: Value) -> Option<Src> {
        let (x, y) = self.absorbable_vector(product, Op::Mul).filter(|&(x, y)| self.fits_bus([x, y, addend]))?;
        if let Some(opcode) = self.short_product(x, y, [Opcode::V_MAD_U32_U24, Opcode::V_MAD_I32_I24]) {
            return Some(self.valu_of(opcode, [x, y, addend]));
        }
        // Only the low half is wanted, so the addend's high half may be anything.
        let addend = self.src(addend).lower();
        let sign = addend.low.bits().map(|bits| Operand::immediate((bits as i32 >> 31) as u32));
        let high = Src::word(sign.unwrap_or(Operand::undefined(VGPR)));
        let sources = [self.src(x).lower(), self.src(y).lower(), Src::pair(addend, high)];
        Some(self.valu(Opcode::V_MAD_U64_U32, &sources).lower())
    }

    /// The unsigned or the signed opcode, if 24 bits of each factor are enough.
    fn short_product(&self, a: Value, b: Value, [unsigned, signed]: [Opcode; 2]) -> Option<Opcode> {
        let width = self.func[a].ty.element_bits();
        if width <= 24 || [a, b].iter().all(|&factor| self.known(factor).active_bits() <= 24) {
            return Some(unsigned);
        }
        [a, b].iter().all(|&factor| self.analyses.known.sign_bits(factor) > width - 24).then_some(signed)
    }

    /// An operation that the scalar unit does is left to it.
    fn absorbable_vector(&self, value: Value, op: Op) -> Option<(Value, Value)> {
        self.absorbable(value, op).filter(|_| !self.is_scalar(value))
    }

    /// Whether one long instruction can read all three with no copy, or with only that of a constant in much use.
    fn fits_bus(&self, args: [Value; 3]) -> bool {
        let is_literal = |&&arg: &&Value| self.func[arg].signed().is_some_and(|value| !(-16..=64).contains(&value));
        let literals = args.iter().filter(is_literal).count();
        let rare = args.iter().filter(is_literal).filter(|&&arg| self.uses(arg) < 3 && !self.is_in_loop()).count();
        let registers = args.iter().filter(|&&arg| self.is_scalar(arg) && self.constant(arg).is_none()).count();
        rare <= usize::from(self.gpu.has(Feature::Vop3Literal))
            && (literals + registers) as u32 <= self.gpu.constant_bus_limit(Opcode::V_ADD3_U32)
    }

    fn xnor(&mut self, a: Value, b: Value) -> Src {
        let (a, b) = (self.src(a).lower(), self.src(b).lower());
        self.alu(Alu::XNOR, a, b)
    }

    fn valu_of<const N: usize>(&mut self, opcode: Opcode, args: [Value; N]) -> Src {
        let sources = args.map(|arg| self.src(arg).lower());
        self.valu(opcode, &sources)
    }
}

/// Intrinsics on words.
impl Selector<'_> {
    pub fn integer_intrinsic(&mut self, value: Value, node: &Node, intrinsic: Intrinsic) -> Result<Src> {
        use Opcode::*;
        Ok(match (intrinsic, node.ty) {
            (Intrinsic::Ctlz | Intrinsic::Cttz | Intrinsic::Ctpop | Intrinsic::Bitreverse, Type::I32 | Type::I64) => {
                self.count_bits(node, intrinsic)
            }
            (Intrinsic::Abs, Type::I32) => match self.word_for(value, node.arg(0)) {
                a if a.touches_vgpr() => {
                    let negated = self.alu(Alu::SUB, Src::ZERO, a);
                    self.alu(Alu::SMAX, a, negated)
                }
                a => self.salu(S_ABS_I32, &[a]),
            },
            (Intrinsic::Bswap, Type::I32) => {
                let a = self.src(node.arg(0)).low;
                Src::word(self.pack([3, 2, 1, 0].map(|byte| super::packing::Byte::new(a, byte))))
            }
            (Intrinsic::Fshr, Type::I32) => match [0, 1, 2].map(|index| self.src(node.arg(index))) {
                [high, low, count] if self.is_scalar(value) && count.bits().is_some() => {
                    self.alu(Alu::LSHR64, Src::pair(low, high), Src::imm(count.low.payload % 32)).lower()
                }
                sources => self.valu(V_ALIGNBIT_B32, &sources),
            },
            (Intrinsic::UaddSat | Intrinsic::UsubSat | Intrinsic::SaddSat | Intrinsic::SsubSat, Type::I32) => {
                let opcode = match intrinsic {
                    Intrinsic::UaddSat => V_ADD_NC_U32,
                    Intrinsic::UsubSat => V_SUB_NC_U32,
                    Intrinsic::SaddSat => V_ADD_NC_I32,
                    _ => V_SUB_NC_I32,
                };
                let sources = [self.src(node.arg(0)), self.src(node.arg(1))];
                self.valu_with(opcode, &sources, Modifiers::NONE.with_clamp(true))[0]
            }
            _ => return Err(self.refuse(node)),
        })
    }

    fn count_bits(&mut self, node: &Node, intrinsic: Intrinsic) -> Src {
        use Opcode::*;
        let source = self.src(node.arg(0));
        let [scalar, scalar_wide, vector] = match intrinsic {
            Intrinsic::Ctlz => [S_CLZ_I32_U32, S_CLZ_I32_U64, V_CLZ_I32_U32],
            Intrinsic::Cttz => [S_CTZ_I32_B32, S_CTZ_I32_B64, V_CTZ_I32_B32],
            Intrinsic::Ctpop => [S_BCNT1_I32_B32, S_BCNT1_I32_B64, V_BCNT_U32_B32],
            _ => [S_BREV_B32, S_BREV_B64, V_BFREV_B32],
        };
        let (low, high) = source.halves();
        let mut count = match intrinsic {
            _ if !source.touches_vgpr() => self.salu(if source.is_pair() { scalar_wide } else { scalar }, &[source]),
            Intrinsic::Ctpop => source.units().fold(Src::ZERO, |sum, unit| self.valu(vector, &[Src::word(unit), sum])),
            _ if !source.is_pair() => self.valu(vector, &[source]),
            Intrinsic::Bitreverse => Src::pair(self.valu(vector, &[high]), self.valu(vector, &[low])),
            _ => {
                // A search that finds nothing gives all ones, which the `or` keeps.
                let [near, far] = if intrinsic == Intrinsic::Ctlz { [high, low] } else { [low, high] }
                    .map(|half| self.valu(vector, &[half]));
                let far = self.alu(Alu::OR, far, Src::imm(32));
                self.alu(Alu::UMIN, near, far)
            }
        };
        if matches!(intrinsic, Intrinsic::Ctlz | Intrinsic::Cttz) && self.constant(node.arg(1)) == Some(0) {
            count = self.alu(Alu::UMIN, count, Src::imm(node.ty.element_bits()));
        }
        if source.is_pair() && !count.is_pair() { Src::pair(count, Src::ZERO) } else { count }
    }
}
