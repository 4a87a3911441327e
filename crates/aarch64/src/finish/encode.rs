//! Gives each block its offset, relaxes the branches that do not reach, and writes the words.
//!
//! A conditional branch that does not reach becomes its opposite over a jump. Growing branches one by one could take
//! a round for each, since each may push another out of reach. So all start far, and those that reach even then shrink.
//! Shrinking only brings targets nearer, so it is safe to stop after any round; a second catches most of the rest.

use cranelift_entity::SecondaryMap;
use planish_aarch64_isa::Opcode::*;
use planish_aarch64_isa::{Displacement, Fixup, Inst};
use planish_ir::{Error, Position, Result};
use planish_machine::Block;

use super::code::{Branch, CfiState, Code, CodeBlock, Exit, LandingPad, Line, Note, Role, Target};
use super::compiled::{CallSite, Compiled, Reloc};
use super::frame::Frame;
use crate::FileType;
use crate::function_info::FunctionInfo;
use crate::subtarget::Subtarget;

/// As far as a jump reaches.
const MAX_FUNCTION_BYTES: u64 = 1 << 27;
/// As far as any conditional branch reaches.
const NEAR_BYTES: u64 = 1 << 15;

/// The branches at the end of a block.
#[derive(Clone, Copy)]
struct Ending {
    branch: Option<Branch>,
    /// The branch does not reach, so its opposite skips a jump.
    is_far: bool,
    jump: Option<Block>,
}

impl Ending {
    fn new(exit: Exit, next: Option<Block>) -> Self {
        let (branch, onward) = match exit {
            Exit::Goto(to) => (None, Some(to)),
            Exit::Branch(branch) => {
                let is_rarer = Some(branch.to[1]) != next && branch.weights[0] < branch.weights[1];
                let branch = if Some(branch.to[0]) == next || is_rarer { branch.inverted() } else { branch };
                (Some(branch), Some(branch.to[1]))
            }
            Exit::Return | Exit::Stop | Exit::Dispatch => (None, None),
        };
        Ending { branch, is_far: false, jump: onward.filter(|&to| Some(to) != next) }
    }

    fn len(&self) -> usize {
        usize::from(self.branch.is_some()) + usize::from(self.is_far) + usize::from(self.jump.is_some())
    }
}

/// How much an alignment is taken to add. A branch that reaches with the most also reaches with less.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Padding {
    Most,
    Exact,
}

#[derive(Default)]
pub struct Encoder {
    offsets: SecondaryMap<Block, u32>,
    /// In the order of the layout.
    endings: Vec<Ending>,
    has_bti: bool,
}

struct Output<'a> {
    compiled: Compiled,
    offsets: &'a SecondaryMap<Block, u32>,
    is_listed: bool,
    keeps_positions: bool,
    state: CfiState,
}

impl Encoder {
    pub fn run(
        &mut self,
        code: &mut Code,
        frame: &Frame,
        info: &FunctionInfo,
        subtarget: &Subtarget,
    ) -> Result<Compiled> {
        let order = &code.order;
        self.has_bti = frame.protection.has_bti;
        self.endings.clear();
        let ending = |(index, &block): (usize, _)| Ending::new(code.blocks[block].exit, order.get(index + 1).copied());
        self.endings.extend(order.iter().enumerate().map(ending));
        let mut size = self.place(code, Padding::Most);
        if size >= NEAR_BYTES {
            size = self.relax(code);
        }
        if code.align > 4 {
            size = self.place(code, Padding::Exact);
        }
        if size >= MAX_FUNCTION_BYTES {
            return Err(Error::unsupported(subtarget.position(), "a function of 128 MiB or more"));
        }

        let offset = |block: &Block| self.offsets[*block];
        let compiled = Compiled {
            align: code.align,
            bytes: Vec::with_capacity(size as usize),
            jump_tables: code.jump_tables.iter().map(|table| table.iter().map(offset).collect()).collect(),
            constants: std::mem::take(&mut code.constants),
            units: code.units.drain(..).map(|unit| (unit, 0)).collect(),
            shared_names: std::mem::take(&mut code.shared_names),
            block_offsets: code.address_taken.iter().map(offset).collect(),
            saves: frame.saved_registers().collect(),
            signing_key: frame.signing_key,
            clauses: info.clauses.clone(),
            personality: info.personality,
            type_table: info.type_table.clone(),
            ..Compiled::default()
        };
        let (is_listed, keeps_positions) =
            (subtarget.options.format == FileType::Assembly, subtarget.module.has_debug_info);
        let mut out = Output { compiled, offsets: &self.offsets, is_listed, keeps_positions, state: CfiState::ENTRY };
        let (in_body, has_pads) = (frame.in_body(), code.blocks.values().any(|data| data.unwind.is_some()));
        for (&block, ending) in order.iter().zip(&self.endings) {
            let data = &code.blocks[block];
            out.reach(if data.is_framed { in_body } else { CfiState::ENTRY });
            if self.is_marked(data) {
                out.push(Inst::bare(BTI_J), Position::NONE);
            }
            let last_call = has_pads.then(|| code.last_call(data.lines.clone())).flatten();
            for (line, index) in code.lines[data.lines.clone()].iter().zip(data.lines.start..) {
                out.line(line, code.note_of(line));
                if has_pads && line.role == Role::Call {
                    let unwind = data.unwind.filter(|_| Some(index) == last_call);
                    let pad = unwind.map(|pad| LandingPad { at: self.offsets[pad.at], clauses: pad.clauses });
                    out.compiled.call_sites.push(CallSite { end: out.offset(), pad });
                }
            }
            out.end(ending, data.position);
        }
        // A function needs an address of its own.
        if size == 0 {
            out.push(Inst::bare(UDF), Position::NONE);
        }
        Ok(out.compiled)
    }

