//! Unrolls loops: in full where the trip count is small, in part where it has a divisor, and as pragmas ask.
//!
//! All of it is peeling, which moves the edge into a loop to a copy of one iteration. To unroll in part, the edge out of the
//! last copy is then turned back to the first. Lanes that run a convergent operation together still do: a test is dropped only
//! if it is the same in all lanes, or if the loop has no such operation.
//!
//! Without a pragma, only a front end's loop is unrolled. Whoever rotated a loop has also chosen how far to unroll it.
//!
//! Cost: the blocks of each loop, and the copies, which have a budget.

use cranelift_entity::EntityRef;
use planish_ir::graph::{Dominators, Loop, Loops};
use planish_ir::{
    Access, Block, Effects, Flags, Function, FunctionFlags, IntPredicate, Intrinsic, Node, Op, Type, Unroll, Value,
};

use super::nest::{self, BACK, ENTRY, Test};
use super::trips::Counting;
use crate::cfg::{self, Copier};
use crate::kind::{cost, is_free};
use crate::uniform::are_uniform;
use crate::writer::append;
use crate::{Analyses, Job, low_mask};

/// The cost of all copies together.
const LARGEST_FULL: u64 = 700;
/// Unrolled in full, a loop indexes its stack objects by constants, and they can become values.
const LARGEST_FULL_WITH_STACK: u64 = 4000;
const LARGEST_ASKED: u64 = 32_000;
const LARGEST_PARTIAL: u64 = 300;
const LARGEST_FACTOR: u64 = 32;
/// What a bare pragma makes of a loop whose trip count is not known.
const RUNTIME_FACTOR: u64 = 8;
/// Each copy that keeps a way out widens the phis there.
const MOST_COPIES_WITH_EXITS: u64 = 128;
/// How many blocks up from the latch a test is looked for.
const SEARCH_DEPTH: usize = 8;

/// The instructions that unrolling may add to one function.
pub(crate) const BUDGET: u64 = 200_000;

#[derive(Clone, Copy)]
pub(crate) struct Policy {
    /// No optimiser has seen the function, so a loop that tests at its bottom is a front end's too.
    pub is_raw: bool,
    /// No caller will take the function in, and so know more of its loops.
    pub is_final: bool,
}

#[derive(Clone, Copy)]
enum Plan {
    /// The test lets so many iterations pass, and then ends the loop.
    Full(Test, u64),
    /// Copies that keep their tests. The loop stays behind them, for known bits to show that nothing reaches it.
    Peel(u64),
    /// One loop of so many iterations. Only the first keeps this test. One more may stand before it, for an odd trip.
    Partial(Option<Test>, u64, bool),
    /// A loop of so many iterations with no test, while that many are left. The old loop runs the rest.
    Runtime(Test, u64, Guard),
}

/// A counter's step, and the flags that its trip count proves of that.
type Step = Option<(Value, Flags)>;

/// What the plans within a loop ask of it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    None,
    /// They are dropped if it is unrolled in full, which may show their loops' trip counts.
    Yielding,
    /// It waits for the next round, when its size is known.
    Firm,
}

/// A counter that rises by `step` for as long as it is below `bound`.
#[derive(Clone, Copy)]
struct Guard {
    phi: Value,
    step: u64,
    predicate: IntPredicate,
    bound: Value,
}

struct Planner<'a> {
    job: &'a Job<'a>,
    analyses: &'a Analyses,
    counting: Counting<'a>,
    blocks: &'a [Block],
    policy: Policy,
}

