//! The rules that one instruction must meet: its types, its orderings and its place in the block.

use rustc_hash::FxHashMap;

use super::fault;
use crate::{
    AtomicOp, Block, Compound, Error, Function, Intrinsic, Module, Node, Op, Ordering, Prototype, Result, Type, Value,
};

#[derive(Default)]
pub(super) struct Checker {
    /// The uses of intrinsics that have passed (the intrinsic, the result, then the arguments), with their immediates.
    accepted: FxHashMap<(Intrinsic, Vec<Type>), u32>,
    key: Vec<Type>,
    cases: Vec<Value>,
}

/// The block that is being checked.
pub(super) struct Site<'a> {
    pub module: &'a Module,
    pub prototype: &'a Prototype,
    pub func: &'a Function,
    pub block: Block,
    pub phis: usize,
}

impl Checker {
    #[inline(always)]
    pub fn check(&mut self, site: &Site, index: usize, inst: Value, node: &Node, args: &[Value]) -> Result<()> {
        let &Site { module, prototype, func, block, phis } = site;
        if !types_fit(module, prototype, func, node, args) {
            return Err(mismatch(module, func, inst, format!("'{}' cannot have", node.op.mnemonic())));
        }
        let data = &func.blocks[block];
        let complaint = match node.op {
            Op::Phi if index >= phis => Some("must come before the other instructions of its block"),
            Op::Phi if args.len() != data.preds.len() => Some("needs one value for each predecessor"),
            Op::Phi if block == Block::ENTRY => Some("cannot stand in the entry block"),
            Op::LandingPad if index != phis => Some("must be the first instruction after the phis"),
            Op::LandingPad | Op::Resume if prototype.personality.or(func.inherited.personality).is_none() => {
                Some("needs a personality function")
            }
            Op::Load | Op::Store if !node.access().is_atomic() => None,
            Op::Load | Op::Store | Op::AtomicRmw(_) | Op::CmpXchg | Op::Fence => atomic_fault(module, func, node, args),
            Op::Shuffle if !mask_fits(func, inst) => Some("has a lane that neither vector has"),
            Op::Intrinsic(intrinsic) => return self.check_intrinsic(module, func, inst, intrinsic),
            op if op.is_terminator() && index + 1 != data.insts.len() => Some("must be the last of its block"),
            Op::Switch if self.has_duplicates(&args[1..]) => Some("has the same case twice"),
            _ => None,
        };
        complaint.map_or(Ok(()), |complaint| fault(func, inst, complaint))
    }

    #[inline(never)]
    fn has_duplicates(&mut self, constants: &[Value]) -> bool {
        self.cases.clear();
        self.cases.extend_from_slice(constants);
        self.cases.sort_unstable();
        self.cases.windows(2).any(|pair| pair[0] == pair[1])
    }

    #[inline(never)]
    fn check_intrinsic(&mut self, module: &Module, func: &Function, inst: Value, intrinsic: Intrinsic) -> Result<()> {
        let (image, args) = match intrinsic.is_image().then(|| func.image(inst)) {
            Some(Some((image, args))) => (Some(image), args),
            Some(None) => return Err(Error::new(func[inst].position, "this image intrinsic is unknown")),
            None => (None, func.args(inst)),
        };
        let name = std::fmt::from_fn(|f| match image {
            Some(image) => write!(f, "{image}"),
            None => f.write_str(intrinsic.name()),
        });
        let mut key = (intrinsic, std::mem::take(&mut self.key));
        key.1.clear();
        key.1.push(func[inst].ty);
        key.1.extend(args.iter().map(|&arg| func[arg].ty));
        let mut immediates = match self.accepted.get(&key).filter(|_| image.is_none()) {
            Some(&immediates) => immediates,
            None => {
                let signature = image.map_or_else(|| intrinsic.typing(), |image| image.typing());
                if signature.overloads(key.1[0], &key.1[1..], &module.types).is_none() {
                    return Err(mismatch(module, func, inst, format!("llvm.{name} is {signature}, and cannot have")));
                }
                self.accepted.insert(key.clone(), signature.immediates());
                signature.immediates()
            }
        };
        self.key = key.1;
        while immediates != 0 {
            let index = immediates.trailing_zeros() as usize;
            if func[args[index]].op != Op::Const {
                let message = format!("argument {} of llvm.{name} must be a constant", index + 1);
                return Err(Error::new(func[inst].position, message));
            }
            immediates &= immediates - 1;
        }
        Ok(())
    }
}

