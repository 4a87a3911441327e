//! Conditions. Each user of a comparison makes it again, and [`flags`](super::flags) drops the repeats.

use planish_aarch64_isa::Opcode::*;
use planish_aarch64_isa::{Cond, Extend, ExtendKind, Imm5, Imm12, Modifiers, Nzcv, Size};
use planish_ir::{FloatPredicate, IntPredicate, Intrinsic, Node, Op, Type, Value};
use planish_machine::Operand;
use planish_opt::low_mask;

use super::Selector;
use super::bits::logical;
use super::operands::{self, Forms, Operand2};
use crate::mir::{GPR, ZR};
use crate::types::{size_of, width_of};

/// The most comparisons that one chain of conditional compares joins.
const LONGEST_CHAIN: u32 = 6;

fn integer_cond(predicate: IntPredicate) -> Cond {
    use Cond::*;
    [Eq, Ne, Lo, Ls, Hi, Hs, Lt, Le, Gt, Ge][predicate as usize]
}

/// `None` for a predicate that takes two tests, or none.
fn float_cond(predicate: FloatPredicate) -> Option<Cond> {
    use FloatPredicate::*;
    Some(match predicate {
        Oeq => Cond::Eq,
        Ogt => Cond::Gt,
        Oge => Cond::Ge,
        Olt => Cond::Mi,
        Ole => Cond::Ls,
        Ord => Cond::Vc,
        Uno | Ugt | Uge | Ult | Ule | Une => !float_cond(predicate.inverse())?,
        False | True | One | Ueq => return None,
    })
}

/// The same comparison with the next constant up or down, unless that wraps.
fn adjusted(predicate: IntPredicate, number: i64, width: u32) -> Option<(IntPredicate, i64)> {
    use IntPredicate::*;
    let (greatest, unsigned) = (low_mask(width - 1) as i64, number as u64 & low_mask(width));
    let (predicate, step) = match predicate {
        Ult | Uge if unsigned != 0 => (if predicate == Ult { Ule } else { Ugt }, -1),
        Ule | Ugt if unsigned != low_mask(width) => (if predicate == Ule { Ult } else { Uge }, 1),
        Slt | Sge if number != !greatest => (if predicate == Slt { Sle } else { Sgt }, -1),
        Sle | Sgt if number != greatest => (if predicate == Sle { Slt } else { Sge }, 1),
        _ => return None,
    };
    Some((predicate, number.wrapping_add(step) << (64 - width) >> (64 - width)))
}

/// A condition that a branch can test without the flags.
pub(super) enum Test {
    IsZero(Value),
    /// The value, and the bit that is set.
    Bit(Value, u32),
}

