//! Shrink-wrapping: moves the prologue down past the tests at a function's start that lead to early exits.
//!
//! The classic method puts the prologue before the first use of a callee-saved register. That is nearly always the
//! entry, since allocation moves the arguments that live across calls there at once. So until the prologue those
//! registers are renamed: to where their values already are, or to registers that the function does not use.
//!
//! ```text
//!     prologue                  cbz x0, exit'
//!     mov x19, x0       =>      prologue
//!     cbz x19, exit             mov x19, x0
//! ```
//!
//! The early exit is duplicated, so each block either has a frame or has none, as the unwinder needs. A test is passed
//! only if the moves that this adds cost less than the prologues and epilogues that it saves.
//!
//! Needs: the blocks as lowering left them, one for each block of the machine function.
//! Cost: a bounded number of blocks for each test that is passed.

use arrayvec::ArrayVec;
use cranelift_entity::EntityRef;
use planish_aarch64_isa::{Inst, Opcode, Size};
use planish_machine::{Block, UnitSet};

use super::code::{Code, CodeBlock, Exit, Line, Role};
use super::frame::Frame;
use super::registers::{Names, Registers, bit, renamed};
use crate::mir::{BASE_POINTER, FRAME_POINTER, Function, GPR, SCRATCH, STACK_POINTER, ZERO, members};

/// The most blocks of one early exit.
const MAX_BLOCKS: usize = 16;
/// The most of its instructions that the code with a frame needs too.
const MAX_SHARED_LINES: usize = 5;

/// Where the values of callee-saved registers are kept while they may not be touched.
#[derive(Clone, Copy)]
struct Renaming {
    names: Names,
    /// These are sets of general registers: those that are renamed,
    renamed: u32,
    /// those among them whose home is not also another value's,
    owners: u32,
    /// and those that can still become homes.
    spare: u32,
}

impl Renaming {
    /// Gives a home of its own to each saved register that is about to be written, or whose home is.
    fn separate(&mut self, written: u32, saved: u32, code: &mut Code) -> Option<()> {
        for register in members((self.renamed | written & saved) & !self.owners) {
            let (bit, old) = (1 << register, self.names[usize::from(register)]);
            if written & (bit | 1 << old) != 0 {
                let home = members(self.spare).next()?;
                if self.renamed & bit != 0 {
                    code.compute(Opcode::MOV, Size::X, &[home, old]);
                }
                (self.names[usize::from(register)], self.spare) = (home, self.spare & !(1 << home));
                (self.renamed, self.owners) = (self.renamed | bit, self.owners | bit);
            }
        }
        Some(())
    }

    fn rename(&self, exit: Exit) -> Exit {
        let Exit::Branch(mut branch) = exit else { return exit };
        branch.inst = renamed(branch.inst, &self.names);
        Exit::Branch(branch)
    }
}

/// The blocks that follow one side of a test, in order.
struct EarlyExit {
    blocks: ArrayVec<Block, MAX_BLOCKS>,
    registers: Registers,
}

struct ShrinkWrapper<'a> {
    func: &'a Function,
    code: &'a mut Code,
    /// The general registers that can be renamed.
    saved: u32,
    /// The registers that mean nothing, or must not change, without the frame.
    framed: u64,
    frame_cost: f32,
}

/// `spare` has the caller-saved general registers that the function may use and does not.
pub fn run(func: &Function, frame: &Frame, spare: UnitSet, code: &mut Code) {
    if frame.cost() == 0 {
        return;
    }
    let saves = frame.saved_registers().fold(0, |set, saved| set | bit(saved.bank, saved.number));
    let pointers =
        u64::from(frame.has_frame_pointer) << FRAME_POINTER | u64::from(frame.has_base_pointer) << BASE_POINTER;
    let framed = saves & !u64::from(u32::MAX) | pointers | bit(GPR, STACK_POINTER);
    let frame_cost = (2 * frame.cost() + usize::from(frame.has_frame_pointer)) as f32;
    let mut wrapper = ShrinkWrapper { func, code, saved: (saves & !framed) as u32, framed, frame_cost };

    let (mut block, spare) = (Block::ENTRY, spare.iter().map(|unit| 1 << unit).sum());
    let mut renaming = Renaming { names: std::array::from_fn(|number| number as u8), renamed: 0, owners: 0, spare };
    while let Some(next) = wrapper.sink_past(block, renaming) {
        (block, renaming) = next;
    }
    if block != Block::ENTRY {
        let (start, own) = (code.lines.len(), code.blocks[block].lines.clone());
        for register in members(renaming.renamed) {
            code.compute(Opcode::MOV, Size::X, &[register, renaming.names[usize::from(register)]]);
        }
        let (lines, data) = (start..code.repeat(own).end, &mut code.blocks[block]);
        (data.lines, data.is_framed, data.has_prologue) = (lines, false, true);
    }
}

