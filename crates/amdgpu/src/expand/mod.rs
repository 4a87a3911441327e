//! What the GPU's selector takes, and the expansions that use the GPU's own instructions.
//!
//! Ensures: what [`planish_opt::expand`] does, with the operations that [`Rules::action`] keeps; and parameters,
//! arguments and results as the [`call`] module describes.

mod atomic;
mod buffer;
mod call;
mod divide;
mod float;
mod math;
mod wave;

use planish_amdgpu_isa::{Gpu, Opcode};
use planish_ir::{Denormal, Intrinsic, IntrinsicClass, Kind, Node, Op, Result, Type, Value};
use planish_opt::Builder;
use planish_opt::expand::{self, Action, Inst, Legality, Step};

pub use self::buffer::BUFFER_ATOMICS;
pub use self::call::receive_params;
pub use self::divide::ESTIMATE;
use crate::address_space as space;
use crate::subtarget::{Subtarget, has_packed_form};

const FLAT: Type = Type::pointer(space::FLAT);
const LOCAL: Type = Type::pointer(space::LOCAL);
const CONSTANT: Type = Type::pointer(space::CONSTANT);
const STACK: Type = Type::pointer(space::PRIVATE);
const FAT: Type = Type::pointer(space::BUFFER_FAT_POINTER);
const RESOURCE: Type = Type::pointer(space::BUFFER_RESOURCE);
const STRIDED: Type = Type::pointer(space::BUFFER_STRIDED_POINTER);

/// Simplifies a function, and expands what the selector does not take.
pub fn run(b: &mut Builder, subtarget: &Subtarget) -> Result<()> {
    expand::run(b, &Rules { gpu: subtarget.gpu, denormals: Denormals::of_floats(subtarget) })
}

/// What a function's `float` arithmetic does with denormal numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Denormals {
    Kept,
    Flushed,
    /// The caller decides, or operands and results differ.
    Either,
}

impl Denormals {
    fn of_floats(subtarget: &Subtarget) -> Denormals {
        let mode = subtarget.attributes().denormals().float;
        match [mode.output, mode.input] {
            _ if subtarget.flushes_floats() => Denormals::Flushed,
            [Denormal::Ieee | Denormal::PositiveZero, Denormal::Ieee | Denormal::PositiveZero] => Denormals::Kept,
            _ => Denormals::Either,
        }
    }
}

struct Rules {
    gpu: Gpu,
    denormals: Denormals,
}

#[inline]
fn holds(ty: Type) -> bool {
    match ty.kind() {
        Kind::Int => matches!(ty.element_bits(), 8 | 16 | 32 | 64) || ty == Type::I1,
        Kind::Pointer => !matches!(ty.element(), FAT | RESOURCE | STRIDED) || ty == RESOURCE,
        kind => !matches!(kind, Kind::Fp128 | Kind::Compound),
    }
}

fn keep_if(is_kept: bool) -> Action {
    if is_kept { Action::Keep } else { Action::Expand }
}

impl Legality for Rules {
    #[inline]
    fn holds(&self, ty: Type) -> bool {
        holds(ty)
    }

    #[inline]
    fn action(&self, op: Op, ty: Type, source: Type) -> Action {
        use Op::*;
        use planish_ir::Intrinsic::{Memcpy, MemcpyInline, Memmove, Memset, MemsetInline, Ptrmask, VaCopy};
        match op {
            Load if is_narrow_constant(ty, source) => Action::Expand,
            Phi | Select | Freeze | Bitcast | Load | Store | AtomicRmw(_) | Fence | Alloca | Jump | Branch => {
                Action::Keep
            }
            BuildVector | ExtractElement | InsertElement | Shuffle | And | Or | Xor | Unreachable => Action::Keep,
            Call | Return | Parts => Action::Expand,
            IndirectBranch | Invoke | CallBranch | Resume | LandingPad | VaArg => Action::Expand,
            Op::Intrinsic(Memcpy | MemcpyInline | Memmove | Memset | MemsetInline | Ptrmask | VaCopy) => Action::Expand,
            Op::Intrinsic(intrinsic) if wave::is_composite(intrinsic, ty) => Action::Expand,
            Op::Intrinsic(intrinsic) if !intrinsic.is_lanewise() => {
                keep_if(!matches!(intrinsic.class(), IntrinsicClass::Vector | IntrinsicClass::Hint))
            }
            _ if source.is_vector() => self.on_vectors(op, source),
            _ if source.is_float() => self.on_floats(op, ty, source),
            _ if source.is_pointer() => keep_if(source != RESOURCE && ty != RESOURCE),
            _ => on_integers(op, ty, source),
        }
    }

