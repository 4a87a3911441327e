//! The registers of one wave.

use planish_amdgpu_isa::{Operand, Registers, Special};

use crate::memory::Junk;
use crate::number::Mode;
use crate::simd::{Simd, vectorised};

/// Vector work is done in rows of this many lanes: a wave32 register is one row, and a wave64 register two.
pub const ROW: usize = 32;
pub const MAX_LANES: usize = 2 * ROW;
pub type Row = [u32; ROW];
/// A register's value in each lane of the widest wave.
pub type Lanes = [u32; MAX_LANES];
/// The same by rows. In a wave32 the second row is junk.
pub type Column<T> = [[T; ROW]; 2];
/// Registers start on a line of the host's cache, so that no vector load spans two.
const LINE_WORDS: usize = 16;

/// Scalar registers are numbered as [`Registers`] does.
pub const VCC: u8 = Registers::VCC as u8;
pub const M0: u8 = Registers::M0 as u8;
pub const EXEC: u8 = Registers::EXEC as u8;
pub const SCC: u8 = Registers::SCC as u8;
pub const FLAT_SCRATCH: u8 = Operand::Special(Special::FlatScratchLo).unit().unwrap() as u8;
/// Two registers that no operand names, which take what is written to `null`.
pub const DISCARD: u8 = 254;

/// The most waves that are under way at once, and so the most that can wait for one another.
pub const RESIDENT_WAVES: usize = 2048;

pub struct Wave {
    scalars: [u32; 256],
    /// VGPRs, then AGPRs, then a spare pair that holds a source after DPP has moved it.
    vectors: Vec<u32>,
    /// The words that pad `vectors` before its first register.
    padding: usize,
    /// The first register of the spare pair.
    pub spare: u16,
    /// Rows in a register.
    pub rows: usize,
    /// The address of the next instruction.
    pub pc: u64,
    pub mode: Mode,
    /// The wave's place in its group.
    pub index: u32,
    /// Stands in for the hardware's clocks.
    pub steps: u64,
    /// Whether the wave has invalidated the scalar cache, and so knows that it can go stale.
    pub refreshes_scalar_cache: bool,
    /// Whether approximate instructions give a value other than the nearest, within their documented error.
    pub perturbs: bool,
}

impl Wave {
    /// A wave with junk in every register, and `vector_registers` VGPRs and AGPRs in all.
    pub fn new(lanes: usize, vector_registers: u16, index: u32, junk: &mut Junk) -> Self {
        let rows = lanes / ROW;
        let count = rows * (usize::from(vector_registers) + 2);
        let mut vectors = Vec::<u32>::with_capacity((count + 1) * ROW + LINE_WORDS);
        let padding = (vectors.as_ptr().addr() / 4).wrapping_neg() % LINE_WORDS;
        vectors.resize(padding, 0);
        vectorised!(Simd::best(), {
            let mut source = *junk;
            for _ in 0..count {
                vectors.extend_from_slice(&source.words::<ROW>());
            }
            *junk = source;
        });
        // One more row ends the column of the last register.
        vectors.extend([0; ROW]);
        let mut wave = Self {
            scalars: junk.words(),
            vectors,
            padding,
            spare: vector_registers,
            rows,
            pc: 0,
            mode: Mode(0),
            index,
            steps: 0,
            refreshes_scalar_cache: false,
            perturbs: false,
        };
        wave.set_scc(wave.scalar(SCC) & 1 == 1);
        wave
    }

    pub fn lanes(&self) -> usize {
        self.rows * ROW
    }

    pub fn scalar(&self, register: u8) -> u32 {
        self.scalars[usize::from(register)]
    }

    pub fn set_scalar(&mut self, register: u8, value: u32) {
        self.scalars[usize::from(register)] = value;
    }

    pub fn pair(&self, register: u8) -> u64 {
        u64::from(self.scalar(register)) | u64::from(self.scalar(register + 1)) << 32
    }

    pub fn set_pair(&mut self, register: u8, value: u64) {
        self.set_scalar(register, value as u32);
        self.set_scalar(register + 1, (value >> 32) as u32);
    }

    /// The bit for each lane that starts at this register.
    pub fn mask(&self, register: u8) -> u64 {
        if self.rows == 2 { self.pair(register) } else { self.scalar(register).into() }
    }

    pub fn set_mask(&mut self, register: u8, mask: u64) {
        if self.rows == 2 { self.set_pair(register, mask) } else { self.set_scalar(register, mask as u32) }
    }

