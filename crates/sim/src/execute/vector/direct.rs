//! Runs an instruction of one or two parts with as few decisions as it can.
//!
//! It has the kernels of [`super::lanewise`], and gives the same results. Sources that need no change are read in place,
//! and what MODE would ask is worked out beforehand. Whatever is out of the ordinary is handed to the [`Part`].

use super::element::{Value, Words, has_nan};
use super::field::{Field, Place, Source, Target, mask_of};
use super::kernel::{self, BitsFn, Kernel, WideFn};
use super::lanewise::{Part, Pass, Room, Workspace};
use crate::instruction::Scalar;
use crate::number::{Format, Mode, Round, Type, Widening, low_bits};
use crate::simd::{Simd, vectorised};
use crate::wave::{ROW, Wave, has_lane, map_lanes, row_of};

/// A set of the ways in which a wave is unusual: the bits of MODE that round otherwise than to nearest or that flush
/// denormals, and these two.
type Oddities = u16;
const PERTURBS: Oddities = 1 << 8;
/// Every wave has this one.
const ALWAYS: Oddities = 1 << 9;

#[inline(always)]
fn oddities(wave: &Wave) -> Oddities {
    Oddities::from((wave.mode.0 ^ Mode::KEEPS_DENORMALS) as u8) | if wave.perturbs { PERTURBS | ALWAYS } else { ALWAYS }
}

/// Those under which a value of this type is flushed: as a source, or else as the result.
fn flushing(part: &Part, ty: Type, is_source: bool) -> Oddities {
    let bit = |precision| if is_source { 0x10 } else { 0x20 } << precision as u32;
    match part.flushes(ty, |_| false) {
        true if matches!(part.kernel, Kernel::Single(..)) => 0,
        true => ALWAYS,
        false => ty.precision().filter(|_| part.flushes(ty, |_| true)).map_or(0, bit),
    }
}

#[derive(Clone, Copy)]
enum Origin {
    Vector(u16),
    Scalar(u8),
    /// It is sign-extended, if the source has 64 bits.
    Constant(i32),
    Mask(u8),
    /// Some bits of a register, or all of them with another sign.
    Field(u16),
    /// The same, widened from `f16`.
    Half(u16),
}

#[derive(Clone, Copy)]
struct Input {
    origin: Origin,
    is_wide: bool,
    /// The part must read it in a wave with any of these.
    unless: Oddities,
}

#[derive(Clone, Copy)]
enum Function {
    Bits(BitsFn),
    Single(BitsFn),
    Wide(WideFn),
    Compare(u8, Type),
    /// The part computes it.
    Other,
}

#[derive(Clone, Copy)]
enum Output {
    Vector(u16),
    Pair(u16),
    Mask { register: u8, also_exec: bool },
    Other,
}

/// What is needed of a part to run it, packed close.
struct Step {
    function: Function,
    inputs: [Input; 4],
    has_fourth: bool,
    output: Output,
    /// The part must compute the result in a wave with any of these.
    unless: Oddities,
    /// The part must finish the result in a wave with any of these.
    finishes_if: Oddities,
}

impl Input {
    const UNUSED: Self = Self { origin: Origin::Vector(0), is_wide: false, unless: 0 };

    fn of(part: &Part, source: &Source) -> Option<Self> {
        let Source { place, field: Field { shift, bits, .. }, ty, keep, flip } = *source;
        let (is_wide, word) = (bits == 64, shift / 32);
        let origin = match place {
            Place::Scalar(Scalar::Register { first, .. }) if ty == Type::Mask => Origin::Mask(first),
            Place::Vector(first) if shift % 32 + u16::from(bits) <= 32 && (bits < 32 || keep != !0 || flip != 0) => {
                match part.widens(ty) {
                    None => Origin::Field(first + word),
                    Some(Format::F16) => Origin::Half(first + word),
                    Some(_) => return None,
                }
            }
            _ if bits < 32 || shift % 32 != 0 || keep != !0 || flip != 0 => return None,
            Place::Vector(first) => Origin::Vector(first + word),
            Place::Scalar(Scalar::Register { first, wide }) if word + u16::from(is_wide) <= wide.into() => {
                Origin::Scalar(first + word as u8)
            }
            Place::Scalar(Scalar::Constant(value)) if is_wide => Origin::Constant((value as i64).try_into().ok()?),
            Place::Scalar(Scalar::Constant(value)) => Origin::Constant((value >> (shift % 64)) as i32),
            _ => return None,
        };
        Some(Self { origin, is_wide, unless: flushing(part, ty, true) })
    }