/// Says whether anything changed. Promotion and the rewriting walk must follow if so.
pub(crate) fn unroll(
    job: &Job,
    func: &mut Function,
    analyses: &mut Analyses,
    policy: Policy,
    budget: &mut u64,
) -> bool {
    if !nest::normalize(func, analyses) {
        return false;
    }
    nest::hoist_bounds(func, analyses);
    let (members, loops, uses) = (nest::members(func, analyses), analyses.loops(func), analyses.uses(func));
    let planner = |id: Loop| {
        let counting = Counting { func, loops, uses, facts: analyses.facts(), id };
        Planner { job, analyses, counting, blocks: &members[id.index()], policy }
    };
    let plans = plan_nests(loops, planner, budget);
    if plans.iter().all(Option::is_none) {
        return false;
    }
    let planned = |block| loops.around(block).find(|id: &Loop| plans[id.index()].is_some());
    cfg::demote(job.module, func, uses, |home, user| planned(home).is_some_and(|id| !loops.contains(id, user)));
    let copier = &mut Copier::default();
    for (blocks, (plan, step)) in members.iter().zip(plans).filter_map(|(blocks, plan)| Some((blocks, plan?))) {
        step.inspect(|&(sum, flags)| func[sum].flags |= flags);
        nest::hoist_invariants(func, blocks);
        apply(job, func, copier, blocks, plan);
    }
    analyses.graph_changed();
    cfg::remove_unreachable(func, analyses);
    true
}

/// The plan of each loop. No loop that has one holds another that has.
fn plan_nests<'a>(loops: &Loops, planner: impl Fn(Loop) -> Planner<'a>, budget: &mut u64) -> Vec<Option<(Plan, Step)>> {
    let (mut plans, mut claims) = (Vec::new(), vec![Claim::None; loops.all().len()]);
    for id in loops.all() {
        let (planner, inner) = (planner(id), claims[id.index()]);
        let plan = (inner < Claim::Firm).then(|| planner.plan(budget)).flatten();
        let plan = plan.filter(|(plan, _)| inner == Claim::None || matches!(plan, Plan::Full(..)));
        let claim = match plan {
            None => inner,
            Some((Plan::Full(..), _)) => Claim::Firm,
            Some(_) if planner.count_depends_on_outer_loop() => Claim::Yielding,
            Some(_) => Claim::Firm,
        };
        loops.parent(id).inspect(|outer| claims[outer.index()] = claims[outer.index()].max(claim));
        plans.push(plan);
    }
    for id in loops.all() {
        if loops.around(loops.header(id)).skip(1).any(|outer| plans[outer.index()].is_some()) {
            plans[id.index()] = None;
        }
    }
    plans
}

