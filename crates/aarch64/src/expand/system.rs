//! The intrinsics of `arm_acle.h` that are one rare instruction each. They become inline assembly.

use planish_ir::Intrinsic::{self, *};
use planish_ir::{Type, Value};
use planish_opt::Builder;
use planish_opt::expand::Inst;

use super::libcall::assembly;

pub(super) fn expand(b: &mut Builder, inst: &Inst, intrinsic: Intrinsic) -> Option<Value> {
    let (name, args) = (intrinsic.name().rsplit('.').next()?, &inst.args[..]);
    let (text, constraints) = match intrinsic {
        Aarch64Break => ("brk $0".into(), "i"),
        Aarch64Dmb | Aarch64Dsb | Aarch64Hint => (format!("{name} $0"), "i"),
        Aarch64Clrex | Aarch64Isb => return Some(assembly(b, name, "", Type::VOID, &[])),
        Aarch64Cls => ("cls ${0:w}, ${1:w}".into(), "=r,r"),
        Aarch64Cls64 => ("cls $0, $1".into(), "=r,r"),
        Aarch64Fjcvtzs => ("fjcvtzs ${0:w}, ${1:d}".into(), "=r,w"),
        Aarch64GetFpcr | Aarch64GetFpsr => (format!("mrs $0, {name}"), "=r"),
        Aarch64SetFpcr | Aarch64SetFpsr => (format!("msr {name}, $0"), "r"),
        Aarch64Rndr | Aarch64Rndrrs => {
            (format!("mrs $0, s3_3_c2_c4_{}", u8::from(intrinsic == Aarch64Rndrrs)), "=r,={@cceq}")
        }
        // The arguments say whether it is for a write, which cache it fills, whether it streams, and whether it is data.
        Aarch64Prefetch => ("prfm #($1 << 4 | (1 - $4) << 3 | $2 << 1 | $3), [$0]".into(), "r,i,i,i,i"),
        _ if inst.ty == Type::F32 => (format!("{name} ${{0:s}}, ${{1:s}}"), "=w,w"),
        _ if inst.ty == Type::F64 => (format!("{name} ${{0:d}}, ${{1:d}}"), "=w,w"),
        _ => return None,
    };
    Some(assembly(b, &text, constraints, inst.ty, args))
}
