//! Each rule of the table, on every number of a few bits and on poison; for floats, on the special values.
//!
//! Wherever the pattern is defined and the conditions hold, the result must equal it. A plain run leaves out the widths
//! at which a rule has too many cases. `PLANISH_SEEDS=1000 cargo test --profile quick -p planish-opt each_rule` takes more.

use planish_ir::{Flags, FloatPredicate, IntPredicate, Intrinsic, Op};
use planish_opt::RULES;
use planish_opt::term::{self, Rule, Sort, Step, Term, VARIABLES, When, argument, predicate_bit};

use crate::interpret::{Poison, Undefined, scalar, wrap};

const CASES_PER_SEED: usize = 6000;
const SPECIAL: [f32; 12] =
    [0.0, -0.0, 1.0, -1.0, 2.0, -0.5, 0.1, f32::MAX, -1e-40, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];
/// Any order of operations gives the same on these.
const EXACT: [f32; 5] = [1.0, -2.0, 0.5, 3.0, -7.0];

#[derive(Clone, Copy, Debug)]
struct Case {
    width: u32,
    narrow: u32,
    poison: Poison,
    comparison: Op,
    /// Those that all operations of the pattern have, beside the ones that it asks for.
    flags: Flags,
    /// `None` is poison.
    variables: [Option<u64>; VARIABLES],
}

impl Case {
    fn width(&self, term: &Term) -> u32 {
        match term.sort {
            Sort::Bool => 1,
            Sort::Narrow => self.narrow,
            Sort::Float => 32,
            _ => self.width,
        }
    }

    fn evaluate(&self, terms: &[Term], is_pattern: bool) -> Result<Option<u64>, Undefined> {
        let (term, width, mut args) = (&terms[0], self.width(&terms[0]), [None; 3]);
        for (index, arg) in args.iter_mut().enumerate().take(term.arity.into()) {
            *arg = self.evaluate(argument(terms, index), is_pattern)?;
        }
        let op = match (term.step, self.comparison) {
            (Step::Variable(name) | Step::Constant(name), _) => return Ok(self.variables[usize::from(name)]),
            (Step::Number(number), _) => return Ok(Some(wrap(number.into(), width))),
            (Step::Real(real), _) => return Ok(Some(real.to_bits().into())),
            (Step::Width, _) => return Ok(Some(width.into())),
            // To know all of a variable is the strongest case. Anything may be known of poison.
            (Step::Most, _) => return Ok(args[0].or(Some(0))),
            (Step::TrailingZeros, _) => return Ok(args[0].map(|bits| bits.trailing_zeros().min(width).into())),
            (Step::Apply(op), _) => op,
            (Step::Sum, _) => Op::Add,
            (Step::Inverse, Op::ICmp(predicate)) => Op::ICmp(predicate.inverse()),
            (Step::Inverse, Op::FCmp(predicate)) => Op::FCmp(predicate.inverse()),
            (Step::Mirrored, Op::ICmp(predicate)) => Op::ICmp(predicate.swapped()),
            (Step::Mirrored, Op::FCmp(predicate)) => Op::FCmp(predicate.swapped()),
            (_, comparison) => comparison,
        };
        let shared = if is_pattern && op != Op::FNeg { op.spelled_flags() } else { term.kept };
        let (flags, args) = (term.flags | self.flags & shared, &args[..term.arity.into()]);
        if terms[1].sort == Sort::Float {
            return Ok(args.iter().copied().collect::<Option<Vec<u64>>>().and_then(|args| float(op, flags, &args)));
        }
        scalar(op, flags, args, [self.width(&terms[1]), width], self.poison)
    }

    fn check(&self, rule: &Rule) -> bool {
        let Ok(expected) = self.evaluate(rule.pattern.terms(), true) else { return false };
        if self.evaluate(rule.condition.terms(), false) != Ok(Some(1)) {
            return false;
        }
        let (root, actual) = (rule.pattern.terms()[0], self.evaluate(rule.result.terms(), false));
        let is_right = match (expected, actual) {
            (Some(expected), Ok(Some(actual))) if root.sort == Sort::Float && expected != actual => {
                let [x, y] = [expected, actual].map(|bits| f32::from_bits(bits as u32));
                x.is_nan() && y.is_nan() || x == y && root.flags.contains(Flags::NO_SIGNED_ZEROS)
            }
            (None, actual) => actual.is_ok(),
            (expected, actual) => actual == Ok(expected),
        };
        assert!(is_right, "{} gives {actual:?} for {expected:?} in {self:?}", rule.text);
        expected.is_some()
    }
}