impl Planner<'_> {
    fn plan(&self, budget: &mut u64) -> Option<(Plan, Step)> {
        let Counting { func, loops, id, .. } = self.counting;
        let (hint, top) = (func.blocks[self.blocks[0]].unroll, Test::at_top(func, loops, id));
        let is_wanted = match hint {
            Unroll::Disable | Unroll::Count(0 | 1) => false,
            Unroll::Unspecified => (top.is_some() || self.policy.is_raw) && !self.saves_space(),
            _ => true,
        };
        (is_wanted && self.blocks.iter().all(|&block| cfg::can_copy(func, block)) && self.allows_calls(hint))
            .then_some(())?;
        let counted =
            self.tests(self.analyses.dominators(func)).find_map(|test| Some((test, self.counting.exact(test)?)));
        let plan = self.choose(hint, top, counted.map(|(test, (trips, _))| (test, trips)))?;
        let (Plan::Full(_, copies) | Plan::Peel(copies) | Plan::Partial(_, copies, _) | Plan::Runtime(_, copies, _)) =
            plan;
        *budget = budget.checked_sub(copies.saturating_mul(self.insts().count() as u64))?;
        // Only a step that follows the test is never taken past the bound.
        let proven =
            counted.filter(|(test, _)| test.block == self.blocks[0] && top.is_some()).and_then(|(test, (_, flags))| {
                let step = func.args(self.counting.counter(test)?.0.phi)[BACK];
                (self.counting.uses.home(step) != test.block).then_some((step, flags))
            });
        Some((plan, proven))
    }

    fn choose(&self, hint: Unroll, top: Option<Test>, counted: Option<(Test, u64)>) -> Option<Plan> {
        let (func, layout) = (self.counting.func, &self.job.module.layout);
        let size = self.insts().map(|inst| cost(func, layout, inst) as u64).sum::<u64>().max(1);
        let exits = self.blocks.iter().flat_map(|&block| &func.blocks[block].succs);
        let exits = exits.filter(|edge| !self.counting.loops.contains(self.counting.id, edge.block)).count() as u64;
        let fits = |copies: u64, largest: u64, exits: u64| {
            copies.saturating_mul(size) <= largest && copies * exits <= MOST_COPIES_WITH_EXITS
        };
        let largest = match hint {
            Unroll::Unspecified if self.indexes_stack() => LARGEST_FULL_WITH_STACK,
            Unroll::Unspecified => LARGEST_FULL,
            _ => LARGEST_ASKED,
        };
        let is_innermost = self.counting.loops.is_innermost(self.counting.id);
        let most_copies = if let Unroll::Count(count) = hint { count.into() } else { u64::MAX };
        if let Some((test, trips)) = counted
            && trips + u64::from(top.is_none()) <= most_copies
            && (trips + u64::from(top.is_none()) <= 1
                || fits(trips, largest, exits - 1)
                    && (is_innermost || largest > LARGEST_FULL || fits(trips, LARGEST_PARTIAL, 0)))
        {
            return Some(Plan::Full(test, trips));
        }
        if !self.policy.is_final {
            return None;
        }
        if let (None, Some(test), true) = (counted, top, largest > LARGEST_FULL)
            && let Some(trips) = self.counting.likely_bound(test)
            && (1..=LARGEST_FACTOR.min(most_copies)).contains(&trips)
            && fits(trips, largest.min(LARGEST_FULL_WITH_STACK), exits)
        {
            return Some(Plan::Peel(trips));
        }
        let counted_at_top = counted.filter(|(test, _)| top.is_some_and(|top| top.block == test.block));
        let leaves = |factor: u64, rest: u64| counted_at_top.is_some_and(|(_, trips)| trips % factor == rest);
        let factor = match hint {
            Unroll::Count(count) => Some(count.into()).filter(|&count| fits(count, LARGEST_ASKED, exits))?,
            Unroll::Full => return None,
            _ if !is_innermost => return None,
            _ if counted.is_some() => {
                let factor_leaving = |rest| {
                    (2..=LARGEST_FACTOR).rfind(|&it| leaves(it, rest) && fits(it + rest, LARGEST_PARTIAL, exits))
                };
                factor_leaving(0).or_else(|| factor_leaving(1))?
            }
            Unroll::Enable => {
                (1..=RUNTIME_FACTOR.ilog2()).map(|it| 1 << it).rfind(|&it| fits(it, LARGEST_PARTIAL, exits))?
            }
            _ if !self.gains_by_copies(top) => return None,
            _ if fits(4, LARGEST_PARTIAL / 2, exits) => 4,
            _ => fits(2, LARGEST_PARTIAL, exits).then_some(2)?,
        };
        match top.and_then(|test| Some((test, self.guard(test, factor)?))) {
            _ if leaves(factor, 0) || leaves(factor, 1) => Some(Plan::Partial(top, factor, leaves(factor, 1))),
            Some((test, guard)) => Some(Plan::Runtime(test, factor, guard)),
            None => matches!(hint, Unroll::Count(_)).then_some(Plan::Partial(None, factor, false)),
        }
    }

    fn insts(&self) -> impl Iterator<Item = Value> {
        self.blocks.iter().flat_map(|&block| &self.counting.func.blocks[block].insts).copied()
    }

    /// The tests that every iteration passes.
    fn tests(&self, dominators: &Dominators) -> impl Iterator<Item = Test> {
        let (Counting { func, loops, id, .. }, header) = (self.counting, self.blocks[0]);
        let above = dominators.above(func.blocks[header].preds[BACK].block).take_while(move |&block| block != header);
        [header].into_iter().chain(above.take(SEARCH_DEPTH)).filter_map(move |block| Test::of(func, loops, id, block))
    }

    /// As that of the inner loop of a triangle does.
    fn count_depends_on_outer_loop(&self) -> bool {
        let Counting { func, loops, uses, id, .. } = self.counting;
        let varies = |value: Value| !func[value].op.is_leaf() && loops.depth(uses.home(value)) > 0;
        let counter = Test::at_top(func, loops, id).and_then(|test| self.counting.counter(test));
        counter.is_some_and(|(counter, condition)| varies(condition.bound) || varies(func.args(counter.phi)[ENTRY]))
    }

    fn saves_space(&self) -> bool {
        let own =
            self.job.module.prototype(self.job.symbol).map(|own| self.job.module.attributes[own.attributes].flags);
        own.is_some_and(|flags| flags.intersects(FunctionFlags::OPTIMIZE_SIZE | FunctionFlags::MINIMIZE_SIZE))
    }

    /// A call of a function may yet be inlined, and then the loop is larger than it seems.
    fn allows_calls(&self, hint: Unroll) -> bool {
        let func = self.counting.func;
        self.insts().filter(|&inst| func[inst].op == Op::Call).all(|call| {
            let is_assembly = func[func.args(call)[0]].op == Op::InlineAsm;
            let is_unique = FunctionFlags::NO_DUPLICATE | FunctionFlags::RETURNS_TWICE;
            (is_assembly && self.policy.is_raw || self.policy.is_final && hint != Unroll::Unspecified)
                && !self.job.module.call_flags(func, call).intersects(is_unique)
        })
    }

    /// Whether a straight body on a GPU loads, and stores only to its group's memory: several iterations then wait for
    /// their loads together. With other stores only the tests are saved, which a counter that steps by one makes many of.
    fn gains_by_copies(&self, top: Option<Test>) -> bool {
        let (func, target) = (self.counting.func, self.job.target);
        let is_own = |node: &Node| match node.op {
            Op::Store => Some(func[node.arg(0)].ty.address_space()) == target.group_space(),
            Op::Fence => node.access().contains(Access::LOCAL_ONLY),
            op => op.is_terminator() || op == Op::Intrinsic(Intrinsic::AmdgcnSBarrier),
        };
        let others = self.insts().map(|inst| &func[inst]).filter(|node| !is_own(node));
        let effects = others.fold(Effects::empty(), |all, node| all | node.effects());
        let is_long = top.and_then(|test| self.counting.counter(test)).is_some_and(|(counter, _)| counter.step == 1);
        let allowed = if is_long { Effects::CONVERGENT | Effects::WRITES } else { Effects::CONVERGENT };
        target.runs_in_lanes() && self.blocks.len() == 2 && effects - allowed == Effects::READS
    }

    fn indexes_stack(&self) -> bool {
        let func = self.counting.func;
        let is_step = |&it: &Value| matches!(func[it].op, Op::PtrAdd | Op::AddrSpaceCast | Op::Phi);
        self.insts().filter(|&inst| func[inst].op == Op::PtrAdd).any(|inst| {
            let varies = !is_free(func, inst) && !self.counting.is_invariant(func[inst].arg(1))
                || func[func[inst].arg(0)].op == Op::Phi;
            let chain = std::iter::successors(Some(inst), |it| is_step(it).then(|| func.args(*it)[0]));
            varies && chain.take(SEARCH_DEPTH).any(|it| func[it].op == Op::Alloca)
        })
    }

    fn guard(&self, test: Test, factor: u64) -> Option<Guard> {
        let (Counting { func, loops, uses, .. }, (counter, condition)) = (self.counting, self.counting.counter(test)?);
        let (ty, step) = (func[counter.phi].ty, u64::try_from(counter.step).ok()?);
        let is_plain = matches!(condition.predicate, IntPredicate::Slt | IntPredicate::Ult)
            && ty.is_int()
            && (1..=low_mask(ty.element_bits() - 1)).contains(&step.checked_mul(factor)?)
            // One from an earlier loop may be about to go through a stack slot.
            && self.counting.is_invariant(condition.bound)
            && loops.innermost(uses.home(condition.bound)).is_none_or(|id| loops.contains(id, self.blocks[0]))
            && (are_uniform(self.job, func, self.analyses, &[func.args(counter.phi)[ENTRY], condition.bound])
                || !self.insts().any(|inst| func[inst].effects().contains(Effects::CONVERGENT)));
        is_plain.then_some(Guard { phi: counter.phi, step, predicate: condition.predicate, bound: condition.bound })
    }
}

