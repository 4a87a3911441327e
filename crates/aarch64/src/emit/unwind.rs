//! `.eh_frame` for compiled code: how to find the caller's registers from any instruction.

use std::fmt::{self, Display};

use gimli::constants::DW_CFA_AARCH64_negate_ra_state;
use planish_ir::Result;
use planish_object::{Contents, Object, Relocation, RelocationKind, SectionKind, SectionRef, SymbolRef};

use crate::call_frames::{self, FIRST_VECTOR, FUNCTION_AT, TABLE_AT};
use crate::finish::{CfiState, Compiled, SavedRegister, SigningKey};
use crate::mir::{GPR, LINK};

type Program = call_frames::Program<4, -8>;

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

    fn encode(self, program: &mut Program) {
        match self {
            CfiInst::DefCfa { register, distance } => program.define_cfa(Some(register.into()), distance),
            CfiInst::DefCfaOffset(distance) => program.define_cfa(None, distance),
            CfiInst::Offset { register, depth } => program.save(register.into(), -i64::from(depth)),
            CfiInst::Restore(register) => program.restore(register.into()),
            CfiInst::NegateRaState => program.push(DW_CFA_AARCH64_negate_ra_state, &[]),
        }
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
    program: Program,
    bytes: Vec<u8>,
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
        let (size, mut last) = (function.bytes.len() as u32, CfiState::ENTRY);
        self.program.clear();
        for &(offset, state) in function.cfi.iter().filter(|&&(offset, _)| offset < size) {
            self.program.advance_to(offset);
            CfiInst::between(last, state, &function.saves).for_each(|inst| inst.encode(&mut self.program));
            last = state;
        }
        self.program.write_fde(&mut self.bytes, (object.end_of(section) - cie) as u32, size, handler.is_some());
        let start = pointer(FUNCTION_AT, object.local_alias(symbol));
        match handler {
            Some(handler) => self.append(object, section, &[start, pointer(TABLE_AT, handler.table)])?,
            None => self.append(object, section, &[start])?,
        };
        Ok(())
    }

    fn add_cie(&mut self, object: &mut Object, section: SectionRef, cie: Cie) -> Result<u64> {
        let (personality, uses_b) = cie;
        self.program.clear();
        self.program.define_cfa(Some(CfiState::ENTRY.base.into()), 0);
        let at = self.program.write_cie(&mut self.bytes, LINK, if uses_b { "B" } else { "" }, personality.is_some());
        let personality = personality.map(|symbol| pointer(at, symbol));
        self.append(object, section, personality.as_slice()).inspect(|&offset| self.cies.push((cie, offset)))
    }

    fn append(&self, object: &mut Object, section: SectionRef, relocations: &[Relocation]) -> Result<u64> {
        object.append_to(section, Contents { align: 4, bytes: &self.bytes, relocations, ..Contents::default() })
    }
}

fn pointer(at: usize, symbol: SymbolRef) -> Relocation {
    Relocation { offset: at as u64, kind: RelocationKind::Relative32, symbol, addend: 0 }
}
