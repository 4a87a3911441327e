//! How long an access keeps LDS or the vector cache busy, given the addresses of its lanes.

use super::figures;
use crate::chip::Chip;
use crate::instruction::{Addresses, Kind, Space};
use crate::number::low_bits;
use crate::wave::{MAX_LANES, lanes_of};

/// The cycles that one instruction needs, and those that it would need with the best addresses.
#[derive(Clone, Copy, Default)]
pub struct Transfer {
    pub lds: u16,
    pub least_lds: u16,
    pub lines: u16,
    pub least_lines: u16,
}

impl Transfer {
    pub fn to_words(self) -> [u32; 2] {
        [[self.lds, self.least_lds], [self.lines, self.least_lines]].map(|[a, b]| u32::from(a) | u32::from(b) << 16)
    }

    pub fn from_words([lds, lines]: [u32; 2]) -> Self {
        Self { lds: lds as u16, least_lds: (lds >> 16) as u16, lines: lines as u16, least_lines: (lines >> 16) as u16 }
    }

    /// Adds an access of `size` bytes a lane. A flat one is taken to go wholly where its first lane does.
    pub fn add(&mut self, chip: Chip, all: &Addresses, size: usize, kind: Kind) {
        let Some(first) = lanes_of(all.lanes).next() else { return };
        match all.space.resolve(all.at[first]).0 {
            Space::Lds => self.add_lds(chip, all, size.div_ceil(4).next_power_of_two(), kind),
            space => self.add_lines(figures::cache_line(chip), all, size as u64, space == Space::Scratch),
        }
    }

    /// The lanes go in phases that could each use every bank once. A phase lasts until its busiest bank is done.
    fn add_lds(&mut self, chip: Chip, all: &Addresses, dwords: usize, kind: Kind) {
        let width = figures::lds_banks(chip) / dwords;
        let is_interleaved = chip.is_cdna() && dwords == 4 && kind == Kind::Read;
        for first in (0..MAX_LANES).step_by(width) {
            let phase = match (is_interleaved, first % 32) {
                (false, _) => low_bits(width as u32) << first,
                (true, at) if width == 8 => {
                    [0x00f0_000f, 0x000f_00f0, 0xf000_0f00, 0x0f00_f000][at / 8] << (first - at)
                }
                (true, at) => [0x0ff0_f00f, 0xf00f_0ff0][at / 16] << (first - at),
            };
            if all.lanes & phase != 0 {
                let places = lanes_of(all.lanes & phase).map(|lane| all.at[lane] as u32 >> (2 + dwords.ilog2()));
                self.lds += busiest_bank(places, width as u32, kind != Kind::Update);
                self.least_lds += 1;
            }
        }
    }

    /// Scratch interleaves the lanes dword by dword, so that lanes with one offset share lines.
    fn add_lines(&mut self, line: u64, all: &Addresses, size: u64, is_scratch: bool) {
        let (mut lines, mut count, shift) = ([0; 2 * MAX_LANES], 0, line.ilog2());
        for lane in lanes_of(all.whole | all.partial) {
            let at = all.at[lane];
            let ends = match is_scratch {
                true => [(at >> 2 << 8 | (lane as u64) << 2) >> shift; 2],
                false => [at >> shift, at.wrapping_add(size - 1) >> shift],
            };
            for end in ends {
                if count == 0 || lines[count - 1] != end {
                    (lines[count], count) = (end, count + 1);
                }
            }
        }
        lines[..count].sort_unstable();
        let distinct = lines[..count].chunk_by(u64::eq).count() as u64 * if is_scratch { size.div_ceil(4) } else { 1 };
        // Whatever its address, a lane's data takes whole dwords on the way to the registers.
        let least = (u64::from(all.lanes.count_ones()) * size.next_multiple_of(4)).div_ceil(line);
        self.lines += distinct.max(least) as u16;
        self.least_lines += least as u16;
    }
}

/// The most requests that one bank gets. With `shares`, the requests for one place are one.
fn busiest_bank(places: impl Iterator<Item = u32>, banks: u32, shares: bool) -> u16 {
    let (mut served, mut depths, mut most) = ([0; MAX_LANES], [0u8; MAX_LANES], 1);
    for (count, place) in places.enumerate() {
        let depth = &mut depths[(place & (banks - 1)) as usize];
        if *depth == 0 || !shares || !served[..count].contains(&place) {
            *depth += 1;
            most = most.max(*depth);
        }
        served[count] = place;
    }
    most.into()
}
