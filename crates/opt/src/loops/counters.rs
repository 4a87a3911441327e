//! Finds a phi that stays a fixed distance from another, and makes it a sum.
//!
//! A pipelined loop has many: it computes `next + offset` for the following iteration's loads, and carries that round. As
//! `counter + offset`, it takes no register between iterations, and its bits are known.
//!
//! Cost: a bounded search for each phi of a header.

use planish_ir::graph::{Loop, Loops};
use planish_ir::{Flags, Function, Node, Op, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::nest::{self, BACK, ENTRY};
use crate::{Analyses, Uses, cfg, low_mask};

const MOST_TERMS: usize = 6;

/// A sum of values, in order, and a constant.
#[derive(PartialEq, Eq)]
struct Sum(SmallVec<[Value; MOST_TERMS]>, u64);

/// Takes sums apart, down to the values for which `is_term` holds.
fn sum_of(func: &Function, values: &[Value], is_term: impl Fn(Value) -> bool) -> Option<Sum> {
    let (mut sum, mut work) = (Sum(SmallVec::new(), 0), SmallVec::<[Value; MOST_TERMS]>::from_slice(values));
    for _ in 0..2 * MOST_TERMS {
        let Some(value) = work.pop() else {
            sum.0.sort_unstable();
            return Some(Sum(sum.0, sum.1 & low_mask(func[values[0]].ty.element_bits())));
        };
        match &func[value] {
            node if let Some(bits) = node.bits() => sum.1 = sum.1.wrapping_add(bits),
            node if !is_term(value)
                && (node.op == Op::Add || node.op == Op::Or && node.flags.contains(Flags::DISJOINT)) =>
            {
                work.extend([node.arg(0), node.arg(1)])
            }
            _ => sum.0.push(value),
        }
    }
    None
}

/// Says whether anything changed. The rewriting walk must follow if so.
pub(crate) fn merge_counters(func: &mut Function, analyses: &mut Analyses) -> bool {
    if !nest::normalize(func, analyses) {
        return false;
    }
    let (loops, uses, mut has_changed) = (analyses.loops(func), analyses.uses(func), false);
    let plans = Vec::from_iter(loops.all().map(|id| (loops.header(id), followers(func, loops, uses, id))));
    for (header, followers) in plans {
        for &(phi, counter) in &followers {
            let (node, starts) = (func[phi], [phi, counter].map(|it| func.args(it)[ENTRY]));
            // If the counter starts at zero, each later sum is one that the iteration before has made.
            let next = func[func.args(phi)[BACK]];
            let is_alike = next.op == Op::Add
                && [starts[0], func.args(counter)[BACK]].iter().all(|it| func.args(func.args(phi)[BACK]).contains(it))
                && func[starts[1]].bits() == Some(0);
            let flags = if is_alike { next.flags } else { Flags::empty() };
            let distance = func.add(Node::new(Op::Sub, node.ty).at(node.position), &starts);
            func.insert_before_terminator(func.blocks[header].preds[ENTRY].block, distance);
            func.redefine(phi, Op::Add, &[counter, distance]);
            func[phi].flags = flags;
        }
        if !followers.is_empty() {
            cfg::move_phis_first(func, header);
            has_changed = true;
        }
    }
    if has_changed {
        analyses.values_changed();
    }
    has_changed
}

/// Each phi that follows a counter, with that.
fn followers(func: &Function, loops: &Loops, uses: &Uses, id: Loop) -> Vec<(Value, Value)> {
    let is_narrow =
        |phi: &Value| func[*phi].ty.is_int() && !func[*phi].ty.is_vector() && func[*phi].ty.element_bits() <= 64;
    let phis = func.phis(loops.header(id)).iter().copied().filter(is_narrow);
    let is_counter = |&phi: &Value| {
        let next = func.args(phi)[BACK];
        func[next].op == Op::Add && func.args(next).contains(&phi)
    };
    let by_next: FxHashMap<Value, Value> =
        phis.clone().filter(is_counter).map(|phi| (func.args(phi)[BACK], phi)).collect();
    let is_invariant = |value: Value| !loops.contains(id, uses.home(value));
    let follows = |phi: Value| {
        let Sum(mut terms, constant) = sum_of(func, &[func.args(phi)[BACK]], |it| by_next.contains_key(&it))?;
        let counter = by_next[&terms.remove(terms.iter().position(|it| by_next.contains_key(it))?)];
        terms.iter().all(|&term| is_invariant(term)).then_some(())?;
        // The same sum with the counter's start in the place of its next value must be the phi's start.
        terms.push(func.args(counter)[ENTRY]);
        let mut expected = sum_of(func, &terms, |_| false)?;
        expected.1 = expected.1.wrapping_add(constant) & low_mask(func[phi].ty.element_bits());
        (sum_of(func, &[func.args(phi)[ENTRY]], |_| false)? == expected).then_some((phi, counter))
    };
    phis.filter(|phi| !is_counter(phi)).filter_map(follows).collect()
}
