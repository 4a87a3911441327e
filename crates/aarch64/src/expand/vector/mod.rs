//! Which vector types and operations the selector takes, and the rules for the others.
//!
//! | Vector | Is held as |
//! |---|---|
//! | At most 128 bits, in lanes of 8, 16, 32 or 64 | The low lanes of one register, whose other bits are junk |
//! | More of such lanes | Pieces of 128 bits, and perhaps a shorter last one |
//! | Of `i1` | Integer lanes of all ones or zero: see [`mask`] |
//! | Any other | Its lanes, by the shared rules, which also do a lane at a time whatever has no rule here |

mod arithmetic;
mod convert;
mod mask;
mod pieces;
mod reduce;

use planish_ir::Intrinsic::{self, *};
use planish_ir::{Function, Kind, Op, Result, Type, Value};
use planish_opt::Builder;
use planish_opt::expand::{Action, Inst, Step};

pub use self::pieces::window;
use crate::features::Features;
use crate::types::{total_bits, width_of};

pub const REGISTER_BITS: u32 = 128;

#[inline]
fn has_register_lanes(ty: Type) -> bool {
    matches!(width_of(ty), 8 | 16 | 32 | 64)
}

/// Whether one register holds this vector.
#[inline]
pub fn holds(ty: Type) -> bool {
    has_register_lanes(ty) && total_bits(ty) <= REGISTER_BITS
}

/// The same number of lanes, as integers of this width.
fn integers(ty: Type, bits: u32) -> Type {
    ty.with_element(Type::int(bits))
}

/// The constant that is in every defined lane.
pub fn splat_bits(func: &Function, x: Value) -> Option<u64> {
    let lanes = if func[x].op == Op::Aggregate { func.args(x) } else { return func[x].bits() };
    let mut defined = lanes.iter().filter(|&&lane| !func[lane].op.is_undefined());
    let first = defined.next()?;
    func[*first].bits().filter(|_| defined.all(|lane| lane == first))
}

/// Whether there is arithmetic on such floats.
fn computes(features: Features, ty: Type) -> bool {
    matches!(ty.kind(), Kind::Float | Kind::Double) || ty.kind() == Kind::Half && features.contains(Features::FULL_FP16)
}

/// Whether it is one of the intrinsics of `arm_neon.h`, or for CRC or cryptography.
#[inline]
pub fn is_simd(intrinsic: Intrinsic) -> bool {
    intrinsic.class() == planish_ir::IntrinsicClass::Aarch64Simd
}

pub fn action(features: Features, op: Op, ty: Type, source: Type) -> Action {
    use Op::*;
    let converts = |float| computes(features, float) && width_of(ty) == width_of(source);
    let doubles = |narrow: Type, wide: Type| narrow.kind() != Kind::BFloat && width_of(wide) == 2 * width_of(narrow);
    let is_kept = match op {
        Load | Store => ty.lanes().is_power_of_two(),
        Phi | Freeze | Bitcast | BuildVector | Shuffle | ExtractElement | ICmp(_) | FCmp(_) => true,
        Add | Sub | Mul | Shl | LShr | AShr | And | Or | Xor | Trunc | ZExt | SExt => true,
        PtrAdd | PtrToInt | IntToPtr => true,
        UMulHigh | SMulHigh => width_of(ty) < 64,
        FNeg | FAdd | FSub | FMul | FDiv => computes(features, ty),
        FpExt => doubles(source, ty),
        FpTrunc => doubles(ty, source),
        FpToSi | FpToUi | Intrinsic(FptosiSat | FptouiSat) => converts(source),
        SiToFp | UiToFp => converts(ty),
        Intrinsic(Abs | Ctpop | SaddSat | SsubSat | UaddSat | UsubSat) => true,
        Intrinsic(Smin | Smax | Umin | Umax | Ctlz) => width_of(ty) < 64,
        Intrinsic(Bitreverse) => width_of(ty) == 8,
        Intrinsic(Fabs | Sqrt | Fma | Fmuladd | Minnum | Maxnum | Minimum | Maximum) => computes(features, ty),
        Intrinsic(Floor | Ceil | planish_ir::Intrinsic::Trunc | Rint | Nearbyint | Round | Roundeven) => {
            computes(features, ty)
        }
        Intrinsic(intrinsic) if is_simd(intrinsic) => arithmetic::plain_form(intrinsic).is_none(),
        Intrinsic(intrinsic) => reduce::has_instruction(intrinsic, source),
        _ => false,
    };
    super::keep_if(is_kept)
}

pub fn expand(features: Features, b: &mut Builder, inst: &Inst) -> Result<Option<Step>> {
    let vectors = || inst.args.iter().map(|&arg| b.ty(arg)).chain([inst.ty]).filter(|ty| ty.is_vector());
    if inst.intrinsic().is_some_and(is_simd) {
        return match vectors().all(holds) {
            true => Ok(Some(arithmetic::by_lane(b, inst).map_or(Step::Keep, Step::Replace))),
            false => Err(inst.refusal(b)),
        };
    }
    if inst.ty.is_compound() || inst.op == Op::Parts || !vectors().all(|ty| mask::is_mask(ty) || has_register_lanes(ty))
    {
        return Ok(None);
    }
    if vectors().any(mask::is_mask) {
        return Ok(mask::expand(features, b, inst));
    }
    let is_held = vectors().all(holds);
    let value = match inst.op {
        Op::Load | Op::Store => pieces::access(b, inst),
        Op::Phi | Op::BuildVector | Op::ExtractElement | Op::Shuffle | Op::Bitcast => pieces::rearrange(b, inst),
        Op::InsertElement => mask::insert(b, inst),
        Op::Select => Some(mask::select(b, inst)),
        Op::Trunc | Op::ZExt | Op::SExt => Some(convert::resize(b, inst)),
        Op::Intrinsic(intrinsic) if !intrinsic.is_lanewise() => {
            pieces::permute(b, inst, intrinsic).or_else(|| reduce::expand(b, inst, intrinsic))
        }
        Op::Call | Op::Invoke | Op::CallBranch | Op::Return | Op::VaArg | Op::AtomicRmw(_) | Op::ExtractValue => None,
        _ if !is_held => Some(pieces::split(b, inst)),
        _ => convert::expand(features, b, inst).or_else(|| arithmetic::expand(features, b, inst)),
    };
    Ok(value.map(Step::Replace))
}
