//! Applies the table of algebraic rules.
//!
//! Cost: a few lookups find the rules that an instruction may match, and most instructions have none.

mod index;
pub mod rules;
pub mod term;

use cranelift_entity::EntityRef;
use planish_ir::{Flags, Node, Op, Type, Value};

use self::index::{Candidates, INDEX, Places, commutes};
use self::term::{Sort, Step, Term, VARIABLES, argument, predicate_bit};
use crate::Builder;
use crate::analysis::known::low_mask;
use crate::fold::{fold, fold_resize};

const LONGEST_PATTERN: usize = 16;

struct Match {
    /// What each term of the pattern stands for.
    values: [Value; LONGEST_PATTERN],
    variables: [Value; VARIABLES],
    /// By sort.
    types: [Type; Sort::Open as usize],
    comparison: Op,
    /// Those that no operation lacks.
    flags: Flags,
}

impl Match {
    fn ty(&self, term: &Term) -> Type {
        self.types[term.sort as usize]
    }

    fn op(&self, step: Step) -> Op {
        match (step, self.comparison) {
            (Step::Apply(op), _) => op,
            (Step::Inverse, Op::ICmp(predicate)) => Op::ICmp(predicate.inverse()),
            (Step::Inverse, Op::FCmp(predicate)) => Op::FCmp(predicate.inverse()),
            (Step::Mirrored, comparison) => mirrored(comparison),
            (_, comparison) => comparison,
        }
    }
}

#[inline]
pub(super) fn mirrored(op: Op) -> Op {
    match op {
        Op::ICmp(predicate) => Op::ICmp(predicate.swapped()),
        Op::FCmp(predicate) => Op::FCmp(predicate.swapped()),
        _ => op,
    }
}

/// The flags of an operation, as a term sees it.
fn flags_as(term: &Term, node: &Node) -> Flags {
    if term.step == Step::Sum && node.op == Op::Or { Flags::NUW | Flags::NSW } else { node.flags }
}

