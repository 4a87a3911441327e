//! Runs the vector instructions in which each lane works alone.
//!
//! An instruction is a list of parts, each one kernel from fields of registers to a field of a register. A packed
//! instruction, a dual-issue pair and an addition with a carry are all two parts. Every part reads before any writes.

use super::kernel::{self, Env, Inputs, Kernel, MAX_SOURCES, Reals, Type, Value};
use super::operation::Denormals;
use crate::execute::lanes::Dpp;
use crate::execute::site::Scalar;
use crate::number::{Mode, Precision, Round};
use crate::wave::{EXEC, ROW, Row, Wave, low_bits};

#[derive(Clone, Copy)]
pub enum Place {
    Vector(u16),
    Scalar(Scalar),
    /// Each lane sees a mask of the lanes below it.
    LowerLanes,
}

/// Bits of a register, or of a tuple. Narrow fields are extended to 32 bits.
#[derive(Clone, Copy)]
pub struct Field {
    pub shift: u16,
    pub bits: u8,
    pub signed: bool,
}

#[derive(Clone, Copy)]
pub struct Source {
    pub place: Place,
    pub field: Field,
    pub ty: Type,
    /// The value's top 32 bits are and-ed with `keep`, then xor-ed with `flip`: this is `abs` and `neg`.
    pub keep: u32,
    pub flip: u32,
}

#[derive(Clone, Copy)]
pub enum Target {
    /// With `preserve`, the rest of the register stays. Without, it is zero below the field and extended above it.
    Vector { register: u16, field: Field, preserve: bool },
    /// A bit for each lane, zero for those that are off.
    Mask { register: u8, also_exec: bool },
    /// The result of a scalar instruction, which ignores EXEC. With a `shift`, it joins that of the part before.
    Scalar { register: u8, shift: u8 },
}

#[derive(Clone)]
pub struct Part {
    pub kernel: Kernel,
    pub sources: Vec<Source>,
    pub result: Type,
    pub target: Target,
    pub denormals: Denormals,
    pub round: Option<Round>,
    pub clamp: bool,
    pub omod: u8,
    /// On gfx12 `omod` applies in every mode.
    pub always_scales: bool,
}

/// Room for the values of one instruction.
pub struct Workspace {
    inputs: Inputs,
    reals: [Reals; ROW],
    results: Vec<Value>,
}

impl Default for Workspace {
    fn default() -> Self {
        Self { inputs: [Value::default(); MAX_SOURCES], reals: [[0.0; MAX_SOURCES]; ROW], results: Vec::new() }
    }
}

pub fn run(parts: &[Part], dpp: Option<&Dpp>, wave: &mut Wave, space: &mut Workspace) {
    let active = match (dpp, parts[0].target) {
        (Some(dpp), _) => dpp.move_source(wave),
        (_, Target::Scalar { .. }) => 1,
        _ => wave.exec(),
    };
    if space.results.len() < 2 * parts.len() {
        space.results.resize(2 * parts.len(), Value::default());
    }
    for (part, results) in parts.iter().zip(space.results.chunks_exact_mut(2)) {
        for (row, result) in results.iter_mut().enumerate().filter(|(row, _)| row_of(active, *row) != 0) {
            part.compute(wave, row, &mut space.inputs, &mut space.reals, result);
        }
    }
    for (part, results) in parts.iter().zip(space.results.chunks_exact(2)) {
        part.target.write(results, active, wave);
    }
}

pub fn row_of(mask: u64, row: usize) -> u32 {
    (mask >> (ROW * row)) as u32
}

/// The bit of each lane in a row's mask.
const LANE_BITS: Row = {
    let (mut bits, mut lane) = ([0; ROW], 0);
    while lane < ROW {
        bits[lane] = 1 << lane;
        lane += 1;
    }
    bits
};

