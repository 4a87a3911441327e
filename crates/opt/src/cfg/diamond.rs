//! Runs both arms of a small `if` and selects the results, and makes one branch of two that share a target.

use planish_ir::{Block, Edge, Function, Node, Op, Type, Value};

use crate::kind::{is_free, is_speculatable};
use crate::replace::Replacements;

/// The instructions that a branch is worth: masking lanes, skipping and rejoining take about as many.
const BUDGET: u32 = 4;
/// Each merged load costs a pass over the join, and takes one of its phis.
const MOST_PHIS: usize = 16;

/// One way from a branch to the join.
#[derive(Clone, Copy)]
pub(super) struct Arm {
    /// `None` if the branch goes straight there.
    pub block: Option<Block>,
    pub into_join: Edge,
}

/// The two ways from a branch, if each is at most one block and they meet at once.
pub(super) fn arms(func: &Function, head: Block, may_go: &impl Fn(Block) -> bool) -> Option<[Arm; 2]> {
    let arm = |edge: Edge| {
        let data = &func.blocks[edge.block];
        if data.preds.len() == 1 && func[func.terminator(edge.block)].op == Op::Jump && may_go(edge.block) {
            Arm { block: Some(edge.block), into_join: data.succs[0] }
        } else {
            Arm { block: None, into_join: edge }
        }
    };
    let arms =
        (func[func.terminator(head)].op == Op::Branch).then(|| [0, 1].map(|it| arm(func.blocks[head].succs[it])))?;
    (arms[0].into_join.block == arms[1].into_join.block).then_some(arms)
}

/// The 32-bit words of a value, if it is a scalar of one or two.
fn words(node: &Node) -> Option<u32> {
    let is_number = node.ty.is_int() || node.ty.is_float();
    let words = if is_number { node.ty.element_bits().div_ceil(32) } else { node.ty.is_pointer().then_some(2)? };
    (words <= 2 && !node.ty.is_vector()).then_some(words)
}

fn cost(func: &Function, inst: Value) -> Option<u32> {
    use Op::*;
    use planish_ir::Intrinsic::{Abs, Ctlz, Ctpop, Cttz, Fma, Fmuladd, Maxnum, Minnum, Smax, Smin, Umax, Umin};
    let node = &func[inst];
    match node.op {
        Jump | Branch => Some(0),
        Add | Sub | Mul | Shl | LShr | AShr | And | Or | Xor | ICmp(_) | FCmp(_) | Select | ZExt | SExt => words(node),
        FAdd | FSub | FMul | Intrinsic(Abs | Smin | Smax | Umin | Umax | Minnum | Maxnum | Fma | Fmuladd) => {
            words(node)
        }
        Intrinsic(Ctlz | Cttz | Ctpop) => words(node),
        _ => (is_speculatable(node) && is_free(func, inst)).then(|| words(node).map(|_| 0))?,
    }
}

pub(super) fn choices(func: &Function, phi: Value, edges: [Edge; 2]) -> [Value; 2] {
    edges.map(|edge| func.args(phi)[edge.index as usize])
}

/// Whether it pays to run some blocks always, and to select between what a join takes along two edges.
fn is_worthwhile(func: &Function, blocks: impl Iterator<Item = Block> + Clone, edges: [Edge; 2]) -> bool {
    let insts = || blocks.clone().flat_map(|block| &func.blocks[block].insts);
    // In halves. A value that comes from above the branch would take a move, which is nearly a select.
    let selects = func.phis(edges[0].block).iter().map(|&phi| match choices(func, phi, edges) {
        [yes, no] if yes == no => Some(0),
        choices if insts().any(|inst| choices.contains(inst) && !is_free(func, *inst)) => Some(2 * words(&func[phi])?),
        _ => words(&func[phi]),
    });
    let mut costs = insts().map(|&inst| Some(2 * cost(func, inst)?)).chain(selects);
    insts().nth(8 * BUDGET as usize).is_none()
        && costs.try_fold(2 * BUDGET, |left, cost| left.checked_sub(cost?)).is_some()
}

/// Appends a select for each phi that takes different values along two edges, and has `kept` bring that.
fn select_inputs(func: &mut Function, head: Block, condition: Value, edges: [Edge; 2], kept: Edge) {
    for index in 0..func.phis(kept.block).len() {
        let phi = func.blocks[kept.block].insts[index];
        let [yes, no] = choices(func, phi, edges);
        if yes != no {
            let select = func.add(Node::new(Op::Select, func[phi].ty).at(func[phi].position), &[condition, yes, no]);
            func.blocks[head].insts.push(select);
            func.args_mut(phi)[kept.index as usize] = select;
        }
    }
}

