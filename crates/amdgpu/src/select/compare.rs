//! Compares and selects. SCC is never kept: a scalar compare is done again for each instruction that needs it.

use planish_amdgpu_isa::{Feature, Opcode};
use planish_ir::{FloatPredicate, IntPredicate, Intrinsic, Node, Op, Result, Type, Value};
use planish_machine::{Operand, OperandKind};
use smallvec::SmallVec;

use super::Selector;
use super::float::precision;
use super::source::Src;
use super::values::Units;
use crate::mir::MaskOp;

/// For each integer predicate: on scalar words, on vector words, on vector pairs and on vector halves.
const INTEGER: [[Opcode; 4]; 10] = {
    use Opcode::*;
    [
        [S_CMP_EQ_U32, V_CMP_EQ_U32, V_CMP_EQ_U64, V_CMP_EQ_U16],
        [S_CMP_LG_U32, V_CMP_NE_U32, V_CMP_NE_U64, V_CMP_NE_U16],
        [S_CMP_LT_U32, V_CMP_LT_U32, V_CMP_LT_U64, V_CMP_LT_U16],
        [S_CMP_LE_U32, V_CMP_LE_U32, V_CMP_LE_U64, V_CMP_LE_U16],
        [S_CMP_GT_U32, V_CMP_GT_U32, V_CMP_GT_U64, V_CMP_GT_U16],
        [S_CMP_GE_U32, V_CMP_GE_U32, V_CMP_GE_U64, V_CMP_GE_U16],
        [S_CMP_LT_I32, V_CMP_LT_I32, V_CMP_LT_I64, V_CMP_LT_I16],
        [S_CMP_LE_I32, V_CMP_LE_I32, V_CMP_LE_I64, V_CMP_LE_I16],
        [S_CMP_GT_I32, V_CMP_GT_I32, V_CMP_GT_I64, V_CMP_GT_I16],
        [S_CMP_GE_I32, V_CMP_GE_I32, V_CMP_GE_I64, V_CMP_GE_I16],
    ]
};

/// For each float predicate between false and true: on vector `half`, `float` and `double`, and on scalar `float`.
const FLOAT: [[Opcode; 4]; 14] = {
    use Opcode::*;
    [
        [V_CMP_EQ_F16, V_CMP_EQ_F32, V_CMP_EQ_F64, S_CMP_EQ_F32],
        [V_CMP_GT_F16, V_CMP_GT_F32, V_CMP_GT_F64, S_CMP_GT_F32],
        [V_CMP_GE_F16, V_CMP_GE_F32, V_CMP_GE_F64, S_CMP_GE_F32],
        [V_CMP_LT_F16, V_CMP_LT_F32, V_CMP_LT_F64, S_CMP_LT_F32],
        [V_CMP_LE_F16, V_CMP_LE_F32, V_CMP_LE_F64, S_CMP_LE_F32],
        [V_CMP_LG_F16, V_CMP_LG_F32, V_CMP_LG_F64, S_CMP_LG_F32],
        [V_CMP_O_F16, V_CMP_O_F32, V_CMP_O_F64, S_CMP_O_F32],
        [V_CMP_U_F16, V_CMP_U_F32, V_CMP_U_F64, S_CMP_U_F32],
        [V_CMP_NLG_F16, V_CMP_NLG_F32, V_CMP_NLG_F64, S_CMP_NLG_F32],
        [V_CMP_NLE_F16, V_CMP_NLE_F32, V_CMP_NLE_F64, S_CMP_NLE_F32],
        [V_CMP_NLT_F16, V_CMP_NLT_F32, V_CMP_NLT_F64, S_CMP_NLT_F32],
        [V_CMP_NGE_F16, V_CMP_NGE_F32, V_CMP_NGE_F64, S_CMP_NGE_F32],
        [V_CMP_NGT_F16, V_CMP_NGT_F32, V_CMP_NGT_F64, S_CMP_NGT_F32],
        [V_CMP_NEQ_F16, V_CMP_NEQ_F32, V_CMP_NEQ_F64, S_CMP_NEQ_F32],
    ]
};

