//! A switch for a processor with indirect jumps: a tree, balanced by weight, over jump tables, bit tests and ranges.
//!
//! Cost: a sort of the cases, and a bounded look ahead from each.

use planish_ir::IntPredicate::*;
use planish_ir::{Block, Op, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{JUMP_TABLE, LEAF};
use crate::Builder;

/// A tree over fewer ranges takes no more instructions than a table.
const FEWEST_IN_TABLE: usize = 9;
/// The most entries that a table spends on each of its ranges.
const ENTRIES_PER_RANGE: u64 = 10;
/// What any table may spend on top of that, so that a gap near its start does not end it.
const SPARE_ENTRIES: u64 = 48;
/// The comparisons that bit tests must replace, by the number of places that they lead to.
const BIT_TESTS_REPLACE: [usize; 3] = [3, 5, 6];

/// The cases from `low` to `high`, which go to one place.
#[derive(Clone, Copy)]
struct Range {
    low: i64,
    high: i64,
    target: Block,
    weight: f32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    Compare,
    Bits,
    Table,
}

#[derive(Clone, Copy)]
struct Cluster<'a> {
    method: Method,
    ranges: &'a [Range],
    low: i64,
    high: i64,
    weight: f32,
}

/// What is left of a switch at one node of the tree.
#[derive(Clone, Copy)]
struct Rest {
    /// The value lies between these.
    least: i64,
    greatest: i64,
    default_weight: f32,
}

struct Tree {
    /// An `i32` or an `i64`, compared as signed.
    value: Value,
    default: Block,
    is_exhaustive: bool,
}

/// `args` are the switch's own, and `targets` stand for its successors.
pub(super) fn lower(b: &mut Builder, args: &[Value], targets: &[Block], weights: &[u32], is_exhaustive: bool) {
    let width = b.ty(args[0]).element_bits();
    let is_whole = width == 32 || width == 64;
    let value = b.zext(args[0], Type::int(width.next_multiple_of(32)));
    let weight = |index: usize| weights.get(index).map_or(1.0, |&weight| weight.max(1) as f32);
    let cases = (1..args.len()).filter(|&index| targets[index] != targets[0]).filter_map(|index| {
        let key = if is_whole { b.func[args[index]].signed()? } else { b.func[args[index]].bits()? as i64 };
        Some(Range { low: key, high: key, target: targets[index], weight: weight(index) })
    });
    let mut ranges: Vec<Range> = cases.collect();
    ranges.sort_by_key(|range| range.low);
    ranges.dedup_by(|next, range| {
        let follows = next.target == range.target && next.low.abs_diff(range.high) == 1;
        if follows {
            (range.high, range.weight) = (next.high, range.weight + next.weight);
        }
        follows
    });
    let greatest = i64::MAX >> (64 - width - u32::from(!is_whole));
    let default_weight = if is_exhaustive { 0.0 } else { weight(0) };
    let rest = Rest { least: if is_whole { !greatest } else { 0 }, greatest, default_weight };
    Tree { value, default: targets[0], is_exhaustive }.search(b, &mut clusters(&ranges), rest);
}

fn clusters(mut ranges: &[Range]) -> Vec<Cluster<'_>> {
    let mut clusters = Vec::new();
    while !ranges.is_empty() {
        let (method, count) = match (table_length(ranges), bit_test_length(ranges)) {
            (table, bits) if table >= FEWEST_IN_TABLE && table > bits => (Method::Table, table),
            (_, 0) => (Method::Compare, 1),
            (_, bits) => (Method::Bits, bits),
        };
        let own;
        (own, ranges) = ranges.split_at(count);
        let weight = own.iter().map(|range| range.weight).sum();
        clusters.push(Cluster { method, ranges: own, low: own[0].low, high: own[count - 1].high, weight });
    }
    clusters
}

/// How many of the first ranges are dense enough for a table.
fn table_length(ranges: &[Range]) -> usize {
    let fits = |&(range, count): &(&Range, u64)| {
        range.high.abs_diff(ranges[0].low) < count * ENTRIES_PER_RANGE + SPARE_ENTRIES
    };
    ranges.iter().zip(1..).take_while(fits).count()
}

