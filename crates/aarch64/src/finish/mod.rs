//! All that follows allocation: frames, copies, pairs, layout and encoding.
//!
//! Needs: both banks allocated, and the function's [`Facts`].
//! Ensures: bytes that refer to nothing outside themselves but through their [`Link`]s.
//! Cost: linear, but for sorting the edges and the ends of blocks.

mod access;
mod assembly;
mod code;
mod constants;
mod copies;
mod encode;
mod erratum;
mod frame;
mod jumps;
mod layout;
mod lower;
mod pair;
mod print;
mod prologue;
mod protection;
mod registers;
mod wrap;

use planish_aarch64_isa::{self as isa, Fixup};
use planish_driver::Passes;
use planish_ir::{FunctionFlags, Position, Result, SymbolId};
use planish_machine::Sequencer;

use self::code::Code;
pub use self::code::Target;
use self::encode::Encoder;
use self::frame::Frame;
pub use self::frame::Unwinding;
use self::jumps::Jumps;
use self::layout::Layout;
use self::lower::Lowering;
pub use self::protection::Key;
use self::protection::Protection;
use crate::Options;
use crate::assembly::{DROPPED_FRAME_DIRECTIVES, Prelude, SharedNames, Unit};
use crate::facts::{Clauses, Facts};
use crate::mir::Function;
use crate::subject::Subject;

/// An instruction that holds an address.
#[derive(Clone, Copy)]
pub struct Link {
    pub offset: u32,
    pub fixup: Fixup,
    pub target: Target,
}

pub struct CallSite {
    /// Where it returns to.
    pub end: u32,
    /// The offset of its landing pad, and an index into `Compiled::clauses`.
    pub pad: Option<(u32, u32)>,
}

/// A finished function. Offsets count bytes from its start.
pub struct Compiled {
    pub symbol: SymbolId,
    pub align: u64,
    pub bytes: Vec<u8>,
    pub links: Vec<Link>,
    pub jump_tables: Vec<Vec<u32>>,
    pub constants: Vec<u128>,
    /// Inline assembly that needs more of the object than its words, and where each statement starts.
    pub units: Vec<(Unit, u32)>,
    pub shared_names: Vec<(Position, SharedNames)>,
    /// For each of the IR's `address_taken`.
    pub block_offsets: Vec<u32>,
    /// The state from each offset on.
    pub unwinding: Vec<(u32, Unwinding)>,
    /// Each saved register, by DWARF's number, and how far below the caller's stack pointer it is.
    pub saves: Vec<(u8, u32)>,
    pub signing_key: Option<Key>,
    /// Every call, if the function has a landing pad.
    pub call_sites: Vec<CallSite>,
    pub clauses: Vec<Clauses>,
    pub type_table: Vec<Option<SymbolId>>,
    /// The source of the code from each offset on, if the module has debug information.
    pub positions: Vec<(u32, Position)>,
    /// Only for a listing, which also has a link for each branch.
    pub insts: Vec<isa::Inst>,
}

/// The tables of these passes, kept from one function to the next.
#[derive(Default)]
pub struct Finisher {
    frame: Frame,
    code: Code,
    sequencer: Sequencer,
    jumps: Jumps,
    layout: Layout,
    encoder: Encoder,
}

impl Finisher {
    pub fn run(
        &mut self,
        func: &Function,
        facts: &Facts,
        subject: &Subject,
        prelude: &Prelude,
        options: &Options,
        passes: &mut Passes,
    ) -> Result<Compiled> {
        let Finisher { frame, code, sequencer, jumps, layout, encoder } = self;
        let (&Subject { module, symbol, attributes, .. }, position) = (subject, subject.position());
        passes.run("frame", || frame.lay_out(facts, attributes, Protection::new(module, attributes), position))?;
        planish_driver::check_frame(module, symbol, frame.save_bytes + frame.local_bytes, passes);
        passes.run("lower", || Lowering { func, facts, frame, prelude, code, sequencer }.run())?;
        code.frame_directives.iter().for_each(|&at| passes.warn(at, DROPPED_FRAME_DIRECTIVES));
        passes.print("lower", || code.print(&[]));
        let optimize = options.optimize && !attributes.flags.contains(FunctionFlags::OPTIMIZE_NONE);
        if optimize && attributes.stack_align.is_none() && passes.permits("shrink-wrap") {
            passes.run("shrink-wrap", || wrap::run(func, frame, facts.spare_general, code));
            passes.print("shrink-wrap", || code.print(&[]));
        }
        if optimize && passes.permits("pair") {
            passes.run("pair", || pair::run(code));
            passes.print("pair", || code.print(&[]));
        }
        let may_share = optimize && passes.permits("jumps");
        let mut order = passes.run("jumps", || jumps.simplify(code, frame, may_share));
        passes.print("jumps", || code.print(order));
        passes.run("frame", || frame.insert(code, order));
        passes.print("frame", || code.print(order));
        if optimize && passes.permits("layout") {
            order = passes.run("layout", || layout.run(code, order));
            passes.print("layout", || code.print(order));
        }
        if facts.avoids_erratum_835769 {
            passes.run("erratum", || erratum::part_accesses_from_sums(code, order));
            passes.print("erratum", || code.print(order));
        }
        let mut compiled = Compiled {
            symbol,
            align: code.align,
            bytes: Vec::new(),
            links: Vec::new(),
            jump_tables: Vec::new(),
            constants: std::mem::take(&mut code.constants),
            units: code.units.drain(..).map(|unit| (unit, 0)).collect(),
            shared_names: std::mem::take(&mut code.shared_names),
            block_offsets: Vec::new(),
            unwinding: Vec::new(),
            saves: frame.saved_registers().collect(),
            signing_key: frame.signing_key,
            call_sites: Vec::new(),
            clauses: facts.clauses.clone(),
            type_table: facts.type_table.clone(),
            positions: Vec::new(),
            insts: Vec::new(),
        };
        passes.run("encode", || encoder.run(code, order, frame, module, options, &mut compiled))?;
        Ok(compiled)
    }
}
