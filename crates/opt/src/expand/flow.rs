//! Gives blocks of their own to the instructions that the walk deferred.

use std::mem::take;

use planish_ir::{Block, Intrinsic, Node, Op, Type, Value};

use super::{Inst, Legality, atomic, divide, memory, wide};
use crate::Builder;

/// Only for rules that run once the walk is over.
impl Builder<'_> {
    /// Runs one of two arms, and gives its value. Arms that give `None` have none.
    pub fn branch(
        &mut self,
        condition: Value,
        yes: impl FnOnce(&mut Self) -> Option<Value>,
        no: impl FnOnce(&mut Self) -> Option<Value>,
    ) -> Option<Value> {
        let [first, second, join] = [(); 3].map(|()| self.func.add_block());
        self.end_with(Op::Branch, &[condition], &[first, second], first);
        let yes = yes(self);
        self.end_with(Op::Jump, &[], &[join], second);
        let no = no(self);
        self.end_with(Op::Jump, &[], &[join], join);
        Some(self.emit(Node::new(Op::Phi, self.ty(yes?)), &[yes?, no?]))
    }

    /// Runs `body` at least once. It gives the next state and whether to go round again.
    pub fn repeat<const N: usize>(
        &mut self,
        start: [Value; N],
        body: impl FnOnce(&mut Self, [Value; N]) -> ([Value; N], Value),
    ) -> [Value; N] {
        let (head, exit) = (self.func.add_block(), self.func.add_block());
        self.end_with(Op::Jump, &[], &[head], head);
        let state = start.map(|value| self.emit(Node::new(Op::Phi, self.ty(value)), &[]));
        let (next, again) = body(self, state);
        self.end_with(Op::Branch, &[again], &[head, exit], exit);
        (0..N).for_each(|index| self.func.set_args(state[index], &[start[index], next[index]]));
        next
    }

    /// Ends the block, and goes on in `next`.
    pub fn end_with(&mut self, op: Op, args: &[Value], successors: &[Block], next: Block) {
        self.emit(Node::new(op, Type::VOID), args);
        successors.iter().for_each(|&successor| self.func.add_edge(self.block, successor));
        self.block = next;
        self.analyses.graph_changed();
    }
}

/// Returns whether anything changed.
pub(super) fn grow(b: &mut Builder, legality: &dyn Legality) -> bool {
    let mut changed = false;
    for block in b.func.blocks.keys() {
        let data = &mut b.func.blocks[block];
        let (insts, succs, weights) = (take(&mut data.insts), take(&mut data.succs), take(&mut data.weights));
        b.block = block;
        for inst in insts {
            match may_be_deferred(b.func[inst].op).then(|| grow_one(b, legality, inst)).flatten() {
                Some(_) if b.ty(inst) == Type::VOID => changed = true,
                Some(result) => {
                    // A cast to the same type, which the next walk forwards.
                    b.func.redefine(inst, Op::Bitcast, &[result]);
                    b.func.blocks[b.block].insts.push(inst);
                    changed = true;
                }
                None => b.func.blocks[b.block].insts.push(inst),
            }
        }
        let last = &mut b.func.blocks[b.block];
        (last.succs, last.weights) = (succs, weights);
        b.func.link_successors(b.block);
    }
    changed
}

fn may_be_deferred(op: Op) -> bool {
    use Intrinsic::*;
    match op {
        Op::Intrinsic(intrinsic) => {
            matches!(intrinsic, Memcpy | MemcpyInline | Memmove | Memset | MemsetInline) || memory::is_masked(intrinsic)
        }
        _ => matches!(op, Op::UDiv | Op::SDiv | Op::FRem | Op::AtomicRmw(_) | Op::CmpXchg),
    }
}

fn grow_one(b: &mut Builder, legality: &dyn Legality, value: Value) -> Option<Value> {
    let inst = &Inst::read(b.func, value);
    b.position = inst.position;
    legality.grow(b, inst).or_else(|| match inst.op {
        Op::UDiv => wide::is_wide(inst.ty).then(|| divide::grow(b, inst)),
        Op::AtomicRmw(_) | Op::CmpXchg => atomic::grow(b, legality, inst),
        _ => memory::grow(b, legality, inst),
    })
}
