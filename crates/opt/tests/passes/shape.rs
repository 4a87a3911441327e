//! Checks what `Middle::canonicalize` ensures of the graph.

use planish_ir::graph::{Dominators, Graph, Loops};
use planish_ir::{Block, Function};

pub fn check(func: &Function) {
    let (mut dominators, mut loops) = (Dominators::default(), Loops::default());
    dominators.compute(func);
    loops.compute(func, &dominators);
    assert!(!loops.is_irreducible());
    let between = |first: Block, last: Block| (first.as_u32()..=last.as_u32()).map(Block::from_u32);
    for (block, data) in func.blocks.iter() {
        assert!(dominators.is_reachable(block), "{block} is dead");
        assert!(!data.succs.is_empty() || Some(block) == func.blocks.keys().next_back(), "{block} exits early");
        assert!(data.preds.len() > 1 || func.phis(block).is_empty(), "{block} has needless phis");
        let is_split = |pred| data.preds.len() == 1 || func.blocks[pred].succs.len() == 1;
        assert!(func.predecessors(block).all(is_split), "a critical edge leads to {block}");
        if let Some(id) = loops.headed_by(block) {
            let [preheader, latch] = data.preds[..] else { panic!("the header {block} has more than two edges") };
            assert!(preheader.block < block && block <= latch.block);
            assert!(between(block, latch.block).eq(func.blocks.keys().filter(|&member| loops.contains(id, member))));
        } else {
            assert!(func.predecessors(block).all(|pred| pred < block), "an edge leads back to {block}");
        }
        let Some(parent) = dominators.parent(block).filter(|_| !data.succs.is_empty()) else { continue };
        if loops.innermost(parent).is_none_or(|id| loops.contains(id, block)) {
            assert!(between(parent, block).all(|inner| dominators.dominates(parent, inner)), "{parent} is scattered");
        }
    }
}