impl ShrinkWrapper<'_> {
    /// The registers of a block, if it can do without the frame.
    fn registers_of(&self, data: &CodeBlock) -> Option<Registers> {
        let mut all = match data.exit {
            Exit::Branch(branch) => Registers::of(branch.inst),
            Exit::Goto(_) | Exit::Return => Registers::default(),
            Exit::Stop | Exit::Dispatch => return None,
        };
        for line in &self.code.lines[data.lines.clone()] {
            if matches!(line.role, Role::Fixed | Role::Call) {
                return None;
            }
            all |= Registers::of(line.inst);
        }
        (all.named & self.framed == 0 && data.unwind.is_none()).then_some(all)
    }

    fn early_exit(&self, first: Block) -> Option<EarlyExit> {
        let (mut region, mut next) =
            (EarlyExit { blocks: [first].into_iter().collect(), registers: Registers::default() }, 0);
        while let Some(data) = region.blocks.get(next).map(|&block| &self.code.blocks[block]) {
            next += 1;
            region.registers |= self.registers_of(data)?;
            for target in data.exit.targets() {
                if !region.blocks.contains(target) {
                    region.blocks.try_push(*target).ok()?;
                }
            }
        }
        region.blocks.sort_unstable();
        let mut shared = ArrayVec::<Block, MAX_BLOCKS>::new();
        for &block in region.blocks.iter().filter(|&&block| block != first) {
            if self.func.blocks[block].preds.iter().any(|pred| !region.blocks.contains(pred) || shared.contains(pred)) {
                shared.push(block);
            }
        }
        (shared.iter().map(|&block| self.code.blocks[block].lines.len()).sum::<usize>() <= MAX_SHARED_LINES)
            .then_some(region)
    }

    /// Frees a block that ends in a test, and one successor, of the frame. Returns the other successor.
    fn sink_past(&mut self, block: Block, mut renaming: Renaming) -> Option<(Block, Renaming)> {
        let data = self.code.blocks[block].clone();
        let Exit::Branch(mut branch) = data.exit else { return None };
        self.registers_of(&data)?;
        let (side, region) = (0..2).find_map(|side| Some((side, self.early_exit(branch.to[side])?)))?;

        let (start, was_renamed) = (self.code.lines.len(), renaming.renamed);
        for index in data.lines.clone() {
            self.rename_line(self.code.lines[index], &mut renaming)?;
        }
        // Each register that is newly renamed is owed a move after the prologue.
        let (lines, owed) = (start..self.code.lines.len(), (renaming.renamed & !was_renamed).count_ones() as usize);
        let added = (lines.len() + owed).saturating_sub(data.lines.len()) as f32;
        if added * data.frequency * 2.0 > self.frame_cost * branch.weights[side] {
            return None;
        }
        branch.to[side] = self.duplicate(&region, branch.to[side], branch.weights[side], renaming)?;
        let exit = renaming.rename(Exit::Branch(branch));
        self.code.blocks[block] = CodeBlock { lines, exit, is_framed: false, has_prologue: false, ..data };
        Some((branch.to[1 - side], renaming))
    }

    fn rename_line(&mut self, line: Line, renaming: &mut Renaming) -> Option<()> {
        let [to, _, from] = line.inst.rd_rn_rm();
        let is_move = line.inst == Inst::new(Opcode::MOV, Size::X, &[to, from]);
        if is_move && self.saved >> to & 1 != 0 && self.saved >> from & 1 == 0 && ![SCRATCH, ZERO].contains(&from) {
            (renaming.names[usize::from(to)], renaming.renamed, renaming.owners) =
                (from, renaming.renamed | 1 << to, renaming.owners & !(1 << to));
            return Some(());
        }
        let [new_to, _, new_from] = renamed(line.inst, &renaming.names).rd_rn_rm();
        // A move back from a saved register may turn out to move nothing.
        if !(is_move && new_to == new_from && self.saved >> to & 1 == 0) {
            self.code.position = line.position;
            renaming.separate(Registers::of(line.inst).written as u32, self.saved, self.code)?;
            self.code.lines.push(Line { inst: renamed(line.inst, &renaming.names), ..line });
        }
        Some(())
    }

    /// Returns the block that leads into the copy.
    fn duplicate(&mut self, region: &EarlyExit, first: Block, frequency: f32, mut renaming: Renaming) -> Option<Block> {
        let code = &mut *self.code;
        let start = code.lines.len();
        renaming.renamed &= region.registers.named as u32;
        renaming.separate(region.registers.written as u32, self.saved, code)?;

        let entry = code.blocks.next_key();
        let copy_of =
            |block| Block::new(entry.index() + 1 + region.blocks.binary_search(&block).expect("the region is closed"));
        let (lines, exit) = (start..code.lines.len(), Exit::Goto(copy_of(first)));
        code.add_block(CodeBlock { lines, exit, is_framed: false, ..code.blocks[first].clone() });
        for &block in &region.blocks {
            let mut data = code.blocks[block].clone();
            (data.lines, data.exit, data.is_framed) = (code.repeat(data.lines), renaming.rename(data.exit), false);
            code.lines[data.lines.clone()].iter_mut().for_each(|line| line.inst = renamed(line.inst, &renaming.names));
            data.exit.targets_mut().iter_mut().for_each(|target| *target = copy_of(*target));
            if self.func.blocks[block].loop_depth == 0 {
                data.frequency = data.frequency.min(frequency);
            }
            code.add_block(data);
        }
        Some(entry)
    }
}