impl Builder<'_> {
    #[inline]
    pub(super) fn apply_table(&mut self, inst: Value) -> Option<Value> {
        let candidates = index::candidates(self.func, &self.func[inst], self.func.args(inst), self.is_lowering());
        if candidates.is_empty() { None } else { self.apply_first(inst, candidates) }
    }

    fn apply_first(&mut self, inst: Value, mut candidates: Candidates) -> Option<Value> {
        let mut found = Match {
            values: [inst; LONGEST_PATTERN],
            variables: [Value::new(0); VARIABLES],
            types: [Type::VOID; _],
            comparison: Op::Poison,
            flags: Flags::empty(),
        };
        let rule = candidates.find(|&rule| self.matches(rule, 0, &mut found))?;
        Some(self.build(&INDEX.terms[rule.0[1].into()..], &found))
    }

    /// Matches the pattern from a term on. Operands that commute are tried in one order, and then in the other.
    fn matches(&self, rule: Places, from: usize, found: &mut Match) -> bool {
        let pattern = &INDEX.terms[rule.0[0].into()..rule.0[1].into()];
        for (at, term) in pattern.iter().enumerate().skip(from) {
            let (value, node) = (found.values[at], &self.func[found.values[at]]);
            if term.arity == 0 {
                if self.matches_leaf(term, value, found) {
                    continue;
                }
                return false;
            }
            let accepts = |op| match term.step {
                Step::Apply(wanted) => op == wanted,
                Step::Compare(set) => predicate_bit(op) & set != 0,
                _ => op == Op::Add || op == Op::Or && node.flags.contains(Flags::DISJOINT),
            };
            let may_cross = commutes(node.op) && (at > 0 || self.bits(node.arg(1)).is_none());
            let (is_straight, is_crossed) = (accepts(node.op), may_cross && accepts(mirrored(node.op)));
            if !(is_straight || is_crossed)
                || !flags_as(term, node).contains(term.flags)
                || term.is_single && !self.has_one_use(value)
            {
                return false;
            }
            let place = |found: &mut Match, is_crossed: bool| {
                let mut next = at + 1;
                for index in 0..usize::from(term.arity) {
                    found.values[next] = node.arg(if is_crossed && index < 2 { 1 - index } else { index });
                    next += usize::from(pattern[next].size);
                }
                if let Step::Compare(_) = term.step {
                    found.comparison = if is_crossed { mirrored(node.op) } else { node.op };
                }
            };
            place(found, !is_straight);
            if is_straight && is_crossed {
                if self.matches(rule, at + 1, found) {
                    return true;
                }
                place(found, true);
            }
        }
        self.settle_types(pattern, found)
            && self.evaluate(&INDEX.terms[rule.0[2].into()..], found) == Some(1)
            && self.keeps_all(&INDEX.terms[rule.0[1].into()..], found)
    }

    #[inline]
    fn matches_leaf(&self, term: &Term, value: Value, found: &mut Match) -> bool {
        let node = &self.func[value];
        match term.step {
            Step::Constant(_) if node.op != Op::Const => false,
            Step::Variable(name) | Step::Constant(name) => {
                if term.binds {
                    found.variables[usize::from(name)] = value;
                }
                found.variables[usize::from(name)] == value
            }
            Step::Number(number) => node.signed() == Some(number.into()),
            Step::Real(real) => self.float(value).is_some_and(|own| own.to_bits() == f64::from(real).to_bits()),
            _ => false,
        }
    }

    /// Notes the type of each sort and the common flags. Says whether the types are of their sorts.
    fn settle_types(&self, pattern: &[Term], found: &mut Match) -> bool {
        found.types = [Type::VOID; _];
        found.flags = Flags::all();
        found.types[Sort::Bool as usize] = Type::I1;
        for (term, &value) in pattern.iter().zip(&found.values) {
            let (node, known) = (&self.func[value], &mut found.types[term.sort as usize]);
            let is_scalar = |is_of_kind: bool| is_of_kind && !node.ty.is_vector() && node.ty.element_bits() <= 64;
            let fits = match term.sort {
                _ if *known != Type::VOID => *known == node.ty,
                Sort::Float => is_scalar(node.ty.is_float()),
                Sort::Any => true,
                _ => is_scalar(node.ty.is_int()),
            };
            if !fits {
                return false;
            }
            *known = node.ty;
            if term.arity > 0 && node.op != Op::FNeg {
                let possible = if term.step == Step::Sum { Op::Add } else { node.op }.spelled_flags();
                found.flags &= flags_as(term, node) | !possible;
            }
        }
        true
    }

    /// The value of a known expression. `None` is poison.
    fn evaluate(&self, terms: &[Term], found: &Match) -> Option<u64> {
        let (term, width) = (&terms[0], found.ty(&terms[0]).element_bits());
        let arg = |index| self.evaluate(argument(terms, index), found);
        match term.step {
            Step::Constant(name) => self.bits(found.variables[usize::from(name)]),
            Step::Number(number) => Some(i64::from(number) as u64 & low_mask(width)),
            Step::Width => Some(width.into()),
            Step::Most => match terms[1].step {
                Step::Variable(name) => {
                    Some(self.known_bits(found.variables[usize::from(name)]).max() & low_mask(width))
                }
                _ => None,
            },
            Step::TrailingZeros => Some(arg(0)?.trailing_zeros().min(width).into()),
            step => match (found.op(step), arg(0)?, found.ty(&terms[1]).element_bits()) {
                (Op::And, 0, _) => Some(0),
                (Op::Select, condition, _) => arg(if condition == 1 { 1 } else { 2 }),
                (op @ (Op::Trunc | Op::ZExt | Op::SExt), x, from) => Some(fold_resize(op, x, from, width)),
                (op, x, from) => fold(op, x, arg(1)?, from),
            },
        }
    }

    /// Whether the target keeps all the operations of a result.
    fn keeps_all(&self, result: &[Term], found: &Match) -> bool {
        let is_kept = |(at, term): (usize, &Term)| match found.op(term.step) {
            _ if term.arity == 0 || term.is_known => true,
            op @ (Op::ICmp(_) | Op::FCmp(_)) => self.keeps(op, found.ty(&result[at + 1])),
            op => self.keeps(op, found.ty(term)),
        };
        result[..result[0].size.into()].iter().enumerate().all(is_kept)
    }

    fn build(&mut self, terms: &[Term], found: &Match) -> Value {
        let (term, ty) = (&terms[0], found.ty(&terms[0]));
        match term.step {
            Step::Variable(name) | Step::Constant(name) => found.variables[usize::from(name)],
            Step::Real(real) => self.real(ty, real.into()),
            _ if term.is_known => match self.evaluate(terms, found) {
                Some(bits) => self.constant(ty, bits),
                None => self.poison(ty),
            },
            step => {
                let (op, mut args) = (found.op(step), [Value::new(0); 3]);
                let args = &mut args[..term.arity.into()];
                for (index, arg) in args.iter_mut().enumerate() {
                    *arg = self.build(argument(terms, index), found);
                }
                // An `Int` may be a boolean too.
                if op.is_conversion() && self.ty(args[0]) == ty {
                    return args[0];
                }
                self.emit(Node::new(op, ty).with_flags(term.flags | term.kept & found.flags), args)
            }
        }
    }
}
