//! Integers as words: changes of width, and arithmetic on more than 64 bits.

use planish_ir::IntPredicate::{self, *};
use planish_ir::{Intrinsic, Op, Type, Value};
use smallvec::smallvec;

use super::Inst;
use super::Values;
use super::words::{is_odd, word_layout};
use crate::Builder;

pub(super) fn is_wide(ty: Type) -> bool {
    ty.is_int() && !ty.is_vector() && ty.element_bits() > 64
}

/// The words of a scalar integer of any width.
pub(super) fn words(b: &mut Builder, x: Value) -> Values {
    if is_odd(b.ty(x)) || is_wide(b.ty(x)) { b.parts(x) } else { smallvec![x] }
}

/// The same, with the junk in the top word replaced by an extension.
fn clean_words(b: &mut Builder, x: Value, signed: bool) -> Values {
    let (mut words, width) = (words(b, x), b.ty(x).element_bits());
    let (word, count) = word_layout(b.ty(x));
    let junk = u64::from(word.element_bits() * count - width);
    if let [.., top] = &mut words[..]
        && junk > 0
        && u64::from(word.element_bits() - b.significant_bits(*top, signed)) < junk
    {
        let raised = if signed { b.shl(*top, junk) } else { *top };
        let mask = u64::MAX >> (u64::from(64 - word.element_bits()) + junk);
        *top = if signed { b.ashr(raised, junk) } else { b.and(raised, mask) };
    }
    words
}

/// Changes the width of an integer. New bits are junk unless `op` is an extension.
pub(super) fn resize(b: &mut Builder, op: Op, x: Value, to: Type) -> Value {
    let signed = op == Op::SExt;
    let mut words = if op == Op::Trunc { words(b, x) } else { clean_words(b, x, signed) };
    let (word, count) = word_layout(to);
    words.truncate(count as usize);
    let last = words.len() - 1;
    words[last] = b.resize(super::extension(signed), words[last], word);
    if words.len() < count as usize {
        let fill = if signed { b.sign_mask(words[last]) } else { b.constant(word, 0) };
        words.resize(count as usize, fill);
    }
    if word == to { words[0] } else { b.join(to, &words) }
}

/// See [`Builder::significant_bits`].
pub(super) fn significant_bits(b: &mut Builder, x: Value, signed: bool) -> u32 {
    let mut words = clean_words(b, x, signed);
    while let [.., below, top] = words[..]
        && top == if signed { b.sign_mask(below) } else { b.constant(Type::I64, 0) }
    {
        words.pop();
    }
    let bits = 64 * (words.len() as u32 - 1) + b.significant_bits(words[words.len() - 1], signed);
    bits.min(b.ty(x).element_bits())
}

pub(super) fn expand(b: &mut Builder, inst: &Inst) -> Option<Value> {
    let (ty, args) = (inst.source, &inst.args[..]);
    if matches!(inst.op, Op::Trunc | Op::ZExt | Op::SExt) {
        return Some(resize(b, inst.op, args[0], inst.ty));
    }
    if !is_wide(ty) || !ty.element_bits().is_multiple_of(64) {
        return None;
    }
    let x = b.parts(args[0]);
    let y = args.get(1).filter(|&&y| b.ty(y) == ty).copied().map(|y| b.parts(y)).unwrap_or_default();
    let result = match inst.op {
        Op::ICmp(predicate) => return Some(compare(b, predicate, &x, &y)),
        Op::And | Op::Or | Op::Xor => x.iter().zip(y).map(|(&x, y)| b.binary(inst.op, x, y)).collect(),
        Op::Add | Op::Sub => add(b, inst.op, &x, &y),
        Op::Mul => multiply(b, &x, &y),
        Op::Shl | Op::LShr | Op::AShr => shift(b, inst.op, x, y[0]),
        Op::Intrinsic(reverse @ (Intrinsic::Bswap | Intrinsic::Bitreverse)) => {
            x.iter().rev().map(|&word| b.call(reverse, &[word])).collect()
        }
        Op::Intrinsic(intrinsic @ (Intrinsic::Ctlz | Intrinsic::Cttz | Intrinsic::Ctpop)) => {
            let count = count_bits(b, intrinsic, x);
            return Some(b.zext(count, ty));
        }
        _ => return None,
    };
    Some(b.join(ty, &result))
}

