//! Integers and addresses as sums of scaled terms, in which a loop's counters have become its number of iterations.
//!
//! Sums are taken modulo 2^64. One passes through an extension only where flags say that nothing wraps beneath it.

use planish_ir::graph::Loop;
use planish_ir::{Flags, Function, Layout, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::banks::Banks;
use crate::{Facts, Flow, Uses};

const MOST_TERMS: usize = 6;
/// How many operations deep a value is taken apart.
const DEEPEST: u32 = 16;

/// How a value is extended on its way to a wider sum.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Widening {
    None,
    Unsigned,
    Signed,
}

/// A value that is not taken apart.
pub(super) type Atom = (Value, Widening);

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Term {
    /// It is also multiplied by the number of iterations that have ended.
    pub is_step: bool,
    /// `None` stands for one.
    pub atom: Option<Atom>,
    /// An invariant.
    pub factor: Option<Atom>,
    pub scale: u64,
}

/// In order, and no two alike but for their scale.
pub(super) type Terms = SmallVec<[Term; 3]>;

#[derive(Clone, Default)]
pub(super) struct Sum {
    pub terms: Terms,
    pub constant: u64,
}

impl Term {
    pub fn values(&self) -> impl Iterator<Item = Value> + use<> {
        [self.atom, self.factor].into_iter().flatten().map(|(value, _)| value)
    }
}

impl Sum {
    fn whole(atom: Atom) -> Sum {
        let term = Term { is_step: false, atom: Some(atom), factor: None, scale: 1 };
        Sum { terms: Terms::from_slice(&[term]), constant: 0 }
    }

    pub fn plus(mut self, other: Sum) -> Option<Sum> {
        self.terms.extend(other.terms);
        self.terms.sort_unstable();
        self.terms.dedup_by(|later, earlier| {
            let is_like = Term { scale: earlier.scale, ..*later } == *earlier;
            earlier.scale = earlier.scale.wrapping_add(if is_like { later.scale } else { 0 });
            is_like
        });
        self.terms.retain(|term| term.scale != 0);
        (self.terms.len() <= MOST_TERMS).then(|| Sum { constant: self.constant.wrapping_add(other.constant), ..self })
    }

    pub fn scaled(mut self, scale: u64) -> Sum {
        self.terms.iter_mut().for_each(|term| term.scale = term.scale.wrapping_mul(scale));
        Sum { constant: self.constant.wrapping_mul(scale), ..self }
    }

    /// Each term changed, with the constant as one more.
    fn map(self, change: impl Fn(Term) -> Option<Term>) -> Option<Sum> {
        let constant = Term { is_step: false, atom: None, factor: None, scale: self.constant };
        let all = self.terms.into_iter().chain(Some(constant).filter(|term| term.scale != 0));
        Sum::default().plus(Sum { terms: all.map(change).collect::<Option<_>>()?, constant: 0 })
    }

    fn times(self, factor: Atom) -> Option<Sum> {
        self.map(|term| match (term.atom, term.factor) {
            (None, _) => Some(Term { atom: Some(factor), ..term }),
            (_, None) => Some(Term { factor: Some(factor), ..term }),
            _ => None,
        })
    }
}

/// One loop or straight code, and what is known around it.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub id: Option<Loop>,
    pub flow: Flow<'a>,
    pub uses: &'a Uses,
    pub facts: &'a Facts,
    pub banks: &'a Banks,
    pub layout: &'a Layout,
}

