//! The records of `.eh_frame`, for compiled code and for assembly alike (DWARF 5, section 6.4; Linux Standard Base,
//! "Exception Frames"). Pointers are left zero, for the caller to relocate.

use gimli::constants::*;
use planish_object::{write_sleb, write_uleb};

/// The encoding of a pointer as a signed distance of four bytes.
pub const RELATIVE: u8 = DW_EH_PE_pcrel.0 | DW_EH_PE_sdata4.0;
/// The same, to the word that holds the pointer.
pub const INDIRECT: u8 = DW_EH_PE_indirect.0 | RELATIVE;

/// DWARF's number for v0.
pub const FIRST_VECTOR: u8 = 64;

/// Where an FDE points to its function, and to that function's table of landing pads.
pub const FUNCTION_AT: usize = 8;
pub const TABLE_AT: usize = 17;

/// Call frame instructions. Offsets in the code are multiples of `CODE`, and those in the frame of `DATA`.
#[derive(Default)]
pub struct Program<const CODE: u32, const DATA: i64> {
    pub bytes: Vec<u8>,
    /// The offset in the code that the next instruction describes.
    reached: u32,
}

impl<const CODE: u32, const DATA: i64> Program<CODE, DATA> {
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.reached = 0;
    }

    pub fn push(&mut self, opcode: DwCfa, operands: &[u64]) {
        self.bytes.push(opcode.0);
        operands.iter().for_each(|&operand| write_uleb(&mut self.bytes, operand));
    }

    pub fn advance_to(&mut self, offset: u32) {
        match (offset - std::mem::replace(&mut self.reached, offset)) / CODE {
            0 => {}
            step @ ..0x40 => self.bytes.push(DW_CFA_advance_loc.0 | step as u8),
            step @ ..0x100 => self.bytes.extend([DW_CFA_advance_loc1.0, step as u8]),
            step => self.bytes.extend([DW_CFA_advance_loc4.0].into_iter().chain(step.to_le_bytes())),
        }
    }

    /// The caller's stack pointer is `distance` above a register: by default, the same one as before.
    pub fn define_cfa(&mut self, register: Option<u64>, distance: u64) {
        match register {
            Some(register) => self.push(DW_CFA_def_cfa, &[register, distance]),
            None => self.push(DW_CFA_def_cfa_offset, &[distance]),
        }
    }

    /// The register is at `offset` from the caller's stack pointer.
    pub fn save(&mut self, register: u64, offset: i64) {
        match (register, offset / DATA) {
            (..64, slot @ 0..) => self.push(DwCfa(DW_CFA_offset.0 | register as u8), &[slot as u64]),
            (_, slot @ 0..) => self.push(DW_CFA_offset_extended, &[register, slot as u64]),
            (_, slot) => {
                self.push(DW_CFA_offset_extended_sf, &[register]);
                write_sleb(&mut self.bytes, slot);
            }
        }
    }

    pub fn restore(&mut self, register: u64) {
        match register {
            ..64 => self.push(DwCfa(DW_CFA_restore.0 | register as u8), &[]),
            _ => self.push(DW_CFA_restore_extended, &[register]),
        }
    }

    /// Makes `out` the common entry that starts with these instructions, and returns where it points to a personality.
    /// `flags` are the letters of its augmentation that have no data.
    pub fn write_cie(&self, out: &mut Vec<u8>, return_column: u8, flags: &str, has_personality: bool) -> usize {
        const VERSION: u8 = 1;
        let (letters, data): (_, &[u8]) = match has_personality {
            true => ("zPLR", &[INDIRECT, 0, 0, 0, 0, RELATIVE, RELATIVE]),
            false => ("zR", &[RELATIVE]),
        };
        let head = [0, CODE as u8, DATA as u8 & 0x7f, return_column, data.len() as u8];
        let before_data = [&[0; 4], &[VERSION][..], letters.as_bytes(), flags.as_bytes(), &head].concat();
        record(out, &[&before_data, data, &self.bytes]);
        // The record's length comes first, and the pointer follows its encoding.
        size_of::<u32>() + before_data.len() + size_of_val(&INDIRECT)
    }

    /// Makes `out` the entry for a function of `size` bytes. It goes `after_cie` bytes past the start of its CIE.
    pub fn write_fde(&self, out: &mut Vec<u8>, after_cie: u32, size: u32, has_table: bool) {
        let table: &[u8] = if has_table { &[4, 0, 0, 0, 0] } else { &[0] };
        record(out, &[[after_cie + 4, 0, size].map(u32::to_le_bytes).as_flattened(), table, &self.bytes]);
    }
}

/// The length, the parts, and padding to a word.
fn record(out: &mut Vec<u8>, parts: &[&[u8]]) {
    let length = parts.iter().map(|part| part.len()).sum::<usize>().next_multiple_of(4);
    out.clear();
    out.extend((length as u32).to_le_bytes());
    parts.iter().for_each(|part| out.extend_from_slice(part));
    out.resize(4 + length, DW_CFA_nop.0);
}
