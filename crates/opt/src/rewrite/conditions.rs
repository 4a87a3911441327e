//! What the branches above a block say of its values.
//!
//! Below an edge, its condition is a constant, and so is an integer that was found equal to one. A comparison is decided by
//! those that were made of the same value. Known bits are left alone, since they must hold wherever an instruction moves.

use cranelift_entity::{EntityRef, SecondaryMap};
use planish_ir::{Block, IntPredicate, Node, Op, Type, Value};
use smallvec::SmallVec;

use super::Builder;
use crate::analysis::known::{low_mask, sign_extend};

/// How many parts of one condition are noted, and how many comparisons of one value are heeded.
const MOST_PARTS: usize = 16;
const MOST_RELATIONS: usize = 8;

#[derive(Clone, Copy)]
enum Fact {
    /// The value is a constant, which stands for it.
    Constant,
    /// The value compares so with another. The number is its earlier relation's.
    Relation(IntPredicate, Value, u32),
}

#[derive(Default)]
pub(super) struct Conditions {
    /// With the block from which each holds, outermost first. They count from 1.
    facts: Vec<(Block, Value, Fact)>,
    latest: SecondaryMap<Value, u32>,
}

impl Conditions {
    #[inline]
    pub fn any_holds(&self) -> bool {
        !self.facts.is_empty()
    }
}

/// The ways in which two integers may compare: equal, or less or greater with and without a sign.
fn outcomes(predicate: IntPredicate) -> u8 {
    use IntPredicate::*;
    const EQUAL: u8 = 1;
    match predicate {
        Eq => EQUAL,
        Ult => 0b00110,
        Ugt => 0b11000,
        Slt => 0b01010,
        Sgt => 0b10100,
        Ne | Ule | Uge | Sle | Sge => !outcomes(predicate.inverse()) & 0b11111,
    }
}

/// The least and the greatest value, without a sign and with one.
struct Bounds([(i128, i128); 2]);

impl Bounds {
    fn number(bits: u64, width: u32, is_signed: bool) -> i128 {
        if is_signed { sign_extend(bits, width).into() } else { bits.into() }
    }

    /// Keeps the values that compare so with a constant.
    fn narrow(&mut self, predicate: IntPredicate, bits: u64, width: u32) {
        use IntPredicate::*;
        for (is_signed, (least, greatest)) in [false, true].into_iter().zip(&mut self.0) {
            let number = Self::number(bits, width, is_signed);
            match predicate {
                Eq => (*least, *greatest) = (number.max(*least), number.min(*greatest)),
                Ne => {
                    (*least, *greatest) =
                        (*least + i128::from(*least == number), *greatest - i128::from(*greatest == number))
                }
                _ if predicate.is_signed() != is_signed => {}
                Ult | Slt => *greatest = (*greatest).min(number - 1),
                Ule | Sle => *greatest = (*greatest).min(number),
                Ugt | Sgt => *least = (*least).max(number + 1),
                Uge | Sge => *least = (*least).max(number),
            }
        }
        let [unsigned, signed] = self.0;
        if signed.0 >= 0 || unsigned.1 <= low_mask(width - 1).into() {
            self.0 = [(unsigned.0.max(signed.0), unsigned.1.min(signed.1)); 2];
        }
    }

    fn excludes(&self, predicate: IntPredicate, bits: u64, width: u32) -> bool {
        let mut left = Bounds(self.0);
        left.narrow(predicate, bits, width);
        left.0.iter().any(|(least, greatest)| least > greatest)
    }
}