#[cold]
fn mismatch(module: &Module, func: &Function, inst: Value, start: String) -> Error {
    let args: Vec<_> = func.args(inst).iter().map(|&arg| module.type_name(func[arg].ty).to_string()).collect();
    let result = module.type_name(func[inst].ty);
    Error::new(func[inst].position, format!("{start} the types ({}) -> {result}", args.join(", ")))
}

fn mask_fits(func: &Function, shuffle: Value) -> bool {
    let lanes = 2 * func[func[shuffle].arg(0)].ty.lanes();
    func.shuffle_mask(shuffle).iter().all(|&lane| lane < lanes || lane == Function::POISON_LANE)
}

#[inline(always)]
fn types_fit(module: &Module, prototype: &Prototype, func: &Function, node: &Node, args: &[Value]) -> bool {
    use Op::*;
    let (ty, of) = (node.ty, |value: Value| func[value].ty);
    let is_pointer = |ty: Type| ty.is_pointer() && !ty.is_vector();
    let is_integer = |ty: Type| ty.is_int() && !ty.is_vector();
    let is_sized = |ty| module.types.is_sized(ty);
    let member = |whole| module.types.member(whole, node.data.into(), &module.layout).map(|(member, _)| member);
    match (node.op, args) {
        (Add | Sub | Mul | UMulHigh | SMulHigh | UDiv | SDiv | URem | SRem, &[a, b])
        | (Shl | LShr | AShr | And | Or | Xor, &[a, b]) => ty.is_int() && of(a) == ty && of(b) == ty,
        (FAdd | FSub | FMul | FDiv | FRem, &[a, b]) => ty.is_float() && of(a) == ty && of(b) == ty,
        (FNeg, &[a]) => ty.is_float() && of(a) == ty,
        (ICmp(_), &[a, b]) => (of(a).is_int() || of(a).is_pointer()) && of(a) == of(b) && ty == bools(of(a)),
        (FCmp(_), &[a, b]) => of(a).is_float() && of(a) == of(b) && ty == bools(of(a)),
        (Select, &[c, a, b]) => (of(c) == Type::I1 || of(c) == bools(ty)) && of(a) == ty && of(b) == ty && is_sized(ty),
        (Freeze, &[_]) | (Phi, _) => is_sized(ty) && args.iter().all(|&arg| of(arg) == ty),
        (PtrAdd, &[p, offset]) => ty.is_pointer() && of(p) == ty && of(offset) == module.layout.index_type(ty),
        (BuildVector, _) => {
            ty.is_vector() && args.len() == ty.lanes() as usize && args.iter().all(|&arg| of(arg) == ty.element())
        }
        (ExtractElement, &[v, index]) => of(v).is_vector() && ty == of(v).element() && is_integer(of(index)),
        (InsertElement, &[v, x, index]) => {
            ty.is_vector() && of(v) == ty && of(x) == ty.element() && is_integer(of(index))
        }
        (Shuffle, &[a, b]) => of(a).is_vector() && of(a) == of(b) && ty.is_vector() && ty.element() == of(a).element(),
        (ExtractValue, &[whole]) => member(of(whole)) == Some(ty),
        (InsertValue, &[whole, x]) => of(whole) == ty && member(ty) == Some(of(x)),
        (Alloca, &[size]) => is_pointer(ty) && of(size) == Type::I64,
        (Load | VaArg, &[p]) => is_pointer(of(p)) && is_sized(ty),
        (Store, &[p, x]) => is_pointer(of(p)) && is_sized(of(x)) && ty == Type::VOID,
        (AtomicRmw(op), &[p, x]) => {
            use AtomicOp::{FAdd, FMax, FMaximum, FMin, FMinimum, FSub, Xchg};
            let fits = match op {
                Xchg => !ty.is_compound(),
                FAdd | FSub | FMax | FMin | FMaximum | FMinimum => ty.is_float(),
                _ => is_integer(ty),
            };
            fits && is_pointer(of(p)) && of(x) == ty
        }
        (CmpXchg, &[p, old, new]) => {
            let pair = [of(old), Type::I1];
            matches!(module.types.compound(ty), Some(Compound::Struct { fields, .. }) if **fields == pair)
                && is_pointer(of(p))
                && (is_integer(of(old)) || is_pointer(of(old)))
                && of(new) == of(old)
        }
        (Call | Invoke | CallBranch, &[callee, ref rest @ ..]) => {
            let signature = func.calls.get(node.data as usize).and_then(|call| module.types.compound(call.signature));
            let Some(Compound::Function { result, params, variadic }) = signature else { return false };
            is_pointer(of(callee))
                && *result == ty
                && (rest.len() == params.len() || (*variadic && rest.len() > params.len()))
                && rest.iter().zip(params).all(|(&arg, &param)| of(arg) == param)
                && rest.iter().all(|&arg| is_sized(of(arg)))
        }
        (Intrinsic(_), _) => true,
        (LandingPad, _) => is_sized(ty) && args.iter().all(|&arg| is_pointer(of(arg)) || of(arg).is_compound()),
        (Fence | Jump | Unreachable, []) | (Resume, [_]) => ty == Type::VOID,
        (Branch, &[condition]) => of(condition) == Type::I1,
        (Switch, &[value, ref cases @ ..]) => {
            is_integer(of(value))
                && cases.iter().all(|&case| of(case) == of(value) && matches!(func[case].op, Const | WideConst))
        }
        (IndirectBranch, &[address]) => is_pointer(of(address)),
        // Expansion returns a value in as many parts as the target needs.
        (Return, _) => args.is_empty() || prototype.result.ty != Type::VOID,
        (op, &[from]) => module.converts(op, of(from), ty),
        _ => false,
    }
}

