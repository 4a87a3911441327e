//! Splits values of struct and array type into their leaves, the scalars and vectors in them.
//!
//! Each such value stands for a run of leaves. An insert writes one, an extract reads one, and a phi, a select, a load or a
//! store is repeated for each. Where an instruction needs the value whole, as a call does, it is built again.
//!
//! Cost: one walk. An insert takes over the run of an aggregate that has no later use, so a chain of them is linear.

use std::rc::Rc;

use cranelift_entity::{EntityRef, SecondaryMap};
use planish_ir::{Block, Function, Module, Node, Op, Position, Type, Value};
use rustc_hash::FxHashMap;

use crate::kind::moved_type;
use crate::replace::Replacements;
use crate::{Analyses, cfg};

/// A larger value stays whole.
const MOST_LEAVES: usize = 4096;

#[derive(Default)]
struct Flattened {
    /// The type and byte offset of each leaf.
    leaves: Vec<(Type, u64)>,
    /// The type and first leaf of each member.
    members: Vec<(Type, usize)>,
}

struct Splitter<'a> {
    module: &'a Module,
    func: &'a mut Function,
    types: FxHashMap<Type, Option<Rc<Flattened>>>,
    leaves: Vec<Value>,
    /// Where the run of each split value starts.
    runs: SecondaryMap<Value, Option<u32>>,
    uses_left: Vec<u32>,
    /// Each phi that was split, with its block and its own run, which inserts cannot take over.
    phis: Vec<(Block, Value, usize)>,
    replacements: Replacements,
    /// The new list of the block at hand.
    insts: Vec<Value>,
    position: Position,
}

fn is_split(func: &Function, inst: Value) -> bool {
    match func[inst].op {
        Op::InsertValue => true,
        Op::Phi | Op::Select => func[inst].ty.is_compound(),
        Op::Load | Op::Store => moved_type(func, inst).is_compound() && func[inst].access().is_simple(),
        _ => false,
    }
}

pub(crate) fn is_needed(func: &Function) -> bool {
    // No instruction can stand between an invoke and a phi that takes its result.
    func.insts().any(|inst| is_split(func, inst))
        && !func.blocks.keys().any(|block| func[func.terminator(block)].ty.is_compound())
}

pub(crate) fn split(module: &Module, func: &mut Function, analyses: &mut Analyses) {
    cfg::remove_unreachable(func, analyses);
    let (uses, order) = (analyses.uses(func), analyses.dominators(func).preorder());
    let uses_left = (0..func.value_count()).map(|value| uses.count(Value::new(value))).collect();
    let (types, leaves, runs, phis, replacements, insts) = Default::default();
    let position = Position::NONE;
    let mut splitter = Splitter { module, func, types, leaves, runs, uses_left, phis, replacements, insts, position };
    for &block in order {
        let old = std::mem::take(&mut splitter.func.blocks[block].insts);
        old.iter().for_each(|&inst| splitter.visit(block, inst));
        splitter.func.blocks[block].insts = std::mem::replace(&mut splitter.insts, old);
        splitter.insts.clear();
    }
    splitter.fill_phis();
    splitter.replacements.apply(func);
    analyses.values_changed();
}

