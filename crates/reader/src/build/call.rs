//! Calls of intrinsics: those that mean nothing to a back end, and the names and forms of older releases.

use planish_ir::{
    Access, AtomicOp, Block, CallInfo, Effects, Error, Flags, FloatPredicate, Image, InlineAsm, Intrinsic,
};
use planish_ir::{Keyword, Node, Op, Ordering, Position, Result, Scope, Type, Value};
use smallvec::SmallVec;

use super::Builder;

/// The bit of a buffer access's last argument that makes it volatile.
const VOLATILE_BUFFER_ACCESS: u64 = 1 << 31;

const SIGNALLING: Op = Op::FCmp(FloatPredicate::True);
const QUIET: Op = Op::FCmp(FloatPredicate::False);

/// What a name that starts with `llvm.` stands for.
#[derive(Clone, Copy)]
pub enum Builtin {
    Intrinsic(Intrinsic),
    /// An intrinsic that `atomicrmw` has replaced.
    Atomic(AtomicOp),
    Image(Image),
    /// `llvm.experimental.constrained`, with the plain operation. That of a comparison is in its arguments; here it has
    /// [`SIGNALLING`] or [`QUIET`].
    Constrained(Op),
    /// Calls of it are left out, with their arguments unread.
    Dropped {
        declares_scope: bool,
    },
}

const DROPPED: Builtin = Builtin::Dropped { declares_scope: false };

/// The names that LLVM has given up since release 15, without their type suffixes.
const RETIRED: [(&str, Builtin); 19] = {
    use {AtomicOp::*, Builtin::Atomic};
    [
        ("llvm.dbg.addr", DROPPED),
        ("llvm.flt.rounds", Builtin::Intrinsic(Intrinsic::GetRounding)),
        ("llvm.experimental.stepvector", Builtin::Intrinsic(Intrinsic::Stepvector)),
        ("llvm.experimental.vector.reverse", Builtin::Intrinsic(Intrinsic::VectorReverse)),
        ("llvm.aarch64.neon.frintn", Builtin::Intrinsic(Intrinsic::Roundeven)),
        ("llvm.amdgcn.ldexp", Builtin::Intrinsic(Intrinsic::Ldexp)),
        ("llvm.amdgcn.atomic.inc", Atomic(UIncWrap)),
        ("llvm.amdgcn.atomic.dec", Atomic(UDecWrap)),
        ("llvm.amdgcn.atomic.cond.sub.u32", Atomic(USubCond)),
        ("llvm.amdgcn.global.atomic.csub", Atomic(USubSat)),
        ("llvm.amdgcn.ds.fadd", Atomic(FAdd)),
        ("llvm.amdgcn.ds.fmin", Atomic(FMin)),
        ("llvm.amdgcn.ds.fmax", Atomic(FMax)),
        ("llvm.amdgcn.flat.atomic.fadd", Atomic(FAdd)),
        ("llvm.amdgcn.flat.atomic.fmin", Atomic(FMin)),
        ("llvm.amdgcn.flat.atomic.fmax", Atomic(FMax)),
        ("llvm.amdgcn.global.atomic.fadd", Atomic(FAdd)),
        ("llvm.amdgcn.global.atomic.fmin", Atomic(FMin)),
        ("llvm.amdgcn.global.atomic.fmax", Atomic(FMax)),
    ]
};

impl Builtin {
    pub fn from_symbol(symbol: &[u8]) -> Option<Builtin> {
        use Intrinsic::*;
        let is_named = |name: &str| matches!(symbol.strip_prefix(name.as_bytes()), Some([] | [b'.', ..]));
        match Intrinsic::from_symbol(symbol) {
            Some(DbgAssign | DbgDeclare | DbgLabel | DbgValue | Donothing)
            | Some(ExperimentalConvergenceAnchor | ExperimentalConvergenceEntry | ExperimentalConvergenceLoop) => {
                Some(DROPPED)
            }
            Some(ExperimentalNoaliasScopeDecl) => Some(Builtin::Dropped { declares_scope: true }),
            Some(intrinsic) => Some(Builtin::Intrinsic(intrinsic)),
            // It keeps a value alive for a debugger, which is told of no variables.
            None if symbol == b"llvm.fake.use" => Some(DROPPED),
            None if let Some(name) = symbol.strip_prefix(b"llvm.experimental.constrained.") => {
                plain_operation(name.split(|&byte| byte == b'.').next()?).map(Builtin::Constrained)
            }
            None if let Some(image) = Image::from_symbol(symbol) => Some(Builtin::Image(image)),
            None => RETIRED.iter().find(|(name, _)| is_named(name)).map(|&(_, builtin)| builtin),
        }
    }

