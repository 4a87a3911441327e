//! A function as real instructions, without the branches that depend on its layout.

use std::ops::Range;

use crate::assembly::Unit;
use crate::mir::{Name, STACK_POINTER};
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, entity_impl};
use planish_aarch64_isa::{self as isa, Fixup, Modifiers, Opcode};
use planish_asm::SharedNames;
use planish_ir::Position;
use planish_machine::Block;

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

/// What an unwinder must know at some point of a function: a row of DWARF's call frame information.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct CfiState {
    /// The caller's stack pointer is this register plus this distance.
    pub base: u8,
    pub distance: u64,
    /// The callee-saved registers are in the frame.
    pub has_saved: bool,
    pub is_signed: bool,
}

impl CfiState {
    pub const ENTRY: Self = CfiState { base: STACK_POINTER, distance: 0, has_saved: false, is_signed: false };
}

/// A register and an offset from it.
#[derive(Clone, Copy)]
pub struct Address {
    pub base: u8,
    pub offset: i64,
}

/// Where a call unwinds to: a block, and after encoding an offset.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct LandingPad<At> {
    pub at: At,
    /// An index into `FunctionInfo::clauses`.
    pub clauses: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct NoteId(u32);
entity_impl!(NoteId);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Note {
    Reloc(Fixup, Target),
    /// The state of the frame after this instruction.
    Frame(CfiState),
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
    pub note: PackedOption<NoteId>,
    pub role: Role,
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
pub struct CodeBlock {
    pub lines: Range<usize>,
    pub exit: Exit,
    /// The source of the exit.
    pub position: Position,
    pub frequency: f32,
    /// Of its last call.
    pub unwind: Option<LandingPad<Block>>,
    /// The frame is set up when it starts.
    pub is_framed: bool,
    /// It starts with the prologue.
    pub has_prologue: bool,
    /// It is reached through an address: by a table, a computed `goto` or the unwinder.
    pub is_addressed: bool,
}

impl CodeBlock {
    pub fn ends_framed(&self) -> bool {
        self.is_framed || self.has_prologue
    }
}

#[derive(Default)]
pub struct Code {
    pub lines: Vec<Line>,
    pub notes: PrimaryMap<NoteId, Note>,
    pub blocks: PrimaryMap<Block, CodeBlock>,
    /// Those that are still needed, as they will be laid out.
    pub order: Vec<Block>,
    pub jump_tables: Vec<Vec<Block>>,
    pub address_taken: Vec<Block>,
    pub constants: Vec<u128>,
    pub units: Vec<Unit>,
    /// Of each statement of inline assembly that has any.
    pub shared_names: Vec<(Position, SharedNames)>,
    /// From inline assembly.
    pub warnings: Vec<(Position, String)>,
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
        self.lines.push(Line { inst, position: self.position, note: None.into(), role });
    }

    /// Adds an instruction that only computes.
    #[inline]
    pub fn compute(&mut self, opcode: Opcode, modifiers: impl Into<Modifiers>, registers: &[u8]) {
        self.push_as(Role::Plain, isa::Inst::new(opcode, modifiers, registers));
    }

    /// Says what the last instruction refers to.
    #[inline]
    pub fn reloc(&mut self, fixup: Fixup, target: Target) {
        self.note(Note::Reloc(fixup, target));
    }

    #[inline]
    pub fn note(&mut self, note: Note) {
        self.lines.last_mut().expect("a note follows its instruction").note = self.notes.push(note).into();
    }

    #[inline]
    pub fn note_of(&self, line: &Line) -> Option<Note> {
        line.note.map(|note| self.notes[note])
    }

    pub fn add_block(&mut self, data: CodeBlock) -> Block {
        *self.order.push_mut(self.blocks.push(data))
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
