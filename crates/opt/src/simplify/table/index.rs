//! The table in compact form, indexed by the kinds of an instruction and of its arguments.

use planish_ir::{Function, Intrinsic, Node, Op, Type, Value};

use super::rules::RULES;
use super::term::{EQUALITY, FLOAT, Sort, Step, Term, When, argument, predicate_bit};

/// The places in `Index::terms` of a rule's pattern, result and condition.
#[derive(Clone, Copy)]
pub(super) struct Places(pub [u16; 3]);

/// The rules for one kind of instruction. A mask has a bit for each.
struct Root {
    rules: [Places; 64],
    /// Those that apply before lowering, and in it.
    by_stage: [u64; 2],
    /// Those whose first argument is a boolean.
    of_booleans: u64,
    /// For each argument, those that allow it to be of each kind.
    by_argument: [[u64; KINDS]; 3],
}

const ROOTS: usize = 27;
const OTHER: usize = ROOTS;
const ZERO: usize = ROOTS + 1;
const CONSTANT: usize = ROOTS + 2;
/// A second argument that is also the first.
const REPEATED: usize = ROOTS + 3;
const KINDS: usize = ROOTS + 4;

/// Operations may share a kind. That only costs matches that fail.
#[inline]
const fn kind(op: Op) -> usize {
    use Intrinsic::*;
    match op {
        Op::Add => 0,
        Op::Sub => 1,
        Op::Mul => 2,
        Op::UDiv | Op::SDiv => 3,
        Op::URem | Op::SRem => 4,
        Op::Shl => 5,
        Op::LShr => 6,
        Op::AShr => 7,
        Op::And => 8,
        Op::Or => 9,
        Op::Xor => 10,
        Op::ICmp(_) if predicate_bit(op) & EQUALITY != 0 => 11,
        Op::ICmp(_) => 12,
        Op::FCmp(_) => 13,
        Op::Select => 14,
        Op::Trunc => 15,
        Op::ZExt | Op::SExt => 16,
        Op::FNeg => 17,
        Op::FAdd => 18,
        Op::FSub => 19,
        Op::FMul | Op::FDiv => 20,
        Op::Intrinsic(Fabs | Copysign) => 21,
        Op::Intrinsic(Fma | Fmuladd) => 22,
        Op::Intrinsic(Minnum | Maxnum | Minimum | Maximum) => 23,
        Op::Intrinsic(Smin | Smax | Umin | Umax) => 24,
        Op::Intrinsic(Ctlz) => 25,
        Op::Intrinsic(Cttz) => 26,
        Op::Const => CONSTANT,
        _ => OTHER,
    }
}

/// The set of the kinds that a term may match.
const fn kinds(term: &Term) -> u32 {
    use planish_ir::{FloatPredicate::Oeq, IntPredicate::*};
    match term.step {
        Step::Apply(op) => 1 << kind(op),
        Step::Sum => 1 << kind(Op::Add) | 1 << kind(Op::Or),
        Step::Compare(FLOAT) => 1 << kind(Op::FCmp(Oeq)),
        Step::Compare(EQUALITY) => 1 << kind(Op::ICmp(Eq)),
        Step::Compare(_) => 1 << kind(Op::ICmp(Eq)) | 1 << kind(Op::ICmp(Ult)),
        Step::Number(0) => 1 << ZERO,
        Step::Real(value) if value.to_bits() == 0 => 1 << ZERO,
        Step::Number(_) | Step::Real(_) => 1 << CONSTANT,
        Step::Constant(_) => 1 << ZERO | 1 << CONSTANT,
        _ => (1 << KINDS) - 1,
    }
}

/// Whether the first two arguments may change places, if a comparison is mirrored.
#[inline]
pub(super) fn commutes(op: Op) -> bool {
    use Op::*;
    use planish_ir::Intrinsic::*;
    matches!(op, Add | Mul | And | Or | Xor | FAdd | FMul | ICmp(_) | FCmp(_))
        || matches!(op, Op::Intrinsic(Smin | Smax | Umin | Umax | Fma | Fmuladd))
}

