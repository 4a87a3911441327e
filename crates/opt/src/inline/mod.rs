//! Inlines direct calls, and the calls that this brings in, while the function stays of a reasonable size.
//!
//! A callee is read when it is first needed. An `alwaysinline` one that has to stay a call draws a warning.

mod splice;
mod unwind;

use cranelift_entity::EntityRef;
use planish_ir::{
    Block, Convention, Error, Function, FunctionFlags, Intrinsic, Linkage, Module, Op, Prototype, Result,
};
use planish_ir::{Symbol, SymbolId, TailCall, Value, rules};
use rustc_hash::FxHashMap;

use crate::{Analyses, Job, cfg};

/// Sizes are in nodes.
const LARGEST_CALLEE: usize = 2_000;
const LARGEST_GROWTH: usize = 20_000;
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
pub(crate) enum Callees {
    /// Those that say `alwaysinline`.
    Forced,
    /// Those, and the small ones.
    Profitable,
}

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

/// Why a call stays one.
type Obstacle = &'static str;

struct Inliner<'a> {
    job: &'a Job<'a>,
    callees: Callees,
    own: &'a Prototype,
    bodies: FxHashMap<SymbolId, std::result::Result<Function, Obstacle>>,
    frames: Vec<Frame>,
    first_size: usize,
    warnings: Vec<Error>,
}

