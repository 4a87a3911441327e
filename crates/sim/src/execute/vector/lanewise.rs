//! Runs the vector instructions in which each lane works alone.
//!
//! An instruction is a list of parts, each one kernel from fields of registers to a field of a register. A packed
//! instruction, a dual-issue pair and an addition with a carry are all two parts. Every part reads before any writes.

use smallvec::SmallVec;

use super::approximate;
use super::element::{Rounding, Type, Value, Words, has_nan, narrow, widen};
use super::field::{Source, Target};
use super::kernel::{self, Env, Inputs, Kernel, MAX_SOURCES, RealFn, Reals};
use super::operation::{Denormals, Nan};
use crate::execute::lanes::Dpp;
use crate::number::{INVALID, Mode, Overflow, Precision, Round, quiet};
use crate::simd::{Simd, vectorised};
use crate::wave::{Column, ROW, Wave, any_lane, map_lanes};

pub type Sources = SmallVec<[Source; 3]>;

#[derive(Clone)]
pub struct Part {
    pub kernel: Kernel,
    pub sources: Sources,
    pub result: Type,
    pub target: Target,
    pub denormals: Denormals,
    pub nan: Nan,
    pub round: Option<Round>,
    pub error: Option<approximate::Error>,
    pub clamp: bool,
    pub omod: u8,
    /// On gfx12 `omod` applies in every mode.
    pub always_scales: bool,
    /// What [`Mode::FP16_OVERFLOW`] does to the result.
    pub overflow: Overflow,
}

/// Room for the values of one instruction.
#[derive(Default)]
pub struct Workspace {
    room: Room,
    results: Vec<Value>,
}

/// Room for the values of one part.
#[repr(align(64))]
struct Room {
    inputs: [Value; 4],
    reals: Reals,
    numbers: Column<f64>,
}

impl Default for Room {
    fn default() -> Self {
        let numbers = Column::default();
        Self { inputs: Default::default(), reals: [numbers; MAX_SOURCES], numbers }
    }
}

/// What the parts of a running instruction share.
#[derive(Clone, Copy)]
struct Pass<'a> {
    simd: Simd,
    wave: &'a Wave,
    /// The rows to compute.
    rows: usize,
}

pub fn run(simd: Simd, parts: &[Part], dpp: Option<&Dpp>, wave: &mut Wave, space: &mut Workspace) {
    let Workspace { room, results } = space;
    let active = match (dpp, parts[0].target) {
        (Some(dpp), _) => dpp.move_source(simd, wave),
        (_, Target::Scalar { .. }) => 1,
        _ => wave.exec(),
    };
    if results.len() < parts.len() {
        results.resize(parts.len(), Value::default());
    }
    let rows = if active >> ROW == 0 { 1 } else { 2 };
    simd.run(
        #[inline(always)]
        move |simd| {
            for (part, result) in parts.iter().zip(&mut *results) {
                part.compute(Pass { simd, wave, rows }, room, result);
            }
            for (part, result) in parts.iter().zip(results) {
                part.target.write(result, active, rows, wave);
            }
        },
    );
}

impl Part {
    #[inline(always)]
    fn compute(&self, pass: Pass, room: &mut Room, result: &mut Value) {
        let (Pass { simd, rows, .. }, mode) = (pass, pass.wave.mode);
        match self.kernel {
            Kernel::Bits(function) => function(simd, &self.inputs(pass, false, room), &mut result.low[..rows]),
            Kernel::Single(quick, function) => {
                let codes = &mut result.low[..rows];
                let is_quick = self.is_nearest(pass.wave) && {
                    quick(simd, &self.inputs(pass, true, room), codes);
                    !has_nan(codes)
                };
                match self.result {
                    _ if !is_quick => self.compute_reals(function, pass, room, result),
                    Type::Float(format) if self.result != Type::F32 => narrow(simd, format, self.rounding(mode), codes),
                    _ => {}
                }
            }
            Kernel::Real(function) => self.compute_reals(function, pass, room, result),
            Kernel::Wide(function) => function(simd, &self.wide_inputs(pass, false, room), result, rows),
            Kernel::Compare(set) => {
                let inputs = self.wide_inputs(pass, true, room);
                kernel::run_compare(simd, set, self.sources[0].ty, &inputs, &mut result.low[..rows]);
            }
            Kernel::Truth(table) => {
                kernel::run_truth_table(simd, table, &self.inputs(pass, false, room), &mut result.low[..rows]);
            }
            Kernel::Stochastic { format, steps } => {
                self.decode(pass, room);
                kernel::run_stochastic(steps, format, self.rounding(mode), &room.reals, &mut result.low[..rows]);
            }
        }
        if self.clamp || self.omod != 0 {
            self.modify(pass, &mut room.numbers, result);
        }
        if self.may_flush(mode) && self.flushes(self.result, |precision| mode.flushes_results(precision)) {
            self.result.flush(simd, result, rows);
        }
    }

    /// One source. With `widens`, a narrow float becomes an `f32`.
    #[inline(always)]
    fn input<'a>(&self, source: &Source, pass: Pass<'a>, widens: bool, room: &'a mut Value) -> Words<'a> {
        let Pass { simd, wave, rows } = pass;
        let flushes =
            self.may_flush(wave.mode) && self.flushes(source.ty, |precision| wave.mode.flushes_inputs(precision));
        let narrow = match source.ty {
            Type::Float(format) if widens && !source.is_plain => Some(format),
            _ => None,
        };
        if !flushes && narrow.is_none() {
            return source.read(simd, wave, rows, room);
        }
        source.copy(simd, wave, rows, room);
        if flushes {
            source.ty.flush(simd, room, rows);
        }
        if let Some(format) = narrow {
            widen(simd, format, &mut room.low[..rows]);
        }
        [&room.low, &room.high]
    }

