//! Names the types of a kernel's parameters for its metadata, so that a launch can be checked against them.
//!
//! A pointer has no type of its own in the IR. It points to `float` if all that the kernel loads and stores through it
//! is floats, and it treats them as numbers. A copy of integers or of vectors says nothing, since that is how programs
//! move bytes.
//!
//! Needs: the body as it was read. Later passes merge and split accesses.
//! Cost: one walk, which joins the pointers that may be derived from one another (after Steensgaard, 1996); and one of
//! each function that is handed such a pointer.

use cranelift_entity::EntityRef;
use planish_ir::{Bodies, Compound, Function, Kind, Module, Node, Op, Param, ParamFlags, SymbolId, Type, Value};
use rustc_hash::FxHashMap;

/// How many calls deep a pointer is followed.
const DEEPEST_CALL: u32 = 8;

/// What is known of the memory behind a set of pointers.
#[derive(Clone, Copy, Default)]
struct Evidence {
    /// The element of every access so far, or `VOID` if they differ.
    element: Option<Type>,
    holds_numbers: bool,
}

impl Evidence {
    fn add(&mut self, other: Self) {
        let differ = self.element.zip(other.element).is_some_and(|(own, other)| own != other);
        self.element = if differ { Some(Type::VOID) } else { self.element.or(other.element) };
        self.holds_numbers |= other.holds_numbers;
    }
}

#[derive(Default)]
pub struct Pointees {
    /// A union-find forest over the values. A root is the least of its set, so a parameter if the set has one.
    parents: Vec<u32>,
    /// The address of each access, and what it shows.
    accesses: Vec<(Value, Evidence)>,
    calls: Vec<Value>,
    /// For each parameter, the type of the numbers that it points to.
    pub found: Vec<Option<Type>>,
}

/// What called functions show of their parameters.
struct Callees<'a> {
    module: &'a Module,
    bodies: &'a dyn Bodies,
    known: FxHashMap<SymbolId, Vec<Evidence>>,
    depth: u32,
}

impl Callees<'_> {
    fn evidence(&mut self, callee: SymbolId, param: usize) -> Evidence {
        if self.module.definition(callee).is_some() && self.depth < DEEPEST_CALL && !self.known.contains_key(&callee) {
            // A recursive call adds nothing. A body that is damaged is reported when it is compiled.
            self.known.insert(callee, Vec::new());
            let mut func = Function::default();
            if self.bodies.read(self.module, callee, &mut func).is_ok() {
                self.depth += 1;
                let evidence = Pointees::default().of_params(&func, self);
                self.depth -= 1;
                self.known.insert(callee, evidence);
            }
        }
        self.known.get(&callee).and_then(|params| params.get(param)).copied().unwrap_or_default()
    }
}

impl Pointees {
    pub fn compute(&mut self, module: &Module, bodies: &dyn Bodies, func: &Function) {
        let params = self.of_params(func, &mut Callees { module, bodies, known: FxHashMap::default(), depth: 0 });
        // Narrow integers often hold the bits of something else.
        let is_telling = |ty: &Type| ty.is_float() || [Type::I32, Type::I64].contains(ty);
        self.found.clear();
        self.found.extend(params.iter().map(|it| it.element.filter(is_telling).filter(|_| it.holds_numbers)));
    }

    fn of_params(&mut self, func: &Function, callees: &mut Callees) -> Vec<Evidence> {
        self.calls.clear();
        self.parents.clear();
        self.parents.extend(0..func.value_count() as u32);
        self.accesses.clear();
        for value in func.insts() {
            self.visit(func, value);
        }
        let mut sets = vec![Evidence::default(); func.params().count()];
        for index in 0..self.accesses.len() {
            let (address, evidence) = self.accesses[index];
            sets.get_mut(self.root(address)).into_iter().for_each(|set| set.add(evidence));
        }
        for index in 0..self.calls.len() {
            let args = func.args(self.calls[index]);
            let Some(callee) = func[args[0]].symbol() else { continue };
            for (param, &arg) in args[1..].iter().enumerate().filter(|&(_, &arg)| func[arg].ty.is_pointer()) {
                if let Some(set) = sets.get_mut(self.root(arg)).filter(|_| slot(func, arg).is_none()) {
                    set.add(callees.evidence(callee, param));
                }
            }
        }
        func.params().map(|param| sets[self.root(param)]).collect()
    }