    /// Without `WIDE`, the high words are junk.
    #[inline(always)]
    fn read<'a, const ROWS: usize, const WIDE: bool>(
        &self,
        source: impl Fn() -> Source,
        wave: &'a Wave,
        room: &'a mut Value,
    ) -> Words<'a> {
        // A test of its own for the commonest is quicker than a jump through a table; `black_box` keeps it apart.
        if let Origin::Vector(register) = self.origin {
            let low = wave.column(register);
            return [low, if WIDE { wave.column(register + u16::from(self.is_wide)) } else { low }];
        }
        let [low, high] = match *std::hint::black_box(&self.origin) {
            Origin::Vector(register) | Origin::Field(register) | Origin::Half(register) => {
                let (source, words) = (source(), wave.column(register));
                map_lanes!(room.low[..ROWS], |_, row, lane| source.top(words[row][lane] >> (source.field.shift % 32)));
                if let Origin::Half(_) = self.origin {
                    map_lanes!(room.low[..ROWS], |code, _, _| Widening::of(Format::F16).apply(code));
                }
                return [&room.low, &room.high];
            }
            Origin::Mask(register) => {
                let mask = wave.pair(register);
                map_lanes!(room.low[..ROWS], |_, row, lane| has_lane(row_of(mask, row), lane).into());
                return [&room.low, &room.high];
            }
            Origin::Scalar(register) => [wave.scalar(register), wave.scalar(register.wrapping_add(1))],
            Origin::Constant(value) => [value as u32, (value >> 31) as u32],
        };
        room.low[..ROWS].fill([low; ROW]);
        if WIDE {
            room.high[..ROWS].fill([high; ROW]);
        }
        [&room.low, &room.high]
    }
}

impl Step {
    fn of(part: &Part) -> Self {
        let (function, unless) = match (part.kernel, part.round) {
            (Kernel::Bits(function), _) => (Function::Bits(function), 0),
            (Kernel::Single(function, _), None) => (Function::Single(function), Mode::ROUNDING as Oddities),
            // Only a conversion always rounds towards zero, and its kernel is exact.
            (Kernel::Single(function, _), Some(Round::Nearest | Round::Zero)) => {
                (Function::Single(function), if part.error.is_some() { PERTURBS } else { 0 })
            }
            (Kernel::Wide(function), _) => (Function::Wide(function), 0),
            (Kernel::Compare(set), _) => (Function::Compare(set, part.sources[0].ty), 0),
            _ => (Function::Other, 0),
        };
        let inputs = [0, 1, 2, 3].map(|index| match part.sources.get(index) {
            Some(source) => Input::of(part, source).unwrap_or(Input { unless: ALWAYS, ..Input::UNUSED }),
            None => Input::UNUSED,
        });
        let output = match part.target {
            Target::Vector { register, field: Field { shift, bits: 32, .. }, .. } => {
                Output::Vector(register + shift / 32)
            }
            Target::Vector { register, field: Field { shift, bits: 64, .. }, .. } => {
                Output::Pair(register + shift / 32)
            }
            Target::Mask { register, also_exec } => Output::Mask { register, also_exec },
            _ => Output::Other,
        };
        let is_changed = part.clamp || part.omod != 0 || part.narrows().is_some();
        let finishes_if = if is_changed { ALWAYS } else { flushing(part, part.result, false) };
        Self { function, inputs, has_fourth: part.sources.len() > 3, output, unless, finishes_if }
    }

