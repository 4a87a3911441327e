//! Branch folding: threads jumps through empty blocks, drops unreachable blocks, merges the tails that several blocks
//! have in common, and duplicates short tails that leave the function.

use cranelift_entity::{EntityRef, EntitySet};
use planish_machine::Block;

use super::code::{Code, CodeBlock, Exit, Note, Role, Target};
use super::frame::Frame;
use crate::mir::Name;

/// The most instructions of a computed `goto` that are copied in place of a jump to it.
/// Each copy also gives the processor a branch of its own to predict.
const DISPATCH_COPY: usize = 16;
/// The same for a block that leaves the function.
const RETURN_COPY: usize = 2;
/// How many blocks with one ending are compared with each other.
const GROUP: usize = 24;
/// A block that runs this often, for each run of the function, takes no further jump to save space.
const HOT: f32 = 0.75;

/// How a block goes on. Those that leave differ in whether they have a frame.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Onward {
    Return { is_framed: bool },
    Stop { is_framed: bool },
    Goto(Block),
}

/// A block that may share its last instructions. Those with equal keys go on alike and end alike.
#[derive(Clone, Copy)]
struct Tail {
    key: (Onward, u32),
    block: Block,
    start: usize,
    end: usize,
}

#[derive(Default)]
pub struct Jumps {
    /// Where a jump to each block can go instead.
    destinations: Vec<Block>,
    is_reached: EntitySet<Block>,
    worklist: Vec<Block>,
    tails: Vec<Tail>,
}

impl Jumps {
    /// Leaves the blocks that are still needed in ascending order.
    pub fn run(&mut self, code: &mut Code, frame: &Frame, optimize: bool) {
        self.thread_jumps(code);
        self.find_reached(code);
        if optimize {
            if self.merge_tails(code, frame) {
                self.thread_jumps(code);
            }
            duplicate_tails(code, frame);
            self.find_reached(code);
        }
    }

    fn thread_jumps(&mut self, code: &mut Code) {
        let destinations = &mut self.destinations;
        destinations.clear();
        destinations.extend(code.blocks.keys());
        for (block, data) in code.blocks.iter().rev() {
            if let (true, false, Exit::Goto(next)) = (data.lines.is_empty(), data.has_prologue, data.exit) {
                destinations[block.index()] = destinations[next.index()];
            }
        }
        // A backward edge leads to a block that had not been looked at.
        let skip = |block: &mut Block| *block = destinations[destinations[block.index()].index()];
        let Code { blocks, notes, jump_tables, address_taken, .. } = code;
        blocks.values_mut().for_each(|data| data.is_addressed = false);
        for block in blocks.keys() {
            let data = &mut blocks[block];
            data.exit.targets_mut().iter_mut().for_each(skip);
            if let [first, second] = *data.exit.targets()
                && first == second
            {
                data.exit = Exit::Goto(first);
            }
            if let Some(pad) = &mut data.unwind {
                skip(&mut pad.at);
                let pad = pad.at;
                blocks[pad].is_addressed = true;
            }
        }
        let in_code = notes.values_mut().filter_map(|note| match note {
            Note::Reloc(_, Target::Block(block)) => Some(block),
            _ => None,
        });
        for block in jump_tables.iter_mut().flatten().chain(address_taken).chain(in_code) {
            skip(block);
            blocks[*block].is_addressed = true;
        }
    }

    fn find_reached(&mut self, code: &mut Code) {
        self.is_reached.clear();
        self.worklist.push(Block::ENTRY);
        self.worklist.extend(code.blocks.iter().filter(|(_, data)| data.is_addressed).map(|(block, _)| block));
        while let Some(block) = self.worklist.pop() {
            if self.is_reached.insert(block) {
                self.worklist.extend(code.blocks[block].exit.targets());
            }
        }
        code.order.clear();
        code.order.extend(self.is_reached.iter());
    }

