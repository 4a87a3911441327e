//! A quick proof that a group has no race in LDS: between two barriers, each byte that changes belongs to one wave.
//!
//! Nearly all code passes. The launch that does not is run again with [`super::lds::History`].

use std::ops::Range;

use crate::memory::{each_byte, nonzero_bytes};

/// A byte's tag is 0 if it is untouched, or one wave's number plus one, or this. Its top bit says that it has changed.
/// Tags are handled eight at a time.
const SHARED: u64 = each_byte(0x7f);

#[derive(Default)]
pub struct Owners {
    pub tags: Vec<u8>,
    /// Tags outside this are 0.
    pub touched: Range<usize>,
    /// The waves that have signalled a barrier, and have not left it.
    pub in_barrier: u32,
}

impl Owners {
    /// Notes an access within `span`, and says whether the proof still holds. Each lane has a start, and the bits
    /// that it changes. A store that changes nothing is like a load that the waves agree on.
    #[inline(always)]
    pub fn access<const N: usize>(
        &mut self,
        wave: u32,
        span: Range<usize>,
        is_store: bool,
        lanes: impl Iterator<Item = (usize, u128)>,
    ) -> bool {
        if self.tags.len() < span.end {
            self.tags.resize(span.end.next_multiple_of(1024), 0);
        }
        let start = if self.touched.is_empty() { span.start } else { span.start.min(self.touched.start) };
        self.touched = start..span.end.max(self.touched.end);
        let (own, all, mut clashes) = (each_byte(wave as u8 + 1), &mut self.tags[..], 0);
        for (start, differences) in lanes {
            let tags = &mut all[start..start + N];
            for at in (0..N.div_ceil(8)).map(|word| 8 * word) {
                let (size, mut word) = (8.min(N - at), [0; 8]);
                word[..size].copy_from_slice(&tags[at..at + size]);
                let (old, changed) = (u64::from_le_bytes(word), nonzero_bytes((differences >> (8 * at)) as u64));
                let foreign = nonzero_bytes(old & SHARED) & nonzero_bytes(old & SHARED ^ own);
                clashes |= foreign & if is_store { changed } else { old };
                let new = (old | own | changed | (foreign - (foreign >> 7))) & !foreign;
                tags[at..at + size].copy_from_slice(&new.to_le_bytes()[..size]);
            }
        }
        clashes == 0 && self.in_barrier >> wave & 1 == 0
    }
}
