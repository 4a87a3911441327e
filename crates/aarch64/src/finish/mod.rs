//! All that follows allocation: frames, copies, pairs, layout and encoding.
//!
//! Needs: both banks allocated.
//! Ensures: bytes that refer to nothing outside themselves but through their relocations.
//! Cost: linear, but for sorting the edges and the ends of blocks.

mod access;
mod assembly;
mod code;
mod compiled;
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
mod shrink_wrap;

use planish_driver::{Passes, check_frame};
use planish_ir::Result;
use planish_machine::Sequencer;

use self::code::Code;
pub use self::code::{CfiState, Target};
pub use self::compiled::{Compiled, Reloc};
pub use self::frame::SavedRegister;
use self::lower::Lowering;
pub use self::protection::SigningKey;
use crate::allocatable::Allocatable;
use crate::assembly::Prelude;
use crate::features::Features;
use crate::function_info::FunctionInfo;
use crate::mir::Function;
use crate::subtarget::Subtarget;

/// The tables of these passes, kept from one function to the next.
#[derive(Default)]
pub struct Finisher {
    frame: frame::Frame,
    code: Code,
    sequencer: Sequencer,
    jumps: jumps::Jumps,
    layout: layout::Layout,
    encoder: encode::Encoder,
}

impl Finisher {
    pub fn run(
        &mut self,
        func: &Function,
        info: &FunctionInfo,
        subtarget: &Subtarget,
        prelude: &Prelude,
        passes: &mut Passes,
    ) -> Result<Compiled> {
        let Finisher { frame, code, sequencer, jumps, layout, encoder } = self;
        let &Subtarget { module, symbol, attributes, features, optimize, .. } = subtarget;
        passes.run("frame", || frame.lay_out(func, info, subtarget))?;
        check_frame(module, symbol, frame.save_bytes + frame.local_bytes, passes);
        passes.run("lower", || Lowering { func, info, frame, prelude, code, sequencer }.run())?;
        code.warnings.drain(..).for_each(|(at, warning)| passes.warn(at, warning));
        passes.print("lower", || code.to_string());
        if optimize && attributes.stack_align.is_none() && passes.permits("shrink-wrap") {
            let spare = Allocatable::general(subtarget, info).spare(info);
            pass(passes, "shrink-wrap", code, |code| shrink_wrap::run(func, frame, spare, code));
        }
        if optimize && passes.permits("pair") {
            pass(passes, "pair", code, pair::run);
        }
        let may_merge = optimize && passes.permits("jumps");
        pass(passes, "jumps", code, |code| jumps.run(code, frame, may_merge));
        pass(passes, "frame", code, |code| frame.insert(code));
        if optimize && passes.permits("layout") {
            pass(passes, "layout", code, |code| layout.run(code));
        }
        // Last: it looks at neighbours, also across the ends of blocks.
        if features.contains(Features::ERRATUM_835769) {
            pass(passes, "erratum", code, erratum::run);
        }
        passes.run("encode", || encoder.run(code, frame, info, subtarget))
    }
}

fn pass(passes: &mut Passes, name: &'static str, code: &mut Code, run: impl FnOnce(&mut Code)) {
    passes.run(name, || run(code));
    passes.print(name, || code.to_string());
}
