//! Reads a function, and has the middle end bring it into the form that the selector takes.

use planish_driver::Passes;
use planish_ir::{self as ir, Bodies, Result};
use planish_opt::{Flow, Job, Optimizer, Target};

use crate::expand::{self, Libcalls};
use crate::select::Input;
use crate::subtarget::Subtarget;

#[derive(Default)]
pub struct Middle {
    func: ir::Function,
    libcalls: Libcalls,
    optimizer: Optimizer,
    flow: Flow,
}

impl Middle {
    pub fn run<'a>(
        &'a mut self,
        subtarget: &'a Subtarget,
        bodies: &dyn Bodies,
        passes: &mut Passes,
    ) -> Result<Input<'a>> {
        let Middle { func, libcalls, optimizer, flow } = self;
        let &Subtarget { module, symbol, options, optimize, .. } = subtarget;
        passes.run("read", || bodies.read(module, symbol, func))?;
        passes.print("read", || ir::print_function(module, symbol, func));
        passes.run("prepare", || expand::prepare(subtarget, libcalls, func))?;
        let job = &Job {
            module,
            bodies,
            symbol,
            target: subtarget,
            rewrite: &|rewriter, func| expand::run(rewriter, subtarget, libcalls, func),
            optimize,
            inspect: &|name, func, passes| {
                passes.print(name, || ir::print_function(module, symbol, func));
                if options.verify { ir::verify(module, symbol, func) } else { Ok(()) }
            },
        };
        optimizer.run(job, func, passes)?;
        expand::protect_stack(subtarget, libcalls, func);
        if optimize {
            expand::duplicate_returns(func);
        }
        optimizer.arrange(job, func, flow, passes)?;
        Ok(Input { subtarget, func, flow, known: optimizer.facts(), libcalls })
    }
}

impl Target for Subtarget<'_> {
    fn has_shuffles(&self) -> bool {
        true
    }

    fn runs_in_lanes(&self) -> bool {
        false
    }
}
