//! Turns each `Switch` into a balanced tree of branches over ranges of cases.

mod clusters;

use planish_ir::IntPredicate::*;
use planish_ir::{Block, Function, Op, Value};
use rustc_hash::FxHashMap;

use crate::{Builder, cfg};

/// The most ranges that are tested one after another.
const LEAF: usize = 3;

/// The tree visits the cases by value, and they lie in memory as they were written. With more than so many, each later
/// walk would miss the cache at every case.
const CASES_IN_CACHE: usize = 1024;

/// The `data` of a `Switch` that is a jump table: its value is an `i64` within range, and its cases count from 0.
/// Its successors have no phis and no other predecessor.
pub const JUMP_TABLE: u32 = 1;

/// Neighbouring cases that go to the same place.
struct Range {
    first: Value,
    /// How many cases follow the first.
    more: u64,
    target: Block,
}

pub(super) fn to_branches(b: &mut Builder, has_jump_tables: bool) {
    let mut cases = 0;
    for block in b.func.blocks.keys() {
        let switch = b.func.terminator(block);
        if b.func[switch].op != Op::Switch || b.func[switch].data == JUMP_TABLE {
            continue;
        }
        b.analyses.graph_changed();
        (b.block, b.position) = (block, b.func[switch].position);
        let weights = b.func.blocks[block].weights.clone();
        let default = b.func.blocks[block].succs[0].block;
        let is_exhaustive = b.func[b.func.blocks[default].insts[0]].op == Op::Unreachable;
        let (targets, args) = (detach(b.func, block), b.func.args(switch).to_vec());
        cases = cases.max(targets.len());
        if has_jump_tables && b.ty(args[0]).element_bits() <= 64 {
            clusters::lower(b, &args, &targets, &weights, is_exhaustive);
            continue;
        }
        let mut ranges = ranges(b.func, &args[1..], &targets);
        let stand_in = ranges.pop_if(|_| is_exhaustive);
        search(b, args[0], &ranges, stand_in.map_or(targets[0], |range| range.target));
    }
    if cases > CASES_IN_CACHE {
        cfg::remove_unreachable(b.func, b.analyses);
        b.func.reorder_values();
    }
}

/// Moves the switch to an unreachable block. Returns, for each successor, a block without phis that the tree may enter
/// many times: the successor itself if nothing else leads there, or else a new one before it.
fn detach(func: &mut Function, block: Block) -> Vec<Block> {
    let dead = func.split_block(block, func.blocks[block].insts.len() - 1);
    let (mut landings, count) = (FxHashMap::default(), func.blocks[dead].succs.len());
    let landing = |index: usize| {
        let target = func.blocks[dead].succs[index].block;
        if func.blocks[target].preds.len() == 1 && func.phis(target).is_empty() {
            return target;
        }
        *landings.entry(target).or_insert_with(|| func.split_edge(dead, index))
    };
    (0..count).map(landing).collect()
}

/// In ascending order, if the cases have at most 64 bits.
fn ranges(func: &Function, cases: &[Value], targets: &[Block]) -> Vec<Range> {
    let cases = cases.iter().zip(&targets[1..]).filter(|&(_, &target)| target != targets[0]);
    let mut ranges: Vec<Range> = cases.map(|(&first, &target)| Range { first, more: 0, target }).collect();
    ranges.sort_by_key(|range| func[range.first].bits());
    ranges.dedup_by(|next, range| {
        let gap = func[next.first].bits().zip(func[range.first].bits()).map(|(next, first)| next - first);
        let follows = next.target == range.target && gap == Some(range.more + 1);
        range.more += u64::from(follows);
        follows
    });
    ranges
}

fn search(b: &mut Builder, x: Value, ranges: &[Range], default: Block) {
    if ranges.len() > LEAF && b.ty(x).element_bits() <= 64 {
        let (low, high) = ranges.split_at(ranges.len() / 2);
        let (is_low, sides) = (b.icmp(Ult, x, high[0].first), [b.func.add_block(), b.func.add_block()]);
        b.end_with(Op::Branch, &[is_low], &sides, sides[0]);
        search(b, x, low, default);
        b.block = sides[1];
        return search(b, x, high, default);
    }
    for range in ranges {
        let is_within = if range.more == 0 {
            b.icmp(Eq, x, range.first)
        } else {
            let offset = b.sub(x, range.first);
            b.icmp(Ule, offset, range.more)
        };
        let next = b.func.add_block();
        b.end_with(Op::Branch, &[is_within], &[range.target, next], next);
    }
    b.end_with(Op::Jump, &[], &[default], default);
}