impl Part {
    #[inline]
    fn compute(&self, wave: &Wave, row: usize, inputs: &mut Inputs, reals: &mut [Reals; ROW], result: &mut Value) {
        let mode = wave.mode;
        let may_flush = self.denormals == Denormals::Flushed || !mode.has(Mode::KEEPS_DENORMALS);
        for (source, input) in self.sources.iter().zip(&mut *inputs) {
            source.read(wave, row, input);
            if may_flush && self.flushes(source.ty, |precision| mode.flushes_inputs(precision)) {
                source.ty.flush(input);
            }
        }
        match self.kernel {
            Kernel::Bits(function) => function(&mut result.low, &inputs[0].low, &inputs[1].low, &inputs[2].low),
            Kernel::Single(function, _) if mode.round(Precision::Single) == Round::Nearest => {
                function(&mut result.low, &inputs[0].low, &inputs[1].low, &inputs[2].low);
            }
            Kernel::Wide(function) => kernel::run_wide(function, inputs, result),
            Kernel::Compare(set) => kernel::run_compare(set, self.sources[0].ty, inputs, &mut result.low),
            Kernel::Truth(table) => kernel::run_truth_table(table, inputs, &mut result.low),
            Kernel::Real(function) | Kernel::Single(_, function) => {
                let env = self.decode(mode, inputs, reals);
                self.result.encode(&std::array::from_fn(|lane| function(&env, &reals[lane])), &env, result);
            }
            Kernel::Stochastic { format, steps } => {
                kernel::run_stochastic(steps, format, &self.decode(mode, inputs, reals), reals, &mut result.low);
            }
        }
        if self.clamp || self.omod != 0 {
            self.modify(mode, reals, result);
        }
        if may_flush && self.flushes(self.result, |precision| mode.flushes_results(precision)) {
            self.result.flush(result);
        }
    }

    fn flushes(&self, ty: Type, by_mode: impl Fn(Precision) -> bool) -> bool {
        ty.precision().is_some_and(|precision| match self.denormals {
            Denormals::ByMode => by_mode(precision),
            Denormals::Kept => false,
            Denormals::Flushed => true,
        })
    }

    fn env(&self, mode: Mode) -> Env {
        let source = self.sources[0].ty;
        // `v_cvt_f32_f64` rounds by the field of its source.
        let precision = if source == Type::Double { source } else { self.result }.precision();
        let round = self.round.or(precision.map(|precision| mode.round(precision))).unwrap_or(Round::Nearest);
        Env { mode, round, source, count: self.sources.len() }
    }

    fn decode(&self, mode: Mode, inputs: &Inputs, reals: &mut [Reals; ROW]) -> Env {
        for (index, (source, input)) in self.sources.iter().zip(inputs).enumerate() {
            source.ty.decode(input, reals, index);
        }
        self.env(mode)
    }

    /// Applies `omod`, which older chips ignore in IEEE mode or if denormals are kept, and then `clamp`.
    fn modify(&self, mode: Mode, reals: &mut [Reals; ROW], result: &mut Value) {
        let flushes = self.result.precision().is_some_and(|precision| mode.flushes_results(precision));
        let scales = self.omod != 0 && (self.always_scales || (flushes && !mode.has(Mode::IEEE)));
        if scales {
            self.result.flush(result);
        }
        let modified = |x: f64| {
            let x = if scales { x * [1.0, 2.0, 4.0, 0.5][usize::from(self.omod)] + 0.0 } else { x };
            match self.clamp {
                true if x.is_nan() && mode.has(Mode::DX10_CLAMP) => 0.0,
                true => x.clamp(0.0, 1.0) + 0.0,
                false => x,
            }
        };
        self.result.decode(result, reals, 0);
        self.result.encode(&std::array::from_fn(|lane| modified(reals[lane][0])), &self.env(mode), result);
        if scales {
            self.result.flush(result);
        }
    }
}

