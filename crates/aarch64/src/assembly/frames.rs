//! The `.cfi_` directives of a procedure that assembly defines, as an entry of `.eh_frame` (DWARF 5, section 6.4).

use planish_object::{RelocationKind, SectionKind, write_sleb, write_uleb};

use super::assembler::{Assembler, narrow};
use super::{Base, Chunk, Fault, Holder, Link};
use crate::emit::RELATIVE;
use crate::mir::{FRAME_POINTER, LINK};

// DWARF's call frame instructions, and AArch64's own.
const ADVANCE_LOC4: u8 = 0x04;
const RESTORE_EXTENDED: u8 = 0x06;
const UNDEFINED: u8 = 0x07;
const SAME_VALUE: u8 = 0x08;
const REGISTER: u8 = 0x09;
const REMEMBER_STATE: u8 = 0x0a;
const RESTORE_STATE: u8 = 0x0b;
const DEF_CFA: u8 = 0x0c;
const DEF_CFA_REGISTER: u8 = 0x0d;
const DEF_CFA_OFFSET: u8 = 0x0e;
const OFFSET_EXTENDED_SF: u8 = 0x11;
const NEGATE_RA_STATE: u8 = 0x2d;

const STACK_POINTER: u8 = 31;
const FIRST_VECTOR: u64 = 64;
/// As in LLVM's assembler, on which an `.cfi_escape` may count.
const DATA_FACTOR: i64 = -4;

/// What lies between `.cfi_startproc` and `.cfi_endproc`.
#[derive(Default)]
pub(super) struct Procedure {
    chunk: usize,
    start: usize,
    /// The offset that `program` has reached.
    reached: usize,
    program: Vec<u8>,
    /// From the frame's base register up to the caller's stack pointer, and the values that were remembered.
    distance: i64,
    remembered: Vec<i64>,
    return_column: u8,
    augmentation: String,
}

impl Procedure {
    fn step(&mut self, opcode: u8, operands: &[u64]) {
        self.program.push(opcode);
        operands.iter().for_each(|&operand| write_uleb(&mut self.program, operand));
    }

    fn set_distance(&mut self, register: Option<u64>, distance: i64) -> Result<(), Fault> {
        let bytes = u64::try_from(distance).map_err(|_| "a frame's offset below zero is not supported")?;
        self.distance = distance;
        match register {
            Some(register) => self.step(DEF_CFA, &[register, bytes]),
            None => self.step(DEF_CFA_OFFSET, &[bytes]),
        }
        Ok(())
    }

    fn save(&mut self, register: u64, offset: i64) -> Result<(), Fault> {
        if offset % DATA_FACTOR != 0 {
            return Err("a register must be saved at a multiple of four bytes".into());
        }
        self.step(OFFSET_EXTENDED_SF, &[register]);
        write_sleb(&mut self.program, offset / DATA_FACTOR);
        Ok(())
    }
}

