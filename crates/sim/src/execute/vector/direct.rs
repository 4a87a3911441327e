//! A short cut for the commonest instructions: whole registers in and out, no modifiers, and the default MODE.
//! It reads the registers in place, where [`super::lanewise`] would copy them, and gives the same results.

use super::kernel::{Kernel, RowFn, Type};
use super::lanewise::{Part, Place, Source, Target, blend, row_of};
use super::operation::Denormals;
use crate::execute::site::Scalar;
use crate::number::Mode;
use crate::wave::{ROW, Row, Wave};

#[derive(Clone, Copy)]
enum Input {
    Vector(u16),
    Scalar(Scalar),
}

struct Half {
    function: RowFn,
    sources: [Input; 3],
    target: u16,
}

/// One instruction, or a dual-issue pair.
pub struct Direct {
    first: Half,
    second: Option<Half>,
    /// The bits of MODE that must be as in [`Self::DEFAULT`].
    needs: u32,
}

fn plain_input(source: &Source) -> Option<Input> {
    let is_whole =
        source.field.bits == 32 && source.field.shift.is_multiple_of(32) && source.keep == !0 && source.flip == 0;
    match source.place {
        Place::Vector(first) if is_whole => Some(Input::Vector(first + source.field.shift / 32)),
        Place::Scalar(scalar) if is_whole && source.field.shift == 0 => Some(Input::Scalar(scalar)),
        _ => None,
    }
}

impl Half {
    fn of(part: &Part) -> Option<Self> {
        let (Kernel::Bits(function) | Kernel::Single(function, _)) = part.kernel else { return None };
        let Target::Vector { register, field, .. } = part.target else { return None };
        if field.bits != 32 || part.clamp || part.omod != 0 || part.denormals == Denormals::Flushed {
            return None;
        }
        let inputs: Vec<_> = part.sources.iter().map(plain_input).collect::<Option<_>>()?;
        let sources = [0, 1, 2].map(|index| inputs.get(index).copied().unwrap_or(Input::Vector(0)));
        Some(Self { function, sources, target: register + field.shift / 32 })
    }

    #[inline]
    fn compute(&self, wave: &Wave, row: usize) -> Row {
        let [mut a, mut b, mut c] = [None; 3];
        let [first, second, third] = self.sources;
        let mut result = [0; ROW];
        (self.function)(
            &mut result,
            read(first, wave, row, &mut a),
            read(second, wave, row, &mut b),
            read(third, wave, row, &mut c),
        );
        result
    }
}

#[inline]
fn read<'a>(input: Input, wave: &'a Wave, row: usize, splat: &'a mut Option<Row>) -> &'a Row {
    match input {
        Input::Scalar(scalar) => splat.insert([scalar.read(wave) as u32; ROW]),
        Input::Vector(register) => wave.row(register, row),
    }
}

impl Direct {
    /// `f32` rounds to nearest and keeps its denormals, and no register is indexed.
    const DEFAULT: u32 = 0x30;
    const SINGLE_FIELDS: u32 = 0x33;

    pub fn of(parts: &[Part]) -> Option<Self> {
        let (first, second) = match parts {
            [only] => (Half::of(only)?, None),
            [first, second] => (Half::of(first)?, Some(Half::of(second)?)),
            _ => return None,
        };
        let is_float = parts.iter().any(|part| part.result == Type::F32);
        Some(Self { first, second, needs: Mode::GPR_INDEX | if is_float { Self::SINGLE_FIELDS } else { 0 } })
    }

    pub fn suits(&self, mode: Mode) -> bool {
        (mode.0 ^ Self::DEFAULT) & self.needs == 0
    }

    #[inline(always)]
    pub fn run(&self, wave: &mut Wave) {
        let exec = wave.exec();
        for (row, lanes) in [0, 1].map(|row| (row, row_of(exec, row))).into_iter().filter(|&(_, lanes)| lanes != 0) {
            let first = self.first.compute(wave, row);
            if let Some(half) = &self.second {
                let second = half.compute(wave, row);
                blend(wave.row_mut(half.target, row), &second, lanes, !0);
            }
            blend(wave.row_mut(self.first.target, row), &first, lanes, !0);
        }
    }
}