/// Flattens the `if` that `head` opens, and leaves the blocks of its arms empty.
pub(super) fn flatten(func: &mut Function, head: Block, may_go: &impl Fn(Block) -> bool) -> bool {
    let Some(arms) = arms(func, head, may_go) else { return false };
    let (branch, edges) = (func.terminator(head), arms.map(|arm| arm.into_join));
    if !is_worthwhile(func, arms.iter().flat_map(|arm| arm.block), edges) {
        return false;
    }
    func.blocks[head].insts.pop();
    for (index, arm) in arms.iter().enumerate() {
        let Some(block) = arm.block else { continue };
        let insts = std::mem::take(&mut func.blocks[block]).insts;
        func.blocks[head].insts.extend(&insts[..insts.len() - 1]);
        func.blocks[head].succs[index] = arm.into_join;
    }
    func.link_successors(head);
    select_inputs(func, head, func[branch].arg(0), edges, edges[0]);
    func.redefine(branch, Op::Jump, &[]);
    func.blocks[head].insts.push(branch);
    func.remove_edge(head, 1);
    true
}

/// Where both arms end in a load, the join loads from a phi of their addresses. The lanes of a wave then wait once.
pub(super) fn merge_loads(
    func: &mut Function,
    head: Block,
    may_go: &impl Fn(Block) -> bool,
    replacements: &mut Replacements,
) -> Option<()> {
    let arms = arms(func, head, may_go)?;
    let (blocks, edges) = ([arms[0].block?, arms[1].block?], arms.map(|arm| arm.into_join));
    let last = |block: Block| func.blocks[block].insts.iter().rev().nth(1).copied();
    let (loads, join) = ([last(blocks[0])?, last(blocks[1])?], edges[0].block);
    let form = |load: Value| {
        let node = Some(&func[load]).filter(|node| node.op == Op::Load)?;
        // The choice would hide which space a generic pointer is in.
        Some((node.ty, node.data, func[node.arg(0)].ty)).filter(|form| form.2.address_space() != 0)
    };
    (form(loads[0])? == form(loads[1])? && func.blocks[join].preds.len() == 2).then_some(())?;
    (func.phis(join).len() <= MOST_PHIS).then_some(())?;
    let mut users = func
        .phis(join)
        .iter()
        .filter(|&&phi| func.args(phi).iter().any(|&arg| loads.contains(&replacements.resolve(arg))));
    let phi = *users.next().filter(|&&phi| choices(func, phi, edges) == loads && users.next().is_none())?;

    let mut addresses = loads.map(|load| func[load].arg(0));
    addresses.rotate_left(edges[0].index as usize);
    let address = func.add(Node::new(Op::Phi, func[addresses[0]].ty), &addresses);
    for (block, load) in blocks.into_iter().zip(loads) {
        func.blocks[block].insts.retain(|&inst| inst != load);
    }
    func.redefine(phi, Op::Load, &[address]);
    (func[phi].data, func[phi].position) = (func[loads[0]].data, func[loads[0]].position);
    func.blocks[join].insts.insert(0, address);
    super::move_phis_first(func, join);
    Some(())
}

/// Makes `a && b` or `a || b` of the branch of `head` and that of a small successor, which it leaves empty.
pub(super) fn merge_branches(func: &mut Function, head: Block, may_go: &impl Fn(Block) -> bool) -> bool {
    let is_branch = |block: Block| func[func.terminator(block)].op == Op::Branch;
    let find = |side: usize| {
        let (second, shared) = (func.blocks[head].succs[side].block, func.blocks[head].succs[1 - side]);
        let data = &func.blocks[second];
        (data.preds.len() == 1 && is_branch(second) && may_go(second) && func.phis(second).is_empty()).then_some(())?;
        let away = data.succs.iter().position(|edge| edge.block == shared.block)?;
        let edges = if side == 0 { [data.succs[away], shared] } else { [shared, data.succs[away]] };
        (data.succs[1 - away].block != shared.block && is_worthwhile(func, [second].into_iter(), edges))
            .then_some((side, second, away, edges))
    };
    let Some((side, second, away, edges)) = is_branch(head).then(|| find(0).or_else(|| find(1))).flatten() else {
        return false;
    };
    let (mut insts, branch) = (std::mem::take(&mut func.blocks[second].insts), func.terminator(head));
    let (first, mut other) = (func[branch].arg(0), func[insts.pop().expect("it has a branch")].arg(0));
    func.blocks[head].insts.pop();
    func.blocks[head].insts.append(&mut insts);
    select_inputs(func, head, first, edges, edges[1 - side]);
    let (constants, position) = ([0, 1].map(|bits| func.constant(Type::I1, bits)), func[branch].position);
    let mut add = |op, args: &[Value]| {
        let inst = func.add(Node::new(op, Type::I1).at(position), args);
        *func.blocks[head].insts.push_mut(inst)
    };
    if away == side {
        other = add(Op::Xor, &[other, constants[1]]);
    }
    // A select, since the second condition may be poison where the first decides.
    let both = add(Op::Select, &if side == 0 { [first, other, constants[0]] } else { [first, constants[1], other] });
    func.args_mut(branch)[0] = both;
    func.blocks[head].insts.push(branch);
    func.remove_edge(second, away);
    func.blocks[head].succs[side] = std::mem::take(&mut func.blocks[second]).succs[0];
    func.blocks[head].weights.clear();
    func.link_successors(head);
    true
}