    /// Makes a block jump into a more frequent one that ends as it does. Returns whether any did.
    fn merge_tails(&mut self, code: &mut Code, frame: &Frame) -> bool {
        let tail = |&block: &Block| {
            let data = &code.blocks[block];
            let onward = match data.exit {
                _ if data.unwind.is_some() || data.lines.is_empty() => return None,
                Exit::Goto(next) => Onward::Goto(next),
                Exit::Return => Onward::Return { is_framed: data.ends_framed() },
                Exit::Stop => Onward::Stop { is_framed: data.ends_framed() },
                Exit::Branch(_) | Exit::Dispatch => return None,
            };
            let (start, end) = (data.lines.start, data.lines.end);
            Some(Tail { key: (onward, code.lines[end - 1].inst.encode()), block, start, end })
        };
        self.tails.clear();
        self.tails.extend(code.order.iter().filter_map(tail));
        let symbol = |tail: &Tail| match code.note_of(&code.lines[tail.end - 1]) {
            Some(Note::Reloc(_, Target::Symbol(Name::Module(symbol), _))) => symbol.index(),
            _ => 0,
        };
        let rank = |tail: &Tail| (symbol(tail), !code.blocks[tail.block].frequency.to_bits(), tail.block);
        self.tails.sort_unstable_by(|a, b| a.key.cmp(&b.key).then_with(|| rank(a).cmp(&rank(b))));

        let mut has_merged = false;
        for group in self.tails.chunk_by(|a, b| a.key == b.key).flat_map(|group| group.chunks(GROUP)) {
            for (index, &donor) in group.iter().enumerate().skip(1) {
                let lengths = group[..index].iter().rev().map(|&keeper| (common_length(code, keeper, donor), keeper));
                let (length, keeper) = lengths.max_by_key(|&(length, _)| length).expect("one comes before it");
                let data = &code.blocks[donor.block];
                let is_whole = length == data.lines.len() && !data.has_prologue;
                let saving = match data.exit {
                    Exit::Return if data.ends_framed() => length + frame.cost(),
                    Exit::Goto(_) => length + 1,
                    _ => length,
                };
                if length > 0 && (is_whole || saving > 2 && data.frequency < HOT) {
                    let (frequency, shared) = (data.frequency, split(code, keeper.block, keeper.end - length));
                    code.blocks[shared].frequency += frequency;
                    let data = &mut code.blocks[donor.block];
                    (data.lines.end, data.exit, has_merged) = (donor.end - length, Exit::Goto(shared), true);
                }
            }
        }
        has_merged
    }
}

fn common_length(code: &Code, a: Tail, b: Tail) -> usize {
    let [a, b] = [a, b].map(|tail| code.lines[tail.start..tail.end].iter().rev());
    let note = |line| code.note_of(line);
    a.zip(b)
        .take_while(|(a, b)| a.inst == b.inst && note(a) == note(b) && a.role != Role::Fixed && b.role != Role::Fixed)
        .count()
}

/// The block that starts at a line of this one, or of the parts that it has been split into.
fn split(code: &mut Code, mut block: Block, line: usize) -> Block {
    while !code.blocks[block].lines.contains(&line) {
        block = code.blocks[block].exit.targets()[0];
    }
    let (rest, data) = (code.blocks.next_key(), &mut code.blocks[block]);
    if line == data.lines.start && !data.has_prologue && block != Block::ENTRY {
        return block;
    }
    let tail = CodeBlock {
        lines: line..data.lines.end,
        is_framed: data.ends_framed(),
        has_prologue: false,
        is_addressed: false,
        ..data.clone()
    };
    (data.lines.end, data.exit) = (line, Exit::Goto(rest));
    code.add_block(tail)
}

/// Replaces a jump to a short block that names no successor with a copy of that block.
fn duplicate_tails(code: &mut Code, frame: &Frame) {
    for block in code.blocks.keys().rev() {
        let CodeBlock { exit: Exit::Goto(next), unwind: None, ref lines, .. } = code.blocks[block] else { continue };
        let next = &code.blocks[next];
        let room = match next.exit {
            _ if next.has_prologue => continue,
            Exit::Dispatch => DISPATCH_COPY,
            Exit::Return => RETURN_COPY.saturating_sub(if next.is_framed { frame.cost() } else { 0 }),
            _ => continue,
        };
        let (own, copied, exit) = (lines.clone(), next.lines.clone(), next.exit);
        if copied.len() <= room && code.lines[copied.clone()].iter().all(|line| line.role != Role::Fixed) {
            let lines = code.repeat(own).start..code.repeat(copied).end;
            (code.blocks[block].lines, code.blocks[block].exit) = (lines, exit);
        }
    }
}