impl Splitter<'_> {
    /// It recurses no deeper than the type, which the reader limits.
    fn flattened(&mut self, ty: Type) -> Option<Rc<Flattened>> {
        if let Some(known) = self.types.get(&ty) {
            return known.clone();
        }
        let mut flat = Flattened::default();
        let is_small = self.module.members(ty).try_for_each(|(member, offset)| {
            flat.members.push((member, flat.leaves.len()));
            if member.is_compound() {
                let inner = self.flattened(member)?;
                flat.leaves.extend(inner.leaves.iter().map(|&(leaf, at)| (leaf, at.saturating_add(offset))));
                // Empty members have no leaves, but each takes a step to rebuild.
                (!inner.leaves.is_empty()).then_some(())?;
            } else {
                flat.leaves.push((member, offset));
            }
            (flat.leaves.len() <= MOST_LEAVES).then_some(())
        });
        self.types.entry(ty).or_insert(is_small.map(|()| Rc::new(flat))).clone()
    }

    fn visit(&mut self, block: Block, inst: Value) {
        let node = self.func[inst];
        self.position = node.position;
        let whole = match node.op {
            Op::ExtractValue => {
                Some(node.arg(0)).filter(|&whole| self.runs[whole].is_some()).map(|it| self.func[it].ty)
            }
            _ => is_split(self.func, inst).then(|| moved_type(self.func, inst)),
        };
        let Some(flat) = whole.filter(|ty| ty.is_compound()).and_then(|ty| self.flattened(ty)) else {
            return self.keep(inst);
        };
        let mut start = self.leaves.len();
        match node.op {
            Op::ExtractValue => {
                let first = self.run_of(node.arg(0)) + flat.members[node.data as usize].1;
                match node.ty.is_compound().then(|| self.flattened(node.ty)).flatten() {
                    Some(member) => self.leaves.extend_from_within(first..first + member.leaves.len()),
                    None => return self.replacements.insert(inst, self.leaves[first]),
                }
            }
            Op::InsertValue => {
                start = self.own_run(node.arg(0), flat.leaves.len());
                let (member, first) = flat.members[node.data as usize];
                match member.is_compound().then(|| self.flattened(member)).flatten() {
                    Some(member) => {
                        let from = self.run_of(node.arg(1));
                        self.leaves.copy_within(from..from + member.leaves.len(), start + first);
                    }
                    None => self.leaves[start + first] = node.arg(1),
                }
            }
            Op::Phi => {
                for &(ty, _) in &flat.leaves {
                    let phi = self.add(Node::new(Op::Phi, ty), &[]);
                    self.leaves.push(phi);
                }
                self.phis.push((block, inst, start));
                self.leaves.extend_from_within(start..);
                start += flat.leaves.len();
            }
            Op::Select => {
                let (yes, no) = (self.run_of(node.arg(1)), self.run_of(node.arg(2)));
                start = self.leaves.len();
                for (index, &(ty, _)) in flat.leaves.iter().enumerate() {
                    let args = [node.arg(0), self.leaves[yes + index], self.leaves[no + index]];
                    let select = self.add(Node::new(Op::Select, ty), &args);
                    self.leaves.push(select);
                }
            }
            _ => start = self.split_access(&node, &flat),
        }
        self.runs[inst] = Some(start as u32);
    }

    fn split_access(&mut self, node: &Node, flat: &Flattened) -> usize {
        let stored = (node.op == Op::Store).then(|| self.run_of(node.arg(1)));
        let (start, pointer) = (self.leaves.len(), self.func[node.arg(0)].ty);
        for (index, &(ty, offset)) in flat.leaves.iter().enumerate() {
            let distance = self.func.constant(self.module.layout.index_type(pointer), offset);
            let address = self.add(Node::new(Op::PtrAdd, pointer), &[node.arg(0), distance]);
            let access = node.access().at_offset(offset);
            let leaf = match stored {
                Some(run) => {
                    self.add(Node::new(Op::Store, Type::VOID).with_access(access), &[address, self.leaves[run + index]])
                }
                None => self.add(Node::new(Op::Load, ty).with_access(access), &[address]),
            };
            self.leaves.push(leaf);
        }
        start
    }

    fn keep(&mut self, inst: Value) {
        for index in 0..self.func.args(inst).len() {
            let arg = self.func.args(inst)[index];
            if self.runs[arg].is_some() {
                let mut next = self.run_of(arg);
                self.func.args_mut(inst)[index] = self.rebuild(self.func[arg].ty, &mut next);
            }
        }
        self.insts.push(inst);
    }

    fn rebuild(&mut self, ty: Type, next: &mut usize) -> Value {
        if !ty.is_compound() {
            *next += 1;
            return self.leaves[*next - 1];
        }
        let mut whole = self.func.poison(ty);
        for ((member, _), index) in self.module.members(ty).zip(0..) {
            let member = self.rebuild(member, next);
            whole = self.add(Node::new(Op::InsertValue, ty).with_data(index), &[whole, member]);
        }
        whole
    }

    /// Counts a use of an aggregate, and gives its run. One that was not split is taken apart here.
    fn run_of(&mut self, whole: Value) -> usize {
        let Some(run) = self.runs[whole] else {
            let start = self.leaves.len();
            self.take_apart(whole);
            return start;
        };
        self.uses_left[whole.index()] -= 1;
        run as usize
    }

    /// The same leaves in a run that may be changed.
    fn own_run(&mut self, whole: Value, length: usize) -> usize {
        let run = self.run_of(whole);
        if self.runs[whole].is_none() || self.uses_left[whole.index()] == 0 {
            return run;
        }
        self.leaves.extend_from_within(run..run + length);
        self.leaves.len() - length
    }

    fn take_apart(&mut self, whole: Value) {
        let Node { op, ty, .. } = self.func[whole];
        if !ty.is_compound() {
            return self.leaves.push(whole);
        }
        for ((ty, _), index) in self.module.members(ty).zip(0..) {
            let member = match op {
                Op::Undef | Op::Poison => self.func.intern(Node::new(op, ty), &[]),
                Op::Aggregate => self.func.args(whole)[index as usize],
                _ => self.add(Node::new(Op::ExtractValue, ty).with_data(index), &[whole]),
            };
            self.take_apart(member);
        }
    }

    fn fill_phis(&mut self) {
        let (mut runs, mut args) = (Vec::new(), Vec::new());
        for (block, phi, start) in std::mem::take(&mut self.phis) {
            self.position = self.func[phi].position;
            runs.clear();
            for edge in 0..self.func.args(phi).len() {
                runs.push(self.run_of(self.func.args(phi)[edge]));
                let pred = self.func.blocks[block].preds[edge].block;
                let insts = &mut self.func.blocks[pred].insts;
                insts.splice(insts.len() - 1..insts.len() - 1, self.insts.drain(..));
            }
            for index in 0..self.flattened(self.func[phi].ty).map_or(0, |flat| flat.leaves.len()) {
                args.clear();
                args.extend(runs.iter().map(|run| self.leaves[run + index]));
                self.func.set_args(self.leaves[start + index], &args);
            }
        }
    }

    fn add(&mut self, node: Node, args: &[Value]) -> Value {
        *self.insts.push_mut(self.func.add(node.at(self.position), args))
    }
}
