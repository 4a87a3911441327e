//! Reads a function, and has the middle end bring it into the form that the selector takes.

use planish_driver::Passes;
use planish_ir::{Attributes, FunctionFlags, Result, SymbolId};
use planish_opt::Definitions;
use planish_opt::{Job, Target};

use crate::expand::{self, Libcalls};
use crate::select::Input;
use crate::subtarget::Subtarget;

#[derive(Default)]
pub struct Middle {
    stages: planish_opt::Middle,
    libcalls: Libcalls,
}

impl Middle {
    pub fn run<'a>(
        &'a mut self,
        subtarget: &'a Subtarget,
        bodies: &Definitions,
        passes: &mut Passes,
    ) -> Result<Input<'a>> {
        let (Middle { stages, libcalls }, &Subtarget { module, symbol, options, optimize, .. }) = (self, subtarget);
        let job = &Job {
            module,
            bodies,
            symbol,
            target: subtarget,
            prepare: &|b| expand::prepare(b, subtarget, libcalls),
            legalize: &|b| expand::run(b, subtarget, libcalls),
            optimize,
            verify: options.verify,
        };
        stages.read(job, passes)?;
        if options.optimize_ir && !subtarget.attributes.flags.contains(FunctionFlags::OPTIMIZE_NONE) {
            stages.optimize(job, passes, planish_opt::Input::Raw)?;
        }
        stages.lower(job, passes)?;
        stages.edit(|func, _| {
            expand::protect_stack(subtarget, libcalls, func);
            if optimize {
                expand::duplicate_returns(func);
            }
            true
        });
        stages.arrange(job, passes)?;
        let (func, analyses) = (stages.func(), stages.analyses());
        let (flow, known, uses) = (analyses.flow(module, func), analyses.facts(), analyses.uses(func));
        Ok(Input { subtarget, func, flow, known, uses, libcalls })
    }
}

impl Target for Subtarget<'_> {
    fn has_shuffles(&self) -> bool {
        true
    }

    fn for_callee(&self, callee: SymbolId) -> Option<Box<dyn Target + '_>> {
        Some(Box::new(Subtarget::new(self.module, callee, self.features, self.options).ok()?))
    }

    fn inline_threshold(&self) -> usize {
        60
    }

    fn runs_in_lanes(&self) -> bool {
        false
    }

    /// A callee may use instructions that only its own processor and features have, or need probes for its frame.
    fn can_inline(&self, callee: &Attributes) -> bool {
        let is_shared = |key| {
            let own = self.attributes.get(key).unwrap_or_default().split(',');
            let mut theirs = callee.get(key).into_iter().flat_map(|names| names.split(','));
            theirs
                .all(|name| matches!(name.as_bytes(), [] | [b'-', ..] | b"generic") || own.clone().any(|it| it == name))
        };
        ["target-cpu", "target-features", "probe-stack"].into_iter().all(is_shared)
    }
}
