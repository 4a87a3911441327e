//! Vectors: arithmetic on a few lanes at a time, variable indices, reductions, and lanes that no register holds.

use planish_ir::IntPredicate::*;
use planish_ir::Intrinsic::{self, *};
use planish_ir::{Flags, Function, Node, Op, Type, Value};

use super::{Inst, Legality, Values};
use crate::Builder;

/// The lane that the last operand of an extraction or an insertion names, if it is a constant within the vector.
#[inline]
pub(super) fn constant_lane(func: &Function, args: &[Value]) -> Option<u32> {
    let lane = func[args[args.len() - 1]].bits()?;
    (lane < func[args[0]].ty.lanes().into()).then_some(lane as u32)
}

pub(super) fn lanes(b: &mut Builder, x: Value) -> Values {
    (0..b.ty(x).lanes()).map(|index| lane(b, x, index)).collect()
}

fn lane(b: &mut Builder, x: Value, index: u32) -> Value {
    match b.func[x].op {
        Op::Parts | Op::BuildVector | Op::Aggregate if !b.is_in_pieces(x) => b.func.args(x)[index as usize],
        _ => b.extract_element(x, index),
    }
}

pub(super) fn expand(b: &mut Builder, legality: &dyn Legality, inst: &Inst) -> Option<Value> {
    let (ty, args) = (inst.ty, &inst.args[..]);
    let lanes = match inst.op {
        Op::BuildVector => return Some(b.join(ty, args)),
        Op::ExtractElement => return Some(extract(b, legality, args[0], args[1])),
        Op::InsertElement => return Some(insert(b, args[0], args[1], args[2])),
        Op::Shuffle => shuffle(b, inst),
        Op::Intrinsic(intrinsic) if !intrinsic.is_lanewise() && intrinsic != Ptrmask => {
            let value = reduce(b, inst, intrinsic).or_else(|| scan(b, inst, intrinsic));
            return value.or_else(|| arrange(b, inst, intrinsic).map(|all| b.build_vector(&all)));
        }
        Op::Bitcast | Op::Load | Op::Store | Op::Call | Op::Return | Op::AtomicRmw(_) | Op::CmpXchg => return None,
        _ => return inst.source.is_vector().then(|| split(b, inst, 1)),
    };
    Some(b.build_vector(&lanes))
}

/// Computes a lanewise operation `width` lanes at a time, and the lanes left over one by one.
pub(super) fn split(b: &mut Builder, inst: &Inst, width: u32) -> Value {
    let (ty, count) = (inst.ty, inst.source.lanes());
    if ty.is_compound() {
        return split_pair(b, inst);
    }
    if width > 1 && count.is_multiple_of(width) && width * ty.element_bits() == 32 {
        return split_words(b, inst, width);
    }
    let mut results = Values::new();
    while let done = results.len() as u32
        && done < count
    {
        if width == 1 || done + width > count {
            results.push(on_lane(b, inst, ty.element(), done));
            continue;
        }
        let piece = |&arg: &Value| {
            let lanes: Values = (done..done + width).map(|index| lane(b, arg, index)).collect();
            b.build_vector(&lanes)
        };
        let args: Values = inst.args.iter().map(piece).collect();
        let result = inst.redo(b, ty.vector(width), &args);
        results.extend(lanes(b, result));
    }
    b.build_vector(&results)
}

fn on_lane(b: &mut Builder, inst: &Inst, ty: Type, index: u32) -> Value {
    let args: Values = inst.args.iter().map(|&x| if b.ty(x).is_vector() { lane(b, x, index) } else { x }).collect();
    inst.redo(b, ty, &args)
}

/// Pieces of 32 bits travel as `i32`, so that they are never taken apart.
fn split_words(b: &mut Builder, inst: &Inst, width: u32) -> Value {
    let (piece, count) = (inst.ty.vector(width), inst.ty.lanes() / width);
    let operand = |b: &mut Builder, x: Value, index: u32| {
        if matches!(b.func[x].op, Op::BuildVector | Op::Aggregate) {
            let lanes = Values::from_slice(&b.func.args(x)[(index * width) as usize..][..width as usize]);
            return b.build_vector(&lanes);
        }
        let words = b.bitcast(x, Type::I32.vector(count));
        let word = lane(b, words, index);
        b.bitcast(word, piece)
    };
    let word = |index| {
        let args: Values = inst.args.iter().map(|&x| operand(b, x, index)).collect();
        let result = inst.redo(b, piece, &args);
        b.bitcast(result, Type::I32)
    };
    let words: Values = (0..count).map(word).collect();
    let words = b.build_vector(&words);
    b.bitcast(words, inst.ty)
}

