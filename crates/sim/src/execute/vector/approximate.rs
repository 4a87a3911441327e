//! The instructions whose results the guides only bound.
//!
//! They give the nearest value. In a wave that [perturbs](crate::wave::Wave::perturbs) they give another within the
//! bound, so that code which needs more than the guides guarantee shows it.

use std::f64::consts::TAU;

use super::kernel::{Kernel, real_fn, single_fn};
use super::operation::{Denormals, ErrorBound, Operation};
use crate::number::{Format, Round, Type, exp2, log2, low_bits, power_of_two, rsqrt_f64};

pub fn operation(stem: &str, plain: Operation) -> Option<Operation> {
    let ty = plain.result;
    macro_rules! function {
        (|$a:ident| $body:expr) => {
            match ty {
                Type::F32 => Kernel::Single(
                    single_fn!(|$a| {
                        let $a = f64::from(flush($a));
                        flush($body as f32)
                    }),
                    real_fn!(|_, $a| $body),
                ),
                _ => Kernel::Real(real_fn!(|_, $a| $body)),
            }
        };
    }
    let kernel = match stem {
        "rcp" | "rcp_iflag" => function!(|a| 1.0 / a),
        "sqrt" => function!(|a| a.sqrt()),
        "rsq" if ty == Type::Double => Kernel::Real(real_fn!(|_, a| rsqrt_f64(a))),
        "rsq" => function!(|a| 1.0 / a.sqrt()),
        "exp" => function!(|a| exp2(a)),
        "log" => function!(|a| log2(a)),
        "sin" => Kernel::Real(real_fn!(|_, a| if a == 0.0 { a } else { sine_of_turns(a % 1.0) })),
        "cos" => Kernel::Real(real_fn!(|_, a| sine_of_turns(a % 1.0 + 0.25))),
        _ => return None,
    };
    let is_trigonometric = matches!(stem, "sin" | "cos");
    let denormals = if ty == Type::F32 && !is_trigonometric { Denormals::Flushed } else { Denormals::ByMode };
    let error = match (stem, ty) {
        // The guides state no error for these. Older ones give `f16` 0.51 units, which compilers take as the nearest.
        ("sin" | "cos" | "rcp_iflag", _) | (_, Type::F16) => None,
        (_, Type::Double) => Some(ErrorBound::SinglePrecision),
        ("rcp", _) => Some(ErrorBound::UnitOfReciprocal),
        _ => Some(ErrorBound::Unit),
    };
    Some(Operation { kernel, error, ..plain }.denormals(denormals).rounding(Round::Nearest))
}

#[inline(always)]
fn flush(x: f32) -> f32 {
    f32::from_bits(Format::F32.flush(x.to_bits()))
}

/// Exact at each quarter of a turn.
fn sine_of_turns(turns: f64) -> f64 {
    let halves = (turns * 2.0).round();
    let sine = libm::sin((turns - halves / 2.0) * TAU);
    if halves % 2.0 == 0.0 { sine } else { 0.0 - sine }
}

/// Moves each exact result within the error. Zeros, infinities and denormals stay.
pub fn perturb(error: ErrorBound, operands: &[f64], results: &mut [f64]) {
    for (&operand, exact) in operands.iter().zip(results).filter(|(_, exact)| exact.is_normal()) {
        *exact = match error {
            // The last bit is kept for the reason that `other_neighbour` gives.
            ErrorBound::SinglePrecision => f64::from_bits(exact.to_bits() & (!low_bits(29) | 1)),
            // Compilers divide integers by their reciprocals, and count on more than the guides state: LLVM's narrow
            // division fails if one is a whole unit low, and that of 32 bits if one of a rounded divisor is so high.
            ErrorBound::UnitOfReciprocal if operand.fract() == 0.0 => {
                let other = other_neighbour(*exact);
                if other.abs() > exact.abs() && operand.abs() < power_of_two(24) { other } else { *exact }
            }
            ErrorBound::Unit | ErrorBound::UnitOfReciprocal => other_neighbour(*exact),
        };
    }
}

/// The second nearest `f32`, unless that is a power of two: Newton's steps cannot climb from one to its successor.
fn other_neighbour(exact: f64) -> f64 {
    let nearest = exact as f32;
    let other = if f64::from(nearest) < exact { nearest.next_up() } else { nearest.next_down() };
    let moves = f64::from(nearest) != exact && nearest.is_normal() && other.is_normal() && other.to_bits() << 9 != 0;
    if moves { other.into() } else { exact }
}
