//! What a function needs together with everything that it may call.

use cranelift_entity::SecondaryMap;
use planish_amdgpu_isa::Feature;
use planish_ir::{Module, SymbolId};

use crate::budget::AGPR_ALIGN;
use crate::compiled::{Compiled, Resources};
use crate::mir::FILE_UNITS;
use crate::subtarget::MAX_GROUP_SIZE;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Totals {
    pub sgprs: u32,
    pub vgprs: u32,
    pub agprs: u32,
    pub uses_vcc: bool,
    /// The bytes of the deepest chain of frames that is known.
    pub stack_bytes: u32,
    /// Recursion, an object of varying size or a call of something unknown can make the stack deeper than that.
    pub stack_is_unbounded: bool,
}

impl Totals {
    fn of(function: &Compiled) -> Totals {
        let Resources { sgprs, vgprs, agprs, uses_vcc, frame_bytes, .. } = function.resources;
        let stack_bytes = frame_bytes.saturating_add(function.stack.argument_bytes);
        let stack_is_unbounded = function.calls_unknown || function.stack.is_dynamic;
        Totals { sgprs, vgprs, agprs, uses_vcc, stack_bytes, stack_is_unbounded }
    }

    /// Leaves the stack's size alone.
    fn with_registers_of(self, other: Totals) -> Totals {
        Totals {
            sgprs: self.sgprs.max(other.sgprs),
            vgprs: self.vgprs.max(other.vgprs),
            agprs: self.agprs.max(other.agprs),
            uses_vcc: self.uses_vcc || other.uses_vcc,
            stack_bytes: self.stack_bytes,
            stack_is_unbounded: self.stack_is_unbounded || other.stack_is_unbounded,
        }
    }
}

/// The totals of each function, in order.
pub fn over_call_graph(module: &Module, functions: &[Compiled]) -> Vec<Totals> {
    let mut totals: Vec<_> = functions.iter().map(Totals::of).collect();
    if functions.iter().all(|function| function.callees.is_empty() && !function.calls_unknown) {
        return totals;
    }
    let mut callers = SecondaryMap::<SymbolId, Vec<usize>>::new();
    for (index, function) in functions.iter().enumerate() {
        function.callees.iter().for_each(|&callee| callers[callee].push(index));
    }
    let callers: Vec<_> = functions.iter().map(|function| &callers[function.symbol][..]).collect();

    let unknown = unknown_callee(module, functions);
    for (function, totals) in functions.iter().zip(&mut totals).filter(|(function, _)| function.calls_unknown) {
        *totals = totals.with_registers_of(unknown);
        totals.stack_bytes = totals.stack_bytes.max(function.resources.frame_bytes.saturating_add(unknown.stack_bytes));
    }
    add_stacks(functions, &callers, &mut totals);

    let mut changed: Vec<_> = (0..functions.len()).collect();
    while let Some(callee) = changed.pop() {
        for &caller in callers[callee] {
            let merged = totals[caller].with_registers_of(totals[callee]);
            changed.extend((merged != totals[caller]).then_some(caller));
            totals[caller] = merged;
        }
    }
    totals
}

/// A call through a pointer may reach any function of the module. One that another module defines may take all the
/// registers that a group of the default size leaves it.
fn unknown_callee(module: &Module, functions: &[Compiled]) -> Totals {
    let callable = functions.iter().filter(|function| function.kernel.is_none()).map(Totals::of);
    let any = callable.fold(Totals::default(), |any, next| Totals {
        stack_bytes: any.stack_bytes.max(next.stack_bytes),
        ..any.with_registers_of(next)
    });
    let mut named = functions.iter().flat_map(|function| &function.fixups).map(|fixup| fixup.symbol);
    if !named.any(|symbol| module.prototype(symbol).is_some_and(|prototype| !prototype.is_defined)) {
        return any;
    }
    let gpu = functions[0].gpu;
    let budget = gpu.vgpr_budget(gpu.waves_for_group(MAX_GROUP_SIZE)).min(FILE_UNITS);
    let agprs = if gpu.has(Feature::Agprs) { any.agprs } else { 0 };
    let vgprs = budget.saturating_sub(agprs.next_multiple_of(AGPR_ALIGN));
    any.with_registers_of(Totals { sgprs: gpu.addressable_sgprs(), vgprs, uses_vcc: true, ..any })
}

/// Goes from the leaves up. What is never reached that way is recursive, or calls something that is.
fn add_stacks(functions: &[Compiled], callers: &[&[usize]], totals: &mut [Totals]) {
    let mut unfinished: Vec<_> = functions.iter().map(|function| function.callees.len()).collect();
    let mut ready: Vec<_> = (0..functions.len()).filter(|&index| unfinished[index] == 0).collect();
    let call = |totals: &mut [Totals], caller: usize, callee_bytes: u32| {
        let depth = functions[caller].resources.frame_bytes.saturating_add(callee_bytes);
        totals[caller].stack_bytes = totals[caller].stack_bytes.max(depth);
    };
    while let Some(callee) = ready.pop() {
        for &caller in callers[callee] {
            call(totals, caller, totals[callee].stack_bytes);
            unfinished[caller] -= 1;
            ready.extend((unfinished[caller] == 0).then_some(caller));
        }
    }
    let recursive = (0..functions.len()).filter(|&index| unfinished[index] > 0);
    for (callee, bytes) in recursive.map(|index| (index, totals[index].stack_bytes)).collect::<Vec<_>>() {
        totals[callee].stack_is_unbounded = true;
        callers[callee].iter().for_each(|&caller| call(totals, caller, bytes));
    }
}
