//! Rotates the loops that test at their top: the test moves to both edges into the header, so an iteration takes one branch,
//! and the body is known to run once the loop is entered.

use cranelift_entity::EntityRef;
use planish_ir::{Effects, Function, Module, Op, Type, Value};

use super::nest::{self, BACK, ENTRY, Test};
use crate::Analyses;
use crate::cfg::{self, Copier};
use crate::kind::{cost, is_pure};

/// The cost of a header that may be copied.
const LARGEST_TEST: usize = 16;

/// Says whether anything changed. Promotion and the rewriting walk must follow if so.
pub(crate) fn rotate(module: &Module, func: &mut Function, analyses: &mut Analyses) -> bool {
    if !nest::normalize(func, analyses) {
        return false;
    }
    let loops = analyses.loops(func);
    let is_small = |test: &Test| {
        let insts = &func.blocks[test.block].insts;
        insts.iter().map(|&inst| cost(func, &module.layout, inst)).sum::<usize>() <= LARGEST_TEST
            && !insts.iter().any(|&inst| func[inst].effects().contains(Effects::CONVERGENT))
            && cfg::can_copy(func, test.block)
    };
    let tests: Vec<Option<Test>> = loops.all().map(|id| Test::at_top(func, loops, id).filter(is_small)).collect();
    if tests.iter().all(Option::is_none) {
        return false;
    }
    let rotated = |block| loops.headed_by(block).filter(|id| tests[id.index()].is_some());
    cfg::demote(module, func, analyses.uses(func), |home, user| {
        rotated(home).is_some_and(|id| !loops.contains(id, user))
    });
    let copier = &mut Copier::default();
    tests.into_iter().flatten().for_each(|test| move_test(func, copier, test));
    analyses.graph_changed();
    true
}

fn move_test(func: &mut Function, copier: &mut Copier, test: Test) {
    let header = test.block;
    // What is pure is computed again in the header, if the body needs it. The rest must come from the copies.
    let own = func.blocks[header].insts.split_last().map_or(&[][..], |(_, rest)| &rest[func.phis(header).len()..]);
    let can_repeat = |inst: &Value| is_pure(&func[*inst]) && func[*inst].op != Op::Freeze;
    let effects: Vec<Value> = own.iter().copied().filter(|inst| !can_repeat(inst)).collect();
    let copies = [ENTRY, BACK].map(|edge| {
        copier.copy_insts(func, &[header], edge);
        let (copy, from) = (copier.block(header), func.blocks[header].preds[edge]);
        func.blocks[copy].preds.push(from);
        func.link_predecessors(copy);
        copier.add_edge_like(func, copy, func.blocks[header].succs[test.leave()]);
        func.blocks[copy].succs.insert(test.stay, planish_ir::Edge { block: header, index: edge as u32 });
        func.blocks[copy].weights = func.blocks[header].weights.clone();
        func.link_successors(copy);
        Vec::from_iter(effects.iter().map(|&effect| copier.value(effect)))
    });
    copier.forget(func, &[header]);
    func.keep_successor(header, test.stay);
    for (index, &effect) in effects.iter().enumerate() {
        func.redefine(effect, Op::Phi, &[copies[ENTRY][index], copies[BACK][index]]);
    }
    let mut insts = std::mem::take(&mut func.blocks[header].insts);
    insts.retain(|&inst| (func[inst].op, func[inst].ty) != (Op::Phi, Type::VOID));
    func.blocks[header].insts = insts;
    cfg::move_phis_first(func, header);
}