fn apply(job: &Job, func: &mut Function, copier: &mut Copier, blocks: &[Block], plan: Plan) {
    let header = blocks[0];
    let mut peel = |func: &mut Function, count: u64, passed: Option<Test>| {
        (0..count).for_each(|_| _ = copier.copy(func, blocks, ENTRY, passed.map(|test| (test.block, test.stay))));
    };
    func.blocks[header].unroll = Unroll::Disable;
    match plan {
        Plan::Full(test, trips) => {
            peel(func, trips, Some(test));
            func.keep_successor(test.block, test.leave());
        }
        Plan::Peel(trips) => peel(func, trips, None),
        Plan::Partial(test, factor, has_odd_trip) => {
            peel(func, has_odd_trip.into(), test);
            let start = open_loop(func, header);
            peel(func, 1, None);
            peel(func, factor - 1, test);
            close_loop(func, header, start);
        }
        Plan::Runtime(test, factor, guard) => {
            let limit = guard.limit(job, func, func.blocks[header].preds[ENTRY].block, factor);
            let start = open_loop(func, header);
            let (counter, phis) = (func.args(guard.phi)[ENTRY], func.phis(start).to_vec());
            peel(func, factor, Some(test));
            close_loop(func, header, start);
            let is_room = append(func, &job.module.layout, start, |w| {
                w.add(Op::ICmp(guard.predicate), Type::I1, &[counter, limit])
            });
            func.redefine(func.terminator(start), Op::Branch, &[is_room]);
            func.add_edge(start, header);
            phis.into_iter().enumerate().for_each(|(index, phi)| func.push_arg(func.blocks[header].insts[index], phi));
        }
    }
}