const TERM_COUNT: usize = {
    let (mut count, mut index) = (0, 0);
    while index < RULES.len() {
        let rule = &RULES[index];
        count += rule.pattern.terms().len() + rule.result.terms().len() + rule.condition.terms().len();
        index += 1;
    }
    count
};

pub(super) struct Index {
    pub terms: [Term; TERM_COUNT],
    roots: [Root; ROOTS],
}

pub(super) static INDEX: Index = {
    const EMPTY: Root =
        Root { rules: [Places([0; 3]); 64], by_stage: [0; 2], of_booleans: 0, by_argument: [[0; KINDS]; 3] };
    let mut index = Index { terms: [Term::BLANK; TERM_COUNT], roots: [EMPTY; ROOTS] };
    let (mut number, mut end) = (0, 0);
    while number < RULES.len() {
        let rule = &RULES[number];
        let (parts, mut places, mut part) = ([&rule.pattern, &rule.result, &rule.condition], [0; 3], 0);
        while part < parts.len() {
            let terms = parts[part].terms();
            index.terms.split_at_mut(end).1.split_at_mut(terms.len()).0.copy_from_slice(terms);
            places[part] = end as u16;
            (end, part) = (end + terms.len(), part + 1);
        }
        let mut roots = kinds(&rule.pattern.terms()[0]);
        while roots != 0 {
            index.roots[roots.trailing_zeros() as usize].add(rule.pattern.terms(), rule.when, Places(places));
            roots &= roots - 1;
        }
        number += 1;
    }
    index
};

impl Root {
    const fn add(&mut self, pattern: &[Term], when: When, places: Places) {
        let number = (self.by_stage[0] | self.by_stage[1]).count_ones() as usize;
        self.rules[number] = places;
        self.by_stage[0] |= (!matches!(when, When::Late) as u64) << number;
        self.by_stage[1] |= (!matches!(when, When::Early) as u64) << number;
        self.of_booleans |= (matches!(pattern[1].sort, Sort::Bool) as u64) << number;
        let mut index = 0;
        while index < pattern[0].arity as usize {
            let term = &argument(pattern, index)[0];
            let mut allowed = match (pattern[1].step, term.step) {
                (Step::Variable(first), Step::Variable(second)) if index == 1 && first == second => 1 << REPEATED,
                // Where that is a constant, other rules see to it.
                (Step::Apply(_) | Step::Sum, Step::Variable(_))
                    if index == 1 && !term.binds && pattern[0].arity == 2 =>
                {
                    kinds(term) & !(1 << ZERO | 1 << CONSTANT)
                }
                _ => kinds(term),
            };
            while allowed != 0 {
                self.by_argument[index][allowed.trailing_zeros() as usize] |= 1 << number;
                allowed &= allowed - 1;
            }
            index += 1;
        }
    }
}

/// The rules that may match an instruction, in order.
#[inline]
pub(super) fn candidates(func: &Function, node: &Node, args: &[Value], is_lowering: bool) -> Candidates {
    let Some(root) = INDEX.roots.get(kind(node.op)) else { return Candidates { rules: &[], left: 0 } };
    let kind_of = |index: usize| match &func[args[index]] {
        arg if arg.bits() == Some(0) => ZERO,
        arg => kind(arg.op),
    };
    let ([firsts, seconds, thirds], first) = (&root.by_argument, kind_of(0));
    let mut left = firsts[first];
    if args.len() > 1 {
        let second = if args[0] == args[1] { REPEATED } else { kind_of(1) };
        left &= seconds[second];
        if second < ZERO && commutes(node.op) {
            left |= firsts[second] & seconds[first];
        }
    }
    if func[args[0]].ty != Type::I1 {
        left &= !root.of_booleans;
    }
    if args.len() > 2 {
        left &= thirds[kind_of(2)];
    }
    Candidates { rules: &root.rules, left: left & root.by_stage[usize::from(is_lowering)] }
}

pub(super) struct Candidates {
    rules: &'static [Places],
    left: u64,
}

impl Candidates {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.left == 0
    }
}

impl Iterator for Candidates {
    type Item = Places;

    #[inline]
    fn next(&mut self) -> Option<Places> {
        let number = self.left.trailing_zeros() as usize;
        self.left &= self.left.wrapping_sub(1);
        self.rules.get(number).copied()
    }
}
