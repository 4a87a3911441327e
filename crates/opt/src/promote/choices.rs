//! A load through a select or a phi of pointers becomes a select or a phi of loads, so that a stack object among them does
//! not escape. C++'s `std::min` returns such a pointer.

use planish_ir::{Access, Block, Edge, Effects, Function, Layout, Node, Op, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::uses::Usage;
use crate::kind::{moved_type, split_address};
use crate::writer::{Writer, append, rewrite_blocks};

/// How many selects deep, and how many edges wide, a choice may be.
const DEEPEST: u32 = 3;
const WIDEST: usize = 8;

struct Speculator<'a> {
    usage: &'a Usage,
    /// The size and alignment of the block's access at each address since its last call, which might free the memory.
    touched: FxHashMap<(Value, i64), (u64, u64)>,
    /// The block has done nothing so far that a load could not come before.
    is_at_start: bool,
    /// The block of each phi of few enough pointers.
    phis: FxHashMap<Value, Block>,
    /// New phis, each with its block, that say whether it was entered by one edge.
    edge_tests: Vec<(Block, Value)>,
    /// Loads that become phis, each with its block, its pointer and its offset.
    through_phis: Vec<(Block, Value, Value, i64)>,
    has_changed: bool,
}

/// Says whether anything changed.
pub(super) fn speculate(func: &mut Function, layout: &Layout, usage: &Usage) -> bool {
    let phis = func.blocks.keys().flat_map(|block| func.phis(block).iter().map(move |&phi| (phi, block)));
    let phis = phis.filter(|&(phi, _)| func[phi].ty.is_pointer() && func.args(phi).len() <= WIDEST).collect();
    let (touched, edge_tests, through_phis) = Default::default();
    let mut this = Speculator { usage, touched, is_at_start: true, phis, edge_tests, through_phis, has_changed: false };
    rewrite_blocks(func, layout, |w, block, inst| this.visit(w, block, inst));
    let mut blocks = Vec::new();
    for (block, load, pointer, offset) in std::mem::take(&mut this.through_phis) {
        let node = func[load];
        let edges: SmallVec<[_; 4]> =
            func.args(pointer).iter().copied().zip(func.blocks[block].preds.clone()).collect();
        let is_safe = |&(incoming, edge): &(Value, Edge)| match func[func.terminator(edge.block)].op {
            Op::Jump => true,
            Op::Branch | Op::Switch => {
                this.align_in_object(func, incoming, offset, layout.store_size(node.ty)) >= Some(node.access().align())
            }
            _ => false,
        };
        if edges.iter().all(is_safe) {
            let read = |w: &mut Writer, incoming| {
                let address = w.advance(incoming, offset as u64);
                w.load(node.ty, address, node.access())
            };
            let loads = edges.iter().map(|&(incoming, edge)| append(func, layout, edge.block, |w| read(w, incoming)));
            let loads: SmallVec<[Value; 4]> = loads.collect();
            func.redefine(load, Op::Phi, &loads);
            blocks.push(block);
        }
    }
    for &(block, test) in &this.edge_tests {
        func.blocks[block].insts.push(test);
        blocks.push(block);
    }
    blocks.sort_unstable();
    blocks.dedup();
    for &block in &blocks {
        crate::cfg::move_phis_first(func, block);
    }
    this.has_changed || !blocks.is_empty()
}

