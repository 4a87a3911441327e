//! The GPU's intrinsics that are made of others, most of them across the lanes of a wave.

use planish_amdgpu_isa::{Family, Feature, Opcode};
use planish_ir::Intrinsic::{self, *};
use planish_ir::{Flags, FloatPredicate, IntPredicate, Op, Type, Value};
use planish_opt::Builder;
use planish_opt::expand::{Inst, Values};

use super::{Denormals, FAT, RESOURCE, Rules};

/// DPP patterns after which every lane has met all the others of its row: within pairs, quads, halves and the row.
const BUTTERFLY: [u64; 4] = [0xb1, 0x4e, 0x141, 0x140];
/// The patterns that hand the end of a row to the next, and of the first half to the second, with the rows that take it.
const BROADCASTS: [(u64, u64); 2] = [(0x142, 0xa), (0x143, 0xc)];
const ALL: u64 = 0xf;

#[inline]
pub(super) fn is_composite(intrinsic: Intrinsic, ty: Type) -> bool {
    match intrinsic {
        AmdgcnMulI24 | AmdgcnMulU24 => ty == Type::I64,
        AmdgcnIcmp | AmdgcnFcmp | AmdgcnWaveShuffle | AmdgcnFdivFast | AmdgcnRsqClamp | AmdgcnSoftwqm => true,
        _ => ty == Type::I1 && moves_between_lanes(intrinsic) || combination(intrinsic).is_some(),
    }
}

#[rustfmt::skip]
fn moves_between_lanes(intrinsic: Intrinsic) -> bool {
    matches!(intrinsic,
        AmdgcnReadfirstlane | AmdgcnReadlane | AmdgcnWritelane | AmdgcnPermlane16 | AmdgcnPermlanex16 | AmdgcnPermlane64
        | AmdgcnUpdateDpp | AmdgcnMovDpp | AmdgcnMovDpp8 | AmdgcnSetInactive | AmdgcnStrictWwm | AmdgcnWwm)
}

/// Moves a value of a type that no VGPR holds: a condition as a word, and anything else a part at a time.
pub(super) fn move_in_parts(b: &mut Builder, inst: &Inst) -> Option<Value> {
    let intrinsic = inst.intrinsic().filter(|&intrinsic| moves_between_lanes(intrinsic) || intrinsic == Pinned)?;
    if inst.ty.is_pointer() || b.check_size(inst.ty, inst).is_err() {
        return None;
    }
    // The flags that some of these end with are conditions too.
    let moved = if intrinsic == AmdgcnWritelane { 3 } else { 2 };
    let redo = |b: &mut Builder, ty: Type, convert: &dyn Fn(&mut Builder, Value) -> Value| {
        let arg = |(index, &x)| if index < moved && b.ty(x) == inst.ty { convert(b, x) } else { x };
        let args: Values = inst.args.iter().enumerate().map(arg).collect();
        inst.redo(b, ty, &args)
    };
    if inst.ty == Type::I1 {
        let word = redo(b, Type::I32, &|b, x| b.zext(x, Type::I32));
        return Some(b.trunc(word, Type::I1));
    }
    let types = b.part_types(inst.ty);
    let parts: Values =
        types.into_iter().zip(0..).map(|(ty, index)| redo(b, ty, &|b, x| b.part(x, ty, index))).collect();
    Some(b.join(inst.ty, &parts))
}

/// How a reduction joins two values.
fn combination(intrinsic: Intrinsic) -> Option<Op> {
    Some(match intrinsic {
        AmdgcnWaveReduceAdd | AmdgcnWaveReduceSub => Op::Add,
        AmdgcnWaveReduceAnd => Op::And,
        AmdgcnWaveReduceOr => Op::Or,
        AmdgcnWaveReduceXor => Op::Xor,
        AmdgcnWaveReduceMax => Op::Intrinsic(Smax),
        AmdgcnWaveReduceMin => Op::Intrinsic(Smin),
        AmdgcnWaveReduceUmax => Op::Intrinsic(Umax),
        AmdgcnWaveReduceUmin => Op::Intrinsic(Umin),
        AmdgcnWaveReduceFadd | AmdgcnWaveReduceFsub => Op::FAdd,
        AmdgcnWaveReduceFmax => Op::Intrinsic(Maxnum),
        AmdgcnWaveReduceFmin => Op::Intrinsic(Minnum),
        _ => return None,
    })
}

