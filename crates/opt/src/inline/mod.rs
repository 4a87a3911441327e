//! Inlines direct calls, and the calls that this brings in.
//!
//! Callees are optimised first, bottom-up, and take in only the small functions that they call. The function that is being
//! compiled takes in the rest, top-down. So sizes are those of optimised code, and a large body is not copied and optimised
//! again at each level above it. An `alwaysinline` function that has to stay a call draws a warning.

mod splice;
mod unwind;

use std::sync::Arc;

use cranelift_entity::EntityRef;
use planish_ir::{Block, Convention, Error, Function, FunctionFlags, Linkage, Op, Prototype, Result};
use planish_ir::{Symbol, SymbolId, Value, rules};
use rustc_hash::FxHashMap;

use crate::callee::{Callee, Obstacle, candidates, direct_callee, is_barred};
use crate::{Analyses, Job, cfg};

/// A callee of this size takes no more code than a call of it.
const SMALL: usize = 20;
/// The largest callee that another takes in before it is inlined itself, in nodes.
const LARGEST_EARLY: usize = 400;
/// Multiples of the target's threshold: for a call that gains much, and for all calls of a function together.
const BONUS: usize = 8;
const GROWTH: usize = 100;
/// Even `alwaysinline` gives way here, since a few lines can ask for exponential growth.
const LARGEST_FORCED_GROWTH: usize = 1 << 20;
/// Each function that is then still called would grow as much again.
const LARGEST_FORCED_GROWTH_OF_CALLEE: usize = 1 << 15;
/// A caller takes on the strongest of its callees'.
const PROTECTORS: FunctionFlags =
    FunctionFlags::STACK_PROTECT.union(FunctionFlags::STACK_PROTECT_STRONG).union(FunctionFlags::STACK_PROTECT_ALWAYS);
/// Inlining within inlined code stops at this depth.
const DEEPEST: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Policy {
    /// Only `alwaysinline`.
    Forced,
    /// Into a callee: the small ones among those that are worth it.
    Early,
    Profitable,
}

/// Gives a function's body for copying, or `None` if that is not to be had yet.
pub(crate) type Source<'a> = &'a mut dyn FnMut(SymbolId) -> Result<Option<Arc<Callee>>>;

#[derive(Default)]
pub(crate) struct Outcome {
    pub has_inlined: bool,
    pub warnings: Vec<Error>,
}

/// A body that was inlined, and the one that called it.
struct Frame {
    symbol: SymbolId,
    caller: Option<usize>,
}

struct Inliner<'a> {
    job: &'a Job<'a>,
    policy: Policy,
    source: Source<'a>,
    own: &'a Prototype,
    /// How many calls of each function have been seen.
    counts: FxHashMap<SymbolId, u32>,
    frames: Vec<Frame>,
    first_size: usize,
    warnings: Vec<Error>,
}

pub(crate) fn run(
    job: &Job,
    policy: Policy,
    source: Source,
    func: &mut Function,
    analyses: &mut Analyses,
) -> Result<Outcome> {
    let own = job.module.prototype(job.symbol).expect("only functions are compiled");
    if policy == Policy::Forced && !job.module.attributes.any_has(FunctionFlags::ALWAYS_INLINE) {
        return Ok(Outcome::default());
    }
    let (counts, frames, warnings) = Default::default();
    let source = &mut |symbol| source(symbol);
    let mut inliner = Inliner { job, policy, source, own, counts, frames, first_size: func.value_count(), warnings };
    inliner.count_calls(func);
    let (mut first_blocks, mut work, mut objects) = (func.blocks.keys(), Vec::new(), Vec::new());
    while let Some((block, frame)) = work.pop().or_else(|| Some((first_blocks.next_back()?, None))) {
        // A kernel that ends by `llvm.amdgcn.endpgm` has no return, so its entry is not cold for that.
        let is_cold = block != Block::ENTRY && func[func.terminator(block)].op == Op::Unreachable;
        // From the end, so that a split moves only what lies between two calls.
        for index in (0..func.blocks[block].insts.len()).rev() {
            let inst = func.blocks[block].insts[index];
            if let Some(symbol) = direct_callee(job.module, func, inst)
                && let Some(callee) = inliner.choose(func, inst, symbol, frame, is_cold)?
                && let Ok(callee) = &callee.body
            {
                let copied = splice::splice(job, func, block, index, callee, &mut objects);
                let theirs = job.module.prototype(symbol).expect("it has a body");
                func.inherited.personality =
                    func.inherited.personality.or(theirs.personality).or(callee.inherited.personality);
                // A function with no protector may be the one that sets the guard.
                if job.module.attributes[own.attributes].flags.intersects(PROTECTORS) {
                    func.inherited.flags |=
                        job.module.attributes[theirs.attributes].flags & PROTECTORS | callee.inherited.flags;
                }
                if policy != Policy::Early && !callee.calls.is_empty() {
                    inliner.count_calls(callee);
                    work.extend(copied.map(|block| (Block::new(block), Some(inliner.frames.len()))));
                }
                inliner.frames.push(Frame { symbol, caller: frame });
            }
        }
    }
    let has_inlined = !inliner.frames.is_empty();
    if has_inlined {
        func.blocks[Block::ENTRY].insts.splice(..0, objects);
        analyses.graph_changed();
        cfg::remove_unreachable(func, analyses);
    }
    Ok(Outcome { has_inlined, warnings: inliner.warnings })
}

