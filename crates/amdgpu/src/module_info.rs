//! What a function must know of the rest of its module.

use cranelift_entity::SecondaryMap;
use planish_ir::{FunctionFlags, Module, SymbolId};

use crate::abi::Convention;
use crate::hidden::Reach;
use crate::inputs::Inputs;
use crate::lds::Lds;
use crate::subtarget::Subtarget;
use crate::usage::{ALL_INPUTS, Usage};

#[derive(Clone, Copy)]
pub struct ModuleInfo<'a> {
    /// Its own, with the inputs of all that it may call.
    pub usage: &'a Usage,
    pub lds: &'a Lds,
    /// The same for every function that is called.
    pub callees: &'a SecondaryMap<SymbolId, Usage>,
    pub convention: Convention,
    /// What inline assembly starts with.
    pub prelude: &'a planish_asm::Prelude,
}

/// The cold one, if kernels call only what is cold, and every callee is sure to be the one in this module.
pub fn choose_convention(
    module: &Module,
    functions: &[Subtarget],
    usages: &SecondaryMap<SymbolId, Usage>,
) -> Convention {
    let is_cold = |callee: SymbolId| {
        module.prototype(callee).is_some_and(|it| module.attributes[it.attributes].flags.contains(FunctionFlags::COLD))
    };
    let allows_cold = |caller: &Subtarget| {
        let Usage { callees, calls_unknown, .. } = &usages[caller.symbol];
        let is_fit = |&it: &SymbolId| module.symbols[it].linkage.is_local() && (is_cold(it) || !caller.is_kernel());
        !calls_unknown
            && callees.iter().all(is_fit)
            && (caller.is_kernel() || module.symbols[caller.symbol].linkage.is_local())
    };
    if functions.iter().all(allows_cold) { Convention::Cold } else { Convention::Standard }
}

/// Makes each function ask for the inputs of all that it may call.
pub fn propagate_inputs(functions: &[Subtarget], usages: &mut SecondaryMap<SymbolId, Usage>) {
    let mut callers = SecondaryMap::<SymbolId, Vec<SymbolId>>::new();
    for &Subtarget { symbol, .. } in functions {
        usages[symbol].callees.iter().for_each(|&callee| callers[callee].push(symbol));
        if usages[symbol].calls_unknown {
            usages[symbol].inputs |= ALL_INPUTS;
            usages[symbol].hidden_arguments = true;
            usages[symbol].hidden_reach = Reach::ALL;
        }
    }
    let mut changed: Vec<SymbolId> = functions.iter().map(|subtarget| subtarget.symbol).collect();
    while let Some(callee) = changed.pop() {
        let Usage { inputs, hidden_reach, .. } = usages[callee];
        for &caller in &callers[callee] {
            let usage = &mut usages[caller];
            usage.hidden_arguments |= inputs.contains(Inputs::KERNARG_POINTER);
            let grown = (usage.inputs | inputs, usage.hidden_reach.with(hidden_reach));
            if grown != (usage.inputs, usage.hidden_reach) {
                (usage.inputs, usage.hidden_reach) = grown;
                changed.push(caller);
            }
        }
    }
}