impl Scope<'_> {
    /// In straight code, that is what does not vary from lane to lane.
    pub fn is_invariant(&self, value: Value) -> bool {
        self.id.map_or_else(|| !self.banks.is_vector(value), |id| !self.flow.loops.contains(id, self.uses.home(value)))
    }

    /// How often an instruction runs in an iteration.
    pub fn share(&self, inst: Value) -> f32 {
        let frequency = |block| self.flow.frequency(block);
        self.id.map_or(1.0, |id| frequency(self.uses.home(inst)) / frequency(self.flow.loops.header(id)))
    }

    /// Whether the term is the same on each iteration, or else grows by the same.
    pub fn is_regular(&self, term: &Term) -> bool {
        term.values().all(|value| self.is_invariant(value))
    }

    pub fn is_vector(&self, term: &Term) -> bool {
        term.values().any(|value| self.banks.is_vector(value))
    }

    /// The width of a scalar that sums may stand for.
    pub fn width(&self, ty: Type) -> Option<u32> {
        let is_plain =
            ty.is_int() || ty.is_pointer() && self.layout.bits(self.layout.index_type(ty)) == self.layout.bits(ty);
        (is_plain && !ty.is_vector()).then(|| self.layout.bits(ty)).filter(|width| matches!(width, 32 | 64))
    }

    /// For a phi of the header that gains the same on each iteration: its next value, and that gain.
    pub fn step(&self, func: &Function, phi: Value) -> Option<(Value, Value)> {
        (func[phi].op == Op::Phi && self.uses.home(phi) == self.flow.loops.header(self.id?)).then_some(())?;
        let (next, node) = (func[phi].arg(1), &func[func[phi].arg(1)]);
        let side = (0..2).find(|&side| matches!(node.op, Op::Add | Op::PtrAdd) && node.arg(side) == phi)?;
        Some((next, node.arg(1 - side))).filter(|&(_, step)| self.is_invariant(step))
    }
}

/// Finds the sums of one scope.
#[derive(Default)]
pub(super) struct Summer {
    known: FxHashMap<Atom, Option<Sum>>,
    /// The values of the loop that some sum needs whole.
    pub atoms: FxHashSet<Value>,
}

impl Summer {
    /// `None` if the value is best left whole.
    pub fn parts(&mut self, func: &Function, scope: &Scope, value: Value) -> Option<Sum> {
        self.remembered(func, scope, (value, Widening::None), DEEPEST)
    }

    fn remembered(&mut self, func: &Function, scope: &Scope, atom: Atom, depth: u32) -> Option<Sum> {
        use Op::*;
        let is_linear = matches!(func[atom.0].op, Add | Sub | Or | Mul | Shl | PtrAdd | ZExt | SExt | Trunc | Phi);
        scope.width(func[atom.0].ty).filter(|_| is_linear)?;
        if let Some(sum) = self.known.get(&atom) {
            return sum.clone();
        }
        let sum = self.take_apart(func, scope, atom, depth.checked_sub(1)?);
        self.known.insert(atom, sum.clone());
        sum
    }

    fn sum(&mut self, func: &Function, scope: &Scope, (value, widening): Atom, depth: u32) -> Sum {
        let node = &func[value];
        if let Some(signed) = node.signed() {
            let constant = node.bits().filter(|_| widening == Widening::Unsigned).unwrap_or(signed as u64);
            return Sum { terms: Terms::new(), constant };
        }
        let parts = self.remembered(func, scope, (value, widening), depth);
        parts.unwrap_or_else(|| Sum::whole(self.atom(func, scope, (value, widening))))
    }

    fn atom(&mut self, func: &Function, scope: &Scope, (value, widening): Atom) -> Atom {
        if !scope.is_invariant(value) {
            self.atoms.insert(value);
        }
        let is_natural = widening == Widening::Signed && is_natural(func, scope, value);
        (value, if is_natural { Widening::Unsigned } else { widening })
    }

