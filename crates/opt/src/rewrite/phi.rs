//! Phis in the walk. The arguments that come along back edges are not known until it is over.

use cranelift_entity::EntityRef;
use planish_ir::{Block, Edge, Node, Op, Type, Value};
use smallvec::SmallVec;

use super::Builder;
use crate::analysis::induction::{Condition, Induction};
use crate::analysis::known::{Fact, KnownBits};
use crate::fold::fold;

/// How many operations deep a phi's next value is evaluated, to see that it is the first again. The index into a ring
/// of one buffer is such a phi.
const STEADY_DEPTH: u32 = 3;

/// Computes part `index`, of the given type, of a phi's incoming value.
pub type PhiPart = fn(&mut Builder, Value, Type, u32) -> Value;

#[derive(Clone, Copy)]
pub(super) struct Derived {
    phi: Value,
    source: Value,
    block: Block,
    index: u32,
    part: PhiPart,
}

impl Builder<'_> {
    /// While lowering the phi `source`: a new phi of type `ty`, which takes `part(incoming, ty, index)` along each
    /// edge. `part` runs at the end of each predecessor, once the walk is over.
    pub fn derive_phi(&mut self, source: Value, ty: Type, index: u32, part: PhiPart) -> Value {
        let phi = self.func.add(Node::new(Op::Phi, ty).at(self.position), &[]);
        self.admit_new_values();
        self.tables.derived.push(Derived { phi, source, block: self.block, index, part });
        self.visit(phi)
    }

    /// The low bits of a phi, as a phi that inherits what is known of them.
    pub(crate) fn narrow_phi(&mut self, source: Value, ty: Type) -> Value {
        let phi = self.derive_phi(source, ty, 0, |b, incoming, ty, _| b.trunc(incoming, ty));
        let (fact, dropped) = (self.fact(source), self.ty(source).element_bits() - ty.element_bits());
        let (width, greatest) = (ty.element_bits(), fact.signed_range(ty.element_bits() + dropped).1);
        let greatest = if fact.sign_bits > dropped { greatest } else { i64::MAX };
        self.analyses.facts.0[phi.index()] =
            Fact::new(fact.bits, fact.sign_bits.saturating_sub(dropped), width).at_most(greatest, width);
        phi
    }

    pub(super) fn finish_phis(&mut self) {
        for block in self.func.blocks.keys() {
            for index in 0..self.func.phis(block).len() {
                self.forward_args(self.func.blocks[block].insts[index]);
            }
        }
        for Derived { phi, source, block, index, part } in std::mem::take(&mut self.tables.derived) {
            self.forward_args(source);
            self.position = self.func[phi].position;
            let mut args = SmallVec::<[Value; 4]>::from_slice(self.func.args(source));
            for (edge, arg) in args.iter_mut().enumerate() {
                self.block = self.func.blocks[block].preds[edge].block;
                *arg = part(self, *arg, self.func[phi].ty, index);
                let insts = &mut self.func.blocks[self.block].insts;
                insts.splice(insts.len() - 1..insts.len() - 1, self.tables.body.drain(..));
            }
            self.func.set_args(phi, &args);
        }
    }

    /// The one value that a phi takes, undefined inputs aside.
    pub(crate) fn simplify_phi(&mut self, phi: Value) -> Option<Value> {
        let args = self.func.args(phi);
        if let [first, second] = *args
            && let (start, next) = if self.func[first].op == Op::Const { (first, second) } else { (second, first) }
            && let Some(bits) = self.func[start].bits()
            && self.bits_given(next, (phi, bits), STEADY_DEPTH) == Some(bits)
        {
            return Some(start);
        }
        let mut inputs = args.iter().copied().filter(|&arg| arg != phi && !self.func[arg].op.is_undefined());
        let Some(only) = inputs.next() else {
            return args.iter().copied().filter(|&arg| arg != phi).max_by_key(|&arg| self.func[arg].op == Op::Undef);
        };
        if inputs.any(|other| other != only)
            || !args.iter().all(|&arg| arg == only || arg == phi || self.may_stand_for(only, arg))
        {
            return None;
        }
        let is_above = |home| home != self.block && self.analyses.dominators(self.func).dominates(home, self.block);
        let home = self.tables.info.get(only.index()).and_then(|info| info.home.expand());
        let op = self.func[only].op;
        (op.is_leaf() || home.is_some_and(is_above) && !op.is_terminator()).then_some(only)
    }

    /// The bits of a value that follows from a phi and constants alone, given those of the phi.
    fn bits_given(&self, value: Value, given: (Value, u64), depth: u32) -> Option<u64> {
        let node = &self.func[value];
        let arg = |index| self.bits_given(node.arg(index), given, depth.checked_sub(1)?);
        match node.op {
            _ if value == given.0 => Some(given.1),
            Op::Const => node.bits(),
            Op::Select => arg(if arg(0)? == 1 { 1 } else { 2 }),
            Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor | Op::URem | Op::SRem | Op::ICmp(_) => {
                let ty = Some(self.ty(node.arg(0))).filter(|ty| ty.is_int())?;
                fold(node.op, arg(0)?, arg(1)?, self.width(ty)?)
            }
            _ => None,
        }
    }

    /// The test at the end of the header at hand, if every way to the latch has passed it.
    fn condition_at_top(&self, latch: Block) -> Option<Condition> {
        let leads_on = |edge: &Edge| {
            self.func.blocks[edge.block].preds.len() == 1
                && self.analyses.dominators(self.func).dominates(edge.block, latch)
        };
        Condition::of(self.func, self.block, self.func.blocks[self.block].succs.iter().position(leads_on)?)
    }

    pub(super) fn infer_phi(&self, phi: Value, width: u32) -> Fact {
        let (args, preds) = (self.func.args(phi), &self.func.blocks[self.block].preds);
        let dominators = self.analyses.dominators(self.func);
        let finish = |fact: Fact, greatest: i64| {
            Fact::new(fact.bits.and(self.known_bits(phi)), fact.sign_bits, width).at_most(greatest, width)
        };
        let (mut entering, mut greatest, mut back) = (None::<Fact>, i64::MIN, None);
        for (&arg, pred) in args.iter().zip(preds) {
            let is_back = dominators.rank(pred.block) >= dominators.rank(self.block) && !self.func[arg].op.is_leaf();
            if is_back && back.replace((arg, *pred)).is_some() {
                return finish(Fact::NONE, i64::MAX);
            } else if !is_back {
                let new = self.fact(arg);
                entering = Some(entering.map_or(new, |old| old.or(new)));
                greatest = greatest.max(new.signed_range(width).1);
            }
        }
        let Some(start) = entering else { return finish(Fact::NONE, i64::MAX) };
        let Some((next, edge)) = back else { return finish(start, greatest) };
        let carried = if self.is_lowering { Fact::NONE } else { start.or(self.tables.earlier_facts.get(next)) };
        let Some(induction) = Induction::of(self.func, phi, next) else { return finish(carried, i64::MAX) };
        let test = Condition::of(self.func, edge.block, edge.index as usize);
        let test = test.or_else(|| self.condition_at_top(edge.block)).map(|test| {
            let bound = self.tables.info.get(test.bound.index()).map_or(test.bound, |info| info.forward);
            (test, self.fact(bound))
        });
        let largest = induction.largest(self.func, start.at_most(greatest, width), test, width);
        let bits = KnownBits::aligned(start.bits.trailing_zeros().min(induction.step.trailing_zeros()));
        let bits = largest.map_or(bits, |largest| bits.and(KnownBits::at_most(largest as u64))).and(carried.bits);
        finish(Fact::of(bits, carried.sign_bits), largest.unwrap_or(i64::MAX))
    }
}