/// How many of the first ranges are worth testing as bits of a word.
fn bit_test_length(ranges: &[Range]) -> usize {
    let (mut targets, mut comparisons, mut length) = (SmallVec::<[Block; 4]>::new(), 0, 0);
    for (range, count) in ranges.iter().zip(1..).take_while(|(range, _)| range.high.abs_diff(ranges[0].low) < 64) {
        if !targets.contains(&range.target) {
            targets.push(range.target);
        }
        comparisons += 1 + usize::from(range.low != range.high);
        let Some(&needed) = BIT_TESTS_REPLACE.get(targets.len() - 1) else { break };
        if comparisons >= needed {
            length = count;
        }
    }
    length
}

fn total_weight(clusters: &[Cluster]) -> f32 {
    clusters.iter().map(|cluster| cluster.weight).sum()
}

/// Ends the block, and goes on in a new one, which is reached if the condition fails.
fn leave_if(b: &mut Builder, condition: Value, target: Block, [taken, passed]: [f32; 2]) {
    const SCALE: f32 = (1 << 24) as f32;
    let share = (taken / (taken + passed) * SCALE) as u32;
    b.func.blocks[b.block].weights = smallvec![share.max(1), (SCALE as u32).saturating_sub(share).max(1)];
    let next = b.func.add_block();
    b.end_with(Op::Branch, &[condition], &[target, next], next);
}

impl Tree {
    fn search(&self, b: &mut Builder, clusters: &mut [Cluster], mut rest: Rest) {
        if clusters.len() > LEAF {
            let total = total_weight(clusters);
            // Each side gets at least a quarter of the clusters, which bounds the depth.
            let (mut middle, mut below) = (clusters.len() / 4, total_weight(&clusters[..clusters.len() / 4]));
            while middle < clusters.len() * 3 / 4 && 2.0 * below + clusters[middle].weight <= total {
                (middle, below) = (middle + 1, below + clusters[middle].weight);
            }
            let (low, high) = clusters.split_at_mut(middle);
            let (pivot, upper, half) = (high[0].low, b.func.add_block(), rest.default_weight / 2.0);
            let is_high = b.icmp(Sge, self.value, pivot as u64);
            leave_if(b, is_high, upper, [total_weight(high) + half, below + half]);
            self.search(b, low, Rest { greatest: pivot - 1, default_weight: half, ..rest });
            b.block = upper;
            return self.search(b, high, Rest { least: pivot, default_weight: half, ..rest });
        }
        clusters.sort_by(|x, y| y.weight.total_cmp(&x.weight));
        for (index, cluster) in clusters.iter().enumerate() {
            let is_certain = self.is_exhaustive && index + 1 == clusters.len()
                || cluster.low <= rest.least && cluster.high >= rest.greatest;
            if is_certain {
                return self.dispatch(b, cluster, cluster.low, rest);
            }
            self.test(b, cluster, &clusters[index + 1..], rest);
            if cluster.low == rest.least {
                rest.least = cluster.high + 1;
            } else if cluster.high == rest.greatest {
                rest.greatest = cluster.low - 1;
            }
        }
        b.end_with(Op::Jump, &[], &[self.default], self.default);
    }

    /// Leaves if the value is within the cluster.
    fn test(&self, b: &mut Builder, cluster: &Cluster, later: &[Cluster], rest: Rest) {
        let Cluster { method, low, high, .. } = *cluster;
        // Counting from zero saves the subtraction. A value below the cluster then goes to the default.
        let is_near_zero = match method {
            Method::Compare => false,
            Method::Bits => low > 0 && high < 64,
            Method::Table => (1..4).contains(&low),
        };
        let base = if is_near_zero && later.is_empty() { 0 } else { low };
        let is_within = if low == high {
            b.icmp(Eq, self.value, low as u64)
        } else if method == Method::Compare && low == rest.least {
            b.icmp(Sle, self.value, high as u64)
        } else if method == Method::Compare && high == rest.greatest {
            b.icmp(Sge, self.value, low as u64)
        } else {
            let offset = b.sub(self.value, base as u64);
            b.icmp(Ule, offset, high.abs_diff(base))
        };
        let weights = [cluster.weight, total_weight(later) + rest.default_weight];
        if method == Method::Compare {
            return leave_if(b, is_within, cluster.ranges[0].target, weights);
        }
        let inside = b.func.add_block();
        leave_if(b, is_within, inside, weights);
        let outside = std::mem::replace(&mut b.block, inside);
        self.dispatch(b, cluster, base, rest);
        b.block = outside;
    }

