//! Which values are the same in all active lanes, and which of those the scalar unit can compute.
//!
//! Every value starts as uniform and is only ever raised, so the work ends, and what is left is uniform because nothing
//! could make its lanes differ. There are three such causes (after Rosemann, Moll and Hack, 2021):
//!
//! ```text
//! a:  id = workitem.id.x                  divergent at the source
//!     br id < n, b, c                     data: an argument diverges
//! b:  br d
//! c:  br d
//! d:  x = phi [1, b], [2, c]              sync: lanes that parted at `a` arrive by different edges
//! e:  i = phi [0, d], [next, e]           uniform: the lanes still in the loop have all counted as far
//!     next = i + 1;  br next < id, e, f
//! f:  y = next * next                     temporal: each lane left with the `next` of another iteration
//! ```
//!
//! To find the joins, each side of a divergent branch gets a label, and labels are pushed along edges in block order.
//! A block that two labels reach ends two disjoint paths, so its phis diverge, and it passes on a label of its own.
//! Once one label is left, all lanes are together again. A label that comes to the latch of a loop around the branch,
//! while another is still under way, shows that lanes can leave that loop on different iterations.
//!
//! Cost: one walk, in which only values that are not yet divergent are entered in use lists; then each value's list
//! at most twice, and for each divergent branch the blocks up to where its sides meet. Those steps are limited:
//! a function that needs more is taken to diverge wherever it could.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use planish_ir::graph::{Graph, Loop};
use planish_ir::{Block, Function, Op, Type, Value};
use planish_opt::Shape;

/// The blocks that labels may be pushed through: so many in any function, and more for each of its own.
const FREE_STEPS: usize = 1 << 18;
const STEPS_PER_BLOCK: usize = 32;

/// Where a value can be kept, cheapest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    #[default]
    Scalar,
    /// Uniform, but made by the vector unit. Reading it back is always correct.
    Vector,
    Divergent,
}

/// How a value's level follows from its operation.
#[derive(Clone, Copy)]
pub enum Rule {
    /// This, or the highest level of an argument.
    AtLeast(Level),
    /// Scalar, unless an argument diverges.
    ReadBack,
    /// Scalar whatever the arguments are.
    AlwaysScalar,
}

#[derive(Clone, Copy)]
struct Use {
    user: Value,
    block: Block,
    /// The next use of the same value, counted from 1.
    next: u32,
}

#[derive(Clone, Copy, Default)]
struct State {
    level: Level,
    reads_back: bool,
    first_use: u32,
    home: PackedOption<Block>,
}

#[derive(Default)]
pub struct Uniformity {
    values: Vec<State>,
    uses: Vec<Use>,
    divergent_branches: EntitySet<Block>,
    divergent_loops: EntitySet<Loop>,
    divergent_latches: SecondaryMap<Block, Option<Block>>,
    raised: Vec<Value>,
    new_branches: Vec<Block>,
    labels: SecondaryMap<Block, Option<Block>>,
    labelled: BinaryHeap<Reverse<Block>>,
    steps_left: usize,
}

impl Uniformity {
    pub fn compute(&mut self, func: &Function, shape: &Shape, rule: impl Fn(Value) -> Rule) {
        self.values.clear();
        self.values.resize(func.value_count(), State::default());
        self.uses.clear();
        self.divergent_branches.clear();
        self.divergent_loops.clear();
        for param in func.params() {
            if let Rule::AtLeast(level) = rule(param) {
                self.values[param.index()].level = level;
            }
        }
        for (block, data) in func.blocks.iter() {
            for &value in &data.insts {
                self.visit(func, block, value, rule(value));
            }
        }
        self.steps_left = FREE_STEPS + STEPS_PER_BLOCK * func.blocks.len();
        if !self.propagate(func, shape) {
            self.diverge_everywhere(func, shape);
        }
        self.find_divergent_latches(func, shape);
    }

    #[inline]
    pub fn level(&self, value: Value) -> Level {
        self.values[value.index()].level
    }

    pub fn branch_diverges(&self, block: Block) -> bool {
        self.divergent_branches.contains(block)
    }

    pub fn any_branch_diverges(&self) -> bool {
        !self.divergent_branches.is_empty()
    }

    /// Whether lanes may leave the loop on different iterations.
    pub fn loop_diverges(&self, id: Loop) -> bool {
        self.divergent_loops.contains(id)
    }

    /// The last block of the innermost divergent loop around this one. Beyond it each lane needs its own values.
    pub fn divergent_latch(&self, block: Block) -> Option<Block> {
        self.divergent_latches[block]
    }

    /// The level of a value as a block that uses it sees it.
    pub fn level_at(&self, value: Value, block: Block) -> Level {
        let home = self.values[value.index()].home.expand().unwrap_or(Block::ENTRY);
        if self.divergent_latch(home).is_some_and(|last| block > last) { Level::Divergent } else { self.level(value) }
    }

