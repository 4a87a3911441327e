//! A computation on lanes: its kernel, its types, and how it treats denormals, NaNs and rounding.

use super::element::to_integer;
use super::kernel::{Kernel, RealFn, bits_fn, real_fn, single_fn};
use crate::number::{Round, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Denormals {
    ByMode,
    Kept,
    Flushed,
}

/// How far from the exact result the guides let an instruction be.
#[derive(Clone, Copy)]
pub enum ErrorBound {
    /// One unit in the last place of an `f32`.
    Unit,
    UnitOfReciprocal,
    /// 2^29 units of an `f64`.
    SinglePrecision,
}

#[derive(Clone, Copy)]
pub struct Operation {
    pub kernel: Kernel,
    pub result: Type,
    pub sources: [Type; 3],
    /// What gives the second result, a lane mask.
    pub flag: Option<Kernel>,
    /// What takes the place of an integer kernel under `clamp`.
    pub clamped: Option<Kernel>,
    pub denormals: Denormals,
    /// The kernel chooses which NaN a result is. Otherwise it is that of the first source to be one, made quiet.
    pub own_nan: bool,
    pub error: Option<ErrorBound>,
    /// A rounding that ignores MODE.
    pub round: Option<Round>,
}

impl Operation {
    /// An operation whose sources and result have one type.
    pub fn on(ty: Type, kernel: Kernel) -> Self {
        let (denormals, own_nan, error) = (Denormals::ByMode, false, None);
        Self { kernel, result: ty, sources: [ty; 3], flag: None, clamped: None, denormals, own_nan, error, round: None }
    }

    pub fn conversion(result: Type, source: Type) -> Self {
        let copy: RealFn = real_fn!(|_, a| a);
        let kernel = match (result, source) {
            (Type::Float(_), Type::Float(_)) => Kernel::Single(single_fn!(|a| a), copy),
            (Type::F32, Type::Int { signed: true, .. }) => {
                Kernel::Single(bits_fn!(|a| (a as i32 as f32).to_bits()), copy)
            }
            (Type::F32, Type::Int { .. }) => Kernel::Single(bits_fn!(|a| (a as f32).to_bits()), copy),
            (Type::I32, Type::F32) => {
                Kernel::Bits(bits_fn!(|a| to_integer(f32::from_bits(a).into(), i32::MIN.into(), i32::MAX.into())))
            }
            (Type::U32, Type::F32) => {
                Kernel::Bits(bits_fn!(|a| to_integer(f32::from_bits(a).into(), 0.0, u32::MAX.into())))
            }
            _ => Kernel::Real(copy),
        };
        Self { sources: [source, source, result], ..Self::on(result, kernel) }
    }

    pub fn flag(self, kernel: Kernel) -> Self {
        Self { flag: Some(kernel), ..self }
    }

    pub fn clamped(self, kernel: Kernel) -> Self {
        Self { clamped: Some(kernel), ..self }
    }

    /// Under `clamp` the result is this exact number, saturated.
    pub fn saturating(self, exact: RealFn) -> Self {
        self.clamped(Kernel::Real(exact))
    }

    pub fn denormals(self, denormals: Denormals) -> Self {
        Self { denormals, ..self }
    }

    pub fn own_nan(self) -> Self {
        Self { own_nan: true, ..self }
    }

    pub fn rounding(self, round: Round) -> Self {
        Self { round: Some(round), ..self }
    }
}
