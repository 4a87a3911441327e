//! How each operation's [`Level`] follows from its arguments: where divergence starts, and what the scalar unit can do.

use planish_amdgpu_isa::Feature;
use planish_ir::{Function, Intrinsic, Op, ParamFlags, Type, Value};

use super::{Clobbers, assembly, convert, float};
use crate::address_space as space;
use crate::flow::uniformity::{Level, Rule};
use crate::subtarget::Subtarget;

const SCALAR: Rule = Rule::AtLeast(Level::Scalar);
const VECTOR: Rule = Rule::AtLeast(Level::Vector);
const DIVERGENT: Rule = Rule::AtLeast(Level::Divergent);

#[inline]
pub fn rule(subtarget: &Subtarget, func: &Function, clobbers: &Clobbers, value: Value) -> Rule {
    let node = &func[value];
    let scalar_float_if =
        |has_form: bool| if has_form && subtarget.gpu.has(Feature::ScalarFloat) { SCALAR } else { VECTOR };
    match node.op {
        Op::Param => {
            let in_register =
                subtarget.prototype.params[node.data as usize].attributes.flags.contains(ParamFlags::IN_REGISTER);
            if subtarget.is_kernel() && !subtarget.is_shader() || in_register { SCALAR } else { DIVERGENT }
        }
        Op::Load => match func[node.arg(0)].ty.address_space() {
            space::FLAT | space::PRIVATE => DIVERGENT,
            _ if clobbers.allows_scalar_load(func, value) => SCALAR,
            _ => VECTOR,
        },
        Op::Call if assembly::statement_of(func, value).is_some_and(assembly::has_only_scalar_outputs) => {
            if subtarget.holds_condition(node.ty) { DIVERGENT } else { Rule::AlwaysScalar }
        }
        Op::AtomicRmw(_) | Op::CmpXchg | Op::Call => DIVERGENT,
        Op::FDiv => VECTOR,
        Op::Alloca => Rule::AlwaysScalar,
        Op::FpToSi | Op::FpToUi if node.data == crate::expand::ESTIMATE => Rule::ReadBack,
        Op::FpExt | Op::FpTrunc | Op::SiToFp | Op::UiToFp | Op::FpToSi | Op::FpToUi => {
            scalar_float_if(convert::has_scalar_form(node.op, func[node.arg(0)].ty, node.ty))
        }
        Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::LShr | Op::AShr if node.ty.is_vector() => VECTOR,
        Op::FAdd | Op::FSub | Op::FMul => scalar_float_if(float::has_scalar_form(node)),
        Op::Intrinsic(intrinsic) => intrinsic_rule(subtarget, intrinsic, node.ty)
            .unwrap_or_else(|| scalar_float_if(float::has_scalar_form(node))),
        _ => SCALAR,
    }
}

/// Nothing for plain arithmetic of the vector unit.
fn intrinsic_rule(subtarget: &Subtarget, intrinsic: Intrinsic, ty: Type) -> Option<Rule> {
    use Intrinsic::*;
    use planish_ir::Effects;
    Some(match intrinsic {
        AmdgcnWorkitemIdX => DIVERGENT,
        AmdgcnWorkitemIdY | AmdgcnWorkitemIdZ => {
            let axis = if intrinsic == AmdgcnWorkitemIdY { 1 } else { 2 };
            if subtarget.wave_shares_item_id(axis) { VECTOR } else { DIVERGENT }
        }
        AmdgcnMbcntLo | AmdgcnMbcntHi => DIVERGENT,
        AmdgcnReadfirstlane | AmdgcnReadlane | AmdgcnBallot | AmdgcnIcmp | AmdgcnFcmp => Rule::AlwaysScalar,
        AmdgcnSGetreg | AmdgcnSMemtime | AmdgcnSMemrealtime | AmdgcnSSendmsgRtn | AmdgcnSGetpc => Rule::AlwaysScalar,
        AmdgcnSBitreplicate | AmdgcnSQuadmask | AmdgcnSWqm | AmdgcnSGetBarrierState => Rule::AlwaysScalar,
        AmdgcnSBarrierSignalIsfirst | Readcyclecounter | Readsteadycounter | Stacksave => Rule::AlwaysScalar,
        GetRounding | GetFpmode | GetFpenv | ReadRegister | ReadVolatileRegister | Returnaddress => Rule::AlwaysScalar,
        AmdgcnStrictWwm | AmdgcnWwm | AmdgcnSBufferLoad | Pinned => SCALAR,
        AmdgcnWorkgroupIdX | AmdgcnWorkgroupIdY | AmdgcnWorkgroupIdZ | AmdgcnWaveId | AmdgcnWavefrontsize => SCALAR,
        AmdgcnDispatchPtr | AmdgcnDispatchId | AmdgcnQueuePtr | AmdgcnKernargSegmentPtr | AmdgcnImplicitargPtr => {
            SCALAR
        }
        AmdgcnMakeBufferRsrc | AmdgcnGroupstaticsize | Fabs => SCALAR,
        Abs | Smin | Smax | Umin | Umax | Ctlz | Cttz | Ctpop | Bitreverse | Fshr if !ty.is_vector() => SCALAR,
        AmdgcnRawPtrBufferLoad | AmdgcnRawBufferLoad | AmdgcnStructPtrBufferLoad | AmdgcnStructBufferLoad => {
            // A descriptor can add the lane's number to the address.
            DIVERGENT
        }
        _ if intrinsic.effects() != Effects::empty() => DIVERGENT,
        _ => return None,
    })
}