    fn visit(&mut self, func: &Function, block: Block, value: Value, rule: Rule) {
        self.values[value.index()].home = block.into();
        let (own, reads_back) = match rule {
            Rule::AtLeast(level) => (level, func[value].ty == Type::I1),
            Rule::ReadBack => (Level::Scalar, true),
            Rule::AlwaysScalar => return,
        };
        self.values[value.index()].reads_back = reads_back;
        let args = func.args(value);
        let level = args.iter().fold(own, |level, &arg| level.max(self.level(arg)));
        self.raise(func, block, value, level);
        if level != Level::Divergent {
            let is_phi = func[value].op == Op::Phi;
            for (index, &arg) in args.iter().enumerate() {
                // A phi reads its argument at the end of the edge's source.
                let block = if is_phi { func.blocks[block].preds[index].block } else { block };
                let first_use = &mut self.values[arg.index()].first_use;
                self.uses.push(Use { user: value, block, next: *first_use });
                *first_use = self.uses.len() as u32;
            }
        }
    }

    #[inline]
    fn raise(&mut self, func: &Function, block: Block, value: Value, level: Level) {
        let state = &mut self.values[value.index()];
        if level <= state.level || level == Level::Vector && state.reads_back {
            return;
        }
        state.level = level;
        if state.first_use != 0 {
            self.raised.push(value);
        }
        if level == Level::Divergent && func[value].op == Op::Branch {
            self.divergent_branches.insert(block);
            self.new_branches.push(block);
        }
    }

    fn raise_users(&mut self, func: &Function, value: Value, level: Level, affected: impl Fn(Block) -> bool) {
        let mut at = self.values[value.index()].first_use;
        while at != 0 {
            let Use { user, block, next } = self.uses[at as usize - 1];
            if affected(block) {
                self.raise(func, block, user, level);
            }
            at = next;
        }
    }

    fn raise_all_users(&mut self, func: &Function) {
        while let Some(value) = self.raised.pop() {
            self.raise_users(func, value, self.level(value), |_| true);
        }
    }

    /// Returns false if it runs out of steps.
    fn propagate(&mut self, func: &Function, shape: &Shape) -> bool {
        while self.steps_left > 0 {
            self.raise_all_users(func);
            let Some(branch) = self.new_branches.pop() else { return true };
            func.successors(branch).for_each(|side| self.label(func, side, side));
            let mut origin = branch;
            while let Some(id) = self.spread_labels(func, shape, origin) {
                self.diverge_loop(func, shape, id);
                origin = shape.latch(id);
            }
        }
        false
    }

    /// Every branch and phi diverges, and so does each loop that can be left.
    fn diverge_everywhere(&mut self, func: &Function, shape: &Shape) {
        shape.loops.all().filter(|&id| !shape.exits(id).is_empty()).for_each(|id| _ = self.divergent_loops.insert(id));
        self.find_divergent_latches(func, shape);
        for (block, data) in func.blocks.iter() {
            for &value in &data.insts {
                if matches!(func[value].op, Op::Phi | Op::Branch) {
                    self.raise(func, block, value, Level::Divergent);
                }
                if let Some(last) = self.divergent_latch(block) {
                    self.raise_users(func, value, Level::Divergent, |user| user > last);
                }
            }
        }
        self.raise_all_users(func);
        self.new_branches.clear();
    }

    /// Follows the labels until one is left. Returns a loop around `origin` that this shows to be divergent.
    fn spread_labels(&mut self, func: &Function, shape: &Shape, origin: Block) -> Option<Loop> {
        while let Some(Reverse(block)) = self.labelled.pop() {
            self.steps_left = self.steps_left.saturating_sub(1);
            let label = self.labels[block].take().expect("a queued block has a label");
            if self.labelled.is_empty() {
                break;
            }
            match (shape.closed_by(block), shape.region_exit(block)) {
                (Some(id), _) if shape.loops.contains(id, origin) => {
                    // Some lanes go round again while others have left. The loop's exits stand for all the labels.
                    self.labelled.drain().for_each(|Reverse(other)| self.labels[other] = None);
                    return (!self.loop_diverges(id)).then_some(id);
                }
                (Some(_), _) => {}
                (None, Some(join)) => self.label(func, join, label),
                (None, None) => func.successors(block).for_each(|next| self.label(func, next, label)),
            }
        }
        None
    }

    fn label(&mut self, func: &Function, block: Block, label: Block) {
        match self.labels[block] {
            None => {
                self.labels[block] = Some(label);
                self.labelled.push(Reverse(block));
            }
            Some(known) if known == label || known == block => {}
            Some(_) => {
                self.labels[block] = Some(block);
                func.phis(block).iter().for_each(|&phi| self.raise(func, block, phi, Level::Divergent));
            }
        }
    }

    fn diverge_loop(&mut self, func: &Function, shape: &Shape, id: Loop) {
        self.divergent_loops.insert(id);
        let latch = shape.latch(id);
        for block in (shape.loops.header(id).index()..=latch.index()).map(Block::new) {
            for &value in &func.blocks[block].insts {
                self.raise_users(func, value, Level::Divergent, |user| user > latch);
            }
        }
        shape.exits(id).iter().for_each(|&exit| self.label(func, exit, exit));
    }

    fn find_divergent_latches(&mut self, func: &Function, shape: &Shape) {
        self.divergent_latches.clear();
        if self.divergent_loops.is_empty() {
            return;
        }
        for block in func.blocks.keys() {
            let Some(id) = shape.loops.innermost(block) else { continue };
            let inherited =
                || shape.loops.parent(id).and_then(|outer| self.divergent_latches[shape.loops.header(outer)]);
            self.divergent_latches[block] = if self.loop_diverges(id) { Some(shape.latch(id)) } else { inherited() };
        }
    }
}
