//! The language of the table. An expression is its terms in prefix order, and is built while planish is compiled.

use planish_ir::{Flags, FloatPredicate, IntPredicate, Intrinsic, Op};

/// All the terms of one sort in a rule have one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    /// A scalar integer of at most 64 bits.
    Int,
    /// One that a cast joins to an `Int`.
    Narrow,
    Bool,
    /// A scalar float of at most 64 bits.
    Float,
    Any,
    /// A number that has not yet met its neighbours.
    Open,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Variable(u8),
    /// A variable that only a constant matches.
    Constant(u8),
    Number(i8),
    Real(f32),
    Width,
    Apply(Op),
    /// An `add`, or an `or disjoint`, which is a sum that wraps in neither sense.
    Sum,
    /// A comparison whose [`predicate_bit`] is in the set.
    Compare(u32),
    /// The comparison that matched `Compare`, its opposite, and its mirror image.
    Same,
    Inverse,
    Mirrored,
    /// The bits of a variable that may be set.
    Most,
    TrailingZeros,
}

#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub step: Step,
    pub sort: Sort,
    pub arity: u8,
    /// The terms of its expression, itself included.
    pub size: u8,
    /// It is an integer that the match decides, so it takes no instruction.
    pub is_known: bool,
    /// In a pattern: it is the first mention of its variable.
    pub binds: bool,
    /// In a pattern: it has no other user.
    pub is_single: bool,
    /// A pattern needs them, and a result gets them.
    pub flags: Flags,
    /// A result gets those of them that every operation of the match has, if it can have them. An `fneg` does not count.
    pub kept: Flags,
}

pub const VARIABLES: usize = 17;
pub const MOST_TERMS: usize = 40;

#[derive(Clone, Copy)]
pub struct Expr([Term; MOST_TERMS]);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    Always,
    /// Before lowering. It brings in a canonical form, which a selector may like less.
    Early,
    /// In lowering. It needs logic to stop poison, or it hides something from other rules.
    Late,
}

#[derive(Clone, Copy)]
pub struct Rule {
    pub text: &'static str,
    pub when: When,
    pub pattern: Expr,
    pub result: Expr,
    pub condition: Expr,
}

pub const fn predicate_bit(op: Op) -> u32 {
    match op {
        Op::ICmp(predicate) => 1 << predicate as u32,
        Op::FCmp(predicate) => 1 << (16 + predicate as u32),
        _ => 0,
    }
}

pub const EQUALITY: u32 = 0b11;
pub const UNSIGNED: u32 = 0b1111 << 2;
pub const SIGNED: u32 = 0b1111 << 6;
pub const FLOAT: u32 = 0xffff << 16;

impl Term {
    pub const BLANK: Term = Term {
        step: Step::Width,
        sort: Sort::Int,
        arity: 0,
        size: 1,
        is_known: true,
        binds: false,
        is_single: false,
        flags: Flags::empty(),
        kept: Flags::empty(),
    };
}

/// The expression of an argument of the first term.
#[inline]
pub const fn argument(terms: &[Term], index: usize) -> &[Term] {
    let (mut at, mut skipped) = (1, 0);
    while skipped < index {
        at += terms[at].size as usize;
        skipped += 1;
    }
    terms.split_at(at).1
}

impl Expr {
    pub const fn terms(&self) -> &[Term] {
        self.0.split_at(self.0[0].size as usize).0
    }

    const fn sort(&self) -> Sort {
        self.0[0].sort
    }

    const fn new(step: Step, sort: Sort, args: &[Expr]) -> Expr {
        let mut terms = [Term::BLANK; MOST_TERMS];
        let (mut size, mut index, mut are_known) = (1, 0, true);
        while index < args.len() {
            let arg = args[index].terms();
            terms.split_at_mut(size).1.split_at_mut(arg.len()).0.copy_from_slice(arg);
            (size, index, are_known) = (size + arg.len(), index + 1, are_known && arg[0].is_known);
        }
        let is_known = match step {
            Step::Most => true,
            Step::Variable(_) => false,
            _ => are_known && !matches!(sort, Sort::Float),
        };
        terms[0] = Term { step, sort, arity: args.len() as u8, size: size as u8, is_known, ..Term::BLANK };
        Expr(terms)
    }

    /// Gives the open numbers a sort.
    const fn close(mut self, sort: Sort) -> Expr {
        let mut at = if matches!(self.sort(), Sort::Open) { self.0[0].size as usize } else { 0 };
        while at > 0 {
            at -= 1;
            if matches!(self.0[at].sort, Sort::Open) {
                self.0[at].sort = sort;
            }
        }
        assert!(self.sort() as u8 == sort as u8, "the sorts differ");
        self
    }

