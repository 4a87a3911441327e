//! What the selector takes, and the expansions that only this target has.
//!
//! Ensures: what [`planish_opt::expand`] does, with the operations that [`Rules::action`] keeps; and parameters,
//! arguments and results as the [`call`] module describes.

mod atomic;
mod call;
mod control;
mod float;
mod integer;
mod libcall;
mod memory;
mod pinned;
mod protector;
mod system;
pub mod vector;

use planish_ir::Intrinsic::{Pinned, SignalIfUnordered};
use planish_ir::{FunctionFlags, IntrinsicClass, Node, Op, Result, Type, Value};
use planish_opt::Builder;
use planish_opt::expand::{self, Action, Inst, Legality, Pieces, Step};

pub use self::atomic::order_of;
use self::call::Aapcs;
pub use self::control::duplicate_returns;
pub use self::libcall::Libcalls;
pub use self::protector::protect_stack;
pub use self::vector::is_simd;
use crate::features::Features;
use crate::subtarget::Subtarget;
use crate::types::is_legal_scalar;

const POINTER: Type = Type::pointer(0);

/// What is done once, before anything is lowered.
pub fn prepare(b: &mut Builder, subtarget: &Subtarget, libcalls: &Libcalls) -> Result<()> {
    b.edit(|func| control::prepare(subtarget.module, libcalls, func));
    Aapcs::receive_params(b, subtarget.prototype)
}

/// Simplifies a function, and expands what the selector does not take.
pub fn run(b: &mut Builder, subtarget: &Subtarget, libcalls: &Libcalls) -> Result<()> {
    let flags = subtarget.attributes.flags;
    let rules = Rules {
        features: subtarget.features,
        uses_vectors: subtarget.features.contains(Features::NEON) && !flags.contains(FunctionFlags::NO_IMPLICIT_FLOAT),
        uses_jump_tables: subtarget.attributes.get("no-jump-tables") != Some("true"),
        libcalls,
    };
    expand::run(b, &rules)
}

struct Rules<'a> {
    features: Features,
    /// Whether code with no vector in it may get some.
    uses_vectors: bool,
    uses_jump_tables: bool,
    libcalls: &'a Libcalls,
}

fn keep_if(is_kept: bool) -> Action {
    if is_kept { Action::Keep } else { Action::Expand }
}

impl Legality for Rules<'_> {
    #[inline]
    fn holds(&self, ty: Type) -> bool {
        if ty.is_vector() { vector::holds(ty) } else { is_legal_scalar(ty) }
    }

    #[inline]
    fn action(&self, op: Op, ty: Type, source: Type) -> Action {
        use Op::*;
        match op {
            Load | Store if ty.is_vector() => vector::action(self.features, op, ty, source),
            Phi | Freeze | Load | Store | Fence | Alloca | Jump | Branch | Switch | IndirectBranch => Action::Keep,
            Invoke | LandingPad | Unreachable => Action::Keep,
            Op::Intrinsic(Pinned | SignalIfUnordered) => Action::Expand,
            Call | Return | Parts | CallBranch | Resume | VaArg | CmpXchg => Action::Expand,
            _ if ty.is_vector() || source.is_vector() => vector::action(self.features, op, ty, source),
            Trunc if float::may_narrow_half(self.features, ty, source) => Action::Expand,
            PtrAdd | And | Or | Xor | Select | Trunc | ZExt | SExt | PtrToInt | IntToPtr | Bitcast => Action::Keep,
            AddrSpaceCast | AtomicRmw(_) => Action::Keep,
            Op::Intrinsic(intrinsic) if !intrinsic.is_lanewise() => match intrinsic.class() {
                IntrinsicClass::Aarch64Simd => vector::action(self.features, op, ty, source),
                IntrinsicClass::Aarch64System | IntrinsicClass::Vector | IntrinsicClass::Hint => Action::Expand,
                _ => keep_if(!memory::is_mem_intrinsic(intrinsic)),
            },
            _ if ty.is_float() || source.is_float() => float::action(self.features, op, ty, source),
            _ => integer::action(op, source),
        }
    }

    fn has_atomic(&self, node: &Node, _: Type, ty: Type) -> bool {
        atomic::is_instruction(self.features, node, ty)
    }

    fn is_private(&self, _: Type) -> bool {
        false
    }

    fn common_pointer(&self, first: Type, _: Type) -> Option<Type> {
        Some(first)
    }

    fn pointer_parts(&self, _: Type) -> &[Type] {
        &[]
    }

    fn has_jump_tables(&self) -> bool {
        self.uses_jump_tables
    }

    fn has_fp128(&self) -> bool {
        true
    }

    fn expand(&self, b: &mut Builder, inst: &Inst) -> Result<Option<Step>> {
        let has_vector = || inst.ty.is_vector() || inst.args.iter().any(|&arg| b.ty(arg).is_vector());
        Ok(match inst.op {
            Op::Call | Op::Return | Op::Parts => return Aapcs::expand(b, inst, Aapcs::call_in_pieces),
            Op::LandingPad => Some(Step::Keep),
            Op::Trunc if float::may_narrow_half(self.features, inst.ty, inst.source) => {
                Some(float::half_to_fixed(b, inst.args[0]).map_or(Step::Keep, Step::Replace))
            }
            Op::Load | Op::Store if inst.access().is_atomic() => return self.atomic(b, inst),
            Op::AtomicRmw(_) | Op::CmpXchg => return self.atomic(b, inst),
            Op::Intrinsic(it) if it.class() == IntrinsicClass::Aarch64System => {
                system::expand(b, inst, it).map(Step::Replace)
            }
            Op::Intrinsic(Pinned) => Some(Step::Replace(pinned::pin(b, inst.args[0]))),
            Op::Intrinsic(SignalIfUnordered) => Some(Step::Replace(pinned::signal_if_unordered(b, &inst.args))),
            _ if has_vector() || inst.intrinsic().is_some_and(is_simd) => {
                return vector::expand(self.features, b, inst);
            }
            Op::Load | Op::Store => memory::in_words(b, inst).map(Step::Replace),
            Op::Intrinsic(intrinsic) if memory::is_mem_intrinsic(intrinsic) => {
                self.mem_intrinsic(b, inst).map(Step::Replace)
            }
            _ if inst.ty.is_float() || inst.source.is_float() => self.float(b, inst).map(Step::Replace),
            _ => self.integer(b, inst),
        })
    }

    fn grow(&self, _: &mut Builder, _: &Inst) -> Option<Value> {
        None
    }
}
