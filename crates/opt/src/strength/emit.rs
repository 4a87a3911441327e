//! Writes the code of plans. It is plain: the rewriting walk folds it, and finds what two plans share.

use planish_ir::graph::Loop;
use planish_ir::{Block, Function, Node, Op, Position, Type, Value};
use rustc_hash::FxHashMap;

use super::plan::{Plan, Series};
use super::sum::{Atom, Scope, Term, Terms, Widening};
use crate::motion::preheader;

/// The new instructions of one loop.
#[derive(Default)]
pub(super) struct Emitter {
    /// The phi or the invariant for regular terms, and the constant that it includes.
    regulars: FxHashMap<(Type, Terms), (Value, u64)>,
    before_loop: Vec<Value>,
    phis: Vec<Value>,
    increments: Vec<Value>,
}

pub(super) struct Writer<'a> {
    pub func: &'a mut Function,
    pub scope: &'a Scope<'a>,
    pub list: &'a mut Vec<Value>,
    pub position: Position,
}

impl Emitter {
    /// Adds to `list` what stands for `old`. Of plans that share terms, the one with the least constant comes first.
    pub fn write(
        &mut self,
        func: &mut Function,
        scope: &Scope,
        old: Value,
        plan: &Plan,
        list: &mut Vec<Value>,
    ) -> Value {
        let (ty, position) = (func[old].ty, func[old].position);
        let (base, included) = self.regular(func, scope, &plan.base, plan.constant, position);
        let offset = plan.offset.as_ref().map(|offset| (offset, self.regular(func, scope, offset, 0, position)));
        let mut writer = Writer { func, scope, list, position };
        let mut value = writer.add_terms(ty, base, &plan.base.irregular);
        if let Some((series, (regular, included))) = offset {
            let word = writer.add_terms(Type::I32, regular, &series.irregular);
            let word = writer.add_constant(Type::I32, word, included.wrapping_neg());
            let wide = writer.resize((word, Widening::Unsigned), scope.layout.index_type(ty));
            value = writer.add(value, Some(wide));
        }
        writer.add_constant(ty, value, plan.constant.wrapping_sub(included))
    }

    fn regular(
        &mut self,
        func: &mut Function,
        scope: &Scope,
        series: &Series,
        constant: u64,
        position: Position,
    ) -> (Option<Value>, u64) {
        // A pointer that changes irregularly leaves only offsets here.
        let has_pointer = series.regular.iter().flat_map(Term::values).any(|value| func[value].ty.is_pointer());
        let ty = if has_pointer { series.ty } else { integer_type(scope, series.ty) };
        let key = (ty, series.regular.clone());
        if series.regular.is_empty() {
            return (None, 0);
        } else if let Some(&(value, included)) = self.regulars.get(&key) {
            return (Some(value), included);
        }
        let (fixed, steps) = series.regular.split_at(series.regular.partition_point(|term| !term.is_step));
        let mut writer = Writer { func, scope, list: &mut self.before_loop, position };
        // The walk would move a pointer's constant back into the loop.
        let included = if ty.is_pointer() && steps.is_empty() { 0 } else { constant };
        let start = writer.add_terms(ty, None, fixed);
        let mut value = writer.add_constant(ty, start, included);
        if let Some(step) = writer.add_terms(ty, None, steps) {
            let phi = *self.phis.push_mut(func.add(Node::new(Op::Phi, ty).at(position), &[value, value]));
            let next = Writer { func, scope, list: &mut self.increments, position }.add(Some(phi), Some(step));
            (func.args_mut(phi)[1], value) = (next.unwrap_or(phi), phi);
        }
        self.regulars.insert(key, (value, included));
        (Some(value), included)
    }

    pub fn finish(self, func: &mut Function, scope: &Scope, id: Loop) {
        let header = scope.flow.loops.header(id);
        insert_at_end(func, scope, preheader(func, scope.flow.loops, id), self.before_loop);
        func.blocks[header].insts.splice(..0, self.phis);
        // A latch that holds only its jump costs nothing.
        let latch = func.blocks[header].preds[1].block;
        let last = match func.blocks[latch].preds[..] {
            [edge] if func.blocks[latch].insts.len() == 1 && latch != header => edge.block,
            _ => latch,
        };
        insert_at_end(
            func,
            scope,
            if scope.flow.loops.innermost(last) == Some(id) { last } else { latch },
            self.increments,
        );
    }
}

/// A scalar comparison stays next to its branch, since an addition would overwrite its result.
fn insert_at_end(func: &mut Function, scope: &Scope, block: Block, new: Vec<Value>) {
    let kept = match func.blocks[block].insts[..] {
        [.., test, branch]
            if matches!(func[test].op, Op::ICmp(_)) && !scope.banks.is_vector(test) && func.args(branch) == [test] =>
        {
            2
        }
        _ => 1,
    };
    let insts = &mut func.blocks[block].insts;
    insts.splice(insts.len() - kept..insts.len() - kept, new);
}

fn integer_type(scope: &Scope, ty: Type) -> Type {
    if ty.is_pointer() { scope.layout.index_type(ty) } else { ty }
}

/// `None` stands for zero.
impl Writer<'_> {
    fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        *self.list.push_mut(self.func.add(Node::new(op, ty).at(self.position), args))
    }

    fn add(&mut self, first: Option<Value>, second: Option<Value>) -> Option<Value> {
        let Some((first, second)) = first.zip(second) else { return first.or(second) };
        let (first, second) = if self.func[second].ty.is_pointer() { (second, first) } else { (first, second) };
        let ty = self.func[first].ty;
        Some(self.emit(if ty.is_pointer() { Op::PtrAdd } else { Op::Add }, ty, &[first, second]))
    }

    pub fn add_constant(&mut self, ty: Type, value: Option<Value>, bits: u64) -> Value {
        let constant = self.func.constant(integer_type(self.scope, ty), bits);
        self.add(value, Some(constant).filter(|_| bits != 0)).unwrap_or(constant)
    }

    /// Uniform terms are added first, which the scalar unit can do.
    pub fn add_terms(&mut self, ty: Type, mut start: Option<Value>, terms: &[Term]) -> Option<Value> {
        for is_vector in [false, true] {
            let mut part = None;
            for term in terms.iter().filter(|term| self.scope.is_vector(term) == is_vector) {
                let product = self.product(integer_type(self.scope, ty), term);
                part = self.add(part, Some(product));
            }
            start = self.add(start, part);
        }
        start
    }

    fn product(&mut self, ty: Type, term: &Term) -> Value {
        let scale = Some(self.func.constant(ty, term.scale));
        let [atom, factor] = [term.atom, term.factor].map(|atom| atom.map(|atom| self.resize(atom, ty)));
        let factors = [atom, factor, scale.filter(|_| term.scale != 1 || atom.is_none())].into_iter().flatten();
        factors.reduce(|product, factor| self.emit(Op::Mul, ty, &[product, factor])).expect("a term has a scale")
    }

    fn resize(&mut self, (value, widening): Atom, ty: Type) -> Value {
        let own = self.func[value].ty;
        match widening {
            _ if own == ty || own.is_pointer() => value,
            _ if own.element_bits() > ty.element_bits() => self.emit(Op::Trunc, ty, &[value]),
            Widening::Signed => self.emit(Op::SExt, ty, &[value]),
            _ => self.emit(Op::ZExt, ty, &[value]),
        }
    }
}