fn bools(ty: Type) -> Type {
    ty.with_element(Type::I1)
}

impl Module {
    /// Whether `op` is a conversion that can take one type to the other.
    #[inline]
    pub fn converts(&self, op: Op, from: Type, to: Type) -> bool {
        let (ints, floats) = (from.is_int() && to.is_int(), from.is_float() && to.is_float());
        let pointers = from.is_pointer() && to.is_pointer();
        let elements_fit = match op {
            Op::Trunc => ints && from.element_bits() > to.element_bits(),
            Op::ZExt | Op::SExt => ints && from.element_bits() < to.element_bits(),
            Op::FpTrunc => floats && from.element_bits() > to.element_bits(),
            Op::FpExt => floats && from.element_bits() < to.element_bits(),
            Op::FpToUi | Op::FpToSi => from.is_float() && to.is_int(),
            Op::UiToFp | Op::SiToFp => from.is_int() && to.is_float(),
            Op::PtrToInt => from.is_pointer() && to.is_int(),
            Op::IntToPtr => from.is_int() && to.is_pointer(),
            Op::AddrSpaceCast => pointers && from.element() != to.element(),
            Op::Bitcast => {
                let bits = self.layout.bits(from);
                // Expansion sees a pointer that no register holds, such as a buffer resource, as a vector.
                let is_plain =
                    |ty: Type, other: Type| !ty.is_pointer() || bits > 64 && !ty.is_vector() && other.is_vector();
                let plain = is_plain(from, to) && is_plain(to, from);
                return bits != 0 && bits == self.layout.bits(to) && (plain || from.element() == to.element());
            }
            _ => false,
        };
        elements_fit && bools(from) == bools(to)
    }
}

#[inline(never)]
fn atomic_fault(module: &Module, func: &Function, node: &Node, args: &[Value]) -> Option<&'static str> {
    use Ordering::*;
    let (ordering, failure) = (node.access().ordering(), node.access().failure_ordering());
    let ordering_fits = match node.op {
        Op::Load => !matches!(ordering, Release | AcquireRelease),
        Op::Store => !matches!(ordering, Acquire | AcquireRelease),
        Op::Fence => ordering.acquires() || ordering.releases(),
        Op::CmpXchg if !matches!(failure, Monotonic | Acquire | SequentiallyConsistent) => false,
        _ => !matches!(ordering, NotAtomic | Unordered),
    };
    let bits = module.layout.bits(args.get(1).map_or(node.ty, |&value| func[value].ty));
    if !ordering_fits {
        Some("cannot have this ordering")
    } else if node.op != Op::Fence && (bits < 8 || !bits.is_power_of_two()) {
        Some("is atomic, so its size must be a power of two bytes")
    } else {
        None
    }
}