    #[inline(always)]
    fn inputs<'a>(&self, pass: Pass<'a>, widens: bool, room: &'a mut Room) -> Inputs<'a> {
        let mut inputs = [&[[0; ROW]; 2]; 4];
        for ((source, input), room) in self.sources.iter().zip(&mut inputs).zip(&mut room.inputs) {
            *input = self.input(source, pass, widens, room)[0];
        }
        inputs
    }

    #[inline(always)]
    fn wide_inputs<'a>(&self, pass: Pass<'a>, widens: bool, room: &'a mut Room) -> [Words<'a>; 3] {
        let mut inputs = [[&[[0; ROW]; 2]; 2]; 3];
        for ((source, input), room) in self.sources.iter().zip(&mut inputs).zip(&mut room.inputs) {
            *input = self.input(source, pass, widens, room);
        }
        inputs
    }

    fn decode(&self, pass: Pass, Room { inputs: [room, ..], reals, .. }: &mut Room) {
        for (source, numbers) in self.sources.iter().zip(reals) {
            source.ty.decode(pass.simd, self.input(source, pass, false, room), &mut numbers[..pass.rows]);
        }
    }

    #[inline(never)]
    fn compute_reals(&self, function: RealFn, pass: Pass, room: &mut Room, result: &mut Value) {
        let (Pass { simd, wave, rows }, rounding) = (pass, self.rounding(pass.wave.mode));
        self.decode(pass, room);
        let (reals, numbers, count) = (&room.reals, &mut room.numbers[..rows], self.sources.len());
        function(
            &Env { simd, mode: wave.mode, round: rounding.round, source: self.sources[0].ty, count },
            reals,
            numbers,
        );
        if self.nan == Nan::First && self.result.is_float() {
            choose_nans(simd, &reals[..count], numbers);
        }
        if let Some(error) = self.error.filter(|_| wave.perturbs) {
            error.perturb(reals[0].as_flattened(), numbers.as_flattened_mut());
        }
        self.result.encode(simd, numbers, rounding, result);
    }

    /// Whether every rounding is to nearest.
    #[inline(always)]
    fn is_nearest(&self, wave: &Wave) -> bool {
        match self.round {
            None => wave.mode.0 & Mode::ROUNDING == 0,
            Some(round) => round == Round::Nearest && !(self.error.is_some() && wave.perturbs),
        }
    }

    #[inline(always)]
    fn may_flush(&self, mode: Mode) -> bool {
        self.denormals == Denormals::Flushed || !mode.has(Mode::KEEPS_DENORMALS)
    }

    #[inline(always)]
    fn flushes(&self, ty: Type, by_mode: impl Fn(Precision) -> bool) -> bool {
        ty.precision().is_some_and(|precision| match self.denormals {
            Denormals::ByMode => by_mode(precision),
            Denormals::Kept => false,
            Denormals::Flushed => true,
        })
    }

    fn rounding(&self, mode: Mode) -> Rounding {
        let source = self.sources[0].ty;
        // `v_cvt_f32_f64` rounds by the field of its source.
        let precision = if source == Type::Double { source } else { self.result }.precision();
        let round = self.round.or(precision.map(|precision| mode.round(precision))).unwrap_or(Round::Nearest);
        Rounding { round, overflow: if mode.has(Mode::FP16_OVERFLOW) { self.overflow } else { Overflow::Kept } }
    }

    /// Applies `omod`, which older chips ignore in IEEE mode or if denormals are kept, and then `clamp`.
    #[inline(never)]
    fn modify(&self, Pass { simd, wave, rows }: Pass, numbers: &mut Column<f64>, result: &mut Value) {
        let (mode, numbers, clamp) = (wave.mode, &mut numbers[..rows], self.clamp);
        let flushes = self.result.precision().is_some_and(|precision| mode.flushes_results(precision));
        let scales = self.omod != 0 && (self.always_scales || (flushes && !mode.has(Mode::IEEE)));
        if scales {
            self.result.flush(simd, result, rows);
        }
        let factor = [1.0, 2.0, 4.0, 0.5][usize::from(self.omod)];
        self.result.decode(simd, [&result.low, &result.high], numbers);
        vectorised!(
            simd,
            map_lanes!(numbers, |x, _, _| {
                let x = if scales { x * factor + 0.0 } else { x };
                match clamp {
                    true if x.is_nan() && mode.has(Mode::DX10_CLAMP) => 0.0,
                    true => x.clamp(0.0, 1.0) + 0.0,
                    false => x,
                }
            })
        );
        self.result.encode(simd, numbers, self.rounding(mode), result);
        if scales {
            self.result.flush(simd, result, rows);
        }
    }
}

/// Replaces each NaN that the host has made by that of the first source to have one, or else by [`INVALID`].
fn choose_nans(simd: Simd, sources: &[Column<f64>], results: &mut [[f64; ROW]]) {
    vectorised!(
        simd,
        if any_lane(results, f64::is_nan) {
            map_lanes!(results, |x, _, _| if x.is_nan() { INVALID } else { x });
            for source in sources.iter().rev() {
                map_lanes!(results, |x, row, lane| {
                    if x.is_nan() & source[row][lane].is_nan() { quiet(source[row][lane]) } else { x }
                });
            }
        }
    );
}
