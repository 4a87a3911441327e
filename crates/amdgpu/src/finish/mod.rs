//! Everything after register allocation: from machine IR to the bytes of one function.
//!
//! Needs: a unit for every register operand, and blocks in layout order.
//! Cost: a few walks over a flat list; waits and hazards walk a loop again until its state settles.

mod assembly;
mod branches;
mod code;
mod copies;
mod encode;
mod flow;
mod frame;
mod hazards;
mod hints;
mod lower;
mod mode;
mod pair;
mod preload;
mod prologue;
mod waits;

use planish_driver::Passes;
use planish_ir::{Module, Position, Result};
use planish_machine::Sequencer;

use self::code::{Buffers, Code};
pub use self::encode::Fixup;
use self::encode::Stream;
use self::frame::Frame;
pub use self::frame::{MAX_LANE_VGPRS, Resources};
use self::hazards::Cure;
use self::waits::Wait;
use crate::facts::Facts;
use crate::mir;

/// How many SGPRs the allocator must leave free, for swaps, far offsets and long branches.
pub const RESERVED_SGPRS: u32 = 2;

#[derive(Clone, Copy)]
pub struct Options {
    pub verify: bool,
    pub listing: bool,
    pub positions: bool,
}

/// A function's final code.
pub struct Compiled {
    pub facts: Facts,
    /// Its own, without those of its callees.
    pub resources: Resources,
    pub bytes: Vec<u8>,
    pub fixups: Vec<Fixup>,
    /// Empty unless it was asked for.
    pub listing: String,
    /// The offsets at which the position changes. Empty unless they were asked for.
    pub positions: Vec<(u32, Position)>,
}

#[derive(Default)]
pub struct Finisher {
    buffers: Buffers,
    sequencer: Sequencer,
    waits: Vec<Wait>,
    cures: Vec<Cure>,
    hints: Vec<hints::Hint>,
}

impl Finisher {
    pub fn run(
        &mut self,
        func: &mir::Function,
        mut facts: Facts,
        module: &Module,
        options: Options,
        passes: &mut Passes,
    ) -> Result<Compiled> {
        let Finisher { buffers, sequencer, waits, cures, hints } = self;
        let mut code = Code::new(facts.gpu, std::mem::take(buffers));
        let is_called = facts.kernel.is_none();
        let frame = passes.run("frame", || Frame::plan(func, &facts, module))?;
        passes.run("lower", || lower::lower(func, &facts, module, &frame, sequencer, &mut code))?;
        code.warnings.drain(..).for_each(|(position, message)| passes.warn(position, message));
        let stream = Stream { code: &code, waits: &[], cures: &[], hints: &[], far_register: frame.temporary };
        if passes.has_taken_listing() {
            // The passes from here on index tables by the registers that an instruction names.
            passes.run("verify", || stream.verify(frame.vgprs))?;
        }
        passes.print("lower", || stream.listing(module, &facts));

        if let Some(mode) = facts.mode {
            passes.run("mode", || mode::run(&mut code, mode, !is_called && !facts.has_calls(), frame.temporary));
            let stream = Stream { code: &code, waits: &[], cures: &[], hints: &[], far_register: frame.temporary };
            passes.print("mode", || stream.listing(module, &facts));
        }
        passes.run("branches", || branches::simplify(&mut code));
        if passes.permits("pair") {
            passes.run("pair", || pair::pair(&mut code));
        }
        let stream = Stream { code: &code, waits: &[], cures: &[], hints: &[], far_register: frame.temporary };
        passes.print("pair", || stream.listing(module, &facts));

        passes.run("waits", || waits::find(&code, is_called, waits));
        let stream = Stream { waits, ..stream };
        passes.print("waits", || stream.listing(module, &facts));
        // Late: an instruction that moved afterwards would change the distances that it counts.
        passes.run("hazards", || hazards::find(&code, is_called, waits, cures));
        let stream = Stream { cures, ..stream };
        passes.print("hazards", || stream.listing(module, &facts));
        passes.run("hints", || hints::find(&stream, hints));
        let stream = Stream { hints, ..stream };
        passes.print("hints", || stream.listing(module, &facts));

        if options.verify {
            passes.run("verify", || stream.verify(frame.vgprs))?;
        }
        let encoded = passes.run("encode", || stream.encode(&facts));
        let listing =
            if options.listing { passes.run("listing", || stream.listing(module, &facts)) } else { String::new() };
        let positions = if options.positions { stream.positions(&facts) } else { Vec::new() };
        if let Some(kernel) = &mut facts.kernel {
            kernel.inputs = frame.inputs;
        }
        let resources = frame.resources(&code, encoded.has_far_jumps);
        *buffers = code.into_buffers();
        Ok(Compiled { facts, resources, bytes: encoded.bytes, fixups: encoded.fixups, listing, positions })
    }
}
