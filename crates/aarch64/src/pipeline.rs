//! The order of the passes that take one function from its source to its final code.

use planish_driver::Passes;
use planish_ir::{self as ir, Bodies, Error, Result};
use planish_machine::{Allocator, Bank, RegisterFile, UnitSet};
use planish_opt::{Flow, Job, Optimizer};

use crate::assembly::Prelude;
use crate::expand::{self, Routines};
use crate::facts::Facts;
use crate::features::Features;
use crate::finish::{Compiled, Finisher};
use crate::mir::{self, BASE_POINTER, FPR, FRAME_POINTER, GPR, SCRATCH};
use crate::subject::Subject;
use crate::{Options, abi, select};

/// A function of more values gives back each stage's memory when the stage is over, for the next to use.
const MOST_VALUES_KEPT: usize = 1 << 18;

/// The memory of all passes. Keeping one from compile to compile saves its allocations.
#[derive(Default)]
pub struct Context {
    func: ir::Function,
    routines: Routines,
    optimizer: Optimizer,
    flow: Flow,
    selector: select::Tables,
    code: mir::Function,
    facts: Facts,
    allocator: Allocator,
    finisher: Finisher,
}

pub struct Pipeline<'a> {
    pub context: &'a mut Context,
    pub bodies: &'a dyn Bodies,
    pub prelude: &'a Prelude,
    pub options: &'a Options,
    pub passes: &'a mut Passes,
}

impl Pipeline<'_> {
    pub fn compile(&mut self, subject: &Subject) -> Result<Compiled> {
        self.prepare(subject)?;
        self.pass("select", |cx| {
            let Context { func, routines, optimizer, flow, selector, code, facts, .. } = cx;
            select::run(
                selector,
                select::Input { subject, func, flow, known: optimizer.facts(), routines },
                code,
                facts,
            )
        })?;
        let is_huge = self.context.func.value_count() > MOST_VALUES_KEPT;
        if is_huge {
            let cx = &mut *self.context;
            (cx.func, cx.optimizer, cx.flow, cx.selector) = Default::default();
        }
        let (needs_record, reserves_frame_pointer) = subject.frame_policy(self.context.facts.has_calls);
        self.context.facts.needs_frame_pointer |= needs_record;
        let general = self.general_registers(subject, reserves_frame_pointer);
        self.allocate("allocate-general", GPR, general)?;
        let facts = &mut self.context.facts;
        let spare = general - abi::preserved(GPR) - facts.allocations[usize::from(GPR.0)].used;
        facts.spare_general = spare.iter().filter(|&unit| unit != mir::LINK.into()).map(|unit| 1 << unit).sum();
        // A use of an undefined value needs a unit too.
        let code = &self.context.code;
        if code.registers.values().any(|register| register.bank == FPR)
            || code.operands.iter().any(|operand| operand.takes_unit_of(FPR))
        {
            if !subject.features.contains(Features::FLOATS) {
                return Err(Error::unsupported(subject.position(), "floating point without the feature 'fp-armv8'"));
            }
            self.allocate("allocate-vectors", FPR, UnitSet::range(0..32))?;
        }
        if is_huge {
            self.context.allocator = Allocator::default();
        }
        let Context { code, facts, finisher, .. } = &mut *self.context;
        finisher.run(code, facts, subject, self.prelude, self.options, self.passes)
    }

    /// Reads a function and brings it into the form that the selector takes.
    fn prepare(&mut self, subject: &Subject) -> Result<()> {
        let Context { func, routines, optimizer, flow, .. } = &mut *self.context;
        let (&Subject { module, symbol, .. }, verify) = (subject, self.options.verify);
        self.passes.run("read", || self.bodies.read(module, symbol, func))?;
        self.passes.print("read", || ir::print_function(module, symbol, func));
        self.passes.run("prepare", || expand::prepare(subject, routines, func))?;
        let job = &Job {
            module,
            bodies: self.bodies,
            symbol,
            target: subject,
            rewrite: &|rewriter, func| expand::run(rewriter, subject, routines, func),
            optimize: subject.optimize,
            inspect: &|name, func, passes| {
                passes.print(name, || ir::print_function(module, symbol, func));
                if verify { ir::verify(module, symbol, func) } else { Ok(()) }
            },
        };
        optimizer.run(job, func, self.passes)?;
        expand::protect_stack(subject, routines, func);
        if subject.optimize {
            expand::duplicate_returns(func);
        }
        optimizer.arrange(job, func, flow, self.passes)
    }

    fn general_registers(&self, subject: &Subject, reserves_frame_pointer: bool) -> UnitSet {
        let facts = &self.context.facts;
        let frame_pointer = (reserves_frame_pointer || facts.has_frame_pointer()).then_some(FRAME_POINTER);
        let own = [Some(SCRATCH), frame_pointer, facts.needs_base_pointer().then_some(BASE_POINTER)];
        UnitSet::range(0..31)
            - own.into_iter().flatten().map(u16::from).chain(subject.features.reserved_registers()).collect()
    }

    fn allocate(&mut self, name: &'static str, bank: Bank, units: UnitSet) -> Result<()> {
        // A leaf function that uses the link register must save it.
        let is_link_dear = bank == GPR && !self.context.facts.has_calls;
        let last_resort = if is_link_dear { UnitSet::range(30..31) } else { UnitSet::EMPTY };
        let file = RegisterFile {
            bank,
            units: units - last_resort,
            last_resort,
            reload_cost: 1,
            target: 32,
            granule: 1,
            alignment: |_| 1,
        };
        let check = self.options.verify;
        self.context.facts.allocations[usize::from(bank.0)] =
            self.pass(name, |cx| cx.allocator.allocate(&mut cx.code, &file, |inst| abi::clobbers(inst, bank), check))?;
        Ok(())
    }

    fn pass<T>(&mut self, name: &'static str, run: impl FnOnce(&mut Context) -> Result<T>) -> Result<T> {
        let result = self.passes.run(name, || run(self.context))?;
        self.context.code.after_pass(name, self.passes)?;
        Ok(result)
    }
}