    fn is_marked(&self, data: &CodeBlock) -> bool {
        self.has_bti && data.is_addressed
    }

    /// Where the ending of a block starts, if the block starts here.
    #[inline]
    fn body_end(&self, code: &Code, block: Block, start: u64, padding: Padding) -> u64 {
        let data = &code.blocks[block];
        let start = start + 4 * u64::from(self.is_marked(data));
        if code.align == 4 {
            return start + 4 * data.lines.len() as u64;
        }
        code.lines[data.lines.clone()].iter().fold(start, |end, line| match code.note_of(line) {
            Some(Note::Align(align)) if padding == Padding::Exact => end.next_multiple_of(align),
            Some(Note::Align(align)) => end + align - 4,
            _ => end + 4,
        })
    }

    /// Returns the function's size.
    fn place(&mut self, code: &Code, padding: Padding) -> u64 {
        let mut size = 0;
        for (&block, ending) in code.order.iter().zip(&self.endings) {
            self.offsets[block] = size as u32;
            size = self.body_end(code, block, size, padding) + 4 * ending.len() as u64;
        }
        size
    }

    fn relax(&mut self, code: &Code) -> u64 {
        self.endings.iter_mut().for_each(|ending| ending.is_far = ending.branch.is_some());
        for _ in 0..2 {
            self.place(code, Padding::Most);
            for (index, &block) in code.order.iter().enumerate() {
                let Some(branch) = self.endings[index].branch else { continue };
                let here = self.body_end(code, block, self.offsets[block].into(), Padding::Most) as i64;
                let distance = i64::from(self.offsets[branch.to[0]]) - here;
                self.endings[index].is_far = branch.fixup().displacement(distance).is_none();
            }
        }
        self.place(code, Padding::Most)
    }
}

impl Output<'_> {
    #[inline]
    fn offset(&self) -> u32 {
        self.compiled.bytes.len() as u32
    }

    #[inline]
    fn push(&mut self, inst: Inst, position: Position) {
        if self.keeps_positions && self.compiled.positions.last().is_none_or(|&(_, last)| last != position) {
            self.compiled.positions.push((self.offset(), position));
        }
        if self.is_listed {
            self.compiled.insts.push(inst);
        }
        self.compiled.bytes.extend_from_slice(&inst.encode().to_le_bytes());
    }

    #[inline]
    fn reach(&mut self, state: CfiState) {
        if std::mem::replace(&mut self.state, state) != state {
            self.compiled.cfi.push((self.offset(), state));
        }
    }

    #[inline]
    fn line(&mut self, line: &Line, note: Option<Note>) {
        let offset = self.offset();
        if let Some(Note::Align(align)) = note {
            return (0..u64::from(offset).wrapping_neg() % align / 4).for_each(|_| self.push(line.inst, line.position));
        }
        self.push(line.inst, line.position);
        match note {
            None | Some(Note::Align(_)) => {}
            Some(Note::Frame(state)) => self.reach(state),
            Some(Note::Assembled { unit, offset: within }) => {
                let (assembled, start) = &mut self.compiled.units[unit as usize];
                *start = offset - within;
                if let Some(link) = assembled.sections[0].relocation_at(within)
                    && let Some(fixup) = assembled.sections[0].inst_at(within).and_then(|written| written.fixup)
                {
                    let target = Target::Assembled { unit, link: link as u32 };
                    self.compiled.relocs.push(Reloc { offset, fixup, target });
                }
            }
            Some(Note::Reloc(fixup, Target::Block(block))) => {
                self.compiled.relocs.push(Reloc { offset, fixup, target: Target::Offset(self.offsets[block]) });
            }
            Some(Note::Reloc(fixup, target)) => self.compiled.relocs.push(Reloc { offset, fixup, target }),
        }
    }

    fn end(&mut self, ending: &Ending, position: Position) {
        let jump = Inst::bare(B);
        match ending.branch {
            Some(branch) if ending.is_far => {
                self.push(branch.inverted().inst.with(Displacement::instructions(2)), position);
                self.branch(jump, Fixup::Jump26, branch.to[0], position);
            }
            Some(branch) => self.branch(branch.inst, branch.fixup(), branch.to[0], position),
            None => {}
        }
        if let Some(to) = ending.jump {
            self.branch(jump, Fixup::Jump26, to, position);
        }
    }

    fn branch(&mut self, inst: Inst, fixup: Fixup, to: Block, position: Position) {
        let (offset, to) = (self.offset(), self.offsets[to]);
        if self.is_listed {
            self.compiled.relocs.push(Reloc { offset, fixup, target: Target::Offset(to) });
        }
        self.push(inst.with(fixup.displacement(i64::from(to) - i64::from(offset)).expect("it was relaxed")), position);
    }
}
