//! The bits of a type that the target lacks: bit casts, loads and stores.

use planish_ir::{Access, Flags, Op, Type, Value};
use smallvec::smallvec;

use super::words::word_layout;
use super::{Legality, Values, vector, wide};
use crate::Builder;

/// A bit cast, which goes by way of an integer. `None` if there is no integer so wide.
pub(super) fn reinterpret(b: &mut Builder, legality: &dyn Legality, x: Value, to: Type) -> Option<Value> {
    let (from, width) = (b.ty(x), b.bit_size(to));
    if from.element() == to.element() {
        return Some(if to.is_vector() { b.build_vector(&[x]) } else { b.extract_element(x, 0) });
    }
    let int = (width <= Type::MAX_INT_BITS).then(|| Type::int(width))?;
    Some(match (from == int, to == int) {
        (false, false) => {
            // A second cast would be folded into the first.
            let bits = b.bitcast(x, int);
            if legality.holds(int) && !legality.holds(to) { unpack(b, bits, to) } else { b.bitcast(bits, to) }
        }
        _ if !from.is_vector() && !to.is_vector() => {
            let words = b.parts(x);
            b.join(to, &words)
        }
        (true, _) if legality.holds(to) => words_to_vector(b, x, to),
        (_, true) if legality.holds(from) => vector_to_words(b, x, to),
        (true, _) => unpack(b, x, to),
        (_, true) => pack(b, x, to),
    })
}

/// The held type that has all the words of an integer.
fn word_vector(int: Type) -> Type {
    let (word, count) = word_layout(int);
    if count == 1 { word } else { word.vector(count) }
}

/// The first lanes of a vector, or the vector with poison after it.
fn with_lanes(b: &mut Builder, x: Value, lanes: u32) -> Value {
    let ty = b.ty(x);
    if ty.lanes() == lanes {
        return x;
    }
    let (poison, mask) = (b.poison(ty), (0..lanes).map(|lane| lane.min(ty.lanes())));
    b.shuffle(x, poison, &mask.collect::<Vec<_>>())
}

fn words_to_vector(b: &mut Builder, x: Value, to: Type) -> Value {
    let words = wide::words(b, x);
    let whole = if let [word] = words[..] { word } else { b.build_vector(&words) };
    let padded = b.bitcast(whole, to.vector(b.bit_size(b.ty(whole)) / to.element_bits()));
    with_lanes(b, padded, to.lanes())
}

fn vector_to_words(b: &mut Builder, x: Value, to: Type) -> Value {
    let whole = word_vector(to);
    let padded = with_lanes(b, x, b.bit_size(whole) / b.ty(x).element_bits());
    let padded = b.bitcast(padded, whole);
    let words = if whole.is_vector() { vector::lanes(b, padded) } else { Values::from_slice(&[padded]) };
    b.join(to, &words)
}

/// Whether no lane of the vector straddles two words, so that a cast takes the integer a word at a time.
pub(super) fn lanes_fit_words(vector: Type) -> bool {
    64u32.is_multiple_of(vector.element_bits())
}

fn unpack(b: &mut Builder, x: Value, to: Type) -> Value {
    let width = to.element_bits();
    let (pieces, piece_bits) =
        if lanes_fit_words(to) && wide::is_wide(b.ty(x)) { (b.parts(x), 64) } else { (smallvec![x], u32::MAX) };
    let lane = |lane: u32| {
        let shifted = b.lshr(pieces[(lane * width / piece_bits) as usize], u64::from(lane * width % piece_bits));
        let bits = b.trunc(shifted, Type::int(width));
        b.bitcast(bits, to.element())
    };
    let lanes: Values = (0..to.lanes()).map(lane).collect();
    b.join(to, &lanes)
}

fn pack(b: &mut Builder, x: Value, to: Type) -> Value {
    let (from, lanes) = (b.ty(x), b.parts(x));
    if !lanes_fit_words(from) || !wide::is_wide(to) {
        return pack_lanes(b, &lanes, to);
    }
    let words = lanes.chunks(64 / from.element_bits() as usize).map(|lanes| pack_lanes(b, lanes, Type::I64));
    let words: Values = words.collect();
    b.join(to, &words)
}

fn pack_lanes(b: &mut Builder, lanes: &[Value], to: Type) -> Value {
    let mut packed = b.constant(to, 0);
    for (&lane, index) in lanes.iter().zip(0..) {
        let bits = b.to_bits(lane);
        let offset = index * b.ty(bits).element_bits();
        let bits = b.zext(bits, to);
        let shifted = b.shl(bits, u64::from(offset));
        packed = b.binary_with(Op::Or, Flags::DISJOINT, packed, shifted);
    }
    packed
}

/// The type and offset of each part, if all of them start on a byte.
fn places(b: &Builder, ty: Type) -> Option<Vec<(Type, u64)>> {
    let stride = b.bit_size(ty.element());
    if ty.is_compound() {
        Some(b.module.members(ty).collect())
    } else {
        let place = |lane| (ty.element(), u64::from(lane * stride / 8));
        (ty.is_vector() && stride.is_multiple_of(8)).then(|| (0..ty.lanes()).map(place).collect())
    }
}

/// The integer that fills the bytes of a type, and a held type of the same size.
fn storage(b: &Builder, ty: Type) -> Option<(Type, Type)> {
    let width = Some(b.bit_size(ty).next_multiple_of(8)).filter(|&width| (1..=Type::MAX_INT_BITS).contains(&width))?;
    let unit = 1 << width.trailing_zeros().min(6);
    (width / unit <= Type::MAX_LANES).then(|| {
        (Type::int(width), if unit == width { Type::int(width) } else { Type::int(unit).vector(width / unit) })
    })
}

pub(super) fn load(b: &mut Builder, ty: Type, address: Value, access: Access) -> Option<Value> {
    if let Some(places) = places(b, ty) {
        let load = |(ty, offset)| {
            let address = b.ptr_add(address, offset);
            b.load(ty, address, access.at_offset(offset))
        };
        let parts: Values = places.into_iter().map(load).collect();
        return Some(b.join(ty, &parts));
    }
    let (bytes, held) = storage(b, ty)?;
    let loaded = b.load(held, address, access);
    let loaded = b.bitcast(loaded, bytes);
    let bits = b.trunc(loaded, Type::int(b.bit_size(ty)));
    Some(b.with_type(bits, ty))
}

pub(super) fn store(b: &mut Builder, address: Value, x: Value, access: Access) -> Option<Value> {
    if let Some(places) = places(b, b.ty(x)) {
        for ((ty, offset), index) in places.into_iter().zip(0..) {
            let (address, part) = (b.ptr_add(address, offset), b.part(x, ty, index));
            b.store(address, part, access.at_offset(offset));
        }
        return Some(x);
    }
    let (bytes, held) = storage(b, b.ty(x))?;
    let bits = b.to_bits(x);
    let bits = b.zext(bits, bytes);
    let stored = b.bitcast(bits, held);
    Some(b.store(address, stored, access))
}
