//! A function as a flat list of real instructions.
//!
//! The list is written once. Later passes change or erase items in place, and note beside them what must come first.

use std::ops::Range;

use planish_amdgpu_isa::{Flags, Gpu, Inst, Opcode, Registers};
use planish_ir::Position;
use planish_object::RelocationKind;

use crate::mir::{Pending, Qualifier};

/// A place that a branch can go to. The first ones are the starts of the machine IR's blocks.
pub type Label = u32;

/// What an item is besides its instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Note {
    None,
    Jump(Label),
    /// The literal is this part of the distance from the last `s_getpc_b64` to a reference of the function.
    Distance(RelocationKind, u32),
    /// Emits only the wait for these accesses. Nothing moves across it.
    Drain(Pending),
    /// These two emit only a wait too: see [`Op::Mark`](crate::mir::Op::Mark).
    Mark,
    AwaitMarks(u8),
    Qualifier(Qualifier),
    /// From inline assembly, and left as it was written.
    Verbatim,
    Erased,
}

#[derive(Clone, Copy)]
pub struct Item {
    pub inst: Inst,
    pub position: Position,
    pub note: Note,
    /// Index into `Code::registers`, where written ones precede read ones.
    first: u32,
    writes: u8,
    reads: u8,
}

impl Item {
    pub fn is_emitted(&self) -> bool {
        !matches!(self.note, Note::Erased | Note::Drain(_) | Note::Mark | Note::AwaitMarks(_))
    }

    pub fn is_call(&self) -> bool {
        self.inst.opcode == Opcode::S_SWAPPC_B64
    }

    pub fn is_return(&self) -> bool {
        self.inst.opcode == Opcode::S_SETPC_B64
    }

    pub fn ends_flow(&self) -> bool {
        self.is_emitted() && self.inst.opcode.is(Flags::ENDS_FLOW)
    }
}

pub struct Code {
    pub gpu: Gpu,
    pub items: Vec<Item>,
    /// The first item of each block, ascending. A block runs on into the next unless it ends the flow.
    pub starts: Vec<u32>,
    /// Every register that any item names.
    pub registers: Vec<Registers>,
    /// What new items are blamed on.
    pub position: Position,
    /// What inline assembly says with `.warning`.
    pub warnings: Vec<(Position, String)>,
}

impl Code {
    /// It takes over the memory of the last function's.
    pub fn new(gpu: Gpu, last: Option<Code>) -> Code {
        let (mut items, mut starts, mut registers) =
            last.map(|it| (it.items, it.starts, it.registers)).unwrap_or_default();
        items.clear();
        starts.clear();
        registers.clear();
        Code { gpu, items, starts, registers, position: Position::NONE, warnings: Vec::new() }
    }

    pub fn reserve(&mut self, items: usize) {
        self.items.reserve(items);
        self.registers.reserve(4 * items);
    }

    pub fn start_block(&mut self) {
        self.starts.push(self.items.len() as u32);
    }

    pub fn block(&self, block: usize) -> Range<usize> {
        self.starts[block] as usize..self.starts.get(block + 1).map_or(self.items.len(), |&end| end as usize)
    }

    #[inline]
    pub fn push(&mut self, inst: Inst) {
        self.push_noted(inst, Note::None);
    }

    pub fn push_noted(&mut self, inst: Inst, note: Note) {
        let first = self.registers.len() as u32;
        let (writes, reads) = (inst.writes(self.gpu), inst.reads(self.gpu));
        self.registers.extend(writes.iter().chain(&reads));
        let (writes, reads) = (writes.len() as u8, reads.len() as u8);
        self.items.push(Item { inst, position: self.position, note, first, writes, reads });
    }

    /// Makes the last item write, or read, any of these registers where it names the first.
    pub fn widen_last(&mut self, tuple: Registers, is_written: bool) {
        let item = self.items.last().expect("an item was pushed");
        self.registers[if is_written { item.write_range() } else { item.read_range() }.start] = tuple;
    }

    pub fn push_jump(&mut self, opcode: Opcode, target: Label) {
        self.push_noted(Inst::new(opcode, &[]), Note::Jump(target));
    }

    pub fn push_drain(&mut self, pending: Pending) {
        self.push_noted(Inst::new(Opcode::S_NOP, &[]), Note::Drain(pending));
    }

    /// Puts each instruction before the item with that index, in that item's block. The indices ascend.
    pub fn insert(&mut self, added: &[(usize, Inst)]) {
        for start in &mut self.starts {
            *start += added.partition_point(|&(index, _)| index < *start as usize) as u32;
        }
        let (old, mut added) = (std::mem::take(&mut self.items), added.iter().peekable());
        for (index, item) in old.into_iter().enumerate() {
            self.position = item.position;
            while let Some(&(_, inst)) = added.next_if(|next| next.0 == index) {
                self.push(inst);
            }
            self.items.push(item);
        }
    }

    /// Puts one instruction that does the work of two items in the place of the first.
    pub fn merge(&mut self, kept: usize, erased: usize, inst: Inst) {
        let (a, b) = (self.items[kept], self.items[erased]);
        let first = self.registers.len() as u32;
        for range in [a.write_range(), b.write_range(), a.read_range(), b.read_range()] {
            self.registers.extend_from_within(range);
        }
        self.items[kept] = Item { inst, first, writes: a.writes + b.writes, reads: a.reads + b.reads, ..a };
        self.items[erased].note = Note::Erased;
    }

    #[inline]
    pub fn writes(&self, item: &Item) -> &[Registers] {
        &self.registers[item.write_range()]
    }

    #[inline]
    pub fn reads(&self, item: &Item) -> &[Registers] {
        &self.registers[item.read_range()]
    }
}

impl Item {
    #[inline]
    fn write_range(&self) -> Range<usize> {
        self.first as usize..self.first as usize + usize::from(self.writes)
    }

    #[inline]
    fn read_range(&self) -> Range<usize> {
        let first = self.write_range().end;
        first..first + usize::from(self.reads)
    }
}

#[inline]
pub fn overlap(registers: Registers, list: &[Registers]) -> bool {
    list.iter().any(|other| other.overlaps(registers))
}
