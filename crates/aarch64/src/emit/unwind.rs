//! `.eh_frame`: how to find the caller's registers from any instruction (Linux Standard Base, "Exception Frames").

use std::fmt::{self, Display};

use planish_ir::Result;
use planish_object::{Contents, Object, Relocation, RelocationKind, SectionKind, SectionRef, SymbolRef, write_uleb};

use crate::assembly::RELATIVE;
use crate::finish::{CfiState, Compiled, SavedRegister, SigningKey};
use crate::mir::{GPR, LINK};

/// The encoding of a pointer as the distance to the word that holds it.
pub const INDIRECT: u8 = 0x80 | RELATIVE;

/// What the entries' offsets and depths are multiples of.
const CODE_ALIGNMENT: u32 = 4;
const DATA_ALIGNMENT: u32 = 8;

/// DWARF's number for v0.
const FIRST_VECTOR: u8 = 64;

/// For a function with landing pads.
#[derive(Clone, Copy)]
pub struct Handler {
    /// The word that holds the address of the language's routine.
    pub personality: SymbolRef,
    pub table: SymbolRef,
}

/// A call frame instruction.
#[derive(Clone, Copy)]
pub enum CfiInst {
    DefCfa { register: u8, distance: u64 },
    DefCfaOffset(u64),
    Offset { register: u8, depth: u32 },
    Restore(u8),
    NegateRaState,
}

impl CfiInst {
    /// The instructions that lead from one state to the next.
    pub fn between(from: CfiState, to: CfiState, saves: &[SavedRegister]) -> impl Iterator<Item = CfiInst> {
        let signing = (from.is_signed != to.is_signed).then_some(CfiInst::NegateRaState);
        let base = (from.base != to.base).then_some(CfiInst::DefCfa { register: to.base, distance: to.distance });
        let distance = (from.distance != to.distance).then_some(CfiInst::DefCfaOffset(to.distance));
        let save = move |&SavedRegister { bank, number, depth }| {
            let register = if bank == GPR { number } else { FIRST_VECTOR + number };
            if to.has_saved { CfiInst::Offset { register, depth } } else { CfiInst::Restore(register) }
        };
        let changed = if from.has_saved == to.has_saved { &[] } else { saves };
        signing.into_iter().chain(base.or(distance)).chain(changed.iter().map(save))
    }

    fn encode(self, out: &mut Vec<u8>) {
        let factored = |depth: u32| Some(u64::from(depth / DATA_ALIGNMENT));
        let (head, operand): (&[u8], _) = match self {
            CfiInst::DefCfa { register, distance } => (&[0x0c, register], Some(distance)),
            CfiInst::DefCfaOffset(distance) => (&[0x0e], Some(distance)),
            CfiInst::Offset { register: register @ ..64, depth } => (&[0x80 | register], factored(depth)),
            CfiInst::Offset { register, depth } => (&[0x05, register], factored(depth)),
            CfiInst::Restore(register @ ..64) => (&[0xc0 | register], None),
            CfiInst::Restore(register) => (&[0x06, register], None),
            CfiInst::NegateRaState => (&[0x2d], None),
        };
        out.extend_from_slice(head);
        operand.into_iter().for_each(|operand| write_uleb(out, operand));
    }
}

impl Display for CfiInst {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            CfiInst::DefCfa { register, distance } => write!(f, ".cfi_def_cfa {register}, {distance}"),
            CfiInst::DefCfaOffset(distance) => write!(f, ".cfi_def_cfa_offset {distance}"),
            CfiInst::Offset { register, depth } => write!(f, ".cfi_offset {register}, -{depth}"),
            CfiInst::Restore(register) => write!(f, ".cfi_restore {register}"),
            CfiInst::NegateRaState => f.write_str(".cfi_negate_ra_state"),
        }
    }
}

/// What a common information entry says: a personality, and whether they sign with the key B.
type Cie = (Option<SymbolRef>, bool);