fn compare(b: &mut Builder, predicate: IntPredicate, x: &[Value], y: &[Value]) -> Value {
    if predicate.is_equality() {
        let zero = b.constant(Type::I64, 0);
        let differences = x.iter().zip(y).fold(zero, |all, (&x, &y)| {
            let difference = b.xor(x, y);
            b.or(all, difference)
        });
        return b.icmp(predicate, differences, 0);
    }
    let unsigned = [Eq, Ne, Ult, Ule, Ugt, Uge, Ult, Ule, Ugt, Uge][predicate as usize];
    let (lowest, on_tie) = (b.icmp(unsigned, x[0], y[0]), b.constant(Type::I1, matches!(unsigned, Ule | Uge).into()));
    (1..x.len()).fold(lowest, |below, index| {
        let here = b.icmp(if index + 1 == x.len() { predicate } else { unsigned }, x[index], y[index]);
        let is_tie = b.icmp(Eq, x[index], y[index]);
        if below == on_tie { here } else { b.select(is_tie, below, here) }
    })
}

/// A sum or a difference of words, and whether it wraps.
fn with_carry(b: &mut Builder, op: Op, x: Value, y: Value) -> (Value, Value) {
    let result = b.binary(op, x, y);
    (result, if op == Op::Add { b.icmp(Ult, result, y) } else { b.icmp(Ult, x, y) })
}

fn add(b: &mut Builder, op: Op, x: &[Value], y: &[Value]) -> Values {
    let mut carry = b.constant(Type::I1, 0);
    let word = |(&x, &y)| {
        let carried = b.zext(carry, Type::I64);
        let (partial, first) = with_carry(b, op, x, y);
        let (result, second) = with_carry(b, op, partial, carried);
        carry = b.or(first, second);
        result
    };
    x.iter().zip(y).map(word).collect()
}

fn multiply(b: &mut Builder, x: &[Value], y: &[Value]) -> Values {
    let zero = b.constant(Type::I64, 0);
    let mut product: Values = smallvec![zero; x.len()];
    for (row, &factor) in y.iter().enumerate().filter(|&(_, &factor)| factor != zero) {
        let mut carry = zero;
        for (column, &word) in (row..x.len()).zip(x) {
            let low = b.mul(word, factor);
            let (partial, first) = with_carry(b, Op::Add, low, product[column]);
            let (total, second) = with_carry(b, Op::Add, partial, carry);
            product[column] = total;
            if column + 1 < x.len() {
                let high = if word == zero { zero } else { b.binary(Op::UMulHigh, word, factor) };
                carry = [first, second].into_iter().fold(high, |high, bit| {
                    let bit = b.zext(bit, Type::I64);
                    b.add(high, bit)
                });
            }
        }
    }
    product
}

/// Moves whole words first, by each bit of the count in turn, and then the bits within them.
fn shift(b: &mut Builder, op: Op, mut words: Values, amount: Value) -> Values {
    let fill = if op == Op::AShr { b.sign_mask(words[words.len() - 1]) } else { b.constant(Type::I64, 0) };
    // From here on, bits move towards word 0.
    if op == Op::Shl {
        words.reverse();
    }
    let count = words.len();
    for distance in (0..).map(|power| 1 << power).take_while(|&distance| distance < count) {
        let narrow = b.trunc(amount, Type::I32);
        let bit = b.and(narrow, 64 * distance as u64);
        let moves = b.icmp(Ne, bit, 0);
        for index in 0..count {
            words[index] = b.select(moves, *words.get(index + distance).unwrap_or(&fill), words[index]);
        }
    }
    let within = b.and(amount, 63);
    for index in 0..count {
        words[index] = match words.get(index + 1) {
            None => b.binary(op, words[index], within),
            Some(&next) if op == Op::Shl => b.call(Intrinsic::Fshl, &[words[index], next, within]),
            Some(&next) => b.call(Intrinsic::Fshr, &[next, words[index], within]),
        };
    }
    if op == Op::Shl {
        words.reverse();
    }
    words
}

/// `ctlz`, `cttz` or `ctpop`, as an `i32`.
fn count_bits(b: &mut Builder, intrinsic: Intrinsic, mut words: Values) -> Value {
    if intrinsic == Intrinsic::Cttz {
        words.reverse();
    }
    let zero = b.constant(Type::I32, 0);
    words.into_iter().fold(zero, |rest, word| {
        if intrinsic == Intrinsic::Ctpop {
            let here = b.call(intrinsic, &[word]);
            let here = b.trunc(here, Type::I32);
            return b.add(rest, here);
        }
        let here = b.count_zeros(intrinsic, word);
        let (here, beyond, is_zero) = (b.trunc(here, Type::I32), b.add(rest, 64), b.icmp(Eq, word, 0));
        b.select(is_zero, beyond, here)
    })
}