impl Selector<'_> {
    /// Whether the flags are the best way to a condition. If not, it is a register's lowest bit.
    pub(super) fn is_in_flags(&self, condition: Value) -> bool {
        let condition = self.skip_freeze(condition);
        let can_be_made = match self.func[condition].op {
            Op::ICmp(_) | Op::FCmp(_) => true,
            Op::ExtractValue => self.overflow_of(condition).is_some(),
            Op::And | Op::Or => self.chain_of(condition).is_some(),
            _ => false,
        };
        can_be_made && self.is_no_colder(condition)
    }

    /// Looks through a `freeze` that is used once, since one evaluation gives one answer.
    #[inline]
    fn skip_freeze(&self, condition: Value) -> Value {
        self.folded(condition, Op::Freeze).map_or(condition, |node| node.arg(0))
    }

    /// The signed sum or difference whose overflow this member is.
    pub(super) fn overflow_of(&self, member: Value) -> Option<&Node> {
        use Intrinsic::{SaddWithOverflow, SsubWithOverflow};
        let whole = &self.func[self.func[member].arg(0)];
        matches!(whole.op, Op::Intrinsic(SaddWithOverflow | SsubWithOverflow)).then_some(whole)
    }

    /// For an `and` or `or` of conditions: the one that sets the flags, and the comparison that is made conditionally.
    pub(super) fn chain_of(&self, junction: Value) -> Option<[Value; 2]> {
        self.chain_within(junction, LONGEST_CHAIN)
    }

    fn chain_within(&self, junction: Value, length: u32) -> Option<[Value; 2]> {
        let node = Some(&self.func[junction]).filter(|node| matches!(node.op, Op::And | Op::Or) && length > 1)?;
        let is_comparison = |value: Value| matches!(self.func[value].op, Op::ICmp(_) | Op::FCmp(_));
        let is_last = |value: Value| {
            let is_one_test = !matches!(self.func[value].op, Op::FCmp(predicate) if float_cond(predicate).is_none());
            is_comparison(value) && is_one_test && self.is_no_colder(value)
        };
        let is_first = |value: Value| {
            is_comparison(value) && self.is_no_colder(value)
                || self.foldable(value).is_some() && self.chain_within(value, length - 1).is_some()
        };
        // A conditional compare takes only small constants, and no mask or shift.
        let is_simple = |value: Value| {
            let [x, y] = [0, 1].map(|index| &self.func[self.func[value].arg(index)]);
            x.op != Op::And && y.signed().is_none_or(|number| number.unsigned_abs() < 32)
        };
        let [x, y] = [0, 1].map(|index| self.skip_freeze(node.arg(index)));
        let order = if is_last(y) && (is_simple(y) || !is_last(x)) { [x, y] } else { [y, x] };
        (is_last(order[1]) && is_first(order[0])).then_some(order)
    }

    /// Sets the flags, and gives what holds of them if the condition does.
    pub(super) fn condition(&mut self, condition: Value) -> Cond {
        if self.is_in_flags(condition) {
            return self.compute_flags(self.skip_freeze(condition));
        }
        if let Some(opposite) = self.inverted(condition).filter(|&opposite| self.is_in_flags(opposite)) {
            return !self.condition(opposite);
        }
        let (value, bit) = self.source_of_bit(condition, 0);
        self.test_mask(value, 1 << bit);
        Cond::Ne
    }

    pub(super) fn select_comparison(&mut self, inst: Value) -> Operand {
        if let Some((Test::Bit(value, bit), true)) = self.as_test(inst) {
            return self.extract_of(size_of(self.ty(value)), value, bit, 1, false);
        }
        let cond = self.compute_flags(inst);
        self.cset(Size::W, cond)
    }

    pub(super) fn cset(&mut self, size: Size, cond: Cond) -> Operand {
        let result = self.int(CSET, size.with(cond), &[]);
        self.bounded(result, 1)
    }

    fn compute_flags(&mut self, condition: Value) -> Cond {
        let node = &self.func[condition];
        match node.op {
            Op::ICmp(predicate) => self.compare(predicate, node.arg(0), node.arg(1)),
            Op::FCmp(predicate) => self.compare_floats(predicate, node.arg(0), node.arg(1)),
            Op::ExtractValue => {
                let whole = &self.func[node.arg(0)];
                let is_sum = whole.op == Op::Intrinsic(Intrinsic::SaddWithOverflow);
                self.set_flags(is_sum, whole.arg(0), whole.arg(1));
                Cond::Vs
            }
            _ => {
                let [first, last] = self.chain_of(condition).expect("it was found to be a chain");
                let cond = self.compute_flags(first);
                self.compare_if(if node.op == Op::And { cond } else { !cond }, last, node.op == Op::Or)
            }
        }
    }

    /// The flags of `x + y` or `x - y`, in the form that the sum itself takes, so that the two can be fused.
    fn set_flags(&mut self, is_sum: bool, x: Value, y: Value) {
        let (ty, first) = (self.ty(x), self.reg(x));
        if let Some(number) = self.func[y].signed()
            && let Some(immediate) = Imm12::new(number.unsigned_abs())
        {
            let opcode = if is_sum == (number < 0) { CMP_IMM } else { CMN_IMM };
            return self.emit(opcode, size_of(ty).with(immediate), &[], &[first]);
        }
        self.test(if is_sum { operands::CMN } else { operands::CMP }, ty, x, Operand2::Plain(y));
    }

    /// Makes a comparison if `enabled` holds. Otherwise the flags are set so that its outcome is `otherwise`.
    fn compare_if(&mut self, enabled: Cond, comparison: Value, otherwise: bool) -> Cond {
        let node = &self.func[comparison];
        let (x, y) = (node.arg(0), node.arg(1));
        let (cond, is_signed) = match node.op {
            Op::ICmp(predicate) => (integer_cond(predicate), predicate.is_signed()),
            Op::FCmp(predicate) => (float_cond(predicate).expect("a chain takes only single tests"), false),
            _ => unreachable!("a chain ends with a comparison"),
        };
        let modifiers = size_of(self.ty(x)).with(enabled).with(Nzcv::making(if otherwise { cond } else { !cond }));
        if self.ty(x).is_float() {
            let uses = [self.reg(x), self.reg(y)];
            self.emit(FCCMP, modifiers, &[], &uses);
            return cond;
        }
        let first = self.promoted(x, is_signed);
        if let Some(number) = self.compared_number(y, is_signed)
            && let Some(immediate) = Imm5::new(number.unsigned_abs())
        {
            self.emit(if number < 0 { CCMN_IMM } else { CCMP_IMM }, modifiers.with(immediate), &[], &[first]);
        } else {
            let second = self.promoted(y, is_signed);
            self.emit(CCMP, modifiers, &[], &[first, second]);
        }
        cond
    }

    /// A constant as the signed number that its register would hold.
    fn compared_number(&self, value: Value, is_signed: bool) -> Option<i64> {
        let node = &self.func[value];
        let is_plain = node.ty.is_pointer() || !is_signed && width_of(node.ty) < 32;
        if is_plain { node.bits().map(|bits| bits as i64) } else { node.signed() }
    }

    pub(super) fn compare(&mut self, predicate: IntPredicate, x: Value, y: Value) -> Cond {
        let (ty, is_signed, cond) = (self.ty(x), predicate.is_signed(), integer_cond(predicate));
        if let Some(number) = self.compared_number(y, is_signed) {
            return self.compare_with_number(predicate, x, number);
        }
        if width_of(ty) < 32 {
            // A load comes extended, and only the second operand can be extended on the way.
            let is_swapped = self.func[y].op == Op::Load && self.func[x].op != Op::Load;
            let [x, y] = if is_swapped { [y, x] } else { [x, y] };
            let first = self.promoted(x, is_signed);
            let (opcode, modifiers, second) = match ExtendKind::new(width_of(self.ty(x)).max(8), is_signed) {
                Some(kind) if self.func[y].op != Op::Load => (CMP_EXT, Size::W.with(Extend::from(kind)), self.reg(y)),
                _ => (CMP, Size::W.into(), self.promoted(y, is_signed)),
            };
            self.emit(opcode, modifiers, &[], &[first, second]);
            return if is_swapped { cond.swapped() } else { cond };
        }
        if let Some(cond) = self.compare_sum(predicate, x, y).or_else(|| self.compare_sum(predicate.swapped(), y, x)) {
            return cond;
        }
        let (first, second) = self.best_operand2([x, y], Self::arithmetic_operand);
        self.test(operands::CMP, ty, first, second);
        if first == x { cond } else { cond.swapped() }
    }

    /// `a + b < a` is the carry of the sum, and `0 - a == b` says that a sum is zero.
    fn compare_sum(&mut self, predicate: IntPredicate, x: Value, y: Value) -> Option<Cond> {
        let node = &self.func[x];
        match predicate {
            IntPredicate::Ult | IntPredicate::Uge if node.op == Op::Add && self.func.args(x).contains(&y) => {
                self.set_flags(true, node.arg(0), node.arg(1));
                Some(!integer_cond(predicate))
            }
            IntPredicate::Eq | IntPredicate::Ne => {
                self.test(operands::CMN, node.ty, y, self.arithmetic_operand(self.negated(x)?));
                Some(integer_cond(predicate))
            }
            _ => None,
        }
    }

    fn compare_with_number(&mut self, predicate: IntPredicate, x: Value, number: i64) -> Cond {
        let size = size_of(self.ty(x));
        if number == 0 && predicate.is_equality() && self.test_conjunction(x) {
            return integer_cond(predicate);
        }
        let first = self.promoted(x, predicate.is_signed());
        let encode =
            |(predicate, number): (IntPredicate, i64)| Some((predicate, number, Imm12::new(number.unsigned_abs())?));
        let other = adjusted(predicate, number, size.bits());
        // Zero is best, since an earlier instruction may set the flags for it.
        let found = other.filter(|&(_, number)| number == 0).and_then(encode);
        if let Some((predicate, number, imm)) = found.or_else(|| encode((predicate, number))).or_else(|| encode(other?))
        {
            self.emit(if number < 0 { CMN_IMM } else { CMP_IMM }, size.with(imm), &[], &[first]);
            return integer_cond(predicate);
        }
        let second = self.constant(GPR, number as u64 & low_mask(size.bits()));
        self.emit(CMP, size, &[], &[first, second]);
        integer_cond(predicate)
    }

    /// Tests `a & b` for zero, if that saves computing it.
    fn test_conjunction(&mut self, x: Value) -> bool {
        let node = &self.func[x];
        if node.op != Op::And || self.uses.count(x) > 1 {
            return false;
        }
        if let Some(mask) = self.func[node.arg(1)].bits() {
            self.test_mask(node.arg(0), mask);
        } else if width_of(node.ty) >= 32 && [0, 1].iter().all(|&index| self.inverted(node.arg(index)).is_none()) {
            let (first, second) = self.best_operand2([node.arg(0), node.arg(1)], Self::logical_operand);
            self.test(Forms { shifted: TST, ..operands::CMP }, node.ty, first, second);
        } else {
            return false;
        }
        true
    }

    fn test_mask(&mut self, x: Value, mask: u64) {
        let size = if mask >> 32 == 0 { Size::W } else { Size::X };
        let source = self.reg(self.low_bits_of(x, 64 - mask.leading_zeros()));
        match logical(Type::int(size.bits()), mask) {
            Some((immediate, _)) => self.emit(TST_IMM, size.with(immediate), &[], &[source]),
            None => {
                let mask = self.constant(GPR, mask);
                self.emit(TST, size, &[], &[source, mask]);
            }
        }
    }

    fn compare_floats(&mut self, predicate: FloatPredicate, x: Value, y: Value) -> Cond {
        let (size, first) = (Modifiers::new(size_of(self.ty(x))), self.reg(x));
        let Some(cond) = float_cond(predicate) else {
            // The second test is made only if the operands are ordered, or in the trivial cases, never.
            let is_trivial = matches!(predicate, FloatPredicate::False | FloatPredicate::True);
            let uses = [first, self.reg(y)];
            if is_trivial {
                self.emit(CMP, Size::W, &[], &[ZR; 2]);
            } else {
                self.emit(FCMP, size, &[], &uses);
                self.emit(FCCMP, size.with(Cond::Vc).with(Nzcv::making(Cond::Eq)), &[], &uses);
            }
            return if matches!(predicate, FloatPredicate::False | FloatPredicate::One) { Cond::Ne } else { Cond::Eq };
        };
        if self.func[y].bits().is_some_and(|bits| bits & low_mask(width_of(self.ty(y)) - 1) == 0) {
            self.emit(FCMP_ZERO, size, &[], &[first]);
        } else {
            let second = self.reg(y);
            self.emit(FCMP, size, &[], &[first, second]);
        }
        cond
    }

    /// The test that decides a condition, and whether the condition holds when the test does.
    pub(super) fn as_test(&self, condition: Value) -> Option<(Test, bool)> {
        use IntPredicate::*;
        let node = &self.func[self.skip_freeze(condition)];
        let bit = |value, bit, holds| {
            let (value, bit) = self.source_of_bit(value, bit);
            Some((Test::Bit(value, bit), holds))
        };
        let Op::ICmp(predicate) = node.op else {
            return if self.is_in_flags(condition) { None } else { bit(condition, 0, true) };
        };
        let (x, top) = (node.arg(0), width_of(self.ty(node.arg(0))) - 1);
        match (predicate, self.compared_number(node.arg(1), true), self.with_constant(x, Op::And)) {
            (Eq | Ne, Some(0), Some((source, mask))) if mask.is_power_of_two() => {
                bit(source, mask.ilog2(), predicate == Ne)
            }
            (Eq | Ne, Some(0), _) => Some((Test::IsZero(x), predicate == Eq)),
            (Slt, Some(0), _) | (Sle, Some(-1), _) => bit(x, top, true),
            (Sge, Some(0), _) | (Sgt, Some(-1), _) => bit(x, top, false),
            _ if self.is_no_colder(condition) => None,
            _ => Some((Test::Bit(condition, 0), true)),
        }
    }

    /// Follows one bit back through what only moves it.
    fn source_of_bit(&self, mut value: Value, mut bit: u32) -> (Value, u32) {
        for _ in 0..LONGEST_CHAIN {
            value = self.low_bits_of(value, bit + 1);
            match self.absorbed_shift(value, Op::LShr).or_else(|| self.absorbed_shift(value, Op::AShr)) {
                Some((source, amount)) if bit + amount < width_of(self.ty(value)) => {
                    (value, bit) = (source, bit + amount)
                }
                _ => break,
            }
        }
        (value, bit)
    }
}
