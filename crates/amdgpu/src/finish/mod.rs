//! Everything after register allocation: from machine IR to the bytes of one function.
//!
//! Needs: a unit for every register operand, and blocks in layout order.
//! Cost: a few walks over a flat list; waits and hazards walk a loop again until its state stops changing.

mod assembly;
mod branches;
mod code;
mod copies;
mod dataflow;
mod encode;
mod frame;
mod hazards;
mod hints;
mod lower;
mod mode;
mod pair;
mod preload;
mod prologue;
mod stream;
mod waits;

use planish_driver::Passes;
use planish_ir::{Result, Type};
use planish_machine::Sequencer;

use self::code::Code;
use self::encode::Stream;
use self::frame::Frame;
use crate::budget::RegisterBudget;
use crate::compiled::Compiled;
use crate::module_info::ModuleInfo;
use crate::subtarget::Subtarget;
use crate::{Options, mir};

#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub func: &'a mir::Function,
    pub subtarget: &'a Subtarget<'a>,
    pub module_info: ModuleInfo<'a>,
    pub budget: &'a RegisterBudget,
    pub pointees: &'a [Option<Type>],
    pub options: &'a Options,
}

#[derive(Default)]
pub struct Finisher {
    code: Option<Code>,
    sequencer: Sequencer,
    waits: Vec<waits::Wait>,
    mitigations: Vec<hazards::Mitigation>,
    hints: Vec<hints::Hint>,
}

impl Finisher {
    pub fn run(&mut self, input: Input, passes: &mut Passes) -> Result<Compiled> {
        let Finisher { code: last, sequencer, waits, mitigations, hints } = self;
        let is_called = !input.subtarget.is_kernel();
        let frame = &passes.run("frame", || Frame::plan(input))?;
        let code = Code::new(input.subtarget.gpu, last.take());
        let code = last.insert(code);
        waits.clear();
        mitigations.clear();
        hints.clear();
        let mut stream = Stream { input, frame, code, waits, mitigations, hints };

        stream.try_pass(passes, "lower", |s| lower::lower(input, frame, sequencer, s.code))?;
        if input.func.properties.needs_mode {
            stream.pass(passes, "mode", |s| mode::run(s.code, input, frame.temporary))?;
        }
        stream.pass(passes, "branches", |s| branches::simplify(s.code))?;
        if passes.permits("pair") {
            stream.pass(passes, "pair", |s| pair::pair(s.code))?;
        }
        stream.pass(passes, "waits", |s| waits::find(s.code, is_called, s.waits))?;
        // Late: an instruction that moved afterwards would change the distances that it counts.
        stream.pass(passes, "hazards", |s| hazards::find(s.code, is_called, s.waits, s.mitigations))?;
        stream.pass(passes, "hints", |s| hints::find(s.code, s.waits, s.mitigations, s.hints))?;
        stream.compile(passes)
    }
}
