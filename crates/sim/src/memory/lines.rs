//! Global memory is recorded by the line, with a bit for each byte.

use rustc_hash::FxHashMap;

use crate::number::low_bits;

pub const LINE: usize = 64;

/// A line of a region, counted from the region's start, so that nothing depends on the host's addresses.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug)]
pub struct Line(u64);

impl Line {
    const NUMBER_BITS: u32 = 42;
    /// Stands for a group's LDS.
    pub const LDS: usize = (1 << (64 - Self::NUMBER_BITS)) - 1;

    #[inline]
    pub fn at(region: usize, offset: usize) -> Self {
        Self((region as u64) << Self::NUMBER_BITS | (offset / LINE) as u64)
    }

    pub fn region(self) -> usize {
        (self.0 >> Self::NUMBER_BITS) as usize
    }

    /// That of its first byte.
    pub fn offset(self) -> usize {
        (self.0 & low_bits(Self::NUMBER_BITS)) as usize * LINE
    }

    /// The one or two lines that `size` bytes lie in, each with those of its bytes.
    #[inline]
    pub fn covering(region: usize, offset: usize, size: usize) -> impl Iterator<Item = (Self, u64)> {
        let (first, bytes) = (Self::at(region, offset), u128::from(low_bits(size as u32)) << (offset % LINE));
        [(first, bytes as u64), (Self(first.0 + 1), (bytes >> 64) as u64)].into_iter().filter(|&(_, bytes)| bytes != 0)
    }
}

/// The bytes that a store puts in one line.
#[derive(Clone, Copy)]
pub struct Patch {
    pub bytes: u64,
    pub data: [u8; LINE],
}

impl Default for Patch {
    fn default() -> Self {
        Self { bytes: 0, data: [0; LINE] }
    }
}

impl Patch {
    /// Writes those bytes of `line` and no others, which the host's threads may be using.
    #[inline]
    pub fn apply(&self, line: &mut [u8]) {
        if let (u64::MAX, Some(whole)) = (self.bytes, line.first_chunk_mut()) {
            *whole = self.data;
            return;
        }
        let mut left = self.bytes;
        while left != 0 {
            let start = left.trailing_zeros();
            let end = start + (left >> start).trailing_ones();
            line[start as usize..end as usize].copy_from_slice(&self.data[start as usize..end as usize]);
            left &= !low_bits(end);
        }
    }

    /// Those of its bytes in which `other` differs.
    #[inline]
    pub fn differences(&self, other: &[u8; LINE]) -> u64 {
        let ([own, other], mut all) = ([&self.data, other].map(|line| line.as_chunks().0), 0);
        for word in 0..LINE / 8 {
            let tops = nonzero_bytes(u64::from_le_bytes(own[word]) ^ u64::from_le_bytes(other[word]));
            // The product gathers them in its highest byte.
            all |= tops.wrapping_mul(0x0002_0408_1020_4081) >> 56 << (8 * word);
        }
        self.bytes & all
    }
}

pub const fn each_byte(byte: u8) -> u64 {
    u64::from_le_bytes([byte; 8])
}

/// The top bit of each byte that is not zero.
#[inline(always)]
pub fn nonzero_bytes(word: u64) -> u64 {
    const LOW: u64 = each_byte(0x7f);
    (((word & LOW) + LOW) | word) & !LOW
}

/// The line that starts `bytes`. Past the end of a region it holds zeros.
#[inline]
pub fn whole_line(bytes: &[u8]) -> [u8; LINE] {
    bytes.first_chunk().copied().unwrap_or_else(|| std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0)))
}

const PAGE: u64 = 16;

/// Something for each line that a launch has touched. Its size follows what was touched, not what was mapped.
#[derive(Default)]
pub struct Lines<T> {
    numbers: FxHashMap<u64, u32>,
    pages: Vec<(u64, Box<[T; PAGE as usize]>)>,
    /// The place of the page that was used last.
    recent: usize,
}

impl<T: Default> Lines<T> {
    pub fn get(&self, line: Line) -> Option<&T> {
        let &place = self.numbers.get(&(line.0 / PAGE))?;
        Some(&self.pages[place as usize].1[(line.0 % PAGE) as usize])
    }

    #[inline]
    pub fn entry(&mut self, line: Line) -> &mut T {
        if self.pages.get(self.recent).is_none_or(|&(page, _)| page != line.0 / PAGE) {
            self.seek(line.0 / PAGE);
        }
        &mut self.pages[self.recent].1[(line.0 % PAGE) as usize]
    }

    fn seek(&mut self, page: u64) {
        self.recent = *self.numbers.entry(page).or_insert_with(|| {
            self.pages.push((page, Box::default()));
            self.pages.len() as u32 - 1
        }) as usize;
    }

    pub fn iter(&self) -> impl Iterator<Item = (Line, &T)> {
        self.pages.iter().flat_map(|(page, entries)| (page * PAGE..).map(Line).zip(&**entries))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (Line, &mut T)> {
        self.pages.iter_mut().flat_map(|(page, entries)| (*page * PAGE..).map(Line).zip(&mut **entries))
    }

    /// The host memory that it takes.
    pub fn size(&self) -> usize {
        self.pages.len() * (size_of::<[T; PAGE as usize]>() + 64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_finds_and_writes_only_its_own_bytes() {
        let patch = Patch { bytes: 0xf000_0000_0000_ff06, data: std::array::from_fn(|at| (at as u8 % 3) << (at % 8)) };
        let mut line = [0; LINE];
        let differences = patch.differences(&line);
        patch.apply(&mut line);
        for (at, &byte) in line.iter().enumerate() {
            assert_eq!(byte, if patch.bytes >> at & 1 == 1 { patch.data[at] } else { 0 });
            assert_eq!(differences >> at & 1 == 1, byte != 0);
        }
    }
}