impl Builder<'_> {
    /// Forgets what does not hold in the block at hand, and notes what the edge into it says.
    pub(super) fn enter_conditions(&mut self) {
        self.leave_conditions(Some(self.block));
        let [edge] = self.func.blocks[self.block].preds[..] else { return };
        let terminator = self.func.terminator(edge.block);
        match (self.func[terminator].op, self.func.args(terminator)) {
            (Op::Branch, &[condition]) => self.assume(condition, edge.index == 0),
            (Op::Switch, args) if edge.index > 0 => self.note_constant(args[0], args[edge.index as usize]),
            _ => {}
        }
    }

    /// With no block, it forgets all.
    pub(super) fn leave_conditions(&mut self, block: Option<Block>) {
        let (dominators, conditions) = (self.analyses.dominators(self.func), &mut self.tables.conditions);
        let is_over =
            |&mut (from, ..): &mut (Block, Value, Fact)| block.is_none_or(|it| !dominators.dominates(from, it));
        while let Some((_, value, fact)) = conditions.facts.pop_if(is_over) {
            match fact {
                Fact::Constant => self.tables.info[value.index()].forward = value,
                Fact::Relation(.., earlier) => conditions.latest[value] = earlier,
            }
        }
    }

    /// Notes what holds from here on, in the block at hand and those that it dominates.
    pub(crate) fn assume(&mut self, condition: Value, holds: bool) {
        let mut parts = SmallVec::<[(Value, bool); 8]>::from_slice(&[(condition, holds)]);
        for _ in 0..MOST_PARTS {
            let Some((part, holds)) = parts.pop() else { return };
            let (node, [no, yes]) = (self.func[part], [0, 1].map(|bits| self.constant(Type::I1, bits)));
            let (own, other) = if holds { (yes, no) } else { (no, yes) };
            self.note_constant(part, own);
            match node.op {
                Op::And if holds => parts.extend([0, 1].map(|index| (node.arg(index), true))),
                Op::Or if !holds => parts.extend([0, 1].map(|index| (node.arg(index), false))),
                Op::Xor if node.arg(1) == yes => parts.push((node.arg(0), !holds)),
                Op::Select if node.arg(2) == other => parts.extend([(node.arg(0), true), (node.arg(1), holds)]),
                Op::Select if node.arg(1) == other => parts.extend([(node.arg(0), false), (node.arg(2), holds)]),
                Op::ICmp(predicate) => self.note_relation(if holds { predicate } else { predicate.inverse() }, &node),
                _ => {}
            }
        }
    }

    fn note_constant(&mut self, value: Value, constant: Value) {
        self.admit_new_values();
        let info = &mut self.tables.info[value.index()];
        if info.forward == value && !self.func[value].op.is_constant() {
            info.forward = constant;
            self.tables.conditions.facts.push((self.block, value, Fact::Constant));
        }
    }

    fn note_relation(&mut self, predicate: IntPredicate, comparison: &Node) {
        let (x, y) = (comparison.arg(0), comparison.arg(1));
        // Equal pointers may still point into different objects.
        if predicate == IntPredicate::Eq && self.func[y].op == Op::Const && self.ty(y).is_int() {
            return self.note_constant(x, y);
        }
        for (value, predicate, other) in [(x, predicate, y), (y, predicate.swapped(), x)] {
            if !self.func[value].op.is_constant() {
                let Conditions { facts, latest } = &mut self.tables.conditions;
                facts.push((self.block, value, Fact::Relation(predicate, other, latest[value])));
                latest[value] = facts.len() as u32;
            }
        }
    }

    #[inline]
    pub(super) fn decide_by_conditions(&mut self, inst: Value) -> Option<Value> {
        match self.func[inst].op {
            Op::ICmp(predicate) if self.tables.conditions.any_holds() => self.decide_comparison(inst, predicate),
            Op::Select => self.select_of_phi(inst),
            _ => None,
        }
    }

    fn decide_comparison(&mut self, inst: Value, predicate: IntPredicate) -> Option<Value> {
        let (node, Conditions { facts, latest }) = (self.func[inst], &self.tables.conditions);
        let (x, y, mut number) = (node.arg(0), node.arg(1), Some(latest[node.arg(0)]).filter(|&number| number > 0)?);
        let (mut possible, width) = (u8::MAX, self.width(self.ty(x))?);
        let (fact, (least, greatest)) = (self.fact(x), self.fact(x).signed_range(width));
        let unsigned = (fact.bits.min().into(), (fact.bits.max() & low_mask(width)).into());
        let mut bounds = Bounds([unsigned, (least.into(), greatest.into())]);
        for _ in 0..MOST_RELATIONS {
            let Some(&(.., Fact::Relation(known, other, earlier))) = facts.get((number as usize).wrapping_sub(1))
            else {
                break;
            };
            possible &= if other == y { outcomes(known) } else { u8::MAX };
            self.func[other].bits().inspect(|&bits| bounds.narrow(known, bits, width));
            number = earlier;
        }
        let is_excluded = |predicate: IntPredicate| {
            possible & outcomes(predicate) == 0
                || self.func[y].bits().is_some_and(|bits| bounds.excludes(predicate, bits, width))
        };
        let result = [predicate, predicate.inverse()].into_iter().position(is_excluded)?;
        Some(self.constant(Type::I1, result as u64))
    }

    /// The value of `condition` along each edge into a block, if the branch above the block tested it.
    fn condition_on_edges(&self, block: Block, condition: Value) -> Option<SmallVec<[bool; 4]>> {
        let dominators = self.analyses.dominators(self.func);
        let head = dominators.parent(block)?;
        let (branch, succs) = (&self.func[self.func.terminator(head)], &self.func.blocks[head].succs);
        (branch.op == Op::Branch && branch.arg(0) == condition && self.func.blocks[block].preds.len() <= MOST_PARTS)
            .then_some(())?;
        let is_below = |side: usize, pred: Block| {
            self.func.blocks[succs[side].block].preds.len() == 1 && dominators.dominates(succs[side].block, pred)
        };
        let side = |edge: &planish_ir::Edge| match edge.block == head {
            true => Some(edge.index as usize),
            false => (0..2).find(|&side| is_below(side, edge.block)),
        };
        self.func.blocks[block].preds.iter().map(|edge| Some(side(edge)? == 0)).collect()
    }

    /// A select that repeats the choice that a phi has made is that phi.
    fn select_of_phi(&mut self, select: Value) -> Option<Value> {
        let node = self.func[select];
        [(1, 2), (2, 1)].into_iter().find_map(|(own, other)| {
            let phi = Some(node.arg(own)).filter(|&phi| self.func[phi].op == Op::Phi)?;
            let home = |value: Value| self.tables.info.get(value.index())?.home.expand();
            let (block, other) = (home(phi)?, node.arg(other));
            let sides = self.condition_on_edges(block, node.arg(0))?;
            let is_above = |it: Block| it != block && self.analyses.dominators(self.func).dominates(it, block);
            let mut inputs = self.func.args(phi).iter().zip(&sides);
            (self.func[other].op.is_leaf() || home(other).is_some_and(is_above)).then_some(())?;
            (inputs.len() == sides.len() && inputs.all(|(&input, &holds)| holds == (own == 1) || input == other))
                .then_some(phi)
        })
    }
}
