//! Runs the vector instructions in which each lane works alone.
//!
//! An instruction is a list of parts, each one kernel from fields of registers to a field of a register. A packed
//! instruction, a dual-issue pair and an addition with a carry are all two parts. Every part reads before any writes.

use smallvec::SmallVec;

use super::approximate;
use super::element::{Rounding, Value, Words, narrow, widen};
use super::field::{Source, Target};
use super::kernel::{self, Env, Inputs, Kernel, RealFn, Reals};
use super::operation::{Denormals, ErrorBound};
use crate::number::{Format, INVALID, Mode, Overflow, Precision, Round, Type, quiet};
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
    pub own_nan: bool,
    pub round: Option<Round>,
    pub error: Option<ErrorBound>,
    pub clamp: bool,
    pub omod: u8,
    /// On gfx12 `omod` applies in every mode.
    pub always_scales: bool,
    /// What [`Mode::FP16_OVERFLOW`] does to the result.
    pub overflow: Overflow,
}

/// The most parts of one instruction: those of `v_cvt_scalef32_pk32`.
const MAX_PARTS: usize = 32;

/// Room for the values of one instruction.
#[derive(Default)]
pub struct Workspace {
    pub(super) room: Box<Room>,
    pub(super) results: Box<[Value; MAX_PARTS]>,
}

/// Room for the values of one part.
#[derive(Default)]
#[repr(align(64))]
pub(super) struct Room {
    pub inputs: [Value; 4],
    reals: Reals,
    numbers: Column<f64>,
}

/// What the parts of a running instruction share.
#[derive(Clone, Copy)]
pub struct Pass<'a> {
    pub simd: Simd,
    pub wave: &'a Wave,
    /// The rows to compute.
    pub rows: usize,
}

/// Runs the parts in the lanes that are `active`.
pub fn run(simd: Simd, parts: &[Part], active: u64, wave: &mut Wave, Workspace { room, results }: &mut Workspace) {
    let active = if matches!(parts[0].target, Target::Scalar { .. }) { 1 } else { active };
    let rows = if active >> ROW == 0 { 1 } else { 2 };
    for (part, result) in parts.iter().zip(&mut results[..]) {
        part.compute(Pass { simd, wave, rows }, room, result);
    }
    for (part, result) in parts.iter().zip(&mut results[..]) {
        part.target.write(simd, result, active, rows, wave);
    }
}

impl Part {
    #[inline(never)]
    pub(super) fn compute(&self, pass: Pass, room: &mut Room, result: &mut Value) {
        let Pass { simd, wave, rows } = pass;
        match self.kernel {
            Kernel::Bits(function) => function(simd, &self.inputs(pass, room), &mut result.low[..rows]),
            Kernel::Truth(table) => {
                kernel::run_truth_table(simd, table, &self.inputs(pass, room), &mut result.low[..rows])
            }
            Kernel::Wide(function) => function(simd, &self.wide_inputs(pass, room), result, rows),
            Kernel::Compare(set) => {
                let inputs = self.wide_inputs(pass, room);
                kernel::run_compare(simd, set, self.sources[0].ty, &inputs, &mut result.low[..rows]);
            }
            Kernel::Real(function) | Kernel::Single(_, function) => self.compute_reals(function, pass, room, result),
            Kernel::Stochastic { format, steps } => {
                self.decode(pass, room);
                kernel::run_stochastic(steps, format, self.rounding(wave.mode), &room.reals, &mut result.low[..rows]);
            }
        }
        self.finish(pass, false, room, result);
    }

    /// The format from which a source of this type is widened to `f32`.
    pub fn widens(&self, ty: Type) -> Option<Format> {
        match (self.kernel, ty) {
            (Kernel::Single(..) | Kernel::Compare(_), Type::Float(format)) if format != Format::F32 => Some(format),
            _ => None,
        }
    }

    /// The format that the result of a quick kernel has yet to be rounded to.
    pub fn narrows(&self) -> Option<Format> {
        match (self.kernel, self.result) {
            (Kernel::Single(..), Type::Float(format)) if format != Format::F32 => Some(format),
            _ => None,
        }
    }

    /// Does all that follows the kernel.
    #[inline(never)]
    pub(super) fn finish(&self, pass: Pass, was_quick: bool, room: &mut Room, result: &mut Value) {
        let (Pass { simd, rows, .. }, mode) = (pass, pass.wave.mode);
        if let Some(format) = self.narrows().filter(|_| was_quick) {
            narrow(simd, format, self.rounding(mode), &mut result.low[..rows]);
        }
        if self.clamp || self.omod != 0 {
            self.modify(pass, &mut room.numbers, result);
        }
        if self.flushes(self.result, |precision| mode.flushes_results(precision)) {
            self.result.flush(simd, result, rows);
        }
    }

    /// Reads one source. Unless it is for the exact way, it is as [`Self::widens`] says.
    #[inline(never)]
    pub fn input(&self, index: usize, Pass { simd, wave, rows }: Pass, is_exact: bool, value: &mut Value) {
        let source = &self.sources[index];
        source.read(simd, wave, rows, value);
        if self.flushes(source.ty, |precision| wave.mode.flushes_inputs(precision)) {
            source.ty.flush(simd, value, rows);
        }
        if let Some(format) = self.widens(source.ty).filter(|_| !is_exact) {
            widen(simd, format, &mut value.low[..rows]);
        }
    }

    fn read_all<'a>(&self, pass: Pass, room: &'a mut Room) -> &'a [Value; 4] {
        for (index, value) in room.inputs.iter_mut().enumerate().take(self.sources.len()) {
            self.input(index, pass, false, value);
        }
        &room.inputs
    }

    fn inputs<'a>(&self, pass: Pass, room: &'a mut Room) -> Inputs<'a> {
        self.read_all(pass, room).each_ref().map(|value| &value.low)
    }

    fn wide_inputs<'a>(&self, pass: Pass, room: &'a mut Room) -> [Words<'a>; 3] {
        let [a, b, c, _] = self.read_all(pass, room);
        [a, b, c].map(|value| [&value.low, &value.high])
    }

    fn decode(&self, pass: Pass, Room { inputs: [value, ..], reals, .. }: &mut Room) {
        for (index, (source, numbers)) in self.sources.iter().zip(reals).enumerate() {
            self.input(index, pass, true, value);
            source.ty.decode(pass.simd, [&value.low, &value.high], &mut numbers[..pass.rows]);
        }
    }

    fn compute_reals(&self, function: RealFn, pass: Pass, room: &mut Room, result: &mut Value) {
        let (Pass { simd, wave, rows }, rounding) = (pass, self.rounding(pass.wave.mode));
        self.decode(pass, room);
        let (reals, numbers, count) = (&room.reals, &mut room.numbers[..rows], self.sources.len());
        let env = Env { simd, mode: wave.mode, round: rounding.round, source: self.sources[0].ty, count };
        function(&env, reals, numbers);
        if !self.own_nan && self.result.is_float() {
            choose_nans(simd, &reals[..count], numbers);
        }
        if let Some(error) = self.error.filter(|_| wave.perturbs) {
            approximate::perturb(error, reals[0].as_flattened(), numbers.as_flattened_mut());
        }
        self.result.encode(simd, numbers, rounding, result);
    }

    #[inline(always)]
    pub fn flushes(&self, ty: Type, by_mode: impl Fn(Precision) -> bool) -> bool {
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
