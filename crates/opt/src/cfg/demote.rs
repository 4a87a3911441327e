//! The SSA updater. Before code is copied, each value that is used beyond it goes through a stack slot. The copies then need
//! no care, and promotion puts the phis where they belong.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};
use planish_ir::{Access, Block, Function, Module, Node, Op, Type, Value};

use crate::Uses;
use crate::writer::{append, rewrite_blocks};

/// A new stack object for one value, with the access that suits it. The caller puts it in the entry block.
pub(crate) fn new_slot(module: &Module, func: &mut Function, ty: Type) -> (Value, Access) {
    let (size, access) =
        (func.constant(Type::I64, module.size_of(ty)), Access::default().with_align(module.align_of(ty)));
    (
        func.add(Node::new(Op::Alloca, Type::pointer(module.layout.stack_address_space)).with_access(access), &[size]),
        access,
    )
}

/// `is_beyond` gets the block that defines a value and one that uses it. A phi uses its argument in the predecessor.
pub(crate) fn demote(module: &Module, func: &mut Function, uses: &Uses, is_beyond: impl Fn(Block, Block) -> bool) {
    let (layout, count) = (&module.layout, func.value_count());
    let (mut slots, mut objects) = (SecondaryMap::<Value, PackedOption<Value>>::new(), Vec::new());
    let mut slot_for = |func: &mut Function, value: Value, user: Block| {
        let home = (value.index() < count).then(|| uses.home(value))?;
        (home != user && home != Block::ENTRY && is_beyond(home, user)).then_some(())?;
        if slots[value].is_none() {
            slots[value] = (*objects.push_mut(new_slot(module, func, func[value].ty).0)).into();
        }
        slots[value].expand()
    };
    let mut on_edges = Vec::new();
    rewrite_blocks(func, layout, |w, block, inst| {
        for index in 0..w.func.args(inst).len() {
            let (arg, is_phi) = (w.func.args(inst)[index], w.func[inst].op == Op::Phi);
            let user = if is_phi { w.func.blocks[block].preds[index].block } else { block };
            match slot_for(w.func, arg, user) {
                Some(slot) if is_phi => on_edges.push((user, inst, index, slot)),
                Some(slot) => w.func.args_mut(inst)[index] = w.load(w.func[arg].ty, slot, w.func[slot].access()),
                None => {}
            }
        }
        w.insts.push(inst);
    });
    if objects.is_empty() {
        return;
    }
    for (pred, phi, index, slot) in on_edges {
        func.args_mut(phi)[index] = append(func, layout, pred, |w| w.load(w.func[phi].ty, slot, w.func[slot].access()));
    }
    let mut unsaved = Vec::new();
    rewrite_blocks(func, layout, |w, _, inst| {
        if w.func[inst].op != Op::Phi {
            unsaved.drain(..).for_each(|(slot, value)| _ = w.store(slot, value, w.func[slot].access()));
        }
        w.insts.push(inst);
        unsaved.extend(slots[inst].expand().map(|slot| (slot, inst)));
    });
    func.blocks[Block::ENTRY].insts.splice(..0, objects);
}