    fn visit(&mut self, func: &Function, value: Value) {
        let node = &func[value];
        match node.op {
            Op::Load => self.access(func, node.arg(0), value, false),
            Op::Store => self.access(func, node.arg(0), node.arg(1), is_computed(func, node.arg(1))),
            Op::Call => self.calls.push(value),
            Op::AtomicRmw(_) | Op::CmpXchg => self.access(func, node.arg(0), node.arg(1), false),
            Op::PtrAdd | Op::AddrSpaceCast | Op::Select | Op::Phi | Op::Freeze if node.ty.is_pointer() => {
                for &source in func.args(value) {
                    if func[source].ty.is_pointer() && slot(func, source).is_none() {
                        self.join(func, value, source);
                    }
                }
            }
            _ if is_arithmetic(node) => {
                let loads = func.args(value).iter().map(|&source| &func[source]).filter(|source| source.op == Op::Load);
                let numbers = Evidence { element: None, holds_numbers: true };
                let addresses = loads.map(|load| load.arg(0)).filter(|&address| slot(func, address).is_none());
                self.accesses.extend(addresses.map(|address| (address, numbers)));
            }
            _ => {}
        }
    }

    fn access(&mut self, func: &Function, address: Value, data: Value, is_computed: bool) {
        let ty = func[data].ty;
        match slot(func, address) {
            // Unoptimised code keeps its pointers in stack slots. A slot stands for the pointers that it holds.
            Some(slot) if ty.is_pointer() => self.join(func, slot, data),
            Some(_) => {}
            None => {
                let holds_numbers = is_computed || (ty.is_float() && !ty.is_vector());
                self.accesses.push((address, Evidence { element: Some(ty.element()), holds_numbers }));
            }
        }
    }

    fn join(&mut self, func: &Function, first: Value, second: Value) {
        // Unrelated pointers share a constant such as null.
        if !func[second].op.is_constant() {
            let (first, second) = (self.root(first), self.root(second));
            self.parents[first.max(second)] = first.min(second) as u32;
        }
    }

    fn root(&mut self, value: Value) -> usize {
        planish_ir::union_find::root(&mut self.parents, value.index())
    }
}

/// The stack object that this is the address of.
fn slot(func: &Function, address: Value) -> Option<Value> {
    let uncast = if func[address].op == Op::AddrSpaceCast { func[address].arg(0) } else { address };
    (func[uncast].op == Op::Alloca).then_some(uncast)
}

fn is_computed(func: &Function, value: Value) -> bool {
    is_arithmetic(&func[value]) && func.args(value).iter().any(|&source| !func[source].op.is_constant())
}

fn is_arithmetic(node: &Node) -> bool {
    use Op::*;
    matches!(node.op, Add | Sub | Mul | SDiv | SRem | SExt | SiToFp | FpToSi | FAdd | FSub | FMul | FDiv | FCmp(_))
}

/// The parameter's type as the IR spells it, or for a pointer that of its `pointee` and a star.
pub fn type_name(module: &Module, param: &Param, pointee: Option<Type>) -> Option<String> {
    let by_reference = param.attributes.pointee.filter(|_| param.attributes.flags.contains(ParamFlags::BY_REFERENCE));
    let mut ty = by_reference.unwrap_or(param.ty);
    while let Some(Compound::Struct { fields, .. }) = module.types.compound(ty)
        && let [only] = **fields
    {
        ty = only;
    }
    match ty {
        _ if ty.is_vector() => Some(format!("<{} x {}>", ty.lanes(), number_name(ty.element())?)),
        _ if ty.is_pointer() && ty == param.ty && by_reference.is_none() => Some(number_name(pointee?)? + "*"),
        _ => number_name(ty),
    }
}

fn number_name(ty: Type) -> Option<String> {
    Some(match ty.kind() {
        Kind::Int => format!("i{}", ty.element_bits()),
        Kind::Half => "half".into(),
        Kind::BFloat => "bfloat".into(),
        Kind::Float => "float".into(),
        Kind::Double => "double".into(),
        _ => return None,
    })
}
