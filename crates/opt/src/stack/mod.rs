//! Stack colouring: objects whose lifetimes never overlap become one object.
//!
//! It has two steps. [`Lifetimes::find`] reads the markers, which the rewriting walk then drops. [`colour`] waits for
//! promotion, since an object that shares its bytes with an escaping one could no longer become values. No pass between
//! the two changes the order of accesses. Those after them see one object where there were several, so their alias
//! analyses and the targets' frames need know nothing of this.
//!
//! Cost: a sort of the objects and of the conflicts between them.

mod lifetimes;

use cranelift_entity::SecondaryMap;
use planish_ir::{Block, Function, Value};
use rustc_hash::FxHashMap;

pub(crate) use self::lifetimes::Lifetimes;
use crate::replace::Replacements;

/// Gives each object, largest first, the first slot that holds nothing it conflicts with. A slot is its first object.
pub(crate) fn colour(lifetimes: &Lifetimes, func: &mut Function) {
    let Lifetimes { objects, conflicts } = lifetimes;
    let mut is_left = SecondaryMap::<Value, bool>::new();
    func.blocks[Block::ENTRY].insts.iter().for_each(|&inst| is_left[inst] = true);

    // A stack protector orders the kinds of array, so each kind keeps to slots of its own.
    let mut slots = FxHashMap::<_, Vec<usize>>::default();
    let (mut slot_of, mut barred_to) = (Vec::from_iter(0..objects.len()), vec![usize::MAX; objects.len()]);
    let (mut conflicts, mut replacements, mut moved) =
        (conflicts.iter().peekable(), Replacements::default(), Vec::new());
    for (index, object) in objects.iter().enumerate() {
        while let Some(&(_, earlier)) = conflicts.next_if(|&&(later, _)| later as usize == index) {
            barred_to[slot_of[earlier as usize]] = index;
        }
        if !object.is_known || !is_left[object.value] {
            continue;
        }
        let node = func[object.value];
        let slots = slots.entry((node.ty, node.access().array_kind())).or_default();
        match slots.iter().find(|&&slot| barred_to[slot] != index) {
            None => slots.push(index),
            Some(&slot) => {
                let shared = objects[slot].value;
                let access = func[shared].access();
                func[shared] = func[shared].with_access(access.with_align(access.align().max(node.access().align())));
                slot_of[index] = slot;
                replacements.insert(object.value, shared);
                // A slot goes to the front, where it comes before the users of all its objects.
                moved.extend(std::mem::take(&mut is_left[shared]).then_some(shared));
                is_left[object.value] = false;
            }
        }
    }
    let insts = &mut func.blocks[Block::ENTRY].insts;
    insts.retain(|&inst| is_left[inst]);
    insts.splice(..0, moved);
    replacements.apply(func);
}