impl Inliner<'_> {
    fn count_calls(&mut self, func: &Function) {
        candidates(self.job.module, func).for_each(|symbol| *self.counts.entry(symbol).or_default() += 1);
    }

    /// The callee, if this call is to be inlined.
    fn choose(
        &mut self,
        func: &Function,
        call: Value,
        symbol: SymbolId,
        frame: Option<usize>,
        is_cold: bool,
    ) -> Result<Option<Arc<Callee>>> {
        let module = self.job.module;
        let is_forced = module.call_flags(func, call).contains(FunctionFlags::ALWAYS_INLINE);
        if !is_forced && self.policy == Policy::Forced || is_barred(module, func, call) {
            return Ok(None);
        }
        let mut obstacle = self.obstacle(func, call, frame, symbol);
        if obstacle.is_none() {
            let Some(callee) = (self.source)(symbol)? else { return Ok(None) };
            obstacle = match &callee.body {
                Err(obstacle) => Some(obstacle),
                Ok(body) if self.has_other_personality(func, body.inherited.personality) => {
                    Some("it has taken on a personality that is not the caller's")
                }
                Ok(body) if self.policy == Policy::Early && body.value_count() > LARGEST_EARLY => None,
                Ok(_) if !is_forced && callee.size > self.threshold(func, call, symbol, is_cold) => None,
                Ok(body) if self.has_room(func.value_count() + body.value_count() - self.first_size, is_forced) => {
                    return Ok(Some(callee));
                }
                Ok(_) => Some("the caller would grow too large"),
            };
        }
        if let Some(obstacle) = obstacle.filter(|_| is_forced) {
            let name = module.symbols[symbol].name.escape_ascii();
            let message = format!("'{name}' is alwaysinline, and stays a call: {obstacle}");
            self.warnings.push(Error::new(module.symbols[symbol].position, message));
        }
        Ok(None)
    }

    /// What speaks against inlining a callee, from outside its body.
    fn obstacle(&self, func: &Function, call: Value, frame: Option<usize>, symbol: SymbolId) -> Option<Obstacle> {
        let callee = self.job.module.prototype(symbol).expect("it has a body");
        let (module, flags) = (self.job.module, self.job.module.call_flags(func, call));
        let (own, theirs) = (&module.attributes[self.own.attributes], &module.attributes[callee.attributes]);
        let frames = std::iter::successors(frame, |&frame| self.frames[frame].caller);
        let mut callers = frames.map(|frame| self.frames[frame].symbol).chain([self.job.symbol]);
        let Symbol { linkage, dso_local, .. } = module.symbols[symbol];
        let is_interposable = !dso_local && !linkage.is_local() && module.flag("SemanticInterposition") == Some(1);
        let loses_protector = theirs.flags.intersects(PROTECTORS) && !own.flags.intersects(PROTECTORS);
        Some(if callee.variadic || callee.signature != func.calls[func[call].data as usize].signature {
            "it is variadic, or its parameters are not those of the call"
        } else if is_interposable || matches!(linkage, Linkage::Weak | Linkage::LinkOnce) {
            "a linker may replace it"
        } else if flags.intersects(FunctionFlags::NAKED | FunctionFlags::RETURNS_TWICE | FunctionFlags::STRICT_FLOATS) {
            "it is naked, returns_twice or strictfp"
        } else if callers.by_ref().take(DEEPEST).any(|caller| caller == symbol) || callers.next().is_some() {
            "it recurses, or lies too deep"
        } else if self.has_other_personality(func, callee.personality) || !self.job.target.can_inline(theirs) {
            "its personality, target features or stack probes are not the caller's"
        } else if !flags.contains(FunctionFlags::ALWAYS_INLINE)
            && (loses_protector || !theirs.denormals().allow(own.denormals()) || rules::forbids_calls(theirs))
        {
            "its attributes would be lost"
        } else {
            return None;
        })
    }

    /// The size of the largest callee that is worth its code at this call.
    fn threshold(&self, func: &Function, call: Value, symbol: SymbolId, is_cold: bool) -> usize {
        let (module, usual) = (self.job.module, self.job.target.inline_threshold());
        let is_cold =
            is_cold || module.call_flags(func, call).intersects(FunctionFlags::COLD | FunctionFlags::NO_RETURN);
        let own = module.attributes[self.own.attributes].flags;
        if is_cold || own.intersects(FunctionFlags::OPTIMIZE_SIZE | FunctionFlags::MINIMIZE_SIZE) {
            return SMALL + func.args(call).len();
        }
        // A stack object stays in memory for as long as a call takes its address.
        let is_object = |&arg: &Value| {
            let steps = |&it: &Value| matches!(func[it].op, Op::PtrAdd | Op::AddrSpaceCast).then(|| func[it].arg(0));
            std::iter::successors(Some(arg), steps).take(8).any(|it| func[it].op == Op::Alloca)
        };
        let is_only_call = self.counts.get(&symbol) == Some(&1);
        usual * if func.args(call).iter().any(is_object) || is_only_call { BONUS } else { 1 }
    }

    fn has_other_personality(&self, func: &Function, theirs: Option<SymbolId>) -> bool {
        theirs.zip(func.inherited.personality.or(self.own.personality)).is_some_and(|(theirs, own)| theirs != own)
    }

    fn has_room(&self, growth: usize, is_forced: bool) -> bool {
        match self.own.convention {
            _ if !is_forced => growth <= GROWTH * self.job.target.inline_threshold(),
            Convention::C | Convention::FAST => growth <= LARGEST_FORCED_GROWTH_OF_CALLEE,
            _ => growth <= LARGEST_FORCED_GROWTH,
        }
    }
}