    const fn common_sort(&self, other: &Expr) -> Sort {
        if matches!(self.sort(), Sort::Open) { other.sort() } else { self.sort() }
    }

    pub const fn with(mut self, flags: Flags) -> Expr {
        self.0[0].flags = flags;
        self
    }

    pub const fn keep(mut self, flags: Flags) -> Expr {
        self.0[0].kept = flags;
        self
    }

    pub const fn once(mut self) -> Expr {
        self.0[0].is_single = true;
        self
    }
}

impl Rule {
    pub const fn new(text: &'static str, when: When, pattern: Expr, result: Expr, conditions: &[Expr]) -> Rule {
        let mut pattern = pattern.close(pattern.common_sort(&WIDTH));
        let (mut at, mut seen) = (0, 0u32);
        while at < pattern.terms().len() {
            if let Step::Variable(name) | Step::Constant(name) = pattern.0[at].step {
                pattern.0[at].binds = seen & 1 << name == 0;
                seen |= 1 << name;
            }
            at += 1;
        }
        let condition = match *conditions {
            [] => TRUE,
            [first] => first,
            [first, second] => and(first, second),
            [first, second, third] => and(and(first, second), third),
            _ => panic!("a rule has at most three conditions"),
        };
        assert!(condition.0[0].is_known, "a condition can only ask what is known of a variable");
        Rule { text, when, pattern, result: result.close(pattern.sort()), condition }
    }
}

macro_rules! leaves {
    ($($name:ident $sort:ident $step:expr,)*) => {$(
        pub const $name: Expr = Expr::new($step, Sort::$sort, &[]);
    )*};
}

leaves! {
    X Int Step::Variable(0), Y Int Step::Variable(1), Z Int Step::Variable(2),
    A Int Step::Constant(3), B Int Step::Constant(4), C Int Step::Constant(5),
    P Bool Step::Variable(6), Q Bool Step::Variable(7), U Narrow Step::Variable(8), V Narrow Step::Variable(16),
    F Float Step::Variable(9), G Float Step::Variable(10), H Float Step::Variable(11),
    K Float Step::Constant(12), L Float Step::Constant(13),
    S Any Step::Variable(14), T Any Step::Variable(15),
    TRUE Bool Step::Number(-1), FALSE Bool Step::Number(0),
    ZERO Open Step::Number(0), ONE Open Step::Number(1), ONES Open Step::Number(-1),
    WIDTH Int Step::Width,
}

/// The index of the sign bit, and that bit alone.
pub const TOP: Expr = sub(WIDTH, ONE);
pub const SIGN: Expr = shl(ONE, TOP);

pub const fn real(value: f32) -> Expr {
    Expr::new(Step::Real(value), Sort::Float, &[])
}

macro_rules! binary {
    ($($name:ident $step:expr,)*) => {$(
        pub const fn $name(x: Expr, y: Expr) -> Expr {
            let sort = x.common_sort(&y);
            Expr::new($step, sort, &[x.close(sort), y.close(sort)])
        }
    )*};
}

macro_rules! comparisons {
    ($($name:ident $step:expr,)*) => {$(
        pub const fn $name(x: Expr, y: Expr) -> Expr {
            let sort = x.common_sort(&y);
            Expr::new($step, Sort::Bool, &[x.close(sort), y.close(sort)])
        }
    )*};
}

macro_rules! unary {
    ($($name:ident $sort:ident $step:expr,)*) => {$(
        pub const fn $name(x: Expr) -> Expr {
            Expr::new($step, Sort::$sort, &[x])
        }
    )*};
}

macro_rules! ternary {
    ($($name:ident $intrinsic:ident,)*) => {$(
        pub const fn $name(x: Expr, y: Expr, z: Expr) -> Expr {
            Expr::new(call(Intrinsic::$intrinsic), x.sort(), &[x, y.close(x.sort()), z.close(x.sort())])
        }
    )*};
}

const fn call(intrinsic: Intrinsic) -> Step {
    Step::Apply(Op::Intrinsic(intrinsic))
}

const fn icmp(predicate: IntPredicate) -> Step {
    Step::Apply(Op::ICmp(predicate))
}

const fn fcmp(predicate: FloatPredicate) -> Step {
    Step::Apply(Op::FCmp(predicate))
}