impl Source {
    #[inline]
    fn read(&self, wave: &Wave, row: usize, value: &mut Value) {
        let Field { shift, bits, signed } = self.field;
        let mut top = &mut value.low;
        match self.place {
            Place::Scalar(scalar) if self.ty == Type::Mask => {
                let mask = row_of(scalar.read(wave), row);
                top.iter_mut().zip(LANE_BITS).for_each(|(lane, bit)| *lane = (mask & bit != 0).into());
                return;
            }
            Place::Scalar(scalar) => {
                let whole = scalar.read(wave) >> (shift % 64);
                top.fill(whole as u32);
                if bits == 64 {
                    top = &mut value.high;
                    top.fill((whole >> 32) as u32);
                }
            }
            Place::Vector(first) => {
                let (register, shift) = (first + shift / 32, u32::from(shift % 32));
                *top = *wave.row(register, row);
                if bits == 64 {
                    top = &mut value.high;
                    *top = *wave.row(register + 1, row);
                } else if shift + u32::from(bits) > 32 {
                    let next = wave.row(register + 1, row);
                    top.iter_mut().zip(next).for_each(|(x, next)| *x = *x >> shift | next << (32 - shift));
                } else if shift != 0 {
                    top.iter_mut().for_each(|x| *x >>= shift);
                }
            }
            Place::LowerLanes => {
                *top = std::array::from_fn(|lane| (low_bits((ROW * row + lane) as u32) >> shift) as u32)
            }
        }
        if bits < 32 {
            extend(top, bits.into(), signed);
        }
        if self.keep != !0 || self.flip != 0 {
            top.iter_mut().for_each(|x| *x = *x & self.keep ^ self.flip);
        }
    }
}

fn extend(row: &mut Row, bits: u32, signed: bool) {
    let (mask, sign) = (low_bits(bits) as u32, u32::from(signed) << (bits - 1));
    row.iter_mut().for_each(|x| *x = (*x & mask ^ sign).wrapping_sub(sign));
}

impl Target {
    #[inline]
    fn write(&self, rows: &[Value], active: u64, wave: &mut Wave) {
        match *self {
            Self::Vector { register, field, preserve } => {
                for (row, value) in rows.iter().enumerate().take(wave.rows) {
                    write_field(wave, register + field.shift / 32, row, row_of(active, row), value, field, preserve);
                }
            }
            Self::Mask { register, also_exec } => {
                let gather = |value: &Value| {
                    value.low.iter().zip(LANE_BITS).fold(0, |mask, (flag, bit)| mask | flag.wrapping_neg() & bit)
                };
                let high = if wave.rows == 2 { gather(&rows[1]) } else { 0 };
                let mask = (u64::from(high) << ROW | u64::from(gather(&rows[0]))) & active;
                wave.set_mask(register, mask);
                if also_exec {
                    wave.set_mask(EXEC, mask);
                }
            }
            Self::Scalar { register, shift: 0 } => wave.set_scalar(register, rows[0].low[0]),
            Self::Scalar { register, shift } => {
                wave.set_scalar(register, wave.scalar(register) | rows[0].low[0] << shift)
            }
        }
    }
}

#[inline]
fn write_field(wave: &mut Wave, register: u16, row: usize, lanes: u32, value: &Value, field: Field, preserve: bool) {
    let (shift, bits) = (u32::from(field.shift % 32), u32::from(field.bits));
    if bits >= 32 {
        blend(wave.row_mut(register, row), &value.low, lanes, !0);
        if bits == 64 {
            blend(wave.row_mut(register + 1, row), &value.high, lanes, !0);
        }
        return;
    }
    let mut narrow = value.low;
    extend(&mut narrow, bits, field.signed);
    let written = if preserve { low_bits(bits) << shift } else { u32::MAX.into() };
    blend(wave.row_mut(register, row), &narrow.map(|x| x << shift), lanes, written as u32);
    if written >> 32 != 0 {
        blend(wave.row_mut(register + 1, row), &narrow.map(|x| x >> (32 - shift)), lanes, (written >> 32) as u32);
    }
}

/// Copies the bits `written` of the lanes in `lanes`.
#[inline]
pub fn blend(old: &mut Row, new: &Row, lanes: u32, written: u32) {
    if lanes & written == !0 {
        *old = *new;
        return;
    }
    for ((old, new), bit) in old.iter_mut().zip(new).zip(LANE_BITS) {
        *old ^= (*old ^ new) & if lanes & bit != 0 { written } else { 0 };
    }
}
