//! The order of the passes that take one function from its source to its final code.

use planish_driver::Passes;
use planish_ir::{Result, SymbolId};
use planish_machine::Allocator;
use planish_opt::Definitions;

use crate::allocatable::Allocatable;
use crate::assembly::Prelude;
use crate::finish::{Compiled, Finisher};
use crate::function_info::FunctionInfo;
use crate::middle::Middle;
use crate::subtarget::Subtarget;
use crate::{mir, select};

/// A function of more values gives back each stage's memory when the stage is over, for the next to use.
const MOST_VALUES_KEPT: usize = 1 << 13;

/// The memory of all passes. Keeping one from compile to compile saves its allocations.
#[derive(Default)]
pub struct Context {
    middle: Middle,
    selector: select::Tables,
    code: mir::Function,
    info: FunctionInfo,
    allocator: Allocator,
    finisher: Finisher,
}

/// Adds the symbols that the code still names to `mentioned`.
pub fn compile(
    Context { middle, selector, code, info, allocator, finisher }: &mut Context,
    subtarget: &Subtarget,
    bodies: &Definitions,
    prelude: &Prelude,
    passes: &mut Passes,
    mentioned: Option<&mut Vec<SymbolId>>,
) -> Result<Compiled> {
    let input = middle.run(subtarget, bodies, passes)?;
    mentioned.into_iter().for_each(|list| list.extend(input.func.mentioned_symbols()));
    pass(passes, "select", code, |code| select::run(selector, input, code, info))?;
    let is_huge = input.func.value_count() > MOST_VALUES_KEPT;
    if is_huge {
        (*middle, *selector) = Default::default();
    }
    let general = Allocatable::general(subtarget, info);
    pass(passes, "allocate-general", code, |code| general.allocate(allocator, subtarget, code, info))?;
    if let Some(vectors) = Allocatable::vectors(subtarget, code)? {
        pass(passes, "allocate-vectors", code, |code| vectors.allocate(allocator, subtarget, code, info))?;
    }
    if is_huge {
        *allocator = Allocator::default();
    }
    finisher.run(code, info, subtarget, prelude, passes)
}

fn pass(
    passes: &mut Passes,
    name: &'static str,
    code: &mut mir::Function,
    run: impl FnOnce(&mut mir::Function) -> Result<()>,
) -> Result<()> {
    passes.run(name, || run(code))?;
    code.after_pass(name, passes)
}