    /// Ends the block, for a value that lies between `base` and the end of the cluster.
    fn dispatch(&self, b: &mut Builder, cluster: &Cluster, base: i64, rest: Rest) {
        if cluster.method == Method::Compare {
            return b.end_with(Op::Jump, &[], &[cluster.ranges[0].target], self.default);
        }
        let offset = b.sub(self.value, base as u64);
        let index = b.zext(offset, Type::I64);
        match cluster.method {
            Method::Table => self.jump_through_table(b, cluster, base, index),
            _ => self.test_bits(b, cluster, base, index, rest.default_weight / 2.0),
        }
    }

    fn test_bits(&self, b: &mut Builder, cluster: &Cluster, base: i64, index: Value, default_weight: f32) {
        let mut groups = SmallVec::<[(Block, u64, f32); 3]>::new();
        for range in cluster.ranges {
            let mask = u64::MAX >> (63 - range.high.abs_diff(range.low)) << range.low.abs_diff(base);
            match groups.iter_mut().find(|group| group.0 == range.target) {
                Some(group) => (group.1, group.2) = (group.1 | mask, group.2 + range.weight),
                None => groups.push((range.target, mask, range.weight)),
            }
        }
        groups.sort_by(|x, y| y.2.total_cmp(&x.2));
        let covered: u32 = groups.iter().map(|group| group.1.count_ones()).sum();
        let has_no_gap = self.is_exhaustive || u64::from(covered) > cluster.high.abs_diff(base);
        let last = if has_no_gap { groups.pop().map_or(self.default, |group| group.0) } else { self.default };
        let mut left = cluster.weight;
        for (target, mask, weight) in groups {
            let mask = b.constant(Type::I64, mask);
            let moved = b.lshr(mask, index);
            let is_set = b.trunc(moved, Type::I1);
            left = (left - weight).max(0.0);
            leave_if(b, is_set, target, [weight, left + default_weight]);
        }
        b.end_with(Op::Jump, &[], &[last], last);
    }

    fn jump_through_table(&self, b: &mut Builder, cluster: &Cluster, base: i64, index: Value) {
        let filler = if self.is_exhaustive { cluster.ranges[0].target } else { self.default };
        // Entry 0 stands for the default, which a table never takes.
        let mut entries = vec![(filler, 0); cluster.high.abs_diff(base) as usize + 2];
        for range in cluster.ranges {
            let [first, last] = [range.low, range.high].map(|key| key.abs_diff(base) as usize + 1);
            entries[first..=last].fill((range.target, (range.weight / (last - first + 1) as f32).ceil() as u32));
        }
        entries[0].0 = entries[1].0;
        let (head, mut gates) = (b.block, FxHashMap::default());
        for (target, _) in &mut entries {
            *target = *gates.entry(*target).or_insert_with(|| {
                let gate = b.func.add_block();
                b.func.add_jump(gate, *target);
                gate
            });
        }
        let cases = (0..entries.len() as u64 - 1).map(|case| b.constant(Type::I64, case));
        let args: Vec<Value> = [index].into_iter().chain(cases).collect();
        let successors: Vec<Block> = entries.iter().map(|entry| entry.0).collect();
        b.end_with(Op::Switch, &args, &successors, head);
        b.func.blocks[head].weights = entries.iter().map(|entry| entry.1).collect();
        let table = b.func.terminator(head);
        b.func[table].data = JUMP_TABLE;
    }
}
