//! Dominators and loops, against their definitions, on random graphs.

use cranelift_entity::EntityRef;
use planish_ir::graph::{Dominators, Graph, Loops};
use planish_ir::{Block, Function};
use planish_testing::{Rng, is_short_run, seeds};

const GRAPHS: u64 = 400;

/// Mostly forward edges, so that some graphs are reducible and have nested loops.
fn random_graph(seed: u64) -> Function {
    let (mut random, mut func) = (Rng::with_seed(seed), Function::default());
    let count = random.usize(2..14);
    let blocks: Vec<_> = (0..count).map(|_| func.add_block()).collect();
    for from in 0..count {
        for _ in 0..random.usize(1..4) {
            let to = if random.bool() { (from + 1).min(count - 1) } else { random.usize(1..(from + 3).min(count)) };
            func.add_edge(blocks[from], blocks[to]);
        }
    }
    func
}

/// Whether a path leads from one block to another with no block on it that is `avoided`.
fn reaches(func: &Function, from: Block, to: Block, avoided: Option<Block>) -> bool {
    let (mut seen, mut work) = (vec![false; func.blocks.len()], vec![from]);
    while let Some(block) = work.pop() {
        if Some(block) != avoided && !std::mem::replace(&mut seen[block.index()], true) {
            work.extend(func.successors(block));
        }
    }
    seen[to.index()]
}

fn pairs(func: &Function) -> impl Iterator<Item = (Block, Block)> {
    func.blocks.keys().flat_map(|a| func.blocks.keys().map(move |b| (a, b)))
}

#[test]
fn a_dominator_is_on_every_path() {
    let mut tree = Dominators::default();
    for func in seeds(GRAPHS).map(random_graph) {
        tree.compute(&func);
        for (upper, lower) in pairs(&func) {
            let is_reachable = reaches(&func, Block::ENTRY, lower, None);
            let dominates = is_reachable && !reaches(&func, Block::ENTRY, lower, Some(upper));
            assert_eq!((tree.is_reachable(lower), tree.dominates(upper, lower)), (is_reachable, dominates));
            let is_above = tree.parent(lower).is_some_and(|parent| tree.dominates(upper, parent));
            assert_eq!(is_above, dominates && upper != lower);
            if is_above {
                let place = |block| tree.preorder().iter().position(|&other| other == block).unwrap();
                assert!(tree.rank(upper) < tree.rank(lower));
                assert!(tree.preorder()[place(upper)..=place(lower)].iter().all(|&block| tree.dominates(upper, block)));
            }
        }
    }
}

#[test]
fn a_loop_is_what_reaches_a_latch_without_its_header() {
    let (mut tree, mut loops, mut deepest) = (Dominators::default(), Loops::default(), 0);
    for func in seeds(GRAPHS).map(random_graph) {
        tree.compute(&func);
        loops.compute(&func, &tree);
        let holds = |header: Block, block: Block| {
            let mut latches = func.predecessors(header).filter(|&pred| tree.dominates(header, pred));
            tree.is_reachable(block)
                && latches.any(|latch| block == header || reaches(&func, block, latch, Some(header)))
        };
        for (header, block) in pairs(&func) {
            assert_eq!(loops.headed_by(header).is_some_and(|id| loops.contains(id, block)), holds(header, block));
        }
        for block in func.blocks.keys() {
            assert_eq!(loops.depth(block) as usize, func.blocks.keys().filter(|&header| holds(header, block)).count());
            deepest = deepest.max(loops.depth(block));
        }
    }
    assert!(deepest >= 3 || is_short_run(GRAPHS));
}

#[test]
fn a_graph_is_irreducible_if_a_cycle_has_no_back_edge() {
    let (mut tree, mut loops, mut counts) = (Dominators::default(), Loops::default(), [0; 2]);
    for func in seeds(GRAPHS).map(random_graph) {
        tree.compute(&func);
        loops.compute(&func, &tree);
        let mut forward = Function::default();
        func.blocks.keys().for_each(|_| _ = forward.add_block());
        for (from, to) in pairs(&func).filter(|&(from, to)| tree.is_reachable(from) && !tree.dominates(to, from)) {
            if func.successors(from).any(|successor| successor == to) {
                forward.add_edge(from, to);
            }
        }
        let has_cycle =
            pairs(&func).any(|(a, b)| a != b && reaches(&forward, a, b, None) && reaches(&forward, b, a, None));
        assert_eq!(loops.is_irreducible(), has_cycle);
        counts[usize::from(has_cycle)] += 1;
    }
    assert!(counts.iter().all(|&count| count > 40) || is_short_run(GRAPHS), "{counts:?}");
}