    /// Writes the result of a comparison, which `v_cmpx` also gives to EXEC.
    #[inline(always)]
    pub fn set_condition(&mut self, register: u8, also_exec: bool, mask: u64) {
        self.set_mask(register, mask);
        if also_exec {
            self.set_mask(EXEC, mask);
        }
    }

    pub fn exec(&self) -> u64 {
        self.mask(EXEC)
    }

    pub fn scc(&self) -> bool {
        self.scalar(SCC) != 0
    }

    pub fn set_scc(&mut self, value: bool) {
        self.set_scalar(SCC, value.into());
    }

    #[inline(always)]
    fn start(&self, register: u16) -> usize {
        self.padding + usize::from(register) * self.lanes()
    }

    #[inline(always)]
    pub fn column(&self, register: u16) -> &Column<u32> {
        self.vectors[self.start(register)..][..MAX_LANES].as_chunks().0.try_into().expect("two rows")
    }

    #[inline(always)]
    pub fn column_mut(&mut self, register: u16) -> &mut Column<u32> {
        let start = self.start(register);
        self.vectors[start..][..MAX_LANES].as_chunks_mut().0.try_into().expect("two rows")
    }

    /// The lanes of `count` registers, one register after another.
    #[inline(always)]
    pub fn tuple(&self, first: u16, count: usize) -> &[u32] {
        &self.vectors[self.start(first)..][..count * self.lanes()]
    }

    #[inline(always)]
    pub fn tuple_mut(&mut self, first: u16, count: usize) -> &mut [u32] {
        let (start, lanes) = (self.start(first), self.lanes());
        &mut self.vectors[start..][..count * lanes]
    }

    /// A copy of a register. Lanes that the wave lacks are zero.
    #[inline(always)]
    pub fn vector(&self, register: u16) -> Lanes {
        let ([low, high], mut lanes) = (self.column(register), [0; MAX_LANES]);
        lanes[..ROW].copy_from_slice(low);
        lanes[ROW..].copy_from_slice(if self.rows == 2 { high } else { &[0; ROW] });
        lanes
    }

    /// Writes the lanes that `mask` has.
    #[inline(always)]
    pub fn set_vector(&mut self, register: u16, mask: u64, values: &Lanes) {
        self.blend(register, mask, !0, values.as_chunks().0.try_into().expect("two rows"));
    }

    /// Writes the bits `written` of the lanes that `mask` has.
    #[inline(always)]
    pub fn blend(&mut self, register: u16, mask: u64, written: u32, values: &Column<u32>) {
        let rows = self.rows;
        let column = self.column_mut(register);
        for row in 0..2 {
            let lanes = row_of(mask, row);
            if row == rows {
                break;
            } else if lanes & written == !0 {
                column[row] = values[row];
            } else if lanes != 0 {
                map_lanes!(column[row..=row], |old, _, lane| {
                    old ^ (old ^ values[row][lane]) & if has_lane(lanes, lane) { written } else { 0 }
                });
            }
        }
    }
}

/// The part of a lane mask that belongs to one row.
#[inline(always)]
pub fn row_of(mask: u64, row: usize) -> u32 {
    (mask >> (ROW * row)) as u32
}

#[inline(always)]
pub fn has_lane(row_mask: u32, lane: usize) -> bool {
    row_mask & 1 << lane != 0
}

/// Replaces each lane of at most two rows by an expression in its old value, its row and its lane.
///
/// A row is finished before any of it is stored, so the host's compiler can vectorise it whatever it may alias.
macro_rules! map_lanes {
    ($rows:expr, |$old:pat_param, $row:pat_param, $lane:pat_param| $new:expr) => {
        for (row, stored) in $rows.iter_mut().enumerate() {
            let mut values = *stored;
            for (lane, value) in values.iter_mut().enumerate() {
                let ($old, $row, $lane) = (*value, row % 2, lane);
                *value = $new;
            }
            *stored = values;
        }
    };
}
pub(crate) use map_lanes;

/// Whether `test` holds in any lane. All are tried, which is what lets it be vectorised.
#[inline(always)]
pub fn any_lane<T: Copy>(rows: &[[T; ROW]], test: impl Fn(T) -> bool) -> bool {
    let mut any = false;
    for row in rows {
        for &value in row {
            any |= test(value);
        }
    }
    any
}

/// The lanes that a mask has, from the lowest.
pub fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}
