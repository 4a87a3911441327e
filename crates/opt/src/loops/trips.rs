//! How often a loop's test lets it go on.
//!
//! A counter with constant bounds has a closed form. Any other short loop is run here, on constants and on offsets from values
//! that it does not change. That finds `i *= 2`, and a pointer that goes from an array's start to its end.

use planish_ir::graph::{Loop, Loops};
use planish_ir::{Flags, Function, IntPredicate, Op, Type, Value};
use smallvec::SmallVec;

use super::nest::{BACK, ENTRY, Test};
use crate::analysis::induction::{Condition, Induction};
use crate::fold::{evaluate, fold};
use crate::{Facts, Uses};

/// The most iterations that are run, and the most values that take part.
const MOST_TRIPS: u64 = 256;
const MOST_VALUES: usize = 12;

#[derive(Clone, Copy)]
pub(super) struct Counting<'a> {
    pub func: &'a Function,
    pub loops: &'a Loops,
    pub uses: &'a Uses,
    pub facts: &'a Facts,
    pub id: Loop,
}

#[derive(Clone, Copy)]
enum Term {
    Bits(u64),
    /// A value plus a number, with the flags that all the additions had.
    Offset(Value, i32, Flags),
}

impl Counting<'_> {
    /// The counter that a test compares before it is stepped, and the comparison.
    pub fn counter(&self, test: Test) -> Option<(Induction, Condition)> {
        let condition = Condition::of(self.func, test.block, test.stay)?;
        let phi = Some(condition.tested).filter(|&phi| self.is_carried(phi))?;
        Some((Induction::of(self.func, phi, self.func.args(phi)[BACK])?, condition))
    }

    /// How often the test lets the loop go on, and the flags that hold of its counter's steps until then.
    pub fn exact(&self, test: Test) -> Option<(u64, Flags)> {
        let closed = self.counter(test).and_then(|(counter, condition)| {
            counter.trip_count(self.func, self.func.args(counter.phi)[ENTRY], &condition)
        });
        closed.or_else(|| Some((self.run(test)?, Flags::empty())))
    }

    /// A number of trips that known bits suggest is never passed.
    pub fn likely_bound(&self, test: Test) -> Option<u64> {
        let (facts, (counter, condition)) = (self.facts, self.counter(test)?);
        let rises = counter.step > 0 && matches!(condition.predicate, IntPredicate::Ult | IntPredicate::Slt);
        let (start, bound) = (facts.known_bits(self.func.args(counter.phi)[ENTRY]), facts.known_bits(condition.bound));
        let is_natural =
            self.func[counter.phi].ty.is_int() && start.active_bits() < self.func[counter.phi].ty.element_bits();
        (rises && is_natural).then(|| bound.max().saturating_sub(start.min()).div_ceil(counter.step as u64))
    }

    pub fn is_invariant(&self, value: Value) -> bool {
        self.func[value].op.is_leaf() || !self.loops.contains(self.id, self.uses.home(value))
    }

    fn is_carried(&self, value: Value) -> bool {
        self.func[value].op == Op::Phi && self.uses.home(value) == self.loops.header(self.id)
    }

    fn run(&self, test: Test) -> Option<u64> {
        let (func, mut phis) = (self.func, SmallVec::<[(Value, Term); 2]>::new());
        let condition = func[func.terminator(test.block)].arg(0);
        let mut work = SmallVec::<[Value; MOST_VALUES]>::from_slice(&[condition]);
        for _ in 0..MOST_VALUES {
            match work.pop().filter(|&value| !self.is_invariant(value) && phis.iter().all(|it| it.0 != value)) {
                Some(phi) if self.is_carried(phi) => {
                    phis.push((phi, self.term(func.args(phi)[ENTRY], &[], MOST_VALUES)?));
                    work.push(func.args(phi)[BACK]);
                }
                Some(value) if func[value].op == Op::Phi || func.args(value).len() > 3 => return None,
                Some(value) => work.extend(func.args(value).iter().copied().filter(|&arg| !func[arg].op.is_leaf())),
                None => {}
            }
        }
        work.is_empty().then_some(())?;
        for trips in 0..=MOST_TRIPS {
            let Term::Bits(holds) = self.term(condition, &phis, MOST_VALUES)? else { return None };
            if usize::from(holds == 0) != test.stay {
                return Some(trips);
            }
            let next = |&(phi, _): &(Value, Term)| Some((phi, self.term(func.args(phi)[BACK], &phis, MOST_VALUES)?));
            phis = phis.iter().map(next).collect::<Option<_>>()?;
        }
        None
    }

    fn term(&self, value: Value, phis: &[(Value, Term)], depth: usize) -> Option<Term> {
        let (node, depth) = (&self.func[value], depth.checked_sub(1)?);
        let of = |index: usize| self.term(node.arg(index), phis, depth);
        let is_step = matches!(node.op, Op::Add | Op::PtrAdd) && self.func[node.arg(1)].op == Op::Const;
        match node.op {
            Op::Const if node.ty.is_int() => node.bits().map(Term::Bits),
            _ if self.is_invariant(value) && !is_step => Some(Term::Offset(value, 0, Flags::NUW | Flags::NSW)),
            Op::Phi => phis.iter().find(|it| it.0 == value).map(|it| it.1),
            _ if self.func.args(value).len() > 3 => None,
            _ => {
                let args: SmallVec<[Term; 3]> = (0..self.func.args(value).len()).map(of).collect::<Option<_>>()?;
                match (node.op, &args[..]) {
                    (_, &[Term::Offset(base, offset, flags), Term::Bits(_)]) if is_step => {
                        let step = &self.func[node.arg(1)];
                        let sum =
                            i64::from(offset).checked_add(step.signed()?).filter(|_| step.ty.element_bits() >= 32)?;
                        let kept = if sum < offset.into() { node.flags - Flags::NUW } else { node.flags };
                        Some(Term::Offset(base, sum.try_into().ok()?, flags & kept))
                    }
                    (Op::ICmp(predicate), &[Term::Offset(base, x, flags), Term::Offset(other, y, more)])
                        if base == other =>
                    {
                        // On a pointer, `nsw` says that its unsigned sum with a signed offset does not wrap.
                        let is_pointer = self.func[base].ty.is_pointer();
                        let needed = if predicate.is_signed() != is_pointer { Flags::NSW } else { Flags::NUW };
                        // An offset is a word, so it cannot make a 64-bit number with room to spare wrap.
                        let has_room = self.func[base].ty == Type::I64 && self.facts.sign_bits(base) > 1;
                        let is_ordered = match predicate.is_signed() {
                            true => !is_pointer && (has_room || (flags & more).contains(needed)),
                            false => (flags & more).contains(needed),
                        };
                        let [x, y] = [x, y].map(|offset| (i64::from(offset) - i64::from(i32::MIN)) as u64);
                        (predicate.is_equality() || is_ordered).then(|| fold(node.op, x, y, 64).map(Term::Bits))?
                    }
                    _ => {
                        let bits = |arg| match args[self.func.args(value).iter().position(|&it| it == arg)?] {
                            Term::Bits(bits) => Some(bits),
                            Term::Offset(..) => None,
                        };
                        evaluate(self.func, value, bits).map(Term::Bits)
                    }
                }
            }
        }
    }
}
