//! Conversions, in steps that each double or halve the lanes' width, or keep it.

use planish_ir::Intrinsic::*;
use planish_ir::{Kind, Op, Type, Value};
use planish_opt::expand::Inst;
use planish_opt::{Builder, low_mask};

use super::pieces::{pick, split};
use super::{computes, integers};
use crate::features::Features;
use crate::types::width_of;

/// An extension or a truncation whose wide side takes several registers.
pub fn resize(b: &mut Builder, inst: &Inst) -> Value {
    let (ty, x, bits) = (inst.ty, inst.args[0], width_of(inst.source));
    let step = match inst.op {
        Op::Trunc => {
            let halves = b.bitcast(x, Type::int(bits / 2).vector(2 * ty.lanes()));
            pick(b, halves, (0..ty.lanes()).map(|lane| 2 * lane))
        }
        _ if width_of(ty) == 2 * bits => return split(b, inst),
        _ => b.cast(inst.op, x, integers(ty, width_of(ty) / 2)),
    };
    b.cast(inst.op, step, ty)
}

/// Conversions to and from floats. What would round twice is left to be done a lane at a time.
pub fn expand(features: Features, b: &mut Builder, inst: &Inst) -> Option<Value> {
    let (ty, source, x) = (inst.ty, inst.source, *inst.args.first()?);
    let floats = |bits| ty.with_element(if bits == 64 { Type::F64 } else { Type::F32 });
    Some(match inst.op {
        Op::FpExt if source.kind() == Kind::BFloat && ty.kind() == Kind::Float => {
            let bits = b.bitcast(x, integers(ty, 16));
            let bits = b.zext(bits, integers(ty, 32));
            let bits = b.shl(bits, 16);
            b.bitcast(bits, ty)
        }
        Op::FpExt => {
            let single = b.cast(Op::FpExt, x, floats(32));
            b.cast(Op::FpExt, single, ty)
        }
        Op::SiToFp | Op::UiToFp if width_of(source) < width_of(ty) => {
            let extend = if inst.op == Op::SiToFp { Op::SExt } else { Op::ZExt };
            let wide = b.cast(extend, x, integers(ty, width_of(ty)));
            inst.redo(b, ty, &[wide])
        }
        // An integer that a float cannot hold is infinite as a half anyway.
        Op::SiToFp | Op::UiToFp if ty.kind() == Kind::Half && width_of(source) <= 32 => {
            let single = inst.redo(b, floats(32), &[x]);
            b.cast(Op::FpTrunc, single, ty)
        }
        Op::FpToSi | Op::FpToUi | Op::Intrinsic(FptosiSat | FptouiSat) => {
            if width_of(source) < width_of(ty) || !computes(features, source) {
                let wide = b.cast(Op::FpExt, x, floats(width_of(ty)));
                return Some(inst.redo(b, ty, &[wide]));
            }
            let (wide, largest) = (inst.redo(b, integers(ty, width_of(source)), &[x]), low_mask(width_of(ty)));
            let mut bound = |x, intrinsic, limit| b.binary(Op::Intrinsic(intrinsic), x, limit);
            let clamped = match inst.op {
                Op::Intrinsic(FptouiSat) => bound(wide, Umin, largest),
                Op::Intrinsic(_) => {
                    let lowered = bound(wide, Smin, largest >> 1);
                    bound(lowered, Smax, !(largest >> 1))
                }
                _ => wide,
            };
            b.trunc(clamped, ty)
        }
        _ => return None,
    })
}