impl Speculator<'_> {
    fn visit(&mut self, w: &mut Writer, block: Block, inst: Value) {
        let node = w.func[inst];
        if matches!(node.op, Op::Load | Op::Store) && node.access().is_simple() {
            let (base, offset) = split_address(w.func, node.arg(0));
            let size = w.layout.store_size(moved_type(w.func, inst));
            if node.op == Op::Load && size > 0 {
                self.load(w, block, inst, base, offset);
            }
            self.touched.insert((base, offset), (size, node.access().align()));
        }
        w.insts.push(inst);
        self.is_at_start &= !node.effects().is_observable();
        if node.effects().contains(Effects::OTHER) && !self.touched.is_empty() {
            self.touched = FxHashMap::default();
        }
        self.is_at_start |= node.op.is_terminator();
    }

    fn load(&mut self, w: &mut Writer, block: Block, inst: Value, base: Value, offset: i64) {
        let node = w.func[inst];
        if w.func[base].op == Op::Select
            && self.reaches_object(w.func, base, DEEPEST)
            && self.is_readable(w.func, base, offset, w.layout.store_size(node.ty), DEEPEST)
        {
            let value = self.read(w, node.ty, base, offset, DEEPEST);
            w.func.redefine(inst, Op::Bitcast, &[value]);
            self.has_changed = true;
        } else if self.is_at_start
            && self.phis.get(&base) == Some(&block)
            && w.func.args(base).iter().any(|&incoming| self.reaches_object(w.func, incoming, 1))
        {
            self.through_phis.push((block, inst, base, offset));
        } else if let Some(value) = self.read_all(w, node.ty, base, offset) {
            w.func.redefine(inst, Op::Bitcast, &[value]);
            self.has_changed = true;
        }
    }

    /// Far from a phi whose pointers are all into objects, each is read, and the edge that was taken selects one.
    fn read_all(&mut self, w: &mut Writer, ty: Type, phi: Value, offset: i64) -> Option<Value> {
        let (&block, size) = (self.phis.get(&phi)?, w.layout.store_size(ty));
        let place = |&it: &Value| self.usage.pointer(it).zip(self.align_in_object(w.func, it, offset, size));
        let places = w.func.args(phi).iter().map(place).collect::<Option<SmallVec<[_; WIDEST]>>>()?;
        let mut chosen = None;
        for (edge, &(pointer, align)) in places.iter().enumerate() {
            // The object dominates the load, as the incoming pointer may not.
            let address = w.advance(pointer.object, pointer.offset.wrapping_add(offset) as u64);
            let value = w.load(ty, address, Access::default().with_align(align));
            chosen = Some(chosen.map_or(value, |other| {
                let answers = (0..places.len()).map(|it| w.func.constant(Type::I1, (it == edge).into()));
                let answers: SmallVec<[Value; WIDEST]> = answers.collect();
                let test = w.func.add(Node::new(Op::Phi, Type::I1), &answers);
                self.edge_tests.push((block, test));
                w.add(Op::Select, ty, &[test, value, other])
            }));
        }
        chosen
    }

    fn reaches_object(&self, func: &Function, pointer: Value, depth: u32) -> bool {
        self.usage.pointer(pointer).is_some()
            || arms(func, pointer, depth)
                .is_some_and(|arms| arms.iter().any(|&arm| self.reaches_object(func, arm, depth - 1)))
    }

    fn is_readable(&self, func: &Function, pointer: Value, offset: i64, size: u64, depth: u32) -> bool {
        if let Some(arms) = arms(func, pointer, depth) {
            return arms.iter().all(|&arm| self.is_readable(func, arm, offset, size, depth - 1));
        }
        self.readable_align(func, pointer, offset, size).is_some()
    }

    /// Only the chosen pointer is known to be as aligned as the load says, so each load has an alignment of its own.
    fn read(&self, w: &mut Writer, ty: Type, pointer: Value, offset: i64, depth: u32) -> Value {
        let Some(arms) = arms(w.func, pointer, depth) else {
            let align = self.readable_align(w.func, pointer, offset, w.layout.store_size(ty)).unwrap_or(1);
            let address = w.advance(pointer, offset as u64);
            return w.load(ty, address, Access::default().with_align(align));
        };
        let [yes, no] = arms.map(|arm| self.read(w, ty, arm, offset, depth - 1));
        w.add(Op::Select, ty, &[w.func[pointer].arg(0), yes, no])
    }

    /// The alignment of bytes that are known to be there.
    fn readable_align(&self, func: &Function, pointer: Value, offset: i64, size: u64) -> Option<u64> {
        let (base, own) = split_address(func, pointer);
        let touched = self.touched.get(&(base, own.wrapping_add(offset))).filter(|touched| touched.0 >= size);
        self.align_in_object(func, pointer, offset, size).max(touched.map(|touched| touched.1))
    }

    fn align_in_object(&self, func: &Function, pointer: Value, offset: i64, size: u64) -> Option<u64> {
        let pointer = self.usage.pointer(pointer).filter(|pointer| pointer.variable.is_none())?;
        let (start, object) = (u64::try_from(pointer.offset.wrapping_add(offset)).ok()?, &func[pointer.object]);
        (start.checked_add(size)? <= func[object.arg(0)].bits()?).then(|| object.access().at_offset(start).align())
    }
}

fn arms(func: &Function, pointer: Value, depth: u32) -> Option<[Value; 2]> {
    let node = &func[pointer];
    (node.op == Op::Select && depth > 0).then(|| [node.arg(1), node.arg(2)])
}