/// An intrinsic that gives a struct of vectors.
fn split_pair(b: &mut Builder, inst: &Inst) -> Value {
    let elements: Vec<Type> = b.part_types(inst.ty).iter().map(|ty| ty.element()).collect();
    let scalar = b.struct_of(&elements);
    let results: Values = (0..inst.source.lanes()).map(|index| on_lane(b, inst, scalar, index)).collect();
    let member = |(&ty, index)| {
        let lanes: Values = results.iter().map(|&result| b.part(result, ty, index)).collect();
        b.build_vector(&lanes)
    };
    let members: Values = elements.iter().zip(0..).map(member).collect();
    b.join(inst.ty, &members)
}

/// For a vector of small lanes that fills one or two words: its bits, and where a lane starts in them.
fn packed(b: &mut Builder, x: Value, index: Value) -> Option<(Value, Value)> {
    let (whole, each) = (b.bit_size(b.ty(x)), b.bit_size(b.ty(x).element()));
    if !matches!(whole, 32 | 64) || !matches!(each, 8 | 16) {
        return None;
    }
    let offset = b.shl(index, u64::from(each.ilog2()));
    Some((b.to_bits(x), b.zext(offset, Type::int(whole))))
}

fn extract(b: &mut Builder, legality: &dyn Legality, x: Value, index: Value) -> Value {
    let (ty, index) = (b.ty(x), b.resize(Op::ZExt, index, Type::I32));
    let (element, each) = (ty.element(), b.bit_size(ty.element()));
    if b.func[index].bits().is_some() {
        return match constant_lane(b.func, &[x, index]) {
            Some(index) if legality.holds(ty) => b.extract_element(x, index),
            Some(index) => b.part(x, element, index),
            None => b.poison(element),
        };
    }
    if let Some((bits, offset)) = packed(b, x, index) {
        let shifted = b.lshr(bits, offset);
        let bits = b.trunc(shifted, Type::int(each));
        return b.bitcast(bits, element);
    }
    let pick = |b: &mut Builder, x, index| b.emit(Node::new(Op::ExtractElement, b.ty(x).element()), &[x, index]);
    if matches!(each, 8 | 16) && b.bit_size(ty).is_multiple_of(32) {
        let per_word = 32 / each;
        let words = b.bitcast(x, Type::I32.vector(ty.lanes() / per_word));
        let (which, within) = (b.lshr(index, u64::from(per_word.ilog2())), b.and(index, u64::from(per_word - 1)));
        let word = pick(b, words, which);
        let word = b.bitcast(word, ty.vector(per_word));
        return pick(b, word, within);
    }
    // Each bit of the index halves the candidates.
    let (mut candidates, mut bit) = (lanes(b, x), 1);
    while candidates.len() > 1 {
        let masked = b.and(index, bit);
        let is_set = b.icmp(Ne, masked, 0);
        candidates = candidates.chunks(2).map(|pair| b.select(is_set, pair[pair.len() - 1], pair[0])).collect();
        bit *= 2;
    }
    candidates[0]
}

fn insert(b: &mut Builder, x: Value, new: Value, index: Value) -> Value {
    let (ty, index) = (b.ty(x), b.resize(Op::ZExt, index, Type::I32));
    if let Some((bits, offset)) = packed(b, x, index) {
        let ones = b.constant(b.ty(bits), (1 << ty.element_bits()) - 1);
        let splat = b.build_vector(&Values::from_elem(new, ty.lanes() as usize));
        let (mask, splat) = (b.shl(ones, offset), b.to_bits(splat));
        let merged = b.merge_bits(mask, splat, bits);
        return b.bitcast(merged, ty);
    }
    let mut lanes = lanes(b, x);
    if let Some(index) = constant_lane(b.func, &[x, index]) {
        lanes[index as usize] = new;
    } else {
        for (lane, number) in lanes.iter_mut().zip(0..) {
            let is_named = b.icmp(Eq, index, number);
            *lane = b.select(is_named, new, *lane);
        }
    }
    b.build_vector(&lanes)
}

fn shuffle(b: &mut Builder, inst: &Inst) -> Values {
    let (count, mask) = (inst.source.lanes(), b.func.shuffle_mask(inst.value).to_vec());
    let pick = |index| match index {
        Function::POISON_LANE => b.poison(inst.ty.element()),
        _ => lane(b, inst.args[(index / count) as usize], index % count),
    };
    mask.into_iter().map(pick).collect()
}