fn float_opcodes(predicate: FloatPredicate) -> Option<&'static [Opcode; 4]> {
    FLOAT.get((predicate as usize).checked_sub(1)?)
}

/// The scalar compare of these operands, if there is one.
fn scalar_opcode(predicate: IntPredicate, a: Src, b: Src) -> Option<Opcode> {
    match predicate {
        _ if a.touches_vgpr() || b.touches_vgpr() => None,
        _ if !a.is_pair() => Some(INTEGER[predicate as usize][0]),
        IntPredicate::Eq => Some(Opcode::S_CMP_EQ_U64),
        IntPredicate::Ne => Some(Opcode::S_CMP_LG_U64),
        _ => None,
    }
}

impl Selector<'_> {
    pub fn compare(&mut self, value: Value, node: &Node) -> Result<Src> {
        let (args, ty) = ([node.arg(0), node.arg(1)], self.func[node.arg(0)].ty);
        let mask = match node.op {
            _ if ty.is_vector() => return Err(self.refuse(node)),
            _ if !self.only_chooses_lanes(value)
                && let Some((opcode, sources)) = self.scalar_compare(node) =>
            {
                self.salu_into(opcode, &[], &sources);
                self.mask_from_scc()
            }
            // The compare on words would need these extended first.
            Op::ICmp(predicate) if ty == Type::I16 && !self.are_extended(args, predicate.is_signed()) => {
                let sources = args.map(|arg| self.half_src(arg));
                self.valu(INTEGER[predicate as usize][3], &sources)
            }
            Op::ICmp(predicate) if let Some(carry) = self.carry_out(predicate, node) => carry,
            Op::ICmp(predicate) if matches!(self.byte_size(ty), 2 | 4 | 8) => {
                let (predicate, [a, b]) = self.integer_operands(predicate, node);
                self.compare_words(predicate, a, b)
            }
            Op::FCmp(predicate) => match float_opcodes(predicate) {
                Some(opcodes) => {
                    let opcode = opcodes[precision(ty).ok_or_else(|| self.refuse(node))?];
                    let sources = args.map(|arg| self.float_src(arg));
                    self.valu(opcode, &sources)
                }
                None => self.mask_constant(predicate == FloatPredicate::True),
            },
            _ => return Err(self.refuse(node)),
        };
        Ok(self.hint_mask(value, mask))
    }

    /// Whether a condition is only for a vector select. One vector compare then does the work of two scalar instructions.
    fn only_chooses_lanes(&self, condition: Value) -> bool {
        self.only_user(condition).is_some_and(|user| {
            self.func[user].op == Op::Select && self.func[user].ty != Type::I1 && !self.is_scalar(user)
        })
    }

    /// `x & bit` against zero, on the scalar unit.
    fn bit_test(&mut self, predicate: IntPredicate, node: &Node) -> Option<(Opcode, [Src; 2])> {
        let is_test = predicate.is_equality() && self.constant(node.arg(1)) == Some(0) && self.uses(node.arg(0)) == 1;
        let masked =
            self.defined_by(node.arg(0), Op::And).filter(|masked| is_test && masked.ty.element_bits() <= 32)?;
        let bit = self.constant(masked.arg(1)).filter(|bit| bit.is_power_of_two())?;
        let opcode = if predicate == IntPredicate::Eq { Opcode::S_BITCMP0_B32 } else { Opcode::S_BITCMP1_B32 };
        Some((opcode, [self.scalar_value(masked.arg(0)), Src::imm(bit.ilog2())]))
    }

    /// A mask for one user nearby is best in VCC.
    fn hint_mask(&mut self, value: Value, mask: Src) -> Src {
        if self.only_user(value).is_some_and(|user| self.is_local(user)) {
            self.prefer_vcc(mask);
        }
        mask
    }

    /// Only the low words or the high ones, where they decide.
    fn integer_operands(&mut self, predicate: IntPredicate, node: &Node) -> (IntPredicate, [Src; 2]) {
        let args = [node.arg(0), node.arg(1)];
        if self.func[args[0]].ty == Type::I16 {
            return (predicate, args.map(|arg| self.extend(arg, predicate.is_signed())));
        }
        let sources = args.map(|arg| self.src(arg));
        let idle_low_word = match predicate {
            IntPredicate::Slt | IntPredicate::Sge | IntPredicate::Ult | IntPredicate::Uge => Some(0),
            IntPredicate::Sgt | IntPredicate::Sle | IntPredicate::Ugt | IntPredicate::Ule => Some(u32::MAX),
            _ => None,
        };
        let is_narrow = sources[0].is_pair()
            && self.func[args[0]].ty.is_int()
            && (args.iter().all(|&arg| self.fits_signed_word(arg))
                || !predicate.is_signed() && args.iter().all(|&arg| self.fits_word(arg)));
        let is_high = sources[1].is_pair() && idle_low_word.is_some() && sources[1].low.bits() == idle_low_word;
        match () {
            _ if is_narrow => (predicate, sources.map(Src::lower)),
            _ if is_high => (predicate, sources.map(|src| src.halves().1)),
            _ => (predicate, sources),
        }
    }

    fn scalar_compare(&mut self, node: &Node) -> Option<(Opcode, [Src; 2])> {
        if !matches!(node.op, Op::ICmp(_) | Op::FCmp(_)) || !self.is_scalar(node.arg(0)) || !self.is_scalar(node.arg(1))
        {
            return None;
        }
        match (node.op, self.func[node.arg(0)].ty) {
            (Op::ICmp(predicate), _) if let Some(test) = self.bit_test(predicate, node) => Some(test),
            (Op::ICmp(predicate), ty) if matches!(self.byte_size(ty), 2 | 4 | 8) => {
                let (predicate, [a, b]) = self.integer_operands(predicate, node);
                Some((scalar_opcode(predicate, a, b)?, [a, b]))
            }
            (Op::FCmp(predicate), Type::F32) if self.gpu.has(Feature::ScalarFloat) => {
                Some((float_opcodes(predicate)?[3], [self.src(node.arg(0)), self.src(node.arg(1))]))
            }
            _ => None,
        }
    }

    /// A lane mask from two words or two pairs.
    pub fn compare_words(&mut self, predicate: IntPredicate, a: Src, b: Src) -> Src {
        self.valu(INTEGER[predicate as usize][1 + usize::from(a.is_pair())], &[a, b])
    }

    pub fn mask_from_scc(&mut self) -> Src {
        self.mask_op(MaskOp::Select, &[self.mask_constant(true), self.mask_constant(false)])
    }

    pub fn classify(&mut self, value: Value, node: &Node) -> Result<Src> {
        let opcodes = [Opcode::V_CMP_CLASS_F16, Opcode::V_CMP_CLASS_F32, Opcode::V_CMP_CLASS_F64];
        let ty = self.func[node.arg(0)].ty;
        let precision = precision(ty).filter(|_| !ty.is_vector()).ok_or_else(|| self.refuse(node))?;
        let sources = [self.float_src(node.arg(0)), self.src(node.arg(1))];
        let mask = self.valu(opcodes[precision], &sources);
        Ok(self.hint_mask(value, mask))
    }

    /// Sets SCC from a uniform condition. The instruction that reads it must come next.
    pub fn set_scc(&mut self, condition: Value) {
        match self.definition(condition).and_then(|node| self.scalar_compare(node)) {
            Some((opcode, sources)) => _ = self.salu_into(opcode, &[], &sources),
            None => {
                let sources = [self.src(condition), self.exec()];
                self.mask_op(MaskOp::And, &sources);
            }
        }
    }

    /// A condition without its negations, and whether they were odd in number.
    pub fn plain_condition(&self, mut condition: Value) -> (Value, bool) {
        let mut is_negated = false;
        while let Some(inner) = self.complemented(condition) {
            (condition, is_negated) = (inner, !is_negated);
        }
        (condition, is_negated)
    }

    pub fn choose(&mut self, value: Value, node: &Node) -> Result<Units> {
        if self.func[node.arg(0)].ty.is_vector() {
            return Err(self.refuse(node));
        }
        if node.ty == Type::I1 {
            return Ok(self.choose_mask(node).into());
        }
        let is_signed = |op| matches!(op, Op::FNeg | Op::Intrinsic(Intrinsic::Fabs));
        let folds_signs = node.ty == Type::F32 && !self.is_scalar(value);
        let [yes, no]: [SmallVec<[Src; 2]>; 2] = [1, 2].map(|index| match node.arg(index) {
            arg if folds_signs && is_signed(self.func[arg].op) => [self.float_src(arg)].into_iter().collect(),
            arg => self.units(arg).into_iter().map(Src::word).collect(),
        });
        Ok(self.choose_between(value, node.arg(0), &yes, &no).into_iter().map(|word| word.low).collect())
    }

    /// Halves that are high in their registers stay there, as those of a `float` that is rounded to `bfloat` are.
    pub fn choose_high_half(&mut self, value: Value, node: &Node) -> Option<Operand> {
        if node.ty.is_vector() || node.ty.is_compound() || self.byte_size(node.ty) != 2 || self.is_scalar(value) {
            return None;
        }
        let [yes, no] = [1, 2].map(|index| match self.byte_of(node.arg(index), 0) {
            (unit, 0) => unit.bits().map(|bits| Src::imm(bits << 16)),
            (unit, byte) => (byte == 2 && unit.vreg().is_some()).then(|| Src::word(unit)),
        });
        let (yes, no) = yes.zip(no).filter(|(yes, no)| yes.bits().and(no.bits()).is_none())?;
        Some(self.choose_between(value, node.arg(0), &[yes], &[no])[0].low).filter(|unit| unit.vreg().is_some())
    }

    /// Picks each word from one of two lists.
    pub fn choose_between(&mut self, result: Value, condition: Value, yes: &[Src], no: &[Src]) -> SmallVec<[Src; 2]> {
        let (condition, is_negated) = self.plain_condition(condition);
        let (yes, no) = if is_negated { (no, yes) } else { (yes, no) };
        let is_undefined = |src: Src| src.low.kind() == OperandKind::Undefined;
        let decided = |[yes, no]: [Src; 2]| match () {
            _ if is_undefined(yes) && no.mods.is_empty() => Some(no),
            _ => ((is_undefined(no) || yes == no) && yes.mods.is_empty()).then_some(yes),
        };
        let words = yes.iter().zip(no).map(|(&yes, &no)| [yes, no]);
        if !self.is_scalar(result) {
            let mask = self.src(condition);
            let mut select = |[yes, no]: [Src; 2]| self.valu(Opcode::V_CNDMASK_B32, &[no, yes, mask]);
            return words.map(|pair| decided(pair).unwrap_or_else(|| select(pair))).collect();
        }
        let ready =
            |pair| if decided(pair).is_some() { pair } else { self.scalar_sources(Opcode::S_CSELECT_B32, pair) };
        let words: SmallVec<[[Src; 2]; 2]> = words.map(ready).collect();
        self.set_scc(condition);
        words.iter().map(|pair| decided(*pair).unwrap_or_else(|| self.salu(Opcode::S_CSELECT_B32, pair))).collect()
    }

    fn choose_mask(&mut self, node: &Node) -> Src {
        let [condition, yes, no] = [0, 1, 2].map(|index| self.src(node.arg(index)));
        match (self.constant(node.arg(1)), self.constant(node.arg(2))) {
            (_, Some(0)) => self.mask_op(MaskOp::And, &[condition, yes]),
            (Some(0), _) => self.mask_op(MaskOp::AndNot, &[no, condition]),
            (Some(_), _) => self.mask_op(MaskOp::Or, &[condition, no]),
            (_, Some(_)) => self.mask_op(MaskOp::OrNot, &[yes, condition]),
            _ => {
                let sides =
                    [self.mask_op(MaskOp::And, &[condition, yes]), self.mask_op(MaskOp::AndNot, &[no, condition])];
                self.mask_op(MaskOp::Or, &sides)
            }
        }
    }
}