impl Guard {
    /// The counter is below this while `factor` iterations are left. The subtraction saturates.
    fn limit(self, job: &Job, func: &mut Function, block: Block, factor: u64) -> Value {
        let (ty, distance) = (func[self.phi].ty, self.step * (factor - 1));
        let (larger, least) = match self.predicate.is_signed() {
            true => (Intrinsic::Smax, 1 << (ty.element_bits() - 1)),
            false => (Intrinsic::Umax, 0),
        };
        let floor = func.constant(ty, least + distance);
        append(func, &job.module.layout, block, |w| {
            let raised = w.add(Op::Intrinsic(larger), ty, &[self.bound, floor]);
            w.with_constant(Op::Sub, raised, distance)
        })
    }
}

/// Puts the header of a new loop on the edge into an old one, with a phi for each of that one's.
fn open_loop(func: &mut Function, header: Block) -> Block {
    let from = func.blocks[header].preds[ENTRY];
    let start = func.split_edge(from.block, from.index as usize);
    func.blocks[start].unroll = Unroll::Disable;
    for index in 0..func.phis(header).len() {
        let phi = func.blocks[header].insts[index];
        let own = func.add(Node::new(Op::Phi, func[phi].ty).at(func[phi].position), &[func.args(phi)[ENTRY]]);
        func.args_mut(phi)[ENTRY] = own;
        func.insert_before_terminator(start, own);
    }
    start
}

/// Turns the edge into the old loop back to the new header.
fn close_loop(func: &mut Function, header: Block, start: Block) {
    for index in 0..func.phis(header).len() {
        func.push_arg(func.blocks[start].insts[index], func.args(func.blocks[header].insts[index])[ENTRY]);
    }
    let from = func.blocks[header].preds[ENTRY];
    func.redirect_edge(from.block, from.index as usize, start);
}
