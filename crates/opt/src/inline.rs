//! Inlines direct calls, and the calls that this brings in, while the function stays of a reasonable size.
//!
//! A callee is read when it is first needed. One that recurses is left alone, as is one that says `noinline`.

use cranelift_entity::EntityRef;
use planish_ir::debug::Inlined;
use planish_ir::{
    Access, Attributes, Block, BlockData, CallInfo, Convention, Edge, Function, FunctionFlags, Intrinsic, Linkage,
    Module, Node, Op, ParamFlags, Position, Result, SymbolId, TailCall, Type, Value, rules,
};
use rustc_hash::FxHashMap;

use crate::Job;

/// Sizes are in nodes.
const LARGEST_CALLEE: usize = 2_000;
const LARGEST_GROWTH: usize = 20_000;
/// Even `alwaysinline` gives way here, since a few lines can ask for exponential growth.
const LARGEST_FORCED_GROWTH: usize = 1 << 20;
/// Each function that is then still called would grow as much again.
const LARGEST_FORCED_GROWTH_OF_CALLEE: usize = 1 << 15;
/// Inlining within inlined code stops at this depth.
const DEEPEST: usize = 64;

/// A body that was inlined, and the one that called it.
struct Frame {
    symbol: SymbolId,
    caller: Option<usize>,
}

struct Inliner<'a> {
    job: &'a Job<'a>,
    /// `None` for a body that cannot be inlined.
    bodies: FxHashMap<SymbolId, Option<Function>>,
    frames: Vec<Frame>,
    first_size: usize,
}

pub(crate) fn run(job: &Job, func: &mut Function) -> Result<()> {
    let frames = vec![Frame { symbol: job.symbol, caller: None }];
    let mut inliner = Inliner { job, bodies: FxHashMap::default(), frames, first_size: func.value_count() };
    let mut work: Vec<(Block, usize)> = func.blocks.keys().map(|block| (block, 0)).collect();
    let mut objects = Vec::new();
    while let Some((block, frame)) = work.pop() {
        // From the end, so that a split moves only what lies between two calls.
        for index in (0..func.blocks[block].insts.len()).rev() {
            let Some(symbol) = inliner.choose(func, func.blocks[block].insts[index], frame)? else { continue };
            let Some(Some(callee)) = inliner.bodies.get(&symbol) else { continue };
            let copied = splice(job, func, block, index, callee, &mut objects);
            work.extend(copied.map(|block| (Block::new(block), inliner.frames.len())));
            inliner.frames.push(Frame { symbol, caller: Some(frame) });
        }
    }
    func.blocks[Block::ENTRY].insts.splice(..0, objects);
    Ok(())
}

