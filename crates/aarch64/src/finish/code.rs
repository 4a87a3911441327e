//! A function as real instructions, in runs that have no order yet.

use std::ops::Range;

use cranelift_entity::PrimaryMap;
use planish_aarch64_isa::{self as isa, Fixup, Modifiers, Opcode};
use planish_ir::Position;
use planish_machine::Block;

use super::Unwinding;
use crate::assembly::{SharedNames, Unit};
use crate::mir::Name;

/// What an instruction refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Symbol(Name, i64),
    /// Encoding turns it into an `Offset`.
    Block(Block),
    /// In the function itself.
    Offset(u32),
    JumpTable(u32),
    /// What one of the links of a unit of inline assembly refers to.
    Assembled {
        unit: u32,
        link: u32,
    },
    /// One of the constants of the function.
    Constant {
        index: u32,
        bytes: u8,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Note {
    Link(Fixup, Target),
    /// The state of the frame after this instruction.
    Frame(Unwinding),
    /// The instruction is repeated, perhaps not once, up to a multiple of so many bytes.
    Align(u64),
    /// The word is so far into one of `Code::units`.
    Assembled {
        unit: u32,
        offset: u32,
    },
}

/// What may be done with an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It touches only the registers that it names, and the flags.
    Plain,
    /// A load or store that may pass another if they do not overlap.
    Access,
    /// The same, for a slot, which no other access overlaps.
    Spill,
    /// Nothing passes it or the next two, and it is never copied or shared.
    Fixed,
    Call,
    /// A return, a tail call or an indirect branch.
    Last,
}

#[derive(Clone, Copy)]
pub struct Line {
    pub inst: isa::Inst,
    pub position: Position,
    /// An index into `Code::notes`, or `Line::NO_NOTE`.
    pub note: u32,
    pub role: Role,
}

impl Line {
    pub const NO_NOTE: u32 = u32::MAX;
}

#[derive(Clone, Copy)]
pub struct Branch {
    /// With a displacement of zero.
    pub inst: isa::Inst,
    /// Where it is taken to, and where it goes on to.
    pub to: [Block; 2],
    /// How often it does each.
    pub weights: [f32; 2],
}

impl Branch {
    /// The same decision, taken the other way.
    pub fn inverted(self) -> Branch {
        use Opcode::*;
        let inst = match self.inst.opcode {
            CBZ => isa::Inst { opcode: CBNZ, ..self.inst },
            CBNZ => isa::Inst { opcode: CBZ, ..self.inst },
            TBZ => isa::Inst { opcode: TBNZ, ..self.inst },
            TBNZ => isa::Inst { opcode: TBZ, ..self.inst },
            _ => isa::Inst { operands: self.inst.operands ^ 1, ..self.inst },
        };
        Branch { inst, to: [self.to[1], self.to[0]], weights: [self.weights[1], self.weights[0]] }
    }

    pub fn fixup(self) -> Fixup {
        if matches!(self.inst.opcode, Opcode::TBZ | Opcode::TBNZ) { Fixup::Branch14 } else { Fixup::Branch19 }
    }
}

#[derive(Clone, Copy)]
pub enum Exit {
    Goto(Block),
    Branch(Branch),
    /// Its last instruction leaves the function. The epilogue is put before that last of all.
    Return,
    /// Its last instruction goes through a table, or it never gets that far.
    Stop,
    /// Its last instruction is a computed `goto`.
    Dispatch,
}

impl Exit {
    /// The blocks that it names.
    #[inline]
    pub fn targets(&self) -> &[Block] {
        match self {
            Exit::Goto(next) => std::slice::from_ref(next),
            Exit::Branch(branch) => &branch.to,
            _ => &[],
        }
    }

    #[inline]
    pub fn targets_mut(&mut self) -> &mut [Block] {
        match self {
            Exit::Goto(next) => std::slice::from_mut(next),
            Exit::Branch(branch) => &mut branch.to,
            _ => &mut [],
        }
    }
}

/// A block's instructions, without the branches that depend on the layout.
#[derive(Clone)]
pub struct Run {
    pub lines: Range<usize>,
    pub exit: Exit,
    /// The source of the exit.
    pub position: Position,
    pub frequency: f32,
    /// Where its last call unwinds to, and an index into `Facts::clauses`.
    pub unwind: Option<(Block, u32)>,
    /// The frame is set up when it starts.
    pub is_framed: bool,
    /// It starts with the prologue.
    pub opens_frame: bool,
    /// It is reached through an address: by a table, a computed `goto` or the unwinder.
    pub is_addressed: bool,
}

impl Run {
    pub fn ends_framed(&self) -> bool {
        self.is_framed || self.opens_frame
    }
}

#[derive(Default)]
pub struct Code {
    pub lines: Vec<Line>,
    pub notes: Vec<Note>,
    pub runs: PrimaryMap<Block, Run>,
    pub jump_tables: Vec<Vec<Block>>,
    pub address_taken: Vec<Option<Block>>,
    pub constants: Vec<u128>,
    pub units: Vec<Unit>,
    /// Of each statement of inline assembly that has any.
    pub shared_names: Vec<(Position, SharedNames)>,
    /// The statements that have `.cfi_` directives.
    pub frame_directives: Vec<Position>,
    /// The most that a line asks for.
    pub align: u64,
    /// The source of what is pushed.
    pub position: Position,
}

impl Code {
    /// Adds an instruction that stays where it is.
    #[inline]
    pub fn push(&mut self, inst: isa::Inst) {
        self.push_as(Role::Fixed, inst);
    }

    #[inline]
    pub fn push_as(&mut self, role: Role, inst: isa::Inst) {
        self.lines.push(Line { inst, position: self.position, note: Line::NO_NOTE, role });
    }

    /// Adds an instruction that only computes.
    #[inline]
    pub fn compute(&mut self, opcode: Opcode, modifiers: impl Into<Modifiers>, registers: &[u8]) {
        self.push_as(Role::Plain, isa::Inst::new(opcode, modifiers, registers));
    }

    /// Says what the last instruction refers to.
    #[inline]
    pub fn link(&mut self, fixup: Fixup, target: Target) {
        self.note(Note::Link(fixup, target));
    }

    #[inline]
    pub fn note(&mut self, note: Note) {
        self.lines.last_mut().expect("a note follows its instruction").note = self.notes.len() as u32;
        self.notes.push(note);
    }

    /// Appends a copy of some lines, and gives its range.
    pub fn repeat(&mut self, lines: Range<usize>) -> Range<usize> {
        let start = self.lines.len();
        self.lines.extend_from_within(lines);
        start..self.lines.len()
    }

    /// The index of the last call among these lines.
    pub fn last_call(&self, mut lines: Range<usize>) -> Option<usize> {
        lines.rfind(|&line| self.lines[line].role == Role::Call)
    }
}