    #[inline(always)]
    fn compute<const ROWS: usize>(&self, part: &Part, simd: Simd, wave: &Wave, room: &mut Room, result: &mut Value) {
        let (oddities, pass) = (oddities(wave), || Pass { simd, wave, rows: ROWS });
        let [first, second, third, fourth] = &mut room.inputs;
        macro_rules! read {
            ($wide:literal) => {
                [read!($wide, 0, first), read!($wide, 1, second), read!($wide, 2, third)]
            };
            ($wide:literal, $index:literal, $room:ident) => {
                match &self.inputs[$index] {
                    input if oddities & input.unless == 0 => {
                        input.read::<ROWS, $wide>(|| part.sources[$index], wave, $room)
                    }
                    _ => {
                        part.input($index, pass(), false, $room);
                        [&$room.low, &$room.high]
                    }
                }
            };
        }
        let is_done = oddities & self.unless == 0
            && match self.function {
                Function::Bits(function) | Function::Single(function) => {
                    let [[a, _], [b, _], [c, _]] = read!(false);
                    let [d, _] = if self.has_fourth { read!(false, 3, fourth) } else { [c; 2] };
                    function(simd, &[a, b, c, d], &mut result.low[..ROWS]);
                    matches!(self.function, Function::Bits(_)) || !has_nan(&result.low[..ROWS])
                }
                Function::Other => false,
                Function::Wide(_) | Function::Compare(..) => {
                    let inputs = read!(true);
                    match self.function {
                        Function::Wide(function) => function(simd, &inputs, result, ROWS),
                        Function::Compare(set, ty) => {
                            kernel::run_compare(simd, set, ty, &inputs, &mut result.low[..ROWS])
                        }
                        _ => {}
                    }
                    true
                }
            };
        if !is_done {
            part.compute(pass(), room, result);
        } else if oddities & self.finishes_if != 0 {
            part.finish(pass(), true, room, result);
        }
    }

    #[inline(always)]
    fn write<const ROWS: usize>(&self, part: &Part, simd: Simd, result: &mut Value, active: u64, wave: &mut Wave) {
        let is_full = active == low_bits((ROWS * ROW) as u32);
        match self.output {
            Output::Vector(register) if is_full => {
                wave.column_mut(register)[..ROWS].copy_from_slice(&result.low[..ROWS])
            }
            Output::Pair(register) if is_full => {
                wave.column_mut(register)[..ROWS].copy_from_slice(&result.low[..ROWS]);
                wave.column_mut(register + 1)[..ROWS].copy_from_slice(&result.high[..ROWS]);
            }
            Output::Mask { register, also_exec } => {
                wave.set_condition(register, also_exec, mask_of(&result.low, ROWS) & active)
            }
            _ => part.target.write(simd, result, active, ROWS, wave),
        }
    }
}

pub struct Direct<const PARTS: usize> {
    steps: [Step; PARTS],
}

impl<const PARTS: usize> Direct<PARTS> {
    pub fn of(parts: &[Part]) -> Option<Self> {
        let parts: &[Part; PARTS] = parts.try_into().ok()?;
        let is_scalar = matches!(parts[0].target, Target::Scalar { .. });
        (!is_scalar).then(|| Self { steps: parts.each_ref().map(Step::of) })
    }

    /// `parts` are those that it was made of.
    #[inline(always)]
    pub fn run(&self, simd: Simd, parts: &[Part], active: u64, wave: &mut Wave, space: &mut Workspace) {
        if active >> ROW == 0 {
            vectorised!(simd, move |simd| self.run_rows::<1>(simd, parts, active, wave, space));
        } else {
            vectorised!(simd, move |simd| self.run_rows::<2>(simd, parts, active, wave, space));
        }
    }

    #[inline(always)]
    fn run_rows<const ROWS: usize>(
        &self,
        simd: Simd,
        parts: &[Part],
        active: u64,
        wave: &mut Wave,
        space: &mut Workspace,
    ) {
        let (parts, Workspace { room, results }) = (&parts[..PARTS], space);
        for (index, step) in self.steps.iter().enumerate() {
            step.compute::<ROWS>(&parts[index], simd, wave, room, &mut results[index]);
        }
        for (index, step) in self.steps.iter().enumerate() {
            step.write::<ROWS>(&parts[index], simd, &mut results[index], active, wave);
        }
    }
}