/// The value that changes nothing.
fn identity(b: &mut Builder, op: Op, ty: Type) -> Value {
    let sign = 1 << (ty.element_bits() - 1);
    match op {
        Op::Intrinsic(Maxnum | Minnum) => b.real(ty, f64::NAN),
        Op::And | Op::Intrinsic(Umin) => b.constant(ty, u64::MAX),
        Op::FAdd | Op::Intrinsic(Smax) => b.constant(ty, sign),
        Op::Intrinsic(Smin) => b.constant(ty, sign - 1),
        _ => b.constant(ty, 0),
    }
}

impl Rules {
    pub(super) fn expand_composite(&self, b: &mut Builder, inst: &Inst) -> Option<Value> {
        let (intrinsic, ty, x) = (inst.intrinsic()?, inst.ty, *inst.args.first()?);
        let y = inst.args.get(1).copied().unwrap_or(x);
        Some(match intrinsic {
            AmdgcnMulI24 | AmdgcnMulU24 if ty == Type::I64 => {
                let high = if intrinsic == AmdgcnMulI24 { AmdgcnMulhiI24 } else { AmdgcnMulhiU24 };
                let [low, high] = [intrinsic, high].map(|half| b.intrinsic(half, Type::I32, &[x, y]));
                b.concatenate(low, high)
            }
            AmdgcnIcmp | AmdgcnFcmp if !inst.source.is_vector() => match compare(b, inst) {
                Some(holds) => b.intrinsic(AmdgcnBallot, ty, &[holds]),
                None => b.poison(ty),
            },
            AmdgcnFdivFast => {
                Rules { denormals: Denormals::Flushed, ..*self }.divide(b, Flags::RELAXED_PRECISION, x, y)?
            }
            AmdgcnRsqClamp if matches!(ty, Type::F32 | Type::F64) => {
                let most = if ty == Type::F32 { f32::MAX.into() } else { f64::MAX };
                let (root, [high, low]) = (b.call(AmdgcnRsq, &[x]), [most, -most].map(|bound| b.real(ty, bound)));
                let below = b.call(Minnum, &[root, high]);
                b.call(Maxnum, &[below, low])
            }
            // If anything needs whole quads, all that comes before runs in them anyway.
            AmdgcnSoftwqm => x,
            AmdgcnLoadToLds | AmdgcnLoadAsyncToLds if inst.source == FAT => {
                let [resource, offset, zero] =
                    [b.part(x, RESOURCE, 0), b.part(x, Type::I32, 1), b.constant(Type::I32, 0)];
                let load = if intrinsic == AmdgcnLoadToLds {
                    AmdgcnRawPtrBufferLoadLds
                } else {
                    AmdgcnRawPtrBufferLoadAsyncLds
                };
                b.intrinsic(load, ty, &[resource, y, inst.args[2], offset, zero, inst.args[3], inst.args[4]])
            }
            AmdgcnWaveShuffle if !ty.is_compound() && !ty.is_pointer() && b.bit_size(ty) == 32 => {
                let word = b.bitcast(x, Type::I32);
                let word = self.shuffle(b, word, y)?;
                b.bitcast(word, ty)
            }
            _ => {
                let op = combination(intrinsic)?;
                let is_float = matches!(op, Op::FAdd | Op::Intrinsic(Maxnum | Minnum));
                let fits = if is_float { [Type::F32, Type::F64] } else { [Type::I32, Type::I64] };
                let total = fits.contains(&ty).then(|| self.reduce(b, op, x))?;
                match intrinsic {
                    AmdgcnWaveReduceSub => b.neg(total),
                    AmdgcnWaveReduceFsub => b.fneg(total),
                    _ => total,
                }
            }
        })
    }

