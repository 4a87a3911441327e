//! Rules for the intrinsics by which the lanes of an AMD GPU's wave see each other.

use planish_ir::{Effects, Intrinsic, Node, Op, Type, Value};

use crate::Builder;
use crate::kind::changes_lanes;

/// Whether the lanes are likely to get different results. `None` if that is up to the arguments.
pub(super) fn varies_by_lane(node: &Node) -> Option<bool> {
    use Intrinsic::*;
    match node.op {
        Op::Intrinsic(AmdgcnReadfirstlane | AmdgcnReadlane | AmdgcnBallot) => Some(false),
        Op::Intrinsic(AmdgcnWorkitemIdX | AmdgcnWorkitemIdY | AmdgcnWorkitemIdZ | AmdgcnMbcntLo | AmdgcnMbcntHi) => {
            Some(true)
        }
        _ => node.effects().intersects(Effects::WRITES | Effects::CONVERGENT).then_some(true),
    }
}

impl Builder<'_> {
    pub(super) fn simplify_lane_intrinsic(&mut self, inst: Value, intrinsic: Intrinsic) -> Option<Value> {
        use Intrinsic::*;
        let (ty, args) = (self.ty(inst), self.func.args(inst));
        let bits = |index: usize| self.bits(args[index]);
        match intrinsic {
            _ if changes_lanes(&self.func[inst]) => {
                self.has_changed_lanes = true;
                None
            }
            // The scalar unit can do the operation afterwards.
            AmdgcnReadfirstlane
                if let inner @ Node { op: Op::LShr | Op::And | Op::Shl, ty: Type::I32, .. } = self.func[args[0]]
                    && let Some(constant) = self.bits(inner.arg(1))
                    && !self.is_lowering() =>
            {
                let read = self.call(intrinsic, &[inner.arg(0)]);
                Some(self.binary(inner.op, read, constant))
            }
            AmdgcnReadfirstlane | AmdgcnReadlane => {
                // A read in a loop that lanes leave apart is not the same for all of them afterwards.
                let is_read = matches!(self.func[args[0]].op, Op::Intrinsic(AmdgcnReadfirstlane | AmdgcnReadlane));
                (bits(0).is_some() || is_read && self.is_made_here(args[0])).then(|| args[0])
            }
            AmdgcnBallot if bits(0) == Some(0) => self.zero(ty),
            AmdgcnMbcntLo | AmdgcnMbcntHi if bits(0) == Some(0) => Some(args[1]),
            // Every lane is written, with zero if it has no source.
            AmdgcnUpdateDpp if [3, 4, 5].map(bits) == [0xf, 0xf, 1].map(Some) => {
                self.func.args_mut(inst)[0] = self.poison(ty);
                None
            }
            _ => None,
        }
    }
}