impl Assembler<'_> {
    pub(super) fn frame_directive(&mut self, name: &str, operands: &[&str]) -> Result<(), Fault> {
        let (chunk, here) = (self.chunk, self.here().bytes.len());
        match (name, self.procedure.take()) {
            ("sections", procedure) => self.procedure = procedure,
            ("startproc", Some(_)) => return Err("the last procedure has no `.cfi_endproc`".into()),
            ("startproc", None) => {
                let new = Procedure { chunk, start: here, reached: here, return_column: LINK, ..Procedure::default() };
                let procedure = self.procedure.insert(new);
                if operands != ["simple"] {
                    procedure.set_distance(Some(STACK_POINTER.into()), 0)?;
                }
            }
            // It speaks of the function that the statement is in.
            (_, None) if self.prelude.is_some() => self.unit.has_frame_directives = true,
            (_, None) => return Err("no `.cfi_startproc` comes before".into()),
            (_, Some(procedure)) if procedure.chunk != chunk => return Err("a procedure lies in one section".into()),
            ("endproc", Some(procedure)) => self.add_entry(procedure, here),
            (_, Some(mut procedure)) => {
                let advance = (here - std::mem::replace(&mut procedure.reached, here)) as u32;
                if advance > 0 {
                    procedure.program.extend([ADVANCE_LOC4].into_iter().chain(advance.to_le_bytes()));
                }
                self.describe(&mut procedure, name, operands)?;
                self.procedure = Some(procedure);
            }
        }
        Ok(())
    }

    fn describe(&mut self, it: &mut Procedure, name: &str, operands: &[&str]) -> Result<(), Fault> {
        match (name, operands) {
            ("def_cfa", &[base, distance]) => it.set_distance(Some(self.register(base)?), self.constant(distance)?)?,
            ("def_cfa_offset", &[distance]) => it.set_distance(None, self.constant(distance)?)?,
            ("adjust_cfa_offset", &[more]) => it.set_distance(None, it.distance.wrapping_add(self.constant(more)?))?,
            ("def_cfa_register", &[base]) => it.step(DEF_CFA_REGISTER, &[self.register(base)?]),
            ("offset", &[saved, offset]) => it.save(self.register(saved)?, self.constant(offset)?)?,
            ("rel_offset", &[saved, offset]) => {
                it.save(self.register(saved)?, self.constant(offset)?.wrapping_sub(it.distance))?;
            }
            ("register", &[saved, place]) => it.step(REGISTER, &[self.register(saved)?, self.register(place)?]),
            ("restore", &[register]) => it.step(RESTORE_EXTENDED, &[self.register(register)?]),
            ("undefined", &[register]) => it.step(UNDEFINED, &[self.register(register)?]),
            ("same_value", &[register]) => it.step(SAME_VALUE, &[self.register(register)?]),
            ("remember_state", []) => {
                it.remembered.push(it.distance);
                it.step(REMEMBER_STATE, &[]);
            }
            ("restore_state", []) => {
                it.distance = it.remembered.pop().ok_or("no state was remembered")?;
                it.step(RESTORE_STATE, &[]);
            }
            ("negate_ra_state" | "window_save", []) => it.step(NEGATE_RA_STATE, &[]),
            ("escape", _) => {
                for byte in operands {
                    it.program.push(narrow(self.constant(byte)?, 1)?[0]);
                }
            }
            ("return_column", &[register]) => it.return_column = narrow(self.register(register)? as i64, 1)?[0],
            ("signal_frame", []) => it.augmentation.push('S'),
            ("b_key_frame", []) => it.augmentation.push('B'),
            _ => return Err("this directive, or this form of it, is not supported".into()),
        }
        Ok(())
    }

    /// DWARF's number for it.
    fn register(&mut self, text: &str) -> Result<u64, Fault> {
        let name = text.to_ascii_lowercase();
        let numbered = name.split_at_checked(1).and_then(|(bank, number)| Some((bank, number.parse::<u64>().ok()?)));
        Ok(match (&*name, numbered) {
            ("sp" | "wsp", _) => STACK_POINTER.into(),
            ("fp", _) => FRAME_POINTER.into(),
            ("lr", _) => LINK.into(),
            (_, Some(("x" | "w", number @ ..31))) => number,
            (_, Some(("b" | "h" | "s" | "d" | "q" | "v", number @ ..32))) => FIRST_VECTOR + number,
            _ => self.constant(text)?.try_into().map_err(|_| "expected a register")?,
        })
    }

    /// Each procedure has a common entry of its own, which the linker merges with its like.
    fn add_entry(&mut self, procedure: Procedure, end: usize) {
        const VERSION: u8 = 1;
        const CODE_FACTOR: u8 = 1;
        let chunks = &mut self.unit.chunks;
        let table = *self.unwind_chunk.get_or_insert_with(|| {
            chunks.push(Chunk { align: 4, ..Chunk::new(".eh_frame", SectionKind::ReadOnly) });
            chunks.len() - 1
        });
        let Chunk { bytes, links, .. } = &mut chunks[table];
        let add_record = |bytes: &mut Vec<u8>, parts: &[&[u8]]| {
            let (body, start) = (parts.concat(), bytes.len());
            let length = body.len().next_multiple_of(4);
            bytes.extend((length as u32).to_le_bytes().into_iter().chain(body));
            bytes.resize(start + 4 + length, 0);
        };
        let common = bytes.len();
        let rest = [0, CODE_FACTOR, DATA_FACTOR as u8 & 0x7f, procedure.return_column, 1, RELATIVE];
        add_record(bytes, &[&[0; 4], &[VERSION], b"zR", procedure.augmentation.as_bytes(), &rest]);
        let (holder, base) = (Holder::Data(RelocationKind::Relative32), Base::Chunk(procedure.chunk));
        links.push(Link { offset: bytes.len() as u32 + 8, holder, base, addend: procedure.start as i64 });
        let words = [bytes.len() + 4 - common, 0, end - procedure.start].map(|word| (word as u32).to_le_bytes());
        add_record(bytes, &[words.as_flattened(), &[0], &procedure.program]);
    }
}
