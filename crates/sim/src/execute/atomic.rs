//! The read-modify-write operations, which LDS and global memory share.

use crate::number::{Format, Nans, Round, Type, extreme, sign_extend, sum_to_odd};

/// The operands of one lane's update.
#[derive(Clone, Copy)]
pub struct Update {
    pub ty: Type,
    pub old: u64,
    pub data: u64,
    /// The value compared with, or the second operand of `mskor` and `wrap`.
    pub second: u64,
}

impl Update {
    fn real(self, bits: u64) -> f64 {
        if self.ty == Type::Double { f64::from_bits(bits) } else { Format::F32.decode(bits as u32) }
    }

    fn bits(self, real: f64) -> u64 {
        if self.ty == Type::Double { real.to_bits() } else { (real as f32).to_bits().into() }
    }

    fn extreme(self, larger: bool) -> u64 {
        if self.ty.is_float() {
            return self.bits(extreme(self.real(self.old), self.real(self.data), larger, Nans::Ignored));
        }
        let order =
            |bits| if self.ty.is_signed() { sign_extend(bits, self.ty.bits()).into() } else { i128::from(bits) };
        if (order(self.data) > order(self.old)) == larger { self.data } else { self.old }
    }

    fn add_halves(self, format: Format) -> u64 {
        let add = |shift: u32| {
            let [a, b] = [self.old, self.data].map(|bits| format.decode((bits >> shift) as u32));
            u64::from(format.encode(sum_to_odd(a, b, Round::Nearest), Round::Nearest, false)) << shift
        };
        add(0) | add(16)
    }
}

/// The new value in memory, for the operation with this stem. `flushes` is for `f32` addition without denormals.
pub fn operation(stem: &str, ty: Type, flushes: bool) -> Option<fn(Update) -> u64> {
    Some(match stem {
        "swap" | "storexchg" => |x| x.data,
        "cmpswap" | "cmpstore" if ty.is_float() => |x| if x.real(x.old) == x.real(x.second) { x.data } else { x.old },
        "cmpswap" | "cmpstore" => |x| if x.old == x.second { x.data } else { x.old },
        "add" if ty == Type::F32 && flushes => |x| {
            let flush = |bits: u64| Format::F32.flush(bits as u32).into();
            flush(x.bits(x.real(flush(x.old)) + x.real(flush(x.data))))
        },
        "add" if ty.is_float() => |x| x.bits(x.real(x.old) + x.real(x.data)),
        "pk_add" if ty == Type::F16 => |x| x.add_halves(Format::F16),
        "pk_add" => |x| x.add_halves(Format::BF16),
        "add" => |x| x.old.wrapping_add(x.data),
        "sub" => |x| x.old.wrapping_sub(x.data),
        "rsub" => |x| x.data.wrapping_sub(x.old),
        "csub" | "sub_clamp" => |x| x.old.saturating_sub(x.data),
        "cond_sub" => |x| x.old.checked_sub(x.data).unwrap_or(x.old),
        "wrap" => |x| x.old.checked_sub(x.data).unwrap_or(x.old + x.second),
        "inc" => |x| if x.old >= x.data { 0 } else { x.old + 1 },
        "dec" => |x| if x.old == 0 || x.old > x.data { x.data } else { x.old - 1 },
        "min" | "min_num" => |x| x.extreme(false),
        "max" | "max_num" => |x| x.extreme(true),
        "and" => |x| x.old & x.data,
        "or" => |x| x.old | x.data,
        "xor" => |x| x.old ^ x.data,
        "mskor" => |x| x.old & !x.data | x.second,
        "condxchg32" => |x| {
            let chosen = (x.data >> 31 & 0x1_0000_0001) * 0xffff_ffff;
            x.old & !chosen | x.data & chosen & 0x7fff_ffff_7fff_ffff
        },
        _ => return None,
    })
}
