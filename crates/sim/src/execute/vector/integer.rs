//! The integer and bit operations of the vector unit, by the stem of their mnemonics.

use super::element::join;
use super::kernel::{Kernel, bits_fn, next_random, real_fn, select_bits, wide_fn};
use super::operation::Operation;
use crate::number::Type;

macro_rules! bits {
    ($($closure:tt)*) => { Kernel::Bits(bits_fn!($($closure)*)) };
}

/// `plain` has the types that the mnemonic's suffixes name, and copies its first source.
pub fn operation(stem: &str, plain: Operation) -> Option<Operation> {
    let with = |kernel| Operation { kernel, ..plain };
    if plain.result.bits() == 64 {
        return wide(stem, plain);
    }
    arithmetic(stem, plain)
        .or_else(|| bitwise(stem, plain.sources[0].bits()).map(with))
        .or_else(|| if plain.result.is_signed() { signed_order(stem) } else { unsigned_order(stem) }.map(with))
}

fn arithmetic(stem: &str, plain: Operation) -> Option<Operation> {
    let with = |kernel| Operation { kernel, ..plain };
    let add = with(bits!(|a, b| a.wrapping_add(b))).saturating(real_fn!(|_, a, b| a + b));
    let sub = with(bits!(|a, b| a.wrapping_sub(b))).saturating(real_fn!(|_, a, b| a - b));
    let subrev = with(bits!(|a, b| b.wrapping_sub(a))).saturating(real_fn!(|_, a, b| b - a));
    Some(match stem {
        "add" | "add_nc" => add,
        "sub" | "sub_nc" => sub,
        "subrev" | "subrev_nc" => subrev,
        "add_co" => add.flag(bits!(|a, b| (a > !b).into())),
        "sub_co" => sub.flag(bits!(|a, b| (a < b).into())),
        "subrev_co" => subrev.flag(bits!(|a, b| (b < a).into())),
        "add_co_ci" => with(bits!(|a, b, c| a.wrapping_add(b).wrapping_add(c)))
            .saturating(real_fn!(|_, a, b, c| a + b + c))
            .flag(bits!(|a, b, c| u32::from(a > !b) | u32::from(a == !b) & c)),
        "sub_co_ci" => with(bits!(|a, b, c| a.wrapping_sub(b).wrapping_sub(c)))
            .saturating(real_fn!(|_, a, b, c| a - b - c))
            .flag(bits!(|a, b, c| u32::from(a < b) | u32::from(a == b) & c)),
        "subrev_co_ci" => with(bits!(|a, b, c| b.wrapping_sub(a).wrapping_sub(c)))
            .saturating(real_fn!(|_, a, b, c| b - a - c))
            .flag(bits!(|a, b, c| u32::from(b < a) | u32::from(a == b) & c)),
        "add3" => with(bits!(|a, b, c| a.wrapping_add(b).wrapping_add(c))),
        "xad" => with(bits!(|a, b, c| (a ^ b).wrapping_add(c))),
        "lshl_add" => with(bits!(|a, b, c| a.wrapping_shl(b).wrapping_add(c))),
        "add_lshl" => with(bits!(|a, b, c| a.wrapping_add(b).wrapping_shl(c))),
        "mul" => with(bits!(|a, b| a.wrapping_mul(b))).saturating(real_fn!(|_, a, b| a * b)),
        "mul_lo" => with(bits!(|a, b| a.wrapping_mul(b))),
        "mul_hi" if plain.result.is_signed() => with(bits!(|a, b| (signed_product(a, b) >> 32) as u32)),
        "mul_hi" => with(bits!(|a, b| ((u64::from(a) * u64::from(b)) >> 32) as u32)),
        "mad" | "mad_legacy" => {
            with(bits!(|a, b, c| a.wrapping_mul(b).wrapping_add(c))).saturating(real_fn!(|_, a, b, c| a * b + c))
        }
        "lerp" => Operation::on(Type::U32, bits!(|a, b, c| average_bytes(a, b, c))),
        _ => return None,
    })
}

fn bitwise(stem: &str, width: u32) -> Option<Kernel> {
    Some(match (stem, width) {
        ("mov" | "accvgpr_mov" | "accvgpr_read" | "accvgpr_write", _) => COPY,
        ("cndmask", _) => bits!(|a, b, c| select_bits(c.wrapping_neg(), b, a)),
        ("not", _) => bits!(|a| !a),
        ("and", _) => bits!(|a, b| a & b),
        ("or", _) => bits!(|a, b| a | b),
        ("xor", _) => bits!(|a, b| a ^ b),
        ("xnor", _) => bits!(|a, b| !(a ^ b)),
        ("or3", _) => bits!(|a, b, c| a | b | c),
        ("xor3", _) => bits!(|a, b, c| a ^ b ^ c),
        ("and_or", _) => bits!(|a, b, c| a & b | c),
        ("lshl_or", _) => bits!(|a, b, c| a.wrapping_shl(b) | c),
        ("lshlrev", 16) => bits!(|a, b| b << (a & 15)),
        ("lshrrev", 16) => bits!(|a, b| b >> (a & 15)),
        ("ashrrev", 16) => bits!(|a, b| (b as i32 >> (a & 15)) as u32),
        ("lshlrev", _) => bits!(|a, b| b.wrapping_shl(a)),
        ("lshrrev", _) => bits!(|a, b| b.wrapping_shr(a)),
        ("ashrrev", _) => bits!(|a, b| (b as i32).wrapping_shr(a) as u32),
        ("bfi", _) => bits!(|a, b, c| select_bits(a, b, c)),
        ("bfm", _) => bits!(|a, b| (!(!0u32).wrapping_shl(a)).wrapping_shl(b)),
        ("bfrev", _) => bits!(|a| a.reverse_bits()),
        ("bcnt", _) => bits!(|a, b| a.count_ones().wrapping_add(b)),
        // The third source is the mask of the lanes below this one.
        ("mbcnt_lo" | "mbcnt_hi", _) => bits!(|a, b, c| (a & c).count_ones().wrapping_add(b)),
        ("clz", _) => bits!(|a| if a == 0 { !0 } else { a.leading_zeros() }),
        ("ctz", _) => bits!(|a| if a == 0 { !0 } else { a.trailing_zeros() }),
        ("cls", _) => bits!(|a| Some(a ^ (a as i32 >> 31) as u32).filter(|&x| x != 0).map_or(!0, u32::leading_zeros)),
        ("alignbit", _) => bits!(|a, b, c| (join(a, b) >> (c & 31)) as u32),
        ("alignbyte", _) => bits!(|a, b, c| (join(a, b) >> (8 * (c & 3))) as u32),
        ("perm", _) => bits!(|a, b, c| permute_bytes(a, b, c)),
        ("prng", _) => bits!(|a| next_random(a)),
        _ => return None,
    })
}