impl Inliner<'_> {
    /// The callee, with its body read, if this instruction is a call to inline.
    fn choose(&mut self, func: &Function, inst: Value, frame: usize) -> Result<Option<SymbolId>> {
        let Some((symbol, is_forced)) = self.candidate(func, inst, frame) else { return Ok(None) };
        if !self.bodies.contains_key(&symbol) {
            let mut body = Function::default();
            self.job.bodies.read(self.job.module, symbol, &mut body)?;
            self.bodies.insert(symbol, can_be_copied(&body, symbol).then_some(body));
        }
        let convention = self.job.module.prototype(self.job.symbol).map(|prototype| prototype.convention);
        let is_callee = matches!(convention, Some(Convention::C | Convention::FAST));
        let fits = self.bodies[&symbol].as_ref().is_some_and(|body| {
            let growth = func.value_count() + body.value_count() - self.first_size;
            if is_forced {
                growth <= if is_callee { LARGEST_FORCED_GROWTH_OF_CALLEE } else { LARGEST_FORCED_GROWTH }
            } else {
                body.value_count() <= LARGEST_CALLEE && growth <= LARGEST_GROWTH
            }
        });
        Ok(fits.then_some(symbol))
    }

    /// The callee, and whether it says `alwaysinline`, if nothing outside its body speaks against inlining it.
    fn candidate(&self, func: &Function, inst: Value, frame: usize) -> Option<(SymbolId, bool)> {
        let module = self.job.module;
        let call = (func[inst].op == Op::Call).then(|| &func.calls[func[inst].data as usize])?;
        let symbol = func[func.args(inst)[0]].symbol()?;
        let prototype = module.prototype(symbol)?;
        let (own, theirs) = (
            &module.attributes[module.prototype(self.job.symbol)?.attributes],
            &module.attributes[prototype.attributes],
        );
        let flags = theirs.flags | module.attributes[call.attributes].flags;
        let is_forced = flags.contains(FunctionFlags::ALWAYS_INLINE);
        let forbidding = FunctionFlags::NO_INLINE
            | FunctionFlags::NAKED
            | FunctionFlags::RETURNS_TWICE
            | FunctionFlags::STRICT_FLOATS;
        let mut modes = denormal_modes(theirs).into_iter().zip(denormal_modes(own));
        let has_same_modes = modes.all(|(theirs, own)| theirs == own || theirs == "dynamic");
        let mut callers = std::iter::successors(Some(&self.frames[frame]), |frame| Some(&self.frames[frame.caller?]));
        let is_allowed = prototype.is_defined
            && !prototype.variadic
            && prototype.signature == call.signature
            && !matches!(module.symbols[symbol].linkage, Linkage::Weak | Linkage::LinkOnce)
            && !flags.intersects(forbidding)
            && (is_forced || self.job.optimize && has_same_modes && !rules::forbids_calls(theirs))
            && callers.by_ref().take(DEEPEST).all(|frame| frame.symbol != symbol)
            && callers.next().is_none();
        is_allowed.then_some((symbol, is_forced))
    }
}

/// For results and for inputs, first of every type and then of `float`.
fn denormal_modes(attributes: &Attributes) -> [&str; 4] {
    let all = attributes.get("denormal-fp-math").unwrap_or("ieee");
    let [all, float] = [all, attributes.get("denormal-fp-math-f32").unwrap_or(all)]
        .map(|modes| modes.split_once(',').unwrap_or((modes, modes)));
    [all.0, all.1, float.0, float.1]
}

/// Whether a body means the same within another function.
fn can_be_copied(body: &Function, symbol: SymbolId) -> bool {
    let can_be_moved = |block: Block, inst: Value| match body[inst].op {
        Op::Alloca => block == Block::ENTRY && body[body[inst].arg(0)].op == Op::Const,
        Op::Call => {
            body[body.args(inst)[0]].symbol() != Some(symbol)
                && body.calls[body[inst].data as usize].tail != TailCall::Required
        }
        Op::Invoke | Op::CallBranch | Op::Resume => false,
        Op::Intrinsic(intrinsic) => {
            use Intrinsic::*;
            !matches!(
                intrinsic,
                Frameaddress | Returnaddress | Addressofreturnaddress | Sponentry | ExperimentalConvergenceEntry
            )
        }
        _ => true,
    };
    body.address_taken.is_empty()
        && body.blocks.iter().all(|(block, data)| data.insts.iter().all(|&inst| can_be_moved(block, inst)))
}

/// Replaces the call at `index` by a copy of `callee`, and gives the numbers of the copied blocks. Stack objects go to
/// `objects`.
fn splice(
    job: &Job,
    func: &mut Function,
    block: Block,
    index: usize,
    callee: &Function,
    objects: &mut Vec<Value>,
) -> std::ops::Range<usize> {
    let rest = func.split_block(block, index + 1);
    let call = func.blocks[block].insts.remove(index);
    let args = pass_arguments(job, func, block, call, objects);
    let values = copy_values(job.module, func, callee, call, &args);
    let first = func.blocks.len();
    let moved = |edge: &Edge| Edge { block: Block::new(first + edge.block.index()), ..*edge };
    let mut results = Vec::new();
    for data in callee.blocks.values() {
        let (stack, insts) = data
            .insts
            .iter()
            .map(|inst| values[inst.index()])
            .partition::<Vec<_>, _>(|&inst| func[inst].op == Op::Alloca);
        objects.extend(stack);
        let (preds, succs) = (data.preds.iter().map(moved).collect(), data.succs.iter().map(moved).collect());
        let copy = func.blocks.push(BlockData { insts, preds, succs, weights: data.weights.clone() });
        let end = func.terminator(copy);
        if func[end].op == Op::Return {
            results.extend(func.args(end));
            func.redefine(end, Op::Jump, &[]);
            func.add_edge(copy, rest);
        }
    }
    func.add_jump(block, Block::new(first));
    if func[call].ty != Type::VOID {
        func.redefine(call, Op::Phi, &results);
        func.blocks[rest].insts.insert(0, call);
    }
    first..func.blocks.len()
}