    fn has_atomic(&self, node: &Node, pointer: Type, ty: Type) -> bool {
        self.can_do_atomic(node, pointer, ty) && !atomic::needs_stack_check(node, pointer, ty)
    }

    fn is_private(&self, pointer: Type) -> bool {
        pointer == STACK
    }

    fn common_pointer(&self, first: Type, second: Type) -> Option<Type> {
        let is_apart = |one, other| matches!(one, LOCAL | STACK | FAT) && other != FLAT;
        (!is_apart(first, second) && !is_apart(second, first)).then_some(FLAT)
    }

    fn pointer_parts(&self, pointer: Type) -> &[Type] {
        if pointer == FAT { &[RESOURCE, Type::I32] } else { &[RESOURCE, Type::I32, Type::I32] }
    }

    fn expand(&self, b: &mut Builder, inst: &Inst) -> Result<Option<Step>> {
        match inst.op {
            Op::Call | Op::Return | Op::Parts => return call::expand(b, inst),
            Op::Load if inst.access().is_atomic() && !self.has_atomic(inst, inst.source, inst.ty) => {}
            Op::Load if is_narrow_constant(inst.ty, inst.source) => {
                return Ok(Some(read_from_word(b, inst).map_or(Step::Keep, Step::Replace)));
            }
            Op::VaArg | Op::Intrinsic(Intrinsic::VaCopy) => return Ok(Some(Step::Replace(call::use_list(b, inst)))),
            Op::ExtractElement | Op::InsertElement if keeps_variable_lane(b, inst) => return Ok(Some(Step::Keep)),
            Op::UDiv if inst.ty == Type::I64 && b.significant_bits(inst.args[0], false) <= 32 => {}
            Op::UDiv if inst.ty == Type::I64 && inst.data != divide::LONG => return Ok(Some(Step::Defer)),
            Op::SDiv if inst.ty == Type::I64 => return Ok(Some(Step::Defer)),
            Op::FRem if matches!(inst.ty, Type::F32 | Type::F64) && !float::is_approximate(inst) => {
                return Ok(Some(Step::Defer));
            }
            _ => {}
        }
        let value =
            divide::expand(b, inst).or_else(|| self.expand_float(b, inst)).or_else(|| self.expand_math(b, inst));
        let value = value
            .or_else(|| self.expand_buffer(b, inst))
            .or_else(|| self.expand_composite(b, inst))
            .or_else(|| wave::move_in_parts(b, inst));
        // What is left of a `float` division needs MODE changed, which the selector sees to.
        let is_kept = |b: &Builder| (inst.op, inst.ty) == (Op::FDiv, Type::F32) || gives_held_struct(b, inst);
        Ok(value.map(Step::Replace).or_else(|| is_kept(b).then_some(Step::Keep)))
    }

    fn grow(&self, b: &mut Builder, inst: &Inst) -> Option<Value> {
        match inst.op {
            Op::UDiv | Op::SDiv => divide::try_short(b, inst),
            Op::FRem => Some(float::remainder(b, inst)),
            Op::AtomicRmw(_) | Op::CmpXchg => atomic::check_for_stack(b, inst),
            _ => None,
        }
    }
}

impl Rules {
    #[inline]
    fn on_vectors(&self, op: Op, ty: Type) -> Action {
        let is_packed = has_packed_form(self.gpu, op, ty.element());
        match ty.lanes() {
            2 if is_packed => Action::Keep,
            _ => Action::Split(if is_packed { 2 } else { 1 }),
        }
    }