pub const COPY: Kernel = bits!(|a| a);

/// Defines the operations that differ by signedness, for `$int`.
macro_rules! ordered {
    ($name:ident, $int:ty) => {
        fn $name(stem: &str) -> Option<Kernel> {
            #[inline(always)]
            fn min(a: u32, b: u32) -> u32 {
                (a as $int).min(b as $int) as u32
            }
            #[inline(always)]
            fn max(a: u32, b: u32) -> u32 {
                (a as $int).max(b as $int) as u32
            }
            #[inline(always)]
            fn extract(value: u32, offset: u32, width: u32) -> u32 {
                if width == 0 { 0 } else { ((value as $int >> offset) << (32 - width) >> (32 - width)) as u32 }
            }
            Some(match stem {
                "min" => bits!(|a, b| min(a, b)),
                "max" => bits!(|a, b| max(a, b)),
                "min3" => bits!(|a, b, c| min(min(a, b), c)),
                "max3" => bits!(|a, b, c| max(max(a, b), c)),
                "minmax" => bits!(|a, b, c| max(min(a, b), c)),
                "maxmin" => bits!(|a, b, c| min(max(a, b), c)),
                "med3" => bits!(|a, b, c| max(min(a, b), min(max(a, b), c))),
                "bfe" => bits!(|a, b, c| extract(a, b & 31, c & 31)),
                _ => return None,
            })
        }
    };
}
ordered!(signed_order, i32);
ordered!(unsigned_order, u32);

fn wide(stem: &str, plain: Operation) -> Option<Operation> {
    let with = |function| Operation { kernel: Kernel::Wide(function), ..plain };
    let shift = |function| Operation { sources: [Type::U32, plain.result, Type::U32], ..with(function) };
    Some(match stem {
        "mov" => with(wide_fn!(|a| a)),
        "lshlrev" => shift(wide_fn!(|a, b| b << (a & 63))),
        "lshrrev" => shift(wide_fn!(|a, b| b >> (a & 63))),
        "ashrrev" => shift(wide_fn!(|a, b| (b as i64 >> (a & 63)) as u64)),
        "lshl_add" => Operation {
            sources: [Type::U64, Type::U32, Type::U64],
            ..with(wide_fn!(|a, b, c| (a << (b & 7)).wrapping_add(c)))
        },
        "mad" if plain.result.is_signed() => {
            with(wide_fn!(|a, b, c| signed_product(a as u32, b as u32).wrapping_add(c as i64) as u64))
                .flag(Kernel::Wide(wide_fn!(|a, b, c| (signed_product(a as u32, b as u32).saturating_add(c as i64)
                    < 0)
                .into())))
                .clamped(Kernel::Wide(wide_fn!(
                    |a, b, c| signed_product(a as u32, b as u32).saturating_add(c as i64) as u64
                )))
        }
        "mad" => with(wide_fn!(|a, b, c| unsigned_product(a, b).wrapping_add(c)))
            .flag(Kernel::Wide(wide_fn!(|a, b, c| (unsigned_product(a, b) > !c).into())))
            .clamped(Kernel::Wide(wide_fn!(|a, b, c| unsigned_product(a, b).saturating_add(c)))),
        _ => return None,
    })
}

#[inline(always)]
fn signed_product(a: u32, b: u32) -> i64 {
    i64::from(a as i32) * i64::from(b as i32)
}

#[inline(always)]
fn unsigned_product(a: u64, b: u64) -> u64 {
    u64::from(a as u32) * u64::from(b as u32)
}

fn average_bytes(a: u32, b: u32, round_up: u32) -> u32 {
    let average = |shift: u32| ((a >> shift & 0xff) + (b >> shift & 0xff) + (round_up >> shift & 1)) >> 1 << shift;
    average(0) | average(8) | average(16) | average(24)
}

/// `v_perm_b32`: each byte of `selects` chooses a byte of the pair, the sign of one of its halfwords, zeros or ones.
#[inline(always)]
fn permute_bytes(high: u32, low: u32, selects: u32) -> u32 {
    let mut result = 0;
    for place in [0, 8, 16, 24] {
        let select = selects >> place & 0xff;
        let index = if select < 8 { select } else { 2 * select + 1 };
        let byte = if index & 4 == 0 { low } else { high } >> (8 * (index & 3)) & 0xff;
        let is_ones = (select > 12) | (select < 12) & (byte >= 0x80);
        result |= if select < 8 {
            byte
        } else if is_ones {
            0xff
        } else {
            0
        } << place;
    }
    result
}