/// The arguments of a call, with a copy made of each that is passed `byval`.
fn pass_arguments(job: &Job, func: &mut Function, block: Block, call: Value, objects: &mut Vec<Value>) -> Vec<Value> {
    let mut args = func.args(call)[1..].to_vec();
    let prototype = func[func.args(call)[0]].symbol().and_then(|symbol| job.module.prototype(symbol));
    for (arg, param) in args.iter_mut().zip(prototype.iter().flat_map(|prototype| &prototype.params)) {
        let Some(ty) = param.attributes.pointee.filter(|_| param.attributes.flags.contains(ParamFlags::BY_VALUE))
        else {
            continue;
        };
        let source_align = param.attributes.align.map_or(1, u64::from);
        let node =
            |op, ty, align| Node::new(op, ty).with_access(Access::empty().with_align(align)).at(func[call].position);
        let (object, copy) = (
            node(Op::Alloca, param.ty, source_align.max(job.module.align_of(ty))),
            node(Op::Intrinsic(Intrinsic::Memcpy), Type::VOID, source_align),
        );
        let (size, is_volatile) = (func.constant(Type::I64, job.module.size_of(ty)), func.constant(Type::I1, 0));
        let object = func.add(object, &[size]);
        let copy = func.add(copy, &[object, *arg, size, is_volatile]);
        func.blocks[block].insts.push(copy);
        *arg = *objects.push_mut(object);
    }
    args
}

/// Copies every node of `callee`, and gives the value that each became.
fn copy_values(module: &Module, func: &mut Function, callee: &Function, call: Value, args: &[Value]) -> Vec<Value> {
    let call = func[call].position;
    // A library's instructions have no place of their own.
    let place = |original: Position| match original {
        Position::NONE => call,
        _ if module.has_debug_info => module.inlined.push(Inlined { original, call }),
        _ => original,
    };
    let mut values = Vec::with_capacity(callee.value_count());
    for value in (0..callee.value_count()).map(Value::new) {
        let (node, data) = (callee[value], callee[value].data as usize);
        let data = match node.op {
            // The callee of a call marked `tail` may now be given this function's stack objects.
            Op::Call => push(&mut func.calls, CallInfo { tail: TailCall::None, ..callee.calls[data].clone() }),
            Op::InlineAsm => push(&mut func.asms, callee.asms[data].clone()),
            Op::Metadata => push(&mut func.strings, callee.strings[data].clone()),
            Op::Shuffle => func.add_shuffle_mask(callee.shuffle_mask(value)),
            _ => node.data,
        };
        values.push(match node.op {
            Op::Param => args[data as usize],
            // A constant's members are interned before it.
            op if op.is_constant() => {
                let members: Vec<Value> = callee.args(value).iter().map(|member| values[member.index()]).collect();
                func.intern(node, &members)
            }
            _ => func.add(node.with_data(data).at(place(node.position)), callee.args(value)),
        });
    }
    for &inst in callee.blocks.values().flat_map(|block| &block.insts) {
        func.args_mut(values[inst.index()]).iter_mut().for_each(|arg| *arg = values[arg.index()]);
    }
    let bounds = callee.upper_bounds.iter().filter(|&&(value, _)| !callee[value].op.is_leaf());
    func.upper_bounds.extend(bounds.map(|&(value, largest)| (values[value.index()], largest)));
    values
}

/// Gives the new item's index.
fn push<T>(list: &mut Vec<T>, item: T) -> u32 {
    list.push(item);
    list.len() as u32 - 1
}
