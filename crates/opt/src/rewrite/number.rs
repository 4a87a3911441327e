//! Value numbering: an instruction is replaced by an equal one that dominates it.

use cranelift_entity::EntityRef;
use planish_ir::{Access, Digest, Function, Intrinsic, Node, Op, Type, Value};

use super::Builder;

/// The two arguments of an operation that takes them in any order.
#[inline]
fn unordered(op: Op, args: &[Value]) -> Option<[Value; 2]> {
    let &[x, y] = args else { return None };
    matches!(op, Op::Add | Op::Mul | Op::And | Op::Or | Op::Xor | Op::FAdd | Op::FMul).then(|| [x.min(y), x.max(y)])
}

#[inline]
fn digest(node: &Node, args: &[Value]) -> Digest {
    let ordered = unordered(node.op, args);
    Digest::of((node.op, node.ty, ordered.as_ref().map_or(args, |args| args), node.data))
}

fn digest_form(func: &Function, inst: Value) -> Digest {
    let (node, args) = (&func[inst], func.args(inst));
    if node.op == Op::Shuffle { Digest::of((args, func.shuffle_mask(inst))) } else { digest(node, args) }
}

#[inline]
fn computes(func: &Function, inst: Value, node: &Node, args: &[Value]) -> bool {
    let own = func.args(inst);
    (func[inst].op, func[inst].ty) == (node.op, node.ty)
        && (own == args || unordered(node.op, args).is_some_and(|args| unordered(node.op, own) == Some(args)))
}

fn has_same_form(func: &Function, x: Value, y: Value) -> bool {
    computes(func, x, &func[y], func.args(y))
        && if func[x].op == Op::Shuffle {
            func.shuffle_mask(x) == func.shuffle_mask(y)
        } else {
            func[x].data == func[y].data
        }
}

/// Whether the result depends only on the arguments and on which lanes run. Those are the same all through a block.
pub(super) fn reads_lanes(node: &Node) -> bool {
    use Intrinsic::*;
    matches!(
        node.op,
        Op::Intrinsic(AmdgcnReadfirstlane | AmdgcnReadlane | AmdgcnBallot | AmdgcnDsBpermute | AmdgcnDsSwizzle)
    )
}

pub(super) fn is_invariant_load(node: &Node) -> bool {
    node.op == Op::Load && node.access().is_simple() && node.access().contains(Access::INVARIANT)
}

impl Builder<'_> {
    /// Whether the operation is computed above, and used.
    pub(crate) fn exists(&self, op: Op, ty: Type, args: &[Value]) -> bool {
        let node = Node::new(op, ty);
        let found = self.tables.numbers.find(digest(&node, args), |other| computes(self.func, other, &node, args));
        found.map(|value| self.tables.info[value.index()]).is_some_and(|info| {
            let is_above = |home| self.analyses.dominators(self.func).dominates(home, self.block);
            info.is_placed && info.uses > 0 && info.home.expand().is_some_and(is_above)
        })
    }

    /// An earlier value that equals `inst`. If there is none, later instructions will find `inst`.
    pub(super) fn number(&mut self, inst: Value) -> Option<Value> {
        let (func, tables, analyses) = (&mut *self.func, &mut *self.tables, &*self.analyses);
        let slot =
            tables.numbers.find_or_add(digest_form(func, inst), inst, |other| has_same_form(func, inst, other))?;
        let (earlier, info) = (*slot, tables.info[slot.index()]);
        // The earlier one may have more flags. It can drop them unless a fact or an expansion rests on them.
        let (flags, is_kept) = (func[inst].flags, info.forward == earlier);
        let is_usable = info.home.expand().is_some_and(|home| analyses.dominators(func).dominates(home, self.block))
            && (!reads_lanes(&func[inst]) || info.home.expand() == Some(self.block))
            && (!is_kept || info.is_placed)
            && (flags.contains(func[earlier].flags)
                || is_kept && !func[inst].ty.is_float() && !matches!(func[inst].op, Op::FCmp(_)))
            && analyses.facts.get(inst).implies(analyses.facts.get(earlier));
        if !is_usable {
            *slot = inst;
            return None;
        }
        func[earlier].flags &= flags;
        Some(info.forward)
    }
}