    pub fn unknown<T>(symbol: &[u8], at: Position) -> Result<T> {
        let name = String::from_utf8_lossy(symbol);
        Err(Error::new(at, format!("the intrinsic {name} is unknown, or is not supported")))
    }
}

fn plain_operation(name: &[u8]) -> Option<Op> {
    use Op::*;
    match Op::from_keyword(name) {
        Some(op @ (FAdd | FSub | FMul | FDiv | FRem | FpTrunc | FpExt | FpToSi | FpToUi | SiToFp | UiToFp)) => Some(op),
        _ if name == b"fcmps" => Some(SIGNALLING),
        _ if name == b"fcmp" => Some(QUIET),
        _ => planish_ir::Intrinsic::from_symbol(&[b"llvm.", name].concat()).map(Op::Intrinsic),
    }
}

impl Builder<'_> {
    /// `align` is the least that the call gives its pointer arguments.
    #[inline]
    pub fn builtin(&mut self, builtin: Builtin, ty: Type, flags: Flags, args: &[Value], align: u64) -> Result<Value> {
        match builtin {
            Builtin::Intrinsic(intrinsic) => {
                Ok(self.intrinsic(intrinsic, Node::new(Op::Intrinsic(intrinsic), ty).with_flags(flags), args, align))
            }
            Builtin::Atomic(op) => self.retired_atomic(op, ty, args),
            Builtin::Image(image) => {
                let name = self.func.constant(Type::I32, image.to_bits().into());
                Ok(self.emit(Node::new(Op::Intrinsic(image.intrinsic()), ty), &[args, &[name]].concat()))
            }
            Builtin::Constrained(op) => self.constrained(op, ty, flags, args),
            Builtin::Dropped { declares_scope } if matches!(ty, Type::VOID | Type::TOKEN) => {
                self.buffers.hints.has_local_scopes |= declares_scope && self.block != Block::ENTRY;
                Ok(self.zero(ty))
            }
            Builtin::Dropped { .. } => self.error("this intrinsic gives no such value"),
        }
    }

    fn intrinsic(&mut self, intrinsic: Intrinsic, node: Node, args: &[Value], align: u64) -> Value {
        use Intrinsic::*;
        match (intrinsic, args) {
            // Before LLVM 22, these had a size or an alignment among their arguments, or a narrower one.
            (LifetimeStart | LifetimeEnd, &[_, object]) => self.emit(node, &[object]),
            (MaskedLoad | MaskedGather | MaskedStore | MaskedScatter, [_, _, _, _]) => {
                let mut args = SmallVec::<[Value; 4]>::from_slice(args);
                let given = args.remove(if node.ty == Type::VOID { 2 } else { 1 });
                let align = self.func[given].bits().filter(|align| align.is_power_of_two()).unwrap_or(1);
                self.emit(node.with_access(Access::default().with_align(align)), &args)
            }
            (AmdgcnMakeBufferRsrc, &[base, stride, size, format]) if self.type_of(size) == Type::I32 => {
                let size = self.emit(Node::new(Op::ZExt, Type::I64), &[size]);
                self.emit(node, &[base, stride, size, format])
            }
            _ if !intrinsic.effects().intersects(Effects::READS | Effects::WRITES) => self.emit(node, args),
            _ => {
                let last = args.last().and_then(|&last| self.func[last].bits()).unwrap_or(0);
                let is_volatile = match intrinsic {
                    Memcpy | MemcpyInline | Memmove | Memset | MemsetInline => last != 0,
                    _ => last & VOLATILE_BUFFER_ACCESS != 0 && intrinsic.name().contains("buffer."),
                };
                let mut access = Access::default().with_align(align);
                access.set(Access::VOLATILE, is_volatile);
                self.emit(node.with_access(access), args)
            }
        }
    }

    /// The plain operation, pinned between whatever sets the rounding mode or reads the exception flags.
    fn constrained(&mut self, mut op: Op, ty: Type, flags: Flags, args: &[Value]) -> Result<Value> {
        let (operands, notes) =
            args.split_at(args.iter().take_while(|&&arg| self.type_of(arg) != Type::METADATA).count());
        let signals = op == SIGNALLING;
        if let Op::FCmp(predicate) = &mut op {
            let word = notes.first().and_then(|&note| self.func.strings.get(self.func[note].data as usize));
            let Some(given) = word.and_then(|word| FloatPredicate::from_keyword(word.as_bytes())) else {
                return self.error("this comparison has no predicate");
            };
            *predicate = given;
        }
        let arity = match op {
            Op::Intrinsic(_) => operands.len(),
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FRem | Op::FCmp(_) => 2,
            _ => 1,
        };
        if operands.len() != arity {
            return self.error(format!("this operation takes {arity} operands"));
        }
        let pin = |this: &mut Self, value| {
            this.emit(Node::new(Op::Intrinsic(Intrinsic::Pinned), this.type_of(value)), &[value])
        };
        let operands: SmallVec<[Value; 3]> = operands.iter().map(|&operand| pin(self, operand)).collect();
        if signals {
            self.emit(Node::new(Op::Intrinsic(Intrinsic::SignalIfUnordered), Type::VOID), &operands);
        }
        let result = self.emit(Node::new(op, ty).with_flags(flags), &operands);
        Ok(pin(self, result))
    }

    /// The address and the operand may be followed by an ordering, a scope and a flag for `volatile`.
    fn retired_atomic(&mut self, op: AtomicOp, ty: Type, args: &[Value]) -> Result<Value> {
        let (&[address, operand, ref rest @ ..], 16 | 32 | 64) = (args, self.module.layout.bits(ty)) else {
            return self.error("this intrinsic takes an address, and a number of 16, 32 or 64 bits");
        };
        self.expect_type(operand, ty, self.position)?;
        let setting = |index| rest.get(index).map_or(Some(0), |&value| self.func[value].bits());
        let ordering = match setting(0) {
            Some(2) => Ordering::Monotonic,
            Some(4) => Ordering::Acquire,
            Some(5) => Ordering::Release,
            Some(6) => Ordering::AcquireRelease,
            _ => Ordering::SequentiallyConsistent,
        };
        // These always were one instruction, whatever the memory.
        let mut access = Access::NO_FINE_GRAINED_MEMORY | Access::IGNORE_DENORMAL_MODE | Access::NOT_STACK;
        access.set(Access::VOLATILE, setting(2) != Some(0));
        let access = access.with_ordering(ordering).with_scope(Scope::Agent).with_align(self.module.size_of(ty));
        // A pair of `bfloat` was spelled as integers.
        let computed = if op == AtomicOp::FAdd && ty == Type::I16.vector(2) { Type::BF16.vector(2) } else { ty };
        let operand = self.convert(Op::Bitcast, Flags::empty(), operand, computed)?;
        let old = self.emit(Node::new(Op::AtomicRmw(op), computed).with_access(access), &[address, operand]);
        self.convert(Op::Bitcast, Flags::empty(), old, ty)
    }

    /// A call of anything but an intrinsic. The callee is its first argument.
    #[inline]
    pub fn call(&mut self, node: Node, info: CallInfo, args: &[Value]) -> Value {
        self.func.calls.push(info);
        self.emit(node.with_data(self.func.calls.len() as u32 - 1), args)
    }

    pub fn inline_asm(&mut self, ty: Type, asm: InlineAsm) -> Value {
        self.func.asms.push(asm);
        self.func.add(Node::new(Op::InlineAsm, ty).with_data(self.func.asms.len() as u32 - 1), &[])
    }
}
