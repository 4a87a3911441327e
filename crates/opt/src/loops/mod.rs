//! Unrolls and rotates the loops that test at their top and nowhere else.
//!
//! Any other loop is left as it is: whoever rotated it has also chosen how far to unroll it.
//!
//! Needs: no unreachable block. The rewriting walk must follow, to fold what the copies compute.
//! Cost: one walk over the instructions, and the copies, which have a budget.

mod copy;

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use planish_ir::graph::{Loop, Loops};
use planish_ir::{Block, Effects, Flags, Function, Layout, Node, Op, Value};

use crate::Analyses;
use crate::analysis::induction::{Condition, Induction};
use crate::kind::is_free;
use copy::Copier;

/// Sizes are in instructions, of which a wide one counts as several.
const LARGEST_TEST: usize = 16;
const LARGEST_FULL: u64 = 700;
/// Unrolled in full, a loop indexes its stack objects by constants, and they can become values.
const LARGEST_FULL_WITH_STACK: u64 = 4000;
const LARGEST_PARTIAL: u64 = 300;
const LARGEST_FACTOR: u64 = 32;
/// In nodes, for a whole function.
const LARGEST_GROWTH: usize = 50_000;
/// A deeper nest is left alone.
const DEEPEST: u32 = 32;

/// A loop whose header has one edge from outside, one from inside, and the only way out.
struct Shape {
    header: Block,
    /// Indices among the header's predecessors.
    entry: usize,
    back: usize,
    /// Indices among its successors.
    stay: usize,
    leave: usize,
    /// The phis by which the header's values reach the code after the loop.
    results: Vec<Value>,
}

impl Shape {
    fn of(func: &Function, loops: &Loops, id: Loop) -> Option<Shape> {
        let (header, data) = (loops.header(id), &func.blocks[loops.header(id)]);
        let inside = |edges: &[planish_ir::Edge]| match *edges {
            [first, second] if loops.contains(id, first.block) != loops.contains(id, second.block) => {
                Some(usize::from(loops.contains(id, second.block)))
            }
            _ => None,
        };
        let (back, stay, test) = (inside(&data.preds)?, inside(&data.succs)?, &data.insts[func.phis(header).len()..]);
        // With only an empty block after it, the test is at the bottom already.
        let next = data.succs[stay].block;
        let is_bare_latch = next == data.preds[back].block && func.blocks[next].insts.len() == 1;
        let is_plain = func[func.terminator(header)].op == Op::Branch
            && data.preds[back].block != header
            && !is_bare_latch
            && test.len() <= LARGEST_TEST
            && !test.iter().any(|&inst| func[inst].effects().contains(Effects::CONVERGENT));
        is_plain.then_some(Shape { header, entry: 1 - back, back, stay, leave: 1 - stay, results: Vec::new() })
    }

    fn counter(&self, func: &Function) -> Option<Counter> {
        let condition = Condition::of(func, self.header, self.stay)?;
        let phi = Some(condition.tested).filter(|phi| func.phis(self.header).contains(phi))?;
        let induction = Induction::of(func, phi, func.args(phi)[self.back])?;
        let (trips, flags) = induction.trip_count(func, func.args(phi)[self.entry], &condition)?;
        Some(Counter { phi, step: induction.step, trips, flags })
    }
}

/// The induction variable of a loop with a constant trip count.
struct Counter {
    phi: Value,
    step: i64,
    trips: u64,
    flags: Flags,
}

/// By loop.
fn find_shapes(func: &Function, loops: &Loops) -> Vec<Option<Shape>> {
    let mut shapes: Vec<_> = loops.all().map(|id| Shape::of(func, loops, id)).collect();
    if shapes.iter().all(Option::is_none)
        || !func.address_taken.is_empty()
        || func.blocks.keys().any(|block| loops.depth(block) > DEEPEST)
    {
        return Vec::new();
    }
    for (block, data) in func.blocks.iter() {
        for edge in &data.succs {
            let left = loops.left_by(block, edge.block);
            left.filter(|&id| loops.header(id) != block).for_each(|id| shapes[id.index()] = None);
        }
    }
    shapes
}

/// Whether `run` has something to do.
pub(crate) fn has_top_test(func: &Function, analyses: &Analyses) -> bool {
    func.blocks.len() > 1 && find_shapes(func, analyses.loops(func)).iter().any(Option::is_some)
}