    fn take_apart(&mut self, func: &Function, scope: &Scope, (value, widening): Atom, depth: u32) -> Option<Sum> {
        let node = &func[value];
        if !is_worth_opening(func, scope, value, widening) {
            return None;
        }
        let mut sum = |value, widening| self.sum(func, scope, (value, widening), depth);
        match node.op {
            Op::ZExt => return Some(sum(node.arg(0), Widening::Unsigned)),
            Op::SExt => return (widening != Widening::Unsigned).then(|| sum(node.arg(0), Widening::Signed)),
            Op::Trunc => {
                return scope
                    .width(func[node.arg(0)].ty)
                    .filter(|_| widening == Widening::None)
                    .map(|_| sum(node.arg(0), widening));
            }
            Op::Phi => {
                let (next, step) = scope.step(func, value)?;
                let inner = passes(func[next].flags, widening, is_natural(func, scope, value))?;
                let steps = sum(step, inner).map(|term| Some(Term { is_step: true, ..term }))?;
                return sum(node.arg(0), inner).plus(steps);
            }
            _ => {}
        }
        let (left, right) = (node.arg(0), node.arg(1));
        let flags = match node.op {
            Op::Or => node.flags.contains(Flags::DISJOINT).then_some(Flags::NUW | Flags::NSW)?,
            _ => node.flags,
        };
        let inner = passes(flags, widening, is_natural(func, scope, value))?;
        match node.op {
            Op::PtrAdd if scope.id.is_none() => {
                let offset = sum(right, inner);
                // A base of too many terms is still the same for its neighbours.
                sum(left, inner).plus(offset.clone()).or_else(|| Sum::whole((left, inner)).plus(offset))
            }
            Op::Add | Op::Or | Op::PtrAdd => sum(left, inner).plus(sum(right, inner)),
            Op::Sub => sum(left, inner).plus(sum(right, inner).scaled(u64::MAX)),
            Op::Shl => {
                let count = func[right].bits().filter(|&count| count < node.ty.element_bits().into())?;
                Some(sum(left, inner).scaled(1 << count))
            }
            _ if func[right].op == Op::Const => Some(sum(left, inner).scaled(sum(right, inner).constant)),
            _ => {
                let (varying, factor) = if scope.is_invariant(right) { (left, right) } else { (right, left) };
                let product = scope.is_invariant(factor).then(|| sum(varying, inner))?;
                product.times(self.atom(func, scope, (factor, inner)))
            }
        }
    }
}

fn is_natural(func: &Function, scope: &Scope, value: Value) -> bool {
    func[value].ty.is_int() && scope.facts.known_bits(value).is_non_negative(func[value].ty.element_bits())
}

/// How the operands of an operation with these flags are widened, if its result is. One that is not negative may be
/// widened either way.
fn passes(flags: Flags, widening: Widening, is_natural: bool) -> Option<Widening> {
    let ways = [(Widening::Unsigned, Flags::NUW), (Widening::Signed, Flags::NSW)];
    let is_open = |&(way, flag): &(Widening, Flags)| flags.contains(flag) && (way == widening || is_natural);
    if widening == Widening::None { Some(widening) } else { ways.into_iter().find(is_open).map(|(way, _)| way) }
}

/// A loop's invariant is computed already. It is opened only for a constant that sets it apart from its neighbours, or to
/// free the uniform part of a wide address. Nothing of another loop is.
fn is_worth_opening(func: &Function, scope: &Scope, value: Value, widening: Widening) -> bool {
    let Some(own) = scope.id else { return true };
    let (node, loops, home) = (&func[value], scope.flow.loops, scope.uses.home(value));
    if !scope.is_invariant(value) {
        return loops.innermost(home) == Some(own);
    }
    let is_around = loops.innermost(home).is_none_or(|id| loops.contains(id, loops.header(own)));
    let is_wide = widening != Widening::None || scope.width(node.ty) == Some(64);
    is_around
        && match node.op {
            Op::Phi | Op::Trunc => false,
            Op::ZExt | Op::SExt => true,
            Op::Add | Op::Or | Op::PtrAdd | Op::Shl | Op::Mul if func[node.arg(1)].op == Op::Const => true,
            Op::Mul => false,
            _ => is_wide && scope.banks.is_vector(value),
        }
}