#[derive(Default)]
pub struct EhFrame {
    section: Option<SectionRef>,
    /// With the offset of each one's entry.
    cies: Vec<(Cie, u64)>,
    /// The entry that is being written.
    bytes: Vec<u8>,
    relocations: Vec<Relocation>,
}

impl EhFrame {
    pub fn add(
        &mut self,
        object: &mut Object,
        function: &Compiled,
        symbol: SymbolRef,
        handler: Option<Handler>,
    ) -> Result<()> {
        let section = match self.section {
            Some(section) => section,
            None => *self.section.insert(object.named_section(b".eh_frame", SectionKind::ReadOnly)?),
        };
        let cie = (handler.map(|handler| handler.personality), function.signing_key == Some(SigningKey::B));
        let cie = match self.cies.iter().find(|(known, _)| *known == cie) {
            Some(&(_, offset)) => offset,
            None => self.add_cie(object, section, cie)?,
        };
        self.start((object.end_of(section) + 4 - cie) as u32);
        self.pointer(object.local_alias(symbol));
        self.bytes.extend((function.bytes.len() as u32).to_le_bytes());
        self.bytes.push(if handler.is_some() { 4 } else { 0 });
        handler.into_iter().for_each(|handler| self.pointer(handler.table));

        let mut last = (0, CfiState::ENTRY);
        for &(offset, state) in function.cfi.iter().filter(|&&(offset, _)| (offset as usize) < function.bytes.len()) {
            match (offset - last.0) / CODE_ALIGNMENT {
                0 => {}
                step @ ..0x40 => self.bytes.push(0x40 | step as u8),
                step @ ..0x100 => self.bytes.extend([0x02, step as u8]),
                step => self.bytes.extend([0x04].into_iter().chain(step.to_le_bytes())),
            }
            CfiInst::between(last.1, state, &function.saves).for_each(|inst| inst.encode(&mut self.bytes));
            last = (offset, state);
        }
        self.append(object, section).map(drop)
    }

    fn add_cie(&mut self, object: &mut Object, section: SectionRef, cie: Cie) -> Result<u64> {
        const VERSION: u8 = 1;
        let (personality, uses_b) = cie;
        self.start(0);
        self.bytes.push(VERSION);
        self.bytes.extend(if personality.is_some() { "zPLR" } else { "zR" }.bytes());
        self.bytes.extend(if uses_b { "B\0" } else { "\0" }.bytes());
        self.bytes.extend([CODE_ALIGNMENT as u8, 0x80 - DATA_ALIGNMENT as u8, LINK]);
        match personality {
            Some(personality) => {
                self.bytes.extend([7, INDIRECT]);
                self.pointer(personality);
                self.bytes.extend([RELATIVE; 2]);
            }
            None => self.bytes.extend([1, RELATIVE]),
        }
        CfiInst::DefCfa { register: CfiState::ENTRY.base, distance: 0 }.encode(&mut self.bytes);
        self.append(object, section).inspect(|&offset| self.cies.push((cie, offset)))
    }

    /// Leaves room for the length. An FDE goes on with the distance back to its CIE.
    fn start(&mut self, distance: u32) {
        self.bytes.clear();
        self.relocations.clear();
        self.bytes.extend([0, distance].map(u32::to_le_bytes).as_flattened());
    }

    fn pointer(&mut self, symbol: SymbolRef) {
        let (offset, kind) = (self.bytes.len() as u64, RelocationKind::Relative32);
        self.relocations.push(Relocation { offset, kind, symbol, addend: 0 });
        self.bytes.extend([0; 4]);
    }

    fn append(&mut self, object: &mut Object, section: SectionRef) -> Result<u64> {
        let size = self.bytes.len().next_multiple_of(4);
        self.bytes.resize(size, 0);
        self.bytes[..4].copy_from_slice(&(size as u32 - 4).to_le_bytes());
        let (bytes, relocations) = (&*self.bytes, &*self.relocations);
        object.append_to(section, Contents { align: 4, bytes, relocations, ..Contents::default() })
    }
}