/// The lanes of an intrinsic that arranges or numbers them.
fn arrange(b: &mut Builder, inst: &Inst, intrinsic: Intrinsic) -> Option<Values> {
    let (args, numbers) = (&inst.args[..], 0..inst.ty.lanes());
    let start = args.last().and_then(|&start| b.func[start].bits()).unwrap_or(0);
    let start = u32::try_from(start).unwrap_or(u32::MAX);
    Some(match intrinsic {
        Stepvector => numbers.map(|number| b.constant(inst.ty.element(), number.into())).collect(),
        VectorReverse => numbers.rev().map(|index| lane(b, args[0], index)).collect(),
        VectorExtract => lanes(b, args[0]).get(start as usize..)?.get(..numbers.len())?.into(),
        VectorInsert => {
            let (mut all, new) = (lanes(b, args[0]), lanes(b, args[1]));
            all.get_mut(start as usize..)?.get_mut(..new.len())?.copy_from_slice(&new);
            all
        }
        GetActiveLaneMask => {
            let left = b.call(UsubSat, &[args[1], args[0]]);
            let left = b.resize(Op::ZExt, left, Type::int(inst.source.element_bits().max(32)));
            numbers.map(|number| b.icmp(Ugt, left, u64::from(number))).collect()
        }
        _ => return None,
    })
}

/// The intrinsics that carry a result from each lane to the next.
fn scan(b: &mut Builder, inst: &Inst, intrinsic: Intrinsic) -> Option<Value> {
    let (ty, args, count) = (inst.ty, &inst.args[..], inst.source.lanes());
    Some(match intrinsic {
        ExperimentalCttzElts => (0..count).rev().fold(b.constant(ty, count.into()), |later, index| {
            let (lane, number) = (lane(b, args[0], index), b.constant(ty, index.into()));
            let is_set = b.icmp(Ne, lane, 0);
            b.select(is_set, number, later)
        }),
        ExperimentalVectorExtractLastActive => (0..count).fold(args[2], |earlier, index| {
            let (is_on, lane) = (lane(b, args[1], index), lane(b, args[0], index));
            b.select(is_on, lane, earlier)
        }),
        ExperimentalVectorCompress => {
            let (mut packed, mut place) = (args[2], b.constant(Type::I32, 0));
            for index in 0..count {
                let (is_on, lane) = (lane(b, args[1], index), lane(b, args[0], index));
                let longer = b.emit(Node::new(Op::InsertElement, ty), &[packed, lane, place]);
                let step = b.zext(is_on, Type::I32);
                (packed, place) = (b.select(is_on, longer, packed), b.add(place, step));
            }
            packed
        }
        VectorPartialReduceAdd => (0..b.ty(args[1]).lanes() / count).fold(args[0], |sum, group| {
            let mask: Vec<u32> = (group * count..).take(count as usize).collect();
            let terms = b.shuffle(args[1], args[1], &mask);
            b.add(sum, terms)
        }),
        _ => return None,
    })
}

/// What a reduction does to two lanes.
pub fn reduced_operation(intrinsic: Intrinsic) -> Option<Op> {
    Some(match intrinsic {
        VectorReduceAdd => Op::Add,
        VectorReduceMul => Op::Mul,
        VectorReduceAnd => Op::And,
        VectorReduceOr => Op::Or,
        VectorReduceXor => Op::Xor,
        VectorReduceFadd => Op::FAdd,
        VectorReduceFmul => Op::FMul,
        VectorReduceSmax => Op::Intrinsic(Smax),
        VectorReduceSmin => Op::Intrinsic(Smin),
        VectorReduceUmax => Op::Intrinsic(Umax),
        VectorReduceUmin => Op::Intrinsic(Umin),
        VectorReduceFmax => Op::Intrinsic(Maxnum),
        VectorReduceFmin => Op::Intrinsic(Minnum),
        VectorReduceFmaximum => Op::Intrinsic(Maximum),
        VectorReduceFminimum => Op::Intrinsic(Minimum),
        _ => return None,
    })
}

fn reduce(b: &mut Builder, inst: &Inst, intrinsic: Intrinsic) -> Option<Value> {
    let (op, (&vector, start)) = (reduced_operation(intrinsic)?, inst.args.split_last()?);
    let mut terms = lanes(b, vector);
    terms.insert_from_slice(0, start);
    let mut combine = |x, y| b.binary_with(op, inst.flags, x, y);
    if !start.is_empty() && !inst.flags.contains(Flags::REASSOCIATE) {
        return terms.into_iter().reduce(combine);
    }
    while terms.len() > 1 {
        terms = terms.chunks(2).filter_map(|pair| pair.iter().copied().reduce(&mut combine)).collect();
    }
    Some(terms[0])
}
