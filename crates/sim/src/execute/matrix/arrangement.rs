//! Where each element of a matrix instruction lies.
//!
//! In every layout a row of B or of D is a run of neighbouring lanes, and an element of A is at the sum of a place for
//! its row and a step for its column. So a few short tables say it all.

use planish_amdgpu_isa::Modifiers;

use super::operand::Packing;
use crate::chip::Chip;
use crate::instruction::{Shape, Site};
use crate::number::Type;
use crate::wave::MAX_LANES;

/// Where, among the planes of each matrix, a row of A and of D starts, and the first row of their block's B.
#[derive(Clone, Copy)]
pub struct RowStart {
    pub a: u16,
    pub b: u16,
    pub d: u16,
}

pub struct Places {
    /// Block by block.
    pub rows: Box<[RowStart]>,
    /// From the start of a row of A to each of its elements.
    pub a_steps: Box<[u16]>,
    /// From the first row of B to each of them.
    pub b_steps: Box<[u16]>,
}

/// A lane, and an index among the elements of its tuple.
type Item = (usize, usize);

pub struct Arrangement {
    /// On gfx11 each 16 lanes count as a block: they compute some of the rows, from their own copy of A and B.
    pub shape: Shape,
    chip: Chip,
    lanes: usize,
    modifiers: Modifiers,
    /// Whether `cbsz`, `abid` and `blgp` have their first meaning, which is to broadcast.
    broadcasts: bool,
}

fn place((lane, plane): Item) -> u16 {
    (plane * MAX_LANES + lane) as u16
}

/// Elements side by side, as many as it takes to reach all these places.
fn packing(ty: Type, places: impl Iterator<Item = u16>) -> Packing {
    Packing { ty, count: places.max().unwrap_or(0) / MAX_LANES as u16 + 1, first_bit: 0, stride: ty.bits() as u16 }
}

impl Arrangement {
    pub fn of(site: &Site) -> Option<Self> {
        let (mut shape, chip, modifiers) = (Shape::of(site)?, site.chip, site.modifiers);
        let lanes = site.gpu.wave_size() as usize;
        let broadcasts = chip.is_cdna() && !shape.any_width && !shape.sparse && shape.d != Type::Double;
        let leaves_lanes_empty = shape.sparse && lanes == 64 && shape.k * shape.a.bits() as usize == 128;
        if leaves_lanes_empty || (broadcasts && 1 << modifiers.cbsz() > shape.blocks) {
            return None;
        }
        if chip.is_gfx11() {
            (shape.blocks, shape.m) = (lanes / 16, 256 / lanes);
        }
        Some(Self { shape, chip, lanes, modifiers, broadcasts })
    }

    /// The elements in a row of A.
    fn a_depth(&self) -> usize {
        self.shape.k >> usize::from(self.shape.sparse)
    }

    /// Element `k`, out of `depth`, of the row of A or the column of B with this `index`.
    fn input(&self, ty: Type, block: usize, index: usize, k: usize, depth: usize) -> Item {
        let (Shape { n, blocks, .. }, bits) = (self.shape, ty.bits() as usize);
        if self.chip.is_gfx11() {
            return (16 * block + index, k);
        }
        let groups = (self.lanes / (n * blocks)).min((depth * bits / 32).max(1));
        // On CDNA an operand of eight registers holds the first half of K in the first four.
        let run = depth / groups / if self.chip.is_cdna() && depth * bits == 256 * groups { 2 } else { 1 };
        (index + n * (block + blocks * (k / run % groups)), k % run + run * (k / run / groups))
    }

    fn a_item(&self, block: usize, i: usize, k: usize) -> Item {
        let shared = if self.broadcasts { (1 << self.modifiers.cbsz()) - 1 } else { 0 };
        let row = if self.chip.is_gfx11() { i * self.shape.blocks + block } else { i };
        let source = block & !shared | usize::from(self.modifiers.abid()) & shared;
        self.input(self.shape.a, source, row, k, self.a_depth())
    }

    fn b_row(&self, block: usize, k: usize) -> Item {
        self.input(self.shape.b, block, 0, k, self.shape.k)
    }

    fn d_row(&self, block: usize, i: usize) -> Item {
        let Shape { m, n, d, .. } = self.shape;
        match self.chip {
            Chip::Rdna4 if self.lanes == 32 => (16 * (i / 8), i % 8),
            Chip::Rdna4 => (16 * (i / 8) + 32 * (i / 4 % 2), i % 4),
            Chip::Rdna3 | Chip::Rdna35 => (16 * block, i),
            _ if d == Type::Double && m == 4 => (4 * block + 16 * i, 0),
            _ if d == Type::Double => (16 * (i % 4), i / 4),
            _ => {
                let quad = (block * m + i) / 4;
                (n * (quad % (64 / n)), i % 4 + 4 * (quad / (64 / n)))
            }
        }
    }

    pub fn places(&self) -> Places {
        let Shape { m, k, blocks, .. } = self.shape;
        let start = |block, i| {
            let [a, b, d] = [self.a_item(block, i, 0), self.b_row(block, 0), self.d_row(block, i)].map(place);
            RowStart { a, b, d }
        };
        let rows: Box<[_]> = (0..blocks * m).map(|row| start(row / m, row % m)).collect();
        let a_steps = (0..self.a_depth()).map(|k| place(self.a_item(0, 0, k)) - rows[0].a).collect();
        Places { rows, a_steps, b_steps: (0..k).map(|k| place(self.b_row(0, k))).collect() }
    }

    /// Those of A, B and D.
    pub fn packings(&self, Places { rows, a_steps, b_steps }: &Places) -> [Packing; 3] {
        let mut d = packing(self.shape.d, rows.iter().map(|row| row.d));
        // gfx11 puts each 16-bit result in one half of a register of its own.
        if self.chip.is_gfx11() && d.stride == 16 {
            (d.first_bit, d.stride) = (16 * u16::from(self.modifiers.op_sel() >> 2 & 1), 32);
        }
        [packing(self.shape.a, a_steps.iter().copied()), packing(self.shape.b, b_steps.iter().copied()), d]
    }

    /// The lane whose B each lane sees, unless that is its own.
    pub fn b_source(&self) -> Option<fn(usize) -> usize> {
        Some(match if self.broadcasts { self.modifiers.blgp() } else { 0 } {
            0 => return None,
            1 => |lane| lane % 32,
            2 => |lane| lane % 32 + 32,
            3 => |lane| (lane + 16) % 64,
            4 => |lane| lane % 16,
            5 => |lane| lane % 16 + 16,
            6 => |lane| lane % 16 + 32,
            _ => |lane| lane % 16 + 48,
        })
    }

    /// The two bits that go with each element of a sparse A. One register may hold several sets of them.
    pub fn index(&self, a: Packing) -> Packing {
        let set = match self.chip {
            Chip::Rdna4 => self.modifiers.op_sel() & 3,
            _ if self.modifiers.cbsz() == 0 => self.modifiers.abid(),
            _ => 0,
        };
        Packing { ty: Type::unsigned(2), first_bit: 2 * (u16::from(set) * a.count % 16), stride: 2, ..a }
    }

    /// The byte that scales A (`side` 0) or B (1). Each group of lanes has it for 32 elements along K.
    pub fn scale(&self, side: u8) -> Packing {
        let byte = (self.modifiers.op_sel() >> side & 1) + 2 * (self.modifiers.op_sel_hi() >> side & 1);
        Packing { ty: Type::U8, count: 1, first_bit: 8 * u16::from(byte), stride: 8 }
    }
}
