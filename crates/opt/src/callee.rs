//! What the inliner knows of a function that it may copy.

use planish_ir::{Block, Function, FunctionFlags, Intrinsic, Module, Op, SymbolId, TailCall, Value};

use crate::kind::cost;

/// Why a call stays one.
pub(crate) type Obstacle = &'static str;

pub(crate) struct Callee {
    pub body: Result<Function, Obstacle>,
    /// About as many instructions as its code will have.
    pub size: usize,
}

impl Callee {
    pub fn new(module: &Module, symbol: SymbolId, body: Function) -> Callee {
        let size = body.insts().map(|inst| cost(&body, &module.layout, inst)).sum();
        Callee { body: obstacle_within(module, &body, symbol).map_or(Ok(body), Err), size }
    }
}

pub(crate) fn is_call(func: &Function, inst: Value) -> bool {
    matches!(func[inst].op, Op::Call | Op::Invoke)
}

/// The defined function that an instruction calls by name.
pub(crate) fn direct_callee(module: &Module, func: &Function, inst: Value) -> Option<SymbolId> {
    is_call(func, inst)
        .then(|| func[func.args(inst)[0]].symbol())?
        .filter(|&symbol| module.definition(symbol).is_some())
}

/// Whether a call may not be inlined. Its own attribute overrules the callee's.
pub(crate) fn is_barred(module: &Module, func: &Function, call: Value) -> bool {
    let own = module.attributes[func.calls[func[call].data as usize].attributes].flags;
    module.call_flags(func, call).contains(FunctionFlags::NO_INLINE) && !own.contains(FunctionFlags::ALWAYS_INLINE)
}

/// The function that each call names, unless it is barred from inlining.
pub(crate) fn candidates(module: &Module, func: &Function) -> impl Iterator<Item = SymbolId> {
    let insts = (!func.calls.is_empty()).then(|| func.insts()).into_iter().flatten();
    insts.filter_map(|inst| direct_callee(module, func, inst).filter(|_| !is_barred(module, func, inst)))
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