    /// Joins the values of the active lanes. All lanes take part, the idle ones with the identity.
    fn reduce(&self, b: &mut Builder, op: Op, x: Value) -> Value {
        let ty = b.ty(x);
        let neutral = identity(b, op, ty);
        let mut total = b.call(AmdgcnSetInactive, &[x, neutral]);
        let broadcasts = if self.gpu.has(Feature::DppBroadcast) { &BROADCASTS[..] } else { &[] };
        for (pattern, rows) in BUTTERFLY.map(|pattern| (pattern, ALL)).into_iter().chain(broadcasts.iter().copied()) {
            let [pattern, row_mask, banks] = [pattern, rows, ALL].map(|bits| b.constant(Type::I32, bits));
            let (old, zeroes) =
                (if rows == ALL { b.poison(ty) } else { neutral }, b.constant(Type::I1, (rows == ALL).into()));
            let other = b.call(AmdgcnUpdateDpp, &[old, total, pattern, row_mask, banks, zeroes]);
            total = b.binary(op, total, other);
        }
        let read = |b: &mut Builder, total, lane| {
            let lane = b.constant(Type::I32, lane);
            let value = b.call(AmdgcnReadlane, &[total, lane]);
            b.call(AmdgcnStrictWwm, &[value])
        };
        if !broadcasts.is_empty() {
            return read(b, total, 63);
        }
        let (first_lanes, no) = (b.constant(Type::I32, 0), b.constant(Type::I1, 0));
        let other_row = b.call(AmdgcnPermlanex16, &[total, total, first_lanes, first_lanes, no, no]);
        let total = b.binary(op, total, other_row);
        let low = read(b, total, 0);
        if self.gpu.is_wave64() {
            let high = read(b, total, 32);
            return b.binary(op, low, high);
        }
        low
    }

    /// Before gfx12, RDNA's crossbar stays within 32 lanes, so a wave64 also permutes with its halves exchanged.
    fn shuffle(&self, b: &mut Builder, word: Value, lane: Value) -> Option<Value> {
        let address = b.shl(lane, 2);
        if !self.gpu.is_wave64() || matches!(self.gpu.family(), Family::Gfx9 | Family::Gfx12) {
            return Some(b.call(AmdgcnDsBpermute, &[address, word]));
        }
        self.gpu.supports(Opcode::V_PERMLANE64_B32).then_some(())?;
        let (near, anything) = (b.call(AmdgcnDsBpermute, &[address, word]), b.poison(Type::I32));
        let [address, word] = [address, word].map(|value| b.call(AmdgcnSetInactive, &[value, anything]));
        let exchanged = b.call(AmdgcnPermlane64, &[word]);
        let far = b.call(AmdgcnDsBpermute, &[address, exchanged]);
        let (far, low_half) = (b.call(AmdgcnStrictWwm, &[far]), b.constant(Type::I64, u32::MAX.into()));
        let (is_low, bit) = (b.intrinsic(AmdgcnInverseBallot, Type::I1, &[low_half]), b.and(lane, 32));
        let wants_high = b.icmp(IntPredicate::Ne, bit, 0);
        let is_near = b.xor(is_low, wants_high);
        Some(b.select(is_near, near, far))
    }
}

/// The predicate has LLVM's number. Nothing if that is not one.
fn compare(b: &mut Builder, inst: &Inst) -> Option<Value> {
    use IntPredicate::*;
    const FIRST_INTEGER: u64 = 32;
    let (x, y, number) = (inst.args[0], inst.args[1], b.func[inst.args[2]].bits()?);
    if inst.source.is_float() {
        return (number < 16).then(|| b.fcmp(FloatPredicate::from_outcomes(number as u8), x, y));
    }
    let predicate = [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle].get(number.checked_sub(FIRST_INTEGER)? as usize)?;
    Some(b.icmp(*predicate, x, y))
}
