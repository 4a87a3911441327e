//! Replaces a load by what was last loaded from or stored to its address, and drops a store of what is there already.
//!
//! The walk goes down the dominator tree with a stack of the writes so far. Where paths join, it first pushes the writes
//! that lie between the join and its dominator. A version of memory is then a height of that stack, and a value is still
//! there if no write above its version may overlap it.
//!
//! Needs: equal addresses are one value, as the rewriting walk leaves them. That walk must follow.
//! Cost: a bounded search for each join and each access.

use cranelift_entity::EntityRef;
use planish_ir::graph::{Dominators, Graph};
use planish_ir::{Block, Function, Op, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Memory, Reach};
use crate::analysis::Location;
use crate::replace::Replacements;
use crate::writer::{Writer, can_recast, rewrite_block};
use crate::{Analyses, Job};

/// How many writes a value is followed past, and how many blocks are searched above a join.
const MOST_WRITES: usize = 128;
const MOST_BLOCKS: usize = 64;

/// What a content is filed under.
#[derive(PartialEq, Eq, Hash)]
enum Place {
    Address(Value),
    /// The result of an intrinsic that only reads, as a buffer load does.
    Call(Op, Type, SmallVec<[Value; 4]>),
}

#[derive(Clone, Copy)]
struct Content {
    value: Value,
    block: Block,
    version: u32,
}

struct Forwarder<'a> {
    memory: Memory<'a>,
    dominators: &'a Dominators,
    /// The writes of all blocks, and where those of each block start.
    writes: Vec<Reach>,
    starts: Vec<usize>,
    /// Indices into `writes`, whose first entry is a write of anything.
    stack: Vec<u32>,
    /// The height of the stack at the end of each block.
    heights: Vec<usize>,
    searched_for: Vec<Block>,
    contents: FxHashMap<Place, Content>,
    replacements: Replacements,
    has_changed: bool,
}

/// Says whether anything changed.
pub(crate) fn forward_loads(job: &Job, func: &mut Function, analyses: &mut Analyses) -> bool {
    let (memory, dominators) = (Memory::new(job, func, analyses), analyses.dominators(func));
    let (mut writes, mut starts) = (vec![None], vec![1]);
    for data in func.blocks.values() {
        writes
            .extend(data.insts.iter().filter(|&&inst| memory.writes(func, inst)).map(|&inst| memory.reach(func, inst)));
        starts.push(writes.len());
    }
    let (heights, searched_for) = (vec![0; func.blocks.len()], vec![Block::ENTRY; func.blocks.len()]);
    let (stack, contents, replacements, has_changed) = Default::default();
    let mut this = Forwarder {
        memory,
        dominators,
        writes,
        starts,
        stack,
        heights,
        searched_for,
        contents,
        replacements,
        has_changed,
    };
    let mut insts = Vec::new();
    for &block in dominators.preorder() {
        this.enter(func, block);
        let mut write = this.starts[block.index()] as u32;
        rewrite_block(func, &job.module.layout, block, &mut insts, |w, inst| {
            let own = this.memory.writes(w.func, inst).then_some(write);
            write += u32::from(own.is_some());
            this.visit(w, block, inst, own);
        });
        this.heights[block.index()] = this.stack.len();
    }
    let has_changed = this.has_changed;
    this.replacements.apply(func);
    if has_changed {
        analyses.values_changed();
    }
    has_changed
}

impl Forwarder<'_> {
    fn enter(&mut self, func: &Function, block: Block) {
        let Some(parent) = self.dominators.parent(block) else { return };
        let (height, mut work, mut searched) = (self.heights[parent.index()], vec![block], 0);
        self.stack.truncate(height);
        while let Some(next) = work.pop() {
            for pred in func.predecessors(next).filter(|&pred| pred != parent) {
                if std::mem::replace(&mut self.searched_for[pred.index()], block) != block {
                    let own = self.starts[pred.index()] as u32..self.starts[pred.index() + 1] as u32;
                    self.stack.extend(own.take(MOST_WRITES + 1));
                    work.push(pred);
                }
                searched += 1;
                if searched > MOST_BLOCKS || self.stack.len() > height + MOST_WRITES {
                    self.stack.truncate(height);
                    return self.stack.push(0);
                }
            }
        }
    }

    fn visit(&mut self, w: &mut Writer, block: Block, inst: Value, write: Option<u32>) {
        let node = w.func[inst];
        let Some(location) = self.memory.plain_access(w.func, inst) else {
            self.stack.extend(write);
            return w.insts.push(inst);
        };
        let place = match node.op {
            Op::Intrinsic(_) => Place::Call(node.op, node.ty, w.func.args(inst).into()),
            _ => Place::Address(node.arg(0)),
        };
        // A store may give the bytes another type, so its tag says nothing of what was written before it.
        let tag = if node.op != Op::Store { location.tag } else { Default::default() };
        let known = self.content(block, &place, &location.with_tag(tag));
        let value = if node.op != Op::Store { inst } else { node.arg(1) };
        let fits = |known: &Value| {
            let (from, to) = (w.func[*known].ty, node.ty);
            let is_number = |ty: Type| can_recast(w.layout, ty) && !ty.is_pointer();
            from == to || is_number(from) && is_number(to) && w.layout.bits(from) == w.layout.bits(to)
        };
        match known {
            Some(known) if node.op != Op::Store && fits(&known) => {
                self.replacements.insert(inst, w.recast(known, node.ty))
            }
            Some(known) if known == value => {}
            _ => {
                self.stack.extend(write);
                self.contents.insert(place, Content { value, block, version: self.stack.len() as u32 });
                return w.insts.push(inst);
            }
        }
        self.has_changed = true;
    }

    /// The value at an address, if that is known. It may be of another size.
    fn content(&self, block: Block, place: &Place, location: &Location) -> Option<Value> {
        let content = self.contents.get(place).filter(|content| self.dominators.dominates(content.block, block))?;
        let since = &self.stack[content.version as usize..];
        let is_intact = location.is_invariant
            || since.len() <= MOST_WRITES
                && !since.iter().any(|&it| self.memory.may_overlap(&self.writes[it as usize], location));
        is_intact.then_some(content.value)
    }
}
