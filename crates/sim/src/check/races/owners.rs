//! A quick proof that a group has no race in LDS: between two barriers, each byte that changes belongs to one wave.
//!
//! Nearly all code passes. The launch that does not is run again with [`super::lds::History`].

use std::ops::Range;

/// A byte's tag is 0 if it is untouched; or else one wave's number plus one, or `SHARED`; and then perhaps `CHANGED`.
const SHARED: u8 = 0x7f;
const CHANGED: u8 = 0x80;

#[derive(Default)]
pub struct Owners {
    tags: Vec<u8>,
    /// Tags outside this are 0.
    touched: Range<usize>,
    /// The waves that have signalled a barrier, and have not left it.
    in_barrier: u32,
}

impl Owners {
    pub fn signal_barrier(&mut self, wave: u32) {
        self.in_barrier |= 1 << wave;
    }

    pub fn open_barrier(&mut self) {
        self.tags[std::mem::take(&mut self.touched)].fill(0);
    }

    pub fn leave_barrier(&mut self, wave: u32) {
        self.in_barrier &= !(1 << wave);
    }

    /// Notes an access within `span`, and says whether the proof still holds. Each lane has a start, and for each of its
    /// bytes all ones if it changes it. A store that changes nothing is like a load that the waves agree on.
    #[inline(always)]
    pub fn access<const N: usize>(
        &mut self,
        wave: u32,
        span: Range<usize>,
        is_store: bool,
        lanes: impl Iterator<Item = (usize, [u8; N])>,
    ) -> bool {
        if self.tags.len() < span.end {
            self.tags.resize(span.end.next_multiple_of(1024), 0);
        }
        let start = if self.touched.is_empty() { span.start } else { span.start.min(self.touched.start) };
        self.touched = start..span.end.max(self.touched.end);
        let (own, all_ones) = (wave as u8 + 1, |condition: bool| u8::from(condition).wrapping_neg());
        let (all, mut clashes) = (&mut self.tags[..], [0; N]);
        for (start, changes) in lanes {
            let tags: &mut [u8; N] = (&mut all[start..start + N]).try_into().expect("it has N bytes");
            let mut new = *tags;
            for at in 0..N {
                let (tag, change) = (new[at], changes[at] & CHANGED);
                let is_foreign = all_ones(tag != 0) & all_ones(tag & SHARED != own);
                clashes[at] |= is_foreign & if is_store { change } else { tag };
                new[at] = is_foreign & SHARED | !is_foreign & (tag | own | change);
            }
            *tags = new;
        }
        clashes.iter().fold(0, |any, clash| any | clash) & CHANGED == 0 && self.in_barrier >> wave & 1 == 0
    }
}
