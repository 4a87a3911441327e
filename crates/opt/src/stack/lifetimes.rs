//! Which stack objects may be alive at once, by `llvm.lifetime.start` and `llvm.lifetime.end`.
//!
//! If two objects are alive at once, one of them started while the other was alive. So it is enough to walk forward
//! from each start of an object, along every edge, as far as its ends, and to note the starts that the walk meets.
//! Loops, landing pads and computed jumps are edges like any other. Objects that merely reach the same `abort` or
//! `resume` without having ended do not conflict.
//!
//! The one edge that the graph lacks is a second return, as from `setjmp` or `vfork`. It goes to a place where only the
//! objects that were alive at the first can be used, so those are taken to be alive everywhere.
//!
//! Cost: linear. The walks have a budget in proportion to the function, and an object that runs out shares nothing.

use std::cmp::Reverse;

use cranelift_entity::EntityRef;
use planish_ir::{Block, Function, FunctionFlags, Intrinsic, Module, Op, Value};
use rustc_hash::FxHashMap;

/// The steps for each value that any walk may use. As many again are dealt evenly among the objects.
const STEPS_PER_VALUE: usize = 16;

pub(super) struct Object {
    pub value: Value,
    /// It has a start, and all its conflicts were found.
    pub is_known: bool,
}

pub(crate) struct Lifetimes {
    /// The entry block's objects of constant size, largest first.
    pub(super) objects: Vec<Object>,
    /// Indices into `objects`, the later first, in order.
    pub(super) conflicts: Vec<(u32, u32)>,
}

#[derive(Clone, Copy)]
enum Event {
    Start(u32),
    End(u32),
    ReturnsTwice,
}

struct Walker<'a> {
    func: &'a Function,
    events: Vec<Event>,
    /// Where each block's events start, and then their count.
    bounds: Vec<usize>,
    /// The last object whose walk entered each block.
    entered_by: Vec<u32>,
    /// The last object whose walk met a start of each object.
    met_by: Vec<u32>,
    /// Blocks, each with the index of the event to go on from.
    work: Vec<(Block, usize)>,
    steps_left: usize,
}

impl Lifetimes {
    /// `None` if no two objects could share a slot.
    pub fn find(module: &Module, func: &Function) -> Option<Self> {
        let size = |value: Value| (func[value].op == Op::Alloca).then(|| func[func[value].arg(0)].bits()).flatten();
        let values = func.blocks[Block::ENTRY].insts.iter().copied().filter(|&inst| size(inst).is_some());
        values.clone().nth(1)?;
        let mut objects = Vec::from_iter(values.map(|value| Object { value, is_known: false }));
        objects.sort_by_key(|object| Reverse(size(object.value)));

        let (mut walker, mut starts) = Walker::new(module, func, &objects)?;
        starts.sort_by_key(|&(object, ..)| object);
        let (allowance, mut conflicts) = (walker.steps_left / objects.len(), Vec::new());
        for starts in starts.chunk_by(|x, y| x.0 == y.0) {
            let (object, found) = (starts[0].0, conflicts.len());
            walker.steps_left += allowance;
            walker.work.clear();
            walker.work.extend(starts.iter().map(|&(_, block, next)| (block, next)));
            match walker.walk(object, &mut conflicts) {
                Some(()) => objects[object as usize].is_known = true,
                None => conflicts.truncate(found),
            }
        }
        conflicts.sort_unstable();
        objects.iter().filter(|object| object.is_known).nth(1)?;
        Some(Lifetimes { objects, conflicts })
    }
}

/// An object, and the block and event that follow one of its starts.
type Start = (u32, Block, usize);

impl<'a> Walker<'a> {
    /// `None` if there is a start that may be of any object, as there could be before LLVM 22.
    fn new(module: &Module, func: &'a Function, objects: &[Object]) -> Option<(Self, Vec<Start>)> {
        let numbers: FxHashMap<Value, u32> = objects.iter().map(|object| object.value).zip(0..).collect();
        let marked = |marker: Value| match func[func[marker].arg(0)] {
            cast if cast.op == Op::AddrSpaceCast => cast.arg(0),
            _ => func[marker].arg(0),
        };
        let (mut events, mut bounds, mut starts) = (Vec::new(), vec![0], Vec::new());
        for (block, data) in &func.blocks {
            for &inst in &data.insts {
                match func[inst].op {
                    Op::Intrinsic(Intrinsic::LifetimeStart) => match numbers.get(&marked(inst)) {
                        Some(&object) => {
                            events.push(Event::Start(object));
                            starts.push((object, block, events.len()));
                        }
                        None if matches!(func[marked(inst)].op, Op::Alloca | Op::Undef | Op::Poison) => {}
                        None => return None,
                    },
                    Op::Intrinsic(Intrinsic::LifetimeEnd) => {
                        events.extend(numbers.get(&marked(inst)).copied().map(Event::End));
                    }
                    Op::Call | Op::Invoke if module.call_flags(func, inst).contains(FunctionFlags::RETURNS_TWICE) => {
                        events.push(Event::ReturnsTwice);
                    }
                    _ => {}
                }
            }
            bounds.push(events.len());
        }
        let (entered_by, met_by) = (vec![u32::MAX; func.blocks.len()], vec![u32::MAX; objects.len()]);
        let steps_left = STEPS_PER_VALUE * func.value_count();
        Some((Walker { func, events, bounds, entered_by, met_by, work: Vec::new(), steps_left }, starts))
    }

    /// Lists the objects that may start while this one is alive. `None` if it must be taken to be alive everywhere.
    fn walk(&mut self, object: u32, conflicts: &mut Vec<(u32, u32)>) -> Option<()> {
        'blocks: while let Some((block, first)) = self.work.pop() {
            for &event in &self.events[first..self.bounds[block.index() + 1]] {
                self.steps_left = self.steps_left.checked_sub(1)?;
                match event {
                    // What follows another of its starts has a walk of its own.
                    Event::Start(other) | Event::End(other) if other == object => continue 'blocks,
                    Event::Start(other) if std::mem::replace(&mut self.met_by[other as usize], object) != object => {
                        conflicts.push((object.max(other), object.min(other)));
                    }
                    Event::Start(_) | Event::End(_) => {}
                    Event::ReturnsTwice => return None,
                }
            }
            for edge in &self.func.blocks[block].succs {
                self.steps_left = self.steps_left.checked_sub(1)?;
                if std::mem::replace(&mut self.entered_by[edge.block.index()], object) != object {
                    self.work.push((edge.block, self.bounds[edge.block.index()]));
                }
            }
        }
        Some(())
    }
}
