//! Writes one vector access for a run of neighbours.

use planish_ir::{Function, Layout, Node, Op, Type, Value};
use smallvec::SmallVec;

use super::Entry;
use crate::kind::moved_type;

/// Whether two accesses have the same properties, and lanes that one vector can hold.
pub(super) fn can_join(func: &Function, layout: &Layout, first: Value, second: Value) -> bool {
    let (x, y) = (moved_type(func, first).element(), moved_type(func, second).element());
    func[first].access().with_align(1) == func[second].access().with_align(1)
        && matches!(layout.bits(x), 8 | 16 | 32 | 64)
        && (x == y || layout.bits(x) == layout.bits(y) && !x.is_pointer() && !y.is_pointer())
}

/// `run` is in the order of addresses. The new instructions go to `added`.
pub(super) fn merge_run(
    func: &mut Function,
    layout: &Layout,
    run: &[Entry],
    align: u64,
    added: &mut Vec<(u32, Value)>,
) {
    let (head, lowest) = (func[run[0].inst], run[0].location);
    let place = run.iter().min_by_key(|entry| entry.rank).map_or(0, |entry| entry.index);
    let mut add = |func: &mut Function, node: Node, args: &[Value]| {
        added.push_mut((place, func.add(node.at(head.position), args))).1
    };
    let element = moved_type(func, run[0].inst).element();
    let ty = element.vector(run.iter().map(|entry| moved_type(func, entry.inst).lanes()).sum());
    let access = head.access().with_align(align);
    let lane_index = |func: &mut Function, lane: u32| func.constant(Type::I32, lane.into());
    if head.op == Op::Store {
        let mut lanes = SmallVec::<[Value; 16]>::new();
        for entry in run {
            let value = func[entry.inst].arg(1);
            let count = func[value].ty.lanes();
            let recast = add(func, Node::new(Op::Bitcast, func[value].ty.with_element(element)), &[value]);
            for lane in 0..count {
                let index = lane_index(func, lane);
                let is_vector = func[value].ty.is_vector();
                lanes.push(if is_vector {
                    add(func, Node::new(Op::ExtractElement, element), &[recast, index])
                } else {
                    recast
                });
            }
            // The walk drops a store of poison.
            func.args_mut(entry.inst)[1] = func.poison(func[value].ty);
        }
        let whole = add(func, Node::new(Op::BuildVector, ty), &lanes);
        add(func, head.with_access(access), &[head.arg(0), whole]);
        return;
    }
    // The lowest address may be computed after the first load.
    let offset = func.constant(layout.index_type(func[lowest.base].ty), lowest.offset as u64);
    let flags = func[head.arg(0)].flags;
    let address = add(func, Node::new(Op::PtrAdd, func[lowest.base].ty).with_flags(flags), &[lowest.base, offset]);
    let whole = add(func, Node::new(Op::Load, ty).with_access(access), &[address]);
    let mut first_lane = 0;
    for entry in run {
        let part_ty = func[entry.inst].ty.with_element(element);
        let part = if part_ty.is_vector() {
            let mask: SmallVec<[u32; 16]> = (first_lane..first_lane + part_ty.lanes()).collect();
            let mask = func.add_shuffle_mask(&mask);
            add(func, Node::new(Op::Shuffle, part_ty).with_data(mask), &[whole, whole])
        } else {
            let index = lane_index(func, first_lane);
            add(func, Node::new(Op::ExtractElement, element), &[whole, index])
        };
        first_lane += part_ty.lanes();
        func.redefine(entry.inst, Op::Bitcast, &[part]);
    }
}