binary! {
    add Step::Apply(Op::Add), sub Step::Apply(Op::Sub), mul Step::Apply(Op::Mul), sum Step::Sum,
    umulhigh Step::Apply(Op::UMulHigh),
    udiv Step::Apply(Op::UDiv), sdiv Step::Apply(Op::SDiv), urem Step::Apply(Op::URem), srem Step::Apply(Op::SRem),
    shl Step::Apply(Op::Shl), lshr Step::Apply(Op::LShr), ashr Step::Apply(Op::AShr),
    and Step::Apply(Op::And), or Step::Apply(Op::Or), xor Step::Apply(Op::Xor),
    smin call(Intrinsic::Smin), smax call(Intrinsic::Smax), umin call(Intrinsic::Umin), umax call(Intrinsic::Umax),
    fadd Step::Apply(Op::FAdd), fsub Step::Apply(Op::FSub), fmul Step::Apply(Op::FMul), fdiv Step::Apply(Op::FDiv),
    minimum call(Intrinsic::Minimum), maximum call(Intrinsic::Maximum),
    minnum call(Intrinsic::Minnum), maxnum call(Intrinsic::Maxnum), copysign call(Intrinsic::Copysign),
}

comparisons! {
    eq icmp(IntPredicate::Eq), ne icmp(IntPredicate::Ne),
    ult icmp(IntPredicate::Ult), ule icmp(IntPredicate::Ule), ugt icmp(IntPredicate::Ugt), uge icmp(IntPredicate::Uge),
    slt icmp(IntPredicate::Slt), sle icmp(IntPredicate::Sle), sgt icmp(IntPredicate::Sgt), sge icmp(IntPredicate::Sge),
    oeq fcmp(FloatPredicate::Oeq), une fcmp(FloatPredicate::Une),
    olt fcmp(FloatPredicate::Olt), ord fcmp(FloatPredicate::Ord), uno fcmp(FloatPredicate::Uno),
    equality Step::Compare(EQUALITY), unsigned Step::Compare(EQUALITY | UNSIGNED),
    signed Step::Compare(EQUALITY | SIGNED), compare Step::Compare(EQUALITY | UNSIGNED | SIGNED),
    fcompare Step::Compare(FLOAT),
    same Step::Same, inverse Step::Inverse, mirrored Step::Mirrored,
}

unary! {
    zext Int Step::Apply(Op::ZExt), sext Int Step::Apply(Op::SExt),
    trunc Narrow Step::Apply(Op::Trunc), low_bit Bool Step::Apply(Op::Trunc),
    fneg Float Step::Apply(Op::FNeg), fabs Float call(Intrinsic::Fabs),
    most Int Step::Most, log2 Int Step::TrailingZeros,
}

ternary! { fshr Fshr, fma Fma, fmuladd Fmuladd, }

pub const fn select(condition: Expr, yes: Expr, no: Expr) -> Expr {
    let sort = yes.common_sort(&no);
    Expr::new(Step::Apply(Op::Select), sort, &[condition, yes.close(sort), no.close(sort)])
}

pub const fn abs(x: Expr) -> Expr {
    Expr::new(call(Intrinsic::Abs), Sort::Int, &[x, FALSE])
}

pub const fn ctlz(x: Expr, zero_is_poison: Expr) -> Expr {
    Expr::new(call(Intrinsic::Ctlz), Sort::Int, &[x, zero_is_poison])
}

pub const fn cttz(x: Expr, zero_is_poison: Expr) -> Expr {
    Expr::new(call(Intrinsic::Cttz), Sort::Int, &[x, zero_is_poison])
}

pub const fn not(x: Expr) -> Expr {
    xor(x, ONES)
}

pub const fn neg(x: Expr) -> Expr {
    sub(ZERO, x)
}

pub const fn is_power(a: Expr) -> Expr {
    ugt(xor(a, sub(a, ONE)), sub(a, ONE))
}

pub const fn is_natural(x: Expr) -> Expr {
    sge(most(x), ZERO)
}

/// Whether the signed sum of two constants does not wrap.
pub const fn sum_fits(a: Expr, b: Expr) -> Expr {
    eq(slt(add(a, b), a), slt(b, ZERO))
}

pub const fn difference_fits(a: Expr, b: Expr) -> Expr {
    eq(sgt(sub(a, b), a), slt(b, ZERO))
}

/// Whether the unsigned product of two constants does not wrap.
pub const fn product_fits(a: Expr, b: Expr) -> Expr {
    eq(umulhigh(a, b), ZERO)
}

/// The low bits of a variable that are known to be zero.
pub const fn slack(x: Expr) -> Expr {
    and(not(most(x)), sub(most(x), ONE))
}

/// Whether a mask with the constant takes the amount of a shift modulo the width.
pub const fn is_amount_mask(a: Expr) -> Expr {
    and(and(eq(a, TOP), ne(a, ZERO)), is_power(WIDTH))
}
