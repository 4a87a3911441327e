//! Strength reduction in straight code. Of `p[i + n]`, `p[i + 2 * n]` and so on, each address becomes the one before it
//! plus a step that the wave shares. No multiple of `n` then takes a product or a register.
//!
//! An address is built only on one that the block has accessed. Any other may be poison, and its sum then says nothing.
//!
//! Needs: invariants hoisted. The rewriting walk must follow, to drop the old code.
//! Cost: a bounded sum for each access of a block that has many.

use planish_ir::{Block, Function, Op, Value};
use rustc_hash::FxHashMap;

use super::emit::Writer;
use super::plan::addressing;
use super::sum::{Scope, Sum, Summer, Terms};
use crate::banks::Banks;
use crate::{Addressing, Analyses, Job};

/// A step is worth computing if so many addresses take it.
const LEAST_LINKS: usize = 3;

/// An address of each lane's own, and the accesses of it that differ by a constant.
struct Row {
    /// Their sum, and the constant that the first has.
    sum: Sum,
    /// The last row before it that differs by uniform terms alone, and those.
    link: Option<(usize, Terms)>,
    /// The first one's address.
    address: Value,
    is_rebuilt: bool,
}

/// Says whether anything changed.
pub(crate) fn chain(job: &Job, func: &mut Function, analyses: &mut Analyses) -> bool {
    let has_many = |&block: &Block| {
        let computed = func.blocks[block].insts.iter().filter(|&&inst| has_variable_offset(func, inst));
        computed.filter(|&&address| is_global(job, func, address)).count() >= LEAST_LINKS
    };
    let blocks: Vec<Block> = func.blocks.keys().filter(has_many).collect();
    if blocks.is_empty() {
        return false;
    }
    let (mut banks, flow, uses) = (Banks::default(), analyses.flow(job.module, func), analyses.uses(func));
    banks.estimate(job.target, func, analyses);
    let scope = Scope { id: None, flow, uses, facts: analyses.facts(), banks: &banks, layout: &job.module.layout };
    let mut summer = Summer::default();
    let found: Vec<_> = blocks.into_iter().map(|block| Chains::find(job, func, &scope, &mut summer, block)).collect();
    let has_changed = found.into_iter().fold(false, |any, chains| chains.rebuild(func, &scope) | any);
    if has_changed {
        analyses.values_changed();
    }
    has_changed
}

fn is_global(job: &Job, func: &Function, address: Value) -> bool {
    addressing(job.target, func[address].ty) == Addressing::UniformBase
}

fn has_variable_offset(func: &Function, value: Value) -> bool {
    func[value].op == Op::PtrAdd && func[func[value].arg(1)].op != Op::Const
}

struct Chains {
    block: Block,
    rows: Vec<Row>,
    /// In the block's order, each with its row and its constant.
    accesses: Vec<(Value, usize, u64)>,
}

impl Chains {
    fn find(job: &Job, func: &Function, scope: &Scope, summer: &mut Summer, block: Block) -> Chains {
        let mut chains = Chains { block, rows: Vec::new(), accesses: Vec::new() };
        let (mut by_terms, mut by_lanes) = (FxHashMap::default(), FxHashMap::default());
        for &inst in func.blocks[block].insts.iter().filter(|&&inst| matches!(func[inst].op, Op::Load | Op::Store)) {
            let address = func[inst].arg(0);
            if !is_global(job, func, address) || !is_costly(func, scope, block, address) {
                continue;
            }
            let Some(sum) = summer.parts(func, scope, address) else { continue };
            let (rows, constant) = (&mut chains.rows, sum.constant);
            let row = *by_terms.entry(sum.terms.clone()).or_insert_with(|| {
                let mut own = sum.terms.clone();
                own.retain(|term| scope.is_vector(term) || term.values().any(|value| func[value].ty.is_pointer()));
                let link = by_lanes.insert(own, rows.len()).and_then(|last: usize| {
                    Some((last, sum.clone().plus(rows[last].sum.clone().scaled(u64::MAX))?.terms))
                });
                rows.push(Row { sum, link, address, is_rebuilt: false });
                rows.len() - 1
            });
            chains.accesses.push((inst, row, constant));
        }
        let mut counts = FxHashMap::<Terms, usize>::default();
        chains
            .rows
            .iter()
            .flat_map(|row| &row.link)
            .for_each(|(_, step)| *counts.entry(step.clone()).or_default() += 1);
        for row in &mut chains.rows {
            row.link.take_if(|(_, step)| counts[step] < LEAST_LINKS);
        }
        chains
    }

    /// Says whether anything changed.
    fn rebuild(mut self, func: &mut Function, scope: &Scope) -> bool {
        if self.rows.iter().all(|row| row.link.is_none()) {
            return false;
        }
        let (mut accesses, mut list) = (self.accesses.into_iter().peekable(), Vec::new());
        for inst in std::mem::take(&mut func.blocks[self.block].insts) {
            if let Some((_, number, constant)) = accesses.next_if(|access| access.0 == inst) {
                let (ty, position) = (func[func[inst].arg(0)].ty, func[inst].position);
                let mut writer = Writer { func, scope, list: &mut list, position };
                if let Some((last, step)) = self.rows[number].link.take() {
                    let (start, included) = (self.rows[last].address, self.rows[last].sum.constant);
                    let row = &mut self.rows[number];
                    row.address = writer.add_terms(ty, Some(start), &step).unwrap_or(start);
                    (row.sum.constant, row.is_rebuilt) = (included, true);
                }
                if let row = &self.rows[number]
                    && row.is_rebuilt
                {
                    let address = writer.add_constant(ty, Some(row.address), constant.wrapping_sub(row.sum.constant));
                    func.args_mut(inst)[0] = address;
                }
            }
            list.push(inst);
        }
        func.blocks[self.block].insts = list;
        true
    }
}

/// Whether the block works out all 64 bits of it in each lane. A word that is added to a uniform base is cheaper.
fn is_costly(func: &Function, scope: &Scope, block: Block, address: Value) -> bool {
    let has_constant = func[address].op == Op::PtrAdd && !has_variable_offset(func, address);
    let sum = if has_constant { func[address].arg(0) } else { address };
    has_variable_offset(func, sum)
        && scope.uses.home(sum) == block
        && scope.banks.is_vector(sum)
        && (scope.banks.is_vector(func[sum].arg(0)) || scope.facts.known_bits(func[sum].arg(1)).active_bits() > 32)
}
