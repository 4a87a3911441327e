//! Value numbering: an instruction is replaced by an equal one that dominates it.

use cranelift_entity::EntityRef;
use planish_ir::{Access, Digest, Function, Node, Op, Value};

use super::Builder;

fn digest_form(func: &Function, inst: Value) -> Digest {
    let node = &func[inst];
    let form = (node.op, node.ty, func.args(inst));
    if node.op == Op::Shuffle { Digest::of((form, func.shuffle_mask(inst))) } else { Digest::of((form, node.data)) }
}

fn has_same_form(func: &Function, x: Value, y: Value) -> bool {
    let (first, second) = (&func[x], &func[y]);
    (first.op, first.ty) == (second.op, second.ty)
        && func.args(x) == func.args(y)
        && if first.op == Op::Shuffle {
            func.shuffle_mask(x) == func.shuffle_mask(y)
        } else {
            first.data == second.data
        }
}

pub(super) fn is_invariant_load(node: &Node) -> bool {
    node.op == Op::Load && node.access().is_simple() && node.access().contains(Access::INVARIANT)
}

impl Builder<'_> {
    /// An earlier value that equals `inst`. If there is none, later instructions will find `inst`.
    pub(super) fn number(&mut self, inst: Value) -> Option<Value> {
        let (func, tables, analyses) = (&mut *self.func, &mut *self.tables, &*self.analyses);
        let slot =
            tables.numbers.find_or_add(digest_form(func, inst), inst, |other| has_same_form(func, inst, other))?;
        let (earlier, info) = (*slot, tables.info[slot.index()]);
        // The earlier one may have more flags. It can drop them unless a fact or an expansion rests on them.
        let (flags, is_kept) = (func[inst].flags, info.forward == earlier);
        let is_usable = info.home.expand().is_some_and(|home| analyses.dominators(func).dominates(home, self.block))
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
