//! A finished function. Offsets count bytes from its start.

use planish_aarch64_isa::{Fixup, Inst};
use planish_asm::SharedNames;
use planish_ir::{Position, SymbolId};

use super::code::{CfiState, LandingPad, Target};
use super::frame::SavedRegister;
use super::protection::SigningKey;
use crate::assembly::Unit;
use crate::function_info::Clauses;

/// An instruction that holds an address.
#[derive(Clone, Copy)]
pub struct Reloc {
    pub offset: u32,
    pub fixup: Fixup,
    pub target: Target,
}

pub struct CallSite {
    /// Where it returns to.
    pub end: u32,
    pub pad: Option<LandingPad<u32>>,
}

#[derive(Default)]
pub struct Compiled {
    pub align: u64,
    pub bytes: Vec<u8>,
    pub relocs: Vec<Reloc>,
    pub jump_tables: Vec<Vec<u32>>,
    pub constants: Vec<u128>,
    /// Inline assembly that needs more of the object than its words, and where each statement starts.
    pub units: Vec<(Unit, u32)>,
    pub shared_names: Vec<(Position, SharedNames)>,
    /// For each of the IR's `address_taken`.
    pub block_offsets: Vec<u32>,
    /// The state from each offset on.
    pub cfi: Vec<(u32, CfiState)>,
    pub saves: Vec<SavedRegister>,
    pub signing_key: Option<SigningKey>,
    /// Every call, if the function has a landing pad.
    pub call_sites: Vec<CallSite>,
    pub clauses: Vec<Clauses>,
    pub personality: Option<SymbolId>,
    pub type_table: Vec<Option<SymbolId>>,
    /// The source of the code from each offset on, if the module has debug information.
    pub positions: Vec<(u32, Position)>,
    /// Only for a listing, which also has a `Reloc` for each branch.
    pub insts: Vec<Inst>,
}