/// Says whether anything changed.
pub(crate) fn run(func: &mut Function, layout: &Layout, analyses: &mut Analyses) -> bool {
    let (dominators, loops) = (analyses.dominators(func), analyses.loops(func));
    let mut shapes = find_shapes(func, loops);
    if shapes.iter().all(Option::is_none) {
        return false;
    }
    close(func, loops, &mut shapes);
    // Each loop's blocks but for its header; `None` if a loop is among them.
    let mut bodies = vec![Some(Vec::new()); shapes.len()];
    for &block in dominators.reverse_postorder().iter().filter(|&&block| loops.headed_by(block).is_none()) {
        if let Some(body) = loops.innermost(block).and_then(|id| bodies[id.index()].as_mut()) {
            body.push(block);
        }
    }
    let (mut copier, limit) = (Copier::default(), func.value_count() + LARGEST_GROWTH);
    for (id, shape) in loops.all().zip(shapes) {
        let (body, first_new) = (bodies[id.index()].take(), func.blocks.len());
        let is_gone = shape.is_some_and(|shape| {
            let exit = func.split_edge(shape.header, shape.leave);
            func.blocks[exit].insts.splice(..0, shape.results.iter().copied());
            let is_gone = body.is_some_and(|body| unroll(func, layout, &mut copier, &shape, &body, limit));
            if !is_gone {
                copier.rotate(func, &shape);
            }
            is_gone
        });
        match loops.parent(id).map(|parent| &mut bodies[parent.index()]) {
            Some(Some(body)) if is_gone => {
                body.extend((first_new..func.blocks.len()).map(Block::new).chain([loops.header(id)]));
            }
            Some(body) => *body = None,
            None => {}
        }
    }
    analyses.graph_changed();
    crate::cfg::remove_unreachable(func, analyses);
    true
}

/// Makes every use after a loop of one of its header's values go through a phi in `results`. No other value of the
/// loop can have such a use.
fn close(func: &mut Function, loops: &Loops, shapes: &mut [Option<Shape>]) {
    let mut owners = vec![(PackedOption::<Loop>::default(), PackedOption::<Value>::default()); func.value_count()];
    for id in loops.all().filter(|id| shapes[id.index()].is_some()) {
        func.blocks[loops.header(id)].insts.iter().for_each(|inst| owners[inst.index()].0 = id.into());
    }
    for block in func.blocks.keys() {
        for place in 0..func.blocks[block].insts.len() {
            let inst = func.blocks[block].insts[place];
            for index in 0..func.args(inst).len() {
                let arg = func.args(inst)[index];
                let (owner, result) = &mut owners[arg.index()];
                let from = || if func[inst].op == Op::Phi { func.blocks[block].preds[index].block } else { block };
                let left = owner.expand().filter(|&id| !loops.contains(id, block) || !loops.contains(id, from()));
                let Some(Some(shape)) = left.map(|id| &mut shapes[id.index()]) else { continue };
                if result.is_none() {
                    let phi = func.add(Node::new(Op::Phi, func[arg].ty).at(func[arg].position), &[arg]);
                    *result = (*shape.results.push_mut(phi)).into();
                }
                func.args_mut(inst)[index] = result.unwrap();
            }
        }
    }
}

/// Says whether the loop is gone. Every lane has the same trip count, so convergent operations may be copied.
fn unroll(
    func: &mut Function,
    layout: &Layout,
    copier: &mut Copier,
    shape: &Shape,
    body: &[Block],
    limit: usize,
) -> bool {
    let Some(counter) = shape.counter(func) else { return false };
    let insts = || body.iter().chain([&shape.header]).flat_map(|&block| &func.blocks[block].insts).copied();
    let cost = |inst: Value| match func[inst].op {
        Op::Phi | Op::Jump => 0,
        Op::BuildVector => func.args(inst).len() as u64 / 2,
        _ if is_free(func, inst) => 0,
        _ => u64::from(layout.bits(func[inst].ty).div_ceil(64).max(1)),
    };
    let indexes_stack = |inst: Value| {
        let node = &func[inst];
        node.op == Op::PtrAdd && node.ty.address_space() == layout.stack_address_space && !is_free(func, inst)
    };
    if insts().any(|inst| func[inst].op == Op::Call) {
        return false;
    }
    let (size, room) = (insts().map(cost).sum::<u64>(), limit.saturating_sub(func.value_count()) / insts().count());
    let fits = |copies: u64, largest: u64| copies <= room as u64 && copies * size <= largest;
    if fits(counter.trips, if insts().any(indexes_stack) { LARGEST_FULL_WITH_STACK } else { LARGEST_FULL }) {
        copier.peel(func, shape, body, counter.trips);
        return true;
    }
    let divides = |&factor: &u64| counter.trips % factor == 0 && fits(factor, LARGEST_PARTIAL);
    if let Some(factor) = (2..=LARGEST_FACTOR).rfind(divides) {
        copier.widen(func, shape, body, &counter, factor);
    }
    false
}