pub(crate) fn run(job: &Job, callees: Callees, func: &mut Function, analyses: &mut Analyses) -> Result<Outcome> {
    let own = job.module.prototype(job.symbol).expect("only functions are compiled");
    if callees == Callees::Forced && !job.module.attributes.any_has(FunctionFlags::ALWAYS_INLINE) {
        return Ok(Outcome::default());
    }
    let (bodies, frames, warnings) = Default::default();
    let mut inliner = Inliner { job, callees, own, bodies, frames, first_size: func.value_count(), warnings };
    let (mut first_blocks, mut work, mut objects) = (func.blocks.keys(), Vec::new(), Vec::new());
    while let Some((block, frame)) = work.pop().or_else(|| Some((first_blocks.next_back()?, None))) {
        // From the end, so that a split moves only what lies between two calls.
        for index in (0..func.blocks[block].insts.len()).rev() {
            let inst = func.blocks[block].insts[index];
            if matches!(func[inst].op, Op::Call | Op::Invoke)
                && let Some(symbol) = inliner.choose(func, inst, frame)?
                && let Some(Ok(callee)) = inliner.bodies.get(&symbol)
            {
                let copied = splice::splice(job, func, block, index, callee, &mut objects);
                let theirs = job.module.prototype(symbol).expect("it has a body");
                func.inherited.personality = func.inherited.personality.or(theirs.personality);
                // A function with no protector may be the one that sets the guard.
                if job.module.attributes[own.attributes].flags.intersects(PROTECTORS) {
                    func.inherited.flags |= job.module.attributes[theirs.attributes].flags & PROTECTORS;
                }
                work.extend(copied.map(|block| (Block::new(block), Some(inliner.frames.len()))));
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
    /// The callee, with its body read, if this call is to be inlined.
    fn choose(&mut self, func: &Function, call: Value, frame: Option<usize>) -> Result<Option<SymbolId>> {
        let (module, flags) = (self.job.module, self.job.module.call_flags(func, call));
        let is_forced = flags.contains(FunctionFlags::ALWAYS_INLINE);
        // The call's own attribute overrules the callee's.
        let at_call = module.attributes[func.calls[func[call].data as usize].attributes].flags;
        let is_barred = flags.contains(FunctionFlags::NO_INLINE) && !at_call.contains(FunctionFlags::ALWAYS_INLINE);
        let is_wanted = (is_forced || self.callees == Callees::Profitable) && !is_barred;
        let Some(symbol) = func[func.args(call)[0]].symbol().filter(|_| is_wanted) else { return Ok(None) };
        let Some(callee) = module.definition(symbol) else { return Ok(None) };
        let mut obstacle = self.obstacle(func, call, frame, symbol, callee);
        if obstacle.is_none() {
            if !self.bodies.contains_key(&symbol) {
                let mut body = Function::default();
                self.job.bodies.read(module, symbol, &mut body)?;
                self.bodies.insert(symbol, obstacle_within(module, &body, symbol).map_or(Ok(body), Err));
            }
            obstacle = match &self.bodies[&symbol] {
                Ok(body) => (!self.fits(func, body, is_forced)).then_some("the caller would grow too large"),
                Err(obstacle) => Some(obstacle),
            };
        }
        if let Some(obstacle) = obstacle.filter(|_| is_forced) {
            let name = module.symbols[symbol].name.escape_ascii();
            let message = format!("'{name}' is alwaysinline, and stays a call: {obstacle}");
            self.warnings.push(Error::new(module.symbols[symbol].position, message));
        }
        Ok(obstacle.is_none().then_some(symbol))
    }

    /// What speaks against inlining a callee, from outside its body.
    fn obstacle(
        &self,
        func: &Function,
        call: Value,
        frame: Option<usize>,
        symbol: SymbolId,
        callee: &Prototype,
    ) -> Option<Obstacle> {
        let (module, flags) = (self.job.module, self.job.module.call_flags(func, call));
        let (own, theirs) = (&module.attributes[self.own.attributes], &module.attributes[callee.attributes]);
        let frames = std::iter::successors(frame, |&frame| self.frames[frame].caller);
        let mut callers = frames.map(|frame| self.frames[frame].symbol).chain([self.job.symbol]);
        let personalities = callee.personality.zip(func.inherited.personality.or(self.own.personality));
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
        } else if personalities.is_some_and(|(theirs, own)| theirs != own) || !self.job.target.can_inline(theirs) {
            "its personality, target features or stack probes are not the caller's"
        } else if !flags.contains(FunctionFlags::ALWAYS_INLINE)
            && (loses_protector || !theirs.denormals().allow(own.denormals()) || rules::forbids_calls(theirs))
        {
            "its attributes would be lost"
        } else {
            return None;
        })
    }

    fn fits(&self, func: &Function, body: &Function, is_forced: bool) -> bool {
        let growth = func.value_count() + body.value_count() - self.first_size;
        match self.own.convention {
            _ if !is_forced => body.value_count() <= LARGEST_CALLEE && growth <= LARGEST_GROWTH,
            Convention::C | Convention::FAST => growth <= LARGEST_FORCED_GROWTH_OF_CALLEE,
            _ => growth <= LARGEST_FORCED_GROWTH,
        }
    }
}

/// What would not mean the same within another function.
fn obstacle_within(module: &Module, body: &Function, symbol: SymbolId) -> Option<Obstacle> {
    use Intrinsic::*;
    const FRAME: Option<Obstacle> = Some("it needs a frame of its own");
    let obstacle = |block: Block, inst: Value| match body[inst].op {
        Op::Alloca if block != Block::ENTRY || body[body[inst].arg(0)].op != Op::Const => FRAME,
        Op::Call | Op::Invoke if body[body.args(inst)[0]].symbol() == Some(symbol) => Some("it recurses"),
        Op::Call | Op::Invoke if module.call_flags(body, inst).contains(FunctionFlags::RETURNS_TWICE) => FRAME,
        Op::Call | Op::Invoke if module.call_flags(body, inst).contains(FunctionFlags::NO_DUPLICATE) => {
            Some("it has a noduplicate call")
        }
        Op::Call if body.calls[body[inst].data as usize].tail == TailCall::Required => FRAME,
        Op::Intrinsic(Frameaddress | Returnaddress | Addressofreturnaddress | Sponentry) => FRAME,
        Op::Intrinsic(ExperimentalConvergenceEntry) => FRAME,
        _ => None,
    };
    let mut insts = body.blocks.iter().flat_map(|(block, data)| data.insts.iter().map(move |&inst| (block, inst)));
    let has_labels = (!body.address_taken.is_empty()).then_some("it takes the address of a label");
    has_labels.or_else(|| insts.find_map(|(block, inst)| obstacle(block, inst)))
}
