//! The registers of one wave.

use planish_amdgpu_isa::{Operand, Registers, Special};

use crate::memory::Junk;
use crate::number::Mode;

/// Vector work is done in rows of this many lanes: a wave32 register is one row, and a wave64 register two.
pub const ROW: usize = 32;
pub const MAX_LANES: usize = 2 * ROW;
pub type Row = [u32; ROW];
/// A register's value in each lane of the widest wave.
pub type Lanes = [u32; MAX_LANES];

/// Scalar registers are numbered as [`Registers`] does.
pub const VCC: u8 = Registers::VCC as u8;
pub const M0: u8 = Registers::M0 as u8;
pub const EXEC: u8 = Registers::EXEC as u8;
pub const SCC: u8 = Registers::SCC as u8;
pub const FLAT_SCRATCH: u8 = Operand::Special(Special::FlatScratchLo).unit().unwrap() as u8;
/// Two registers that no operand names, which take what is written to `null`.
pub const DISCARD: u8 = 254;

pub struct Wave {
    scalars: [u32; 256],
    /// VGPRs, then AGPRs, then a spare pair that holds a source after DPP has moved it.
    vectors: Vec<Row>,
    /// Rows in a register.
    pub rows: usize,
    /// The address of the next instruction.
    pub pc: u64,
    pub mode: Mode,
    /// The private memory of each lane. It grows, as junk, to the highest address used.
    pub scratch: Vec<Vec<u8>>,
    /// The wave's place in its group.
    pub index: u32,
    /// Stands in for the hardware's clocks.
    pub steps: u64,
    /// Whether the wave has invalidated the scalar cache, and so knows that it can go stale.
    pub refreshes_scalar_cache: bool,
    /// Whether approximate instructions give a value other than the nearest, within their documented error.
    #[allow(dead_code)]
    pub perturbs: bool,
}

impl Wave {
    /// A wave with junk in every register, and `vector_registers` VGPRs and AGPRs in all.
    pub fn new(lanes: usize, vector_registers: u16, index: u32, junk: &mut Junk) -> Self {
        let rows = lanes / ROW;
        let vectors = (0..rows * (usize::from(vector_registers) + 2)).map(|_| junk.words()).collect();
        let scratch = vec![Vec::new(); lanes];
        let mut wave = Self {
            scalars: junk.words(),
            vectors,
            rows,
            pc: 0,
            mode: Mode(0),
            scratch,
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

    pub fn exec(&self) -> u64 {
        self.mask(EXEC)
    }

    pub fn scc(&self) -> bool {
        self.scalar(SCC) != 0
    }

    pub fn set_scc(&mut self, value: bool) {
        self.set_scalar(SCC, value.into());
    }

    /// The first register of the spare pair.
    pub fn spare(&self) -> u16 {
        (self.vectors.len() / self.rows - 2) as u16
    }

    pub fn row(&self, register: u16, row: usize) -> &Row {
        &self.vectors[usize::from(register) * self.rows + row]
    }

    pub fn row_mut(&mut self, register: u16, row: usize) -> &mut Row {
        &mut self.vectors[usize::from(register) * self.rows + row]
    }

    /// The lanes of `count` registers, one register after another.
    pub fn tuple(&self, first: u16, count: usize) -> &[u32] {
        self.vectors[usize::from(first) * self.rows..][..count * self.rows].as_flattened()
    }

    pub fn tuple_mut(&mut self, first: u16, count: usize) -> &mut [u32] {
        self.vectors[usize::from(first) * self.rows..][..count * self.rows].as_flattened_mut()
    }

    /// A copy of a register. Lanes that the wave lacks are zero.
    pub fn vector(&self, register: u16) -> Lanes {
        let mut lanes = [0; MAX_LANES];
        lanes[..self.lanes()].copy_from_slice(self.tuple(register, 1));
        lanes
    }

    /// Writes the lanes that `mask` has.
    pub fn set_vector(&mut self, register: u16, mask: u64, values: &Lanes) {
        let register = self.tuple_mut(register, 1);
        lanes_of(mask).for_each(|lane| register[lane] = values[lane]);
    }
}

/// The lanes that a mask has, from the lowest.
pub fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// A value with its lowest `count` bits set; all 64 if `count` is larger.
pub const fn low_bits(count: u32) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

/// The lowest `bits` bits of `value`, 1 to 64, as a signed number.
pub const fn sign_extend(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}