    #[inline]
    fn on_floats(&self, op: Op, ty: Type, source: Type) -> Action {
        use Intrinsic::*;
        let is_one_step = |narrow, wide| matches!((narrow, wide), (Type::F16, Type::F32) | (Type::F32, Type::F64));
        match op {
            Op::FpExt => keep_if(is_one_step(source, ty)),
            Op::FpTrunc if (source, ty) == (Type::F32, Type::BF16) => {
                keep_if(self.gpu.supports(Opcode::V_CVT_PK_BF16_F32))
            }
            Op::FpTrunc | Op::Intrinsic(FptruncRound) => keep_if(is_one_step(ty, source)),
            Op::FpToUi | Op::FpToSi => keep_if(ty == Type::I32 && source.element_bits() > 16),
            Op::FNeg | Op::Intrinsic(Fabs | Copysign) => keep_if(source != Type::BF16),
            Op::Intrinsic(ArithmeticFence) => Action::Expand,
            _ if source == Type::BF16 && !ty.is_compound() => Action::Widen(Type::F32),
            Op::FAdd | Op::FSub | Op::FMul | Op::FCmp(_) => Action::Keep,
            Op::Intrinsic(Fma | Fmuladd | Minnum | Maxnum | Canonicalize | Ldexp | IsFpclass) => Action::Keep,
            Op::Intrinsic(Floor | Ceil | Trunc | Rint) => Action::Keep,
            Op::FRem | Op::Intrinsic(Pow | Powi) if source == Type::F16 => Action::Widen(Type::F32),
            _ => Action::Expand,
        }
    }
}

#[inline]
fn on_integers(op: Op, ty: Type, source: Type) -> Action {
    use Intrinsic::*;
    match (op, source.element_bits()) {
        (Op::Trunc | Op::ZExt | Op::SExt, _) => Action::Keep,
        (Op::IntToPtr, _) => keep_if(ty != RESOURCE),
        (Op::UiToFp | Op::SiToFp, bits) => keep_if(bits == 32 && ty.element_bits() > 16),
        (Op::Add | Op::Sub | Op::Mul | Op::Shl, 8..) => Action::Keep,
        (Op::LShr | Op::AShr | Op::ICmp(_) | Op::Intrinsic(Smin | Smax | Umin | Umax), 16) => Action::Keep,
        (_, ..32) => Action::Widen(Type::I32),
        (Op::LShr | Op::AShr | Op::ICmp(_) | Op::Intrinsic(Ctlz | Cttz | Ctpop | Bitreverse), _) => Action::Keep,
        (Op::UMulHigh | Op::SMulHigh | Op::Intrinsic(Smin | Smax | Umin | Umax | Abs | Bswap | Fshr), 32) => {
            Action::Keep
        }
        (Op::Intrinsic(UaddSat | UsubSat | SaddSat | SsubSat), 32) => Action::Keep,
        _ => Action::Expand,
    }
}

fn is_narrow_constant(ty: Type, pointer: Type) -> bool {
    pointer == CONSTANT && matches!(ty, Type::I8 | Type::I16)
}

/// Reads a field of the dispatch packet or of the hidden arguments from the word around it, which a scalar load can take.
fn read_from_word(b: &mut Builder, inst: &Inst) -> Option<Value> {
    let (address, access) = (b.func[inst.args[0]], inst.access());
    let (start, offset) = (address.op == Op::PtrAdd).then(|| (address.arg(0), b.func[address.arg(1)].bits()))?;
    let is_aligned =
        matches!(b.func[start].op, Op::Intrinsic(Intrinsic::AmdgcnImplicitargPtr | Intrinsic::AmdgcnDispatchPtr));
    let offset = offset
        .filter(|offset| is_aligned && access.is_simple() && offset % 4 * 8 + u64::from(b.bit_size(inst.ty)) <= 32)?;
    let word = b.ptr_add(start, offset & !3);
    let word = b.load(Type::I32, word, access.with_align(4));
    let field = b.binary(Op::LShr, word, offset % 4 * 8);
    Some(b.cast(Op::Trunc, field, inst.ty))
}

/// Whether the vector is long enough to gain from addressing its registers. The index is then made a word.
fn keeps_variable_lane(b: &mut Builder, inst: &Inst) -> bool {
    let (ty, last) = (inst.source, inst.args.len() - 1);
    let is_kept = holds(ty) && b.bit_size(ty.element()) == 32 && (8..=32).contains(&ty.lanes());
    if !is_kept || b.func[inst.args[last]].op.is_constant() {
        return false;
    }
    b.func.args_mut(inst.value)[last] = b.resize(Op::ZExt, inst.args[last], Type::I32);
    true
}

/// Whether only the struct around its results keeps the selector from taking an intrinsic of the GPU's own.
fn gives_held_struct(b: &Builder, inst: &Inst) -> bool {
    inst.intrinsic().is_some_and(|intrinsic| !intrinsic.is_lanewise() && intrinsic.class() != IntrinsicClass::Hint)
        && inst.ty.is_compound()
        && inst.args.iter().map(|&arg| b.ty(arg)).chain(b.part_types(inst.ty)).all(holds)
}