fn float(op: Op, flags: Flags, args: &[u64]) -> Option<u64> {
    let arg = |index: usize| f32::from_bits(args[index] as u32);
    let is_allowed = |x: f32| {
        !(x.is_nan() && flags.contains(Flags::NO_NANS) || x.is_infinite() && flags.contains(Flags::NO_INFINITIES))
    };
    (0..args.len()).all(|index| is_allowed(arg(index))).then_some(())?;
    let result = match op {
        Op::FNeg => -arg(0),
        Op::FAdd => arg(0) + arg(1),
        Op::FSub => arg(0) - arg(1),
        Op::FMul => arg(0) * arg(1),
        Op::FDiv => arg(0) / arg(1),
        Op::Intrinsic(Intrinsic::Fabs) => arg(0).abs(),
        Op::Intrinsic(Intrinsic::Copysign) => arg(0).copysign(arg(1)),
        Op::Intrinsic(Intrinsic::Minimum | Intrinsic::Maximum) if arg(0).is_nan() || arg(1).is_nan() => f32::NAN,
        Op::Intrinsic(Intrinsic::Minimum) => std::cmp::min_by(arg(0), arg(1), f32::total_cmp),
        Op::Intrinsic(Intrinsic::Maximum) => std::cmp::max_by(arg(0), arg(1), f32::total_cmp),
        Op::Intrinsic(Intrinsic::Minnum) => arg(0).min(arg(1)),
        Op::Intrinsic(Intrinsic::Maxnum) => arg(0).max(arg(1)),
        Op::Intrinsic(Intrinsic::Fma | Intrinsic::Fmuladd) => arg(0).mul_add(arg(1), arg(2)),
        Op::FCmp(predicate) => {
            let outcome = arg(0).partial_cmp(&arg(1)).map_or(8, |order| [4, 1, 2][(order as i8 + 1) as usize]);
            return Some((predicate as u8 & outcome != 0).into());
        }
        _ => panic!("{op:?} is not interpreted"),
    };
    is_allowed(result).then(|| result.to_bits().into())
}

/// Every way to choose what is not a variable.
fn settings(rule: &Rule, width: u32) -> Vec<Case> {
    use IntPredicate::*;
    let pattern = rule.pattern.terms();
    let comparisons = [Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge].map(Op::ICmp).into_iter();
    let comparisons = comparisons.chain((0..16).map(|outcomes| Op::FCmp(FloatPredicate::from_outcomes(outcomes))));
    let set = pattern.iter().find_map(|term| if let Step::Compare(set) = term.step { Some(set) } else { None });
    let promises = Flags::NUW | Flags::NSW | Flags::EXACT | Flags::DISJOINT | Flags::NO_NANS | Flags::NO_INFINITIES;
    let kept = rule.result.terms().iter().fold(Flags::empty(), |kept, term| kept | term.kept) & promises;
    let narrows = if pattern.iter().any(|term| term.sort == Sort::Narrow) { 1..width } else { 1..2 };
    let poisons = match rule.when {
        When::Early => &[Poison::Spreads][..],
        When::Late => &[Poison::StopsAtLogic],
        When::Always => &[Poison::Spreads, Poison::StopsAtLogic],
    };
    let mut cases = Vec::new();
    for comparison in comparisons.filter(|&op| predicate_bit(op) & set.unwrap_or(1) != 0) {
        for flags in (0..=kept.bits()).map(Flags::from_bits_retain).filter(|&flags| kept.contains(flags)) {
            for narrow in narrows.clone() {
                let case = |&poison| Case { width, narrow, poison, comparison, flags, variables: [None; VARIABLES] };
                cases.extend(poisons.iter().map(case));
            }
        }
    }
    cases
}

/// Each variable, and the values that it takes.
fn domains(rule: &Rule, case: &Case) -> Vec<(usize, Vec<Option<u64>>)> {
    let pattern = rule.pattern.terms();
    let reals = if pattern[0].flags.contains(Flags::REASSOCIATE) { &EXACT[..] } else { &SPECIAL };
    let domain = |term: &Term| {
        let (Step::Variable(name) | Step::Constant(name)) = term.step else { return None };
        let mut values: Vec<_> = match term.sort {
            Sort::Float => reals.iter().map(|real| Some(real.to_bits().into())).collect(),
            _ => (0..1 << case.width(term)).map(Some).collect(),
        };
        values.extend(matches!(term.step, Step::Variable(_)).then_some(None));
        Some((name.into(), values))
    };
    pattern.iter().filter(|term| term.binds).filter_map(domain).collect()
}

fn check(rule: &Rule, budget: usize) {
    let has_width = rule.pattern.terms().iter().any(|term| !matches!(term.sort, Sort::Bool | Sort::Float));
    let (mut has_applied, mut spent) = (false, 0);
    for width in 1..=if has_width { 8 } else { 1 } {
        for mut case in settings(rule, width) {
            let domains = domains(rule, &case);
            let count: usize = domains.iter().map(|(_, values)| values.len()).product();
            for mut number in 0..count {
                for (name, values) in &domains {
                    (case.variables[*name], number) = (values[number % values.len()], number / values.len());
                }
                has_applied |= case.check(rule);
            }
            spent += count;
        }
        if width >= 3 && 8 * spent > budget {
            break;
        }
    }
    assert!(has_applied, "{} never applies", rule.text);
}

#[test]
fn each_rule_refines_its_pattern() {
    let budget = CASES_PER_SEED * planish_testing::seeds(1).count();
    let wrong = RULES.iter().filter(|rule| std::panic::catch_unwind(|| check(rule, budget)).is_err());
    assert_eq!(wrong.count(), 0, "rules are wrong");
}

#[test]
#[should_panic(expected = "gives Ok(None) for Some(0)")]
fn a_rule_that_lets_poison_out_is_caught() {
    use term::{FALSE, P, Q, and, select};
    check(&Rule::new("", When::Early, select(P, Q, FALSE), and(P, Q), &[]), 0);
}

#[test]
#[should_panic(expected = "gives Ok(None)")]
fn a_flag_that_is_kept_in_error_is_caught() {
    use term::{A, B, X, add};
    check(&Rule::new("", When::Always, add(add(X, A), B), add(X, add(A, B)).keep(Flags::NSW), &[]), 0);
}
